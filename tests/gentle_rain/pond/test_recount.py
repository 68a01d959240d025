"""Tests that compare the pond and its album with a naive recount of the played games."""

import asyncio
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from gentle_rain.database.connection import Database, execute_sql
from gentle_rain.game.tiles import Lily
from gentle_rain.leaderboard.pages import LeaderboardService
from gentle_rain.leaderboard.strikes import StrikeService
from gentle_rain.participants import Permission, ScopeKind
from gentle_rain.pond.models import Animal, Milestone
from gentle_rain.pond.service import Planting, PondService
from gentle_rain.privacy.erasure import ErasureService
from gentle_rain.privacy.export import build_export_file
from gentle_rain.privacy.retention import RetentionService, delete_scope_batch
from gentle_rain.sessions import repository, results
from gentle_rain.sessions.kinds import Mode, Seating
from tests.service_harness import GUILD_ID, make_invoker

A, B, C, D = map(make_invoker, range(4))
MANAGER = make_invoker(99, permissions=Permission.MANAGE)
EIGHT, SIX, LAST_TILE = "rulebook-12", "rain-ends", "last-tile-wins"


@pytest.fixture
def ponds(harness):
    return PondService(harness.database, harness.get_time)


def count_blossoms(sessions):
    counts = Counter(
        lily for s in sessions for lily in s.game.lake.blossoms.values() for _ in s.team
    )
    return tuple(counts[lily] for lily in Lily)


def list_expected_animals(session, earlier_sessions):
    """Return the animals of a public `session` that was played within one instant, in UTC."""
    game, is_shared = session.game, len(session.team) > 1
    experienced = {player for s in earlier_sessions if len(s.team) > 1 for player in s.team}
    conditions = {
        "frog": any(len(turn.blooms) > 1 for turn in session.turns),
        "heron": game.score == 8,
        "ducks": len(session.team) >= 4,
        "fireflies": is_shared and not 5 <= session.moved_at.hour < 22,
        "dragonfly": is_shared and not set(session.team) <= experienced,
        "snail": game.score <= 4,
        "swan": is_shared and game.score >= 16,
    }
    return [animal for animal, is_met in conditions.items() if is_met]


async def assert_pond_matches_recount(ponds, sessions, struck=()):
    counted = [session for session in sessions if session not in struck]
    expected_album = {}
    for index, session in enumerate(sessions):
        if session in counted and not session.is_private:
            for animal in list_expected_animals(session, sessions[:index]):
                expected_album.setdefault(animal, (session.id, session.moved_at, set(session.team)))
    pond, album = await ponds.get_pond(GUILD_ID), await ponds.get_album(GUILD_ID)
    assert pond.totals.blossom_counts == count_blossoms(counted)
    assert pond.totals.game_count == len(counted)
    assert set(pond.animals) == set(expected_album)
    assert {
        animal: (s.game_id, s.finished_at, {player.id for player in s.players})
        for animal, s in album.items()
    } == expected_album
    return album


async def play_private_game(harness, invoker, case=None, **options):
    session = await harness.start_game(invoker, who=Seating.PRIVATE, case=case, **options)
    return await harness.finish_game(session, [invoker], case)


async def test_pond_matches_recount_after_private_games_strikes_and_erasure(harness, ponds):
    private = await play_private_game(harness, A, LAST_TILE)
    await play_private_game(harness, A, mode=Mode.ZEN)
    await harness.play_game(make_invoker(0, 2, 2), make_invoker(1, 2, 2))
    await assert_pond_matches_recount(ponds, [])

    sessions = [await harness.play_game(A, B, mode=Mode.ZEN)]
    await harness.finish_game(await harness.retry_game(A, sessions[0]), [A])
    sessions.append(await harness.play_game(B, mode=Mode.DAILY))
    await harness.play_game(B, mode=Mode.DAILY)  # practice
    challenge_id = await harness.create_challenge(A)
    attempt = await harness.start_challenge_game(C, challenge_id)
    sessions.append(await harness.finish_game(attempt, [C]))
    await harness.finish_game(await harness.start_challenge_game(C, challenge_id), [C])
    await assert_pond_matches_recount(ponds, sessions)

    for _ in range(2):
        await harness.history.add_to_leaderboard(A, private.id)
    sessions.append(private)
    assert Animal.HERON not in await assert_pond_matches_recount(ponds, sessions)

    for _ in range(30):
        harness.advance_clock(hours=5)
        team = harness.rng.sample(range(7), harness.rng.randint(1, 4))
        sessions.append(await harness.play_game(*map(make_invoker, team)))
    album = await assert_pond_matches_recount(ponds, sessions)
    assert len(album) >= 5

    leaderboards = LeaderboardService(harness.database, harness.get_time)
    struck = [s for s in sessions if s.id in {sighting.game_id for sighting in album.values()}]
    for session in struck * 2:
        await leaderboards.strike_game(MANAGER, session.id, struck=True)
        assert await ponds.get_planting(session.id) == Planting()
    assert await assert_pond_matches_recount(ponds, sessions, struck) != album
    for session in struck:
        await leaderboards.strike_game(MANAGER, session.id, struck=False)
    assert await assert_pond_matches_recount(ponds, sessions) == album

    strikes, player_id = StrikeService(harness.database, harness.get_time), private.team[0]
    await strikes.strike_all_games(MANAGER, player_id, struck=True)
    struck = [s for s in sessions if (await harness.history.get_result(s.id)).struck]
    assert len(struck) > 5
    await assert_pond_matches_recount(ponds, sessions, struck)
    await strikes.strike_all_games(MANAGER, player_id, struck=False)

    await ErasureService(harness.database, harness.get_time).erase_user(A.user_id)
    album = await assert_pond_matches_recount(ponds, sessions)
    assert [player.name for player in album[Animal.DRAGONFLY].players] == [None, B.name]


