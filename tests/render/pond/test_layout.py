"""The pond's layout depends on its seed alone, and keeps its subjects apart."""

from hashlib import sha256
from itertools import combinations

import pytest

from gentle_rain.game.tiles import Lily
from gentle_rain.pond.models import Animal
from render.pond.animals import get_animal_image
from render.pond.layout import (
    FLOWER_THRESHOLDS,
    HEIGHT,
    SIZES,
    WIDTH,
    compute_layout,
    count_flowers,
)

SEEDS = [*range(100), -1, 2**63 - 1]


def compute_box(layout, subject):
    (x, y, _, _), (width, height) = layout.subjects[subject], SIZES[subject]
    return x - width / 2, y - height, x + width / 2, y


@pytest.mark.parametrize(
    ("blossom_count", "expected"), [(0, 0), (1, 1), (2, 1), (3, 2), (800, 7), (10**6, 7)]
)
def test_count_flowers_starts_at_first_blossom_and_is_capped(blossom_count, expected):
    assert count_flowers(blossom_count) == expected


def test_compute_layout_differs_for_each_seed():
    positions = {tuple(compute_layout(seed).subjects.values()) for seed in SEEDS}
    assert len(positions) == len(SEEDS)


def test_compute_layout_returns_released_positions():
    positions = [
        (list(layout.subjects.values()), layout.stones, list(layout.plants.values()))
        for layout in map(compute_layout, SEEDS)
    ]
    assert sha256(repr(positions).encode()).hexdigest()[:16] == "7bdff4be87b26a67"


def test_compute_layout_keeps_animals_apart_and_in_frame():
    for seed in SEEDS:
        layout = compute_layout(seed)
        boxes = [compute_box(layout, animal) for animal in Animal]
        for left, top, right, bottom in boxes:
            assert 0 <= left < right <= WIDTH and 0 <= top < bottom <= HEIGHT + 2, seed
        for a, b in combinations(boxes, 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], seed


def test_compute_layout_puts_every_flower_clear_of_animals():
    for seed in SEEDS:
        layout = compute_layout(seed)
        flowers = {plant.flower[:2] for plants in layout.plants.values() for plant in plants}
        assert len(flowers) == len(Lily) * len(FLOWER_THRESHOLDS), seed
        for left, top, right, bottom in (compute_box(layout, animal) for animal in Animal):
            assert not any(left < x < right and top < y < bottom for x, y in flowers), seed


@pytest.mark.parametrize("animal", Animal)
def test_sizes_match_animal_images(animal):
    assert get_animal_image(animal, SIZES[animal][0]).size == SIZES[animal]
