"""`GameSession` and its parts: configuration, turn order, move choices and message state."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from enum import IntEnum, StrEnum
from itertools import islice
from typing import Any

from gentle_rain.game.lake import Cell
from gentle_rain.game.rules import Bloom, Game, Move, Place
from gentle_rain.game.tiles import Lily
from gentle_rain.participants import ChannelRef, Player
from gentle_rain.sessions.kinds import (
    DAILY_GRACE_PERIOD,
    GameKind,
    GameOptions,
    Mode,
    Pace,
    Seating,
    SharedShuffle,
)


@dataclass(frozen=True, slots=True)
class SpotChoice:
    """A player's choice of where to place the tile, as the number shown on that board cell."""

    number: int


@dataclass(frozen=True, slots=True)
class BlossomChoice:
    """A player's choice of blossom: its colour, and which completed 2×2 square it goes in."""

    lily: Lily
    hole: int | None = None
    """Counted from 1, and named only when several holes are due."""


Choice = SpotChoice | BlossomChoice


class Confirmed(IntEnum):
    """The last confirmation prompt that the user has accepted for a move.

    The prompts appear in the order of these values, so each value implies the lower ones.
    """

    NOTHING = 0
    PREVIEW = 1
    KEEP_PLAYING = 2
    FORFEIT = 3


def get_choices(game: Game) -> dict[Choice, Move]:
    """Return a dict from each choice that a player can pick now to the legal move that it makes.

    A choice is a move as the interface presents it: a numbered cell or a blossom colour.
    """
    if not game.due:
        return {SpotChoice(spot.number): Place(spot.cell) for spot in game.spots}
    return {
        BlossomChoice(lily, number if len(game.due) > 1 else None): Bloom(hole, lily)
        for number, hole in enumerate(game.due, 1)
        for lily in game.lake.get_offered_lilies(hole)
    }


def get_move_choice(game: Game, move: Move) -> Choice:
    """Return the numbered cell or blossom colour that a player would pick to make `move` in `game`.

    `move` must be legal.
    """
    return next(choice for choice, offered in get_choices(game).items() if offered == move)


def find_choice(game: Game, requested: Choice | None) -> Choice | None:
    """Return the legal choice in `game` that matches the user's input `requested`, or None.

    A `BlossomChoice` may omit `hole` (which completed square to use) if its colour is available in
    only one square.
    """
    offered = get_choices(game)
    if requested in offered:
        return requested
    if not isinstance(requested, BlossomChoice):
        return None
    matches = [
        choice
        for choice in offered
        if isinstance(choice, BlossomChoice)
        and choice.lily is requested.lily
        and requested.hole in (None, choice.hole or 1)
    ]
    return matches[0] if len(matches) == 1 else None


MAX_SEATS = 12
CHALLENGE_SEATS = 5
SLOW_TURN_TIMEOUT = timedelta(days=1)


class SessionStatus(StrEnum):
    OPEN = "open"
    FINISHED = "finished"
    ENDED = "ended"
    """Closed before its natural end."""


class EventKind(StrEnum):
    JOINED = "joined"
    LEFT = "left"
    PASSED = "passed"
    ARRIVED = "arrived"
    """A second member has joined or moved for the first time, while the starter is away."""
    TAKEN = "taken"
    RETURNED = "returned"
    """`TAKEN` and `RETURNED` occur only in sessions that release 0.4 or earlier stored."""
    UNDID = "undid"
    ENDED = "ended"
    REPLACED = "replaced"


@dataclass(frozen=True, slots=True)
class SessionEvent:
    """The latest action in a game other than a move, such as a player joining or passing."""

    kind: EventKind
    player: int


@dataclass(frozen=True, slots=True)
class Seat:
    """A player's membership of a game, with their position in the turn order."""

    player: int
    position: int
    away: int = 0
    """The revision at which this player became away, or 0 if they are present."""


@dataclass(frozen=True, slots=True)
class MoveSuggestion:
    """A move that a player has suggested to the teammate whose turn it is."""

    player: int
    move_count: int
    """The number of moves in the game when the suggestion was made."""
    move: Move


