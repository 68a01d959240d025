"""Measures the guide and two simple players on the same shuffles: `python -m bench.guide`."""

import argparse
import time
from random import Random
from statistics import fmean, stdev

from gentle_rain.game.guide import View, choose
from gentle_rain.game.players import (
    Strategy,
    create_greedy_player,
    create_random_player,
    play_to_end,
    shuffle_deck,
)
from gentle_rain.game.rules import Game, Move

QUICK_SHUFFLE_COUNT, FULL_SHUFFLE_COUNT = 200, 2000


def generate_held_out_orders(count: int) -> list[tuple[int, ...]]:
    # These seeds are for measuring only. Tuning on them would flatter the guide.
    return [shuffle_deck(Random(f"benchmark {number}")) for number in range(count)]


def choose_guide_move(game: Game) -> Move:
    return choose(View.of(game))


def measure_strategy(name: str, player: Strategy, orders: list[tuple[int, ...]]) -> str:
    """Play `orders` with `player`, and return a table row. Its CPU time includes applying moves."""
    scores = []
    bloomed = moves = 0
    started = time.process_time()
    for order in orders:
        game = play_to_end(Game.start(order), player)
        scores.append(game.score)
        bloomed += game.all_bloomed
        moves += len(game.moves)
    milliseconds = 1000 * (time.process_time() - started) / moves
    error = stdev(scores) / len(scores) ** 0.5
    return (
        f"{name:<8}{fmean(scores):>6.2f}{error:>12.3f}"
        f"{bloomed / len(orders):>11.2%}{milliseconds:>13.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.guide", description=__doc__)
    parser.add_argument(
        "--all",
        action="store_true",
        help=f"{FULL_SHUFFLE_COUNT} shuffles, not the first {QUICK_SHUFFLE_COUNT}",
    )
    count = FULL_SHUFFLE_COUNT if parser.parse_args().all else QUICK_SHUFFLE_COUNT
    orders = generate_held_out_orders(count)
    players: dict[str, Strategy] = {
        "guide": choose_guide_move,
        "greedy": create_greedy_player(Random("greedy")),
        "random": create_random_player(Random("random")),
    }
    print(f"{count} shuffles")
    print(f"{'player':<8}{'mean':>6}{'std error':>12}{'all eight':>11}{'ms per move':>13}")
    for name, player in players.items():
        print(measure_strategy(name, player, orders), flush=True)


if __name__ == "__main__":
    main()
