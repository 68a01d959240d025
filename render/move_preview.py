"""Draws the pictures for the Look closer and Tiles screens."""

from functools import partial

from PIL import Image

from gentle_rain.game.gaps import Gap, get_gaps_by_letter
from gentle_rain.game.lake import Cell
from gentle_rain.game.move_preview import MovePreview
from gentle_rain.game.rules import Game, Place
from gentle_rain.game.tiles import DECK, Lily
from render import lake, tray
from render.art import jetty
from render.art.lilies import get_blossom_sprite, get_floating_flower_sprite
from render.art.markers import (
    apply_spotlight,
    get_arrow_sprite,
    get_reeds_sprite,
    paint_gap,
    paint_letter,
    paint_number,
)
from render.art.sprites import Pixel, cache_art
from render.art.tiles import paint_tile
from render.art.water import CANVAS_SIZE, create_rain_canvas
from render.camera import Camera, Viewport
from render.picture import encode_jpeg, get_camera, paint_picture

CARD_CELL_SIZE = 126
_CARD_SIZE = (928, 148)
_CARD_PITCH = 160
_MARGIN = 12
_MIN_WATER_HEIGHT = 600
"""Enough for a tile and the cells around it to be large."""


def draw_lettered_gaps(game: Game) -> bytes:
    """Return the turn's picture for `game` as a JPEG, with its gaps (empty cells by tiles)
    labelled.

    A gap gets a letter if a later tile could open a blossom there and the current tile does not fit
    it. A gap gets reeds if no remaining tile fits it.
    """
    canvas, camera = paint_picture(game), get_camera(game)
    for letter, gap in get_gaps_by_letter(game).items():
        if gap.promising and not gap.hand_fits:
            _paint_gap(canvas, camera.find_viewport(gap.cell), letter, gap)
        elif gap.dead:
            lake.paint_gap_status(canvas, camera.find_viewport(gap.cell), gap)
    return encode_jpeg(canvas)


def draw_move_preview(preview: MovePreview, number: int | None) -> bytes:
    """Return a close-up JPEG of the board as it would be after the move in `preview`.

    The move is outlined in white. If it places a tile, the tile is labelled with `number`, the
    number on the move's button. Each gap (an empty cell beside tiles) that the move creates or
    changes gets a letter. Below the board, each gap that can be filled has a card, which shows the
    remaining tiles that fit it and the blossoms that they could open.
    """
    camera, jetty_top, cards = compute_preview_layout(preview)
    canvas = Image.new("RGB", (CANVAS_SIZE, jetty_top + _measure_cards_height(len(cards))))
    canvas.paste(tray.get_rain_backdrop())
    lake.paint_viewports(canvas, camera, partial(_paint_lake, preview=preview, number=number))
    spotlight_centres = [
        camera.find_viewport(cell).get_cell_centre(cell) for cell in _list_focus_cells(preview)
    ]
    apply_spotlight(canvas, spotlight_centres, camera.cell_size, jetty_top)
    for top in range(jetty_top, canvas.height, _get_planks_image().height):
        canvas.paste(_get_planks_image(), (0, top))
    for letter, y in cards.items():
        _paint_card(canvas, preview, letter, preview.gaps[letter], y)
    return encode_jpeg(canvas)


def compute_preview_layout(preview: MovePreview) -> tuple[Camera, int, dict[str, int]]:
    """Return the layout of the close-up picture of `preview`, as (camera, jetty top, cards).

    The camera maps cells to pixels. The jetty top is the y where the wooden area below the board
    starts. Cards maps the letter of each fillable empty cell to the y of the centre of its
    information card.
    """
    letters = [letter for letter, gap in preview.gaps.items() if not gap.dead]
    jetty_top = max(_MIN_WATER_HEIGHT, tray.TOP - _measure_cards_height(len(letters)))
    x, y = preview.move.cell if isinstance(preview.move, Place) else preview.move.hole
    top = (jetty_top - _MIN_WATER_HEIGHT) // 2
    corner_cells = (x - 1, y - 1) if isinstance(preview.move, Place) else (x, y), (x + 1, y + 1)
    camera = Camera.from_cells(
        (*corner_cells, *_list_focus_cells(preview)),
        (16, top + 16, CANVAS_SIZE - 16, top + _MIN_WATER_HEIGHT - 16),
    )
    first_card_y = jetty_top + _MARGIN + _CARD_PITCH // 2
    return (
        camera,
        jetty_top,
        {letter: first_card_y + row * _CARD_PITCH for row, letter in enumerate(letters)},
    )


def _measure_cards_height(card_count: int) -> int:
    return card_count * _CARD_PITCH + 2 * _MARGIN if card_count else 0


