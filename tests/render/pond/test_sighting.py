"""An ending's animals are painted on the postcard, beside the lake."""

import math
from io import BytesIO
from random import Random

import numpy as np
import pytest
from PIL import Image

from gentle_rain.game.rules import Game
from gentle_rain.pond.models import Animal
from render import postcard
from render.light import Light
from render.picture import draw_lake
from render.timelapse import draw_timelapse
from tests.render.samples import build_finished_game, build_mid_game


@pytest.mark.parametrize("animal", Animal)
def test_paint_postcard_shows_animal_clear_of_tiles(animal, monkeypatch):
    game = build_finished_game(list(Animal).index(animal))
    shown = postcard.paint_postcard(game, Light.DAY, 1, game.score, [animal])
    monkeypatch.setattr(postcard, "paint_animal_in_disc", lambda *_: None)
    hidden = postcard.paint_postcard(game, Light.DAY, 1, game.score, [animal])
    difference = np.abs(np.asarray(shown, dtype=int) - np.asarray(hidden)).max(axis=2)
    rows, columns = np.nonzero(difference > 40)
    assert len(rows) > 1000
    camera = postcard.get_postcard_camera(game.lake)
    for cell in game.lake.tiles:
        x, y = camera.find_viewport(cell).get_cell_centre(cell)
        assert np.maximum(abs(columns - x), abs(rows - y)).min() > camera.cell_size / 2


def test_reserve_largest_disc_returns_smallest_radius_if_none_fits():
    free_water = postcard.FreeWater(Random(0), [((400, 400), 900)])
    centre, radius = free_water.reserve_largest_disc((100, 50))
    assert radius == 50 and math.dist(centre, (960, 960)) < 100


def test_draw_lake_paints_animals_only_on_postcard():
    turn, ending = build_mid_game(), build_finished_game(1)
    assert draw_lake(turn, animals=[Animal.SWAN]) == draw_lake(turn)
    assert draw_lake(ending, animals=[Animal.SWAN]) != draw_lake(ending, animals=[Animal.FROG])


def test_draw_timelapse_shows_animals_of_postcard():
    game = Game.start(range(28))
    frame = Image.open(BytesIO(draw_timelapse(game, animals=[Animal.SWAN]))).convert("RGB")

    def measure_error(animal):
        picture = Image.open(BytesIO(draw_lake(game, resting=True, animals=[animal])))
        return np.abs(np.asarray(picture.resize(frame.size), dtype=int) - np.asarray(frame)).mean()

    assert measure_error(Animal.SWAN) < measure_error(Animal.FROG)
