"""Paints the pond's dragonfly: a darter that hovers over a lily, with its wings spread."""

from gentle_rain.game.tiles import Lily
from render.art.primitives import Point, Ramp, rotate_points, sample_bezier
from render.pond.brush import Brush, build_ellipse, build_stroke, sample_path
from render.pond.lilies import PAD_POSES, get_flower_image, paint_pad

_BODY: Ramp = ("#60101c", "#b82424", "#ec5030", "#ffac70")
_FOREWING = "0,-2! 22,-6 44,-6 70,-8 84,-4 82,4 62,10 36,10 12,5 0,2!"
_HINDWING = "0,-2! 22,-4 44,-4 68,-5 80,0 76,8 56,14 30,18 10,16 1,6!"


def _transform_points(points: list[Point]) -> list[Point]:
    """Return `points`, given with the thorax at (0, 0) and the head up, in design units."""
    return [(84 + x, 76 + y * 0.8) for x, y in rotate_points(points, -62)]


def _paint_wing(brush: Brush, outline: str, side: int, root_y: float, sweep: float) -> None:
    """Paint a translucent, veined wing on the left (`side` is -1) or right (1) of the thorax.

    `root_y` is the wing's position along the body, and `sweep` its backward angle in degrees.
    """

    def transform(points: list[Point]) -> list[Point]:
        return _transform_points(
            [(x * side, y) for x, y in rotate_points(points, sweep, (4, root_y))]
        )

    wing = sample_path(outline, closed=True)
    mask = brush.fill_shape(transform(wing), colour=("#4890c0", "#90d0e4", "#d8f4ec"), opacity=0.62)
    for x, colour, opacity in (60, "#ffffff", 0.4), (36, "#e8c8f8", 0.3), (6, "#f8a838", 0.85):
        sheen = transform(build_ellipse(x, 1, 16, 8))
        brush.fill_shape(sheen, colour=colour, opacity=opacity, blur=4, clip=mask)
    veins = [
        sample_bezier((0, 0), (x * 0.7, y * 0.1 - 2), (x, y), steps=6)
        for x, y in ((86, -2), (80, 8), (64, 14), (46, 18), (26, 19))
    ]
    veins += [[(x, -8), (x + 1, 2), (x - 4, 18)] for x in range(12, 82, 6)]
    for lines, opacity in (veins[:5], 0.5), (veins[5:], 0.2):
        strokes = [build_stroke(transform(line), 0.3) for line in lines]
        brush.fill_shape(*strokes, colour="#f4fcf4", opacity=opacity, clip=mask)
    brush.fill_shape(
        build_stroke(transform(wing[:32]), 1.4, 0.9, 0.4), colour="#fce8c0", opacity=0.85
    )
    brush.fill_shape(
        transform(build_ellipse(71, wing[21][1] + 2.4, 4.4, 1.5)), colour="#8c2c20", opacity=0.9
    )


def paint_dragonfly(brush: Brush) -> None:
    """Paint the dragonfly with `brush`, whose design size is 200×200."""
    brush.paste_image(paint_pad(*PAD_POSES[1], 120), (28, 164, 96, 196))
    brush.paste_image(paint_pad(*PAD_POSES[0], 120), (70, 146, 190, 200))
    brush.paste_image(get_flower_image(Lily.PINK, True, 1, 80), (92, 120, 164, 188))
    for side in -1, 1:
        _paint_wing(brush, _HINDWING, side, 5, 10)
        _paint_wing(brush, _FOREWING, side, -5, -13)
    spine = sample_path("0,8 0,44 -3,80 -10,114")
    abdomen = _transform_points(build_stroke(spine, 13, 9.5, 8, 8.5, 8, 3.5))
    mask = brush.fill_shape(abdomen, colour=_BODY[1:], relief=2)
    rings = [_transform_points(build_stroke([(x - 6, y), (x + 6, y)], 0.9)) for x, y in spine[2::2]]
    brush.fill_shape(*rings, colour=_BODY[0], opacity=0.5, clip=mask)
    gloss = _transform_points(build_stroke([(x + 1.6, y) for x, y in spine], 1.6, 1, 0))
    brush.fill_shape(gloss, colour="#ffe0b8", opacity=0.6, blur=0.4)
    brush.fill_shape(_transform_points(build_ellipse(0, -1, 8.5, 14)), colour=_BODY, relief=3)
    brush.fill_shape(_transform_points(build_ellipse(0, -22, 4, 3)), colour="#f0c070")
    for side in 1, -1:
        eye = _transform_points(build_ellipse(side * 4, -17, 5.2))
        brush.fill_shape(eye, colour=_BODY[:3], relief=2)
        glint = _transform_points(build_ellipse(side * 4 + 1, -19, 1.3))
        brush.fill_shape(glint, colour="#ffffff", opacity=0.7, blur=0.4)
