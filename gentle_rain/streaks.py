"""Streaks of days with a finished daily or shared game, computed from results.

A streak survives one missed day, and ends after two consecutive missed days.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from aiosqlite import Connection

from gentle_rain.database.connection import Database, execute_sql, from_ms
from gentle_rain.sessions.kinds import DAILY_GRACE_PERIOD
from gentle_rain.sessions.results import IS_SHARED_SQL
from gentle_rain.settings import fetch_settings

MAX_DAY_GAP = timedelta(days=2)
"""The maximum interval between two played days of a streak. It allows one missed day."""


@dataclass(frozen=True, slots=True)
class Streak:
    """The lengths, in played days, of the current streak and the longest streak."""

    current: int = 0
    longest: int = 0


def compute_streak(today: date, played_days: Iterable[date]) -> Streak:
    """Return the current and the longest streak in `played_days`, as of `today`.

    A streak is a run of played days that never skips two days in a row. Its length counts only the
    played days. `today` doesn't count as skipped, because the user can still play.
    """
    length = max_length = 0
    previous_day = date.min
    for day in sorted(set(played_days)):
        length = length + 1 if day - previous_day <= MAX_DAY_GAP else 1
        max_length, previous_day = max(max_length, length), day
    return Streak(length if today - previous_day <= MAX_DAY_GAP else 0, max_length)


IS_ON_TIME_SQL = f"""NOT struck AND (leaderboard = rounds.day
    OR NOT practice
    AND finished_at < day_ends_at + {DAILY_GRACE_PERIOD // timedelta(milliseconds=1)})"""
"""SQL for whether a daily's result is a first attempt that finished in time, hinted or not."""


WINDOW_MS = 21 * 60 * 60 * 1000
"""A window this long overlaps at most two local days, even if a clock change shortens a day."""


async def _fetch_shared_days(
    db: Connection, scope_id: int, player_id: int | None = None
) -> set[date]:
    """Return the local dates on which a multiplayer game finished in the guild or DM `scope_id`.

    Only games that match `IS_SHARED_SQL` count, and `player_id` restricts them to that player's.
    For speed, the query reads only the first and the last game of each `WINDOW_MS` interval.
    """
    source_sql = (
        """contributions AS timeline INDEXED BY contributions_by_time
           CROSS JOIN results USING (game_id) WHERE player_id = :player AND in_group = 1"""
        if player_id
        else "results AS timeline INDEXED BY group_results WHERE community_id = :scope_id"
    )
    games_sql = f"SELECT timeline.finished_at AS time FROM {source_sql} AND {IS_SHARED_SQL}"
    rows = await execute_sql(
        db,
        f"""WITH RECURSIVE windows (start) AS (
                SELECT ({games_sql} ORDER BY time LIMIT 1)
                UNION ALL
                SELECT ({games_sql} AND time >= start + {WINDOW_MS} ORDER BY time LIMIT 1)
                FROM windows WHERE start NOT NULL)
            SELECT start, ({games_sql} AND time BETWEEN start AND start + {WINDOW_MS}
                           ORDER BY time DESC LIMIT 1)
            FROM windows WHERE start NOT NULL""",
        {"scope_id": scope_id, "player": player_id},
    )
    settings = await fetch_settings(db, scope_id)
    return {settings.get_local_date(from_ms(finished_at)) for row in rows for finished_at in row}


async def _fetch_daily_days(db: Connection, user_id: int, game_id: int | None = None) -> set[date]:
    """Return the dates of the daily games in the streaks of `user_id`, or of only `game_id`.

    A game counts if it was the user's first try, finished before the deadline, and was not removed
    from the leaderboards.
    """
    game_filter_sql = ""
    if game_id is not None:
        game_filter_sql = """AND attempts.game_id = :game
            AND attempts.round_id = (SELECT round_id FROM games WHERE id = :game)"""
    rows = await execute_sql(
        db,
        f"""SELECT rounds.day FROM identities CROSS JOIN attempts USING (player_id)
            CROSS JOIN rounds ON rounds.id = attempts.round_id
            CROSS JOIN results USING (game_id) CROSS JOIN games ON games.id = game_id
            WHERE user_id = :user AND rounds.day NOT NULL AND instr(team, ',' || player_id || ',')
                AND {IS_ON_TIME_SQL} {game_filter_sql}""",
        {"user": user_id, "game": game_id},
    )
    return {date.fromisoformat(day) for (day,) in rows}


async def _fetch_member_shared_days(
    db: Connection, user_id: int, scope_id: int | None = None
) -> set[date]:
    """Return the dates on which `user_id` finished a multiplayer game that counts for a streak.

    `scope_id` limits the search to one guild or DM. If it is None, search all of them.
    """
    players = await execute_sql(
        db,
        """SELECT community_id, player_id FROM identities
           WHERE user_id = ? AND community_id = coalesce(?, community_id)""",
        (user_id, scope_id),
    )
    return {day for player in players for day in await _fetch_shared_days(db, *player)}


async def fetch_scope_days(db: Connection, scope_id: int, before: date) -> list[date]:
    """Return the sorted dates before `before` on which the guild or DM `scope_id` played.

    A date counts if someone there finished a first try at its daily game in time, or finished a
    multiplayer game that matches `IS_SHARED_SQL`.
    """
    daily_rows = await execute_sql(
        db,
        f"""SELECT day FROM rounds WHERE day < ? AND EXISTS (
                SELECT 1 FROM games CROSS JOIN results ON game_id = games.id
                WHERE round_id = rounds.id AND games.community_id = ? AND {IS_ON_TIME_SQL})""",
        (before.isoformat(), scope_id),
    )
    days = {day for day in await _fetch_shared_days(db, scope_id) if day < before}
    return sorted(days | {date.fromisoformat(day) for (day,) in daily_rows})


async def fetch_current_streak(
    database: Database, user_id: int, today: date, scope_id: int | None = None
) -> Streak:
    """Return the current and the longest run of days played by `user_id`, as of `today`.

    Daily games count from every guild and DM, and so do multiplayer games unless `scope_id` limits
    them to one. Tomorrow's game counts too, because another of the user's guilds may be a day
    ahead.
    """
    played_days = await _fetch_member_shared_days(database.reader, user_id, scope_id)
    played_days |= await _fetch_daily_days(database.reader, user_id)
    return compute_streak(today, (day for day in played_days if day <= today + timedelta(days=1)))


async def fetch_streak_at_game(database: Database, user_id: int, game_id: int) -> int:
    """Return the length of the streak (run of days played) of `user_id` on the date of `game_id`.

    Return 0 unless that game is the user's on-time first try at a daily, or one of their
    multiplayer games that matches `IS_SHARED_SQL`.
    """
    db = database.reader
    if game_days := await _fetch_daily_days(db, user_id, game_id):
        [game_day] = game_days
    else:
        shared_rows = await execute_sql(
            db,
            f"""SELECT community_id, finished_at FROM results
                CROSS JOIN identities USING (community_id)
                WHERE game_id = ? AND user_id = ? AND instr(team, ',' || player_id || ',')
                    AND {IS_SHARED_SQL}""",
            (game_id, user_id),
        )
        if not shared_rows:
            return 0
        [(scope_id, finished_at)] = shared_rows
        game_day = (await fetch_settings(db, scope_id)).get_local_date(from_ms(finished_at))
    played_days = await _fetch_member_shared_days(db, user_id)
    played_days |= await _fetch_daily_days(db, user_id)
    return compute_streak(game_day, (day for day in played_days if day <= game_day)).current
