"""Each reason that the guide gives, with both its figures recounted through the rules alone."""

from dataclasses import replace

import pytest

from gentle_rain.game.gaps import count_openers_after, find_gaps
from gentle_rain.game.guide import (
    Equal,
    KeepsBoth,
    LastTile,
    MoreColours,
    OnBalance,
    OnlyMove,
    OpensNow,
    SetsUp,
    View,
    advise,
)
from gentle_rain.game.review import cost
from gentle_rain.game.rules import Bloom, Place
from tests.cases import load_case_game
from tests.gentle_rain.game.samples import get_sample_position


def get_checked_advice(position, kind):
    """Return the game, advice and reason at `position`, asserting that the reason is a `kind`."""
    game = get_sample_position(*position)
    advice = advise(View.of(game))
    assert type(advice.reason) is kind
    assert advice.runner_up in ({None} if kind is OnlyMove else set(game.legal) - {advice.move})
    if isinstance(advice.runner_up, Place) and kind is not OpensNow:
        assert count_max_blossoms(game.play(advice.move)) <= count_max_blossoms(
            game.play(advice.runner_up)
        )
    return game, advice, advice.reason


def parametrize_positions(*positions):
    return pytest.mark.parametrize("position", positions, ids=str)


def count_max_blossoms(game):
    """Return the maximum number of blossoms that can still open this turn, trying every order."""
    return max(1 + count_max_blossoms(game.play(move)) for move in game.legal) if game.due else 0


def list_outcomes(game, move):
    """Return the outcomes of `move` that waste no further hole, before the next draw."""
    after = game.play(move)
    if not after.due:
        return [replace(after, dealt=game.dealt, drawn=None)]
    outcomes = [outcome for bloom in after.legal for outcome in list_outcomes(after, bloom)]
    return [
        outcome
        for outcome in outcomes
        if len(outcome.lake.unopened_lilies) == min(len(e.lake.unopened_lilies) for e in outcomes)
    ]


def measure_both_moves(game, advice, count):
    return tuple(
        max(map(count, list_outcomes(game, move))) for move in (advice.move, advice.runner_up)
    )


def get_spots(outcome, tile):
    return replace(outcome, drawn=tile, due=()).spots


def find_opener_tiles(outcome):
    return {
        tile for tile in outcome.unseen if any(spot.lilies for spot in get_spots(outcome, tile))
    }


def get_offered_lilies(game):
    return {move.lily for move in game.legal}


def find_advised_gaps(game, advice):
    return [
        gap
        for outcome in list_outcomes(game, advice.move)
        for gap in find_gaps(outcome)
        if gap.cell == advice.gap
    ]


@parametrize_positions(
    ("perfect-21", 20), ("greedy 3", 22), ("order-matters", 25), ("four-holes", 7)
)
def test_opens_now_counts_max_blossoms_per_spot(position):
    game, advice, reason = get_checked_advice(position, OpensNow)
    assert advice.move == Place(advice.gap)
    assert reason.blossoms == count_max_blossoms(game.play(advice.move))
    assert reason.blossoms > reason.other == count_max_blossoms(game.play(advice.runner_up))


def test_opens_now_counts_lily_shared_by_two_holes_once():
    *_, before, after = load_case_game("one-lily-two-holes").history()
    advice = advise(View.of(before))
    assert advice.move == after.moves[-1]
    assert advice.reason == OpensNow(1, other=0)
    assert advise(View.of(after)).reason == OnlyMove()


@parametrize_positions(("four-holes", 6), ("greedy 4", 28), ("greedy 9", 20), ("random 1", 21))
def test_sets_up_counts_openers(position):
    game, advice, reason = get_checked_advice(position, SetsUp)
    move_value, runner_up_value = measure_both_moves(
        game, advice, lambda outcome: len(find_opener_tiles(outcome))
    )
    assert move_value > runner_up_value
    assert reason == SetsUp(move_value, game.pile, runner_up_value)
    assert any(gap.fitting_tiles and gap.openable_lilies for gap in find_advised_gaps(game, advice))
    if isinstance(advice.move, Place):
        assert reason.tiles == count_openers_after(game, advice.move)


@parametrize_positions(("order-matters", 26))
def test_keeps_both_counts_blossoms_left_for_other_holes(position):
    game, advice, reason = get_checked_advice(position, KeepsBoth)
    assert isinstance(advice.move, Bloom)
    assert reason.blossoms == count_max_blossoms(game.play(advice.move))
    assert reason.blossoms > reason.other == count_max_blossoms(game.play(advice.runner_up))


@parametrize_positions(("discard", 2), ("greedy 10", 26))
def test_more_colours_counts_reachable_lilies(position):
    def count_colours(outcome):
        return len(
            {lily for tile in outcome.unseen for s in get_spots(outcome, tile) for lily in s.lilies}
        )

    game, advice, reason = get_checked_advice(position, MoreColours)
    assert (reason.lilies, reason.other) == measure_both_moves(game, advice, count_colours)
    assert reason.lilies > reason.other
    assert any(gap.fitting_tiles and gap.openable_lilies for gap in find_advised_gaps(game, advice))


@parametrize_positions(("greedy 2", 19), ("wide-frontier", 24), ("greedy 4", 4))
def test_on_balance_requires_no_favourable_count(position):
    game, advice, _ = get_checked_advice(position, OnBalance)
    for count in (
        lambda outcome: len(outcome.lake.blossoms),
        lambda outcome: len(find_opener_tiles(outcome)),
    ):
        move_value, runner_up_value = measure_both_moves(game, advice, count)
        assert move_value <= runner_up_value


@parametrize_positions(("four-holes", 8), ("opening", 0), ("greedy 2", 20))
def test_equal_runner_up_has_negligible_cost(position):
    game, advice, _ = get_checked_advice(position, Equal)
    assert cost(View.of(game), advice.runner_up) <= 0.03


@parametrize_positions(("perfect-21", 21), ("one-lily-two-holes", 27), ("discard", 4))
def test_only_move_requires_one_spot_or_one_lily(position):
    game, _, _ = get_checked_advice(position, OnlyMove)
    assert len(get_offered_lilies(game) if game.due else game.spots) == 1


@parametrize_positions(("greedy 6", 33), ("long-lake", 26), ("greedy 2", 33))
def test_last_tile_requires_no_higher_scoring_move(position):
    game, advice, _ = get_checked_advice(position, LastTile)
    assert game.pile == 0
    move_value, runner_up_value = measure_both_moves(game, advice, lambda outcome: outcome.score)
    assert (
        move_value
        == runner_up_value
        == max(outcome.score for m in game.legal for outcome in list_outcomes(game, m))
    )
