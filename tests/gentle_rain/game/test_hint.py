"""The evidence in a hint, recounted through the rules alone."""

from dataclasses import replace
from itertools import permutations
from statistics import mean

from gentle_rain.game.gaps import find_gaps
from gentle_rain.game.guide import View
from gentle_rain.game.hint import BetterInTwoTurns, MoreBuds, RarerColour, build_hint
from gentle_rain.game.tiles import DECK
from tests.gentle_rain.game.samples import get_sample_game, list_turn_outcomes


def find_supported_hint(kind, max_pile=27):
    """Return the first sample position whose support is a `kind`, the support, and both moves."""
    for seed in range(20):
        for game in list(get_sample_game(f"greedy {seed}").history())[:-1]:
            if game.pile <= max_pile:
                hint = build_hint(View.of(game))
                if hint.support and isinstance(hint.support.reason, kind):
                    return game, hint.support.reason, (hint.advice.move, hint.support.alternative)
    raise AssertionError(f"no sample hint has evidence of type {kind.__name__}")


def count_max_blossoms(game, tiles):
    """Return the maximum blossom total after placing `tiles` in order on the lake of `game`."""
    if not tiles:
        return len(game.lake.blossoms)
    holding = replace(game, drawn=tiles[0], due=())
    outcomes = [*list_turn_outcomes(holding.play(move)) for move in holding.legal]
    return max(count_max_blossoms(outcome, tiles[1:]) for outcome in outcomes or [game])


def test_more_buds_matches_recount():
    game, reason, moves = find_supported_hint(MoreBuds)
    lakes = [replace(game, lake=game.play(move).lake) for move in moves]
    assert reason == MoreBuds(*(sum(gap.promising for gap in find_gaps(lake)) for lake in lakes))
    assert reason.buds > reason.other


def test_rarer_colour_matches_recount():
    game, reason, moves = find_supported_hint(RarerColour)
    count, other = (sum(move.lily in DECK[tile] for tile in game.unseen) for move in moves)
    assert reason == RarerColour(count, game.pile, other)
    assert count < other


def test_better_in_two_turns_matches_exhaustive_search():
    game, reason, moves = find_supported_hint(BetterInTwoTurns, max_pile=6)
    means = [
        mean(count_max_blossoms(after, pair) for pair in permutations(game.unseen, 2))
        - len(after.lake.blossoms)
        for after in map(game.play, moves)
    ]
    assert reason == BetterInTwoTurns(*(round(value, 2) for value in means))
    assert reason.blossoms > reason.other
