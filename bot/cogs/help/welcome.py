"""The welcome message that the bot posts once in a guild that has just added it."""

import logging
from datetime import timedelta
from functools import partial

import discord
from discord.ext import commands

from bot.cogs.base import BaseCog
from bot.interactions import routes
from bot.locales.catalogues import get_localizer
from bot.locales.localizer import Localizer
from bot.messaging.calls import DELIVERY_ERRORS
from bot.messaging.channel import ChannelMessenger
from bot.messaging.message_spec import Button, ImageAttachment, MessageSpec
from bot.presentation.buttons import build_start_button
from gentle_rain.participants import ChannelRef
from render.lessons import Lesson, draw_lesson

log = logging.getLogger(__name__)

MAX_JOIN_AGE = timedelta(days=1)


class WelcomeCog(BaseCog):
    """Posts the welcome message in a new guild."""

    @commands.Cog.listener("on_new_guild")
    async def post_welcome(self, guild: discord.Guild) -> None:
        """Post the welcome message in the system channel of `guild`, if the bot has just joined.

        A failure is not retried, because a lost welcome does less harm than a duplicate.
        """
        joined_at = guild.me.joined_at if guild.me else None
        channel = guild.system_channel
        if not (channel and joined_at and self.bot.clock() - joined_at < MAX_JOIN_AGE):
            return
        messenger = ChannelMessenger(self.bot.sender, ChannelRef(guild.id, channel.id))
        if not messenger.can_post:
            return
        settings = await self.bot.settings_service.get_settings(guild.id)
        spec = build_welcome_message(
            get_localizer(settings.language or guild.preferred_locale.value)
        )
        self.bot.tasks.protect_current_task()
        try:
            await self.bot.sender.wait_for_background_slot()
            async with self.bot.sender.acquire_upload_slot(spec):
                await messenger.post_message(spec)
        except DELIVERY_ERRORS as error:
            log.warning("welcome not posted server=%d cause=%r", guild.id, error)
        else:
            log.info("welcome posted server=%d", guild.id)


def build_welcome_message(t: Localizer) -> MessageSpec:
    alt_text = t("A calm lake in the rain, with open blossoms.")
    return [
        ImageAttachment(partial(draw_lesson, Lesson.INVITATION), alt_text),
        t("**A Gentle Rain** is a calm game: build a lake together, one tap at a time."),
        [
            build_start_button(t),
            Button(t("How to play"), routes.HELP.build_custom_id(0)),
            Button(t("Set up"), routes.SETTINGS.build_custom_id()),
            Button(t("Every morning"), routes.EVERY_MORNING.build_custom_id()),
        ],
    ]
