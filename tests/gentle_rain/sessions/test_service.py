"""Tests of turns, seats and timeouts in `SessionService`, without Discord."""

import asyncio
import sqlite3
from datetime import timedelta

import pytest

from gentle_rain.database.connection import execute_sql
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.game.tiles import Lily
from gentle_rain.participants import Permission, ScopeKind
from gentle_rain.sessions import repository, turns
from gentle_rain.sessions.kinds import GameOptions, Mode, Pace, Seating, StartRequest
from gentle_rain.sessions.models import (
    BlossomChoice,
    SpotChoice,
    find_choice,
)
from tests.cases import load_case_game
from tests.service_harness import expect_user_error, make_invoker, replace_channel_ref

A, B, C = map(make_invoker, range(3))
MANAGER = make_invoker(9, permissions=Permission.MANAGE)
FIRST_SPOT = SpotChoice(1)


def get_current_player_name(session):
    return session.current_player.name


def get_seated_names(session):
    return [session.players[seat.player].name for seat in session.turn_order.seats]


def get_away_names(session):
    return [session.players[seat.player].name for seat in session.turn_order.away_seats]


async def play_timed_out_turn(harness, taker, wait=timedelta(minutes=5)):
    harness.now += wait
    session = await harness.run_and_post(harness.session_service.play_move(taker, None, FIRST_SPOT))
    return await harness.play_turn(taker) if session.game.due else session


async def test_concurrent_moves_store_one_move(harness):
    session = await harness.start_game(A, who=Seating.ANYONE)
    clicks = [
        harness.session_service.play_move(make_invoker(n), session.ref, FIRST_SPOT)
        for n in range(20)
    ]
    outcomes = await asyncio.gather(*clicks, return_exceptions=True)
    assert (
        sum(
            isinstance(outcome, UserError) and outcome.code is ErrorCode.STALE
            for outcome in outcomes
        )
        == 19
    )
    assert len((await harness.session_service.get_open_session(A)).moved_by) == 1


async def test_concurrent_starts_create_one_game(harness):
    starts = [harness.start_service.start_session(m, StartRequest(GameOptions())) for m in (A, B)]
    started, busy = await asyncio.gather(*starts, return_exceptions=True)
    assert (busy.code, busy.session.id) == (ErrorCode.CHANNEL_BUSY, started.session.id)


async def test_schema_rejects_second_open_game_and_duplicate_move(harness):
    await harness.start_game(A)
    await harness.play_turn(A)
    await harness.start_game(replace_channel_ref(B, channel_id=7))
    for invoker in (C, replace_channel_ref(C, channel_id=8)):
        await harness.start_game(invoker, who=Seating.PRIVATE)
    for statement in (
        "UPDATE games SET channel_id = 7 WHERE who != 'private'",
        "UPDATE games SET channel_id = 8 WHERE who = 'private'",
        "INSERT INTO moves SELECT * FROM moves",
    ):
        with pytest.raises(sqlite3.IntegrityError):
            async with harness.database.begin_transaction() as db:
                await execute_sql(db, statement)


async def test_save_session_rejects_stale_revision(harness):
    stale = await harness.start_game(A)
    await harness.play_turn(A)
    async with harness.database.begin_transaction() as db:
        assert (
            await expect_user_error(repository.save_session(db, stale, stale))
        ).code is ErrorCode.STALE


async def test_play_move_rejects_ref_from_another_channel(harness):
    session = await harness.start_game(A)
    error = await expect_user_error(
        harness.session_service.play_move(
            replace_channel_ref(A, channel_id=7), session.ref, FIRST_SPOT
        )
    )
    assert error.code is ErrorCode.UNKNOWN_GAME


async def test_open_turn_skips_no_present_player(harness):
    await harness.start_game(A, B, C)
    for mover in (A, B, C):
        await harness.play_turn(mover)
    assert get_current_player_name(await play_timed_out_turn(harness, C)) == B.name
    assert get_current_player_name(await harness.play_turn(B)) == C.name
    assert get_current_player_name(await harness.play_turn(C)) == B.name


