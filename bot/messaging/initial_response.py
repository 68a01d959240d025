"""An interaction's one initial response: the answer itself if it is ready in time, or a deferral.

| Event                                            | Result                                   |
| ------------------------------------------------ | ---------------------------------------- |
| a message is ready within `AUTO_DEFER_SECONDS`   | it is sent as the initial response       |
| no message is ready by then                      | the interaction is deferred              |
| the message has files, and uploads are congested | the interaction is deferred              |
| the response fails, or outlasts its timeout      | it is aborted, and a deferral is sent    |
| the first attempt gets error 40060               | another process responded: send nothing  |
| the deferral fails                               | the token is void: use the bot token     |

Discord accepts only one initial response, so an aborted one can't overwrite a later edit.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

import discord

from bot.messaging import calls
from bot.messaging.calls import DELIVERY_ERRORS, call_discord, get_error_code
from bot.messaging.layout import RenderedMessage, to_edit_kwargs
from bot.messaging.uploads import UploadLimiter

log = logging.getLogger(__name__)

AUTO_DEFER_SECONDS = 1.0
RESPONSE_TIMEOUT_SECONDS = 1.75
"""Counted from the interaction's arrival. The rest of Discord's 3 seconds is for a deferral."""


class UnacknowledgedError(OSError):
    """The initial response failed, so the interaction's token is void."""


class InitialResponse:
    """Sends an interaction's single initial response, which is a message or a deferral.

    The response to a slash command is always ephemeral, so that an error reply can be too.
    """

    def __init__(self, interaction: discord.Interaction, uploads: UploadLimiter) -> None:
        self._interaction = interaction
        self._uploads = uploads
        self._clicked_message_id = interaction.message and interaction.message.id
        self._loop = asyncio.get_running_loop()
        self._received_at = self._loop.time()
        self._deferral: asyncio.Task[None] | None = None
        self._finished = asyncio.Event()
        self.is_started = False
        self.elapsed_seconds = 0.0
        """The time from the interaction's arrival until Discord confirmed the response."""
        self.error: Exception | None = None
        """The reason that the interaction is unacknowledged, once that is certain."""
        self.created_message_id: int | None = None
        """The id of the message that the response created, which is then the original response."""

    @property
    def is_superseded(self) -> bool:
        """Whether another process with the same bot token responded first."""
        return self.error is not None and get_error_code(self.error) == calls.ALREADY_ACKNOWLEDGED

    @asynccontextmanager
    async def auto_defer(self) -> AsyncIterator[None]:
        """Ensure that the interaction is acknowledged, even if the `async with` block is slow.

        If no response has been started, defer `AUTO_DEFER_SECONDS` seconds after the interaction
        arrived, or when the block exits normally, whichever is first.
        """
        timer = self._loop.call_at(self._received_at + AUTO_DEFER_SECONDS, self.start_deferral)
        try:
            yield
        finally:
            timer.cancel()
        await self.acknowledge()

    def start_deferral(self) -> None:
        """Defer in the background, unless a response has been started."""
        if not self.is_started:
            self.is_started = True
            self._deferral = asyncio.create_task(self._run_deferral())

    async def acknowledge(self) -> None:
        """Wait for the initial response to finish, deferring first if none has been started.

        A failure is stored in `error` instead of being raised.
        """
        self.start_deferral()
        await self._finished.wait()

    async def require_token(self) -> None:
        """Call `acknowledge`, and raise `UnacknowledgedError` if the response failed."""
        await self.acknowledge()
        if self.error:
            raise UnacknowledgedError(repr(self.error))

    async def try_respond(
        self, rendered: RenderedMessage, *, update: bool, **options: Any
    ) -> discord.Message | None:
        """Send `rendered` as the initial response, and return the resulting message.

        With `update` it replaces the clicked message, and otherwise it is a new ephemeral message.
        Return None if it wasn't sent. The initial response has then finished, or has failed.
        """
        is_late = self._loop.time() - self._received_at >= AUTO_DEFER_SECONDS
        if self.is_started or is_late or (rendered.size and self._uploads.is_congested):
            await self.acknowledge()
            return None
        self.is_started = True
        message: discord.Message | None
        try:
            message = await self._send_response(rendered, update=update, **options)
        except Exception as error:  # the caller's next attempt classifies it, and may fall back
            message = await self._recover_by_deferral(error, update=update)
        finally:
            self._mark_finished()
        if message and not update:
            self.created_message_id = message.id
        return message

    async def _send_response(
        self, rendered: RenderedMessage, *, update: bool, **options: Any
    ) -> discord.Message:
        response, body = self._interaction.response, rendered.build_kwargs()
        with self._uploads.track_transfer(rendered.size):
            async with asyncio.timeout_at(self._received_at + RESPONSE_TIMEOUT_SECONDS):
                callback = await (
                    response.edit_message(**to_edit_kwargs(body) | options)
                    if update
                    else response.send_message(**body | options, ephemeral=True)
                )
        return cast(discord.Message, callback and callback.resource)

    async def _recover_by_deferral(
        self, error: Exception, *, update: bool
    ) -> discord.Message | None:
        """Defer the interaction after sending its initial response raised `error`.

        Return the new message if that response turns out to have created one, and otherwise None.
        With `update`, the response was an edit that is safe to repeat, so always return None. If
        the interaction can't be acknowledged, set `self.error`.
        """
        if get_error_code(error) in (calls.ALREADY_ACKNOWLEDGED, calls.UNKNOWN_INTERACTION):
            self.error = error
            return None
        log.warning("initial response failed, falling back to a deferral: error=%r", error)
        try:
            if await self._send_deferral(attempt_count=1) or update:
                return None
            message = await call_discord(self._interaction.original_response)
        except DELIVERY_ERRORS as next_error:
            self.error = next_error
            return None
        # Otherwise another process deferred, and this one's response was refused.
        return message if message.id != self._clicked_message_id else None

    async def _run_deferral(self) -> None:
        try:
            await self._send_deferral(attempt_count=0)
        except DELIVERY_ERRORS as error:
            self.error = error
        finally:
            self._mark_finished()

    async def _send_deferral(self, attempt_count: int) -> bool:
        """Defer the interaction. Return True, or False if an earlier attempt had succeeded.

        `attempt_count` is the number of responses that this process has already attempted. Any
        other failure is raised.
        """

        async def send_deferral() -> None:
            nonlocal attempt_count
            attempt_count += 1
            await self._interaction.response.defer(ephemeral=True)

        try:
            await call_discord(send_deferral)
        except discord.HTTPException as error:
            if error.code != calls.ALREADY_ACKNOWLEDGED or attempt_count == 1:
                raise
            return False
        return True

    def _mark_finished(self) -> None:
        self.elapsed_seconds = self._loop.time() - self._received_at
        self._finished.set()
