"""The help pages' pictures show what the pages teach."""

from gentle_rain.game.gaps import find_gaps
from gentle_rain.game.tiles import DECK, Lily
from render import tray
from render.lessons import Lesson, build_two_gap_game, draw_lesson, load_lesson_game
from render.picture import get_camera
from tests.render.recognition import (
    decode_image,
    detect_hand_tile,
    detect_lily,
    detect_number,
    detect_score,
    detect_tile,
    detect_tray_colours,
    has_bud,
    has_reeds,
)


def test_invitation_lesson_shows_three_blossoms():
    image = decode_image(draw_lesson(Lesson.INVITATION))
    blossoms = [detect_lily(image, (x, 360), 30) for x in (405, 555, 705)]
    assert blossoms == [Lily.WHITE, Lily.ORANGE, Lily.BLUE]


def test_first_choice_lesson_shows_hand_and_three_spots():
    image, game = decode_image(draw_lesson(Lesson.FIRST_CHOICE)), load_lesson_game(1)
    viewport = get_camera(game).viewports[0]
    assert detect_hand_tile(image) == game.hand
    assert [detect_number(image, viewport.get_cell_centre(s.cell), [45]) for s in game.spots] == [
        1,
        2,
        3,
    ]


def test_square_lesson_shows_spot_then_blossom():
    image = decode_image(draw_lesson(Lesson.CLOSING_A_SQUARE))
    assert detect_number(image, (327, 372), [45]) == 3
    assert detect_lily(image, (235, 280), 30) is not Lily.WHITE
    assert detect_lily(image, (725, 280), 30) is Lily.WHITE


def test_full_bloom_lesson_scores_eight_blossoms_and_four_tiles():
    assert (load_lesson_game().all_bloomed, load_lesson_game().pile) == (True, 4)
    assert detect_score(decode_image(draw_lesson(Lesson.FULL_BLOOM))) == 12


def test_lessons_are_distinct():
    assert len({draw_lesson(lesson) for lesson in Lesson}) == len(Lesson)


def test_gaps_lesson_shows_fitting_tiles_bud_and_reeds():
    image, game = decode_image(draw_lesson(Lesson.GAPS)), build_two_gap_game()
    promising, dead = find_gaps(game)
    assert [lily for _, lily in promising.required_lilies] == [Lily.BLUE, Lily.YELLOW]
    assert [lily for _, lily in dead.required_lilies] == [Lily.ORANGE, Lily.ORANGE]
    shown = [detect_tile(image, (170, y), 150) for y in (233, 413)]
    assert shown == [
        game.lake.fit_tile(promising.cell, DECK[index]) for index in sorted(promising.fitting_tiles)
    ]
    assert [has_bud(image, (x, 233), 184) for x in (451, 819)] == [True, False]
    assert has_reeds(image, (819, 233), 184)


def test_tray_lesson_numbers_four_parts_from_left():
    image = decode_image(draw_lesson(Lesson.TRAY))
    assert [detect_number(image, (x, 60), [51]) for x in (62, 174, 306, 677)] == [1, 2, 3, 4]
    crop_top = 960 - image.height
    assert (
        detect_number(
            image, (tray.PILE_CENTRE[0], tray.PILE_CENTRE[1] - crop_top), [tray.PILE_DIGIT_HEIGHT]
        )
        == 15
    )
    assert (
        detect_tile(
            image,
            (tray.DISCARD_CENTRE[0], tray.DISCARD_CENTRE[1] - crop_top),
            tray.DISCARD_CELL_SIZE,
        )
        in DECK
    )
    assert set(Lily) - set(detect_tray_colours(image, crop_top)) == {
        Lily.ORANGE,
        Lily.BLUE,
        Lily.WHITE,
    }


def test_barren_lesson_has_no_surrounding_lily_on_tray():
    image = decode_image(draw_lesson(Lesson.BARREN))
    centres = (480, 158), (596, 274), (480, 390), (364, 274)
    ring = [detect_lily(image, centre, 32, direction=(-0.7, -0.7)) for centre in centres]
    assert ring == [Lily.ORANGE, Lily.BLUE, Lily.YELLOW, Lily.PINK]
    assert detect_tray_colours(image, 960 - image.height) == [Lily.RED, Lily.BLACK]
