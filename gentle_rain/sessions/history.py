"""Finished games: their visibility, their par, and their one-time announcements."""

import json
from dataclasses import dataclass
from datetime import timedelta

from aiosqlite import Connection

from gentle_rain.base_service import BaseService
from gentle_rain.database.connection import execute_sql, to_ms
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import Invoker
from gentle_rain.pond.repository import insert_planting
from gentle_rain.sessions import attempts, repository, results
from gentle_rain.sessions.models import GameSession
from gentle_rain.sessions.repository import INVOKER_PLAYER_SQL, build_invoker_params
from gentle_rain.sessions.results import GameResult

MAX_RECENT_RESULTS = 10
CLAIM_TIMEOUT = timedelta(minutes=3)
"""If a claim has no message after this long, its post was interrupted and may be claimed again."""


@dataclass(frozen=True, slots=True)
class Announcement:
    """The location of a public message about a finished game, such as its shared result."""

    channel_id: int
    message_id: int | None
    """None while the message is being sent."""


async def fetch_finished_session(
    db: Connection, invoker: Invoker, game_id: int | None
) -> tuple[GameSession, GameResult]:
    """Return the finished game `game_id` and its result, as a tuple.

    If `game_id` is None, use the last finished public game in the invoker's channel. Raise
    `UserError` if there is no such game or `invoker` may not see it. Users may see their own
    private games anywhere. In the current guild or DM, they may also see public games, games on a
    leaderboard, and first tries at a daily or challenge.
    """
    if game_id is None:
        session = await repository.fetch_latest_session(
            db, invoker.channel_ref.channel_id, finished=True
        )
    else:
        session = await repository.fetch_session_by_id(db, game_id)
    if session and (result := await results.fetch_result(db, session.id)):
        is_owner = session.is_private and session.get_player(invoker.user_id) is not None
        is_listed = result.ranked or (session.config.shared_shuffle and not session.config.practice)
        if is_owner or (
            session.is_in_scope(invoker.channel_ref) and (is_listed or not session.is_private)
        ):
            return session, result
    raise UserError(ErrorCode.NO_FINISHED_GAME)


def require_player(session: GameSession, invoker: Invoker) -> None:
    """Raise `UserError` unless `invoker` placed a tile in `session`."""
    player = session.get_player(invoker.user_id)
    if player is None or player.id not in session.team:
        raise UserError(ErrorCode.NOT_YOUR_GAME)


