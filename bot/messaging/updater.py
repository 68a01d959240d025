"""Runs one task for each session, which makes the game message show the latest state.

Clicks, commands and jobs only send requests to that task. Pending requests are merged.
"""

import asyncio
import hashlib
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import discord
from cachetools import LRUCache, TTLCache

from bot.messaging import calls
from bot.messaging.caches import MAX_CACHE_ENTRIES
from bot.messaging.calls import DELIVERY_ERRORS, get_error_code, is_rejection
from bot.messaging.channel import ChannelMessenger, SentMessage
from bot.messaging.message_spec import MessageSpec, PlainMessageSpec
from bot.messaging.plan import Update, UpdatePlan, UpdateRequest, plan_update
from bot.messaging.sender import MessageSender
from bot.runtime.monitoring import NullMetrics
from bot.runtime.tasks import TaskRegistry
from gentle_rain.database.connection import StorageError
from gentle_rain.sessions.finder import SessionFinder
from gentle_rain.sessions.message_state import MessageStateService
from gentle_rain.sessions.models import GameSession
from gentle_rain.sessions.service import SessionService

log = logging.getLogger(__name__)

SUGGESTION_EDIT_INTERVAL_SECONDS = 1.0
"""The minimum time between edits for move suggestions, to stay within a channel's rate limit."""


@dataclass(frozen=True, slots=True)
class GameMessage:
    """The contents of a game message. `on_shown` runs in the background after it is sent."""

    spec: MessageSpec
    pending_details: asyncio.Future[Any] | None = None
    """Completes when a slow detail, such as par, is ready. The message is then refreshed."""
    on_shown: Callable[[], Coroutine[Any, Any, None]] | None = None


@dataclass(eq=False)
class MessageSendError(Exception):
    """The session is stored, but its game message could not be sent."""

    session: GameSession


class ForcedEphemeralError(MessageSendError):
    """Discord made a new public game's message ephemeral, so only its invoker could see it."""


