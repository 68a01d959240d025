"""Maps lake cells to pixels, and keeps that mapping stable from turn to turn."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from operator import gt

from gentle_rain.game.lake import Cell
from gentle_rain.game.rules import Game, Move, Place
from gentle_rain.game.tiles import EAST, NORTH, SOUTH, WEST, Lily
from render.art.sprites import Pixel

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""

Extent = tuple[int, ...]
"""How many cells something extends north, east, south and west of the first tile."""

MAX_CENTRED_TILES = 3
"""The maximum number of tiles for which the lake is kept exactly centred."""


CELL_SIZES = (184, 150, 132, 116, 100, 90, 80, 72, 66, 58, 50, 44, 40, 36, 30, 24)
"""The widths that a cell may have. They are few, so that sprites are painted once and shared."""

_MIN_UNSPLIT_CELL_SIZE = 56
_MIN_SPLIT_GAIN = 1.2
"""The minimum factor by which a split must enlarge the tiles, since a split is harder to read."""
_VIEWPORT_PADDING = 0.6
"""The padding, in cells, at each end of a split viewport, where the viewport fades out."""
_VIEWPORT_SPACING = 0.5
"""The space between adjacent viewports, in cells."""


@dataclass(frozen=True, slots=True)
class Viewport:
    """A mapping from board cells to pixels, within one rectangle of the picture.

    Usually one viewport shows the whole board. A very long board is split across several.
    """

    cell_size: int
    origin: Pixel
    """The centre of cell (0, 0)."""
    box: Box
    """The pixel bounds of the cells that the viewport shows."""

    def get_cell_centre(self, cell: Cell) -> Pixel:
        return self.origin[0] + cell[0] * self.cell_size, self.origin[1] + cell[1] * self.cell_size

    def get_hole_centre(self, hole: Cell) -> Pixel:
        x, y = self.get_cell_centre(hole)
        return x + self.cell_size // 2, y + self.cell_size // 2

    def contains_cell(self, cell: Cell) -> bool:
        x, y = self.get_cell_centre(cell)
        return self.box[0] < x < self.box[2] and self.box[1] < y < self.box[3]


@dataclass(frozen=True, slots=True)
class Camera:
    """The layout of the board in a picture, as viewports that each map cells to pixels.

    There is usually one viewport. A very long board is split into two or three.
    """

    viewports: tuple[Viewport, ...]
    """The viewports, stacked as rows, or side by side as columns if `is_vertical`."""
    is_vertical: bool

    @classmethod
    def from_cells(cls, cells: Iterable[Cell], frame: Box, *, can_split: bool = True) -> Camera:
        """Return a camera that shows all of `cells` as large as possible in the pixel box `frame`.

        If `can_split` is true, a very long board may be split into two or three viewports.
        """
        xs, ys = zip(*cells, strict=True)
        min_cell = min(xs), min(ys)
        span = max(xs) - min_cell[0] + 1, max(ys) - min_cell[1] + 1
        best = cls._from_split(min_cell, span, frame, 1)
        if can_split and best.cell_size < _MIN_UNSPLIT_CELL_SIZE:
            for viewport_count in (2, 3):
                split_camera = cls._from_split(min_cell, span, frame, viewport_count)
                if split_camera.cell_size >= best.cell_size * _MIN_SPLIT_GAIN:
                    best = split_camera
        return best

    @property
    def cell_size(self) -> int:
        return self.viewports[0].cell_size

    def contains_cell(self, cell: Cell) -> bool:
        return any(viewport.contains_cell(cell) for viewport in self.viewports)

    def find_viewport(self, cell: Cell) -> Viewport:
        return next(viewport for viewport in self.viewports if viewport.contains_cell(cell))

    def get_move_centre(self, move: Move) -> Pixel:
        if isinstance(move, Place):
            return self.find_viewport(move.cell).get_cell_centre(move.cell)
        return self.find_viewport(move.hole).get_hole_centre(move.hole)

    @classmethod
    def _from_split(cls, min_cell: Cell, span: Cell, frame: Box, viewport_count: int) -> Camera:
        is_vertical = span[1] > span[0]

        def swap_axes_if_vertical(along: int, across: int) -> Pixel:
            """Convert distances `along` and `across` the board's longer axis to (x, y).

            The same swap also converts (x, y) to (along, across).
            """
            return (across, along) if is_vertical else (along, across)

        total_length, breadth = swap_axes_if_vertical(*span)
        length = -(-total_length // viewport_count)
        frame_size = swap_axes_if_vertical(frame[2] - frame[0], frame[3] - frame[1])
        needed_along = length + (2 * _VIEWPORT_PADDING if viewport_count > 1 else 0)
        needed_across = breadth * viewport_count + _VIEWPORT_SPACING * (viewport_count - 1)
        max_cell_size = min(frame_size[0] / needed_along, frame_size[1] / needed_across)
        cell_size = next((width for width in CELL_SIZES if width <= max_cell_size), CELL_SIZES[-1])

        viewports = []
        for index in range(viewport_count):
            inset = swap_axes_if_vertical(
                (frame_size[0] - length * cell_size) // 2,
                round(
                    (frame_size[1] - needed_across * cell_size) / 2
                    + index * (breadth + _VIEWPORT_SPACING) * cell_size
                ),
            )
            left, top = frame[0] + inset[0], frame[1] + inset[1]
            skipped = swap_axes_if_vertical(index * length, 0)
            origin = (
                left + cell_size // 2 - (min_cell[0] + skipped[0]) * cell_size,
                top + cell_size // 2 - (min_cell[1] + skipped[1]) * cell_size,
            )
            width, height = swap_axes_if_vertical(length * cell_size, breadth * cell_size)
            viewports.append(Viewport(cell_size, origin, (left, top, left + width, top + height)))
        return cls(tuple(viewports), is_vertical)


def compute_stable_camera(game: Game, frame: Box) -> Camera:
    """Return the cell-to-pixel mapping for an unfinished `game`, within the pixel box `frame`.

    The mapping stays the same as on the previous turn, unless a tile or a possible move would be
    out of view. No state is kept: the earlier turns are derived from `game`.
    """
    turns = list(_iter_extents(game))
    tiles, _ = turns[:MAX_CENTRED_TILES][-1]
    camera, covered = _build_centred_camera(tiles, frame)
    for tiles, spots in turns[MAX_CENTRED_TILES:]:
        if any(map(gt, spots, covered, strict=True)):
            camera, covered = _build_turn_camera(tiles, spots, frame)
    return camera


@cache
def _build_centred_camera(tiles: Extent, frame: Box) -> tuple[Camera, Extent]:
    """Return a camera that centres the placed tiles in `frame`, with a free cell on every side.

    `tiles` is how many cells the board extends (north, east, south, west) from the first tile.
    Return (camera, the same four distances for the cells that the camera shows).
    """
    camera = _fit_camera([extent + 1 for extent in tiles], frame)
    (x, y), cell_size = camera.viewports[0].origin, camera.cell_size
    left, top, right, bottom = frame
    visible_extent = [
        (distance - cell_size // 2) // cell_size
        for distance in (y - top, right - x, bottom - y, x - left)
    ]
    return _fit_camera(visible_extent, frame), tuple(visible_extent)


@lru_cache(maxsize=4096)
def _build_turn_camera(tiles: Extent, spots: Extent, frame: Box) -> tuple[Camera, Extent]:
    """Return the most zoomed-in camera that shows every tile and possible move in `frame`.

    `tiles` is how many cells the placed tiles extend (north, east, south, west) from the first
    tile, and `spots` also includes the cells where the current tile fits. Spare space goes first to
    the sides where the board could grow next. Return (camera, the same four distances for the cells
    that the camera shows).
    """
    covered = list(spots)
    camera = _fit_camera(covered, frame)
    if len(camera.viewports) > 1:
        return camera, spots
    width, height = frame[2] - frame[0], frame[3] - frame[1]
    for sides, frame_length in ((NORTH, SOUTH), height), ((EAST, WEST), width):
        for _ in range(frame_length // camera.cell_size - 1 - sum(spots[side] for side in sides)):
            covered[min(sides, key=lambda side: covered[side] - tiles[side])] += 1
    return _fit_camera(covered, frame), tuple(covered)


def _fit_camera(extent: Sequence[int], frame: Box) -> Camera:
    north, east, south, west = extent
    return Camera.from_cells(((-west, -north), (east, south)), frame)


def _iter_extents(game: Game) -> Iterator[tuple[Extent, Extent]]:
    """Yield a pair (tiles, spots) that gives the board's size on each turn of `game`.

    `tiles` is how many cells the placed tiles extend (north, east, south, west) from the first
    tile. `spots` also includes the cells where that turn's tile could be placed.

    The game need not be replayed: a cell beyond the outermost tiles touches only one tile, so a new
    tile fits there exactly when it has the lily on that tile's outer edge.
    """
    tiles = game.lake.tiles
    hands = [*tiles.values(), game.hand or ()][1:]
    extent = [0] * 4
    outer_lilies: list[set[Lily]] = [set() for _ in extent]
    for ((x, y), tile), hand in zip(tiles.items(), hands, strict=True):
        spots = []
        for side, distance in enumerate((-y, x, y, -x)):
            if distance > extent[side]:
                extent[side], outer_lilies[side] = distance, {tile[side]}
            elif distance == extent[side]:
                outer_lilies[side].add(tile[side])
            spots.append(extent[side] + (not outer_lilies[side].isdisjoint(hand)))
        yield tuple(extent), tuple(spots)
