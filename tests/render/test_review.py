"""What the review's pictures show."""

from dataclasses import replace

import pytest

from gentle_rain.game.rules import Game, IllegalMove, Place
from gentle_rain.game.tiles import Lily
from render.lessons import load_lesson_game
from render.review import (
    CHART_HEIGHT,
    Axes,
    compute_panel_layout,
    draw_comparison,
    draw_review_chart,
)
from tests.cases import load_case_game
from tests.render.recognition import (
    crop_pixels,
    decode_image,
    detect_lily,
    detect_number,
    detect_tile,
    measure_brightness,
)
from tests.render.samples import build_finished_game

EXPECTED_SCORES = [14.5] * 6 + [12.0] * 10 + [9.0] * 10


def test_review_chart_plots_expected_scores_with_labels():
    image, axes = (
        decode_image(draw_review_chart(EXPECTED_SCORES, [], [])),
        Axes.from_scores(EXPECTED_SCORES),
    )
    for move, score in enumerate(EXPECTED_SCORES):
        assert measure_brightness(image, axes.to_pixel(move, score), 2) > 220
        assert measure_brightness(image, axes.to_pixel(move, score + 1), 2) < 150
    assert axes.to_pixel(0, 14)[1] < axes.to_pixel(0, 9)[1]
    labels = [detect_number(image, (52, axes.to_pixel(0, score)[1]), [32]) for score in axes.scores]
    assert labels == [8, 10, 12, 14, 16]


def test_review_chart_colours_and_numbers_turning_points():
    image, axes = (
        decode_image(draw_review_chart(EXPECTED_SCORES, [], [16, 6])),
        Axes.from_scores(EXPECTED_SCORES),
    )
    for number, move in enumerate([16, 6], 1):
        x, y = axes.to_pixel(move - 0.5, (EXPECTED_SCORES[move - 1] + EXPECTED_SCORES[move]) / 2)
        red, green, _ = crop_pixels(image, (x, y), 2).mean((0, 1))
        assert red > green + 80
        assert number in {detect_number(image, (x, above), [35]) for above in range(44, y, 8)}


def test_review_chart_shows_blossoms_of_successive_moves():
    blossoms = [(10, Lily.RED), (11, Lily.BLUE), (12, Lily.PURPLE), (13, Lily.PINK)]
    image, axes = (
        decode_image(draw_review_chart(EXPECTED_SCORES, blossoms, [])),
        Axes.from_scores(EXPECTED_SCORES),
    )
    for move, lily in blossoms:
        x = axes.to_pixel(move, 0)[0]
        assert lily in {detect_lily(image, (x, y), 14) for y in range(44, 560, 8)}


@pytest.mark.parametrize("expected", [[14.5], [0, 0], [21, 21], [21, 0]])
def test_review_chart_fits_extreme_scores(expected):
    image, axes = decode_image(draw_review_chart(expected, [], [])), Axes.from_scores(expected)
    assert image.height == CHART_HEIGHT
    assert all(
        measure_brightness(image, axes.to_pixel(*point), 2) > 220 for point in enumerate(expected)
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(([], [], []), "opening"), (([1, 2], [], [2]), "move 2"), (([1], [(-1, "red")], []), "-1")],
)
def test_review_chart_rejects_out_of_range_moves(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        draw_review_chart(*arguments)


def test_comparison_shows_played_move_left_and_guide_move_right():
    turns = [game for game in build_finished_game(1).history() if len(game.spots) > 1]
    for game in turns[::8]:
        spots = game.spots[0], game.spots[-1]
        moves = [Place(spot.cell) for spot in spots]
        image = decode_image(draw_comparison(game, *moves))
        (left, _), (right, _) = layout = compute_panel_layout(game, moves, None)
        assert left[2] <= right[0]
        for spot, (box, viewport) in zip(spots, layout, strict=True):
            assert viewport.cell_size >= 92
            detected = detect_tile(
                image.crop(box),
                viewport.get_cell_centre(spot.cell),
                viewport.cell_size,
                petal_radius=0.17,
            )
            free = set(range(4)) - {side for side, _ in game.lake.get_required_lilies(spot.cell)}
            assert all(detected[side] is spot.tile[side] for side in free)


def test_comparison_shows_two_blooms():
    game = load_case_game("four-holes")
    moves = game.legal[0], game.legal[-1]
    image = decode_image(draw_comparison(game, *moves))
    for move, (box, viewport) in zip(moves, compute_panel_layout(game, moves, None), strict=True):
        assert (
            detect_lily(
                image.crop(box), viewport.get_hole_centre(move.hole), viewport.cell_size * 0.2
            )
            is move.lily
        )


def test_comparison_of_single_move_fills_width_and_shows_gap():
    game, move, gap = load_lesson_game(1), Place((0, 1)), (1, 1)
    ((box, viewport),) = compute_panel_layout(game, [move], gap)
    panel = decode_image(draw_comparison(game, move, None, gap)).crop(box)
    assert panel.width == 960
    detected = detect_tile(panel, viewport.get_cell_centre(gap), viewport.cell_size)
    assert all(
        detected[side] is lily for side, lily in game.play(move).lake.get_required_lilies(gap)
    )


@pytest.mark.parametrize("gap", [(1, 1), (6, 0), (0, -9)])
def test_panel_layout_keeps_distant_gap_visible(gap):
    game = load_lesson_game(1)
    assert any(
        viewport.contains_cell(gap)
        for _, viewport in compute_panel_layout(game, game.legal[:2], gap)
    )


def test_comparison_outlines_wasted_hole():
    game = load_case_game("order-matters")
    move = next(move for move in game.legal if not game.play(move).due)
    (wasted,) = set(game.due) - {move.hole}
    ((box, viewport),) = compute_panel_layout(game, [move], None)
    # The same move, where that hole was never due.
    marked, plain = (
        decode_image(draw_comparison(position, move, None)).crop(box)
        for position in (game, replace(game, due=(move.hole,)))
    )
    centre, radius = viewport.get_hole_centre(wasted), viewport.cell_size * 0.4
    assert (
        measure_brightness(marked, centre, radius) > measure_brightness(plain, centre, radius) + 2
    )


def test_comparison_is_independent_of_pile_order():
    game = load_lesson_game(22)
    other = Game.replay(game.order[: game.dealt] + game.order[game.dealt :][::-1], game.moves)
    moves = game.legal[0], game.legal[-1]
    assert draw_comparison(other, *moves) == draw_comparison(game, *moves)


def test_comparison_rejects_illegal_move():
    with pytest.raises(IllegalMove):
        draw_comparison(load_lesson_game(1), Place((9, 9)), None)
