"""Tests of a member's single attempt at a daily or a challenge: what uses it, and when it ranks."""

import shutil
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from gentle_rain.daily import DailyService
from gentle_rain.database.connection import Database
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.leaderboard.pages import LeaderboardService, PageRef, Period
from gentle_rain.participants import Permission
from gentle_rain.sessions.kinds import DAILY_OPTIONS, GameOptions, Mode, Seating, StartRequest
from gentle_rain.sessions.models import Confirmed, SessionStatus, SpotChoice, get_choices
from gentle_rain.streaks import fetch_current_streak
from tests.service_harness import (
    CHANNEL_ID,
    GUILD_ID,
    ServiceHarness,
    expect_user_error,
    make_invoker,
    replace_channel_ref,
)

A, B, C = map(make_invoker, range(3))
MANAGER = make_invoker(9, permissions=Permission.MANAGE | Permission.MODERATE)
A_ELSEWHERE = make_invoker(0, guild_id=5, channel_id=6)
FIRST_SPOT = SpotChoice(1)


def make_daily_service(harness):
    return DailyService(harness.database, harness.get_time)


async def fetch_rows(harness, invoker=A, period=Period.DAILY, day=None):
    page = await LeaderboardService(harness.database, harness.get_time).get_page(
        invoker, PageRef(period, day=day)
    )
    return list(page.rows)


async def start_daily(harness, invoker):
    return await harness.start_game(invoker, mode=Mode.DAILY, who=Seating.PRIVATE)


async def play_daily(harness, invoker):
    return await harness.finish_game(await start_daily(harness, invoker), [invoker])


@pytest.fixture
async def challenge(harness):
    return await harness.create_challenge(MANAGER)


async def fetch_result_game_ids(harness, shared_shuffle_id):
    return [
        answer.game_id
        for answer in (await harness.challenges.get_challenge(shared_shuffle_id)).results
    ]


async def fetch_streak(harness, invoker):
    today = (await harness.settings.get_settings(invoker.channel_ref.scope_id)).get_local_date(
        harness.now
    )
    return (await fetch_current_streak(harness.database, invoker.user_id, today)).current


async def can_view(harness, session, invoker):
    try:
        return (await harness.history.get_viewable_session(invoker, session.id)).id == session.id
    except UserError as error:
        assert error.code in (ErrorCode.PLAY_IT_FIRST, ErrorCode.ATTEMPT_IN_PLAY)
        return False


async def test_daily_shuffle_depends_on_date_and_database_secret(harness, tmp_path):
    async def get_daily_order(target_harness, channel, guild_id=GUILD_ID):
        return (
            await start_daily(target_harness, make_invoker(channel, guild_id, channel))
        ).game.order

    today = await get_daily_order(harness, 1)
    harness.advance_clock(hours=11, minutes=59)
    assert await get_daily_order(harness, 2, guild_id=5) == today
    harness.advance_clock(minutes=1)
    assert await get_daily_order(harness, 3) != today
    async with Database.open(tmp_path / "other.db") as other:
        assert await get_daily_order(ServiceHarness(other), 1) != today


async def test_abandoned_daily_uses_attempt_in_every_guild(harness):
    await start_daily(harness, A_ELSEWHERE)
    await harness.session_service.end_session(
        A_ELSEWHERE, (await harness.play_turn(A_ELSEWHERE)).ref, confirmed=True
    )
    session = await play_daily(harness, A)
    assert session.config.practice
    assert await fetch_rows(harness) == []


async def test_start_and_end_without_tile_uses_no_attempt(harness):
    await harness.session_service.end_session(
        A, (await start_daily(harness, A)).ref, confirmed=True
    )
    assert await make_daily_service(harness).get_todays_attempt(A) is None
    await play_daily(harness, A)
    assert len(await fetch_rows(harness)) == 1


async def test_joining_or_choosing_blossom_uses_no_attempt(harness, challenge):
    session = await harness.start_challenge_game(B, challenge, Seating.ANYONE)
    while not session.game.due:
        spot = max(session.game.spots, key=lambda s: (len(s.lilies), -sum(map(abs, s.cell))))
        session = await harness.session_service.play_move(B, session.ref, SpotChoice(spot.number))
    await harness.session_service.play_move(A, session.ref, next(iter(get_choices(session.game))))
    await harness.start_challenge_game(
        replace_channel_ref(C, channel_id=7), challenge, Seating.TURNS
    )
    await harness.session_service.join_session(replace_channel_ref(A, channel_id=7))
    own_session = await harness.finish_game(await harness.start_challenge_game(A, challenge), [A])
    assert await fetch_result_game_ids(harness, challenge) == [own_session.id]


