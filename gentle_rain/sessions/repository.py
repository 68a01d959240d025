"""Session storage: loads a session in one statement, and writes only what changed."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any

from aiosqlite import Connection
from cachetools import TTLCache

from gentle_rain import members, settings
from gentle_rain.database.connection import (
    execute_sql,
    from_ms,
    to_ms,
)
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.game.rules import Bloom, Game, Move, Place
from gentle_rain.game.tiles import Lily
from gentle_rain.participants import ChannelRef, Invoker, ScopeKind
from gentle_rain.sessions import results
from gentle_rain.sessions.kinds import Deal, Mode, Pace, Seating, SharedShuffle, StartRequest
from gentle_rain.sessions.models import (
    EventKind,
    GameSession,
    MessageState,
    MoveSuggestion,
    Seat,
    SessionConfig,
    SessionEvent,
    SessionStatus,
    TurnOrder,
)

_INVOLVED_PLAYERS_SQL = """
    SELECT player_id FROM moves WHERE game_id = games.id
    UNION ALL SELECT player_id FROM seats WHERE game_id = games.id
    UNION ALL SELECT player_id FROM former_seats WHERE game_id = games.id
    UNION ALL SELECT value FROM json_each(games.invited)
    UNION ALL SELECT value FROM json_each(games.last_seated)
    UNION ALL SELECT games.starter UNION ALL SELECT games.event_player"""

# One statement loads a session, because each statement is a round trip to the database's thread.
_COLUMNS_SQL = f"""
    games.*, kind, patience_minutes, communities.language AS scope_language,
    (SELECT day FROM rounds WHERE id = round_id) AS day,
    (SELECT json_group_array(json_array(number, player_id, x, y, lily))
     FROM moves WHERE game_id = games.id) AS moves,
    (SELECT json_group_array(json_array(position, player_id, away))
     FROM seats WHERE game_id = games.id) AS seats,
    (SELECT json_group_array(json_array(position, player_id, away))
     FROM former_seats WHERE game_id = games.id) AS former_seats,
    ({members.build_players_sql(_INVOLVED_PLAYERS_SQL)}) AS players"""
_FROM_SQL = "FROM games JOIN communities ON communities.id = games.community_id"

INVOKER_PLAYER_SQL = (
    "(SELECT player_id FROM identities WHERE user_id = :user AND community_id = :scope_id)"
)
"""SQL for the invoker's player id. `build_invoker_params` returns its parameters."""
IS_USED_SQL = "(starter NOT NULL OR EXISTS (SELECT 1 FROM moves WHERE game_id = games.id))"
"""SQL for whether a member started or moved in a game. If not, `moved_at` is no sign of use."""
RETRY_MINUTES = 64
"""How long the bot retries a failed post of a turn, a reminder or a finished game."""
RECENT_TILE_PERIOD = timedelta(minutes=10)
"""An ending doesn't ping a player who placed a tile this recently."""


game_cache: TTLCache[int, Game] = TTLCache(1024, ttl=1800)
"""Recently played games by id, so that an interaction need not replay every move."""


@lru_cache(4096)
def decode_move(x: int, y: int, lily: str | None) -> Move:
    return Bloom((x, y), Lily(lily)) if lily else Place((x, y))


def build_invoker_params(invoker: Invoker) -> dict[str, int]:
    channel_ref = invoker.channel_ref
    return {
        "user": invoker.user_id,
        "scope_id": channel_ref.scope_id,
        "channel": channel_ref.channel_id,
    }


def _parse_seats(text: str) -> tuple[Seat, ...]:
    return tuple(
        Seat(player, position, away) for position, player, away in sorted(json.loads(text))
    )


