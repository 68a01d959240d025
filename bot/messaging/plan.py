"""Decides whether to edit or repost a game message, and which old messages to delete.

| Condition                                                 | The message is              |
| --------------------------------------------------------- | --------------------------- |
| only a sync is requested, and the message is current      | unchanged                   |
| a turn's ping, timeout notification or reminder is due    | posted, with a ping         |
| the turn passes, in a slow game or without the bot token  | posted, with a ping         |
| a second member first comes, and the starter is away      | posted, with a ping         |
| the game has finished, and a player has been absent       | posted, with a ping         |
| a repost is requested, as to add a member to a thread     | posted silently             |
| a turn or the game ends, and chat has followed it         | posted silently             |
| the game advances while an earlier edit is unconfirmed    | posted silently             |
| the message is inaccessible, or the edit is rejected      | posted silently             |
| a sync is requested in an archived thread                 | posted silently             |
| only the text has changed                                 | edited, and keeps its image |
| any other change, or the bot can't post                   | edited, with a new image    |

Every other message of the game is deleted afterwards. A failed deletion is retried later.
"""

import asyncio
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Flag, auto

from bot.messaging.channel import PLAY_PERMISSIONS, ChannelMessenger
from gentle_rain.sessions.kinds import Pace, Seating
from gentle_rain.sessions.models import EventKind, GameSession
from gentle_rain.sessions.reminders import PING_AFTER
from gentle_rain.sessions.turns import get_turn_owner, is_turn_assigned

REPOST_AFTER = timedelta(minutes=2)
"""The minimum age for a repost, for a lone player or if the channel's last message is unknown."""
PROPAGATION_DELAY = timedelta(seconds=3)
"""A click that arrives this soon after an update may have been made before the update appeared."""


class Update(Flag):
    """The kinds of update that can be requested for a game message."""

    SYNC = auto()
    """A user interacted with the game. Update its message if that is stale, as after a crash."""
    REFRESH = auto()
    """Edit the message, but don't repost it if it is deleted or inaccessible."""
    REPOST = auto()
    PING = auto()

    CHANGE = SYNC | REFRESH
    SHOW = CHANGE | REPOST
    REMIND = CHANGE | PING


@dataclass(frozen=True, slots=True)
class ClickedMessage:
    """The game message that a user clicked, and the revision in the clicked custom id."""

    message_id: int
    revision: int
    at: datetime
    from_select: bool = False


@dataclass
class UpdateRequest:
    """A request to update a game message, with the messenger to use."""

    update: Update
    channel: ChannelMessenger
    invoker_id: int | None = None
    language: str | None = None
    """The invoker's language, which a private game's message uses."""
    clicked: ClickedMessage | None = None
    last_message_id: int | None = None
    """The id of the newest message in the session's channel, if an interaction reported it."""
    new_thread_member_ids: tuple[int, ...] = ()
    """The ids of users to mention, because a mention adds them to a thread."""
    revision: int = 0
    futures: list[asyncio.Future[GameSession]] = field(default_factory=list)

    def merge_request(self, newer: UpdateRequest) -> None:
        """Merge `newer` into this request, so that one update satisfies both."""
        self.update |= newer.update
        if newer.channel.responder or not self.channel.responder:
            newer.channel.tokens = self.channel.tokens | newer.channel.tokens
            self.channel, self.language = newer.channel, newer.language
        if newer.revision > self.revision:  # so that the player who moved last is not pinged
            self.revision, self.invoker_id = newer.revision, newer.invoker_id
        self.last_message_id = newer.last_message_id or self.last_message_id
        self.clicked = newer.clicked or self.clicked
        self.new_thread_member_ids += newer.new_thread_member_ids
        self.futures += newer.futures


