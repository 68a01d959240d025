"""File-level operations on the database: validation, locking, copying and migration."""

import errno
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from importlib.resources import files
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

APPLICATION_ID = 0x5261696E  # "Rain"
MIN_SQLITE_VERSION = (3, 37)  # for STRICT tables
MAX_SMALL_FILE_BYTES = 4 * 2**20
"""A file of up to this many bytes can be checked or copied without delaying a start or a stop."""
DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
RESTORE_REMEDY = "restore the newest backup with `gentle-rain restore`"
FULL_FSYNC = ("fullfsync = ON", "checkpoint_fullfsync = ON")
"""Pragmas for every connection that writes. On macOS, a plain fsync stops at the drive's cache."""
IS_RESTORED = "is restored"
"""A `metadata` key, present from when a backup is first opened until the bot logs in."""

progress_callback = ContextVar[Callable[[str], None]]("progress_callback", default=lambda _: None)
"""Called with a description of each step of a copy or a migration, as the step begins."""


class UnusableDatabaseError(Exception):
    """Raised when the database file can't be used. The message gives the cause and the remedy."""


class UnavailableDatabaseError(UnusableDatabaseError):
    """Raised when the database file is locked or its disk is full, so a later retry may work."""


class CorruptDatabaseError(UnusableDatabaseError):
    """Raised when the database file is damaged, or is not a SQLite database."""

    def __init__(self, path: Path, cause: str) -> None:
        self.summary = f"{path} is damaged or not a database ({' '.join(cause.split())})"
        super().__init__(f"{self.summary}; {RESTORE_REMEDY}")


@contextmanager
def translate_errors(path: Path, verb: str) -> Iterator[None]:
    """Re-raise a SQLite or OS error from the `with` block as an `UnusableDatabaseError`.

    The new message is "<path> can't be <verb>", followed by advice. `verb` is a past participle,
    such as "read".
    """
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise CorruptDatabaseError(path, str(error)) from None
        is_transient = code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
        is_transient |= getattr(error, "errno", None) in DISK_FULL_ERRNOS
        raise (UnavailableDatabaseError if is_transient else UnusableDatabaseError)(
            f"{path} can't be {verb} ({error}); check its permissions and the free space on its "
            "disk, and close other programs that have it open"
        ) from None


def load_migrations() -> list[str]:
    """Return the SQL script of each schema migration, oldest first.

    A database's schema version is the number of these scripts that have been applied to it.
    """
    directory = files("migrations")
    scripts = sorted(
        (f for f in directory.iterdir() if f.name.endswith(".sql")), key=lambda f: f.name
    )
    return [script.read_text(encoding="utf-8") for script in scripts]


def build_uri(path: Path, query: str) -> str:
    """Return a SQLite `file:` URI for `path`, with the query string `query`.

    `Path.as_uri` is not used, because SQLite rejects its output for Windows network (UNC) paths.
    """
    return f"file:{quote(os.fsencode(path.resolve()), safe='')}?{query}"


