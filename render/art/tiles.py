"""Tiles: a square of shallow water with its corners cut away, and the lilies on its edges."""

from random import Random

from PIL import Image, ImageChops

from gentle_rain.game.lake import SIDE_OFFSETS
from gentle_rain.game.tiles import DECK, Lily, Tile, rotate_tile
from render.art.lilies import FLOATING_HALF_EXTENT, get_floating_flower_image
from render.art.primitives import (
    Point,
    Surface,
    apply_ramp,
    from_polar,
    generate_noise,
    rotate_points,
    scale_mask,
)
from render.art.sprites import Pixel, Sprite, build_sharpened_sprite, cache_art
from render.art.water import build_rain_mask, build_stroke_mask
from render.light import RAIN_PALETTE

# Lengths are in cells: the distance from one tile's centre to the next.
HOLE_RADIUS = 0.15
_EDGE_OFFSET = 0.464
_HALF_LILY_RADIUS = 0.22
_SPOT_LILY_RADIUS = 0.25
_WHOLE_LILY_RADIUS = 0.18
"""Smaller than a half lily: it is already matched, and leaves room for seams and blossoms."""
_MAX_LILY_RADIUS = 0.24
_LEGIBLE_LILY_RADIUS_PIXELS = 17.8
"""In small cells, a lily grows towards this radius, up to `_MAX_LILY_RADIUS`."""
_HALF_LILY_OFFSET = 0.425
"""Less than `_EDGE_OFFSET`, so that a half lily shows most of its centre."""
_HAND_LILY_RADIUS = 0.23
_HAND_LILY_OFFSET = 0.39
_HALF_EXTENT = 0.52
_PIXELS = 240

_DESIGN_COUNT = 5
_DESIGN_BY_TILE = {
    rotate_tile(tile, quarters): index % _DESIGN_COUNT
    for index, tile in enumerate(DECK)
    for quarters in range(4)
}


def build_tile_outline(inset: float = 0) -> list[Point]:
    """Return a tile's outline as a closed, clockwise polygon around (0, 0).

    Coordinates are in cell widths. `inset` moves the outline inwards by that distance.
    """
    edge, radius = _EDGE_OFFSET - inset, HOLE_RADIUS + inset
    arc = [from_polar(radius, 270 - step * 6, (0.5, -0.5)) for step in range(16)]
    corner = [(min(x, edge), max(y, -edge)) for x, y in arc]
    points = [point for quarter in range(4) for point in rotate_points(corner, 90 * quarter)]
    return [*points, points[0]]


def get_face_sprite(tile: Tile, cell_size: int) -> Sprite:
    """Return the background of `tile`, without its lilies, for cells `cell_size` pixels wide."""
    return _get_design_sprite(_DESIGN_BY_TILE[tile], cell_size)


def get_whole_lily_sprite(lily: Lily, cell_size: int) -> Sprite:
    """Return the whole flower of colour `lily` that is drawn where two tiles' edges meet.

    `cell_size` is the width of a board cell, in pixels.
    """
    return _get_lily_sprite(lily, _compute_lily_radius(_WHOLE_LILY_RADIUS, cell_size))


@cache_art
def get_half_lily_sprite(lily: Lily, side: int, cell_size: int) -> Sprite:
    """Return the half flower of colour `lily` that is drawn on a tile edge with no neighbour.

    `side` is the edge: 0 to 3, clockwise from the top. Paste the sprite at the centre of the tile,
    whose cell is `cell_size` pixels wide.
    """
    whole = _get_lily_sprite(lily, _compute_lily_radius(_HALF_LILY_RADIUS, cell_size))
    return _crop_lily(whole, side, cell_size, _HALF_LILY_OFFSET)


def get_spot_lily_sprite(lily: Lily, side: int, cell_size: int) -> Sprite:
    """Return the flower of colour `lily` for a tile edge that faces a numbered spot.

    Players must match this flower, so it is large, and overhangs the edge towards the spot. `side`
    is the edge: 0 to 3, clockwise from the top. Paste the sprite at the centre of the tile, whose
    cell is `cell_size` pixels wide.
    """
    whole = _get_lily_sprite(lily, cell_size * _SPOT_LILY_RADIUS)
    return _move_lily(whole, side, cell_size * _HALF_LILY_OFFSET)


