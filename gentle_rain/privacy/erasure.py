"""Erases a user's data, and repeats the erasure after a restore.

Each erasure is recorded as a line with a hash of the user id and the time. The lines are appended
to a file beside the database, and to another beside its backups. The database stores the lines that
it has applied. So a line that it lacks is newer than the database, regardless of any clock.
"""

import asyncio
import hashlib
import logging
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from aiosqlite import Connection

from gentle_rain.base_service import BaseService
from gentle_rain.database import backups, files, metadata, scrubbing
from gentle_rain.database.connection import Database, execute_sql, from_ms
from gentle_rain.sessions import forgotten_attempts, repository, turns
from gentle_rain.sessions.models import GameSession, SessionStatus

log = logging.getLogger(__name__)

_ENTRY_PATTERN = re.compile(r"[0-9a-f]{64} [-\d]{10}T[:.\d]{15}Z")
_ALL_USER_IDS_SQL = " UNION ALL ".join(
    f"SELECT user_id FROM {t}" for t in scrubbing.PERSONAL_DATA_TABLES
)


@dataclass(frozen=True, slots=True)
class ErasureImpact:
    """The games in progress that a user would lose if their data were erased."""

    solo_game_count: int
    """The number of games that would end: solo games, private games, and games in the bot's DM."""
    seat_count: int
    """The number of seats that would be lost in group games, which continue."""
    loses_attempt: bool
    """Whether one of these games is an attempt at a shared shuffle that can still rank."""


@dataclass(frozen=True, slots=True)
class ErasureResult:
    """The outcome of erasing a user's data: the games affected, and whether any data was stored."""

    affected_game_ids: list[int]
    """The ids of the games that were open, and whose messages may show the user's name."""
    changed_game_ids: set[int]
    """The ids of the games that ended, or in which the user's seat was freed."""
    was_stored: bool
    """Whether the database, or one of the bot's backups or copies, stored the member."""


class ErasureService(BaseService):
    """Erases a user's personal data, and previews the effect of doing so on their games."""

    async def get_erasure_impact(self, user_id: int) -> ErasureImpact:
        seated_sessions = await fetch_seated_sessions(self.database.reader, user_id)
        solo_game_ids = {
            session.id for session in seated_sessions if session.config.seating.is_solo
        }
        solo_game_ids |= {
            session.id for session in await _fetch_open_dm_games(self.database.reader, user_id)
        }
        loses_attempt = any(
            session.config.shared_shuffle
            and session.can_rank(self.clock())
            and session.players[player].user_id == user_id
            for session in seated_sessions
            for player in session.team
        )
        return ErasureImpact(
            len(solo_game_ids),
            len({session.id for session in seated_sessions} - solo_game_ids),
            loses_attempt,
        )

    async def erase_user(self, user_id: int) -> ErasureResult:
        """Delete the personal data of `user_id` in every guild and DM, and return the games
        affected.

        Also schedule the removal of leftover bytes from the database file. If the database or any
        backup held the user, log a hash of `user_id`, so that the erasure is repeated after a
        restore.
        """
        is_in_backup = await asyncio.to_thread(_is_in_any_backup, self.database, user_id)
        async with self.database.begin_transaction() as db:
            now = self.clock()
            result = await _erase_user(db, user_id, now)
            if is_in_backup:
                result = replace(result, was_stored=True)
            if result.was_stored:
                line = f"{_hash_user_id(user_id)} {now:{metadata.ERASURE_TIME_FORMAT}}"
                await metadata.add_lines(db, metadata.FORGOTTEN, {line})
        await write_erasure_lists(self.database)
        return result


def _is_in_any_backup(database: Database, user_id: int) -> bool:
    """Return whether any backup or copy of `database` contains the Discord user `user_id`.

    To be safe, also return True if a file can't be read. Corrupt files are skipped, because they
    can't be restored.
    """
    # With backups off, `restore` still searches the default directory.
    directory = database.backup_directory or database.path.parent / backups.DEFAULT_DIRECTORY_NAME
    sql = f"SELECT 1 FROM ({_ALL_USER_IDS_SQL}) WHERE user_id = ?"
    for path in backups.list_restorable(database.path, directory):
        try:
            if files.read_schema_version(path):
                with files.open_read_only(path) as db:
                    if db.execute(sql, (user_id,)).fetchone():
                        return True
        except files.CorruptDatabaseError:  # `restore` rejects it
            continue
        except files.UnusableDatabaseError:
            return True
    return False


async def get_last_use_time(db: Connection) -> datetime:
    """Return the latest stored time at which any guild or DM used the bot.

    This is a lower bound for the current time that does not depend on the host's clock.
    """
    [(used_at,)] = await execute_sql(db, "SELECT coalesce(max(used_at), 0) FROM communities")
    return from_ms(used_at)


async def replay_erasures(database: Database, other_directories: Iterable[Path] = ()) -> None:
    """Erase again any users whose data came back because `database` was restored from a backup.

    Past erasures are read from log files beside the database, beside its backups, and in
    `other_directories`. Afterwards, update the log files and remove leftover bytes of deleted rows
    from the database file.
    """
    listed_entries = {
        line
        for path in get_list_paths(database, *other_directories)
        for line in _read_entries(path)
    }
    if missing_entries := listed_entries - await metadata.get_lines(
        database.reader, metadata.FORGOTTEN
    ):
        hashes = {line.split()[0] for line in missing_entries}
        async with database.begin_transaction() as db:
            last_use_time = await get_last_use_time(db)
            for (user_id,) in await execute_sql(
                db, f"SELECT DISTINCT user_id FROM ({_ALL_USER_IDS_SQL})"
            ):
                if _hash_user_id(user_id) in hashes:
                    await _erase_user(db, user_id, last_use_time)
            await metadata.add_lines(db, metadata.FORGOTTEN, missing_entries)
    await write_erasure_lists(database)
    await scrubbing.scrub_database(database)


