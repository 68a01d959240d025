"""The shared backdrop fills every pond's picture, with the lake's water."""

import numpy as np
import pytest
from PIL import ImageColor

from render.light import RAIN_PALETTE, Light
from render.pond.backdrop import create_backdrop
from render.pond.layout import compute_layout


@pytest.mark.parametrize("select_extreme", [min, max])
@pytest.mark.parametrize("is_left", [True, False])
def test_create_backdrop_has_no_black_margin_at_extreme_inlet(select_extreme, is_left):
    inlets = (compute_layout(seed).inlet_x for seed in range(100))
    inlet_x = select_extreme(x for x in inlets if (x < 480) == is_left)
    assert np.asarray(create_backdrop(Light.DAY, inlet_x)).max(axis=(0, 2)).min() > 100


def test_create_backdrop_uses_water_colours_of_turn_by_day():
    foreground = np.asarray(create_backdrop(Light.DAY, 400))[-60:]
    expected = ImageColor.getrgb(RAIN_PALETTE.water[1])
    assert np.median(foreground, axis=(0, 1)) == pytest.approx(expected, abs=12)
