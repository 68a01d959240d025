"""Builds a database with one guild's history, in release 0.4's schema, for `bench.interfaces`.

The guild has 300 members, and its games are spread evenly over the year up to yesterday. One game
in ten is a daily, and one in ten is unranked. Teams have one to five players, and the frequent
player is in a third of all games. Every game has the legal moves of one of 200 shuffles.
"""

import json
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from random import Random

from gentle_rain.database.connection import to_ms
from gentle_rain.database.files import load_migrations, migrate_database
from gentle_rain.game.players import create_greedy_player, play_to_end, shuffle_deck
from gentle_rain.game.rules import Game, Place
from gentle_rain.pond.models import Animal
from gentle_rain.sessions.results import LILY_BITS, SCORED_LEADERBOARD, encode_team

SCHEMA_VERSION = 5
MEMBER_COUNT, SHUFFLE_COUNT, DAY_COUNT = 300, 200, 365
FREQUENT_PLAYER_ID, ORDINARY_PLAYER_ID = 1, 2
FIRST_USER_ID = 700_000_000_000_000_000
GAMES_PER_OTHER_GUILD = 50
MOVE_INTERVAL_MS = 30_000
TEAM_SIZES = 1, 1, 2, 2, 3, 5
_SEAT_CASES_SQL = " ".join(f"WHEN {seat} THEN :seat{seat}" for seat in range(max(TEAM_SIZES)))


def get_user_id(player_id: int) -> int:
    return FIRST_USER_ID + player_id