async def test_add_to_leaderboard_plants_nothing_for_private_zen_game(harness, ponds):
    session = await play_private_game(harness, A, mode=Mode.ZEN)
    await harness.history.add_to_leaderboard(A, session.id)
    await assert_pond_matches_recount(ponds, [])


async def test_simultaneous_endings_announce_milestone_and_sighting_once(harness, ponds):
    for _ in range(6):
        await harness.play_game(A, B, case=EIGHT)
    teams = [[make_invoker(n, channel_id=channel) for n in range(4)] for channel in (1, 2)]
    started = [await harness.start_game(t[0], who=Seating.ANYONE, case=SIX) for t in teams]
    finished = await asyncio.gather(
        *(harness.finish_game(s, team, SIX) for s, team in zip(started, teams, strict=True))
    )
    plantings = [await ponds.get_planting(session.id) for session in finished]
    assert [p.blossom_count for p in plantings] == [24, 24]
    assert all(Animal.DUCKS in p.animals for p in plantings)
    assert [m for p in plantings for m in p.milestones] == [Milestone.LANTERN]
    assert [a for p in plantings for a in p.first_sightings] == [Animal.DUCKS]


@pytest.mark.parametrize(("hours", "is_expected"), [(71, False), (72, True)])
async def test_turtle_needs_three_days_from_first_move(harness, ponds, hours, is_expected):
    await harness.start_game(A, who=Seating.ANYONE)
    harness.advance_clock(days=5)
    session = await harness.play_turn(A)
    harness.advance_clock(hours=hours)
    await harness.finish_game(session, [A, B])
    assert (Animal.TURTLE in await ponds.get_album(GUILD_ID)) is is_expected


async def test_fireflies_and_light_follow_scope_time_zone(harness, ponds):
    await harness.play_game(A, B)
    assert Animal.FIREFLIES not in await ponds.get_album(GUILD_ID)
    await harness.set_settings(MANAGER, timezone="Pacific/Auckland")
    await harness.play_game(A, B)
    pond = await ponds.get_pond(GUILD_ID)
    assert (Animal.FIREFLIES in pond.animals, pond.local_hour) == (True, 1)


async def test_export_lists_planting_and_animals(harness):
    await play_private_game(harness, A)
    await harness.play_game(A, B, C, D, case=LAST_TILE)
    _, data = await build_export_file(harness.database, A.user_id, harness.now)
    private, shared = json.loads(data)["servers"][0]["games"]
    assert (private["in_pond"], private["animals"]) == (False, [])
    assert shared["in_pond"] and {"heron", "ducks", "dragonfly"} <= set(shared["animals"])


async def test_retention_removes_forgotten_dm_games_from_pond(harness, ponds):
    invoker = make_invoker(0, 7, 7, kind=ScopeKind.BOT_DM)
    await harness.play_game(invoker, case=LAST_TILE)
    await ErasureService(harness.database, harness.get_time).erase_user(invoker.user_id)
    kept = await harness.play_game(invoker, case=SIX)
    await RetentionService(harness.database, harness.get_time).delete_expired_scopes()
    pond = await ponds.get_pond(7)
    assert pond.totals.blossom_counts == count_blossoms([kept])
    assert Animal.HERON not in pond.animals


async def test_scope_deletion_leaves_no_pond_rows(harness):
    await harness.play_game(A, B)
    async with harness.database.begin_transaction() as db:
        while not await delete_scope_batch(db, GUILD_ID):
            pass
        for table_name in ("plantings", "pond_totals", "sightings"):
            assert await execute_sql(db, f"SELECT * FROM {table_name}") == []


@pytest.mark.parametrize("release", ["0.1", "0.2", "0.3", "0.3-team-dailies", "0.4"])
async def test_migration_plants_stored_games_without_sightings(release, tmp_path, harness):
    path = Path(shutil.copy(Path(__file__).parents[2] / f"data/release-{release}.db", tmp_path))
    async with Database.open(path) as database:
        counted = []
        for session in await repository.fetch_sessions(database.reader, "status = 'finished'", {}):
            result = await results.fetch_result(database.reader, session.id)
            is_listed = result.ranked or session.config.shared_shuffle or not session.is_private
            if is_listed and not (session.config.practice or result.struck):
                counted.append(session)
        assert counted
        for (scope_id,) in await execute_sql(database.reader, "SELECT id FROM communities"):
            pond = await PondService(database, harness.get_time).get_pond(scope_id)
            sessions = [s for s in counted if s.channel_ref.scope_id == scope_id]
            assert (pond.totals.blossom_counts, pond.animals) == (count_blossoms(sessions), ())
