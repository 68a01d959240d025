"""When a turn is open, who becomes away, and the confirmation of a fourth consecutive tile."""

import pytest

from gentle_rain.database.connection import execute_sql
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import Permission
from gentle_rain.sessions import turns
from gentle_rain.sessions.kinds import Mode, Pace, Seating
from gentle_rain.sessions.models import Confirmed, SpotChoice, get_move_choice
from gentle_rain.settings import MINUTE
from tests.cases import load_case_game
from tests.service_harness import expect_user_error, make_invoker

A, B, C, D = map(make_invoker, range(4))
MANAGER = make_invoker(9, permissions=Permission.MANAGE)
FIRST_SPOT = SpotChoice(1)


async def get_owner_name(harness):
    session = await harness.session_service.get_open_session(A)
    owner = turns.get_turn_owner(session, harness.now)
    return owner and owner.name


def get_away_names(session):
    return {session.players[seat.player].name for seat in session.turn_order.away_seats}


async def get_move_error(harness, invoker):
    return (
        await expect_user_error(harness.session_service.play_move(invoker, None, FIRST_SPOT))
    ).code


@pytest.mark.parametrize("has_left", [False, True], ids=["one seat", "no seat"])
async def test_open_turn_is_played_without_taking_a_seat(harness, has_left):
    await harness.start_game(A)
    if has_left:
        await harness.session_service.leave_session(A)
    session = await harness.session_service.play_move(B, None, FIRST_SPOT)
    assert [session.players[player].name for player in session.team] == [B.name]
    assert not session.is_seated(B.user_id) and get_away_names(session) == set()


@pytest.mark.parametrize("kind", ["challenge", "hinted"])
async def test_open_turn_requires_seat_at_challenge_or_hinted_game(harness, kind):
    if kind == "challenge":
        await harness.start_challenge_game(A, await harness.create_challenge(A), Seating.TURNS)
    else:
        await harness.start_game(A)
        await harness.session_service.take_hint(A, None, confirmed=True)
    harness.advance_clock(hours=1)
    assert await get_move_error(harness, B) is ErrorCode.NOT_SEATED
    assert (await harness.play_turn(A)).moved_by


@pytest.mark.parametrize(("last_mover", "expected"), [(None, A), (A, B), (B, A), (C, A)])
async def test_rotation_begins_with_player_who_did_not_place_last(harness, last_mover, expected):
    await harness.start_game(A)
    if last_mover:
        await harness.play_turn(last_mover)
    harness.advance_clock(minutes=20)
    await harness.session_service.join_session(B)
    harness.advance_clock(seconds=299)
    assert await get_owner_name(harness) == expected.name
    harness.advance_clock(seconds=1)
    assert await get_owner_name(harness) is None


async def test_timed_out_turn_makes_player_away_only_if_another_member_plays_it(harness):
    await harness.start_game(A, B)
    assert await get_move_error(harness, C) is ErrorCode.NOT_SEATED
    harness.advance_clock(minutes=5)
    assert get_away_names(await harness.play_turn(A)) == set()
    harness.advance_clock(minutes=5)
    assert get_away_names(await harness.play_turn(C)) == {B.name}
    assert await get_owner_name(harness) is None
    assert get_away_names(await harness.play_turn(B)) == set()
    assert await get_owner_name(harness) == A.name


@pytest.mark.parametrize("action", ["join", "suggest", "look"])
async def test_away_player_returns_only_by_number_or_join(harness, action):
    await harness.start_game(A, B, C)
    harness.advance_clock(minutes=5)
    ref, service = (await harness.play_turn(C)).ref, harness.session_service
    session = await {
        "join": lambda: service.join_session(A),
        "suggest": lambda: service.suggest_move(A, ref, FIRST_SPOT),
        "look": lambda: service.get_open_session(A),
    }[action]()
    assert get_away_names(session) == ({A.name} if action == "look" else set())
    assert (session.ref, await get_owner_name(harness)) == (ref, B.name)


