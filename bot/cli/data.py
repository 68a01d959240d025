"""The database commands, and the database checks that `run` and `doctor` share."""

import asyncio
import os
import platform
import shutil
import sqlite3
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.cli.main import get_installed_version
from bot.cli.progress import show_progress
from bot.config import BotConfig, load_config
from bot.exits import CommandError, ConfigError
from gentle_rain.database import backups, files, metadata
from gentle_rain.database.connection import Database, open_connection, to_ms
from gentle_rain.database.scrubbing import scrub_database
from gentle_rain.privacy.erasure import (
    ErasureService,
    get_last_use_time,
    get_list_paths,
    replay_erasures,
)
from gentle_rain.privacy.export import iter_export_chunks
from gentle_rain.privacy.retention import GUILDS_WITH_BOT_SQL

# Lazy, because it loads discord.py, which most of these commands don't need.
lazy from bot.cli import login

_get_utc_now = partial(datetime.now, UTC)


def check_files(config: BotConfig) -> int:
    """Check the database and the backup directory, and return the database's schema version.

    Return 0 if the database is missing or empty, but raise `UnusableDatabaseError` if it also has a
    backup. Raise `ConfigError` if backups are enabled and their directory is not writable.
    """
    path, directory = config.database, config.backup_directory
    files.check_writable(path)
    version = files.read_schema_version(path)
    if not version and (restorable := _list_restorable_backups(config)):
        raise files.UnusableDatabaseError(
            f"{path.absolute()} is missing or empty, but it has a backup, {restorable[0]}; "
            f"{files.RESTORE_REMEDY}, or start with no games with `gentle-rain afresh`"
        )
    if config.backups_enabled:
        with suppress(OSError):  # on a full disk, each backup tries again
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        nearest_existing = next(
            p for p in (directory, *directory.absolute().parents) if os.access(p, os.F_OK)
        )
        if not (nearest_existing.is_dir() and os.access(nearest_existing, os.W_OK)):
            raise ConfigError(f"RAIN_BACKUPS: {directory} is not a writable directory")
    return version


async def check_application(path: Path, token: str, network: login.NetworkConfig) -> None:
    """Raise `ConfigError` if the database at `path` belongs to another application than `token`.

    This only reads the database, so it can run before a migration.
    """
    if not (version := files.read_schema_version(path)):
        return
    with files.open_read_only(path) as db:
        stored_metadata = dict(db.execute("SELECT * FROM metadata")) if version > 1 else {}
    mismatch = None
    if stored_id := stored_metadata.get(metadata.APPLICATION):
        if int(stored_id) != (token_id := login.parse_application_id(token)):
            mismatch = f"belongs to application {stored_id}, and DISCORD_TOKEN is for {token_id}"
    elif guild_ids := _fetch_guild_ids(path):
        # No application id is stored, so identify the bot by its guilds.
        async with login.open_rest_client(token, network) as client:
            shared_ids = guild_ids & {guild.id async for guild in client.fetch_guilds(limit=None)}
        if 2 * len(shared_ids) <= len(guild_ids):
            mismatch = (
                f"has {len(guild_ids)} server(s), and DISCORD_TOKEN's bot is in {len(shared_ids)}"
            )
    if mismatch:
        raise ConfigError(
            f"{path} {mismatch}; use the original application's token, or move the data to "
            "this application with `gentle-rain adopt`"
        )


@asynccontextmanager
async def open_database(config: BotConfig) -> AsyncIterator[Database]:
    """Open the database, and migrate it to the current schema.

    If it contains users who asked to be erased, as a restored backup may, erase them again. The
    caller must hold `files.lock_database`.
    """
    path, directory = config.database, config.backup_directory
    shutil.rmtree(f"{path.resolve()}.restoring", ignore_errors=True)  # left by a killed restore
    async with AsyncExitStack() as exit_stack:
        with show_progress(f"Opening {path.name}"):
            database = await exit_stack.enter_async_context(
                Database.open(path, directory if config.backups_enabled else None)
            )
        with files.translate_errors(path, "cleared of forgotten members"):
            await replay_erasures(database, [directory])
        yield database


def backup_database(args: Namespace) -> None:
    database = _load_config_with_database().database
    _require_new_file(args.file)
    with show_progress(f"Opening {database.name}"):
        files.copy_database(database, args.file)
    print(f"Backed up {database} to {args.file}")


