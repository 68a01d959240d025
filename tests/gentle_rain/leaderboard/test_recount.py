"""Tests that compare every leaderboard and statistic with a naive recount of the stored games."""

import asyncio
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product
from zoneinfo import ZoneInfo

import pytest

from gentle_rain import members
from gentle_rain.database.connection import Database
from gentle_rain.game.rules import Bloom, Place
from gentle_rain.leaderboard.pages import LeaderboardService, PageRef, Period, TeamSize
from gentle_rain.leaderboard.stats import StatsService
from gentle_rain.participants import Permission
from gentle_rain.privacy.erasure import ErasureService
from gentle_rain.sessions.kinds import Mode, Seating
from gentle_rain.sessions.models import GameSession, SessionStatus
from gentle_rain.streaks import Streak
from tests.service_harness import FastServiceHarness, ServiceHarness, make_invoker

# A Wednesday, in a week that began in the month before.
NOW = datetime(2026, 4, 1, 12, tzinfo=UTC)
TICK = timedelta(milliseconds=1)
PERIOD_BOUNDARIES = [datetime(2026, *day, tzinfo=UTC) for day in ((3, 1), (3, 30), (3, 31), (4, 1))]
TIMES = [time for boundary in PERIOD_BOUNDARIES for time in (boundary - TICK, boundary)] + [NOW]
"""Local times of the guilds: each run replaces UTC with its time zone."""
GUILD_IDS = (1, 2)


@dataclass
class PlayedGame:
    session: GameSession
    ranked: bool
    struck: bool
    par: int | None
    local_time: datetime

    def __post_init__(self):
        self.moves = list(zip(self.session.moved_by, self.session.game.moves, strict=True))
        self.team = frozenset(p for p, move in self.moves if isinstance(move, Place))
        self.score = self.session.game.score
        self.when = self.session.moved_at, self.session.id


def make_manager(guild_id):
    return make_invoker(9, guild_id, guild_id, Permission.MANAGE)


async def play_month(harness, leaderboards, zone):
    rng, played, attempts, day_pars = harness.rng, [], set(), {}
    for guild_id in GUILD_IDS:
        await harness.set_settings(make_manager(guild_id), timezone=zone.key)
    for local_time in sorted(rng.choices(TIMES, k=90)):
        harness.now = local_time.replace(tzinfo=zone).astimezone(UTC)
        guild_id = rng.choice([1, 1, 1, 2])
        team = [
            make_invoker(n, guild_id, guild_id) for n in rng.sample(range(6), rng.randint(1, 3))
        ]
        mode = rng.choice([Mode.SCORED] * 3 + [Mode.DAILY] * 2 + [Mode.ZEN])
        case = None if mode is Mode.DAILY else rng.choice([None, "rulebook-12", "rain-ends"])
        ranked, who = mode is not Mode.ZEN, Seating.ANYONE
        if mode is Mode.DAILY:
            day = local_time.date()
            if ranked := (team[0].user_id, day) not in attempts:
                team = [m for m in team if (m.user_id, day) not in attempts]
            else:
                team, who = team[:1], Seating.PRIVATE
        if mode is Mode.DAILY and ranked:
            session = await harness.start_legacy_team_daily(team[0])
        else:
            session = await harness.start_game(team[0], mode=mode, who=who, case=case)
        if mode is Mode.SCORED and rng.random() < 0.1:
            ranked = not (
                await harness.session_service.take_hint(team[0], None, confirmed=True)
            ).hinted
        if rng.random() < 0.1:
            await harness.session_service.end_session(team[0], session.ref, confirmed=True)
            continue
        await harness.finish_game(session, team, case)
        attempts |= {(m.user_id, session.config.day) for m in team}
        struck, par = rng.random() < 0.15, rng.choice([None, 7, 12, 14])
        await leaderboards.strike_game(make_manager(guild_id), session.id, struck=True)
        await leaderboards.strike_game(make_manager(guild_id), session.id, struck=struck)
        if par:
            await harness.history.set_par(session.id, par)
        if session.config.day:  # its games share one par, from the first that has any
            par = par or day_pars.get(session.config.day)
            day_pars[session.config.day] = day_pars.get(session.config.day) or par
        played.append((session.id, ranked, struck, par, local_time))
    await ErasureService(harness.database, harness.get_time).erase_user(make_invoker(5).user_id)
    harness.now = NOW.replace(tzinfo=zone).astimezone(UTC)
    return [
        PlayedGame(await harness.session_finder.get_session(game_id), *rest)
        for game_id, *rest in played
    ]


