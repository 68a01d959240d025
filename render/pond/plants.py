"""Paints the pond's trees, shrubs, reeds, irises and rocks, in daylight."""

import math
from functools import cache

from PIL import Image

from render.art.primitives import Point, Ramp, apply_ramp, rotate_points, sample_bezier
from render.art.sprites import cache_pond_art
from render.light import RAIN_PALETTE
from render.pond.brush import Brush, build_ellipse, build_stroke, sample_path

STONE: Ramp = ("#142c3c", "#385664", "#6c8888", "#a8b8ac", "#e0e4d0")
MOSS: Ramp = ("#0c3a3c", "#1c5c3e", "#3c8848", "#74b058", "#b4d884")
FOLIAGE: Ramp = RAIN_PALETTE.pad
_NEEDLES: Ramp = ("#06242c", "#0c3a3c", "#14563f", "#348050", "#7cb870")
_BARK: Ramp = ("#201c20", "#3c302c", "#5c4a3c", "#86705a")
_WILLOW: Ramp = ("#14503e", "#34804a", "#6cac50", "#a8d068", "#dcec9c")
_MAPLE: Ramp = ("#4c2028", "#842e2e", "#b84834", "#d87444", "#ecac68")


@cache
def _list_ramp_colours(ramp: Ramp) -> list[tuple[int, ...]]:
    data = apply_ramp(Image.frombytes("L", (256, 1), bytes(range(256))), ramp).tobytes()
    return [tuple(data[index : index + 3]) for index in range(0, len(data), 3)]


def get_ramp_colour(ramp: Ramp, tone: float) -> tuple[int, ...]:
    """Return the RGB colour at position `tone` along the gradient `ramp`.

    A `tone` of 0 or less gives the first colour, and 1 or more gives the last.
    """
    return _list_ramp_colours(ramp)[max(0, min(255, int(tone * 255)))]


def paint_foliage(
    brush: Brush, centre: Point, radii: Point, ramp: Ramp, leaf_length: float, tone: float = 0.5
) -> None:
    """Paint a dome of leaves around `centre`, lit from the top left.

    `radii` is the dome's horizontal and vertical radius, and like `leaf_length` is in the units of
    `brush`. The leaves take their colours from the gradient `ramp`, around position `tone` (0 is
    darkest, and 1 is lightest).
    """
    rng = brush.rng
    for _ in range(round(radii[0] * radii[1] * 11 / leaf_length**2)):
        distance, angle = rng.random() ** 0.5 + rng.gauss(0, 0.07), rng.uniform(0, math.tau)
        u, v = distance * math.cos(angle), distance * math.sin(angle)
        colour = get_ramp_colour(ramp, tone - 0.12 * u - 0.3 * v + rng.gauss(0, 0.07))
        position = centre[0] + u * radii[0], centre[1] + v * radii[1] * (0.6 if v > 0 else 1)
        brush.draw_leaf(position, leaf_length, rng.gauss(u * 0.6, 0.6), colour, 0.7)


