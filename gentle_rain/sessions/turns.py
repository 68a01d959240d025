"""Pure functions from a session to its next state: moves, suggestions, seats and endings.

`player` is always a player id. A function raises `UserError` if the action is not allowed, or needs
confirmation.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import takewhile

from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.game.rules import Game, Move, Place
from gentle_rain.participants import Player
from gentle_rain.sessions.kinds import Mode, Pace, Seating
from gentle_rain.sessions.models import (
    Choice,
    Confirmed,
    EventKind,
    GameSession,
    MoveSuggestion,
    Seat,
    SessionEvent,
    SessionRef,
    SessionStatus,
    find_choice,
    get_choices,
    get_move_choice,
)

ABANDONED_AFTER = timedelta(days=1)
SLOW_ABANDONED_AFTER = timedelta(weeks=1)
EMPTY_ABANDONED_AFTER = timedelta(minutes=30)
"""The idle timeout of a session that every player has left, and of a solo session."""
ALL_AWAY_AFTER = timedelta(minutes=30)
"""The minimum idle time after which every seated player is away."""
MAX_UNCONFIRMED_TILES = 3
"""How many consecutive tiles a player places on open turns before a confirmation."""

# Whose turn it is


def get_turn_owner(session: GameSession, now: datetime) -> Player | None:
    """Return the only player who may move in `session` at `now`.

    Return None if the turn is not reserved for one player, for example after it has timed out.
    """
    if session.config.seating.is_solo or (
        is_turn_assigned(session) and not has_turn_timed_out(session, now)
    ):
        return session.current_player
    return None


def is_turn_assigned(session: GameSession) -> bool:
    """Return whether the turn in `session` is reserved for the current player until it times out.

    It is if at least two players are not marked away, or if the current player has yet to choose a
    blossom for the tile that they placed.
    """
    last_turn = session.last_turn if session.game.due else None
    return session.turn_order.has_rotation or (
        last_turn is not None and last_turn.player == session.turn_order.current_player_id
    )


def get_turn_deadline(session: GameSession, now: datetime) -> datetime:
    """Return when the current turn of `session` times out, after which other players may take it.

    The timeout starts when the game's Discord message first shows the turn (`now` if it doesn't
    yet), or when the turn order resumed if that is later. The result is capped at the time when
    inactivity marks every player as away.
    """
    shown_at = session.message.shown_at if session.message and session.is_message_current else now
    started_at = max(shown_at, session.turn_order.resumed_at)
    return min(started_at + session.config.turn_timeout, _get_all_away_time(session))


def has_turn_timed_out(session: GameSession, now: datetime) -> bool:
    return now >= get_turn_deadline(session, now)


def _get_all_away_time(session: GameSession) -> datetime:
    active_at = max(session.moved_at, session.turn_order.resumed_at)
    return active_at + max(ALL_AWAY_AFTER, 2 * session.config.turn_timeout)


def _expire_presence(session: GameSession, now: datetime) -> GameSession:
    """Return `session` with every player marked away, if it has been idle too long at `now`.

    The limit is `ALL_AWAY_AFTER` or twice the turn timeout, whichever is longer. Return `session`
    unchanged before then, or if its players don't take turns.
    """
    if session.config.seating is not Seating.TURNS or now < _get_all_away_time(session):
        return session
    seats = (replace(s, away=s.away or session.revision + 1) for s in session.turn_order.seats)
    return session.with_turn_order(seats=tuple(seats), current_player_id=None, reminded=False)


def require_turn(session: GameSession, player: int, now: datetime) -> None:
    """Raise `UserError` unless `player` may move at `now`."""
    owner = get_turn_owner(session, now)
    if session.requires_seat or (owner and owner.id != player):
        require_seat(session, player)
    if owner and owner.id != player:
        raise UserError(ErrorCode.NOT_YOUR_TURN, session)


# Moves


def play_move(
    session: GameSession, player: int, requested: Choice | None, now: datetime, confirmed: Confirmed
) -> GameSession:
    """Play the move `requested` for the player id `player`, and return the updated game.

    Blossoms that leave no choice are then opened automatically. Raise `UserError` if the move is
    not allowed, or needs a confirmation beyond `confirmed`, the last prompt that the user accepted.
    """
    owner = get_turn_owner(session, now)
    is_off_turn = owner is not None and owner.id != player
    if session.requires_seat or is_off_turn:
        require_seat(session, player)
    choice = _resolve_choice(session, requested)
    if is_off_turn:
        raise UserError(ErrorCode.NOT_YOUR_TURN, session, choice)
    if not session.game.due:
        if session.players[player].preferences.confirm and not confirmed:
            raise UserError(ErrorCode.CONFIRM_MOVE, session, choice)
        if not owner and confirmed < Confirmed.KEEP_PLAYING and _is_at_tile_limit(session, player):
            raise UserError(ErrorCode.CONFIRM_KEEP_PLAYING, session, choice)

    session = _expire_presence(session, now)
    current_player_id = session.turn_order.current_player_id
    if current_player_id and current_player_id != player and has_turn_timed_out(session, now):
        session = _with_away(session, current_player_id, session.revision + 1)
    seat = session.turn_order.get_seat(player)
    if seat and seat.away:
        if not session.turn_order.has_rotation:  # the other present player, if any, is next
            session = session.with_turn_order(position=seat.position)
        session = _with_away(_clear_ping(session, player), player, 0)

    move = get_choices(session.game)[choice]
    game = session.game.play(move)
    while bloom := game.forced_bloom:
        game = game.play(bloom)
    session = replace(
        _record_arrival(session, player),
        game=game,
        moved_by=session.moved_by + (player,) * (len(game.moves) - len(session.moved_by)),
        moved_at=now,
        event=_build_arrival_event(session, player),
        suggestions=_filter_suggestions(session, player, move),
    )
    if game.over:
        return close_session(session, SessionStatus.FINISHED)
    if not game.due:
        return advance_turn(_clear_ping(session, player))
    if session.config.seating.has_seats:
        session = session.with_turn_order(current_player_id=player)
    return replace(session, revision=session.revision + 1)


def _resolve_choice(session: GameSession, requested: Choice | None) -> Choice:
    if choice := find_choice(session.game, requested):
        return choice
    raise UserError(ErrorCode.NO_SUCH_CHOICE, session)


def _is_at_tile_limit(session: GameSession, player: int) -> bool:
    """Return whether `player` has just placed exactly `MAX_UNCONFIRMED_TILES` tiles in a row.

    This applies only to a turn-taking game that the bot started, or in which another player has
    placed a tile. Return False for any other game, and for a daily or a challenge.
    """
    if session.config.seating is not Seating.TURNS or session.config.shared_shuffle:
        return False
    is_shared = session.config.starter is None or session.team != (player,)
    consecutive_turns = takewhile(lambda turn: turn.player == player, reversed(session.turns))
    return is_shared and len(list(consecutive_turns)) == MAX_UNCONFIRMED_TILES


def _record_arrival(session: GameSession, player: int) -> GameSession:
    arrivals = session.turn_order.arrivals
    return session if player in arrivals else session.with_turn_order(arrivals=(*arrivals, player))


def _build_arrival_event(session: GameSession, player: int) -> SessionEvent | None:
    """Return an `ARRIVED` event if `player` is the first besides the starter to join or move.

    Return None otherwise, or if the player who started `session` is not marked away.
    """
    starter_seat = session.turn_order.get_seat(session.config.starter)
    is_first = session.turn_order.arrivals == (session.config.starter,)
    if is_first and starter_seat and starter_seat.away and starter_seat.player != player:
        return SessionEvent(EventKind.ARRIVED, player)
    return None


def is_repeat(session: GameSession, user_id: int, ref: SessionRef, choice: Choice | None) -> bool:
    """Return whether a click on an outdated button only repeats the move that `user_id` just made.

    This detects double clicks. `ref` is the game id and revision that the button was made for, and
    `choice` is the button's move.
    """
    last_turn, game = session.last_turn, session.game
    moved = session.event is None or session.event.kind in (EventKind.ARRIVED, EventKind.JOINED)
    if not (last_turn and moved and session.ref == replace(ref, revision=ref.revision + 1)):
        return False
    for move_index in range(last_turn.first_move, len(game.moves)):
        before = Game.replay(game.order, game.moves[:move_index])
        if find_choice(before, choice) == get_move_choice(before, game.moves[move_index]):
            return session.players[session.moved_by[move_index]].user_id == user_id
    return False


def undo_turn(session: GameSession, player: int, now: datetime) -> GameSession:
    """Undo the last turn of `session`, and return the updated game.

    Raise `UserError` unless the game is in zen (unscored) mode and the player id `player` played
    that turn.
    """
    last_turn = session.last_turn
    if session.config.mode is not Mode.ZEN or last_turn is None or last_turn.player != player:
        raise UserError(ErrorCode.CANT_UNDO, session)
    if session.requires_seat:
        require_seat(session, player)
    session = _with_away(_expire_presence(session, now), player, 0)
    # After the tile is placed again, the turn returns to the player who has it now.
    next_seat = (
        None
        if session.game.due and session.turn_order.current_player_id == player
        else session.turn_order.get_seat(session.turn_order.current_player_id)
    )
    return replace(
        _clear_ping(session, player).with_turn_order(
            current_player_id=player if session.config.seating.has_seats else None,
            position=next_seat.position - 1 if next_seat else session.turn_order.position,
            reminded=False,
        ),
        game=Game.replay(session.game.order, session.game.moves[: last_turn.first_move]),
        moved_by=session.moved_by[: last_turn.first_move],
        moved_at=now,
        event=SessionEvent(EventKind.UNDID, player),
        suggestions=(),
        revision=session.revision + 1,
    )


def take_hint(session: GameSession, player: int, now: datetime, *, confirmed: bool) -> GameSession:
    """Return `session` marked as hinted, which makes it unranked. A zen game is unchanged.

    Raise `UserError` if the player id `player` may not move at `now`. Outside zen mode, also raise
    it if `player` is not the only player, or if this is the first hint and `confirmed` is False.
    """
    require_turn(session, player, now)
    if session.config.mode is Mode.ZEN:
        return session
    require_seat(session, player)
    if session.sole_player != player:
        raise UserError(ErrorCode.HINT_NOT_ALONE, session)
    if not (confirmed or session.hinted):
        raise UserError(ErrorCode.CONFIRM_HINT, session)
    return replace(session, hinted=True)


def suggest_move(
    session: GameSession, player: int, requested: Choice | None, now: datetime
) -> GameSession:
    """Return `session` with `requested` as the move that `player` suggests to the current player.

    This clears the away mark of `player` and keeps the revision, so buttons stay valid; nothing
    changes if `player` may move at `now`. Raise `UserError` if `player` has not joined the game or
    the move is illegal.
    """
    require_seat(session, player)
    move = get_choices(session.game)[_resolve_choice(session, requested)]
    suggestion = MoveSuggestion(player, len(session.moved_by), move)
    owner = get_turn_owner(session, now)
    if owner is None or owner.id == player:
        return session
    if (seat := session.turn_order.get_seat(player)) and seat.away:
        session = _mark_present(session, player, now)
    if suggestion in session.suggestions:
        return session
    others = (
        p
        for p in session.suggestions
        if (p.player, p.move_count) != (player, suggestion.move_count)
    )
    return replace(session, suggestions=(*others, suggestion))


def _filter_suggestions(
    session: GameSession, moving_player_id: int, move: Move
) -> tuple[MoveSuggestion, ...]:
    """Return the teammates' move suggestions to keep after `moving_player_id` plays `move`.

    Only suggestions that the player followed are kept. They remain until the next tile is placed,
    so that the game message can thank their authors.
    """
    followed = tuple(
        p for p in session.active_suggestions if p.move == move and p.player != moving_player_id
    )
    return followed if followed or isinstance(move, Place) else session.followed_suggestions


# Seats


def seat_player(
    session: GameSession, player: int, now: datetime, *, confirmed: bool
) -> GameSession:
    """Add the player id `player` to the turn order, or clear their away mark, and return the game.

    A player who left earlier gets their former position. Raise `UserError` if the game can't be
    joined, if `player` is already active in it, or if it used a hint and a new player has not
    `confirmed`.
    """
    if not session.config.seating.has_seats:
        raise UserError(ErrorCode.NO_SEATS, session)
    session = _expire_presence(session, now)
    seat = session.turn_order.get_seat(player)
    if seat and not seat.away:
        raise UserError(ErrorCode.ALREADY_SEATED, session)
    if seat is None:
        session = _add_seat(session, player, confirmed=confirmed)
    arrival = _build_arrival_event(session, player)
    return replace(
        _mark_present(_record_arrival(session, player), player, now),
        event=arrival or SessionEvent(EventKind.JOINED, player),
        revision=session.revision + bool(arrival),  # so that a failed ping is retried
    )


def _add_seat(session: GameSession, player: int, *, confirmed: bool) -> GameSession:
    """Return `session` with `player` added, and marked away until `_mark_present` is called.

    In a full game, `player` replaces whoever has been away the longest. Raise `UserError` if there
    is no room, or if the game used a hint and `confirmed` is False.
    """
    if not session.has_free_seat:
        raise UserError(ErrorCode.NO_ROOM, session)
    if session.hinted and not confirmed:
        raise UserError(ErrorCode.CONFIRM_JOIN, session)
    if len(session.turn_order.seats) == session.config.max_seats:
        session = _remove_seat(session, session.turn_order.away_seats[-1])
    positions = {
        seat.player: seat.position
        for seat in session.turn_order.seats + session.turn_order.former_seats
    }
    position = positions.get(player, max([session.turn_order.position, *positions.values()]) + 1)
    seat = Seat(player, position, away=session.revision + 1)
    return session.with_turn_order(
        seats=tuple(sorted((*session.turn_order.seats, seat), key=lambda s: s.position)),
        former_seats=tuple(s for s in session.turn_order.former_seats if s.player != player),
    )


def _mark_present(session: GameSession, player: int, now: datetime) -> GameSession:
    """Return `session` with the away mark of the player id `player` cleared.

    If fewer than two players were present (not away), restart the turn order. The first turn then
    goes to a player who didn't place the last tile, preferring the starter and then the player who
    was already present.
    """
    had_rotation, is_choosing_blossom = session.turn_order.has_rotation, is_turn_assigned(session)
    session = _with_away(_clear_ping(session, player), player, 0)
    if had_rotation:
        return session
    last_player = session.last_turn.player if session.last_turn else None
    first = min(
        session.turn_order.next_seats,
        key=lambda s: (
            s.player == last_player,
            s.player != session.config.starter,
            s.player == player,
        ),
    )
    if is_choosing_blossom:  # the choice keeps its player and its timeout
        return session.with_turn_order(position=first.position - 1)
    return session.with_turn_order(
        current_player_id=first.player, position=first.position, reminded=False, resumed_at=now
    )


def leave_session(session: GameSession, player: int, *, confirmed: bool) -> GameSession:
    """Remove the player id `player` from the turn order of `session`, and return the updated game.

    Leaving a solo or private game ends it, so in that case raise `UserError` to ask the user first,
    unless `confirmed` is True.
    """
    if not session.config.seating.has_seats:
        raise UserError(ErrorCode.NO_SEATS, session)
    seat = session.turn_order.get_seat(player)
    if seat is None:
        raise UserError(ErrorCode.NO_SEAT_TO_LEAVE, session)
    if session.config.seating.is_solo:
        if not confirmed:
            raise UserError(ErrorCode.CONFIRM_END, session)
        return end_early(session, player)
    session = replace(_remove_seat(session, seat), event=SessionEvent(EventKind.LEFT, player))
    return (
        advance_turn(_clear_ping(session, player))
        if session.turn_order.current_player_id == player
        else session
    )


def pass_turn(session: GameSession, player: int, now: datetime) -> GameSession:
    if not session.config.seating.has_seats:
        raise UserError(ErrorCode.NO_SEATS, session)
    require_seat(session, player)
    require_turn(session, player, now)
    session = _expire_presence(session, now)
    if session.turn_order.current_player_id != player:
        raise UserError(ErrorCode.TURN_IS_OPEN, session)
    if session.turn_order.next_teammate is None:
        raise UserError(ErrorCode.NOBODY_TO_PASS_TO, session)
    session = advance_turn(
        replace(_clear_ping(session, player), event=SessionEvent(EventKind.PASSED, player))
    )
    # A player who moved on an open turn may be next in the order too, so skip them.
    return advance_turn(session) if session.turn_order.current_player_id == player else session


def require_seat(session: GameSession, player: int) -> None:
    if session.config.seating.has_seats and not session.turn_order.get_seat(player):
        raise UserError(
            ErrorCode.NOT_SEATED if session.has_free_seat else ErrorCode.NO_ROOM, session
        )


def advance_turn(session: GameSession) -> GameSession:
    """Return `session` with the turn given to the next player, skipping players who are marked
    away.

    If no player is available, nobody has the turn. The revision is incremented, which makes the
    posted buttons out of date.
    """
    seat = next(iter(session.turn_order.next_seats), None)
    return replace(
        session.with_turn_order(
            current_player_id=seat.player if seat else None,
            position=seat.position if seat else session.turn_order.position,
            reminded=False,
        ),
        revision=session.revision + 1,
    )


def _clear_ping(session: GameSession, player: int) -> GameSession:
    return session.with_turn_order(pinged=None) if session.turn_order.pinged == player else session


def _remove_seat(session: GameSession, seat: Seat) -> GameSession:
    former = *session.turn_order.former_seats, replace(seat, away=0)
    return replace(
        session.with_turn_order(
            seats=tuple(s for s in session.turn_order.seats if s.player != seat.player),
            former_seats=tuple(sorted(former, key=lambda s: s.position)),
        ),
        suggestions=tuple(p for p in session.suggestions if p.player != seat.player),
    )


def _with_away(session: GameSession, player: int, away: int) -> GameSession:
    seats = tuple(
        replace(s, away=away) if s.player == player else s for s in session.turn_order.seats
    )
    return session.with_turn_order(seats=seats)


# Ending


def close_session(
    session: GameSession, status: SessionStatus, event: SessionEvent | None = None
) -> GameSession:
    """Close `session` with `status`, and clear its seats, turn and suggestions."""
    seated = tuple(seat.player for seat in session.turn_order.seats)
    return replace(
        session.with_turn_order(
            seats=(),
            former_seats=(),
            last_seated=seated,
            arrivals=tuple(
                p for p in session.turn_order.arrivals if p in seated or p in session.moved_by
            ),
            current_player_id=None,
            pinged=None,
        ),
        status=status,
        event=event,
        suggestions=(),
        revision=session.revision + 1,
    )


def end_early(session: GameSession, player: int, kind: EventKind = EventKind.ENDED) -> GameSession:
    return close_session(session, SessionStatus.ENDED, SessionEvent(kind, player))


def can_end_session(
    session: GameSession, player: int, now: datetime, *, moderator: bool = False
) -> bool:
    """Return whether the player id `player` may end the game `session` early.

    A `moderator` always may, and nobody else may end a game that the bot started. Otherwise the
    game's only player may, and so may its starter, unless the starter has left or a teammate would
    lose their one ranked try at a daily or challenge.
    """
    if moderator or session.config.starter is None:
        return moderator
    if not session.has_other_players(player):
        return player == session.config.starter or session.turn_order.get_seat(player) is not None
    costs_an_attempt = session.is_attempt(now) and set(session.team) - {player}
    is_present = (
        session.turn_order.get_seat(player) is not None or not session.config.seating.has_seats
    )
    return player == session.config.starter and is_present and not costs_an_attempt


def end_session(
    session: GameSession, player: int, now: datetime, *, moderator: bool, confirmed: bool
) -> GameSession:
    if not can_end_session(session, player, now, moderator=moderator):
        raise UserError(ErrorCode.CANT_END, session)
    if not confirmed:
        raise UserError(ErrorCode.CONFIRM_END, session)
    return end_early(session, player)


def can_become_private(session: GameSession, now: datetime) -> bool:
    """Return whether `session` is a public solo game that has been idle for
    `EMPTY_ABANDONED_AFTER`.

    Such a game is made private when someone starts a new public game in its channel.
    """
    return (
        session.config.seating is Seating.SOLO and now >= session.moved_at + EMPTY_ABANDONED_AFTER
    )


def is_abandoned(session: GameSession, now: datetime) -> bool:
    """Return whether `session` has been idle long enough at `now` for a new game to replace it.

    The limit is the longer of twice the turn timeout and `ABANDONED_AFTER` (`SLOW_ABANDONED_AFTER`
    at slow pace), or `EMPTY_ABANDONED_AFTER` for a normal-pace game that every player has left.
    Return False for a public solo game, a game that the bot started, and a daily or challenge that
    has a move and can still rank.
    """
    if session.config.starter is None:
        return False
    if session.config.seating is Seating.SOLO or (session.moved_by and session.is_attempt(now)):
        return False
    if session.config.pace is Pace.SLOW:
        idle_timeout = max(
            SLOW_ABANDONED_AFTER,
            2 * session.config.turn_timeout if session.turn_order.seats else timedelta(),
        )
    elif session.config.seating.has_seats and not session.turn_order.seats:
        idle_timeout = EMPTY_ABANDONED_AFTER
    else:
        idle_timeout = max(ABANDONED_AFTER, 2 * session.config.turn_timeout)
    return now >= session.moved_at + idle_timeout
