"""What pictures have in place of words: digits, the gaps' letters, and icons."""

from importlib.resources import files
from io import BytesIO

from PIL import Image, ImageDraw, ImageFont

from render.art.primitives import (
    CREAM,
    GOLD,
    Surface,
    apply_ramp,
    from_polar,
    sample_bezier,
)
from render.art.sprites import Sprite, cache_art

# The fonts are bundled, so that no picture depends on the host's.
_FONT = files("render.art").joinpath("font/nunito-digits.ttf").read_bytes()
_DIGIT_HEIGHT = 0.72
"""As a share of the font's size."""


@cache_art
def get_digits_sprite(text: str, height: int, colour: str) -> Sprite:
    """Return a sprite of `text` (digits or a plus sign) in `colour`, `height` pixels tall."""
    # A font of its own for each call: FreeType's faces must not be shared between threads.
    font = ImageFont.truetype(
        BytesIO(_FONT), height / _DIGIT_HEIGHT, layout_engine=ImageFont.Layout.BASIC
    )
    mask = Image.new("L", (height * (len(text) + 1) // 2 * 2, height * 2))
    baseline = (mask.width / 2, height * 1.49)
    ImageDraw.Draw(mask).text(baseline, text, fill=255, font=font, anchor="ms")
    image = Image.new("RGB", mask.size, colour)
    image.putalpha(mask)
    return Sprite.from_image(image)


@cache_art
def get_letter_sprite(capital: str, height: int, colour: str) -> Sprite:
    """Return a sprite of the letter `capital` in `colour`, `height` pixels tall.

    It uses Pillow's built-in font, thickened to match the bold digits.
    """
    scaled_height = height * 3
    stroke = round(scaled_height * 0.06)
    font = ImageFont.load_default((scaled_height - 2 * stroke) / _DIGIT_HEIGHT)
    mask = Image.new("L", (scaled_height * 2, scaled_height * 2))
    baseline = (scaled_height, scaled_height * 1.5 - stroke)
    ImageDraw.Draw(mask).text(baseline, capital, 255, font, anchor="ms", stroke_width=stroke)
    image = Image.new("RGB", mask.size, colour)
    image.putalpha(mask)
    return Sprite.from_image(image, height * 2)


@cache_art
def get_team_icon(width: int) -> Sprite:
    """Return the icon for the players' own move: three people on a disc, `width` pixels wide."""
    surface = _create_icon_surface(width, ("#2d5f6b", "#478a8c"))
    for x, y, size in ((-0.43, 0.02, 0.74), (0.43, 0.02, 0.74), (0, 0.06, 1)):
        body = sample_bezier((-0.38, 0.48), (-0.4, -0.16), (0.4, -0.16), (0.38, 0.48))
        person = surface.create_stencil().draw_polygon(
            [(x + dx * size, y + dy * size) for dx, dy in body]
        )
        shape = person.draw_disc((x, y - 0.3 * size), 0.23 * size).to_mask()
        surface.fill_mask(surface.expand_mask(shape, 0.05), "#38727a")
        surface.fill_mask(shape, CREAM)
    return Sprite.from_image(surface.image, width)


@cache_art
def get_guide_icon(width: int) -> Sprite:
    """Return the icon for the move that the bot recommends: a light bulb, `width` pixels wide."""
    surface = _create_icon_surface(width, ("#163446", "#2d5f6b"))
    centre = (0, -0.08)
    bulb = (
        surface.create_stencil()
        .draw_disc(centre, 0.35)
        .draw_line([(0, 0), (0, 0.2)], 0.36)
        .to_mask()
    )
    surface.fill_mask(bulb, "#ffb020", 0.9, blur=0.12)
    surface.fill_mask(
        bulb,
        apply_ramp(surface.build_radial_gradient((-0.1, -0.2), 0.6, (255, 0)), (GOLD, "#fffdf0")),
    )
    rays = surface.create_stencil()
    for bearing in range(-90, 91, 45):
        rays.draw_line([from_polar(0.5, bearing, centre), from_polar(0.66, bearing, centre)], 0.08)
    surface.fill_mask(rays, GOLD)
    cap = surface.create_stencil().draw_line([(-0.13, 0.48), (0.13, 0.48)], 0.1)
    surface.fill_mask(cap.draw_line([(-0.07, 0.62), (0.07, 0.62)], 0.1), CREAM)
    return Sprite.from_image(surface.image, width)


@cache_art
def get_fork_icon(width: int) -> Sprite:
    """Return the icon for an alternative move: a forked path on a disc, `width` pixels wide."""
    surface = _create_icon_surface(width, ("#163446", "#2d5f6b"))
    surface.fill_mask(
        surface.create_stencil().draw_line([(-0.22, 0.58), (-0.22, -0.56)], 0.16), "#4c8494"
    )
    branch = surface.create_stencil().draw_line(
        sample_bezier((-0.22, 0.58), (-0.22, 0.1), (0.42, -0.32)), 0.16
    )
    surface.fill_mask(branch.draw_line([(0.08, -0.4), (0.46, -0.35), (0.36, 0.02)], 0.16), CREAM)
    return Sprite.from_image(surface.image, width)


def _create_icon_surface(width: int, ramp: tuple[str, str]) -> Surface:
    surface = Surface(width * 2, 1.12)
    disc = surface.create_stencil().draw_disc((0, 0), 1).to_mask()
    surface.fill_mask(
        disc, apply_ramp(surface.build_radial_gradient((-0.3, -0.5), 1.7, (255, 0)), ramp)
    )
    return surface
