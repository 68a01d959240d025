"""`MessageSender`, which sends a `MessageSpec` and holds the parts that all sends share."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from typing import Any

import discord

from bot.messaging import calls
from bot.messaging.caches import (
    ACCESS_DENIED_TTL_SECONDS,
    TOKEN_TTL_SECONDS,
    AttachmentCache,
    ExpiringIdSet,
    TemporaryReplyCache,
    TokenCache,
)
from bot.messaging.calls import call_discord
from bot.messaging.layout import LilyEmoji, RenderedMessage
from bot.messaging.message_spec import MessageSpec, has_files
from bot.messaging.rate_limiter import CallRateLimiter
from bot.messaging.renderer import AttachmentRenderer
from bot.messaging.uploads import UploadLimiter
from bot.runtime.monitoring import NullMetrics
from gentle_rain.participants import ChannelRef

log = logging.getLogger(__name__)

SendFunction = Callable[[dict[str, Any]], Awaitable[discord.Message]]

DEFAULT_SIZE_LIMIT = 10 * 2**20


RespondFunction = Callable[[RenderedMessage], Awaitable[discord.Message | None]]
"""Completes an initial response. It returns the message if that response carried it."""


class MessageSender:
    """Renders and sends messages, and owns the limiters and caches that all messages share."""

    def __init__(self, client: discord.Client, metrics: NullMetrics) -> None:
        self.client = client
        self.emoji: LilyEmoji = {}
        self.command_id: int | None = None
        self.uploads = UploadLimiter()
        self.rate_limiter = CallRateLimiter(client)
        self.tokens = TokenCache()
        self.temporary_replies = TemporaryReplyCache()
        self.attachments = AttachmentCache()
        self.unconfirmed_edits = ExpiringIdSet(TOKEN_TTL_SECONDS)
        """Messages with a text-only edit that got no response, and may overwrite a later edit."""
        self.denied = ExpiringIdSet(ACCESS_DENIED_TTL_SECONDS)
        """Channels in which Discord recently denied access to the bot token."""
        self._renderer = AttachmentRenderer(metrics)

    def close(self) -> None:
        self._renderer.close()

    async def run_in_executor[T](self, function: Callable[[], T]) -> T:
        """Call `function` on the drawing thread, and return its result."""
        return await self._renderer.run_in_executor(function)

    async def wait_for_background_slot(self) -> None:
        """Sleep until the next low-priority API call may be made.

        Spacing out these calls leaves most of Discord's rate limit for games in progress.
        """
        await self.rate_limiter.wait_for_background_slot()

    def acquire_upload_slot(self, spec: MessageSpec) -> AbstractAsyncContextManager[bool]:
        """Return a context manager that limits the number of concurrent uploads.

        It waits for a free slot only if `spec` has attachments, and yields whether it had to wait.
        """
        return self.uploads.acquire_slot() if has_files(spec) else nullcontext(False)

    async def send_message(
        self,
        call: SendFunction,
        spec: MessageSpec,
        size_limit: int,
        respond: RespondFunction,
        *,
        allow_text_fallback: bool = True,
    ) -> discord.Message:
        """Render and send `spec`, and return the sent message.

        `respond` first tries to send it as an interaction's initial response. If that returns None,
        `call` is awaited with the message's keyword arguments.

        If Discord rejects the attachments and `allow_text_fallback` is set, retry with their
        fallback text. `size_limit` is in bytes, and 0 allows no attachment. The caller must hold a
        slot from `acquire_upload_slot` if `spec` has attachments.
        """
        files = await self._renderer.render_files(spec, size_limit)
        rendered = RenderedMessage(spec, files, self.emoji, self.command_id)
        if message := await respond(rendered):
            return message
        try:
            return await self._send_rendered(call, rendered)
        except discord.HTTPException as error:
            if not (allow_text_fallback and files and calls.is_attachment_error(error)):
                raise
            level = logging.WARNING if error.code == calls.MISSING_PERMISSIONS else logging.ERROR
            log.log(level, "attachment rejected, falling back to text: error=%r", error)
            return await self._send_rendered(call, replace(rendered, files={}))

    async def _send_rendered(
        self, call: SendFunction, rendered: RenderedMessage
    ) -> discord.Message:
        async def send_once(message: RenderedMessage) -> discord.Message:
            with self.uploads.track_transfer(message.size):
                return await call_discord(lambda: call(message.build_kwargs()), message.size)

        try:
            return await send_once(rendered)
        except discord.HTTPException as error:
            if error.code != calls.INVALID_BODY or "emoji" not in error.text:
                raise
            # Without this retry, one deleted emoji would stop every game at its next blossom.
            log.warning("lily emoji rejected, falling back to Unicode emoji")
            return await send_once(replace(rendered, emoji={}))

    async def call_as_bot[T](self, channel_ref: ChannelRef, call: Awaitable[T]) -> T:
        """Await `call`, an API request that uses the bot token, and count it toward the rate limit.

        If Discord denies access, add the channel `channel_ref` to the `denied` set and re-raise the
        error.
        """
        self.rate_limiter.record_call()
        try:
            return await call
        except discord.HTTPException as error:
            if error.code in (calls.MISSING_ACCESS, calls.CANNOT_DM_USER, calls.NO_MUTUAL_GUILDS):
                self.denied.add(channel_ref.channel_id)
            raise
