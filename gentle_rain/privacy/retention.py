"""Deletes a scope's data when it expires. Removing the bot ends no game before then."""

import json
import logging
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from aiosqlite import Connection

from gentle_rain.base_service import BaseService
from gentle_rain.database import scrubbing
from gentle_rain.database.connection import execute_sql, to_ms
from gentle_rain.sessions import forgotten_attempts
from gentle_rain.sessions.repository import IS_USED_SQL

log = logging.getLogger(__name__)

RETENTION_AFTER_REMOVAL = timedelta(days=30)
RETENTION_AFTER_USE = timedelta(days=365)
"""Applies to a DM, and to a guild that plays through user installs only."""
SCOPE_BATCH_SIZE = 200
GAME_BATCH_SIZE = 50
PLAYER_BATCH_SIZE = 200
GUILDS_WITH_BOT_SQL = "SELECT id FROM communities WHERE had_bot AND removed_at IS NULL"


class RetentionService(BaseService):
    """Tracks which guilds have the bot, and deletes the data of guilds and DMs that no longer use
    it.
    """

    async def record_guild_join(self, guild_id: int) -> bool:
        """Record that `guild_id` has the bot. Return False if that was already recorded."""
        async with self.database.acquire_writer() as db:
            return await mark_guilds_present(db, [guild_id])

    async def record_guild_removal(self, guild_id: int) -> None:
        async with self.database.acquire_writer() as db:
            await mark_guilds_removed(db, [guild_id], self.clock())

    async def reconcile_guilds(self, get_guild_ids: Callable[[], set[int]]) -> None:
        """Record which guilds added or removed the bot while it was offline.

        `get_guild_ids` returns the ids of the guilds that the bot is in now.
        """
        # A guild that adds the bot after this line is left for `record_guild_join` to welcome.
        initial_ids = get_guild_ids()
        async with self.database.begin_transaction() as db:
            stored_ids = {row[0] for row in await execute_sql(db, GUILDS_WITH_BOT_SQL)}
            current_ids = get_guild_ids()
            await mark_guilds_present(db, (initial_ids & current_ids) - stored_ids)
            await mark_guilds_removed(db, stored_ids - current_ids, self.clock())
        if removed_count := len(stored_ids - current_ids):
            log.warning(
                "removed from guilds while offline, keeping their games: guild_count=%d",
                removed_count,
            )

    async def delete_expired_scopes(self) -> None:
        """Delete the data of each guild and DM whose retention period has ended.

        Also delete the games that erased users played in their DMs with the bot. The caller should
        then run `scrub_database`, to remove leftover bytes from the file.
        """
        reader, now, last_id = self.database.reader, self.clock(), 0
        async with self.database.acquire_writer() as db:
            await forgotten_attempts.delete_expired(db, now)
        batch = f"SELECT id FROM communities WHERE id > ? ORDER BY id LIMIT {SCOPE_BATCH_SIZE}"
        while ids := await execute_sql(reader, batch, (last_id,)):
            last_id = ids[-1][0]
            for scope_id in await _fetch_expired_scopes(reader, ids[0][0], last_id, now):
                await self._delete_scope(scope_id, now)
            for scope_id in await _find_dms_with_forgotten_games(reader, ids[0][0], last_id):
                await self._delete_forgotten_games(scope_id)

    async def _delete_forgotten_games(self, scope_id: int) -> None:
        """Delete the games that a user started in their DM with the bot before having their data
        erased.

        `scope_id` is the id of the DM. Games from after the erasure are kept. The user's old,
        anonymous player row is kept too, because a later game's `invited` list can refer to it.
        """
        batch = f"""id IN (SELECT id FROM games WHERE starter IN ({_FORGOTTEN_PLAYERS_SQL})
                           LIMIT {GAME_BATCH_SIZE})"""
        attempts = f"DELETE FROM attempts WHERE player_id IN ({_FORGOTTEN_PLAYERS_SQL})"
        while True:
            async with self.database.begin_transaction() as db:
                await execute_sql(db, attempts, (scope_id,))
                if not await _delete_games(db, batch, scope_id):
                    break
        log.info("games deleted: scope_id=%d reason=forgotten", scope_id)

    async def _delete_scope(self, scope_id: int, now: datetime) -> None:
        """Delete all data of the guild or DM `scope_id` in batches, if it has expired at `now`.

        Stop early if someone uses the bot there meanwhile. Games in progress are deleted first, so
        that any further play must start a new game, which is detected as use.
        """
        async with self.database.begin_transaction() as db:
            reason = (await _fetch_expired_scopes(db, scope_id, scope_id, now)).get(scope_id)
            if reason is None:
                return
            activity = await fetch_activity_state(db, scope_id)
            open_game_ids = await _delete_games(
                db, "community_id = ? AND status = 'open'", scope_id
            )
        for game_id in open_game_ids:
            log.info("open game deleted: game_id=%d scope_id=%d", game_id, scope_id)
        done = False
        while not done:
            async with self.database.begin_transaction() as db:
                if await fetch_activity_state(db, scope_id) != activity:
                    log.info("deletion stopped, the scope is in use: scope_id=%d", scope_id)
                    return
                done = await delete_scope_batch(db, scope_id)
        log.info("data deleted: scope_id=%d reason=%s", scope_id, reason)


