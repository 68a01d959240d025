"""The client that `gentle-rain run` connects to Discord, and its login backoff."""

import asyncio
import hashlib
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import discord

from bot.bot import GentleRainBot
from bot.cli import login
from bot.cli.clock_sync import ClockSynchronizer
from bot.compat import ValidatedResponse, get_block_wait
from bot.exits import format_command_names
from bot.runtime.clock import DiscordClock, TimeSource
from bot.runtime.monitoring import PrometheusMetrics
from bot.runtime.tasks import Job
from gentle_rain.database import backups, files, metadata
from gentle_rain.database.connection import Database, StorageError

log = logging.getLogger(__name__)

FREE_LOGINS = 20
SECONDS_PER_LOGIN = 100.0
"""Discord resets a token at 1,000 logins in a day. This rate allows 864, plus FREE_LOGINS."""
MAX_RESUME_DELAY_SECONDS = 30
STABLE_CONNECTION_SECONDS = 60


class LoginBackoff:
    """Counts logins in a file beside the database, so that a crash loop slows itself down."""

    def __init__(self, database: Path, token: str, clock: Callable[[], float] = time.time) -> None:
        self._path = Path(f"{database.resolve()}.logins")
        self._token_hash = hashlib.sha256(token.encode()).hexdigest()
        self._clock = clock

    async def wait_for_login(self) -> None:
        """Sleep until another login is within the allowed login rate.

        If the file that counts logins can't be read or written, sleep for `SECONDS_PER_LOGIN`.
        """
        reason = (
            "the bot keeps restarting or reconnecting, and Discord resets a token that logs in "
            "too often; the preceding log lines give the cause"
        )
        try:
            seconds = (self._add_logins(0) + 1 - FREE_LOGINS) * SECONDS_PER_LOGIN
        except OSError as error:
            seconds, reason = SECONDS_PER_LOGIN, f"logins can't be counted ({error})"
        if seconds > 0:
            log.warning("waiting %.0f s: %s", seconds, reason)
            await asyncio.sleep(seconds)

    def record_login(self) -> None:
        with suppress(OSError):
            self._add_logins(1)

    def _add_logins(self, logins: float) -> float:
        """Add `logins` to the count of recent logins in the file, and return the new count.

        The count decreases by one every `SECONDS_PER_LOGIN` seconds.
        """
        now = self._clock()
        with suppress(FileNotFoundError, ValueError):
            token_hash, count, recorded_at = self._path.read_text().split()
            if token_hash == self._token_hash:  # a new token resets the count
                elapsed = max(0, now - float(recorded_at))  # a clock may step back
                logins += max(0, float(count) - elapsed / SECONDS_PER_LOGIN)
        self._path.write_text(f"{self._token_hash} {logins} {now}")
        return logins


class ResumeBackoff:
    """Delays a shard's consecutive gateway RESUMEs, which discord.py repeats with no delay."""

    def __init__(self, shard_id: int) -> None:
        self._shard_id = shard_id
        self._delay = 0
        self._resumed_at = -math.inf

    async def wait_for_resume(self) -> None:
        """Sleep before a gateway RESUME, for a delay that doubles up to `MAX_RESUME_DELAY_SECONDS`.

        If the previous RESUME was at least `STABLE_CONNECTION_SECONDS` ago, reset the delay and
        return at once.
        """
        loop = asyncio.get_running_loop()
        if loop.time() - self._resumed_at >= STABLE_CONNECTION_SECONDS:
            self._delay = 0
        else:
            self._delay = min(2 * self._delay or 1, MAX_RESUME_DELAY_SECONDS)
            log.warning("resume delayed: shard=%d seconds=%d", self._shard_id, self._delay)
            await asyncio.sleep(self._delay)
        self._resumed_at = loop.time()


