"""Sprites (images ready to paste), and the size-limited caches that store them."""

from collections.abc import Callable, Hashable
from functools import cache, wraps
from io import BytesIO
from threading import Lock
from typing import NamedTuple, cast

from cachetools import LRUCache
from PIL import Image, ImageFilter

# With Pillow's default alignment of 1 byte, copying a backdrop can take ten times as long. The
# variable PILLOW_ALIGNMENT has the same effect, but only if it is set before Pillow is imported.
Image.core.set_alignment(64)  # type: ignore[attr-defined]

Pixel = tuple[int, int]

MAX_CACHE_BYTES = 32_000_000
"""The limit of `cache_art`. With a lower limit, turns spend time repainting art."""
MAX_POND_CACHE_BYTES = 8_000_000
"""The pond has its own cache. Turns would evict its art, which takes half a second to repaint."""


class Sprite(NamedTuple):
    """An image that is ready to paste, cropped to its visible pixels.

    `left` and `top` are the offset, in pixels, from the point where the sprite is pasted to the
    image's top-left corner.
    """

    image: Image.Image
    """Opaque, or with its alpha premultiplied, which Pillow pastes in less than half the time."""
    left: int
    top: int

    @classmethod
    def from_offset(cls, image: Image.Image, left: int, top: int) -> Sprite:
        return cls(image.convert("RGBa"), left, top)

    @classmethod
    def from_image(cls, image: Image.Image, width: float | None = None) -> Sprite:
        """Return a sprite of the RGBA `image`, anchored at the centre of `image`.

        If `width` is given, `image` is first scaled to a square of that many pixels.
        """
        if width is not None:
            # An even width keeps the centre on a pixel's corner, so that pieces line up.
            pixels = round(width / 2) * 2
            image = image.resize((pixels, pixels), Image.Resampling.LANCZOS)
        # The far tail of a shadow can't be seen, yet costs as much to paste as the piece.
        box = image.getchannel("A").point([0] * 3 + [255] * 253).getbbox() or (0, 0, 1, 1)
        return cls.from_offset(
            image.crop(box), box[0] - image.width // 2, box[1] - image.height // 2
        )

    def paste_onto(self, canvas: Image.Image, centre: Pixel) -> None:
        """Paste this sprite on `canvas`, with the sprite's anchor at the pixel `centre`.

        `canvas` must be opaque or have premultiplied alpha.
        """
        mask = None if self.image.mode == "RGB" else self.image
        canvas.paste(self.image, (centre[0] + self.left, centre[1] + self.top), mask)


def build_sharpened_sprite(image: Image.Image, width: float) -> Sprite:
    """Return a sprite of the square RGBA `image`, scaled to `width` pixels and then sharpened.

    The sharpening keeps petals distinct when a phone scales the picture down again.
    """
    pixels = round(width / 2) * 2
    scaled = image.resize((pixels, pixels), Image.Resampling.LANCZOS)
    sharpened = scaled.filter(ImageFilter.UnsharpMask(1.6, 30, 0))
    sharpened.putalpha(scaled.getchannel("A"))
    return Sprite.from_image(sharpened)


def _measure_bytes(art: Image.Image | Sprite) -> int:
    image = art.image if isinstance(art, Sprite) else art
    return image.width * image.height * (1 if image.mode == "L" else 4)


class ArtCache:
    """A decorator that keeps painted art in one LRU cache of at most `max_bytes` of pixel data."""

    def __init__(self, max_bytes: int) -> None:
        self._lock = Lock()
        self.reset(max_bytes)

    def reset(self, max_bytes: int) -> None:
        """Empty the cache, and limit it to `max_bytes`."""
        self._entries = LRUCache[Hashable, Image.Image | Sprite](max_bytes, _measure_bytes)

    @property
    def cached_bytes(self) -> int:
        return int(self._entries.currsize)

    def __call__[**P, Art: (Image.Image, Sprite)](
        self, paint: Callable[P, Art]
    ) -> Callable[P, Art]:
        """Decorate `paint` to cache its results, keyed by its arguments.

        Callers share each result, so they must copy it before painting on it.
        """

        @wraps(paint)
        def get_art(*arguments: P.args, **options: P.kwargs) -> Art:
            key = paint, arguments, *options.items()
            with self._lock:
                art = self._entries.get(key)
            if art is None:
                # Paint outside the lock: two threads may paint the same piece, but neither waits.
                art = paint(*arguments, **options)
                with self._lock:
                    self._entries[key] = art
            return cast(Art, art)

        return get_art


cache_art = ArtCache(MAX_CACHE_BYTES)
cache_pond_art = ArtCache(MAX_POND_CACHE_BYTES)


def cache_backdrop(paint: Callable[..., Image.Image]) -> Callable[..., Image.Image]:
    """Decorate `paint`, which returns a large background image, to cache each result as a JPEG.

    Each call decodes the JPEG into a new image, which the caller may paint on. Decoding takes a few
    milliseconds, but the JPEG needs under a tenth of the memory.
    """

    @cache
    def encode_backdrop(*arguments: Hashable) -> bytes:
        file = BytesIO()
        paint(*arguments).save(file, "JPEG", quality=94, subsampling="4:2:0")
        return file.getvalue()

    @wraps(paint)
    def decode_backdrop(*arguments: Hashable) -> Image.Image:
        canvas = Image.open(BytesIO(encode_backdrop(*arguments)))
        canvas.load()
        return canvas

    return decode_backdrop
