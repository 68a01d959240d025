"""Checkpoints a running bot's database, and detects that its files were deleted or overwritten.

Automatic checkpoints are off, so the bot writes the main file only in `_run_checkpoint`, which
checks that the file is still its own. Each checkpoint stores a random id in `metadata`. When
another program changes the file, that id tells an older copy from a `touch` or a checkpoint.
"""

import asyncio
import logging
import os
import secrets
import sqlite3
from contextlib import closing, suppress
from enum import Enum, auto
from typing import BinaryIO

from aiosqlite import Connection

from gentle_rain.database import files, metadata
from gentle_rain.database.connection import Database, StorageError, execute_sql, truncate_wal

log = logging.getLogger(__name__)

POLL_SECONDS = 1
CHECKPOINT_SECONDS = 5
"""The minimum interval between checkpoints. An idle database has none."""
CHECKPOINT_ID = "checkpoint id"


class FileState(Enum):
    """Whether another program has deleted or overwritten the files of the open database."""

    INTACT = auto()
    WAL_DELETED = auto()
    """The `-wal` or `-shm` file is unlinked, so other processes don't see the latest commits."""
    UNLINKED = auto()
    """The path no longer leads to the open main file, whose content is still the bot's."""
    OVERWRITTEN = auto()
    """The open main file has foreign content, so a checkpoint would corrupt it."""


class FileWatcher:
    """Checkpoints a `Database` regularly, and detects if its files are deleted or overwritten."""

    def __init__(self, database: Database, file: BinaryIO) -> None:
        """Prepare to watch `database`. `file` is an open handle to the main database file.

        The caller must close `file` only after closing `database`, because closing any handle to
        the file releases SQLite's locks on it.
        """
        self._database = database
        self._file = file
        self._signature = self._get_signature()
        self._wal_id = files.record_wal_id(database.path)
        self._wal_path = files.get_wal_paths(database.path)[0]
        self._stored_id: str | None = None
        self._pending_id: str | None = None
        """Committed to the WAL, and possibly not yet in the main file."""
        database.checkpoint_function = self._run_checkpoint

    async def watch_files(self) -> None:
        """Poll the database's files, and return once one of them is deleted or overwritten.

        Until then, copy new commits from SQLite's write-ahead log into the main file, at most once
        per `CHECKPOINT_SECONDS`. After the return, `get_state` reports what happened to the files.
        """
        async with self._database.acquire_writer() as db:
            await execute_sql(db, "PRAGMA wal_autocheckpoint = 0")
        loop = asyncio.get_running_loop()
        due_at, has_warned = loop.time(), False
        while await self.get_state() is FileState.INTACT:
            if loop.time() >= due_at and self._needs_checkpoint():
                if await self.try_checkpoint():
                    due_at, has_warned = loop.time() + CHECKPOINT_SECONDS, False
                elif not has_warned and loop.time() >= due_at + CHECKPOINT_SECONDS:
                    has_warned = True
                    log.warning(
                        "checkpoint blocked by a long read or a disk error, the latest moves are "
                        "only in the WAL: file=%s",
                        self._wal_path,
                    )
            await asyncio.sleep(POLL_SECONDS)

    async def try_checkpoint(self) -> bool:
        """Try once to move the write-ahead log into the main file, and return whether that
        succeeded.
        """
        with suppress(StorageError):
            return await self._database.try_checkpoint()
        return False

    async def get_state(self) -> FileState:
        if self._get_signature() != self._signature:
            async with self._database.acquire_writer():  # waits for a checkpoint in progress
                if self._is_overwritten():
                    return FileState.OVERWRITTEN
        if not self._is_linked():
            return FileState.UNLINKED
        if files.get_wal_id(self._database.path) != self._wal_id:
            return FileState.WAL_DELETED
        return FileState.INTACT

    def discard_wal(self) -> None:
        """Delete the database's `-wal` and `-shm` files.

        Call this after another program has overwritten the main file. If the log remained, SQLite
        would apply it to the new content at the next start.
        """
        for path in files.get_wal_paths(self._database.path):
            with suppress(OSError):
                path.unlink()

    def _needs_checkpoint(self) -> bool:
        with suppress(OSError):
            return self._stored_id is None or self._wal_path.stat().st_size > 0
        return True

    async def _run_checkpoint(self, writer: Connection) -> bool:
        if self._is_overwritten():
            return False
        if self._pending_id is None:
            await self._commit_checkpoint_id(writer)
            if self._is_overwritten():  # the commit waited for the disk
                return False
        try:
            is_complete = await truncate_wal(writer)
        finally:
            self._signature = self._get_signature()
        if is_complete and self._pending_id:
            self._stored_id, self._pending_id = self._pending_id, None
        return is_complete

    async def _commit_checkpoint_id(self, writer: Connection) -> None:
        """Write a new random id to the database, and keep that id in `_pending_id`.

        The id later shows whether the file on disk is still the one that this bot wrote. If the
        disk is full or the file is locked, set `_pending_id` to None.
        """
        # Assigned first, because the statement still runs if this task is cancelled.
        self._pending_id = secrets.token_hex(8)
        try:
            await metadata.set_value(writer, CHECKPOINT_ID, self._pending_id)
        except sqlite3.OperationalError as error:
            self._pending_id = None
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise

    def _is_overwritten(self) -> bool:
        if (signature := self._get_signature()) == self._signature:
            return False
        if files.has_backup_header(self._file) or not self._has_current_id():
            return True
        self._signature = signature
        return False

    def _has_current_id(self) -> bool:
        uri = files.build_uri(self._database.path, "mode=ro&immutable=1")  # ignores the WAL
        query = "SELECT 1 FROM metadata WHERE name = ? AND value IN (?, ?)"
        parameters = CHECKPOINT_ID, self._stored_id, self._pending_id
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as db:
            return bool(db.execute(query, parameters).fetchall())
        return False

    def _is_linked(self) -> bool:
        with suppress(OSError):
            return os.path.samestat(self._database.path.stat(), os.fstat(self._file.fileno()))
        return False

    def _get_signature(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns
