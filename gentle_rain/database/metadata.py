"""The `metadata` table: a key-value store for state that belongs to no scope."""

from datetime import datetime

from aiosqlite import Connection

from gentle_rain.database.connection import execute_sql, from_ms

APPLICATION = "application"
COPIES_SEEN = "copies seen"
DAILY_SECRET = "daily secret"
FORGOTTEN = "forgotten"
FORGOTTEN_ATTEMPTS = "forgotten attempts"
RESTORED_AT = "restored at"
SYNCED_COMMANDS = "synced commands"

ERASURE_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%fZ"
"""The second field of each line of `FORGOTTEN`. Its text order is its chronological order."""


async def get_value(db: Connection, name: str) -> str | None:
    rows = await execute_sql(db, "SELECT value FROM metadata WHERE name = ?", (name,))
    return rows[0]["value"] if rows else None


async def get_time(db: Connection, name: str) -> datetime | None:
    value = await get_value(db, name)
    return None if value is None else from_ms(int(value))


async def set_value(db: Connection, name: str, value: str) -> None:
    await execute_sql(db, "INSERT OR REPLACE INTO metadata VALUES (?, ?)", (name, value))


async def get_lines(db: Connection, name: str) -> set[str]:
    """Return the value of the key `name` in the `metadata` table, split into a set of lines."""
    return set((await get_value(db, name) or "").splitlines())


async def put_lines(db: Connection, name: str, lines: set[str]) -> None:
    """Store `lines`, joined by newlines, as the value of the key `name` in the `metadata` table."""
    await set_value(db, name, "\n".join(sorted(lines)))


async def add_lines(db: Connection, name: str, lines: set[str]) -> None:
    """Add `lines` to the lines stored under the key `name` in the `metadata` table."""
    await put_lines(db, name, lines | await get_lines(db, name))
