"""The conditions on which a game attracts each animal. `bench/pond_pace.py` simulates them."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

from gentle_rain.game.rules import Bloom, Game
from gentle_rain.pond.models import Animal

DUCKS_MIN_PLAYERS = 4
TURTLE_MIN_DURATION = timedelta(days=3)
NIGHT_HOURS = frozenset((22, 23, 0, 1, 2, 3, 4))
SNAIL_MAX_BLOSSOMS = 4
SWAN_MIN_SCORE = 16


@dataclass(frozen=True, slots=True)
class GameOutcome:
    """How a finished public game turned out.

    Attributes:
        player_count: The number of members who placed a tile.
        duration: The time from the first move to the last.
        local_hour: The hour of the last move, in the scope's time zone.
        has_newcomer: Whether one of the players has finished no other group game in the scope.
    """

    game: Game
    player_count: int
    duration: timedelta
    local_hour: int
    has_newcomer: bool


def list_attracted_animals(outcome: GameOutcome) -> tuple[Animal, ...]:
    """Return the animals that the finished game `outcome` earns for the pond, in `Animal` order.

    Each animal has its own condition, such as a minimum score or player count.
    """
    game, is_shared = outcome.game, outcome.player_count > 1
    conditions = {
        Animal.FROG: any(
            isinstance(first, Bloom) and isinstance(second, Bloom)
            for first, second in pairwise(game.moves)
        ),
        Animal.HERON: game.all_bloomed and not game.pile,
        Animal.DUCKS: outcome.player_count >= DUCKS_MIN_PLAYERS,
        Animal.TURTLE: is_shared and outcome.duration >= TURTLE_MIN_DURATION,
        Animal.FIREFLIES: is_shared and outcome.local_hour in NIGHT_HOURS,
        Animal.DRAGONFLY: is_shared and outcome.has_newcomer,
        Animal.SNAIL: len(game.lake.blossoms) <= SNAIL_MAX_BLOSSOMS,
        Animal.SWAN: is_shared and game.score >= SWAN_MIN_SCORE,
    }
    return tuple(animal for animal in Animal if conditions[animal])
