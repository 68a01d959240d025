"""Tests that each release's database migrates without loss.

If one fails, fix the migration. Never regenerate the database.
"""

import hashlib
import json
import shutil
import sqlite3
from contextlib import asynccontextmanager, closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest

from gentle_rain import members
from gentle_rain.challenge import ChallengeService
from gentle_rain.daily_post.service import DailyPostService
from gentle_rain.database.connection import Database, execute_sql
from gentle_rain.database.files import load_migrations
from gentle_rain.errors import UserError
from gentle_rain.leaderboard.pages import LeaderboardService, PageRef, Period
from gentle_rain.leaderboard.stats import StatsService
from gentle_rain.participants import Invoker, Permission, Preferences
from gentle_rain.privacy.export import build_export_file
from gentle_rain.privacy.retention import RetentionService
from gentle_rain.sessions.kinds import Mode, Seating
from gentle_rain.sessions.models import Confirmed, SessionStatus, get_choices
from gentle_rain.settings import ScopeSettings
from gentle_rain.streaks import fetch_current_streak
from tests import every_kind
from tests.service_harness import GUILD_ID, ServiceHarness, make_invoker

DATA = Path(__file__).parents[2] / "data"
RELEASED_MIGRATIONS = [
    "5f84cf6b7a629fad",
    "9e3ae857272e2904",
    "64612706a1bbd3de",
    "575aabc243855778",
    "e5436616302e0935",
    "6b17d10abf266972",
    "8f46289b87254be3",
    "c7aab39b02f918a3",
    "e5e3df78375c52fe",
    "57b82c2046243e68",
    "98043b0bd5cf5f01",
]
TEAM_DAILIES = "0.3-team-dailies"
OPEN_GAMES = {"0.1": 8, "0.2": 11, "0.3": 11, TEAM_DAILIES: 2, "0.4": 12}
OPEN_GAMES |= {"0.5-schema-10": 12, "0.5": 12}


def load_expected_games(release):
    lines = map(json.loads, (DATA / f"release-{release}.jsonl").read_text().splitlines())
    return {line["name"]: line["expect"] for line in lines}


@pytest.fixture
def open_release(tmp_path):
    @asynccontextmanager
    async def open_database_copy(release, changes=""):
        path = Path(shutil.copy(DATA / f"release-{release}.db", tmp_path))
        with closing(sqlite3.connect(path)) as db:
            db.executescript(changes)
        async with Database.open(path) as database:
            harness = ServiceHarness(database)
            harness.advance_clock(hours=1)
            yield harness

    return open_database_copy


async def fetch_rows(harness, sql):
    return [tuple(row) for row in await execute_sql(harness.database.reader, sql)]


async def play_first_choice(harness, invoker, session):
    return await harness.session_service.play_move(
        invoker, session.ref, next(iter(get_choices(session.game))), Confirmed.FORFEIT
    )


def test_released_migrations_are_unchanged():
    digests = [hashlib.sha256(sql.encode()).hexdigest()[:16] for sql in load_migrations()]
    assert digests[: len(RELEASED_MIGRATIONS)] == RELEASED_MIGRATIONS


@pytest.mark.parametrize("release", OPEN_GAMES)
async def test_migration_preserves_every_game(open_release, database, release):
    async with open_release(release) as harness:
        for name, expected in load_expected_games(release).items():
            status, mode, seating, hinted, _ = expected["kind"]
            if (status, mode) == ("open", "daily") and seating != "private":
                expected["kind"] = [status, mode, seating, hinted, True]  # it plays on as practice
            if release in ("0.1", "0.2", "0.3"):  # their missed turns make nobody away
                expected["seats"] = [[player, 0] for player, _ in expected["seats"]]
            actual = await every_kind.serialize_game(harness, expected["id"])
            assert {field: actual[field] for field in expected} == expected, name
        copies = await fetch_rows(
            harness,
            """SELECT in_group = (size > 1 AND instr(team, ',' || player_id || ',') > 0),
                   contributions.finished_at = results.finished_at
               FROM contributions JOIN results USING (game_id)""",
        )
        assert set(copies) == {(True, True)}
        assert await fetch_rows(harness, "PRAGMA foreign_key_check") == []
        assert await fetch_rows(harness, "PRAGMA integrity_check") == [("ok",)]
        layout = """SELECT objects.name, columns.name FROM sqlite_schema AS objects
                    LEFT JOIN pragma_table_info(objects.name) AS columns ORDER BY 1, 2"""
        assert await fetch_rows(harness, layout) == await fetch_rows(
            ServiceHarness(database), layout
        )


