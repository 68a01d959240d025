"""Simple playing strategies, used as baselines for the guide and to generate sample games."""

from collections.abc import Callable
from random import Random

from gentle_rain.game.rules import Game, Move, Place
from gentle_rain.game.tiles import DECK

Strategy = Callable[[Game], Move]


def shuffle_deck(rng: Random) -> tuple[int, ...]:
    return tuple(rng.sample(range(len(DECK)), len(DECK)))


def create_random_player(rng: Random) -> Strategy:
    return lambda game: rng.choice(game.legal)


def create_aimless_player(rng: Random) -> Strategy:
    """Return a strategy that opens a blossom when it can, and otherwise plays at random."""

    def choose_move(game: Game) -> Move:
        opening = [Place(spot.cell) for spot in game.spots if spot.lilies]
        return rng.choice(opening or game.legal)

    return choose_move


def create_greedy_player(rng: Random) -> Strategy:
    """Return a strategy that places each tile where it completes the most squares that can blossom.

    Ties go to the cell with the most neighbouring tiles. `rng` breaks remaining ties and chooses
    blossom colours.
    """

    def choose_move(game: Game) -> Move:
        if game.due:
            return rng.choice(game.legal)

        def count_neighbours(x: int, y: int) -> int:
            return sum(
                (x + dx, y + dy) in game.lake.tiles for dx in (-1, 0, 1) for dy in (-1, 0, 1)
            )

        best = max(
            game.spots, key=lambda s: (len(s.holes), count_neighbours(*s.cell), rng.random())
        )
        return Place(best.cell)

    return choose_move


def play_to_end(game: Game, strategy: Strategy) -> Game:
    while not game.over:
        game = game.play(strategy(game))
    return game
