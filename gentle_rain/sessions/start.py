"""Starts games: checks permissions, deals the shuffle, and resolves conflicting sessions."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from aiosqlite import Connection

from gentle_rain import members
from gentle_rain.base_service import BaseService
from gentle_rain.database.connection import execute_sql, to_ms
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.game.players import shuffle_deck
from gentle_rain.participants import ChannelRef, Invoker
from gentle_rain.sessions import attempts, history, repository, turns
from gentle_rain.sessions.kinds import Deal, Mode, Seating, StartRequest
from gentle_rain.sessions.models import EventKind, GameSession, Seat, SessionStatus
from gentle_rain.sessions.repository import INVOKER_PLAYER_SQL, build_invoker_params
from gentle_rain.settings import fetch_settings, require_channel_allowed

Shuffler = Callable[[], tuple[int, ...]]


def generate_secure_shuffle() -> tuple[int, ...]:
    return shuffle_deck(secrets.SystemRandom())


@dataclass(frozen=True, slots=True)
class StartResult:
    """The game that was started or resumed, and any other games that were changed to make room."""

    session: GameSession
    """The new session, or the requested game if the invoker already had it open in private."""
    replaced: GameSession | None = None
    expired: bool = False
    """Whether an earlier day's private daily was ended."""
    made_private: GameSession | None = None
    """The idle solo session that was made private, in its last public state."""


