"""Open water, and what falls on it or lives in it: rain, ripples, pads and koi."""

import math
from random import Random

from PIL import Image, ImageChops, ImageDraw, ImageFilter

from render.art.lilies import get_pad_image
from render.art.primitives import (
    SHADOW,
    Point,
    Ramp,
    Surface,
    apply_ramp,
    build_radial_gradient,
    fade_image,
    from_polar,
    generate_noise,
    rotate_points,
    sample_bezier,
    scale_mask,
)
from render.art.sprites import Sprite, cache_art, cache_backdrop
from render.light import RAIN_PALETTE, Palette

CANVAS_SIZE = 960
"""The width and height of a turn's picture."""

# Each pad's centre, width and bearing. A negative y is measured up from the shore. They stay in
# the corners, where lakes seldom reach.
_PADS = (
    (112, 6, 84, 170),
    (2, 128, 78, 80),
    (30, 34, 148, 130),
    (66, 158, 34, 250),
    (178, 26, 30, 40),
    (862, 8, 58, 150),
    (938, 26, 118, 220),
    (948, 118, 44, 300),
    (952, -128, 68, 230),
    (842, -8, 62, 20),
    (928, -32, 128, 310),
    (902, -124, 26, 100),
    (92, -6, 56, 330),
    (16, -36, 112, 50),
    (14, -120, 36, 120),
)
# Each koi's centre, length, bearing, skin colour, patch colour and opacity.
_KOI = (
    ((52, 590), 156, 12, "#fff0dc", "#ff5820", 0.42),
    ((116, 700), 104, -30, "#ff8c30", "#fff0dc", 0.38),
    ((896, 200), 124, 200, "#fff0dc", "#ff6428", 0.36),
)

_BODY = sample_bezier((0, -0.9), (0.27, -0.88), (0.27, -0.2), (0.035, 0.58), steps=20)
_FIN = sample_bezier((0.12, -0.48), (0.5, -0.46), (0.56, -0.12), (0.3, -0.1), (0.12, -0.34))
_SMALL_FIN = sample_bezier((0.08, 0.02), (0.3, 0.1), (0.24, 0.34), (0.06, 0.16))
_TAIL = sample_bezier((0, 0.46), (0.2, 0.62), (0.26, 0.98)) + sample_bezier(
    (0.26, 0.98), (0.06, 0.92), (0, 0.78)
)
_PATCHES = (
    ((0.02, -0.72), 0.11),
    ((-0.1, -0.36), 0.16),
    ((0.04, -0.24), 0.14),
    ((0.04, 0.14), 0.1),
    ((-0.02, 0.24), 0.08),
)


@cache_backdrop
def create_rain_canvas(height: int) -> Image.Image:
    """Return a new background of rainy water, `height` pixels tall, with corner lily pads."""
    canvas = create_plain_water_canvas(height)
    paint_corner_pads(canvas, height)
    return canvas


def paint_corner_pads(canvas: Image.Image, bottom: int) -> None:
    """Paint lily pads in the four corners of the water on `canvas`, which ends at y = `bottom`."""
    for x, y, width, bearing in _PADS:
        pad = _paint_wet_pad(width, bearing)
        Sprite.from_image(pad).paste_onto(canvas, (x, y if y >= 0 else bottom + y))