async def test_open_turn_keeps_own_turn(harness):
    await harness.start_game(A, B, C)
    for mover in (A, B):
        await harness.play_turn(mover)
    assert get_current_player_name(await play_timed_out_turn(harness, A)) == A.name
    assert get_current_player_name(await harness.play_turn(A)) == B.name


async def test_away_players_time_out_once_each_and_keep_seats(harness):
    session, timeout_count = await harness.start_game(A, *map(make_invoker, (3, 4, 5)), B), 0
    while session.is_open:
        if mover := {A.name: A, B.name: B}.get(get_current_player_name(session)):
            before, session = session, await harness.play_turn(mover)
        else:
            session, timeout_count = await play_timed_out_turn(harness, A), timeout_count + 1
    assert (timeout_count, len(before.turn_order.seats), len(before.turn_order.away_seats)) == (
        3,
        5,
        3,
    )


async def test_join_full_session_replaces_longest_away_player(harness):
    players = [make_invoker(number) for number in range(12)]
    await harness.start_game(*players)
    assert (
        await expect_user_error(harness.session_service.join_session(make_invoker(12)))
    ).code is ErrorCode.NO_ROOM
    await play_timed_out_turn(harness, C)
    await play_timed_out_turn(harness, C)
    session = await harness.session_service.join_session(make_invoker(12))
    assert (len(session.turn_order.seats), get_away_names(session)) == (12, [B.name])
    assert A.name not in get_seated_names(session)


async def test_join_full_challenge_session_keeps_away_seat(harness):
    await harness.start_challenge_game(A, await harness.create_challenge(A), Seating.TURNS)
    for number in range(1, 5):
        await harness.session_service.join_session(make_invoker(number))
    assert get_away_names(await play_timed_out_turn(harness, B)) == [A.name]
    assert (
        await expect_user_error(harness.session_service.join_session(make_invoker(5)))
    ).code is ErrorCode.NO_ROOM


async def test_undo_of_timed_out_turn_skips_nobody(harness):
    await harness.start_game(A, B, C, mode=Mode.ZEN)
    assert get_current_player_name(await play_timed_out_turn(harness, C)) == B.name
    assert get_current_player_name(await harness.session_service.undo_turn(C, None)) == C.name
    assert get_current_player_name(await harness.play_turn(C)) == B.name


@pytest.mark.parametrize("pace", Pace)
async def test_idle_solo_game_becomes_private_when_replaced(harness, pace):
    await harness.start_game(A, who=Seating.SOLO, pace=pace)
    solo = await harness.play_turn(A)
    harness.advance_clock(minutes=29)
    assert (
        await expect_user_error(harness.start_service.start_session(B, StartRequest(GameOptions())))
    ).code is ErrorCode.CHANNEL_BUSY
    harness.advance_clock(minutes=1)
    started = await harness.start_service.start_session(B, StartRequest(GameOptions()))
    [own_session] = await harness.session_finder.list_open_sessions(A)
    assert (started.made_private.id, started.replaced) == (solo.id, None)
    assert (own_session.id, own_session.is_private, own_session.game, own_session.message) == (
        solo.id,
        True,
        solo.game,
        None,
    )
    assert (
        await expect_user_error(harness.session_service.get_session_to_show(B, solo.id))
    ).code is ErrorCode.UNKNOWN_GAME
    assert (
        len((await harness.session_service.play_move(A, own_session.ref, FIRST_SPOT)).moved_by) == 2
    )


async def test_unposted_turn_does_not_time_out(harness):
    await harness.start_game(A, B)
    session = await harness.session_service.play_move(A, None, FIRST_SPOT)
    harness.advance_clock(minutes=29)
    error = await expect_user_error(harness.session_service.play_move(A, session.ref, FIRST_SPOT))
    assert error.code is ErrorCode.NOT_YOUR_TURN


