"""Paints the pond's sky, hills, mist, water and rain."""

import math
from random import Random

from PIL import Image, ImageChops, ImageDraw, ImageFilter

from render.art import water
from render.art.primitives import (
    Ramp,
    apply_ramp,
    build_radial_gradient,
    generate_noise,
    scale_mask,
)
from render.art.sprites import Pixel, cache_pond_art
from render.light import Light
from render.pond.atmosphere import ATMOSPHERES
from render.pond.layout import HORIZON_Y

_STRIP_WIDTH = 1500
"""The width of the masks of which the panorama shows a part."""

_DISC_Y = {Light.DAWN: 106, Light.DUSK: 114, Light.NIGHT: 68}
"""The centre of the sun or moon. By day the sun is above the frame."""


def build_vertical_mask(size: tuple[int, int], *tones: int) -> Image.Image:
    """Return a greyscale image of `size` that blends downwards through `tones` (0 to 255)."""
    column = Image.frombytes("L", (1, len(tones)), bytes(tones))
    box = 0, 0.5, 1, len(tones) - 0.5
    column = column.resize((1, size[1]), Image.Resampling.BILINEAR, box)
    return column.resize(size, Image.Resampling.NEAREST)


def paint_gradient(size: tuple[int, int], ramp: Ramp) -> Image.Image:
    """Return an RGB image of `size` that blends downwards through the colours of `ramp`."""
    column = apply_ramp(build_vertical_mask((1, size[1]), 0, 255), ramp)
    return column.resize(size, Image.Resampling.NEAREST)


def _generate_wisps(size: tuple[int, int], grid: tuple[int, int], seed: int) -> Image.Image:
    tones = generate_noise(size, grid, seed)
    for factor, weight in (3, 0.3), (9, 0.12):
        detail = generate_noise(size, (grid[0] * factor, grid[1] * factor), seed + factor)
        tones = Image.blend(tones, detail, weight)
    return tones


def _build_cloud_mask() -> Image.Image:
    wisps = _generate_wisps((_STRIP_WIDTH, 190), (9, 7), 3)
    clouds = wisps.point([max(0, min(255, (tone - 122) * 3)) for tone in range(256)])
    return ImageChops.multiply(clouds, build_vertical_mask(clouds.size, 30, 180, 150, 0))


def _build_mist_mask() -> Image.Image:
    wisps = _generate_wisps((_STRIP_WIDTH, 110), (7, 6), 8).point(lambda tone: 70 + tone * 0.8)
    return ImageChops.multiply(wisps, build_vertical_mask(wisps.size, 0, 50, 170, 240, 70, 0))


def _build_ridge_mask(depth: int) -> Image.Image:
    """Return the mask of one range of background hills, which fades out towards its base.

    `depth` is 0 for the farthest range, 1 for the middle range and 2 for the nearest.
    """
    rng, height = Random(depth), (170, 120, 76)[depth]
    mask = Image.new("L", (_STRIP_WIDTH * 2, height * 2))
    draw, phases = ImageDraw.Draw(mask), [rng.uniform(0, math.tau) for _ in range(5)]
    for x in range(0, mask.width, 4):
        waves = sum(math.sin(x / 210 * 2.1**i + phase) / 2.2**i for i, phase in enumerate(phases))
        y = height * (0.62 + 0.3 * waves)
        draw.rectangle((x, y, x + 4, mask.height), fill=255)
        if depth and rng.random() < 0.6:
            size = rng.uniform(3, 12) * depth
            draw.polygon([(x - size / 2, y + 6), (x, y - size), (x + size / 2, y + 6)], fill=255)
    mask = mask.reduce(2).filter(ImageFilter.GaussianBlur(0.6))
    wash = _generate_wisps(mask.size, (24, 3), depth).point(lambda tone: 205 + tone * 0.25)
    fade = build_vertical_mask(
        mask.size, *((150, 115, 30, 0), (215, 185, 50), (255, 255, 170))[depth]
    )
    return ImageChops.multiply(ImageChops.multiply(mask, wash), fade)


def _build_disc_mask() -> Image.Image:
    halo = build_radial_gradient((260, 260), (130, 130), 128, (190, 100, 46, 16, 0))
    disc = build_radial_gradient((260, 260), (130, 130), 23, (*[240] * 8, 0))
    return ImageChops.lighter(halo, disc)


def _paste_strip(canvas: Image.Image, colour: str, mask: Image.Image, y: int, rng: Random) -> None:
    canvas.paste(colour, (-rng.randrange(_STRIP_WIDTH - canvas.width), y), mask)


