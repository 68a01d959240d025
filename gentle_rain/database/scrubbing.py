"""Removes the remains of erased users from the database's files.

`secure_delete` zeroes a deleted row, but not the stale copies left when SQLite moved the row
between pages. It does zero every page of an emptied table. So each table with personal data is
emptied and refilled, in one transaction, which is atomic even if the process is killed.
"""

import secrets

from aiosqlite import Connection

from gentle_rain.database import metadata
from gentle_rain.database.connection import (
    Database,
    execute_sql,
    override_pragma,
    run_in_transaction,
)

PERSONAL_DATA_TABLES = ("identities", "preferences")
"""The only tables that may hold a member's Discord id or name."""
_SCRUB_DUE_KEY = "scrub due"


async def schedule_scrub(db: Connection) -> None:
    """Request a scrub: a rewrite of the personal data tables that leaves no trace of deleted rows.

    `scrub_database` performs the scrub later. Call this in the transaction that deletes the rows,
    so that the request survives a crash.
    """
    await metadata.set_value(db, _SCRUB_DUE_KEY, secrets.token_hex(8))


async def scrub_database(database: Database) -> bool:
    """Rewrite the personal data tables, so that no trace of deleted rows remains on disk.

    Do so only if `schedule_scrub` has requested it. Return True if no work remains. Return False if
    the write-ahead log could not be emptied, in which case the request stays pending.
    """
    if (scrub_id := await metadata.get_value(database.reader, _SCRUB_DUE_KEY)) is None:
        return True
    for table_name in PERSONAL_DATA_TABLES:
        # With foreign keys off, nothing cascades from the emptied table.
        async with (
            database.acquire_writer() as db,
            override_pragma(db, "foreign_keys", "OFF", default="ON"),
            run_in_transaction(db),
        ):
            await _rewrite_table(db, table_name)
    if is_wal_empty := await database.checkpoint_wal():
        # An erasure during this scrub has changed the value, so another scrub stays due.
        async with database.acquire_writer() as db:
            await execute_sql(
                db, "DELETE FROM metadata WHERE name = ? AND value = ?", (_SCRUB_DUE_KEY, scrub_id)
            )
    return is_wal_empty


async def _rewrite_table(db: Connection, table_name: str) -> None:
    # Between tables of one definition, SQLite copies rows and indexes without sorting them again.
    [(definition,)] = await execute_sql(
        db, "SELECT sql FROM sqlite_schema WHERE name = ?", (table_name,)
    )
    await execute_sql(db, f"CREATE TEMP TABLE scrub_copy {definition[definition.index('(') :]}")
    await execute_sql(db, f"INSERT INTO scrub_copy SELECT * FROM {table_name}")
    await execute_sql(db, f"DELETE FROM {table_name}")
    await execute_sql(db, f"INSERT INTO {table_name} SELECT * FROM scrub_copy")
    # Release 0.3 leaves the last two tables behind if it is killed.
    for temporary_table in ("scrub_copy", f"{table_name}_twin", f"{table_name}_old"):
        await execute_sql(db, f"DROP TABLE IF EXISTS {temporary_table}")
