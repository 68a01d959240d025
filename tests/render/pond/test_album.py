"""The album shows sighted animals in colour, and the others as silhouettes."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from gentle_rain.pond.models import Animal
from render.pond.album import draw_album


def split_panels(seen):
    """Return the middle of each panel, in reading order."""
    pixels = np.asarray(Image.open(BytesIO(draw_album(seen))), dtype=int)
    return [panel[40:-40, 40:-40] for row in np.vsplit(pixels, 4) for panel in np.hsplit(row, 2)]


@pytest.mark.parametrize("animal", Animal)
def test_draw_album_colours_only_seen_animal_in_enum_order(animal):
    coloured = [np.ptp(panel, axis=2).max() > 50 for panel in split_panels({animal})]
    assert coloured == [other is animal for other in Animal]


def test_draw_album_shows_silhouette_of_each_unseen_animal():
    assert all((panel[..., 0] < 175).sum() > 800 for panel in split_panels(()))


def test_draw_album_is_under_150_kb():
    assert len(draw_album(tuple(Animal))) < 150_000