@dataclass(frozen=True, slots=True)
class MessageState:
    """The Discord message that displays a game, and which version of the game it displays."""

    message_id: int
    revision: int
    shown_at: datetime
    """When this revision was first shown."""
    sent_at: datetime
    """When this message was posted. An edit doesn't change this time."""
    has_picture: bool
    edit_count: int


@dataclass(frozen=True, slots=True)
class SessionRef:
    """The game id and revision that a button was made for.

    The revision increases as the game advances, so a mismatch shows that the button is out of date.
    """

    game_id: int
    revision: int


@dataclass(frozen=True, slots=True)
class Turn:
    """One player's turn: the tile that they placed, and the blossoms opened as a result."""

    player: int
    first_move: int
    cell: Cell
    blooms: tuple[Bloom, ...] = ()

    @property
    def lilies(self) -> tuple[Lily, ...]:
        return tuple(bloom.lily for bloom in self.blooms)


@dataclass(frozen=True, slots=True)
class SessionConfig:
    """The settings of one game, such as its mode and who may play. Most never change."""

    mode: Mode
    seating: Seating
    pace: Pace
    shared_shuffle: SharedShuffle | None
    day_ends_at: datetime | None
    """When a daily's day ends, in the time zone that the scope had when the game started."""
    language: str
    """The language of the messages that everyone sees."""
    starter: int | None
    """The player who started the game, or None if the daily post opened it."""
    invited: tuple[int, ...]
    """The previous game's players, who are invited to join after Play again."""
    invitation_id: int | None
    """The id of the message in the parent channel from which the session's thread was created."""
    practice: bool
    """Whether the game is an unranked replay of its shuffle."""
    scope_turn_timeout: timedelta

    @property
    def kind(self) -> GameKind:
        if self.mode is Mode.ZEN:
            return GameKind.ZEN
        if self.practice:
            return GameKind.PRACTICE
        if self.shared_shuffle:
            return GameKind.DAILY if self.shared_shuffle.day else GameKind.CHALLENGE
        return GameKind.ORDINARY

    @property
    def expires_at(self) -> datetime | None:
        """The deadline for finishing a daily game with a ranked result, or None if there is no
        deadline.
        """
        return self.day_ends_at and self.day_ends_at + DAILY_GRACE_PERIOD

    @property
    def options(self) -> GameOptions:
        return GameOptions(self.mode, self.seating, self.pace)

    @property
    def day(self) -> date | None:
        return self.shared_shuffle.day if self.shared_shuffle else None

    @property
    def turn_timeout(self) -> timedelta:
        minimum = SLOW_TURN_TIMEOUT if self.pace is Pace.SLOW else timedelta()
        return max(self.scope_turn_timeout, minimum)

    @property
    def max_seats(self) -> int:
        return CHALLENGE_SEATS if self.kind is GameKind.CHALLENGE else MAX_SEATS

    def is_day_over(self, now: datetime) -> bool:
        return self.day_ends_at is not None and now >= self.day_ends_at

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and now >= self.expires_at

    def get_reveal_time(self, now: datetime) -> datetime | None:
        """Return when this daily game's tile order stops being secret.

        Return None if that time has passed at `now`, or if the game is not a daily. While the order
        is secret, users who have not played the daily may not view this game.
        """
        revealed_at = self.shared_shuffle and self.shared_shuffle.revealed_at
        return revealed_at if revealed_at and now < revealed_at else None


