"""Estimates a position's final score, with a small neural network and the features that it reads.

An *opener* is an unseen tile that could open a blossom on the next turn. A *corner* is a gap where
an opener would open a blossom. A *gap pair* is two adjacent empty cells along a straight edge of
the lake, where two tiles would open a blossom.

No feature changes if the colours are permuted, or if the lake is translated or rotated.
"""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from operator import mul
from struct import Struct
from typing import NamedTuple

from gentle_rain.game.guide.bits import (
    ALL_LILIES,
    LILIES,
    LILY_INDEXES_BY_SET,
    TILES_BY_LILY,
    LilySet,
    PairSet,
    TileSet,
    build_pairs_with_first,
    build_pairs_with_second,
    drop_one_pair_per_row,
    find_adjacent_pairs,
    get_first_tiles,
    list_set_bits,
)
from gentle_rain.game.guide.position import STRIDES, Position

POINT = 1 << 20
"""The fixed-point representation of 1 in a layer's sums, and so of one point in an estimate."""
DROPPED_BITS = 12
"""The precision given up between layers, which keeps each sum within its 32 bits."""

_HARDEST_LILY_COUNT = 3
"""How many of the unopened lilies get individual features, starting with the hardest to open."""


Weights = Sequence[Sequence[int]]
"""One layer: a row for each input and a last row of biases, with a column for each output."""


class _Layer:
    """A fully connected neural network layer that uses integer arithmetic.

    Each input's weights are packed into one large integer, so that one multiplication applies them
    all.
    """

    def __init__(self, weights: Weights) -> None:
        width = len(weights[0])
        *self._rows, biases = map(_pack_row, weights)
        self._format = Struct(f"<{width}i")
        # Adding half its range to each sum stops a negative sum from borrowing from the next sum.
        self._sign_offset = _pack_row([1 << 31] * width)
        self._initial_sum = biases + self._sign_offset

    def compute_sums(self, inputs: Sequence[int]) -> tuple[int, ...]:
        """Return the weighted sum of `inputs`, plus the bias, for each output of the layer."""
        # Faster than `math.sumprod`: many inputs are zero, and adding zero copies a long integer.
        total: int = sum(filter(None, map(mul, inputs, self._rows, strict=True)), self._initial_sum)
        return self._format.unpack(
            (total ^ self._sign_offset).to_bytes(self._format.size, "little")
        )


def _pack_row(row: Sequence[int]) -> int:
    return sum(weight << 32 * column for column, weight in enumerate(row))


class ValueNetwork:
    """The neural network that evaluates game positions, with ReLU layers and one linear output.

    It uses only integer arithmetic, so that its results are identical on every machine.
    """

    def __init__(self, layers: Sequence[Weights]) -> None:
        *self._hidden, self._output = map(_Layer, layers)

    def __call__(self, inputs: Sequence[int]) -> int:
        for layer in self._hidden:
            inputs = [
                total >> DROPPED_BITS if total > 0 else 0 for total in layer.compute_sums(inputs)
            ]
        return self._output.compute_sums(inputs)[0]


@cache
def load_network() -> ValueNetwork:
    return ValueNetwork(json.loads(files(__package__).joinpath("weights.json").read_bytes()))


def compute_upper_bound(position: Position) -> int:
    """Return an upper bound on the final score of `position`, multiplied by the scale `POINT`.

    The bound assumes that all remaining blossoms open without another tile being drawn. For a
    finished game, it is the actual score.
    """
    if position.unseen or not position.unopened:
        return (len(LILIES) + position.unseen.bit_count()) * POINT
    return _compute_lower_bound(position)


def _compute_lower_bound(position: Position) -> int:
    """Return the number of blossoms already open in `position`, multiplied by the scale `POINT`."""
    return (len(LILIES) - position.unopened.bit_count()) * POINT


def estimate_score(position: Position) -> int:
    """Return the expected final score of `position`, multiplied by the fixed-point scale `POINT`.

    A neural network predicts how far the game will fall short of the best score that is still
    possible.
    """
    if position.over:
        return compute_upper_bound(position)
    # The next draw costs at least a point, so no network error can beat opening the last blossom.
    draw_cost = max(load_network()(extract_features(position)), POINT)
    return max(compute_upper_bound(position) - draw_cost, _compute_lower_bound(position))


