"""Detecting a replay: a member playing a challenge whose shuffle they have played before."""

from aiosqlite import Connection

from gentle_rain.database.connection import execute_sql


async def has_played_shuffle(db: Connection, user_id: int, shared_shuffle_id: int) -> bool:
    """Return whether `user_id` has already played a challenge's tile order outside that challenge.

    `shared_shuffle_id` identifies the challenge. A game counts if the user placed at least one tile
    in it.
    """
    rows = await execute_sql(
        db,
        """SELECT 1 FROM identities
           CROSS JOIN games INDEXED BY games_by_shuffle USING (community_id)
           CROSS JOIN moves ON game_id = games.id AND moves.player_id = identities.player_id
           WHERE user_id = :user AND round_id IS NOT :shuffle_id AND lily IS NULL
               AND replace(shuffle, ' ', '')
                   = (SELECT json(shuffle) FROM rounds WHERE id = :shuffle_id)
           LIMIT 1""",
        {"user": user_id, "shuffle_id": shared_shuffle_id},
    )
    return bool(rows)
