"""A member's daily attempt, and copying its result to another scope."""

from dataclasses import replace
from datetime import datetime

from aiosqlite import Connection

from gentle_rain import members
from gentle_rain.base_service import DAY, BaseService
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import ChannelRef, Invoker
from gentle_rain.sessions import attempts, repository, results, turns
from gentle_rain.sessions.kinds import (
    DAILY_GRACE_PERIOD,
    DAILY_OPTIONS,
    Deal,
    SharedShuffle,
    StartRequest,
)
from gentle_rain.sessions.models import GameSession, SessionStatus
from gentle_rain.settings import fetch_settings, require_channel_allowed


class DailyService(BaseService):
    """Finds a user's daily game, and copies its result to other guilds or DMs.

    The daily is a tile order that is the same for everyone on one date.
    """

    async def get_todays_attempt(self, invoker: Invoker) -> GameSession | None:
        """Return the game that was the invoker's one ranked try at today's daily.

        Return None if there is no such game, or if the game is private and still in progress.
        """
        async with self.database.acquire_writer() as db:
            settings = await fetch_settings(db, invoker.channel_ref.scope_id)
            shared_shuffle, _ = await attempts.ensure_daily_shuffle(
                db, settings.get_local_date(self.clock())
            )
            attempt = await _find_attempt(db, invoker, shared_shuffle)
        return None if attempt and attempt.is_open and attempt.is_private else attempt

    async def can_add_result(self, session: GameSession, channel_ref: ChannelRef) -> bool:
        """Return whether the result of the daily game `session` may be copied to the leaderboard of
        the guild or DM that contains `channel_ref`.
        """
        return (
            await _get_day_end_if_addable(self.database.reader, session, channel_ref, self.clock())
            is not None
        )

    async def add_result(self, invoker: Invoker, game_id: int) -> GameSession:
        """Copy the invoker's daily result to the guild or DM that they are in, and return the copy.

        `game_id` is any game of that day's daily, and only selects the day. A second call returns
        the existing copy. Raise `UserError` if the invoker has no result that may be copied.
        """
        async with self.database.begin_transaction() as db:
            now = self.clock()
            await require_channel_allowed(db, invoker, public=False)
            original = await repository.fetch_session_by_id(db, game_id)
            shared_shuffle = original.config.shared_shuffle if original else None
            if (
                shared_shuffle is None
                or (attempt := await _find_attempt(db, invoker, shared_shuffle)) is None
            ):
                raise UserError(ErrorCode.NOTHING_TO_ADD)
            if (
                attempt.is_private
                and not attempt.is_open
                and attempt.is_in_scope(invoker.channel_ref)
            ):
                return attempt
            if (
                ends_at := await _get_day_end_if_addable(db, attempt, invoker.channel_ref, now)
            ) is None:
                raise UserError(ErrorCode.NOTHING_TO_ADD)
            for private_session in await repository.fetch_private_sessions(db, invoker):
                if (
                    private_session.config.shared_shuffle == shared_shuffle
                    and private_session.config.day_ends_at
                ):
                    await repository.save_session(
                        db,
                        private_session,
                        turns.close_session(private_session, SessionStatus.ENDED),
                    )
            player = (await members.upsert_player(db, invoker, now)).id
            deal = Deal(attempt.game.order, shared_shuffle, ends_at)
            inserted = await repository.insert_session(
                db,
                invoker.channel_ref,
                invoker.guild_language or invoker.language,
                player,
                StartRequest(DAILY_OPTIONS),
                deal,
                attempt.moved_at,
            )
            copy = replace(inserted, game=attempt.game, moved_by=(player,) * len(attempt.moved_by))
            await repository.save_session(
                db, inserted, copy := turns.close_session(copy, SessionStatus.FINISHED)
            )
            await attempts.insert_attempt(db, player, shared_shuffle.id, copy.id)
        return copy


async def _find_attempt(
    db: Connection, invoker: Invoker, shared_shuffle: SharedShuffle
) -> GameSession | None:
    """Return the game that was the invoker's one ranked try at `shared_shuffle`, or None.

    If the game was copied to several guilds or DMs, prefer the copy where the invoker is now.
    """
    game_ids = await attempts.list_attempt_game_ids(db, invoker, shared_shuffle)
    sessions = [
        session
        for game_id in game_ids
        if (session := await repository.fetch_session_by_id(db, game_id))
    ]
    return min(
        sessions, key=lambda session: not session.is_in_scope(invoker.channel_ref), default=None
    )


async def _get_day_end_if_addable(
    db: Connection, session: GameSession, channel_ref: ChannelRef, now: datetime
) -> datetime | None:
    """Check whether the daily result of `session` may be copied to the guild or DM of
    `channel_ref`.

    If so, return the time at which the daily's date ends in the destination's time zone. If not,
    return None. A copy needs a ranked, single-player result from another guild or DM, and is
    allowed until `DAILY_GRACE_PERIOD` after the date ends.
    """
    result = await results.fetch_result(db, session.id)
    if not (session.config.day and result and result.ranked) or result.struck:
        return None
    ends_at = (await fetch_settings(db, channel_ref.scope_id)).get_day_start(
        session.config.day + DAY
    )
    is_addable = (
        len(session.team) == 1
        and not session.is_in_scope(channel_ref)
        and now < ends_at + DAILY_GRACE_PERIOD
    )
    return ends_at if is_addable else None
