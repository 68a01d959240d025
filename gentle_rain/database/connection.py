"""The bot's connections: a synced and an unsynced writer, which share a lock, and a reader."""

import asyncio
import logging
import sqlite3
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any

from aiosqlite import Connection, connect

from gentle_rain.database.files import FULL_FSYNC, load_migrations, migrate_database

log = logging.getLogger(__name__)

BUSY_TIMEOUT_SECONDS = 1.0
MAX_CHECKPOINT_ATTEMPTS = 50
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)

_STORAGE_ERROR_CODES = {
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY),
    *(sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB),
}

has_written = ContextVar("has_written", default=False)
"""Whether the current task may have changed the database. If not, errors say "nothing changed"."""


class StorageError(sqlite3.OperationalError):
    """Raised when the database file is locked, corrupt or unwritable.

    Any other SQLite error indicates a bug in the bot.
    """

    sqlite_errorcode = sqlite3.SQLITE_IOERR


def to_ms(time: datetime) -> int:
    """Return `time` as milliseconds since the Unix epoch, the format of every stored time."""
    return (time - EPOCH) // MILLISECOND


def from_ms(ms: int) -> datetime:
    """Return the UTC time that is `ms` milliseconds after the Unix epoch."""
    return EPOCH + ms * MILLISECOND


async def execute_sql(
    db: Connection, sql: str, values: Sequence[Any] | Mapping[str, Any] = ()
) -> list[Any]:
    """Execute `sql` with the parameters `values`, and return all result rows.

    Raise `StorageError` if the database file is locked, corrupt or unwritable. Every row is
    fetched, because an unfinished cursor would make the next commit fail. Each call is a round trip
    to the connection's thread, which costs about 1% of the CPU time of a game turn.
    """
    try:
        return list(await db.execute_fetchall(sql, values))
    except sqlite3.Error as error:
        if (code := getattr(error, "sqlite_errorcode", 0) & 0xFF) in _STORAGE_ERROR_CODES:
            storage_error = StorageError(error)
            storage_error.sqlite_errorcode = code
            raise storage_error from error
        raise


async def truncate_wal(writer: Connection) -> bool:
    """Copy SQLite's write-ahead log (WAL) into the main file, and empty the WAL.

    Return False if another connection blocked this. The TRUNCATE mode is used because other modes
    leave old frames in the WAL. If such a frame were damaged, crash recovery would write outdated
    pages over the main file.
    """
    [(is_blocked, _, _)] = await execute_sql(writer, "PRAGMA wal_checkpoint(TRUNCATE)")
    return not is_blocked


