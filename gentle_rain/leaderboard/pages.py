"""Leaderboards: their pages, and the ranking of a finished game."""

import json
from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import StrEnum
from typing import Any

from aiosqlite import Connection

from gentle_rain import members
from gentle_rain.base_service import BaseService
from gentle_rain.database.connection import execute_sql, to_ms
from gentle_rain.leaderboard import together
from gentle_rain.participants import Invoker, Player
from gentle_rain.sessions.models import GameSession
from gentle_rain.sessions.results import (
    SCORED_LEADERBOARD,
    decode_team,
    encode_team,
    get_leaderboard_name,
)
from gentle_rain.settings import fetch_settings, require_manager

PAGE_SIZE = 10
BEST_DAYS = 5
"""The number of a member's best days that count on the weekly daily leaderboard."""


class Period(StrEnum):
    """Selects a leaderboard: the time span that it covers, and what it ranks."""

    ALL = "all"
    MONTH = "month"
    WEEK = "week"
    TOGETHER = "together"
    """Ranks each member by the blossoms of their best shared game of each day of a month."""
    DAILY = "daily"
    DAILY_WEEK = "daily-week"
    """Ranks each member, not each team, by the sum of their best days."""
    STRUCK = "struck"
    """Not a ranking: the games that were struck from every leaderboard, for restoring them."""

    @property
    def is_daily(self) -> bool:
        return self in (Period.DAILY, Period.DAILY_WEEK)

    @property
    def is_dated(self) -> bool:
        """Whether users can browse earlier days, weeks or months of this leaderboard."""
        return self.is_daily or self is Period.TOGETHER

    def get_first_day(self, day: date) -> date | None:
        """Return the first date of the day, week or month that contains `day`, for this
        leaderboard.

        Weeks start on Monday. Return None if the leaderboard covers all time.
        """
        monday = day - timedelta(days=day.weekday())
        return {
            Period.MONTH: day.replace(day=1),
            Period.WEEK: monday,
            Period.TOGETHER: day.replace(day=1),
            Period.DAILY: day,
            Period.DAILY_WEEK: monday,
        }.get(self)


class TeamSize(StrEnum):
    EVERY = "every"
    SOLO = "solo"
    GROUPS = "groups"


@dataclass(frozen=True, slots=True)
class PageRef:
    """Identifies one page of a leaderboard.

    Don't reorder the fields: buttons already posted in Discord encode them in their custom ids in
    this order.
    """

    period: Period = Period.ALL
    size: TeamSize = TeamSize.EVERY
    page: int = 0
    day: date | None = None
    """Which day, week or month of a dated leaderboard to show. None means the current one."""


@dataclass(frozen=True, slots=True)
class LeaderboardRow:
    """One row of a leaderboard: a team's best game, or one player's total over several days."""

    rank: int
    """Shared by equal scores."""
    game_id: int
    """The latest game, if the row adds up several games."""
    score: int
    games: int
    team: tuple[Player, ...]