def _parse_session(row: sqlite3.Row) -> GameSession:
    moves = sorted(json.loads(row["moves"]))
    record = tuple(json.loads(row["shuffle"])), tuple([decode_move(*move[2:]) for move in moves])
    game = game_cache.get(row["id"])
    if game is None or (game.order, game.moves) != record:
        game = game_cache[row["id"]] = Game.replay(*record)
    message = None
    if row["message_id"] is not None:
        shown_at, sent_at = from_ms(row["posted_at"]), from_ms(row["sent_at"])
        shown = row["posted_form"] == "picture", row["posted_edits"]
        message = MessageState(row["message_id"], row["posted_revision"], shown_at, sent_at, *shown)
    day = date.fromisoformat(row["day"]) if row["day"] else None
    seats, last_seated = _parse_seats(row["seats"]), tuple(json.loads(row["last_seated"]))
    former_seats, moved_by = _parse_seats(row["former_seats"]), tuple(move[1] for move in moves)
    # The column is empty until a second player arrives, and in sessions of earlier releases.
    seated = (seat.player for seat in sorted(seats + former_seats, key=lambda s: s.position))
    arrivals = tuple(
        dict.fromkeys((*json.loads(row["arrivals"]), *seated, *last_seated, *moved_by))
    )
    return GameSession(
        id=row["id"],
        channel_ref=ChannelRef(
            row["community_id"], row["channel_id"], ScopeKind(row["kind"]), row["parent_id"]
        ),
        config=SessionConfig(
            mode=Mode(row["mode"]),
            seating=Seating(row["who"]),
            pace=Pace(row["pace"]),
            shared_shuffle=SharedShuffle(row["round_id"], day) if row["round_id"] else None,
            day_ends_at=from_ms(row["day_ends_at"]) if row["day_ends_at"] else None,
            language=row["scope_language"] or row["language"],
            starter=row["starter"],
            invited=tuple(json.loads(row["invited"])),
            invitation_id=row["invitation_id"],
            practice=bool(row["practice"]),
            scope_turn_timeout=settings.to_turn_timeout(row["patience_minutes"]),
        ),
        turn_order=TurnOrder(
            seats=seats,
            former_seats=former_seats,
            last_seated=last_seated,
            current_player_id=row["turn"],
            position=row["turn_position"],
            pinged=row["pinged"],
            reminded=bool(row["reminded"]),
            resumed_at=from_ms(row["resumed_at"]),
            arrivals=arrivals,
            ending_pings=tuple(json.loads(row["ending_pings"])),
        ),
        hinted=bool(row["hinted"]),
        status=SessionStatus(row["status"]),
        revision=row["revision"],
        edit_count=row["edits"],
        game=game,
        moved_by=moved_by,
        moved_at=from_ms(row["moved_at"]),
        players=members.parse_players(row["players"], arrivals),
        event=SessionEvent(EventKind(row["event"]), row["event_player"]) if row["event"] else None,
        suggestions=tuple(
            MoveSuggestion(player, after, decode_move(*move))
            for player, after, *move in json.loads(row["pointers"])
        ),
        message=message,
    )


async def fetch_sessions(
    db: Connection, condition: str, values: dict[str, Any]
) -> list[GameSession]:
    """Return the sessions that match the SQL `condition`, whose named parameters are `values`."""
    rows = await execute_sql(db, f"SELECT {_COLUMNS_SQL} {_FROM_SQL} WHERE {condition}", values)
    return [_parse_session(row) for row in rows]


async def fetch_session(db: Connection, condition: str, **values: Any) -> GameSession | None:
    """Return the first game that matches the SQL `condition`, or None.

    `values` are the named parameters of `condition`.
    """
    return next(iter(await fetch_sessions(db, condition, values)), None)


async def fetch_session_by_id(db: Connection, game_id: int) -> GameSession | None:
    return await fetch_session(db, "games.id = :id", id=game_id)


async def fetch_open_session(db: Connection, channel_id: int) -> GameSession | None:
    """Return the public game in progress in the channel `channel_id`, or None."""
    return await fetch_session(
        db, "status = 'open' AND who != 'private' AND channel_id = :id", id=channel_id
    )


async def fetch_latest_session(
    db: Connection, channel_id: int, *, finished: bool = False
) -> GameSession | None:
    """Return the most recently started public game in `channel_id`, or None if there is none.

    If `finished` is True, consider only games that were played to the end.
    """
    latest_id_sql = "SELECT max(id) FROM games WHERE channel_id = :id AND who != 'private'"
    if finished:
        latest_id_sql += " AND status = 'finished'"
    return await fetch_session(db, f"games.id = ({latest_id_sql})", id=channel_id)


async def fetch_thread_sessions(db: Connection, channel_id: int) -> list[GameSession]:
    """Return the open public sessions in the bot's threads under `channel_id`, newest first.

    Threads created by members are omitted, because they may be private.
    """
    return await fetch_sessions(
        db,
        """status = 'open' AND parent_id = :channel AND who != 'private' AND EXISTS (
               SELECT 1 FROM games AS first WHERE first.channel_id = games.channel_id
                   AND first.who != 'private' AND +first.invitation_id NOT NULL)
           ORDER BY games.id DESC""",
        {"channel": channel_id},
    )


async def fetch_user_sessions(
    db: Connection, user_id: int, scope_id: int | None = None
) -> list[GameSession]:
    """Return the games in progress that the Discord user `user_id` is playing.

    `scope_id` limits the search to one guild or DM. The user is playing a game if they are in its
    turn order. For a game that has no turn order, they must have started it or made a move.
    """
    identity_filter = "user_id = :user AND coalesce(community_id = :scope_id, true)"
    return await fetch_sessions(
        db,
        f"""games.id IN (
                SELECT game_id FROM identities CROSS JOIN seats USING (player_id)
                WHERE {identity_filter}
                UNION SELECT id FROM identities
                CROSS JOIN games INDEXED BY open_games_by_community USING (community_id)
                WHERE {identity_filter} AND status = 'open' AND who = 'anyone' AND (
                    starter = player_id OR EXISTS (
                        SELECT 1 FROM moves
                        WHERE game_id = id AND moves.player_id = identities.player_id)))""",
        {"user": user_id, "scope_id": scope_id},
    )


