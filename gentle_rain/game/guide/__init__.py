"""The guide: a computer player that chooses moves and explains them, without seeing the pile's
order.

Each reason class states a fact that a player can verify on the Look closer screen. If a reason has
a count, its `other` field is the same count for the alternative move, and the two differ.
"""

from dataclasses import dataclass

from gentle_rain.game.guide.bits import LILIES, LILY_INDEXES_BY_SET, TileSet
from gentle_rain.game.guide.estimates import POINT, estimate_after_draw, estimate_score
from gentle_rain.game.guide.position import (
    Position,
    View,
    decode_cell,
    enumerate_options,
    find_openers,
    find_promising_gaps,
    find_reachable_lilies,
)
from gentle_rain.game.lake import Cell
from gentle_rain.game.players import play_to_end
from gentle_rain.game.rules import Bloom, Game, Move, Place
from gentle_rain.game.tiles import Lily

__all__ = [
    "Advice",
    "Equal",
    "KeepsBoth",
    "LastTile",
    "MoreColours",
    "OnBalance",
    "OnlyMove",
    "OpensNow",
    "SetsUp",
    "SparesGap",
    "View",
    "advise",
    "choose",
    "compare",
    "finish",
    "par",
]

LOOKAHEAD_MARGIN = POINT // 100
"""The maximum deficit against the best `estimate_score` at which an option gets a lookahead."""
MAX_LOOKAHEAD_OPTIONS = 2
"""The maximum number of options that get a lookahead of one draw.

Each lookahead costs about 100 calls of `estimate_score`. A higher limit gains at most 0.1 points,
and more than doubles the time that `par` takes.
"""
EQUALITY_TOLERANCE = POINT // 50
"""The maximum difference between two moves' estimates for `advise` to call the moves equal."""


def choose(view: View) -> Move:
    """Return the move that the computer player would make in the position `view`.

    Raise `GameOver` if the game has ended.
    """
    outcomes_by_move = enumerate_options(view)
    if view.due:  # leave out the colours that would waste another hole
        unopened_counts = {
            bloom: outcomes[0].unopened.bit_count() for bloom, outcomes in outcomes_by_move.items()
        }
        outcomes_by_move = {
            bloom: outcomes_by_move[bloom]
            for bloom in unopened_counts
            if unopened_counts[bloom] == min(unopened_counts.values())
        }
    if len(outcomes_by_move) == 1:
        return next(iter(outcomes_by_move))
    ranked = [
        (estimate_score(outcome), move, outcome)
        for move, outcomes in outcomes_by_move.items()
        for outcome in outcomes
    ]
    # The sort is stable and `max` takes the first, so a tie always goes the same way.
    ranked.sort(key=lambda option: -option[0])
    best, best_move, _ = ranked[0]
    shortlist = [
        (move, outcome)
        for score, move, outcome in ranked[:MAX_LOOKAHEAD_OPTIONS]
        if best - score <= LOOKAHEAD_MARGIN
    ]
    if all(move == best_move for move, _ in shortlist):
        return best_move
    return max(shortlist, key=lambda option: estimate_after_draw(option[1]))[0]


def finish(game: Game) -> Game:
    """Let the computer player make the remaining moves of `game`, and return the result."""
    return play_to_end(game, lambda current: choose(View.of(current)))


def par(order: tuple[int, ...]) -> int:
    """Return the score that the computer player gets on a game with the tile order `order`.

    Like a human, the computer player sees each tile only when it is drawn.
    """
    return finish(Game.start(order)).score


@dataclass(frozen=True, slots=True)
class OpensNow:
    """A reason to prefer a tile placement: it opens more blossoms this turn than the alternative.

    `blossoms` is the count for the preferred move, and `other` is the count for the alternative.
    """

    blossoms: int
    other: int = 0


