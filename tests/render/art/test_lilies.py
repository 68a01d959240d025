"""The eight lilies are distinguishable with colour blindness, and as emoji."""

from io import BytesIO
from itertools import combinations

import numpy as np
import pytest
from daltonlens.simulate import Deficiency, Simulator_Brettel1997
from PIL import Image

from gentle_rain.game.tiles import Lily
from render.art.lilies import get_flower_image
from render.art.tiles import get_whole_lily_sprite
from render.lessons import draw_emoji
from render.light import RAIN_PALETTE
from tests.render.recognition import detect_lily

TILE_WATER = RAIN_PALETTE.shallows[2]


def simulate_vision(vision, image):
    if vision == "greyscale":
        return np.asarray(image.convert("L").convert("RGB"), dtype=float)
    return Simulator_Brettel1997().simulate_cvd(np.asarray(image), vision, 1).astype(float)


def draw_phone_sized_lily(lily):
    """Return `lily` at its size in a lake ten tiles wide, in a picture 350 pixels wide."""
    canvas = Image.new("RGB", (44, 44), TILE_WATER)
    get_whole_lily_sprite(lily, 74).paste_onto(canvas, (22, 22))
    return canvas.resize((16, 16), Image.Resampling.LANCZOS)


@pytest.mark.parametrize("vision", ["greyscale", *Deficiency])
def test_lilies_differ_from_each_other_and_water_in_every_vision(vision):
    pixels_by_name = {lily: simulate_vision(vision, draw_phone_sized_lily(lily)) for lily in Lily}
    pixels_by_name["water"] = simulate_vision(vision, Image.new("RGB", (16, 16), TILE_WATER))
    for first, second in combinations(pixels_by_name, 2):
        difference = np.sqrt(((pixels_by_name[first] - pixels_by_name[second]) ** 2).mean())
        assert difference > 25, (first, second)


def test_lily_silhouettes_differ():
    shapes = {lily: np.asarray(get_flower_image(lily).getchannel("A")) > 127 for lily in Lily}
    for first, second in combinations(Lily, 2):
        overlap = (shapes[first] & shapes[second]).sum() / (shapes[first] | shapes[second]).sum()
        assert overlap < 0.87, (first, second)


@pytest.mark.parametrize("lily", Lily)
def test_draw_emoji_shows_lily_on_transparent_background(lily):
    emoji = Image.open(BytesIO(draw_emoji(lily)))
    assert (emoji.format, emoji.size) == ("PNG", (128, 128))
    assert emoji.getpixel((2, 2))[3] == 0
    assert detect_lily(emoji.convert("RGB"), (64, 64), 34) is lily