async def fetch_private_sessions(db: Connection, invoker: Invoker) -> list[GameSession]:
    """Return the invoker's private games in progress, from any channel of their current guild or
    DM.
    """
    sessions = await fetch_user_sessions(db, invoker.user_id, invoker.channel_ref.scope_id)
    return [identity_filter for identity_filter in sessions if identity_filter.is_private]


async def insert_session(
    db: Connection,
    channel_ref: ChannelRef,
    language: str,
    starter: int | None,
    request: StartRequest,
    deal: Deal,
    now: datetime,
    invited: Sequence[int] = (),
    invitation_id: int | None = None,
) -> GameSession:
    """Insert and return a new game in `channel_ref`, with the tile order of `deal`.

    `starter` is a player id, or None if the bot starts the game. If the game has a turn order, that
    player joins it and has the first turn.
    """
    options = request.options
    has_seats = options.seating.has_seats
    values = {
        "community_id": channel_ref.scope_id,
        "channel_id": channel_ref.channel_id,
        "parent_id": channel_ref.parent_id,
        "invitation_id": invitation_id,
        "mode": options.mode,
        "who": options.seating,
        "pace": options.pace,
        "round_id": deal.shared_shuffle.id if deal.shared_shuffle else None,
        "day_ends_at": to_ms(deal.day_ends_at) if deal.day_ends_at else None,
        "language": language,
        "shuffle": json.dumps(deal.order, separators=(",", ":")),
        "starter": starter,
        "invited": json.dumps(invited),
        "follows": request.follows,
        "started_at": to_ms(now),
        "moved_at": to_ms(now),
        "practice": deal.practice,
        "turn": starter if has_seats else None,
    }
    if invitation_id:  # a reused thread's invitation moves to the new game
        await execute_sql(
            db, "UPDATE games SET invitation_id = NULL WHERE invitation_id = ?", (invitation_id,)
        )
    [(game_id,)] = await execute_sql(
        db,
        f"INSERT INTO games ({', '.join(values)}) VALUES (:{', :'.join(values)}) RETURNING id",
        values,
    )
    if has_seats and starter:
        await execute_sql(db, "INSERT INTO seats VALUES (?, ?, 0, 0)", (game_id, starter))
    session = await fetch_session_by_id(db, game_id)
    assert session is not None
    return session


async def save_session(db: Connection, before: GameSession, after: GameSession) -> None:
    """Save a game's new state `after`, writing only what differs from its loaded state `before`.

    Call this in a transaction. Raise `UserError` with `ErrorCode.STALE` if the stored game has
    advanced since `before` was loaded.
    """
    game_cache[after.id] = after.game
    # Setting a column rewrites each index that names it, even if its value stays the same.
    stored = _build_column_values(before)
    changed = {
        name: value for name, value in _build_column_values(after).items() if value != stored[name]
    }
    if after.revision == before.revision:
        changed["edits"] = before.edit_count + 1
    else:
        changed["revision"] = after.revision
        is_waiting = after.is_open and after.config.seating.has_seats
        needs_retry = is_waiting or after.status is SessionStatus.FINISHED
        changed["retry_minutes"] = RETRY_MINUTES if needs_retry and not after.is_private else 0
    takes_turns = after.config.seating is Seating.TURNS
    if takes_turns and ("revision" in changed or "resumed_at" in changed):
        changed["timed_out"] = False
    update = f"UPDATE games SET {' = ?, '.join(changed)} = ? WHERE id = ? AND revision = ?"
    values = (*changed.values(), before.id, before.revision)
    if not await execute_sql(db, f"{update} RETURNING 1", values):
        raise UserError(ErrorCode.STALE, before)
    await _save_moves(db, len(before.moved_by), after)
    if takes_turns and after.status is SessionStatus.FINISHED:
        await _save_ending_pings(db, after)
    await _save_seats(db, "seats", after.id, before.turn_order.seats, after.turn_order.seats)
    await _save_seats(
        db, "former_seats", after.id, before.turn_order.former_seats, after.turn_order.former_seats
    )
    if after.status is SessionStatus.FINISHED:
        await results.insert_result(db, after)


