"""Draws the time-lapse: an animation of a whole game, move by move."""

import math
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from io import BytesIO

from PIL import Image, ImageChops, WebPImagePlugin

from gentle_rain.game.rules import Bloom, Game, Move
from gentle_rain.pond.models import Animal
from render import lake, tray
from render.art.lilies import get_blossom_image
from render.art.primitives import fade_image
from render.art.sprites import MAX_POND_CACHE_BYTES, Sprite, cache_art, cache_pond_art
from render.art.water import CANVAS_SIZE, get_rain_rings_image
from render.camera import Camera
from render.light import Light
from render.picture import LAKE_FRAME, draw_lake

__all__ = ["draw_timelapse"]

SUFFIX = ".webp"
"""Discord animates WebP attachments, and a GIF's 256 colours would band the water."""
_FORMAT = WebPImagePlugin.WebPImageFile.format
"""Importing this one plugin keeps Pillow from importing all of them when it saves."""

WIDTH = 720
_SCALE = WIDTH / CANVAS_SIZE
_STRIP_HEIGHT = CANVAS_SIZE // 8
_ART_CACHE_BYTES = 6_000_000
"""Enough for the one size of tile in a time-lapse. With less, sprites are painted repeatedly."""
# Milliseconds for each frame of a move. In the last frame the move is complete.
_TILE_FRAME_DURATIONS_MS = (70, 70, 70, 130)
_BLOSSOM_FRAME_DURATIONS_MS = (70, 70, 70, 70, 280)


def draw_timelapse(
    game: Game,
    *,
    show_score: bool = True,
    light: Light = Light.DAY,
    seed: int = 0,
    animals: Collection[Animal] = (),
) -> bytes:
    """Return the moves of `game` as a looping 720×720 WebP. The game need not be over.

    `show_score` is whether the last frame of a finished game shows the score.
    That frame is the postcard, whose `light`, `seed` and `animals` are those of `draw_lake`.
    """
    postcard = draw_lake(
        game, show_score=show_score, resting=not game.over, light=light, seed=seed, animals=animals
    )
    return _encode_animation(game, postcard)


def draw_timelapse_low_memory(game: Game, postcard: bytes) -> bytes:
    """Empty the process's art caches, then return the time-lapse of `game` as a WebP.

    The time-lapse ends on `postcard`, a JPEG from `draw_lake`, so this process paints none of a
    postcard's art. One cache stays small, so call this only in a process that draws nothing else.
    """
    cache_art.reset(_ART_CACHE_BYTES)
    cache_pond_art.reset(MAX_POND_CACHE_BYTES)
    return _encode_animation(game, postcard)


def _encode_animation(game: Game, postcard: bytes) -> bytes:
    move_durations = [*_get_frame_durations(move) for move in game.moves]
    durations = [1200, 90, 500, *move_durations, 110, 110, 2400]
    # Pillow seeks the frames in order, so one image serves for all. Together they would be 300 MB.
    frame = Image.new("RGB", (WIDTH, WIDTH))
    frame_iterator = _paint_frames(frame, game, postcard)
    vars(frame).update(n_frames=len(durations), seek=lambda _: next(frame_iterator, None))
    file = BytesIO()
    # No key frames, so that each frame holds only what changed.
    frame.save(
        file, _FORMAT, save_all=True, duration=durations, quality=82, method=0, kmin=0, kmax=0
    )
    return file.getvalue()


def get_timelapse_camera(game: Game) -> Camera:
    """Return the camera of the frames that show moves, fitted to the final lake of `game`."""
    return Camera.from_cells(game.lake.tiles, LAKE_FRAME)


def _get_frame_durations(move: Move) -> tuple[int, ...]:
    return _BLOSSOM_FRAME_DURATIONS_MS if isinstance(move, Bloom) else _TILE_FRAME_DURATIONS_MS


def _paint_frames(frame: Image.Image, game: Game, postcard: bytes) -> Iterator[None]:
    """Paint each frame of the animation into `frame`, yielding after each."""
    camera = get_timelapse_camera(game)
    stills = _paint_stills(game.history(), camera)
    # The ending is also the first frame, which is all that shows if animation is turned off.
    frame.paste(_decode_frame(postcard))
    yield
    yield from _fade_frame(frame, next(stills), 0.5, 1)
    for move, still in zip(game.moves, stills, strict=True):
        yield from _paint_move(frame, move, still, camera)
    yield from _fade_frame(frame, _decode_frame(postcard), 0.33, 0.5, 1)


