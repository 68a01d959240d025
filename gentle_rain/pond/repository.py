"""Pond storage. Triggers keep `pond_totals` equal to the sums of the unstruck `plantings`.

A game's milestones and first sightings are decided in the transaction that stores its result, so
two games that finish together never announce the same one.
"""

import json
from zoneinfo import ZoneInfo

from aiosqlite import Connection

from gentle_rain.database.connection import execute_sql, from_ms
from gentle_rain.game.rules import Game
from gentle_rain.game.tiles import Lily
from gentle_rain.pond.milestones import PondTotals
from gentle_rain.pond.wildlife import GameOutcome, list_attracted_animals

_BLOSSOM_COUNTS_SQL = ", ".join(
    f"coalesce(sum((lilies >> {index} & 1) * player_count), 0)" for index in range(len(Lily))
)
FIRST_SIGHTING_SQL = """
    SELECT game_id FROM sightings CROSS JOIN results USING (game_id)
    WHERE sightings.community_id = :scope_id AND animal = animals.value AND NOT struck
    ORDER BY id LIMIT 1"""
"""SQL for the first unstruck game in `:scope_id` that attracted the outer row's `animals.value`."""


async def fetch_totals(db: Connection, scope_id: int) -> PondTotals:
    [(game_count, *blossom_counts)] = await execute_sql(
        db,
        f"""SELECT coalesce(sum(game_count), 0), {_BLOSSOM_COUNTS_SQL}
            FROM pond_totals WHERE community_id = ?""",
        (scope_id,),
    )
    return PondTotals(game_count, tuple(blossom_counts))


async def insert_planting(db: Connection, scope_id: int, game_id: int) -> None:
    """Add the blossoms of the finished game `game_id` to the totals of the guild or DM `scope_id`.

    Also record the pond decorations that the new totals unlock. Call this in a transaction, after
    storing the game's result; a second call for the same game changes nothing.
    """
    before = await fetch_totals(db, scope_id)
    await execute_sql(
        db,
        """INSERT INTO plantings (game_id, community_id, lilies, player_count, struck)
           SELECT game_id, community_id,
               (SELECT sum(blossoms) FROM contributions WHERE game_id = :game), size, struck
           FROM results WHERE game_id = :game ON CONFLICT DO NOTHING""",
        {"game": game_id},
    )
    if before.next_milestone is None:
        return
    if reached := (await fetch_totals(db, scope_id)).milestones[len(before.milestones) :]:
        sql = "UPDATE plantings SET milestones = ? WHERE game_id = ?"
        await execute_sql(db, sql, (json.dumps(reached), game_id))


async def insert_sightings(db: Connection, scope_id: int, game_id: int, game: Game) -> None:
    """Store the animals that the finished `game` earned for the pond picture of `scope_id`.

    Each animal has a condition, such as a minimum score. Call this in a transaction, after storing
    the result of `game_id`.
    """
    if animals := list_attracted_animals(await _fetch_outcome(db, game_id, game)):
        await execute_sql(
            db,
            f"""INSERT INTO sightings (game_id, community_id, animal, was_first)
                SELECT :game, :scope_id, value, ({FIRST_SIGHTING_SQL}) IS NULL
                FROM json_each(:animals) AS animals""",
            {"game": game_id, "scope_id": scope_id, "animals": json.dumps(animals)},
        )


async def _fetch_outcome(db: Connection, game_id: int, game: Game) -> GameOutcome:
    [row] = await execute_sql(
        db,
        """SELECT size, finished_at, timezone,
               (SELECT made_at FROM moves WHERE game_id = :game AND number = 1) AS first_move_at,
               EXISTS (
                   SELECT 1 FROM contributions AS team WHERE game_id = :game AND in_group
                       AND NOT EXISTS (
                           SELECT 1 FROM contributions
                           WHERE player_id = team.player_id AND in_group = 1 AND game_id != :game)
               ) AS has_newcomer
           FROM results CROSS JOIN communities ON communities.id = community_id
           WHERE game_id = :game""",
        {"game": game_id},
    )
    finished_at = from_ms(row["finished_at"])
    return GameOutcome(
        game,
        player_count=row["size"],
        duration=finished_at - from_ms(row["first_move_at"]),
        local_hour=finished_at.astimezone(ZoneInfo(row["timezone"])).hour,
        has_newcomer=bool(row["has_newcomer"]),
    )
