"""Fetches readings from Discord for a clock that is not confirmed."""

import asyncio
import io
import logging

import discord
from PIL import Image

from bot.messaging.calls import DELIVERY_ERRORS, call_discord, is_rejection
from bot.runtime.clock import DiscordClock, TimeSource

log = logging.getLogger(__name__)

PROBE_EMOJI_NAME = "clock_probe"
REJECTED_RETRY_SECONDS = 300


class ClockSynchronizer:
    def __init__(self, client: discord.Client, clock: DiscordClock) -> None:
        self._client, self._clock = client, clock
        self._retry_at = 0.0

    async def confirm_clock(self) -> bool:
        """Return whether two time sources agree with the bot's clock.

        If they don't agree yet, first request the current time from Discord.
        """
        loop = asyncio.get_running_loop()
        if not self._clock.is_confirmed() and loop.time() >= self._retry_at:
            try:
                await call_discord(self._fetch_readings)
            except DELIVERY_ERRORS as error:
                if is_rejection(error):
                    self._retry_at = loop.time() + REJECTED_RETRY_SECONDS
                log.warning("clock probe failed: error=%r", error)
        return self._clock.is_confirmed()

    async def _fetch_readings(self) -> None:
        """Give the bot's clock the current time according to Discord.

        First make a request for its `Date` header. If the clock is still unconfirmed, create a
        temporary application emoji, and read the timestamp in its id. An emoji is the only object
        that the bot can create without a channel.
        """
        await self._client.application_info()
        if not self._clock.is_confirmed():
            for emoji in await self._client.fetch_application_emojis():
                if emoji.name == PROBE_EMOJI_NAME:  # left by an interrupted probe
                    await emoji.delete()
            Image.new("RGB", (128, 128)).save(image := io.BytesIO(), "PNG")
            emoji = await self._client.create_application_emoji(
                name=PROBE_EMOJI_NAME, image=image.getvalue()
            )
            self._clock.add_reading(TimeSource.PROBE, emoji.created_at.timestamp())
            await emoji.delete()
