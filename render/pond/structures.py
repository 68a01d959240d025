"""Paints the pond's stepping stones, lantern, boat, bridge and tea house in daylight colours."""

from PIL import Image

from render.art.primitives import Point, Ramp
from render.art.sprites import cache_pond_art
from render.pond.brush import Brush, build_box, build_ellipse, build_stroke
from render.pond.plants import MOSS, STONE, paint_blades, paint_rock

_TIMBER: Ramp = ("#2a1c18", "#54341e", "#885630", "#b8844c", "#e0bc80")
_VERMILION: Ramp = ("#5c2024", "#9c3428", "#cc5436", "#ec8c60")
_LAMPLIGHT: Ramp = ("#f09c3c", "#ffcc70", "#fff2c0")
_LANTERN_WINDOWS = build_box(57, 54, 73, 73), build_box(46, 54, 51, 72), build_box(79, 54, 84, 72)
_SCREEN_EDGES = (52, 86), (90, 124), (166, 208)


def paint_stepping_stone(width: int) -> Image.Image:
    """Return a flat stepping stone, `width` pixels wide. Each width has its own shape."""
    brush = Brush((100, 46), width, width)
    knots = (4, 20), (18, 7), (52, 3), (84, 8), (96, 20), (76, 31), (34, 32)
    top = [(x + brush.rng.uniform(-4, 4), y + brush.rng.uniform(-2.5, 2.5)) for x, y in knots]
    layers = [" ".join(f"{x},{y + depth}" for x, y in top) for depth in (0, 4, 8, 11)]
    brush.fill_shape(*layers, colour=STONE[:3], relief=4)
    mask = brush.fill_shape(layers[0], colour=("#587478", "#8ca098", "#c0c8b4"), relief=2)
    for colour in STONE[1], STONE[4], MOSS[2]:
        x = brush.rng.uniform(15, 85)
        spots = [
            build_ellipse(brush.rng.gauss(x, 14), brush.rng.uniform(4, 32), 5, 1.5)
            for _ in range(12)
        ]
        brush.fill_shape(*spots, colour=colour, opacity=0.3, blur=0.7, clip=mask)
    brush.paint_waterline(0, 100, 40, 13)
    return brush.to_image()


def paint_lantern(width: int) -> Image.Image:
    """Return an image of an unlit Japanese stone lantern on a rock, `width` pixels wide."""
    brush = Brush((130, 150), width, 5)
    paint_rock(brush, 65, 145, 56, 26)
    brush.paint_waterline(2, 128, 145, 7)
    brush.fill_shape(build_stroke("66,88 67,124", 9), colour=STONE[:3])
    legs = "44,85! 34,102 29,127! 40,128! 47,108 65,98 83,108 90,128! 101,127! 96,102 86,85!"
    brush.fill_shape(legs, colour=STONE[1:], relief=3)
    mask = brush.fill_shape(build_box(43, 46, 87, 79), colour=STONE[1:], relief=3)
    brush.fill_shape(build_box(40, 40, 90, 53), colour=STONE[0], opacity=0.7, blur=2, clip=mask)
    brush.fill_shape(*_LANTERN_WINDOWS, colour=("#e0b068", "#8c6440", "#30282a"))
    brush.fill_shape("34,77! 96,77! 96,83! 88,89! 42,89! 34,83!", colour=STONE[1:], relief=2)
    brush.fill_shape("8,39! 65,38 122,39! 118,46! 65,51 12,46!", colour=STONE[:3])
    roof = "6,37! 28,33 48,23 65,17 82,23 102,33 124,37! 96,43 65,45 34,43"
    mask = brush.fill_shape(roof, colour=STONE[1:], relief=3)
    ribs = build_stroke("61,19 52,33 40,44", 1.5), build_stroke("69,19 78,33 90,44", 1.5)
    brush.fill_shape(*ribs, colour=STONE[1], opacity=0.5, blur=0.5)
    brush.fill_shape(build_ellipse(42, 29, 20, 6), colour=MOSS[3], opacity=0.6, blur=3, clip=mask)
    brush.fill_shape("65,1! 71,8 72,14 65,20 58,14 59,8", colour=STONE[1:], relief=2)
    paint_blades(brush, (20, 147), 6, 40, 12, 2)
    return brush.to_image()


