"""Sets of lilies, of tiles and of pairs of tiles, as the bits of an integer.

One operation on the integer then does the work of a loop over the deck.
"""

from collections.abc import Iterable
from functools import cache

from gentle_rain.game.tiles import DECK, Lily

LilySet = int
"""Bit n stands for `LILIES[n]`."""
TileSet = int
"""Bit n stands for `DECK[n]`."""
Face = tuple[int, ...]
"""A rotated tile: the indexes in `LILIES` of its lilies, clockwise from the north."""

PairSet = int
"""A bit matrix of ordered tile pairs, with a row per first tile and a column per second tile."""
RowFlags = int
"""A set of rows of a `PairSet`. Each row is marked by the spare bit above its last column."""


def to_bitset(indexes: Iterable[int]) -> int:
    return sum(1 << index for index in set(indexes))


def list_set_bits(bits: int) -> tuple[int, ...]:
    return tuple(index for index in range(bits.bit_length()) if bits >> index & 1)


@cache
def to_lily_indexes(lilies: tuple[Lily, ...]) -> tuple[int, ...]:
    return tuple(map(LILIES.index, lilies))


LILIES = tuple(Lily)
ALL_LILIES: LilySet = (1 << len(LILIES)) - 1
LILY_INDEXES_BY_SET = tuple(list_set_bits(lilies) for lilies in range(ALL_LILIES + 1))
"""A lookup table from each `LilySet` to the indexes of its lilies."""

FACES: tuple[Face, ...] = tuple(map(to_lily_indexes, DECK))
TILES_BY_LILY: tuple[TileSet, ...] = tuple(
    to_bitset(index for index, tile in enumerate(DECK) if lily in tile) for lily in LILIES
)


_TILE_COUNT = len(FACES)
_ROW_BITS = _TILE_COUNT + 1
_FULL_ROW = (1 << _TILE_COUNT) - 1
_ROW_STARTS = sum(1 << _ROW_BITS * tile for tile in range(_TILE_COUNT))
_DIAGONAL = sum(1 << _ROW_BITS * tile + tile for tile in range(_TILE_COUNT))
_ALL_PAIRS = _ROW_STARTS * _FULL_ROW
_ALL_ROW_FLAGS = _ROW_STARTS << _TILE_COUNT


def build_pairs_with_first(tiles: TileSet) -> PairSet:
    """Return a bit matrix of every (first, second) tile pair whose first tile is in the bitset
    `tiles`.
    """
    row_flags = get_first_tiles(build_pairs_with_second(tiles) & _DIAGONAL)
    return row_flags - (row_flags >> _TILE_COUNT)


def build_pairs_with_second(tiles: TileSet) -> PairSet:
    """Return a bit matrix of every (first, second) tile pair whose second tile is in the bitset
    `tiles`.
    """
    return tiles * _ROW_STARTS


def get_first_tiles(pairs: PairSet) -> RowFlags:
    """Return an integer with one bit set for each non-empty row of the bit matrix `pairs`.

    A row holds the tile pairs that share a first tile, so each bit stands for one first tile.
    Adding all ones to a non-empty row carries into the spare bit above that row, which is the bit
    returned.
    """
    return (pairs + _ALL_PAIRS) & _ALL_ROW_FLAGS


def drop_one_pair_per_row(pairs: PairSet) -> PairSet:
    """Return the bit matrix `pairs` with the lowest set bit of each non-empty row cleared."""
    return pairs & ((pairs | _ALL_ROW_FLAGS) - _ROW_STARTS)


@cache
def find_adjacent_pairs(
    first_lily: int, second_lily: int, rotation: int, shared_lilies: LilySet
) -> PairSet:
    """Return a bit matrix of the tile pairs that fit side by side along a straight edge of the
    board.

    `first_lily` and `second_lily` are the colour indexes that the two tiles must show towards the
    board. `rotation` is 1 if the first tile touches the second on the side clockwise of
    `first_lily`, or -1 if anticlockwise. `shared_lilies` is a bitset of the colours allowed where
    the two tiles touch.
    """
    first_tiles = _group_tiles_by_lily(first_lily, rotation)
    second_tiles = _group_tiles_by_lily(second_lily, -rotation)
    pairs = sum(
        build_pairs_with_first(first_tiles[lily]) & build_pairs_with_second(second_tiles[lily])
        for lily in list_set_bits(shared_lilies)
    )
    return pairs & ~_DIAGONAL


@cache
def _group_tiles_by_lily(lily: int, rotation: int) -> tuple[TileSet, ...]:
    """Group the tiles that have the colour index `lily` by the colour on another of their edges.

    That edge is `rotation` quarter turns clockwise from the edge with `lily`. Return one bitset of
    tiles per colour index.
    """
    tiles = [0] * len(LILIES)
    for index, face in enumerate(FACES):
        if lily in face:
            tiles[face[(face.index(lily) + rotation) % 4]] |= 1 << index
    return tuple(tiles)
