"""Measures many daily posts that are due at once: `python -m bench.mornings`.

The bot and the fake are as in turns.py. Each guild has eight results from yesterday, and a role
to ping. Yesterday's par is not yet known.

The time for the posts runs from when they fall due until their lakes arrive, so it includes the
wait for the next tick. Four pairs play without a pause during the first minute of the posts, which
is the slowest case for the posts, and then rest until the last post. A click's time runs until the
bot has finished with it, and is compared with that of the clicks before and after the posts.
"""

import argparse
import asyncio
import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from random import Random
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory

from bench.metrics import open_host
from bench.workload import Workload, insert_row
from gentle_rain.database.connection import to_ms
from gentle_rain.database.files import load_migrations, migrate_database
from gentle_rain.game.players import shuffle_deck
from tests.process.fake.channels import Channel
from tests.process.fake.ids import new_id
from tests.process.host import Host

GAME_COUNT, CONCURRENCY = 100, 4
RESULTS = 8
UPLINK = 20_000_000
TIMEOUT_SECONDS = 600


def add_guilds(host: Host, count: int) -> list[Channel]:
    """Add `count` guilds whose daily post is configured but not due, and return their channels."""
    migrate_database(host.database, load_migrations())
    rng, now = Random(1), datetime.now(UTC)
    day, order = (now - timedelta(days=1)).date().isoformat(), json.dumps(shuffle_deck(rng))
    channels = []
    with closing(sqlite3.connect(host.database)) as db, db:
        insert = partial(insert_row, db)
        shared_shuffle_id, now_ms = insert("rounds", day=day, shuffle=order), to_ms(now)
        for _ in range(count):
            channels.append(channel := host.fake.add_channel(host.fake.add_guild()))
            scope_column, role = {"community_id": channel.guild_id}, channel.guild.add_role()
            post = {"daily_channel": channel.id, "daily_hour": 0, "daily_role": role.id}
            insert("communities", id=channel.guild_id, used_at=now_ms, **post)
            insert("mornings", **scope_column, since=day)
            for number in range(RESULTS):
                player = insert("players", **scope_column)
                insert(
                    "identities",
                    **scope_column,
                    player_id=player,
                    user_id=new_id(),
                    name=f"m{number}",
                )
                game_id = insert(
                    "games",
                    **scope_column,
                    channel_id=channel.id,
                    mode="daily",
                    who="private",
                    round_id=shared_shuffle_id,
                    day_ends_at=now_ms,
                    shuffle=order,
                    starter=player,
                    started_at=now_ms,
                    moved_at=now_ms,
                    practice=False,
                    status="finished",
                )
                insert(
                    "results",
                    **scope_column,
                    game_id=game_id,
                    leaderboard=day,
                    team=f",{player},",
                    size=1,
                    score=rng.randint(5, 17),
                    finished_at=now_ms,
                    par_due=False,  # otherwise the bot computes par at startup
                )
    return channels


async def measure_clicks_until(workload: Workload, is_done) -> list[float]:
    seconds = []

    async def run_play_loop() -> None:
        while not is_done():
            driver, started_at = workload.drivers.popleft(), time.perf_counter()
            await driver.play_move()
            seconds.append(time.perf_counter() - started_at)
            await workload.prepare_next_turn(driver)
            workload.drivers.append(driver)

    await asyncio.gather(*(run_play_loop() for _ in range(CONCURRENCY)))
    return seconds


def create_deadline_check(seconds: float):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end


async def run_benchmark(directory: Path, args: argparse.Namespace) -> None:
    async with open_host(directory) as host:
        fake, workload = host.fake, Workload(host, GAME_COUNT)
        channels = add_guilds(host, args.servers)
        post_times = []
        for channel in channels:
            channel.on_message = lambda m: (
                "Join" in m.buttons and post_times.append(time.monotonic())
            )
        await host.start_bot()
        fake.latency, fake.uplink = args.latency, UPLINK
        await measure_clicks_until(workload, create_deadline_check(args.calm))  # fills the caches
        baseline = await measure_clicks_until(workload, create_deadline_check(args.calm))

        with closing(sqlite3.connect(host.database)) as db, db:
            db.execute("UPDATE mornings SET due_at = 1")
        due, is_timed_out = time.monotonic(), create_deadline_check(TIMEOUT_SECONDS)
        baseline += await measure_clicks_until(workload, lambda: post_times or is_timed_out())
        is_play_over = create_deadline_check(args.busy)
        busy_latencies = await measure_clicks_until(
            workload, lambda: len(post_times) >= len(channels) or is_play_over()
        )
        busy_post_count = len(post_times)
        while len(post_times) < len(channels) and not is_timed_out():
            await asyncio.sleep(1)
        baseline += await measure_clicks_until(workload, create_deadline_check(args.calm))

        posted_once_count = sum(
            (len(c.public_messages), len(c.role_pings)) == (2, 1) for c in channels
        )
        complete_count = sum(
            bool(m.files) and "Par" in m.text for c in channels for m in c.public_messages
        )
        print(
            f"{posted_once_count} of {len(channels)} guilds got one post and one lake, "
            f"{complete_count} with a picture and par"
        )
        print(f"first after {post_times[0] - due:.1f} s, last after {post_times[-1] - due:.1f} s")
        print(f"{busy_post_count} were posted during {args.busy:.0f} s of play")
        print(f"{fake.rate_limited} calls hit a rate limit; {len(fake.violations)} were invalid")
        print(f"{len(baseline)} clicks without posts, {len(busy_latencies)} during them")
        for name, statistic in (
            ("median", median),
            ("mean", mean),
            ("95th percentile", compute_p95),
        ):
            without, during = statistic(baseline), statistic(busy_latencies)
            change = f"{during / without - 1:+.0%}"
            print(f"{name:<16}{without * 1000:>6.0f} ms{during * 1000:>6.0f} ms{change:>6}")


def compute_p95(values: list[float]) -> float:
    return quantiles(values, n=20)[-1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--servers", type=int, default=2000)
    parser.add_argument("--latency", type=float, default=0.1, help="a round trip, in seconds")
    parser.add_argument("--calm", type=float, default=30, help="seconds of play before and after")
    parser.add_argument("--busy", type=float, default=60, help="seconds of play during the posts")
    with TemporaryDirectory() as temp_directory:
        asyncio.run(run_benchmark(Path(temp_directory), parser.parse_args()))
