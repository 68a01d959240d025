"""Pastes a daylight image into a scene, graded for the time of day, with its reflection."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from PIL import Image, ImageChops, ImageOps

from render.art.sprites import cache_pond_art
from render.light import Light
from render.pond.atmosphere import grade_image
from render.pond.landscape import build_vertical_mask, shift_rows
from render.pond.layout import Placement

_MAX_REFLECTION_HEIGHT = 150


class Layer(NamedTuple):
    """One object on the water.

    Attributes:
        image: The object in daylight.
        placement: Its position.
        haze: The `haze` argument of `grade_image`.
        reflection: Its reflection in daylight, or None if it has none.
    """

    image: Image.Image
    placement: Placement
    haze: float = 0
    reflection: Image.Image | None = None

    def paste_onto(self, canvas: Image.Image, light: Light) -> None:
        """Paste the object on `canvas`, graded for the time of day `light`."""
        self._paste_image(canvas, self.image, self.placement.y - self.image.height, light)

    def paste_reflection(self, canvas: Image.Image, light: Light) -> None:
        """Paste any reflection on `canvas`, graded for the time of day `light`."""
        if self.reflection is not None:
            top = self.placement.y - min(self.placement.width // 14, 8)
            self._paste_image(canvas, self.reflection, top, light)

    def _paste_image(self, canvas: Image.Image, image: Image.Image, top: int, light: Light) -> None:
        image = grade_image(image, light, self.haze)
        if self.placement.mirrored:
            image = ImageOps.mirror(image)
        canvas.paste(image, (self.placement.x - image.width // 2, top), image)


@cache_pond_art
def get_reflection_image(
    get_image: Callable[..., Image.Image], *arguments: Hashable
) -> Image.Image:
    """Return the rippled reflection of `get_image(*arguments)`, which fades out downwards."""
    image = get_image(*arguments)
    height = min(image.height * 2 // 3, _MAX_REFLECTION_HEIGHT)
    reflection = shift_rows(ImageOps.flip(image).crop((0, 0, image.width, height)))
    fade = build_vertical_mask(reflection.size, 170, 104, 50, 0)
    reflection.putalpha(ImageChops.multiply(reflection.getchannel("A"), fade))
    return reflection
