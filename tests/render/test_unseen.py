"""The picture of the unseen tiles."""

from random import Random

import pytest

from gentle_rain.game.tiles import DECK
from render.move_preview import compute_tile_grid, draw_unseen_tiles
from tests.render.recognition import decode_image, detect_tile


@pytest.mark.parametrize("count", [0, 1, 4, 9, 16, 25, 26])
def test_draw_unseen_tiles_shows_all_in_deck_order(count):
    indexes = Random(count).sample(range(len(DECK)), count)
    picture = draw_unseen_tiles(frozenset(indexes))
    image = decode_image(picture)
    cell_size, centres = compute_tile_grid(count)
    assert [detect_tile(image, centre, cell_size) for centre in centres] == [
        DECK[i] for i in sorted(indexes)
    ]
    assert len(picture) <= 300_000
