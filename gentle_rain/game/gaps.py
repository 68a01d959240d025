"""Finds gaps (empty cells where a tile would complete a 2×2 square) and the tiles that fit them."""

from dataclasses import dataclass, replace
from string import ascii_lowercase, ascii_uppercase

from gentle_rain.game.guide.bits import LILIES, to_bitset, to_lily_indexes
from gentle_rain.game.guide.position import Position, View, build_frontier_cell, find_openers
from gentle_rain.game.lake import Cell, Lake, to_row_major_key
from gentle_rain.game.rules import Game, Move
from gentle_rain.game.tiles import Lily

GAP_LETTERS = ascii_uppercase + ascii_lowercase
"""The labels for gaps. A lake has at most 26 gaps, and a previewed move can add a few more."""


@dataclass(frozen=True, slots=True)
class Gap:
    """An empty cell where a tile would complete at least one 2×2 square."""

    cell: Cell
    required_lilies: tuple[tuple[int, Lily], ...]
    """Each side that has a neighbour, with the lily that a tile must show there."""
    fitting_tiles: frozenset[int]
    """The deck indexes of the unseen tiles that fit."""
    hand_fits: bool
    openable_lilies: tuple[Lily, ...]
    """The colours that could open once the gap is filled. They don't depend on the filling tile."""
    square_count: int
    """How many squares a tile here would close."""

    @property
    def clockwise_lilies(self) -> tuple[Lily, ...]:
        """The lily colours that a tile needs in order to fit this cell, in clockwise order."""
        sides = dict(self.required_lilies)
        first = next((side for side in sides if (side - 1) % 4 not in sides), 0)
        return tuple(sides[side % 4] for side in range(first, first + len(sides)))

    @property
    def dead(self) -> bool:
        """Whether this cell can never be filled: neither the drawn tile nor any tile in the pile
        fits.
        """
        return not self.fitting_tiles and not self.hand_fits

    @property
    def promising(self) -> bool:
        """Whether some tile still in the pile fits this cell and would open a blossom there."""
        return bool(self.fitting_tiles and self.openable_lilies)


def find_gaps(game: Game) -> tuple[Gap, ...]:
    """Return each empty cell of `game` where a tile would complete a 2×2 square, in row-major
    order.
    """
    # Every picture calls this, so filter the frontier before computing anything per cell.
    lake, unopened, unseen = game.lake, game.lake.unopened_lilies, game.unseen
    gap_cells = filter(lake.find_adjacent_holes, lake.iter_frontier())
    gaps = []
    for cell in sorted(gap_cells, key=to_row_major_key):
        required_lilies = dict(lake.get_required_lilies(cell))
        holes = lake.find_adjacent_holes(cell)
        lily_indexes = {side: LILIES.index(lily) for side, lily in required_lilies.items()}
        fitting = build_frontier_cell(tuple(map(lily_indexes.get, range(4)))).faces
        surrounding = {*lake.get_surrounding_lilies(hole) for hole in holes}
        gaps.append(
            Gap(
                cell,
                required_lilies=tuple(required_lilies.items()),
                fitting_tiles=unseen.intersection(fitting),
                hand_fits=game.drawn in fitting,
                openable_lilies=tuple(lily for lily in unopened if lily in surrounding),
                square_count=len(holes),
            )
        )
    return tuple(gaps)


def get_gaps_by_letter(game: Game) -> dict[str, Gap]:
    """Return the gaps of `game`, keyed by the letter that players see, and sorted by that letter.

    A gap is an empty cell where a tile would complete a 2×2 square.
    """
    letters = assign_gap_letters(game.lake)
    return dict(sorted((letters[gap.cell], gap) for gap in find_gaps(game)))


def assign_gap_letters(lake: Lake) -> dict[Cell, str]:
    """Return a dict from each gap of the board `lake` to the letter that players see on that gap.

    A gap is an empty cell where a tile would complete a 2×2 square. A gap gets the first unused
    letter when it appears, and keeps that letter until it is filled.
    """
    letters: dict[Cell, str] = {}
    partial_lake = Lake()
    for cell, tile in lake.tiles.items():
        partial_lake = partial_lake.with_tile(cell, tile)
        unused_letters = (letter for letter in GAP_LETTERS if letter not in letters.values())
        # A tile can make gaps only in the cells around it.
        for candidate in ((cell[0] + dx, cell[1] + dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1)):
            if (
                candidate not in letters
                and candidate not in partial_lake.tiles
                and partial_lake.find_adjacent_holes(candidate)
            ):
                letters[candidate] = next(unused_letters)
        letters.pop(cell, None)
    return letters


def count_openers_after(game: Game, move: Move) -> int:
    """Return how many tiles in the pile could open a blossom if drawn on the turn after `move`.

    If the player still has to choose blossom colours after `move`, assume that they open as many
    blossoms as possible, and then pick the colours that give the highest count. Raise `IllegalMove`
    if `move` is illegal.
    """
    return max(find_openers(outcome).bit_count() for outcome in list_turn_outcomes(game, move))


def count_blossoms_after(game: Game, move: Move) -> int:
    """Return the most blossoms that can open if the player makes `move` and finishes the turn."""
    outcome, *_ = list_turn_outcomes(game, move)
    return len(game.lake.unopened_lilies) - outcome.unopened.bit_count()


def list_turn_outcomes(game: Game, move: Move) -> list[Position]:
    """Return the positions in which the turn can end after `move`, before the next tile is drawn.

    There can be several, because the player may have a choice of blossom colours. Only the choices
    that open the most blossoms are included.
    """
    after = game.play(move)
    offers = [to_bitset(to_lily_indexes(after.lake.get_offered_lilies(hole))) for hole in after.due]
    return Position.from_view(replace(View.of(game), lake=after.lake)).simulate_blooms(offers)
