"""Measures what a turn costs, against release 0.4 and a floor: `python -m bench.turns`.

Each bot runs as a process, with real pictures and a database file, against the loopback fake. The
fake and the members run in this process, on the same cores. The fake enforces Discord's rate
limits. Release 0.4 is taken from git, and is given the same stored games and the same choices.

**A turn** is one placed tile in a two-member game, with all that follows from it: any choice of
blossom, and after a game's end its par, a new game and a Join. 500 games begin at random stages of
a game, 32 turns are in flight at once, and play goes round all of the games. A timed round ends
when the worker has stored the last par. Bytes are those of every request's body.

The channels are silent, except in the rows that say "with chat", where a member writes before each
click. Release 0.4 can't see chat, and makes the same calls either way.

**The floor** (floor.py) gets as many clicks as the bot got in the round that it has just played,
and answers each with a picture.

**A wait** runs from the click until its channel shows a new picture, or until the member sees the
More page, with a round trip of 100 ms and an uplink of 20 Mbit/s. One click is in flight, because
two would share the uplink, and the floor's would always collide. The gateway's half of a round trip
is included. Each wait is a median.

**Calls** are counted with two turns in flight, and again at full load, where a turn may queue for
long enough to be deferred.

The three take short rounds in rotation, so that a busy machine slows them alike. Each first plays
an untimed round, which fills the caches.
"""

import asyncio
import gc
import subprocess
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.floor import WORDS_ID
from bench.metrics import (
    TurnCostMeter,
    assert_no_errors,
    create_parser,
    open_host,
    print_machine,
    print_table,
)
from bench.workload import CONCURRENCY, Workload
from tests.process.fake.channels import Message
from tests.process.host import Host

RELEASE = "666e415"
PACKAGES = ("bot", "gentle_rain", "migrations", "render")
BENCH = Path(__file__).parent
LATENCY, UPLINK = 0.1, 20e6
WAIT_ROUNDS, LOW_CONCURRENCY = 3, 2


async def start_release(host: Host, directory: Path) -> None:
    """Unpack release 0.4 from git into `directory`, and start it as the bot of `host`."""
    archive = subprocess.run(
        ["git", "archive", RELEASE, *PACKAGES], cwd=BENCH.parent, capture_output=True
    )
    if archive.returncode:
        raise SystemExit(f"release 0.4 is commit {RELEASE}; run this in a clone with its history")
    (source := directory / "source").mkdir()
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=source, check=True)
    await host.start_bot(script=BENCH / "release.py", PYTHONPATH=f"{source}:{BENCH.parent}")