@cache_pond_art
def get_lantern_windows_image(width: int) -> Image.Image:
    """Return the stone lantern's glowing windows, to overlay on a lantern `width` pixels wide."""
    brush = Brush((130, 150), width)
    brush.fill_shape(build_ellipse(65, 66, 26, 17), colour="#ffb858", opacity=0.55, blur=8)
    brush.fill_shape(*_LANTERN_WINDOWS, colour=_LAMPLIGHT)
    return brush.to_image()


def paint_boat(width: int) -> Image.Image:
    """Return a wooden rowing boat with one oar, `width` pixels wide."""
    brush = Brush((230, 76), width)
    inside = "6,10! 60,17 130,19 190,20 220,25! 216,42! 150,54 70,46"
    mask = brush.fill_shape(inside, colour=_TIMBER[:4])
    ribs = [build_stroke(f"{x},14 {x + 2},32 {x + 9},52", 2.4) for x in range(44, 210, 20)]
    brush.fill_shape(*ribs, colour=_TIMBER[0], opacity=0.5, clip=mask)
    for x in 76, 138, 192:
        brush.fill_shape([(x, 23), (x + 15, 23), (x + 6, 48), (x - 12, 46)], colour=_TIMBER[2:])
    brush.draw_stroke("6,10 60,17 130,19 190,20 220,25! 217,41", _TIMBER[4], 2.8)
    hull = "5,10! 42,31 100,44 160,46 218,39! 210,66! 160,75 96,74 46,65! 22,42"
    mask = brush.fill_shape(hull, colour=_TIMBER[:4], relief=4)
    seams = [
        build_stroke(f"5,{10 + y} 42,{31 + y} 100,{44 + y} 160,{46 + y} 218,{39 + y}", 1.2)
        for y in (10, 19)
    ]
    brush.fill_shape(*seams, colour=_TIMBER[0], opacity=0.55, clip=mask)
    brush.fill_shape(build_ellipse(120, 70, 100, 8), colour=MOSS[0], opacity=0.7, blur=4, clip=mask)
    brush.draw_stroke("5,10 42,31 100,44 160,46 218,39", _TIMBER[4], 3.6)
    brush.draw_stroke("4,3 14,28 26,50", _TIMBER[2], 5, 3, 0)
    brush.paint_waterline(24, 222, 70, 11)
    oar = build_stroke("96,16 126,39 150,57 175,75", 3.5, 3.5, 4, 10, 9)
    brush.fill_shape(oar, colour=_TIMBER[2:])
    return brush.to_image()


def paint_bridge(width: int) -> Image.Image:
    """Return an arched vermilion footbridge, `width` pixels wide."""
    brush = Brush((280, 120), width)

    def compute_arch(x: float, rise: float) -> Point:
        return x, 52 + 46 * ((x - 140) / 130) ** 2 - rise

    def build_rail(rise: float, thickness: float) -> list[Point]:
        return build_stroke([compute_arch(x, rise) for x in range(10, 271, 10)], thickness)

    for x in 66, 214:
        piers = build_box(x - 9, 70, x - 4, 120), build_box(x + 5, 70, x + 10, 118)
        brush.fill_shape(*piers, build_box(x - 13, 94, x + 14, 98), colour=_TIMBER[:2])
    for shift, rise, ramp in (6, 8, _VERMILION[:2]), (0, 0, _VERMILION[1:]):
        brush.origin = shift, -rise
        if not shift:
            brush.fill_shape(build_rail(-8, 8), colour=_TIMBER[:2])
            brush.fill_shape(build_rail(6, 7), colour=_TIMBER[2:])
        rails = build_rail(28, 4.4), build_rail(16, 2.6), build_rail(-1, 9)
        brush.fill_shape(*rails, colour=ramp, relief=1.5)
        for x in range(14, 270, 42):
            y = compute_arch(x, 0)[1]
            brush.fill_shape(build_box(x - 2.6, y - 33, x + 2.6, y + 2), colour=ramp, relief=1)
            cap = f"{x},{y - 42}! {x + 3},{y - 36} {x},{y - 32} {x - 3},{y - 36}"
            brush.draw_flat(cap, "#5c5844" if shift else "#c8ac68")
    for x in 22, 258:
        paint_rock(brush, x, 118, 21, 24)
    return brush.to_image()


