"""Tests of user erasure: the reported impact, and the data that teammates keep."""

import pytest

from gentle_rain import members
from gentle_rain.challenge import ChallengeService
from gentle_rain.database.scrubbing import scrub_database
from gentle_rain.leaderboard.pages import LeaderboardService, PageRef
from gentle_rain.participants import ScopeKind
from gentle_rain.privacy.erasure import ErasureImpact, ErasureService
from gentle_rain.sessions.kinds import GameOptions, Mode, Seating, StartRequest
from tests.every_kind import play_all_variants
from tests.service_harness import make_invoker, replace_channel_ref
from tests.traces import find_user_traces

A, B = make_invoker(1), make_invoker(2)


@pytest.fixture
def erasure_service(harness):
    return ErasureService(harness.database, harness.get_time)


async def test_erase_user_frees_seats_in_all_guilds_and_keeps_teammate_rows(
    harness, erasure_service
):
    await harness.play_game(A, B)
    await harness.start_game(A, B)
    solo = await harness.start_game(
        replace_channel_ref(A, scope_id=5, channel_id=6), who=Seating.SOLO
    )
    private = await harness.start_game(A, who=Seating.PRIVATE)
    assert await erasure_service.get_erasure_impact(A.user_id) == ErasureImpact(
        solo_game_count=2, seat_count=1, loses_attempt=False
    )
    await erasure_service.erase_user(A.user_id)
    session = await harness.session_service.get_open_session(B)
    assert [session.players[seat.player].name for seat in session.turn_order.seats] == [B.name]
    assert session.players[session.turn_order.current_player_id].name == B.name
    assert not (await harness.session_finder.get_session(solo.id)).is_open
    assert not (await harness.session_finder.get_session(private.id)).is_open
    leaderboards = LeaderboardService(harness.database, harness.get_time)
    [row] = (await leaderboards.get_page(B, PageRef())).rows
    assert [player.name for player in row.team] == [None, B.name]
    assert (
        await members.fetch_player_id(harness.database.reader, A.channel_ref.scope_id, A.user_id)
        is None
    )


@pytest.mark.parametrize("who", [Seating.TURNS, Seating.ANYONE])
async def test_erase_user_ends_shared_game_in_bot_dm_and_impact_counts_it(
    harness, erasure_service, who
):
    session = await harness.start_game(make_invoker(1, 5, 5, kind=ScopeKind.BOT_DM), who=who)
    assert await erasure_service.get_erasure_impact(A.user_id) == ErasureImpact(
        solo_game_count=1, seat_count=0, loses_attempt=False
    )
    assert (await erasure_service.erase_user(A.user_id)).changed_game_ids == {session.id}
    assert not (await harness.session_finder.get_session(session.id)).is_open


async def test_erasure_impact_includes_attempt_from_first_tile_until_expiry(
    harness, erasure_service
):
    await harness.start_game(A, mode=Mode.DAILY, who=Seating.PRIVATE)
    assert not (await erasure_service.get_erasure_impact(A.user_id)).loses_attempt
    await harness.play_turn(A)
    assert (await erasure_service.get_erasure_impact(A.user_id)).loses_attempt
    harness.advance_clock(days=2)
    assert not (await erasure_service.get_erasure_impact(A.user_id)).loses_attempt


async def test_erase_user_returns_exactly_the_open_games_naming_user(harness, erasure_service):
    def make_invokers(channel):
        return replace_channel_ref(A, channel_id=channel), replace_channel_ref(
            B, channel_id=channel
        )

    seated = await harness.start_game(*make_invokers(1))
    started = await harness.start_game(make_invokers(2)[0], who=Seating.ANYONE)
    placed = await harness.start_game(make_invokers(3)[1], who=Seating.ANYONE)
    await harness.play_turn(make_invokers(3)[0])
    left = await harness.start_game(*reversed(make_invokers(4)))
    await harness.session_service.leave_session(make_invokers(4)[0])
    last = await harness.play_game(*make_invokers(5))
    invited = (
        await harness.start_service.start_session(
            make_invokers(5)[1], StartRequest(GameOptions(), follows=last.id)
        )
    ).session
    await harness.start_game(make_invokers(6)[1])

    erasure = await erasure_service.erase_user(A.user_id)
    assert set(erasure.affected_game_ids) == {
        t.id for t in (seated, started, placed, left, invited)
    }
    assert erasure.changed_game_ids == {seated.id}


async def test_erase_user_leaves_no_trace_in_any_game_variant(harness, erasure_service, tmp_path):
    games = await play_all_variants(harness)
    challenges = ChallengeService(harness.database, harness.get_time)
    for shared_shuffle_id in await challenges.list_stale_cards(9):
        await challenges.set_card_state(shared_shuffle_id, "shown")
    for invoker in (A, B):
        await erasure_service.erase_user(invoker.user_id)
        await scrub_database(harness.database)
        assert find_user_traces(tmp_path, invoker) == []
    assert find_user_traces(tmp_path, make_invoker(3))
    attempt = await harness.session_finder.get_session(games["a challenge's answer"])
    assert await challenges.list_stale_cards(9) == [attempt.config.shared_shuffle.id]
