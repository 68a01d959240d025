"""Measures the rush for a daily post's button: `python -m bench.rush`.

The bot and the fake are as in turns.py, with a round trip of 100 ms and an uplink of 20 Mbit/s. 300
members click Play today's lake in one channel, evenly over 10 seconds. Times run from each click.

Then one of them finishes the lake, for which par is computed, and some more finish it together.
Whether par is computed again shows in the worker's CPU time.
"""

import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.metrics import assert_no_errors, create_parser, open_host, print_table, read_cpu_seconds
from bench.workload import DAILY_BUTTON_ID, PrivateGameDriver
from tests.process.fake.channels import DEADLINE, Message
from tests.process.game_driver import GameDriver
from tests.process.host import Host, wait_until

LATENCY, UPLINK = 0.1, 20e6


async def click_daily_button(
    member: PrivateGameDriver, post: Message, due: float
) -> tuple[float | None, float | None]:
    """Click at `due`. Return the seconds until the acknowledgement, and until the game message."""
    await asyncio.sleep(due - time.monotonic())
    event = await member.run_interaction(
        member.host.fake.click_button(post, member.members[0], DAILY_BUTTON_ID)
    )
    acknowledged = event.acknowledged_after and event.created_at - due + event.acknowledged_after
    has_game_message = len(member.game_messages) == 1 and member.game_message.files
    return acknowledged, time.monotonic() - due if has_game_message else None


async def finish_games(host: Host, members: list[PrivateGameDriver]) -> float:
    """Finish the games of `members`, and return the worker's total CPU time in seconds."""
    await asyncio.gather(*(member.finish_game() for member in members))
    await wait_until(lambda: not host.query_database("SELECT 1 FROM results WHERE par IS NULL"))
    return read_cpu_seconds(host.bot.worker_pid)


async def run_benchmark(directory: Path, member_count: int, seconds: float, finishers: int) -> None:
    async with open_host(directory) as host:
        channel = host.fake.add_channel(host.guild_id)
        post = Message(channel)
        channel.messages[post.id] = post
        members = [
            PrivateGameDriver(host, 1, channel=channel, seed=seed) for seed in range(member_count)
        ]
        await host.start_bot()
        await GameDriver.create_with_game(host)
        host.fake.latency, host.fake.uplink = LATENCY, UPLINK
        started_at = time.monotonic()
        timings = await asyncio.gather(
            *(
                click_daily_button(m, post, started_at + seconds * i / member_count)
                for i, m in enumerate(members)
            )
        )
        all_served = time.monotonic() - started_at
        host.fake.latency, host.fake.uplink = 0, None
        first = await finish_games(host, members[:1])
        others = await finish_games(host, members[1 : 1 + finishers]) - first
        [(pars, results)] = host.query_database("SELECT count(DISTINCT par), count(*) FROM results")
        assert_no_errors(host)
    ack_latencies, image_latencies = (
        list(filter(None, column)) for column in zip(*timings, strict=True)
    )
    on_time_count = sum(latency <= DEADLINE for latency in ack_latencies)
    print_table(
        [
            f"{member_count} members click Play in {seconds:g} s, at {UPLINK / 1e6:g} Mbit/s",
            "Measured",
        ],
        [
            f"Acknowledged in {DEADLINE:g} s",
            f"{on_time_count}, the slowest in {max(ack_latencies):.2f} s",
        ],
        [
            "Have their lake",
            f"{len(image_latencies)}, the slowest after {max(image_latencies):.1f} s; "
            f"all by {all_served:.1f} s from the first click",
        ],
        [
            "The worker's CPU time for par",
            f"{first * 1e3:.0f} ms for the first to finish, with its own start; "
            f"{others * 1e3:.0f} ms for the next {finishers}",
        ],
    )
    assert (len(image_latencies), pars, results) == (member_count, 1, 1 + finishers)


def main() -> None:
    parser = create_parser("rush", __doc__)
    parser.add_argument("--members", type=int, default=300)
    parser.add_argument("--seconds", type=float, default=10, help="within which they click")
    parser.add_argument("--finishers", type=int, default=10, help="after the first")
    args = parser.parse_args()
    with TemporaryDirectory() as directory:
        asyncio.run(run_benchmark(Path(directory), args.members, args.seconds, args.finishers))


if __name__ == "__main__":
    main()
