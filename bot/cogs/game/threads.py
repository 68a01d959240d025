"""Games in threads, and the invitation message that each posts in the parent channel."""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Final

import discord
from cachetools import TLRUCache
from discord import ButtonStyle
from discord.ext import commands

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog
from bot.interactions import routes
from bot.interactions.context import Context
from bot.locales.catalogues import get_localizer
from bot.locales.localizer import Localizer
from bot.locales.markup import build_session_url, format_channel_mention, format_subtext, join_lines
from bot.locales.names import escape_name, sanitize_name
from bot.messaging.calls import (
    DELIVERY_ERRORS,
    INVALID_NAME_CODES,
    THREAD_EXISTS,
    call_discord,
    get_error_code,
)
from bot.messaging.channel import THREAD_PERMISSIONS, ChannelMessenger
from bot.messaging.message_spec import Button, MessageSpec, PlainMessageSpec
from bot.messaging.plan import Update
from bot.presentation.titles import format_players, format_score
from bot.runtime.locks import KeyedLock
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.sessions.kinds import GameOptions, Seating, StartRequest
from gentle_rain.sessions.models import GameSession, SessionStatus
from gentle_rain.settings import ThreadFault

log = logging.getLogger(__name__)

ARCHIVE_AFTER_MINUTES: Final = 10080
"""Discord's maximum auto-archive duration, so that slow games stay visible."""


class ThreadsCog(BaseCog):
    """Creates the threads of games, and reacts to thread events."""

    def __init__(self, bot: GentleRainBot) -> None:
        super().__init__(bot)
        self._rate_limits: TLRUCache[int, float] = TLRUCache(
            10_000, lambda _, wait, now: now + wait
        )
        """Maps a guild id to the `retry_after` seconds of its thread creation rate limit."""
        self._opening_lock = KeyedLock[tuple[int, int]]()
        """Keyed by guild id and user id."""

    @commands.Cog.listener()
    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        """End the games in a deleted thread."""
        await self.bot.session_service.end_channel_sessions(event.thread_id)

    @commands.Cog.listener()
    async def on_thread_join(self, thread: discord.Thread) -> None:
        """Stop treating `thread` as inaccessible, now that the bot is a member of it."""
        self.bot.sender.denied.discard(thread.id)

    async def open_in_thread(
        self, ctx: Context, request: StartRequest, *, allow_fallback: bool = False
    ) -> GameSession | None:
        """Start the game that `request` describes in a thread, and return its session.

        If no thread can be created, return None, and store the cause for `/rain settings` to show.

        If the invoker already has an empty game thread in this channel, reuse it. If they have one
        in another channel of the guild, start nothing: return None with `allow_fallback`, and raise
        `UserError` without it.
        """
        bot, invoker, parent = self.bot, ctx.invoker, ctx.discord_channel
        save_fault = partial(bot.settings_service.save_thread_fault, invoker.channel_ref.scope_id)
        if (fault := get_thread_fault(ctx)) or not isinstance(parent, discord.TextChannel):
            await save_fault(fault)
            return None
        # Without the lock, two concurrent clicks would both pass the check and create a thread.
        async with self._opening_lock.hold((invoker.channel_ref.scope_id, invoker.user_id)):
            await bot.start_service.check_thread(invoker, request)
            invitation = _build_invitation(
                await ctx.get_public_localizer(), invoker.name, request.options
            )
            # The library's cache omits archived and deleted threads, so those don't count.
            threads = map(
                parent.guild.get_thread, await bot.start_service.list_empty_threads(invoker)
            )
            if empty_threads := [thread for thread in threads if thread and not thread.locked]:
                thread = min(empty_threads, key=lambda thread: thread.parent_id != parent.id)
                if thread.parent_id == parent.id:
                    return await _start_in_thread(
                        ctx, request, thread.id, new_invitation=invitation
                    )
                if allow_fallback:
                    return None
                text = ctx.t(
                    "Play in your empty thread, {thread}, before you make another.",
                    thread=thread.mention,
                )
                raise UserError(ErrorCode.EMPTY_THREAD_ELSEWHERE, reply=[text])
            t = await ctx.get_public_localizer()
            thread_id = await self.make_thread(
                ctx.get_messenger(), parent, invitation, t, invoker.name
            )
            await save_fault(None if thread_id else ThreadFault.REFUSED)
            try:
                return await _start_in_thread(ctx, request, thread_id) if thread_id else None
            except UserError:
                await _delete_invitation(ctx.get_messenger(), thread_id)
                raise

    async def make_thread(
        self,
        messenger: ChannelMessenger,
        parent: discord.TextChannel,
        invitation: MessageSpec,
        t: Localizer,
        starter_name: str,
    ) -> int | None:
        """Post the message `invitation` in channel `parent`, and create a thread from that message.

        The thread's name includes `starter_name`. Return the thread's id, which is also the
        message's id, or None on failure. Creating a thread without a message would make Discord
        post a system message.
        """
        sender, channel_ref = self.bot.sender, messenger.channel_ref
        if channel_ref.scope_id in self._rate_limits:
            return None
        thread_id, name = None, t("{name}'s lake", name=sanitize_name(t, starter_name))
        try:
            thread_id = (
                await ChannelMessenger(sender, channel_ref).post_message(invitation)
            ).message_id
            message = parent.get_partial_message(thread_id)
            create_thread = partial(
                message.create_thread, auto_archive_duration=ARCHIVE_AFTER_MINUTES
            )
            try:
                await call_discord(
                    lambda: sender.call_as_bot(channel_ref, create_thread(name=name))
                )
            except discord.HTTPException as error:
                if error.code not in INVALID_NAME_CODES:
                    raise
                await call_discord(
                    lambda: sender.call_as_bot(channel_ref, create_thread(name="A Gentle Rain"))
                )
        except DELIVERY_ERRORS as error:
            # A request whose response was lost may have created the thread. If so, the thread is in
            # the gateway cache, or the retry failed with THREAD_EXISTS.
            if parent.get_thread(thread_id or 0) or get_error_code(error) == THREAD_EXISTS:
                return thread_id
            if thread_id and isinstance(error, discord.RateLimited):
                self._rate_limits[channel_ref.scope_id] = error.retry_after
            log.warning("thread not made channel=%d cause=%r", channel_ref.channel_id, error)
            await _delete_invitation(messenger, thread_id)
            return None
        return thread_id