@pytest.mark.parametrize("release", OPEN_GAMES)
async def test_migrated_open_games_can_be_finished(open_release, release):
    open_games = [
        game for game in load_expected_games(release).values() if game["kind"][0] == "open"
    ]
    assert len(open_games) == OPEN_GAMES[release]
    async with open_release(release) as harness:
        for game in open_games:
            session = await harness.session_finder.get_session(game["id"])
            while session.is_open:
                player = session.players[
                    session.turn_order.current_player_id or session.config.starter
                ]
                invoker = Invoker(player.user_id, player.name, session.channel_ref)
                if (
                    session.turn_order.current_player_id is None
                    and session.config.seating is Seating.TURNS
                ):
                    await harness.session_service.join_session(invoker)
                    session = await harness.session_finder.get_session(session.id)
                session = await play_first_choice(harness, invoker, session)
            assert (session.id, session.status) == (game["id"], SessionStatus.FINISHED)


async def test_migrated_open_games_keep_seats_through_an_open_turn(open_release):
    async with open_release("0.4") as harness:
        harness.advance_clock(days=3)
        rows = await fetch_rows(
            harness,
            """SELECT id FROM games
               WHERE status = 'open' AND who = 'turns' AND round_id IS NULL AND NOT hinted""",
        )
        assert len(rows) >= 4
        for (game_id,) in rows:
            before = await harness.session_finder.get_session(game_id)
            after = await play_first_choice(
                harness, Invoker(7, "visitor", before.channel_ref), before
            )
            assert len(after.moved_by) > len(before.moved_by)
            assert [s.player for s in after.turn_order.seats] == [
                s.player for s in before.turn_order.seats
            ]


async def test_migration_preserves_leaderboards_preferences_and_daily_secret(open_release):
    manager = make_invoker(9, permissions=Permission.MANAGE)
    async with open_release("0.1") as harness:
        leaderboards = LeaderboardService(harness.database, harness.get_time)

        async def fetch_leaderboard(period):
            rows = (await leaderboards.get_page(manager, PageRef(period))).rows
            return [(row.score, {player.name for player in row.team}) for row in rows]

        one, two, three = (make_invoker(n).name for n in (1, 2, 3))
        assert await fetch_leaderboard(Period.ALL) == [
            (12, {one, two}),
            (8, {two, None}),
            (6, {one}),
        ]
        assert await fetch_leaderboard(Period.STRUCK) == [(21, {three})]
        assert [team for _, team in await fetch_leaderboard(Period.DAILY)] == [{one, three}]
        player_id = await members.fetch_player_id(
            harness.database.reader, GUILD_ID, make_invoker(1).user_id
        )
        stats = await StatsService(harness.database, harness.get_time).get_stats(
            make_invoker(1), player_id
        )
        assert (stats.games, stats.ranked, stats.par_games, stats.streak.current) == (6, 3, 1, 1)
        assert await harness.preferences.get_preferences(make_invoker(2).user_id) == Preferences(
            pings=False, confirm=True
        )
        assert (await harness.settings.get_settings(GUILD_ID)).turn_timeout.total_seconds() == 600
        practice_session = await harness.start_game(
            make_invoker(3), mode=Mode.DAILY, who=Seating.PRIVATE
        )
        assert practice_session.config.practice
        assert (
            list(practice_session.game.order)
            == load_expected_games("0.1")["daily, ranked"]["record"]["order"]
        )


async def test_migration_preserves_attempts_pars_and_id_sequence(open_release):
    changes = "UPDATE sqlite_sequence SET seq = 40; UPDATE results SET par = 9 WHERE game_id = 5"
    async with open_release("0.1", changes) as harness:
        attempts = "SELECT player_id, day, game_id FROM attempts JOIN rounds ON id = round_id"
        day = "2026-03-04"
        assert await fetch_rows(harness, attempts) == [(2, day, 5), (3, day, 5), (5, day, 16)]
        assert [(await harness.history.get_result(game_id)).par for game_id in (1, 2, 5)] == [
            12,
            None,
            9,
        ]
        assert await fetch_rows(harness, "SELECT day, par FROM rounds") == [(day, 9)]
        assert (await harness.start_game(make_invoker(1))).id == 41


async def test_migration_preserves_guild_retention_deadlines(open_release):
    without_games = "INSERT INTO servers SELECT 6, NULL, removed_at FROM servers WHERE id = 5"
    async with open_release("0.1", without_games) as harness:
        for days, expected_ids in ((29, [5, 6, GUILD_ID]), (1, [GUILD_ID]), (29, [])):
            harness.advance_clock(days=days)
            await RetentionService(harness.database, harness.get_time).reconcile_guilds(set)
            await RetentionService(harness.database, harness.get_time).delete_expired_scopes()
            assert [
                id_ for (id_,) in await fetch_rows(harness, "SELECT id FROM communities")
            ] == expected_ids


def project_fields(new, old):
    """Return the JSON value `new` without the fields that `old` lacks."""
    if isinstance(old, dict):
        return {field: project_fields(new[field], value) for field, value in old.items()}
    if isinstance(old, list):
        return [project_fields(*pair) for pair in zip(new, old, strict=True)]
    return new


