"""The status text of an open game. It starts with the turn line and the activity line."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from bot.locales.localizer import Localizer
from bot.locales.markup import (
    format_relative_time,
    format_subtext,
    format_time,
    format_user_mention,
    join_lines,
)
from bot.locales.names import (
    MAX_NAME_LENGTH,
    SHORT_NAME_LENGTH,
    format_choice_label,
    format_colours,
    format_player_name,
    format_subject,
    format_team,
)
from bot.messaging.plan import UpdatePlan
from bot.presentation.describe import format_bud_planted
from bot.presentation.titles import format_attempt_warning, format_kind
from gentle_rain.game.buds import did_plant_bud
from gentle_rain.game.gaps import count_blossoms_after
from gentle_rain.game.rules import Game, Place
from gentle_rain.game.tiles import Lily
from gentle_rain.sessions.kinds import Pace, Seating
from gentle_rain.sessions.models import MAX_SEATS, EventKind, GameSession, Turn, get_choices
from gentle_rain.sessions.turns import MAX_UNCONFIRMED_TILES, get_turn_deadline, get_turn_owner

BLOSSOM_SPOT_EMOJI = "✨"
EARLY_TILES = 6
"""The maximum number of placed tiles at which the opening tip and invited players are shown."""
MIN_TIMEOUT_WITH_DATE = timedelta(hours=12)
"""From this `turn_timeout` up, a deadline includes the date, as the time alone is ambiguous."""


def format_status(t: Localizer, session: GameSession, now: datetime, plan: UpdatePlan) -> str:
    """Return the text above the board image of `session`: whose turn it is, progress and tips.

    The text mentions every user id in `plan.mentioned`.
    """
    extras = [_format_deadline(t, session, now), _format_invited(t, session)]
    extras += _format_guidance_lines(t, session, now)
    return join_lines(
        _format_turn_line(t, session, now, plan.mentioned),
        _format_activity_line(t, session, now),
        *map(format_subtext, extras),
        format_suggestions(t, session),
    )


def format_summary(t: Localizer, session: GameSession, now: datetime) -> str:
    """Return the status of `session` without mentions: the turn, last move and suggested moves."""
    return join_lines(
        _format_turn_line(t, session, now, ()),
        _format_activity_line(t, session, now),
        format_suggestions(t, session),
    )


def format_seats(t: Localizer, session: GameSession, now: datetime) -> str | None:
    """Return lines with the players of `session`, who is next, and when the turn times out.

    After that timeout, other players may make the move. Return None if the game is not turn-based.
    """
    if session.config.seating is not Seating.TURNS:
        return None
    order, seats_text, next_text, deadline_text = session.turn_order, None, None, None
    if seated := [session.players[seat.player] for seat in order.seats]:
        seats_text = t("Seated: {names}", names=format_team(t, seated, MAX_SEATS))
    if get_turn_owner(session, now):
        if order.has_rotation:
            next_player = session.players[order.next_seats[0].player]
            next_text = t("Next: {name}", name=format_player_name(t, next_player))
        time = format_time(
            get_turn_deadline(session, now),
            with_date=session.config.turn_timeout >= MIN_TIMEOUT_WITH_DATE,
        )
        # Translators: {time} is such as "14:05" or "3 May 2027 14:05".
        deadline_text = t("This turn opens to others at {time}", time=time)
    return join_lines(format_subtext(seats_text), format_subtext(next_text, deadline_text))


# The turn line, which is also the text of a push notification


def _format_turn_line(
    t: Localizer, session: GameSession, now: datetime, mentioned: Collection[int]
) -> str:
    """Format who may move and the game's progress, with a mention of every id in `mentioned`."""
    game, owner = session.game, get_turn_owner(session, now)
    if owner is None:
        turn = _format_open_turn(t, session)
    elif session.is_private:
        turn = t("Choose a blossom") if game.due else t("Your turn")
    else:
        is_mentioned = owner.user_id in mentioned
        name = f"**{format_player_name(t, owner, MAX_NAME_LENGTH)}**"
        if owner.user_id and is_mentioned:
            name = format_user_mention(owner.user_id)
        if game.due:
            turn = t("{name}, choose a blossom", name=name)
        elif is_mentioned:
            turn = t("{name}, your turn", name=name)
        else:
            turn = t("{name}'s turn", name=name)
    blossoms = t("{count} of 8 blossoms", count=len(game.lake.blossoms))
    pile = t.ngettext("{n} tile left", "{n} tiles left", game.pile) if game.pile else t("Last tile")
    # Discord notifies a member, or adds them to a thread, only if the text mentions them.
    mentions = " ".join(m for m in map(format_user_mention, mentioned) if m not in turn)
    # An open turn omits the blossom count, to leave room for its longer wording.
    parts = (turn, blossoms, pile, mentions) if owner else (mentions, turn, pile)
    return " · ".join(filter(None, parts))


