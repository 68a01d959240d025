"""Measures a burst on a host's slow uplink: `python -m bench.uplink`.

The bot and the fake are as in turns.py, with a round trip of 100 ms and an uplink of 5 Mbit/s. 45
clicks arrive at once, and then 2 a second, each in a different game. A picture's delay is normal if
it is at most twice the slowest of ten clicks made before the burst.
"""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.click_stream import (
    BASELINE_CLICKS,
    build_schedule,
    count_inconsistent_channels,
    format_recovery_time,
    measure_latency_threshold,
    send_clicks,
)
from bench.metrics import assert_no_errors, create_parser, open_host, print_table
from bench.workload import Workload

LATENCY, RATE = 0.1, 2
WARM_UP_TURNS = 40


async def run_benchmark(directory: Path, megabits: float, burst: int, seconds: float) -> None:
    times = [0] * burst + [offset + 1 / RATE for offset in build_schedule(RATE, seconds)]
    async with open_host(directory) as host:
        workload = Workload(host, len(times) + BASELINE_CLICKS)
        await host.start_bot()
        await workload.play_turns(WARM_UP_TURNS)
        host.fake.latency, host.fake.uplink = LATENCY, megabits * 1e6
        threshold = await measure_latency_threshold(workload)
        clicks = await send_clicks(workload, times)
        inconsistent_count = count_inconsistent_channels(workload)
        assert_no_errors(host)
    delays = [click.image_latency for click in clicks if click.image_latency]
    print_table(
        [f"{burst} clicks at once, then {RATE} a second, at {megabits:g} Mbit/s", "Measured"],
        ["Moves shown", f"{len(delays)} of {len(clicks)}, the slowest after {max(delays):.1f} s"],
        ["Channels with two active game messages, or an old one", str(inconsistent_count)],
        ["Delays are normal again", format_recovery_time(clicks, threshold)],
    )
    assert len(delays) == len(clicks) and not inconsistent_count


def main() -> None:
    parser = create_parser("uplink", __doc__)
    parser.add_argument("--megabits", type=float, default=5)
    parser.add_argument("--burst", type=int, default=45)
    parser.add_argument("--seconds", type=float, default=55, help="of clicks after the burst")
    args = parser.parse_args()
    with TemporaryDirectory() as directory:
        asyncio.run(run_benchmark(Path(directory), args.megabits, args.burst, args.seconds))


if __name__ == "__main__":
    main()
