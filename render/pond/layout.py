"""Computes where everything in a pond goes. Positions depend on the seed alone."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache, partial
from random import Random
from typing import NamedTuple

from gentle_rain.game.tiles import Lily
from gentle_rain.pond.models import Animal, Milestone

WIDTH, HEIGHT = 960, 720
HORIZON_Y = 264
BANK_Y = 312
"""The waterline of the two banks that the bridge joins."""

FLOWER_THRESHOLDS = (1, 3, 8, 25, 80, 250, 800)
"""The blossom counts of one colour at which the pond shows one more flower of that colour."""

SIZES: dict[Animal | Milestone, tuple[int, int]] = {
    Milestone.LANTERN: (124, 143),
    Milestone.BOAT: (190, 63),
    Milestone.IRISES: (210, 201),
    Milestone.BRIDGE: (250, 107),
    Milestone.WILLOW: (300, 270),
    Milestone.MAPLE: (260, 210),
    Milestone.TEA_HOUSE: (240, 166),
    Animal.FROG: (76, 57),
    Animal.HERON: (98, 157),
    Animal.DUCKS: (170, 62),
    Animal.TURTLE: (112, 73),
    Animal.FIREFLIES: (150, 128),
    Animal.DRAGONFLY: (86, 86),
    Animal.SNAIL: (76, 65),
    Animal.SWAN: (116, 85),
}
"""The width and height in pixels of each subject that is a single image."""


class Placement(NamedTuple):
    """Where one image goes in the pond's picture, in pixels.

    `x` is the image's horizontal centre, and `y` is its bottom edge. `mirrored` is whether it is
    flipped left to right.
    """

    x: int
    y: int
    width: int
    mirrored: bool = False


class Plant(NamedTuple):
    """The positions of one water lily in the pond's picture, and of the pads around it."""

    flower: Placement
    pads: tuple[Placement, ...]
    is_open: bool
    """False for a bud."""


@dataclass(frozen=True, slots=True)
class PondLayout:
    """The position of every lily, animal and piece of scenery that one pond can ever contain."""

    inlet_x: int
    subjects: dict[Animal | Milestone, Placement]
    stones: tuple[Placement, ...]
    reeds: Placement
    plants: dict[Lily, list[Plant]]
    """For each colour, one plant per entry of `FLOWER_THRESHOLDS`, in order of appearance."""
    koi: tuple[Placement, ...]


def count_flowers(blossom_count: int) -> int:
    """Return how many flowers of one colour the pond shows, from 0 to 7.

    `blossom_count` is how many blossoms of that colour the server's games have added to the pond.
    """
    return bisect_right(FLOWER_THRESHOLDS, blossom_count)


