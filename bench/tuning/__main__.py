"""Trains new weights for the guide from scratch: `python -m bench.tuning`."""

import argparse
import json
import time
from collections import deque
from pathlib import Path
from random import Random

import numpy as np

from bench.tuning.model import Model
from bench.tuning.selfplay import SelfPlayBatch, run_self_play
from bench.tuning.targets import build_training_examples
from gentle_rain.game import guide
from gentle_rain.game.guide.estimates import ValueNetwork, Weights

SHIPPED_WEIGHTS_PATH = Path(guide.__file__).with_name("weights.json")
WARM_UP_GAME_COUNTS = (100,) * 12
"""The games in each warm-up round. The rounds are short, since a weak network's games teach little.
"""
GAMES_PER_ROUND = 4000
REPLAY_BUFFER_ROUNDS = 24
EPOCH_COUNT = 2
INITIAL_LEARNING_RATE, FINAL_LEARNING_RATE = 3e-3, 1e-4


def train_model(
    model: Model, replay_buffer: deque[SelfPlayBatch], learning_rate: float, epoch_count: int
) -> None:
    for _ in range(epoch_count):
        features, costs = zip(
            *(build_training_examples(batch, model) for batch in replay_buffer), strict=True
        )
        model.fit_epoch(np.concatenate(features), np.concatenate(costs), learning_rate)


def train_weights(round_count: int) -> list[Weights]:
    """Return the layers of a new network, trained for `round_count` rounds of self-play."""
    # The benchmark uses different seeds, so training never sees its shuffles.
    rng = Random("tuning")
    # No network exists yet, so the first games predict a cost of zero for every option.
    replay_buffer = deque([run_self_play(lambda _: 0, WARM_UP_GAME_COUNTS[0], rng)], maxlen=4)
    model = Model(replay_buffer[0].features, np.random.default_rng(0))
    for game_count in WARM_UP_GAME_COUNTS:
        train_model(model, replay_buffer, INITIAL_LEARNING_RATE, 10 * EPOCH_COUNT)
        replay_buffer.append(run_self_play(ValueNetwork(model.export_weights()), game_count, rng))

    replay_buffer = deque(replay_buffer, maxlen=REPLAY_BUFFER_ROUNDS)
    for number in range(1, round_count + 1):
        replay_buffer.append(
            run_self_play(ValueNetwork(model.export_weights()), GAMES_PER_ROUND, rng)
        )
        train_model(model, replay_buffer, INITIAL_LEARNING_RATE, EPOCH_COUNT)
        score, seconds = replay_buffer[-1].mean_score, time.process_time()
        print(f"round {number}: {score:.2f} in self-play, {seconds:.0f} s", flush=True)
    for learning_rate in np.geomspace(INITIAL_LEARNING_RATE, FINAL_LEARNING_RATE, 10):
        train_model(model, replay_buffer, float(learning_rate), EPOCH_COUNT)
    return model.export_weights()


def format_weights_json(layers: list[Weights]) -> str:
    """Return `layers` as JSON, with one row of weights per line."""
    blocks = (",\n".join(json.dumps(row) for row in layer) for layer in layers)
    return "[[\n" + "\n], [\n".join(blocks) + "\n]]\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.tuning", description=__doc__)
    parser.add_argument("--rounds", type=int, default=24, help=f"of {GAMES_PER_ROUND} games each")
    parser.add_argument(
        "--out", type=Path, default=SHIPPED_WEIGHTS_PATH, help="default: the shipped weights"
    )
    arguments = parser.parse_args()
    arguments.out.write_text(format_weights_json(train_weights(arguments.rounds)))


if __name__ == "__main__":
    main()
