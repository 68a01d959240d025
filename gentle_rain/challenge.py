"""Challenges: shared shuffles that members post for a channel to play."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from aiosqlite import Connection

from gentle_rain import members
from gentle_rain.base_service import BaseService
from gentle_rain.database.connection import execute_sql
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import ChannelRef, Invoker, Player, ScopeKind
from gentle_rain.sessions import attempts, repository, results
from gentle_rain.sessions.history import require_player
from gentle_rain.sessions.kinds import SharedShuffle
from gentle_rain.sessions.models import GameSession
from gentle_rain.settings import record_scope_use

MAX_TILES_TO_JOIN = 6
"""New players are matched to a session until this many tiles have been placed."""
JOIN_IDLE_TIMEOUT = timedelta(minutes=30)
"""No new player is matched to a session idle for this long, since its players may be gone."""
DEFAULT_SEAT_COUNT = 4
"""Matching fills a session to this size. A fifth seat is only for a member who chooses it."""
MAX_LISTED_RESULTS = 25


@dataclass(frozen=True, slots=True)
class ChallengeResult:
    """One entry in a challenge's results: the score of one user's or team's first game."""

    game_id: int
    rank: int | None
    """None if a hint was taken."""
    score: int
    team: list[int]


@dataclass(frozen=True, slots=True)
class Challenge:
    """A challenge: a tile order posted in a channel, so that users can play it and compare scores.

    The object also holds the results so far and the group games in progress.
    """

    shared_shuffle: SharedShuffle
    order: tuple[int, ...]
    par: int | None
    channel_ref: ChannelRef
    message_id: int | None
    origin: GameSession | None
    """The finished game from which the challenge was made. None for a fresh shuffle."""
    language: str
    allows_groups: bool
    """Whether the message offers Play together, which needs a channel that supports threads."""
    results: list[ChallengeResult]
    """Best first, including the result of `origin` unless it was practice. Ties share a rank."""
    players: dict[int, Player]
    """The players of the best `MAX_LISTED_RESULTS` results, by id."""
    open_sessions: list[GameSession]
    """The open group sessions, oldest first."""

    def find_joinable_session(self, now: datetime) -> GameSession | None:
        """Return a group game of this challenge that a new player can join, or None.

        The game must have room for a player, be eligible for a rank, have fewer than
        `MAX_TILES_TO_JOIN` turns, and have had a recent move. Games with fewer than
        `DEFAULT_SEAT_COUNT` players are preferred, and then older games.
        """
        joinable = (
            session
            for session in self.open_sessions
            if len(session.turns) < MAX_TILES_TO_JOIN and now - session.moved_at < JOIN_IDLE_TIMEOUT
            if session.has_free_seat and session.can_rank(now)
        )
        return min(
            joinable, key=lambda t: len(t.turn_order.seats) >= DEFAULT_SEAT_COUNT, default=None
        )


def require_may_challenge(session: GameSession, invoker: Invoker, now: datetime) -> None:
    """Check that `invoker` may turn the finished game `session` into a challenge for other users.

    Raise `UserError` if `invoker` placed no tile in the game, if the game is from another guild or
    DM, or if the game is a daily whose tile order is still secret at `now`.
    """
    require_player(session, invoker)
    if not session.is_in_scope(invoker.channel_ref):
        raise UserError(ErrorCode.NOT_YOUR_GAME)
    if session.config.get_reveal_time(now):
        raise UserError(ErrorCode.NOT_REVEALED, session)


