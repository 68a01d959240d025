"""Paints the pond's turtle: a slider in three-quarter view."""

import math
from itertools import pairwise

from render.art.primitives import SHADOW, Point, Ramp
from render.pond.brush import Brush, build_ellipse, build_stroke, sample_path
from render.pond.plants import MOSS, get_ramp_colour

_SKIN: Ramp = ("#18301c", "#3c5c2c", "#6c9040", "#a8c068")
_STRIPE = "#f0e088"
_HORN: Ramp = ("#1c2010", "#4c4c1c", "#90802c", "#d0ac48", "#f8e090")
_WOOD: Ramp = ("#141818", "#342c28", "#5c4c40", "#8c7860", "#b8a888")


def _project(u: float, v: float) -> Point:
    """Return the position in the image of a point on the dome of the shell.

    `u` runs from the neck (-1) to the tail (1), and `v` from the far side (-1) to the near (1).
    """
    height = max(0, 1 - u * u - v * v) ** 0.72
    return 113 + 54 * u + 5 * v, 68 + 8 * u + 20 * v - 29 * height


def _list_scutes() -> list[list[Point]]:
    """Return the outline of each plate of the shell in (u, v), from the far side to the near."""

    def get_rim_point(degrees: float, radius: float) -> Point:
        return radius * math.cos(math.radians(degrees)), radius * math.sin(math.radians(degrees))

    scutes = [
        [
            get_rim_point(angle + step, radius)
            for step, radius in ((0, 0.86), (15, 0.86), (15, 1.02), (0, 1.02))
        ]
        for angle in range(0, 360, 15)
    ]
    seams = -0.85, -0.54, -0.18, 0.18, 0.54, 0.85
    middles = [(front + back) / 2 for front, back in pairwise(seams)]
    widths = 0.26, 0.33, 0.35, 0.33, 0.26
    for (front, back), middle, width in zip(pairwise(seams), middles, widths, strict=True):
        half = [(front, 0.18), (middle, width), (back, 0.18)]
        scutes.append(half + [(u, -v) for u, v in reversed(half)])
    for index, (start, end) in enumerate(pairwise((158, 122, 90, 58, 22))):
        outline = [
            (middles[index + 1], widths[index + 1]),
            (seams[index + 1], 0.18),
            (middles[index], widths[index]),
            *(get_rim_point(angle, 0.86) for angle in (start, (start + end) / 2, end)),
        ]
        scutes += outline, [(u, -v) for u, v in outline]
    return sorted(scutes, key=lambda scute: sum(v for _, v in scute) / len(scute))


def _paint_shell(brush: Brush) -> None:
    brush.fill_shape([_project(u, v) for u, v in build_ellipse(0, 0, 1)], colour=_HORN[1])
    outlines = []
    for corners in _list_scutes():
        u, v = (sum(values) / len(corners) for values in zip(*corners, strict=True))
        points = [
            (a + (c - a) * step / 3, b + (d - b) * step / 3)
            for (a, b), (c, d) in pairwise([*corners, corners[0]])
            for step in range(3)
        ]
        tone = 0.46 - 0.14 * u - 0.12 * v + brush.rng.uniform(-0.04, 0.04)
        # Concentric growth rings, from the pale seam to the amber centre of the plate.
        for scale, offset in (
            (1.02, 0.36),
            (0.93, -0.24),
            (0.8, -0.06),
            (0.66, -0.12),
            (0.56, 0.08),
            (0.42, 0.04),
            (0.3, 0.2),
        ):
            ring = [_project(u + (a - u) * scale, v + (b - v) * scale) for a, b in points]
            brush.draw_flat(ring, get_ramp_colour(_HORN, tone + offset))
            if scale > 1:
                outlines.append(ring)
    mask = brush.fill_shape(*outlines, colour=_HORN[2], opacity=0.15)
    shade = build_stroke(
        [_project(u, v) for u, v in ((-0.6, 0.9), (0, 1), (0.7, 0.7), (1, 0), (0.8, -0.4))],
        4,
        22,
        16,
    )
    brush.fill_shape(shade, colour="#08242c", opacity=0.45, blur=6, clip=mask)
    x, y = _project(-0.25, -0.05)
    brush.fill_shape(
        build_ellipse(x, y + 2, 24, 8), colour="#e8f8dc", opacity=0.36, blur=4, clip=mask
    )
    gloss = build_stroke([_project(u, 0.12) for u in (-0.62, -0.5, -0.38, -0.24)], 0, 3.4, 0)
    brush.fill_shape(gloss, colour="#ffffff", opacity=0.7, blur=0.7)


