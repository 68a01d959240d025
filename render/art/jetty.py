"""The wooden jetty at the foot of the picture, and the things that rest on it."""

from PIL import Image, ImageDraw

from render.art.primitives import (
    CREAM,
    INK,
    SHADOW,
    Surface,
    apply_ramp,
    fade_image,
    from_polar,
    generate_noise,
)
from render.art.sprites import Sprite, cache_art
from render.art.tiles import get_tile_back_image
from render.light import RAIN_PALETTE

WOOD = ("#2a1a16", "#4c2e20", "#74492c", "#9c6c40", "#d8ac70")
_CELADON = ("#3c7068", "#94c4b0")
_PORCELAIN = ("#a8c0ac", "#f4f4e0")
_TEA = ("#e0a040", "#8c4818")


def paint_planks(canvas: Image.Image, top: int, plank_count: int) -> None:
    """Paint `plank_count` horizontal wooden planks on `canvas`, from y = `top` to the bottom."""
    width, plank_height = canvas.width, -(-(canvas.height - top) // plank_count)
    shade = Image.linear_gradient("L").resize((width, 22)).point(lambda tone: tone * tone / 700)
    canvas.paste(SHADOW, (0, top - shade.height), shade)
    size = (width, plank_height)
    for plank in range(plank_count):
        grain = generate_noise(size, (5, plank_height // 4), 30 + plank)
        wash = Image.linear_gradient("L").resize(size).point(lambda tone: 160 - tone * 0.3)
        fibres = generate_noise(size, (14, plank_height // 2), 40 + plank)
        tones = Image.blend(wash, Image.blend(grain, fibres, 0.3), 0.2)
        for row, tone in enumerate((236, 224, 200, 178, 160)):  # the plank's rounded edge
            tones.paste(tone, (0, row, width, row + 1))
        canvas.paste(apply_ramp(tones, WOOD), (0, top + plank * plank_height))


def paint_basin(canvas: Image.Image, box: tuple[int, int, int, int], corner_radius: int) -> None:
    """Paint a basin of dark water with a wooden rim, set into the planks on `canvas`.

    `box` is the basin's (left, top, right, bottom), and `corner_radius` is in pixels.
    """
    size = box[2] - box[0], box[3] - box[1]
    gradient = Image.linear_gradient("L").resize(size)
    rim = apply_ramp(gradient.point(lambda tone: 150 + tone * 0.36), WOOD)
    water = apply_ramp(gradient.point(lambda tone: 8 + tone * 0.24), RAIN_PALETTE.water)
    for fill, inset in ((rim, 0), (water, 3)):
        mask = Image.new("L", (size[0] * 3, size[1] * 3))
        bounds = inset * 3, inset * 3, mask.width - inset * 3, mask.height - inset * 3
        ImageDraw.Draw(mask).rounded_rectangle(bounds, (corner_radius - inset) * 3, 255)
        canvas.paste(fill, box[:2], mask.reduce(3))


def build_empty_slot_sprite(width: int) -> Sprite:
    """Return the faint ring that replaces a lily in the tray once its colour has blossomed.

    The tray is the bar below the lake. `width` is the width of the lily's slot, in pixels.
    """
    surface = Surface(width, 1)
    surface.fill_mask(surface.create_stencil().draw_ring((0, 0), 0.4, 0.07), "#1c4c5c")
    return Sprite.from_image(surface.image)


def build_pile_sprite(layer_count: int, cell_size: int) -> Sprite:
    """Return the draw pile as a stack of `layer_count` face-down tiles, `cell_size` pixels wide.

    If `layer_count` is 0, return one translucent tile, which stands for an empty pile.
    """
    surface = Surface(round(cell_size * 0.8) * 2, 0.8)
    if not layer_count:
        surface.composite_image(fade_image(get_tile_back_image(), 0.35), (0, 0), 0.6)
    for layer in reversed(range(layer_count)):
        surface.composite_image(
            get_tile_back_image(), (layer * 0.03, layer * 0.035), 0.6, shadow=0.03
        )
    return Sprite.from_image(surface.image)


def build_teacup_sprite(width: int) -> Sprite:
    """Return a cup of tea on a saucer, seen from above, in a square `width` pixels wide."""
    surface = Surface(width, 1.3)
    for radius, ramp in ((1, _CELADON), (0.68, _PORCELAIN), (0.54, _TEA)):
        disc = surface.create_stencil().draw_disc((0, 0), radius).to_mask()
        if ramp is not _TEA:
            surface.fill_mask(disc, SHADOW, 0.5, blur=0.07, shift=(0.06, 0.11))
        tones = surface.build_radial_gradient((-0.5, -0.6), 1.9, (255, 0))
        surface.fill_mask(disc, apply_ramp(tones, ramp))
    glint = [from_polar(0.38, bearing) for bearing in range(-75, -10, 10)]
    surface.fill_mask(surface.create_stencil().draw_line(glint, 0.07), CREAM, 0.6)
    return Sprite.from_image(surface.image)


@cache_art
def get_cross_sprite(width: int) -> Sprite:
    """Return the X on a dark disc that marks a discarded tile, `width` pixels wide."""
    surface = Surface(width, 1.1)
    surface.fill_mask(surface.create_stencil().draw_disc((0, 0), 1), INK, 0.85)
    strokes = surface.create_stencil()
    for offset in (-0.42, 0.42):
        strokes.draw_line([(offset, -0.42), (-offset, 0.42)], 0.22)
    surface.fill_mask(strokes, CREAM)
    return Sprite.from_image(surface.image)


@cache_art
def get_panel_sprite(width: int, height: int, colour: str) -> Sprite:
    """Return a rounded rectangle of `width` × `height` pixels, filled with `colour`."""
    mask = Image.new("L", (width * 3, height * 3))
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, *mask.size), height * 3 // 4, 255)
    image = Image.new("RGB", (width, height), colour)
    image.putalpha(mask.reduce(3))
    return Sprite.from_image(image)
