"""Measures the bot under twice the clicks that it can serve: `python -m bench.overload`.

The bot and the fake are as in turns.py. Capacity is the clicks a second of a round in the same run.
Then clicks arrive at twice that, by the clock, with a round trip of 100 ms, each on a game that has
no click in flight. After them come 2 a second. A picture's delay is normal if it is at most twice
the slowest of ten clicks made before the overload.
"""

import asyncio
import gc
import time
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.click_stream import (
    BASELINE_RATE,
    build_schedule,
    count_inconsistent_channels,
    format_recovery_time,
    measure_latency_threshold,
    send_clicks,
)
from bench.metrics import assert_no_errors, create_parser, open_host, print_table, read_memory_mb
from bench.workload import Workload

GAME_COUNT, TURNS = 2000, 300
LATENCY = 0.1
OVERLOADED_OUTCOME = "refused why=Busy"


async def run_benchmark(
    directory: Path, times_capacity: float, seconds: float, recovery_seconds: float
) -> None:
    async with open_host(directory) as host:
        workload = Workload(host, GAME_COUNT)
        gc.freeze()  # the fake's own pauses would be charged to the bot
        await host.start_bot()
        await workload.play_turns(TURNS)
        started_at = time.monotonic()
        await workload.play_turns(TURNS)
        capacity = workload.click_count / (time.monotonic() - started_at)
        host.fake.latency = LATENCY
        threshold = await measure_latency_threshold(workload)
        rate = times_capacity * capacity
        recovery_schedule = [
            seconds + offset for offset in build_schedule(BASELINE_RATE, recovery_seconds)
        ]
        clicks = await send_clicks(workload, build_schedule(rate, seconds) + recovery_schedule)
        peak, inconsistent_count = (
            read_memory_mb(host.bot.pid, "VmHWM"),
            count_inconsistent_channels(workload),
        )
        assert_no_errors(host)
    delays = [click.image_latency for click in clicks if click.image_latency]
    unserved = [click for click in clicks if not click.image_latency]
    rejection_latencies = [
        click.ack_latency for click in unserved if click.outcome == OVERLOADED_OUTCOME
    ]
    other_outcomes = Counter(
        click.outcome for click in unserved if click.outcome != OVERLOADED_OUTCOME
    )
    rejection_summary = f"{len(rejection_latencies):,}"
    if rejection_latencies:
        rejection_summary += (
            f", in {median(rejection_latencies):.2f} s (median) "
            f"and at most {max(rejection_latencies):.2f} s"
        )
    print_table(
        [f"{rate:.0f} clicks a second for {seconds:g} s, against {capacity:.0f}", "Measured"],
        ["Served", f"{len(delays):,}, the slowest after {max(delays):.1f} s"],
        ["Rejected", rejection_summary],
        [
            "Neither",
            "; ".join(f"{count:,} {outcome}" for outcome, count in other_outcomes.items()) or "0",
        ],
        ["Channels with two active game messages, or an old one", str(inconsistent_count)],
        ["Memory at its peak", f"{peak:.0f} MB"],
        ["Play is normal again", format_recovery_time(clicks, threshold, since=seconds)],
    )
    assert not inconsistent_count


def main() -> None:
    parser = create_parser("overload", __doc__)
    parser.add_argument("--times-capacity", type=float, default=2)
    parser.add_argument("--seconds", type=float, default=120, help="of overload")
    parser.add_argument("--after", type=float, default=70, help="seconds of baseline clicks")
    args = parser.parse_args()
    with TemporaryDirectory() as directory:
        asyncio.run(run_benchmark(Path(directory), args.times_capacity, args.seconds, args.after))


if __name__ == "__main__":
    main()
