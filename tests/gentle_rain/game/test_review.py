"""The review's costs, totals, turning points and best move."""

import pickle
from random import Random
from statistics import fmean

import pytest

from gentle_rain.game.guide import KeepsBoth, OpensNow, View, advise, choose, compare, finish
from gentle_rain.game.players import shuffle_deck
from gentle_rain.game.review import MIN_TURNING_POINT_COST, cost, review
from gentle_rain.game.rules import BEST_SCORE, Game, IllegalMove, Place
from tests.cases import load_case_game
from tests.gentle_rain.game.samples import get_sample_game, get_sample_position

GAMES = ["random 0", "aimless 0", "greedy 0"]


@pytest.mark.parametrize(
    "name", ["opening", "four-holes", "long-lake", "two-discards", "perfect-21", "rain-ends"]
)
def test_review_costs_every_move_and_totals_balance(name):
    game = load_case_game(name)
    result = review(game)
    assert [step.move for step in result.steps] == list(game.moves)
    assert len(result.costs) == len(game.moves)
    assert all(0 <= step.after <= step.before <= BEST_SCORE for step in result.steps)
    assert [s.blossom for s in result.steps if s.blossom] == list(game.lake.blossoms.values())
    after = [step.after for step in result.steps]
    draws = [*(step.before for step in result.steps[1:]), result.end]
    assert result.luck == pytest.approx(sum(draws) - sum(after) if after else 0)
    assert result.end == game.score if game.over else result.end >= game.score


@pytest.mark.parametrize("name", GAMES)
def test_review_costs_are_independent_of_pile_order(name):
    game = get_sample_game(name)
    costs = review(game).costs
    assert any(costs)
    rng = Random(1)
    for position in list(game.history())[1:-1:12]:
        pile = rng.sample(position.order[position.dealt :], position.pile)
        moves = game.moves[: len(position.moves) + 1]
        other = Game.replay([*position.order[: position.dealt], *pile], moves)
        assert review(other).costs == costs[: len(moves)]


@pytest.mark.parametrize("name", GAMES)
def test_cost_is_non_negative_and_zero_for_advised_move(name):
    for game in list(get_sample_game(name).history())[:-1:8]:
        view = View.of(game)
        assert all(cost(view, move) >= 0 for move in game.legal)
        assert cost(view, advise(view).move) == 0


def test_cost_rejects_illegal_move():
    with pytest.raises(IllegalMove):
        cost(View.of(load_case_game("opening")), Place((5, 5)))


def test_review_reports_wasted_hole_as_turning_point():
    game = load_case_game("order-matters")
    wasteful = next(after for after in map(game.play, game.legal) if not after.due)
    point = review(wasteful).turning_points[-1]
    assert point.index == len(game.moves)
    assert point.reason == KeepsBoth(1, other=0)


@pytest.mark.parametrize("position", [("random 1", 28), ("random 4", 27)], ids=str)
def test_cost_with_last_tile_equals_missed_blossoms(position):
    game = get_sample_position(*position)
    scores = [finish(game.play(move)).score for move in game.legal]
    costs = [cost(View.of(game), move) for move in game.legal]
    assert costs == [max(scores) - score for score in scores]
    assert max(costs) >= 1


def test_review_charges_a_point_for_missing_eighth_blossom():
    game = list(load_case_game("perfect-21").history())[-3]
    non_scoring_spot = next(spot for spot in game.spots if not spot.lilies)
    point = review(game.play(Place(non_scoring_spot.cell))).turning_points[-1]
    assert (point.index, point.reason) == (len(game.moves), OpensNow(1, other=0))
    assert point.cost >= 1


@pytest.mark.parametrize("name", GAMES)
def test_turning_points_are_three_costliest_explained_moves(name):
    game = get_sample_game(name)
    result, history = review(game), list(game.history())
    points = result.turning_points
    explained = [
        step.cost
        for position, step in zip(history, result.steps, strict=False)
        if step.cost >= MIN_TURNING_POINT_COST
        and compare(View.of(position), step.suggested, step.move)
    ]
    assert sorted(point.cost for point in points) == sorted(explained)[-3:] != []
    assert [point.index for point in points] == sorted(point.index for point in points)
    for point in points:
        assert point.cost == result.costs[point.index] >= MIN_TURNING_POINT_COST
        assert point.move == game.moves[point.index]
        assert point.suggested == choose(View.of(history[point.index])) != point.move


def test_review_of_guide_game_has_zero_cost_and_a_best_move():
    game = finish(Game.start(shuffle_deck(Random(3))))
    result = review(game)
    assert (result.cost, result.turning_points) == (0, ())
    assert result.luck == pytest.approx(game.score - result.start)
    view = View.of(list(game.history())[result.best.index])
    assert result.best.move == game.moves[result.best.index]
    assert result.best.gain == cost(view, result.best.runner_up) > 0
    assert result.best.reason == advise(view).reason


def test_review_without_moves_starts_at_guide_mean():
    result = review(load_case_game("opening"))
    assert (result.costs, result.luck, result.best, result.turning_points) == ((), 0, None, ())
    assert 14 < result.start < 15


def test_review_score_plus_cost_averages_guide_mean():
    # The sum spreads by about 3, so the margin is three standard errors.
    games = [get_sample_game(f"aimless {seed}") for seed in range(12)]
    assert fmean(game.score for game in games) < 10
    assert fmean(game.score + review(game).cost for game in games) == pytest.approx(14.6, abs=2.6)


def test_review_round_trips_through_pickle():
    result = review(get_sample_game("greedy 0"))
    assert pickle.loads(pickle.dumps(result)) == result
