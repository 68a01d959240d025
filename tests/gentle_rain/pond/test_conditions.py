"""Tests of the milestones' thresholds and the animals' conditions."""

from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from gentle_rain.game.players import create_random_player, play_to_end, shuffle_deck
from gentle_rain.game.rules import Game
from gentle_rain.pond.milestones import PondTotals
from gentle_rain.pond.models import Animal, Milestone
from gentle_rain.pond.wildlife import GameOutcome, list_attracted_animals
from tests.cases import load_case_game

SHARED = GameOutcome(load_case_game("rain-ends"), 2, timedelta(), 12, has_newcomer=False)


@pytest.mark.parametrize(
    ("game_count", "blossom_count", "expected"),
    [
        (0, 0, Milestone.STEPPING_STONES),
        (1, 0, Milestone.LANTERN),
        (9, 99, Milestone.LANTERN),
        (9, 100, Milestone.BOAT),
        (400, 6_999, Milestone.TEA_HOUSE),
        (400, 7_000, None),
    ],
)
def test_next_milestone_changes_at_threshold(game_count, blossom_count, expected):
    assert PondTotals(game_count, (blossom_count, *[0] * 7)).next_milestone is expected


@pytest.mark.parametrize(
    ("animal", "changes", "needs_group"),
    [
        (Animal.HERON, {"game": load_case_game("last-tile-wins")}, False),
        (Animal.DUCKS, {"player_count": 4}, True),
        (Animal.TURTLE, {"duration": timedelta(days=3)}, True),
        (Animal.FIREFLIES, {"local_hour": 22}, True),
        (Animal.FIREFLIES, {"local_hour": 4}, True),
        (Animal.DRAGONFLY, {"has_newcomer": True}, True),
        (Animal.SWAN, {"game": load_case_game("perfect-21")}, True),
    ],
)
def test_animal_comes_only_for_its_condition(animal, changes, needs_group):
    outcome = replace(SHARED, **changes)
    assert animal not in list_attracted_animals(SHARED)
    assert animal in list_attracted_animals(outcome)
    assert (animal not in list_attracted_animals(replace(outcome, player_count=1))) is needs_group


def test_snail_comes_for_game_played_at_random():
    rng = Random(0)
    game = play_to_end(Game.start(shuffle_deck(rng)), create_random_player(rng))
    assert Animal.SNAIL in list_attracted_animals(replace(SHARED, game=game))
    assert Animal.SNAIL not in list_attracted_animals(SHARED)
