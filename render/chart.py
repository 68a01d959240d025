"""The chart of a player's scores: a bar of lily pads for each score, as long as its count."""

from collections.abc import Sequence

from PIL import Image

from gentle_rain.game.rules import BEST_SCORE
from gentle_rain.game.tiles import Lily
from render.art.glyphs import get_digits_sprite
from render.art.jetty import paint_planks
from render.art.lilies import get_floating_flower_sprite
from render.art.primitives import CREAM, GOLD
from render.art.sprites import Sprite, cache_art, cache_backdrop
from render.art.water import (
    CANVAS_SIZE,
    create_plain_water_canvas,
    paint_pad,
)
from render.light import Light
from render.picture import encode_jpeg

AXIS_X = 112
"""The x at which the bars start. They are horizontal, so all 22 scores can have large labels."""
MAX_BAR_LENGTH = 660
_MIN_BAR_LENGTH = 28
_ROW_PITCH = 42
_PAD_WIDTH = 36
_FLOWERS = (Lily.PINK, Lily.YELLOW, Lily.ORANGE, Lily.RED)


def draw_scores(counts: Sequence[int]) -> bytes:
    """Return a JPEG bar chart, where `counts[n]` is the number of games that scored n (0 to 21)."""
    canvas = _build_backdrop()
    # Set a minimum scale, so that one or two games don't get full-length bars.
    max_count = max(*counts, 4)
    for score, count in enumerate(counts):
        y = get_row_y(score)
        all_bloomed = score >= len(Lily)
        get_digits_sprite(str(score), 27, GOLD if all_bloomed else CREAM).paste_onto(
            canvas, (AXIS_X // 2, y)
        )
        if not count:
            continue
        end = (
            AXIS_X + _MIN_BAR_LENGTH + round((MAX_BAR_LENGTH - _MIN_BAR_LENGTH) * count / max_count)
        )
        for step, x in enumerate(range(AXIS_X + 24, end - 8, _PAD_WIDTH - 7)):
            _get_bar_pad_sprite((step * 3 + score) % 7).paste_onto(canvas, (x, y))
        lily = _FLOWERS[score % len(_FLOWERS)] if all_bloomed else Lily.WHITE
        get_floating_flower_sprite(lily, 46).paste_onto(canvas, (end, y))
        label = get_digits_sprite(str(count), 27, CREAM)
        label.paste_onto(canvas, (end + 34 - label.left, y))
    return encode_jpeg(canvas)


def get_row_y(score: int) -> int:
    """Return the y, in pixels, of the bar for `score` in the chart. Higher scores are higher up."""
    return (CANVAS_SIZE + BEST_SCORE * _ROW_PITCH) // 2 - score * _ROW_PITCH


@cache_backdrop
def _build_backdrop() -> Image.Image:
    # The jetty can only be laid along the bottom, so rotate the water, lay it, and rotate back.
    canvas = create_plain_water_canvas(CANVAS_SIZE).transpose(Image.Transpose.ROTATE_90)
    paint_planks(canvas, CANVAS_SIZE - AXIS_X, plank_count=1)
    return canvas.transpose(Image.Transpose.ROTATE_270)


@cache_art
def _get_bar_pad_sprite(rotation_index: int) -> Sprite:
    return Sprite.from_image(
        paint_pad(Light.DAY.palette.pad, _PAD_WIDTH * 2, rotation_index * 51), _PAD_WIDTH * 1.3
    )
