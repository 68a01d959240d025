"""Responds to one interaction: the initial response, ephemeral replies and follow-ups."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
import discord

from bot.messaging import calls
from bot.messaging.calls import DELIVERY_ERRORS, call_discord
from bot.messaging.initial_response import InitialResponse
from bot.messaging.layout import RenderedMessage, to_edit_kwargs
from bot.messaging.message_spec import MessageSpec, PlainMessageSpec, has_files
from bot.messaging.message_token import MessageToken
from bot.messaging.sender import MessageSender

PLACEHOLDER = "🪷"


class InteractionResponder:
    """Sends the responses to one interaction.

    A reply edits the original response if that is ephemeral: a command's "thinking" message, or a
    clicked ephemeral message. After a click on a public message, a reply is a new message. Either
    kind of reply is sent as the initial response if that is still possible.
    """

    def __init__(self, interaction: discord.Interaction, sender: MessageSender) -> None:
        self._interaction = interaction
        self._sender = sender
        self._key = interaction.user.id, interaction.channel_id or 0
        message, channel = interaction.message, interaction.channel
        self.initial_response = InitialResponse(interaction, sender.uploads)
        self.clicked_token = (
            MessageToken(interaction, message.id, True, self.initial_response) if message else None
        )
        self.is_thinking = message is None
        """Whether the interaction is a command that has had no reply yet."""
        self.has_original = message is None or message.flags.ephemeral
        self._original_is_plain = None if message is None else not message.flags.components_v2
        """None until the "thinking" message is first edited, when either kind is allowed."""
        self._original_used = False
        self.size_limit = interaction.filesize_limit
        self.bot_permissions = interaction.app_permissions
        self.may_reopen = (
            isinstance(channel, discord.Thread) and channel.archived and not channel.locked
        )
        if message:
            sender.attachments.record_clicked(message)

    async def reject_interaction(self, text: str) -> None:
        """Send `text` as an ephemeral initial response, instead of deferring."""
        await call_discord(lambda: self._interaction.response.send_message(text, ephemeral=True))

    async def send_reply(
        self, spec: MessageSpec, *, temporary: bool = False, new_message: bool = False
    ) -> MessageToken:
        """Send `spec` as an ephemeral reply, and return a token that can edit or delete it.

        A `temporary` reply is deleted at the user's next temporary reply or next move. With
        `new_message`, the reply doesn't replace a clicked ephemeral message.
        """
        async with self._sender.acquire_upload_slot(spec):
            token, _ = await self._send_ephemeral(spec, new_message=new_message)
        if temporary:
            clicked_id = self.clicked_token and self.clicked_token.message_id
            previous_replies = self._pop_temporary(
                lambda reply: not (new_message and reply.message_id == clicked_id)
            )
            self._sender.temporary_replies.add_reply(self._key, token)
            await _delete_messages(*previous_replies)
        return token

    async def delete_reply(self, reply: MessageToken) -> None:
        """Delete the temporary ephemeral message `reply`, unless it has already been deleted."""
        await _delete_messages(*self._pop_temporary(lambda token: token is reply))

    async def post_ephemeral(self, spec: MessageSpec) -> tuple[MessageToken, discord.Message]:
        """Send `spec` as an ephemeral message that later replies won't overwrite.

        Return a token that can edit the message, and the message. If `spec` has attachments, the
        caller must hold an upload slot from `MessageSender.acquire_upload_slot`.
        """
        result = await self._send_ephemeral(spec, new_message=True)
        if result[0].is_original:
            self.has_original = False
        return result

    async def post_public(
        self, spec: MessageSpec, options: dict[str, Any]
    ) -> tuple[MessageToken, discord.Message]:
        """Send `spec` as a public follow-up, and return a token that can edit it, and the message.

        `options` are passed to `followup.send`. Discord may still make the message ephemeral. If
        `spec` has attachments, the caller must hold a slot from
        `MessageSender.acquire_upload_slot`.
        """
        self.initial_response.start_deferral()
        if self.is_thinking and self._original_is_plain is None:
            # Edit the ephemeral "thinking" message first, or the follow-up would replace it.
            await self._edit_original([PLACEHOLDER])
        return await self._send_followup(spec, **options)

    async def dismiss_original(self) -> None:
        """Delete the command's "thinking" placeholder, or the ephemeral reply that was clicked.

        Do nothing if this interaction has already edited that message into a new reply.
        """
        if self.has_original and not self._original_used:
            await self._delete_original()

    async def delete_temporary(self, *, own: bool = False) -> None:
        """Delete the temporary replies that earlier interactions sent to this user in this channel.

        With `own`, delete those that this interaction sent instead. A temporary reply is an
        ephemeral message that is deleted at the user's next move or next temporary reply.
        """
        interaction = self._interaction
        await _delete_messages(
            *self._pop_temporary(lambda reply: (reply.interaction is interaction) == own)
        )

    def _pop_temporary(self, predicate: Callable[[MessageToken], bool]) -> list[MessageToken]:
        return self._sender.temporary_replies.pop_replies(self._key, predicate)

    def _untrack_temporary(self, message_id: int) -> None:
        """Cancel the automatic deletion of the reply `message_id`, which has been reused or
        deleted.
        """
        self._pop_temporary(lambda token: token.message_id == message_id)

    async def _send_ephemeral(
        self, spec: MessageSpec, *, new_message: bool
    ) -> tuple[MessageToken, discord.Message]:
        if not (self.is_thinking or (self.has_original and not new_message)):
            return await self._send_followup(spec, ephemeral=True)
        # An edit can't switch a message between plain and Components V2.
        if self._original_is_plain in (None, isinstance(spec, PlainMessageSpec)):
            try:
                sent = await self._edit_original(spec)
            except discord.HTTPException as error:
                # The message may no longer exist: the first of two clicks can delete it.
                is_unavailable = error.code == calls.UNKNOWN_MESSAGE or error.status == 403
                if not (is_unavailable or (has_files(spec) and calls.is_attachment_error(error))):
                    raise
            else:
                self._original_used, self.is_thinking = True, False
                self._untrack_temporary(sent.id)
                return MessageToken(self._interaction, sent.id, is_original=True), sent
        self.initial_response.start_deferral()  # so that the token can delete the clicked message
        result = await self._send_followup(spec, ephemeral=True)
        if self._original_is_plain is None:  # the follow-up replaced the "thinking" message
            self.has_original = self.is_thinking = False
        else:
            await self._delete_original()
        return result

    async def _edit_original(self, spec: MessageSpec) -> discord.Message:
        def edit_original(body: dict[str, Any]) -> Awaitable[discord.Message]:
            return self._interaction.edit_original_response(**to_edit_kwargs(body))

        respond = partial(self._try_respond, update=self.clicked_token is not None)
        sent = await self._sender.send_message(
            edit_original, spec, self.size_limit, respond, allow_text_fallback=False
        )
        self._original_is_plain = isinstance(spec, PlainMessageSpec)
        return sent

    async def _delete_original(self) -> None:
        self.has_original = self.is_thinking = False
        if self.clicked_token:
            self._untrack_temporary(self.clicked_token.message_id)
        with suppress(*DELIVERY_ERRORS):
            await self.initial_response.require_token()
            await call_discord(self._interaction.delete_original_response)

    async def _send_followup(
        self, spec: MessageSpec, **options: Any
    ) -> tuple[MessageToken, discord.Message]:
        async def send_followup(body: dict[str, Any]) -> discord.WebhookMessage:
            try:
                return await self._interaction.followup.send(wait=True, **body, **options)
            except calls.NO_RESPONSE_ERRORS as error:
                if options.get("ephemeral") or isinstance(error, aiohttp.ClientConnectorError):
                    raise
                # A follow-up has no nonce, and a token can't look up a duplicate to delete it.
                raise calls.UnsafeRetryError(repr(error)) from error

        respond = partial(self._try_respond, update=False)
        sent = await self._sender.send_message(send_followup, spec, self.size_limit, respond)
        if is_original := sent.id == self.initial_response.created_message_id:
            self.has_original = False  # the token no longer refers to the clicked message
        return MessageToken(self._interaction, sent.id, is_original), sent

    async def _try_respond(self, rendered: RenderedMessage, update: bool) -> discord.Message | None:
        """Try to send `rendered` as the initial response, and return the resulting message.

        With `update`, it replaces the clicked message. Return None if the interaction was
        acknowledged without it, and raise `UnacknowledgedError` if the acknowledgement failed.
        """
        message = await self.initial_response.try_respond(rendered, update=update)
        await self.initial_response.require_token()
        return message


async def _delete_messages(*tokens: MessageToken) -> None:
    for token in tokens:
        with suppress(*DELIVERY_ERRORS):  # the user may have dismissed it
            await token.delete_message()