@dataclass(frozen=True, slots=True)
class TurnOrder:
    """The players who have joined a game, whose turn it is, and who was pinged for that turn."""

    seats: tuple[Seat, ...]
    former_seats: tuple[Seat, ...]
    """Kept so that a player can't gain a turn by leaving and rejoining."""
    last_seated: tuple[int, ...]
    """The players who were seated when the game closed."""
    current_player_id: int | None
    """The player whom the order has reached. `get_turn_owner` says whether the turn is theirs."""
    position: int
    """The seat position that the turn order has reached. A move on an open turn doesn't move it."""
    pinged: int | None
    """The player last pinged. Cleared when they finish a turn, pass, leave or return."""
    reminded: bool
    """Whether this turn has had its timeout notification, or in a slow game its reminder."""
    resumed_at: datetime
    """When a player last became present while fewer than two were, or else the Unix epoch."""
    arrivals: tuple[int, ...]
    """The players in the order of their first seat or move, which numbers duplicate names."""
    ending_pings: tuple[int, ...]
    """The players whom a finished game's ending will ping. Empty once the ending is posted."""

    @property
    def has_rotation(self) -> bool:
        """Whether at least two joined players are not marked away, so that they take turns."""
        return sum(not seat.away for seat in self.seats) >= 2

    @property
    def away_seats(self) -> list[Seat]:
        """The seats of the players who are marked away, starting with the most recently marked.

        A player is marked away when their turn times out and a teammate takes it.
        """
        return sorted((seat for seat in self.seats if seat.away), key=lambda seat: -seat.away)

    @property
    def next_seats(self) -> list[Seat]:
        """The seats of the players who are not marked away, in the order of their upcoming turns.

        A player who moved on another's timed-out turn keeps their own turn.
        """
        present = (seat for seat in self.seats if not seat.away)
        return sorted(present, key=lambda s: (s.position <= self.position, s.position))

    @property
    def next_teammate(self) -> int | None:
        """The id of the next player in turn order, or None if nobody else can take a turn.

        The current player and players who are marked away are skipped.
        """
        return next(
            (seat.player for seat in self.next_seats if seat.player != self.current_player_id), None
        )

    def get_seat(self, player: int | None) -> Seat | None:
        return next((seat for seat in self.seats if seat.player == player), None)


