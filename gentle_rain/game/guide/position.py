"""The visible part of a game (`View`), and its bitset form for fast search (`Position`)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from gentle_rain.game.guide.bits import (
    ALL_LILIES,
    FACES,
    LILIES,
    LILY_INDEXES_BY_SET,
    Face,
    LilySet,
    PairSet,
    TileSet,
    build_pairs_with_first,
    build_pairs_with_second,
    to_bitset,
    to_lily_indexes,
)
from gentle_rain.game.lake import SIDE_OFFSETS, Cell, Lake
from gentle_rain.game.rules import Bloom, Game, GameOver, Move, Place

EdgeConstraints = tuple[int | None, ...]
"""The lily that a tile must show on each side, or None where it would have no neighbour."""

OutcomesByMove = dict[Move, list["Position"]]
"""Moves, each with the positions in which its turn can end."""


_ROW_STRIDE = 64
"""The row width in `encode_cell`. It exceeds twice the deck size, so encoded cells never collide.
"""


@dataclass(frozen=True, slots=True)
class View:
    """The part of a game that a player can see, which excludes the order of the draw pile.

    The computer player receives only a `View`, so that it can't cheat.
    """

    lake: Lake
    drawn: int | None
    """The deck index of the tile in hand; None while a blossom is due or the game is over."""
    due: tuple[Cell, ...]
    discards: tuple[int, ...]
    unseen: frozenset[int]
    """The deck indexes of the tiles in the pile, as a set that hides their order from the guide."""

    @staticmethod
    def of(game: Game) -> View:
        """Return the part of `game` that a player can see."""
        return View(game.lake, game.drawn, game.due, game.discards, game.unseen)


def encode_cell(cell: Cell) -> int:
    """Return `cell` as one integer, which `decode_cell` converts back."""
    return cell[0] + _ROW_STRIDE * cell[1]


def decode_cell(index: int) -> Cell:
    y, x = divmod(index + _ROW_STRIDE // 2, _ROW_STRIDE)
    return x - _ROW_STRIDE // 2, y


STRIDES = tuple(map(encode_cell, SIDE_OFFSETS))
"""The offset from an encoded cell to its neighbour on each side."""


@dataclass(frozen=True, slots=True)
class FrontierCell:
    """An empty cell next to a placed tile, with precomputed data about the tiles that fit there."""

    constraints: EdgeConstraints
    neighbour_count: int
    faces: dict[int, Face]
    """Each tile that fits, by deck index, rotated to match the neighbours."""
    tiles: TileSet
    pairs_as_first: PairSet
    pairs_as_second: PairSet
    corner_sides: tuple[tuple[int, int, LilySet], ...]
    """Two adjoining sides that both have a neighbour, and the lilies on them."""
    open_sides: tuple[tuple[int, int, int, int], ...]
    """Tuples of a side with a neighbour, its lily, an adjoining free side, and the rotation (±1).
    """


@cache
def build_frontier_cell(constraints: EdgeConstraints) -> FrontierCell:
    lilies = {side: lily for side, lily in enumerate(constraints) if lily is not None}
    faces = {}
    first_side, first_lily = next(iter(lilies.items()))
    for index, face in enumerate(FACES):
        if first_lily in face:
            start = face.index(first_lily) - first_side
            rotated = face[start:] + face[:start]
            if all(rotated[side] == lily for side, lily in lilies.items()):
                faces[index] = rotated
    tiles = to_bitset(faces)
    corner_sides = tuple(
        (side, (side + 1) % 4, 1 << lily | 1 << lilies[(side + 1) % 4])
        for side, lily in lilies.items()
        if (side + 1) % 4 in lilies
    )
    open_sides = tuple(
        (side, lily, (side + rotation) % 4, rotation)
        for side, lily in lilies.items()
        for rotation in (1, -1)
        if (side + rotation) % 4 not in lilies
    )
    return FrontierCell(
        constraints,
        len(lilies),
        faces,
        tiles,
        build_pairs_with_first(tiles),
        build_pairs_with_second(tiles),
        corner_sides,
        open_sides,
    )


def add_constraint(gap: FrontierCell | None, side: int, lily: int) -> FrontierCell:
    """Return a copy of the empty cell `gap` that also requires the colour index `lily` on `side`.

    Pass None as `gap` for a cell that had no neighbouring tile until now.
    """
    constraints: list[int | None] = list(gap.constraints) if gap else [None] * 4
    constraints[side] = lily
    return build_frontier_cell(tuple(constraints))


class Position(NamedTuple):
    """A game position between turns, stored with bitsets so that the computer player can search
    fast.

    The keys of `tiles` and `frontier` are cells encoded by `encode_cell`. Several positions share
    these dicts, so never mutate them.
    """

    tiles: dict[int, Face]
    frontier: dict[int, FrontierCell]
    unseen: TileSet
    unopened: LilySet

    @staticmethod
    def from_view(view: View) -> Position:
        tiles = {encode_cell(cell): to_lily_indexes(tile) for cell, tile in view.lake.tiles.items()}
        constraints: dict[int, list[int | None]] = {}
        for cell, face in tiles.items():
            for side, stride in enumerate(STRIDES):
                if (neighbour := cell + stride) not in tiles:
                    constraints.setdefault(neighbour, [None] * 4)[side - 2] = face[side]
        frontier = {cell: build_frontier_cell(tuple(edges)) for cell, edges in constraints.items()}
        return Position(
            tiles,
            frontier,
            to_bitset(view.unseen),
            to_bitset(to_lily_indexes(view.lake.unopened_lilies)),
        )

    @property
    def over(self) -> bool:
        return not (self.unopened and self.unseen)

    def find_spots(self, tile: int) -> list[int]:
        return [cell for cell, gap in self.frontier.items() if tile in gap.faces]

    def list_offers(self, cell: int) -> list[LilySet]:
        """Return the blossom colours that placing a tile at the encoded cell `cell` would make
        available.

        The list has one bitset of colours for each 2×2 square that the tile would complete,
        omitting squares with no available colour. A square's three existing tiles determine its
        colours, so the result is the same for any tile that fits.
        """
        tiles = self.tiles
        offers = []
        for side, next_side, lilies in self.frontier[cell].corner_sides:
            if diagonal_tile := tiles.get(cell + STRIDES[side] + STRIDES[next_side]):
                surrounding = (
                    lilies | 1 << diagonal_tile[side - 2] | 1 << diagonal_tile[next_side - 2]
                )
                if offer := surrounding & self.unopened:
                    offers.append(offer)
        return offers

    def simulate_placement(self, tile: int, cell: int) -> list[Position]:
        """Return the positions that can result from placing the deck index `tile` at the encoded
        `cell`.

        There is one position for each choice of blossom colours that opens as many blossoms as
        possible.
        """
        frontier = self.frontier.copy()
        face = frontier.pop(cell).faces[tile]
        tiles = {**self.tiles, cell: face}
        for side, stride in enumerate(STRIDES):
            if (neighbour := cell + stride) not in tiles:
                frontier[neighbour] = add_constraint(frontier.get(neighbour), side - 2, face[side])
        placed = Position(tiles, frontier, self.unseen, self.unopened)
        offers = self.list_offers(cell)
        return placed.simulate_blooms(offers) if offers else [placed]

    def simulate_blooms(self, offers: Sequence[LilySet]) -> list[Position]:
        """Return one position for each choice of colours that opens as many blossoms as possible.

        `offers` has a bitset of available colours for each newly completed 2×2 square. Choices that
        open fewer blossoms are omitted, because they are never better.
        """
        outcomes = set(_iter_unopened_sets(self.unopened, offers))
        min_unopened_count = min(map(int.bit_count, outcomes))
        return [
            Position(self.tiles, self.frontier, self.unseen, unopened)
            for unopened in sorted(outcomes)
            if unopened.bit_count() == min_unopened_count
        ]

    def simulate_turn(self, tile: int) -> list[Position]:
        """Return the positions that can result from drawing and placing the deck index `tile`.

        If the tile fits nowhere, the only result is this position with the tile removed from the
        pile.
        """
        drawn = Position(self.tiles, self.frontier, self.unseen & ~(1 << tile), self.unopened)
        reached = [*drawn.simulate_placement(tile, cell) for cell in self.find_spots(tile)]
        return reached or [drawn]


def _iter_unopened_sets(unopened: LilySet, offers: Sequence[LilySet]) -> Iterator[LilySet]:
    """Yield the bitset of colours left unopened by each possible way of choosing blossoms.

    `unopened` holds the colours not yet opened. `offers` has a bitset of available colours for each
    completed 2×2 square, and each square opens at most one colour.
    """
    if not any(offer & unopened for offer in offers):
        yield unopened
    for index, offer in enumerate(offers):
        others = [*offers[:index], *offers[index + 1 :]]
        for lily in LILY_INDEXES_BY_SET[offer & unopened]:
            yield from _iter_unopened_sets(unopened & ~(1 << lily), others)


def enumerate_options(view: View) -> OutcomesByMove:
    """Return each legal move in `view`, with the positions in which the move's turn can end.

    The moves are in the order of `Game.legal`. Raise `GameOver` if the game has ended.
    """
    position = Position.from_view(view)
    if view.due:
        return _enumerate_blooms(view, position)
    if view.drawn is None:
        raise GameOver("the game is already over")
    spots = position.find_spots(view.drawn)
    return {
        Place(cell): position.simulate_placement(view.drawn, encode_cell(cell))
        for cell in sorted(view.lake.iter_frontier())
        if encode_cell(cell) in spots
    }


def _enumerate_blooms(view: View, position: Position) -> OutcomesByMove:
    blooms: OutcomesByMove = {}
    for hole in sorted(view.due):
        others = [
            to_bitset(to_lily_indexes(view.lake.get_offered_lilies(other)))
            for other in view.due
            if other != hole
        ]
        for lily in sorted(view.lake.get_offered_lilies(hole)):
            opened = position._replace(unopened=position.unopened & ~(1 << LILIES.index(lily)))
            blooms[Bloom(hole, lily)] = opened.simulate_blooms(others)
    return blooms


def find_promising_gaps(position: Position, lilies: LilySet = ALL_LILIES) -> dict[int, TileSet]:
    """Return the empty cells where a tile from the pile could open a blossom.

    The result maps each encoded cell to the bitset of pile tiles that fit there. Only blossoms of
    the colours in the bitset `lilies` count.
    """
    return {
        cell: gap.tiles & position.unseen
        for cell, gap in position.frontier.items()
        if gap.corner_sides
        and gap.tiles & position.unseen
        and any(offer & lilies for offer in position.list_offers(cell))
    }


def find_openers(position: Position) -> TileSet:
    """Return a bitset of the tiles in the pile that could open a blossom if drawn next."""
    return reduce(or_, find_promising_gaps(position).values(), 0)


def find_reachable_lilies(position: Position) -> LilySet:
    """Return a bitset of the blossom colours that a tile in the pile could open if drawn next."""
    return reduce(or_, (*position.list_offers(cell) for cell in find_promising_gaps(position)), 0)


def find_placeable_tiles(position: Position) -> TileSet:
    """Return a bitset of the tiles in the pile that fit some empty cell of `position`."""
    return reduce(or_, (gap.tiles for gap in position.frontier.values())) & position.unseen
