"""Move previews, checked by playing every tile through the rules."""

from dataclasses import replace
from functools import cache

import pytest

from gentle_rain.game.gaps import count_blossoms_after, get_gaps_by_letter
from gentle_rain.game.move_preview import EndReason, preview_move
from gentle_rain.game.rules import Place
from gentle_rain.game.tiles import DECK, Lily
from tests.gentle_rain.game.samples import get_sample_position, list_best_outcomes

POSITIONS = [
    ("last-tile-wins", 33),
    ("greedy 2", 18),
    ("rain-ends", 31),
    ("order-matters", 25),
    ("order-matters", 26),
    ("perfect-21", 21),
    ("last-tile-discarded", 31),
]
"""Together these have every ending, a hole that can be wasted, and gaps both new and changed."""


@cache
def build_previews(name, move_count):
    game = get_sample_position(name, move_count)
    return [(game, move, preview_move(game, move)) for move in game.legal]


@pytest.fixture(params=POSITIONS, ids=str)
def previews(request):
    """A (game, move, preview) tuple for each legal move of one position."""
    return build_previews(*request.param)


def test_sample_positions_cover_every_preview_case():
    all_previews = [preview for position in POSITIONS for *_, preview in build_previews(*position)]
    assert {preview.end_reason for preview in all_previews} == {None, *EndReason}
    assert any(
        preview.new_gap_letters and preview.gaps.keys() - preview.new_gap_letters
        for preview in all_previews
    )
    assert any(preview.wastes_hole for preview in all_previews)


def recount_gaps(lake, unseen):
    """Return each gap's required lilies, fitting tiles and openable lilies, by brute force."""
    gaps = {}
    for cell in filter(lake.find_adjacent_holes, lake.iter_frontier()):
        fitting_tiles = {
            index: tile for index in unseen if (tile := lake.fit_tile(cell, DECK[index]))
        }
        openable_lilies = None
        for tile in fitting_tiles.values():
            offers = [
                lake.with_tile(cell, tile).get_offered_lilies(hole)
                for hole in lake.find_adjacent_holes(cell)
            ]
            openable_lilies = tuple(lily for lily in Lily if any(lily in offer for offer in offers))
        gaps[cell] = tuple(lake.get_required_lilies(cell)), set(fitting_tiles), openable_lilies
    return gaps


def test_preview_lists_new_and_changed_gaps_with_correct_counts(previews):
    for game, move, preview in previews:
        before, after = (
            recount_gaps(game.lake, game.unseen),
            recount_gaps(preview.lake, game.unseen),
        )
        shown = {gap.cell for gap in preview.gaps.values()}
        for gap in preview.gaps.values():
            assert (
                gap.required_lilies,
                gap.fitting_tiles,
                gap.openable_lilies if gap.fitting_tiles else None,
            ) == after[gap.cell]
        if isinstance(move, Place):
            assert shown >= {
                cell for cell in after if cell not in before or before[cell][0] != after[cell][0]
            }
        else:
            assert shown == {cell for cell in after if before[cell] != after[cell]}
        assert preview.has_other_promising_gaps == any(
            after[cell][2] for cell in after.keys() - shown
        )


def test_preview_keeps_existing_gap_letters(previews):
    for game, _, preview in previews:
        old = {letter: gap.cell for letter, gap in get_gaps_by_letter(game).items()}
        for letter, gap in preview.gaps.items():
            if letter in preview.new_gap_letters:
                assert letter not in old and gap.cell not in old.values()
            else:
                assert old[letter] == gap.cell


def test_preview_gap_letters_match_letters_after_move(previews):
    for game, move, preview in previews:
        before, after = (
            {gap.cell: letter for letter, gap in get_gaps_by_letter(position).items()}
            for position in (game, game.play(move))
        )
        assert all(after[cell] == before[cell] for cell in before.keys() & after.keys())
        assert all(after[gap.cell] == letter for letter, gap in preview.gaps.items())


def test_preview_counts_blossoms_and_flags_wasted_hole(previews):
    def count_max_blossoms(game, move):
        return len(list_best_outcomes(game, move)[0].lake.blossoms) - len(game.lake.blossoms)

    for game, move, preview in previews:
        assert count_blossoms_after(game, move) == count_max_blossoms(game, move)
        if game.due:
            best = max(count_max_blossoms(game, other) for other in game.legal)
            assert preview.wastes_hole == (count_max_blossoms(game, move) < best)


def test_preview_opener_count_matches_rules(previews):
    for game, move, preview in previews:
        assert preview.unseen_count == game.pile
        assert preview.opener_count == max(
            sum(any(s.lilies for s in replace(outcome, drawn=tile).spots) for tile in game.unseen)
            for outcome in list_best_outcomes(game, move)
        )


def test_preview_end_reason_matches_rules(previews):
    for game, move, preview in previews:
        for outcome in list_best_outcomes(game, move):
            assert (preview.end_reason is not None) == outcome.over
            assert (preview.end_reason is EndReason.ALL_OPEN) == outcome.all_bloomed


def test_preview_is_independent_of_pile_order(previews):
    for game, move, preview in previews:
        order = game.order[: game.dealt] + game.order[game.dealt :][::-1]
        assert preview_move(replace(game, order=order), move) == preview