async def test_end_session_with_other_members_tiles_is_rejected_for_last_player(harness):
    await harness.start_game(A, B)
    await harness.play_turn(A)
    await harness.session_service.leave_session(A)
    error = await expect_user_error(harness.session_service.end_session(B, None, confirmed=True))
    assert error.code is ErrorCode.CANT_END
    error = await expect_user_error(harness.session_service.end_session(A, None, confirmed=True))
    assert error.code is ErrorCode.CANT_END, "a starter who has left can't end it for B"
    await harness.session_service.leave_session(B)
    assert not (await harness.session_service.end_session(A, None, confirmed=True)).is_open


async def test_leave_and_rejoin_gains_no_turn(harness):
    await harness.start_game(A, B, C)
    for mover in (A, B):
        await harness.play_turn(mover)
    await harness.session_service.leave_session(B)
    await harness.session_service.join_session(B)
    assert get_current_player_name(await harness.play_turn(C)) == A.name


async def test_slow_game_turn_timeout_is_one_day(harness):
    await harness.start_game(A, B, pace=Pace.SLOW)
    await harness.play_turn(A)
    error = await expect_user_error(harness.session_service.play_move(A, None, FIRST_SPOT))
    assert turns.get_turn_deadline(error.session, harness.now) == harness.now + timedelta(days=1)
    assert get_seated_names(await play_timed_out_turn(harness, A, wait=timedelta(days=1))) == [
        A.name,
        B.name,
    ]


@pytest.mark.parametrize(
    ("who", "pace", "turn_timeout", "has_left", "wait"),
    [
        (Seating.TURNS, Pace.NORMAL, timedelta(minutes=5), False, timedelta(days=1)),
        (Seating.ANYONE, Pace.NORMAL, timedelta(days=3), False, timedelta(days=6)),
        (Seating.TURNS, Pace.NORMAL, timedelta(days=3), True, timedelta(minutes=30)),
        (Seating.TURNS, Pace.SLOW, timedelta(minutes=5), False, timedelta(weeks=1)),
        (Seating.TURNS, Pace.SLOW, timedelta(minutes=5), True, timedelta(weeks=1)),
    ],
)
async def test_game_is_replaceable_after_idle_timeout(
    harness, who, pace, turn_timeout, has_left, wait
):
    async def is_replaceable(**request):
        start = harness.start_service.start_session(
            B, StartRequest(GameOptions(Mode.ZEN, who), **request)
        )
        return {ErrorCode.CHANNEL_ABANDONED: True, ErrorCode.CHANNEL_BUSY: False}[
            (await expect_user_error(start)).code
        ]

    await harness.set_settings(MANAGER, turn_timeout=turn_timeout)
    session = await harness.start_game(A, who=who, pace=pace)
    if has_left:
        await harness.session_service.leave_session(A)
    harness.now += wait - timedelta(seconds=1)
    assert not await is_replaceable(replacing=session.id)
    harness.advance_clock(seconds=1)
    assert await is_replaceable()
    if has_left:
        await harness.session_service.join_session(A)
    await harness.play_turn(A)
    assert not await is_replaceable(replacing=session.id)


async def test_non_player_hint_cannot_unrank_open_game(harness):
    await harness.start_game(A, who=Seating.ANYONE)
    error = await expect_user_error(harness.session_service.take_hint(B, None, confirmed=True))
    assert error.code is ErrorCode.HINT_NOT_ALONE


@pytest.mark.parametrize(
    ("case", "requested", "expected"),
    [
        ("opening", SpotChoice(2), SpotChoice(2)),
        ("opening", SpotChoice(4), None),
        ("opening", BlossomChoice(Lily.RED), None),
        ("four-holes", BlossomChoice(Lily.BLUE, 3), BlossomChoice(Lily.BLUE, 3)),
        ("four-holes", BlossomChoice(Lily.BLUE), None),
        ("four-holes", SpotChoice(1), None),
    ],
)
def test_find_choice_requires_exact_match(case, requested, expected):
    assert find_choice(load_case_game(case), requested) == expected


async def find_candidate_ids(harness, invoker):
    return [session.id for session in await harness.session_finder.find_candidate_sessions(invoker)]


