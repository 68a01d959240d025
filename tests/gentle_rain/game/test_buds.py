"""The spots that plant a bud, checked against a recount through the rules alone."""

from dataclasses import replace
from random import Random

import pytest

from gentle_rain.game.buds import did_plant_bud, find_bud_spots
from gentle_rain.game.gaps import find_gaps
from gentle_rain.game.rules import Game, Place
from tests.cases import CASES
from tests.gentle_rain.game.samples import get_sample_game

GAMES = [
    *CASES,
    *(f"{player} {seed}" for player in ("random", "aimless", "greedy") for seed in range(34)),
]


def recount_buds(game, lake):
    return sum(gap.promising for gap in find_gaps(replace(game, lake=lake)))


@pytest.mark.parametrize("name", GAMES)
def test_find_bud_spots_matches_recount(name):
    for game in get_sample_game(name).history():
        bud_count = recount_buds(game, game.lake)
        assert find_bud_spots(game) == tuple(
            spot
            for spot in game.spots
            if not spot.lilies
            and recount_buds(game, game.lake.with_tile(spot.cell, spot.tile)) > bud_count
        )


@pytest.mark.parametrize("name", [*GAMES[::4], "discard"])
def test_buds_are_independent_of_pile_order(name):
    rng, played = Random(0), get_sample_game(name)
    assert not did_plant_bud(Game.start(played.order))
    for game, move in zip(played.history(), played.moves, strict=False):
        expected = find_bud_spots(game)
        is_bud_move = move in [Place(spot.cell) for spot in expected]
        assert did_plant_bud(game.play(move)) == is_bud_move
        pile = rng.sample(game.order[game.dealt :], game.pile)
        reordered = replace(game, order=(*game.order[: game.dealt], *pile))
        assert find_bud_spots(reordered) == expected
        assert did_plant_bud(reordered.play(move)) == is_bud_move