@dataclass(frozen=True, slots=True)
class UpdatePlan:
    """The Discord actions that will update a game's message: what to edit, post and delete, and
    whom to ping.
    """

    edit: int | None = None
    """The id of the message to edit. The edit is tried first, unless `repost` is set."""
    may_post: bool = False
    repost: bool = False
    keeps_picture: bool = False
    pings: tuple[int, ...] = ()
    """The ids of the players to notify, all of whom have pings on."""
    mentioned: tuple[int, ...] = ()
    """The Discord ids of the users whom the message may mention."""
    already_notified: tuple[int, ...] = ()
    """The ids in `mentioned` that a post with `pings` must not notify a second time."""
    replaces: tuple[int, ...] = ()
    """The ids of messages to delete afterwards. The message that shows the update is kept."""


def plan_update(
    session: GameSession, request: UpdateRequest, now: datetime, unconfirmed_edits: Container[int]
) -> UpdatePlan:
    """Decide whether to edit or repost the message of `session` for `request`, and whom to ping.

    `unconfirmed_edits` holds the ids of messages with an earlier edit that got no response. Such an
    edit could still arrive late and overwrite a newer one.
    """
    update, clicked, channel = request.update, request.clicked, request.channel
    candidate_ids, stale_ids = _classify_messages(session, clicked)
    edit = next(filter(channel.can_edit, candidate_ids[:1]), None)
    if edit in unconfirmed_edits and not session.is_message_current:
        edit = None
    if update is Update.SYNC and not _is_message_stale(session, clicked):
        if not (session.message and session.message.edit_count != session.edit_count):
            return UpdatePlan(replaces=stale_ids)
        update = Update.REFRESH  # a move suggestion or a join doesn't need a repost

    # A click proves that its revision was posted, even if the message state wasn't saved.
    has_new_revision = not (
        session.is_private
        or session.is_message_current
        or (clicked and clicked.revision == session.revision)
    )
    due_player_ids = _list_players_to_notify(session, request, now, has_new_revision)
    pings = tuple(
        player
        for player in due_player_ids
        if _get_user_ids(session, [player]) not in ((), (request.invoker_id,))
    )
    may_post = channel.can_post and Update.SYNC in update
    repost = (
        Update.REPOST in update
        or pings
        or (has_new_revision and _is_buried(session, request.last_message_id, now))
    )
    notified = (*_get_user_ids(session, pings if may_post else ()), *request.new_thread_member_ids)
    earlier = _get_user_ids(session, _list_pinged_players(session, now))
    return UpdatePlan(
        edit,
        may_post,
        repost=may_post and bool(repost),
        keeps_picture=_has_current_picture(session, clicked, edit),
        pings=pings,
        mentioned=tuple(dict.fromkeys((*notified, *earlier))),
        already_notified=tuple(user_id for user_id in earlier if pings and user_id not in notified),
        replaces=candidate_ids + stale_ids if may_post else stale_ids,
    )


def _get_user_ids(session: GameSession, player_ids: Iterable[int]) -> tuple[int, ...]:
    """Return the Discord user ids of the players in `player_ids` who have enabled pings."""
    players = (session.players[player] for player in player_ids)
    return tuple(p.user_id for p in players if p.user_id and p.preferences.pings)


def _is_buried(session: GameSession, last_message_id: int | None, now: datetime) -> bool:
    """Return whether the message of `session` should be reposted because newer messages follow it.

    `last_message_id` is the channel's newest message, or None if unknown. An open game is never
    reposted in mid-turn. If it has one player or `last_message_id` is None, its message must also
    be at least `REPOST_AFTER` old.
    """
    if session.message is None or (
        last_message_id is not None and last_message_id <= session.message.message_id
    ):
        return False
    if session.is_open and session.game.due:  # the turn goes on, so its buttons stay in place
        return False
    is_group = session.turn_order.has_rotation or (
        session.config.seating is Seating.ANYONE and session.sole_player is None
    )
    return (
        not session.is_open
        or (is_group and last_message_id is not None)
        or now - session.message.sent_at >= REPOST_AFTER
    )


