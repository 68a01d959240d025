"""What the picture of a game shows."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from gentle_rain.game.gaps import find_gaps
from gentle_rain.game.lake import SIDE_OFFSETS
from gentle_rain.game.rules import Bloom, Place
from gentle_rain.game.tiles import DECK, Lily
from render import tray
from render.lessons import load_lesson_game
from render.move_preview import draw_lettered_gaps
from render.picture import draw_lake, encode_jpeg, get_camera, paint_picture, warm_art_cache
from tests.cases import CASES, load_case_game
from tests.render.recognition import (
    crop_pixels,
    decode_image,
    detect_hand_tile,
    detect_lily,
    detect_number,
    detect_score,
    detect_tile,
    detect_tray_colours,
    find_postcard_lilies,
    has_bud,
    has_reeds,
    has_ripple,
    measure_brightness,
)
from tests.render.samples import build_finished_game, build_mid_game, build_tall_game

BADGE_HEIGHTS = range(22, 54, 2)
GAMES = {"mid-game": build_mid_game(), "tall": build_tall_game()} | {
    name: load_case_game(name) for name in CASES
}


def get_cell_centre(game, cell, **options):
    return get_camera(game, **options).find_viewport(cell).get_cell_centre(cell)


def get_hole_centre(game, hole):
    return get_camera(game).find_viewport(hole).get_hole_centre(hole)


def is_golden(image, centre, cell_size):
    """Return whether the move marker at the pixel `centre` of `image` has a gold background."""
    red, _, blue = crop_pixels(
        image, (centre[0] + cell_size * 0.17, centre[1] + cell_size * 0.17), 2
    ).mean((0, 1))
    return red > blue + 60


@pytest.mark.parametrize("name", ["discard", "two-discards", "mid-game", "long-lake", "tall"])
def test_draw_lake_shows_rotated_tiles(name):
    game = GAMES[name]
    image, cell = decode_image(draw_lake(game)), get_camera(game).cell_size
    assert any(tile not in DECK for tile in game.lake.tiles.values())
    # This includes the tiles around blossoms, which must hide no lily.
    assert {
        at: detect_tile(image, get_cell_centre(game, at), cell) for at in game.lake.tiles
    } == game.lake.tiles


@pytest.mark.parametrize("name", ["opening", "mid-game", "wide-frontier", "long-lake", "tall"])
@pytest.mark.parametrize("width", [960, 350])
def test_spot_numbers_are_legible(name, width):
    game = GAMES[name]
    image = decode_image(draw_lake(game)).resize((width, width), Image.Resampling.LANCZOS)
    numbers = [
        detect_number(image, get_cell_centre(game, s.cell), BADGE_HEIGHTS, width / 960)
        for s in game.spots
    ]
    assert numbers == list(range(1, len(game.spots) + 1))


def test_only_scoring_spots_glow():
    game = build_mid_game()
    image, cell = decode_image(draw_lake(game)), get_camera(game).cell_size
    glowing = [is_golden(image, get_cell_centre(game, spot.cell), cell) for spot in game.spots]
    assert glowing == [bool(spot.holes) for spot in game.spots]


def test_last_placed_tile_has_ripple():
    game = build_mid_game()
    image, cell = decode_image(draw_lake(game)), get_camera(game).cell_size
    marked = [at for at in game.lake.tiles if has_ripple(image, get_cell_centre(game, at), cell)]
    assert marked == [game.last_placed]


@pytest.mark.parametrize("recent", [0, 3, 11, 40])
def test_recent_tiles_have_ripples(recent):
    game = load_lesson_game(22)
    image, cell = decode_image(draw_lake(game, recent=recent)), get_camera(game).cell_size
    centres = {at: get_cell_centre(game, at) for at in reversed(game.lake.tiles)}
    marked = [at for at, centre in centres.items() if has_ripple(image, centre, cell)]
    assert marked == list(centres)[:-1][:recent]  # nobody laid the first tile


def test_square_outline_shows_only_before_first_blossom():
    seen = set()
    for game in load_lesson_game().history():
        for spot in (spot for spot in game.spots if len(spot.holes) == 1):
            centre, hole = get_cell_centre(game, spot.cell), get_hole_centre(game, spot.holes[0])
            # On the outline, beside the spot's outer corner.
            point = np.add(hole, np.subtract(centre, hole) * (2.04, 1.6))
            red, _, blue = crop_pixels(decode_image(draw_lake(game)), point, 1).mean((0, 1))
            assert (red > blue + 20) == (not game.lake.blossoms)
            seen.add(bool(game.lake.blossoms))
    assert seen == {True, False}


@pytest.mark.parametrize("width", [960, 300])
def test_buds_mark_only_promising_gaps_that_are_not_spots(width):
    seen = set()
    for game in [turn for turn in load_lesson_game().history() if turn.hand][4::2]:
        image = decode_image(draw_lake(game)).resize((width, width), Image.Resampling.LANCZOS)
        image, cell = image.resize((960, 960)), get_camera(game).cell_size
        for gap in find_gaps(game):
            is_shown = has_bud(image, get_cell_centre(game, gap.cell), cell)
            assert is_shown == (gap.promising and not gap.hand_fits)
            seen.add((gap.hand_fits, gap.promising))
    assert len(seen) == 4


def test_holes_show_blossom_or_water():
    *_, game = (turn for turn in load_case_game("last-tile-wins").history() if turn.hand)
    image, cell = decode_image(draw_lake(game)), get_camera(game).cell_size
    for hole, lily in game.lake.blossoms.items():
        assert detect_lily(image, get_hole_centre(game, hole), cell * 0.2) is lily
    empty = set(game.lake.holes) - set(game.lake.blossoms)
    assert empty
    for hole in empty:
        red, green, _ = crop_pixels(image, get_hole_centre(game, hole), cell * 0.08).mean((0, 1))
        assert red < 110 and green < 160


def test_due_holes_are_numbered_in_order():
    game = load_case_game("four-holes")
    image = decode_image(draw_lake(game))
    assert [detect_number(image, get_hole_centre(game, h), BADGE_HEIGHTS) for h in game.due] == [
        1,
        2,
        3,
        4,
    ]


@pytest.mark.parametrize("name", ["opening", "mid-game", "discard"])
def test_tray_shows_hand_pile_and_unopened_colours(name):
    game = GAMES[name]
    image = decode_image(draw_lake(game))
    assert detect_hand_tile(image) == game.hand
    assert detect_number(image, tray.PILE_CENTRE, [tray.PILE_DIGIT_HEIGHT]) == game.pile
    assert detect_tray_colours(image) == [
        lily for lily in Lily if lily in game.lake.unopened_lilies
    ]


def test_tray_emphasises_unopened_lilies():
    for game in build_finished_game(3).history():
        if not game.over and len(game.lake.blossoms) == 4:
            break
    image, baseline = decode_image(draw_lake(game)), tray.get_rain_backdrop().copy()
    tray.paint_tray(baseline, load_lesson_game())  # a full bloom, so every slot is empty
    contrast = {
        lily: np.abs(crop_pixels(image, at, 32) - crop_pixels(baseline, at, 32)).mean()
        for lily, at in tray.COLOUR_CENTRES.items()
    }
    unopened_contrasts = [contrast.pop(lily) for lily in game.lake.unopened_lilies]
    assert min(unopened_contrasts) > 1.5 * max(contrast.values())


def test_mark_leaves_tray_unchanged():
    game = build_mid_game()
    jetty = (0, tray.TOP, 960, 960)
    hinted = paint_picture(game, mark=game.legal[0])
    assert hinted.crop(jetty) == paint_picture(game).crop(jetty)


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_late_game_spots_are_legible_at_phone_size(seed):
    game = [turn for turn in build_finished_game(seed).history() if turn.hand][-3]
    phone = decode_image(draw_lake(game)).resize((300, 300), Image.Resampling.LANCZOS)
    enlarged, cell = phone.resize((960, 960), Image.Resampling.BICUBIC), get_camera(game).cell_size
    assert cell <= 108
    for spot in game.spots:
        centre = get_cell_centre(game, spot.cell)
        assert detect_number(phone, centre, BADGE_HEIGHTS, 300 / 960) == spot.number
        for side, lily in game.lake.get_required_lilies(spot.cell):
            neighbour = np.add(centre, np.multiply(SIDE_OFFSETS[side], cell))
            assert detect_tile(enlarged, neighbour, cell)[(side + 2) % 4] is lily


def test_reeds_mark_dead_gaps_only_in_look_closer():
    game = load_lesson_game(22)
    turn, closer = decode_image(draw_lake(game)), decode_image(draw_lettered_gaps(game))
    cell, spots = get_camera(game).cell_size, {spot.cell for spot in game.spots}
    empty = [gap for gap in find_gaps(game) if gap.cell not in spots]
    assert {gap.dead for gap in empty} == {True, False}
    for gap in empty:
        centre = get_cell_centre(game, gap.cell)
        if not gap.promising:  # otherwise it has a letter, and lilies on green pads
            assert has_reeds(closer, centre, cell) == gap.dead
        assert not has_reeds(turn, centre, cell) or has_bud(turn, centre, cell)


def test_hint_gap_shows_required_lilies():
    game = load_lesson_game(1)
    move, gap = Place((0, 1)), (1, 1)
    image = decode_image(draw_lake(game, mark=move, gap=gap))
    required_lilies = dict(game.play(move).lake.get_required_lilies(gap))
    seen = detect_tile(image, get_cell_centre(game, gap), get_camera(game).cell_size)
    assert len(required_lilies) == 2
    assert {side: seen[side] for side in required_lilies} == required_lilies


@pytest.mark.parametrize("gap", [(0, 0), (40, 40)])
def test_hint_gap_is_ignored_on_tile_or_outside_frame(gap):
    game = load_lesson_game(1)
    assert draw_lake(game, mark=game.legal[0], gap=gap) == draw_lake(game, mark=game.legal[0])


def test_tray_shows_discard_for_one_turn():
    game = load_case_game("discard")
    discarded = DECK[game.just_discarded[0]]
    assert (
        detect_tile(decode_image(draw_lake(game)), tray.DISCARD_CENTRE, tray.DISCARD_CELL_SIZE)
        == discarded
    )
    later = decode_image(draw_lake(game.play(game.legal[0])))
    assert detect_tile(later, tray.DISCARD_CENTRE, tray.DISCARD_CELL_SIZE) != discarded


def test_marked_spot_is_solid_and_rest_is_dimmed():
    game = load_case_game("opening")
    spot, other = game.spots[1:3]
    plain, marked = (
        decode_image(draw_lake(game)),
        decode_image(draw_lake(game, mark=Place(spot.cell))),
    )
    centre, other_centre = get_cell_centre(game, spot.cell), get_cell_centre(game, other.cell)
    assert detect_tile(marked, centre, get_camera(game).cell_size) == spot.tile
    assert detect_number(marked, centre, BADGE_HEIGHTS) == spot.number
    assert measure_brightness(marked, centre, 100) > measure_brightness(plain, centre, 100) * 1.15
    assert (
        measure_brightness(marked, other_centre, 100)
        < measure_brightness(plain, other_centre, 100) * 0.8
    )


def test_marked_bloom_shows_in_its_hole():
    game = load_case_game("four-holes")
    hole = game.due[2]
    for lily in game.lake.get_offered_lilies(hole):
        image = decode_image(draw_lake(game, mark=Bloom(hole, lily)))
        assert (
            detect_lily(image, get_hole_centre(game, hole), get_camera(game).cell_size * 0.2)
            is lily
        )


@pytest.mark.parametrize("name", ["eighth-with-holes-left", "rain-ends"])
def test_ending_shows_score_unless_disabled(name):
    game = load_case_game(name)
    assert detect_score(decode_image(draw_lake(game))) == game.score
    assert detect_score(decode_image(draw_lake(game, show_score=False))) is None


def test_resting_lake_has_its_lilies_and_no_spots_hand_or_score():
    game = load_case_game("opening")
    image = decode_image(draw_lake(game, resting=True))
    viewport = get_camera(game, resting=True).viewports[0]
    assert find_postcard_lilies(image, game.lake) == game.lake.tiles
    for spot in game.spots:
        assert detect_number(image, viewport.get_cell_centre(spot.cell), BADGE_HEIGHTS) is None
    assert detect_hand_tile(image) != game.hand
    assert detect_score(image) is None


@pytest.mark.parametrize("name", ["opening", "wide-frontier", "long-lake", "tall", "perfect-21"])
def test_draw_lake_has_fixed_dimensions_and_at_most_300_kb(name):
    game = GAMES[name]
    pictures = [draw_lake(game), draw_lake(game, resting=True)]
    pictures += [draw_lake(game, mark=move) for move in game.legal[-1:]]
    assert {decode_image(picture).size for picture in pictures} == {(960, 960)}
    assert max(map(len, pictures)) <= 300_000


def test_encode_jpeg_is_under_two_thirds_of_standard_jpeg():
    image, ordinary = paint_picture(GAMES["mid-game"]), BytesIO()
    image.save(ordinary, "JPEG", quality=84, subsampling="4:4:4")
    assert len(encode_jpeg(image)) < ordinary.tell() * 2 / 3


def test_warm_art_cache_changes_no_picture():
    before = draw_lake(GAMES["opening"])
    warm_art_cache()
    assert draw_lake(GAMES["opening"]) == before


def test_draw_lake_is_thread_safe():
    games = list(build_finished_game(3).history())[::4]
    with ThreadPoolExecutor(2) as pool:
        concurrent_pictures = list(pool.map(draw_lake, games))
    assert concurrent_pictures == [draw_lake(game) for game in games]


NO_FONTS_SCRIPT = """
import sys
from PIL import ImageFont

from_memory = ImageFont.core.getfont

def getfont(path, *args, **kwargs):
    if path:
        raise OSError("this host has no fonts")
    return from_memory(path, *args, **kwargs)

ImageFont.core.getfont = getfont

from render.picture import draw_lake
from tests.cases import load_case_game

sys.stdout.buffer.write(draw_lake(load_case_game("wide-frontier")))
"""


def test_draw_lake_needs_no_system_fonts(pytestconfig, tmp_path):
    empty_font_paths = dict.fromkeys(
        ("XDG_DATA_DIRS", "XDG_DATA_HOME", "FONTCONFIG_PATH"), str(tmp_path)
    )
    result = subprocess.run(
        [sys.executable, "-c", NO_FONTS_SCRIPT],
        cwd=pytestconfig.rootpath,
        env=os.environ | empty_font_paths,
        capture_output=True,
        check=True,
    )
    assert result.stdout == draw_lake(load_case_game("wide-frontier"))
