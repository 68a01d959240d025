"""Paints the lake: its tiles and blossoms, and the markers for the current turn."""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

from PIL import Image, ImageDraw

from gentle_rain.game.gaps import Gap, find_gaps
from gentle_rain.game.lake import SIDE_OFFSETS, Cell, Lake
from gentle_rain.game.rules import Bloom, Game, Move, Place, Spot
from gentle_rain.game.tiles import NORTH, WEST
from render.art.lilies import get_blossom_sprite
from render.art.markers import (
    Marker,
    get_marker_sprite,
    get_reeds_sprite,
    paint_gap,
    paint_number,
    paint_spot_number,
    paint_spot_ripples,
    paint_square_outline,
)
from render.art.primitives import CREAM, Point, Surface, sample_bezier
from render.art.sprites import Sprite, cache_art
from render.art.tiles import (
    get_face_sprite,
    get_half_lily_sprite,
    get_spot_lily_sprite,
    get_whole_lily_sprite,
)
from render.camera import Camera, Viewport

_MAX_SQUARES = 3
_FADE_WIDTH = 0.45
"""The width, in cells, of a viewport's faded edge: enough to show a whole lily on the edge."""


def paint_lake(canvas: Image.Image, viewport: Viewport, lake: Lake) -> None:
    """Paint the tiles and flowers of `lake` (the board) on `canvas`, with no move markers.

    `viewport` maps the board's cells to pixels.
    """
    _paint_faces(canvas, viewport, lake)
    _paint_flowers(canvas, viewport, lake)


def paint_move(
    canvas: Image.Image, viewport: Viewport, lake: Lake, move: Move, due: tuple[Cell, ...]
) -> None:
    """Paint the board `lake`, which already includes `move`, and outline that move in white.

    `due` lists the holes (corners where four tiles meet) that are waiting for a blossom. They are
    highlighted in gold.
    """
    _paint_faces(canvas, viewport, lake)
    if isinstance(move, Place):
        _paint_cell_marker(canvas, viewport, Marker.CHOSEN, move.cell)
    else:
        _paint_hole_marker(canvas, viewport, Marker.CHOSEN_HOLE, move.hole)
    for hole in due:
        _paint_hole_marker(canvas, viewport, Marker.SCORING_HOLE, hole)
    _paint_flowers(canvas, viewport, lake)


def paint_turn(
    canvas: Image.Image,
    viewport: Viewport,
    game: Game,
    mark: Move | None,
    *,
    gap: Cell | None = None,
    recent: int = 0,
    only_glowing: bool = False,
) -> None:
    """Paint the board of `game` on `canvas`, with the markers that show the possible moves.

    Each spot (a cell where the current tile fits) gets a number. A bud marks each cell where a
    later tile could open a blossom, and gold marks each hole that is waiting for a blossom.

    - `mark` is a legal move to draw as if it had been played, or None.
    - `gap` is an empty cell to outline, with the lilies that a tile needs there after `mark`.
    - `recent` is how many of the most recently placed tiles get a ripple.
    - `only_glowing` hides the buds, and the spots that open no blossom.
    """
    cell_size = viewport.cell_size
    spots = [spot for spot in game.spots if spot.holes or not only_glowing]
    chosen = next((spot for spot in spots if Place(spot.cell) == mark), None) if mark else None
    lake = game.lake.with_tile(chosen.cell, chosen.tile) if chosen else game.lake

    for other_gap in () if only_glowing else find_gaps(game):
        if other_gap.promising and not other_gap.hand_fits and other_gap.cell != gap:
            _paint_cell_marker(canvas, viewport, Marker.BUD, other_gap.cell)
    if gap is not None:
        paint_gap(canvas, lake.get_required_lilies(gap), viewport.get_cell_centre(gap), cell_size)
    _paint_faces(canvas, viewport, lake)
    placed_cells = [move.cell for move in reversed(game.moves) if isinstance(move, Place)]
    for cell in placed_cells[:recent]:
        _paint_cell_marker(canvas, viewport, Marker.RECENT, cell)
    if not game.lake.blossoms:
        _paint_squares(canvas, viewport, [*spot.holes for spot in spots] or game.due)
    if chosen:
        _paint_cell_marker(canvas, viewport, Marker.CHOSEN, chosen.cell)
    for hole in chosen.holes if chosen else game.due:
        _paint_hole_marker(canvas, viewport, Marker.SCORING_HOLE, hole)
    if isinstance(mark, Bloom):
        _paint_hole_marker(canvas, viewport, Marker.CHOSEN_HOLE, mark.hole)
        get_blossom_sprite(mark.lily, cell_size).paste_onto(
            canvas, viewport.get_hole_centre(mark.hole)
        )
    _paint_spots_and_flowers(canvas, viewport, lake, spots, {gap, chosen.cell if chosen else None})
    if len(game.due) > 1:
        for number, hole in enumerate(game.due, 1):
            x, y = viewport.get_hole_centre(hole)
            # Offset the number of the marked hole, so that its blossom shows.
            offset = cell_size // 2 if isinstance(mark, Bloom) and mark.hole == hole else 0
            centre, size = (x - offset, y - offset), cell_size * 3 // 4
            paint_spot_ripples(canvas, centre, size, glowing=True)
            paint_spot_number(canvas, number, centre, size, glowing=True)


