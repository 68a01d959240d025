"""The chart of scores."""

import numpy as np
import pytest

from render.chart import AXIS_X, MAX_BAR_LENGTH, draw_scores, get_row_y
from tests.render.recognition import decode_image, detect_number


def measure_bar_length(image, score):
    """Return the length in pixels of the green bar for `score`."""
    band = image.crop((AXIS_X, get_row_y(score) - 1, image.width, get_row_y(score) + 1))
    red, green, blue = np.asarray(band, dtype=float).mean(0).T
    return int(np.flatnonzero((green > blue + 40) & (green > red + 30)).max(initial=0))


@pytest.mark.parametrize("max_count", [8, 100_000])
def test_draw_scores_labels_each_score_and_scales_bars(max_count):
    counts = [0] * 22
    counts[0], counts[8], counts[21] = max_count // 4, max_count, max_count // 2
    image = decode_image(draw_scores(counts))
    assert [detect_number(image, (AXIS_X // 2, get_row_y(s)), [27]) for s in range(22)] == list(
        range(22)
    )
    for score, count in enumerate(counts):
        assert measure_bar_length(image, score) == pytest.approx(
            MAX_BAR_LENGTH * count / max_count, abs=40 if count else 0
        )


def test_draw_scores_labels_count_of_one_beside_large_counts():
    image = decode_image(draw_scores([1] + [100_000] * 21))
    assert 1 in {
        detect_number(image, (x, get_row_y(0)), [27]) for x in range(AXIS_X + 60, AXIS_X + 80)
    }


def test_draw_scores_is_at_most_300_kb():
    assert len(draw_scores([100_000] * 22)) <= 300_000
