"""`Context`, the argument that every interaction handler receives."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

import discord

from bot.compat import get_last_message_id
from bot.interactions.permissions import build_invoker, format_missing_permissions
from bot.locales.catalogues import get_localizer
from bot.locales.localizer import Localizer
from bot.locales.markup import format_relative_time
from bot.messaging.calls import DELIVERY_ERRORS
from bot.messaging.channel import ChannelMessenger
from bot.messaging.message_spec import MessageSpec
from bot.messaging.message_token import MessageToken
from bot.messaging.plan import ClickedMessage, Update, UpdateRequest
from bot.messaging.responder import InteractionResponder
from gentle_rain.database.connection import StorageError
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.sessions.models import GameSession, SessionRef

if TYPE_CHECKING:
    from bot.bot import GentleRainBot

log = logging.getLogger(__name__)

SLOW_NOTICE_SECONDS = 12
"""The delay after which a click with no visible result gets a slow-connection notice."""
SYNC_TIMEOUT_SECONDS = 8
"""The timeout for syncing a stale game message before an error reply is sent."""


def build_thread_closed_message(t: Localizer, *, locked: bool) -> MessageSpec:
    """Return a reply saying that the thread is locked or, if `locked` is false, archived."""
    if locked:
        return [t("This thread is locked, and the game is kept. Ask a moderator to unlock it.")]
    return [t("This thread is archived, and the game is kept. Write in it to open it again.")]


class Context:
    """The state of one interaction, which is passed to every command and button handler.

    It holds the invoking user, their localizer and the responder, and has methods that send replies
    and update a game's message.
    """

    def __init__(
        self, bot: GentleRainBot, interaction: discord.Interaction, ref: SessionRef | None = None
    ) -> None:
        self.bot = bot
        self.invoker = build_invoker(interaction)
        self.t = get_localizer(self.invoker.language)
        """The localizer for ephemeral replies."""
        self.discord_language = self.invoker.language
        """The invoker's Discord locale, even if their preferences select another language."""
        self.discord_channel = interaction.channel
        self.ref = ref
        """The session and revision in the clicked component's custom id."""
        message = interaction.message
        self.is_command = message is None
        self.clicked_message_id = message.id if message else None
        self._clicked_is_ephemeral = message is not None and message.flags.ephemeral
        self.on_page = self._clicked_is_ephemeral
        """Whether the click was on an ephemeral page, which a reply replaces.

        The value is final only after `load_state`.
        """
        self._last_message_id = get_last_message_id(interaction)
        self._clicked = None
        if message and ref:
            from_select = "values" in (interaction.data or {})
            self._clicked = ClickedMessage(message.id, ref.revision, bot.clock(), from_select)
        self.responder = InteractionResponder(interaction, bot.sender)
        self.send_reply = self.responder.send_reply
        interaction.message = None  # saves memory, as the interaction may be kept for its token

    async def load_state(self) -> None:
        """Load the parts of the context that need the database.

        Apply the invoker's preferred language. If the clicked ephemeral message is a private game's
        own message, clear `on_page`, so that replies don't overwrite it.
        """
        preferred_language = (
            await self.bot.preference_service.get_preferences(self.invoker.user_id)
        ).language
        if preferred_language:
            self.invoker = replace(self.invoker, language=preferred_language)
            self.t = get_localizer(preferred_language)
        # Every ephemeral message is a page, except a private game's current game message.
        if (
            self.on_page
            and self.clicked_message_id
            and await self.bot.session_finder.is_private_game_message(self.clicked_message_id)
        ):
            self.on_page = self.responder.has_original = False

    async def defer_response(self) -> None:
        """Defer the interaction, unless it already has an initial response.

        Raise `UnacknowledgedError` if the deferral or that earlier response failed. An `auto_defer`
        handler calls this before it makes any change other than playing a move.
        """
        await self.responder.initial_response.require_token()

    async def get_public_localizer(self) -> Localizer:
        """Return the localizer for a public message in the invoker's channel.

        It uses the first language that is set: the `language` setting, the guild's locale, or the
        invoker's language.
        """
        settings = await self.bot.settings_service.get_settings(self.invoker.channel_ref.scope_id)
        return get_localizer(
            settings.language or self.invoker.guild_language or self.invoker.language
        )

    def check_cooldown(self, cooldown_key: str) -> None:
        """Count one use of the action `cooldown_key` by the invoker.

        Raise `UserError` if they have exceeded that action's rate limit.
        """
        if seconds := self.bot.cooldowns.record_use(self.invoker.user_id, cooldown_key):
            retry_time = format_relative_time(self.bot.clock() + timedelta(seconds=seconds))
            text = self.t("That was a little fast. Try again {when}.", when=retry_time)
            raise UserError(ErrorCode.TOO_OFTEN, reply=[text], new_message=True)

    def require_open_channel(self) -> None:
        """Raise `UserError` if the interaction is in a locked thread.

        An archived thread is allowed, because posting in it unarchives it.
        """
        if isinstance(self.discord_channel, discord.Thread) and self.discord_channel.locked:
            raise UserError(
                ErrorCode.THREAD_CLOSED, reply=build_thread_closed_message(self.t, locked=True)
            )

    def get_messenger(self, session: GameSession | None = None) -> ChannelMessenger:
        """Return a `ChannelMessenger` for the channel where the message of `session` belongs.

        For a public game, that is the game's channel. For a private game, or if `session` is None,
        it is the invoker's channel.
        """
        channel_ref, private = self.invoker.channel_ref, session is not None and session.is_private
        if session and not private and session.channel_ref.channel_id != channel_ref.channel_id:
            return ChannelMessenger(self.bot.sender, session.channel_ref)
        return ChannelMessenger(self.bot.sender, channel_ref, self.responder, private=private)

    def build_update_request(self, session: GameSession, update: Update) -> UpdateRequest:
        """Return a request to apply the kind of `update` to the message of `session`.

        The request includes the clicked message if that is one of this game's messages. A public
        message is never included for a private game.
        """
        clicked_same_session = self.ref and self.ref.game_id == session.id and not self.on_page
        # A session that has become private must never be rendered into its former public message.
        would_expose = session.is_private and not self._clicked_is_ephemeral
        clicked = self._clicked if clicked_same_session and not would_expose else None
        is_same_channel = session.channel_ref.channel_id == self.invoker.channel_ref.channel_id
        return UpdateRequest(
            update,
            self.get_messenger(session),
            self.invoker.user_id,
            self.invoker.language,
            clicked,
            self._last_message_id if is_same_channel else None,
        )

    async def show_session(
        self,
        session: GameSession,
        update: Update = Update.CHANGE,
        reply: MessageSpec | None = None,
    ) -> GameSession:
        """Edit or post the message of `session`, and return the session as that message shows it.

        `session` must already be saved. `update` is the kind of update, and `reply` is an optional
        ephemeral reply to the invoker.

        Afterwards, delete the clicked ephemeral reply or the "thinking" placeholder, unless `reply`
        replaced it. Also delete the invoker's earlier temporary replies.
        """
        # A command's reply is sent first, so that the game message appears below it.
        reply_first = self.is_command and not session.is_private
        if reply and reply_first:
            await self._try_send_reply(reply)
        if self.is_command and session.is_private:  # its last message may have been dismissed
            update |= Update.REPOST
        request = self.build_update_request(session, update)
        if update is Update.SHOW and request.channel.responder is None:
            request.new_thread_member_ids = (self.invoker.user_id,)
        async with self._notify_if_slow():
            session = await self.bot.updater.update_message(session, request)
        await self._warn_missing_permissions(session, request.channel)
        if reply and not reply_first:
            await self._try_send_reply(reply)
        await self.responder.dismiss_original()
        await self.responder.delete_temporary()
        return session

    async def show_page(self, session: GameSession, spec: MessageSpec) -> None:
        """Send `spec` as an ephemeral reply, then update the Discord message of `session` if stale.

        The reply is deleted at the invoker's next move or next temporary reply.
        """
        request = self.build_update_request(session, Update.SYNC)
        # If the initial response is a new message, the token can't reach the clicked message.
        if request.clicked and (
            request.channel.needs_token or self.bot.updater.has_work(session, request)
        ):
            request.channel.start_deferral()
        await self.send_reply(spec, temporary=True)
        await self.sync_message(session)

    async def sync_message(self, session: GameSession) -> None:
        """Update the Discord message of `session` if it doesn't show the game's latest state.

        Do nothing if an update of that message is already in progress.
        """
        if not self.bot.updater.is_busy(session):
            await self.bot.updater.try_update_message(
                session, self.build_update_request(session, Update.SYNC)
            )

    async def wait_for_sync(self, session: GameSession) -> GameSession:
        """Bring the message of `session` up to date, and return the session with its current
        message id.

        Call this before linking to the message. If the update takes longer than
        `SYNC_TIMEOUT_SECONDS`, return `session` unchanged.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(SYNC_TIMEOUT_SECONDS):
                return await self.bot.updater.update_message(
                    session, self.build_update_request(session, Update.SYNC)
                )
        return session

    async def _try_send_reply(self, spec: MessageSpec) -> None:
        """Send `spec` as a temporary ephemeral reply, and log a delivery error instead of raising
        it.

        Raising would stop the game's own message from being posted, or wrongly report that message
        as lost.
        """
        try:
            await self.send_reply(spec, temporary=True)
        except DELIVERY_ERRORS as error:
            self.bot.metrics.record_error("discord")
            log.warning("Discord call failed: call=reply error=%r", error)

    async def _warn_missing_permissions(
        self, session: GameSession, channel: ChannelMessenger
    ) -> None:
        with suppress(*DELIVERY_ERRORS, StorageError):
            if (
                channel.missing_permissions.value
                and await self.bot.message_state_service.claim_warning(session)
            ):
                await self.send_reply(
                    [format_missing_permissions(self.t, channel)], new_message=True
                )

    @asynccontextmanager
    async def _notify_if_slow(self) -> AsyncIterator[None]:
        """Send the invoker a notice if the `async with` block runs longer than
        `SLOW_NOTICE_SECONDS`.

        The notice is deleted when the block exits.
        """
        notice_tasks: list[asyncio.Task[MessageToken | None]] = []
        timer = asyncio.get_running_loop().call_later(
            SLOW_NOTICE_SECONDS,
            lambda: notice_tasks.append(self.bot.tasks.spawn_task(self._send_slow_notice())),
        )
        try:
            yield
        finally:
            timer.cancel()
            if notice_tasks and (notice := await notice_tasks[0]):
                await self.responder.delete_reply(notice)

    async def _send_slow_notice(self) -> MessageToken | None:
        if not self.is_command:  # a command shows "thinking" meanwhile
            text = self.t("The connection is slow. The game is saved, and the lake is on its way.")
            with suppress(*DELIVERY_ERRORS):
                return await self.send_reply([text], temporary=True, new_message=True)
        return None
