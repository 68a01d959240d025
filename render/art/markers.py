"""What is drawn over the lake to guide a turn: spots, numbers, gaps, and the light on holes."""

from collections.abc import Iterable
from enum import Enum, auto
from itertools import pairwise
from math import dist

from PIL import Image, ImageChops

from gentle_rain.game.tiles import Lily
from render.art.glyphs import get_digits_sprite, get_letter_sprite
from render.art.lilies import build_petal_outline
from render.art.primitives import (
    CREAM,
    GOLD,
    GOLD_RAMP,
    INK,
    SHADOW,
    Point,
    Surface,
    apply_ramp,
    fade_image,
    from_polar,
    rotate_points,
    sample_bezier,
)
from render.art.sprites import Pixel, Sprite, cache_art
from render.art.tiles import build_tile_outline, get_half_lily_sprite

_HALF_EXTENT = 0.7
_MIN_SPOT_SIZE = 72
"""A spot is never smaller than in a cell of this many pixels, so that its number is legible."""
_DIMMING_TABLE = [round(tone * share) for share in (0.62, 0.67, 0.74) for tone in range(256)]

_REEDS_HALF_EXTENT = 0.5
# Each leaf's foot, the point that it leans towards, its tip and its colour.
_LEAVES = (
    (-0.06, (-0.12, -0.02), (-0.3, -0.06), "#3f8468"),
    (0.07, (0.14, -0.04), (0.31, -0.1), "#3f8468"),
    (0.0, (0.02, -0.14), (0.08, -0.36), "#5a9c70"),
    (-0.1, (-0.16, 0.1), (-0.29, 0.12), "#6cac78"),
    (0.1, (0.17, 0.1), (0.28, 0.1), "#6cac78"),
    (-0.03, (-0.06, -0.02), (-0.2, -0.22), "#84bc84"),
)
_CATTAILS = ((-0.03, (-0.07, -0.37)), (0.05, (0.19, -0.29)))
_WATERLINE = 0.27


class Marker(Enum):
    """The kinds of symbol that are drawn on the board to show possible and recent moves."""

    SPOT = auto()
    """The ripples around a spot's number."""
    GLOWING_SPOT = auto()
    """The gold behind the number of a spot or hole that opens a blossom."""
    SCORING_HOLE = auto()
    """The gold in a hole where a blossom opens."""
    RECENT = auto()
    """The ripple on a recently placed tile."""
    BUD = auto()
    """A gap where a later tile could open a blossom."""
    CHOSEN = auto()
    """A tile that is suggested, or about to be placed."""
    CHOSEN_HOLE = auto()
    GAP = auto()
    """The dark water in a gap."""
    DASHES = auto()


@cache_art
def get_marker_sprite(kind: Marker, cell_size: int) -> Sprite:
    return Sprite.from_image(_get_marker_image(kind), cell_size * _HALF_EXTENT * 2)


def paint_spot_ripples(
    canvas: Image.Image, centre: Pixel, cell_size: int, *, glowing: bool
) -> None:
    """Paint the ripples that surround the number of a spot (a cell where the current tile fits).

    `glowing` makes them gold, which means that the move opens a blossom. `centre` and `cell_size`
    are in pixels.
    """
    kind = Marker.GLOWING_SPOT if glowing else Marker.SPOT
    get_marker_sprite(kind, _get_spot_size(cell_size)).paste_onto(canvas, centre)


def paint_spot_number(
    canvas: Image.Image, number: int, centre: Pixel, cell_size: int, *, glowing: bool
) -> None:
    """Paint `number` over the result of `paint_spot_ripples` with the same arguments."""
    height = round(max(26, _get_spot_size(cell_size) * 0.3) * (1 if number < 10 else 0.86))
    get_digits_sprite(str(number), height, INK if glowing else CREAM).paste_onto(canvas, centre)


def _get_spot_size(cell_size: int) -> int:
    return min(150, max(cell_size, _MIN_SPOT_SIZE))