def _list_players_to_notify(
    session: GameSession, request: UpdateRequest, now: datetime, has_new_revision: bool
) -> list[int]:
    """Return the player ids that this update should ping, even of players who disabled pings."""
    order, owner = session.turn_order, get_turn_owner(session, now)
    if not session.is_open:
        return [p for p in order.ending_pings if has_new_revision and p != session.moved_by[-1]]
    if has_new_revision and (starter := _get_starter_to_notify(session)):
        return [starter]
    if Update.PING in request.update and not has_new_revision:
        player = get_player_to_remind(session, now)
        return [player] if player else []
    can_ping_later = (
        session.config.pace is Pace.NORMAL and request.channel.permissions >= PLAY_PERMISSIONS
    )
    if can_ping_later or not (owner and order.has_rotation) or owner.id == order.pinged:
        return []
    # A second player's arrival starts a turn without a new revision.
    was_resumed = order.resumed_at - session.moved_at >= PING_AFTER and (
        session.message is not None
        and session.message.shown_at < order.resumed_at
        and session.message.edit_count != session.edit_count
    )
    return [owner.id] if has_new_revision or was_resumed else []


def get_player_to_remind(session: GameSession, now: datetime) -> int | None:
    """Return the player id that this turn's ping, reminder or timeout notice should mention.

    That is the current player or, once the turn has timed out, the next player with pings enabled.
    Return None if `session` records no such notification, or if its recipient has disabled pings.
    """
    order, owner = session.turn_order, get_turn_owner(session, now)
    is_slow, candidates = session.config.pace is Pace.SLOW, []
    if owner and (order.reminded if is_slow else order.pinged == owner.id):
        candidates = [owner.id]
    elif order.reminded and order.has_rotation and not (owner or is_slow):
        candidates = [s.player for s in order.next_seats if s.player != order.current_player_id]
    return next((player for player in candidates if _get_user_ids(session, [player])), None)


def _list_pinged_players(session: GameSession, now: datetime) -> list[int]:
    """Return the player ids pinged during this turn, whose mentions the game message must keep."""
    order = session.turn_order
    is_current_pinged = order.pinged == order.current_player_id and is_turn_assigned(session)
    player_ids = (
        _get_starter_to_notify(session),
        get_player_to_remind(session, now),
        order.pinged if is_current_pinged else None,
    )
    return list(filter(None, player_ids))


def _get_starter_to_notify(session: GameSession) -> int | None:
    """Return the player id of the user who started `session`, if they should be told of a newcomer.

    That is so if the latest event is the first join or move by another user while the starter is
    marked as away. Otherwise return None.
    """
    has_arrival = session.event is not None and session.event.kind is EventKind.ARRIVED
    return session.config.starter if has_arrival else None


def _classify_messages(
    session: GameSession, clicked: ClickedMessage | None
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return two tuples of ids, taken from the stored message of `session` and the `clicked`
    message.

    The first has the messages that may be the game's current message, most likely first. The second
    has the messages that are known to be outdated.
    """
    stored_ids = (session.message.message_id,) if session.message else ()
    if clicked is None or clicked.message_id in stored_ids:
        return stored_ids, ()
    if session.message is None or clicked.revision >= session.message.revision:
        return (clicked.message_id, *stored_ids), ()
    return stored_ids, (clicked.message_id,)


def _has_current_picture(
    session: GameSession, clicked: ClickedMessage | None, message_id: int | None
) -> bool:
    """Return whether message `message_id` is known to have the latest board image of `session`."""
    message = session.message
    if message is None or message.message_id != message_id or not message.has_picture:
        return False
    if clicked and clicked.message_id == message_id and clicked.revision != message.revision:
        return False
    return session.is_message_current


def _is_message_stale(session: GameSession, clicked: ClickedMessage | None) -> bool:
    if session.message is None or not session.is_message_current:
        return True
    if clicked is None:
        return False
    if clicked.revision == session.revision:
        return clicked.from_select  # only an edit resets a select menu for reuse
    if clicked.revision > session.revision:
        return True
    is_late = clicked.at - session.message.shown_at > PROPAGATION_DELAY
    return is_late and clicked.message_id == session.message.message_id  # a delayed edit won