async def write_erasure_lists(database: Database) -> None:
    """Copy the records of user erasures from `database` to the erasure log files that lack them.

    The log files allow the erasures to be repeated after an older backup is restored.
    """
    # Not the reader, which may still be in a query that began before the commit.
    async with database.acquire_writer() as db:
        lines = await metadata.get_lines(db, metadata.FORGOTTEN)
    for path in get_list_paths(database):
        try:
            await asyncio.to_thread(_append_entries, path, lines)
        except OSError as error:
            log.error("erasure list not written, retrying in an hour: error=%s", error)


def _hash_user_id(user_id: int) -> str:
    return hashlib.sha256(str(user_id).encode()).hexdigest()


def get_list_paths(database: Database, *other_directories: Path) -> list[Path]:
    """Return the paths of the text files that log which users' data has been erased.

    There is one path in the database's directory, one in its backup directory (if any), and one in
    each of `other_directories`.
    """
    directories = database.path.parent, database.backup_directory, *other_directories
    # The prefix keeps the list from matching a glob that deletes the database's files.
    return [
        directory / f"forgotten-{database.path.stem}.txt" for directory in directories if directory
    ]


def _read_entries(path: Path) -> set[str]:
    return (
        set(_ENTRY_PATTERN.findall(path.read_text("ascii", "ignore"))) if path.exists() else set()
    )


def _append_entries(path: Path, lines: set[str]) -> None:
    if new_entries := lines - _read_entries(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        with path.open("a", encoding="ascii") as file:
            print(*sorted(new_entries), sep="\n", file=file, flush=True)
            os.fsync(file.fileno())


def build_is_listed_sql(column: str) -> str:
    """Return SQL for whether the JSON list in `column` contains `:player`."""
    # `instr` rules out most rows, and is much faster than parsing the list.
    return f"""(instr({column}, :player)
        AND EXISTS (SELECT 1 FROM json_each({column}) WHERE value = :player))"""


INVOLVES_PLAYER_SQL = f"""(
    :player IN (games.starter, games.event_player)
    OR EXISTS (SELECT 1 FROM moves WHERE player_id = :player AND game_id = games.id)
    OR EXISTS (SELECT 1 FROM seats WHERE player_id = :player AND game_id = games.id)
    OR EXISTS (SELECT 1 FROM former_seats WHERE player_id = :player AND game_id = games.id)
    OR {build_is_listed_sql("games.last_seated")} OR {build_is_listed_sql("games.invited")})"""
"""SQL for whether a game refers to a player in any way."""


async def fetch_seated_sessions(db: Connection, user_id: int) -> list[GameSession]:
    seats = "SELECT game_id FROM identities JOIN seats USING (player_id) WHERE user_id = :user"
    return await repository.fetch_sessions(db, f"games.id IN ({seats})", {"user": user_id})


async def _fetch_open_dm_games(db: Connection, user_id: int) -> list[GameSession]:
    """Return the games in progress in the DM between the bot and the user `user_id`."""
    game_ids = """SELECT games.id FROM identities
        CROSS JOIN communities ON communities.id = identities.community_id
        CROSS JOIN games ON games.community_id = communities.id
        WHERE user_id = :user AND kind = 'bot dm' AND status = 'open' """
    return await repository.fetch_sessions(db, f"games.id IN ({game_ids})", {"user": user_id})


async def _erase_user(db: Connection, user_id: int, now: datetime) -> ErasureResult:
    """Delete the Discord id, name and preferences of `user_id`, and remove them from games in
    progress.

    The user's player rows and moves remain, anonymously, so that every game's history stays
    complete.
    """
    game_rows = await execute_sql(
        db,
        f"""SELECT games.id FROM identities
            CROSS JOIN games INDEXED BY open_games_by_community USING (community_id)
            WHERE user_id = ? AND status = 'open'
                AND {INVOLVES_PLAYER_SQL.replace(":player", "identities.player_id")}""",
        (user_id,),
    )
    seated_sessions = await fetch_seated_sessions(db, user_id)
    for session in seated_sessions:
        player = session.get_player(user_id)
        assert player is not None
        after = turns.leave_session(session, player.id, confirmed=True)
        await repository.save_session(db, session, after)
    # These games are due for deletion, so the member must not be able to resume one.
    dm_games = await _fetch_open_dm_games(db, user_id)
    for session in dm_games:
        await repository.save_session(
            db, session, turns.close_session(session, SessionStatus.ENDED)
        )
    await execute_sql(  # each challenge message that lists the user needs an edit
        db,
        """UPDATE challenges SET card = 'due' WHERE round_id IN (
               SELECT round_id FROM identities JOIN attempts USING (player_id)
               WHERE user_id = ?)""",
        (user_id,),
    )
    await forgotten_attempts.record_attempts(db, user_id, now)
    was_stored = False
    for table_name in scrubbing.PERSONAL_DATA_TABLES:
        if await execute_sql(
            db, f"DELETE FROM {table_name} WHERE user_id = ? RETURNING 1", (user_id,)
        ):
            await scrubbing.schedule_scrub(db)
            was_stored = True
    left_game_ids = {session.id for session in (*seated_sessions, *dm_games)}
    return ErasureResult([game_id for (game_id,) in game_rows], left_game_ids, was_stored)