async def test_candidate_sessions_include_channel_game_and_own_private_games(harness):
    assert await find_candidate_ids(harness, A) == []
    public = await harness.start_game(B)
    await harness.start_game(replace_channel_ref(A, channel_id=7))
    await harness.start_game(replace_channel_ref(A, scope_id=5, channel_id=6), who=Seating.PRIVATE)
    assert await find_candidate_ids(harness, A) == [public.id]
    private = await harness.start_game(replace_channel_ref(A, channel_id=8), who=Seating.PRIVATE)
    harness.advance_clock(minutes=1)
    daily = await harness.start_game(A, who=Seating.PRIVATE, mode=Mode.DAILY)
    assert await find_candidate_ids(harness, A) == [public.id, private.id, daily.id]
    assert await find_candidate_ids(harness, B) == [public.id]
    assert (await harness.session_service.get_open_session(A)).id == public.id


async def test_candidate_sessions_are_unchanged_by_play(harness):
    public, private = await harness.start_game(A), await harness.start_game(A, who=Seating.PRIVATE)
    for session in (public, private):
        await harness.session_service.play_move(A, session.ref, FIRST_SPOT)
        assert await find_candidate_ids(harness, A) == [public.id, private.id]


async def test_candidate_sessions_omit_others_solo_game_if_private_game_exists(harness):
    solo = await harness.start_game(B, who=Seating.SOLO)
    assert await find_candidate_ids(harness, A) == [solo.id]
    own_session, other_session = [
        await harness.start_game(invoker, who=Seating.PRIVATE) for invoker in (A, B)
    ]
    assert await find_candidate_ids(harness, A) == [own_session.id]
    assert await find_candidate_ids(harness, B) == [solo.id, other_session.id]


async def test_candidate_sessions_in_bot_dm_include_open_private_games(harness):
    in_dm = replace_channel_ref(A, scope_id=9, channel_id=9, kind=ScopeKind.BOT_DM)
    await harness.start_game(A)
    private = await harness.start_game(A, who=Seating.PRIVATE)
    assert await find_candidate_ids(harness, in_dm) == [private.id]
    await harness.session_service.end_session(A, private.ref, confirmed=True)
    assert await find_candidate_ids(harness, in_dm) == []


async def test_list_open_sessions_sorts_own_turn_first(harness):
    locations = [{"channel_id": n} for n in (1, 2, 3)] + [{"scope_id": 5, "channel_id": 6}]
    for location in locations:
        await harness.start_game(
            replace_channel_ref(B, **location), replace_channel_ref(A, **location), pace=Pace.SLOW
        )
        harness.advance_clock(minutes=1)
    for location in locations[2:]:
        await harness.play_turn(replace_channel_ref(B, **location))
    in_dm = replace_channel_ref(A, scope_id=9, channel_id=9, kind=ScopeKind.BOT_DM)
    assert [
        t.channel_ref.channel_id for t in await harness.session_finder.list_open_sessions(A)
    ] == [3, 1, 2]
    assert [
        t.channel_ref.channel_id for t in await harness.session_finder.list_open_sessions(in_dm)
    ] == [3, 6, 1, 2]
    assert await harness.session_finder.list_open_sessions(C) == []


async def test_undone_turn_gets_new_reminder(harness):
    session = await harness.start_game(A, B, mode=Mode.ZEN, pace=Pace.SLOW)
    await harness.play_turn(A)
    for _ in ("B's turn", "A's turn again"):
        harness.advance_clock(hours=13)
        assert await harness.reminder_service.claim_reminders(
            harness.now - timedelta(hours=12), 5
        ) == [session.id]
        if (session := await harness.session_finder.get_session(session.id)).moved_by:
            await harness.run_and_post(harness.session_service.undo_turn(A, session.ref))


async def test_unposted_turn_is_retried_six_times_with_backoff(harness):
    session = await harness.start_game(A, B)
    await harness.session_service.pass_turn(A)
    due = {minute: await harness.message_state_service.claim_retries() for minute in range(1, 71)}
    assert {minute: ids for minute, ids in due.items() if ids} == {
        minute: [session.id] for minute in (2, 4, 8, 16, 32, 64)
    }
