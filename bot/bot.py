"""`GentleRainBot`: the Discord client, and the services that its Cogs use."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any, cast

import discord
from discord import app_commands
from discord.ext import commands

from bot.compat import ReconnectingClient, patch_rate_limits
from bot.interactions import routes
from bot.interactions.commands import Translator, create_rain_group
from bot.interactions.context import Context
from bot.interactions.dispatch import dispatch_interaction
from bot.interactions.router import Router
from bot.messaging.message_spec import MessageSpec
from bot.messaging.sender import MessageSender
from bot.messaging.updater import GameMessageUpdater, MessageSendError
from bot.registration import sync_commands
from bot.runtime.cooldowns import Cooldowns
from bot.runtime.monitoring import NullMetrics
from bot.runtime.pars import ParCalculator
from bot.runtime.tasks import TICK_INTERVAL, Job, Scheduler, TaskRegistry
from bot.runtime.worker import Worker
from gentle_rain.base_service import Clock
from gentle_rain.challenge import ChallengeService
from gentle_rain.daily import DailyService
from gentle_rain.daily_post.service import DailyPostService
from gentle_rain.database.connection import Database
from gentle_rain.errors import UserError
from gentle_rain.leaderboard.pages import LeaderboardService
from gentle_rain.leaderboard.stats import StatsService
from gentle_rain.leaderboard.strikes import StrikeService
from gentle_rain.members import PreferenceService
from gentle_rain.pond.service import PondService
from gentle_rain.sessions.finder import SessionFinder
from gentle_rain.sessions.history import HistoryService
from gentle_rain.sessions.message_state import MessageStateService
from gentle_rain.sessions.reminders import ReminderService
from gentle_rain.sessions.service import SessionService
from gentle_rain.sessions.start import Shuffler, StartService, generate_secure_shuffle
from gentle_rain.settings_service import SettingsService

log = logging.getLogger(__name__)

EXTENSIONS = (
    "bot.cogs.help",
    "bot.cogs.review",
    "bot.cogs.game",
    "bot.cogs.daily",
    "bot.cogs.daily_post",
    "bot.cogs.challenge",
    "bot.cogs.leaderboard",
    "bot.cogs.pond",
    "bot.cogs.share",
    "bot.cogs.deleted_channels",
    "bot.cogs.settings",
    "bot.cogs.privacy",
    "bot.cogs.maintenance",
    "bot.cogs.error_messages",
)
"""In loading order: an extension comes after those that it imports."""

MAX_RUNNING_INTERACTIONS = 1000
MAX_LATE_INTERACTIONS, LATE_SECONDS = 100, 8
"""A second limit, because a slow host is minutes behind long before it has 1,000 interactions."""


class GentleRainBot(ReconnectingClient):
    """The bot's Discord client, which holds the shared services and loads the extensions."""

    updater: GameMessageUpdater
    """Keeps each game's message up to date. The `game` extension sets it."""
    build_error_message: Callable[[Context, UserError | MessageSendError], Awaitable[MessageSpec]]
    """Returns the reply to an error. The `error_messages` extension sets it."""

    def __init__(
        self,
        database: Database,
        clock: Clock,
        *,
        shuffler: Shuffler = generate_secure_shuffle,
        metrics: NullMetrics | None = None,
        ticks: bool = True,
    ) -> None:
        """Create the bot and its services.

        With `ticks=False`, the bot doesn't start scheduled jobs itself, and the caller must start
        them. Pass that with a simulated `clock`.
        """
        super().__init__(
            command_prefix=commands.when_mentioned,  # required, although the bot reads no messages
            help_command=None,
            intents=discord.Intents(guilds=True),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
        )
        patch_rate_limits(self)
        self.database = database
        self.clock = clock
        self.shuffler = shuffler
        self.metrics = metrics or NullMetrics()

        self.start_service = StartService(database, clock, shuffler)
        self.session_service = SessionService(database, clock)
        self.session_finder = SessionFinder(database, clock)
        self.message_state_service = MessageStateService(database, clock)
        self.reminder_service = ReminderService(database, clock)
        self.challenge_service = ChallengeService(database, clock)
        self.daily_service = DailyService(database, clock)
        self.history_service = HistoryService(database, clock)
        self.leaderboard_service = LeaderboardService(database, clock)
        self.pond_service = PondService(database, clock)
        self.stats_service = StatsService(database, clock)
        self.strike_service = StrikeService(database, clock)
        self.daily_post_service = DailyPostService(database, clock)
        self.preference_service = PreferenceService(database, clock)
        self.settings_service = SettingsService(database, clock)

        self.tasks = TaskRegistry()
        self.worker = Worker()
        self.cooldowns = Cooldowns()
        self.par_calculator = ParCalculator(self.history_service, self.worker, self.tasks)
        self.sender = MessageSender(self, self.metrics)
        sync_job = Job("register_commands", timedelta(hours=1), self._register_commands)
        self.scheduler = Scheduler([sync_job], clock, self.tasks)

        self.router = Router()
        self.rain_group = create_rain_group()
        self.tree.add_command(self.rain_group)
        self.tree.error(self._on_unknown_command)
        self._ticks = ticks
        self._ticker: asyncio.Task[None] | None = None
        self._shards_down: set[int] = set()

    @property
    def is_healthy(self) -> bool:
        """Whether the bot is ready, has every shard connected, and is not stopping."""
        return self.is_ready() and not self._shards_down and not self.tasks.is_stopping

    @property
    def is_overloaded(self) -> bool:
        """Whether the upload queue or the interaction backlog has reached its limit."""
        return (
            self.sender.uploads.is_full
            or self.tasks.interaction_count > MAX_RUNNING_INTERACTIONS
            or self.tasks.has_backlog(MAX_LATE_INTERACTIONS, LATE_SECONDS)
        )

    async def stop_services(self, grace: float) -> None:
        """Give running interactions `grace` seconds, then stop all tasks and the worker."""
        await self.tasks.stop(grace)
        self.worker.stop()
        self.sender.close()

    async def setup_hook(self) -> None:
        """Load the extensions, and register their slash commands with Discord."""
        for name in EXTENSIONS:
            if name not in self.extensions:  # a retried login calls this hook again
                await self.load_extension(name)
        await self.tree.set_translator(Translator())
        await self._register_commands()

    async def _register_commands(self) -> None:
        """Register the slash commands, unless an earlier call succeeded."""
        if self.sender.command_id is None:
            ids = await sync_commands(self.tree, self.database)
            self.sender.command_id = ids.get(self.rain_group.name)

    async def add_cog(self, cog: commands.Cog, /, **options: Any) -> None:
        """Add `cog`, and move its slash commands into /rain.

        A group's own `command` decorator can't be used, because it doesn't bind to a Cog.
        """
        await super().add_cog(cog, **options)
        for command in cog.get_app_commands():
            self.tree.remove_command(command.name)
            self.rain_group.add_command(command)

    async def remove_cog(self, name: str, /, **options: Any) -> commands.Cog | None:
        """Remove the Cog called `name`, and take its slash commands out of /rain."""
        if cog := await super().remove_cog(name, **options):
            for command in cog.walk_app_commands():  # get_app_commands omits subcommands
                self.rain_group.remove_command(command.name)
        return cog

    def require_cog[C: commands.Cog](self, cog_class: type[C]) -> C:
        """Return the loaded instance of `cog_class`. Raise `KeyError` if there is none."""
        return cast(C, self.cogs[cog_class.__name__])

    async def close(self) -> None:
        if self._ticker:
            self._ticker.cancel()
        await super().close()

    async def on_ready(self) -> None:
        log.info("ready: guild_count=%d shard_count=%s", len(self.guilds), self.shard_count)
        if self._ticks and not self._ticker:
            self._ticker = self.tasks.spawn_task(self._run_ticker())

    async def _run_ticker(self) -> None:
        """Every `TICK_INTERVAL`, start the scheduled jobs that are due, until cancelled.

        `discord.ext.tasks` is not used, because it stalls if the system clock is set back.
        """
        while True:
            await asyncio.wait([self.tasks.spawn_task(self._run_due_jobs())])
            await asyncio.sleep(TICK_INTERVAL.total_seconds())

    async def _run_due_jobs(self) -> None:
        # While a shard is disconnected, jobs would treat its guilds as having removed the bot.
        if self.is_healthy:
            self.scheduler.start_due_jobs()

    async def on_shard_disconnect(self, shard_id: int) -> None:
        log.info("gateway lost: shard_id=%d", shard_id)
        self._shards_down.add(shard_id)

    async def on_shard_connect(self, shard_id: int) -> None:
        log.info("gateway connected: shard_id=%d", shard_id)
        self._shards_down.discard(shard_id)

    on_shard_resumed = on_shard_connect

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if interaction.type is discord.InteractionType.component:
            await self.router.route_component(interaction)

    async def _on_unknown_command(
        self, interaction: discord.Interaction, error: app_commands.AppCommandError
    ) -> None:
        """Reply to a registered command whose name or signature this release doesn't have."""
        log.warning("unknown command or signature: error=%r", error)
        if interaction.type is discord.InteractionType.application_command:
            await dispatch_interaction(
                interaction, "unknown", lambda ctx: self.router.call_handler(ctx, routes.UNKNOWN)
            )
