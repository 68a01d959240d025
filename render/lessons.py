"""Draws the pictures for the help pages, and the lily emoji for buttons."""

from dataclasses import replace
from enum import IntEnum
from functools import cache
from importlib.resources import files
from io import BytesIO

from PIL import Image

from gentle_rain.game.gaps import find_gaps
from gentle_rain.game.lake import Lake
from gentle_rain.game.record import read_record
from gentle_rain.game.rules import Game, Place
from gentle_rain.game.tiles import DECK, Lily
from render import lake, tray
from render.art.lilies import get_floating_flower_image
from render.art.markers import get_arrow_sprite, paint_number
from render.art.tiles import paint_tile
from render.art.water import CANVAS_SIZE, create_rain_canvas
from render.camera import Box, Camera, Viewport
from render.light import Light
from render.picture import encode_jpeg, paint_picture
from render.postcard import paint_postcard

# How many moves have been played at each moment.
_FIRST_CHOICE_MOVE_COUNT = 1
_BEFORE_SQUARE_MOVE_COUNT = 2
_AFTER_SQUARE_MOVE_COUNT = 4
_THREE_OPEN_MOVE_COUNT = 14
_SIX_OPEN_MOVE_COUNT = 19

_BARREN_SQUARE = ((0, -1), (1, -1), (0, 0), (1, 0))
"""After `_SIX_OPEN_MOVE_COUNT` moves, all four colours round this square's hole are open."""


class Lesson(IntEnum):
    """The pictures in the bot's help pages.

    Each member's docstring describes its picture, as a source for the picture's alt text.
    """

    INVITATION = 0
    """A lake of twelve tiles in the rain, with a white, an orange and a blue blossom open."""
    FIRST_CHOICE = 1
    """Two tiles on the lake, a tile in hand, and the three numbered spots where it fits."""
    CLOSING_A_SQUARE = 2
    """Left, a golden spot would complete a square of four. Right, a white blossom has opened."""
    FULL_BLOOM = 3
    """The postcard of a lake at dusk with all eight blossoms open, and a score of 12."""
    GAPS = 4
    """Four tiles with two gaps. The left gap has a bud and needs blue and yellow, and an arrow
    leads to it from the two tiles that fit. The right needs orange twice, which no tile has, so
    reeds grow there."""
    TRAY = 5
    """The tray, numbered from the left: 1, the pile, with 15 tiles; 2, a discarded tile, crossed
    out; 3, the tile in hand; 4, the five colours that are not yet open."""
    BARREN = 6
    """A square of four tiles with an empty hole. The orange, blue, yellow and pink lilies round
    the hole are missing from the tray below: those blossoms have already opened."""


@cache
def draw_lesson(lesson: Lesson) -> bytes:
    """Return the help picture for `lesson` as a JPEG."""
    paint = {
        Lesson.INVITATION: _paint_invitation,
        Lesson.FIRST_CHOICE: lambda: paint_picture(load_lesson_game(_FIRST_CHOICE_MOVE_COUNT)),
        Lesson.CLOSING_A_SQUARE: _paint_square_lesson,
        Lesson.FULL_BLOOM: _paint_full_bloom_lesson,
        Lesson.GAPS: _paint_gaps_lesson,
        Lesson.TRAY: _paint_tray_lesson,
        Lesson.BARREN: _paint_barren_lesson,
    }[lesson]
    return encode_jpeg(paint())


def build_two_gap_game() -> Game:
    """Return a small example game for the help picture about gaps (empty cells between tiles).

    Exactly two remaining tiles fit one of its gaps, and no tile fits the other.
    """
    first = (2, 9, 0, 4, 6)
    order = (*first, *(index for index in range(len(DECK)) if index not in first))
    return Game.replay(order, map(Place, ((-1, 0), (-1, -1), (-2, 0))))


def load_lesson_game(move_count: int | None = None) -> Game:
    """Return the example game that the help pictures show, replayed from lessons.json.

    Only the first `move_count` moves are played, or all of them if `move_count` is None.
    """
    game = read_record(files("render").joinpath("lessons.json").read_text("utf-8"))
    return Game.replay(game.order, game.moves[:move_count])


