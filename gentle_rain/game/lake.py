"""The lake's geometry: which tile fits where, and the holes between tiles."""

from collections.abc import Iterator
from dataclasses import dataclass

from gentle_rain.game.tiles import EAST, NORTH, SOUTH, WEST, Lily, Tile, rotate_tile

Cell = tuple[int, int]
"""An (x, y) position: x grows east and y south. A hole has the position of its north-west tile."""

SIDE_OFFSETS: tuple[Cell, ...] = ((0, -1), (1, 0), (0, 1), (-1, 0))
"""The (dx, dy) offset of the neighbour on each side: north, east, south, west."""


def to_row_major_key(cell: Cell) -> Cell:
    """Return a key that sorts cells north to south, and west to east within a row."""
    return cell[1], cell[0]


@dataclass(frozen=True, slots=True)
class Lake:
    """The game board: the tiles placed so far, and the blossoms opened between them.

    A blossom sits in a hole, the centre of a 2×2 square of tiles. Both mappings are in order of
    play.
    """

    tiles: frozendict[Cell, Tile] = frozendict()
    blossoms: frozendict[Cell, Lily] = frozendict()

    def with_tile(self, cell: Cell, tile: Tile) -> Lake:
        return Lake(self.tiles | {cell: tile}, self.blossoms)

    def with_blossom(self, hole: Cell, lily: Lily) -> Lake:
        return Lake(self.tiles, self.blossoms | {hole: lily})

    @property
    def unopened_lilies(self) -> tuple[Lily, ...]:
        """The lily colours that have no blossom yet."""
        opened = set(self.blossoms.values())
        return tuple(lily for lily in Lily if lily not in opened)

    @property
    def holes(self) -> tuple[Cell, ...]:
        """The centre of every 2×2 square of tiles, with or without a blossom, in row-major order.

        Each centre is given as the (x, y) of the square's north-west tile.
        """
        tiles = self.tiles
        return tuple(
            (x, y)
            for x, y in sorted(tiles, key=to_row_major_key)
            if (x + 1, y) in tiles and (x, y + 1) in tiles and (x + 1, y + 1) in tiles
        )

    def iter_frontier(self) -> Iterator[Cell]:
        """Yield each empty cell that shares an edge with a placed tile, once."""
        seen = set(self.tiles)
        for x, y in self.tiles:
            for dx, dy in SIDE_OFFSETS:
                cell = x + dx, y + dy
                if cell not in seen:
                    seen.add(cell)
                    yield cell

    def get_required_lilies(self, cell: Cell) -> list[tuple[int, Lily]]:
        """Return the colours that a tile at `cell` must show in order to match its neighbours.

        The list has a (side, colour) pair per neighbouring tile. Sides are 0 to 3, clockwise from
        north.
        """
        x, y = cell
        tiles = self.tiles
        return [
            (side, tiles[x + dx, y + dy][side - 2])
            for side, (dx, dy) in enumerate(SIDE_OFFSETS)
            if (x + dx, y + dy) in tiles
        ]

    def fit_tile(self, cell: Cell, tile: Tile) -> Tile | None:
        """Return `tile` rotated to match every neighbour of `cell`, or None if it can't go there.

        A tile's four lilies all differ, so at most one rotation fits.
        """
        required_lilies = self.get_required_lilies(cell)
        if not required_lilies or cell in self.tiles:
            return None
        side, lily = required_lilies[0]
        if lily not in tile:
            return None
        rotated = rotate_tile(tile, side - tile.index(lily))
        for side, lily in required_lilies:
            if rotated[side] is not lily:
                return None
        return rotated

    def find_adjacent_holes(self, cell: Cell) -> tuple[Cell, ...]:
        """Return the holes (centres of 2×2 squares) that a tile at `cell` completes, in row-major
        order.

        Each hole is given as the (x, y) of its square's north-west tile.
        """
        x, y = cell
        tiles = self.tiles
        return tuple(
            (min(x, far_x), min(y, far_y))
            for far_y in (y - 1, y + 1)
            if (x, far_y) in tiles
            for far_x in (x - 1, x + 1)
            if (far_x, y) in tiles and (far_x, far_y) in tiles
        )

    def get_surrounding_lilies(self, hole: Cell) -> tuple[Lily, ...]:
        """Return the four lily colours around `hole`, the centre of a 2×2 square of tiles.

        The order is north, east, south, west. At least three of the square's tiles must be placed.
        """
        x, y = hole
        tiles = self.tiles
        if (x, y) in tiles and (x + 1, y + 1) in tiles:
            north_west, south_east = tiles[x, y], tiles[x + 1, y + 1]
            return north_west[EAST], south_east[NORTH], south_east[WEST], north_west[SOUTH]
        north_east, south_west = tiles[x + 1, y], tiles[x, y + 1]
        return north_east[WEST], north_east[SOUTH], south_west[EAST], south_west[NORTH]

    def get_offered_lilies(self, hole: Cell) -> tuple[Lily, ...]:
        """Return the colours that a player may choose for a blossom in `hole`, a 2×2 square's
        centre.

        These are the lily colours around the hole that have no blossom yet.
        """
        surrounding = self.get_surrounding_lilies(hole)
        return tuple(lily for lily in self.unopened_lilies if lily in surrounding)
