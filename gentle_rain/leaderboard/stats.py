"""A member's stats in one scope."""

from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from aiosqlite import Connection

from gentle_rain import members
from gentle_rain.base_service import BaseService
from gentle_rain.database.connection import execute_sql
from gentle_rain.game.rules import BEST_SCORE
from gentle_rain.game.tiles import Lily
from gentle_rain.participants import Invoker, Player
from gentle_rain.sessions.results import SCORED_LEADERBOARD
from gentle_rain.settings import fetch_settings
from gentle_rain.streaks import Streak, fetch_current_streak

COMPARED_GAMES = 10
"""Stats compare this many of a member's first games with as many of their last."""


@dataclass(frozen=True, slots=True)
class Stats:
    """One user's statistics in one guild or DM.

    Games that a manager has removed from the leaderboards count only in `struck`, `struck_together`
    and `strikable`.
    """

    player: Player
    games: int
    """Finished games, of any mode, in which the member placed a tile."""
    scores: tuple[int, ...]
    """The number of ranked games, including dailies, with each score from 0 to 21."""
    best: int | None
    """The best score on the all-time leaderboard, which has no dailies."""
    best_daily: int | None
    tiles: int
    blossoms: int
    streak: Streak
    progress: tuple[float, float] | None
    """The average scores of the first and the last ranked games. None while the sets overlap."""
    companion: Player | None
    """The player's most frequent teammate."""
    companion_games: int
    par_games: int
    par_total: int
    struck: int
    struck_together: int
    """How many games are struck because Strike all was used on this member."""
    strikable: int
    """How many more games Strike all would strike if it were used now."""
    pending_strike: bool | None
    """True while a Strike all is being applied, False while its undo is, and otherwise None."""

    @property
    def ranked(self) -> int:
        return sum(self.scores)

    @property
    def mean(self) -> float:
        return sum(score * games for score, games in enumerate(self.scores)) / self.ranked

    @property
    def all_bloomed(self) -> int:
        """The number of the player's ranked games in which all eight blossoms opened."""
        return sum(self.scores[len(Lily) :])


async def _compute_stats(db: Connection, invoker: Invoker, player: Player, streak: Streak) -> Stats:
    values = {
        "player": player.id,
        "scope_id": invoker.channel_ref.scope_id,
        "is_invoker": player.user_id == invoker.user_id,
    }
    totals = await execute_sql(
        db,
        "SELECT * FROM player_totals WHERE player_id = :player AND (:is_invoker OR is_visible)",
        values,
    )
    counted_rows = [row for row in totals if not row["struck"]]
    ranked_rows = [r for r in counted_rows if r["ranking"] != "unranked" and r["game_count"]]
    scores = Counter[int]()
    for row in ranked_rows:
        scores[row["score"]] += row["game_count"]
    companions = await execute_sql(
        db,
        """SELECT teammate_id, game_count FROM teammate_totals
           WHERE player_id = :player AND game_count
           ORDER BY game_count DESC, teammate_id LIMIT 1""",
        values,
    )
    companion, companion_game_count = companions[0] if companions else (None, 0)
    # The last column counts the games that only a teammate's Strike all has struck.
    [(pending_strike, strike_count, strikable_struck_count)] = await execute_sql(
        db,
        """SELECT (SELECT struck FROM strike_requests WHERE player_id = :player),
               (SELECT count(*) FROM strikes WHERE player_id = :player),
               (SELECT count(DISTINCT game_id) FROM players
                CROSS JOIN strikes ON strikes.player_id = players.id
                CROSS JOIN contributions AS own USING (game_id)
                WHERE community_id = :scope_id AND players.id != :player
                    AND own.player_id = :player AND tiles AND NOT EXISTS (
                        SELECT 1 FROM strikes
                        WHERE player_id = :player AND game_id = own.game_id))""",
        values,
    )

    def get_best_score(ranking: str) -> int | None:
        return max((r["score"] for r in ranked_rows if r["ranking"] == ranking), default=None)

    return Stats(
        player=player,
        games=sum(row["game_count"] for row in counted_rows),
        scores=tuple(scores[score] for score in range(BEST_SCORE + 1)),
        best=get_best_score(SCORED_LEADERBOARD),
        best_daily=get_best_score("daily"),
        tiles=sum(row["tile_count"] for row in counted_rows),
        blossoms=sum(row["blossom_count"] for row in counted_rows),
        streak=streak,
        progress=(
            await _compute_progress(db, player.id) if scores.total() >= 2 * COMPARED_GAMES else None
        ),
        companion=(await members.fetch_players(db, [companion]))[companion] if companion else None,
        companion_games=companion_game_count,
        par_games=sum(row["par_count"] for row in ranked_rows),
        par_total=sum(row["par_total"] for row in ranked_rows),
        struck=sum(row["game_count"] for row in totals if row["struck"]),
        struck_together=strike_count,
        strikable=strikable_struck_count + sum(row["par_due_count"] for row in counted_rows),
        pending_strike=None if pending_strike is None else bool(pending_strike),
    )


async def _compute_progress(db: Connection, player_id: int) -> tuple[float, float] | None:
    """Return the player's mean score in their first and in their latest `COMPARED_GAMES` ranked
    games.

    The result is a tuple (first mean, latest mean). Return None if the player has fewer than twice
    `COMPARED_GAMES` ranked games.
    """
    sql = """SELECT score FROM contributions CROSS JOIN results USING (game_id)
                WHERE player_id = ? AND tiles AND leaderboard NOT NULL AND NOT struck
                ORDER BY contributions.game_id"""
    first = await execute_sql(db, f"{sql} LIMIT ?", (player_id, 2 * COMPARED_GAMES))
    if len(first) < 2 * COMPARED_GAMES:
        return None
    last = await execute_sql(db, f"{sql} DESC LIMIT ?", (player_id, COMPARED_GAMES))
    return fmean(s for (s,) in first[:COMPARED_GAMES]), fmean(s for (s,) in last)


class StatsService(BaseService):
    """Reads a player's statistics."""

    async def get_stats(self, invoker: Invoker, player_id: int) -> Stats:
        """Return the statistics of `player_id`, which identifies a user within one guild or DM.

        Raise `UserError` if that guild or DM is not the one that `invoker` is in.
        """
        db = self.database.reader
        await members.require_player_in_scope(db, player_id, invoker.channel_ref.scope_id)
        player = (await members.fetch_players(db, [player_id]))[player_id]
        streak = await self._get_streak(invoker, player.user_id) if player.user_id else Streak()
        return await _compute_stats(db, invoker, player, streak)

    async def _get_streak(self, invoker: Invoker, user_id: int) -> Streak:
        """Return the streak (run of days played) of `user_id`, as it may be shown to `invoker`.

        Users see their own streak across all guilds and DMs. Other users must learn nothing about
        play elsewhere, so they see a streak from the current guild or DM only. They see an empty
        streak if `user_id` has played a daily game anywhere else.
        """
        db, scope_id = self.database.reader, invoker.channel_ref.scope_id
        is_invoker = user_id == invoker.user_id
        if not is_invoker and await execute_sql(
            db,
            """SELECT 1 FROM identities CROSS JOIN attempts USING (player_id)
               CROSS JOIN rounds ON rounds.id = round_id
               WHERE user_id = ? AND community_id != ? AND day NOT NULL LIMIT 1""",
            (user_id, scope_id),
        ):
            return Streak()
        today = (await fetch_settings(db, scope_id)).get_local_date(self.clock())
        return await fetch_current_streak(
            self.database, user_id, today, None if is_invoker else scope_id
        )
