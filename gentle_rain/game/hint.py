"""Builds a hint: the guide's advice, and the counts that support or seem to contradict it."""

from dataclasses import dataclass
from enum import Enum, auto

from gentle_rain.game import guide
from gentle_rain.game.buds import count_buds
from gentle_rain.game.guide.bits import LILIES, TILES_BY_LILY, list_set_bits
from gentle_rain.game.guide.estimates import estimate_score
from gentle_rain.game.guide.position import (
    Position,
    View,
    enumerate_options,
    find_openers,
    find_placeable_tiles,
    find_promising_gaps,
)
from gentle_rain.game.lake import Cell
from gentle_rain.game.rules import Bloom, Move

Outcomes = dict[Move, Position]
"""Each legal move, with the end of its turn that has the most openers, as in Look closer."""


@dataclass(frozen=True, slots=True)
class MoreBuds:
    """A reason for a hint: the suggested move leaves more buds than an alternative move.

    A bud is an empty cell where a tile still in the pile could open a blossom. `buds` is the count
    after the suggested move, and `other` is the count after the alternative.
    """

    buds: int
    other: int


@dataclass(frozen=True, slots=True)
class RarerColour:
    """A reason for a hint: the suggested blossom colour is on fewer of the pile's tiles.

    Of the `unseen` tiles in the pile, `tiles` show the suggested colour and `other` show the
    alternative colour.
    """

    tiles: int
    unseen: int
    other: int


@dataclass(frozen=True, slots=True)
class BetterInTwoTurns:
    """A reason for a hint: after the suggested move, the next two tiles open more blossoms.

    `blossoms` is the mean after the suggested move, and `other` is the mean after an alternative
    move. Both are rounded to 0.01.
    """

    blossoms: float
    other: float


Evidence = MoreBuds | RarerColour | BetterInTwoTurns


@dataclass(frozen=True, slots=True)
class Support:
    """An extra argument for a hint: a count by which the suggested move beats `alternative`.

    `reason` says what was counted, such as blossoms opened. `gap` is the board cell that `reason`
    is about, or None if it is about no cell.
    """

    reason: guide.Difference | Evidence
    alternative: Move
    gap: Cell | None = None


class ConflictKind(Enum):
    """The way in which the counts on the move preview screen seem to contradict a hint."""

    FEWER_BLOSSOMS = auto()
    """The alternative opens more blossoms this turn."""
    BLOSSOMS_NOT_COUNTED = auto()
    """The alternative has more openers, but opens fewer blossoms this turn."""
    LATER_TURNS_NOT_COUNTED = auto()
    """The alternative has more openers, or is called equal but has a different number."""


@dataclass(frozen=True, slots=True)
class Conflict:
    """A move, `alternative`, whose counts on the move preview screen seem to contradict a hint.

    `opener_count` is the number of tiles in the pile that could open a blossom on the turn after
    the suggested move. `other_opener_count` is that number after `alternative`.
    """

    kind: ConflictKind
    alternative: Move
    opener_count: int
    other_opener_count: int


@dataclass(frozen=True, slots=True)
class Hint:
    """A move suggested by the computer player, with the explanations to show to the user.

    `advice` holds the move and its reason, and `support` may add a count that favours the move.
    `conflict` is another move whose previewed counts seem to contradict `advice`, or None.
    """

    advice: guide.Advice
    support: Support | None = None
    """Set only if the advice's reason is `OnBalance` or `Equal`, which have no counts."""
    conflict: Conflict | None = None

    @property
    def gap(self) -> Cell | None:
        """The empty board cell to highlight in the hint's image, or None if there is none."""
        return self.support.gap if self.support else self.advice.gap


def build_hint(view: View) -> Hint:
    """Return the hint for `view`. Raise `GameOver` if the game has ended."""
    advice, options = guide.advise(view), enumerate_options(view)
    ranked_moves = sorted(options, key=lambda move: -max(map(estimate_score, options[move])))
    outcomes = {move: max(options[move], key=_count_openers) for move in ranked_moves}
    return Hint(advice, _find_support(view, advice, outcomes), _find_conflict(advice, outcomes))


def _find_support(view: View, advice: guide.Advice, outcomes: Outcomes) -> Support | None:
    """Return a count, such as blossoms opened, by which `advice.move` beats another legal move.

    Try the moves of `outcomes` in order, with `advice.runner_up` first if `advice.reason` is
    `OnBalance`, or skipped if it is `Equal`. Return None for any other reason, or if no count
    favours `advice.move`.
    """
    if not isinstance(advice.reason, guide.OnBalance | guide.Equal):
        return None
    move, runner_up = advice.move, advice.runner_up
    assert runner_up is not None
    alternatives = [other for other in outcomes if other not in (move, runner_up)]
    if isinstance(advice.reason, guide.OnBalance):
        alternatives.insert(0, runner_up)
    for other in alternatives:
        if comparison := guide.compare(view, move, other):
            return Support(comparison[0], other, comparison[1])
        if evidence := _find_evidence(view, move, other, outcomes):
            return Support(evidence, other)
    return None


