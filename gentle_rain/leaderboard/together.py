"""The Together board: each day, a member earns the blossoms of their best shared game.

Day boundaries are computed at query time, so the board follows the scope's current time zone.
"""

import json
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any

from aiosqlite import Connection

from gentle_rain.base_service import DAY
from gentle_rain.database.connection import execute_sql, to_ms
from gentle_rain.game.tiles import Lily
from gentle_rain.sessions.results import IS_SHARED_SQL
from gentle_rain.settings import ScopeSettings

Span = dict[str, Any]
"""The named SQL parameters that select a range of days in one scope."""

# A score above the number of lilies is a full bloom with tiles to spare.
_SHARED_GAMES_SQL = f"""
    SELECT days.key AS day, game_id, score, min(score, {len(Lily)}) AS blossoms, finished_at
    FROM json_each(:days) AS days CROSS JOIN results INDEXED BY group_results
    WHERE community_id = :scope_id AND {IS_SHARED_SQL}
        AND finished_at >= json_extract(days.value, '$[0]')
        AND finished_at < json_extract(days.value, '$[1]')"""

_DAILY_BESTS_SQL = f"""
    SELECT player_id, day, game_id, max(shared_games.blossoms) AS earned,
        shared_games.finished_at
    FROM ({_SHARED_GAMES_SQL}) AS shared_games CROSS JOIN contributions USING (game_id)
    WHERE tiles GROUP BY player_id, day"""

ENTRIES_SQL = f"""
    SELECT ',' || player_id || ',' AS team, max(game_id) AS game_id, sum(earned) AS score,
        count(*) AS games, max(finished_at) - (sum(earned) << 48) AS sort_key
    FROM ({_DAILY_BESTS_SQL}) GROUP BY player_id"""
"""SQL for the board's rows, with the same columns as every other leaderboard's entries."""


@dataclass(frozen=True, slots=True)
class SharedTotal:
    """The totals of a guild's or DM's multiplayer games. Each game counts once, whatever its team
    size.
    """

    game_count: int
    blossoms: int
    best_score: int


def build_day_span(scope_id: int, settings: ScopeSettings, first_day: date, end_day: date) -> Span:
    """Return the SQL parameters that select a range of dates in the guild or DM `scope_id`.

    The range includes `first_day` and excludes `end_day`. Days begin at midnight in the time zone
    of `settings`.
    """
    midnights = (
        to_ms(settings.get_day_start(first_day + n * DAY))
        for n in range((end_day - first_day).days + 1)
    )
    return {"scope_id": scope_id, "days": json.dumps(list(pairwise(midnights)))}


def build_month_span(scope_id: int, settings: ScopeSettings, day: date) -> Span:
    """Return the SQL parameters that select the month of `day` in the guild or DM `scope_id`.

    Days begin at midnight in the time zone of `settings`.
    """
    first_day = day.replace(day=1)
    return build_day_span(scope_id, settings, first_day, (first_day + 31 * DAY).replace(day=1))


async def fetch_total(db: Connection, span: Span) -> SharedTotal:
    sql = f"SELECT count(*), sum(blossoms), max(score) FROM ({_SHARED_GAMES_SQL})"
    [(game_count, blossoms, best)] = await execute_sql(db, sql, span)
    return SharedTotal(game_count, blossoms or 0, best or 0)


async def fetch_daily_earnings(
    db: Connection, span: Span, player_id: int | None
) -> tuple[int, ...]:
    """Return the blossom count of the best multiplayer game of `player_id` on each day, in date
    order.

    `span` selects the guild or DM and the range of dates. Days without such a game are omitted.
    """
    sql = f"SELECT earned FROM ({_DAILY_BESTS_SQL}) WHERE player_id = :player ORDER BY day"
    return tuple(earned for (earned,) in await execute_sql(db, sql, span | {"player": player_id}))
