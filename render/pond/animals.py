"""Paints the pond's eight animals in daylight colours. An image's bottom edge meets the water."""

from PIL import Image

from gentle_rain.pond.models import Animal
from render.art.primitives import Ramp, rotate_points, sample_bezier
from render.art.sprites import cache_pond_art
from render.pond.brush import Brush, build_ellipse, build_stroke, sample_path
from render.pond.dragonfly import paint_dragonfly
from render.pond.lilies import PAD_POSES, paint_pad
from render.pond.plants import paint_blades
from render.pond.snail import paint_snail
from render.pond.turtle import paint_turtle

REFLECTED_ANIMALS = frozenset({Animal.HERON, Animal.DUCKS, Animal.TURTLE, Animal.SWAN})
"""The animals whose image stands upright in the water, and so has a reflection."""

_WHITE_PLUMAGE: Ramp = ("#7c90a4", "#b4c2cc", "#e4e8e4", "#faf8ee", "#fffdf4")
_EYE = "#1c1c20"


@cache_pond_art
def get_animal_image(animal: Animal, width: int) -> Image.Image:
    """Return a cached RGBA image of `animal`, `width` pixels wide, facing left in daylight."""
    paint, size = _PAINTERS[animal]
    brush = Brush(size, width, 1)
    paint(brush)
    return brush.to_image()


def _paint_swan(brush: Brush) -> None:
    far_wing = "72,112 86,82 114,66 152,62! 144,72 160,75! 150,104"
    brush.fill_shape(far_wing, colour=_WHITE_PLUMAGE[:4], relief=4)
    body = brush.fill_shape(
        "38,146! 27,132 29,114 48,106 80,108 130,108 170,106 197,96! 188,118 172,137 156,146!",
        build_stroke("44,128 41,104 50,78 59,52 57,29 46,17 33,21", 30, 20, 14, 11, 11, 12, 11),
        "46,11 35,11 27,18 23,29! 30,33 39,29 48,23",
        colour=_WHITE_PLUMAGE,
        relief=5,
    )
    shadow = build_ellipse(112, 140, 64, 11)
    brush.fill_shape(shadow, colour=_WHITE_PLUMAGE[0], opacity=0.6, blur=5, clip=body)
    for index in range(8):
        x, y = 174 - index**2 * 0.45, 72 + index * 7.6
        feather = f"84,{106 + index * 3} {x - 44},{y + 8 + index} {x},{y}"
        brush.fill_shape(build_stroke(feather, 14, 20, 14, 0), colour=_WHITE_PLUMAGE, relief=1.5)
    wing = "58,122 68,100 94,83 138,76! 126,88 140,90! 126,102 136,106! 120,117 126,122! 88,134"
    brush.fill_shape(wing, colour=_WHITE_PLUMAGE[1:], relief=3, blur=0.6)
    brush.fill_shape("24,26! 18,36 12,45! 20,42 30,33!", colour=("#b8482c", "#ec8848"))
    brush.paint_waterline(20, 182, 141)
    brush.draw_flat("27,20 22,22 21,29! 25,29 30,34! 31,27 35,21!", "#282830")


def _paint_heron(brush: Brush) -> None:
    grey = "#344456", "#5c7088", "#8c9eb0", "#c0cad0"
    paint_blades(brush, (122, 232), 12, 92, 9, 3.6)
    brush.draw_stroke("98,144 108,184! 106,240", "#6c6448", 6, 3, 4.4, 3, 3)
    brush.draw_stroke("86,138 91,184! 85,240", "#9c8c5c", 7, 3.4, 4.8, 3.2, 3.2)
    brush.fill_shape(
        "52,94 66,82 90,88 112,110 128,142 136,166! 114,156 98,150 90,160! 80,142 62,126 52,110",
        build_stroke("64,106 49,87 48,69 60,53 65,37 55,24", 25, 17, 12, 10, 10, 12),
        "63,25 55,17 43,17 33,22! 34,29! 46,31 58,36",
        colour=_WHITE_PLUMAGE[:4],
        relief=4,
    )
    brush.fill_shape("96,122! 126,134 145,170! 120,160", colour=grey[:2])
    wing = "62,92 76,82 98,91 118,112 138,152! 112,148 84,132 66,112"
    mask = brush.fill_shape(wing, colour=grey, relief=4)
    for colour, shift in (grey[3], 0), (grey[0], 3):
        plumes = [
            build_stroke(f"{x},{y} {x + 15},{y + 14} {x + 27},{y + 36}", 0, 1.8, 0)
            for x, y in ((76 + shift + i * 4, 90 + i * 13 % 30) for i in range(8))
        ]
        brush.fill_shape(*plumes, colour=colour, opacity=0.55, clip=mask)
    brush.fill_shape(build_stroke("63,94 64,110 78,128", 1, 8, 0), colour="#2c3644", blur=0.8)
    for x in range(4):
        brush.draw_stroke(f"{48 + x * 3},92 {47 + x * 4},114 {49 + x * 5},136", "#e0e4e0", 3, 2, 0)
    brush.draw_stroke("52,58 44,70 44,85", grey[1], 0, 2, 0)
    brush.fill_shape("37,21! 2,31! 37,29!", colour=("#b07c30", "#ecc464"))
    brush.draw_stroke("43,20 56,19 70,24 88,38", "#242c3c", 2, 5.5, 2, 0)
    brush.draw_flat(build_ellipse(41, 23, 1.4), _EYE)
    paint_blades(brush, (62, 239), 12, 58, 7, 3.4)


