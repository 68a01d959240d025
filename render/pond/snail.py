"""Paints the pond's snail: a banded land snail on a wet lily pad."""

from itertools import product

from render.art.primitives import SHADOW, Point, Ramp, from_polar
from render.pond.brush import Brush, build_ellipse, build_stroke, sample_path
from render.pond.lilies import PAD_POSES, paint_pad
from render.pond.plants import get_ramp_colour

_FLESH: Ramp = ("#5c4c3c", "#a08868", "#d8c098", "#f8ecc8")
_SHELL: Ramp = ("#38180c", "#7c3c18", "#c47c2c", "#ecb850", "#fcecb0")
_BAND_TONES = 0.5, 0.62, 0.7, 0.74, 0.3, 0.14, 0.22, 0.84, 0.9, 0.84, 0.72, 0.5, 0.62, 0.5
"""The position in `_SHELL` of each stripe of a whorl, from its outer edge to its inner seam."""
_APERTURE_TURNS = -0.16
"""Where the spiral starts: the part of the last whorl that rests on the snail's back."""


def _compute_shell_point(turns: float, inset: float) -> Point:
    """Return a point on the shell, `turns` along its logarithmic spiral towards the apex.

    `inset` runs across the whorl, from 0 at its outer edge to 1 at the next whorl.
    """
    scale = 0.5**turns * (1 - inset / 2)
    return from_polar(49 * scale, 294 + 360 * turns, (130 - 14 * scale, 90 - 7 * scale))


def _build_band(whorl: int, inset: float) -> list[Point]:
    """Return the outline of one whorl, from `inset` to its inner seam. Whorl 0 is the largest."""
    turns = [_APERTURE_TURNS + whorl + step / 36 for step in range(37)]
    outer = [_compute_shell_point(t, inset) for t in turns]
    return outer + [_compute_shell_point(t, 1.04) for t in reversed(turns)]


def _paint_shell(brush: Brush) -> None:
    mask = brush.fill_shape(
        *(_build_band(whorl, 0) for whorl in range(4)),
        build_ellipse(*_compute_shell_point(5, 0), 9),
        colour=_SHELL[2],
    )
    for whorl, (index, tone) in product(range(4), enumerate(_BAND_TONES)):
        brush.draw_flat(_build_band(whorl, index / len(_BAND_TONES)), get_ramp_colour(_SHELL, tone))
    ridges = [
        build_stroke(
            [
                _compute_shell_point(t, 0),
                _compute_shell_point(t + 0.014, 0.5),
                _compute_shell_point(t, 1),
            ],
            0.7,
            0.3,
        )
        for t in (step / 40 + brush.rng.uniform(0, 0.02) for step in range(-6, 70))
    ]
    brush.fill_shape(*ridges, colour=_SHELL[1], opacity=0.22, clip=mask)
    seam = build_stroke(
        [_compute_shell_point(step / 30, 1) for step in range(-5, 100)], 4, 2.4, 1.4, 0.8
    )
    brush.fill_shape(seam, colour=_SHELL[0], opacity=0.8, blur=0.9, clip=mask)
    shade = build_stroke("140,46 160,80 146,112 110,116 70,108", 0, 20, 26, 14)
    brush.fill_shape(shade, colour="#301418", opacity=0.5, blur=6, clip=mask)
    for start, width in (0.02, 6), (1.02, 3):
        gloss = build_stroke(
            [_compute_shell_point(start + step / 50, 0.36) for step in range(11)], 0, width, 0
        )
        brush.fill_shape(gloss, colour="#fffcf0", opacity=0.8, blur=width / 4)
    lip = [
        _compute_shell_point(_APERTURE_TURNS + bend, inset)
        for bend, inset in ((0, -0.04), (-0.008, 0.35), (-0.01, 0.7), (0, 1))
    ]
    brush.fill_shape(build_stroke(lip, 3, 4, 2), colour=_SHELL[1:4])


def _paint_raindrop(brush: Brush, x: float, y: float, radius: float) -> None:
    brush.fill_shape(
        build_ellipse(x + 1, y + 1.6, radius, radius * 0.7), colour=SHADOW, opacity=0.4
    )
    brush.fill_shape(build_ellipse(x, y, radius, radius * 0.75), colour="#9cd8ac", opacity=0.8)
    brush.draw_flat(build_ellipse(x - radius * 0.3, y - radius * 0.3, radius * 0.28), "#ffffff")


def paint_snail(brush: Brush) -> None:
    """Paint the snail with `brush`, whose design size is 200×172."""
    brush.paste_image(paint_pad(*PAD_POSES[1], 200), (0, 88, 200, 172))
    for drop in (58, 148, 5), (74, 154, 3), (160, 146, 4):
        _paint_raindrop(brush, *drop)
    brush.fill_shape(build_ellipse(112, 130, 72, 8), colour=SHADOW, opacity=0.6, blur=3)
    for tentacle in "35,94 34,76 27,59", "29,96 19,80 7,70":
        brush.fill_shape(build_stroke(tentacle, 6.5, 3.4, 2.4), colour=_FLESH[1:])
        x, y = sample_path(tentacle)[-1]
        brush.fill_shape(build_ellipse(x, y, 2.3), colour=_FLESH[:3])
    brush.draw_stroke("24,102 16,105 10,111", _FLESH[2], 4.4, 2.4, 2)
    foot = (
        "20,98 26,89 40,89 62,97 90,96 130,104 160,120 188,129! "
        "160,133 126,132 96,135 66,133 46,128 34,117 24,108"
    )
    mask = brush.fill_shape(foot, colour=_FLESH, relief=4)
    back = build_stroke("28,87 44,92 66,104 100,112 160,120", 6, 18, 16, 6)
    brush.fill_shape(back, colour=_FLESH[0], opacity=0.5, blur=3, clip=mask)
    brush.paint_spots(mask, (24, 88, 170, 128), 190, (2, 0.8), _FLESH[3])
    fringe = build_stroke("40,123 66,130 96,133 126,130 160,131 188,129", 1, 3.4, 3, 0)
    brush.fill_shape(fringe, colour=_FLESH[3], opacity=0.75, blur=0.6)
    brush.fill_shape(
        build_ellipse(110, 110, 46, 9), colour="#301c14", opacity=0.6, blur=3, clip=mask
    )
    _paint_shell(brush)