@dataclass(frozen=True, slots=True)
class KeepsBoth:
    """A reason to prefer a blossom colour: it lets more of this turn's other blossoms open too.

    This applies when one tile has completed several 2×2 squares. `blossoms` counts the further
    blossoms after the preferred colour, and `other` counts those after the alternative.
    """

    blossoms: int
    other: int = 0


@dataclass(frozen=True, slots=True)
class SetsUp:
    """A reason to prefer a move: afterwards, more tiles in the pile could open a blossom next turn.

    `tiles` counts those tiles for the preferred move, and `other` for the alternative. `unseen` is
    the size of the pile.
    """

    tiles: int
    unseen: int
    other: int = 0


@dataclass(frozen=True, slots=True)
class SparesGap:
    """A reason to prefer a move: it keeps a nearly complete 2×2 square possible to complete.

    After the alternative move, no remaining tile would fit the square's empty cell.
    """


@dataclass(frozen=True, slots=True)
class MoreColours:
    """A reason to prefer a move: afterwards, more blossom colours could be opened on the next turn.

    `lilies` counts those colours for the preferred move, and `other` for the alternative.
    """

    lilies: int
    other: int
    gained: Lily
    """One of the colours that no gap could open after the other move."""


@dataclass(frozen=True, slots=True)
class OnBalance:
    """The fallback reason for a hint: the computer player simply rates its move higher.

    `advise` gives this reason when the suggested move and the next best move are not about equal,
    but no count that a player can verify (such as blossoms opened) favours the suggested move.
    """


@dataclass(frozen=True, slots=True)
class Equal:
    """The reason given for a hint when the best two moves are about equally good.

    The suggested move's expected score is at most 0.02 points higher.
    """


@dataclass(frozen=True, slots=True)
class OnlyMove:
    """The reason given for a hint when the player has no real choice.

    Either the tile fits only one cell, or only one blossom colour can be opened.
    """


@dataclass(frozen=True, slots=True)
class LastTile:
    """The reason given for a hint when the pile is empty and the best two moves score the same."""


Difference = OpensNow | KeepsBoth | SparesGap | SetsUp | MoreColours
"""The reasons that say why one move is better than another."""

Reason = Difference | OnBalance | Equal | OnlyMove | LastTile
Comparison = tuple[Difference, Cell | None]
"""A reason, and the gap that it refers to: the better move fills that gap or leaves it open."""


@dataclass(frozen=True, slots=True)
class Advice:
    """A hint: the computer player's move, and the reason to prefer it to the next best move."""

    move: Move
    reason: Reason
    runner_up: Move | None = None
    """The move that the reason compares with. None only for `OnlyMove`."""
    gap: Cell | None = None
    """The gap that the reason is about: one that the move fills, or one that it leaves."""


def advise(view: View) -> Advice:
    """Return a hint for the position `view`: the computer player's move and the reason for it.

    Raise `GameOver` if the game has ended.
    """
    move = choose(view)
    alternative = find_runner_up(view, move)
    if alternative is None:
        return Advice(move, OnlyMove())
    runner_up, outcome_of_move, outcome_of_other = alternative
    if outcome_of_move.unopened.bit_count() == outcome_of_other.unopened.bit_count() and all(
        score(outcome_of_move) - score(outcome_of_other) <= EQUALITY_TOLERANCE
        for score in (estimate_score, estimate_after_draw)
    ):
        return Advice(move, Equal() if view.unseen else LastTile(), runner_up)
    reason, gap = compare(view, move, runner_up) or (OnBalance(), None)
    return Advice(move, reason, runner_up, gap)