def _paint_wet_pad(width: int, bearing: int) -> Image.Image:
    """Return a pad `width` pixels wide with raindrops on it, a ripple around it and a shadow."""
    surface, rng = Surface(round(width * 0.7) * 2, 1.4), Random(bearing)
    ripple = surface.create_stencil().draw_ring((0, 0), 1.12, 3 / width)
    surface.fill_mask(ripple, RAIN_PALETTE.glow, 0.16)
    pad = get_pad_image(RAIN_PALETTE.pad, 240).resize((width, width), Image.Resampling.LANCZOS)
    surface.composite_image(pad.rotate(-bearing, Image.Resampling.BICUBIC), (0, 0), 1, shadow=0.08)
    for index in range(width // 36):
        centre = from_polar(rng.uniform(0.3, 0.75), bearing + 50 + index * 62)
        radius = rng.uniform(5, 10) / width
        drop = surface.create_stencil().draw_disc(centre, radius).to_mask()
        surface.fill_mask(drop, SHADOW, 0.35, shift=(radius * 0.3, radius * 0.5))
        surface.fill_mask(drop, "#9cd8ac", 0.8)
        glint = from_polar(radius * 0.4, -35, centre)
        surface.fill_mask(surface.create_stencil().draw_disc(glint, radius * 0.36), "#ffffff")
    return surface.image


def paint_submerged_koi(canvas: Image.Image) -> None:
    """Paint translucent koi near the left and right edges of `canvas`, a turn's backdrop."""
    for centre, length, bearing, skin, patches, opacity in _KOI:
        surface = Surface(round(length * 0.7) * 2, 1.4)
        surface.composite_image(get_koi_image(bearing, skin, patches), (0, 0), 1.1, shadow=0.14)
        Sprite.from_image(fade_image(surface.image, opacity)).paste_onto(canvas, centre)


def create_plain_water_canvas(height: int) -> Image.Image:
    """Return a new background of rainy water, `height` pixels tall, with no lily pads or fish."""
    return _create_water_canvas().crop((0, 0, CANVAS_SIZE, height))


@cache_backdrop
def _create_water_canvas() -> Image.Image:
    """Return a square canvas of deep water, lit from the north-west, with rain falling on it."""
    size = CANVAS_SIZE, CANVAS_SIZE
    tones = build_radial_gradient((240, 240), (76, 24), 250, (204, 160, 118, 76, 36))
    tones = ImageChops.add(tones, scale_mask(_build_sunbeam_mask(), 0.15), offset=-8)
    canvas = paint_water(size, RAIN_PALETTE, tones, 1)
    canvas.paste("#8ce8dc", mask=_build_caustics_mask(size))
    rng = Random(7)
    for index in range(16):
        # The golden ratio scatters the drops evenly without aligning them.
        centre = round((index * 0.618 + 0.1) % 1 * CANVAS_SIZE), 30 + index * 54
        # Flattened and faint, so that they are never taken for a spot's ripples.
        width = rng.choice((56, 84, 120))
        rings = get_rain_rings_image().resize((width, width * 2 // 5), Image.Resampling.LANCZOS)
        Sprite.from_image(fade_image(rings, 0.42)).paste_onto(canvas, centre)
    canvas.paste(RAIN_PALETTE.glow, mask=build_rain_mask(size, 110, 90, rng))
    return canvas


def _build_sunbeam_mask() -> Image.Image:
    """Return a 240×240 mask of soft beams that fan out from above the north-west corner."""
    mask, source = Image.new("L", (240, 240)), (10, -110)
    draw = ImageDraw.Draw(mask)
    for bearing, spread in ((128, 4), (139, 6), (152, 3), (161, 6), (174, 3)):
        ends = [from_polar(480, bearing + offset, source) for offset in (0, spread)]
        draw.polygon([source, *ends], 255)
    falloff = build_radial_gradient(mask.size, source, 380, (255, 255, 170, 0))
    return ImageChops.multiply(mask.filter(ImageFilter.GaussianBlur(4)), falloff)


def _build_caustics_mask(size: tuple[int, int]) -> Image.Image:
    """Return a mask of `size` with wavering lines of light, which fade towards the south-east."""
    # Each line is a contour of smooth noise, at the middle tone.
    contour = [round(150 * math.exp(-abs(tone - 128) / 9)) for tone in range(256)]
    half_size = size[0] // 2, size[1] // 2
    first, second = (
        generate_noise(half_size, grid, seed).point(contour)
        for grid, seed in (((9, 26), 4), ((13, 34), 5))
    )
    falloff = build_radial_gradient(half_size, (150, 20), 520, (52, 32, 18, 10))
    lines = ImageChops.multiply(ImageChops.add(first, second), falloff)
    return lines.filter(ImageFilter.GaussianBlur(0.8)).resize(size, Image.Resampling.BICUBIC)


def paint_water(
    size: tuple[int, int], palette: Palette, tones: Image.Image, seed: int
) -> Image.Image:
    """Return an image of calm water, `size` pixels large, in the colours of `palette`.

    `tones` is a small greyscale image, stretched to `size`, that sets where the water is light or
    dark. `seed` selects the pattern of waves.
    """
    swell = Image.blend(
        generate_noise(tones.size, (4, 9), seed), generate_noise(tones.size, (7, 48), seed + 1), 0.4
    )
    tones = ImageChops.add(tones, swell.point(lambda tone: tone * 0.26), offset=-33)
    strokes = build_stroke_mask(size, size[0] * size[1] // 9000, size[0] * 0.2, Random(seed))
    tones = ImageChops.add(
        tones.resize(size, Image.Resampling.BILINEAR), strokes.point(lambda tone: tone * 0.07)
    )
    return apply_ramp(tones, palette.water)


def build_stroke_mask(size: tuple[int, int], count: int, length: float, rng: Random) -> Image.Image:
    """Return a mask of `size` with `count` horizontal brush strokes, which suggest small waves.

    Each stroke is up to about `length` pixels long, at a position chosen by `rng`.
    """
    mask = Image.new("L", (size[0] // 3, size[1] * 2))
    draw = ImageDraw.Draw(mask)
    for _ in range(count):
        x, y = rng.uniform(0, mask.width), rng.uniform(0, mask.height)
        half_length = length * rng.uniform(0.07, 0.17)
        thickness, phase = rng.uniform(3, 8), rng.uniform(0, math.tau)
        outline = [
            (x + half_length * t, y + 5 * math.sin(t * 3 + phase) + side * thickness * (1 - t * t))
            for side in (1, -1)
            for t in (side * step / 6 for step in range(-6, 7))
        ]
        draw.polygon(outline, rng.randint(110, 255))
    return mask.resize(size, Image.Resampling.BILINEAR)


def build_rain_mask(size: tuple[int, int], count: int, length: float, rng: Random) -> Image.Image:
    """Return a mask of `size` with `count` slanting rain streaks, up to `length` pixels long."""
    mask = Image.new("L", (size[0] * 2, size[1] * 2))
    draw = ImageDraw.Draw(mask)
    for index in range(count):
        x = (index * 0.618 + rng.uniform(0, 0.1)) % 1 * mask.width
        y, step = (index + 0.5) / count * mask.height, length * rng.uniform(0.12, 0.25)
        for segment in range(-4, 4):
            start, end = segment * step, (segment + 1) * step
            draw.line((x - start / 5, y + start, x - end / 5, y + end), 30 + segment * 6, 3)
    return mask.reduce(2)


@cache_art
def get_rain_rings_image() -> Image.Image:
    """Return an RGBA image of the three concentric ripples that a raindrop makes on water."""
    surface = Surface(192, 1.05)
    rings = surface.create_stencil()
    for radius, width, tone in ((0.96, 0.03, 110), (0.68, 0.04, 190), (0.36, 0.05, 255)):
        rings.draw_ring((0, 0), radius, width, tone)
    surface.fill_mask(
        rings, "#dcf0ec", clip=surface.build_radial_gradient((-0.5, -0.7), 2, (255, 220, 110))
    )
    return surface.image


def paint_pad(ramp: Ramp, pixels: int, bearing: float) -> Image.Image:
    """Return an image of a lily pad `pixels` wide with a shadow, coloured by the gradient `ramp`.

    `bearing` is the direction of the pad's notch, in degrees clockwise from up.
    """
    width = round(pixels * 1.3)
    pad = _get_shaded_pad_image(ramp).resize((width, width), Image.Resampling.HAMMING)
    return pad.rotate(-bearing, Image.Resampling.BILINEAR)


@cache_art
def _get_shaded_pad_image(ramp: Ramp) -> Image.Image:
    surface = Surface(208, 1.3)
    surface.fill_mask(surface.create_stencil().draw_disc((0, 0), 0.98), SHADOW, 0.22, blur=0.09)
    surface.composite_image(get_pad_image(ramp, 160), (0, 0), 1)
    return surface.image


@cache_art
def get_koi_image(bearing: int, skin: str, patches: str) -> Image.Image:
    """Return a square RGBA image of a koi seen from above, in the colours `skin` and `patches`.

    `bearing` is the direction in which it swims, in degrees clockwise from up.
    """

    def transform_points(points: list[Point]) -> list[Point]:
        return rotate_points(((x + 0.17 * math.sin(y * 2.5 + 2.2), y) for x, y in points), bearing)

    surface = Surface(160, 1.1)
    fins, body, marks = surface.create_stencil(), surface.create_stencil(), surface.create_stencil()
    for side in (-1, 1):
        for fin in (_FIN, _SMALL_FIN, _TAIL):
            fins.draw_polygon(transform_points([(x * side, y) for x, y in fin]))
    shape = body.draw_polygon(
        transform_points(_BODY + [(-x, y) for x, y in reversed(_BODY)])
    ).to_mask()
    for centre, radius in _PATCHES:
        marks.draw_disc(transform_points([centre])[0], radius)
    surface.fill_mask(fins, skin, 0.5, blur=0.012)
    surface.fill_mask(shape, skin, blur=0.008)
    surface.fill_mask(marks, patches, blur=0.02, clip=shape)
    return surface.image