def get_thread_fault(ctx: Context) -> ThreadFault | None:
    """Return why the bot can't create a thread in the invoker's channel, or None if it can."""
    if not isinstance(ctx.discord_channel, discord.TextChannel):
        return ThreadFault.NO_THREADS_HERE
    return (
        None if ctx.get_messenger().permissions >= THREAD_PERMISSIONS else ThreadFault.NO_PERMISSION
    )


async def _start_in_thread(
    ctx: Context, request: StartRequest, thread_id: int, new_invitation: MessageSpec | None = None
) -> GameSession:
    """Start the game that `request` describes in thread `thread_id`, and return its session.

    When a thread is reused, pass `new_invitation` to replace the contents of its starter message.
    """
    parent_ref = ctx.invoker.channel_ref
    invoker = replace(
        ctx.invoker,
        channel_ref=replace(parent_ref, channel_id=thread_id, parent_id=parent_ref.channel_id),
    )
    started = await ctx.bot.start_service.start_session(invoker, request, invitation_id=thread_id)
    if old_session := started.replaced:
        await ctx.bot.updater.try_update_message(
            old_session, ctx.build_update_request(old_session, Update.REFRESH)
        )
    if new_invitation:
        with suppress(*DELIVERY_ERRORS):  # a moderator may have deleted the old one
            await ctx.get_messenger().edit_message(thread_id, new_invitation)
    return started.session


async def show_in_thread(ctx: Context, session: GameSession) -> None:
    """Post the message of `session` in its thread, and reply to the invoker with a thread link."""
    text = ctx.t(
        "Your lake is in {thread}.", thread=format_channel_mention(session.channel_ref.channel_id)
    )
    await ctx.show_session(session, Update.SHOW, [text])


async def _delete_invitation(messenger: ChannelMessenger, invitation_id: int | None) -> None:
    if invitation_id:
        with suppress(*DELIVERY_ERRORS):
            await messenger.delete_message(invitation_id)


def _build_invitation(t: Localizer, starter: str, options: GameOptions) -> MessageSpec:
    starter_name = f"**{escape_name(t, starter)}**"
    text = t("{name} began a lake in a thread.", name=starter_name)
    join = Button(t("Join"), routes.JOIN_THREAD.build_custom_id(), ButtonStyle.primary)
    return PlainMessageSpec([text, [join] if options.seating is Seating.TURNS else []])


async def close_invitation(bot: GentleRainBot, session: GameSession) -> None:
    """Edit the starter message of a game's thread to show the result of `session`.

    The message doesn't show the board, which would reveal the tile order. A failed edit is only
    logged.
    """
    t, channel_ref = get_localizer(session.config.language), session.channel_ref
    assert session.config.invitation_id is not None
    assert channel_ref.parent_id is not None
    text = t("This lake is resting")
    if session.status is SessionStatus.FINISHED:
        text = join_lines(format_score(t, session), format_subtext(format_players(t, session)))
    parent = ChannelMessenger(
        bot.sender, replace(channel_ref, channel_id=channel_ref.parent_id, parent_id=None)
    )
    if parent.can_edit(session.config.invitation_id):
        # Reload the session, because the ending may have been posted as a new message.
        latest_session = await bot.session_finder.get_session(session.id) or session
        link_button = Button(t("See the lake"), build_session_url(latest_session))
        try:
            await parent.edit_message(
                session.config.invitation_id, PlainMessageSpec([text, [link_button]])
            )
        except DELIVERY_ERRORS as error:
            log.info("invitation not closed game=%d cause=%r", session.id, error)