async def test_member_with_used_attempt_cannot_join_or_play_another(harness, challenge):
    first = await harness.finish_game(
        await harness.start_challenge_game(A, challenge, Seating.ANYONE), [A, B]
    )
    await harness.start_challenge_game(C, challenge, Seating.TURNS)
    assert (
        await expect_user_error(harness.session_service.join_session(B))
    ).code is ErrorCode.ATTEMPT_USED
    await harness.start_challenge_game(
        make_invoker(3, channel_id=CHANNEL_ID + 1), challenge, Seating.ANYONE
    )
    elsewhere = replace_channel_ref(B, channel_id=CHANNEL_ID + 1)
    assert (
        await expect_user_error(harness.session_service.play_move(elsewhere, None, FIRST_SPOT))
    ).code is ErrorCode.ATTEMPT_USED
    assert await fetch_result_game_ids(harness, challenge) == [first.id]


async def test_open_attempt_blocks_second_game_with_same_shuffle(harness, challenge):
    await harness.start_challenge_game(
        replace_channel_ref(B, channel_id=7), challenge, Seating.ANYONE
    )
    await harness.start_challenge_game(A, challenge, Seating.TURNS)
    attempt = await harness.play_turn(A)
    for use_case in (
        harness.start_challenge_game(replace_channel_ref(A, channel_id=8), challenge, Seating.SOLO),
        harness.session_service.play_move(replace_channel_ref(A, channel_id=7), None, FIRST_SPOT),
        harness.start_challenge_game(A, challenge),
    ):
        error = await expect_user_error(use_case)
        assert (error.code, error.session.id) == (ErrorCode.ATTEMPT_IN_PLAY, attempt.id)


async def test_open_daily_cannot_be_started_in_another_guild(harness):
    await start_daily(harness, A)
    attempt = await harness.play_turn(A)
    error = await expect_user_error(start_daily(harness, A_ELSEWHERE))
    assert (error.code, error.session.id) == (ErrorCode.ATTEMPT_IN_PLAY, attempt.id)


async def test_challenge_session_ranks_if_starter_places_no_tile(harness, challenge):
    await harness.start_challenge_game(A, challenge, Seating.ANYONE)
    await harness.finish_game(await harness.start_challenge_game(A, challenge), [A])
    session = await harness.play_turn(B)
    assert (
        await expect_user_error(harness.session_service.play_move(A, None, FIRST_SPOT))
    ).code is ErrorCode.ATTEMPT_USED
    await harness.finish_game(session, [B])
    assert len(await fetch_result_game_ids(harness, challenge)) == 2


async def test_only_moderator_can_end_attempt_with_other_members_tiles(harness, challenge):
    await harness.start_challenge_game(A, challenge, Seating.ANYONE)
    session = await harness.play_turn(B)
    harness.advance_clock(days=2)
    assert (
        await expect_user_error(harness.session_service.end_session(A, session.ref, confirmed=True))
    ).code is ErrorCode.CANT_END
    replacing = harness.start_service.start_session(
        A, StartRequest(GameOptions(), replacing=session.id)
    )
    assert (await expect_user_error(replacing)).code is ErrorCode.CHANNEL_BUSY
    assert (
        await harness.session_service.end_session(MANAGER, session.ref, confirmed=True)
    ).status is SessionStatus.ENDED


@pytest.mark.parametrize("unranked_by", ["practice", "a hint"])
async def test_tile_in_unranked_game_uses_attempt_only_after_confirmation(
    harness, challenge, unranked_by
):
    if unranked_by == "practice":
        await harness.finish_game(await harness.start_challenge_game(A, challenge), [A])
    session = await harness.start_challenge_game(A, challenge, Seating.ANYONE)
    if unranked_by == "a hint":
        await harness.session_service.take_hint(A, session.ref, confirmed=True)
    session = await harness.play_turn(A)
    error = await expect_user_error(
        harness.session_service.play_move(B, session.ref, FIRST_SPOT, Confirmed.KEEP_PLAYING)
    )
    assert (error.code, error.choice) == (ErrorCode.CONFIRM_FORFEIT, FIRST_SPOT)
    assert (await harness.session_finder.get_session(session.id)).revision == session.revision
    assert not await harness.challenges.has_attempted(
        B, await harness.challenges.get_challenge(challenge)
    )
    await harness.session_service.play_move(B, session.ref, FIRST_SPOT, Confirmed.FORFEIT)
    assert (await harness.start_challenge_game(B, challenge)).config.practice


async def test_unplayed_game_becomes_practice_after_attempt_elsewhere(harness, challenge):
    unplayed = await harness.start_challenge_game(A, challenge)
    together = await harness.finish_game(
        await harness.start_challenge_game(A, challenge, Seating.ANYONE), [A, B]
    )
    assert (await harness.finish_game(unplayed, [A])).config.practice
    assert await fetch_result_game_ids(harness, challenge) == [together.id]


