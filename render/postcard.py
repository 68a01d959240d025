"""Paints the postcard: a finished game's picture, with its tiles merged into one sheet of water."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product
from random import Random

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

from gentle_rain.game.lake import SIDE_OFFSETS, Lake
from gentle_rain.game.rules import Game
from gentle_rain.game.tiles import Lily
from gentle_rain.pond.models import Animal
from render.art.glyphs import get_digits_sprite
from render.art.lilies import get_blossom_sprite, get_flower_image, get_petal_image
from render.art.primitives import (
    CREAM,
    Point,
    Ramp,
    Surface,
    apply_ramp,
    build_radial_gradient,
    fade_image,
    from_polar,
    generate_noise,
    rotate_points,
    scale_mask,
)
from render.art.sprites import Pixel, Sprite, cache_art
from render.art.water import (
    CANVAS_SIZE,
    build_stroke_mask,
    get_koi_image,
    get_rain_rings_image,
    paint_pad,
)
from render.camera import CELL_SIZES, Box, Camera, Viewport
from render.light import Light, Palette
from render.pond.landscape import build_vertical_mask
from render.pond.sighting import paint_animal_in_disc

POSTCARD_FRAME: Box = (56, 56, CANVAS_SIZE - 56, 868)
SCORE_CENTRE: Pixel = (904, 912)
SCORE_HEIGHT = 30
_MAX_DRIFT = 0.14
"""How far, in cells, a lily may lie from the middle of its tile's edge."""
_SIZE = CANVAS_SIZE, CANVAS_SIZE
_WATER_WIDTH = CANVAS_SIZE // 2
"""The water has no fine detail, so it is painted this many pixels wide, and then enlarged."""
_WATER_SIZE = _WATER_WIDTH, _WATER_WIDTH
_TEXTURE_SIZE = _WATER_WIDTH * 2, _WATER_WIDTH
"""The size of a cached water texture, from which each seed crops a different square."""
_FIELD_REDUCTION = 6
"""The lake's blurred shape is computed this many times smaller than the postcard."""
_SHALLOWS_OPACITY_TABLE = [
    min(tone, 60) + min(60, max(0, tone - 80) * 4) + max(0, tone - 110) // 2 for tone in range(256)
]
_CONTOUR_OPACITY_TABLE = [
    max(0, 66 - abs(tone - 90) * 5, 46 - abs(tone - 34) * 7, 26 - abs(tone - 9) * 11)
    for tone in range(256)
]
"""The shore line and two ripples. Steeper slopes would look jagged once the water is enlarged."""
_LAKE_OPACITY_TABLE = [
    shallows + contour - shallows * contour // 255
    for shallows, contour in zip(_SHALLOWS_OPACITY_TABLE, _CONTOUR_OPACITY_TABLE, strict=True)
]
_LAKE_TONE_TABLE = [
    depth // 2 + contour * (200 - depth // 2) // max(opacity, 1)
    for depth, (contour, opacity) in enumerate(
        zip(_CONTOUR_OPACITY_TABLE, _LAKE_OPACITY_TABLE, strict=True)
    )
]
"""The tone of the shallows at each depth, raised on the contours so that one paste paints both."""
_MAX_POSITION_ATTEMPTS = 60
_LAKE_PAD_SCALES = 0.16, 0.2, 0.26, 0.32, 0.4, 0.44, 0.47, 0.5, 0.54
"""The widths, in cells, of the pads on the lake. The first four carry no flower."""
_OPEN_WATER_PAD_WIDTHS = 170, 140, 110, 84, 66, 52, 42, 34, 26
_TRANSPOSITIONS = tuple(Image.Transpose)
_ANIMAL_RADII = 104, 84, 66, 52
_KOI_COLOURS = (("#fbf0e0", "#e0603c"), ("#f0a850", "#fbe8c8"), ("#ec7848", "#fbf0e0"))


