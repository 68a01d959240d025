"""Strike all and its undo, as a stored request that is applied in batches.

Each batch is one transaction, which also stores the request's progress. So a move waits for at
most one batch, and a request that a crash interrupts is resumed from its next game.
"""

import asyncio
from dataclasses import dataclass, field
from itertools import count

from aiosqlite import Connection

from gentle_rain import members
from gentle_rain.base_service import BaseService
from gentle_rain.database.connection import execute_sql
from gentle_rain.participants import Invoker
from gentle_rain.settings import require_manager

FIRST_BATCH_SIZE = 25
"""The number of games in the transaction that stores a request, which the reply waits for."""
BATCH_SIZE = 100
BATCHES_PER_CHECKPOINT = 20
"""Limits the size of the write-ahead log, to which each batch adds about two megabytes."""

_BATCH_SQL = "player_id = :player AND game_id > :after AND game_id <= :last"
_BATCH_STRIKES_SQL = f"game_id IN (SELECT game_id FROM strikes WHERE {_BATCH_SQL})"

# A game that was struck by itself is left out, so that the undo won't restore it. A game that a
# teammate's Strike all has struck is included, so that it stays struck until both are undone. A zen
# game (`NOT par_due`) is left out, because it has no score.
_STRIKE_STATEMENTS = (
    f"""INSERT INTO strikes (player_id, game_id)
        SELECT player_id, game_id FROM contributions CROSS JOIN results USING (game_id)
        WHERE {_BATCH_SQL} AND tiles AND par_due AND iif(struck, (
            SELECT min(player_id != :player) FROM strikes WHERE game_id = results.game_id
        ), true)""",
    f"UPDATE results SET struck = 1 WHERE {_BATCH_STRIKES_SQL} AND NOT struck",
)
_UNDO_STATEMENTS = (
    f"""UPDATE results SET struck = 0 WHERE {_BATCH_STRIKES_SQL} AND NOT EXISTS (
        SELECT 1 FROM strikes WHERE game_id = results.game_id AND player_id != :player)""",
    f"DELETE FROM strikes WHERE {_BATCH_SQL}",
)


@dataclass(frozen=True)
class StrikeService(BaseService):
    """Removes all of a player's games from the leaderboards, or restores them."""

    _batch_lock: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)
    """Keeps concurrent requests from queueing several batches ahead of a move."""

    async def strike_all_games(self, invoker: Invoker, player_id: int, *, struck: bool) -> bool:
        """Store a request to strike all games of `player_id`, or to undo that if `struck` is False.

        The request replaces any pending request for that player. Apply it to the first
        `FIRST_BATCH_SIZE` games, and return whether more games remain for `complete_request`.
        """
        require_manager(invoker)
        async with self.database.begin_transaction() as db:
            await members.require_player_in_scope(db, player_id, invoker.channel_ref.scope_id)
            sql = "INSERT OR REPLACE INTO strike_requests VALUES (?, ?, 0)"
            await execute_sql(db, sql, (player_id, struck))
            return await _apply_batch(db, player_id, FIRST_BATCH_SIZE)

    async def complete_request(self, player_id: int) -> None:
        """Apply batches until `player_id` has no pending request. Concurrent calls are safe."""
        for batch_number in count(1):
            async with self._batch_lock:
                async with self.database.begin_transaction() as db:
                    if not await _apply_batch(db, player_id, BATCH_SIZE):
                        return
                if batch_number % BATCHES_PER_CHECKPOINT == 0:
                    await self.database.try_checkpoint()

    async def complete_all_requests(self) -> None:
        sql = "SELECT player_id FROM strike_requests"
        for (player_id,) in await execute_sql(self.database.reader, sql):
            await self.complete_request(player_id)


async def _apply_batch(db: Connection, player_id: int, batch_size: int) -> bool:
    """Apply the pending request of `player_id`, if any, to their next `batch_size` games.

    Call this in a transaction. Return whether the request is still pending.
    """
    rows = await execute_sql(
        db,
        """SELECT struck, last_game_id, (
               SELECT game_id FROM contributions
               WHERE player_id = :player AND game_id > last_game_id
               ORDER BY game_id LIMIT 1 OFFSET :batch_size - 1
           ), (SELECT max(game_id) FROM contributions WHERE player_id = :player)
           FROM strike_requests WHERE player_id = :player""",
        {"player": player_id, "batch_size": batch_size},
    )
    if not rows:
        return False
    [(struck, after_id, batch_end_id, max_id)] = rows
    values = {"player": player_id, "after": after_id, "last": batch_end_id or max_id}
    for statement in _STRIKE_STATEMENTS if struck else _UNDO_STATEMENTS:
        await execute_sql(db, statement, values)
    is_pending: bool = values["last"] != max_id
    statement = (
        "UPDATE strike_requests SET last_game_id = :last"
        if is_pending
        else "DELETE FROM strike_requests"
    )
    await execute_sql(db, f"{statement} WHERE player_id = :player", values)
    return is_pending
