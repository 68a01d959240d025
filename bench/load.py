"""Measures the bot with many games, and in a burst: `python -m bench.load`.

The bot, the fake and a turn are as in turns.py. A bot with 500 open games and one with 5,000 take
their rounds in rotation, so that a busy machine slows them alike. Each first plays an untimed
round, which fills the caches.

**The burst** is one click on each of 500 games at the same instant, with a round trip of 100 ms to
Discord. The time to acknowledge runs from the click until Discord has the answer. A click is lost
unless its tile is both stored and shown.

**Memory** is the resident size of the bot with 5,000 games, over all of its turns.
"""

import asyncio
import gc
import time
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.metrics import (
    TurnCostMeter,
    assert_no_errors,
    create_parser,
    open_host,
    print_machine,
    print_table,
    read_memory_mb,
)
from bench.workload import Workload
from tests.process.fake.channels import DEADLINE
from tests.process.game_driver import parse_tile_count

SCALE_FACTOR = 10
LATENCY = 0.1


async def measure_burst(workload: Workload) -> str:
    host, drivers = workload.host, list(workload.drivers)
    before = [driver.stored_tile_count for driver in drivers]
    host.fake.latency = LATENCY
    started_at = time.monotonic()
    events = await asyncio.gather(*(driver.click_button() for driver in drivers))
    await asyncio.gather(*map(host.bot.wait_for_outcome, events))
    seconds = time.monotonic() - started_at
    latencies = [
        e.created_at - started_at + e.acknowledged_after for e in events if e.acknowledged_after
    ]
    lost = sum(
        not (driver.stored_tile_count == parse_tile_count(driver.game_message) == tiles + 1)
        for driver, tiles in zip(drivers, before, strict=True)
    )
    on_time_count = sum(latency <= DEADLINE for latency in latencies)
    return (
        f"{on_time_count} acknowledged in {DEADLINE:.0f} s, the slowest "
        f"in {max(latencies):.2f} s; {lost} lost; all shown after {seconds:.1f} s; "
        f"{read_memory_mb(host.bot.pid, 'VmHWM'):.0f} MB at the peak"
    )


async def run_benchmark(
    directory: Path, game_count: int, rounds: int, turns: int, memory_turns: int
) -> None:
    large_game_count = SCALE_FACTOR * game_count
    async with AsyncExitStack() as stack:
        hosts = [
            await stack.enter_async_context(open_host(directory / name)) for name in ("few", "many")
        ]
        small_workload, large_workload = (
            Workload(hosts[0], game_count),
            Workload(hosts[1], large_game_count),
        )
        gc.freeze()  # the fake's own pauses would be charged to the bot
        for workload in (small_workload, large_workload):
            await workload.host.start_bot()
            await workload.play_turns(game_count)
        bot, sizes = large_workload.host.bot, []

        async def run_large_round() -> None:
            await large_workload.play_turns(turns)
            sizes.append(read_memory_mb(bot.pid))

        small_meter, large_meter = map(TurnCostMeter, hosts)
        for _ in range(rounds):
            await small_meter.measure_round(turns, small_workload.play_turns(turns))
            await large_meter.measure_round(turns, run_large_round())
        burst_summary = await measure_burst(small_workload)
        while game_count + len(sizes) * turns < memory_turns:
            await run_large_round()
        tracker = sum(read_memory_mb(pid) for pid in bot.child_processes if pid != bot.worker_pid)
        child_memory_summary = (
            f"The worker {read_memory_mb(bot.worker_pid):.0f} MB, "
            f"the resource tracker {tracker:.0f} MB"
        )
        assert_no_errors(*hosts)

    quarters = sorted({-(-len(sizes) * quarter // 4) for quarter in range(1, 5)})
    print_machine()
    print_table(
        ["", "Measured"],
        *(
            [
                f"{count:,} open games",
                f"{1 / w.seconds:.0f} turns a second, {w.cpu * 1e3:.1f} ms of CPU each",
            ]
            for count, w in ((game_count, small_meter), (large_game_count, large_meter))
        ),
        [
            f"{large_game_count:,} against {game_count}",
            f"{large_meter.seconds / small_meter.seconds - 1:+.0%} time and "
            f"{large_meter.cpu / small_meter.cpu - 1:+.0%} CPU per turn",
        ],
        [f"{game_count} clicks at once", burst_summary],
        [
            "Memory",
            ", ".join(f"{sizes[n - 1]:.0f} MB at {game_count + n * turns:,}" for n in quarters)
            + " turns",
        ],
        ["Beside the bot", child_memory_summary],
    )


def main() -> None:
    parser = create_parser("load", __doc__)
    parser.add_argument("--lakes", type=int, default=500, help="of the smaller bot")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--turns", type=int, default=250, help="in each round")
    parser.add_argument("--memory-turns", type=int, default=5000, help="to watch memory for")
    args = parser.parse_args()
    with TemporaryDirectory() as directory:
        asyncio.run(
            run_benchmark(Path(directory), args.lakes, args.rounds, args.turns, args.memory_turns)
        )


if __name__ == "__main__":
    main()