class HistoryService(BaseService):
    """Reads finished games, and stores each game's par and the messages posted about the game.

    Par is the computer player's score on the same tile order.
    """

    async def get_finished_session(
        self, invoker: Invoker, game_id: int | None
    ) -> tuple[GameSession, GameResult]:
        return await fetch_finished_session(self.database.reader, invoker, game_id)

    async def get_viewable_session(self, invoker: Invoker, game_id: int | None) -> GameSession:
        """Return the finished game `game_id`, after checking that `invoker` may see its tiles.

        If `game_id` is None, use the channel's last finished public game. Raise `UserError` if the
        invoker can't access the game, or if it is a current daily that they have not yet played.
        """
        session, _ = await self.get_finished_session(invoker, game_id)
        await attempts.require_may_view(self.database.reader, session, invoker, self.clock())
        return session

    async def get_last_finished_id(self, invoker: Invoker) -> int | None:
        """Return the id of the most recently finished game in the invoker's channel, or None.

        Other users' private games are ignored.
        """
        rows = await execute_sql(
            self.database.reader,
            f"""SELECT id FROM games WHERE channel_id = :channel AND status = 'finished'
                    AND (who != 'private' OR starter = {INVOKER_PLAYER_SQL})
                ORDER BY moved_at DESC, id DESC LIMIT 1""",
            build_invoker_params(invoker),
        )
        return rows[0][0] if rows else None

    async def list_recent_results(self, invoker: Invoker) -> list[GameSession]:
        """Return the invoker's last `MAX_RECENT_RESULTS` finished games in this guild or DM, latest
        first.
        """
        # With both values of `in_group` listed, SQLite reads only the end of each index range.
        return await repository.fetch_sessions(
            self.database.reader,
            f"""games.id IN (
                    SELECT game_id FROM contributions INDEXED BY contributions_by_time
                    WHERE player_id = {INVOKER_PLAYER_SQL} AND in_group IN (0, 1)
                    ORDER BY finished_at DESC, game_id DESC LIMIT {MAX_RECENT_RESULTS})
                ORDER BY moved_at DESC, games.id DESC""",
            build_invoker_params(invoker),
        )

    async def add_to_leaderboard(self, invoker: Invoker, game_id: int) -> GameSession:
        """Put the invoker's private game `game_id` on the leaderboard, and return the game.

        Also add its blossoms to the guild's or DM's totals; do neither if the game is unranked or a
        challenge. Raise `UserError` unless the game is finished and `invoker` placed a tile in it.
        """
        async with self.database.begin_transaction() as db:
            session, _ = await fetch_finished_session(db, invoker, game_id)
            require_player(session, invoker)
            if leaderboard := results.get_leaderboard_name(session):
                sql = "UPDATE results SET leaderboard = ? WHERE game_id = ? AND leaderboard IS NULL"
                await execute_sql(db, sql, (leaderboard, game_id))
                await insert_planting(db, session.channel_ref.scope_id, game_id)
        return session

    # Par

    async def get_result(self, game_id: int) -> GameResult:
        async with self.database.acquire_writer() as db:
            result = await results.fetch_result(db, game_id)
        assert result is not None
        return result

    async def list_games_without_par(
        self, limit: int, player: int | None = None
    ) -> list[tuple[int, tuple[int, ...]]]:
        """Return up to `limit` finished games whose par (the computer player's score) is not yet
        computed.

        Each item is a (game id, tile order) tuple, and the newest game is first. If the player id
        `player` is given, list only that player's games.
        """
        source_sql = "results INDEXED BY results_without_par"
        if player is not None:
            source_sql = """(
                SELECT game_id FROM results INDEXED BY results_without_par_by_community
                    CROSS JOIN contributions USING (game_id)
                WHERE community_id = (SELECT community_id FROM players WHERE id = :player)
                    AND par_due AND par IS NULL AND player_id = :player AND tiles
            ) CROSS JOIN results USING (game_id)"""
        rows = await execute_sql(
            self.database.reader,
            f"""SELECT game_id, shuffle FROM {source_sql} CROSS JOIN games ON games.id = game_id
                WHERE par_due AND par IS NULL ORDER BY game_id DESC LIMIT :limit""",
            {"player": player, "limit": limit},
        )
        return [(game_id, tuple(json.loads(shuffle))) for game_id, shuffle in rows]

    async def set_par(self, game_id: int, par: int) -> None:
        """Store `par`, the computer player's score on the same tile order, for the game `game_id`.

        If the game is a daily or a challenge, later games of that daily or challenge reuse the
        value.
        """
        async with self.database.begin_transaction() as db:
            await execute_sql(db, "UPDATE results SET par = ? WHERE game_id = ?", (par, game_id))
            await execute_sql(
                db,
                """UPDATE rounds SET par = ?
                   WHERE par IS NULL AND id = (SELECT round_id FROM games WHERE id = ?)""",
                (par, game_id),
            )

    # Announcements

    async def claim_announcement(
        self, invoker: Invoker, game_id: int, kind: str
    ) -> Announcement | None:
        """Reserve the right to post a public message about the game `game_id`, to prevent
        duplicates.

        `kind` names the type of message, and each type may be posted once per game. Return None if
        the reservation succeeded, so the caller should post. Return the existing `Announcement` if
        the message is already posted or being posted.
        """
        now = self.clock()
        async with self.database.acquire_writer() as db:
            if await execute_sql(
                db,
                """INSERT INTO announcements VALUES (?, ?, ?, ?, NULL)
                   ON CONFLICT DO UPDATE SET claimed_at = excluded.claimed_at,
                       channel_id = excluded.channel_id
                   WHERE message_id IS NULL AND claimed_at <= ? RETURNING 1""",
                (
                    game_id,
                    kind,
                    to_ms(now),
                    invoker.channel_ref.channel_id,
                    to_ms(now - CLAIM_TIMEOUT),
                ),
            ):
                return None
            sql = "SELECT channel_id, message_id FROM announcements WHERE game_id = ? AND kind = ?"
            [row] = await execute_sql(db, sql, (game_id, kind))
        return Announcement(*row)

    async def save_announcement(self, game_id: int, kind: str, message_id: int | None) -> None:
        """Record that the public message of type `kind` about `game_id` was posted as `message_id`.

        Pass None as `message_id` if posting failed. That deletes the reservation made by
        `claim_announcement`, so that the user can try again.
        """
        statement = (
            "UPDATE announcements SET message_id = :message"
            if message_id
            else "DELETE FROM announcements"
        )
        async with self.database.acquire_writer() as db:
            values = {"message": message_id, "game": game_id, "kind": kind}
            await execute_sql(db, f"{statement} WHERE game_id = :game AND kind = :kind", values)
