"""Projects the lake's lilies, pads and koi, which are painted from above, into the pond's view."""

import math
from itertools import product

from PIL import Image, ImageFilter

from gentle_rain.game.tiles import Lily
from render.art import lilies
from render.art.primitives import SHADOW, Ramp, fade_image, scale_mask
from render.art.sprites import Sprite, cache_pond_art
from render.art.water import get_koi_image
from render.light import RAIN_PALETTE, Light
from render.pond.atmosphere import grade_image

FLOWER_POSES = (0, 0.64, -8), (20, 0.76, 4)
"""Each pose's rotation about the stem in degrees, height-to-width ratio, and tilt in degrees."""
FLOWER_HAZE = -0.45
"""The `haze` argument of `grade_image` that keeps a flower's colour recognisable at night."""
PAD_POSES: tuple[tuple[Ramp, int], ...] = (
    (RAIN_PALETTE.pad, 140),
    (RAIN_PALETTE.pad[1:], 250),
    (RAIN_PALETTE.pad[:4], 50),
    (RAIN_PALETTE.pad, 290),
    (RAIN_PALETTE.pad[1:], 110),
)
"""Each pose's colours, and the bearing of its notch."""
PALE_PAD_POSE = lilies.LIGHT_PAD_RAMP[:3], 200
"""The pose of the pad under a black lily, which is darker than the water."""
KOI_POSES = (70, "#fff0dc", "#ff5820"), (235, "#ff8c30", "#fff0dc")
"""Each pose's bearing, skin colour and patch colour."""

_FORESHORTENING = 0.5
"""The height of a flat disc on the water, divided by its width."""
_CUP_DEPTH = 0.24
"""How far a flower's petal tips are above its centre, in flower radii."""
_FLOWER_PIXELS = 96
_MESH_STEP = 12


def _add_shadow(image: Image.Image, offset: int, opacity: float) -> Image.Image:
    """Return `image` over a soft shadow, which is `offset` pixels lower."""
    result = Image.new("RGBA", (image.width, image.height + offset * 2), SHADOW)
    mask = image.getchannel("A").crop((0, -offset, image.width, image.height + offset))
    result.putalpha(scale_mask(mask.filter(ImageFilter.BoxBlur(offset / 2)), opacity))
    result.alpha_composite(image)
    return result


@cache_pond_art
def _get_cupped_flower_image(lily: Lily, pose: int) -> Image.Image:
    """Return the lake's flower of `lily`, warped into a bowl that is seen from the bank."""
    rotation, aspect, tilt = FLOWER_POSES[pose]
    radius = _FLOWER_PIXELS / 2
    flower = lilies.get_flower_image(lily).reduce(2).rotate(rotation, Image.Resampling.BICUBIC)

    def compute_source(column: int, row: int) -> tuple[float, float]:
        # The inverse of v = aspect * y - _CUP_DEPTH * (x² + y²).
        x, v = column / radius - 1, row / radius - 1.2
        discriminant = max(0, aspect**2 - 4 * _CUP_DEPTH * (v + _CUP_DEPTH * x * x))
        y = (aspect - math.sqrt(discriminant)) / (2 * _CUP_DEPTH)
        return (x + 1) * flower.width / 2, (y + 1) * flower.width / 2

    mesh = []
    for left, top in product(range(0, _FLOWER_PIXELS, _MESH_STEP), repeat=2):
        right, bottom = left + _MESH_STEP, top + _MESH_STEP
        corners = (left, top), (left, bottom), (right, bottom), (right, top)
        quad = [value for corner in corners for value in compute_source(*corner)]
        mesh.append(((left, top, right, bottom), quad))
    size = _FLOWER_PIXELS, _FLOWER_PIXELS * 7 // 8
    flower = flower.transform(size, Image.Transform.MESH, mesh, Image.Resampling.BILINEAR)
    return _add_shadow(flower.rotate(tilt, Image.Resampling.BICUBIC), 4, 0.6)


def _paint_bud(lily: Lily, pose: int) -> Image.Image:
    """Return a bud of `lily` that is starting to open, assembled from the lake's loose petals."""
    size = _FLOWER_PIXELS, _FLOWER_PIXELS * 7 // 8
    image = Image.new("RGBA", size)
    petal = _add_shadow(lilies.get_petal_image(lily).resize((56, 64)), 2, 0.5)
    petal = petal.crop((-20, -16, size[0] - 20, size[1] - 16))
    for angle in -20, 20, 0:
        angle += FLOWER_POSES[pose][2]
        image.alpha_composite(petal.rotate(angle, Image.Resampling.BILINEAR, center=(48, 72)))
    return image


@cache_pond_art
def get_flower_image(lily: Lily, is_open: bool, pose: int, width: int) -> Image.Image:
    """Return a daylight image of `lily`, `width` pixels wide: a flower if `is_open`, else a bud.

    `pose` is an index into `FLOWER_POSES`.
    """
    get_image = _get_cupped_flower_image if is_open else _paint_bud
    image = get_image(lily, pose)
    return image.resize((width, width * image.height // image.width), Image.Resampling.LANCZOS)


def paint_pad(ramp: Ramp, bearing: int, width: int) -> Image.Image:
    """Return the lake's pad in daylight, foreshortened and `width` pixels wide, with a shadow.

    `ramp` colours the pad, and `bearing` is the direction of its notch.
    """
    size = width, round(width * _FORESHORTENING)
    # Rotation is the slowest step, so the pad is reduced first.
    pad = lilies.get_pad_image(ramp, 160).reduce(max(1, 160 // width))
    pad = pad.rotate(-bearing, Image.Resampling.BILINEAR).resize(size, Image.Resampling.BICUBIC)
    return _add_shadow(pad, 1 + width // 50, 0.6)


@cache_pond_art
def get_pad_sprite(ramp: Ramp, bearing: int, width: int, light: Light) -> Sprite:
    """Return the result of `paint_pad` as a centred sprite, graded for the time of day `light`."""
    return Sprite.from_image(grade_image(paint_pad(ramp, bearing, width), light))


@cache_pond_art
def get_submerged_koi_image(pose: int, width: int) -> Image.Image:
    """Return the lake's koi in daylight, translucent, foreshortened and `width` pixels wide.

    `pose` is an index into `KOI_POSES`.
    """
    koi = get_koi_image(*KOI_POSES[pose]).resize((width, width * 3 // 4), Image.Resampling.LANCZOS)
    return fade_image(_add_shadow(koi, 6, 0.4), 0.62)
