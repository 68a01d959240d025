"""Tests of `StartService`: which session a request returns, and the limits on its starter."""

from dataclasses import replace

import pytest

from gentle_rain.errors import ErrorCode
from gentle_rain.sessions.kinds import (
    PRIVATE_OPTIONS,
    GameOptions,
    Mode,
    Pace,
    Seating,
    StartRequest,
)
from gentle_rain.sessions.models import SessionStatus
from tests.service_harness import CHANNEL_ID, expect_user_error, make_invoker, replace_channel_ref

A, B = map(make_invoker, range(2))


def make_thread_invoker(thread):
    return replace_channel_ref(A, channel_id=thread, parent_id=CHANNEL_ID)


async def start_thread_game(harness, thread, seating=Seating.TURNS):
    request = StartRequest(GameOptions(seating=seating))
    return (
        await harness.start_service.start_session(
            make_thread_invoker(thread), request, invitation_id=thread
        )
    ).session


async def test_starter_needs_seat_to_end_game_with_other_members_tiles(harness):
    session = await harness.start_game(A, B)
    await harness.session_service.leave_session(A)
    await harness.play_turn(B)
    error = await expect_user_error(
        harness.session_service.end_session(A, session.ref, confirmed=True)
    )
    assert error.code is ErrorCode.CANT_END
    await harness.session_service.join_session(A)
    assert (
        await harness.session_service.end_session(A, session.ref, confirmed=True)
    ).status is SessionStatus.ENDED


async def test_thread_game_limits_starter_only_while_seated(harness):
    first = await start_thread_game(harness, 1)
    assert (await expect_user_error(start_thread_game(harness, 2))).session.id == first.id
    await harness.session_service.leave_session(make_thread_invoker(1))
    second = await start_thread_game(harness, 2)
    assert (await expect_user_error(start_thread_game(harness, 3))).session.id == second.id
    assert (
        len((await harness.session_service.join_session(make_thread_invoker(1))).turn_order.seats)
        == 1
    )


async def test_seatless_thread_game_limits_starter_until_it_ends(harness):
    first = await start_thread_game(harness, 1, Seating.ANYONE)
    assert (
        await expect_user_error(start_thread_game(harness, 2))
    ).code is ErrorCode.OWN_THREAD_OPEN
    await harness.session_service.end_session(make_thread_invoker(1), first.ref, confirmed=True)
    assert (await start_thread_game(harness, 2)).is_open


RETRY_CASES = {"retry": "rulebook-12", "another retry": "perfect-21"}
KINDS = ["scored", "zen", "daily", "challenge", "another challenge", "retry", "another retry"]


async def build_request(harness, kind):
    if "challenge" in kind:
        return StartRequest(PRIVATE_OPTIONS, challenge=await harness.create_challenge(B))
    if "retry" in kind:
        return StartRequest(
            PRIVATE_OPTIONS, retry=(await harness.play_game(B, case=RETRY_CASES[kind])).id
        )
    return StartRequest(GameOptions(Mode(kind), Seating.PRIVATE))


@pytest.mark.parametrize("requested_kind", KINDS)
@pytest.mark.parametrize("open_kind", [kind for kind in KINDS if "another" not in kind])
async def test_private_start_never_returns_a_different_kind_of_game(
    harness, open_kind, requested_kind
):
    first = await build_request(harness, open_kind)
    request = first if requested_kind == open_kind else await build_request(harness, requested_kind)
    await harness.start_service.start_session(A, first)
    open_session = await harness.play_turn(A)
    if requested_kind == open_kind:
        assert (await harness.start_service.start_session(A, request)).session == open_session
    elif "daily" in (open_kind, requested_kind):  # a daily can be open beside another game
        session = (await harness.start_service.start_session(A, request)).session
        assert (session.config.options, session.moved_by) == (request.options, ())
        assert await harness.session_finder.get_session(open_session.id) == open_session
    else:
        error = await expect_user_error(harness.start_service.start_session(A, request))
        assert (error.code, error.session) == (ErrorCode.PRIVATE_LAKE_OPEN, open_session)
        assert error.request == request
        started = await harness.start_service.start_session(
            A, replace(request, replacing=open_session.id)
        )
        assert (started.replaced.id, started.replaced.status) == (
            open_session.id,
            SessionStatus.ENDED,
        )
        assert (started.session.config.options, started.session.moved_by) == (request.options, ())


@pytest.mark.parametrize("who", [Seating.TURNS, Seating.ANYONE, Seating.SOLO])
async def test_daily_rejects_public_seating_and_thread(harness, who):
    request = StartRequest(GameOptions(Mode.DAILY, who))
    for use_case in (harness.start_service.start_session, harness.start_service.check_thread):
        assert (await expect_user_error(use_case(A, request))).code is ErrorCode.DAILY_IS_PRIVATE


async def test_check_thread_rejects_challenge_with_open_attempt(harness):
    request = StartRequest(challenge=await harness.create_challenge(B))
    await harness.start_challenge_game(A, request.challenge)
    await harness.play_turn(A)
    assert (
        await expect_user_error(harness.start_service.check_thread(A, request))
    ).code is ErrorCode.ATTEMPT_IN_PLAY


async def test_play_again_creates_one_game_and_replaces_it_when_abandoned(harness):
    play_again_request = StartRequest(follows=(await harness.play_game(A, B)).id)
    started_session = (await harness.start_service.start_session(A, play_again_request)).session
    for invoker in (B, replace_channel_ref(B, channel_id=7)):
        error = await expect_user_error(
            harness.start_service.start_session(invoker, play_again_request)
        )
        assert (error.code, error.session) == (ErrorCode.CHANNEL_BUSY, started_session)
    harness.advance_clock(days=1)
    assert (
        await expect_user_error(harness.start_service.start_session(B, play_again_request))
    ).code is ErrorCode.CHANNEL_ABANDONED
    assert (
        await harness.start_service.start_session(
            B, replace(play_again_request, replacing=started_session.id)
        )
    ).session.is_open


async def test_replaced_session_records_who_replaced_it(harness):
    session = await harness.start_game(A)
    harness.advance_clock(days=1)
    old = (
        await harness.start_service.start_session(B, StartRequest(replacing=session.id))
    ).replaced
    assert old.players[old.event.player].name == B.name


@pytest.mark.parametrize("pace", Pace)
async def test_start_keeps_solo_game_whose_owner_has_private_game(harness, pace):
    private = await harness.start_game(A, mode=Mode.ZEN, who=Seating.PRIVATE)
    await harness.start_game(A, who=Seating.SOLO, pace=pace)
    solo = await harness.play_turn(A)
    harness.advance_clock(days=8)
    started = await harness.start_service.start_session(B, StartRequest(replacing=solo.id))
    assert (started.made_private.id, started.replaced) == (solo.id, None)
    for session in (private, solo):
        resumed = (
            await harness.start_service.start_session(
                A, StartRequest(session.config.options).as_private()
            )
        ).session
        assert (resumed.id, resumed.game) == (session.id, session.game)

    request = StartRequest(
        PRIVATE_OPTIONS, challenge=await harness.create_challenge(B), replacing=private.id
    )
    assert (await harness.start_service.start_session(A, request)).replaced.id == private.id
    assert (await harness.session_finder.get_session(solo.id)).is_open
