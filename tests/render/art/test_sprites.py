"""The art cache is bounded."""

from PIL import Image

from render.art import sprites


def test_cache_art_evicts_least_recently_used_at_limit():
    cache = sprites.ArtCache(3_000_000)
    painted = []

    @cache
    def paint_megabyte(name):
        painted.append(name)
        return Image.new("L", (1000, 1000))

    for name in range(5):
        paint_megabyte("favourite")
        paint_megabyte(name)
    paint_megabyte(0)
    assert cache.cached_bytes == 3_000_000
    assert (painted.count("favourite"), painted.count(0)) == (1, 2)


def test_cache_backdrop_paints_once_and_returns_copies():
    painted = []

    @sprites.cache_backdrop
    def paint_backdrop(height):
        painted.append(height)
        return Image.new("RGB", (200, height), "blue")

    first, before = paint_backdrop(200), sprites.cache_art.cached_bytes
    clean = first.copy()
    first.paste("red", (0, 0, 100, 100))
    assert paint_backdrop(200).tobytes() == clean.tobytes() != first.tobytes()
    assert painted == [200] and sprites.cache_art.cached_bytes == before
