"""Scheduled jobs: reminders, retries, the art cache, application emoji and missing pars."""

import logging
from datetime import timedelta
from functools import partial

import discord

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog, scheduled_job
from bot.compat import get_global_wait
from bot.messaging.calls import DELIVERY_ERRORS, call_discord
from bot.messaging.channel import ChannelMessenger
from bot.messaging.plan import Update, UpdateRequest, get_player_to_remind
from bot.runtime.tasks import TICK_INTERVAL
from gentle_rain.base_service import DAY
from gentle_rain.game.tiles import Lily
from gentle_rain.sessions.kinds import Pace
from gentle_rain.sessions.models import GameSession
from gentle_rain.sessions.turns import is_turn_assigned
from render.lessons import draw_emoji
from render.picture import warm_art_cache

log = logging.getLogger(__name__)

PARS_PER_DAY = 5000
REMIND_AFTER = timedelta(hours=12)
REMINDER_BATCH_SIZE = 20


class MaintenanceCog(BaseCog):
    """The scheduled jobs that belong to no other feature."""

    @scheduled_job(every=DAY)
    async def prepare_art(self) -> None:
        """Fill the cache of game artwork in advance, so that later images are drawn faster."""
        await self.bot.sender.run_in_executor(warm_art_cache)

    @scheduled_job(every=DAY)
    async def compute_missing_pars(self) -> None:
        await self.bot.par_calculator.store_pars(
            await self.bot.history_service.list_games_without_par(PARS_PER_DAY)
        )

    @scheduled_job(every=DAY)
    async def load_emoji(self) -> None:
        """Load the application emoji for the eight lily colours, and upload any that are missing.

        On failure, log a warning. Buttons then use Unicode emoji.
        """
        sender = self.bot.sender
        try:
            emoji_by_name = await _fetch_application_emoji(self.bot)
            for lily in Lily:
                name = f"lily_{lily}"
                if name not in emoji_by_name:
                    image = await sender.run_in_executor(partial(draw_emoji, lily))
                    try:
                        emoji_by_name[name] = await self.bot.create_application_emoji(
                            name=name, image=image
                        )
                    except DELIVERY_ERRORS:
                        # The upload may have succeeded, or `doctor` may have uploaded it first.
                        if name not in (emoji_by_name := await _fetch_application_emoji(self.bot)):
                            raise
                sender.emoji[lily] = discord.PartialEmoji(name=name, id=emoji_by_name[name].id)
        except DELIVERY_ERRORS as error:
            log.warning("lily emoji unavailable, falling back to Unicode emoji: error=%r", error)
        else:
            log.info("lily emoji loaded")

    @scheduled_job(every=timedelta(minutes=1))
    async def send_reminders(self) -> None:
        """Send a reminder for each game whose turn has been waiting for `REMIND_AFTER`."""
        while due := await self.bot.reminder_service.claim_reminders(
            self.bot.clock() - REMIND_AFTER, REMINDER_BATCH_SIZE
        ):
            for game_id in due:
                await _post_pending_update(self.bot, game_id)

    @scheduled_job(every=TICK_INTERVAL)
    async def ping_waiting_players(self) -> None:
        """Mention the current player of each group game whose turn has lasted `PING_AFTER`.

        The delay is half the turn timeout if that is shorter. Slow-paced games and players with
        pings off are skipped.
        """
        bot = self.bot
        if not get_global_wait(bot):  # a ping is never retried
            for game_id in await bot.reminder_service.claim_turn_pings(bot.scheduler.running_since):
                session = await bot.session_finder.get_session(game_id)
                if session and get_player_to_remind(session, bot.clock()):
                    await _update_in_background(bot, session, Update.REMIND)

    @scheduled_job(every=TICK_INTERVAL)
    async def notify_timed_out_turns(self) -> None:
        """Update the message of each game whose turn has timed out, to say that others may move.

        In a normal-pace group game, also mention the next player, unless the timeout expired before
        the bot started.
        """
        bot = self.bot
        if not get_global_wait(bot):  # a timeout notification is never retried
            due = await bot.reminder_service.claim_timed_out_turns(bot.scheduler.running_since)
            for game_id, is_ping_due in due.items():
                session = await bot.session_finder.get_session(game_id)
                if session and is_turn_assigned(session):
                    update = Update.REMIND if is_ping_due else Update.REFRESH
                    await _update_in_background(bot, session, update)

    @scheduled_job(every=timedelta(minutes=1))
    async def retry_posts(self) -> None:
        """Retry the game messages that failed to post, unless the bot is overloaded."""
        for game_id in await self.bot.message_state_service.claim_retries():
            if not self.bot.is_overloaded:
                await _post_pending_update(self.bot, game_id)

    @scheduled_job(every=timedelta(minutes=1))
    async def retry_deletes(self) -> None:
        await self.bot.updater.retry_deletes()


async def _fetch_application_emoji(client: discord.Client) -> dict[str, discord.Emoji]:
    return {emoji.name: emoji for emoji in await call_discord(client.fetch_application_emojis)}


async def _post_pending_update(bot: GentleRainBot, game_id: int) -> None:
    """Repost the message of game `game_id` with a mention of its current player, if one is due.

    Only a slow-paced game has such a reminder. Otherwise, update the message if it is out of date.
    """
    if session := await bot.session_finder.get_session(game_id):
        is_reminder_due = (
            session.config.pace is Pace.SLOW
            and session.is_message_current
            and get_player_to_remind(session, bot.clock())
        )
        await _update_in_background(bot, session, Update.REMIND if is_reminder_due else Update.SYNC)


async def _update_in_background(bot: GentleRainBot, session: GameSession, update: Update) -> None:
    await bot.sender.wait_for_background_slot()
    if (channel := ChannelMessenger(bot.sender, session.channel_ref)).can_post:
        await bot.updater.try_update_message(session, UpdateRequest(update, channel))


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    await bot.add_cog(MaintenanceCog(bot))