@dataclass(frozen=True, slots=True)
class GameSession:
    """A game in a channel, with its configuration, its turn order and its message."""

    id: int
    channel_ref: ChannelRef
    config: SessionConfig
    turn_order: TurnOrder
    hinted: bool
    status: SessionStatus
    revision: int
    """Counts the changes that make the posted buttons stale."""
    edit_count: int
    """Counts the changes that leave the buttons valid, such as a join or a move suggestion."""
    game: Game
    moved_by: tuple[int, ...]
    """The player who made each move."""
    moved_at: datetime
    players: Mapping[int, Player]
    event: SessionEvent | None
    suggestions: tuple[MoveSuggestion, ...]
    """Seated players' suggestions for the next move, and those that the last turn followed."""
    message: MessageState | None

    def with_config(self, **changes: Any) -> GameSession:
        return replace(self, config=replace(self.config, **changes))

    def with_turn_order(self, **changes: Any) -> GameSession:
        return replace(self, turn_order=replace(self.turn_order, **changes))

    @property
    def ref(self) -> SessionRef:
        return SessionRef(self.id, self.revision)

    @property
    def is_open(self) -> bool:
        return self.status is SessionStatus.OPEN

    @property
    def is_private(self) -> bool:
        return self.config.seating is Seating.PRIVATE

    @property
    def requires_seat(self) -> bool:
        """Whether a user must have joined this game to move, even when the turn is unreserved."""
        seating = self.config.seating
        return seating.is_solo or (
            seating.has_seats and (self.hinted or self.config.shared_shuffle is not None)
        )

    @property
    def is_message_current(self) -> bool:
        return self.message is not None and self.message.revision == self.revision

    @property
    def current_player(self) -> Player | None:
        return (
            None
            if self.turn_order.current_player_id is None
            else self.players[self.turn_order.current_player_id]
        )

    @property
    def active_suggestions(self) -> tuple[MoveSuggestion, ...]:
        """The moves that teammates have suggested to the current player for the next move."""
        moves = len(self.moved_by)
        return tuple(
            p
            for p in self.suggestions
            if p.move_count == moves and p.player != self.turn_order.current_player_id
        )

    @property
    def followed_suggestions(self) -> tuple[MoveSuggestion, ...]:
        return tuple(p for p in self.suggestions if p.move_count < len(self.moved_by))

    @property
    def has_free_seat(self) -> bool:
        """Whether another player can join this game.

        Only a turn-taking game in progress can be joined. If the game is full, a newcomer may
        replace a player who is marked away for missing a turn, but never in a challenge.
        """
        has_capacity = len(self.turn_order.seats) < self.config.max_seats or (
            self.turn_order.away_seats and self.config.kind is not GameKind.CHALLENGE
        )
        return self.is_open and self.config.seating is Seating.TURNS and bool(has_capacity)

    @property
    def turns(self) -> tuple[Turn, ...]:
        return tuple(self._iter_turns_reversed())[::-1]

    def _iter_turns_reversed(self) -> Iterator[Turn]:
        """Yield the turns, latest first, because most callers need only the last few."""
        blooms: tuple[Bloom, ...] = ()
        for index in reversed(range(len(self.moved_by))):
            if isinstance(move := self.game.moves[index], Bloom):
                blooms = move, *blooms
            else:
                yield Turn(self.moved_by[index], index, move.cell, blooms)
                blooms = ()

    @property
    def recent_turns(self) -> tuple[Turn, ...]:
        """The turns played since the current player's previous turn, oldest first.

        If the current player has had no turn yet, go back one turn for each other player. The
        latest turn is always included.
        """
        turn_offsets = (
            i
            for i, turn in enumerate(self._iter_turns_reversed())
            if turn.player == self.turn_order.current_player_id
        )
        count = max(1, next(turn_offsets, len(self.turn_order.seats) - 1))
        return tuple(islice(self._iter_turns_reversed(), count))[::-1]

    @property
    def last_turn(self) -> Turn | None:
        return next(self._iter_turns_reversed(), None)

    @property
    def team(self) -> tuple[int, ...]:
        """The ids of the players who have placed a tile, in the order of their first tiles."""
        moves = zip(self.moved_by, self.game.moves, strict=True)
        return tuple(dict.fromkeys(player for player, move in moves if isinstance(move, Place)))

    @property
    def starting_player(self) -> Player:
        """The player who started this game.

        Raise `AssertionError` if the bot started the game itself, after the daily announcement.
        """
        assert self.config.starter is not None
        return self.players[self.config.starter]

    @property
    def is_unused_morning_lake(self) -> bool:
        """Whether the bot started this game after its daily announcement, and it is still empty.

        A game is empty if it has no moves and no player in its turn order.
        """
        return self.config.starter is None and not (self.moved_by or self.turn_order.seats)

    @property
    def sole_player(self) -> int | None:
        """The id of the only player who is in the turn order or has placed a tile.

        None if there is not exactly one such player, or if the bot started the game after its daily
        announcement. In a game without a turn order, the starter counts as a player too.
        """
        if self.config.starter is None:
            return None
        present = {*self.team, *(seat.player for seat in self.turn_order.seats)}
        if not self.config.seating.has_seats:
            present.add(self.config.starter)
        return present.pop() if len(present) == 1 else None

    def get_gap_maker(self, hole: Cell) -> int:
        """Return the id of the player who set up a completed 2×2 square, by placing its third tile.

        `hole` is the (x, y) of the square's north-west tile.
        """
        x, y = hole
        square = {(x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)}
        _, third = islice((turn for turn in self._iter_turns_reversed() if turn.cell in square), 2)
        return third.player

    def is_in_scope(self, channel_ref: ChannelRef) -> bool:
        """Return whether this game belongs to the same guild or DM as the channel `channel_ref`."""
        return self.channel_ref.scope_id == channel_ref.scope_id

    def get_player(self, user_id: int) -> Player | None:
        return next((p for p in self.players.values() if p.user_id == user_id), None)

    def is_seated(self, user_id: int) -> bool:
        player = self.get_player(user_id)
        return player is not None and self.turn_order.get_seat(player.id) is not None

    def has_other_players(self, player: int) -> bool:
        """Return whether anyone besides the player id `player` is in the turn order or has placed a
        tile.
        """
        return bool({*self.team, *(seat.player for seat in self.turn_order.seats)} - {player})

    def can_rank(self, at: datetime) -> bool:
        """Return whether this game would be eligible for a rank if it finished at the time `at`.

        Zen games, practice games, games that used a hint, and dailies past their deadline are not
        eligible.
        """
        return self.config.kind.is_ranked and not self.hinted and not self.config.has_expired(at)

    def is_attempt(self, now: datetime) -> bool:
        """Return whether this game is a daily or challenge that is still eligible for a rank at
        `now`.

        Each user gets only one such try, so ending the game early would cost its players that try.
        """
        return self.config.shared_shuffle is not None and self.can_rank(now)
