"""What the time-lapse shows, and its size."""

from dataclasses import replace
from io import BytesIO

import numpy as np
from PIL import Image, ImageChops, ImageSequence

from render import timelapse, tray
from render.lessons import load_lesson_game
from render.light import Light
from render.picture import draw_lake
from render.timelapse import SUFFIX, draw_timelapse, get_timelapse_camera
from tests.cases import load_case_game
from tests.render.recognition import (
    decode_image,
    detect_lily,
    detect_number,
    detect_score,
    detect_tile,
    find_postcard_lilies,
)


def iter_frames(animation, longer_than=0):
    """Yield the frames of `animation` that last over `longer_than` ms, scaled to 960×960."""
    for frame in ImageSequence.Iterator(Image.open(BytesIO(animation))):
        frame.load()
        if frame.info["duration"] > longer_than:
            yield frame.convert("RGB").resize((960, 960), Image.Resampling.BILINEAR)


def test_timelapse_shows_each_move_between_two_final_frames():
    game = load_lesson_game()
    animation = draw_timelapse(game)
    assert len(animation) <= 2_000_000
    assert f".{Image.open(BytesIO(animation)).format.lower()}" == SUFFIX

    viewport = get_timelapse_camera(game).viewports[0]
    first, *stills, last = iter_frames(animation, longer_than=120)
    assert detect_score(first) == detect_score(last) == 12
    for still, position in zip(stills, game.history(), strict=True):
        assert detect_number(still, tray.PILE_CENTRE, [tray.PILE_DIGIT_HEIGHT]) == position.pile
        if (cell := position.last_placed) and not position.lake.blossoms:
            assert (
                detect_tile(still, viewport.get_cell_centre(cell), viewport.cell_size)
                == position.lake.tiles[cell]
            )
        for hole, lily in game.lake.blossoms.items():
            shown = (
                detect_lily(still, viewport.get_hole_centre(hole), viewport.cell_size * 0.2) is lily
            )
            assert shown == (hole in position.lake.blossoms)


def test_timelapse_without_moves_shows_first_tile():
    game = load_case_game("opening")
    viewport = get_timelapse_camera(game).viewports[0]
    first, still, last = iter_frames(draw_timelapse(game), longer_than=120)
    assert (
        detect_tile(still, viewport.get_cell_centre((0, 0)), viewport.cell_size)
        == game.lake.tiles[0, 0]
    )
    assert (
        find_postcard_lilies(first, game.lake)
        == find_postcard_lilies(last, game.lake)
        == game.lake.tiles
    )


def test_timelapse_ends_on_postcard_with_same_light_and_seed():
    game = load_case_game("opening")
    *_, last = iter_frames(draw_timelapse(game, light=Light.NIGHT, seed=5))

    def measure_difference(light, seed):
        postcard = decode_image(draw_lake(game, resting=True, light=light, seed=seed))
        return np.abs(np.asarray(postcard, dtype=float) - np.asarray(last)).mean()

    assert measure_difference(Light.NIGHT, 5) < 3 < measure_difference(Light.NIGHT, 6)
    assert measure_difference(Light.DAY, 5) > 20


def test_timelapse_hides_score_when_disabled():
    # The ending is the first frame whatever came before it, so one move is enough.
    ended = load_case_game("rain-ends")
    animation = draw_timelapse(replace(ended, moves=ended.moves[:1]), show_score=False)
    assert detect_score(next(iter_frames(animation))) is None


def test_paint_stills_matches_resizing_each_whole_canvas():
    game = load_lesson_game()
    camera = get_timelapse_camera(game)
    stills = timelapse._paint_stills(game.history(), camera)
    for position, still in zip(game.history(), stills, strict=True):
        expected = timelapse._resize_frame(timelapse._paint_position(position, camera))
        # Pillow's result for a wide strip differs slightly from its result for the whole image.
        assert max(high for _, high in ImageChops.difference(still, expected).getextrema()) <= 12