def estimate_after_draw(position: Position) -> int:
    """Return the expected final score of `position`, multiplied by `POINT`, looking one draw ahead.

    For each tile that could be drawn next, take the `estimate_score` of its best placement. The
    result is the mean of those estimates.
    """
    if position.over:
        return compute_upper_bound(position)
    best_scores = [
        max(estimate_score(after) for after in position.simulate_turn(tile))
        for tile in list_set_bits(position.unseen)
    ]
    return sum(best_scores) // len(best_scores)


class _Corner(NamedTuple):
    tiles: TileSet
    offers: list[LilySet]


def extract_features(position: Position) -> list[int]:
    """Return the numbers that describe `position` to the neural network that estimates scores.

    The game must not be over. Any change to these features requires retraining weights.json.
    """
    unseen = position.unseen
    corners: dict[int, _Corner] = {}
    openers = placeable = dead_count = barren_count = 0
    for cell, gap in position.frontier.items():
        tiles = gap.tiles & unseen
        placeable |= tiles
        if gap.neighbour_count == 1:
            continue
        if not tiles:
            dead_count += 1
        elif offers := position.list_offers(cell):
            corners[cell] = _Corner(tiles, offers)
            openers |= tiles
        else:
            barren_count += 1

    pile_size, unopened_count = unseen.bit_count(), position.unopened.bit_count()
    gap_pair_features, pairs_by_lily = _extract_gap_pair_features(position, corners, openers)
    return [
        pile_size,
        unopened_count,
        unopened_count == 1,
        unopened_count == 2,
        unopened_count == 3,
        len(position.frontier),
        dead_count,
        barren_count,
        pile_size - placeable.bit_count(),
        openers.bit_count(),
        # About how many draws the next blossom is away, in quarters.
        4 * (pile_size + 1) // (openers.bit_count() + 1),
        *_extract_corner_features(corners.values()),
        *gap_pair_features,
        *_extract_lily_features(position, corners.values(), pairs_by_lily),
    ]


def _extract_corner_features(corners: Iterable[_Corner]) -> list[int]:
    """Return neural network inputs about `corners`, the empty cells where a tile could open a
    blossom.

    The list has 10 counts. The first counts the tiles that could complete two or more scoring
    squares at once. Six count the cells by their numbers of fitting tiles and available colours.
    Three count the cells by how many of their tiles fit no other such cell.
    """
    openers = shared = doubles = 0
    for tiles, offers in corners:
        shared |= openers & tiles
        openers |= tiles
        if len(offers) > 1:
            doubles |= tiles
    by_tiles_and_lilies = [0] * 6
    by_exclusive_tiles = [0] * 3
    for tiles, offers in corners:
        by_tiles_and_lilies[3 * (tiles.bit_count() - 1) + min(offers[0].bit_count(), 3) - 1] += 1
        by_exclusive_tiles[(tiles & ~shared).bit_count()] += 1
    return [doubles.bit_count(), *by_tiles_and_lilies, *by_exclusive_tiles]


