"""Painting with smooth edges, gradients and soft shadows, which Pillow's own shapes lack."""

import math
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from random import Random

from PIL import Image, ImageChops, ImageColor, ImageDraw, ImageFilter

Point = tuple[float, float]
Ramp = tuple[str, ...]
"""Evenly spaced colours, from the darkest tone to the lightest."""

SHADOW = "#03161f"
GOLD = "#f6d078"
GOLD_RAMP: Ramp = ("#d09030", "#e8b450", GOLD, "#fff4d0")
CREAM = "#fff8e4"
INK = "#0b2a3a"

_OVERSAMPLING = 3
_DISTANCE_IMAGE = Image.radial_gradient("L")


def from_polar(radius: float, degrees: float, origin: Point = (0, 0)) -> Point:
    """Return the point `radius` away from `origin` at the bearing `degrees` (0 is up, 90 right)."""
    angle = math.radians(degrees)
    return origin[0] + radius * math.sin(angle), origin[1] - radius * math.cos(angle)


def rotate_points(points: Iterable[Point], degrees: float, offset: Point = (0, 0)) -> list[Point]:
    """Return `points` rotated clockwise by `degrees` about (0, 0), then translated by `offset`."""
    sin, cos = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    return [(offset[0] + x * cos - y * sin, offset[1] + x * sin + y * cos) for x, y in points]


def sample_bezier(*controls: Point, steps: int = 14) -> list[Point]:
    """Return `steps` + 1 points along the Bézier curve with the control points `controls`."""
    order = len(controls) - 1
    points = []
    for step in range(steps + 1):
        t, x, y = step / steps, 0.0, 0.0
        for i, control in enumerate(controls):
            weight = math.comb(order, i) * t**i * (1 - t) ** (order - i)
            x, y = x + weight * control[0], y + weight * control[1]
        points.append((x, y))
    return points


def apply_ramp(tones: Image.Image, ramp: Ramp) -> Image.Image:
    """Return an RGB image that maps each grey level of `tones` to a colour in the gradient `ramp`.

    Level 0 gets the first colour of `ramp`, and level 255 gets the last.
    """
    indexed = tones.copy()
    indexed.putpalette(_build_palette(ramp))
    return indexed.convert("RGB")


@cache
def _build_palette(ramp: Ramp) -> bytes:
    stops = Image.new("RGB", (len(ramp), 1))
    stops.putdata([ImageColor.getrgb(colour) for colour in ramp])
    between_centres = 0.5, 0, len(ramp) - 0.5, 1
    return stops.resize((256, 1), Image.Resampling.BILINEAR, between_centres).tobytes()


def generate_noise(size: tuple[int, int], grid: tuple[int, int], seed: int) -> Image.Image:
    """Return a greyscale image of smooth random noise, `size` pixels large.

    `grid` is the number of random samples (across, down): more samples give finer noise. The same
    `seed` gives the same image.
    """
    tones = Image.frombytes("L", grid, Random(seed).randbytes(grid[0] * grid[1]))
    return tones.resize(size, Image.Resampling.BICUBIC)


