"""The guide's moves: legal, blind to the pile's order, and the same everywhere."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from random import Random

import pytest

from gentle_rain.game.guide import View, advise, choose, finish, par
from gentle_rain.game.players import shuffle_deck
from gentle_rain.game.rules import Game, GameOver
from tests.cases import load_case_game
from tests.gentle_rain.game.samples import get_sample_game, get_sample_position


def list_positions(name):
    return list(get_sample_game(name).history())[:-1]


def shuffle_pile(game, rng):
    pile = rng.sample(game.order[game.dealt :], game.pile)
    return Game.replay([*game.order[: game.dealt], *pile], game.moves)


def play_due_blooms(game):
    while game.due:
        game = game.play(choose(View.of(game)))
    return game


@pytest.mark.parametrize("name", ["random 0", "greedy 1"])
def test_choose_returns_legal_move(name):
    assert all(choose(View.of(game)) in game.legal for game in list_positions(name))


@pytest.mark.parametrize("name", ["four-holes", "wide-frontier", "long-lake", "two-discards"])
def test_finish_continues_from_unusual_position(name):
    game = load_case_game(name)
    finished = finish(game)
    assert finished.over
    assert finished.moves[: len(game.moves)] == game.moves


def test_view_is_independent_of_pile_order():
    rng = Random(1)
    for game in list_positions("greedy 4"):
        assert View.of(shuffle_pile(game, rng)) == View.of(game)


def test_finish_plays_same_moves_until_draws_differ():
    for game in list_positions("greedy 4")[5:16:10]:
        # The next three tiles stay where they are, and the rest of the pile is turned over.
        kept = game.dealt + 3
        other = Game.replay([*game.order[:kept], *reversed(game.order[kept:])], game.moves)
        finished, other_finished = finish(game), finish(other)
        shared_move_count = sum(position.dealt <= kept for position in finished.history())
        assert shared_move_count > len(game.moves)
        assert finished.moves[:shared_move_count] == other_finished.moves[:shared_move_count]
        assert finished.moves != other_finished.moves


def test_advise_is_independent_of_set_iteration_order():
    class Backwards(frozenset):
        def __iter__(self):
            return reversed([*super().__iter__()])

    for game in list_positions("greedy 4")[::6]:
        view = View.of(game)
        assert advise(replace(view, unseen=Backwards(view.unseen))) == advise(view)


@pytest.mark.parametrize(("name", "blossoms"), [("order-matters", 2), ("four-holes", 4)])
def test_choose_wastes_no_hole(name, blossoms):
    game = load_case_game(name)
    assert len(play_due_blooms(game).lake.blossoms) == len(game.lake.blossoms) + blossoms


@pytest.mark.parametrize(
    "position", [("greedy 9", 26), ("greedy 11", 26), ("greedy 15", 33)], ids=str
)
def test_choose_always_opens_eighth_blossom(position):
    game = get_sample_position(*position)
    assert play_due_blooms(game.play(choose(View.of(game)))).all_bloomed


def test_finished_game_is_unchanged_by_finish_and_rejected_by_advise():
    game = load_case_game("rain-ends")
    assert finish(game) == game
    with pytest.raises(GameOver):
        advise(View.of(game))


def test_advice_matches_choose_and_round_trips_through_pickle():
    for game in list_positions("greedy 5")[::8]:
        view = View.of(game)
        advice = advise(pickle.loads(pickle.dumps(view)))
        assert advice.move == choose(view)
        assert pickle.loads(pickle.dumps(advice)) == advice


def test_finish_is_deterministic_across_processes():
    script = (
        "from gentle_rain.game.guide import finish\n"
        "from gentle_rain.game.rules import Game\n"
        "print(finish(Game.start(range(28))).moves)"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "1"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.strip() == str(finish(Game.start(range(28))).moves)


@pytest.mark.parametrize(("seed", "score"), [(0, 18), (1, 12), (2, 14), (3, 15), (4, 11), (5, 13)])
def test_par_matches_stored_values(seed, score):
    assert par(shuffle_deck(Random(seed))) == score
