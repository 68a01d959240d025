"""Recognizes lilies, numbers and markers from pixels alone, without the renderer's sprites."""

import colorsys
from collections import Counter
from functools import cache
from importlib.resources import files
from io import BytesIO
from string import ascii_uppercase

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from gentle_rain.game.lake import SIDE_OFFSETS
from gentle_rain.game.tiles import Lily
from render import tray
from render.postcard import SCORE_CENTRE, SCORE_HEIGHT, get_postcard_camera


def decode_image(picture):
    return Image.open(BytesIO(picture)).convert("RGB")


def crop_pixels(image, centre, radius):
    x, y, radius = round(centre[0]), round(centre[1]), round(radius)
    return np.asarray(image.crop((x - radius, y - radius, x + radius, y + radius)), dtype=float)


def measure_brightness(image, centre, radius):
    return (crop_pixels(image, centre, radius) @ (0.299, 0.587, 0.114)).mean()


def classify_colour(pixel):
    """Return the `Lily` whose colour matches the RGB `pixel`, or None if no lily's colour does."""
    hue, saturation, value = colorsys.rgb_to_hsv(*(part / 255 for part in pixel))
    hue *= 360
    if value < 0.25 and not 160 < hue < 215:
        return Lily.BLACK
    if saturation < 0.15 and value > 0.8:
        return Lily.WHITE
    if saturation < 0.15 or value < 0.45:
        return None
    for end, lily in (
        (12, Lily.RED),
        (40, Lily.ORANGE),
        (65, Lily.YELLOW),
        (205, None),
        (240, Lily.BLUE),
        (295, Lily.PURPLE),
        (343, Lily.PINK),
    ):
        if hue < end:
            return lily
    return Lily.RED


def detect_lily(image, centre, radius, direction=None):
    """Return the most common lily colour on a circle of `radius` pixels around `centre`.

    If the vector `direction` is given, sample only the arc on that side. Return None if no lily
    colour covers more than a quarter of the samples.
    """
    counts = Counter()
    for angle in np.linspace(0, 2 * np.pi, 48, endpoint=False):
        dx, dy = np.cos(angle), np.sin(angle)
        if direction is None or dx * direction[0] + dy * direction[1] > 0.3:
            pixel = int(centre[0] + dx * radius), int(centre[1] + dy * radius)
            counts[classify_colour(image.getpixel(pixel))] += 1
    candidates = [
        lily for lily, count in counts.most_common() if lily and count > counts.total() / 4
    ]
    return candidates[0] if candidates else None


def detect_tile(image, centre, cell_size, edge_offset=0.48, petal_radius=0.122):
    """Return the lilies on the north, east, south and west edges of the tile at `centre`."""
    return tuple(
        detect_lily(
            image,
            (centre[0] + dx * cell_size * edge_offset, centre[1] + dy * cell_size * edge_offset),
            cell_size * petal_radius,
            direction=(-dx, -dy),
        )
        for dx, dy in SIDE_OFFSETS
    )


def has_reeds(image, centre, cell_size):
    """Return whether `image` shows reeds in the cell at `centre`, by counting green pixels."""
    _, green, blue = crop_pixels(image, centre, cell_size * 0.22).reshape(-1, 3).T
    return bool((green > blue + 8).mean() > 0.05)


def has_bud(image, centre, cell_size):
    """Return whether `image` shows a bud (a pale petal above a green pad) at `centre`."""
    x, y = centre
    red, _, blue = crop_pixels(image, (x, y - cell_size * 0.04), max(1, cell_size * 0.03)).mean(
        (0, 1)
    )
    leaf = crop_pixels(
        image, (x + cell_size * 0.13, y + cell_size * 0.15), max(1, cell_size * 0.02)
    ).mean((0, 1))
    return bool(red > 220 and red > blue + 10 and leaf[1] > max(leaf[0], leaf[2]) + 15)


def has_ripple(image, centre, cell_size):
    """Return whether the tile at `centre` has the white ring that marks a recently placed tile."""
    ring = [
        image.convert("L").getpixel(
            (centre[0] + cell_size * 0.07 * dx, centre[1] + cell_size * 0.07 * dy)
        )
        for dx, dy in SIDE_OFFSETS
    ]
    return bool(np.mean(ring) > measure_brightness(image, centre, 2) + 40)


