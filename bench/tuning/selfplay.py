"""Plays training games, and records every option of every turn."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np

from gentle_rain.game.guide import View
from gentle_rain.game.guide.estimates import (
    POINT,
    compute_upper_bound,
    extract_features,
)
from gentle_rain.game.guide.position import Position, find_openers
from gentle_rain.game.players import shuffle_deck
from gentle_rain.game.rules import Game

# The network must also evaluate moves that it would not choose, so self-play explores.
VALUE_NOISE = 0.06
"""The standard deviation, in points, of the noise added to each option's value."""
RANDOM_MOVE_RATE = 0.04
"""The share of turns that are played at random."""

# Weak players request hints and reviews, so self-play also builds lakes like theirs.
WEAK_START_RATE = 0.45
"""The share of games that a weak player starts. The guide takes over at a random turn, if ever."""
WEAK_HEURISTICS: tuple[Callable[[Position], float], ...] = (
    lambda outcome: 0,
    lambda outcome: -outcome.unopened.bit_count(),
    lambda outcome: -outcome.unopened.bit_count(),
    lambda outcome: -10 * outcome.unopened.bit_count() - len(outcome.frontier),
    lambda outcome: -10 * outcome.unopened.bit_count() + find_openers(outcome).bit_count() / 20,
)
"""The weak players' value functions: constant, blossoms, or blossoms with compactness or openers.
"""


@dataclass(frozen=True)
class SelfPlayBatch:
    """The turns of several games, concatenated. Options are listed turn by turn."""

    features: np.ndarray
    """A row for each option."""
    upper_bounds: np.ndarray
    """For each option, the upper bound of the final score, in points."""
    is_terminal: np.ndarray
    """For each option, whether it ends the game."""
    first_option_indexes: np.ndarray
    """For each turn, the index of its first option."""
    chosen_indexes: np.ndarray
    """For each turn, the index of the option that was played."""
    luck_buckets: np.ndarray
    """For each turn, a number shared by turns at which drawing an opener matters about as much."""
    luck: np.ndarray
    """For each turn, 1 if its tile could open a blossom and 0 if not, less the chance of that."""
    mean_score: float


def build_opening_position(order: tuple[int, ...]) -> Position:
    """Return the position of the shuffle `order` before the first draw."""
    return Position.from_view(View(Game.start(order).lake, None, (), (), frozenset(order[1:])))


def run_self_play(
    network: Callable[[list[int]], int], game_count: int, rng: Random
) -> SelfPlayBatch:
    """Play `game_count` games with `network` choosing most moves, and return their turns."""
    rows, upper_bounds, is_terminal = [], [], []
    first_option_indexes, chosen_indexes, luck_buckets, luck = [], [], [], []
    total_score = 0
    for _ in range(game_count):
        order = shuffle_deck(rng)
        position = build_opening_position(order)
        zero_features = [0] * len(extract_features(position))
        heuristic = rng.choice(WEAK_HEURISTICS)
        weak_turns = rng.randrange(3, 36) if rng.random() < WEAK_START_RATE else 0
        for turn, tile in enumerate(order[1:]):
            openers, pile_size = find_openers(position), position.unseen.bit_count()
            luck.append((openers >> tile & 1) - openers.bit_count() / pile_size)
            luck_buckets.append(
                _compute_luck_bucket(position.unopened.bit_count(), openers.bit_count(), pile_size)
            )
            outcomes = position.simulate_turn(tile)
            first_option_indexes.append(len(rows))
            values = []
            for outcome in outcomes:
                rows.append(zero_features if outcome.over else extract_features(outcome))
                upper_bounds.append(compute_upper_bound(outcome) / POINT)
                is_terminal.append(outcome.over)
                if turn < weak_turns:
                    value = heuristic(outcome)
                else:
                    value = upper_bounds[-1] - (0 if outcome.over else network(rows[-1]) / POINT)
                values.append(value + rng.gauss(0, VALUE_NOISE))
            is_random_move = rng.random() < RANDOM_MOVE_RATE
            choice = rng.randrange(len(outcomes)) if is_random_move else values.index(max(values))
            chosen_indexes.append(first_option_indexes[-1] + choice)
            position = outcomes[choice]
            if position.over:
                break
        total_score += 8 - position.unopened.bit_count() + position.unseen.bit_count()
    return SelfPlayBatch(
        np.array(rows, np.int16),
        np.array(upper_bounds, np.float32),
        np.array(is_terminal),
        np.array(first_option_indexes),
        np.array(chosen_indexes),
        np.array(luck_buckets),
        np.array(luck, np.float32),
        total_score / game_count,
    )


def _compute_luck_bucket(unopened_count: int, opener_count: int, pile_size: int) -> int:
    return 100 * unopened_count + 10 * min(opener_count // 2, 4) + pile_size // 5
