"""The eight water lilies, each with its own colour and silhouette, and their pads and blossoms."""

import math
from dataclasses import dataclass
from random import Random

from PIL import Image, ImageChops

from gentle_rain.game.tiles import Lily
from render.art.primitives import (
    SHADOW,
    Point,
    Ramp,
    Surface,
    apply_ramp,
    from_polar,
    generate_noise,
    rotate_points,
    sample_bezier,
)
from render.art.sprites import Sprite, build_sharpened_sprite, cache_art

_FLOWER_PIXELS = 224
_HALF_EXTENT = 1.08
_LIGHT_BEARING = -35
"""The bearing that light comes from, here and in every shadow."""

FLOATING_HALF_EXTENT = 1.25
"""Half the width of `get_floating_flower_image`, in flower radii."""
_BLOSSOM_HALF_EXTENT = 0.62
_BLOSSOM_RADIUS = 0.335

LIGHT_PAD_RAMP: Ramp = ("#5c9868", "#88bc80", "#b0d89c", "#cce8b4", "#ecf8d4")
DARK_PAD_RAMP: Ramp = ("#143c40", "#1c504c", "#286456", "#3c7c62", "#74a884")

# The right edge of a petal of length 1 that points north, from base to tip.
_CUP = sample_bezier((0, 0), (0.6, -0.4), (0.62, -0.86), (0, -1))
_LANCE = sample_bezier((0, 0), (0.36, -0.38), (0.27, -0.72), (0, -1))
_RAY = sample_bezier((0, 0), (0.17, -0.42), (0.18, -0.72), (0, -1))
_LOTUS = sample_bezier((0, 0), (0.3, -0.25), (0.58, -0.74), (0.12, -0.9), (0, -1))
_BOAT = sample_bezier((0, 0), (0.28, -0.36), (0.3, -0.74), (0, -1))
_SCALE = sample_bezier((0, 0), (0.22, -0.4), (0.32, -0.78), (0, -1))


@dataclass(frozen=True, slots=True)
class _Whorl:
    petal: list[Point]
    count: int
    length: float
    bearing: float = 0
    tone: int = 0
    """The offset from the ramp's middle tone."""


@dataclass(frozen=True, slots=True)
class _FlowerDesign:
    ramp: Ramp
    whorls: tuple[_Whorl, ...]
    centre: Ramp = ("#d08a28", "#f4c858", "#fff0b0")
    centre_radius: float = 0.22
    is_dark: bool = False
    """Whether the flower needs a pale pad, to stand out in greyscale."""
    rim: str | None = None
    """The colour of a line around each petal, for a flower that is darker than the water."""


_BLOSSOM_TONES = (10, 30, 84, 165, 255)
_BLOSSOM_WHORLS = (
    _Whorl(_BOAT, 8, 1.0, 22.5, 60),
    _Whorl(_BOAT, 8, 1.07, 0, 36),
    _Whorl(_BOAT, 8, 0.8, 22.5, 26),
    _Whorl(_LOTUS, 8, 0.55, 0, 18),
)

