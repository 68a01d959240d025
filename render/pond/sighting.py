"""Paints one animal onto finished water, such as a postcard or a panel of the album."""

import math

from PIL import Image

from gentle_rain.pond.models import Animal
from render.art.sprites import Pixel
from render.light import Light
from render.pond.animals import REFLECTED_ANIMALS, get_animal_image
from render.pond.landscape import paint_ripples
from render.pond.layer import Layer, get_reflection_image
from render.pond.layout import SIZES, Placement


def create_animal_layer(animal: Animal, placement: Placement) -> Layer:
    """Return the layer of `animal` at `placement`. Fireflies emit light, so they are not graded."""
    arguments = animal, placement.width
    return Layer(
        get_animal_image(*arguments),
        placement,
        -1 if animal is Animal.FIREFLIES else -0.3,
        get_reflection_image(get_animal_image, *arguments) if animal in REFLECTED_ANIMALS else None,
    )


def paint_animal(
    canvas: Image.Image, animal: Animal, base: Pixel, width: int, light: Light
) -> None:
    """Paint `animal` on `canvas`, `width` pixels wide, with ripples and any reflection.

    `base` is the pixel at the middle of the animal image's bottom edge. The animal faces the middle
    of `canvas`, and is tinted for the time of day `light`.
    """
    x, y = base
    layer = create_animal_layer(animal, Placement(x, y, width, x < canvas.width // 2))
    layer.paste_reflection(canvas, light)
    paint_ripples(canvas, (x, y - width // 12), width * 7 // 5, light)
    layer.paste_onto(canvas, light)


def paint_animal_in_disc(
    canvas: Image.Image, animal: Animal, centre: Pixel, radius: int, light: Light
) -> None:
    """Paint `animal` on `canvas`, scaled to fill the disc of `radius` pixels around `centre`."""
    width, height = SIZES[animal]
    # The corners of an animal's image are transparent, so they may lie outside the disc.
    scale = radius * min(2.3 / math.hypot(width, height), 1.9 / width)
    base = centre[0], centre[1] + round(height * scale / 2)
    paint_animal(canvas, animal, base, round(width * scale), light)
