"""What an export and a Forget me cost other players: `python -m bench.privacy`.

The bot runs as a process against the loopback fake, on a database of 300,000 members with random
ids, a third of whom have preferences. One member has 20,000 finished games, played alone, with
moves at random moments. These rows are written straight into the tables.

Four zen games are clicked throughout, one click after another, with a short pause between. A
click's time runs from when it is sent until the bot has finished with it, picture and all. The idle
periods before and after show what the machine alone does to clicks. Memory is the bot's peak
resident size by the end of the export, less its size just before. The clock is advanced an hour to
trigger the scrub of the files.
"""

import argparse
import asyncio
import json
import os
import sqlite3
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from bench.metrics import open_host, read_cpu_seconds, read_memory_mb
from gentle_rain.database.files import load_migrations, migrate_database
from gentle_rain.game.players import create_greedy_player, play_to_end, shuffle_deck
from gentle_rain.game.rules import Game, Place
from tests.process.game_driver import GameDriver
from tests.process.host import Host

TARGET_USER_ID, TARGET_USER_NAME = 765_432_109_876_543_210, "the keen member"
GUILD_COUNT, SHUFFLES, GAME_COUNT = 1000, 200, 4
PAUSE, IDLE_SECONDS = 0.02, 8


def add_members(db: sqlite3.Connection, count: int, rng: Random) -> None:
    """Insert `count` users. `TARGET_USER_ID` is player 1, in guild 1."""
    now = int(time.time() * 1000)
    guild_ids = [1, *(rng.getrandbits(60) for _ in range(GUILD_COUNT))]
    db.executemany(
        "INSERT INTO communities (id, used_at) VALUES (?, ?)", [(s, now) for s in guild_ids]
    )
    rows = [(1, 1, TARGET_USER_ID, TARGET_USER_NAME)] + [
        (n, rng.choice(guild_ids), rng.getrandbits(60), f"member-{n:06}")
        for n in range(2, count + 1)
    ]
    db.executemany("INSERT INTO players (id, community_id) VALUES (?, ?)", [r[:2] for r in rows])
    db.executemany("INSERT INTO identities VALUES (?, ?, ?, ?)", rows)
    db.executemany(
        "INSERT INTO preferences (user_id, pings, confirm) VALUES (?, 0, 0)",
        [(row[2],) for row in rows[::3]],
    )


def add_games(db: sqlite3.Connection, count: int, rng: Random) -> None:
    finished_games = [
        play_to_end(Game.start(shuffle_deck(rng)), create_greedy_player(rng))
        for _ in range(SHUFFLES)
    ]
    timestamp_ms = 1_700_000_000_000
    for _, game in zip(range(count), cycle(finished_games)):
        game_id = db.execute(
            """INSERT INTO games (community_id, channel_id, mode, who, shuffle, starter,
                                  started_at, moved_at, practice, status)
               VALUES (1, 2, 'scored', 'solo', ?, 1, ?, ?, 0, 'finished')""",
            (json.dumps(game.order), timestamp_ms, timestamp_ms),
        ).lastrowid
        for number, move in enumerate(game.moves, 1):
            timestamp_ms += rng.randrange(1000, 30_000)
            move_columns = (
                (*move.cell, None) if isinstance(move, Place) else (*move.hole, move.lily)
            )
            db.execute(
                "INSERT INTO moves VALUES (?, ?, 1, ?, ?, ?, ?)",
                (game_id, number, timestamp_ms, *move_columns),
            )
        db.execute(
            """INSERT INTO results (game_id, community_id, leaderboard, team, size, score,
                                    finished_at, par, par_due)
               VALUES (?, 1, 'scored', ',1,', 1, ?, ?, 14, 1)""",
            (game_id, game.score, timestamp_ms),
        )