@pytest.fixture(
    scope="module",
    params=list(enumerate(["UTC", "Europe/Berlin", "Pacific/Apia"])),
    ids=lambda param: param[1],
)
def month(request, tmp_path_factory):
    """Return a read-only database's path, the current time and the month of games that it holds."""
    (seed, zone), path = request.param, tmp_path_factory.mktemp("month") / "rain.db"

    async def populate_database():
        async with Database.open(path) as database:
            harness = FastServiceHarness(database, seed)
            played = await play_month(
                harness, LeaderboardService(database, harness.get_time), ZoneInfo(zone)
            )
        return path, harness.now, played

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(populate_database())


@pytest.fixture
async def harness(month):
    path, now, _ = month
    async with Database.open(path) as database:
        harness = ServiceHarness(database)
        harness.now = now
        yield harness


@pytest.fixture
def played(month):
    return month[-1]


@pytest.fixture
def leaderboards(harness):
    return LeaderboardService(harness.database, harness.get_time)


def filter_counted_games(guild_id, played):
    return [g for g in played if g.session.channel_ref.scope_id == guild_id and not g.struck]


def has_size(game, size):
    return size in (TeamSize.EVERY, TeamSize.SOLO if len(game.team) == 1 else TeamSize.GROUPS)


def compute_rank(score, scores):
    return 1 + sum(other > score for other in scores)


def compute_leaderboard(games, period, size=TeamSize.EVERY, day=None):
    def is_in_period(game):
        when = game.local_time
        return {
            Period.ALL: not game.session.config.day,
            Period.MONTH: not game.session.config.day and when.month == NOW.month,
            Period.WEEK: not game.session.config.day
            and when.isocalendar()[1] == NOW.isocalendar()[1],
            Period.DAILY: game.session.config.day == (day or NOW.date()),
        }[period] and has_size(game, size)

    best = {}
    for game in sorted(games, key=lambda g: (-g.score, g.when)):
        if game.ranked and is_in_period(game):
            best.setdefault(game.team, game)
    return list(best.values())