def _find_evidence(view: View, move: Move, other_move: Move, outcomes: Outcomes) -> Evidence | None:
    """Return a count that favours `move` over `other_move` in the position `view`.

    Try `MoreBuds`, `RarerColour` and `BetterInTwoTurns`, in that order. Return None if none
    applies, or if the two moves open different numbers of blossoms.
    """
    outcome, other = outcomes[move], outcomes[other_move]
    if outcome.unopened.bit_count() != other.unopened.bit_count():
        return None
    # While a colour is still to be chosen, the bud count depends on that choice.
    opened_count = len(view.lake.unopened_lilies) - outcome.unopened.bit_count()
    is_settled = opened_count == (1 if view.due else 0)
    if is_settled and count_buds(outcome) > count_buds(other):
        return MoreBuds(count_buds(outcome), count_buds(other))
    if isinstance(move, Bloom) and isinstance(other_move, Bloom):
        count, other_count = (
            (TILES_BY_LILY[LILIES.index(bloom.lily)] & outcome.unseen).bit_count()
            for bloom in (move, other_move)
        )
        if count < other_count:
            return RarerColour(count, outcome.unseen.bit_count(), other_count)
    if outcome.unseen.bit_count() >= 2:
        mean, other_mean = map(_compute_two_turn_blossoms, (outcome, other))
        if mean > other_mean:
            return BetterInTwoTurns(mean, other_mean)
    return None


def _compute_two_turn_blossoms(position: Position) -> float:
    """Return the mean number of blossoms that the next two tiles can open from `position`.

    The mean is over every ordered pair of tiles in the pile, each placed to maximize that number,
    and is rounded to 0.01.
    """
    tiles = list_set_bits(position.unseen)
    second_count, unopened_count = len(tiles) - 1, position.unopened.bit_count()

    def count_blossoms(after: Position) -> int:
        """Return the blossoms that two tiles open, summed over every possible second tile.

        `after` is the position after the first tile.
        """
        by_tile: dict[int, int] = {}
        for cell, fitting_tiles in find_promising_gaps(after).items():
            [bloomed, *_] = after.simulate_blooms(after.list_offers(cell))
            opened = (after.unopened & ~bloomed.unopened).bit_count()
            for tile in list_set_bits(fitting_tiles):
                by_tile[tile] = max(by_tile.get(tile, 0), opened)
        return (unopened_count - after.unopened.bit_count()) * second_count + sum(by_tile.values())

    total = sum(max(map(count_blossoms, position.simulate_turn(tile))) for tile in tiles)
    return round(total / (len(tiles) * second_count), 2)


def _find_conflict(advice: guide.Advice, outcomes: Outcomes) -> Conflict | None:
    """Return a move of `outcomes` that seems to contradict the hint `advice`, or None.

    Such a move opens more blossoms this turn than `advice.move`, or leaves more tiles in the pile
    that could open one next turn. If `advice` calls its runner-up equal, any difference in that
    tile count qualifies the runner-up.
    """
    outcome = outcomes[advice.move]
    opener_count, unopened_count = _count_openers(outcome), outcome.unopened.bit_count()

    def build_conflict(kind: ConflictKind, move: Move) -> Conflict:
        return Conflict(kind, move, opener_count, _count_openers(outcomes[move]))

    most_blossoms = min(outcomes, key=lambda move: outcomes[move].unopened.bit_count())
    if outcomes[most_blossoms].unopened.bit_count() < unopened_count:
        return build_conflict(ConflictKind.FEWER_BLOSSOMS, most_blossoms)
    if outcome.over or not find_placeable_tiles(outcome):
        return None  # Look closer shows no count for a move that ends the game.
    if (
        isinstance(advice.reason, guide.Equal)
        and advice.runner_up
        and _count_openers(outcomes[advice.runner_up]) != opener_count
    ):
        return build_conflict(ConflictKind.LATER_TURNS_NOT_COUNTED, advice.runner_up)
    most_openers = max(outcomes, key=lambda move: _count_openers(outcomes[move]))
    if _count_openers(outcomes[most_openers]) <= opener_count:
        return None
    if outcomes[most_openers].unopened.bit_count() > unopened_count:
        return build_conflict(ConflictKind.BLOSSOMS_NOT_COUNTED, most_openers)
    return build_conflict(ConflictKind.LATER_TURNS_NOT_COUNTED, most_openers)


def _count_openers(position: Position) -> int:
    return find_openers(position).bit_count()