def _paint_leg(brush: Brush, path: str, toe_direction: Point) -> None:
    """Paint a striped leg along `path`, with a webbed foot that points along `toe_direction`."""
    points = sample_path(path)
    ankle, direction = complex(*points[-1]), complex(*toe_direction)
    tips = [
        ankle + direction * complex(1 - abs(spread) * 0.3, spread)
        for spread in (-0.6, -0.2, 0.2, 0.6)
    ]
    web = [points[-3], *((tip.real, tip.imag) for tip in tips)]
    mask = brush.fill_shape(build_stroke(points, 19, 18, 13, 11), web, colour=_SKIN, relief=3)
    stripes = [
        build_stroke([(x + dx, y + dx / 2) for x, y in points], 0.4, 1.4, 0.6) for dx in (-3, 2)
    ]
    brush.fill_shape(*stripes, colour=_STRIPE, opacity=0.6, clip=mask)
    for tip in tips:
        start, end = tip + (ankle - tip) * 0.2, tip - (ankle - tip) * 0.18
        brush.draw_stroke([(start.real, start.imag), (end.real, end.imag)], "#b8b078", 1.3, 0)


def _paint_head(brush: Brush) -> None:
    outline = "17,30! 22,24 32,21 43,25 52,37 64,46 80,50! 72,68! 54,62 42,50 33,41 23,37"
    mask = brush.fill_shape(outline, colour=_SKIN, relief=4)
    throat = build_stroke("19,35 32,41 44,54 62,67", 3, 9, 9)
    brush.fill_shape(throat, colour="#dcd080", opacity=0.7, blur=1.4, clip=mask)
    stripes = "20,26 32,23.5 43,28 52,40 68,50", "30,32 38,37 48,48 66,59", "44,35 52,45 68,55"
    brush.fill_shape(
        *(build_stroke(path, 0.5, 1.5, 1) for path in stripes),
        colour=_STRIPE,
        opacity=0.8,
        clip=mask,
    )
    brush.fill_shape(build_stroke("32,28 39,30 45,36", 1, 4.6, 1), colour="#e4542c", blur=0.4)
    brush.fill_shape(build_stroke("18,32 24,33 32,35.5", 0.9, 0.3), colour=_SKIN[0], opacity=0.8)
    brush.fill_shape(build_ellipse(68, 58, 8, 12), colour=SHADOW, opacity=0.6, blur=3, clip=mask)
    brush.draw_flat(build_ellipse(26.5, 28, 2.5, 2.2), "#b8bc60")
    brush.draw_flat(build_ellipse(26.3, 28, 1.7, 1.5), "#0c1410")


def _paint_log(brush: Brush) -> None:
    """Paint a mossy log that slopes into the water at its right end."""
    outline = "16,80! 54,82 100,87 150,96 182,108 198,122! 150,130 90,130 50,124 17,114! 10,97"
    mask = brush.fill_shape(outline, colour=_WOOD, relief=5)
    for colour in _WOOD[0], _WOOD[4]:
        grain = []
        for index in range(18):
            x = brush.rng.uniform(-10, 150)
            y = 80 + index * 2.2 + x * 0.12
            grain.append(build_stroke(f"{x},{y} {x + 24},{y + 1} {x + 52},{y + 7}", 0, 1.6, 0))
        brush.fill_shape(*grain, colour=colour, opacity=0.36, clip=mask)
    for x, y in (44, 85), (176, 108):
        brush.fill_shape(
            build_ellipse(x, y, 20, 7), colour=MOSS[1:4], opacity=0.85, blur=2, clip=mask
        )
        brush.paint_spots(mask, (x - 22, y - 7, x + 22, y + 9), 36, (2, 1.2), MOSS[3])
    for scale, ramp in (1, _WOOD[1:3]), (0.84, _WOOD[3:]), (0.55, _WOOD[2:]), (0.4, _WOOD[3:]):
        brush.fill_shape(build_ellipse(16, 97, 9 * scale, 17.5 * scale), colour=ramp, blur=0.3)
    brush.paint_waterline(4, 200, 120, 11)


def paint_turtle(brush: Brush) -> None:
    """Paint the turtle on its log with `brush`, whose design size is 200×130."""
    _paint_log(brush)
    brush.fill_shape(build_ellipse(114, 93, 54, 9), colour=SHADOW, opacity=0.7, blur=3)
    brush.fill_shape(build_stroke("160,80 172,91 184,96", 9, 4, 0), colour=_SKIN)
    _paint_leg(brush, "74,64 62,72 56,81", (-8, 3))
    brush.origin = 5, 1
    _paint_head(brush)
    brush.origin = 0, 0
    brush.fill_shape("64,68! 160,80! 142,93 110,94 80,86", colour=("#3c381c", "#b89c48"))
    _paint_leg(brush, "88,74 86,88 77,96", (-9, 4))
    _paint_leg(brush, "140,82 152,94 160,103", (9, 4))
    _paint_shell(brush)