async def _save_ending_pings(db: Connection, session: GameSession) -> None:
    """Store the ids of the players to ping in the final message of the finished game `session`.

    These are the players who have not left, and whose last tile was placed at least
    `RECENT_TILE_PERIOD` before the end. Call this before deleting the game's `former_seats` rows.
    """
    await execute_sql(
        db,
        """UPDATE games SET ending_pings = (SELECT json_group_array(player_id) FROM (
               SELECT player_id FROM moves WHERE game_id = :id AND lily IS NULL
                   AND player_id NOT IN (SELECT player_id FROM former_seats WHERE game_id = :id)
               GROUP BY +player_id HAVING max(made_at) <= :placed_before))
           WHERE id = :id""",
        {"id": session.id, "placed_before": to_ms(session.moved_at - RECENT_TILE_PERIOD)},
    )


def _build_column_values(session: GameSession) -> dict[str, object]:
    return {
        "status": session.status,
        "who": session.config.seating,
        "moved_at": to_ms(session.moved_at),
        "last_seated": str(list(session.turn_order.last_seated)),
        "turn": session.turn_order.current_player_id,
        "turn_position": session.turn_order.position,
        "pinged": session.turn_order.pinged,
        "reminded": session.turn_order.reminded,
        "resumed_at": to_ms(session.turn_order.resumed_at),
        "arrivals": str(list(session.turn_order.arrivals)),
        "hinted": session.hinted,
        "practice": session.config.practice,
        "event": session.event.kind if session.event else None,
        "event_player": session.event.player if session.event else None,
        "pointers": json.dumps(
            [(p.player, p.move_count, *_encode_move(p.move)) for p in session.suggestions]
        ),
    }


def _encode_move(move: Move) -> tuple[int, int, str | None]:
    return (*move.cell, None) if isinstance(move, Place) else (*move.hole, move.lily)


async def _save_seats(
    db: Connection, table_name: str, game_id: int, before: Sequence[Seat], after: Sequence[Seat]
) -> None:
    for player in {seat.player for seat in before} - {seat.player for seat in after}:
        await execute_sql(
            db, f"DELETE FROM {table_name} WHERE game_id = ? AND player_id = ?", (game_id, player)
        )
    for seat in after:
        if seat not in before:
            row = game_id, seat.player, seat.position, seat.away
            await execute_sql(db, f"REPLACE INTO {table_name} VALUES (?, ?, ?, ?)", row)


async def _save_moves(db: Connection, stored_count: int, session: GameSession) -> None:
    moves = session.game.moves
    if len(moves) < stored_count:
        await execute_sql(
            db, "DELETE FROM moves WHERE game_id = ? AND number > ?", (session.id, len(moves))
        )
    for index in range(stored_count, len(moves)):
        row = session.id, index + 1, session.moved_by[index], to_ms(session.moved_at)
        await execute_sql(
            db, "INSERT INTO moves VALUES (?, ?, ?, ?, ?, ?, ?)", row + _encode_move(moves[index])
        )


async def move_private_session(
    db: Connection, invoker: Invoker, session: GameSession
) -> GameSession:
    """Move the private game `session` to the invoker's channel, and return the updated game.

    Return `session` unchanged if that channel is in another guild or DM, or if the invoker already
    has a conflicting private game there.
    """
    moved = await execute_sql(
        db,
        """UPDATE OR IGNORE games SET channel_id = :channel, parent_id = :parent
           WHERE id = :id AND community_id = :scope_id RETURNING id""",
        {
            "id": session.id,
            "parent": invoker.channel_ref.parent_id,
            **build_invoker_params(invoker),
        },
    )
    return replace(session, channel_ref=invoker.channel_ref) if moved else session


async def save_message_state(
    db: Connection,
    session: GameSession,
    message: MessageState,
    *,
    was_pending: bool,
    pinged: int | None,
) -> None:
    """Record that the Discord message described by `message` displays the game `session`.

    If `message` shows the game's stored revision, also store the pinged player id `pinged` (unless
    None) and clear `ending_pings`. In that case, a true `was_pending` also cancels the retries of
    the message update.
    """
    await execute_sql(
        db,
        """UPDATE games SET message_id = :message_id, posted_revision = :revision,
               posted_at = :shown_at, sent_at = :sent_at,
               posted_form = iif(:has_picture, 'picture', 'words'), posted_edits = :edit_count,
               pinged = iif(revision = :revision, coalesce(:pinged, pinged), pinged),
               ending_pings = iif(revision = :revision, '[]', ending_pings),
               retry_minutes = iif(revision = :revision AND :was_pending, 0, retry_minutes)
           WHERE id = :id""",
        {
            **{field.name: getattr(message, field.name) for field in fields(message)},
            **{"shown_at": to_ms(message.shown_at), "sent_at": to_ms(message.sent_at)},
            **{"pinged": pinged, "was_pending": was_pending, "id": session.id},
        },
    )
