"""Posts, edits and deletes messages in one channel, with a fixed order of fallbacks.

| Operation      | First choice                         | Fallback                |
| -------------- | ------------------------------------ | ----------------------- |
| post           | the bot token                        | the interaction's token |
| edit or delete | an interaction token for the message | the bot token           |

A follow-up is the fallback for a post because Discord shows it as a reply to the clicked message.
An interaction token is the first choice otherwise because it is exempt from the global rate limit.

An edit of the clicked message can be the interaction's initial response. Every other call waits for
that response first, and is not made if another process with the same bot token responded instead.
"""

import asyncio
import logging
import secrets
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import discord
from discord import AllowedMentions, Permissions

from bot.compat import get_global_wait, get_thread_permissions
from bot.messaging.calls import DELIVERY_ERRORS, UNKNOWN_MESSAGE, call_discord, is_rejection
from bot.messaging.initial_response import UnacknowledgedError
from bot.messaging.layout import RenderedMessage, to_edit_kwargs
from bot.messaging.message_spec import ImageAttachment, MessageSpec, PlainMessageSpec
from bot.messaging.message_token import MessageToken
from bot.messaging.responder import InteractionResponder
from bot.messaging.sender import DEFAULT_SIZE_LIMIT, MessageSender
from gentle_rain.participants import ChannelRef, ScopeKind

log = logging.getLogger(__name__)

PLAY_PERMISSIONS = Permissions(view_channel=True, send_messages=True, attach_files=True)
THREAD_PERMISSIONS = PLAY_PERMISSIONS | Permissions(
    create_public_threads=True, send_messages_in_threads=True
)
NO_MENTIONS = AllowedMentions.none()


@dataclass(frozen=True, slots=True)
class SentMessage:
    """The result of posting or editing a message."""

    message_id: int
    has_file: bool
    is_forced_ephemeral: bool = False
    """Whether Discord made the message ephemeral, although it was sent as public."""