def build_database(path: Path, members: int, games: int) -> None:
    migrate_database(path, load_migrations())
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript("PRAGMA cache_size = -100000; PRAGMA secure_delete = ON")
        add_members(db, members, Random(0))
        add_games(db, games, Random(0))


async def measure_clicks_during(name: str, drivers: list[GameDriver], work):
    """Click until `work` is done, print a row of measurements, and return the result of `work`."""
    pid = drivers[0].host.bot.pid
    started_at, cpu = time.perf_counter(), read_cpu_seconds(pid)
    task = asyncio.ensure_future(work)
    latencies, acknowledged = [], []
    for driver in cycle(drivers):
        sent = time.perf_counter()
        if driver.is_game_over:
            event = await driver.run_interaction(driver.invoke_command("start", mode="zen"))
        else:
            event = await driver.play_move()
        latencies.append(1000 * (time.perf_counter() - sent))
        acknowledged.append(1000 * event.acknowledged_after)
        await asyncio.sleep(PAUSE)
        if task.done():
            break
    seconds, cpu_seconds = time.perf_counter() - started_at, read_cpu_seconds(pid) - cpu
    print(
        f"{name:<10}{seconds:>8.1f}{cpu_seconds:>8.1f}{len(latencies):>7}"
        f"{median(latencies):>11.0f}{max(latencies):>10.0f}{max(acknowledged):>14.0f}",
        flush=True,
    )
    return task.result()


async def wait_for_scrub(host: Host) -> None:
    while host.query_database("SELECT 1 FROM metadata WHERE name = 'scrub due'"):
        await asyncio.sleep(0.2)


async def main(directory: Path, members: int, games: int) -> None:
    async with open_host(directory, fault_hooks=True) as host:
        build_database(host.database, members, games)
        pid = (await host.start_bot()).pid
        drivers = [
            await GameDriver.create_with_game(host, 1, mode="zen") for _ in range(GAME_COUNT)
        ]
        target_driver = GameDriver(host, members=[TARGET_USER_ID])

        async def click_button(label, page):
            return await target_driver.run_interaction(
                target_driver.click_button(label, TARGET_USER_ID, page)
            )

        [page] = (
            await target_driver.run_interaction(target_driver.invoke_command("privacy"))
        ).ephemeral_messages
        print(f"{members:,} members, {games:,} games, load average {os.getloadavg()[0]:.1f}")
        print(f"{'s':>18}   CPU s clicks  median ms  worst ms  worst ack ms")
        await measure_clicks_during("warm-up", drivers, asyncio.sleep(IDLE_SECONDS))
        await measure_clicks_during("idle", drivers, asyncio.sleep(IDLE_SECONDS))
        before = read_memory_mb(pid, "VmRSS")
        sent = await measure_clicks_during("export", drivers, click_button("Send my data", page))
        extra_memory = read_memory_mb(pid, "VmHWM") - before
        await click_button("Forget me", page)
        await measure_clicks_during("forget", drivers, click_button("Yes, forget me", page))
        host.advance_clock(hours=1)
        await measure_clicks_during("scrub", drivers, wait_for_scrub(host))
        files = sorted(directory.glob("rain.db*"))
        markers = TARGET_USER_NAME.encode(), TARGET_USER_ID.to_bytes(8, "big")
        traces = [file.name for file in files if any(m in file.read_bytes() for m in markers)]
        await measure_clicks_during("idle", drivers, asyncio.sleep(IDLE_SECONDS))

    sizes = {
        name: size for message in sent.ephemeral_messages for name, size in message.files.items()
    }
    print(f"The export took {extra_memory:.0f} MB more memory, and sent these bytes: {sizes}")
    print(f"Files that still hold the forgotten name or id: {traces or 'none'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--members", type=int, default=300_000)
    parser.add_argument("--games", type=int, default=20_000)
    sizes = parser.parse_args()
    with TemporaryDirectory() as temp_directory:
        asyncio.run(main(Path(temp_directory), sizes.members, sizes.games))
