"""Times every slash command, button and shell command, with a small and a large database.

Each database holds one guild's history, from `bench.history`. The seed is new on each run. The bot
runs as a process against the loopback fake, without cooldowns, rate limits or daily backups.
`bench.scenarios` sends the interactions, mostly as the player who is in a third of all games, to
the two bots in alternation. Each figure is the median of its samples, except the last column:
the highest CPU time of any sample, which is usually a first use that paints new art.

Wall time runs from sending an interaction until the bot logs its outcome. CPU time is that of the
bot and its worker process, until both are idle again. A row marked "without par" leaves out the
worker. Strike all has two rows: one until its first reply, and one until it is complete. A shell
command's CPU time includes Python's start.

The exit code is 1 if a route, a /rain subcommand or a shell command has no row, or if the bot
refuses an interaction.
"""

import asyncio
import json
import os
import resource
import secrets
import sys
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from bench import scenarios
from bench.history import FREQUENT_PLAYER_ID, add_sightings, build_database, get_user_id
from bench.metrics import (
    assert_no_errors,
    create_parser,
    print_machine,
    print_table,
    read_cpu_seconds,
)
from bench.recorder import UNTIL_COMPLETE, Recorder, Sample
from bot.cli.health import HEALTHY, HealthFile
from bot.cli.main import build_parser
from bot.interactions import routes
from bot.interactions.custom_ids import Route
from gentle_rain.game.players import create_greedy_player, play_to_end, shuffle_deck
from gentle_rain.game.record import record_json
from gentle_rain.game.rules import Game
from tests.process.host import Host, wait_until

SMALL_GAME_COUNT = 100
CPU_BUDGET_MS = 50
SHELL_PREFIX = "gentle-rain "


async def time_startup(recorder: Recorder, note: str | None = None) -> None:
    """Start the bot, time it until its first reply, and wait for its startup jobs to end."""
    host, started_at = recorder.host, time.perf_counter()
    bot = await host.start_bot()
    channel = host.fake.add_channel(host.guild_id)
    await bot.wait_for_outcome(await host.fake.invoke_command(channel, 1, "privacy"))
    sample = Sample(read_cpu_seconds(bot.pid), time.perf_counter() - started_at)
    recorder.samples[f"{SHELL_PREFIX}run", note].append(sample)
    await recorder.wait_until_idle(interval=0.5)


async def time_process(
    recorder: Recorder, name: str, run_process: Callable[[], Awaitable[None]]
) -> None:
    """Time `run_process`, which must start one process and wait for its exit."""

    def read_child_cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    cpu_before, started_at = read_child_cpu_seconds(), time.perf_counter()
    await run_process()
    sample = Sample(read_child_cpu_seconds() - cpu_before, time.perf_counter() - started_at)
    recorder.samples[SHELL_PREFIX + name, None].append(sample)


async def time_shell_commands(recorder: Recorder, rng: Random) -> None:
    """Time each shell command except `run`. The bot must be stopped."""
    host, user_id = recorder.host, str(get_user_id(FREQUENT_PLAYER_ID))

    async def time_command(name: str, *arguments: str, uses_discord=False, **settings) -> None:
        async def run_command() -> None:
            # The launcher redirects to the fake, but imports the whole bot for every command.
            if uses_discord:
                process = await host.launch_process(name, *arguments, **settings)
            else:
                process = await host.launch_process(
                    "bot", name, *arguments, script="-m", **settings
                )
            if name == "demo":
                await wait_until(lambda: process.find_log_lines("is ready") or not process.running)
                assert process.running, process.lines
                await process.stop()
            else:
                await wait_until(lambda: not process.running)
                assert await process.wait_for_exit() == 0, process.lines

        await time_process(recorder, name, run_command)

    game = play_to_end(Game.start(shuffle_deck(rng)), create_greedy_player(rng))
    (host.directory / "record.json").write_text(json.dumps(record_json(game)))
    await time_command("replay", "record.json")
    await time_command("demo")
    await time_command("invite", uses_discord=True)
    await time_command("doctor", uses_discord=True)
    await time_command("status")
    HealthFile(host.directory / "health").write_status(HEALTHY)
    await time_command("health", "health")
    await time_command("export", user_id, "export.json")
    await time_command("backup", "copy.db")
    await time_command("restore", "copy.db")
    await time_command("adopt")
    await time_command("forget", str(get_user_id(FREQUENT_PLAYER_ID + 5)), "--yes")
    await time_command("afresh", RAIN_DATABASE="empty.db")


