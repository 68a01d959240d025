"""Paints the tray below the lake: the pile, discards, the tile in hand and the unopened colours."""

from functools import cache

from PIL import Image

from gentle_rain.game.rules import Game
from gentle_rain.game.tiles import DECK, Lily, Tile
from render.art import jetty
from render.art.glyphs import get_digits_sprite
from render.art.lilies import get_floating_flower_sprite
from render.art.markers import Marker, get_marker_sprite
from render.art.primitives import CREAM
from render.art.sprites import Pixel, Sprite, cache_art
from render.art.tiles import build_hand_lily_sprite, get_face_sprite, paint_tile
from render.art.water import (
    CANVAS_SIZE,
    create_plain_water_canvas,
    paint_corner_pads,
    paint_submerged_koi,
)

TOP = 826
PILE_CENTRE: Pixel = (62, 892)
PILE_DIGIT_HEIGHT = 34
DISCARD_CENTRE: Pixel = (174, 894)
DISCARD_CELL_SIZE = 90
HAND_CENTRE: Pixel = (306, 894)
HAND_CELL_SIZE = 126
COLOUR_CENTRES: dict[Lily, Pixel] = {lily: (443 + i * 67, 894) for i, lily in enumerate(Lily)}
_COLOUR_WIDTH = 62
_HAND_BASIN = (240, 829, 372, 959)
_COLOUR_BASIN = (401, 851, 953, 937)
_COLOUR_BASIN_RADIUS = 42


@cache
def get_rain_backdrop() -> Image.Image:
    """Return the background of every turn's picture: water, and a tray that has all eight colours.

    The image is cached permanently and shared, so copy it before painting on it.
    """
    canvas = create_plain_water_canvas(CANVAS_SIZE)
    paint_submerged_koi(canvas)
    paint_corner_pads(canvas, TOP)
    jetty.paint_planks(canvas, TOP, plank_count=1)
    jetty.paint_basin(canvas, _HAND_BASIN, 16)
    jetty.build_teacup_sprite(84).paste_onto(canvas, DISCARD_CENTRE)
    jetty.paint_basin(canvas, _COLOUR_BASIN, _COLOUR_BASIN_RADIUS)
    for lily, centre in COLOUR_CENTRES.items():
        get_floating_flower_sprite(lily, _COLOUR_WIDTH).paste_onto(canvas, centre)
    return canvas


def paint_tray(canvas: Image.Image, game: Game) -> None:
    """Paint the contents of the tray (the bar below the board) for `game` on `canvas`.

    The tray shows the draw pile, the tiles just discarded, the tile to place next, and the colours
    that have not blossomed yet. While the player is choosing a blossom, there is no tile to place,
    and the available colours have a gold marker.
    """
    _get_pile_sprite(min(3, -(-game.pile // 8))).paste_onto(canvas, PILE_CENTRE)
    get_digits_sprite(str(game.pile), PILE_DIGIT_HEIGHT, CREAM).paste_onto(canvas, PILE_CENTRE)
    _paint_discards(canvas, game.just_discarded[-3:])
    if hand := game.hand:
        _get_hand_sprite(hand).paste_onto(canvas, HAND_CENTRE)
    for lily in game.lake.blossoms.values():
        _get_empty_slot_sprite(lily).paste_onto(canvas, COLOUR_CENTRES[lily])
    for lily in {*game.lake.get_offered_lilies(hole) for hole in game.due}:
        x, y = COLOUR_CENTRES[lily]
        get_marker_sprite(Marker.SCORING_HOLE, 50).paste_onto(canvas, (x, y + 48))


def _paint_discards(canvas: Image.Image, discards: tuple[int, ...]) -> None:
    for stack_index, index in enumerate(discards):
        shift = stack_index * 2 - len(discards) + 1
        centre = DISCARD_CENTRE[0] + shift * 8, DISCARD_CENTRE[1] + shift * 8
        paint_tile(canvas, DECK[index], centre, DISCARD_CELL_SIZE)
        jetty.get_cross_sprite(32).paste_onto(canvas, centre)


@cache_art
def _get_pile_sprite(layer_count: int) -> Sprite:
    return _flatten_sprites(PILE_CENTRE, jetty.build_pile_sprite(layer_count, 88))


@cache_art
def _get_hand_sprite(hand: Tile) -> Sprite:
    lilies = [build_hand_lily_sprite(lily, side, HAND_CELL_SIZE) for side, lily in enumerate(hand)]
    return _flatten_sprites(HAND_CENTRE, get_face_sprite(hand, HAND_CELL_SIZE), *lilies)


@cache_art
def _get_empty_slot_sprite(lily: Lily) -> Sprite:
    """Return an opaque sprite that covers the tray's flower of `lily` with an empty slot."""
    (x, y), (left, top, right, bottom) = COLOUR_CENTRES[lily], _COLOUR_BASIN
    basin, centre = get_rain_backdrop().crop(_COLOUR_BASIN), (x - left, y - top)
    jetty.paint_basin(basin, (0, 0, right - left, bottom - top), _COLOUR_BASIN_RADIUS)
    jetty.build_empty_slot_sprite(_COLOUR_WIDTH).paste_onto(basin, centre)
    return _crop_like(basin, centre, get_floating_flower_sprite(lily, _COLOUR_WIDTH))


def _flatten_sprites(centre: Pixel, base: Sprite, *overlays: Sprite) -> Sprite:
    """Return one opaque sprite of `base` and `overlays` on the turn's background at `centre`.

    An opaque sprite is faster to paste, because it needs no alpha blending.
    """
    patch = _crop_like(get_rain_backdrop(), centre, base)
    for sprite in base, *overlays:
        sprite.paste_onto(patch.image, (-base.left, -base.top))
    return patch


def _crop_like(image: Image.Image, centre: Pixel, sprite: Sprite) -> Sprite:
    """Return a sprite of the part of `image` that `sprite` would cover if pasted at `centre`."""
    x, y = centre[0] + sprite.left, centre[1] + sprite.top
    box = x, y, x + sprite.image.width, y + sprite.image.height
    return Sprite(image.crop(box), sprite.left, sprite.top)
