"""The blossom counts at which a pond gains its milestones. `bench/pond_pace.py` simulates them."""

from dataclasses import dataclass

from gentle_rain.game.tiles import Lily
from gentle_rain.pond.models import Milestone

THRESHOLDS = {
    Milestone.STEPPING_STONES: 0,
    Milestone.LANTERN: 100,
    Milestone.BOAT: 250,
    Milestone.IRISES: 450,
    Milestone.BRIDGE: 900,
    Milestone.WILLOW: 1_800,
    Milestone.MAPLE: 3_600,
    Milestone.TEA_HOUSE: 7_000,
}
"""The blossoms that each milestone needs. The first needs only a game, even one without any."""


@dataclass(frozen=True, slots=True)
class PondTotals:
    """The totals of a pond, the picture that collects a guild's or DM's blossoms across games.

    `game_count` counts the games added to the pond. `blossom_counts` has one count per colour, in
    `Lily` order.
    """

    game_count: int = 0
    blossom_counts: tuple[int, ...] = (0,) * len(Lily)

    @property
    def blossom_count(self) -> int:
        return sum(self.blossom_counts)

    @property
    def milestones(self) -> tuple[Milestone, ...]:
        """The decorations that the pond has unlocked, in order of the blossom count required."""
        if not self.game_count:
            return ()
        return tuple(m for m, threshold in THRESHOLDS.items() if self.blossom_count >= threshold)

    @property
    def next_milestone(self) -> Milestone | None:
        """The next decoration that the pond will unlock, or None if all are unlocked."""
        return next(iter(list(Milestone)[len(self.milestones) :]), None)
