"""Measures an ending and its time-lapse against release 0.4: `python -m bench.endings`.

The bots and the fake are as in turns.py, and take turns at the same stored two-member games. A
random player finishes each game, with one click in flight. The first games only fill the caches.

**An ending** is the last move of a game. Its wait runs from the click until the channel shows the
final picture, with a round trip of 100 ms and an uplink of 20 Mbit/s. Its CPU time is the bot's
own, until it has stored and shown the par. The worker's time for the par is left out.

**A time-lapse** runs from the click until the bot has finished with it, with no network delay. It
includes the start of a worker process. Each figure is a median.
"""

import asyncio
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.metrics import (
    assert_no_errors,
    create_parser,
    open_host,
    print_machine,
    print_table,
    read_cpu_seconds,
)
from bench.turns import LATENCY, UPLINK, set_network, start_release
from bench.workload import RESULTS_WITHOUT_PAR, Workload
from bot.interactions import routes
from tests.process.game_driver import GameDriver, parse_game_id
from tests.process.host import wait_until

WARM_UP_GAME_COUNT = 30


async def time_ending(driver: GameDriver) -> tuple[float, float]:
    """Finish the game of `driver`, and return the wait and the CPU time of its last move."""
    host, shown_times = driver.host, []
    driver.channel.on_message = lambda m: m.files and shown_times.append(time.monotonic())
    while not driver.is_game_over:
        shown_times.clear()
        cpu_before = read_cpu_seconds(host.bot.pid)
        event = await driver.play_move()
    await wait_until(lambda: not host.query_database(RESULTS_WITHOUT_PAR))
    await asyncio.sleep(3 * host.fake.latency)  # the par may be edited into the message
    return shown_times[0] - event.created_at, read_cpu_seconds(host.bot.pid) - cpu_before


async def time_timelapse(driver: GameDriver) -> float:
    """Return the seconds that the time-lapse of the finished game of `driver` takes."""
    custom_id = routes.REPLAY.build_custom_id(parse_game_id(driver.game_message))
    event = await driver.run_interaction(
        driver.host.fake.click_button(driver.game_message, driver.members[0], custom_id)
    )
    assert event.ephemeral_messages[-1].files, "nothing was drawn"
    return time.monotonic() - event.created_at


async def run_benchmark(directory: Path, game_count: int, timelapse_count: int) -> None:
    async with AsyncExitStack() as stack:
        hosts = [await stack.enter_async_context(open_host(directory / n)) for n in ("old", "new")]
        workloads = [
            Workload(host, WARM_UP_GAME_COUNT + game_count, last_tile=True) for host in hosts
        ]
        pairs = list(zip(*(workload.drivers for workload in workloads), strict=True))
        await start_release(hosts[0], directory)
        await hosts[1].start_bot()
        for pair in pairs[:WARM_UP_GAME_COUNT]:
            await asyncio.gather(*map(time_ending, pair))
        set_network(hosts, LATENCY, UPLINK)
        timed_pairs = pairs[WARM_UP_GAME_COUNT:]
        endings = [[await time_ending(driver) for driver in pair] for pair in timed_pairs]
        set_network(hosts, 0, None)
        timelapses = [
            [await time_timelapse(driver) for driver in pair] for pair in pairs[:timelapse_count]
        ]
        assert_no_errors(*hosts)

    rows = {
        "Wait for an ending": [[wait for wait, _ in pair] for pair in endings],
        "CPU for an ending": [[cpu for _, cpu in pair] for pair in endings],
        "Wait for a time-lapse": timelapses,
    }
    medians = {name: list(map(median, zip(*rows[name], strict=True))) for name in rows}
    print_machine()
    print_table(
        ["", "Release 0.4", "Now", "Against 0.4"],
        *(
            [name, f"{old * 1e3:,.1f} ms", f"{new * 1e3:,.1f} ms", f"{new / old:.0%}"]
            for name, (old, new) in medians.items()
        ),
    )


def main() -> None:
    parser = create_parser("endings", __doc__)
    parser.add_argument("--games", type=int, default=40, help="whose endings are timed")
    parser.add_argument("--timelapses", type=int, default=7)
    args = parser.parse_args()
    with TemporaryDirectory() as directory:
        asyncio.run(run_benchmark(Path(directory), args.games, args.timelapses))


if __name__ == "__main__":
    main()
