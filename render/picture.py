"""Draws the picture that the bot posts after every turn, and encodes any picture as a JPEG."""

import math
from collections.abc import Collection
from functools import cache, lru_cache, partial
from tempfile import TemporaryFile
from threading import get_native_id
from typing import IO

from PIL import Image

from gentle_rain.game.lake import Cell
from gentle_rain.game.rules import Game, Move
from gentle_rain.game.tiles import DECK, Lily
from gentle_rain.pond.models import Animal
from render import lake, tray
from render.art.lilies import get_blossom_image
from render.art.markers import Marker, apply_spotlight, get_marker_sprite
from render.art.tiles import get_face_sprite
from render.art.water import CANVAS_SIZE
from render.camera import CELL_SIZES, Box, Camera, compute_stable_camera
from render.light import Light
from render.postcard import get_postcard_camera, paint_postcard

__all__ = ["draw_lake"]

LAKE_FRAME: Box = (12, 10, CANVAS_SIZE - 12, tray.TOP - 4)


def draw_lake(
    game: Game,
    *,
    mark: Move | None = None,
    gap: Cell | None = None,
    recent: int = 1,
    show_score: bool = True,
    resting: bool = False,
    light: Light = Light.DAY,
    seed: int = 0,
    animals: Collection[Animal] = (),
) -> bytes:
    """Return the position `game` as a 960×960 JPEG. A finished game is drawn as a postcard.

    `mark` is a legal move to show as if it were played.

    `gap` is an empty cell that a hint refers to. The cell gets a dashed outline, and shows the
    lilies that a tile must match there after `mark`.

    `recent` is how many of the latest tiles get a ripple. It is ignored if `mark` is given.

    `show_score` is whether a finished game shows its score.

    `resting` draws a game that was ended early: a postcard without a score.

    `light` is a postcard's time of day, and `seed` arranges its pads, koi and petals. Neither
    affects the picture of a turn.

    `animals` are painted on a postcard's open water, and are ignored during a game.
    """
    if game.over or resting:
        score = game.score if show_score and not resting else None
        return encode_jpeg(paint_postcard(game, light, seed, score, animals))
    return encode_jpeg(paint_picture(game, mark=mark, gap=gap, recent=recent))


def paint_picture(
    game: Game, *, mark: Move | None = None, gap: Cell | None = None, recent: int = 1
) -> Image.Image:
    """Return the board and tray of the unfinished `game` as a 960×960 image, not yet encoded.

    `mark` is a legal move to show as if it were played. `gap` is an empty cell to outline for a
    hint. `recent` is how many of the latest tiles get a ripple, when there is no `mark`.
    """
    canvas, camera = tray.get_rain_backdrop().copy(), get_camera(game)
    if gap is not None and (gap in game.lake.tiles or not camera.contains_cell(gap)):
        gap = None
    paint_turn = partial(
        lake.paint_turn, game=game, mark=mark, gap=gap, recent=0 if mark else recent
    )
    lake.paint_viewports(canvas, camera, paint_turn)
    if mark is not None:
        gap_centres = [] if gap is None else [camera.find_viewport(gap).get_cell_centre(gap)]
        apply_spotlight(
            canvas, [camera.get_move_centre(mark), *gap_centres], camera.cell_size, tray.TOP
        )
    tray.paint_tray(canvas, game)
    return canvas


def encode_jpeg(image: Image.Image, quantization_scale: float = 1) -> bytes:
    """Return `image` as JPEG bytes. A higher `quantization_scale` gives a smaller, coarser file."""
    # Pillow releases the GIL only when encoding to a real file, which raises throughput by 20%.
    file = _get_scratch_file(get_native_id())
    file.seek(0)
    image.save(
        file, "JPEG", qtables=_build_quantization_tables(quantization_scale), subsampling="4:2:0"
    )
    size = file.tell()
    file.seek(0)
    return file.read(size)


@lru_cache(4)
def _get_scratch_file(thread_id: int) -> IO[bytes]:
    """Return the temporary file that the thread `thread_id` reuses for encoding JPEGs.

    Creating a new file for each picture would be 10% slower.
    """
    return TemporaryFile(buffering=0)


@cache
def _build_quantization_tables(quantization_scale: float) -> list[list[int]]:
    """Return the JPEG quantization tables [luma, chroma], each a list of 64 step sizes.

    The steps grow linearly with frequency, and are multiplied by `quantization_scale`.
    """
    # The standard tables are for photographs, and drop the fine colour that edges a red petal.
    return [
        [
            round((6 + slope * math.hypot(x, y)) * quantization_scale)
            for y in range(8)
            for x in range(8)
        ]
        for slope in (4.3, 3.4)
    ]


def get_camera(game: Game, *, resting: bool = False) -> Camera:
    """Return the camera (the mapping from board cells to pixels) for the picture of `game`.

    During play it leaves room for the possible moves. If the game is over, or `resting` (ended
    early), it fits only the placed tiles.
    """
    if game.over or resting:
        return get_postcard_camera(game.lake)
    return compute_stable_camera(game, LAKE_FRAME)


def warm_art_cache() -> None:
    """Paint and cache the images that all games share, so that the first turns are fast."""
    game = Game.start(range(len(DECK)))
    paint_picture(game)
    paint_postcard(game, Light.DAY, 0, None)
    for tile in DECK:
        get_face_sprite(tile, CELL_SIZES[0])
    for lily in Lily:
        get_blossom_image(lily)
    for kind in Marker:
        get_marker_sprite(kind, CELL_SIZES[0])
