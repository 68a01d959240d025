"""Storage of players and of user preferences."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime

from aiosqlite import Connection
from cachetools import LRUCache

from gentle_rain import settings
from gentle_rain.base_service import Clock
from gentle_rain.database.connection import Database, StorageError, execute_sql
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import ChannelRef, Invoker, Player, Preferences, disambiguate_players


def build_players_sql(ids_sql: str) -> str:
    """Return a SQL query that selects players as one JSON array, which `parse_players` can read.

    `ids_sql` is a subquery that selects the ids of the players.
    """
    return f"""
        SELECT json_group_array(
            json_array(players.id, user_id, name, pings, confirm, preferences.language))
        FROM players LEFT JOIN identities ON player_id = players.id
        LEFT JOIN preferences USING (user_id) WHERE players.id IN ({ids_sql})"""


def parse_players(text: str, leading_ids: Sequence[int] = ()) -> dict[int, Player]:
    """Parse `text`, the JSON result of a `build_players_sql` query, into a dict of players by id.

    The players in `leading_ids` come first, in that order, and the rest follow by id. The order
    matters when two names look alike: the earlier player's name is shown unchanged, and the later
    one is marked.
    """
    sort_index = {
        player_id: number - len(leading_ids) for number, player_id in enumerate(leading_ids)
    }
    rows = sorted(json.loads(text), key=lambda row: sort_index.get(row[0], row[0]))
    return disambiguate_players(
        Player(player_id, user_id, name, Preferences(pings != 0, confirm == 1, language))
        for player_id, user_id, name, pings, confirm, language in rows
    )


async def fetch_players(db: Connection, ids: Iterable[int]) -> dict[int, Player]:
    sql = build_players_sql("SELECT value FROM json_each(?)")
    [(text,)] = await execute_sql(db, sql, (json.dumps(list(ids)),))
    return parse_players(text)


async def fetch_player_id(db: Connection, scope_id: int, user_id: int) -> int | None:
    rows = await execute_sql(
        db,
        "SELECT player_id FROM identities WHERE user_id = ? AND community_id = ?",
        (user_id, scope_id),
    )
    return rows[0][0] if rows else None


async def require_player_in_scope(db: Connection, player_id: int, scope_id: int) -> None:
    """Raise `UserError` unless `player_id` is a player of the guild or DM `scope_id`."""
    sql = "SELECT 1 FROM players WHERE id = ? AND community_id = ?"
    if not await execute_sql(db, sql, (player_id, scope_id)):
        raise UserError(ErrorCode.UNKNOWN_PLAYER)


async def lookup_player_id(
    database: Database, channel_ref: ChannelRef, user_id: int, name: str | None
) -> int | None:
    """Return the player id of the Discord user `user_id` in the guild or DM of `channel_ref`.

    A user has a separate player id in each guild or DM. Return None if they have none in this one.
    If the player exists and `name` is given, also update their stored display name.
    """
    player_id = await fetch_player_id(database.reader, channel_ref.scope_id, user_id)
    if (
        player_id
        and name
        and name != (await fetch_players(database.reader, [player_id]))[player_id].name
    ):
        with suppress(StorageError):  # a full disk must not fail a read-only command
            async with database.acquire_writer() as db:
                await execute_sql(
                    db, "UPDATE identities SET name = ? WHERE player_id = ?", (name, player_id)
                )
    return player_id


async def upsert_player(db: Connection, invoker: Invoker, now: datetime) -> Player:
    """Return the invoker's player record for their current guild or DM, creating it if needed.

    Also store the invoker's current display name, and record `now` as the last use of that guild or
    DM.
    """
    scope_id = invoker.channel_ref.scope_id
    await settings.record_scope_use(db, invoker.channel_ref, now)
    player_id = await fetch_player_id(db, scope_id, invoker.user_id)
    if player_id is None:
        [(player_id,)] = await execute_sql(
            db, "INSERT INTO players (community_id) VALUES (?) RETURNING id", (scope_id,)
        )
    await execute_sql(
        db,
        """INSERT INTO identities (player_id, community_id, user_id, name) VALUES (?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET name = excluded.name""",
        (player_id, scope_id, invoker.user_id, invoker.name),
    )
    return Player(
        player_id, invoker.user_id, invoker.name, await fetch_preferences(db, invoker.user_id)
    )


async def fetch_preferences(db: Connection, user_id: int) -> Preferences:
    rows = await execute_sql(
        db, "SELECT pings, confirm, language FROM preferences WHERE user_id = ?", (user_id,)
    )
    return Preferences(bool(rows[0][0]), bool(rows[0][1]), rows[0][2]) if rows else Preferences()


class PreferenceService:
    """Reads and updates user preferences, through a cache."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        # Cached, because every interaction needs the user's language.
        self._cache = LRUCache[int, Preferences](20_000)

    async def get_preferences(self, user_id: int) -> Preferences:
        if (preferences := self._cache.get(user_id)) is None:
            async with self._database.acquire_writer() as db:
                preferences = self._cache[user_id] = await fetch_preferences(db, user_id)
        return preferences

    async def update_preferences(
        self, invoker: Invoker, change: Callable[[Preferences], Preferences]
    ) -> Preferences:
        """Apply `change` to the invoker's preferences, and return the new preferences."""
        async with self._database.begin_transaction() as db:
            old = await fetch_preferences(db, invoker.user_id)
            new = change(old)
            if new != old:
                # The player ties the preferences to a scope, so they are deleted with that scope.
                await upsert_player(db, invoker, self._clock())
                row = invoker.user_id, new.pings, new.confirm, new.language
                await execute_sql(db, "REPLACE INTO preferences VALUES (?, ?, ?, ?)", row)
        self._cache[invoker.user_id] = new
        return new

    def clear_cache(self) -> None:
        """Discard all cached preferences. Call this after deleting rows from `preferences`."""
        self._cache.clear()