def _list_focus_cells(preview: MovePreview) -> list[Cell]:
    """Return the cells that the close-up picture of `preview` must show.

    These are the placed tile's cell (or the four cells around a blossom), and the empty cells that
    the move affects.
    """
    if isinstance(preview.move, Place):
        move_cells = [preview.move.cell]
    else:
        x, y = preview.move.hole
        move_cells = [(x + dx, y + dy) for dx in (0, 1) for dy in (0, 1)]
    return [*move_cells, *(gap.cell for gap in preview.gaps.values())]


def _paint_lake(
    canvas: Image.Image, viewport: Viewport, preview: MovePreview, number: int | None
) -> None:
    for letter, gap in preview.gaps.items():
        _paint_gap(canvas, viewport, letter, gap)
    lake.paint_move(canvas, viewport, preview.lake, preview.move, preview.due)
    if number and isinstance(preview.move, Place):
        paint_number(
            canvas,
            number,
            viewport.get_cell_centre(preview.move.cell),
            viewport.cell_size,
        )


def _paint_gap(canvas: Image.Image, viewport: Viewport, letter: str, gap: Gap) -> None:
    cell_size, (x, y) = viewport.cell_size, viewport.get_cell_centre(gap.cell)
    paint_gap(canvas, gap.required_lilies, (x, y), cell_size)
    if gap.dead:
        get_reeds_sprite(cell_size).paste_onto(canvas, (x, y))
        # Lower and smaller, so that the reeds show.
        paint_letter(canvas, letter, (x, y + cell_size // 5), cell_size * 2 // 3)
    else:
        paint_letter(canvas, letter, (x, y), cell_size)


def _paint_card(canvas: Image.Image, preview: MovePreview, letter: str, gap: Gap, y: int) -> None:
    jetty.get_panel_sprite(*_CARD_SIZE, "#1b3e4e").paste_onto(canvas, (CANVAS_SIZE // 2, y))
    paint_letter(canvas, letter, (84, y), 184)
    x = 84
    for index in sorted(gap.fitting_tiles):  # at most two tiles of the deck fit any gap
        x += 138
        rotated = preview.lake.fit_tile(gap.cell, DECK[index])
        assert rotated is not None
        paint_tile(canvas, rotated, (x, y), CARD_CELL_SIZE)
    if gap.openable_lilies:
        get_arrow_sprite().paste_onto(canvas, (x + 116, y))
    cell_size, left, pitch = (
        (108, x + 220, 100) if len(gap.openable_lilies) <= 4 else (62, x + 188, 52)
    )
    for lily_index, lily in enumerate(gap.openable_lilies):
        get_blossom_sprite(lily, cell_size).paste_onto(canvas, (left + lily_index * pitch, y))


@cache_art
def _get_planks_image() -> Image.Image:
    canvas = Image.new("RGB", (CANVAS_SIZE, 2 * _CARD_PITCH))
    jetty.paint_planks(canvas, 0, plank_count=2)
    return canvas


# Each grid is (maximum tile count, column count, cell size).
_GRIDS = ((4, 2, 232), (9, 3, 232), (16, 4, 184), (25, 5, 150), (len(DECK), 6, 126))


def draw_unseen_tiles(tiles: frozenset[int]) -> bytes:
    """Return a JPEG that shows `tiles`, the deck indexes of the tiles not yet drawn, in a grid.

    The tiles are sorted by index, so the picture does not reveal the order of the draw pile.
    """
    canvas = create_rain_canvas(CANVAS_SIZE)
    cell_size, centres = compute_tile_grid(len(tiles))
    for index, centre in zip(sorted(tiles), centres, strict=True):
        paint_tile(canvas, DECK[index], centre, cell_size)
    if not tiles:
        get_floating_flower_sprite(Lily.WHITE, 150).paste_onto(
            canvas, (CANVAS_SIZE // 2, CANVAS_SIZE // 2)
        )
    return encode_jpeg(canvas)


def compute_tile_grid(count: int) -> tuple[int, list[Pixel]]:
    """Return (tile width, list of tile centres), in pixels, for a grid of `count` tiles.

    The tiles are spaced apart, so that the grid is not mistaken for a game board.
    """
    columns, cell_size = next(
        (columns, cell_size) for max_count, columns, cell_size in _GRIDS if count <= max_count
    )
    columns = max(1, min(columns, count))
    pitch = cell_size * 62 // 50
    left = (CANVAS_SIZE - (columns - 1) * pitch) // 2
    top = (CANVAS_SIZE - (count - 1) // columns * pitch) // 2
    return cell_size, [
        (left + i % columns * pitch, top + i // columns * pitch) for i in range(count)
    ]