def _format_open_turn(t: Localizer, session: GameSession) -> str:
    due = session.game.due
    if not session.requires_seat:
        return t("Anyone can choose a blossom") if due else t("Anyone can place this tile")
    if not session.turn_order.seats:
        return t("Tap **Join** to continue this lake")
    if due:
        return t("Anyone seated can choose a blossom")
    return t("Anyone seated can place this tile")


# The activity line: the game's kind, the last turn and the last event


def _format_activity_line(t: Localizer, session: GameSession, now: datetime) -> str:
    game, event, last_turn = session.game, session.event, session.last_turn
    discarded_count = len(game.just_discarded)
    if event and event.kind is EventKind.UNDID:
        return format_subtext(format_kind(t, session, now), format_event(t, session))
    opened = format_blossoms(t, session, last_turn) if last_turn else []
    played = (
        _format_last_turn(t, session, last_turn, omit_placement=bool(opened)) if last_turn else None
    )
    return format_subtext(
        format_kind(t, session, now),
        played,
        *opened,
        t("That square's colours are all open already")
        if game.barren_holes and last_turn
        else None,
        t.ngettext(
            "{n} tile fitted nowhere and was put aside",
            "{n} tiles fitted nowhere and were put aside",
            discarded_count,
        )
        if discarded_count
        else None,
        format_event(t, session),
    )


def _format_last_turn(
    t: Localizer, session: GameSession, last_turn: Turn, *, omit_placement: bool
) -> str | None:
    """Return a phrase that says who played `last_turn`, and whose suggestion they followed, if any.

    Return None if they followed no suggestion, and the game is solo or `omit_placement` is true.
    """
    name = format_subject(t, session.players[session.moved_by[-1]], SHORT_NAME_LENGTH)
    followed = session.followed_suggestions
    if not followed:
        name = format_subject(t, session.players[last_turn.player], SHORT_NAME_LENGTH)
        if omit_placement or session.config.seating.is_solo:
            return None
        if did_plant_bud(session.game):
            return format_bud_planted(t, name)
        return t("{name} placed a tile", name=name)
    names = format_team(
        t, [session.players[suggestion.player] for suggestion in followed], 2, SHORT_NAME_LENGTH
    )
    if isinstance(followed[0].move, Place):
        name = format_subject(t, session.players[last_turn.player], SHORT_NAME_LENGTH)
        # Translators: {names} may be one name or several.
        return t("{name} placed where {names} pointed", name=name, names=names)
    # Translators: {names} may be one name or several.
    return t("{name} chose the colour {names} pointed at", name=name, names=names)


def format_blossoms(t: Localizer, session: GameSession, turn: Turn) -> list[str]:
    """Return phrases that say which blossom colours `turn` opened.

    The blossoms are grouped by the player who set up their square of tiles, with one phrase for
    each group.
    """
    by_maker = defaultdict[int, list[Lily]](list)
    for bloom in turn.blooms:
        by_maker[session.get_gap_maker(bloom.hole)].append(bloom.lily)
    parts, name = [], format_subject(t, session.players[turn.player], SHORT_NAME_LENGTH)
    for maker, lilies in by_maker.items():
        opened = t.join_and(format_colours(t, lilies))
        if session.config.seating.is_solo:
            parts.append(t("Opened: {colours} 🪷", colours=opened))
        elif maker == turn.player:
            parts.append(t("{name} opened {colours} 🪷", name=name, colours=opened))
        else:
            names = {
                "name": name,
                "maker": format_player_name(t, session.players[maker], SHORT_NAME_LENGTH),
            }
            # Translators: {maker} placed the third tile of the square.
            parts.append(
                t("{name} opened {colours}, thanks to {maker} 🪷", colours=opened, **names)
            )
    return parts


def format_event(t: Localizer, session: GameSession) -> str | None:
    """Return a phrase for the latest player action other than a move, such as "Ana joined".

    Return None if `session.event` is None, or of kind `TAKEN` or `RETURNED`.
    """
    if session.event is None:
        return None
    name = format_subject(t, session.players[session.event.player], SHORT_NAME_LENGTH)
    match session.event.kind:
        case EventKind.JOINED:
            return t("{name} joined", name=name)
        case EventKind.LEFT:
            return t("{name} left", name=name)
        case EventKind.PASSED:
            return t("{name} passed", name=name)
        case EventKind.ARRIVED:
            return t("{name} came by", name=name)
        case EventKind.TAKEN | EventKind.RETURNED:
            return None
        case EventKind.UNDID:
            return t("{name} took back a tile", name=name)
        case EventKind.ENDED:
            return t("{name} ended the game", name=name)
        case EventKind.REPLACED:
            return t("{name} began a new lake in its place", name=name)


# Lines that appear only when they apply


