"""Converts self-play games into training examples with Q(λ) targets."""

import numpy as np

from bench.tuning.model import Model
from bench.tuning.selfplay import SelfPlayBatch

TRACE_DECAY = 0.5
"""The λ of Q(λ): the fraction of each temporal-difference error that is passed back one turn."""
TRACE_TURNS = 6


def build_training_examples(batch: SelfPlayBatch, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and the target cost of each non-terminal position played in `batch`.

    `model` re-evaluates every option, so batches from older networks stay useful.
    """
    values = batch.upper_bounds - np.where(
        batch.is_terminal, 0, model.predict_costs(batch.features)
    )
    continues = ~batch.is_terminal[batch.chosen_indexes]
    best_next = np.roll(np.maximum.reduceat(values, batch.first_option_indexes), -1)
    td_errors = continues * (best_next - values[batch.chosen_indexes])
    td_errors -= continues * _estimate_luck_component(td_errors, batch)
    correction = td_errors
    for _ in range(TRACE_TURNS):
        correction = td_errors + TRACE_DECAY * continues * np.roll(correction, -1)
    played = batch.chosen_indexes[continues]
    costs = batch.upper_bounds[played] - values[played] - correction[continues]
    return batch.features[played], costs.astype(np.float32)


def _estimate_luck_component(td_errors: np.ndarray, batch: SelfPlayBatch) -> np.ndarray:
    """Return the part of each of `td_errors` that is due to whether an opener was drawn.

    Its mean is zero in every position, so subtracting it reduces variance without adding bias.
    """
    luck, luck_buckets = np.roll(batch.luck, -1), np.roll(batch.luck_buckets, -1)
    slopes = np.bincount(luck_buckets, luck * td_errors) / (np.bincount(luck_buckets, luck**2) + 1)
    return slopes[luck_buckets] * luck