@lru_cache(16)
def compute_layout(seed: int) -> PondLayout:
    """Return the positions of everything in the pond whose random seed is `seed`.

    The result is cached and shared, so callers must not modify it.
    """
    rng = Random(f"layout {seed}")  # an integer seed would lose its sign
    subjects: dict[Animal | Milestone, Placement] = {}

    def assign_slots(
        group: list[Animal | Milestone], slots: list[tuple[int, int]], mirrored: bool, jitter: int
    ) -> None:
        for subject, (x, y) in zip(group, rng.sample(slots, len(slots)), strict=True):
            x = (WIDTH - x if mirrored else x) + rng.randint(-16, 16)
            # Animals are painted facing left, and face the middle of the pond.
            turned = isinstance(subject, Animal) and x < WIDTH / 2
            subjects[subject] = Placement(
                x, y + rng.randint(-jitter, jitter), SIZES[subject][0], turned
            )

    far_mirrored, near_mirrored = rng.random() < 0.5, rng.random() < 0.5
    inlet_x = rng.randint(350, 384)
    far_group: list[Animal | Milestone] = [Milestone.WILLOW, Milestone.MAPLE, Milestone.TEA_HOUSE]
    assign_slots([Milestone.BRIDGE], [(inlet_x, BANK_Y + 3)], far_mirrored, 0)
    assign_slots(far_group, [(x, BANK_Y - 26) for x in (126, 626, 846)], far_mirrored, 0)
    tea_house = subjects[Milestone.TEA_HOUSE]
    subjects[Milestone.TEA_HOUSE] = tea_house._replace(y=BANK_Y + 6)

    assign_slots([Milestone.LANTERN], [(96, 478)], near_mirrored, 8)
    assign_slots([Milestone.IRISES], [(866, HEIGHT + 8)], near_mirrored, 0)
    assign_slots([Animal.FIREFLIES], [(112, 626)], near_mirrored, 4)
    assign_slots([Animal.HERON], [(878, 490)], near_mirrored, 8)
    assign_slots([Milestone.BOAT, Animal.SWAN], [(310, 408), (670, 402)], near_mirrored, 10)
    assign_slots([Animal.DUCKS, Animal.TURTLE], [(480, 500), (700, 532)], near_mirrored, 10)
    assign_slots([Animal.FROG, Animal.DRAGONFLY], [(456, 630), (660, 672)], near_mirrored, 10)
    assign_slots([Animal.SNAIL], [(190, HEIGHT + 2)], near_mirrored, 0)

    def mirror_x(x: float) -> int:
        return round(WIDTH - x if near_mirrored else x)

    path = (186, 496, 58), (240, 522, 64), (226, 560, 72), (288, 598, 80), (284, 650, 90)
    stones = tuple(
        Placement(mirror_x(x + rng.uniform(-8, 8)), y, width)
        for x, y, width in (*path, (346, 708, 100))
    )
    boxes = [(p.x, p.y, *SIZES[subject]) for subject, p in subjects.items() if p.y > BANK_Y + 20]
    boxes += [(p.x, p.y, p.width, p.width // 2) for p in stones]
    boxes.append((mirror_x(50), HEIGHT, 180, 150))
    plants = _scatter_plants(rng, boxes)
    return PondLayout(
        subjects[Milestone.BRIDGE].x,
        subjects,
        stones,
        Placement(mirror_x(56), HEIGHT + 6, 280, near_mirrored),
        plants,
        _position_koi(rng, boxes, plants),
    )


def _position_koi(
    rng: Random, boxes: list[tuple[int, int, int, int]], plants: dict[Lily, list[Plant]]
) -> tuple[Placement, ...]:
    """Return the positions of two koi, on the water that is furthest from `boxes` and `plants`.

    Each of `boxes` is an obstacle's (centre x, bottom y, width, height) in pixels.
    """
    # Each obstacle is a circle, once y is doubled to undo the foreshortening.
    obstacles = [
        ((x, 2 * y - height), max(width / 2, height) + 30) for x, y, width, height in boxes
    ]
    obstacles += [((p.flower.x, 2 * p.flower.y - 20), 44) for row in plants.values() for p in row]
    clearances = {
        point: min([math.dist(point, centre) - radius for centre, radius in obstacles])
        for point in (
            (rng.randint(70, WIDTH - 70), 2 * rng.randint(430, HEIGHT - 30)) for _ in range(90)
        )
    }
    koi = []
    for width in 112, 88:
        x, y = point = max(clearances, key=clearances.__getitem__)
        koi.append(Placement(x, y // 2 + width * 3 // 8, width, rng.random() < 0.5))
        clearances = {p: min(gap, math.dist(p, point) - 150) for p, gap in clearances.items()}
    return tuple(koi)


def _get_depth_scale(y: float) -> float:
    return 0.55 + 0.6 * (y - BANK_Y) / (HEIGHT - BANK_Y)


def _scatter_plants(rng: Random, boxes: list[tuple[int, int, int, int]]) -> dict[Lily, list[Plant]]:
    """Return the positions of each lily colour's plants, grouped in clusters on open water.

    The plants avoid `boxes`, each of which is an obstacle's (centre x, bottom y, width, height) in
    pixels.
    """
    free = [
        (x + rng.randint(-10, 10), y + rng.randint(-5, 5))
        for row, y in enumerate(range(BANK_Y + 44, HEIGHT - 6, 20))
        for x in range(24 + row % 2 * 22, WIDTH - 20, 44)
    ]

    def is_clear(x: int, y: int, x_margin: int, y_margin: int) -> bool:
        for box_x, bottom, width, height in boxes:
            if bottom - height < y < bottom + y_margin and abs(x - box_x) < width / 2 + x_margin:
                return False
        return True

    free = [(x, y) for x, y in free if is_clear(x, y, 16, 32)]

    def measure_distance(a: tuple[int, int], b: tuple[int, int]) -> float:
        return math.hypot(a[0] - b[0], (a[1] - b[1]) * 2.6)

    centres = [rng.choice([point for point in free if point[1] > 540])]
    while len(centres) < len(Lily):
        candidates = rng.sample(free, 4)
        centres.append(max(candidates, key=lambda p: min(measure_distance(p, c) for c in centres)))

    # For each centre, the free points from nearest to farthest.
    nearest_points = [iter(sorted(free, key=partial(measure_distance, c))) for c in centres]
    used_points: set[tuple[int, int]] = set()
    plants: dict[Lily, list[Plant]] = {lily: [] for lily in Lily}
    lilies = rng.sample(list(Lily), len(Lily))
    for rank in range(len(FLOWER_THRESHOLDS)):
        for index, lily in enumerate(lilies):
            # A colour keeps mostly to one raft, so that an old pond has drifts of colour.
            points = nearest_points[(index + (rank % 4 == 3) * 3) % len(centres)]
            x, y = next(point for point in points if point not in used_points)
            used_points.add((x, y))
            scale = _get_depth_scale(y)
            own_pad, *side_pads = (
                Placement(
                    x + round(dx * scale * rng.uniform(0.6, 1.2)),
                    y + round((dy + rng.uniform(-6, 6)) * scale),
                    round(scale * rng.uniform(4, 7.5)) * 10,
                    rng.random() < 0.5,
                )
                for dx, dy in ((4, 8), (-34, 2), (36, 4))[: 3 if rank < 4 else 2]
            )
            pads = own_pad, *(pad for pad in side_pads if is_clear(pad.x, pad.y, pad.width // 2, 6))
            width = round(scale * rng.uniform(5, 7) * (1 if rank < 2 else 0.82)) * 8
            plants[lily].append(Plant(Placement(x, y, width), pads, rank not in (2, 4)))
    return plants
