"""The error that rejects a request or asks for confirmation. Neither changes any state."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from gentle_rain.participants import Player
from gentle_rain.sessions.kinds import StartRequest
from gentle_rain.sessions.models import Choice, GameSession


class ErrorCode(Enum):
    """The reason for a `UserError`. The bot chooses its reply to the user from this code."""

    # Permissions
    MAY_NOT_USE_APPS = auto()
    MAY_NOT_WRITE = auto()
    WRONG_CHANNEL = auto()
    NEEDS_MANAGER = auto()
    NOT_YOUR_GAME = auto()

    # Lookups
    NO_GAME = auto()
    NO_FINISHED_GAME = auto()
    UNKNOWN_GAME = auto()
    """The game has been deleted, or the invoker can't access it from this channel."""
    UNKNOWN_PLAYER = auto()
    GAME_CLOSED = auto()
    STALE = auto()

    # Starting a game; `UserError.session` is the conflicting session
    CHANNEL_BUSY = auto()
    CHANNEL_ABANDONED = auto()
    OWN_THREAD_OPEN = auto()
    PRIVATE_LAKE_OPEN = auto()

    # Seats
    NO_SEATS = auto()
    NO_ROOM = auto()
    NOT_SEATED = auto()
    ALREADY_SEATED = auto()
    CONFIRM_JOIN = auto()
    NO_SEAT_TO_LEAVE = auto()
    NOBODY_TO_PASS_TO = auto()
    TURN_IS_OPEN = auto()

    # Turns
    NO_SUCH_CHOICE = auto()
    NOT_YOUR_TURN = auto()
    CONFIRM_MOVE = auto()
    CONFIRM_KEEP_PLAYING = auto()
    CANT_UNDO = auto()
    HINT_NOT_ALONE = auto()
    CONFIRM_HINT = auto()
    CANT_END = auto()
    CONFIRM_END = auto()

    # Dailies and challenges
    DAILY_IS_PRIVATE = auto()
    PLAYED_TODAY = auto()
    ATTEMPT_USED = auto()
    ATTEMPT_IN_PLAY = auto()
    CONFIRM_FORFEIT = auto()
    """The move would use an attempt in a session that can't rank."""
    PLAY_IT_FIRST = auto()
    """The request would show a daily's tiles to a member who can still rank on it."""
    NOT_REVEALED = auto()
    NOTHING_TO_ADD = auto()

    # Raised by the bot's handlers, which supply `UserError.reply`
    STOPPING = auto()
    UNKNOWN_VENUE = auto()
    TOO_OFTEN = auto()
    THREAD_CLOSED = auto()
    EMPTY_THREAD_ELSEWHERE = auto()
    WHICH_LAKE = auto()
    BAD_VALUE = auto()
    ALREADY_POSTED = auto()
    POST_HIDDEN = auto()
    FILE_REFUSED = auto()
    YESTERDAY = auto()
    ALREADY_AT_TABLE = auto()
    ALREADY_ANSWERED = auto()
    FIFTH_SEAT = auto()


@dataclass(eq=False)
class UserError(Exception):
    """Raised when a user's request is not allowed, or needs the user's confirmation first.

    The bot catches this error and replies with an ephemeral message.
    """

    code: ErrorCode
    session: GameSession | None = None
    """The session that the error concerns, as stored."""
    choice: Choice | None = None
    """The requested move."""
    request: StartRequest | None = None
    """The requested game."""
    owner: Player | None = None
    """The owner, if the session is another user's private game. `session` is then None."""
    reply: list[Any] | None = None
    """The `MessageSpec` to send. If it is None, the bot builds the reply from the fields above."""
    new_message: bool = False
    """Whether `reply` is a new message, which leaves the clicked page in place for a retry."""
