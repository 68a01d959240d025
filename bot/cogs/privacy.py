"""`/rain privacy`: describing, exporting and erasing a user's stored data."""

import asyncio
import logging
from datetime import timedelta

import discord
from discord import ButtonStyle, app_commands
from discord.ext import commands

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog, scheduled_job
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.host_contact import append_host_contact
from bot.interactions.router import button
from bot.locales.localizer import translatable
from bot.locales.markup import format_heading, format_subtext, join_lines
from bot.messaging.message_spec import Button, FileAttachment
from bot.messaging.plan import Update, UpdateRequest
from bot.presentation.buttons import build_cancel_button
from gentle_rain.database.scrubbing import scrub_database
from gentle_rain.privacy.erasure import ErasureResult, ErasureService, write_erasure_lists
from gentle_rain.privacy.export import MAX_FILE_BYTES, build_export_file
from gentle_rain.privacy.retention import RetentionService

log = logging.getLogger(__name__)


class PrivacyCog(BaseCog):
    """Handles `/rain privacy`, and deletes the data of erased users and of guilds that removed the
    bot.
    """

    def __init__(self, bot: GentleRainBot) -> None:
        super().__init__(bot)
        self._retention = RetentionService(bot.database, bot.clock)

    @app_commands.command(
        description=translatable("See, download or erase what is stored about you")
    )
    async def privacy(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.show_privacy_page)

    @commands.Cog.listener()
    async def on_guild_join(self, guild: discord.Guild) -> None:
        """Record that `guild` has the bot, and dispatch `new_guild` if the guild is new."""
        log.info("guild joined: guild_id=%d", guild.id)
        # Discord also sends this event for guilds that have had the bot all along.
        if await self._retention.record_guild_join(guild.id):
            self.bot.dispatch("new_guild", guild)

    @commands.Cog.listener()
    async def on_guild_remove(self, guild: discord.Guild) -> None:
        """Start the period after which the data of `guild` is deleted."""
        log.info("guild removed: guild_id=%d", guild.id)
        await self._retention.record_guild_removal(guild.id)

    @button(routes.PRIVACY)
    @auto_defer
    async def show_privacy_page(self, ctx: Context) -> None:
        t = ctx.t
        text = join_lines(
            format_heading(t("Your data")),
            t(
                "The bot stores your Discord id, your name, your preferences and your games, "
                "with their times and channels. It can't read messages."
            ),
            format_subtext(
                t(
                    "A server's data is deleted 30 days after it removes the bot. "
                    "In DMs and servers without the bot, it is deleted after a year with no play."
                )
            ),
        )
        export_button = Button(
            t("Send my data"), routes.EXPORT.build_custom_id(), ButtonStyle.primary
        )
        buttons = [export_button, Button(t("Forget me"), routes.ASK_FORGET.build_custom_id())]
        if self.bot.application and (url := self.bot.application.privacy_policy_url):
            buttons.append(Button(t("Privacy policy"), url))
        await ctx.send_reply([append_host_contact(ctx, text), buttons])

    @button(routes.EXPORT, cooldown="export")
    async def export_data(self, ctx: Context) -> None:
        """Reply with a file of the invoker's stored data, or say that the file is too large to
        send.
        """
        t, bot = ctx.t, self.bot
        fallback_text = t("Discord won't take the file here. Try again in a DM with the bot.")
        await ctx.send_reply([t("Collecting your data…")], temporary=True, new_message=True)
        limit = min(ctx.responder.size_limit, MAX_FILE_BYTES)
        if file := await build_export_file(bot.database, ctx.invoker.user_id, bot.clock(), limit):
            text = t("Your data, without the shuffles that are still secret")
            await ctx.send_reply([text, FileAttachment(*file, fallback_text)], new_message=True)
        else:
            text = t(
                "Your data is larger than the limit of {size} MB. Ask the bot's host for a copy.",
                size=round(limit / 2**20),
            )
            await ctx.send_reply([append_host_contact(ctx, text)], new_message=True)
        await ctx.responder.delete_temporary(own=True)

    @button(routes.ASK_FORGET)
    @auto_defer
    async def confirm_erasure(self, ctx: Context) -> None:
        """Tell the invoker what erasing their data would remove, and ask them to confirm."""
        t = ctx.t
        impact = await ErasureService(self.bot.database, self.bot.clock).get_erasure_impact(
            ctx.invoker.user_id
        )
        solo_games = t.ngettext(
            "{n} lake of your own will end.",
            "{n} lakes of your own will end.",
            impact.solo_game_count,
        )
        seats = t.ngettext(
            "You will leave {n} game with others.",
            "You will leave {n} games with others.",
            impact.seat_count,
        )
        attempt = t("You will lose your unfinished attempt at a daily lake or challenge.")
        losses = (
            (solo_games, impact.solo_game_count),
            (seats, impact.seat_count),
            (attempt, impact.loses_attempt),
        )
        text = join_lines(
            format_heading(t("Forget you in every server and DM?")),
            t(
                "Your name, preferences, stats and streak are erased. "
                "Games show “a visitor” instead."
            ),
            *(f"- {loss}" for loss, applies in losses if applies),
            format_subtext(
                t(
                    "This can't be undone. Your name leaves lakes in play and challenge cards. It "
                    "stays in other posts that are already made, and for a while in the "
                    "host's backups."
                )
            ),
        )
        confirm = Button(t("Yes, forget me"), routes.FORGET.build_custom_id(), ButtonStyle.danger)
        await ctx.send_reply([text, [confirm, build_cancel_button(t)]])

    @button(routes.FORGET, cooldown="forget")
    async def erase_user(self, ctx: Context) -> None:
        """Erase the invoker's data, and update the game messages that named them."""
        bot = self.bot
        erasure = await ErasureService(bot.database, bot.clock).erase_user(ctx.invoker.user_id)
        bot.preference_service.clear_cache()
        refresh_task = bot.tasks.spawn_task(_refresh_game_messages(ctx, erasure))
        await ctx.send_reply([ctx.t("You are forgotten. You are welcome at the lake any time.")])
        await asyncio.wait([refresh_task])

    @scheduled_job(every=timedelta(hours=1))
    async def delete_expired_data(self) -> None:
        """Delete the data of every guild and DM whose retention period has expired."""
        # discord.py's cache still includes a guild that is only unavailable.
        await self._retention.reconcile_guilds(lambda: {guild.id for guild in self.bot.guilds})
        try:
            await self._retention.delete_expired_scopes()
        finally:
            self.bot.preference_service.clear_cache()

    @scheduled_job(every=timedelta(minutes=55))
    async def scrub_erased_users(self) -> None:
        """Remove the traces that erased users' deleted rows leave in the database files.

        The privacy policy promises this within an hour of an erasure.
        """
        await write_erasure_lists(self.bot.database)
        await scrub_database(self.bot.database)


async def _refresh_game_messages(ctx: Context, erasure: ErasureResult) -> None:
    """Update the messages of the games in `erasure`, so that they stop naming the erased user.

    A private game's message is edited but never reposted, because a repost would go to the
    invoker's channel.
    """
    bot = ctx.bot
    for game_id in erasure.affected_game_ids:
        if session := await bot.session_finder.get_session(game_id):
            changed = game_id in erasure.changed_game_ids and not session.is_private
            update = Update.CHANGE if changed else Update.REFRESH
            if session.channel_ref.channel_id != ctx.invoker.channel_ref.channel_id:
                await bot.sender.wait_for_background_slot()
            await bot.updater.try_update_message(
                session,
                UpdateRequest(update, ctx.get_messenger(session), language=ctx.invoker.language),
            )


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    await bot.add_cog(PrivacyCog(bot))