@dataclass(slots=True)
class FreeWater:
    """Tracks the occupied discs of a postcard, so that koi, pads and animals never overlap.

    All positions and radii are in pixels of the postcard.
    """

    rng: Random
    occupied: list[tuple[Point, float]]
    """The centre and radius of each disc that is taken."""

    @classmethod
    def from_lake(cls, lake: Lake, rng: Random) -> FreeWater:
        """Return a `FreeWater` in which the score and the tiles of `lake` are already reserved."""
        camera = get_postcard_camera(lake)
        tile_discs: list[tuple[Point, float]] = [
            (camera.find_viewport(cell).get_cell_centre(cell), camera.cell_size * 0.8)
            for cell in lake.tiles
        ]
        return cls(rng, [(SCORE_CENTRE, 50), *tile_discs])

    def reserve_disc(self, radius: float, margin: float | None = None) -> Pixel | None:
        """Reserve a free disc of `radius` pixels at a random position, and return its centre.

        Return None if every position tried is occupied. The centre is at least `margin` pixels from
        the postcard's edges. `margin` defaults to `radius`, so that the whole disc is visible.
        """
        low = round(radius if margin is None else margin)
        for _ in range(_MAX_POSITION_ATTEMPTS):
            x = low + int(self.rng.random() * (CANVAS_SIZE - 2 * low))
            y = low + int(self.rng.random() * (CANVAS_SIZE - 2 * low))
            if self.try_reserve_disc((x, y), radius):
                return x, y
        return None

    def reserve_largest_disc(self, radii: tuple[int, ...]) -> tuple[Pixel, int]:
        """Reserve a disc in the widest open water, and return its centre and radius.

        `radii` lists the allowed radii in pixels, largest first, and the first that fits is used.
        If none fits, the smallest disc is reserved where it overlaps the other discs least.
        """
        for radius in radii:
            axis = [
                radius + 12 + step * (CANVAS_SIZE - 24 - 2 * radius) // 14 for step in range(15)
            ]
            clearance, centre = -math.inf, (0, 0)
            for point in product(reversed(axis), repeat=2):
                if self._is_disc_free(point, clearance):
                    distance = min(math.dist(point, other) - size for other, size in self.occupied)
                    clearance, centre = distance, (point[0], point[1])
            if clearance >= radius:
                break
        self.occupied.append((centre, radius))
        return centre, radius

    def try_reserve_disc(self, centre: Point, radius: float) -> bool:
        """Reserve the disc of `radius` pixels at `centre`, and return True.

        If the disc overlaps one that is already reserved, reserve nothing and return False.
        """
        is_free = self._is_disc_free(centre, radius)
        if is_free:
            self.occupied.append((centre, radius))
        return is_free

    def _is_disc_free(self, centre: Sequence[float], radius: float) -> bool:
        for other, size in self.occupied:  # noqa: SIM110 (twice as fast as `all`)
            if math.dist(centre, other) < radius + size:
                return False
        return True


def get_postcard_camera(lake: Lake) -> Camera:
    """Return the camera (the map from cells to pixels) that fits all of `lake` on a postcard."""
    return Camera.from_cells(lake.tiles, POSTCARD_FRAME, can_split=False)