def paint_distance(width: int, light: Light, rng: Random, disc_x: int) -> Image.Image:
    """Return an image of the sky and hills above the pond's horizon, at the time of day `light`.

    The image is `width` pixels wide. `rng` selects the clouds and hills. `disc_x` is the x
    coordinate in pixels of the sun or moon, which is not shown by day.
    """
    atmosphere = ATMOSPHERES[light]
    sky = paint_gradient((width, HORIZON_Y), atmosphere.sky)
    if light is Light.NIGHT:
        draw, star_rng = ImageDraw.Draw(sky), Random(disc_x)
        for _ in range(110):
            x, y, tone = (star_rng.randrange(limit) for limit in (width, 150, 130))
            draw.rectangle((x, y, x + tone // 90, y + 1), fill=(70 + tone, 90 + tone, 125 + tone))
    _paste_strip(sky, atmosphere.cloud, _build_cloud_mask(), 0, rng)
    if light in _DISC_Y:
        sky.paste(light.palette.glow, (disc_x - 130, _DISC_Y[light] - 130), _build_disc_mask())
    for depth in range(3):
        ridge = _build_ridge_mask(depth)
        _paste_strip(sky, atmosphere.haze, ridge, HORIZON_Y - ridge.height, rng)
    return sky


def paint_mist(canvas: Image.Image, light: Light, rng: Random) -> None:
    """Paint a band of mist along the horizon of the pond's `canvas`. `rng` selects its pattern."""
    _paste_strip(canvas, ATMOSPHERES[light].mist, _build_mist_mask(), HORIZON_Y - 66, rng)


def paint_water(size: tuple[int, int], light: Light, seed: int) -> Image.Image:
    """Return an image of the lake's water at the time of day `light`, darkest at the bottom.

    The image is `size` pixels large, and `seed` selects the pattern of its waves.
    """
    atmosphere = ATMOSPHERES[light]
    tones = build_vertical_mask((size[0] // 4, size[1] // 2), *atmosphere.water_tones)
    image = water.paint_water(size, atmosphere.palette, tones, seed)
    image.paste(atmosphere.palette.shallows[3], mask=_build_swell_mask(size, seed))
    return image


def _build_swell_mask(size: tuple[int, int], seed: int) -> Image.Image:
    """Return a mask of `size` with wavering lines of light, which spread towards the bottom."""
    width, height = half_size = size[0] // 2, size[1]
    tones = generate_noise(half_size, (width // 22, height // 8), seed).transform(
        half_size,
        Image.Transform.PERSPECTIVE,
        (1, 0.6 * width / height, 0, 0, 2.2, 0, 0, 1.2 / height),
        Image.Resampling.BILINEAR,
    )
    lines = tones.point([round(70 * math.exp(-abs(tone - 150) / 12)) for tone in range(256)])
    return ImageChops.multiply(lines.resize(size), build_vertical_mask(size, 200, 190, 90, 50))


def shift_rows(image: Image.Image) -> Image.Image:
    """Return a copy of `image` with its rows shifted sideways, like a reflection in ripples."""
    rippled = image.copy()
    for y in range(0, image.height, 2):
        phase = (y + 20) ** 0.76
        shift = (math.sin(phase * 2.4) + math.sin(phase * 1.07)) * (0.9 + y / 70)
        rippled.paste(image.crop((0, y, image.width, y + 2)), (round(shift), y))
    return rippled


def paint_rain(canvas: Image.Image, light: Light) -> None:
    """Paint the lake's rain streaks over all of `canvas`, at the time of day `light`."""
    streak_count = canvas.width * canvas.height // 3600
    mask = water.build_rain_mask(canvas.size, streak_count, 80, Random(7))
    canvas.paste(ATMOSPHERES[light].cloud, mask=scale_mask(mask, 1.7))


@cache_pond_art
def _get_glitter_mask(size: tuple[int, int]) -> Image.Image:
    width, height = size
    rng, mask = Random(width), Image.new("L", (width * 2, height * 2))
    draw = ImageDraw.Draw(mask)
    for _ in range(height * 2 // 3):
        depth = rng.random() ** 1.3
        x, y = width * rng.gauss(1, 0.1 + 0.17 * depth), depth * height * 2
        half_length, thickness = rng.uniform(6, 22 + 26 * depth), 1.5 + 2.5 * depth
        tone = round(rng.uniform(60, 210) * (1 - depth))
        draw.ellipse((x - half_length, y, x + half_length, y + thickness), fill=tone)
    glow = build_radial_gradient((64, 64), (32, 26), 28, (70, 34, 10, 0))
    glow = glow.resize(size, Image.Resampling.BILINEAR)
    return ImageChops.screen(mask.reduce(2).filter(ImageFilter.GaussianBlur(0.6)), glow)


def paint_glitter(canvas: Image.Image, colour: str, top: Pixel, size: tuple[int, int]) -> None:
    """Paint the glittering reflection of the sun, the moon or a lamp on `canvas`, in `colour`.

    `top` is the pixel at the middle of the reflection's top edge, and `size` is its width and
    height in pixels.
    """
    canvas.paste(colour, (top[0] - size[0] // 2, top[1]), _get_glitter_mask(size))


@cache_pond_art
def _get_ripple_mask(width: int) -> Image.Image:
    mask = Image.new("L", (width * 2, width * 2))
    for radius, tone in (0.96, 64), (0.76, 104), (0.52, 150):
        ImageDraw.Draw(mask).circle((width, width), width * radius, outline=tone, width=6)
    mask = mask.resize((width, width // 4), Image.Resampling.HAMMING)
    return ImageChops.multiply(mask, scale_mask(generate_noise(mask.size, (5, 3), width), 1.5))


def paint_ripples(canvas: Image.Image, centre: Pixel, width: int, light: Light) -> None:
    """Paint concentric ripples on `canvas` around `centre`, `width` pixels wide.

    They are foreshortened, and coloured for the time of day `light`.
    """
    mask = _get_ripple_mask(width)
    corner = centre[0] - width // 2, centre[1] - mask.height // 2
    canvas.paste(ATMOSPHERES[light].cloud, corner, mask)
