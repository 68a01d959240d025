"""Read-only queries for game sessions."""

from datetime import datetime, timedelta

from gentle_rain.base_service import BaseService
from gentle_rain.database.connection import execute_sql
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import (
    ChannelRef,
    Invoker,
    ScopeKind,
)
from gentle_rain.sessions import repository, turns
from gentle_rain.sessions.kinds import GameKind, Seating
from gentle_rain.sessions.models import (
    GameSession,
)

EXPIRED_LISTING_PERIOD = timedelta(days=1)
"""How long an expired daily is still offered."""


class SessionFinder(BaseService):
    """Finds sessions by id, message, user or channel, without changing them."""

    async def get_session(self, game_id: int) -> GameSession | None:
        async with self.database.acquire_writer() as db:
            return await repository.fetch_session_by_id(db, game_id)

    async def get_session_by_invitation(self, invoker: Invoker, invitation_id: int) -> GameSession:
        """Return the game played in the thread that was created from the message `invitation_id`.

        Raise `UserError` if there is no such game, or if `invoker` may not access it.
        """
        async with self.database.acquire_writer() as db:
            return require_visible(
                await repository.fetch_session(db, "invitation_id = :id", id=invitation_id), invoker
            )

    async def is_private_game_message(self, message_id: int) -> bool:
        sql = "SELECT 1 FROM games WHERE who = 'private' AND message_id = ?"
        async with self.database.acquire_writer() as db:
            return bool(await execute_sql(db, sql, (message_id,)))

    async def list_open_sessions(
        self, invoker: Invoker, grace: timedelta = timedelta()
    ) -> list[GameSession]:
        """Return the invoker's games in progress, starting with those where it is their turn.

        In the DM with the bot, list games from every guild and DM. Anywhere else, list only the
        current guild's or DM's games. A private daily game is omitted once `grace` has passed since
        its ranking deadline.
        """
        is_all_scopes = invoker.channel_ref.kind is ScopeKind.BOT_DM
        scope_id = None if is_all_scopes else invoker.channel_ref.scope_id
        sessions = await repository.fetch_user_sessions(
            self.database.reader, invoker.user_id, scope_id
        )

        def get_sort_key(session: GameSession) -> tuple[bool, bool, datetime]:
            is_invokers_turn = (
                session.current_player is not None
                and session.current_player.user_id == invoker.user_id
            )
            return not is_invokers_turn, len(session.turn_order.seats) < 2, session.moved_at

        unexpired = (
            session
            for session in sessions
            if not (session.is_private and session.config.has_expired(self.clock() - grace))
        )
        return sorted(unexpired, key=get_sort_key)

    async def find_candidate_sessions(self, invoker: Invoker) -> list[GameSession]:
        """Return the games in progress that the invoker's slash command could refer to.

        The channel's public game comes first, followed by the invoker's private games from any
        channel. The public game is omitted if it is another user's solo game and the invoker has a
        private game. A private daily that recently passed its deadline is included, because its
        buttons still work.
        """
        private_sessions = [
            session
            for session in await self.list_open_sessions(invoker, EXPIRED_LISTING_PERIOD)
            if session.is_private
        ]
        public_session = await repository.fetch_open_session(
            self.database.reader, invoker.channel_ref.channel_id
        )
        if public_session is None or (
            private_sessions
            and public_session.config.seating.is_solo
            and not public_session.is_seated(invoker.user_id)
        ):
            return private_sessions
        return [public_session, *private_sessions]

    async def list_channel_sessions(self, channel_ref: ChannelRef) -> list[GameSession]:
        """Return the public games in progress in the channel `channel_ref`, and then in its
        threads.
        """
        channel_session = await repository.fetch_open_session(
            self.database.reader, channel_ref.channel_id
        )
        thread_sessions = await repository.fetch_thread_sessions(
            self.database.reader, channel_ref.channel_id
        )
        return [channel_session, *thread_sessions] if channel_session else thread_sessions

    async def list_joinable_sessions(self, channel_ref: ChannelRef) -> list[GameSession]:
        """Return the games that a user could be offered to join in `channel_ref` and its threads.

        These are the public, scored games in progress whose players take turns. Dailies,
        challenges, practice games, games that used a hint, and games that meet the idle timeout of
        `turns.is_abandoned` are omitted.
        """
        return [
            session
            for session in await self.list_channel_sessions(channel_ref)
            if session.config.kind is GameKind.ORDINARY and session.config.seating is Seating.TURNS
            if not (session.hinted or turns.is_abandoned(session, self.clock()))
        ]


def require_visible(session: GameSession | None, invoker: Invoker) -> GameSession:
    """Return `session` if `invoker` may access it. Otherwise raise `UserError`.

    A private session is accessible only to its starter. A public session is accessible only from
    its channel, or from the parent channel of its thread.
    """
    if session and session.is_private and session.starting_player.user_id == invoker.user_id:
        return session
    if (
        session
        and not session.is_private
        and session.channel_ref.is_within(invoker.channel_ref.channel_id)
    ):
        return session
    owner = session.starting_player if session and session.is_private else None
    raise UserError(ErrorCode.UNKNOWN_GAME, owner=owner)
