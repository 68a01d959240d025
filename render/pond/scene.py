"""Draws a server's pond: a landscape that gains lilies, scenery and animals as games finish."""

from collections.abc import Callable, Hashable
from random import Random

from PIL import Image

from gentle_rain.game.tiles import Lily
from gentle_rain.pond.models import Milestone, PondScene
from render.art.sprites import cache_pond_art
from render.light import Light
from render.picture import encode_jpeg
from render.pond import landscape, lilies, plants, structures
from render.pond.atmosphere import ATMOSPHERES
from render.pond.backdrop import create_backdrop
from render.pond.layer import Layer, get_reflection_image
from render.pond.layout import (
    BANK_Y,
    HEIGHT,
    WIDTH,
    Placement,
    Plant,
    PondLayout,
    compute_layout,
    count_flowers,
)
from render.pond.sighting import create_animal_layer

_MILESTONE_PAINTERS: dict[Milestone, Callable[[int], Image.Image]] = {
    Milestone.STEPPING_STONES: structures.paint_stepping_stone,
    Milestone.LANTERN: structures.paint_lantern,
    Milestone.BOAT: structures.paint_boat,
    Milestone.IRISES: plants.paint_irises,
    Milestone.BRIDGE: structures.paint_bridge,
    Milestone.WILLOW: plants.paint_willow,
    Milestone.MAPLE: plants.paint_maple,
    Milestone.TEA_HOUSE: structures.paint_tea_house,
}
_WINDOW_GETTERS = {
    Milestone.LANTERN: structures.get_lantern_windows_image,
    Milestone.TEA_HOUSE: structures.get_tea_house_windows_image,
}


def draw_pond(scene: PondScene, hour: int) -> bytes:
    """Return the picture of a server's pond as 960×720 JPEG bytes.

    `scene` lists the pond's lilies, scenery and animals. `hour` is the server's local hour, from 0
    to 23, and selects dawn, day, dusk or night.
    """
    return encode_jpeg(paint_pond(scene, Light.from_hour(hour)))


def paint_pond(scene: PondScene, light: Light) -> Image.Image:
    """Return a 960×720 RGB image of the pond that `scene` describes, at the time of day `light`."""
    layout = compute_layout(scene.seed)
    visible_plants = [
        (lily, plant)
        for lily, count in zip(Lily, scene.blossom_counts, strict=True)
        for plant in layout.plants[lily][: count_flowers(count)]
    ]
    layers = _build_bank_layers(layout) + _build_subject_layers(scene, layout)
    layers += [_create_flower_layer(lily, plant) for lily, plant in visible_plants]
    lamps = [m for m in _WINDOW_GETTERS if ATMOSPHERES[light].lamps_lit and m in scene.milestones]
    for milestone in lamps:
        placement = layout.subjects[milestone]
        layers.append(Layer(_WINDOW_GETTERS[milestone](placement.width), placement, -1))
    layers.sort(key=lambda layer: layer.placement.y)

    canvas = create_backdrop(light, layout.inlet_x)
    for pose, koi in enumerate(layout.koi):
        Layer(lilies.get_submerged_koi_image(pose, koi.width), koi).paste_onto(canvas, light)
    for layer in layers:
        layer.paste_reflection(canvas, light)
    for milestone in lamps:
        x, y, width, _ = layout.subjects[milestone]
        landscape.paint_glitter(canvas, "#ffbc60", (x, y), (width * 3 // 4, 130))
    _paint_ripples(canvas, layers, light, Random(f"rain {scene.seed}"))
    _paint_pads(canvas, visible_plants, light)
    for layer in layers:
        layer.paste_onto(canvas, light)
    return canvas


@cache_pond_art
def _get_milestone_image(milestone: Milestone, width: int) -> Image.Image:
    return _MILESTONE_PAINTERS[milestone](width)


def _create_reflected_layer(
    placement: Placement, haze: float, get_image: Callable[..., Image.Image], *arguments: Hashable
) -> Layer:
    """Return a layer that shows `get_image(*arguments)` and its reflection at `placement`."""
    return Layer(
        get_image(*arguments), placement, haze, get_reflection_image(get_image, *arguments)
    )


def _create_flower_layer(lily: Lily, plant: Plant) -> Layer:
    # The pose and mirroring derive from the position, so they never change as the pond grows.
    x, y, width, _ = plant.flower
    width = width * 5 // 4
    pose = x % len(lilies.FLOWER_POSES) if plant.is_open else 0
    image = lilies.get_flower_image(lily, plant.is_open, pose, width)
    return Layer(image, Placement(x, y + width // 10, width, y % 2 == 1), lilies.FLOWER_HAZE)


def _build_bank_layers(layout: PondLayout) -> list[Layer]:
    layers = []
    width = plants.get_bank_image().width
    for side in -1, 1:
        placement = Placement(layout.inlet_x + side * (width // 2 + 76), BANK_Y, width)
        layers.append(_create_reflected_layer(placement, 0.1, plants.get_bank_image))
    # The pine stands between the two milestones of the longer bank, and behind them.
    mirrored = layout.inlet_x > WIDTH / 2
    width = plants.get_pine_image().width
    placement = Placement(WIDTH - 734 if mirrored else 734, BANK_Y - 28, width, not mirrored)
    layers.append(_create_reflected_layer(placement, 0.14, plants.get_pine_image))
    layers.append(Layer(plants.get_reeds_image(), layout.reeds))
    return layers


def _build_subject_layers(scene: PondScene, layout: PondLayout) -> list[Layer]:
    layers = []
    for milestone in scene.milestones:
        is_path = milestone is Milestone.STEPPING_STONES
        for placement in layout.stones if is_path else [layout.subjects[milestone]]:
            haze = 0.08 if placement.y < BANK_Y + 20 else 0
            arguments = milestone, placement.width
            layers.append(
                _create_reflected_layer(placement, haze, _get_milestone_image, *arguments)
            )
    return layers + [create_animal_layer(a, layout.subjects[a]) for a in scene.animals]


def _paint_ripples(canvas: Image.Image, layers: list[Layer], light: Light, rng: Random) -> None:
    """Paint ripples on `canvas` for raindrops, and around the `layers` that stand in water."""
    for y in range(BANK_Y + 30, HEIGHT - 20, 18):
        width = (y // 120 + rng.randrange(-1, 2)) * 18
        landscape.paint_ripples(canvas, (rng.randrange(WIDTH), y), width, light)
    for layer in layers:
        x, y, width, _ = layer.placement
        if layer.reflection is not None and BANK_Y + 20 < y < HEIGHT:
            landscape.paint_ripples(canvas, (x, y - width // 12), width * 3 // 2, light)


def _paint_pads(
    canvas: Image.Image, visible_plants: list[tuple[Lily, Plant]], light: Light
) -> None:
    pads = [
        (lily is Lily.BLACK and index == 0, pad)
        for lily, plant in visible_plants
        for index, pad in enumerate(plant.pads)
    ]
    for is_pale, (x, y, width, _) in sorted(pads, key=lambda entry: (entry[0], entry[1].y)):
        pose = lilies.PALE_PAD_POSE if is_pale else lilies.PAD_POSES[x % len(lilies.PAD_POSES)]
        lilies.get_pad_sprite(*pose, width, light).paste_onto(canvas, (x, y - width // 5))
