"""Reads and changes a scope's settings, and reschedules the daily post that depends on them."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from aiosqlite import Connection

from gentle_rain.base_service import BaseService
from gentle_rain.daily_post import schedule
from gentle_rain.daily_post.schedule import Schedule, StopReason
from gentle_rain.database.connection import execute_sql
from gentle_rain.participants import Invoker
from gentle_rain.settings import (
    DELETED_CHANNEL_ID,
    ScopeSettings,
    ThreadFault,
    fetch_settings,
    record_scope_use,
    require_channel_allowed,
    require_may_change_settings,
    save_settings,
)


class SettingsService(BaseService):
    """Reads and updates the settings of guilds and DMs."""

    async def get_settings(self, scope_id: int) -> ScopeSettings:
        async with self.database.acquire_writer() as db:
            return await fetch_settings(db, scope_id)

    async def require_may_post(self, invoker: Invoker) -> None:
        """Raise `UserError` unless `invoker` may post a public message in their channel."""
        async with self.database.acquire_writer() as db:
            await require_channel_allowed(db, invoker, public=True)

    async def update_settings(
        self,
        invoker: Invoker,
        change: Callable[[ScopeSettings], ScopeSettings],
        *,
        resume: bool = False,
    ) -> ScopeSettings:
        """Update the settings of the invoker's guild or DM, and return the new settings.

        `change` takes the current settings and returns the new ones. If the daily announcement had
        stopped automatically, it restarts when `resume` is True or its channel changes. Raise
        `UserError` if `invoker` may not change settings.
        """
        require_may_change_settings(invoker)
        scope_id, now = invoker.channel_ref.scope_id, self.clock()
        async with self.database.begin_transaction() as db:
            old = await fetch_settings(db, scope_id)
            new = change(old)
            if new != old or resume:
                await record_scope_use(db, invoker.channel_ref, now)
                await save_settings(db, scope_id, new)
                restart = resume or new.daily_channel != old.daily_channel
                if restart or (new.daily_hour, new.timezone) != (old.daily_hour, old.timezone):
                    await _reschedule_daily_post(db, scope_id, new, now, restart=restart)
        return new

    async def save_thread_fault(self, scope_id: int, fault: ThreadFault | None) -> None:
        sql = "UPDATE communities SET thread_fault = ? WHERE id = ?"
        async with self.database.acquire_writer() as db:
            await execute_sql(db, sql, (fault, scope_id))

    async def remove_channel(self, scope_id: int, channel_id: int) -> None:
        """Update the settings of the guild `scope_id` after its channel `channel_id` was deleted.

        If games were restricted to that channel, lift the restriction. If the daily announcement
        was posted there, stop posting it.
        """
        async with self.database.begin_transaction() as db:
            settings = await fetch_settings(db, scope_id)
            if settings.channel == channel_id:
                await save_settings(db, scope_id, replace(settings, channel=DELETED_CHANNEL_ID))
            post_schedule = await schedule.fetch_schedule(db, scope_id)
            if post_schedule and settings.daily_channel == channel_id:
                await schedule.save_schedule(
                    db, post_schedule.mark_stopped(StopReason.CHANNEL_GONE)
                )


async def _reschedule_daily_post(
    db: Connection, scope_id: int, settings: ScopeSettings, now: datetime, *, restart: bool
) -> None:
    post_schedule, today = await schedule.fetch_schedule(db, scope_id), settings.get_local_date(now)
    if post_schedule is None and settings.daily_channel is None:
        return
    post_schedule = post_schedule or Schedule(scope_id, today)
    if restart:
        post_schedule = replace(post_schedule, since=today, stop=None, failures=0, lake_due_at=None)
    await schedule.save_schedule(db, post_schedule.plan_future_post(settings, now))
