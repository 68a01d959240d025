"""Detects channels and threads that were deleted while the bot had no gateway session."""

import logging
from collections import deque
from http import HTTPStatus

import discord
from discord.ext import commands

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog, scheduled_job
from bot.compat import get_global_wait
from bot.messaging.calls import DELIVERY_ERRORS, UNKNOWN_CHANNEL, call_discord, get_error_code
from bot.runtime.tasks import TICK_INTERVAL
from gentle_rain.channel_references import ChannelReferenceService
from gentle_rain.participants import ChannelRef

log = logging.getLogger(__name__)

MAX_FETCHES_PER_RUN = 50
"""Any fetch may get a 403, and Discord blocks an address after 10,000 of those in ten minutes."""
MAX_FAILED_FETCHES = 5
"""After this many inconclusive responses, a channel waits for the next gateway session."""


class DeletedChannelsCog(BaseCog):
    """Ends the games and clears the settings of channels deleted while the bot was disconnected.

    A channel counts as deleted only if it is absent from the cache of an available guild, and
    Discord also answers Unknown Channel for it. Absence alone proves nothing: the cache omits
    archived threads, and threads that the bot may not view.
    """

    def __init__(self, bot: GentleRainBot) -> None:
        super().__init__(bot)
        self._references = ChannelReferenceService(bot.database, bot.clock)
        self._unchecked_guild_ids: set[int] = set()
        self._fetch_queue = deque[tuple[ChannelRef, int]]()
        """Each channel to fetch, with its count of failed fetches."""

    @commands.Cog.listener("on_guild_available")
    @commands.Cog.listener("on_guild_join")
    async def schedule_guild_check(self, guild: discord.Guild) -> None:
        """Mark `guild` to be checked for deleted channels by the next `remove_deleted_channels`."""
        self._unchecked_guild_ids.add(guild.id)

    @scheduled_job(every=TICK_INTERVAL)
    async def remove_deleted_channels(self) -> None:
        """Check for deleted channels, and end their games and remove them from guild settings.

        Each run queues the stored channels that are missing from the cache of a guild marked by
        `schedule_guild_check`, then fetches up to `MAX_FETCHES_PER_RUN` queued channels.
        """
        for guild_id in list(self._unchecked_guild_ids):
            channel_refs = await self._references.list_channels(guild_id)
            self._unchecked_guild_ids.discard(guild_id)
            for channel_ref in filter(self._may_be_deleted, channel_refs):
                if channel_ref.parent_id:
                    self._fetch_queue.append((channel_ref, 0))
                else:  # ahead of the threads, most of which are only archived
                    self._fetch_queue.appendleft((channel_ref, 0))
        for _ in range(min(len(self._fetch_queue), MAX_FETCHES_PER_RUN)):
            await self.bot.sender.wait_for_background_slot()
            if self.bot.is_overloaded or get_global_wait(self.bot):
                return
            channel_ref, failure_count = self._fetch_queue[0]
            is_conclusive = await self._check_channel(channel_ref)
            self._fetch_queue.popleft()  # only now, so that a `StorageError` keeps the entry
            if not is_conclusive and failure_count + 1 < MAX_FAILED_FETCHES:
                self._fetch_queue.append((channel_ref, failure_count + 1))

    def _may_be_deleted(self, channel_ref: ChannelRef) -> bool:
        """Return whether `channel_ref` is missing from the cache, and so may have been deleted.

        Return False if its guild is unavailable, or if the bot can't view its parent channel.
        """
        guild = self.bot.get_guild(channel_ref.scope_id)
        if not guild or guild.unavailable or guild.get_channel_or_thread(channel_ref.channel_id):
            return False
        parent = guild.get_channel(channel_ref.parent_id or 0)
        return not parent or bool(guild.me and parent.permissions_for(guild.me).view_channel)

    async def _check_channel(self, channel_ref: ChannelRef) -> bool:
        """Fetch `channel_ref` and, if it was deleted, end its games and clear its settings.

        Return False if the fetch should be retried (any failure but Unknown Channel or a 403), and
        True otherwise.
        """
        bot, channel_id = self.bot, channel_ref.channel_id
        if not self._may_be_deleted(channel_ref):
            return True
        bot.sender.rate_limiter.record_call()
        try:
            await call_discord(lambda: bot.fetch_channel(channel_id))
        except discord.InvalidData:  # it exists, with a type that the library doesn't know
            pass
        except DELIVERY_ERRORS as error:
            if get_error_code(error) != UNKNOWN_CHANNEL:
                return getattr(error, "status", None) == HTTPStatus.FORBIDDEN
            log.info("channel deleted while disconnected: channel_id=%d", channel_id)
            await bot.settings_service.remove_channel(channel_ref.scope_id, channel_id)
            await bot.session_service.end_channel_sessions(channel_id)
        return True


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    await bot.add_cog(DeletedChannelsCog(bot))