def build_hand_lily_sprite(lily: Lily, side: int, cell_size: int) -> Sprite:
    """Return the flower of colour `lily` for one edge of the tile that is to be placed next.

    It is larger and nearer the tile's centre than on the board, to be legible on a phone. `side` is
    the edge: 0 to 3, clockwise from the top. Paste the sprite at the centre of the tile, whose cell
    is `cell_size` pixels wide.
    """
    whole = _get_lily_sprite(lily, cell_size * _HAND_LILY_RADIUS)
    return _crop_lily(whole, side, cell_size, _HAND_LILY_OFFSET)


def _compute_lily_radius(radius: float, cell_size: int) -> float:
    """Convert a lily's `radius` from cell widths to pixels, for cells `cell_size` pixels wide.

    In small cells the result is enlarged, so that the lily stays legible.
    """
    return max(radius * cell_size, min(_LEGIBLE_LILY_RADIUS_PIXELS, _MAX_LILY_RADIUS * cell_size))


@cache_art
def _get_lily_sprite(lily: Lily, radius: float) -> Sprite:
    return build_sharpened_sprite(
        get_floating_flower_image(lily), radius * FLOATING_HALF_EXTENT * 2
    )


def _move_lily(whole: Sprite, side: int, distance: float) -> Sprite:
    """Return `whole` with its offset moved `distance` pixels towards the tile's edge `side`."""
    dx, dy = SIDE_OFFSETS[side]
    return Sprite(whole.image, whole.left + dx * round(distance), whole.top + dy * round(distance))


def _crop_lily(whole: Sprite, side: int, cell_size: int, offset: float) -> Sprite:
    image, left, top = _move_lily(whole, side, offset * cell_size)
    edge = round(_EDGE_OFFSET * cell_size)
    box = (
        max(0, -edge - left),
        max(0, -edge - top),
        min(image.width, edge - left),
        min(image.height, edge - top),
    )
    return Sprite(image.crop(box), left + box[0], top + box[1])


def paint_tile(canvas: Image.Image, tile: Tile, centre: Pixel, cell_size: int) -> None:
    """Paint `tile` and the half lily on each of its edges at `centre`, `cell_size` pixels wide."""
    get_face_sprite(tile, cell_size).paste_onto(canvas, centre)
    for side, lily in enumerate(tile):
        get_half_lily_sprite(lily, side, cell_size).paste_onto(canvas, centre)


@cache_art
def get_tile_back_image() -> Image.Image:
    """Return an RGBA image of a face-down tile. The image is 1.2 times as wide as a board cell."""
    surface = Surface(160, 0.6)
    shape = surface.create_stencil().draw_polygon(build_tile_outline()).to_mask()
    tones = surface.build_radial_gradient((-0.2, -0.3), 1, (200, 150, 90))
    surface.fill_mask(shape, apply_ramp(tones, RAIN_PALETTE.water))
    surface.fill_mask(ImageChops.invert(shape), RAIN_PALETTE.shallows[3], blur=0.02, clip=shape)
    return surface.image


@cache_art
def _get_design_sprite(design: int, cell_size: int) -> Sprite:
    return Sprite.from_image(_get_face_image(design), cell_size * _HALF_EXTENT * 2)


@cache_art
def _get_face_image(design: int) -> Image.Image:
    surface, rng = Surface(_PIXELS, _HALF_EXTENT), Random(design)
    size, ramp = surface.image.size, RAIN_PALETTE.shallows
    outline = surface.create_stencil().draw_polygon(build_tile_outline()).to_mask()
    # Blur and threshold the outline, to round its points.
    shape = surface.blur_mask(outline, 0.02).point(lambda tone: min(255, max(0, tone - 96) * 4))
    tones = Image.blend(
        surface.build_radial_gradient((-0.08, -0.14), 0.75, (166, 110, 30)),
        generate_noise(size, (3, 7), design),
        0.2,
    )
    tones = ImageChops.add(tones, scale_mask(build_stroke_mask(size, 11, 150, rng), 0.13))
    surface.fill_mask(shape, apply_ramp(tones, ramp))
    surface.fill_mask(build_rain_mask(size, 3, 150, rng), ramp[-1], 2.6, clip=shape)
    # A pale edge, like foam, keeps tiles countable where lilies cover their seams.
    surface.fill_mask(ImageChops.invert(shape), ramp[-1], 1.1, blur=0.02, clip=shape)
    return surface.image