async def restore_database(args: Namespace) -> None:
    """Replace the database with `args.file`, or by default with the newest valid backup.

    The backup is migrated in a staging directory first, so that the restore is one atomic rename.
    """
    config = load_config()
    path = config.database
    if args.file and path.exists() and args.file.resolve() == path.resolve():
        raise CommandError(f"{args.file} is the bot's own database; give the path of a backup")
    with (
        files.lock_database(path),
        files.translate_errors(path, "restored"),
        show_progress("Finding the backup") as begin_step,
    ):
        staged_path = Path(f"{path.resolve()}.restoring", path.name)
        shutil.rmtree(staged_path.parent, ignore_errors=True)
        staged_path.parent.mkdir(mode=0o700)
        try:
            source = _copy_first_valid_backup(
                [args.file] if args.file else _list_restorable_backups(config), staged_path
            )
            # Pass the live database's directory as the backup directory, so that its list of
            # forgotten users is updated.
            async with Database.open(staged_path, path.parent) as database:
                directories = config.backup_directory, source.parent
                list_paths = get_list_paths(database, *directories)
                has_list = any(list_path.exists() for list_path in list_paths)
                await replay_erasures(database, directories)
            begin_step(f"Replacing {path.name}")
            replaced_path = backups.replace_database(path.resolve(), staged_path)
        finally:
            shutil.rmtree(staged_path.parent)
    print(f"Restored {path} from {source}. You can start the bot again.")
    if replaced_path:
        print(f"The database that it replaced is kept for at least 30 days, as {replaced_path}")
    if not has_list:
        print(f"Found no list of forgotten members, {list_paths[0].name}.")
        print("If anyone was forgotten after this backup was made, they are now stored again.")
        print(f"To erase them, copy the list into {path.parent.absolute()}, and start the bot.")


def _list_restorable_backups(config: BotConfig) -> list[Path]:
    return backups.list_restorable(config.database, config.backup_directory)


def _copy_first_valid_backup(candidates: list[Path], target: Path) -> Path:
    """Copy the first non-empty, intact file in `candidates` to `target`, and return its path."""
    for candidate in candidates:
        try:
            if files.read_schema_version(candidate):
                files.copy_database(candidate, target)
                return candidate
            print(f"{candidate} is missing or empty")
        except files.CorruptDatabaseError as error:
            print(error.summary)
        except files.UnusableDatabaseError as error:
            # Not corruption, so falling back to an older backup could lose games needlessly.
            raise CommandError(str(error)) from None
    raise CommandError("found no backup to restore; choose another backup, and give its path")


def create_empty_database(args: Namespace) -> None:
    path = load_config().database
    with files.lock_database(path):
        if files.read_schema_version(path):
            raise CommandError(f"{path} exists already, and was not changed")
        files.migrate_database(path, files.load_migrations())
    print(f"Created an empty database, {path.absolute()}. Its backups will replace the old ones,")
    print("so before you start the bot, move any that you want to keep to another directory.")


async def adopt_database(args: Namespace) -> None:
    """Record the configured token's Discord application as the owner of the database.

    The bot refuses to use a database that belongs to another application.
    """
    config = _load_config_with_database()
    application = login.parse_application_id(config.require_token())
    with files.lock_database(config.database):
        async with open_database(config) as database, database.acquire_writer() as db:
            await metadata.set_value(db, metadata.APPLICATION, str(application))
    print(f"{config.database} now belongs to application {application}.")
    print("Add its bot to each of your servers within 30 days, or that server's games are deleted.")


async def export_user(args: Namespace) -> None:
    """Write the data of `args.user_id` to the new JSON file `args.file`."""
    path, migrations = _load_config_with_database().database, files.load_migrations()
    _require_new_file(args.file)
    with (
        TemporaryDirectory(dir=args.file.parent) as temp_directory,
        files.translate_errors(args.file, "made"),
    ):
        if files.read_schema_version(path) < len(migrations):
            # Migrate only a copy, because an older release may be running on the original.
            files.copy_database(path, path := Path(temp_directory, "copy.db"))
            files.migrate_database(path, migrations)
        (temp_file := Path(temp_directory, "export")).touch(mode=0o600)
        async with open_connection(path, "query_only = ON") as db:
            with temp_file.open("w", encoding="utf-8") as file:
                async for text in iter_export_chunks(db, args.user_id, _get_utc_now()):
                    file.write(text)
        temp_file.replace(args.file)
        print(f"Wrote the data of member {args.user_id} to {args.file}")
        _fetch_stored_names(path, args.user_id)