async def test_daily_finished_after_midnight_ranks_for_start_day(harness):
    await play_daily(harness, A)
    harness.now = datetime(2026, 3, 5, 23, 50, tzinfo=UTC)
    await start_daily(harness, A)
    session = await harness.play_turn(A)
    harness.advance_clock(minutes=13)
    await harness.finish_game(session, [A])
    assert len(await fetch_rows(harness, day=date(2026, 3, 5))) == 1
    assert await fetch_rows(harness) == []
    assert await fetch_streak(harness, A) == 2
    assert await make_daily_service(harness).get_todays_attempt(A) is None


@pytest.mark.parametrize(("seconds_late", "ranked"), [(-1, True), (0, False)])
async def test_daily_finished_three_hours_after_its_day_is_unranked(harness, seconds_late, ranked):
    session = await start_daily(harness, A)
    harness.advance_clock(hours=15, seconds=seconds_late)
    await harness.finish_game(session, [A])
    assert (
        len(await fetch_rows(harness, day=session.config.day))
        == await fetch_streak(harness, A)
        == ranked
    )
    assert await fetch_rows(harness) == await fetch_rows(harness, period=Period.ALL) == []


async def open_daily(harness, invoker):
    return await harness.start_service.start_session(invoker, StartRequest(DAILY_OPTIONS))


async def test_previous_daily_is_ended_when_expired_or_unplayed(harness):
    await start_daily(harness, A)
    played, unplayed = await harness.play_turn(A), await start_daily(harness, B)
    harness.advance_clock(hours=13)
    assert [(await open_daily(harness, invoker)).expired for invoker in (A, B)] == [False, False]
    assert not (await harness.session_finder.get_session(unplayed.id)).is_open
    assert len(await harness.session_finder.list_open_sessions(A)) == 2
    harness.advance_clock(hours=2)
    [current_daily] = await harness.session_finder.list_open_sessions(A)
    assert [session.id for session in await harness.session_finder.find_candidate_sessions(A)] == [
        played.id,
        current_daily.id,
    ]
    assert (await harness.session_finder.get_session(played.id)).is_open
    assert [(await open_daily(harness, A)).expired for _ in range(2)] == [True, False]
    assert (await harness.session_finder.get_session(played.id)).status is SessionStatus.ENDED


async def test_private_daily_survives_channel_deletion(harness):
    await start_daily(harness, A)
    session = await harness.play_turn(A)
    await harness.session_service.end_channel_sessions(CHANNEL_ID)
    moved_invoker = replace_channel_ref(A, channel_id=7)
    assert (
        await harness.session_service.get_session_to_show(moved_invoker, session.id)
    ).channel_ref == moved_invoker.channel_ref
    await harness.finish_game(await harness.play_turn(moved_invoker), [moved_invoker])
    assert len(await fetch_rows(harness)) == 1


async def test_daily_date_follows_guild_timezone(harness):
    await harness.set_settings(MANAGER, timezone="America/Los_Angeles")
    harness.now = datetime(2026, 3, 2, 23, tzinfo=UTC)  # Monday, 15:00
    await play_daily(harness, A)
    harness.now = datetime(2026, 3, 4, 1, tzinfo=UTC)  # Tuesday, 17:00
    session = await play_daily(harness, A)
    assert session.config.day_ends_at == datetime(2026, 3, 4, 8, tzinfo=UTC)
    assert await fetch_streak(harness, A) == 2


async def test_timezone_change_gives_no_second_attempt(harness):
    first = await play_daily(harness, A)
    harness.advance_clock(hours=13)
    await harness.set_settings(MANAGER, timezone="Pacific/Honolulu")
    assert (await make_daily_service(harness).get_todays_attempt(A)).id == first.id
    again = await play_daily(harness, A)
    assert (again.config.day, again.config.practice) == (first.config.day, True)
    assert [row.games for row in await fetch_rows(harness)] == [1]


async def test_streak_is_per_member_and_ends_after_two_missed_days(harness):
    for invoker in (A, A_ELSEWHERE, A):
        await play_daily(harness, invoker)
        harness.advance_clock(days=1)
    assert await fetch_streak(harness, A) == await fetch_streak(harness, A_ELSEWHERE) == 3
    harness.advance_clock(days=2)
    assert await fetch_streak(harness, A) == 0
    await play_daily(harness, A)
    assert (await fetch_streak(harness, A), await fetch_streak(harness, B)) == (1, 0)


async def test_streak_counts_day_started_only_in_another_timezone(harness):
    await play_daily(harness, A_ELSEWHERE)
    await harness.set_settings(MANAGER, timezone="Pacific/Kiritimati")
    await play_daily(harness, A)
    assert await fetch_streak(harness, A) == await fetch_streak(harness, A_ELSEWHERE) == 2