async def test_export_includes_all_release_0_1_fields(open_release):
    old = json.loads((DATA / "release-0.1-export.json").read_text())
    async with open_release("0.1") as harness:
        exported_at = datetime(2026, 3, 7, tzinfo=UTC)
        _, data = await build_export_file(harness.database, int(old["user_id"]), exported_at)
    old.pop("part", None)
    for game in (game for guild in old["servers"] for game in guild["games"]):
        game.pop("missed_turns", None)
    old["version"] = 2
    assert "part" not in json.loads(data)
    # As text, since Python takes 1 for true.
    assert json.dumps(project_fields(json.loads(data), old)) == json.dumps(old)


async def test_migration_from_0_2_preserves_settings_challenges_and_retention(open_release):
    games, a, b = load_expected_games("0.2"), every_kind.A, every_kind.B
    async with open_release("0.2") as harness:
        service_arguments = harness.database, harness.get_time
        assert await harness.settings.get_settings(GUILD_ID) == ScopeSettings(**every_kind.SETTINGS)
        assert await harness.preferences.get_preferences(b.user_id) == Preferences(
            **every_kind.PREFERENCES
        )
        assert (await DailyPostService(*service_arguments).get_schedule(GUILD_ID)).due_at
        assert (
            await fetch_current_streak(harness.database, a.user_id, harness.now.date())
        ).current == 1
        shared_game = games["daily, added here and shared"]["id"]
        assert (await harness.history.claim_announcement(a, shared_game, "share")).message_id == 2
        challenge_attempt = games["a challenge's answer"]
        challenge = await ChallengeService(*service_arguments).get_challenge(
            challenge_attempt["round"][0]
        )
        assert challenge.origin.id == games["made a challenge"]["id"]
        assert [result.game_id for result in challenge.results] == [
            challenge.origin.id,
            challenge_attempt["id"],
        ]
        harness.advance_clock(days=31)
        await RetentionService(*service_arguments).reconcile_guilds(lambda: {GUILD_ID})
        await RetentionService(*service_arguments).delete_expired_scopes()
        deleted_names = [
            name
            for name, game in games.items()
            if not await harness.session_finder.get_session(game["id"])
        ]
        assert deleted_names == ["in a server that removed the bot"]


async def list_ranked_game_ids(harness, period):
    page = await LeaderboardService(harness.database, harness.get_time).get_page(
        make_invoker(7), PageRef(period)
    )
    return [row.game_id for row in page.rows]


@pytest.mark.parametrize(
    ("name", "period"),
    [("private, ranked", Period.ALL), ("team daily, ranked", Period.DAILY)],
)
async def test_migration_from_0_3_keeps_results_ranked_and_viewable(open_release, name, period):
    game_id = load_expected_games(TEAM_DAILIES)[name]["id"]
    async with open_release(TEAM_DAILIES) as harness:
        assert await list_ranked_game_ids(harness, period) == [game_id]
        harness.advance_clock(days=2)
        session = await harness.history.get_viewable_session(make_invoker(7), game_id)
        assert (
            await LeaderboardService(harness.database, harness.get_time).get_ranking(session)
        ).rank == 1


async def test_migrated_team_daily_counts_for_streaks_and_daily_post(open_release):
    async with open_release(TEAM_DAILIES) as harness:
        await harness.set_settings(every_kind.MANAGER, daily_channel=1)
        harness.advance_clock(days=1)
        for number in (1, 2):
            streak = await fetch_current_streak(
                harness.database, make_invoker(number).user_id, harness.now.date()
            )
            assert streak.current == 1
        daily_posts = DailyPostService(harness.database, harness.get_time)
        yesterday = await daily_posts.get_yesterday_summary(await daily_posts.claim_due_post())
        [step] = yesterday.podium
        assert [player.name for player in step.names.players] == [
            make_invoker(1).name,
            make_invoker(2).name,
        ]
        assert (yesterday.players, yesterday.streak) == (2, 1)


@pytest.mark.parametrize("name", ["team daily, with tiles", "team daily, with no tile"])
async def test_migrated_open_team_daily_finishes_unranked(open_release, name):
    games = load_expected_games(TEAM_DAILIES)
    async with open_release(TEAM_DAILIES) as harness:
        session = await harness.session_finder.get_session(games[name]["id"])
        for seat in session.turn_order.seats:  # everyone is away after an idle hour
            player = session.players[seat.player]
            invoker = Invoker(player.user_id, player.name, session.channel_ref)
            with suppress(UserError):
                session = await harness.session_service.join_session(invoker)
        while session.is_open:
            invoker = Invoker(
                session.current_player.user_id, session.current_player.name, session.channel_ref
            )
            session = await play_first_choice(harness, invoker, session)
        assert (session.status, len(session.team)) == (SessionStatus.FINISHED, 2)
        assert not (await harness.history.get_result(session.id)).ranked
        assert await list_ranked_game_ids(harness, Period.DAILY) == [
            games["team daily, ranked"]["id"]
        ]