_FLOWER_DESIGNS = {
    Lily.RED: _FlowerDesign(
        ("#60101c", "#981826", "#c0242e", "#d43c3c", "#f08880"),
        (_Whorl(_SCALE, 10, 1, 18), _Whorl(_SCALE, 10, 0.76, 0, 12), _Whorl(_BOAT, 5, 0.5, 0, 20)),
        ("#5c0c1c", "#981c24", "#f0a850"),
        0.17,
        is_dark=True,
    ),
    Lily.ORANGE: _FlowerDesign(
        ("#c85c18", "#f07c1c", "#fc982c", "#ffb454", "#ffdcac"),
        (_Whorl(_LANCE, 6, 0.74, 0, -30), _Whorl(_LANCE, 6, 1.06, 30, 4), _Whorl(_LANCE, 6, 0.5)),
        ("#782410", "#a8441c", "#e08c40"),
        0.19,
    ),
    Lily.YELLOW: _FlowerDesign(
        ("#c09020", "#e4bc2c", "#f6d844", "#fce870", "#fff8c0"),
        (_Whorl(_CUP, 6, 0.98, 0, 4), _Whorl(_CUP, 6, 0.66, 30, 14)),
        ("#986018", "#cc9428", "#f4d060"),
        0.24,
    ),
    Lily.BLUE: _FlowerDesign(
        ("#24449c", "#3c70d8", "#5c98f4", "#8cbcff", "#d4e8ff"),
        (_Whorl(_RAY, 12, 1.07, 0, 6), _Whorl(_RAY, 12, 0.8, 15, 10), _Whorl(_RAY, 8, 0.5, 0, 10)),
        ("#d8c070", "#f8ecb0", "#fffce8"),
        0.19,
    ),
    Lily.PURPLE: _FlowerDesign(
        ("#2c1464", "#48208c", "#6430ac", "#8450c8", "#c4a4ec"),
        (_Whorl(_LOTUS, 5, 1.05), _Whorl(_LOTUS, 5, 0.66, 36, 6)),
        ("#f0c050", "#fce490", "#fff8d0"),
        0.26,
        is_dark=True,
    ),
    Lily.PINK: _FlowerDesign(
        ("#c44c94", "#e878b8", "#f6a0d0", "#fcb8dc", "#ffdcf0"),
        (_Whorl(_LOTUS, 7, 1, 0, 4), _Whorl(_LOTUS, 7, 0.68, 180 / 7, 4)),
    ),
    Lily.WHITE: _FlowerDesign(
        ("#90a8ac", "#c8d4d0", "#eeeee6", "#fcfaf2", "#ffffff"),
        (
            _Whorl(_BOAT, 8, 1.04, 0, 14),
            _Whorl(_BOAT, 8, 0.8, 22.5, 30),
            _Whorl(_BOAT, 8, 0.52, 0, 44),
        ),
    ),
    Lily.BLACK: _FlowerDesign(
        ("#0c080e", "#161019", "#221a26", "#352c3c", "#8c84a0"),
        (_Whorl(_LANCE, 4, 0.86, 45, 10), _Whorl(_LOTUS, 4, 1.08), _Whorl(_LOTUS, 4, 0.6, 45, 30)),
        ("#9c94a8", "#dcd8e0", "#fffcf4"),
        0.19,
        is_dark=True,
        rim="#e4e0f0",
    ),
}


@cache_art
def get_flower_image(lily: Lily) -> Image.Image:
    """Return a square RGBA image of the flower of colour `lily`, with no lily pad or shadow."""
    design = _FLOWER_DESIGNS[lily]
    surface = _paint_petals(design, _build_petal_masks(design.whorls, (14, 48, 100, 156, 208), 1))
    _paint_stamens(surface, design.centre, design.centre_radius)
    return surface.image


@cache_art
def get_floating_flower_image(lily: Lily) -> Image.Image:
    """Return a square RGBA image of the flower of colour `lily` on a lily pad.

    The image's half-width is `FLOATING_HALF_EXTENT` times the flower's radius.
    """
    surface = Surface(176, FLOATING_HALF_EXTENT)
    ramp = LIGHT_PAD_RAMP if _FLOWER_DESIGNS[lily].is_dark else DARK_PAD_RAMP
    pad = get_pad_image(ramp, 160).rotate(
        45 + 90 * list(Lily).index(lily), Image.Resampling.BICUBIC
    )
    surface.composite_image(pad, (0.02, 0.03), 1.17)
    flower = Surface(176, FLOATING_HALF_EXTENT)
    flower.composite_image(get_flower_image(lily), (0, 0), _HALF_EXTENT)
    surface.fill_mask(flower.image.getchannel("A"), SHADOW, 0.42, blur=0.04, shift=(0.03, 0.06))
    surface.image.alpha_composite(flower.image)
    return surface.image


@cache_art
def get_floating_flower_sprite(lily: Lily, width: int) -> Sprite:
    """Return the flower of `lily` on a pad that is about `width` pixels wide."""
    return build_sharpened_sprite(get_floating_flower_image(lily), width * 1.1)