def find_runner_up(view: View, move: Move) -> tuple[Move, Position, Position] | None:
    """Find the best move in `view` other than `move`.

    Return a tuple of that alternative, the position after `move`, and the position after the
    alternative. Return None if the player has no real choice: the tile fits only one cell, or only
    one blossom colour can be opened.
    """
    outcomes_by_move = enumerate_options(view)
    alternatives = {
        candidate.lily if isinstance(candidate, Bloom) else candidate
        for candidate in outcomes_by_move
    }
    if len(alternatives) == 1:
        return None
    outcomes = {
        candidate: max(positions, key=estimate_score)
        for candidate, positions in outcomes_by_move.items()
    }
    outcome_of_move = outcomes.pop(move)
    # Opening the same blossoms in another order is the runner-up only if there is no other move.
    runner_up = max(
        outcomes,
        key=lambda candidate: (
            outcomes[candidate] != outcome_of_move,
            estimate_score(outcomes[candidate]),
        ),
    )
    return runner_up, outcome_of_move, outcomes[runner_up]


def compare(view: View, better: Move, worse: Move) -> Comparison | None:
    """Explain why the move `better` beats the move `worse` in the position `view`.

    Return a tuple of the reason and the board cell that the reason is about (None if it is about no
    cell). A reason is a count that a player can verify, such as blossoms opened. Return None if no
    such count favours `better`.

    If a move's turn can end in several ways, use the one after which the most tiles in the pile
    could open a blossom.
    """
    outcomes_by_move, current = enumerate_options(view), Position.from_view(view)
    outcome_of_move, outcome_of_other = (
        max(outcomes_by_move[move], key=lambda outcome: find_openers(outcome).bit_count())
        for move in (better, worse)
    )

    opened, other = (
        (current.unopened & ~outcome.unopened).bit_count()
        for outcome in (outcome_of_move, outcome_of_other)
    )
    if opened > other and isinstance(better, Place):
        return OpensNow(opened, other), better.cell
    if opened > other:
        return KeepsBoth(opened - 1, other - 1), None
    if opened < other:
        return None

    gaps = find_promising_gaps(outcome_of_move)
    count, other = (
        find_openers(outcome).bit_count() for outcome in (outcome_of_move, outcome_of_other)
    )
    if count < other:
        return None
    killed = _find_killed_gaps(current, outcome_of_move)
    killed_by_other = _find_killed_gaps(current, outcome_of_other)
    if len(killed) < len(killed_by_other) and (spared := killed_by_other & gaps.keys()):
        return SparesGap(), decode_cell(min(spared))
    if count > other:
        gap = _find_most_fillable_gap(gaps, ~find_openers(outcome_of_other))
        return SetsUp(count, len(view.unseen), other), gap

    # While a colour is still to be chosen, Look closer can't show which will be left for the gaps.
    settled = opened == (1 if view.due else 0)
    count, other = (
        find_reachable_lilies(outcome).bit_count()
        for outcome in (outcome_of_move, outcome_of_other)
    )
    if settled and len(killed) <= len(killed_by_other) and count > other:
        lily, *_ = LILY_INDEXES_BY_SET[
            find_reachable_lilies(outcome_of_move) & ~find_reachable_lilies(outcome_of_other)
        ]
        gap = _find_most_fillable_gap(
            find_promising_gaps(outcome_of_move, 1 << lily), current.unseen
        )
        return MoreColours(count, other, LILIES[lily]), gap
    return None


def _find_killed_gaps(current: Position, outcome: Position) -> set[int]:
    """Return the empty cells that a move has made impossible to fill, encoded by `encode_cell`.

    `current` and `outcome` are the positions before and after the move. A cell counts only if a
    tile from the pile could have opened a blossom there before the move.
    """
    remaining_cells = find_promising_gaps(current).keys() & outcome.frontier.keys()
    return {cell for cell in remaining_cells if not outcome.frontier[cell].tiles & outcome.unseen}


def _find_most_fillable_gap(gaps: dict[int, TileSet], tiles: TileSet) -> Cell:
    """Return the (x, y) cell of `gaps` that is fitted by the most tiles of the bitset `tiles`.

    `gaps` maps each encoded empty cell to the bitset of tiles that fit there.
    """
    return decode_cell(max(sorted(gaps), key=lambda cell: (gaps[cell] & tiles).bit_count()))