_FORGOTTEN_PLAYERS_SQL = """SELECT id FROM players LEFT JOIN identities ON player_id = id
    WHERE players.community_id = ? AND user_id IS NULL"""


async def _find_dms_with_forgotten_games(db: Connection, first_id: int, last_id: int) -> list[int]:
    """Return the ids of the bot's DMs that contain a game started by a since-erased user.

    Only DMs with ids from `first_id` through `last_id` are searched.
    """
    rows = await execute_sql(
        db,
        """SELECT DISTINCT communities.id FROM communities
           CROSS JOIN players ON players.community_id = communities.id
           WHERE communities.id BETWEEN ? AND ? AND kind = 'bot dm'
               AND NOT EXISTS (SELECT 1 FROM identities WHERE player_id = players.id)
               AND EXISTS (SELECT 1 FROM games WHERE starter = players.id)""",
        (first_id, last_id),
    )
    return [scope_id for (scope_id,) in rows]


def _build_unused_sql(time: str) -> str:
    """Return a SQL condition that is true if a guild or DM has not used the bot since `time`.

    `time` is a SQL expression in Unix milliseconds. The condition checks the games' `moved_at` as
    well as `used_at`, because for speed a move does not update `used_at`.
    """
    return f"""used_at <= {time} AND NOT EXISTS (
        SELECT 1 FROM games
        WHERE community_id = communities.id AND moved_at > {time} AND {IS_USED_SQL})"""


_EXPIRY_REASON_SQL = f"""CASE
    WHEN had_bot AND removed_at IS NULL THEN NULL
    WHEN removed_at > :removed_before THEN NULL
    WHEN removed_at NOT NULL AND {_build_unused_sql("removed_at")} THEN 'removed'
    WHEN {_build_unused_sql(":used_before")} THEN 'unused'
    WHEN kind = 'bot dm' AND (
        SELECT count(*) AND NOT count(user_id)
        FROM players LEFT JOIN identities ON player_id = id
        WHERE players.community_id = communities.id) THEN 'forgotten'
    END"""


async def mark_guilds_present(db: Connection, guild_ids: Iterable[int]) -> bool:
    """Record that the bot is in each guild of `guild_ids`. Return True if that was new for any
    guild.
    """
    changed = await execute_sql(
        db,
        """INSERT INTO communities (id, had_bot) SELECT value, 1 FROM json_each(?) WHERE true
           ON CONFLICT DO UPDATE SET had_bot = 1, removed_at = NULL
           WHERE NOT had_bot OR removed_at NOT NULL RETURNING id""",
        (json.dumps(list(guild_ids)),),
    )
    return bool(changed)


async def mark_guilds_removed(db: Connection, guild_ids: Iterable[int], now: datetime) -> None:
    await execute_sql(
        db,
        """UPDATE communities SET had_bot = 1, removed_at = ?
           WHERE id IN (SELECT value FROM json_each(?)) AND removed_at IS NULL""",
        (to_ms(now), json.dumps(list(guild_ids))),
    )


