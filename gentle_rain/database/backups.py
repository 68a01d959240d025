"""Creates, expires and restores backups.

Every `now` parameter is Discord's time, never the host's clock.
"""

import asyncio
import glob
import json
import logging
import shutil
import sqlite3
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from gentle_rain.database import files, metadata
from gentle_rain.database.connection import Database, execute_sql, from_ms, to_ms

log = logging.getLogger(__name__)

RETENTION_DAYS = 7
BACKUP_INTERVAL = timedelta(days=1)
MAX_AGE = timedelta(days=30)
"""Applies to backups and copies. It limits how long they store a forgotten member."""
DEFAULT_DIRECTORY_NAME = "backups"
_TIMESTAMP_FORMAT = "%Y-%m-%d-%H%M%SZ"


def list_daily_backups(database: Path, directory: Path) -> dict[Path, datetime]:
    """Return a dict from each backup of `database` in `directory` to its creation time, newest
    first.
    """
    times_by_path, prefix = {}, f"{database.stem}-"
    for path in sorted(directory.glob(f"{glob.escape(prefix)}*.db"), reverse=True):
        with suppress(ValueError):
            timestamp = path.stem.removeprefix(prefix)
            times_by_path[path] = datetime.strptime(timestamp, _TIMESTAMP_FORMAT).replace(
                tzinfo=UTC
            )
    return times_by_path


def list_safety_copies(database: Path) -> list[Path]:
    """Return the copies of `database` that were made before a migration or a restore."""
    suffixes = (".before-restore-*[0-9Z+]", ".v[0-9].bak", ".v[0-9][0-9].bak")
    patterns = (glob.escape(database.name) + ending for ending in suffixes)
    return [path for p in patterns for path in sorted(database.parent.glob(p), reverse=True)]


def list_restorable(database: Path, directory: Path) -> list[Path]:
    """Return every file from which `database` can be restored.

    The backups in `directory` come first, newest first. The copies made before migrations and
    restores follow.
    """
    return [*list_daily_backups(database, directory), *list_safety_copies(database.resolve())]


def _build_backup_path(database: Path, directory: Path, now: datetime) -> Path:
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory / f"{database.stem}-{now:{_TIMESTAMP_FORMAT}}.db"


def create_backup(database: Path, directory: Path, now: datetime) -> None:
    """Write a verified backup of `database` to `directory`, and then delete expired backups.

    A backup expires at `MAX_AGE`, or when there are backups from `RETENTION_DAYS` newer days.
    """
    for partial_path in directory.glob(f"{glob.escape(database.stem)}-*Z.db.partial*"):
        partial_path.unlink()
    files.copy_database(database, target := _build_backup_path(database, directory, now))
    log.info("backed up file=%s", target)
    times_by_path = list_daily_backups(database, directory)
    # A future date comes from a wrong clock, so it expires first.
    days = sorted(
        {created_at.date() for created_at in times_by_path.values()},
        key=lambda day: (day <= now.date(), day),
    )
    for path, created_at in times_by_path.items():
        if created_at.date() not in days[-RETENTION_DAYS:] or now - created_at >= MAX_AGE:
            path.unlink()


async def create_backup_if_due(database: Database, now: datetime, *, force: bool = False) -> None:
    """Back up `database` if its newest backup is older than `BACKUP_INTERVAL`, or `force` is set.

    After a successful backup, delete expired files, including the copies made before migrations and
    restores. Do nothing if backups are disabled.
    """
    path, directory = database.path, database.backup_directory
    ages = await _get_copy_ages(database, now)
    backup_times = list_daily_backups(path, directory).values() if directory else ()
    if directory and (
        force or not any(now - BACKUP_INTERVAL < created_at <= now for created_at in backup_times)
    ):
        erasures = await metadata.get_lines(database.reader, metadata.FORGOTTEN)
        await asyncio.to_thread(create_backup, path, directory, now)
        outdated = await asyncio.to_thread(_find_outdated_files, path, directory, erasures, now)
        for expired_path in outdated | {copy for copy, age in ages.items() if age >= MAX_AGE}:
            for suffix in ("-wal", "-shm", "-journal", ""):
                Path(f"{expired_path}{suffix}").unlink(missing_ok=True)
            log.info("old copy deleted file=%s", expired_path)


