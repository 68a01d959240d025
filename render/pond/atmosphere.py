"""The pond's colours at each time of day, and functions that tint daylight images with them."""

from dataclasses import dataclass, replace
from functools import cache

from PIL import Image, ImageColor

from render.art.primitives import Ramp
from render.light import RAIN_PALETTE, Light, Palette


@dataclass(frozen=True, slots=True)
class Atmosphere:
    """The colours of one `Light`.

    Attributes:
        sky: From the zenith to the horizon.
        palette: The lake's palette that colours the water.
        water_tones: Positions (0 to 255) in its water ramp, from the far shore to the near bank.
        cloud: The colour of clouds and of glints on the water.
        haze: The colour that distant objects fade to.
        mist: The colour of the mist on the far shore.
        tint: What white is graded to.
        shade: What black is graded to.
        lamps_lit: Whether the lantern and the tea house glow.
    """

    sky: Ramp
    palette: Palette
    water_tones: tuple[int, ...]
    cloud: str
    haze: str
    mist: str
    tint: str
    shade: str
    lamps_lit: bool = False


ATMOSPHERES = {
    Light.DAWN: Atmosphere(
        sky=("#8ca4c0", "#d0bcc4", "#f8d4bc", "#fff0cc"),
        palette=replace(
            Light.DAWN.palette, water=(*RAIN_PALETTE.water[1:3], *Light.DAWN.palette.water[1:4])
        ),
        water_tones=(235, 150, 80, 30),
        cloud="#ffe8d8",
        haze="#9498b4",
        mist="#f4e0d4",
        tint="#fce8dc",
        shade="#141828",
    ),
    Light.DAY: Atmosphere(
        sky=("#2c84a4", "#54acb8", "#98d8cc", "#dcf8e8"),
        palette=RAIN_PALETTE,
        water_tones=(250, 200, 140, 92, 56),
        cloud="#dcf4ec",
        haze="#3c94a0",
        mist="#98dccc",
        tint="#ffffff",
        shade="#000810",
    ),
    Light.DUSK: Atmosphere(
        sky=("#4c5084", "#a87490", "#f0a078", "#ffd890"),
        palette=replace(
            Light.DUSK.palette, water=(*RAIN_PALETTE.water[:2], *Light.DUSK.palette.water[1:4])
        ),
        water_tones=(235, 160, 90, 40),
        cloud="#ffc498",
        haze="#705c84",
        mist="#e8a890",
        tint="#f0d0c0",
        shade="#100c20",
        lamps_lit=True,
    ),
    Light.NIGHT: Atmosphere(
        sky=("#0c1834", "#182c54", "#305078", "#507494"),
        palette=replace(Light.NIGHT.palette, water=RAIN_PALETTE.water),
        water_tones=(130, 84, 50, 20),
        cloud="#8ca8c8",
        haze="#203858",
        mist="#587c9c",
        tint="#8ca4cc",
        shade="#040a18",
        lamps_lit=True,
    ),
}


def grade_image(image: Image.Image, light: Light, haze: float = 0) -> Image.Image:
    """Return a copy of the RGBA `image`, recoloured from daylight to the time of day `light`.

    A `haze` from 0 to 1 blends the result towards the colour of the distance. A `haze` from 0 to -1
    instead keeps that fraction of the daylight colours, so that a subject stays recognisable at
    night.
    """
    return image.point(_build_lookup_table(light, haze))


@cache
def _build_lookup_table(light: Light, haze: float) -> list[int]:
    atmosphere = ATMOSPHERES[light]
    colours = map(ImageColor.getrgb, (atmosphere.shade, atmosphere.tint, atmosphere.haze))
    table = []
    for black, white, distant in zip(*colours, strict=True):
        for tone in range(256):
            graded = black + (white - black) * tone / 255
            table.append(round(graded + ((distant if haze > 0 else tone) - graded) * abs(haze)))
    return [*table, *range(256)]
