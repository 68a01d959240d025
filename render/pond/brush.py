"""Paints shaded spline shapes and tapered strokes on a supersampled rectangular image."""

import math
from collections.abc import Sequence
from itertools import pairwise
from random import Random

from PIL import Image, ImageChops, ImageDraw, ImageFilter

from render.art.primitives import Point, Ramp, apply_ramp, from_polar, generate_noise, scale_mask

Path = str | Sequence[Point]
"""Points, or a spline through knots written as `"x,y x,y!"`, where `!` marks a corner."""

_SUPERSAMPLING = 2
_SEGMENT_STEPS = 7
_UNIT_CIRCLE = [from_polar(1, bearing) for bearing in range(0, 360, 15)]


def sample_path(path: Path, *, closed: bool = False) -> list[Point]:
    """Return `path` as a list of (x, y) points.

    A string of knots, such as `"0,0 5,2! 9,0"`, is interpolated as a Catmull-Rom spline, with a
    corner at each `!`. If `closed` is true, the spline returns to its first knot. A sequence of
    points is copied unchanged.
    """
    if not isinstance(path, str):
        return list(path)
    tokens = path.split()
    knots = [complex(*map(float, token.rstrip("!").split(","))) for token in tokens]
    padded = [knots[-1], *knots, knots[0]] if closed else [knots[0], *knots, knots[-1]]
    handles = [
        0 if token.endswith("!") else (padded[index + 2] - padded[index]) / 6
        for index, token in enumerate(tokens)
    ]
    nodes = list(zip(knots, handles, strict=True))
    points = [knots[0]]
    for (start, outgoing), (end, incoming) in pairwise(nodes + nodes[:closed]):
        for step in range(1, _SEGMENT_STEPS + 1):
            t = step / _SEGMENT_STEPS
            points.append(
                (1 - t) ** 2 * (start * (1 + 2 * t) + 3 * t * outgoing)
                + t**2 * (end * (3 - 2 * t) - 3 * (1 - t) * incoming)
            )
    return [(point.real, point.imag) for point in points]


def build_ellipse(x: float, y: float, x_radius: float, y_radius: float = 0) -> list[Point]:
    """Return points around the ellipse centred on (`x`, `y`). A `y_radius` of 0 gives a circle."""
    return [(x + x_radius * u, y + (y_radius or x_radius) * v) for u, v in _UNIT_CIRCLE]


def build_box(left: float, top: float, right: float, bottom: float) -> list[Point]:
    """Return the outline of an axis-aligned rectangle."""
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def build_stroke(path: Path, *widths: float) -> list[Point]:
    """Return the polygon that outlines a line of varying width along `path`.

    `widths` are the line's widths at even intervals from its start to its end. A single value gives
    a constant width.
    """
    points = [complex(*point) for point in sample_path(path)]
    stops, last = (widths * 2 if len(widths) == 1 else widths), len(points) - 1
    left, right = [], []
    for index, point in enumerate(points):
        stop, fraction = divmod(index / last * (len(stops) - 1) * 0.9999, 1)
        width = stops[int(stop)] * (1 - fraction) + stops[int(stop) + 1] * fraction
        tangent = points[min(index + 1, last)] - points[max(index - 1, 0)]
        normal = tangent * 0.5j * width / (abs(tangent) or 1)
        left.append(point + normal)
        right.append(point - normal)
    return [(point.real, point.imag) for point in left + right[::-1]]


