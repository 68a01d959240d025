"""The pond's picture shows its growth and the hour, and nothing in it moves."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from gentle_rain.game.tiles import Lily
from gentle_rain.pond.models import Animal, Milestone, PondScene
from render.art import sprites
from render.light import Light
from render.pond.layout import BANK_Y, SIZES, compute_layout
from render.pond.scene import draw_pond, paint_pond

EMPTY = PondScene(5, (0,) * 8, (), ())
FULL = PondScene(5, (125_000,) * 8, tuple(Milestone), tuple(Animal))
HOURS = 6, 12, 19, 23


def paint_pixels(scene, light=Light.DAY):
    return np.asarray(paint_pond(scene, light), dtype=int)


def find_changed_pixels(before, after, min_difference=24):
    return np.abs(paint_pixels(before) - paint_pixels(after)).max(axis=2) >= min_difference


@pytest.mark.parametrize("hour", HOURS)
def test_draw_pond_returns_jpeg_under_150_kb(hour):
    data = draw_pond(FULL, hour)
    image = Image.open(BytesIO(data))
    assert (image.format, image.size) == ("JPEG", (960, 720))
    assert len(data) < 150_000


def test_draw_pond_is_deterministic_and_fits_in_its_cache():
    expected = [draw_pond(FULL, hour) for hour in HOURS]
    compute_layout.cache_clear()
    sprites.cache_pond_art.reset(2 * sprites.MAX_POND_CACHE_BYTES)
    assert [draw_pond(FULL, hour) for hour in HOURS] == expected
    assert len(set(expected)) == len(HOURS)
    assert sprites.cache_pond_art.cached_bytes < sprites.MAX_POND_CACHE_BYTES


def test_draw_pond_repaints_nothing_after_lake_art_is_evicted(monkeypatch):
    draw_pond(FULL, 12)
    monkeypatch.setattr(sprites.cache_art, "_entries", sprites.cache_art._entries)
    sprites.cache_art.reset(sprites.MAX_CACHE_BYTES)
    pond_bytes = sprites.cache_pond_art.cached_bytes
    draw_pond(FULL, 12)
    assert (sprites.cache_art.cached_bytes, sprites.cache_pond_art.cached_bytes) == (0, pond_bytes)


@pytest.mark.parametrize("subject", [*Milestone, *Animal])
def test_paint_pond_shows_subject_and_moves_nothing_else(subject):
    before = replace(
        FULL,
        milestones=tuple(other for other in Milestone if other is not subject),
        animals=tuple(other for other in Animal if other is not subject),
    )
    assert find_changed_pixels(before, FULL).sum() > 1000
    layout = compute_layout(FULL.seed)
    is_path = subject is Milestone.STEPPING_STONES
    placements = layout.stones if is_path else [layout.subjects[subject]]
    _, columns = np.nonzero(find_changed_pixels(before, FULL, 1))
    assert columns.min() >= min(p.x - p.width * 0.76 for p in placements)
    assert columns.max() <= max(p.x + p.width * 0.76 for p in placements)


@pytest.mark.parametrize(
    ("lily", "channel"), [(Lily.RED, 0), (Lily.ORANGE, 0), (Lily.BLUE, 2), (Lily.PURPLE, 2)]
)
def test_paint_pond_shows_first_blossom_in_its_colour_and_never_moves_it(lily, channel):
    x, y, width, _ = compute_layout(EMPTY.seed).plants[lily][0].flower
    for count in 1, 10**6:
        counts = tuple(count * (other is lily) for other in Lily)
        pixels = paint_pixels(replace(EMPTY, blossom_counts=counts))
        flower = pixels[y - width // 2 : y - width // 8, x - width // 4 : x + width // 4]
        colour = np.median(flower, axis=(0, 1))  # the median ignores the stamens
        assert colour.argmax() == channel and colour[channel] > 140


@pytest.mark.parametrize("seed", range(4))
def test_paint_pond_leaves_open_water_at_million_blossoms(seed):
    changed = find_changed_pixels(replace(EMPTY, seed=seed), replace(FULL, seed=seed))
    assert 0.2 < changed[BANK_Y:].mean() < 0.55


@pytest.mark.parametrize("milestone", [Milestone.LANTERN, Milestone.TEA_HOUSE])
def test_paint_pond_lights_windows_at_night(milestone):
    (x, y, width, _), height = compute_layout(EMPTY.seed).subjects[milestone], SIZES[milestone][1]
    pixels = paint_pixels(replace(EMPTY, milestones=(milestone,)), Light.NIGHT)
    region = pixels[y - height : y, x - width // 2 : x + width // 2]
    assert ((region[..., 0] > 230) & (region[..., 2] < 170)).sum() > 150