def paint_postcard(
    game: Game, light: Light, seed: int, score: int | None, animals: Collection[Animal] = ()
) -> Image.Image:
    """Return the 960×960 postcard (the closing picture) of `game`, at the time of day `light`.

    `score` is shown in a corner, unless it is None. `seed` arranges the sky's reflection, the lily
    pads, the koi and the petals. If all eight blossoms are open, the postcard gains lanterns and
    more koi, petals and flowers. Each of `animals` is painted on the open water beside the tiles.
    """
    rng, palette = Random(seed), light.palette
    free_water = FreeWater.from_lake(game.lake, rng)
    animal_discs = {
        animal: free_water.reserve_largest_disc(_ANIMAL_RADII)
        for animal in Animal
        if animal in animals
    }
    viewport = get_postcard_camera(game.lake).viewports[0]
    canvas = _paint_water(light, free_water, _build_lake_field(viewport, game.lake, seed))
    _paint_lilies(canvas, viewport, game.lake, palette, rng)
    _paint_koi(canvas, free_water, 4 if game.all_bloomed else 2)
    _paint_pads(canvas, free_water, palette, has_flowers=game.all_bloomed)
    if game.all_bloomed:
        _paint_lanterns(canvas, free_water)
    _paint_petals(canvas, free_water, 24 if game.all_bloomed else 8)
    for animal, (centre, radius) in animal_discs.items():
        paint_animal_in_disc(canvas, animal, centre, radius, light)
    if score is not None:
        _get_seal_sprite().paste_onto(canvas, SCORE_CENTRE)
        get_digits_sprite(str(score), SCORE_HEIGHT, CREAM).paste_onto(canvas, SCORE_CENTRE)
    return canvas