class ChannelMessenger:
    """Posts, edits and deletes the bot's messages in one channel.

    It uses the bot token, or the interaction token of `responder` if one is given. With `private`,
    messages are ephemeral. To send attachments, the caller must hold an upload slot from
    `MessageSender.acquire_upload_slot`.
    """

    def __init__(
        self,
        sender: MessageSender,
        channel_ref: ChannelRef,
        responder: InteractionResponder | None = None,
        *,
        private: bool = False,
    ) -> None:
        self._sender = sender
        self.channel_ref = channel_ref
        self.responder = responder
        self._private = private
        self._size_limit = responder.size_limit if responder else DEFAULT_SIZE_LIMIT
        self._messageable = sender.client.get_partial_messageable(channel_ref.channel_id)
        guild = self._guild = sender.client.get_guild(channel_ref.scope_id)
        self._guild_channel = guild and guild.get_channel(
            channel_ref.parent_id or channel_ref.channel_id
        )
        is_voice = isinstance(self._guild_channel, discord.VoiceChannel | discord.StageChannel)
        self._required_permissions = (
            PLAY_PERMISSIONS | Permissions(connect=True) if is_voice else PLAY_PERMISSIONS
        )
        clicked_token = responder and responder.clicked_token
        self.tokens = {clicked_token.message_id: clicked_token} if clicked_token else {}

    @property
    def has_bot(self) -> bool:
        """Whether the channel is a DM with the bot, or is in a guild that has the bot."""
        return self._guild is not None or self.channel_ref.kind is ScopeKind.BOT_DM

    @property
    def is_archived(self) -> bool:
        """Whether the channel appears to be an archived thread, which a post would unarchive."""
        guild, channel_ref = self._guild, self.channel_ref
        may_be_archived = (
            self.responder.may_reopen if self.responder else bool(guild and channel_ref.parent_id)
        )
        # The guild's cache holds only active threads.
        return may_be_archived and not (guild and guild.get_thread(channel_ref.channel_id))

    @property
    def is_denied(self) -> bool:
        """Whether Discord recently denied the bot token access to this channel."""
        return self.channel_ref.channel_id in self._sender.denied

    @property
    def permissions(self) -> Permissions:
        """The bot's effective permissions in the channel, when it uses the bot token.

        In a thread, `send_messages` says whether the bot can send messages in that thread.
        """
        if self._private or self.is_denied:
            return Permissions.none()
        lacks_connect = self._required_permissions.connect and not self._granted_permissions.connect
        return (
            self._granted_permissions & ~Permissions(send_messages=True)
            if lacks_connect
            else self._granted_permissions
        )

    @cached_property
    def _granted_permissions(self) -> Permissions:
        channel_ref, guild, guild_channel = self.channel_ref, self._guild, self._guild_channel
        if guild is None:
            return PLAY_PERMISSIONS if self.has_bot else Permissions.none()
        if self.responder:
            permissions = self.responder.bot_permissions
        elif not (guild_channel and guild.me):
            return Permissions.none()
        elif channel_ref.parent_id:
            permissions = get_thread_permissions(guild_channel, guild.me)
        else:
            permissions = guild_channel.permissions_for(guild.me)
        permissions = (Permissions.all() if permissions.administrator else permissions) & (
            THREAD_PERMISSIONS | self._required_permissions
        )
        if channel_ref.parent_id:
            permissions.send_messages = permissions.send_messages_in_threads
        return permissions if permissions.view_channel else Permissions.none()

    @property
    def missing_permissions(self) -> Permissions:
        """The required permissions that the bot lacks, and that a moderator could grant."""
        is_grantable = self.channel_ref.is_guild and self.has_bot and not self._private
        granted = Permissions.none() if self.is_denied else self._granted_permissions
        return self._required_permissions & ~granted if is_grantable else Permissions.none()

    @property
    def can_post(self) -> bool:
        return self.responder is not None or self.permissions.send_messages

    def can_edit(self, message_id: int) -> bool:
        """Return whether the bot has an interaction token or the permissions to edit `message_id`.

        An edit with the bot token needs View Channel. During an interaction it needs Attach Files,
        because a follow-up with the image is better than an edit that loses the image.
        """
        can_edit_by_id = (
            self.permissions.attach_files if self.responder else self.permissions.view_channel
        )
        return can_edit_by_id or self._get_token(message_id) is not None

    @property
    def needs_token(self) -> bool:
        """Whether editing or deleting a message in this channel may need an interaction token.

        That is so if the bot lacks `PLAY_PERMISSIONS`, or during a global rate limit or IP block.
        """
        return not self.permissions >= PLAY_PERMISSIONS or get_global_wait(self._sender.client) > 0

    def start_deferral(self) -> None:
        """Defer the interaction in the background, unless there is none or it has a response."""
        if self.responder:
            self.responder.initial_response.start_deferral()

    def cache_token(self, message_id: int) -> None:
        """Keep the interaction token that can edit `message_id`, for use after this interaction.

        The token is kept only if the bot token might fail, for example because permissions are
        missing.
        """
        token = self.tokens.get(message_id)
        # In a private thread, only a successful send proves that the bot is a member.
        is_membership_unknown = token and not token.is_original and self.channel_ref.parent_id
        if token and token.is_usable and (is_membership_unknown or self.needs_token):
            self._sender.tokens.add_token(token)

    async def post_message(
        self,
        spec: MessageSpec,
        mentions: AllowedMentions = NO_MENTIONS,
        *,
        ping: bool = False,
        nonce: str | None = None,
    ) -> SentMessage:
        """Post `spec` as a new message, which is silent unless `ping` is set.

        Repeating a post with the same `nonce` returns the first message, if that still exists.
        """
        options = {"allowed_mentions": mentions, "silent": not ping}
        self.start_deferral()  # it overlaps the drawing
        if self.responder is None:
            return await self._send_as_bot(spec, nonce, options)
        if self.permissions >= PLAY_PERMISSIONS and not self._sender.rate_limiter.is_near_limit:
            try:
                return await self._send_as_bot(spec, nonce, options)
            except DELIVERY_ERRORS as error:
                if not is_rejection(error):
                    raise
                log.warning(
                    "channel.send failed, falling back to a follow-up: channel_id=%d error=%r",
                    self.channel_ref.channel_id,
                    error,
                )
        if self._private:
            token, message = await self.responder.post_ephemeral(spec)
        else:
            token, message = await self.responder.post_public(spec, options)
        self.tokens[message.id] = token
        return self._record_sent(
            message, is_forced_ephemeral=message.flags.ephemeral and not self._private
        )

    async def edit_message(
        self,
        message_id: int,
        spec: MessageSpec,
        mentions: AllowedMentions = NO_MENTIONS,
        *,
        keep_picture: bool = False,
        allow_text_fallback: bool = False,
    ) -> SentMessage:
        """Replace the contents of message `message_id` with `spec`.

        `spec` must have the message's existing format: a `PlainMessageSpec` for a plain message,
        and any other spec for Components V2. `keep_picture` keeps the current image instead of
        uploading one. With `allow_text_fallback`, attachments that Discord rejects are replaced by
        text.
        """

        # An edit must list the attachments to keep. If they aren't cached, upload them again.
        kept_attachments = (
            self._sender.attachments.get_attachments(message_id) if keep_picture else None
        )

        overrides: dict[str, Any] = {"allowed_mentions": mentions}
        if kept_attachments:
            overrides["attachments"] = kept_attachments
        first_token = self._get_token(message_id)
        click_response = first_token and first_token.initial_response
        if not click_response:
            self.start_deferral()  # it overlaps the drawing

        async def try_respond(rendered: RenderedMessage) -> discord.Message | None:
            if click_response and (
                message := await click_response.try_respond(rendered, update=True, **overrides)
            ):
                return message
            await self._wait_for_response()
            if first_token and not (self._get_token(message_id) or self.permissions.view_channel):
                raise UnacknowledgedError("no interaction token or bot access can edit the message")
            return None

        async def send_edit(body: dict[str, Any]) -> discord.Message:
            options = to_edit_kwargs(body) | overrides
            try:
                if token := self._get_token(message_id):
                    return await token.edit_message(options)
                message = self._messageable.get_partial_message(message_id)
                return await self._sender.call_as_bot(self.channel_ref, message.edit(**options))
            except (asyncio.CancelledError, *DELIVERY_ERRORS) as error:  # a timeout cancels it
                if not (body["files"] or is_rejection(error)):
                    self._sender.unconfirmed_edits.add(message_id)
                raise

        if kept_attachments:
            spec = PlainMessageSpec(
                block for block in spec if not isinstance(block, ImageAttachment)
            )
        else:  # if this edit gets no response, the next click restores the entry
            self._sender.attachments.discard_attachments(message_id)
        message = await self._sender.send_message(
            send_edit, spec, self._size_limit, try_respond, allow_text_fallback=allow_text_fallback
        )
        return self._record_sent(message)

    async def delete_message(self, message_id: int) -> None:
        """Delete message `message_id` with an interaction token, or else with the bot token.

        Do nothing if the bot has neither an interaction token nor View Channel, or if another bot
        process responded to the interaction.
        """
        try:
            await self._wait_for_response()
        except UnacknowledgedError:
            return
        if (token := self._get_token(message_id)) and token.initial_response:
            await token.initial_response.acknowledge()  # it may be another interaction's
        if token := self._get_token(message_id):
            await token.delete_message()
            self._sender.tokens.discard_token(message_id)
        elif self.permissions.view_channel:
            message = self._messageable.get_partial_message(message_id)
            await call_discord(lambda: self._sender.call_as_bot(self.channel_ref, message.delete()))

    async def _send_as_bot(
        self, spec: MessageSpec, nonce: str | None, options: dict[str, Any]
    ) -> SentMessage:
        send = partial(self._messageable.send, nonce=nonce or secrets.token_hex(10), **options)
        try:
            with self._sender.rate_limiter.track_send():
                message = await self._sender.send_message(
                    lambda body: self._sender.call_as_bot(self.channel_ref, send(**body)),
                    spec,
                    self._size_limit if self.permissions.attach_files else 0,
                    lambda _: self._wait_for_response(),
                    allow_text_fallback=self.responder is None,
                )
        except discord.HTTPException as error:
            if not (nonce and error.code == UNKNOWN_MESSAGE):
                raise
            # The message that had this nonce has been deleted.
            return await self._send_as_bot(spec, None, options)
        return self._record_sent(message)

    def _record_sent(
        self, message: discord.Message, *, is_forced_ephemeral: bool = False
    ) -> SentMessage:
        self._sender.attachments.record_sent(message)
        return SentMessage(message.id, bool(message.attachments), is_forced_ephemeral)

    def _get_token(self, message_id: int) -> MessageToken | None:
        tokens = self.tokens.get(message_id), self._sender.tokens.get_token(message_id)
        return next((token for token in tokens if token and token.is_usable), None)

    async def _wait_for_response(self) -> None:
        """Wait for the interaction's initial response, deferring if none has been started.

        Raise `UnacknowledgedError` if another bot process responded first. Do nothing if there is
        no interaction.
        """
        if self.responder:
            await self.responder.initial_response.acknowledge()
            if self.responder.initial_response.is_superseded:
                raise UnacknowledgedError("another process responded to the interaction")
