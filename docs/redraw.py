"""Redraw the pictures in docs/images with the bot's own renderer. `make pictures` runs this."""

from io import BytesIO
from pathlib import Path

from PIL import Image

from gentle_rain.game.move_preview import preview_move
from gentle_rain.game.rules import Place
from gentle_rain.game.tiles import Lily
from gentle_rain.pond.milestones import PondTotals
from gentle_rain.pond.models import Animal, PondScene
from render.lessons import draw_emoji, load_lesson_game
from render.light import Light
from render.move_preview import draw_move_preview
from render.picture import draw_lake, encode_jpeg
from render.pond.scene import draw_pond
from render.timelapse import SUFFIX, draw_timelapse

IMAGES = Path(__file__).parent / "images"
MID_GAME_MOVE_COUNT = 14
"""The move count at which the lessons' game has open blossoms and a highlighted spot."""
POND_SEED = 3


def draw_lily_strip() -> bytes:
    strip = Image.new("RGBA", (136 * len(Lily) - 8, 128))
    for index, lily in enumerate(Lily):
        strip.paste(Image.open(BytesIO(draw_emoji(lily))), (136 * index, 0))
    file = BytesIO()
    strip.save(file, "PNG", optimize=True)
    return file.getvalue()


def draw_postcard_strip() -> bytes:
    strip = Image.new("RGB", (400 * len(Light), 400))
    for index, light in enumerate(Light):
        postcard = Image.open(BytesIO(draw_lake(load_lesson_game(), light=light, seed=index + 5)))
        strip.paste(postcard.resize((400, 400), Image.Resampling.LANCZOS), (400 * index, 0))
    return encode_jpeg(strip)


def draw_sample_preview() -> bytes:
    """Draw the move preview of the spot with the most gaps."""
    game = load_lesson_game(MID_GAME_MOVE_COUNT)
    previews = {spot.number: preview_move(game, Place(spot.cell)) for spot in game.spots}
    number = max(previews, key=lambda number: len(previews[number].gaps))
    return draw_move_preview(previews[number], number)


def draw_sample_pond(count_per_lily: int, animals: tuple[Animal, ...], hour: int) -> bytes:
    totals = PondTotals(1, (count_per_lily,) * len(Lily))
    return draw_pond(PondScene(POND_SEED, totals.blossom_counts, totals.milestones, animals), hour)


def main() -> None:
    pictures = {
        "turn.jpg": draw_lake(load_lesson_game(MID_GAME_MOVE_COUNT)),
        f"timelapse{SUFFIX}": draw_timelapse(load_lesson_game(), light=Light.DUSK, seed=7),
        "postcards.jpg": draw_postcard_strip(),
        "closer.jpg": draw_sample_preview(),
        "pond-young.jpg": draw_sample_pond(13, (Animal.FROG,), hour=10),
        "pond-old.jpg": draw_sample_pond(900, tuple(Animal), hour=19),
        "lilies.png": draw_lily_strip(),
    }
    for name, picture in pictures.items():
        (IMAGES / name).write_bytes(picture)
        print(f"docs/images/{name}: {len(picture) / 1000:.0f} kB")


if __name__ == "__main__":
    main()
