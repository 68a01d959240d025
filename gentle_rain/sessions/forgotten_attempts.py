"""The daily attempts of erased users, so that an erasure grants no second attempt.

An entry is a day and a hash of that day with the user id. It refers to no player or game, and is
deleted once that day's daily can no longer rank in any time zone.
"""

import hashlib
from datetime import date, datetime

from aiosqlite import Connection

from gentle_rain.database import metadata
from gentle_rain.database.connection import execute_sql
from gentle_rain.sessions.kinds import SharedShuffle


async def record_attempts(db: Connection, user_id: int, now: datetime) -> None:
    """Remember which current daily games `user_id` has played, before the user's data is erased.

    Only a hash of the user id and the date is stored. It prevents the user from getting a second
    ranked try at the same daily by erasing their data.
    """
    rows = await execute_sql(
        db,
        """SELECT day FROM identities CROSS JOIN attempts USING (player_id)
           JOIN rounds ON rounds.id = round_id WHERE user_id = ? AND day NOT NULL""",
        (user_id,),
    )
    days = {date.fromisoformat(day) for (day,) in rows}
    if entries := {_build_entry(user_id, day) for day in days if _can_rank(day, now)}:
        await metadata.add_lines(db, metadata.FORGOTTEN_ATTEMPTS, entries)


async def has_attempt(db: Connection, user_id: int, day: date) -> bool:
    return _build_entry(user_id, day) in await metadata.get_lines(db, metadata.FORGOTTEN_ATTEMPTS)


async def delete_expired(db: Connection, now: datetime) -> None:
    entries = await metadata.get_lines(db, metadata.FORGOTTEN_ATTEMPTS)
    current = {entry for entry in entries if _can_rank(date.fromisoformat(entry.split()[0]), now)}
    if current != entries:
        await metadata.put_lines(db, metadata.FORGOTTEN_ATTEMPTS, current)


def _build_entry(user_id: int, day: date) -> str:
    return f"{day} {hashlib.sha256(f'{day} {user_id}'.encode()).hexdigest()}"


def _can_rank(day: date, now: datetime) -> bool:
    revealed_at = SharedShuffle(0, day).revealed_at
    return revealed_at is not None and now < revealed_at
