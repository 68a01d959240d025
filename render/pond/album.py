"""Draws the wildlife album: a grid that shows which animals a server has seen."""

from collections.abc import Collection
from random import Random

from PIL import Image, ImageFilter, ImageOps

from gentle_rain.game.tiles import Lily
from gentle_rain.pond.models import Animal
from render.art.primitives import generate_noise
from render.art.sprites import cache_backdrop, cache_pond_art
from render.light import Light
from render.picture import encode_jpeg
from render.pond.animals import get_animal_image
from render.pond.landscape import paint_gradient, paint_rain, paint_ripples, paint_water
from render.pond.layer import Layer
from render.pond.layout import Placement
from render.pond.lilies import (
    FLOWER_HAZE,
    FLOWER_POSES,
    PAD_POSES,
    get_flower_image,
    get_pad_sprite,
)
from render.pond.sighting import paint_animal

PANEL_SIZE = 360, 240
_COLUMN_COUNT = 2
_MARGIN = 12
_PAPER = "#ece6d6"
_PADS = (96, 34, 50), (14, 76, 60), (48, 54, 90), (350, 206, 70), (318, 232, 90)
"""Each pad's centre and width in pixels. The third pad carries a flower."""
_LILIES = (
    Lily.PINK,
    Lily.WHITE,
    Lily.YELLOW,
    Lily.RED,
    Lily.WHITE,
    Lily.ORANGE,
    Lily.PURPLE,
    Lily.BLUE,
)
"""The flower of each panel, in reading order."""
_WATERLINE_Y = 204
_LIGHTS = {
    Animal.HERON: Light.DAWN,
    Animal.FIREFLIES: Light.NIGHT,
    Animal.SWAN: Light.DUSK,
}
"""The light of each panel that is not in daylight."""
_WIDTHS = {
    Animal.FROG: 196,
    Animal.HERON: 112,
    Animal.DUCKS: 280,
    Animal.TURTLE: 220,
    Animal.FIREFLIES: 224,
    Animal.DRAGONFLY: 180,
    Animal.SNAIL: 204,
    Animal.SWAN: 220,
}


def draw_album(seen: Collection[Animal]) -> bytes:
    """Return the wildlife album as JPEG bytes, with one panel per `Animal` in two columns.

    The animals in `seen` are painted in colour, and the others are grey silhouettes.
    """
    width, height = PANEL_SIZE
    size = width * _COLUMN_COUNT, height * len(Animal) // _COLUMN_COUNT
    canvas = Image.new("RGB", (size[0] + _MARGIN * 2, size[1] + _MARGIN * 2), _PAPER)
    for index, animal in enumerate(Animal):
        row, column = divmod(index, _COLUMN_COUNT)
        position = _MARGIN + column * width, _MARGIN + row * height
        canvas.paste(_create_panel(animal, animal in seen), position, _get_wash_mask())
    return encode_jpeg(canvas)


@cache_pond_art
def _get_wash_mask() -> Image.Image:
    """Return the mask that gives an album panel the uneven edge of a watercolour wash."""
    mask = ImageOps.expand(Image.new("L", (PANEL_SIZE[0] - 16, PANEL_SIZE[1] - 16), 255), 8)
    noise = Image.blend(
        generate_noise(PANEL_SIZE, (14, 10), 1), generate_noise(PANEL_SIZE, (120, 80), 2), 0.35
    )
    tones = Image.blend(mask.filter(ImageFilter.GaussianBlur(6)), noise, 0.25)
    return tones.point([max(0, min(255, (tone - 120) * 12)) for tone in range(256)])


@cache_backdrop
def _create_panel(animal: Animal, seen: bool) -> Image.Image:
    """Return the album's panel for `animal`: a colour scene if `seen`, or else a silhouette."""
    if not seen:
        image = get_animal_image(animal, _WIDTHS[animal])
        panel = paint_gradient(PANEL_SIZE, ("#dcdfd4", "#c8d2cc"))
        # A higher threshold leaves the fireflies' translucent halos out of their silhouette.
        threshold = 180 if animal is Animal.FIREFLIES else 128
        silhouette = image.getchannel("A").point(lambda alpha: (alpha - threshold) * 14)
        position = (PANEL_SIZE[0] - image.width) // 2, (PANEL_SIZE[1] - image.height) // 2
        panel.paste("#98acac", position, silhouette.filter(ImageFilter.GaussianBlur(1.6)))
        return panel
    return _paint_habitat(animal)


def _paint_habitat(animal: Animal) -> Image.Image:
    """Return a panel that shows `animal` in the rain, on the lake's water, beside a lily."""
    light, rng = _LIGHTS.get(animal, Light.DAY), Random(animal.value)
    panel = paint_water(PANEL_SIZE, light, rng.randrange(100))
    for y in range(30, PANEL_SIZE[1], 44):
        paint_ripples(panel, (rng.randrange(PANEL_SIZE[0]), y), rng.choice((54, 72, 90)), light)
    panel_index = list(Animal).index(animal)
    mirrored = panel_index % 4 in (1, 2)
    for index, (x, y, width) in enumerate(_PADS):
        x = (PANEL_SIZE[0] - x if mirrored else x) + rng.randint(-8, 8)
        y += rng.randint(-8, 8)
        get_pad_sprite(*rng.choice(PAD_POSES), width, light).paste_onto(panel, (x, y))
        if index == 2:
            flower = get_flower_image(
                _LILIES[panel_index], True, rng.randrange(len(FLOWER_POSES)), 60
            )
            Layer(flower, Placement(x, y + 18, 60), FLOWER_HAZE).paste_onto(panel, light)
    paint_animal(panel, animal, (PANEL_SIZE[0] // 2, _WATERLINE_Y), _WIDTHS[animal], light)
    paint_rain(panel, light)
    return panel
