"""Changing a game session: each method applies one decision in one transaction."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial

from aiosqlite import Connection

from gentle_rain import members
from gentle_rain.base_service import BaseService
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import (
    Invoker,
    Permission,
    disambiguate_players,
)
from gentle_rain.sessions import attempts, repository, turns
from gentle_rain.sessions.finder import require_visible
from gentle_rain.sessions.models import (
    Choice,
    Confirmed,
    GameSession,
    SessionRef,
    SessionStatus,
)


class SessionService(BaseService):
    """Applies players' actions to games, such as joining, moving and passing, and saves the result.

    A method's `ref` is the game id and revision that the clicked button was made for. If `ref` is
    None, the method acts on the public game in the invoker's channel.
    """

    async def get_open_session(
        self, invoker: Invoker, ref: SessionRef | None = None
    ) -> GameSession:
        """Return the game in progress that `ref` identifies, even if `ref.revision` is out of date.

        If `ref` is None, use the public game in the invoker's channel. Raise `UserError` if the
        game is missing, has ended, or is not accessible to `invoker`.
        """
        async with self.database.acquire_writer() as db:
            return await _fetch_open_session(db, invoker, ref)

    async def get_session_to_show(self, invoker: Invoker, game_id: int) -> GameSession:
        """Return the game `game_id`, finished or not, so that it can be displayed to `invoker`.

        Raise `UserError` if `invoker` may not access the game from their channel. A player of a
        game in progress may access it from any channel, and a private game then moves to that
        channel.
        """
        async with self.database.acquire_writer() as db:
            session = await repository.fetch_session_by_id(db, game_id)
            if not (session and session.is_open and session.get_player(invoker.user_id)):
                return require_visible(session, invoker)
            if session.is_private:
                return await repository.move_private_session(db, invoker, session)
        return session

    async def join_session(
        self, invoker: Invoker, ref: SessionRef | None = None, *, confirmed: bool = False
    ) -> GameSession:
        decide = partial(turns.seat_player, now=self.clock(), confirmed=confirmed)
        return await self._update_session(
            invoker, ref, decide, exact=False, confirmed=Confirmed.NOTHING
        )

    async def leave_session(self, invoker: Invoker, ref: SessionRef | None = None) -> GameSession:
        return await self._update_session(
            invoker, ref, partial(turns.leave_session, confirmed=False), exact=False
        )

    async def pass_turn(self, invoker: Invoker, ref: SessionRef | None = None) -> GameSession:
        decide = partial(turns.pass_turn, now=self.clock())
        return await self._update_session(invoker, ref, decide, exact=False)

    async def play_move(
        self,
        invoker: Invoker,
        ref: SessionRef | None,
        choice: Choice | None,
        confirmed: Confirmed = Confirmed.NOTHING,
    ) -> GameSession:
        """Make the move `choice` for `invoker`, and return the updated game.

        `ref` identifies the game that the clicked button was made for, or is None for the channel's
        public game. `choice` is None if the user typed text that names no move. `confirmed` is the
        last confirmation prompt that the user accepted. Raise `UserError` if the move is not
        allowed or needs confirmation.
        """
        decide = partial(turns.play_move, requested=choice, now=self.clock(), confirmed=confirmed)
        return await self._update_session(invoker, ref, decide, confirmed=confirmed)

    async def suggest_move(self, invoker: Invoker, ref: SessionRef, choice: Choice) -> GameSession:
        decide = partial(turns.suggest_move, requested=choice, now=self.clock())
        return await self._update_session(invoker, ref, decide, confirmed=Confirmed.NOTHING)

    async def undo_turn(self, invoker: Invoker, ref: SessionRef | None) -> GameSession:
        return await self._update_session(invoker, ref, partial(turns.undo_turn, now=self.clock()))

    async def take_hint(
        self,
        invoker: Invoker,
        ref: SessionRef | None,
        *,
        confirmed: bool = False,
        dry_run: bool = False,
    ) -> GameSession:
        """Record that `invoker` took a hint, which makes a scored game unranked, and return the
        game.

        `ref` identifies the game, or is None for the channel's public game. Raise `UserError` if a
        hint is not allowed, or if the user has yet to accept losing the rank (`confirmed`). With
        `dry_run`, make these checks but record nothing.
        """

        def apply_hint(session: GameSession, player: int) -> GameSession:
            hinted = turns.take_hint(session, player, self.clock(), confirmed=confirmed)
            return session if dry_run else hinted

        return await self._update_session(invoker, ref, apply_hint)

    async def end_session(
        self, invoker: Invoker, ref: SessionRef | None, *, confirmed: bool = False
    ) -> GameSession:
        moderator = invoker.has_permission(Permission.MODERATE)
        decide = partial(
            turns.end_session, now=self.clock(), moderator=moderator, confirmed=confirmed
        )
        return await self._update_session(invoker, ref, decide, exact=False)

    async def _update_session(
        self,
        invoker: Invoker,
        ref: SessionRef | None,
        decide: Callable[[GameSession, int], GameSession],
        *,
        exact: bool = True,
        confirmed: Confirmed | None = None,
    ) -> GameSession:
        """Load a game, apply an action to it, save it, and return its new state.

        `ref` is the game id and revision of the clicked button, or None for the channel's public
        game. `decide` takes the game and the invoker's player id, and returns the new state. If
        `exact` is True, raise `UserError` when the button is out of date.

        Pass `confirmed` (the last prompt that the user accepted) for actions that count as playing,
        such as joining or moving. Those actions are checked against the limit of one ranked try per
        daily or challenge.
        """
        async with self.database.begin_transaction() as db:
            session = await _fetch_open_session(db, invoker, ref)
            if ref and exact and ref != session.ref:
                raise UserError(ErrorCode.STALE, session)
            return await _apply_decision(db, session, invoker, decide, confirmed, self.clock())

    async def end_channel_sessions(self, channel_id: int) -> None:
        """End the games in progress in the channel `channel_id` and its threads.

        A private game that is a user's one ranked try at a daily or challenge stays open, because
        the user can continue it in another channel.
        """
        condition = (
            "status = 'open' AND channel_id = :id OR status = 'open' AND games.parent_id = :id"
        )
        async with self.database.begin_transaction() as db:
            for session in await repository.fetch_sessions(db, condition, {"id": channel_id}):
                if not (
                    session.is_private
                    and session.config.shared_shuffle
                    and not session.config.practice
                ):
                    await repository.save_session(
                        db, session, turns.close_session(session, SessionStatus.ENDED)
                    )


async def _apply_decision(
    db: Connection,
    session: GameSession,
    invoker: Invoker,
    decide: Callable[[GameSession, int], GameSession],
    confirmed: Confirmed | None,
    now: datetime,
) -> GameSession:
    player = session.get_player(invoker.user_id)
    if player is None or (session.is_in_scope(invoker.channel_ref) and player.name != invoker.name):
        # Rolled back unless the session changes, so that a non-player is never stored.
        player = await members.upsert_player(db, invoker, now)
        session = replace(
            session, players=disambiguate_players({**session.players, player.id: player}.values())
        )
    is_first_attempt = confirmed is not None and await attempts.check_first_attempt(
        db, session, invoker, now
    )
    after = decide(session, player.id)
    if after == session:
        await db.rollback()
        return session
    if confirmed is not None:
        after = await attempts.record_first_tile(
            db, session, after, player.id, is_first_attempt, confirmed
        )
    await repository.save_session(db, session, after)
    return after


async def _fetch_open_session(
    db: Connection, invoker: Invoker, ref: SessionRef | None
) -> GameSession:
    if ref:
        session = require_visible(await repository.fetch_session_by_id(db, ref.game_id), invoker)
    elif latest := await repository.fetch_latest_session(db, invoker.channel_ref.channel_id):
        session = latest
    else:
        raise UserError(ErrorCode.NO_GAME)
    if not session.is_open:
        raise UserError(ErrorCode.GAME_CLOSED, session)
    return session
