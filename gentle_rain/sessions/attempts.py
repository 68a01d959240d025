"""Attempts at a shared shuffle. Each member has one, and uses it by placing a tile."""

import hmac
import json
import secrets
from datetime import date, datetime, timedelta

from aiosqlite import Connection

from gentle_rain.database import metadata
from gentle_rain.database.connection import execute_sql
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.game.tiles import DECK
from gentle_rain.participants import Invoker
from gentle_rain.sessions import forgotten_attempts, replays, repository
from gentle_rain.sessions.kinds import Deal, SharedShuffle
from gentle_rain.sessions.models import Confirmed, GameSession, get_move_choice
from gentle_rain.settings import fetch_settings


async def ensure_daily_shuffle(db: Connection, day: date) -> tuple[SharedShuffle, tuple[int, ...]]:
    """Return the daily game of `day` as a tuple of its `SharedShuffle` and its tile order.

    Store the shuffle if it is new. The order is derived from `day` and a stored secret, so it is
    the same for all users and can't be predicted.
    """
    secret = await metadata.get_value(db, metadata.DAILY_SECRET)
    if secret is None:
        await metadata.set_value(db, metadata.DAILY_SECRET, secret := secrets.token_hex(32))
    key = bytes.fromhex(secret)

    # Sorting by a keyed hash gives the same order in every version of Python.
    def hash_tile(tile: int) -> bytes:
        return hmac.digest(key, f"{day.isoformat()} {tile}".encode(), "sha256")

    order = tuple(sorted(range(len(DECK)), key=hash_tile))
    [(shared_shuffle_id,)] = await execute_sql(
        db,
        """INSERT INTO rounds (day, shuffle) VALUES (?, json(?))
           ON CONFLICT DO UPDATE SET day = day RETURNING id""",
        (day.isoformat(), json.dumps(order)),
    )
    return SharedShuffle(shared_shuffle_id, day), order


async def deal_daily(db: Connection, invoker: Invoker, now: datetime) -> Deal:
    """Return the tile order and settings for a new game of today's daily.

    The game is unranked practice if `invoker` has already used their one ranked try at this daily.
    """
    settings = await fetch_settings(db, invoker.channel_ref.scope_id)
    today = settings.get_local_date(now)
    shared_shuffle, order = await ensure_daily_shuffle(db, today)
    ends_at = settings.get_day_start(today + timedelta(days=1))
    return Deal(
        order,
        shared_shuffle,
        ends_at,
        practice=await has_attempted(db, invoker, shared_shuffle, now),
    )


async def deal_challenge(
    db: Connection, invoker: Invoker, shared_shuffle_id: int, now: datetime
) -> Deal:
    """Return the tile order and settings for a new game of the challenge `shared_shuffle_id`.

    The game is unranked practice if `invoker` has already used their one ranked try at this
    challenge. Raise `UserError` if the challenge is not in the invoker's guild or DM.
    """
    rows = await execute_sql(
        db,
        """SELECT shuffle FROM challenges JOIN rounds ON rounds.id = round_id
           WHERE round_id = ? AND community_id = ?""",
        (shared_shuffle_id, invoker.channel_ref.scope_id),
    )
    if not rows:
        raise UserError(ErrorCode.UNKNOWN_GAME)
    shared_shuffle, order = (
        SharedShuffle(shared_shuffle_id, None),
        tuple(json.loads(rows[0]["shuffle"])),
    )
    return Deal(
        order, shared_shuffle, practice=await has_attempted(db, invoker, shared_shuffle, now)
    )


async def deal_retry(
    db: Connection, invoker: Invoker, original: GameSession, now: datetime
) -> Deal:
    """Return the tile order and settings for an unranked replay of the finished game `original`.

    If `original` was a daily or a challenge, the replay is linked to that daily or challenge only
    if `invoker` has already used their one ranked try at it.
    """
    await require_may_view(db, original, invoker, now)
    is_attempted = original.config.shared_shuffle and await has_attempted(
        db, invoker, original.config.shared_shuffle, now
    )
    return Deal(
        original.game.order, original.config.shared_shuffle if is_attempted else None, practice=True
    )


async def list_attempt_game_ids(
    db: Connection, invoker: Invoker, shared_shuffle: SharedShuffle
) -> list[int]:
    """Return the ids of the games recorded as the invoker's one ranked try at a daily or challenge.

    `shared_shuffle` identifies the daily or challenge. There are several ids if the result was
    copied to other guilds or DMs.
    """
    rows = await execute_sql(
        db,
        """SELECT game_id FROM identities CROSS JOIN attempts USING (player_id)
           WHERE user_id = ? AND round_id = ? ORDER BY 1""",
        (invoker.user_id, shared_shuffle.id),
    )
    return [game_id for (game_id,) in rows]