class Brush:
    """Paints shaded shapes on a transparent image, in coordinates independent of its pixel size.

    `size` is the image's width and height in those coordinates, which are called design units.
    `pixel_width` is the width of the image that `to_image` returns. `seed` seeds `rng` and the
    mottling of the shapes.
    """

    def __init__(self, size: tuple[int, int], pixel_width: int, seed: int = 0) -> None:
        self.rng = Random(seed)
        self.origin: Point = (0, 0)
        """The position, in design units, of the (0, 0) of later shapes."""
        self.zoom = 1.0
        """The scale of later shapes."""
        self._scale = pixel_width * _SUPERSAMPLING / size[0]
        height = round(size[1] * pixel_width / size[0])
        self._image = Image.new("RGBA", (pixel_width * _SUPERSAMPLING, height * _SUPERSAMPLING))
        self._draw = ImageDraw.Draw(self._image)

    def _to_pixels(self, outline: Path) -> list[Point]:
        (left, top), zoom, scale = self.origin, self.zoom, self._scale
        points = sample_path(outline, closed=True)
        return [((left + x * zoom) * scale, (top + y * zoom) * scale) for x, y in points]

    def fill_shape(
        self,
        *outlines: Path,
        colour: str | Ramp,
        relief: float = 0,
        opacity: float = 1,
        blur: float = 0,
        clip: Image.Image | None = None,
    ) -> Image.Image:
        """Fill the union of `outlines` with `colour`, and return the shape as a greyscale mask.

        `colour` is one colour, or a ramp (colours from dark to light) that is painted as a mottled
        gradient, lightest at the top. With a ramp, `relief` is the width of a highlight on the
        top-left edge and of a shadow on the bottom-right edge. `blur` softens the outline. `relief`
        and `blur` are in design units, and `opacity` is from 0 to 1. `clip` is a mask from an
        earlier call, outside which nothing is painted.
        """
        scale = self._scale * self.zoom
        shape = Image.new("L", self._image.size)
        for outline in outlines:
            ImageDraw.Draw(shape).polygon(self._to_pixels(outline), fill=255)
        left, top, right, bottom = shape.getbbox() or (0, 0, 1, 1)
        margin = math.ceil((blur * 2.5 + relief) * scale)
        box = max(left - margin, 0), max(top - margin, 0), right + margin, bottom + margin
        mask = shape.crop(box)
        if isinstance(colour, str):
            layer = Image.new("RGB", mask.size, colour)
        else:
            layer = apply_ramp(self._compute_tones(mask, relief * scale), colour)
        if blur:
            mask = mask.filter(ImageFilter.GaussianBlur(blur * scale))
        if clip is not None:
            mask = ImageChops.multiply(mask, clip.crop(box))
        layer.putalpha(mask if opacity == 1 else scale_mask(mask, opacity))
        self._image.alpha_composite(layer, box[:2])
        return shape

    def _compute_tones(self, mask: Image.Image, relief: float) -> Image.Image:
        gradient = Image.frombytes("L", (1, 4), bytes((225, 175, 115, 50)))
        grid = mask.width // 14 + 2, mask.height // 9 + 2
        mottling = generate_noise(mask.size, grid, self.rng.getrandbits(16))
        tones = Image.blend(gradient.resize(mask.size, Image.Resampling.BILINEAR), mottling, 0.17)
        if not relief:
            return tones
        heights = mask.filter(ImageFilter.BoxBlur(relief))
        x, y = math.ceil(relief * 0.4), math.ceil(relief * 0.6)
        slopes = ImageChops.subtract(
            heights.crop((x, y, mask.width + x, mask.height + y)),
            heights.crop((-x, -y, mask.width - x, mask.height - y)),
            scale=1.9,
            offset=128,
        )
        return ImageChops.add(tones, slopes, offset=-128)

    def draw_flat(self, outline: Path, colour: str | tuple[int, ...]) -> None:
        """Fill `outline` with `colour`, without shading or blending. Faster than `fill_shape`."""
        self._draw.polygon(self._to_pixels(outline), fill=colour)

    def draw_stroke(self, path: Path, colour: str | tuple[int, ...], *widths: float) -> None:
        """Draw an opaque line of `colour` along `path`.

        `widths` are the line's widths in design units, at even intervals from its start to its end.
        """
        self.draw_flat(build_stroke(path, *widths), colour)

    def draw_leaf(
        self, centre: Point, length: float, angle: float, colour: tuple[int, ...], aspect: float
    ) -> None:
        """Draw an opaque leaf shape, pointed at both ends, at `centre`.

        `length` is in design units, and `angle` is in radians clockwise from horizontal. `aspect`
        is the leaf's width divided by its length.
        """
        # Thousands of leaves are drawn, so this converts to pixels once for each, not per vertex.
        [(x, y)] = self._to_pixels([centre])
        radius = length * self.zoom * self._scale / 2
        dx, dy = math.cos(angle) * radius, math.sin(angle) * radius
        u, v = -dy * aspect, dx * aspect
        outline = x - dx, y - dy, x + u, y + v, x + dx, y + dy, x - u, y - v
        self._draw.polygon(outline, colour)

    def paint_waterline(self, left: int, right: int, y: float, sag: float = 6) -> None:
        """Make the subject painted so far sit in water, between the x coordinates `left` and
        `right`.

        Erase a band below a wavy arc, and add a contact shadow and ripples along the arc. The arc's
        middle is at `y`, and its ends are `sag` higher. All values are in design units.
        """
        middle, radius = (left + right) / 2, (right - left) / 2
        wave = [
            (x, y - sag * abs((x - middle) / radius) ** 2.4 + math.sin(x / 6) * 0.7)
            for x in range(left, right + 1, 2)
        ]
        water = Image.new("L", self._image.size)
        outline = self._to_pixels([*wave, (right, y + 12), (left, y + 12)])
        ImageDraw.Draw(water).polygon(outline, fill=255)
        water = water.filter(ImageFilter.GaussianBlur(self._scale * 1.3))
        subject = self._image.copy()
        subject.putalpha(ImageChops.subtract(subject.getchannel("A"), water))
        self._image.paste((0, 0, 0, 0), (0, 0, *subject.size))
        shadow = build_ellipse(middle, y - sag * 0.55, radius * 0.94, sag * 0.55 + 2.5)
        self.fill_shape(shadow, colour="#0c2830", opacity=0.55, blur=1.6)
        self._image.alpha_composite(subject)
        for start, end, drop in (0, 0.3, 0.4), (0.2, 0.56, 2.6), (0.5, 0.8, 0), (0.74, 1, 2.4):
            arc = [(u, v + drop) for u, v in wave[int(start * len(wave)) : int(end * len(wave))]]
            self.fill_shape(build_stroke(arc, 0, 1.5, 0), colour="#dcece8", opacity=0.55, blur=0.3)

    def paint_spots(
        self,
        mask: Image.Image,
        box: tuple[int, int, int, int],
        count: int,
        radii: Point,
        colour: str,
    ) -> None:
        """Scatter `count` translucent elliptical spots of `colour`, clipped to `mask`.

        `box` is the (left, top, right, bottom) of the area, and `radii` is a spot's typical
        horizontal and vertical radius. Both are in design units.
        """
        spots = []
        for index in range(count):
            x = box[0] + (index * 0.618 + self.rng.uniform(0, 0.1)) % 1 * (box[2] - box[0])
            y, scale = box[1] + index / count * (box[3] - box[1]), self.rng.uniform(0.6, 1.2)
            spots.append(build_ellipse(x, y, radii[0] * scale, radii[1] * scale))
        self.fill_shape(*spots, colour=colour, opacity=0.5, blur=0.5, clip=mask)

    def paste_image(self, image: Image.Image, box: tuple[float, float, float, float]) -> None:
        """Stretch the RGBA `image` over `box`: (left, top, right, bottom) in design units."""
        (left, top), (right, bottom) = self._to_pixels([box[:2], box[2:]])
        image = image.resize((round(right - left), round(bottom - top)), Image.Resampling.BILINEAR)
        self._image.alpha_composite(image, (round(left), round(top)))

    def to_image(self) -> Image.Image:
        """Return everything painted so far as an RGBA image at its final size."""
        return self._image.reduce(_SUPERSAMPLING)