def paint_number(canvas: Image.Image, number: int, centre: Pixel, cell_size: int) -> None:
    """Paint `number` on a dark disc at `centre`, sized to fit in a tile `cell_size` pixels wide."""
    width = _get_badge_width(cell_size) + (6 if number >= 10 and cell_size >= 56 else 0)
    height = round(_get_glyph_height(cell_size) * (1 if number < 10 else 0.86))
    _get_badge_sprite(width).paste_onto(canvas, centre)
    get_digits_sprite(str(number), height, CREAM).paste_onto(canvas, centre)


def paint_letter(canvas: Image.Image, capital: str, centre: Pixel, cell_size: int) -> None:
    """Paint the letter `capital` at `centre`, to label an empty cell `cell_size` pixels wide.

    The letter is on a pale square, so that it looks different from the numbered moves.
    """
    _get_plaque_sprite(_get_badge_width(cell_size)).paste_onto(canvas, centre)
    get_letter_sprite(capital, _get_glyph_height(cell_size), INK).paste_onto(canvas, centre)


def _get_badge_width(cell_size: int) -> int:
    return min(88, max(38, round(cell_size * 0.24) * 2))


def _get_glyph_height(cell_size: int) -> int:
    return max(26, round(_get_badge_width(cell_size) * 0.58))


def paint_square_outline(canvas: Image.Image, hole: Pixel, cell_size: int) -> None:
    """Paint a golden frame around the 2×2 block of cells whose centre is the pixel `hole`."""
    for side in range(4):
        _get_square_side_sprite(side, cell_size).paste_onto(canvas, hole)