def build_radial_gradient(
    size: tuple[int, int], centre: Point, radius: float, tones: Sequence[int]
) -> Image.Image:
    """Return a greyscale image of `size` with a circular gradient around the pixel `centre`.

    `tones` are grey levels (0 to 255), spaced evenly from `centre` out to `radius` pixels. Pixels
    beyond `radius` get the last level.
    """
    # Pillow's gradient is 256 pixels wide and reaches tone 181 at the middle of its sides.
    zoom = 127 / radius
    # Distance varies smoothly, so it is computed at half the size and enlarged, which is faster.
    distance = _DISTANCE_IMAGE.transform(
        (size[0] // 2 + 1, size[1] // 2 + 1),
        Image.Transform.AFFINE,
        (zoom * 2, 0, 128.5 - centre[0] * zoom, 0, zoom * 2, 128.5 - centre[1] * zoom),
        Image.Resampling.BILINEAR,
        fillcolor=255,
    ).resize(size, Image.Resampling.BILINEAR, (0, 0, size[0] / 2, size[1] / 2))
    return distance.point(_build_gradient_table(tuple(tones)))


@lru_cache(64)
def _build_gradient_table(tones: tuple[int, ...]) -> list[int]:
    lookup_table = []
    for tone in range(256):
        index, fraction = divmod(min(tone / 180, 0.9999) * (len(tones) - 1), 1)
        low, high = tones[int(index)], tones[int(index) + 1]
        lookup_table.append(round(low + (high - low) * fraction))
    return lookup_table


def scale_mask(mask: Image.Image, opacity: float) -> Image.Image:
    return mask.point(_build_opacity_table(opacity))


@lru_cache(64)
def _build_opacity_table(opacity: float) -> list[int]:
    return [min(255, round(tone * opacity)) for tone in range(256)]


def fade_image(image: Image.Image, opacity: float) -> Image.Image:
    result = image.copy()
    result.putalpha(scale_mask(image.getchannel("A"), opacity))
    return result


class Stencil:
    """A greyscale mask to draw shapes on, which `Surface.fill_mask` then fills with colour.

    It has the same coordinates as the `Surface` that created it. Shapes are drawn enlarged and then
    scaled down, which antialiases their edges.
    """

    def __init__(self, pixels: int, half_extent: float, oversampling: int = _OVERSAMPLING) -> None:
        self._oversampling = oversampling
        self._image = Image.new("L", (pixels * oversampling,) * 2)
        self._draw = ImageDraw.Draw(self._image)
        self._middle = pixels * oversampling / 2
        self._scale = self._middle / half_extent

    def _to_pixels(self, point: Point) -> Point:
        # Pillow truncates, so without the nudge float error would tilt a straight edge.
        middle = self._middle + 0.01
        return middle + point[0] * self._scale, middle + point[1] * self._scale

    def _to_line_width(self, width: float) -> int:
        return max(1, round(width * self._scale))

    def draw_disc(self, centre: Point, radius: float, tone: int = 255) -> Stencil:
        self._draw.circle(self._to_pixels(centre), radius * self._scale, fill=tone)
        return self

    def draw_ring(self, centre: Point, radius: float, width: float, tone: int = 255) -> Stencil:
        outer = (radius + width / 2) * self._scale
        self._draw.circle(
            self._to_pixels(centre), outer, outline=tone, width=self._to_line_width(width)
        )
        return self

    def draw_polygon(self, outline: Iterable[Point], tone: int = 255) -> Stencil:
        self._draw.polygon([self._to_pixels(point) for point in outline], fill=tone)
        return self

    def draw_line(
        self, points: Iterable[Point], width: float, tone: int = 255, *, round_joints: bool = True
    ) -> Stencil:
        path = [self._to_pixels(point) for point in points]
        thickness = self._to_line_width(width)
        self._draw.line(path, fill=tone, width=thickness)
        if round_joints and thickness > 3:
            for joint in path:
                self._draw.circle(joint, thickness / 2 - 0.5, fill=tone)
        return self

    def to_mask(self) -> Image.Image:
        return self._image.reduce(self._oversampling)


class Surface:
    """A transparent square image to paint on, with coordinates independent of its resolution.

    The image is `pixels` wide. (0, 0) is its centre, and x and y run from `-half_extent` to
    `half_extent`.
    """

    def __init__(self, pixels: int, half_extent: float) -> None:
        self.image = Image.new("RGBA", (pixels, pixels))
        self._half_extent = half_extent
        self._scale = pixels / 2 / half_extent

    def create_stencil(self, oversampling: int = _OVERSAMPLING) -> Stencil:
        return Stencil(self.image.width, self._half_extent, oversampling)

    def build_radial_gradient(
        self, centre: Point, radius: float, tones: Sequence[int]
    ) -> Image.Image:
        x, y = ((coordinate + self._half_extent) * self._scale for coordinate in centre)
        return build_radial_gradient(self.image.size, (x, y), radius * self._scale, tones)

    def blur_mask(self, mask: Image.Image, blur: float = 0, shift: Point = (0, 0)) -> Image.Image:
        if shift != (0, 0):
            x, y = (round(-coordinate * self._scale) for coordinate in shift)
            mask = mask.crop((x, y, x + mask.width, y + mask.height))
        return mask.filter(ImageFilter.GaussianBlur(blur * self._scale)) if blur else mask

    def expand_mask(self, mask: Image.Image, width: float) -> Image.Image:
        """Return a copy of `mask` with its shapes grown by about `width` surface units."""
        return self.blur_mask(mask, width * 0.7).point(lambda tone: min(255, max(0, tone - 10) * 9))

    def fill_mask(
        self,
        shape: Stencil | Image.Image,
        fill: str | Image.Image,
        opacity: float = 1,
        *,
        blur: float = 0,
        shift: Point = (0, 0),
        clip: Image.Image | None = None,
    ) -> None:
        mask = self.blur_mask(shape.to_mask() if isinstance(shape, Stencil) else shape, blur, shift)
        if clip is not None:
            mask = ImageChops.multiply(mask, clip)
        layer = Image.new("RGB", mask.size, fill) if isinstance(fill, str) else fill.copy()
        layer.putalpha(mask if opacity == 1 else scale_mask(mask, opacity))
        self.image.alpha_composite(layer)

    def composite_image(
        self, image: Image.Image, centre: Point, radius: float, *, shadow: float = 0
    ) -> None:
        """Paint the square `image` at `centre`, scaled to a width of 2 × `radius`.

        `shadow` is the offset and blur of a drop shadow, or 0 for none. All lengths are in surface
        coordinates.
        """
        pixels = round(radius * self._scale) * 2
        x, y = (
            round((coordinate + self._half_extent) * self._scale) - pixels // 2
            for coordinate in centre
        )
        layer = Image.new("RGBA", self.image.size)
        layer.paste(image.resize((pixels, pixels), Image.Resampling.LANCZOS), (x, y))
        if shadow:
            outline = layer.getchannel("A")
            self.fill_mask(outline, SHADOW, 0.6, blur=shadow, shift=(shadow * 0.5, shadow))
        self.image.alpha_composite(layer)
