"""Each count about a gap, recounted by trying every tile in every cell through the rules."""

from dataclasses import replace

import pytest

from gentle_rain.game.gaps import count_openers_after, find_gaps
from gentle_rain.game.lake import to_row_major_key
from gentle_rain.game.rules import Bloom, NoSuchSpot, Place
from gentle_rain.game.tiles import DECK, Lily
from tests.cases import load_case_game
from tests.gentle_rain.game.samples import get_sample_position, list_best_outcomes


@pytest.fixture(
    params=[
        ("greedy 2", 18),
        ("greedy 2", 33),
        ("random 0", 1),
        ("one-lily-two-holes", 25),
        ("rulebook-12", 30),
        ("four-holes", 6),
    ],
    ids=str,
)
def game(request):
    """Together these have gaps that are dead or not, with 2 to 4 sides and 0 to 6 colours."""
    return get_sample_position(*request.param)


def test_find_gaps_lists_cells_that_would_close_a_square(game):
    lake = game.lake
    closing = [c for c in lake.iter_frontier() if lake.with_tile(c, DECK[0]).holes != lake.holes]
    assert [gap.cell for gap in find_gaps(game)] == sorted(closing, key=to_row_major_key)


def test_gap_fitting_tiles_match_rules(game):
    for gap in find_gaps(game):
        fits = {tile for tile in game.unseen if game.lake.fit_tile(gap.cell, DECK[tile])}
        in_hand = Place(gap.cell) in game.legal
        assert gap.required_lilies == tuple(game.lake.get_required_lilies(gap.cell))
        assert (gap.fitting_tiles, gap.hand_fits, gap.dead) == (
            fits,
            in_hand,
            not (fits or in_hand),
        )


def test_gap_openable_lilies_match_rules(game):
    for gap in find_gaps(game):
        for tile in range(len(DECK)):
            if game.lake.fit_tile(gap.cell, DECK[tile]):
                filled = replace(game, drawn=tile, due=()).play(Place(gap.cell))
                lilies = {move.lily for move in filled.legal if filled.due}
                assert gap.openable_lilies == tuple(lily for lily in Lily if lily in lilies)


def test_count_openers_after_matches_rules(game):
    def count_openers(outcome):
        return sum(
            any(s.lilies for s in replace(outcome, drawn=tile).spots) for tile in game.unseen
        )

    counts = [max(map(count_openers, list_best_outcomes(game, move))) for move in game.legal]
    assert [count_openers_after(game, move) for move in game.legal] == counts


def test_count_openers_after_rejects_illegal_cell():
    with pytest.raises(NoSuchSpot):
        count_openers_after(load_case_game("opening"), Place((5, 5)))


def test_barren_holes_lists_new_holes_without_offer(game):
    for spot in game.spots:
        after = game.play(Place(spot.cell))
        new = [hole for hole in after.lake.holes if hole not in game.lake.holes]
        assert after.barren_holes == tuple(h for h in new if not after.lake.get_offered_lilies(h))


def test_barren_holes_is_empty_at_opening():
    assert load_case_game("opening").barren_holes == ()


def test_barren_holes_includes_hole_whose_only_lily_opened_elsewhere():
    game = load_case_game("one-lily-two-holes")
    assert (game.due, game.barren_holes) == (((0, -2), (0, -1)), ((-1, -1),))
    assert game.play(Bloom((0, -2), Lily.WHITE)).barren_holes == ((-1, -1), (0, -1))


def test_gap_clockwise_lilies_follow_fitting_tiles(game):
    for gap in find_gaps(game):
        assert sorted(gap.clockwise_lilies) == sorted(lily for _, lily in gap.required_lilies)
        assert all(
            " ".join(gap.clockwise_lilies) in " ".join(DECK[index] * 2)
            for index in gap.fitting_tiles
        )
