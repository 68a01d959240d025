"""What Look closer shows."""

import pytest

from gentle_rain.game.gaps import get_gaps_by_letter
from gentle_rain.game.move_preview import preview_move
from gentle_rain.game.rules import Game, Place
from gentle_rain.game.tiles import DECK
from render.lessons import load_lesson_game
from render.move_preview import (
    CARD_CELL_SIZE,
    compute_preview_layout,
    draw_lettered_gaps,
    draw_move_preview,
)
from render.picture import get_camera
from tests.cases import load_case_game
from tests.render.recognition import (
    decode_image,
    detect_letter,
    detect_lily,
    detect_number,
    detect_tile,
    has_reeds,
)


def test_draw_lettered_gaps_numbers_spots_and_letters_promising_gaps():
    game = load_lesson_game(14)
    image, [viewport] = decode_image(draw_lettered_gaps(game)), get_camera(game).viewports
    spots = {spot.cell: spot.number for spot in game.spots}
    assert {
        cell: detect_number(image, viewport.get_cell_centre(cell), range(28, 38)) for cell in spots
    } == spots
    lettered = {
        name: gap.cell
        for name, gap in get_gaps_by_letter(game).items()
        if gap.promising and gap.cell not in spots
    }
    letters = [
        detect_letter(image, viewport.get_cell_centre(cell), viewport.cell_size * 0.28)
        for cell in lettered.values()
    ]
    assert letters == list(lettered) == ["A", "B", "C", "D"]


@pytest.mark.parametrize(("move_count", "number"), [(1, 3), (14, 2), (14, 3), (14, 4)])
def test_draw_move_preview_shows_tile_and_card_per_fillable_gap(move_count, number):
    game = load_lesson_game(move_count)
    spot = game.spots[number - 1]
    preview = preview_move(game, Place(spot.cell))
    image, (camera, _, cards) = (
        decode_image(draw_move_preview(preview, number)),
        compute_preview_layout(preview),
    )
    [viewport] = camera.viewports
    assert viewport.cell_size == 184
    assert detect_tile(image, viewport.get_cell_centre(spot.cell), viewport.cell_size) == spot.tile
    assert detect_number(image, viewport.get_cell_centre(spot.cell), [51]) == number
    assert cards
    for name, gap in preview.gaps.items():
        fitting = [
            rotated
            for i in sorted(game.unseen)
            if (rotated := preview.lake.fit_tile(gap.cell, DECK[i]))
        ]
        x, y = viewport.get_cell_centre(gap.cell)
        if not fitting:
            assert name not in cards and has_reeds(image, (x, y - 20), viewport.cell_size)
            continue
        row = cards[name]
        assert detect_letter(image, (x, y), 51) == detect_letter(image, (84, row), 51) == name
        assert [detect_tile(image, (x, row), CARD_CELL_SIZE) for x in (222, 360)][
            : len(fitting)
        ] == fitting
        first = 304 + 138 * len(fitting)
        shown = [
            detect_lily(image, (first + 100 * n, row), 22) for n in range(len(gap.openable_lilies))
        ]
        assert shown == list(gap.openable_lilies)


def test_at_most_two_tiles_fit_a_gap():
    pairs = [(tile[side - 1], tile[side]) for tile in DECK for side in range(4)]
    assert max(map(pairs.count, pairs)) == 2


def test_draw_lettered_gaps_is_independent_of_pile_order():
    game = load_lesson_game(12)
    other = Game.replay(game.order[: game.dealt] + game.order[game.dealt :][::-1], game.moves)
    assert draw_lettered_gaps(other) == draw_lettered_gaps(game)


@pytest.mark.parametrize(
    "name", ["opening", "four-holes", "wide-frontier", "long-lake", "last-tile-wins"]
)
def test_preview_pictures_fit_size_and_height_limits(name):
    *_, game = (position for position in load_case_game(name).history() if not position.over)
    previews = [draw_move_preview(preview_move(game, move), 1) for move in game.legal[:3]]
    for picture in (draw_lettered_gaps(game), *previews):
        assert len(picture) <= 300_000
        assert decode_image(picture).height <= 1300