def _paint_duck(brush: Brush, *, drake: bool) -> None:
    brown = "#40301f", "#846440", "#b89868", "#e4cc9c"
    grey = "#98a4a8", "#d0d4cc", "#ece8dc", "#f8f4e4"
    outline = "20,68! 13,58 16,46 30,39 52,33 76,34 98,41 118,37! 111,52 96,68!"
    body = brush.fill_shape(outline, colour=grey if drake else brown, relief=5)
    if drake:
        breast, rump = "0,30 38,34 42,52 35,74 0,74", "90,34! 108,38! 106,49 101,70! 88,70! 93,54"
        brush.fill_shape(breast, colour=("#281c1c", "#54342c", "#8c5c44"), blur=1.2, clip=body)
        brush.fill_shape(rump, colour="#20282c", blur=1, clip=body)
        brush.draw_stroke("98,41 104,36 102,32 99,34", "#20282c", 3, 2, 0.5)
    else:
        brush.paint_spots(body, (12, 40, 112, 66), 90, (2.8, 0.9), brown[0])
    plumage = ("#5c5448", "#9c907c", "#d0c8b4") if drake else brown
    for index in range(9):
        x, y = 102 - index * 4.6, 43 + (index * 2 % 3 - 1) * 4.5 - index * 0.4
        feather = build_stroke(f"{x - 32},{y - 1} {x - 16},{y - 1} {x},{y}", 2, 8, 7, 0)
        brush.fill_shape(feather, colour=plumage, relief=1, blur=0.25)
    brush.fill_shape(build_stroke("70,52 77,51.5 85,49", 1, 3.4, 1), colour="#44548c")
    head = "23,43! 25,33 18,27 18,19 27,13 37,15 41,25 38,35 40,42!"
    green = "#0c1c24", "#14483c", "#247454", "#68a878"
    brush.fill_shape(head, colour=green if drake else brown[1:], relief=3, blur=0.2)
    if drake:
        brush.draw_stroke("23,39 31,40.5 39,38.5", "#e8e4d8", 1, 2, 0.6)
    else:
        for stripe in "18,23 27,20.5 39,23", "20,17 29,13.5 38,17":
            brush.fill_shape(build_stroke(stripe, 1, 2.6, 0), colour=brown[0], blur=0.5)
    bill = "19,21! 12,28 4,32 6,34 14,32 22,29!"
    brush.fill_shape(bill, colour=("#94782c", "#d8c468") if drake else ("#80502c", "#c08c4c"))
    brush.draw_flat(build_ellipse(25, 21, 1), _EYE)
    brush.paint_waterline(6, 112, 65, 10)


def _paint_ducks(brush: Brush) -> None:
    brush.origin, brush.zoom = (112, 13), 0.9
    _paint_duck(brush, drake=False)
    brush.origin, brush.zoom = (0, 9), 1
    _paint_duck(brush, drake=True)


