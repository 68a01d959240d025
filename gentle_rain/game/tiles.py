"""The eight lilies and the 28 tiles that carry them."""

import json
from enum import StrEnum
from importlib.resources import files

__all__ = ["DECK", "Lily"]


class Lily(StrEnum):
    """One of the eight lily colours. Colours are always shown to players in this order."""

    RED = "red"
    ORANGE = "orange"
    YELLOW = "yellow"
    BLUE = "blue"
    PURPLE = "purple"
    PINK = "pink"
    WHITE = "white"
    BLACK = "black"


Tile = tuple[Lily, Lily, Lily, Lily]
"""The half lilies on a tile's north, east, south and west edges."""

NORTH, EAST, SOUTH, WEST = range(4)

DECK: tuple[Tile, ...] = tuple(
    (Lily(north), Lily(east), Lily(south), Lily(west))
    for north, east, south, west in json.loads(
        files("gentle_rain.game").joinpath("deck.json").read_bytes()
    )["tiles"]
)
"""The 28 tiles. Records identify a tile by its index here, so the order must never change."""


def rotate_tile(tile: Tile, quarter_turns: int) -> Tile:
    """Return `tile` rotated clockwise by `quarter_turns` right angles."""
    return (
        tile[-quarter_turns % 4],
        tile[(1 - quarter_turns) % 4],
        tile[(2 - quarter_turns) % 4],
        tile[(3 - quarter_turns) % 4],
    )
