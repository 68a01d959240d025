"""The counts that the network reads, its packed sums, and its training."""

import json
import math
from dataclasses import replace
from importlib.resources import files
from random import Random

import pytest
from numpy.random import default_rng

from bench.tuning import __main__ as tuning
from bench.tuning.model import Model
from bench.tuning.selfplay import run_self_play
from gentle_rain.game.guide import View
from gentle_rain.game.guide.estimates import (
    DROPPED_BITS,
    POINT,
    ValueNetwork,
    extract_features,
    load_network,
)
from gentle_rain.game.guide.position import Position
from gentle_rain.game.lake import Lake
from gentle_rain.game.tiles import rotate_tile
from tests.gentle_rain.game.samples import get_sample_position


@pytest.fixture(
    params=[
        ("opening", 0),
        ("greedy 1", 12),
        ("greedy 2", 25),
        ("four-holes", 7),
        ("long-lake", 24),
        ("wide-frontier", 24),
    ],
    ids=str,
)
def game(request):
    """The smallest lake, ordinary ones, and the oddest."""
    return get_sample_position(*request.param)


def test_extract_features_is_rotation_invariant(game):
    tiles = {(-y, x): rotate_tile(tile, 1) for (x, y), tile in game.lake.tiles.items()}
    view = View.of(game)
    quarter_turned = replace(view, lake=Lake(frozendict(tiles), game.lake.blossoms))
    assert extract_features(Position.from_view(quarter_turned)) == extract_features(
        Position.from_view(view)
    )


def test_packed_network_matches_plain_arithmetic(game):
    layers = json.loads(files("gentle_rain.game.guide").joinpath("weights.json").read_text())
    inputs = counts = extract_features(Position.from_view(View.of(game)))
    for layer in layers:
        sums = [math.sumprod([*inputs, 1], column) for column in zip(*layer, strict=True)]
        inputs = [max(total, 0) >> DROPPED_BITS for total in sums]
    assert load_network()(counts) == sums[0]


def test_exported_network_matches_fitted_model():
    rows = run_self_play(load_network(), 3, Random(0)).features
    costs = rows[:, 1].astype("f")
    model = Model(rows, default_rng(0))
    for _ in range(300):
        model.fit_epoch(rows, costs, 0.01)
    network = ValueNetwork(model.export_weights())
    exported = [network(row) / POINT for row in rows.tolist()]
    assert exported == pytest.approx(model.predict_costs(rows).tolist(), abs=0.05)
    assert exported == pytest.approx(costs.tolist(), abs=0.5)


def test_train_weights_returns_layers_with_shipped_dimensions(monkeypatch):
    monkeypatch.setattr(tuning, "WARM_UP_GAME_COUNTS", (2,))
    monkeypatch.setattr(tuning, "GAMES_PER_ROUND", 2)
    trained = json.loads(tuning.format_weights_json(tuning.train_weights(1)))
    shipped = json.loads(tuning.SHIPPED_WEIGHTS_PATH.read_text())
    assert [(len(layer), len(layer[0])) for layer in trained] == [
        (len(layer), len(layer[0])) for layer in shipped
    ]
