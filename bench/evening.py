"""Measures the memory of one evening's play: `python -m bench.evening`.

The bot runs as a process, with real pictures and a database file, against the loopback fake.
Twelve two-member games are played from start to end, four at a time. On every third turn the
member first tries a spot in Look closer. Four of the games are then reviewed, page by page, and
get a time-lapse, while the other games play on.

The figure is the anonymous memory (RssAnon) of the bot and of every process that it started,
added together, and read every 10 ms. Memory that is backed by a file is left out, because the
system can take it back. "After" is read five seconds after the last click.
"""

import asyncio
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.metrics import (
    assert_no_errors,
    create_parser,
    open_host,
    print_machine,
    print_table,
    read_memory_mb,
)
from bench.turns import start_release
from bot.interactions import routes
from bot.interactions.custom_ids import Route
from tests.process.fake.interactions import Interaction
from tests.process.game_driver import GameDriver, parse_game_id
from tests.process.host import BotProcess, Host

CONCURRENCY = 4
MIB = 2**20 / 1e6


def read_command_line(pid: int) -> bytes:
    return Path(f"/proc/{pid}/cmdline").read_bytes()


def measure_anonymous_memory(bot: BotProcess) -> tuple[float, float]:
    """Return the anonymous memory of `bot` and of its child processes, in MiB."""
    child_mib, bot_command = 0.0, read_command_line(bot.pid)
    for children in Path(f"/proc/{bot.pid}/task").glob("*/children"):
        with suppress(OSError):
            for pid in children.read_text().split():
                with suppress(OSError, TypeError):  # it has just ended
                    # Until a new process runs its own program, it reports the bot's memory.
                    if read_command_line(int(pid)) != bot_command:
                        child_mib += read_memory_mb(int(pid), "RssAnon")
    return read_memory_mb(bot.pid, "RssAnon") / MIB, child_mib / MIB


def measure_peak_memory(bot: BotProcess, stop_event: threading.Event) -> tuple[float, float]:
    peak = measure_anonymous_memory(bot)
    while not stop_event.wait(0.01):
        peak = max(peak, measure_anonymous_memory(bot), key=sum)
    return peak


async def play_game(host: Host, number: int) -> None:
    driver = await GameDriver(host, seed=number).start_game()
    for turn in count():
        if driver.is_game_over:
            break
        if turn % 3 == 0:
            member = driver.get_current_player(driver.game_message)
            [page] = (
                await driver.run_interaction(driver.click_button("Look closer"))
            ).ephemeral_messages
            await driver.run_interaction(
                driver.click_button(driver.choose_move_label(driver.game_message), member, page)
            )
        await driver.play_move()
    if number % 3 == 2:
        await review_game(driver)


async def review_game(driver: GameDriver) -> None:
    game_over_message, member = driver.game_message, driver.members[0]
    game_id = parse_game_id(game_over_message)

    async def click_route(route: Route) -> Interaction:
        # By custom id, because release 0.4 has these buttons on other pages.
        custom_id = route.build_custom_id(game_id)
        click = driver.host.fake.click_button(game_over_message, member, custom_id)
        return await driver.run_interaction(click)

    await driver.open_more_menu(member)
    page = (await click_route(routes.REVIEW)).ephemeral_messages[-1]
    while "Next" in page.buttons:
        await driver.run_interaction(driver.click_button("Next", member, page))
    event = await click_route(routes.REPLAY)
    assert page.files and event.ephemeral_messages[-1].files, "nothing was drawn"


async def run_benchmark(directory: Path, games: int, *, release: bool) -> None:
    async with open_host(directory) as host:
        await (start_release(host, directory) if release else host.start_bot())
        bot, stop_event, remaining = host.bot, threading.Event(), iter(range(games))
        await asyncio.sleep(5)
        before = measure_anonymous_memory(bot)
        peak_task = asyncio.create_task(asyncio.to_thread(measure_peak_memory, bot, stop_event))

        async def run_play_loop() -> None:
            for number in remaining:
                await play_game(host, number)

        try:
            await asyncio.gather(*(run_play_loop() for _ in range(CONCURRENCY)))
            await asyncio.sleep(5)
        finally:
            stop_event.set()
        readings = {
            "Before": before,
            "The peak": await peak_task,
            "After": measure_anonymous_memory(bot),
        }
        assert_no_errors(host)

    print_machine()
    print_table(
        ["MiB", "In all", "The bot", "Its other processes"],
        *([name, *(f"{x:.0f}" for x in (sum(parts), *parts))] for name, parts in readings.items()),
    )


def main() -> None:
    parser = create_parser("evening", __doc__)
    parser.add_argument("--games", type=int, default=12, help="every third is reviewed")
    parser.add_argument("--release", action="store_true", help="measure release 0.4 instead")
    args = parser.parse_args()
    with TemporaryDirectory() as directory:
        asyncio.run(run_benchmark(Path(directory), args.games, release=args.release))


if __name__ == "__main__":
    main()