def apply_spotlight(
    canvas: Image.Image, centres: Iterable[Pixel], cell_size: int, bottom: int
) -> None:
    """Darken `canvas` above y = `bottom`, except for a soft circle around each of `centres`.

    Each circle's diameter is three times `cell_size`, in pixels.
    """
    mask = _get_spotlight_mask(cell_size)
    corners = [(x - mask.width // 2, y - mask.height // 2) for x, y in centres]
    patches = [canvas.crop((x, y, x + mask.width, y + mask.height)) for x, y in corners]
    for top in range(0, bottom, 64):  # in strips, so as not to hold two more copies of the canvas
        strip = 0, top, canvas.width, min(top + 64, bottom)
        canvas.paste(canvas.crop(strip).point(_DIMMING_TABLE), strip)
    for patch, corner in zip(patches, corners, strict=True):
        canvas.paste(patch, corner, mask)


@cache_art
def _get_spotlight_mask(cell_size: int) -> Image.Image:
    return Surface(cell_size * 3, 1.5).build_radial_gradient(
        (0, 0), 1.5, (255, 255, 255, 255, 150, 40, 0)
    )


@cache_art
def get_arrow_sprite() -> Sprite:
    """Return a cream arrow that points to the right."""
    surface = Surface(80, 1)
    strokes = surface.create_stencil().draw_line([(-0.65, 0), (0.6, 0)], 0.24)
    surface.fill_mask(strokes.draw_line([(0.1, -0.55), (0.65, 0), (0.1, 0.55)], 0.24), CREAM)
    return Sprite.from_image(surface.image)


@cache_art
def _get_square_side_sprite(side: int, cell_size: int) -> Sprite:
    # Four strips, because pasting the empty middle would cost more than the rest of the spot.
    width = round(cell_size * 1.1) * 2
    square = _get_square_image().resize((width, width), Image.Resampling.BICUBIC)
    near, far = round(cell_size * 0.3), width - round(cell_size * 0.3)
    strips = (
        (0, 0, width, near),
        (far, near, width, far),
        (0, far, width, width),
        (0, near, near, far),
    )
    box = strips[side]
    return Sprite.from_offset(square.crop(box), box[0] - width // 2, box[1] - width // 2)


@cache_art
def _get_square_image() -> Image.Image:
    surface = Surface(400, 1.1)
    corner = [from_polar(0.16, step * 10, (0.86, -0.86)) for step in range(10)]
    line = [point for quarter in range(4) for point in rotate_points(corner, 90 * quarter)]
    edge = surface.create_stencil(2).draw_line([*line, line[0]], 0.022).to_mask()
    surface.fill_mask(edge, GOLD, 0.8, blur=0.025)
    surface.fill_mask(edge, GOLD, 0.7)
    return surface.image


@cache_art
def _get_badge_sprite(width: int) -> Sprite:
    surface = Surface(round(width * 0.6) * 2, 1.2)
    surface.fill_mask(surface.create_stencil().draw_disc((0, 0), 0.96), "#173848", 0.94, blur=0.03)
    return Sprite.from_image(surface.image)


@cache_art
def _get_plaque_sprite(width: int) -> Sprite:
    surface = Surface(round(width * 0.7) * 2, 1.4)
    corners = [from_polar(0.66 * 2**0.5, 45 + 90 * quarter) for quarter in range(5)]
    shape = surface.create_stencil().draw_polygon(corners).draw_line(corners, 0.56).to_mask()
    surface.fill_mask(shape, "#e8e4d0", blur=0.02)
    return Sprite.from_image(surface.image)


@cache_art
def _get_marker_image(kind: Marker) -> Image.Image:
    surface = Surface(260, _HALF_EXTENT)
    match kind:
        case Marker.SPOT:
            surface.fill_mask(
                surface.build_radial_gradient((0, 0), 0.38, (200, 200, 190, 140, 0)), "#0a3c62"
            )
            _paint_ripples(surface, "#cfe6e4", ((0.3, 0.022, 190), (0.385, 0.016, 84)))
        case Marker.GLOWING_SPOT:
            surface.fill_mask(
                surface.build_radial_gradient((0, 0), 0.42, (255, 220, 90, 0)), "#f0b858", 0.7
            )
            tones = surface.build_radial_gradient((-0.05, -0.08), 0.4, (215, 185, 140))
            disc = surface.create_stencil().draw_disc((0, 0), 0.265)
            surface.fill_mask(disc, apply_ramp(tones, GOLD_RAMP), blur=0.014)
            _paint_ripples(surface, GOLD, ((0.33, 0.02, 200),))
        case Marker.SCORING_HOLE:
            glow = surface.build_radial_gradient((0, 0), 0.36, (255, 255, 150, 50, 0))
            surface.fill_mask(glow, GOLD)
            surface.fill_mask(
                surface.build_radial_gradient((0, 0), 0.15, (255, 190, 0)), GOLD_RAMP[-1]
            )
            _paint_ripples(surface, GOLD_RAMP[-1], ((0.22, 0.022, 240),))
        case Marker.RECENT:
            _paint_ripples(surface, "#ffffff", ((0.07, 0.024, 240), (0.15, 0.02, 190)))
        case Marker.BUD:
            _paint_bud(surface)
        case Marker.CHOSEN:
            shape = surface.create_stencil().draw_polygon(build_tile_outline()).to_mask()
            surface.fill_mask(shape, CREAM, 1.3, blur=0.07, clip=ImageChops.invert(shape))
            outline = surface.create_stencil().draw_line(build_tile_outline(-0.012), 0.028)
            surface.fill_mask(outline, CREAM, blur=0.004)
        case Marker.CHOSEN_HOLE:
            ring = surface.create_stencil().draw_ring((0, 0), 0.45, 0.03).to_mask()
            surface.fill_mask(ring, CREAM, 1.3, blur=0.04)
            surface.fill_mask(ring, CREAM)
        case Marker.GAP:
            shape = surface.create_stencil().draw_polygon(build_tile_outline(0.01)).to_mask()
            surface.fill_mask(shape, "#0c2030", 0.5)
        case Marker.DASHES:
            _paint_dashes(surface)
    return surface.image


def _paint_ripples(
    surface: Surface, colour: str, rings: Iterable[tuple[float, float, int]]
) -> None:
    """Paint concentric rings of uneven thickness on `surface`, in `colour`.

    Each of `rings` is (radius, line width, opacity from 0 to 255).
    """
    for index, (radius, width, opacity) in enumerate(rings):
        ring = surface.create_stencil().draw_disc((0, 0), radius + width / 2, opacity)
        ring.draw_disc(from_polar(width * 0.5, 140 + index * 150), radius - width / 2, 0)
        surface.fill_mask(ring, colour, blur=0.003)


def _paint_bud(surface: Surface) -> None:
    """Paint a closed flower bud on a lily pad, on `surface`.

    The bud is green and ivory and is seen from the side, so that it is not mistaken for a tile's
    lily.
    """
    rim = [(x, 0.14 + y * 0.38) for x, y in (from_polar(0.2, angle) for angle in range(0, 361, 10))]
    surface.fill_mask(surface.create_stencil().draw_polygon(rim), "#3c8c5c")
    tones = surface.build_radial_gradient((0, -0.22), 0.38, (0, 140, 255))
    for bearing, length, ramp in (
        (-19, 0.29, ("#b4d89c", "#78b878", "#489060")),
        (19, 0.29, ("#b4d89c", "#78b878", "#489060")),
        (0, 0.37, ("#fffcec", "#f4f6d4", "#b8dc9c")),
    ):
        petal = rotate_points(build_petal_outline(length), bearing, (0, 0.15))
        surface.fill_mask(surface.create_stencil().draw_polygon(petal), apply_ramp(tones, ramp))


def paint_gap(
    canvas: Image.Image, required_lilies: Iterable[tuple[int, Lily]], centre: Pixel, cell_size: int
) -> None:
    """Paint a dashed outline on the empty cell at `centre`, with the lilies that a tile needs
    there.

    `required_lilies` has a (side, lily) pair for each edge that touches a placed tile.
    """
    get_marker_sprite(Marker.GAP, cell_size).paste_onto(canvas, centre)
    get_marker_sprite(Marker.DASHES, cell_size).paste_onto(canvas, centre)
    for side, lily in required_lilies:
        get_half_lily_sprite(lily, side, cell_size).paste_onto(canvas, centre)


@cache_art
def get_reeds_sprite(cell_size: int) -> Sprite:
    """Return the reeds that mark an empty cell where none of the remaining tiles fits."""
    return Sprite.from_image(
        fade_image(get_reeds_image(), 0.72), cell_size * _REEDS_HALF_EXTENT * 1.8
    )


@cache_art
def get_reeds_image() -> Image.Image:
    surface = Surface(256, _REEDS_HALF_EXTENT)
    for radius, opacity in ((0.2, 0.4), (0.31, 0.2)):
        arc = sample_bezier(
            (-radius, 0), (-radius, radius * 0.42), (radius, radius * 0.42), (radius, 0)
        )
        ripple = surface.create_stencil().draw_line(
            [(x, y + _WATERLINE - 0.02) for x, y in arc], 0.012
        )
        surface.fill_mask(ripple, "#a8e0dc", opacity)
    for base_x, (x, y) in _CATTAILS:
        stalk = sample_bezier((base_x, _WATERLINE), (base_x, -0.05), (x, y), steps=20)
        surface.fill_mask(surface.create_stencil().draw_line(stalk, 0.018), "#8cb478")
        head = surface.create_stencil().draw_line(stalk[13:19], 0.068).to_mask()
        surface.fill_mask(head, "#7c5434", shift=(0.006, 0.004))
        surface.fill_mask(head, "#bc8c58", shift=(-0.004, 0))
    for base_x, (x, y), tip, colour in _LEAVES:
        left = sample_bezier((base_x - 0.022, _WATERLINE), (x - 0.035, y - 0.035), tip)
        right = sample_bezier(tip, (x + 0.035, y + 0.035), (base_x + 0.022, _WATERLINE))
        leaf = surface.create_stencil().draw_polygon(left + right).to_mask()
        surface.fill_mask(leaf, SHADOW, 0.4, blur=0.01, shift=(0.006, 0.008))
        surface.fill_mask(leaf, colour)
    return surface.image


def _paint_dashes(surface: Surface) -> None:
    points: list[Point] = []
    for start, end in pairwise(build_tile_outline(0.02)):
        points += sample_bezier(start, end, steps=max(1, round(dist(start, end) * 400)))
    steps = list(pairwise(points))
    dash = sum(dist(*step) for step in steps) / 24
    stencil, path_length = surface.create_stencil(), 0.0
    for step in steps:
        path_length += dist(*step)
        if (path_length / dash - 0.4) % 1 < 0.5:
            stencil.draw_disc(step[0], 0.014)
    surface.fill_mask(stencil, CREAM, 0.85)
