"""Sample games and positions, and a brute-force reference for the outcomes of a turn."""

from functools import cache
from random import Random

from gentle_rain.game import players
from gentle_rain.game.rules import Game
from tests.cases import CASES, load_case_game


@cache
def get_sample_game(name):
    """Return the rule case `name`, or a seeded game for a name such as "greedy 3"."""
    if name in CASES:
        return load_case_game(name)
    player, seed = name.split()
    rng = Random(int(seed))
    start = Game.start(players.shuffle_deck(rng))
    return players.play_to_end(start, getattr(players, f"create_{player}_player")(rng))


def get_sample_position(name, move_count):
    """Return the sample game `name` after `move_count` moves."""
    game = get_sample_game(name)
    return Game.replay(game.order, game.moves[:move_count])


def list_turn_outcomes(game):
    """Return `game` after each way of opening the blossoms that are due."""
    if not game.due:
        return [game]
    return [*list_turn_outcomes(game.play(move)) for move in game.legal]


def list_best_outcomes(game, move):
    """Return the outcomes of the turn after `move` that open the most blossoms."""
    outcomes = list_turn_outcomes(game.play(move))
    max_blossoms = max(len(outcome.lake.blossoms) for outcome in outcomes)
    return [outcome for outcome in outcomes if len(outcome.lake.blossoms) == max_blossoms]
