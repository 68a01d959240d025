"""A scope's settings: their storage, and the permission checks that depend on them."""

from dataclasses import asdict, dataclass, fields
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from typing import Any
from zoneinfo import ZoneInfo

from aiosqlite import Connection

from gentle_rain.database.connection import execute_sql, to_ms
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import ChannelRef, Invoker, Permission

DEFAULT_TURN_TIMEOUT = timedelta(minutes=5)
MIN_TURN_TIMEOUT = timedelta(minutes=1)
MAX_TURN_TIMEOUT = timedelta(weeks=1)
DELETED_CHANNEL_ID = 0
"""Replaces a games channel that was deleted. It restricts nothing, and shows a warning."""


class ThreadFault(StrEnum):
    """The reason that a game's thread could not be created."""

    NO_PERMISSION = "no permission"
    NO_THREADS_HERE = "no threads here"
    REFUSED = "refused"


@dataclass(frozen=True, slots=True)
class ScopeSettings:
    """The settings of a guild or a DM."""

    turn_timeout: timedelta = DEFAULT_TURN_TIMEOUT
    threads: bool = False
    channel: int | None = None
    """The id of the channel to which new games are restricted, `DELETED_CHANNEL_ID` or None."""
    timezone: str = "UTC"
    language: str | None = None
    daily_channel: int | None = None
    daily_hour: int = 9
    daily_role: int | None = None
    thread_fault: ThreadFault | None = None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def get_local_date(self, now: datetime) -> date:
        return now.astimezone(self.zone).date()

    def get_day_start(self, day: date) -> datetime:
        """Return the local midnight at the start of `day`, in UTC."""
        return datetime.combine(day, time(), self.zone).astimezone(UTC)

    def get_daily_post_time(self, day: date) -> datetime:
        """Return the UTC time at which the announcement of the daily game is due on `day`.

        This is `daily_hour` in the configured time zone. If a daylight saving change skips that
        hour, the result is an hour later. If a change repeats that hour, the result is the first
        occurrence.
        """
        return datetime.combine(day, time(self.daily_hour), self.zone).astimezone(UTC)


MINUTE = timedelta(minutes=1)
_DIRECT_COLUMNS = [field.name for field in fields(ScopeSettings) if field.name != "turn_timeout"]


def to_turn_timeout(minutes: int | None) -> timedelta:
    """Return `minutes` as a duration, or `DEFAULT_TURN_TIMEOUT` if it is None."""
    return minutes * MINUTE if minutes else DEFAULT_TURN_TIMEOUT


async def record_scope_use(db: Connection, channel_ref: ChannelRef, now: datetime) -> None:
    """Record that the guild or DM of `channel_ref` used the bot at `now`, creating its row if
    needed.

    This postpones the automatic deletion of that guild's or DM's data.
    """
    await execute_sql(
        db,
        """INSERT INTO communities (id, kind, used_at) VALUES (?, ?, ?)
           ON CONFLICT DO UPDATE SET used_at = excluded.used_at""",
        (channel_ref.scope_id, channel_ref.kind, to_ms(now)),
    )


async def fetch_settings(db: Connection, scope_id: int) -> ScopeSettings:
    """Return the settings of the guild or DM `scope_id`, or the defaults if none are stored."""
    rows = await execute_sql(db, "SELECT * FROM communities WHERE id = ?", (scope_id,))
    if not rows:
        return ScopeSettings()
    [row] = rows
    values: dict[str, Any] = {name: row[name] for name in _DIRECT_COLUMNS}
    values |= {
        "threads": bool(row["threads"]),
        "turn_timeout": to_turn_timeout(row["patience_minutes"]),
        "thread_fault": row["thread_fault"] and ThreadFault(row["thread_fault"]),
    }
    return ScopeSettings(**values)


async def save_settings(db: Connection, scope_id: int, settings: ScopeSettings) -> None:
    columns = ", ".join(f"{name} = :{name}" for name in _DIRECT_COLUMNS)
    await execute_sql(
        db,
        f"UPDATE communities SET patience_minutes = :turn_timeout, {columns} WHERE id = :id",
        asdict(settings) | {"turn_timeout": settings.turn_timeout // MINUTE, "id": scope_id},
    )


def require_manager(invoker: Invoker) -> None:
    """Raise `UserError` unless `invoker` has `Permission.MANAGE`."""
    if not invoker.has_permission(Permission.MANAGE):
        raise UserError(ErrorCode.NEEDS_MANAGER)


def require_may_change_settings(invoker: Invoker) -> None:
    """Raise `UserError` if `invoker` is in a guild and is not a manager. A DM has no managers."""
    if invoker.channel_ref.is_guild:
        require_manager(invoker)


async def require_channel_allowed(db: Connection, invoker: Invoker, *, public: bool) -> None:
    """Raise `UserError` unless `invoker` may start a game in their current channel.

    The invoker needs permission to use application commands, and the guild's settings must allow
    games in the channel. If `public` is True, the invoker also needs permission to send messages.
    The bot checks these permissions itself, because Discord doesn't check them for button clicks.
    """
    if not invoker.has_permission(Permission.USE_APPS):
        raise UserError(ErrorCode.MAY_NOT_USE_APPS)
    if public and not invoker.has_permission(Permission.WRITE):
        raise UserError(ErrorCode.MAY_NOT_WRITE)
    settings = await fetch_settings(db, invoker.channel_ref.scope_id)
    allowed_channel_ids = settings.channel, settings.daily_channel
    if settings.channel and not any(map(invoker.channel_ref.is_within, allowed_channel_ids)):
        raise UserError(ErrorCode.WRONG_CHANNEL)