def _find_outdated_files(
    database: Path, directory: Path, erasures: set[str], now: datetime
) -> set[Path]:
    """Return the backups and copies of `database` that predate a user's erasure of `MAX_AGE` ago or
    more.

    Each item of `erasures` records one erasure of a user's data, as "<user id hash> <time>". A file
    predates an erasure if it lacks that item. This test works even if the file's date is wrong.
    """
    cutoff = f"{now - MAX_AGE:{metadata.ERASURE_TIME_FORMAT}}"
    overdue = {line for line in erasures if line.split()[1] <= cutoff}
    outdated = set()
    for path in list_restorable(database, directory) if overdue else ():
        with suppress(files.UnusableDatabaseError):  # an unreadable file expires by its age
            if not overdue <= _read_erasures(path):
                outdated.add(path)
    return outdated


def _read_erasures(path: Path) -> set[str]:
    if files.read_schema_version(path) < 2:  # schema 1 has no `metadata` table
        return set()
    with files.open_read_only(path) as db:
        rows = db.execute("SELECT value FROM metadata WHERE name = ?", (metadata.FORGOTTEN,))
        return {line for (value,) in rows for line in value.splitlines()}


async def _get_copy_ages(database: Database, now: datetime) -> dict[Path, timedelta]:
    """Return the age of each database copy that was made before a migration or a restore.

    The age counts from when this function first saw the file, a time that it stores in `database`.
    A file's mtime is used only to distinguish two copies with the same name.
    """
    stored_times = json.loads(
        await metadata.get_value(database.reader, metadata.COPIES_SEEN) or "{}"
    )
    keys = {
        c: f"{c.name} {c.stat().st_mtime_ns}" for c in list_safety_copies(database.path.resolve())
    }
    first_seen_times = {key: stored_times.get(key, to_ms(now)) for key in keys.values()}
    if first_seen_times != stored_times:
        async with database.acquire_writer() as db:
            await metadata.set_value(db, metadata.COPIES_SEEN, json.dumps(first_seen_times))
    return {copy: now - from_ms(first_seen_times[key]) for copy, key in keys.items()}


async def rescue_database(database: Database, directory: Path, now: datetime) -> None:
    """Write a backup to `directory` after the database file was deleted while the bot was running.

    The data is read through the connection that still has the file open. OS and SQLite errors are
    ignored.
    """
    with suppress(OSError, sqlite3.Error):
        # Otherwise this WAL would be replayed into a new file at the database's path.
        await database.checkpoint_wal()
        backup_path = _build_backup_path(database.path, directory, now)
        backup_path.unlink(missing_ok=True)
        backup_path.touch(mode=0o600)
        async with database.acquire_writer() as db:
            await execute_sql(db, "VACUUM INTO ?", (str(backup_path),))
        log.warning("backed up file=%s", backup_path)


def replace_database(database: Path, replacement: Path) -> Path | None:
    """Atomically replace the file `database` with the file `replacement`, keeping the old content.

    Return the path where the old database was saved, or None if `database` did not exist.
    """
    names = (Path(f"{database}.before-restore-{number}") for number in count(1))
    old_path = next(name for name in names if not name.exists())
    if database.exists():
        # Checkpoint the WAL into the old file, so that the file is complete by itself.
        with suppress(files.CorruptDatabaseError), files.translate_errors(database, "replaced"):
            if not files.is_backup(database):
                with files.open_for_writing(database) as db:
                    db.execute("PRAGMA journal_mode = DELETE")
        Path(shutil.copy(database, f"{replacement}.old")).replace(old_path)
    for suffix in ("-wal", "-shm", "-journal"):  # left only beside a damaged or missing database
        with suppress(FileNotFoundError):
            Path(f"{database}{suffix}").rename(
                f"{old_path if old_path.exists() else replacement}{suffix}"
            )
    replacement.replace(database)
    return old_path if old_path.exists() else None


async def finalize_restore(database: Database, now: datetime) -> None:
    """Prepare `database` for use if it was just restored from a backup. Do nothing if it was not.

    Store `now` as the restore time, so that today's daily post is not sent twice. Also raise the id
    counters to the Unix time in seconds. Buttons of games lost in the restore still exist in
    Discord, and new games must not reuse their ids.
    """
    if await metadata.get_value(database.reader, files.IS_RESTORED) is not None:
        async with database.begin_transaction() as db:
            await execute_sql(
                db,
                """INSERT INTO sqlite_sequence SELECT 'games', 0 UNION SELECT 'rounds', 0
                   EXCEPT SELECT name, 0 FROM sqlite_sequence""",
            )
            await execute_sql(
                db, "UPDATE sqlite_sequence SET seq = max(seq, ?)", (to_ms(now) // 1000,)
            )
            await metadata.set_value(db, metadata.RESTORED_AT, str(to_ms(now)))
            await execute_sql(db, "DELETE FROM metadata WHERE name = ?", (files.IS_RESTORED,))
