"""Paints the part of the picture that all ponds share: the sky, hills, woods, water and rain."""

from random import Random

from PIL import Image, ImageChops, ImageOps

from render.art.sprites import cache_backdrop
from render.light import Light
from render.pond import landscape, plants
from render.pond.layer import Layer
from render.pond.layout import BANK_Y, HEIGHT, HORIZON_Y, WIDTH, Placement

_INLET_X = 400
"""The inlet's position in the panorama: the furthest that a layout puts it from the nearer side."""
_PANORAMA_WIDTH = WIDTH + 66
"""The picture's width, plus the range of the inlet's distance from the nearer side."""


def create_backdrop(light: Light, inlet_x: int) -> Image.Image:
    """Return a new 960×720 image of the pond without banks, at the time of day `light`.

    It is a cached panorama, cropped and mirrored so that the gap in the woods is at `inlet_x`.
    """
    left = _INLET_X - min(inlet_x, WIDTH - inlet_x)
    backdrop = _create_panorama(light).crop((left, 0, left + WIDTH, HEIGHT))
    return ImageOps.mirror(backdrop) if inlet_x > WIDTH / 2 else backdrop


@cache_backdrop
def _create_panorama(light: Light) -> Image.Image:
    rng = Random("landscape 3")
    canvas = Image.new("RGB", (_PANORAMA_WIDTH, HEIGHT))
    canvas.paste(landscape.paint_distance(_PANORAMA_WIDTH, light, rng, _INLET_X + 20))
    canvas.paste(
        landscape.paint_water((_PANORAMA_WIDTH, HEIGHT - HORIZON_Y), light, 1), (0, HORIZON_Y)
    )
    _paint_reflection(canvas, HORIZON_Y, 170, 50, 10, 0)
    for layer in _build_wood_layers(rng):
        layer.paste_onto(canvas, light)
    _paint_reflection(canvas, BANK_Y - 16, 90, 80, 20, 0)
    if light is not Light.DAY:
        top = _INLET_X + 20, HORIZON_Y + 14
        landscape.paint_glitter(canvas, light.palette.glow, top, (170, 330))
    landscape.paint_mist(canvas, light, rng)
    landscape.paint_rain(canvas, light)
    return canvas


def _paint_reflection(canvas: Image.Image, y: int, *opacities: int) -> None:
    """Mirror `canvas` above row `y` onto the water below, fading through `opacities` (0 to 255)."""
    reflection = landscape.shift_rows(ImageOps.flip(canvas.crop((0, 0, canvas.width, y))))
    canvas.paste(reflection, (0, y), landscape.build_vertical_mask(reflection.size, *opacities))


def _build_wood_layers(rng: Random) -> list[Layer]:
    """Return the layers of the two rows of background trees behind the pond's far banks.

    The trees are shortest near the inlet, which is the gap between the two banks.
    """
    layers = []
    for y, start, haze in (BANK_Y - 36, 130, 0.76), (BANK_Y - 16, 210, 0.56):
        for side in -1, 1:
            offset = start
            while -50 < (x := _INLET_X + side * offset) < _PANORAMA_WIDTH + 50:
                percent = min(120, 40 + (offset - start) // 80 * 20 + rng.choice((0, 0, 20)))
                tree = _paint_tree(rng.randrange(4), percent)
                layers.append(Layer(tree, Placement(x, y, tree.width), haze))
                offset += round(tree.width * rng.uniform(0.4, 0.65))
    return layers


def _paint_tree(variant: int, percent: int) -> Image.Image:
    tree = plants.get_tree_image(variant % 3 == 0)
    size = tree.width * percent // 100, tree.height * percent // 100
    tree = tree.resize(size, Image.Resampling.BILINEAR)
    # The base fades into the mist, so that it has no straight edge.
    fade = landscape.build_vertical_mask(tree.size, *[255] * 5, 0)
    tree.putalpha(ImageChops.multiply(tree.getchannel("A"), fade))
    return ImageOps.mirror(tree) if variant > 1 else tree