def format_suggestions(t: Localizer, session: GameSession) -> str | None:
    """Return a line with each suggested move and who suggested it, or None if there are none."""
    if not session.active_suggestions:
        return None
    names = defaultdict(list)
    for suggestion in session.active_suggestions:
        names[suggestion.move].append(
            format_player_name(t, session.players[suggestion.player], SHORT_NAME_LENGTH)
        )
    return "👉 " + " · ".join(
        f"{format_choice_label(t, choice)}: {', '.join(names[move])}"
        for choice, move in get_choices(session.game).items()
        if move in names
    )


def format_blossom_spots(t: Localizer, game: Game) -> str | None:
    """Return a line with the blossom colours that each legal placement in `game` could open.

    Return None if no placement opens a blossom, or if a colour must be chosen first.
    """
    blossom_spots = [] if game.due else [spot for spot in game.spots if spot.lilies]
    parts = []
    for spot in blossom_spots:
        names = {"spot": spot.number, "colours": "/".join(format_colours(t, spot.lilies))}
        count = count_blossoms_after(game, Place(spot.cell)) if len(spot.holes) > 1 else 1
        if count > 1 or len(blossom_spots) == 1:
            # Translators: {colours} is such as "red/blue".
            opens = t.ngettext(
                "{spot} opens a blossom: {colours}",
                "{spot} opens {n} blossoms: {colours}",
                count,
                **names,
            )
        else:
            # Translators: short for "spot 3 opens a blossom", as in "3 opens red/blue".
            opens = t("{spot} opens {colours}", **names)
        parts.append(opens)
    return f"{BLOSSOM_SPOT_EMOJI} {' · '.join(parts)}" if parts else None


def _format_deadline(t: Localizer, session: GameSession, now: datetime) -> str | None:
    if not (session.config.day_ends_at and session.config.expires_at and session.can_rank(now)):
        return None
    if session.config.is_day_over(now):
        # Translators: {when} is such as "in 3 hours".
        return t(
            "The day is over. Ranking closes {when}",
            when=format_relative_time(session.config.expires_at),
        )
    # Translators: {when} is such as "in 3 hours".
    return (
        None
        if session.moved_by
        else t("The day ends {when}", when=format_relative_time(session.config.day_ends_at))
    )


def _format_guidance_lines(t: Localizer, session: GameSession, now: datetime) -> list[str | None]:
    if session.moved_by:  # in a game with seats, the join reply has the warning
        return [
            None if session.config.seating.has_seats else format_attempt_warning(t, session),
            _format_tip(t, session),
        ]
    instruction = t("Tap a number to place your tile.")
    if not session.is_private:
        slow = t("Slow game") if session.config.pace is Pace.SLOW else None
        return [slow, format_attempt_warning(t, session), instruction, _format_tip(t, session)]
    notice = format_attempt_warning(t, session)
    if session.can_rank(now) and session.config.shared_shuffle:
        notice = t("One try. Only you see it, but it still ranks.")
    elif session.can_rank(now):
        notice = t("Only you see this lake, and its score.")
    return [
        notice,
        instruction,
        _format_tip(t, session),
        t("Lost it? `/rain games` brings it back."),
    ]


def _format_tip(t: Localizer, session: GameSession) -> str | None:
    game = session.game
    if _has_just_played_alone(session):
        return t("You can leave this lake for anyone to continue.")
    if game.lake.blossoms:
        return None
    if len(game.due) > 1:
        return t("The holes are numbered. Each colour opens once.")
    if game.due:
        return t("Any colour around the hole. Each opens once.")
    if session.turn_order.has_rotation and len(game.lake.tiles) in (2, 3):
        return t("Not your turn? Tap a number to point at it.")
    if len(game.lake.tiles) > EARLY_TILES:
        return None
    return t("Four tiles in a square open a blossom.")


def _has_just_played_alone(session: GameSession) -> bool:
    """Return whether the user who started `session` has placed all its tiles, up to the limit.

    Exactly `MAX_UNCONFIRMED_TILES` must have been placed. The game must also be turn-based, with a
    next tile that any user may place without joining.
    """
    return (
        len(session.game.lake.tiles) - 1 == MAX_UNCONFIRMED_TILES
        and session.config.seating is Seating.TURNS
        and session.team == (session.config.starter,)
        and not (session.game.due or session.requires_seat or session.turn_order.has_rotation)
    )


def _format_invited(t: Localizer, session: GameSession) -> str | None:
    """Return a line that asks the invited players who have not joined yet to click Join.

    Return None if there are no such players, the game is full, or more than `EARLY_TILES` tiles are
    placed.
    """
    joined_ids = {
        seat.player for seat in session.turn_order.seats + session.turn_order.former_seats
    }
    pending_players = [
        session.players[p]
        for p in session.config.invited
        if p not in joined_ids and session.players[p].name
    ]
    if (
        not pending_players
        or len(session.game.lake.tiles) > EARLY_TILES
        or not session.has_free_seat
    ):
        return None
    return t(
        "Tap Join to play again: {names}",
        names=format_team(t, pending_players, 11, SHORT_NAME_LENGTH),
    )