def paint_rock(brush: Brush, x: float, y: float, radius: float, height: float) -> None:
    """Paint a mossy rock whose base is centred on (`x`, `y`).

    `radius` is half of the rock's width. All lengths are in the units of `brush`.
    """
    rng = brush.rng
    crest = (-0.86, 0.5), (-0.6, 0.88), (-0.05, 1), (0.55, 0.9), (0.82, 0.55)
    base = (1, 0.05), (0.6, 0.05), (0.2, 0.08), (-0.3, 0.06), (-0.7, 0.06), (-1, 0.02)
    knots = [
        (x + (u + rng.uniform(-0.07, 0.07)) * radius, y - (v + rng.uniform(-0.07, 0.07)) * height)
        for u, v in crest
    ]
    knots += [(x + u * radius, y + v * radius) for u, v in base]
    outline = " ".join(f"{u},{v}" for u, v in knots)
    mask = brush.fill_shape(outline, colour=STONE[:4], relief=height * 0.2)
    for index in range(3 + int(radius) // 10):
        u, v = x + rng.uniform(-1, 1) * radius, y - rng.uniform(0.3, 0.8) * height
        size = radius * rng.uniform(0.2, 0.45)
        facet = [(u, v), (u + size, v - size * 0.25), (u + size * 1.2, y), (u - size * 0.3, y)]
        colour = STONE[3] if index % 3 == 2 else STONE[0]
        brush.fill_shape(facet, colour=colour, opacity=0.2, blur=radius * 0.01, clip=mask)
    patches = [
        build_ellipse(
            x + rng.gauss(-0.25, 0.3) * radius,
            y - rng.gauss(0.88, 0.14) * height,
            1.5 + radius * 0.03,
            1 + height * 0.02,
        )
        for _ in range(int(radius * 1.6))
    ]
    brush.fill_shape(*patches, colour=MOSS[1:], opacity=0.75, blur=0.5, clip=mask)


def paint_blades(
    brush: Brush, base: Point, spread: float, height: float, count: int, width: float
) -> None:
    """Paint a clump of `count` arching blades of grass or reed.

    The blades are rooted up to `spread` to either side of `base`, and are up to `height` tall and
    `width` wide. All lengths are in the units of `brush`.
    """
    rng = brush.rng
    for index in range(count):
        offset, length = rng.uniform(-1, 1), height * rng.uniform(0.5, 1)
        x, y = base[0] + offset * spread, base[1]
        lean = (offset * 0.25 + rng.gauss(0, 0.12)) * length
        tip = x + lean, y - length + abs(lean) * 0.4
        path = sample_bezier((x, y), (x + lean * 0.15, y - length * 0.75), tip, steps=9)
        tone = 0.1 + 0.6 * index / count + rng.gauss(0, 0.12)
        brush.draw_stroke(path, get_ramp_colour(MOSS, tone), width * 0.7, width, width * 0.7, 0)


@cache_pond_art
def get_tree_image(cedar: bool) -> Image.Image:
    """Return a background tree: a cedar if `cedar` is true, else a broadleaf."""
    brush = Brush((90, 170) if cedar else (170, 130), 90 if cedar else 170, not cedar)
    rng = brush.rng
    if cedar:
        brush.draw_stroke("45,170 45,6", _NEEDLES[1], 5, 1)
        for y in range(160, 8, -6):
            centre = 45 + rng.uniform(-0.1, 0.1) * y, y
            paint_foliage(brush, centre, (2 + y * 0.16, 8), _NEEDLES, 5, 0.55 - y / 600)
        return brush.to_image()
    paint_foliage(brush, (85, 100), (66, 66), FOLIAGE, 9, 0.15)
    for index in range(22):
        crown_y = 28 + index * 4.2
        x = 85 + (index * 0.618 % 1 * 2 - 1) * 56 * math.sqrt((index + 1) / 22)
        paint_foliage(brush, (x, crown_y), (rng.uniform(15, 24), 14), FOLIAGE, 6, 0.66 - index / 65)
    return brush.to_image()


@cache_pond_art
def get_pine_image() -> Image.Image:
    """Return an image of the leaning Japanese garden pine on the pond's far bank."""
    brush = Brush((200, 190), 190)
    trunk = build_stroke("70,190 76,160 100,128 88,92 104,60 100,28", 15, 11, 8, 3)
    brush.fill_shape(trunk, colour=_BARK, relief=3)
    crowns = (102, 26, 28), (68, 58, 28), (136, 62, 32), (48, 100, 34), (152, 110, 38)
    for x, y, radius in crowns:
        brush.draw_stroke(f"95,{y + 22} {(x + 95) / 2},{y + 11} {x},{y + 5}", _BARK[0], 5, 2)
        for dx, dy in (0, -5), (-0.5, 1), (0.5, 2):
            paint_foliage(brush, (x + dx * radius, y + dy), (radius * 0.6, 10), _NEEDLES, 4.5)
    return brush.to_image()


@cache_pond_art
def get_bank_image() -> Image.Image:
    """Return an image of the pond's far bank, which is pasted on each side of the inlet."""
    brush = Brush((620, 80), 620, 1)
    rng = brush.rng
    outline = "6,76! 40,56 120,42 310,34 500,42 580,56 614,76! 480,78 300,76 140,78"
    mask = brush.fill_shape(outline, colour=MOSS, relief=4)
    patches = [build_ellipse(rng.uniform(0, 620), rng.uniform(40, 70), 30, 3) for _ in range(22)]
    brush.fill_shape(*patches, colour=MOSS[1], opacity=0.4, blur=1.5, clip=mask)
    for index in range(11):
        x, radius = 80 + index * 46 + rng.uniform(-18, 18), rng.uniform(13, 28)
        centre = x, rng.uniform(38, 54)
        paint_foliage(brush, centre, (radius, radius * 0.66), FOLIAGE, 4, rng.uniform(0.35, 0.6))
    for x in (44, 576, 22, 598, *(rng.uniform(60, 560) for _ in range(20))):
        radius = rng.uniform(7, 20)
        paint_rock(brush, x, 78, radius, radius * rng.uniform(0.6, 1.1))
    for _ in range(9):
        paint_blades(brush, (rng.uniform(50, 570), 78), 8, 24, 14, 1.4)
    return brush.to_image()


@cache_pond_art
def get_reeds_image() -> Image.Image:
    """Return an image of the clump of reeds and rocks in the pond's foreground."""
    brush = Brush((280, 220), 280, 4)
    paint_blades(brush, (100, 220), 50, 215, 46, 4.5)
    paint_rock(brush, 190, 222, 62, 42)
    paint_rock(brush, 70, 226, 66, 56)
    paint_blades(brush, (130, 222), 30, 80, 24, 3.5)
    return brush.to_image()


def paint_willow(width: int) -> Image.Image:
    """Return a weeping willow, `width` pixels wide."""
    brush = Brush((300, 270), width, 2)
    rng = brush.rng

    def paint_strands(x: float, y: float, tone: float, max_length: float) -> None:
        for _ in range(15):
            reach, top = rng.gauss((x - 150) * 0.16, 14), y + rng.uniform(-5, 10)
            bottom = min(top + max_length * rng.uniform(0.55, 1), rng.uniform(230, 262))
            controls = (x + reach, top - 22), (x + reach * 1.2, top + 20), (x + reach * 1.3, bottom)
            strand_tone = tone + rng.gauss(0, 0.09) - reach / 200
            for step, (u, v) in enumerate(sample_bezier((x, top), *controls, steps=42)):
                colour = get_ramp_colour(_WILLOW, strand_tone + 0.16 - step / 130)
                brush.draw_leaf((u + rng.gauss(0, 0.7), v), 7, rng.gauss(1.57, 0.3), colour, 0.36)

    for x, y in (150, 30), (105, 50), (195, 48), (75, 90), (225, 88):
        paint_strands(x, y, 0.22, 200)
    limbs = "152,170 120,110 88,78", "148,150 182,100 212,80"
    trunk = build_stroke("140,270 146,230 156,180 146,120 150,40", 26, 16, 13, 8, 2)
    brush.fill_shape(trunk, *(build_stroke(x, 9, 2) for x in limbs), colour=_BARK, relief=4)
    for x, y, length in (
        *((145, 20, 100), (112, 38, 130), (186, 36, 130), (84, 66, 180)),
        *((216, 68, 180), (152, 66, 80), (66, 110, 150), (232, 114, 140)),
    ):
        paint_strands(x, y, 0.68 - x / 1500, length)
    return brush.to_image()


def paint_maple(width: int) -> Image.Image:
    """Return a red Japanese maple, `width` pixels wide."""
    brush = Brush((260, 210), width, 3)
    rng = brush.rng
    crowns = (
        *((116, 32, 32), (82, 56, 32), (158, 50, 36), (124, 72, 32), (52, 90, 28)),
        *((194, 82, 34), (92, 102, 28), (164, 106, 28), (44, 126, 22), (212, 124, 26)),
    )
    for x, y, radius in crowns:
        paint_foliage(brush, (x, y + 8), (radius * 1.1, 22), _MAPLE, 5.5, 0.24)
    limbs = [
        build_stroke(path, thickness, thickness * 0.6, 1)
        for path, thickness in (
            ("140,210 130,184 134,156 118,118 122,60", 15),
            ("130,180 108,156 92,128 56,102", 8),
            ("133,160 156,138 168,110 196,88", 7),
            ("154,140 182,136 210,126", 4),
            ("102,148 76,140 48,130", 3),
        )
    ]
    brush.fill_shape(*limbs, colour=_BARK[:3], relief=2)
    for x, y, radius in crowns:
        for _ in range(11):
            centre = x + rng.uniform(-1, 1) * radius, y + rng.uniform(-16, 16)
            tone = rng.uniform(0.45, 0.75) - (centre[1] - y) / 90 - (x - 130) / 900
            paint_foliage(brush, centre, (radius * 0.4, 5), _MAPLE, 4.4, tone)
    return brush.to_image()


def paint_irises(width: int) -> Image.Image:
    """Return a clump of violet irises, `width` pixels wide."""
    brush = Brush((230, 220), width, 6)
    violet = "#282454", "#443c88", "#6c60b0", "#a098d4", "#d8d4f0"
    paint_blades(brush, (115, 220), 62, 195, 44, 7)
    fall = sample_path("0,0! 8,-5 19,-2 25,10 23,22! 13,16 7,6", closed=True)
    standard = sample_path("0,2! -5,-10 -4,-19 0,-27! 5,-18 5,-9", closed=True)
    for x, y in (104, 32), (160, 54), (54, 68), (120, 92), (190, 108), (70, 128):
        brush.origin, brush.zoom = (0, 0), 1
        brush.draw_stroke(f"{x},{y} {x * 0.8 + 23},160 {x * 0.6 + 46},220", MOSS[2], 3)
        brush.origin, brush.zoom, tilt = (x, y), brush.rng.uniform(0.72, 1), (x - 115) / 4
        for angle in -30, 30, 0:
            brush.fill_shape(rotate_points(standard, tilt + angle), colour=violet[1:], relief=2)
        for side in -1, 1:
            petal = rotate_points([(u * side, v) for u, v in fall], tilt)
            brush.fill_shape(petal, colour=violet, relief=2)
            brush.draw_stroke(f"{side * 4},0 {side * 11},1 {side * 16},6", "#f0dc88", 1, 2.4, 0)
        brush.fill_shape("0,0! 8,9 8,21 0,29! -8,21 -8,9", colour=violet[:4], relief=2)
        brush.draw_stroke("0,2 0,8 0,16", "#f6dc70", 1, 3.6, 0)
    brush.origin, brush.zoom = (0, 0), 1
    paint_blades(brush, (115, 220), 56, 90, 16, 6)
    return brush.to_image()
