"""Tests that only its owner can see a private game until they add it to the leaderboard."""

import pytest

from gentle_rain.errors import ErrorCode
from gentle_rain.leaderboard.pages import LeaderboardService, PageRef, Period
from gentle_rain.leaderboard.stats import StatsService
from gentle_rain.leaderboard.strikes import StrikeService
from gentle_rain.participants import Permission
from gentle_rain.sessions.kinds import Mode, Seating
from tests.service_harness import expect_user_error, make_invoker, replace_channel_ref

A, B = make_invoker(1), make_invoker(2)
MANAGER = make_invoker(9, permissions=Permission.MANAGE | Permission.MODERATE)


@pytest.fixture
async def private_session(harness):
    return await harness.finish_game(await harness.start_game(A, who=Seating.PRIVATE), [A])


async def fetch_listed_games(harness):
    """Return the game ids on each non-empty leaderboard, by period."""
    leaderboards = LeaderboardService(harness.database, harness.get_time)
    pages = {period: await leaderboards.get_page(MANAGER, PageRef(period)) for period in Period}
    return {p: [row.game_id for row in page.rows] for p, page in pages.items() if page.total}


async def test_private_game_is_unlisted_until_added_and_adding_is_idempotent(
    harness, private_session
):
    leaderboards = LeaderboardService(harness.database, harness.get_time)
    assert await fetch_listed_games(harness) == {}
    assert await leaderboards.get_ranking(private_session) is None
    assert (await leaderboards.get_page(A, PageRef())).own_page_ref is None
    assert (
        await StatsService(harness.database, harness.get_time).get_stats(
            B, private_session.config.starter
        )
    ).best is None
    for _ in range(2):
        await harness.history.add_to_leaderboard(A, private_session.id)
        assert await fetch_listed_games(harness) == {
            p: [private_session.id] for p in (Period.ALL, Period.MONTH, Period.WEEK)
        }
        assert (await leaderboards.get_ranking(private_session)).rank == 1


async def test_private_game_is_excluded_from_other_games_ranking(harness):
    await harness.finish_game(
        await harness.start_game(A, who=Seating.PRIVATE, case="perfect-21"), [A], "perfect-21"
    )
    public = await harness.play_game(A, case="rulebook-12")
    ranking = await LeaderboardService(harness.database, harness.get_time).get_ranking(public)
    assert (ranking.team_best, ranking.record_before, ranking.team_before) == (12, None, None)


async def test_private_game_appears_only_in_owner_stats(harness, private_session):
    statistics = StatsService(harness.database, harness.get_time)
    assert [
        (await statistics.get_stats(reader, private_session.config.starter)).games
        for reader in (A, B)
    ] == [1, 0]


@pytest.mark.parametrize("other", [B, MANAGER], ids=["a member", "a manager"])
@pytest.mark.parametrize("method", ["get_finished_session", "get_viewable_session", "retry"])
async def test_private_game_is_inaccessible_to_others_until_added(
    harness, private_session, other, method
):
    def open_game(invoker):
        return (
            harness.retry_game(invoker, private_session)
            if method == "retry"
            else getattr(harness.history, method)(invoker, private_session.id)
        )

    assert await open_game(A)
    assert (await expect_user_error(open_game(other))).code is ErrorCode.NO_FINISHED_GAME
    await harness.history.add_to_leaderboard(A, private_session.id)
    assert await open_game(other)
    assert (
        await expect_user_error(open_game(replace_channel_ref(other, scope_id=5, channel_id=6)))
    ).code is ErrorCode.NO_FINISHED_GAME


async def test_strike_all_hides_private_game_and_survives_adding(harness, private_session):
    await StrikeService(harness.database, harness.get_time).strike_all_games(
        MANAGER, private_session.config.starter, struck=True
    )
    assert await fetch_listed_games(harness) == {}
    await harness.history.add_to_leaderboard(A, private_session.id)
    assert await fetch_listed_games(harness) == {Period.STRUCK: [private_session.id]}


@pytest.mark.parametrize("other", [B, MANAGER], ids=["a member", "a manager"])
async def test_only_owner_can_add_private_game(harness, private_session, other):
    assert (
        await expect_user_error(harness.history.add_to_leaderboard(other, private_session.id))
    ).code is ErrorCode.NO_FINISHED_GAME
    assert await fetch_listed_games(harness) == {}


@pytest.mark.parametrize("defect", ["hinted", "zen", "practice"])
async def test_unranked_private_game_cannot_be_added(harness, private_session, defect):
    if defect == "practice":
        session = await harness.retry_game(A, private_session)
    else:
        session = await harness.start_game(
            A, who=Seating.PRIVATE, mode=Mode.ZEN if defect == "zen" else Mode.SCORED
        )
    if defect == "hinted":
        session = await harness.session_service.take_hint(A, session.ref, confirmed=True)
    await harness.finish_game(session, [A])
    await harness.history.add_to_leaderboard(A, session.id)
    assert await fetch_listed_games(harness) == {}
    assert (
        await expect_user_error(harness.history.get_finished_session(B, session.id))
    ).code is ErrorCode.NO_FINISHED_GAME


async def test_list_recent_results_returns_ten_latest_games(harness):
    game_ids = []
    for seating in [Seating.PRIVATE, Seating.ANYONE] * 6:
        game_ids.append(
            (await harness.finish_game(await harness.start_game(A, who=seating), [A])).id
        )
        harness.advance_clock(minutes=1)
    await harness.play_game(B)
    assert [session.id for session in await harness.history.list_recent_results(A)] == game_ids[
        :1:-1
    ]