def _build_lake_field(viewport: Viewport, lake: Lake, seed: int) -> Image.Image:
    """Return a small greyscale image that is bright on the tiles of `lake` and fades around them.

    `seed` makes the outline uneven. The shore and its ripples are contour lines of this image.
    """
    scale = _FIELD_REDUCTION // 2
    field = Image.new("L", (CANVAS_SIZE // scale,) * 2)
    draw, radius = ImageDraw.Draw(field), viewport.cell_size * 0.78 / scale
    for cell in lake.tiles:
        x, y = viewport.get_cell_centre(cell)
        draw.circle((x / scale, y / scale), radius, 255)
    blur = ImageFilter.GaussianBlur(viewport.cell_size * 0.26 / _FIELD_REDUCTION)
    field = field.reduce(2).filter(blur)
    noise = Image.frombytes("L", (14, 14), bytes(190 + x // 4 for x in Random(seed).randbytes(196)))
    return ImageChops.multiply(field, noise.resize(field.size, Image.Resampling.BICUBIC))


def _paint_water(light: Light, free_water: FreeWater, field: Image.Image) -> Image.Image:
    """Return a new canvas of water that reflects the sky, with the lake as paler shallows.

    `field` is the lake's shape, from `_build_lake_field`. The sun or moon is reflected only if
    `free_water` has room for it.
    """
    rng, palette = free_water.rng, light.palette
    candidates = ((rng.randint(80, 880), rng.randint(70, 100 + step * 6)) for step in range(50))
    sun = next((point for point in candidates if free_water.try_reserve_disc(point, 66)), None)
    x, y = sun or (rng.randint(80, 880), 80)
    left, top = _WATER_WIDTH - x // 2, _WATER_WIDTH // 2 - y // 2
    glow = _get_sky_glow_tones().crop((left, top, left + _WATER_WIDTH, top + _WATER_WIDTH))
    tones = ImageChops.add(glow, _crop_texture(_get_open_water_texture(), rng), offset=-33)
    water = apply_ramp(tones, palette.water)
    depth = field.resize(_WATER_SIZE, Image.Resampling.BILINEAR)
    tones = ImageChops.add(
        depth.point(_LAKE_TONE_TABLE), _crop_texture(_get_shallows_texture(), rng)
    )
    water.paste(apply_ramp(tones, palette.shallows), mask=depth.point(_LAKE_OPACITY_TABLE))
    canvas = water.resize(_SIZE, Image.Resampling.NEAREST)
    if sun:
        _get_sun_sprite(light).paste_onto(canvas, sun)
    if light is Light.NIGHT:
        stars = [_get_star_sprite(width) for width in (6, 6, 8, 12)]
        for star in rng.choices(stars, k=60):
            centre = rng.randrange(CANVAS_SIZE), rng.randrange(CANVAS_SIZE)
            star.paste_onto(canvas, centre)
    return canvas


def _crop_texture(texture: Image.Image, rng: Random) -> Image.Image:
    """Return a random square of `texture`, mirrored half of the time."""
    left = rng.randrange(texture.width - _WATER_WIDTH)
    square = texture.crop((left, 0, left + _WATER_WIDTH, _WATER_WIDTH))
    return ImageOps.mirror(square) if rng.random() < 0.5 else square


@cache_art
def _get_sky_glow_tones() -> Image.Image:
    """Return the greyscale glow around the sun or moon, large enough to crop at any position."""
    tones = build_radial_gradient((240, 180), (120, 60), 135, (151, 117, 83, 55, 33, 18))
    return tones.resize((_WATER_WIDTH * 2, _WATER_WIDTH * 3 // 2), Image.Resampling.BILINEAR)


@cache_art
def _get_open_water_texture() -> Image.Image:
    """Return the greyscale swell and brush strokes of open water, darkest at the bottom."""
    size = _TEXTURE_SIZE
    swell = Image.blend(generate_noise(size, (8, 9), 1), generate_noise(size, (14, 48), 2), 0.4)
    strokes = build_stroke_mask((size[0] * 2, size[1] * 2), 200, 192, Random(1)).reduce(2)
    tones = ImageChops.add(scale_mask(swell, 0.26), scale_mask(strokes, 0.07))
    return ImageChops.add(tones, build_vertical_mask(size, 79, 7))


@cache_art
def _get_shallows_texture() -> Image.Image:
    """Return the greyscale swell and brush strokes of the water on the tiles."""
    swell = scale_mask(generate_noise(_TEXTURE_SIZE, (12, 26), 3), 0.4)
    strokes = build_stroke_mask(_TEXTURE_SIZE, 220, 70, Random(2))
    return ImageChops.add(swell, scale_mask(strokes, 0.1), offset=-11)


@cache_art
def _get_sun_sprite(light: Light) -> Sprite:
    """Return the rippled reflection of the sun or moon in `light`, with its halo."""
    surface, colour = Surface(280, 3.2), light.palette.glow
    surface.fill_mask(surface.build_radial_gradient((0, 0), 3.2, (190, 120, 50, 16, 0)), colour)
    disc = surface.create_stencil(2).draw_disc((0, 0), 1)
    for row, side in (0.1, 1), (0.42, -1), (0.66, 1), (0.86, -1):
        disc.draw_polygon(
            [(side * 1.2, row - 0.06), (-side * row, row), (side * 1.2, row + 0.06)], 0
        )
    for row, half_length, shift in (1.16, 0.7, 0.1), (1.4, 0.46, -0.16), (1.66, 0.26, 0.06):
        glint = [(-half_length, 0), (0, -0.05), (half_length, 0), (0, 0.05)]
        disc.draw_polygon(rotate_points(glint, 0, (shift, row)), 190)
    surface.fill_mask(disc, colour, 0.6 if light is Light.DAY else 0.94, blur=0.02)
    return Sprite.from_image(surface.image)


def _paint_lilies(
    canvas: Image.Image, viewport: Viewport, lake: Lake, palette: Palette, rng: Random
) -> None:
    """Paint the blossoms of `lake`, and the lily on each edge of its tiles, floating on a pad."""
    cell_size = viewport.cell_size
    # Keyed by position in half cells, so that two tiles share the lily on their seam.
    lilies = {
        (x * 2 + dx, y * 2 + dy): lily
        for (x, y), tile in lake.tiles.items()
        for (dx, dy), lily in zip(SIDE_OFFSETS, tile, strict=True)
    }
    beside_blossoms = {
        (x * 2 + 1 + dx, y * 2 + 1 + dy) for x, y in lake.blossoms for dx, dy in SIDE_OFFSETS
    }
    pads = [
        _orient_randomly(
            _get_pad_sprite(palette.pad, round(cell_size * scale / 4) * 4, round(0.2 + scale, 1)),
            rng,
        )
        for scale in _LAKE_PAD_SCALES
    ]
    flowers = []
    for (x, y), lily in lilies.items():
        origin = viewport.origin[0] + x * cell_size / 2, viewport.origin[1] + y * cell_size / 2
        # The lilies drift off the grid, except those around a blossom.
        drift = 0 if (x, y) in beside_blossoms else cell_size * rng.uniform(0.04, _MAX_DRIFT)
        centre = _round_point(from_polar(drift, rng.uniform(0, 360), origin))
        for _ in range(rng.randint(0, 1) if drift else 0):
            position = from_polar(cell_size * rng.uniform(0.26, 0.38), rng.uniform(0, 360), centre)
            rng.choice(pads[:4]).paste_onto(canvas, _round_point(position))
        rng.choice(pads[4:]).paste_onto(canvas, centre)
        flowers.append((lily, centre, rng.choice((0.28, 0.36)) if drift else 0.28))
    # The next larger cell size, whose sprites the turns have already cached.
    blossom_size = CELL_SIZES[max(0, CELL_SIZES.index(cell_size) - 1)]
    for hole, lily in lake.blossoms.items():
        get_blossom_sprite(lily, blossom_size).paste_onto(canvas, viewport.get_hole_centre(hole))
    for lily, centre, scale in flowers:
        width = round(cell_size * scale / 2) * 2
        _get_flower_sprite(lily, width, palette.water[3]).paste_onto(canvas, centre)


@cache_art
def _get_flower_sprite(lily: Lily, width: int, tint: str) -> Sprite:
    """Return the flower of `lily`, `width` pixels wide and blended slightly towards `tint`."""
    image = get_flower_image(lily).resize((width, width), Image.Resampling.HAMMING)
    wash = Image.new("RGB", image.size, tint)
    wash.putalpha(image.getchannel("A"))
    return Sprite.from_image(Image.blend(image, wash, 0.2))


@cache_art
def _get_pad_sprite(ramp: Ramp, width: int, opacity: float) -> Sprite:
    """Return a pad `width` pixels wide in the colours of `ramp`. `opacity` is from 0 to 1."""
    return Sprite.from_image(fade_image(paint_pad(ramp, width, width * 37 % 90), opacity))


def _orient_randomly(sprite: Sprite, rng: Random) -> Sprite:
    """Return a centred copy of `sprite`, mirrored or rotated by a multiple of 90° at random."""
    image = sprite.image.transpose(rng.choice(_TRANSPOSITIONS))
    return Sprite(image, -image.width // 2, -image.height // 2)


def _round_point(point: Point) -> Pixel:
    return round(point[0]), round(point[1])


def _paint_koi(canvas: Image.Image, free_water: FreeWater, count: int) -> None:
    rng = free_water.rng
    for _ in range(count):
        length, bearing = rng.choice(((112, 40), (140, 20)))
        if centre := free_water.reserve_disc(length * 0.4):
            koi = _get_koi_sprite(*rng.choice(_KOI_COLOURS), length, bearing)
            _orient_randomly(koi, rng).paste_onto(canvas, centre)


@cache_art
def _get_koi_sprite(skin: str, patches: str, length: int, bearing: int) -> Sprite:
    """Return a submerged koi, `length` pixels long, heading `bearing` degrees east of north."""
    surface = Surface(round(length * 1.25), 1.25)
    surface.composite_image(get_koi_image(bearing, skin, patches), (0, 0), 1, shadow=0.08)
    return Sprite.from_image(fade_image(surface.image, 0.84))


def _paint_pads(
    canvas: Image.Image, free_water: FreeWater, palette: Palette, *, has_flowers: bool
) -> None:
    """Paint up to four clusters of lily pads on the open water beside the tiles.

    Each cluster is a large pad with smaller pads around it. If `has_flowers` is true, the two
    largest pads each carry a flower.
    """
    rng = free_water.rng
    for index, width in enumerate(_OPEN_WATER_PAD_WIDTHS[:4]):
        centre = free_water.reserve_disc(width * 0.46, margin=0)
        if centre is None:
            continue
        pads = [(centre, width)]
        for _ in range(6):
            small_width = rng.choice(_OPEN_WATER_PAD_WIDTHS[index + 2 : index + 6])
            x, y = from_polar((width + small_width) * 0.5, rng.uniform(0, 360), centre)
            if free_water.try_reserve_disc((x, y), small_width * 0.46):
                pads.append(((round(x), round(y)), small_width))
        for position, pad_width in pads:
            pad = _get_pad_sprite(palette.pad, pad_width, 1)
            _orient_randomly(pad, rng).paste_onto(canvas, position)
        if has_flowers and width > 120:
            lily = rng.choice((Lily.WHITE, Lily.PINK))
            _get_flower_sprite(lily, width // 5 * 2, palette.glow).paste_onto(canvas, centre)


def _paint_lanterns(canvas: Image.Image, free_water: FreeWater) -> None:
    for _ in range(len(Lily)):
        if centre := free_water.reserve_disc(34):
            _get_lantern_sprite().paste_onto(canvas, centre)


def _paint_petals(canvas: Image.Image, free_water: FreeWater, count: int) -> None:
    rng = free_water.rng
    for _ in range(count):
        if centre := free_water.reserve_disc(12):
            lily = rng.choice((Lily.PINK, Lily.PINK, Lily.WHITE))
            petal = _get_petal_sprite(lily, rng.choice((10, 35)), rng.choice((18, 26)))
            _orient_randomly(petal, rng).paste_onto(canvas, centre)


@cache_art
def _get_petal_sprite(lily: Lily, bearing: int, length: int) -> Sprite:
    petal = get_petal_image(lily).rotate(bearing, Image.Resampling.BILINEAR)
    return Sprite.from_image(fade_image(petal, 0.85), length)


@cache_art
def _get_lantern_sprite() -> Sprite:
    """Return a sprite of a floating paper lantern, with its glow and ripples."""
    surface = Surface(140, 4)
    surface.fill_mask(surface.build_radial_gradient((0, 0), 4, (210, 120, 44, 12, 0)), "#ffd08c")
    rings = fade_image(get_rain_rings_image(), 0.5).resize((80, 32), Image.Resampling.LANCZOS)
    surface.image.alpha_composite(rings, (30, 68))
    corners = [(-0.5, -0.7), (0.5, -0.7), (0.56, 0.6), (-0.56, 0.6), (-0.5, -0.7)]
    paper = surface.create_stencil().draw_polygon(corners).draw_line(corners, 0.4)
    tones = surface.build_radial_gradient((0, 0.25), 1.3, (255, 170, 30))
    surface.fill_mask(paper, apply_ramp(tones, ("#e8884c", "#fcc878", "#fffbe0")))
    surface.fill_mask(
        surface.create_stencil().draw_line([(-0.8, 0.85), (0.8, 0.85)], 0.24), "#70483c"
    )
    return Sprite.from_image(surface.image)


@cache_art
def _get_star_sprite(width: int) -> Sprite:
    surface = Surface(32, 1)
    surface.fill_mask(surface.build_radial_gradient((0, 0), 1, (255, 150, 20, 0)), CREAM)
    return Sprite.from_image(surface.image, width)


@cache_art
def _get_seal_sprite() -> Sprite:
    """Return the red stamp on which a postcard's score is drawn."""
    surface = Surface(76, 1.1)
    corners = [(-0.8, -0.68), (0.8, -0.7), (0.78, 0.7), (-0.79, 0.68), (-0.8, -0.68)]
    shape = surface.create_stencil().draw_polygon(corners).draw_line(corners, 0.4)
    tones = generate_noise(surface.image.size, (5, 5), 2)
    surface.fill_mask(shape, apply_ramp(tones, ("#983c34", "#b4503c")), 0.95)
    return Sprite.from_image(surface.image)