def forget_user(args: Namespace) -> None:
    """Erase `args.user_id` from the database, after a confirmation unless `args.yes` is set."""
    config = _load_config_with_database()

    async def erase_user() -> list[Path]:
        """Erase the user's data, and return the paths of the files that list erased users."""
        async with open_database(config) as database:
            # Backups expire by this time, so a host clock that is behind must not predate it.
            now = max(_get_utc_now(), await get_last_use_time(database.reader))
            erasure = await ErasureService(database, lambda: now).erase_user(args.user_id)
            if not await scrub_database(database):
                raise CommandError(
                    "another program is reading the database; close it, and try again"
                )
            return get_list_paths(database) if erasure.was_stored else []

    with files.lock_database(config.database):
        names = _fetch_stored_names(config.database, args.user_id)
        if names and not (args.yes or _confirm_erasure(args.user_id, names)):
            raise CommandError("nobody was forgotten; answer yes, or add --yes")
        # Even with no stored name, the user may be in a backup.
        list_paths = asyncio.run(erase_user())
    if not list_paths:
        print("None of the bot's backups stores them either, so they were added to no list.")
        return
    print(f"Member {args.user_id} is forgotten. A restore keeps them forgotten only if it finds")
    print("the list of forgotten members, so keep a current copy with any backup that you move:")
    for list_path in list_paths:
        print(f"  {list_path.absolute()}")


def _fetch_stored_names(path: Path, user_id: int) -> list[str]:
    """Return the names stored for `user_id`, and print a notice if there are none."""
    sql = "SELECT DISTINCT name FROM identities WHERE user_id = ? ORDER BY name"
    with files.open_read_only(path) as db:
        if not (names := [name for (name,) in db.execute(sql, (user_id,))]):
            print(f"Nothing is stored about member {user_id}. Check the id.")
        return names


def _confirm_erasure(user_id: int, names: list[str]) -> bool:
    # repr() keeps control characters in a name from reaching the terminal.
    print(f"Member {user_id} is stored as {', '.join(map(repr, names))}.")
    print("Their name, preferences, stats and streak will be erased. They will leave their games.")
    with suppress(EOFError):
        return input("This can't be undone. Forget them? [y/N] ").strip().lower() in ("y", "yes")
    return False


def print_status(args: Namespace) -> None:
    """Print versions and counts for a bug report, without any name, id or path."""
    for package in ("gentle-rain", "discord.py", "Pillow"):
        print(f"{package}: {get_installed_version(package)}")
    print(f"Python: {platform.python_version()} on {platform.system()} {platform.machine()}")
    print(f"SQLite: {sqlite3.sqlite_version}", flush=True)
    config = _load_config_with_database()
    print(f"servers: {len(_fetch_guild_ids(config.database)):,}")
    queries = {"members": "SELECT DISTINCT user_id FROM identities"}
    for period, days in (("day", 1), ("week", 7), ("month", 30)):
        since = to_ms(_get_utc_now() - timedelta(days))
        queries[f"games in the last {period}"] = f"SELECT 1 FROM games WHERE moved_at > {since}"
    with files.open_read_only(config.database) as db:
        for name, query in (queries | {"games in all": "SELECT 1 FROM games"}).items():
            [(count,)] = db.execute(f"SELECT count(*) FROM ({query})")
            print(f"{name}: {count:,}")
    parts = config.database, Path(f"{config.database.resolve()}-wal")
    print(f"database: {sum(part.stat().st_size for part in parts if part.exists()) / 1e6:,.1f} MB")
    backup_times = backups.list_daily_backups(config.database, config.backup_directory).values()
    last_backup = f"{max(backup_times):%Y-%m-%d %H:%M} UTC" if backup_times else "none yet"
    print(f"last backup: {last_backup if config.backups_enabled else 'daily backups are off'}")


def _fetch_guild_ids(path: Path) -> set[int]:
    """Return the ids of the guilds that the database records the bot as being in."""
    version_1_sql = "SELECT id FROM servers WHERE removed_at IS NULL"
    sql = GUILDS_WITH_BOT_SQL if files.read_schema_version(path) > 1 else version_1_sql
    with files.open_read_only(path) as db:
        return {guild_id for (guild_id,) in db.execute(sql)}


def _load_config_with_database() -> BotConfig:
    """Return the config, or raise `UnusableDatabaseError` if its database doesn't exist."""
    config = load_config()
    if not files.read_schema_version(config.database):
        remedy = (
            files.RESTORE_REMEDY
            if _list_restorable_backups(config)
            else "run this command in the bot's directory"
        )
        raise files.UnusableDatabaseError(f"there is no database at {config.database}; {remedy}")
    return config


def _require_new_file(path: Path) -> None:
    """Raise `CommandError` if `path` exists, or if its directory is not writable."""
    if os.path.lexists(path):
        raise CommandError(f"{path} exists already; choose a new name, so that nothing is lost")
    if not os.access(path.parent, os.W_OK):
        raise CommandError(f"{path} can't be written; choose a writable directory")
