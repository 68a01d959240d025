"""Fitting a lake into the frame, and keeping the camera still through a game."""

from itertools import pairwise, product
from statistics import fmean, median

import pytest

from gentle_rain.game.players import create_greedy_player, create_random_player
from gentle_rain.game.rules import Game
from render.camera import MAX_CENTRED_TILES, Camera
from render.picture import LAKE_FRAME, get_camera
from render.postcard import POSTCARD_FRAME
from tests.cases import load_case_game
from tests.render.samples import build_finished_game, build_tall_game

GAMES = [
    build_finished_game(seed, (create_greedy_player, create_random_player)[seed % 2])
    for seed in range(20)
]


def build_cell_block(width, height):
    return list(product(range(-3, width - 3), range(-5, height - 5)))


# 27 tiles and the spots round them span at most 32 cells in the two directions together.
@pytest.mark.parametrize(
    "span",
    [(1, 1), (29, 1), (29, 3), (3, 29), (24, 8), (8, 24), (20, 12), (12, 20), (16, 16)],
    ids=str,
)
def test_camera_fits_any_span_and_shows_each_cell_once(span):
    left, top, right, bottom = LAKE_FRAME
    cells = build_cell_block(*span)
    camera = Camera.from_cells(cells, LAKE_FRAME)
    assert camera.cell_size >= 36
    for cell in cells:
        (viewport,) = (viewport for viewport in camera.viewports if viewport.contains_cell(cell))
        x, y = viewport.get_cell_centre(cell)
        half = camera.cell_size / 2
        assert left <= x - half and x + half <= right
        assert top <= y - half and y + half <= bottom


def test_viewport_maps_east_to_right_and_south_to_down():
    (viewport,) = Camera.from_cells(build_cell_block(6, 6), LAKE_FRAME).viewports
    x, y = viewport.get_cell_centre((0, 0))
    assert viewport.get_cell_centre((1, -2)) == (x + viewport.cell_size, y - 2 * viewport.cell_size)
    assert viewport.get_hole_centre((0, 0)) == (
        x + viewport.cell_size / 2,
        y + viewport.cell_size / 2,
    )


@pytest.mark.parametrize(("span", "viewport_count"), [((13, 13), 1), ((28, 3), 3), ((3, 28), 3)])
def test_camera_splits_only_very_long_lake(span, viewport_count):
    camera = Camera.from_cells(build_cell_block(*span), LAKE_FRAME)
    assert len(camera.viewports) == viewport_count
    assert camera.cell_size >= 56


@pytest.fixture(params=range(4))
def game(request):
    return GAMES[request.param]


def list_visible_cells(game):
    return [*game.lake.tiles, *(spot.cell for spot in game.spots)]


@pytest.mark.parametrize(
    "game",
    [*GAMES[:2], build_tall_game(), load_case_game("long-lake"), load_case_game("wide-frontier")],
)
def test_camera_keeps_tiles_and_spots_in_frame(game):
    for position in game.history():
        left, top, right, bottom = POSTCARD_FRAME if position.over else LAKE_FRAME
        camera = get_camera(position)
        half = camera.cell_size / 2
        for cell in list_visible_cells(position):
            x, y = camera.find_viewport(cell).get_cell_centre(cell)
            assert left + half <= x <= right - half and top + half <= y <= bottom - half


def test_median_cell_size_at_20_tiles_is_at_least_100():
    positions = [
        turn
        for game in GAMES[::2]
        for turn in game.history()
        if len(turn.lake.tiles) == 20 and turn.hand
    ]
    assert median(get_camera(turn).cell_size for turn in positions) >= 100


def test_camera_moves_on_at_most_45_percent_of_turns_and_keeps_tiles_large():
    turns = [[position for position in game.history() if not position.due] for game in GAMES]
    later = [pair for game in turns for pair in pairwise(game[MAX_CENTRED_TILES - 1 :])]
    assert fmean(get_camera(a) != get_camera(b) for a, b in later) <= 0.45
    size_ratios = [
        get_camera(turn).cell_size
        / Camera.from_cells(list_visible_cells(turn), LAKE_FRAME).cell_size
        for game in turns
        for turn in game
    ]
    assert fmean(size_ratios) > 0.95


def test_camera_centres_first_tiles(game):
    left, top, right, bottom = LAKE_FRAME
    for position in list(game.history())[:MAX_CENTRED_TILES]:
        [viewport] = get_camera(position).viewports
        xs, ys = zip(*map(viewport.get_cell_centre, position.lake.tiles), strict=True)
        assert (min(xs) + max(xs), min(ys) + max(ys)) == (left + right, top + bottom)


def test_camera_moves_only_when_a_cell_would_leave_frame(game):
    grown = (
        position for position in game.history() if len(position.lake.tiles) >= MAX_CENTRED_TILES
    )
    for before, after in pairwise(grown):
        if not after.over and all(map(get_camera(before).contains_cell, list_visible_cells(after))):
            assert get_camera(after) == get_camera(before)


def test_camera_is_independent_of_pile_order():
    for game in GAMES[0].history():
        order = game.order[: game.dealt] + game.order[game.dealt :][::-1]
        assert get_camera(Game.replay(order, game.moves)) == get_camera(game)