@dataclass
class GameMessageUpdater:
    """Keeps each game's Discord message up to date, running one update at a time for each game."""

    session_finder: SessionFinder
    session_service: SessionService
    message_state_service: MessageStateService
    build_message: Callable[[GameSession, UpdateRequest, UpdatePlan], Awaitable[GameMessage]]
    sender: MessageSender
    tasks: TaskRegistry
    metrics: NullMetrics

    def __post_init__(self) -> None:
        self._pending: dict[int, UpdateRequest | None] = {}
        """By session id, for each running task: the next request, or None."""
        self._suggestions_due: TTLCache[int, float] = TTLCache(
            10_000, 2 * SUGGESTION_EDIT_INTERVAL_SECONDS
        )
        self._failed_deletes = LRUCache[int, dict[int, ChannelMessenger]](MAX_CACHE_ENTRIES)
        """By session id: the ids of messages whose deletion failed, each with its messenger."""

    def is_busy(self, session: GameSession) -> bool:
        """Return whether the game message of `session` is being updated."""
        return session.id in self._pending

    def has_work(self, session: GameSession, request: UpdateRequest) -> bool:
        """Return whether `request` would edit, post or delete a message of `session`."""
        plan = self._build_plan(session, request)
        return bool(plan.edit or plan.may_post or plan.replaces or request.channel.is_archived)

    async def update_message(self, session: GameSession, request: UpdateRequest) -> GameSession:
        """Edit or post the Discord message of `session` as `request` asks, and wait for the result.

        Return the session that the message now shows, which may be newer than `session`. Raise
        `MessageSendError` if the message can't be sent, or `StorageError` if the session can't be
        read.
        """
        future = asyncio.Future[GameSession]()
        request.revision, request.futures = session.revision, [future]
        if not self.is_busy(session):
            self._pending[session.id] = None
            self.tasks.spawn_task(self._process_requests(session, request))
        elif older := self._pending[session.id]:
            older.merge_request(request)
        else:
            self._pending[session.id] = request
        return await future

    async def try_update_message(self, session: GameSession, request: UpdateRequest) -> GameSession:
        """Call `update_message`, but log a failure and return `session` instead of raising.

        Use this if there is no user to notify. The next interaction syncs the message.
        """
        try:
            return await self.update_message(session, request)
        except (MessageSendError, StorageError) as error:
            self.metrics.record_error("store" if isinstance(error, StorageError) else "discord")
            log.warning(
                "game message update failed: session_id=%d error=%r",
                session.id,
                error.__cause__ or error,
            )
            return session

    async def show_suggestions(self, session: GameSession, request: UpdateRequest) -> None:
        """Edit the Discord message of `session` to show the moves that teammates have suggested.

        These edits are batched, so a game gets at most one every
        `SUGGESTION_EDIT_INTERVAL_SECONDS`.
        """
        now, last_due = time.monotonic(), self._suggestions_due.get(session.id, 0)
        if last_due <= now:  # otherwise a scheduled edit will show this suggestion too
            due = self._suggestions_due[session.id] = max(
                now, last_due + SUGGESTION_EDIT_INTERVAL_SECONDS
            )
            await asyncio.sleep(due - now)
            await self.try_update_message(session, request)

    async def retry_deletes(self) -> None:
        """Retry the failed deletions of stale game messages."""
        for session_id in list(self._failed_deletes):
            await self.sender.wait_for_background_slot()
            if session_id not in self._pending:
                await self._delete_messages(session_id, {})

    async def _process_requests(self, session: GameSession, request: UpdateRequest | None) -> None:
        while request:
            try:
                session = await self._reload_session(session)
                outcome: GameSession | Exception = await self._apply_request(session, request)
            except Exception as error:
                outcome = error
            for future in filter(lambda future: not future.done(), request.futures):
                if isinstance(outcome, GameSession):
                    future.set_result(outcome)
                else:
                    future.set_exception(outcome)
            request, self._pending[session.id] = self._pending[session.id], None
        del self._pending[session.id]

    async def _reload_session(self, session: GameSession) -> GameSession:
        return await self.session_finder.get_session(session.id) or session

    def _build_plan(self, session: GameSession, request: UpdateRequest) -> UpdatePlan:
        return plan_update(
            session, request, self.session_service.clock(), self.sender.unconfirmed_edits
        )

    async def _apply_request(self, session: GameSession, request: UpdateRequest) -> GameSession:
        is_open_and_public = session.is_open and not session.is_private
        if is_open_and_public and Update.SYNC in request.update and request.channel.is_archived:
            request.update |= Update.SHOW
        plan = self._build_plan(session, request)
        if session.message:  # a later request may need the token, even if this one fails
            request.channel.cache_token(session.message.message_id)
        if not (plan.edit or plan.may_post):
            await self._delete_messages(session.id, dict.fromkeys(plan.replaces, request.channel))
            return session
        if request.update is Update.SYNC and not session.is_message_current:
            log.info("syncing stale game message: session_id=%d", session.id)

        is_text_only = plan.keeps_picture and not plan.repost
        if plan.repost or not (is_text_only or self.sender.uploads.has_free_slot):
            request.channel.start_deferral()
        game_message = await self.build_message(session, request, plan)
        async with (
            nullcontext(False)
            if is_text_only
            else self.sender.uploads.acquire_slot() as had_to_wait
        ):
            if had_to_wait and (newest := await self._reload_session(session)) != session:
                if newer := self._pending[session.id]:
                    self._pending[session.id] = None
                    request.merge_request(newer)
                    newest = await self._reload_session(session)
                session, plan = newest, self._build_plan(newest, request)
                game_message = await self.build_message(session, request, plan)
            sent = await self._send_message(
                session, request.channel, plan, PlainMessageSpec(game_message.spec)
            )
        if sent is None:
            return session

        channel = request.channel
        channel.cache_token(sent.message_id)
        if plan.may_post or not plan.pings:  # the turn timeout starts only after the ping
            session = await self._save_message_state(session, sent, plan)
        await self._delete_messages(
            session.id, dict.fromkeys(plan.replaces, channel), sent.message_id
        )
        if game_message.on_shown:
            self.tasks.spawn_task(game_message.on_shown())
        if game_message.pending_details and request.update is not Update.REFRESH:
            refresh = UpdateRequest(Update.REFRESH, channel, language=request.language)
            self.tasks.spawn_task(
                self._refresh_when_ready(game_message.pending_details, session, refresh)
            )
        return session

    async def _send_message(
        self,
        session: GameSession,
        channel: ChannelMessenger,
        plan: UpdatePlan,
        spec: PlainMessageSpec,
    ) -> SentMessage | None:
        """Edit or post the Discord message of `session` with `spec`, as `plan` specifies.

        Return the message that now shows the game, or None if `plan` allows no send, Discord made
        the post ephemeral, or a finished game's channel is deleted. Raise `MessageSendError` if
        sending fails, or if a new game's first post is made ephemeral.
        """
        mentions = _build_allowed_mentions(plan.mentioned)

        def edit_message(message_id: int) -> Awaitable[SentMessage]:
            options = {"keep_picture": plan.keeps_picture, "allow_text_fallback": not plan.may_post}
            return channel.edit_message(message_id, spec, mentions, **options)

        try:
            if plan.edit and not plan.repost:
                try:
                    return await edit_message(plan.edit)
                except DELIVERY_ERRORS as error:
                    # After a timeout, another call would only add to the load that caused it.
                    if not (plan.may_post and is_rejection(error)):
                        raise
                    self._log_failure("edit", error)
            if not plan.may_post:
                return None
            post_mentions = _build_allowed_mentions(
                user_id for user_id in plan.mentioned if user_id not in plan.already_notified
            )
            try:
                sent = await channel.post_message(
                    spec, post_mentions, ping=bool(plan.pings), nonce=_build_nonce(session)
                )
            except calls.UnsafeRetryError as error:
                if not (plan.edit and plan.repost):
                    raise
                self._log_failure("post", error)
                # If the post did succeed, a click on it deletes the edited message.
                return await edit_message(plan.edit)
            if not sent.is_forced_ephemeral:
                if plan.already_notified:  # an edit adds their mentions without notifying them
                    try:
                        await channel.edit_message(
                            sent.message_id, spec, mentions, keep_picture=True
                        )
                    except DELIVERY_ERRORS as error:
                        self._log_failure("edit", error)
                return sent
            if session.message is None and not session.moved_by:
                await self._delete_messages(session.id, {sent.message_id: channel})
                raise ForcedEphemeralError(session)
            if plan.edit and plan.repost:
                edited = await edit_message(plan.edit)
                await self._delete_messages(session.id, {sent.message_id: channel}, plan.edit)
                return edited
        except DELIVERY_ERRORS as error:
            if get_error_code(error) == calls.UNKNOWN_CHANNEL:
                await self.session_service.end_channel_sessions(session.channel_ref.channel_id)
                if not session.is_open:  # synced from a deleted thread's invitation
                    return None
            raise MessageSendError(session) from error
        return None

    async def _refresh_when_ready(
        self, pending_detail: asyncio.Future[Any], session: GameSession, refresh: UpdateRequest
    ) -> None:
        await asyncio.wait([pending_detail])
        await self.try_update_message(session, refresh)

    async def _save_message_state(
        self, session: GameSession, sent: SentMessage, plan: UpdatePlan
    ) -> GameSession:
        try:
            return await self.message_state_service.save_message_state(
                session,
                sent.message_id,
                has_picture=sent.has_file,
                pinged=session.turn_order.current_player_id in plan.pings,
            )
        except StorageError as error:
            # The buttons still work, and a later click restores the message state.
            self.metrics.record_error("store")
            log.error("message state not saved: session_id=%d error=%r", session.id, error)
            return session

    async def _delete_messages(
        self, session_id: int, messengers: dict[int, ChannelMessenger], keep_id: int = 0
    ) -> None:
        """Delete a game's outdated messages, including those whose deletion failed earlier.

        `messengers` maps each message id to the messenger that can delete it. The message `keep_id`
        is never deleted. A transient failure is retried later. A deletion that Discord rejects is
        retried only when a user clicks that message.
        """
        messengers = self._failed_deletes.pop(session_id, {}) | messengers
        messengers.pop(keep_id, None)
        for message_id, channel in reversed(list(messengers.items())):
            try:
                await channel.delete_message(message_id)
            except DELIVERY_ERRORS as error:
                self._log_failure("delete", error)
                if isinstance(error, discord.RateLimited) or not is_rejection(error):
                    self._failed_deletes.setdefault(session_id, {}).update(messengers)
                    return  # each remaining deletion could take as long to fail
            del messengers[message_id]

    def _log_failure(self, call: str, error: Exception) -> None:
        if get_error_code(error) != calls.UNKNOWN_MESSAGE:
            self.metrics.record_error("discord")
            log.warning("Discord call failed: call=%s error=%r", call, error)


def _build_allowed_mentions(user_ids: Iterable[int]) -> discord.AllowedMentions:
    return discord.AllowedMentions(users=[*map(discord.Object, user_ids)] or False)


def _build_nonce(session: GameSession) -> str:
    """Return the nonce for posting the message of `session`, which lets Discord drop duplicates.

    Retries of one post get the same nonce, and different posts get different nonces.
    """
    replaced_id = session.message.message_id if session.message else 0
    key = f"{session.channel_ref.channel_id} {session.id} {session.revision} {replaced_id}"
    return hashlib.sha256(key.encode()).hexdigest()[:24]