@pytest.mark.parametrize(
    ("period", "day"),
    [(p, None) for p in Period if p not in (Period.STRUCK, Period.DAILY_WEEK, Period.TOGETHER)]
    + [(Period.DAILY, boundary.date()) for boundary in PERIOD_BOUNDARIES],
    ids=str,
)
async def test_leaderboard_pages_match_recount(leaderboards, played, period, day):
    for guild_id, size in product(GUILD_IDS, TeamSize):
        games = filter_counted_games(guild_id, played)
        expected = compute_leaderboard(games, period, size, day)
        rows = []
        for number in range(max(1, -(-len(expected) // 10))):
            page = await leaderboards.get_page(
                make_invoker(0, guild_id), PageRef(period, size, number, day)
            )
            rows += page.rows
        assert page.total == len(expected)
        assert [(r.rank, r.game_id, r.score, set(r.team)) for r in rows] == [
            (
                compute_rank(g.score, [other.score for other in expected]),
                g.session.id,
                g.score,
                {g.session.players[p] for p in g.team},
            )
            for g in expected
        ]
        own_rows = [row for row in rows if make_invoker(0).user_id in {p.user_id for p in row.team}]
        assert page.own_row == next(iter(own_rows), None)
        out_of_range_page = await leaderboards.get_page(
            make_invoker(0, guild_id), PageRef(period, size, 99, day)
        )
        assert out_of_range_page == page


@pytest.mark.parametrize("boundary", PERIOD_BOUNDARIES, ids=str)
async def test_daily_week_leaderboard_matches_recount(leaderboards, played, boundary):
    for guild_id, size in product(GUILD_IDS, TeamSize):
        games = filter_counted_games(guild_id, played)
        days = defaultdict(list)
        for game in games:
            day = game.session.config.day
            in_week = day and day.isocalendar().week == boundary.isocalendar().week
            if game.ranked and in_week and has_size(game, size):
                for player in game.team:
                    days[player].append(game.score)
        sums = {player: sum(sorted(scores)[-5:]) for player, scores in days.items()}
        ref = PageRef(Period.DAILY_WEEK, size, 0, boundary.date())
        rows = (await leaderboards.get_page(make_invoker(0, guild_id), ref)).rows
        assert [row.score for row in rows] == sorted(sums.values(), reverse=True)
        assert {row.team[0].id: (row.rank, row.score, row.games) for row in rows} == {
            player: (compute_rank(total, sums.values()), total, min(5, len(days[player])))
            for player, total in sums.items()
        }


@pytest.mark.parametrize("guild_id", GUILD_IDS)
async def test_game_ranking_matches_recount(harness, leaderboards, played, guild_id):
    games = filter_counted_games(guild_id, played)
    for game in games:
        ranking = await leaderboards.get_ranking(game.session)
        assert (await harness.history.get_result(game.session.id)).par == game.par
        if not game.ranked:
            assert ranking is None
            continue
        day = game.session.config.day
        expected_games = compute_leaderboard(games, Period.DAILY if day else Period.ALL, day=day)
        [best] = [g for g in expected_games if g.team == game.team]
        rank = compute_rank(best.score, [g.score for g in expected_games])
        others = [g for g in games if g.ranked and g is not game]
        bests = {p: [g.score for g in others if p in g.team] for p in game.team}
        assert (ranking.rank, ranking.teams, ranking.team_best) == (
            rank,
            len(expected_games),
            best.score,
        )
        assert ranking.record_before == max(
            (g.score for g in others if g.session.config.day == day), default=None
        )
        assert ranking.team_before == max(
            (g.score for g in others if (g.session.config.day, g.team) == (day, game.team)),
            default=None,
        )
        assert set(ranking.personal_bests) == {
            p for p, s in bests.items() if s and max(s) < game.score
        }


@pytest.mark.parametrize("guild_id", GUILD_IDS)
@pytest.mark.parametrize("number", range(7))
async def test_member_stats_match_recount(harness, leaderboards, played, guild_id, number):
    invoker, games = make_invoker(number, guild_id), filter_counted_games(guild_id, played)
    user_id = invoker.user_id
    player_id = await members.lookup_player_id(
        harness.database, invoker.channel_ref, user_id, invoker.name
    )
    stats = player_id and await StatsService(harness.database, harness.get_time).get_stats(
        invoker, player_id
    )
    ids = {p.id for g in games for p in g.session.players.values() if p.user_id == user_id}
    own_games = [game for game in games if ids & game.team]
    if not own_games:
        assert stats is None or stats.games == 0
        return
    ranked = [game for game in own_games if game.ranked]
    moves = [move for game in own_games for player, move in game.moves if player in ids]
    opened = Counter(move.lily for move in moves if isinstance(move, Bloom))
    assert stats.games == len(own_games)
    assert stats.tiles == len(moves) - opened.total()
    assert stats.blossoms == opened.total()
    assert stats.scores == tuple(sum(g.score == score for g in ranked) for score in range(22))
    assert stats.best == max((g.score for g in ranked if not g.session.config.day), default=None)
    assert stats.best_daily == max((g.score for g in ranked if g.session.config.day), default=None)
    own_row = (await leaderboards.get_page(invoker, PageRef())).own_row
    assert stats.best == (own_row and own_row.score)
    if ranked:
        assert stats.mean == pytest.approx(sum(game.score for game in ranked) / len(ranked))
        assert stats.all_bloomed == sum(game.session.game.all_bloomed for game in ranked)
    with_par = [game for game in ranked if game.par]
    assert (stats.par_games, stats.par_total) == (
        len(with_par),
        sum(game.par for game in with_par),
    )
    companion_counts = Counter(player for game in own_games for player in game.team - ids)
    assert stats.companion_games == max(companion_counts.values(), default=0)
    assert not companion_counts or companion_counts[stats.companion.id] == stats.companion_games
    days_ago = {
        (NOW.date() - (game.session.config.day or game.local_time.date())).days
        for game in played
        if game.ranked and (game.session.config.day or len(game.team) > 1) and not game.struck
        if user_id in {game.session.players[player].user_id for player in game.team}
    }
    days = "".join("x" if n in days_ago else "." for n in range(99))
    # Today is not missed yet, so its mark is left out unless it was played.
    runs = days.removeprefix(".").split("..")
    assert stats.streak == Streak(runs[0].count("x"), max(run.count("x") for run in runs))
    scores = [game.score for game in sorted(ranked, key=lambda game: game.when)]
    halves = sum(scores[:10]) / 10, sum(scores[-10:]) / 10
    assert stats.progress == (pytest.approx(halves) if len(scores) >= 20 else None)


def test_month_fixture_fills_more_than_one_page(played):
    assert all(game.session.status is SessionStatus.FINISHED for game in played)
    assert (
        len(
            compute_leaderboard(
                [g for g in played if g.session.channel_ref.scope_id == 1], Period.ALL
            )
        )
        > 10
    )


@pytest.mark.parametrize("guild_id", GUILD_IDS)
async def test_struck_page_omits_private_practice_games(leaderboards, played, guild_id):
    struck = [g.session for g in played if g.session.channel_ref.scope_id == guild_id and g.struck]
    expected_games = {
        session.id for session in struck if not (session.is_private and session.config.practice)
    }
    listing = await leaderboards.get_page(make_manager(guild_id), PageRef(Period.STRUCK))
    assert listing.total == len(expected_games)
    assert {row.game_id for row in listing.rows} <= expected_games