@cache_art
def get_pad_image(ramp: Ramp, pixels: int) -> Image.Image:
    """Return a lily pad in a square `pixels` wide, coloured by the gradient `ramp`.

    The pad's notch points up.
    """
    surface = Surface(pixels, 1.04)
    rim = [
        from_polar(0.97 + 0.012 * math.sin(bearing / 11) + 0.02 * math.sin(bearing / 29), bearing)
        for bearing in range(15, 346, 5)
    ]
    outline = [
        *sample_bezier((0, -0.08), (0.04, -0.6), (0.1, -0.96), rim[0], steps=8),
        *rim,
        *sample_bezier(rim[-1], (-0.1, -0.96), (-0.04, -0.6), (0, -0.08), steps=8),
    ]
    shape = surface.create_stencil(2).draw_polygon(outline).to_mask()
    tones = surface.build_radial_gradient((-0.5, -0.6), 2, (190, 125, 60))
    tones = Image.blend(tones, generate_noise(tones.size, (5, 5), 3), 0.2)
    surface.fill_mask(shape, apply_ramp(tones, ramp))
    veins = surface.create_stencil(2)
    for bearing in range(36, 325, 36):
        vein = sample_bezier((0, 0), (0.07, -0.4), (0, -0.86), steps=5)
        veins.draw_line(rotate_points(vein, bearing), 0.022)
    fade = surface.build_radial_gradient((0, 0), 0.95, (255, 170, 0))
    surface.fill_mask(veins, ramp[-1], 0.45, clip=fade)
    lip = ImageChops.subtract(shape, surface.blur_mask(shape, 0.02, (0.03, 0.04)))
    surface.fill_mask(lip, ramp[-1], 0.45)
    return surface.image


@cache_art
def get_petal_image(lily: Lily) -> Image.Image:
    """Return an RGBA image of one petal in the colour of `lily`, with its tip pointing up."""
    surface = Surface(80, 0.6)
    outline = rotate_points(build_petal_outline(1), 0, (0, 0.5))
    tones = surface.build_radial_gradient((-0.1, -0.4), 1, (240, 170, 90))
    surface.fill_mask(
        surface.create_stencil().draw_polygon(outline),
        apply_ramp(tones, _FLOWER_DESIGNS[lily].ramp),
    )
    return surface.image


def build_petal_outline(length: float, edge: list[Point] = _BOAT) -> list[Point]:
    """Return the polygon of a petal with its base at (0, 0) and its tip `length` above the base.

    `edge` is the right half of a petal of length 1, and is mirrored to make the left half.
    """
    right = [(x * length, y * length) for x, y in edge]
    return right + [(-x, y) for x, y in reversed(right)]


def _paint_stamens(surface: Surface, ramp: Ramp, radius: float) -> None:
    stamens, rng = surface.create_stencil(2).draw_disc((0, 0), radius * 0.7), Random(1)
    for bearing in range(0, 360, 20):
        tip = from_polar(radius * rng.uniform(0.95, 1.2), bearing)
        stamens.draw_line([(0, 0), tip], 0.04)
    mask = stamens.to_mask()
    surface.fill_mask(mask, ramp[0], 0.7, blur=0.04, shift=(0.01, 0.02))
    tones = surface.build_radial_gradient((0, 0), radius * 1.2, (170, 40, 150, 250))
    surface.fill_mask(mask, apply_ramp(tones, ramp))


def _paint_petals(design: _FlowerDesign, masks: Image.Image) -> Surface:
    """Return a surface with `masks`, from `_build_petal_masks`, in the colours of `design`."""
    tones, shape, rim = masks.split()
    surface = Surface(_FLOWER_PIXELS, _HALF_EXTENT)
    surface.fill_mask(shape, apply_ramp(tones, design.ramp))
    if design.rim:
        tips = surface.build_radial_gradient((0, 0), 1.04, (0, 0, 60, 200, 255))
        surface.fill_mask(rim, design.rim, 3.6, clip=tips)
    return surface