@contextmanager
def open_for_writing(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield an autocommit SQLite connection to `path`, with full fsync enabled for macOS."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        for pragma in FULL_FSYNC:
            db.execute(f"PRAGMA {pragma}")
        yield db


@contextmanager
def open_read_only(path: Path) -> Iterator[sqlite3.Connection]:
    uri = build_uri(path, "mode=ro")
    with translate_errors(path, "read"), closing(sqlite3.connect(uri, uri=True)) as db:
        yield db


def check_writable(path: Path) -> None:
    """Raise `UnusableDatabaseError` unless this process can create or write `path`."""
    if not os.access(path.parent, os.F_OK):
        raise UnusableDatabaseError(
            f"{path} can't be created: its directory is missing; create that directory"
        )
    if not all(os.access(p, os.W_OK) for p in (path.parent, path) if os.access(p, os.F_OK)):
        raise UnusableDatabaseError(
            f"{path} can't be written; let this user write to it and its directory"
        )


def has_backup_header(file: BinaryIO) -> bool:
    """Return whether the SQLite file `file` is a backup, as opposed to a live database.

    Backups use a rollback journal and live databases use a write-ahead log. Byte 18 of the header
    records the mode.
    """
    file.seek(18)
    return file.read(1) == b"\1"


def is_backup(path: Path) -> bool:
    """Return whether the SQLite file at `path` is a backup, as opposed to a live database.

    Don't call this while this process has a connection to `path`. The check opens and closes the
    file, which would release that connection's locks.
    """
    with suppress(OSError), path.open("rb") as file:
        return has_backup_header(file)
    return False


def read_schema_version(path: Path, max_version: int | None = None) -> int:
    """Return the schema version of `path`, or 0 if it is new, without reading the whole file.

    Raise `UnusableDatabaseError` if the file is not this bot's database, or if its version exceeds
    `max_version`, which defaults to the number of migrations.
    """
    if sqlite3.sqlite_version_info < MIN_SQLITE_VERSION:
        raise UnusableDatabaseError(
            f"{path} needs SQLite {MIN_SQLITE_VERSION[0]}.{MIN_SQLITE_VERSION[1]} or later, "
            f"and this Python has {sqlite3.sqlite_version}; "
            "use a newer system or Python, or the Docker image"
        )
    max_version = max_version or len(load_migrations())
    if not os.access(path, os.F_OK):
        return 0
    if not path.is_file():
        raise UnusableDatabaseError(f"{path} is not an ordinary file; give a file's path")
    wal_path = Path(f"{path.resolve()}-wal")
    if is_backup(path) and wal_path.is_file() and wal_path.stat().st_size:
        raise UnusableDatabaseError(
            f"{path} is a backup, but {wal_path.name} beside it is from the database that it "
            "replaced, and SQLite would mix the two; move that file and the -shm file to another "
            f"directory, or {RESTORE_REMEDY}"
        )
    with open_read_only(path) as db:
        (application_id,) = db.execute("PRAGMA application_id").fetchone()
        (version,) = db.execute("PRAGMA user_version").fetchone()
        (object_count,) = db.execute("SELECT count(*) FROM sqlite_schema").fetchone()
    if path.stat().st_size == 1:  # SQLite takes a file of one byte for an empty database
        raise CorruptDatabaseError(path, "one byte long")
    if application_id != APPLICATION_ID and (application_id or version or object_count):
        raise UnusableDatabaseError(f"{path} is another program's database; choose another file")
    if version > max_version:
        raise UnusableDatabaseError(
            f"{path} is from a newer release (version {version}; this one knows {max_version}); "
            "upgrade gentle-rain, or restore a backup from before the upgrade"
        )
    return int(version)


def verify_integrity(path: Path, check: str = "quick_check") -> None:
    """Check the database at `path` for damage, and raise `CorruptDatabaseError` if there is any.

    `check` is the SQLite pragma to run: "quick_check" or "integrity_check".
    """
    with open_read_only(path) as db:
        (check_result,) = db.execute(f"PRAGMA {check}(1)").fetchone()
    if check_result != "ok":
        raise CorruptDatabaseError(path, check_result)


@contextmanager
def lock_database(path: Path) -> Iterator[None]:
    """Lock `path` against other bot processes. The OS releases the lock if the process dies.

    Raise `UnavailableDatabaseError` if another process holds the lock.
    """
    check_writable(path)
    # The lock is an exclusive SQLite lock on an empty file, which works the same on every system.
    with translate_errors(path, "locked"):
        lock = sqlite3.connect(f"{path.resolve()}.lock", timeout=0, isolation_level=None)
    with closing(lock):
        with translate_errors(path, "locked"):
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise UnavailableDatabaseError(
                    f"{path} is in use by another gentle-rain; stop the running bot first"
                ) from None
            _get_wal_id_path(path).unlink(missing_ok=True)  # left by a bot that was killed
        try:
            yield
        finally:
            with suppress(OSError):
                _get_wal_id_path(path).unlink()


def get_wal_paths(path: Path) -> list[Path]:
    resolved_path = path.resolve()
    return [Path(f"{resolved_path}{suffix}") for suffix in ("-wal", "-shm")]


def get_wal_id(path: Path) -> str:
    """Return a string that identifies the current write-ahead log of the database at `path`.

    The string holds the inode numbers of the `-wal` and `-shm` files. It is "missing" if either
    file is absent.
    """
    with suppress(OSError):
        return " ".join(str(wal_path.stat().st_ino) for wal_path in get_wal_paths(path))
    return "missing"


def record_wal_id(path: Path) -> str:
    """Save the inode numbers of the database's `-wal` and `-shm` files to `<path>.wal-id`.

    Return the saved string. Other processes read it to detect that those files were deleted while
    the bot was running. The caller must hold the lock from `lock_database`.
    """
    wal_id = get_wal_id(path)
    with suppress(OSError):  # the bot starts on a full disk too
        _get_wal_id_path(path).write_text(wal_id, encoding="ascii")
    return wal_id


def _get_wal_id_path(path: Path) -> Path:
    return Path(f"{path.resolve()}.wal-id")


def _check_wal_is_shared(path: Path) -> None:
    """Raise `UnavailableDatabaseError` if a running bot's write-ahead log for `path` was deleted.

    The bot would still be writing to the deleted file, so this process could not see the latest
    commits.
    """
    try:
        recorded_id = _get_wal_id_path(path).read_text(encoding="ascii", errors="replace")
    except FileNotFoundError:
        return
    if recorded_id and recorded_id != get_wal_id(path):
        try:
            with lock_database(path):  # succeeds if the bot that recorded the id is dead
                pass
        except UnavailableDatabaseError:
            raise UnavailableDatabaseError(
                f"{path}-wal or its -shm file was deleted while the bot ran, so a copy would lack "
                "the latest games; wait until the bot has reopened the database, and try again"
            ) from None


def copy_database(path: Path, target: Path) -> None:
    """Copy the database at `path` to `target` atomically. The bot may be writing to `path`
    meanwhile.

    Raise `CorruptDatabaseError`, and leave `target` unchanged, if the copy fails SQLite's integrity
    check.
    """
    partial_path = Path(f"{target}.partial")
    with open_read_only(path) as source, translate_errors(path, f"copied to {target}"):
        try:
            partial_path.unlink(missing_ok=True)
            partial_path.touch(mode=0o600)
            with open_for_writing(partial_path) as backup:
                _check_wal_is_shared(path)
                progress_callback.get()(f"Copying {path.name}")
                source.backup(backup)
                _check_wal_is_shared(path)
                backup.execute("PRAGMA journal_mode = DELETE")
                progress_callback.get()(f"Checking the copy of {path.name}")
                (check_result,) = backup.execute("PRAGMA integrity_check(1)").fetchone()
            if check_result != "ok":
                raise CorruptDatabaseError(path, check_result)
            partial_path.replace(target)
        finally:
            partial_path.unlink(missing_ok=True)


def migrate_database(path: Path, migrations: Sequence[str]) -> None:
    """Create the database at `path`, or apply the `migrations` that it lacks, and enable WAL mode.

    An existing database is copied first, and then migrated in one transaction.
    """
    check_writable(path)
    version = read_schema_version(path, len(migrations))
    if script := "\n".join(migrations[version:]):
        script += f"\nPRAGMA application_id = {APPLICATION_ID};"
        script += f"PRAGMA user_version = {len(migrations)};"
    if version and script:
        copy_database(path, Path(f"{path.resolve()}.v{version}.bak"))
    elif version and path.stat().st_size <= MAX_SMALL_FILE_BYTES:
        verify_integrity(path)
    with translate_errors(path, "upgraded" if version and script else "written"):
        if not version:
            path.touch(mode=0o600)
        elif is_backup(path):
            script += f"REPLACE INTO metadata VALUES ('{IS_RESTORED}', '');"
        # Closing the connection rolls back a script that stopped before its COMMIT.
        with open_for_writing(path) as db:
            if script:
                progress_callback.get()(f"Upgrading {path.name}")
                db.executescript(f"BEGIN IMMEDIATE;\n{script} COMMIT;")
            db.execute("PRAGMA journal_mode = WAL")