def list_interfaces(host: Host) -> set[str]:
    """Return the name of every route, registered /rain subcommand and shell command."""
    [rain_command] = [command for command in host.fake.commands if command["name"] == "rain"]
    [shell_commands] = [a.choices for a in build_parser()._actions if a.dest == "command"]
    return {
        *(route.verb for route in vars(routes).values() if isinstance(route, Route)),
        *(f"/rain {option['name']}" for option in rain_command["options"]),
        *(SHELL_PREFIX + name for name in shell_commands),
    }


def print_report(recorders: dict[int, Recorder]) -> None:
    """Print a Markdown table for each kind of interface, with the slowest row first."""
    rows_by_kind, over_budget = defaultdict(list), []
    for name, note in next(iter(recorders.values())).samples:
        samples_by_size = [recorder.samples[name, note] for recorder in recorders.values()]
        cpu_ms = [1000 * median(s.cpu_seconds for s in samples) for samples in samples_by_size]
        wall_ms = [1000 * median(s.wall_seconds for s in samples) for samples in samples_by_size]
        label = f"`{name}`, {note}" if note else f"`{name}`"
        is_shell = name.startswith(SHELL_PREFIX)
        kind = "Shell command" if is_shell else "Slash command" if name[0] == "/" else "Button"
        max_cpu_ms = 1000 * max(s.cpu_seconds for samples in samples_by_size for s in samples)
        cells = [label, *(f"{ms:,.0f}" for ms in (*cpu_ms, *wall_ms, max_cpu_ms))]
        rows_by_kind[kind].append((cpu_ms[-1], cells))
        has_notice = name in scenarios.SLOW_INTERFACES or label.endswith(UNTIL_COMPLETE)
        if max(cpu_ms) > CPU_BUDGET_MS and not is_shell and not has_notice:
            over_budget.append(f"{label} ({max(cpu_ms):,.0f} ms)")
    columns = [f"{unit} ms, {size:,} games" for unit in ("CPU", "Wall") for size in recorders]
    columns.append("Highest CPU ms")
    for kind, rows in sorted(rows_by_kind.items()):
        print_table([kind, *columns], *(cells for _, cells in sorted(rows, reverse=True)))
    print(f"\nOver {CPU_BUDGET_MS} ms of CPU: {'; '.join(over_budget) or 'nothing'}")


async def main(directory: Path, options: Namespace) -> int:
    print_machine()
    print(f"Seed {options.seed}, load average {os.getloadavg()[0]:.1f}", flush=True)
    recorders = {}
    async with AsyncExitStack() as stack:
        for size, other_game_count in ((SMALL_GAME_COUNT, 0), (options.games, options.other_games)):
            host = await stack.enter_async_context(
                Host.open_host(directory / str(size), fault_hooks=False)
            )
            host.settings["RAIN_BACKUPS"] = "off"
            host.override_constants({"bot.runtime.cooldowns.WINDOW_SECONDS": 0.001})
            rng = Random(options.seed)
            await asyncio.to_thread(
                build_database, host.database, host.guild_id, size, other_game_count, rng
            )
            recorder = recorders[size] = Recorder(host, rng)
            await time_startup(recorder, "upgrading from 0.4")
            await host.bot.stop()
            add_sightings(host.database)
            await time_startup(recorder)
        for scenario in (*scenarios.REPEATED * options.rounds, *scenarios.RUN_ONCE):
            for recorder in recorders.values():
                await scenario(recorder)
        for recorder in recorders.values():
            assert_no_errors(recorder.host)
            await recorder.host.bot.stop()
            await time_shell_commands(recorder, recorder.rng)
    print_report(recorders)
    uncovered = list_interfaces(host) - {name for name, _ in recorder.samples}
    print(f"Not covered: {', '.join(sorted(uncovered)) or 'nothing'}")
    failures = sorted({failure for each in recorders.values() for failure in each.failures})
    for failure in failures:
        print(f"Refused, so its row is wrong: {failure}")
    return 1 if uncovered or failures else 0


if __name__ == "__main__":
    parser = create_parser("interfaces", __doc__)
    parser.add_argument("--games", type=int, default=100_000, help="in the large database's guild")
    parser.add_argument("--other-games", type=int, default=0, help="in its other guilds")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=secrets.randbits(32))
    arguments = parser.parse_args()
    if arguments.games <= SMALL_GAME_COUNT:
        parser.error(f"--games must be more than {SMALL_GAME_COUNT}")
    with TemporaryDirectory() as temp_directory:
        sys.exit(asyncio.run(main(Path(temp_directory), arguments)))