def _paint_spots_and_flowers(
    canvas: Image.Image,
    viewport: Viewport,
    lake: Lake,
    spots: Sequence[Spot],
    outlined_cells: Collection[Cell | None],
) -> None:
    """Paint the ripples of `spots`, then the flowers of `lake`, and then the numbers of `spots`.

    In this order, no ripple covers a lily that a player must match, and no lily covers a number. A
    spot in `outlined_cells` shows a tile or a gap, so its number is on a disc instead of ripples.
    """
    cell_size = viewport.cell_size
    open_spots = [spot for spot in spots if spot.cell not in outlined_cells]
    visible_spots = [spot for spot in open_spots if viewport.contains_cell(spot.cell)]
    for spot in visible_spots:
        centre = viewport.get_cell_centre(spot.cell)
        paint_spot_ripples(canvas, centre, cell_size, glowing=bool(spot.holes))
    _paint_flowers(canvas, viewport, lake, {spot.cell for spot in open_spots})
    for spot in spots:
        centre = viewport.get_cell_centre(spot.cell)
        if spot.cell in outlined_cells:
            paint_number(canvas, spot.number, centre, cell_size)
        elif viewport.contains_cell(spot.cell):
            paint_spot_number(canvas, spot.number, centre, cell_size, glowing=bool(spot.holes))


def paint_gap_status(canvas: Image.Image, viewport: Viewport, gap: Gap) -> None:
    """Paint a symbol on the empty cell `gap` to show whether it can still be useful.

    The symbol is reeds if no remaining tile fits the cell, or a bud if a remaining tile could open
    a blossom there. Any other cell gets no symbol.
    """
    if gap.dead:
        get_reeds_sprite(viewport.cell_size).paste_onto(canvas, viewport.get_cell_centre(gap.cell))
    elif gap.promising:
        _paint_cell_marker(canvas, viewport, Marker.BUD, gap.cell)


def _paint_cell_marker(canvas: Image.Image, viewport: Viewport, kind: Marker, cell: Cell) -> None:
    get_marker_sprite(kind, viewport.cell_size).paste_onto(canvas, viewport.get_cell_centre(cell))


def _paint_hole_marker(canvas: Image.Image, viewport: Viewport, kind: Marker, hole: Cell) -> None:
    get_marker_sprite(kind, viewport.cell_size).paste_onto(canvas, viewport.get_hole_centre(hole))


def _paint_squares(canvas: Image.Image, viewport: Viewport, holes: Sequence[Cell]) -> None:
    """Paint a golden frame around the 2×2 block of cells that surrounds each of `holes`.

    Paint nothing if there are more than `_MAX_SQUARES` holes, since the frames would be confusing.
    """
    if len(holes) <= _MAX_SQUARES:
        for x, y in holes:
            if viewport.contains_cell((x, y)) or viewport.contains_cell((x + 1, y + 1)):
                paint_square_outline(canvas, viewport.get_hole_centre((x, y)), viewport.cell_size)


def _paint_faces(canvas: Image.Image, viewport: Viewport, lake: Lake) -> None:
    for cell, tile in lake.tiles.items():
        get_face_sprite(tile, viewport.cell_size).paste_onto(canvas, viewport.get_cell_centre(cell))


