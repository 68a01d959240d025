"""Every reason in a review or a hint can be counted in Look closer."""

import pytest

from gentle_rain.game.gaps import find_gaps
from gentle_rain.game.guide import (
    KeepsBoth,
    MoreColours,
    OpensNow,
    SetsUp,
    SparesGap,
    View,
    compare,
)
from gentle_rain.game.move_preview import preview_move
from gentle_rain.game.review import review
from gentle_rain.game.rules import Place
from tests.gentle_rain.game.samples import get_sample_game, get_sample_position

GAMES = [f"{player} {seed}" for player in ("random", "aimless", "greedy") for seed in range(20)]


def count_blossoms(preview):
    """Return the blossoms that `preview` opens, plus the maximum that its due holes can add."""

    def count_max_lilies(holes, taken):
        if not holes:
            return len(taken)
        offer = set(preview.lake.get_offered_lilies(holes[0])) - taken
        return max(
            count_max_lilies(holes[1:], each)
            for each in [taken, *(taken | {lily} for lily in offer)]
        )

    return len(preview.opened) + count_max_lilies(preview.due, set())


def get_promising_lilies(game, preview):
    """Return the openable colours of each promising gap after the move in `preview`."""
    listed = {gap.cell: gap for gap in (*find_gaps(game), *preview.gaps.values())}
    unfilled_gaps = {cell: gap for cell, gap in listed.items() if cell not in preview.lake.tiles}
    return {cell: set(gap.openable_lilies) for cell, gap in unfilled_gaps.items() if gap.promising}


def assert_reason_matches_previews(game, better, worse, reason, gap):
    better_preview, worse_preview = preview_move(game, better), preview_move(game, worse)
    opened, other = count_blossoms(better_preview), count_blossoms(worse_preview)
    if isinstance(reason, OpensNow):
        assert (reason, Place(gap)) == (OpensNow(opened, other), better) and opened > other
        return
    if isinstance(reason, KeepsBoth):
        assert reason == KeepsBoth(opened - 1, other - 1) and worse_preview.wastes_hole
        return
    assert (
        opened == other
        and better_preview.opener_count >= worse_preview.opener_count
        and not better_preview.end_reason
    )
    assert gap in get_promising_lilies(game, better_preview)
    if isinstance(reason, SparesGap):
        assert any(each.cell == gap and each.promising for each in find_gaps(game))
        assert any(each.cell == gap and each.dead for each in worse_preview.gaps.values())
    elif isinstance(reason, SetsUp):
        assert reason == SetsUp(
            better_preview.opener_count, better_preview.unseen_count, worse_preview.opener_count
        )
        assert better_preview.opener_count > worse_preview.opener_count
    else:
        better_lilies, worse_lilies = (
            set().union(*get_promising_lilies(game, preview).values())
            for preview in (better_preview, worse_preview)
        )
        assert (reason.lilies, reason.other) == (len(better_lilies), len(worse_lilies))
        assert len(better_lilies) > len(worse_lilies)
        assert reason.gained in get_promising_lilies(game, better_preview)[gap] - worse_lilies


@pytest.mark.parametrize("name", GAMES)
def test_review_reasons_match_previews(name):
    result = review(get_sample_game(name))
    assert result.best or result.turning_points
    for point in result.turning_points:
        assert_reason_matches_previews(
            get_sample_position(name, point.index),
            point.suggested,
            point.move,
            point.reason,
            point.gap,
        )
    if best := result.best:
        assert_reason_matches_previews(
            get_sample_position(name, best.index), best.move, best.runner_up, best.reason, best.gap
        )


@pytest.mark.parametrize(
    ("name", "move_count", "kind"),
    [
        ("random 0", 10, OpensNow),
        ("greedy 19", 30, KeepsBoth),
        ("random 0", 16, SparesGap),
        ("random 4", 13, SetsUp),
        ("aimless 12", 26, SetsUp),
        ("random 18", 19, MoreColours),
        ("greedy 10", 26, MoreColours),
    ],
)
def test_compare_matches_previews_and_is_asymmetric(name, move_count, kind):
    game = get_sample_position(name, move_count)
    pairs = [(one, other) for one in game.legal for other in game.legal if one != other]
    comparisons = {
        pair: comparison for pair in pairs if (comparison := compare(View.of(game), *pair))
    }
    assert kind in {type(reason) for reason, _ in comparisons.values()}
    for (better, worse), comparison in comparisons.items():
        assert_reason_matches_previews(game, better, worse, *comparison)
        assert (worse, better) not in comparisons
