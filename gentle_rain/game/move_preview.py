"""Computes the visible effects of a move without playing it, for the Look closer screen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto

from gentle_rain.game.gaps import (
    Gap,
    count_blossoms_after,
    count_openers_after,
    get_gaps_by_letter,
    list_turn_outcomes,
)
from gentle_rain.game.guide.position import find_placeable_tiles
from gentle_rain.game.lake import Cell, Lake
from gentle_rain.game.rules import Bloom, Game, Move
from gentle_rain.game.tiles import Lily


class EndReason(Enum):
    """The reason that a previewed move would end the game."""

    ALL_OPEN = auto()
    NO_TILE_LEFT = auto()
    NO_TILE_FITS = auto()


@dataclass(frozen=True, slots=True)
class MovePreview:
    """The effects that a move would have, for showing to a player before they make the move.

    No field reveals the order of the draw pile.
    """

    move: Move
    lake: Lake
    """The lake after the move, and after any forced blossoms that follow the move."""
    opened: tuple[Lily, ...]
    """The colours of the blossoms that the move would open, including forced blossoms."""
    due: tuple[Cell, ...]
    """The holes for which a colour would still have to be chosen."""
    barren: bool
    """Whether the tile would close a square, and open nothing."""
    wastes_hole: bool
    """Whether this choice leaves another hole with no colour to open, when it could be avoided."""
    gaps: Mapping[str, Gap]
    """The gaps that the move would create or change, by letter. Existing gaps keep their letters.
    """
    new_gap_letters: frozenset[str]
    """The letters of the gaps that the move would make."""
    has_other_promising_gaps: bool
    """Whether an unseen tile could open a blossom in some other gap."""
    opener_count: int
    """How many unseen tiles would open a blossom on the next turn."""
    unseen_count: int
    end_reason: EndReason | None


def preview_move(game: Game, move: Move) -> MovePreview:
    """Return the effects of playing `move` in `game`. Raise `IllegalMove` if `move` is illegal."""
    played = game.play(move)
    while bloom := played.forced_bloom:
        played = played.play(bloom)
    # The next tile goes back into the pile, since nobody has seen it yet.
    after = replace(game, lake=played.lake, drawn=None, due=played.due)
    old_gaps = get_gaps_by_letter(game)
    before = {
        gap.cell: (gap.required_lilies, gap.openable_lilies, gap.square_count)
        for gap in old_gaps.values()
    }
    changed, others = dict[str, Gap](), list[Gap]()
    for letter, gap in get_gaps_by_letter(after).items():
        state = gap.required_lilies, gap.openable_lilies, gap.square_count
        if before.get(gap.cell) != state and _is_gap_affected(move, gap):
            changed[letter] = gap
        else:
            others.append(gap)
    opened = tuple(played.lake.blossoms.values())[len(game.lake.blossoms) :]
    return MovePreview(
        move,
        after.lake,
        opened,
        after.due,
        barren=bool(played.barren_holes) and not (opened or after.due),
        wastes_hole=len(game.due) > 1
        and count_blossoms_after(game, move)
        < max(count_blossoms_after(game, other) for other in game.legal),
        gaps=changed,
        new_gap_letters=frozenset(changed.keys() - old_gaps.keys()),
        has_other_promising_gaps=any(gap.promising for gap in others),
        opener_count=count_openers_after(game, move),
        unseen_count=len(game.unseen),
        end_reason=_find_end_reason(game, move),
    )


def _is_gap_affected(move: Move, gap: Gap) -> bool:
    """Return whether `move` affects `gap`, an empty cell that would complete a 2×2 square.

    Placing a tile affects the gaps in the eight cells around the tile. Opening a blossom affects
    every gap that can still be filled.
    """
    if isinstance(move, Bloom):
        return not gap.dead
    return all(
        abs(move_coordinate - gap_coordinate) <= 1
        for move_coordinate, gap_coordinate in zip(move.cell, gap.cell, strict=True)
    )


def _find_end_reason(game: Game, move: Move) -> EndReason | None:
    # Any outcome will do: they differ only in which colours have opened.
    outcome, *_ = list_turn_outcomes(game, move)
    if not outcome.unopened:
        return EndReason.ALL_OPEN
    if not outcome.unseen:
        return EndReason.NO_TILE_LEFT
    return None if find_placeable_tiles(outcome) else EndReason.NO_TILE_FITS