def _paint_frog(brush: Brush) -> None:
    green = "#1c4428", "#4c8030", "#84b03c", "#b4d058", "#e4ec9c"
    brush.paste_image(paint_pad(*PAD_POSES[0], 200), (0, 90, 200, 150))
    brush.fill_shape(build_ellipse(108, 123, 60, 10), colour="#0c2424", opacity=0.6, blur=4)
    brush.fill_shape(build_stroke("64,76 62,98 52,116", 11, 8, 6), colour=green[:3])
    for toe in "36,116", "42,122", "56,122":
        brush.draw_stroke(f"53,114 {toe}", green[1], 4, 2.4)
    brush.fill_shape(build_ellipse(50, 31, 8), colour=green[1:4])
    outline = (
        "26,46 40,35 62,29 84,34 108,44 132,56 152,84 156,112 130,122 94,116 68,98 50,72 33,57"
    )
    body = brush.fill_shape(outline, build_ellipse(64, 32, 11), colour=green, relief=7)
    belly = "22,50! 48,55 72,60 88,82 112,104 110,126 60,110"
    brush.fill_shape(belly, colour=("#546444", "#b0b488", "#e0dcb4"), blur=3, clip=body)
    brush.paint_spots(body, (88, 42, 148, 84), 16, (4, 2.8), green[0])
    brush.draw_stroke("78,37 104,51 128,68 142,88", "#dcdc90", 1, 2.6, 2, 0)
    brush.fill_shape(build_stroke("27,50 48,54 72,56", 0.6, 1.5, 0.4), colour=green[0], opacity=0.8)
    brush.fill_shape(build_stroke("34,42 60,36 78,45 92,60", 0, 4, 8, 0), colour="#54502c", blur=1)
    for limb in (
        "122,88 144,84 162,98 164,116 146,120 128,106",
        "102,90 112,84 136,96 162,114 158,125 134,120 112,105",
        build_stroke("158,122 134,126 114,128", 8, 7, 5),
        build_stroke("84,72 92,98 78,124", 12, 13, 8, 7),
    ):
        mask = brush.fill_shape(limb, colour=green, relief=3)
        brush.paint_spots(mask, (80, 86, 164, 124), 16, (2.4, 4.5), green[0])
    for x, y in (79, 123), (116, 127):
        for dx, dy in (-18, -1), (-16, 6), (-4, 9):
            brush.draw_stroke([(x, y), (x + dx, y + dy)], green[2], 4.5, 2.2)
            brush.draw_flat(build_ellipse(x + dx, y + dy, 2.3, 1.8), green[3])
    brush.fill_shape(build_ellipse(62, 33, 5.6, 5), colour=("#4c3818", "#c8a040"))
    brush.draw_flat(build_ellipse(61.5, 33, 4, 2.2), _EYE)


def _paint_fireflies(brush: Brush) -> None:
    """Paint soft lights that drift above dark grass, and one beetle on a blade."""
    brush.fill_shape(build_ellipse(100, 88, 62, 48), colour="#0c2430", opacity=0.45, blur=14)
    for x, lean, height in (
        *((70, -34, 62), (78, -10, 84), (84, 14, 52), (74, -20, 40), (90, 30, 38)),
        *((122, -16, 46), (128, 6, 72), (134, 34, 54)),
    ):
        blade = sample_bezier((x, 166), (x, 166 - height * 0.8), (x + lean, 166 - height))
        brush.fill_shape(build_stroke(blade, 2, 4, 3, 0), colour=("#10282c", "#24483c", "#6c9450"))
    brush.draw_stroke("82,166 88,116 108,76 134,54", "#4c744c", 2, 3.6, 3, 0)
    brush.paint_waterline(58, 146, 163, 3)
    for trail in "20,92 22,70 40,56", "106,30 90,20 72,28", "184,66 182,88 166,100":
        outline = build_stroke(trail, 0, 1, 3)
        brush.fill_shape(outline, colour="#e8f088", opacity=0.4, blur=1.2)
    for x, y, radius in (
        *((40, 56, 3.8), (72, 28, 3), (166, 100, 3.8), (156, 32, 2.6), (34, 122, 3)),
        *((68, 76, 1.8), (140, 76, 1.6), (112, 130, 2.4), (160, 140, 2), (98, 90, 4.6)),
    ):
        _paint_glow(brush, x, y, radius)
    brush.origin = 98, 88
    for part, colour in (
        (build_ellipse(17, 0, 2.4), "#241e1c"),
        (build_ellipse(13.5, 0, 3, 3.2), "#c07048"),
        ("0,-2 6,-4 12,-3 12,3 5,3", "#30302a"),
    ):
        brush.fill_shape(rotate_points(sample_path(part, closed=True), -58), colour=colour)


def _paint_glow(brush: Brush, x: float, y: float, radius: float) -> None:
    """Paint a firefly's light at (`x`, `y`): a pale core of `radius` units in a green halo."""
    for scale, colour, opacity, blur in (
        (3.6, "#c8e858", 0.42, 1.9),
        (1.6, "#ecf478", 0.9, 0.7),
        (0.8, "#ffffdc", 1, 0.3),
    ):
        disc = build_ellipse(x, y, radius * scale)
        brush.fill_shape(disc, colour=colour, opacity=opacity, blur=radius * blur)


_PAINTERS = {
    Animal.FROG: (_paint_frog, (200, 150)),
    Animal.HERON: (_paint_heron, (150, 240)),
    Animal.DUCKS: (_paint_ducks, (222, 81)),
    Animal.TURTLE: (paint_turtle, (200, 130)),
    Animal.FIREFLIES: (_paint_fireflies, (200, 170)),
    Animal.DRAGONFLY: (paint_dragonfly, (200, 200)),
    Animal.SNAIL: (paint_snail, (200, 172)),
    Animal.SWAN: (_paint_swan, (200, 146)),
}
