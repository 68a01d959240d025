"""Sets of pairs of tiles agree with the rules."""

from itertools import permutations

import pytest

from gentle_rain.game.guide.bits import (
    ALL_LILIES,
    LILIES,
    build_pairs_with_first,
    build_pairs_with_second,
    drop_one_pair_per_row,
    find_adjacent_pairs,
    get_first_tiles,
    to_bitset,
)
from gentle_rain.game.tiles import DECK, SOUTH
from tests.cases import load_case_game


def build_pair(first, second):
    return build_pairs_with_first(to_bitset([first])) & build_pairs_with_second(to_bitset([second]))


@pytest.mark.parametrize(("rotation", "first_x", "second_x"), [(1, 0, 1), (-1, 1, 0)])
def test_find_adjacent_pairs_matches_rules(rotation, first_x, second_x):
    lake = load_case_game("opening").lake
    rotated = next(filter(None, (lake.fit_tile((1, 0), tile) for tile in DECK[::-1])))
    lake = lake.with_tile((1, 0), rotated)
    # The shore is to the north of the pair, so east is a quarter clockwise of it.
    expected = 0
    for first, second in permutations(range(len(DECK)), 2):
        rotated = lake.fit_tile((first_x, 1), DECK[first])
        if rotated and lake.with_tile((first_x, 1), rotated).fit_tile((second_x, 1), DECK[second]):
            expected |= build_pair(first, second)
    lilies = [LILIES.index(lake.tiles[x, 0][SOUTH]) for x in (first_x, second_x)]
    assert expected
    assert find_adjacent_pairs(*lilies, rotation, ALL_LILIES) == expected


def test_drop_one_pair_per_row_removes_one_pair_per_first_tile():
    pairs = (
        build_pair(0, 27)
        | build_pair(0, 1)
        | build_pair(0, 5)
        | build_pair(3, 27)
        | build_pair(27, 0)
        | build_pair(27, 26)
    )
    assert get_first_tiles(pairs).bit_count() == 3
    assert get_first_tiles(drop_one_pair_per_row(pairs)) == get_first_tiles(
        build_pair(0, 1) | build_pair(27, 1)
    )
    assert get_first_tiles(drop_one_pair_per_row(drop_one_pair_per_row(pairs))) == get_first_tiles(
        build_pair(0, 1)
    )