@dataclass(frozen=True, slots=True)
class LeaderboardPage:
    """One page of a leaderboard, plus the position of the user who asked for it."""

    ref: PageRef
    """The page and day that are shown, which may differ from those requested."""
    today: date
    rows: tuple[LeaderboardRow, ...]
    total: int
    """The number of rows on all pages."""
    own_row: LeaderboardRow | None
    """The invoker's best row, on any page."""
    own_page_ref: PageRef | None
    """If the invoker has no row here, the leaderboard of their latest ranked game."""
    own_daily_blossoms: tuple[int, ...]
    """On the Together board, the invoker's blossoms for each day that they played."""

    @property
    def day(self) -> date:
        return self.ref.day or self.today

    @property
    def page_count(self) -> int:
        return max(1, -(-self.total // PAGE_SIZE))


@dataclass(frozen=True, slots=True)
class Ranking:
    """A team's rank on the leaderboard after a finished game."""

    rank: int
    teams: int
    team_best: int
    record_before: int | None
    """The best score of the leaderboard's other games, if any."""
    personal_bests: tuple[int, ...]
    """The ids of the players for whom this game is a new personal best."""
    team_before: int | None
    """The best score of the team's other games, if any."""


# Each query below lists a leaderboard's entries. `sort_key` is one number that sorts them by higher
# score and then by earlier finish. The game's id and the team break any remaining ties.

_SIZE_FILTER_SQL = "(:size = 'every' OR :size = iif(size = 1, 'solo', 'groups'))"

_TEAM_BESTS_SQL = f"""
    SELECT team, game_id, score, 1 AS games, sort_key FROM team_bests
    WHERE community_id = :scope_id AND leaderboard = :leaderboard AND {_SIZE_FILTER_SQL}"""

_SCORE_COUNTS_SQL = f"""
    SELECT score, team_count AS entry_count FROM score_counts
    WHERE community_id = :scope_id AND leaderboard = :leaderboard AND {_SIZE_FILTER_SQL}"""
"""SQL for the numbers of the entries of `_TEAM_BESTS_SQL` by score. A score may repeat."""
_COUNT_SQL = "SELECT coalesce(sum(entry_count), 0) AS total FROM counts"

# SQLite takes a group's other columns from the row that has its min().
_RECENT_TEAM_BESTS_SQL = f"""
    SELECT team, game_id, score, 1 AS games, min(finished_at - (score << 48)) AS sort_key
    FROM results WHERE community_id = :scope_id AND leaderboard = :leaderboard AND struck = 0
        AND finished_at >= :since AND {_SIZE_FILTER_SQL}
    GROUP BY team"""

_MEMBER_BEST_DAYS_SQL = f"""
    SELECT ',' || player_id || ',' AS team, max(game_id) AS game_id, sum(score) AS score,
        count(*) AS games, max(finished_at) - (sum(score) << 48) AS sort_key
    FROM (SELECT *, row_number() OVER (PARTITION BY player_id ORDER BY score DESC, game_id)
              AS day_rank
          FROM (SELECT player_id, game_id, max(score) AS score, results.finished_at
                FROM results CROSS JOIN contributions USING (game_id)
                WHERE community_id = :scope_id AND struck = 0 AND tiles AND {_SIZE_FILTER_SQL}
                    AND leaderboard BETWEEN :leaderboard AND date(:leaderboard, '+6 days')
                GROUP BY player_id, leaderboard))
    WHERE day_rank <= {BEST_DAYS} GROUP BY player_id"""

_STRUCK_GAMES_SQL = """
    SELECT team, game_id, score, 1 AS games, -finished_at AS sort_key
    FROM results INDEXED BY struck_results
    WHERE community_id = :scope_id AND struck AND (leaderboard NOT NULL OR (
        SELECT is_visible FROM result_visibility WHERE game_id = results.game_id))"""

_ENTRIES_SQL = {
    Period.ALL: _TEAM_BESTS_SQL,
    Period.MONTH: _RECENT_TEAM_BESTS_SQL,
    Period.WEEK: _RECENT_TEAM_BESTS_SQL,
    Period.DAILY: _TEAM_BESTS_SQL,
    Period.TOGETHER: together.ENTRIES_SQL,
    Period.DAILY_WEEK: _MEMBER_BEST_DAYS_SQL,
    Period.STRUCK: _STRUCK_GAMES_SQL,
}


async def _find_ranked_page(db: Connection, player: int) -> PageRef | None:
    rows = await execute_sql(
        db,
        """SELECT leaderboard FROM contributions CROSS JOIN results USING (game_id)
           WHERE player_id = :player AND tiles AND leaderboard NOT NULL AND NOT struck
           ORDER BY game_id DESC LIMIT (
               -- 0 if the player has no ranked game, so that their other games aren't read
               SELECT count(*) > 0 FROM player_totals
               WHERE player_id = :player AND struck = 0 AND ranking != 'unranked' AND game_count
           )""",
        {"player": player},
    )
    if not rows:
        return None
    [(name,)] = rows
    if name == SCORED_LEADERBOARD:
        return PageRef()
    return PageRef(Period.DAILY_WEEK, day=date.fromisoformat(name))


async def fetch_week_scores(db: Connection, scope_id: int, monday: date) -> dict[int, int]:
    """Return a dict from player id to weekly score in the guild or DM `scope_id`, highest first.

    A weekly score is the sum of the player's best `BEST_DAYS` daily games in the week that starts
    on `monday`.
    """
    week = {"scope_id": scope_id, "leaderboard": str(monday), "size": TeamSize.EVERY}
    return await fetch_member_scores(db, Period.DAILY_WEEK, week)


async def fetch_member_scores(
    db: Connection, period: Period, values: dict[str, Any]
) -> dict[int, int]:
    """Return a dict from player id to score on the leaderboard `period`, highest score first.

    `period` must rank individual players, so it is `Period.TOGETHER` or `Period.DAILY_WEEK`.
    `values` holds the named SQL parameters of that leaderboard's query in `_ENTRIES_SQL`.
    """
    sql = f"SELECT team, score FROM ({_ENTRIES_SQL[period]}) ORDER BY sort_key, game_id, team"
    rows = await execute_sql(db, sql, values)
    return {player: score for team, score in rows for player in decode_team(team)}


async def _fetch_page_rows(db: Connection, period: Period, values: dict[str, Any]) -> Any:
    """Return one SQL row with a page of the leaderboard `period`, and the invoker's own entry.

    `values` holds the query's named parameters, including the page number. The row also has the
    total entry count, and the numbers of entries that outscore the page and the invoker.
    """
    entries_sql = _ENTRIES_SQL[period]
    # These entries are stored in order, so reading them again is cheaper than copying them.
    is_presorted = entries_sql in (_TEAM_BESTS_SQL, _STRUCK_GAMES_SQL)
    materialization = "NOT MATERIALIZED" if is_presorted else "MATERIALIZED"
    counts_sql = "SELECT score, 1 AS entry_count FROM entries"
    if entries_sql is _TEAM_BESTS_SQL:
        counts_sql = _SCORE_COUNTS_SQL
    entries_json_sql = "json_group_array(json_array(sort_key, game_id, team, score, games))"
    [page_row] = await execute_sql(
        db,
        f"""WITH entries AS {materialization} ({entries_sql}),
                counts AS NOT MATERIALIZED ({counts_sql}),
                paging AS MATERIALIZED (
                    SELECT total, min(:page, max(total - 1, 0) / {PAGE_SIZE}) AS page
                    FROM ({_COUNT_SQL})),
                page_entries AS MATERIALIZED (
                    SELECT * FROM entries ORDER BY sort_key, game_id, team
                    LIMIT {PAGE_SIZE} OFFSET (SELECT page * {PAGE_SIZE} FROM paging)),
                invoker_entry AS MATERIALIZED (
                    SELECT * FROM entries WHERE instr(team, :invoker_team)
                    ORDER BY sort_key, game_id LIMIT 1)
            SELECT total, page,
                (SELECT {entries_json_sql} FROM page_entries) AS page_entries,
                (SELECT {entries_json_sql} FROM invoker_entry) AS invoker_entry,
                iif(page AND :is_ranked, (
                    {_COUNT_SQL} WHERE score > (SELECT max(score) FROM page_entries)
                ), 0) AS above_page,
                iif(:is_ranked, (
                    {_COUNT_SQL} WHERE score > (SELECT score FROM invoker_entry)
                ), 0) AS above_invoker
            FROM paging""",
        values | {"is_ranked": period is not Period.STRUCK},
    )
    return page_row


class LeaderboardService(BaseService):
    """Reads leaderboards, and lets a guild manager remove a game from them or restore it."""

    async def get_page(self, invoker: Invoker, ref: PageRef) -> LeaderboardPage:
        """Return the leaderboard page `ref` for the invoker's guild or DM.

        If the page number is too high, return the last page.
        """
        if ref.period is Period.STRUCK and invoker.channel_ref.is_guild:  # a DM has no manager
            require_manager(invoker)
        db, now, scope_id = self.database.reader, self.clock(), invoker.channel_ref.scope_id
        player_id = await members.lookup_player_id(
            self.database, invoker.channel_ref, invoker.user_id, invoker.name
        )
        settings = await fetch_settings(db, scope_id)
        today, is_daily = settings.get_local_date(now), ref.period.is_daily
        first_day = ref.period.get_first_day(ref.day if ref.period.is_dated and ref.day else today)
        month = None
        if first_day and ref.period is Period.TOGETHER:
            month = together.build_month_span(scope_id, settings, first_day)
        since = to_ms(settings.get_day_start(first_day)) if first_day and not is_daily else 0
        page_row = await _fetch_page_rows(
            db,
            ref.period,
            {
                "scope_id": scope_id,
                "leaderboard": str(first_day) if is_daily else SCORED_LEADERBOARD,
                "since": since,
                "size": ref.size,
                "page": ref.page,
                "invoker_team": encode_team([player_id]) if player_id else None,
                **(month or {}),
            },
        )
        page_entries = sorted(json.loads(page_row["page_entries"]))
        invoker_entries = json.loads(page_row["invoker_entry"])
        players = await members.fetch_players(
            db, {p for entry in page_entries + invoker_entries for p in decode_team(entry[2])}
        )

        def build_row(rank: int, entry: list[Any]) -> LeaderboardRow:
            _, game_id, team, score, games = entry
            team_players = tuple(players[player] for player in decode_team(team))
            return LeaderboardRow(rank, game_id, score, games, team_players)

        rows: list[LeaderboardRow] = []
        for position, entry in enumerate(page_entries, page_row["page"] * PAGE_SIZE + 1):
            row = build_row(position, entry)
            if ref.period is not Period.STRUCK and (not rows or rows[-1].score == row.score):
                # The first row's tie may have begun on an earlier page.
                row = replace(row, rank=rows[-1].rank if rows else page_row["above_page"] + 1)
            rows.append(row)
        invoker_row = invoker_page = None
        if invoker_entries:
            invoker_row = build_row(page_row["above_invoker"] + 1, invoker_entries[0])
        elif player_id and not month:
            invoker_page = await _find_ranked_page(db, player_id)
        shown_day = first_day if ref.period.is_dated else None
        return LeaderboardPage(
            PageRef(ref.period, ref.size, page_row["page"], shown_day),
            today,
            tuple(rows),
            page_row["total"],
            invoker_row,
            invoker_page,
            await together.fetch_daily_earnings(db, month, player_id) if month else (),
        )

    async def get_ranking(self, session: GameSession) -> Ranking | None:
        """Return the leaderboard rank of the team that finished `session`, with the earlier best
        scores.

        Return None if the game is on no leaderboard.
        """
        values = {
            "scope_id": session.channel_ref.scope_id,
            "leaderboard": get_leaderboard_name(session),
            "size": TeamSize.EVERY,
            "score": session.game.score,
            "team": encode_team(session.team),
            "game": session.id,
            "players": json.dumps(session.team),
        }
        # Later games count too, so that an ending shown again doesn't claim a record since beaten.
        team_before_sql = """SELECT max(score) FROM results
            WHERE community_id = :scope_id AND leaderboard = :leaderboard AND team = :team
                AND struck = 0 AND game_id != :game"""
        rows = await execute_sql(
            self.database.reader,
            f"""WITH entries AS NOT MATERIALIZED ({_TEAM_BESTS_SQL}),
                    counts AS ({_SCORE_COUNTS_SQL})
                SELECT 1 + ({_COUNT_SQL} WHERE score > team_entry.score),
                    ({_COUNT_SQL}), team_entry.score,
                    (SELECT score FROM entries WHERE team != :team ORDER BY sort_key LIMIT 1),
                    (SELECT json_group_array(value) FROM json_each(:players) WHERE (
                        SELECT sum(game_count) > 1
                            AND sum(game_count) FILTER (WHERE score >= :score) = 1
                        FROM player_totals
                        WHERE player_id = value AND struck = 0 AND ranking != 'unranked')),
                    ({team_before_sql})
                FROM entries AS team_entry WHERE team = :team AND EXISTS (
                    SELECT 1 FROM results
                    WHERE game_id = :game AND leaderboard NOT NULL AND struck = 0)""",
            values,
        )
        if not rows:
            return None
        [(rank, teams, team_best, rival_best, improved_json, team_before)] = rows
        record = max((best for best in (rival_best, team_before) if best is not None), default=None)
        return Ranking(
            rank, teams, team_best, record, tuple(json.loads(improved_json)), team_before
        )

    async def strike_game(self, invoker: Invoker, game_id: int, *, struck: bool) -> None:
        """Remove the game `game_id` from the leaderboards, or restore it if `struck` is False.

        This choice overrides any earlier removal of all of a player's games, so undoing that
        removal will leave this game unchanged. Raise `UserError` if `invoker` is not a guild
        manager.
        """
        require_manager(invoker)
        sql = "UPDATE results SET struck = ? WHERE game_id = ? AND community_id = ? RETURNING 1"
        async with self.database.begin_transaction() as db:
            if await execute_sql(db, sql, (struck, game_id, invoker.channel_ref.scope_id)):
                await execute_sql(db, "DELETE FROM strikes WHERE game_id = ?", (game_id,))
