"""The options of a new game, and the kinds of game that they produce."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from enum import Enum, StrEnum, auto


class Mode(StrEnum):
    SCORED = "scored"
    ZEN = "zen"
    """Has no score, and allows undo and free hints."""
    DAILY = "daily"

    @property
    def keeps_score(self) -> bool:
        """Whether games in this mode show a score. Only zen mode doesn't."""
        return self is not Mode.ZEN


class Seating(StrEnum):
    """Who may play in a game, as chosen with the slash command option `who`."""

    TURNS = "turns"
    ANYONE = "anyone"
    SOLO = "solo"
    PRIVATE = "private"

    @property
    def has_seats(self) -> bool:
        return self is not Seating.ANYONE

    @property
    def is_solo(self) -> bool:
        return self in (Seating.SOLO, Seating.PRIVATE)


class Pace(StrEnum):
    NORMAL = "normal"
    SLOW = "slow"


@dataclass(frozen=True, slots=True)
class GameOptions:
    mode: Mode = Mode.SCORED
    seating: Seating = Seating.TURNS
    pace: Pace = Pace.NORMAL


PRIVATE_OPTIONS = GameOptions(seating=Seating.PRIVATE)
DAILY_OPTIONS = GameOptions(Mode.DAILY, Seating.PRIVATE)


@dataclass(frozen=True, slots=True)
class StartRequest:
    """A user's request to start a game.

    The request is small enough to encode in a button's custom id, so that a confirmation button can
    submit it again.
    """

    options: GameOptions = GameOptions()
    challenge: int | None = None
    """The id of the shared shuffle to play."""
    retry: int | None = None
    """The finished game whose shuffle to practise."""
    follows: int | None = None
    """The game whose Play again button was clicked. The new game invites that game's players."""
    replacing: int | None = None
    """The open game that the member has agreed to end in favour of the new game."""

    def as_private(self) -> StartRequest:
        return StartRequest(
            replace(self.options, seating=Seating.PRIVATE), self.challenge, self.retry
        )


class GameKind(Enum):
    """The category of a game, which determines whether and where its result is ranked."""

    ORDINARY = auto()
    ZEN = auto()
    DAILY = auto()
    CHALLENGE = auto()
    """A first attempt at a challenge."""
    PRACTICE = auto()
    """An unranked replay of a shuffle."""

    @property
    def is_ranked(self) -> bool:
        return self not in (GameKind.ZEN, GameKind.PRACTICE)


DAILY_GRACE_PERIOD = timedelta(hours=3)
"""How long after its day a daily attempt may still finish, and rank."""
_LATEST_DAY_END = time(12, tzinfo=UTC)
"""A date ends last in UTC−12, which is at this time on the following day."""


@dataclass(frozen=True, slots=True)
class SharedShuffle:
    """A daily or a challenge: one tile order that many games use, to make scores comparable."""

    id: int
    day: date | None
    """None for a challenge."""

    @property
    def revealed_at(self) -> datetime | None:
        """The time at which a daily's tile order stops being secret, or None for a challenge.

        This is when the deadline for a ranked result has passed in every time zone.
        """
        if self.day is None:
            return None
        return datetime.combine(self.day + timedelta(days=1), _LATEST_DAY_END) + DAILY_GRACE_PERIOD


@dataclass(frozen=True, slots=True)
class Deal:
    """The tile order for a new game, the daily or challenge it is from (if any), and a practice
    flag.
    """

    order: tuple[int, ...]
    shared_shuffle: SharedShuffle | None = None
    day_ends_at: datetime | None = None
    practice: bool = False