async def test_blossom_choice_opens_after_timeout_and_is_credited_to_tile(harness):
    session, moves = (
        await harness.start_game(A, case="perfect-21"),
        load_case_game("perfect-21").moves,
    )
    for move in moves[:6]:
        choice = get_move_choice(session.game, move)
        session = await harness.run_and_post(
            harness.session_service.play_move(B, session.ref, choice, Confirmed.KEEP_PLAYING)
        )
    assert session.game.due and await get_owner_name(harness) == B.name
    harness.advance_clock(minutes=5)
    await harness.finish_game(session, [A], "perfect-21")
    rows = await execute_sql(
        harness.database.reader,
        "SELECT name, blossoms FROM contributions JOIN identities USING (player_id)",
    )
    finished = await harness.session_finder.get_session(session.id)
    expected_count = sum(len(t.blooms) for t in finished.turns if t.first_move < 6)
    assert dict(map(tuple, rows))[B.name].bit_count() == expected_count > 0


@pytest.mark.parametrize(
    ("pace", "timeout_minutes", "idle_minutes"),
    [(Pace.NORMAL, 5, 30), (Pace.NORMAL, 60, 120), (Pace.SLOW, 5, 2 * 24 * 60)],
)
@pytest.mark.parametrize("is_idle", [False, True])
async def test_idle_game_makes_everyone_away(harness, pace, timeout_minutes, idle_minutes, is_idle):
    await harness.set_settings(MANAGER, turn_timeout=timeout_minutes * MINUTE)
    await harness.start_game(A, B, C, pace=pace)
    harness.advance_clock(seconds=60 * idle_minutes - (not is_idle))
    expected = {A.name, B.name, C.name} if is_idle else {A.name}
    assert get_away_names(await harness.play_turn(D)) == expected


async def test_players_who_join_an_idle_game_take_turns(harness):
    await harness.start_game(A, B)
    harness.advance_clock(hours=3)
    await harness.session_service.join_session(C)
    assert await get_owner_name(harness) is None
    await harness.session_service.join_session(B)
    assert await get_owner_name(harness) == C.name


async def test_fourth_consecutive_tile_asks_once_in_each_run(harness):
    await harness.start_game(A, case="opening")
    for _ in range(2):
        await harness.play_turn(A)
        for _ in range(3):
            await harness.play_turn(B)
        assert await get_move_error(harness, B) is ErrorCode.CONFIRM_KEEP_PLAYING
        await harness.play_turn(B)
        if (await harness.session_service.play_move(B, None, FIRST_SPOT)).game.due:
            await harness.play_turn(B)


@pytest.mark.parametrize("kind", ["own lake", "anyone", "challenge", "no starter"])
async def test_fourth_tile_asks_only_in_shared_ordinary_game(harness, kind):
    if kind == "challenge":
        await harness.start_challenge_game(A, await harness.create_challenge(A), Seating.TURNS)
        await harness.session_service.join_session(B)
        await harness.play_turn(A)
        await harness.session_service.leave_session(A)
    elif kind == "anyone":
        await harness.start_game(A, who=Seating.ANYONE)
        await harness.play_turn(A)
    else:
        await harness.start_game(B)
    for _ in range(3):
        session = await harness.play_turn(B)
    arguments = session.get_player(B.user_id).id, FIRST_SPOT, harness.now, Confirmed.NOTHING
    if kind == "no starter":
        with pytest.raises(UserError) as exc_info:
            turns.play_move(session.with_config(starter=None), *arguments)
        assert exc_info.value.code is ErrorCode.CONFIRM_KEEP_PLAYING
    else:
        assert turns.play_move(session, *arguments).revision == session.revision + 1


async def test_unseated_player_can_undo_own_zen_tile(harness):
    await harness.start_game(A, mode=Mode.ZEN)
    await harness.play_turn(B)
    assert (await harness.session_service.undo_turn(B, None)).moved_by == ()
    assert await get_owner_name(harness) is None
