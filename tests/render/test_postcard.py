"""What the picture of an ending shows, in each light."""

import math
from itertools import combinations
from random import Random

import numpy as np
import pytest

from gentle_rain.game.rules import Game
from render.art import sprites
from render.lessons import load_lesson_game
from render.light import Light
from render.picture import draw_lake
from render.postcard import FreeWater, get_postcard_camera
from tests.cases import load_case_game
from tests.render.recognition import decode_image, detect_lily, detect_score


def test_light_from_hour_covers_day_in_order():
    assert [Light.from_hour(hour) for hour in range(24)] == (
        [Light.NIGHT] * 5
        + [Light.DAWN] * 4
        + [Light.DAY] * 8
        + [Light.DUSK] * 4
        + [Light.NIGHT] * 3
    )


@pytest.mark.parametrize("light", Light)
def test_postcard_shows_blossoms_and_score_in_every_light(light):
    game = load_lesson_game()
    picture = draw_lake(game, light=light, seed=2**63 - 1)
    image, [viewport] = decode_image(picture), get_postcard_camera(game.lake).viewports
    assert {
        hole: detect_lily(image, viewport.get_hole_centre(hole), viewport.cell_size * 0.2)
        for hole in game.lake.blossoms
    } == game.lake.blossoms
    assert detect_score(image) == 12
    assert len(picture) <= 300_000


def test_postcard_colour_differs_between_lights():
    game = load_case_game("rain-ends")
    colours = [
        np.asarray(decode_image(draw_lake(game, light=light))).mean((0, 1)) for light in Light
    ]
    for first, second in combinations(colours, 2):
        assert np.linalg.norm(first - second) > 40


def test_postcard_depends_on_seed_and_not_on_pile_order():
    game = load_lesson_game(12)
    other = Game.replay(game.order[: game.dealt] + game.order[game.dealt :][::-1], game.moves)
    picture = draw_lake(game, resting=True, seed=1)
    assert (
        picture == draw_lake(other, resting=True, seed=1) != draw_lake(game, resting=True, seed=2)
    )


def test_postcard_is_independent_of_cache_and_bounds_its_cached_bytes(monkeypatch):
    game = load_lesson_game()
    options = [{"light": light, "seed": seed} for light in Light for seed in range(4)]
    expected = [draw_lake(game, **option) for option in options]
    monkeypatch.setattr(sprites.cache_art, "_entries", sprites.cache_art._entries)
    sprites.cache_art.reset(sprites.MAX_CACHE_BYTES)
    assert [draw_lake(game, **option) for option in reversed(options)] == expected[::-1]
    assert sprites.cache_art.cached_bytes < 12_600_000


def test_postcard_differs_visibly_between_seeds():
    game = load_lesson_game()
    images = [np.asarray(decode_image(draw_lake(game, seed=seed)), dtype=int) for seed in range(5)]
    for first, second in combinations(images, 2):
        assert (np.abs(first - second).max(axis=2) > 24).mean() > 0.1


def test_turn_ignores_light_and_seed():
    game = load_lesson_game(12)
    assert draw_lake(game, light=Light.NIGHT, seed=9) == draw_lake(game)


def test_free_water_reserves_disjoint_discs_beside_lake_until_full():
    lake = load_lesson_game().lake
    free_water, [viewport] = (
        FreeWater.from_lake(lake, Random(1)),
        get_postcard_camera(lake).viewports,
    )
    centres = list(iter(lambda: free_water.reserve_disc(40), None))
    assert len(centres) > 3
    assert all(math.dist(*pair) >= 80 for pair in combinations(centres, 2))
    for centre in centres:
        assert min(centre) >= 40 and max(centre) <= 920
        distance = min(math.dist(centre, viewport.get_cell_centre(cell)) for cell in lake.tiles)
        assert distance > 40 + viewport.cell_size * 0.7