def _paint_screens(brush: Brush, paper: Ramp, lattice: str) -> None:
    for left, right in _SCREEN_EDGES:
        brush.fill_shape(build_box(left, 96, right, 140), colour=paper)
    for left, right in _SCREEN_EDGES[:2]:
        for x in range(left + 8, right - 2, 9):
            brush.draw_stroke([(x, 96), (x, 140)], lattice, 0.5)
        for y in range(105, 140, 9):
            brush.draw_stroke([(left, y), (right, y)], lattice, 0.5)


def _paint_round_window(brush: Brush, colour: Ramp) -> None:
    mask = brush.fill_shape(build_ellipse(187, 116, 14), colour=colour)
    bars = [build_box(x, 96, x + 1, 140) for x in (180, 186, 192)]
    brush.fill_shape(*bars, build_box(170, 119, 204, 120), colour=_TIMBER[2], clip=mask)


def paint_tea_house(width: int) -> Image.Image:
    """Return a tea house with paper screens and a deck on stilts, `width` pixels wide."""
    brush = Brush((260, 180), width)
    slate = "#222c38", "#3a4856", "#5e6e7a", "#98a4a8"
    brush.fill_shape(build_box(34, 150, 226, 174), colour="#182426", opacity=0.85)
    wall = brush.fill_shape(build_box(47, 78, 213, 148), colour=_TIMBER[:3])
    _paint_screens(brush, ("#f4ecd4", "#e8dcc0", "#b8ac98"), _TIMBER[3])
    brush.fill_shape(build_box(128, 96, 162, 146), colour=("#6c5434", "#30241e", "#201a1a"))
    _paint_round_window(brush, _TIMBER[:2])
    brush.fill_shape(build_box(40, 70, 220, 96), colour="#181c24", opacity=0.6, blur=4, clip=wall)
    for x in 30, 80, 130, 180, 230:
        brush.fill_shape(build_box(x - 2.5, 152, x + 2.5, 180), colour=_TIMBER[:3], relief=1)
    brush.fill_shape("40,145! 220,145! 240,154! 20,154!", colour=_TIMBER[2:])
    brush.fill_shape(build_box(20, 154, 240, 159), colour=_TIMBER[:3])
    for x in 34, 226:
        brush.fill_shape(build_box(x - 2, 82, x + 2, 152), colour=_TIMBER[1:4], relief=1)
    brush.fill_shape("5,74! 130,76 255,74! 236,85 130,90 24,85", colour=_TIMBER[:2])
    roof = "2,71! 40,64 70,46! 82,18! 130,20 178,18! 190,46! 220,64 258,71! 216,81 130,83 44,81"
    mask = brush.fill_shape(roof, colour=slate, relief=3)
    tiles = [
        build_stroke(f"{130 + i * 4.6},20 {130 + i * 6},52 {130 + i * 9},84", 1.4)
        for i in range(-14, 15)
    ]
    brush.fill_shape(*tiles, colour=slate[0], opacity=0.4, clip=mask)
    brush.fill_shape(build_ellipse(70, 66, 40, 8), colour=MOSS[3], opacity=0.3, blur=6, clip=mask)
    brush.fill_shape(build_stroke("75,13 90,18 130,19 170,18 185,13", 6), colour=slate, relief=1)
    brush.draw_stroke("2,71 44,81 130,83 216,81 258,71", slate[3], 1, 2, 2, 1)
    return brush.to_image()


@cache_pond_art
def get_tea_house_windows_image(width: int) -> Image.Image:
    """Return the tea house's glowing windows, to overlay on a tea house `width` pixels wide."""
    brush = Brush((260, 180), width)
    brush.fill_shape(build_box(46, 98, 214, 154), colour="#ffa848", opacity=0.35, blur=9)
    _paint_screens(brush, _LAMPLIGHT, "#b87434")
    brush.fill_shape(build_box(128, 96, 162, 144), colour=("#e89440", "#a05c2c"))
    brush.fill_shape(build_box(166, 96, 208, 140), colour=("#7c5434", "#543c30"))
    _paint_round_window(brush, _LAMPLIGHT)
    return brush.to_image()