def build_database(
    path: Path, guild_id: int, game_count: int, other_game_count: int, rng: Random
) -> None:
    """Create `path` with `game_count` games in `guild_id`, and `other_game_count` in others."""
    migrate_database(path, load_migrations()[:SCHEMA_VERSION])
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -300000; PRAGMA synchronous = OFF"
        )
        writer = _HistoryWriter(db, rng)
        writer.add_guild(guild_id, MEMBER_COUNT, game_count)
        for other_guild_id in range(1, other_game_count // GAMES_PER_OTHER_GUILD + 1):
            writer.add_guild(other_guild_id, 6, GAMES_PER_OTHER_GUILD)
        # The other guilds have only user installs, so the fake need not list them.
        db.execute("UPDATE communities SET had_bot = 1 WHERE id = ?", (guild_id,))
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")


def add_sightings(path: Path) -> None:
    """Give each game in the upgraded database `path` one animal, which release 0.4 didn't store."""
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(
            """INSERT INTO sightings (game_id, community_id, animal, was_first)
               SELECT game_id, community_id, ? ->> (game_id % ?), 0
               FROM results ORDER BY game_id""",
            (json.dumps(list(Animal)), len(Animal)),
        )


class _HistoryWriter:
    def __init__(self, db: sqlite3.Connection, rng: Random) -> None:
        self._db, self._rng, self._player_count = db, rng, 0
        self._today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        self._templates = [
            play_to_end(Game.start(shuffle_deck(rng)), create_greedy_player(rng))
            for _ in range(SHUFFLE_COUNT)
        ]
        self._count_contributions = cache(self._count_contributions)
        db.execute("CREATE TEMP TABLE template_moves (template, number, turn, x, y, lily)")
        db.execute("CREATE INDEX moves_by_template ON template_moves (template)")
        for index, game in enumerate(self._templates):
            turn = -1
            for number, move in enumerate(game.moves, 1):
                turn += isinstance(move, Place)
                columns = (*move.cell, None) if isinstance(move, Place) else (*move.hole, move.lily)
                row = index, number, turn, *columns
                db.execute("INSERT INTO template_moves VALUES (?, ?, ?, ?, ?, ?)", row)
        for day_index in range(DAY_COUNT):
            day = (self._today - timedelta(DAY_COUNT - day_index)).date()
            shuffle = json.dumps(self._templates[day_index % SHUFFLE_COUNT].order)
            row = day_index + 1, str(day), shuffle
            db.execute("INSERT INTO rounds VALUES (?, ?, ?, 14)", row)

    def add_guild(self, guild_id: int, member_count: int, game_count: int) -> None:
        db, rng = self._db, self._rng
        db.execute(
            "INSERT INTO communities (id, used_at) VALUES (?, ?)",
            (guild_id, to_ms(self._today)),
        )
        player_ids = range(self._player_count + 1, self._player_count + member_count + 1)
        self._player_count += member_count
        for player_id in player_ids:
            db.execute("INSERT INTO players VALUES (?, ?)", (player_id, guild_id))
            row = player_id, guild_id, get_user_id(player_id), f"member {player_id}"
            db.execute("INSERT INTO identities VALUES (?, ?, ?, ?)", row)
        attempts = set()
        for index in range(game_count):
            elapsed_days = DAY_COUNT * (index + rng.random()) / game_count
            team = rng.sample(player_ids[1:], rng.choice(TEAM_SIZES))
            if rng.random() < 1 / 3:
                team[0] = player_ids[0]
            attempt = team[0], int(elapsed_days)
            if is_daily := rng.random() < 0.15 and attempt not in attempts:
                attempts.add(attempt)
            self._add_game(guild_id, team[:1] if is_daily else team, elapsed_days, is_daily)

    def _add_game(self, guild_id: int, team: list[int], elapsed_days: float, is_daily: bool):
        db, rng, day_index = self._db, self._rng, int(elapsed_days)
        finished_at = self._today - timedelta(DAY_COUNT - elapsed_days)
        template = day_index % SHUFFLE_COUNT if is_daily else rng.randrange(SHUFFLE_COUNT)
        game, is_hinted = self._templates[template], not is_daily and rng.random() < 0.11
        leaderboard = str(finished_at.date()) if is_daily else SCORED_LEADERBOARD
        values = {
            "guild": guild_id,
            "mode": "daily" if is_daily else "scored",
            "who": "private" if is_daily else "turns",
            "round": day_index + 1 if is_daily else None,
            "day_end": to_ms(self._today - timedelta(DAY_COUNT - day_index - 1)),
            "shuffle": json.dumps(game.order),
            "starter": team[0],
            "start": to_ms(finished_at) - MOVE_INTERVAL_MS * (len(game.moves) + 1),
            "end": to_ms(finished_at),
            "hinted": is_hinted,
            "leaderboard": None if is_hinted else leaderboard,
            "team": encode_team(team),
            **{f"seat{seat}": team[seat % len(team)] for seat in range(max(TEAM_SIZES))},
            "size": len(team),
            "score": game.score,
            "template": template,
            "salt": rng.getrandbits(30),
        }
        values["game"] = db.execute(
            """INSERT INTO games (community_id, channel_id, mode, who, round_id, day_ends_at,
                   shuffle, starter, started_at, moved_at, practice, hinted, status)
               VALUES (:guild, :guild, :mode, :who, :round, iif(:round, :day_end, NULL),
                   :shuffle, :starter, :start, :end, 0, :hinted, 'finished')""",
            values,
        ).lastrowid
        db.execute(
            f"""INSERT INTO moves SELECT :game, number,
                    CASE turn % :size {_SEAT_CASES_SQL} END,
                    :start + number * {MOVE_INTERVAL_MS}
                        + :salt * number * number % {MOVE_INTERVAL_MS - 11}, x, y, lily
                FROM template_moves WHERE template = :template""",
            values,
        )
        db.execute(
            """INSERT INTO results
               VALUES (:game, :guild, :leaderboard, :team, :size, :score, :end, 0, 14, 1)""",
            values,
        )
        contributions = zip(team, self._count_contributions(template, len(team)), strict=True)
        db.executemany(
            "INSERT INTO contributions VALUES (?, ?, ?, ?)",
            [(player_id, values["game"], *counts) for player_id, counts in contributions],
        )
        if is_daily:
            db.execute("INSERT INTO attempts VALUES (:starter, :round, :game)", values)

    def _count_contributions(self, template: int, team_size: int) -> list[tuple[int, int]]:
        """Return each seat's tile count and blossom bits in the game `template`."""
        tiles, blossoms, seat = Counter(), Counter(), -1
        for move in self._templates[template].moves:
            if isinstance(move, Place):
                seat = (seat + 1) % team_size
                tiles[seat] += 1
            else:
                blossoms[seat] |= LILY_BITS[move.lily]
        return [(tiles[seat], blossoms[seat]) for seat in range(team_size)]