@dataclass(frozen=True)
class StartService(BaseService):
    """Starts new games.

    `shuffler` returns a random tile order, for games that are not a daily, a challenge or a replay.
    """

    shuffler: Shuffler

    async def start_session(
        self, invoker: Invoker, request: StartRequest, invitation_id: int | None = None
    ) -> StartResult:
        """Start the game `request`, or resume the invoker's matching private game.

        Pass `invitation_id`, the id of the thread's starter message, if the channel is a thread
        created for `invoker`. An unplayed game that nobody else has joined is replaced without
        confirmation if it is in such a thread, or if the bot started it. Raise `UserError` if
        `invoker` lacks permission, or another game blocks the request.
        """
        options, private = request.options, request.options.seating is Seating.PRIVATE
        async with self.database.begin_transaction() as db:
            now = self.clock()
            conflicting = await _find_conflicting_session(db, invoker, request, now)
            expired = options.mode is Mode.DAILY and await _end_old_dailies(
                db, invoker, conflicting, now
            )
            if conflicting and private and request.replacing != conflicting.id:
                if not await _is_requested_session(db, conflicting, request):
                    raise UserError(ErrorCode.PRIVATE_LAKE_OPEN, conflicting, request=request)
                if conflicting.channel_ref != invoker.channel_ref:
                    await require_channel_allowed(db, invoker, public=False)
                return StartResult(
                    await repository.move_private_session(db, invoker, conflicting), expired=expired
                )
            await _require_may_start(
                db, invoker, request, conflicting, in_thread=bool(invitation_id)
            )
            starter = await members.upsert_player(db, invoker, now)
            is_unused = conflicting and (
                conflicting.is_unused_morning_lake
                or (
                    invitation_id
                    and not conflicting.moved_by
                    and not conflicting.has_other_players(starter.id)
                )
            )
            made_private = None
            if conflicting and not is_unused and turns.can_become_private(conflicting, now):
                await _save_as_private(db, conflicting)
                made_private, conflicting = conflicting, None
            if conflicting:
                replaceable = private or turns.is_abandoned(conflicting, now)
                if not (is_unused or (replaceable and request.replacing == conflicting.id)):
                    code = ErrorCode.CHANNEL_ABANDONED if replaceable else ErrorCode.CHANNEL_BUSY
                    raise UserError(code, conflicting, request=request)
                before, conflicting = (
                    conflicting,
                    turns.end_early(conflicting, starter.id, EventKind.REPLACED),
                )
                await repository.save_session(db, before, conflicting)
                conflicting = replace(
                    conflicting, players={**conflicting.players, starter.id: starter}
                )
            deal = await self._deal_shuffle(db, invoker, request, now)
            invited = [
                player
                for player in await _list_invited_players(db, request)
                if player != starter.id
            ]
            language = invoker.guild_language or invoker.language
            session = await repository.insert_session(
                db,
                invoker.channel_ref,
                language,
                starter.id,
                request,
                deal,
                now,
                invited,
                invitation_id,
            )
        return StartResult(session, conflicting, expired, made_private)

    async def open_morning_lake(
        self, channel_ref: ChannelRef, language: str, posted_at: datetime
    ) -> GameSession | None:
        """Start and return the public game that follows the daily announcement in `channel_ref`.

        If such a game is still in progress there, return that game instead. Return None if a
        member's public game is in progress there, or if the game for the announcement sent at
        `posted_at` has already ended.
        """
        async with self.database.begin_transaction() as db:
            if session := await repository.fetch_open_session(db, channel_ref.channel_id):
                return session if session.config.starter is None else None
            if await execute_sql(
                db,
                """SELECT 1 FROM games WHERE channel_id = ? AND who != 'private'
                       AND +starter IS NULL AND started_at >= ?""",
                (channel_ref.channel_id, to_ms(posted_at)),
            ):
                return None
            return await repository.insert_session(
                db, channel_ref, language, None, StartRequest(), Deal(self.shuffler()), self.clock()
            )

    async def check_thread(self, invoker: Invoker, request: StartRequest) -> None:
        """Raise `UserError` if `invoker` may not start the game `request` in a new thread.

        Call this before creating the thread, so that a rejected request leaves no empty thread.
        """
        async with self.database.acquire_writer() as db:
            await _require_may_start(db, invoker, request, None, in_thread=True)
            if request.challenge:
                await attempts.deal_challenge(db, invoker, request.challenge, self.clock())

    async def list_empty_threads(self, invoker: Invoker) -> list[int]:
        """Return the ids of the invoker's game threads that have no moves and no other players."""
        rows = await execute_sql(
            self.database.reader,
            f"""SELECT channel_id FROM games AS thread_game
                WHERE +invitation_id NOT NULL AND starter = {INVOKER_PLAYER_SQL} AND NOT EXISTS (
                    SELECT 1 FROM games
                    WHERE channel_id = thread_game.channel_id AND who != 'private' AND (
                        EXISTS (SELECT 1 FROM moves WHERE game_id = games.id)
                        OR EXISTS (SELECT 1 FROM seats
                                   WHERE game_id = games.id AND player_id != thread_game.starter)
                        OR status = 'open' AND who = 'anyone'
                            AND starter != thread_game.starter))""",
            build_invoker_params(invoker),
        )
        return [thread_id for (thread_id,) in rows]

    async def make_private(self, invoker: Invoker, game_id: int) -> GameSession:
        """Turn the newly started game `game_id` into a private game, and return the updated game.

        Use this when the bot can't post the game publicly. If `invoker` already has a private game
        that would conflict, end the new game instead.
        """
        async with self.database.begin_transaction() as db:
            session = await repository.fetch_session_by_id(db, game_id)
            assert session is not None
            request = StartRequest(session.config.options).as_private()
            if not await _find_conflicting_session(db, invoker, request, self.clock()):
                return await _save_as_private(db, session)
            ended = turns.close_session(
                session.with_config(seating=Seating.PRIVATE), SessionStatus.ENDED
            )
            await repository.save_session(db, session, ended)
        return ended

    async def _deal_shuffle(
        self, db: Connection, invoker: Invoker, request: StartRequest, now: datetime
    ) -> Deal:
        if request.retry:
            original, _ = await history.fetch_finished_session(db, invoker, request.retry)
            return await attempts.deal_retry(db, invoker, original, now)
        if request.challenge:
            return await attempts.deal_challenge(db, invoker, request.challenge, now)
        if request.options.mode is Mode.DAILY:
            return await attempts.deal_daily(db, invoker, now)
        return Deal(self.shuffler())


async def _find_conflicting_session(
    db: Connection, invoker: Invoker, request: StartRequest, now: datetime
) -> GameSession | None:
    """Return the game in progress that `request` would have to resume or replace, or None.

    For a public game, that is the channel's public game. For a daily, it is the invoker's private
    game of today's daily. For any other private game, it is one of the invoker's private games in
    this channel. Among several, prefer the one that `request` replaces, then one that it would
    resume, then the one with the most moves.
    """
    options = request.options
    if options.seating is not Seating.PRIVATE:
        return await repository.fetch_open_session(db, invoker.channel_ref.channel_id)
    sessions = await repository.fetch_private_sessions(db, invoker)
    if options.mode is Mode.DAILY:
        today = (await fetch_settings(db, invoker.channel_ref.scope_id)).get_local_date(now)
        sessions = [
            session
            for session in sessions
            if session.config.mode is Mode.DAILY and session.config.day == today
        ]
    else:
        channel_sessions = [
            session
            for session in sessions
            if session.channel_ref.channel_id == invoker.channel_ref.channel_id
        ]
        sessions = [
            session for session in channel_sessions if session.config.mode is not Mode.DAILY
        ]
    replaced = [session for session in sessions if session.id == request.replacing]
    resumable = [
        session for session in sessions if await _is_requested_session(db, session, request)
    ]
    return max(
        replaced or resumable or sessions, key=lambda session: len(session.moved_by), default=None
    )


