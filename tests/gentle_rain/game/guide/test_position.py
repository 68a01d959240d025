"""The guide's compact positions agree with the rules."""

from dataclasses import replace

import pytest

from gentle_rain.game.guide import View
from gentle_rain.game.guide.position import Position, enumerate_options
from tests.gentle_rain.game.samples import get_sample_position, list_best_outcomes


@pytest.mark.parametrize(
    "position",
    [
        ("opening", 0),
        ("four-holes", 7),
        ("order-matters", 25),
        ("greedy 2", 18),
        ("wide-frontier", 24),
    ],
    ids=str,
)
def test_enumerate_options_matches_rules(position):
    game = get_sample_position(*position)
    outcomes_by_move = enumerate_options(View.of(game))
    assert tuple(outcomes_by_move) == game.legal
    for move, positions in outcomes_by_move.items():
        views = [
            replace(View.of(outcome), unseen=game.unseen)
            for outcome in list_best_outcomes(game, move)
        ]
        expected = list(map(Position.from_view, views))
        assert all(outcome in expected for outcome in positions)
        assert all(outcome in positions for outcome in expected)