class FloorWorkload:
    """The floor's counterpart of `Workload`: channels with one message each, and no games."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self._messages: deque[Message] = deque()
        for _ in range(CONCURRENCY):
            channel = host.fake.add_channel(host.guild_id)
            self._messages.append(message := Message(channel))
            channel.messages[message.id] = message

    async def send_clicks(self, click_count: int) -> None:
        self.host.fake.interactions.clear()
        await repeat_concurrently(self.time_picture, click_count, CONCURRENCY)

    async def time_picture(self) -> float:
        return await self._time_click("picture")

    async def time_page(self) -> float:
        return await self._time_click(WORDS_ID)

    async def _time_click(self, custom_id: str) -> float:
        message = self._messages.popleft()
        event = await self.host.fake.click_button(message, 1, custom_id)
        await self.host.bot.wait_for_outcome(event)
        self._messages.append(message)
        return event.acknowledged_after


class TimedWorkload(Workload):
    async def time_picture(self) -> float:
        """Play a turn, and return the seconds from its first click to its picture."""
        driver, shown_times = self.drivers.popleft(), []
        driver.channel.on_message = lambda message: (
            message.files and shown_times.append(time.monotonic())
        )
        event = await driver.play_move()
        await self.prepare_next_turn(driver)
        self.drivers.append(driver)
        return shown_times[0] - event.created_at

    async def time_page(self) -> float:
        """Click More, and return the seconds until its page appears."""
        self.drivers.append(driver := self.drivers.popleft())
        event = await driver.click_button("More")
        while not event.ephemeral_messages:
            event.progress.clear()
            await event.progress.wait()
        seconds = time.monotonic() - event.created_at
        await self.host.bot.wait_for_outcome(event)
        return seconds


async def repeat_concurrently(
    measure: Callable[[], Awaitable[float]], count: int, concurrency: int
) -> list[float]:
    """Return the results of `count` calls of `measure`, of which `concurrency` run at once."""
    remaining, results = iter(range(count)), []

    async def run_loop() -> None:
        results.extend([await measure() for _ in remaining])

    await asyncio.gather(*(run_loop() for _ in range(concurrency)))
    return results


async def measure_waits(
    measures: list[Callable[[], Awaitable[float]]], click_count: int
) -> list[float]:
    """Return the median of each of `measures`, which take short rounds in rotation."""
    samples = [[] for _ in measures]
    for _ in range(WAIT_ROUNDS):
        for measure, seconds in zip(measures, samples, strict=True):
            seconds += [await measure() for _ in range(click_count // WAIT_ROUNDS)]
    return list(map(median, samples))


async def count_calls(workload: Workload, turns: int) -> float:
    """Return the mean calls per turn of `turns` turns, with too few in flight for any to queue."""
    meter = TurnCostMeter(workload.host)
    await meter.measure_round(turns, workload.play_turns(turns, LOW_CONCURRENCY))
    return meter.calls


def set_network(hosts: list[Host], latency: float, uplink: float | None) -> None:
    for host in hosts:
        host.fake.latency, host.fake.uplink = latency, uplink


def format_row(name: str, unit: str, scale: float, values: list[float]) -> list[str]:
    """Format the `values` of release 0.4, the bot and optionally the floor, with their ratios."""
    old, new, *floor = values
    cells = [name, *(f"{value * scale:.3g}{unit}" for value in (old, new)), f"{new / old:.0%}"]
    if not floor:
        return [*cells, "", ""]
    return [*cells, f"{floor[0] * scale:.3g}{unit}", f"{new / floor[0]:.0%}"]


async def run_benchmark(
    directory: Path, game_count: int, rounds: int, turns: int, clicks: int
) -> None:
    async with AsyncExitStack() as stack:
        hosts = [
            await stack.enter_async_context(open_host(directory / name))
            for name in ("release", "bot", "floor")
        ]
        release, bot = (TimedWorkload(host, game_count) for host in hosts[:2])
        floor = FloorWorkload(hosts[2])
        gc.freeze()  # the fake's own pauses would be charged to the bots
        await start_release(release.host, directory)
        await bot.host.start_bot()
        await floor.host.start_bot(script=BENCH / "floor.py", PYTHONPATH=str(BENCH.parent))

        await release.play_turns(game_count)
        await bot.play_turns(game_count)
        await floor.send_clicks(100)
        silent = list(map(TurnCostMeter, hosts))
        for _ in range(rounds):
            await silent[0].measure_round(turns, release.play_turns(turns))
            await silent[1].measure_round(turns, bot.play_turns(turns))
            await silent[2].measure_round(turns, floor.send_clicks(bot.click_count))

        call_turns = max(1, rounds // 3) * turns
        silent_calls = [await count_calls(each, call_turns) for each in (release, bot)]
        set_network(hosts, LATENCY, UPLINK)
        workloads = release, bot, floor
        picture_waits = await measure_waits([each.time_picture for each in workloads], clicks)
        page_waits = await measure_waits([each.time_page for each in workloads], clicks)

        release.host.has_chat = bot.host.has_chat = True
        chat_waits = await measure_waits([release.time_picture, bot.time_picture], clicks)
        set_network(hosts, 0, None)
        chat_calls = [await count_calls(each, call_turns) for each in (release, bot)]
        assert_no_errors(*hosts)

    print_machine()
    print(f"{rounds * turns:,} timed turns each in silent channels, and {clicks} clicks for a wait")
    print_table(
        ["", "Release 0.4", "Now", "Against 0.4", "The floor", "Against the floor"],
        format_row("Wait for a picture", " ms", 1e3, picture_waits),
        format_row("Wait for a page of words", " ms", 1e3, page_waits),
        format_row("Calls per turn", "", 1, silent_calls),
        format_row("Wait for a picture, with chat", " ms", 1e3, chat_waits),
        format_row("Calls per turn, with chat", "", 1, chat_calls),
        format_row("CPU per turn, bot and worker", " ms", 1e3, [meter.cpu for meter in silent]),
        format_row("Of that, in the worker", " ms", 1e3, [m.worker_cpu for m in silent[:2]]),
        format_row("Calls per turn, at full load", "", 1, [meter.calls for meter in silent]),
        format_row("Uploaded per turn", " kB", 1e-3, [meter.uploaded for meter in silent]),
        format_row("Turns per second", "", 1, [1 / meter.seconds for meter in silent]),
    )


def main() -> None:
    parser = create_parser("turns", __doc__)
    parser.add_argument("--lakes", type=int, default=500, help=f"at least {CONCURRENCY}")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--turns", type=int, default=100, help="in each round")
    parser.add_argument("--taps", type=int, default=60, help="that are timed for each wait")
    args = parser.parse_args()
    with TemporaryDirectory() as directory:
        asyncio.run(run_benchmark(Path(directory), args.lakes, args.rounds, args.turns, args.taps))


if __name__ == "__main__":
    main()