async def test_released_database_keeps_streaks_and_attempts(tmp_path):
    released = Path(__file__).parents[2] / "data/release-0.1.db"
    async with Database.open(Path(shutil.copy(released, tmp_path))) as database:
        harness = ServiceHarness(database)
        assert [await fetch_streak(harness, make_invoker(n)) for n in (1, 3, 5)] == [1, 1, 0]
        assert (
            await make_daily_service(harness).get_todays_attempt(make_invoker(1))
        ).status is SessionStatus.FINISHED
        harness.advance_clock(days=1)
        await play_daily(harness, make_invoker(1))
        assert await fetch_streak(harness, make_invoker(1)) == 2


async def test_private_daily_moves_with_owner_to_another_channel(harness):
    await start_daily(harness, A)
    session = await harness.play_turn(A)
    moved_invoker = replace_channel_ref(A, channel_id=7)
    await start_daily(harness, replace_channel_ref(B, channel_id=7))
    assert (await start_daily(harness, moved_invoker)).id == session.id
    await harness.session_service.end_channel_sessions(CHANNEL_ID)
    assert (await harness.get_latest_session(moved_invoker)).game == session.game


async def test_add_result_is_allowed_until_day_stops_ranking(harness):
    first, second = [
        await play_daily(harness, make_invoker(n, guild_id=5, channel_id=6)) for n in (0, 1)
    ]
    harness.advance_clock(hours=14, minutes=59)
    await make_daily_service(harness).add_result(A, first.id)
    harness.advance_clock(minutes=1)
    assert (
        await expect_user_error(make_daily_service(harness).add_result(B, second.id))
    ).code is ErrorCode.NOTHING_TO_ADD
    assert len(await fetch_rows(harness, day=first.config.day)) == 1


async def can_add_result(harness, invoker):
    return await make_daily_service(harness).can_add_result(
        await make_daily_service(harness).get_todays_attempt(invoker), invoker.channel_ref
    )


async def test_add_result_copies_solo_result_once(harness):
    original = await play_daily(harness, A_ELSEWHERE)
    assert await can_add_result(harness, A)
    assert await fetch_rows(harness) == []
    copy = await make_daily_service(harness).add_result(A, original.id)
    assert (await make_daily_service(harness).add_result(A, original.id)).id == copy.id
    assert (await harness.session_finder.get_session(copy.id)).game == original.game
    for invoker in (A, A_ELSEWHERE):
        assert [(r.score, r.games) for r in await fetch_rows(harness, invoker)] == [
            (original.game.score, 1)
        ]
        assert not await can_add_result(harness, invoker)
    assert await fetch_streak(harness, A) == 1


@pytest.mark.parametrize("defect", ["a team's", "hinted", "struck", "yesterday's", "another's"])
async def test_add_result_accepts_only_own_ranked_solo_result_of_today(harness, defect):
    team = [A_ELSEWHERE, make_invoker(1, guild_id=5, channel_id=6)][
        : 2 if defect == "a team's" else 1
    ]
    session = await (
        harness.start_legacy_team_daily(A_ELSEWHERE)
        if defect == "a team's"
        else start_daily(harness, A_ELSEWHERE)
    )
    if defect == "hinted":
        await harness.session_service.take_hint(A_ELSEWHERE, session.ref, confirmed=True)
    await harness.finish_game(session, team)
    if defect == "struck":
        manager = make_invoker(9, guild_id=5, channel_id=6, permissions=Permission.MANAGE)
        await LeaderboardService(harness.database, harness.get_time).strike_game(
            manager, session.id, struck=True
        )
    harness.advance_clock(days=defect == "yesterday's")
    adding = make_daily_service(harness).add_result(B if defect == "another's" else A, session.id)
    assert (await expect_user_error(adding)).code is ErrorCode.NOTHING_TO_ADD


async def test_daily_is_viewable_after_own_attempt_or_reveal(harness):
    session = await play_daily(harness, A)
    await start_daily(harness, B)
    attempt = await harness.play_turn(B)
    assert [await can_view(harness, session, invoker) for invoker in (A, B, C)] == [
        True,
        False,
        False,
    ]
    await harness.finish_game(attempt, [B])
    assert await can_view(harness, session, B)
    harness.now = datetime(2026, 3, 5, 14, 59, tzinfo=UTC)
    assert not await can_view(harness, session, C)
    harness.advance_clock(minutes=1)
    assert await can_view(harness, session, C)


async def test_practice_session_ranks_if_new_player_places_first_tile(harness, challenge):
    await harness.finish_game(await harness.start_challenge_game(A, challenge), [A])
    session = await harness.finish_game(
        await harness.start_challenge_game(A, challenge, Seating.ANYONE), [B]
    )
    assert session.id in await fetch_result_game_ids(harness, challenge)