class Database:
    """The bot's open SQLite database: two write connections with one lock, and one for reads."""

    def __init__(
        self,
        writer: Connection,
        unsynced_writer: Connection,
        reader: Connection,
        path: Path,
        backup_directory: Path | None,
    ):
        self.path = path
        self.backup_directory = backup_directory
        """The directory for backups, or None if backups are disabled."""
        self._writer = writer
        self._unsynced_writer = unsynced_writer
        self._write_lock = asyncio.Lock()
        self._is_locked_out = False
        self.reader = reader
        """The connection for leaderboards, stats and exports, so that they never delay a move."""
        self.checkpoint_function: Callable[[Connection], Awaitable[bool]] = truncate_wal
        """Runs under the write lock. `FileWatcher` replaces it with one that checks the file."""
        self._pause_ids = count()
        self._pause_callbacks: dict[int, Callable[[], None]] = {}

    @staticmethod
    @asynccontextmanager
    async def open(path: Path, backup_directory: Path | None = None) -> AsyncIterator[Database]:
        """Create or migrate the database at `path`, and yield it with its connections open."""
        # On a thread, so that the bot can be stopped during a long upgrade.
        await asyncio.to_thread(migrate_database, path, load_migrations())
        pragmas = "foreign_keys = ON", "secure_delete = ON"
        unsynced_pragmas = "synchronous = NORMAL", "wal_autocheckpoint = 0"
        async with (
            # FULL syncs the disk at each commit, so that a move survives a power cut.
            open_connection(path, "synchronous = FULL", *pragmas) as writer,
            # Switching the writer's setting for one statement would cost 4% of a turn's CPU time.
            open_connection(path, *unsynced_pragmas, *pragmas) as unsynced_writer,
            open_connection(path, "query_only = ON") as reader,
        ):
            database = Database(writer, unsynced_writer, reader, path, backup_directory)
            await reader.create_function("pause_reader", 1, database._run_pause_callback)
            try:
                yield database
            finally:
                await reader.interrupt()

    @asynccontextmanager
    async def acquire_writer(self, *, synced: bool = True) -> AsyncIterator[Connection]:
        """Take the write lock and yield the write connection, without beginning a transaction.

        Use this for a single write statement, or for a read that must not wait behind a slow query
        on the read connection. If `synced` is False, a write skips the disk sync, so a power cut
        may lose it.
        """
        writer = self._writer if synced else self._unsynced_writer
        async with self._write_lock:
            initial_change_count = writer.total_changes
            try:
                yield writer
            except StorageError as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    # Another process holds the lock. Each queued interaction would add its own busy
                    # timeout to the wait, so disable the timeout until a write succeeds.
                    await self._set_locked_out(True)
                raise
            if writer.total_changes != initial_change_count:
                has_written.set(True)
                await self._set_locked_out(False)

    @asynccontextmanager
    async def begin_transaction(self) -> AsyncIterator[Connection]:
        """Yield the write connection in a transaction. Commit on exit, or roll back on an
        exception.
        """
        async with self.acquire_writer() as db, run_in_transaction(db):
            yield db

    async def _set_locked_out(self, locked_out: bool) -> None:
        if locked_out != self._is_locked_out:
            self._is_locked_out = locked_out
            for writer in self._writer, self._unsynced_writer:
                await execute_sql(writer, f"PRAGMA busy_timeout = {self._busy_timeout_ms}")

    @property
    def _busy_timeout_ms(self) -> int:
        return 0 if self._is_locked_out else round(BUSY_TIMEOUT_SECONDS * 1000)

    async def try_checkpoint(self) -> bool:
        """Try once to move the write-ahead log into the main file, and return whether that
        succeeded.

        If a read is in progress, return False without waiting, because waiting would delay players'
        moves. The checkpoint holds the write lock, because in SQLite up to 3.51.2 a checkpoint
        during a write can corrupt the database.
        """
        async with (
            self._pause_reader(),
            self.acquire_writer() as db,
            override_pragma(db, "busy_timeout", 0, default=self._busy_timeout_ms),
        ):
            return await self.checkpoint_function(db)

    @asynccontextmanager
    async def _pause_reader(self) -> AsyncIterator[None]:
        """Keep the read connection idle during the `async with` block, so that a checkpoint can
        finish.

        Without a pause, back-to-back reads could block checkpoints forever. The pause is a query
        that calls a blocking SQL function, which occupies the connection's thread but holds no read
        transaction.
        """
        loop, paused, resumed = asyncio.get_running_loop(), asyncio.Event(), threading.Event()

        def block_thread() -> None:
            loop.call_soon_threadsafe(paused.set)
            # The timeout prevents a deadlock with a transaction that awaits the reader.
            resumed.wait(BUSY_TIMEOUT_SECONDS)

        async def execute_pause() -> None:
            with suppress(sqlite3.Error):  # if interrupted, checkpoint without a pause
                await execute_sql(self.reader, "SELECT pause_reader(?)", (pause_id,))

        pause_id = next(self._pause_ids)
        self._pause_callbacks[pause_id] = block_thread
        pause_task = asyncio.create_task(execute_pause())
        pause_task.add_done_callback(lambda _: paused.set())
        try:
            await paused.wait()
            yield
        finally:
            del self._pause_callbacks[pause_id]
            resumed.set()
            pause_task.cancel()

    def _run_pause_callback(self, pause_id: int) -> None:
        """Block the read connection's thread by running the callback registered under `pause_id`.

        SQLite calls this method as the SQL function `pause_reader`. Do nothing if the callback has
        been unregistered.
        """
        if callback := self._pause_callbacks.get(pause_id):
            callback()

    async def checkpoint_wal(self) -> bool:
        """Empty the write-ahead log into the main file, with retries. Return whether that
        succeeded.

        Call this after erasing personal data, because old pages in the log may still contain the
        deleted rows.
        """
        for _ in range(MAX_CHECKPOINT_ATTEMPTS):
            if await self.try_checkpoint():
                return True
            await asyncio.sleep(BUSY_TIMEOUT_SECONDS / MAX_CHECKPOINT_ATTEMPTS)
        log.warning("WAL not truncated, another program is reading: file=%s", self.path)
        return False


@asynccontextmanager
async def open_connection(path: Path, *pragmas: str) -> AsyncIterator[Connection]:
    """Yield an autocommit connection to `path`, with `pragmas` applied."""
    async with connect(path, isolation_level=None, timeout=BUSY_TIMEOUT_SECONDS) as db:
        db.row_factory = sqlite3.Row
        for pragma in ("temp_store = MEMORY", *FULL_FSYNC, *pragmas):
            await execute_sql(db, f"PRAGMA {pragma}")
        yield db


@asynccontextmanager
async def run_in_transaction(db: Connection) -> AsyncIterator[None]:
    """Run the block in a write transaction on `db`, and roll back on an exception."""
    try:
        await execute_sql(db, "BEGIN IMMEDIATE")
        yield
        if db.in_transaction:  # the caller may have rolled back
            await execute_sql(db, "COMMIT")
    except BaseException:
        await db.rollback()
        raise


@asynccontextmanager
async def override_pragma(
    db: Connection, name: str, value: object, *, default: object
) -> AsyncIterator[None]:
    """Set the pragma `name` to `value` inside the block, and to `default` afterwards."""
    try:
        await execute_sql(db, f"PRAGMA {name} = {value}")
        yield
    finally:
        await execute_sql(db, f"PRAGMA {name} = {default}")
