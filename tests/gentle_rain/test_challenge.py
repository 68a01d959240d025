"""Tests of challenges. The origin game and games started from the challenge's message are attempts,
and none is hidden.
"""

import sqlite3
from contextlib import closing

import pytest

from gentle_rain.database.files import load_migrations
from gentle_rain.errors import ErrorCode
from gentle_rain.sessions.kinds import GameKind, GameOptions, Mode, Seating, StartRequest
from tests.cases import load_case_game
from tests.service_harness import expect_user_error, make_invoker, replace_channel_ref

A, B, C = map(make_invoker, range(3))


@pytest.mark.parametrize("mode", [Mode.SCORED, Mode.DAILY])
async def test_challenge_origin_and_attempts_are_viewable(harness, mode):
    first = await harness.play_game(A, mode=mode)
    harness.advance_clock(days=2)
    shared_shuffle_id = await harness.create_challenge(A, first)
    attempt = await harness.finish_game(
        await harness.start_challenge_game(C, shared_shuffle_id), [C]
    )
    for game in (first, attempt):
        assert (await harness.history.get_viewable_session(B, game.id)).id == game.id


async def test_origin_game_is_its_players_attempt_and_is_ranked(harness):
    first = await harness.play_game(A, B, case="rulebook-12")
    shared_shuffle_id = await harness.create_challenge(A, first)
    challenge = await harness.challenges.get_challenge(shared_shuffle_id)
    assert [await harness.challenges.has_attempted(invoker, challenge) for invoker in (B, C)] == [
        True,
        False,
    ]
    await harness.finish_game(await harness.start_challenge_game(B, shared_shuffle_id), [B])
    attempt = await harness.finish_game(
        await harness.start_challenge_game(C, shared_shuffle_id), [C], "rulebook-12"
    )
    results = (await harness.challenges.get_challenge(shared_shuffle_id)).results
    assert [(entry.game_id, entry.rank) for entry in results] == [(first.id, 1), (attempt.id, 1)]


@pytest.mark.parametrize("retried_game", ["the first game", "an answer"])
async def test_retry_is_practice_and_makes_later_attempt_practice(harness, retried_game):
    original = await harness.play_game(A)
    shared_shuffle_id = await harness.create_challenge(A, original)
    if retried_game == "an answer":
        original = await harness.finish_game(
            await harness.start_challenge_game(C, shared_shuffle_id), [C]
        )
    assert (
        await harness.finish_game(await harness.retry_game(B, original), [B])
    ).config.kind is GameKind.PRACTICE
    assert (
        await harness.finish_game(await harness.start_challenge_game(B, shared_shuffle_id), [B])
    ).config.kind is GameKind.PRACTICE


async def test_retry_without_tile_keeps_attempt(harness):
    original = await harness.play_game(A)
    shared_shuffle_id = await harness.create_challenge(A, original)
    await harness.session_service.end_session(
        B, (await harness.retry_game(B, original)).ref, confirmed=True
    )
    assert (
        await harness.finish_game(await harness.start_challenge_game(B, shared_shuffle_id), [B])
    ).config.kind is GameKind.CHALLENGE


async def test_attempt_is_practice_after_same_daily_in_another_scope(harness):
    origin = await harness.play_game(A, mode=Mode.DAILY)
    await harness.play_game(replace_channel_ref(B, scope_id=5, channel_id=6), mode=Mode.DAILY)
    harness.advance_clock(days=2)
    shared_shuffle_id = await harness.create_challenge(A, origin)
    assert (
        await harness.finish_game(await harness.start_challenge_game(B, shared_shuffle_id), [B])
    ).config.kind is GameKind.PRACTICE
    assert [
        a.game_id for a in (await harness.challenges.get_challenge(shared_shuffle_id)).results
    ] == [origin.id]


async def test_second_challenge_with_same_shuffle_rejects_replayer_join(harness):
    origins = [await harness.play_game(invoker, mode=Mode.DAILY) for invoker in (A, B)]
    harness.advance_clock(days=2)
    first, second = (
        await harness.create_challenge(A, origins[0]),
        await harness.create_challenge(B, origins[1]),
    )
    await harness.finish_game(await harness.start_challenge_game(C, first), [C])
    await harness.start_challenge_game(make_invoker(3), second, Seating.TURNS)
    assert (
        await expect_user_error(harness.session_service.join_session(C))
    ).code is ErrorCode.ATTEMPT_USED


async def test_migration_marks_replays_as_practice_and_challenge_messages_stale(harness):
    for invoker in (A, B):
        daily = await harness.play_game(invoker, mode=Mode.DAILY)
    harness.advance_clock(days=2)
    practice = await harness.finish_game(await harness.retry_game(B, daily), [B])
    shared_shuffle_id = await harness.create_challenge(B, practice)
    first_attempt = await harness.finish_game(
        await harness.start_challenge_game(C, shared_shuffle_id), [C]
    )
    replay = await harness.finish_game(
        await harness.start_challenge_game(A, shared_shuffle_id), [A]
    )
    with closing(sqlite3.connect(harness.database.path)) as db:
        db.executescript(
            f"""UPDATE games SET practice = 0 WHERE id = {replay.id};
                UPDATE challenges SET card = 'shown';
                DROP INDEX one_private_lake_beside_a_daily;
                ALTER TABLE games DROP COLUMN was_public;
                CREATE INDEX one_private_lake_beside_a_daily ON games (starter)"""
        )
        assert len((await harness.challenges.get_challenge(shared_shuffle_id)).results) == 2
        db.executescript(load_migrations()[5])
        practice_ids = db.execute("SELECT id FROM games WHERE practice ORDER BY id").fetchall()
    assert practice_ids == [(practice.id,), (replay.id,)]
    assert [
        a.game_id for a in (await harness.challenges.get_challenge(shared_shuffle_id)).results
    ] == [first_attempt.id]
    assert await harness.challenges.list_stale_cards(10) == [shared_shuffle_id]


async def test_private_attempt_survives_channel_deletion(harness):
    session = await harness.start_challenge_game(
        B, await harness.create_challenge(A, load_case_game("rulebook-12").order)
    )
    await harness.session_service.end_channel_sessions(session.channel_ref.channel_id)
    assert (await harness.session_finder.get_session(session.id)).is_open


@pytest.mark.parametrize("has_tile", [True, False])
async def test_challenge_session_is_replaceable_only_without_tiles(harness, has_tile):
    session = await harness.start_challenge_game(
        B, await harness.create_challenge(A, load_case_game("rulebook-12").order), Seating.TURNS
    )
    if has_tile:
        await harness.play_turn(B)
    harness.advance_clock(days=400)
    assert (await expect_user_error(harness.start_game(C))).code is (
        ErrorCode.CHANNEL_BUSY if has_tile else ErrorCode.CHANNEL_ABANDONED
    )
    if has_tile:
        await expect_user_error(
            harness.start_service.start_session(
                C, StartRequest(GameOptions(), replacing=session.id)
            )
        )
        assert (await harness.session_finder.get_session(session.id)).is_open


async def test_challenge_par_applies_to_earlier_and_later_games(harness):
    shared_shuffle_id = await harness.create_challenge(A, load_case_game("opening").order)
    before = await harness.finish_game(
        await harness.start_challenge_game(A, shared_shuffle_id), [A]
    )
    await harness.challenges.set_par(shared_shuffle_id, 13)
    after = await harness.finish_game(await harness.start_challenge_game(B, shared_shuffle_id), [B])
    assert [(await harness.history.get_result(session.id)).par for session in (before, after)] == [
        13,
        13,
    ]