async def _fetch_expired_scopes(
    db: Connection, first_id: int, last_id: int, now: datetime
) -> dict[int, str]:
    """Return the guilds and DMs whose data is due for deletion, with ids `first_id` through
    `last_id`.

    The result maps each id to the reason: "removed" (the bot was removed), "unused", or "forgotten"
    (the DM's user was erased).
    """
    sql = f"SELECT id, {_EXPIRY_REASON_SQL} FROM communities WHERE id BETWEEN :first AND :last"
    cutoffs = {
        "removed_before": to_ms(now - RETENTION_AFTER_REMOVAL),
        "used_before": to_ms(now - RETENTION_AFTER_USE),
    }
    rows = await execute_sql(db, sql, {"first": first_id, "last": last_id, **cutoffs})
    return {scope_id: reason for scope_id, reason in rows if reason}


async def fetch_activity_state(db: Connection, scope_id: int) -> list[tuple[int | None, ...]]:
    """Return a snapshot for detecting new activity in the guild or DM `scope_id`.

    The list holds one (used_at, had_bot, removed_at) tuple, or is empty for an unknown id. The
    snapshot changes when a game starts or the bot is added again.
    """
    sql = "SELECT used_at, had_bot, removed_at FROM communities WHERE id = ?"
    return [tuple(row) for row in await execute_sql(db, sql, (scope_id,))]


async def delete_scope_batch(db: Connection, scope_id: int) -> bool:
    """Delete one batch of the data of the guild or DM `scope_id`. Return True when nothing remains.

    Repeated calls delete the games first, then the players, and finally the guild's or DM's own
    row.
    """
    batch = f"id IN (SELECT id FROM games WHERE community_id = ? LIMIT {GAME_BATCH_SIZE})"
    if await _delete_games(db, batch, scope_id) or await _delete_players(db, scope_id):
        return False
    await execute_sql(db, "DELETE FROM communities WHERE id = ?", (scope_id,))
    return True


async def _delete_games(db: Connection, condition: str, scope_id: int) -> list[int]:
    """Delete the games that match the SQL `condition`, and return their ids.

    `scope_id` is bound to the one `?` in `condition`. Also delete the games' stored tile orders if
    no other game or challenge uses them. A daily's tile order is always kept, because all guilds
    share it.
    """
    sql = f"DELETE FROM games WHERE {condition} RETURNING id, round_id"
    deleted = await execute_sql(db, sql, (scope_id,))
    await execute_sql(
        db,
        """DELETE FROM rounds WHERE id IN (SELECT value FROM json_each(?)) AND day IS NULL
               AND NOT EXISTS (SELECT 1 FROM games WHERE round_id = rounds.id)
               AND NOT EXISTS (SELECT 1 FROM challenges WHERE round_id = rounds.id)""",
        (json.dumps([shared_shuffle_id for _, shared_shuffle_id in deleted]),),
    )
    return [game_id for game_id, _ in deleted]


async def _delete_players(db: Connection, scope_id: int) -> bool:
    """Delete a batch of the players of the guild or DM `scope_id`. Return whether any were deleted.

    Also delete the preferences of each user who now has no player record anywhere.
    """
    batch = await execute_sql(
        db,
        """SELECT id, user_id FROM players LEFT JOIN identities ON player_id = id
           WHERE players.community_id = ? LIMIT ?""",
        (scope_id, PLAYER_BATCH_SIZE),
    )
    players, users = (json.dumps([row[column] for row in batch]) for column in ("id", "user_id"))
    await execute_sql(
        db, "DELETE FROM players WHERE id IN (SELECT value FROM json_each(?))", (players,)
    )
    await execute_sql(
        db,
        """DELETE FROM preferences WHERE user_id IN (SELECT value FROM json_each(?))
               AND NOT EXISTS (SELECT 1 FROM identities WHERE user_id = preferences.user_id)""",
        (users,),
    )
    if batch:
        await scrubbing.schedule_scrub(db)
    return bool(batch)