def _paint_flowers(
    canvas: Image.Image, viewport: Viewport, lake: Lake, spot_cells: Collection[Cell] = ()
) -> None:
    """Paint the blossoms at the tiles' corners in `lake`, and then the lilies on the tiles' edges.

    In this order, a blossom never covers a lily. A lily that faces one of `spot_cells` is whole.
    """
    tiles, cell_size = lake.tiles, viewport.cell_size
    for hole, lily in lake.blossoms.items():
        get_blossom_sprite(lily, cell_size).paste_onto(canvas, viewport.get_hole_centre(hole))
    for cell, tile in tiles.items():
        x, y = viewport.get_cell_centre(cell)
        for side, (dx, dy) in enumerate(SIDE_OFFSETS):
            if (neighbour := (cell[0] + dx, cell[1] + dy)) not in tiles:
                get_sprite = (
                    get_spot_lily_sprite if neighbour in spot_cells else get_half_lily_sprite
                )
                get_sprite(tile[side], side, cell_size).paste_onto(canvas, (x, y))
            elif side in (NORTH, WEST):
                seam = x + dx * cell_size // 2, y + dy * cell_size // 2
                get_whole_lily_sprite(tile[side], cell_size).paste_onto(canvas, seam)


def paint_viewports(
    canvas: Image.Image, camera: Camera, paint: Callable[[Image.Image, Viewport], None]
) -> None:
    """Paint the board on `canvas` by calling `paint(image, viewport)` for each viewport of
    `camera`.

    A very long board is split into several viewports. Each is then clipped to its own rectangle
    with faded ends, and a dotted line joins it to the next.
    """
    if len(camera.viewports) == 1:
        paint(canvas, camera.viewports[0])
        return
    for before, after in pairwise(camera.viewports):
        _paint_connector(canvas, before, after, camera.is_vertical)
    for viewport in camera.viewports:
        layer = canvas.copy()
        paint(layer, viewport)
        canvas.paste(layer, mask=_build_viewport_mask(canvas.size, viewport, camera.is_vertical))


def _build_viewport_mask(
    size: tuple[int, int], viewport: Viewport, is_vertical: bool
) -> Image.Image:
    mask = Image.new("L", size)
    draw = ImageDraw.Draw(mask)
    left, top, right, bottom = viewport.box
    fade = round(viewport.cell_size * _FADE_WIDTH)
    for distance in range(fade, -1, -1):
        x, y = (fade, distance) if is_vertical else (distance, fade)
        draw.rectangle(
            (left - x, top - y, right + x, bottom + y), 255 - 255 * distance**2 // fade**2
        )
    return mask


def _paint_connector(
    canvas: Image.Image, before: Viewport, after: Viewport, is_vertical: bool
) -> None:
    order = (1, 0, 3, 2) if is_vertical else (0, 1, 2, 3)
    start, near, end, far = (before.box[index] for index in order)
    next_near, next_far = after.box[order[1]], after.box[order[3]]
    exit_offset, middle_offset, entry_offset = (
        (near + far) / 2,
        (far + next_near) / 2,
        (next_near + next_far) / 2,
    )
    padding, bend = before.cell_size * _FADE_WIDTH, before.cell_size * 0.7
    path: list[Point] = [
        *sample_bezier(
            (end + padding, exit_offset),
            (end + bend, exit_offset),
            (end + bend, middle_offset),
            (end, middle_offset),
            steps=200,
        ),
        *sample_bezier((end, middle_offset), (start, middle_offset), steps=900),
        *sample_bezier(
            (start, middle_offset),
            (start - bend, middle_offset),
            (start - bend, entry_offset),
            (start - padding, entry_offset),
            steps=200,
        ),
    ]
    last = (-100.0, -100.0)
    for point in path:
        if math.dist(point, last) >= 15:
            last = point
            x, y = point[::-1] if is_vertical else point
            _get_dot_sprite().paste_onto(canvas, (round(x), round(y)))


@cache_art
def _get_dot_sprite() -> Sprite:
    surface = Surface(8, 1.2)
    surface.fill_mask(surface.create_stencil().draw_disc((0, 0), 1), CREAM, 0.7)
    return Sprite.from_image(surface.image)
