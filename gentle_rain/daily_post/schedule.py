"""The schedule of each guild's daily post, and its storage."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Any

from aiosqlite import Connection

from gentle_rain.base_service import DAY
from gentle_rain.database.connection import execute_sql, from_ms, to_ms
from gentle_rain.settings import ScopeSettings

MAX_INACTIVE_DAYS = 14
"""After this many days with no player, the post stops."""
MIN_RETRY_DELAY, MAX_RETRY_DELAY = timedelta(seconds=30), timedelta(minutes=30)


class StopReason(StrEnum):
    """The reason that a daily post stopped automatically."""

    CHANNEL_GONE = "channel gone"
    NO_PLAYERS = "no players"


@dataclass(frozen=True, slots=True)
class Schedule:
    """The due time and delivery state of one guild's daily post (the daily game's announcement)."""

    scope_id: int
    since: date
    """The day on which the post was set up, resumed, or stopped for lack of players."""
    due_at: datetime | None = None
    stop: StopReason | None = None
    posted_day: date | None = None
    failures: int = 0
    sending_day: date | None = None
    sending_at: datetime | None = None
    requested_day: date | None = None
    """The day whose post a manager requested immediately, ahead of `daily_hour`."""
    posted_at: datetime | None = None
    """When the latest post was sent."""
    lake_due_at: datetime | None = None
    """When to attempt the lake that follows the latest post, or None if no attempt is needed."""

    def plan_next_post(self, settings: ScopeSettings, now: datetime) -> Schedule:
        """Return a copy of this schedule with `due_at` set to the time of the next post.

        If today's post has not been sent, `due_at` is today's posting time, even if that time has
        passed. `due_at` is None if posting is disabled or stopped.
        """
        day = settings.get_local_date(now)
        if self.posted_day:
            day = max(day, self.posted_day + DAY)
        is_active = settings.daily_channel is not None and self.stop is None
        due_at = now if day == self.requested_day else settings.get_daily_post_time(day)
        return replace(self, due_at=due_at if is_active else None)

    def plan_future_post(self, settings: ScopeSettings, now: datetime) -> Schedule:
        """Return a copy of this schedule with `due_at` set to the next posting time from `now` on.

        If today's posting time has passed, today is skipped, so that a change of settings never
        triggers an immediate post.
        """
        schedule = replace(self, requested_day=None).plan_next_post(settings, now)
        if schedule.due_at and schedule.due_at < now:
            return replace(
                schedule, due_at=settings.get_daily_post_time(settings.get_local_date(now) + DAY)
            )
        return schedule

    def can_post_now(self, today: date, now: datetime) -> bool:
        """Return whether a guild manager may have today's post sent ahead of its scheduled time.

        This requires that today's post is unsent, and is due more than `MIN_RETRY_DELAY` after
        `now`.
        """
        is_due_later = self.due_at is not None and self.due_at > now + MIN_RETRY_DELAY
        return is_due_later and not self.has_posted(today)

    def has_posted(self, day: date) -> bool:
        return self.posted_day is not None and self.posted_day >= day

    def mark_posted(self, day: date) -> Schedule:
        latest = max(day, self.posted_day or day)
        return replace(self, posted_day=latest, failures=0, sending_day=None, sending_at=None)

    def mark_stopped(self, reason: StopReason) -> Schedule:
        return replace(self, stop=reason, due_at=None, lake_due_at=None)


async def fetch_schedule(db: Connection, scope_id: int) -> Schedule | None:
    rows = await execute_sql(db, "SELECT * FROM mornings WHERE community_id = ?", (scope_id,))
    return _parse_schedule(rows[0]) if rows else None


async def fetch_next_due(db: Connection, now: datetime) -> Schedule | None:
    """Return the daily post schedule that became due most recently, or None if none is due.

    The most recent comes first so that a retry is sent promptly, while Discord still recognizes the
    message's nonce and drops a duplicate.
    """
    rows = await execute_sql(
        db, "SELECT * FROM mornings WHERE due_at <= ? ORDER BY due_at DESC LIMIT 1", (to_ms(now),)
    )
    return _parse_schedule(rows[0]) if rows else None


async def fetch_next_lake_due(db: Connection, now: datetime) -> Schedule | None:
    """Return the schedule with the latest `lake_due_at` up to `now`, or None if there is none.

    `lake_due_at` is when to try posting the public game that follows a guild's daily announcement.
    """
    sql = "SELECT * FROM mornings WHERE lake_due_at <= ? ORDER BY lake_due_at DESC LIMIT 1"
    rows = await execute_sql(db, sql, (to_ms(now),))
    return _parse_schedule(rows[0]) if rows else None


async def save_schedule(db: Connection, schedule: Schedule) -> None:
    await execute_sql(
        db,
        "INSERT OR REPLACE INTO mornings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(
                schedule.scope_id,
                schedule.since.isoformat(),
                schedule.due_at and to_ms(schedule.due_at),
            ),
            *(
                schedule.stop,
                schedule.posted_day and schedule.posted_day.isoformat(),
                schedule.failures,
            ),
            schedule.sending_day and schedule.sending_day.isoformat(),
            schedule.sending_at and to_ms(schedule.sending_at),
            schedule.requested_day and schedule.requested_day.isoformat(),
            schedule.posted_at and to_ms(schedule.posted_at),
            schedule.lake_due_at and to_ms(schedule.lake_due_at),
        ),
    )


def _parse_schedule(row: Any) -> Schedule:
    return Schedule(
        row["community_id"],
        date.fromisoformat(row["since"]),
        row["due_at"] and from_ms(row["due_at"]),
        row["stop"] and StopReason(row["stop"]),
        row["posted_day"] and date.fromisoformat(row["posted_day"]),
        row["failures"],
        row["sending_day"] and date.fromisoformat(row["sending_day"]),
        row["sending_at"] and from_ms(row["sending_at"]),
        row["asked_day"] and date.fromisoformat(row["asked_day"]),
        row["posted_at"] and from_ms(row["posted_at"]),
        row["lake_due_at"] and from_ms(row["lake_due_at"]),
    )