def _build_petal_masks(
    whorls: tuple[_Whorl, ...], depth_tones: tuple[int, ...], seed: int
) -> Image.Image:
    """Return a colourless flower, as an image whose three bands are its tones, shape and rim.

    `whorls` are the rings of petals, from the outermost. `depth_tones` are the brightness levels (0
    to 255) from a petal's base to its tip. `seed` slightly varies each petal's angle, length and
    shade.
    """
    surface, rng = Surface(_FLOWER_PIXELS, _HALF_EXTENT), Random(seed)
    tones, shape, rim = bands = [Image.new("L", surface.image.size) for _ in range(3)]
    for whorl in whorls:
        petals, washes, edges = _draw_whorl(surface, whorl, rng)
        depth = surface.build_radial_gradient((0, 0), whorl.length, depth_tones)
        shading = surface.blur_mask(ImageChops.add(washes, edges), 0.013)
        shading = ImageChops.add(shading, depth, offset=-128)
        if whorl is whorls[0]:
            tones.paste(shading)
        else:
            tones.paste(0, mask=surface.blur_mask(petals, 0.055, (0.02, 0.04)))
            tones.paste(shading, mask=petals)
        shape.paste(255, mask=petals)
        # On inner petals too, rims would turn the flower grey.
        rim.paste(edges if whorl.length > 0.8 else 0, mask=petals)
    return Image.merge("RGB", bands)


def _draw_whorl(surface: Surface, whorl: _Whorl, rng: Random) -> list[Image.Image]:
    """Return three masks of `whorl`, the size of `surface`: its shape, flat tones and outlines."""
    shapes, washes, edges = stencils = [surface.create_stencil(2) for _ in range(3)]
    washes.draw_disc((0, 0), 2, 128 + whorl.tone)
    for index in sorted(range(whorl.count), key=lambda index: index % 2):
        # Jitter each petal, so that the flower looks painted by hand.
        bearing = whorl.bearing + 360 * index / whorl.count + rng.uniform(-2.5, 2.5)
        petal = build_petal_outline(whorl.length * rng.uniform(0.95, 1), whorl.petal)
        outline = rotate_points(petal, bearing)
        angle = math.radians(bearing - _LIGHT_BEARING)
        tone = 128 + whorl.tone + round(12 * math.cos(angle) + rng.uniform(-8, 8))
        fold = round(11 * math.sin(angle))
        shapes.draw_polygon(outline)
        washes.draw_polygon(outline, tone + fold)
        washes.draw_polygon(outline[: len(whorl.petal)], tone - fold)
        edges.draw_polygon(outline, 0).draw_line(outline, 0.03, 64, round_joints=False)
    return [stencil.to_mask() for stencil in stencils]


@cache_art
def get_blossom_sprite(lily: Lily, cell_size: int) -> Sprite:
    """Return the blossom of colour `lily`, scaled for a board whose cells are `cell_size` pixels.

    A blossom is the large flower that opens in the hole where four tiles meet.
    """
    return build_sharpened_sprite(get_blossom_image(lily), cell_size * _BLOSSOM_HALF_EXTENT * 2)


@cache_art
def get_blossom_image(lily: Lily) -> Image.Image:
    """Return the full-size image of a blossom of colour `lily`, with a glow around it.

    A blossom is the large flower that opens in the hole where four tiles meet.
    """
    flower = _paint_petals(_FLOWER_DESIGNS[lily], _get_blossom_masks())
    flower.image.alpha_composite(_get_blossom_centre_image())
    surface = Surface(260, _BLOSSOM_HALF_EXTENT)
    surface.image.paste(_get_blossom_glow_image())
    surface.composite_image(flower.image, (0, 0), _BLOSSOM_RADIUS, shadow=0.016)
    return surface.image


@cache_art
def _get_blossom_masks() -> Image.Image:
    return _build_petal_masks(_BLOSSOM_WHORLS, _BLOSSOM_TONES, 2)


@cache_art
def _get_blossom_centre_image() -> Image.Image:
    surface = Surface(_FLOWER_PIXELS, _HALF_EXTENT)
    light = surface.build_radial_gradient((0, 0), 0.38, (255, 240, 110, 24, 0))
    surface.fill_mask(light, "#fff2c4", 0.9)
    _paint_stamens(surface, ("#e0982c", "#fcd468", "#fffce0"), 0.17)
    return surface.image


@cache_art
def _get_blossom_glow_image() -> Image.Image:
    surface = Surface(260, _BLOSSOM_HALF_EXTENT)
    glow = surface.build_radial_gradient((0, 0), 0.42, (255, 255, 255, 255, 230, 90, 0))
    surface.fill_mask(glow, apply_ramp(glow, ("#9ce0cc", "#e4f4cc", "#ffecb8")), 0.8)
    return surface.image