async def _save_as_private(db: Connection, session: GameSession) -> GameSession:
    """Make the game `session` private to its starter, save it, and return the updated game.

    The stored id of the game's public Discord message is cleared.
    """
    starter = session.starting_player.id
    after = replace(
        session.with_config(seating=Seating.PRIVATE).with_turn_order(
            seats=(Seat(starter, 0),), current_player_id=starter
        ),
        revision=session.revision + 1,
        message=None,
    )
    # `was_public` exempts the row from the unique index on private games, so it is set first.
    await execute_sql(
        db, "UPDATE games SET message_id = NULL, was_public = 1 WHERE id = ?", (session.id,)
    )
    await repository.save_session(db, session, after)
    return after


async def _is_requested_session(
    db: Connection, session: GameSession, request: StartRequest
) -> bool:
    """Return whether `request` should resume the private game `session` instead of starting
    another.

    That is the case if both have the same mode, and are the same challenge, replay or kind of game.
    """
    if session.config.mode is not request.options.mode:
        return False
    if request.retry:
        original = await repository.fetch_session_by_id(db, request.retry)
        return (
            session.config.practice
            and original is not None
            and session.game.order == original.game.order
        )
    if request.challenge:
        return (
            session.config.shared_shuffle is not None
            and session.config.shared_shuffle.id == request.challenge
        )
    return session.config.mode is Mode.DAILY or not (
        session.config.shared_shuffle or session.config.practice
    )


async def _end_old_dailies(
    db: Connection, invoker: Invoker, todays_session: GameSession | None, now: datetime
) -> bool:
    """End the invoker's private daily games that are past their deadline or have no moves.

    `todays_session` is always left open. Return True if any of the ended games had a move.
    """
    sessions = [
        session
        for session in await repository.fetch_private_sessions(db, invoker)
        if session.config.mode is Mode.DAILY
    ]
    stale_sessions = [
        session
        for session in sessions
        if session != todays_session and (session.config.has_expired(now) or not session.moved_by)
    ]
    for session in stale_sessions:
        await repository.save_session(
            db, session, turns.close_session(session, SessionStatus.ENDED)
        )
    return any(session.moved_by for session in stale_sessions)


async def _require_may_start(
    db: Connection,
    invoker: Invoker,
    request: StartRequest,
    conflicting: GameSession | None,
    *,
    in_thread: bool,
) -> None:
    public = request.options.seating is not Seating.PRIVATE
    if public and request.options.mode is Mode.DAILY:
        raise UserError(ErrorCode.DAILY_IS_PRIVATE)
    await require_channel_allowed(db, invoker, public=public)
    # Everyone who clicks Play again is sent to the same session, even in another thread.
    follow_up_sql = "status = 'open' AND follows = :id AND who != 'private'"
    follow_up = request.follows and await repository.fetch_session(
        db, follow_up_sql, id=request.follows
    )
    if follow_up and follow_up != conflicting:
        raise UserError(ErrorCode.CHANNEL_BUSY, follow_up, request=request)
    # A member may have one thread's game open, not counting those that they have left.
    invoker_thread_sql = f"""status = 'open' AND invitation_id NOT NULL
        AND starter = {INVOKER_PLAYER_SQL} AND (who = 'anyone' OR EXISTS (
            SELECT 1 FROM seats WHERE game_id = games.id AND player_id = games.starter))"""
    if in_thread and (
        session := await repository.fetch_session(
            db, invoker_thread_sql, **build_invoker_params(invoker)
        )
    ):
        raise UserError(ErrorCode.OWN_THREAD_OPEN, session, request=request)


async def _list_invited_players(db: Connection, request: StartRequest) -> list[int]:
    previous = (
        await repository.fetch_session_by_id(db, request.follows) if request.follows else None
    )
    if previous is None or request.options.seating is not Seating.TURNS:
        return []
    return list(dict.fromkeys(previous.team + previous.turn_order.last_seated))