def _paint_invitation() -> Image.Image:
    canvas = create_rain_canvas(720)
    game = load_lesson_game(_THREE_OPEN_MOVE_COUNT)
    lake.paint_lake(canvas, _fit_viewport(game, (20, 20, CANVAS_SIZE - 20, 700)), game.lake)
    return canvas


def _paint_square_lesson() -> Image.Image:
    canvas = create_rain_canvas(560)
    before, after = (
        load_lesson_game(_BEFORE_SQUARE_MOVE_COUNT),
        load_lesson_game(_AFTER_SQUARE_MOVE_COUNT),
    )
    lake.paint_turn(
        canvas, _fit_viewport(after, (40, 0, 430, 560)), before, None, only_glowing=True
    )
    get_arrow_sprite().paste_onto(canvas, (CANVAS_SIZE // 2, 280))
    lake.paint_lake(canvas, _fit_viewport(after, (530, 0, CANVAS_SIZE - 40, 560)), after.lake)
    return canvas


def _paint_full_bloom_lesson() -> Image.Image:
    game = load_lesson_game()
    return paint_postcard(game, Light.DUSK, 1, game.score)


def _paint_gaps_lesson() -> Image.Image:
    canvas = create_rain_canvas(600)
    game = build_two_gap_game()
    viewport = _fit_viewport(game, (350, 90, CANVAS_SIZE - 40, 560))
    promising, dead = find_gaps(game)
    _, y = viewport.get_cell_centre(promising.cell)
    for gap in promising, dead:
        lake.paint_gap_status(canvas, viewport, gap)
    lake.paint_lake(canvas, viewport, game.lake)
    fitting = filter(
        None,
        (
            game.lake.fit_tile(promising.cell, DECK[index])
            for index in sorted(promising.fitting_tiles)
        ),
    )
    for row_index, tile in enumerate(fitting):
        paint_tile(canvas, tile, (170, y + row_index * 180), 150)
    get_arrow_sprite().paste_onto(canvas, (304, y))
    return canvas


def _paint_tray_lesson() -> Image.Image:
    # This game has no discard, so its last tile is shown as a discard.
    game = load_lesson_game(_THREE_OPEN_MOVE_COUNT)
    canvas = _paint_tray_canvas(replace(game, just_discarded=game.order[-1:]), 270)
    colours_x = sum(x for x, _ in tray.COLOUR_CENTRES.values()) // len(tray.COLOUR_CENTRES)
    for number, x in enumerate(
        (tray.PILE_CENTRE[0], tray.DISCARD_CENTRE[0], tray.HAND_CENTRE[0], colours_x), 1
    ):
        paint_number(canvas, number, (x, 60), 184)
    return canvas


def _paint_barren_lesson() -> Image.Image:
    game = load_lesson_game(_SIX_OPEN_MOVE_COUNT)
    canvas = _paint_tray_canvas(game, 690)
    square = Lake(frozendict({cell: game.lake.tiles[cell] for cell in _BARREN_SQUARE}))
    (column, row), cell = _BARREN_SQUARE[0], 232  # closer than the camera ever comes
    viewport = Viewport(cell, (364 - column * cell, 158 - row * cell), (0, 0, CANVAS_SIZE, 548))
    lake.paint_lake(canvas, viewport, square)
    return canvas


def _paint_tray_canvas(game: Game, height: int) -> Image.Image:
    """Return the bottom `height` pixels of a turn's picture, with only water and the tray of
    `game`.

    The tray is the bar that shows the draw pile, the tile to place and the remaining colours.
    """
    canvas = tray.get_rain_backdrop().copy()
    tray.paint_tray(canvas, game)
    return canvas.crop((0, CANVAS_SIZE - height, CANVAS_SIZE, CANVAS_SIZE))


def _fit_viewport(game: Game, frame: Box) -> Viewport:
    return Camera.from_cells(game.lake.tiles, frame).viewports[0]


def draw_emoji(lily: Lily) -> bytes:
    """Return the flower of colour `lily` as a transparent 128×128 PNG, for a Discord emoji."""
    file = BytesIO()
    # The pad keeps blue and purple apart from a blurple button, and black from a grey one.
    get_floating_flower_image(lily).resize((128, 128), Image.Resampling.LANCZOS).save(file, "PNG")
    return file.getvalue()