class ChallengeService(BaseService):
    """Creates and reads challenges: tile orders posted in a channel for users to compete on.

    The service also tracks whether each challenge's Discord message needs an edit.
    """

    async def create_challenge(
        self, invoker: Invoker, source: GameSession | tuple[int, ...], *, allows_groups: bool
    ) -> int:
        """Create a challenge in the invoker's channel, and return its id (a shared shuffle id).

        `source` is the tile order to play, or a finished game whose tile order is reused.
        `allows_groups` sets whether users may play as a team. If the game `source` already has a
        challenge, move that challenge to the invoker's channel instead of creating another.
        """
        async with self.database.begin_transaction() as db:
            now, channel_ref = self.clock(), invoker.channel_ref
            await record_scope_use(db, channel_ref, now)
            if isinstance(source, GameSession):
                require_may_challenge(source, invoker, now)
                origin, shared_shuffle_id = source.id, await _ensure_shared_shuffle(db, source)
            else:
                origin, shared_shuffle_id = None, await _create_shared_shuffle(db, source, None)
            await execute_sql(
                db,
                """INSERT INTO challenges
                       (round_id, community_id, channel_id, parent_id, origin, language, together)
                   VALUES (?, ?, ?, ?, ?, ?, ?)
                   ON CONFLICT (round_id) DO UPDATE SET channel_id = excluded.channel_id,
                       parent_id = excluded.parent_id, together = excluded.together""",
                (
                    *(
                        shared_shuffle_id,
                        channel_ref.scope_id,
                        channel_ref.channel_id,
                        channel_ref.parent_id,
                    ),
                    *(origin, invoker.guild_language or invoker.language, allows_groups),
                ),
            )
        return shared_shuffle_id

    async def get_challenge(self, shared_shuffle_id: int) -> Challenge | None:
        db = self.database.reader
        rows = await execute_sql(
            db,
            """SELECT challenges.*, shuffle, par, kind, communities.language AS scope_language
               FROM challenges JOIN rounds ON rounds.id = round_id
               JOIN communities ON communities.id = community_id WHERE round_id = ?""",
            (shared_shuffle_id,),
        )
        if not rows:
            return None
        [row] = rows
        condition, values = "round_id = :round_id AND games.community_id = :community_id", dict(row)
        result_rows = await execute_sql(
            db,
            f"""SELECT game_id, iif(hinted, NULL, rank() OVER (ORDER BY hinted, score DESC)),
                    score, team
                FROM games CROSS JOIN results ON game_id = games.id
                WHERE ({condition} OR games.id = :origin)
                    AND NOT practice AND NOT struck AND mode != 'zen'
                ORDER BY hinted, score DESC, finished_at, game_id""",
            values,
        )
        challenge_results = [
            ChallengeResult(game, rank, score, results.decode_team(team))
            for game, rank, score, team in result_rows
        ]
        return Challenge(
            shared_shuffle=SharedShuffle(shared_shuffle_id, None),
            order=tuple(json.loads(row["shuffle"])),
            par=row["par"],
            channel_ref=ChannelRef(
                row["community_id"], row["channel_id"], ScopeKind(row["kind"]), row["parent_id"]
            ),
            message_id=row["message_id"],
            origin=await repository.fetch_session_by_id(db, row["origin"])
            if row["origin"]
            else None,
            language=row["scope_language"] or row["language"],
            allows_groups=bool(row["together"]),
            results=challenge_results,
            players=await members.fetch_players(
                db, {p for a in challenge_results[:MAX_LISTED_RESULTS] for p in a.team}
            ),
            open_sessions=await repository.fetch_sessions(
                db, f"{condition} AND status = 'open' AND who = 'turns' ORDER BY games.id", values
            ),
        )

    async def has_attempted(self, invoker: Invoker, challenge: Challenge) -> bool:
        """Return whether `invoker` has already used their one ranked try at `challenge`.

        Raise `UserError` if that try is still in progress.
        """
        return await attempts.has_attempted(
            self.database.reader, invoker, challenge.shared_shuffle, self.clock()
        )

    async def set_par(self, shared_shuffle_id: int, par: int) -> None:
        """Store `par`, the computer player's score, for the challenge `shared_shuffle_id`.

        Also copy `par` to the challenge's finished games, and flag the challenge's Discord message
        as needing an edit.
        """
        async with self.database.begin_transaction() as db:
            await execute_sql(
                db, "UPDATE rounds SET par = ? WHERE id = ?", (par, shared_shuffle_id)
            )
            await execute_sql(
                db, "UPDATE challenges SET card = 'due' WHERE round_id = ?", (shared_shuffle_id,)
            )
            await execute_sql(
                db,
                """UPDATE results SET par = ? WHERE par_due AND par IS NULL AND game_id IN (
                       SELECT id FROM challenges CROSS JOIN games USING (round_id, community_id)
                       WHERE round_id = ?)""",
                (par, shared_shuffle_id),
            )

    # The challenge's message

    async def save_message_id(self, shared_shuffle_id: int, message_id: int) -> None:
        sql = "UPDATE challenges SET message_id = ? WHERE round_id = ?"
        async with self.database.acquire_writer() as db:
            await execute_sql(db, sql, (message_id, shared_shuffle_id))

    async def set_card_state(
        self, shared_shuffle_id: int, state: Literal["due", "missed", "shown"]
    ) -> bool:
        """Store whether a challenge's Discord message is up to date. Return True if `state` is new.

        `state` is "shown" (up to date), "due" (needs an edit) or "missed" (an edit failed). A
        caller that sets "shown" and gets True must then edit the message.
        """
        sql = """UPDATE challenges SET card = :state
                 WHERE round_id = :id AND card != :state RETURNING 1"""
        async with self.database.acquire_writer() as db:
            return bool(await execute_sql(db, sql, {"state": state, "id": shared_shuffle_id}))

    async def list_stale_cards(self, limit: int) -> list[int]:
        """Return the ids of up to `limit` challenges whose Discord messages are out of date."""
        sql = "SELECT round_id FROM challenges WHERE card = 'due' LIMIT ?"
        return [
            shared_shuffle_id
            for (shared_shuffle_id,) in await execute_sql(self.database.reader, sql, (limit,))
        ]


async def _create_shared_shuffle(
    db: Connection, order: tuple[int, ...], game_id: int | None
) -> int:
    [(shared_shuffle_id,)] = await execute_sql(
        db,
        """INSERT INTO rounds (shuffle, par)
           VALUES (json(?), (SELECT par FROM results WHERE game_id = ?)) RETURNING id""",
        (json.dumps(order), game_id),
    )
    return int(shared_shuffle_id)


async def _ensure_shared_shuffle(db: Connection, session: GameSession) -> int:
    """Return the id of the challenge made from the finished game `session`.

    If the game has no challenge yet, store its tile order as a new shared shuffle and return that
    id. Also record the game as its players' one ranked try at the new shuffle.
    """
    if rows := await execute_sql(
        db, "SELECT round_id FROM challenges WHERE origin = ?", (session.id,)
    ):
        return int(rows[0][0])
    shared_shuffle_id = await _create_shared_shuffle(db, session.game.order, session.id)
    for player in session.team:
        await attempts.insert_attempt(db, player, shared_shuffle_id, session.id)
    return shared_shuffle_id