def _extract_gap_pair_features(
    position: Position, corners: dict[int, _Corner], openers: TileSet
) -> tuple[list[int], list[int]]:
    """Return neural network inputs about the blossoms that need two more tiles to open.

    `corners` holds the empty cells where one tile could open a blossom, and `openers` is the bitset
    of such tiles. Return a tuple of two lists: the inputs, and for each colour the number of tile
    pairs that could open it.
    """
    tiles, frontier, unseen, unopened = position
    others = unseen & ~openers
    to_others = build_pairs_with_second(others)
    from_others = build_pairs_with_first(others) & to_others
    from_openers = build_pairs_with_first(openers) & to_others

    pairs_by_lily = [0] * len(LILIES)
    setup_pairs: list[PairSet] = []
    follow_up_pairs: list[PairSet] = []
    free_pair_count = double_pair_count = corner_pair_count = conflicting_corner_count = 0
    non_blocking_tiles: TileSet = 0
    for cell, gap in frontier.items():
        if not gap.tiles & unseen:
            continue
        in_corner = cell in corners
        pairs = cell_free_pair_count = 0
        blocks_corner = False
        for side, lily, free_side, rotation in gap.open_sides:
            next_cell = cell + STRIDES[free_side]
            next_gap = frontier.get(next_cell)
            if next_gap is None or (next_lily := next_gap.constraints[side]) is None:
                continue
            if next_cell in corners:
                blocks_corner = True
            offer = unopened & (
                1 << lily | 1 << next_lily | 1 << tiles[cell + STRIDES[side]][free_side]
            )
            candidate_pairs = find_adjacent_pairs(
                lily, next_lily, rotation, ALL_LILIES if offer else unopened
            )
            if next_gap.neighbour_count > 1:
                candidate_pairs &= next_gap.pairs_as_second
            elif offer:
                cell_free_pair_count += 1
            if gap.neighbour_count > 1:
                candidate_pairs &= gap.pairs_as_first
            candidate_pairs &= from_openers if in_corner else from_others
            if candidate_pairs:
                pairs |= candidate_pairs
                count = candidate_pairs.bit_count()
                for offered in LILY_INDEXES_BY_SET[offer]:
                    pairs_by_lily[offered] += count
        if pairs:
            (follow_up_pairs if in_corner else setup_pairs).append(pairs)
        if in_corner:
            corner_pair_count += cell_free_pair_count
            conflicting_corner_count += blocks_corner
        else:
            if gap.neighbour_count == 1:
                free_pair_count += cell_free_pair_count
                double_pair_count += cell_free_pair_count == 2
            if not blocks_corner:
                non_blocking_tiles |= gap.tiles
    counts = [
        free_pair_count,
        double_pair_count,
        corner_pair_count,
        conflicting_corner_count,
        (others & ~non_blocking_tiles).bit_count(),
        *_count_new_openers(setup_pairs, 4),
        *_count_new_openers(follow_up_pairs, 3),
    ]
    return counts, pairs_by_lily


def _count_new_openers(gaps: list[PairSet], max_count: int) -> list[int]:
    """Return `max_count + 1` counts that summarize the ways to open a blossom with two tiles.

    `gaps` has a bit matrix per empty cell, holding the (first, second) tile pairs that would open a
    blossom if the first tile went in that cell. Item 0 of the result counts the distinct pairs.
    Item n counts the first tiles that have at least n second tiles in some one cell.
    """
    tiles_by_threshold = [0] * max_count
    all_pairs = 0
    for pairs in gaps:
        all_pairs |= pairs
        for level in range(max_count):
            tiles_by_threshold[level] |= get_first_tiles(pairs)
            pairs = drop_one_pair_per_row(pairs)
            if not pairs:
                break
    return [all_pairs.bit_count(), *map(int.bit_count, tiles_by_threshold)]


def _extract_lily_features(
    position: Position, corners: Iterable[_Corner], pairs_by_lily: list[int]
) -> list[int]:
    """Return neural network inputs about the blossom colours that are not yet open in `position`.

    The list has totals over those colours, followed by details of the three hardest to open.
    `corners` holds the empty cells where one tile could open a blossom. `pairs_by_lily` counts, for
    each colour, the tile pairs that could open it.
    """
    openers = [0] * len(LILIES)
    holes = [0] * len(LILIES)
    for tiles, offers in corners:
        for offer in offers:
            for lily in LILY_INDEXES_BY_SET[offer]:
                openers[lily] |= tiles
                holes[lily] += 1
    lily_features = sorted(
        [
            (
                openers[lily].bit_count(),
                holes[lily],
                pairs_by_lily[lily],
                (TILES_BY_LILY[lily] & position.unseen).bit_count(),
            )
            for lily in LILY_INDEXES_BY_SET[position.unopened]
        ]
    )
    by_holes = [0] * 3
    unreachable_count = tile_count = 0
    for _, lily_holes, pairs, tiles in lily_features:
        by_holes[min(lily_holes, 2)] += 1
        if not lily_holes:
            unreachable_count += not pairs
            tile_count += tiles
    counts = [*by_holes, unreachable_count, tile_count]
    for rank in range(_HARDEST_LILY_COUNT):
        counts += lily_features[min(rank, len(lily_features) - 1)]
    return counts
