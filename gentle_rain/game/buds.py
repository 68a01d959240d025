"""Finds the placements that increase the number of buds (gaps that are `Gap.promising`).

Buds are counted before the next tile is drawn, so no result depends on the order of the pile.
"""

from functools import lru_cache

from gentle_rain.game.guide.position import Position, View, encode_cell, find_promising_gaps
from gentle_rain.game.lake import Cell, Lake
from gentle_rain.game.rules import Game, Place, Spot


@lru_cache(1)  # a game message needs the result twice: for its alt text and for its buttons
def find_bud_spots(game: Game) -> tuple[Spot, ...]:
    """Return the placements of the drawn tile in `game` that increase the number of buds.

    A bud is an empty cell where a tile still in the pile could open a blossom. Placements that open
    a blossom are excluded, because their bud count depends on the colour chosen.
    """
    candidates = {spot.cell: spot for spot in game.spots if not spot.lilies}
    if not candidates:
        return ()
    return tuple(candidates[cell] for cell in _filter_bud_cells(View.of(game), list(candidates)))


def did_plant_bud(game: Game) -> bool:
    """Return whether the last move of `game` placed a tile that increased the number of buds.

    A bud is an empty cell where a tile still in the pile could open a blossom. Return False if the
    tile itself opens a blossom.
    """
    if game.due or not game.moves or not isinstance(move := game.moves[-1], Place):
        return False
    # Rebuild the previous position directly, because a replay costs time for every move.
    previous_dealt = game.dealt - len(game.just_discarded) - (game.drawn is not None)
    tiles = frozendict({cell: tile for cell, tile in game.lake.tiles.items() if cell != move.cell})
    previous_view = View(
        Lake(tiles, game.lake.blossoms),
        drawn=game.order[previous_dealt - 1],
        due=(),
        discards=game.discards[: len(game.discards) - len(game.just_discarded)],
        unseen=frozenset(game.order[previous_dealt:]),
    )
    return bool(_filter_bud_cells(previous_view, [move.cell]))


def count_buds(position: Position) -> int:
    return len(find_promising_gaps(position))


def _filter_bud_cells(view: View, cells: list[Cell]) -> list[Cell]:
    """Return the `cells` where placing the tile `view.drawn` increases the number of buds.

    A bud is an empty cell where a tile still in the pile could open a blossom. The caller must omit
    the cells where `view.drawn` itself would open a blossom.
    """
    assert view.drawn is not None
    position = Position.from_view(view)
    bud_count = count_buds(position)
    return [
        cell
        for cell in cells
        if count_buds(position.simulate_placement(view.drawn, encode_cell(cell))[0]) > bud_count
    ]