async def has_attempted(
    db: Connection, invoker: Invoker, shared_shuffle: SharedShuffle, now: datetime
) -> bool:
    """Return whether `invoker` has used their one ranked try at the daily or challenge
    `shared_shuffle`.

    A try at a daily counts even if the user's data was erased afterwards. A try at a challenge also
    counts as used if the user placed a tile in any other game with the same tile order.

    Raise `UserError` if the try is still in progress and eligible for a rank, because a second game
    would reveal its upcoming tiles.
    """
    attempt_game_ids = await list_attempt_game_ids(db, invoker, shared_shuffle)
    for game_id in attempt_game_ids:
        attempt = await repository.fetch_session_by_id(db, game_id)
        if attempt and attempt.is_open and attempt.can_rank(now):
            raise UserError(ErrorCode.ATTEMPT_IN_PLAY, attempt)
    if attempt_game_ids:
        return True
    if shared_shuffle.day is None:
        return await replays.has_played_shuffle(db, invoker.user_id, shared_shuffle.id)
    return await forgotten_attempts.has_attempt(db, invoker.user_id, shared_shuffle.day)


async def require_may_view(
    db: Connection, session: GameSession, invoker: Invoker, now: datetime
) -> None:
    """Raise `UserError` if showing the game `session` would spoil a daily for `invoker`.

    That is the case if the game is a daily whose tile order is still secret at `now`, and `invoker`
    has not yet played that daily.
    """
    if (
        session.config.shared_shuffle
        and session.config.get_reveal_time(now)
        and not await has_attempted(db, invoker, session.config.shared_shuffle, now)
    ):
        raise UserError(ErrorCode.PLAY_IT_FIRST, session)


async def check_first_attempt(
    db: Connection, session: GameSession, invoker: Invoker, now: datetime
) -> bool:
    """Return whether placing a tile in `session` would use up the invoker's attempt.

    An attempt is a user's one ranked try at a daily or challenge. If the invoker used their attempt
    in another game and `session` is eligible for a rank, raise `UserError`. A private game with no
    moves returns False instead of raising, because it can become a practice game.
    """
    if session.config.shared_shuffle is None or session.id in await list_attempt_game_ids(
        db, invoker, session.config.shared_shuffle
    ):
        return False
    is_attempted = await has_attempted(db, invoker, session.config.shared_shuffle, now)
    if is_attempted and session.can_rank(now) and (session.moved_by or not session.is_private):
        raise UserError(ErrorCode.ATTEMPT_USED, session)
    return not is_attempted


async def record_first_tile(
    db: Connection,
    before: GameSession,
    after: GameSession,
    player: int,
    is_first_attempt: bool,
    confirmed: Confirmed,
) -> GameSession:
    """Record that a move has used up the one ranked try of `player` at a daily or challenge.

    `before` and `after` are the game before and after the move. The try is recorded only if the
    move placed a tile and `is_first_attempt` is True. Return `after`, with its `practice` flag
    updated if this was the game's first move.

    If the try would be wasted on an unranked game, raise `UserError` to ask the user first, unless
    `confirmed` is `Confirmed.FORFEIT`.
    """
    shared_shuffle = after.config.shared_shuffle
    if shared_shuffle is None or len(after.game.lake.tiles) == len(before.game.lake.tiles):
        return after
    # The first player to place decides whether the game ranks. A public daily never does.
    if not before.moved_by and (after.is_private or not after.config.day):
        after = after.with_config(practice=not is_first_attempt)
    if is_first_attempt:
        # A starter who took a hint has already seen the hint's warning.
        took_hint = after.hinted and not after.config.practice and player == after.config.starter
        is_ranked = after.can_rank(after.moved_at) or after.config.has_expired(after.moved_at)
        if not (is_ranked or took_hint or confirmed is Confirmed.FORFEIT):
            move = after.game.moves[len(before.moved_by)]
            raise UserError(ErrorCode.CONFIRM_FORFEIT, before, get_move_choice(before.game, move))
        await insert_attempt(db, player, shared_shuffle.id, after.id)
    return after


async def insert_attempt(db: Connection, player: int, shared_shuffle_id: int, game_id: int) -> None:
    await execute_sql(
        db, "INSERT OR IGNORE INTO attempts VALUES (?, ?, ?)", (player, shared_shuffle_id, game_id)
    )