def _fade_frame(frame: Image.Image, target: Image.Image, *opacities: float) -> Iterator[None]:
    """Blend `target` over `frame` once for each of `opacities`, yielding after each blend."""
    for opacity in opacities:
        frame.paste(target, mask=Image.new("L", frame.size, round(255 * opacity)))
        yield


def _paint_move(
    frame: Image.Image, move: Move, completed_frame: Image.Image, camera: Camera
) -> Iterator[None]:
    """Paint each frame of `move` into `frame`, yielding after each. The last is `completed_frame`.

    Until the move's last frame, only the cells around the move change.
    """
    cell_size = camera.cell_size * _SCALE
    x, y = (round(coordinate * _SCALE) for coordinate in camera.get_move_centre(move))
    radius = round(cell_size * 1.1)
    patch_box = x - radius, y - radius, x + radius, y + radius
    before, after = frame.crop(patch_box), completed_frame.crop(patch_box)
    # The tray waits for the last frame too: two far-apart changes cost more bytes.
    water_box = 0, 0, before.width, round(tray.TOP * _SCALE) - patch_box[1]
    steps = len(_get_frame_durations(move)) - 1
    for progress in (step / steps for step in range(1, steps + 1)):
        patch = before.copy()
        if isinstance(move, Bloom):
            angle = 50 * (1 - progress)
            opening = get_blossom_image(move.lily).rotate(angle, Image.Resampling.BILINEAR)
            sprite = Sprite.from_image(opening, cell_size * 1.25 * progress**0.8)
        else:
            patch.paste(Image.blend(before, after, min(1, progress * 1.6)).crop(water_box))
            sprite = _get_ripple_sprite(cell_size, progress)
        sprite.paste_onto(patch, (radius, radius))
        frame.paste(patch, patch_box)
        yield
    frame.paste(completed_frame)
    yield


@cache_art
def _get_ripple_sprite(cell_size: float, progress: float) -> Sprite:
    rings = fade_image(get_rain_rings_image(), 1.6 - progress)
    return Sprite.from_image(rings, cell_size * (0.4 + 1.7 * progress))


def _paint_position(game: Game, camera: Camera) -> Image.Image:
    canvas = tray.get_rain_backdrop().copy()
    lake.paint_viewports(canvas, camera, partial(lake.paint_lake, lake=game.lake))
    tray.paint_tray(canvas, game)
    return canvas


def _paint_stills(positions: Iterable[Game], camera: Camera) -> Iterator[Image.Image]:
    """Yield the frame of each of `positions`. Each overwrites the image of the one before.

    Resizing costs more than painting, so only the changed parts are resized.
    """
    backdrop = tray.get_rain_backdrop()
    still, previous_tones = _resize_frame(backdrop), backdrop.convert("L")
    for game in positions:
        canvas = _paint_position(game, camera)
        tones = canvas.convert("L")  # a quarter of the memory and time of comparing colours
        for box in _find_strip_boxes(ImageChops.difference(tones, previous_tones)):
            _resize_region(canvas, still, box)
        previous_tones = tones
        del canvas
        yield still


def _find_strip_boxes(mask: Image.Image) -> Iterator[tuple[int, ...]]:
    """Yield a bounding box of the non-zero pixels of `mask` for each horizontal strip with any."""
    for top in range(0, CANVAS_SIZE, _STRIP_HEIGHT):
        if box := mask.crop((0, top, CANVAS_SIZE, top + _STRIP_HEIGHT)).getbbox():
            yield box[0], top + box[1], box[2], top + box[3]


def _resize_region(canvas: Image.Image, still: Image.Image, box: tuple[int, ...]) -> None:
    """Update the pixels of `still`, a resized `canvas`, that depend on `box` of `canvas`."""
    # The margin covers the filter's reach. On the grid, both images have a pixel boundary.
    grid = WIDTH // math.gcd(WIDTH, CANVAS_SIZE)
    left, top = (max(0, (int(n * _SCALE) // grid - 1) * grid) for n in box[:2])
    right, bottom = (min(WIDTH, (int(n * _SCALE) // grid + 2) * grid) for n in box[2:])
    source_box = left / _SCALE, top / _SCALE, right / _SCALE, bottom / _SCALE
    size = right - left, bottom - top
    still.paste(canvas.resize(size, Image.Resampling.HAMMING, source_box), (left, top))


def _resize_frame(picture: Image.Image) -> Image.Image:
    return picture.resize((WIDTH, WIDTH), Image.Resampling.HAMMING)


def _decode_frame(jpeg: bytes) -> Image.Image:
    return _resize_frame(Image.open(BytesIO(jpeg)))