class HostedBot(GentleRainBot):
    """The bot as it runs in production.

    It adds database backups and integrity checks, checks its clock against Discord's, and delays
    repeated logins.
    """

    def __init__(
        self, database: Database, backoff: LoginBackoff, metrics: PrometheusMetrics | None
    ) -> None:
        self._clock = DiscordClock()
        super().__init__(database, self._clock, metrics=metrics)
        self._clock_synchronizer = ClockSynchronizer(self, self._clock)
        self._backoff = backoff
        self._resume_backoffs: dict[int, ResumeBackoff] = {}
        self._token = ""
        self.corruption_error: files.CorruptDatabaseError | None = None
        check = Job("check_database", timedelta(days=7), self._check_database)
        self.scheduler.add_jobs(
            [check, Job("back_up", timedelta(minutes=10), self.backup_database)]
        )

    async def setup_hook(self) -> None:
        """Check the clock against Discord's, and complete any pending restore of a database backup.

        discord.py calls this after Discord has accepted the token.
        """
        await self._clock_synchronizer.confirm_clock()
        database, application = self.database, login.parse_application_id(self._token)
        async with database.acquire_writer() as db:
            if await metadata.get_value(db, metadata.APPLICATION) is None:
                await metadata.set_value(db, metadata.APPLICATION, str(application))
        await backups.finalize_restore(database, self.clock())
        invite_url = login.build_invite_url(self.application_id or 0)
        log.info("to add the bot to a server, open %s", invite_url)
        if self.application and self.application.bot_require_code_grant:
            log.error(login.CODE_GRANT_REMEDY)
        await super().setup_hook()

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        """Count this IDENTIFY as a login, because Discord limits the number of logins per day."""
        if not initial:  # the first was counted before the token was tried
            self._backoff.record_login()
        await super().before_identify_hook(shard_id, initial=initial)

    async def before_shard_launch(self, *, initial: bool) -> None:
        if not initial:
            await self._backoff.wait_for_login()

    async def before_shard_reconnect(self, shard_id: int, *, resume: bool) -> None:
        self._shards_down.add(shard_id)
        if resume:
            backoff = self._resume_backoffs.setdefault(shard_id, ResumeBackoff(shard_id))
            await backoff.wait_for_resume()
        else:
            await self._backoff.wait_for_login()
        self._clock.discard_readings()  # the machine may have been suspended

    async def login_and_connect(self, token: str, network: login.NetworkConfig) -> None:
        self._token = token
        observers = self._read_date_header, self._log_block, _log_response
        await login.login_client(self, token, network, *observers)
        await self.connect()

    def _log_block(self, response: ValidatedResponse) -> None:
        """Log an error if `response` is the first to report that Discord blocks this IP address.

        Do nothing before a shard has launched, because `retry_with_backoff` logs a block at login.
        """
        seconds = response.block_seconds
        if seconds is not None and self.shards and not get_block_wait(self):
            log.error("calls paused: %s", login.describe_block(seconds))

    def _read_date_header(self, response: ValidatedResponse) -> None:
        if response.ok and (date := response.headers.get("Date")):  # an error may be a proxy's
            self._clock.add_date_header(date, response.seconds)

    def before_interaction(self, interaction: discord.Interaction) -> None:
        self._clock.add_reading(TimeSource.INTERACTION, interaction.created_at.timestamp())

    async def _run_due_jobs(self) -> None:
        if not self.is_healthy:
            return
        if await self._clock_synchronizer.confirm_clock():
            await super()._run_due_jobs()
        else:
            log.warning("clock not confirmed, scheduled jobs are paused")

    async def _check_database(self) -> None:
        try:
            await asyncio.to_thread(files.verify_integrity, self.database.path)
        except files.CorruptDatabaseError as error:
            self.corruption_error = error
        except files.UnusableDatabaseError as error:
            log.error("database integrity check could not run: error=%s", error)

    async def backup_database(self, *, force: bool = False) -> None:
        """Create a backup if one is due or `force` is set. Log a failure instead of raising."""
        if not self._clock.was_ever_confirmed:  # `restore` orders backups by the time in the name
            log.error("backup failed: error=clock not confirmed")
            return
        try:
            await backups.create_backup_if_due(self.database, self.clock(), force=force)
        except (OSError, StorageError, files.UnusableDatabaseError) as error:
            log.error("backup failed: error=%s", format_command_names(error))


def _log_response(response: ValidatedResponse) -> None:
    """Log `response` at DEBUG level. The formatter redacts any token in its path."""
    log.debug(
        "%s %s status=%d ms=%d",
        *(response.method, response.url.path, response.status, response.seconds * 1000),
    )
