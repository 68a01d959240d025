"""The values that describe a pond. Standard library only, so that `render` can import them."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Milestone(StrEnum):
    """A decoration that a guild's or DM's pond picture unlocks at a total blossom count.

    The members are in ascending order of that count.
    """

    STEPPING_STONES = auto()
    LANTERN = auto()
    BOAT = auto()
    IRISES = auto()
    BRIDGE = auto()
    WILLOW = auto()
    MAPLE = auto()
    TEA_HOUSE = auto()


class Animal(StrEnum):
    """An animal that a finished public game can add to its guild's or DM's pond picture.

    The members are in display order. Their values are stored in the database.
    """

    FROG = auto()
    HERON = auto()
    DUCKS = auto()
    TURTLE = auto()
    FIREFLIES = auto()
    DRAGONFLY = auto()
    SNAIL = auto()
    SWAN = auto()


@dataclass(frozen=True, slots=True)
class PondScene:
    """Everything that the picture of a pond depends on, except the hour.

    Attributes:
        seed: Selects the layout. It is constant for a scope.
        blossom_counts: The number of planted blossoms of each colour, in `Lily` order.
        milestones: The milestones reached.
        animals: The animals sighted.
    """

    seed: int
    blossom_counts: tuple[int, ...]
    milestones: tuple[Milestone, ...]
    animals: tuple[Animal, ...]