def detect_tray_colours(image, crop_top=0):
    """Return the lilies shown in the tray (the bar below the board) of `image`, left to right.

    `crop_top` is how many pixel rows were cropped from the top of the full picture.
    """
    centres = [(x, y - crop_top) for x, y in tray.COLOUR_CENTRES.values()]
    return [detect_lily(image, at, 15) for at in centres if crop_pixels(image, at, 24).max() > 130]


def find_postcard_lilies(image, lake):
    """Return {cell: four lilies} for the tiles of `lake`, as seen in the end-of-game `image`.

    A lily is replaced by None if its colour is not found near its tile edge, so a correct picture
    gives a result equal to `lake.tiles`.
    """
    [viewport] = get_postcard_camera(lake).viewports
    size = viewport.cell_size

    def find_lily(cell, offset, lily):
        centre = np.add(viewport.get_cell_centre(cell), np.multiply(offset, size / 2))
        pixels = crop_pixels(image, centre, size * 0.24)[::2, ::2].reshape(-1, 3)
        return (
            lily
            if Counter(classify_colour(pixel) for pixel in pixels)[lily] > len(pixels) * 0.04
            else None
        )

    return {
        cell: tuple(map(find_lily, [cell] * 4, SIDE_OFFSETS, tile, strict=True))
        for cell, tile in lake.tiles.items()
    }


def detect_score(image):
    return detect_number(image, SCORE_CENTRE, [SCORE_HEIGHT])


def detect_letter(image, centre, height):
    """Return the capital letter that best matches the shape at `centre`."""
    x, y = centre
    box = x - height * 0.6, y - height * 0.6, x + height * 0.6, y + height * 0.6
    patch = ImageOps.invert(image.convert("L")).resize((48, 32), box=box)
    return ascii_uppercase[(_build_letter_templates() @ _normalize_patch(patch)).argmax()]


@cache
def _build_letter_templates():
    templates = []
    for capital in ascii_uppercase:
        image = Image.new("L", (120, 120))
        font = ImageFont.load_default(122)
        ImageDraw.Draw(image).text((60, 104), capital, 255, font, anchor="ms", stroke_width=6)
        templates.append(_normalize_patch(image.resize((48, 32))))
    return np.array(templates)


def detect_hand_tile(image):
    return detect_tile(
        image, tray.HAND_CENTRE, tray.HAND_CELL_SIZE, edge_offset=0.39, petal_radius=0.14
    )


def detect_number(image, centre, heights, scale=1):
    """Return the number (0 to 40) drawn at `centre` in `image`, or None if none is recognized.

    `heights` are the digit heights to try, in pixels. `centre` and `heights` refer to the full-size
    picture, and `scale` is the size of `image` relative to that picture.
    """
    best, number = 0.72, None
    margin = 64
    left, top = round(centre[0] * scale) - margin, round(centre[1] * scale) - margin
    grey = image.crop((left, top, left + 2 * margin, top + 2 * margin)).convert("L")
    for height in heights:
        box = round(height * 0.9 * scale), round(height * 0.6 * scale)
        x, y = centre[0] * scale - left, centre[1] * scale - top
        patch = grey.resize((48, 32), box=(x - box[0], y - box[1], x + box[0], y + box[1]))
        correlations = np.abs(_build_number_templates() @ _normalize_patch(patch))
        if correlations.max() > best:
            best, number = correlations.max(), int(correlations.argmax())
    return number


@cache
def _build_number_templates():
    path = files("render.art") / "font/nunito-digits.ttf"
    font = ImageFont.truetype(str(path), 100 / 0.72)
    templates = []
    for number in range(41):
        image = Image.new("L", (180, 120))
        ImageDraw.Draw(image).text((90, 109), str(number), 255, font, anchor="ms")
        templates.append(_normalize_patch(image.resize((48, 32))))
    return np.array(templates)


@cache
def _build_oval_mask():
    """Return a 32×48 boolean array that selects the pixels to compare when matching a glyph.

    The oval excludes the corners, which may contain the edge of the disc behind the glyph.
    """
    ys, xs = np.mgrid[-1:1:32j, -1:1:48j]
    return (xs * 1.1) ** 2 + (ys * 0.8) ** 2 < 0.8


def _normalize_patch(image):
    values = np.asarray(image, dtype=float)[_build_oval_mask()]
    values -= values.mean()
    return values / (np.linalg.norm(values) or 1)
