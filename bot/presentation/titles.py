"""Text about a session: its title, game kind, players and result."""

from collections.abc import Container
from datetime import datetime

from bot.locales.localizer import Localizer
from bot.locales.markup import format_heading, join_lines
from bot.locales.names import format_team
from gentle_rain.sessions.kinds import GameKind
from gentle_rain.sessions.models import GameSession

MEDALS = {1: "🥇", 2: "🥈", 3: "🥉"}


def format_title(t: Localizer, session: GameSession) -> str:
    """Return a title that distinguishes `session` from the user's other sessions."""
    if not session.is_private:
        return format_shuffle_name(t, session) or t("The public lake")
    match session.config.kind:
        case GameKind.DAILY if session.config.day:
            return t("Your daily lake, {day}", day=t.format_day(session.config.day))
        case GameKind.ZEN:
            return t("Your private zen lake")
        case GameKind.CHALLENGE:
            return t("Your answer to a challenge")
        case GameKind.PRACTICE:
            return t("Your practice lake")
    return t("Your private lake")


def format_shuffle_name(t: Localizer, session: GameSession) -> str | None:
    """Return "Daily lake" with its date for a daily game, "Challenge" for a challenge, or else
    None.
    """
    if session.config.day:
        return t("Daily lake, {day}", day=t.format_day(session.config.day))
    return t.pgettext("a kind of game", "Challenge") if session.config.shared_shuffle else None


def format_players(
    t: Localizer, session: GameSession, named: int = 12, mentioned: Container[int] = ()
) -> str:
    players = [session.players[player] for player in session.team]
    return t("Played by {names}", names=format_team(t, players, named, mentioned=mentioned))


def list_unranked_reasons(t: Localizer, session: GameSession, now: datetime) -> list[str]:
    reasons = (
        (session.config.kind is GameKind.ZEN, t("Zen: no score")),
        (session.config.kind is GameKind.PRACTICE, t("Practice: not ranked")),
        (session.hinted, t("Not ranked: a hint was taken")),
        (session.config.has_expired(now), t("Late: not ranked")),
    )
    return [text for applies, text in reasons if applies]


def format_kind(t: Localizer, session: GameSession, now: datetime) -> str:
    return " · ".join(
        filter(None, (format_shuffle_name(t, session), *list_unranked_reasons(t, session, now)))
    )


def format_attempt_warning(t: Localizer, session: GameSession) -> str | None:
    """Return a warning that placing a tile uses the user's one ranked try at a daily or challenge.

    For a solo practice game, the warning says instead that they have played these tiles before.
    Return None for any other kind of game, for a game that is over, and for a solo game after its
    first move. A group game keeps the warning, because new players may still join.
    """
    if not (session.config.shared_shuffle and session.is_open) or (
        session.config.seating.is_solo and session.moved_by
    ):
        return None
    if session.config.seating.is_solo and session.config.practice:
        return t("You have played this shuffle before")
    return t("Placing a tile here uses your one attempt")


def format_end_title(t: Localizer, session: GameSession) -> str:
    return t("The lake is in full bloom") if session.game.all_bloomed else t("The rain has passed")


def format_headline(t: Localizer, session: GameSession) -> str:
    return join_lines(format_heading(format_end_title(t, session)), format_score(t, session))


def format_score(t: Localizer, session: GameSession) -> str:
    game = session.game
    if not session.config.mode.keeps_score:
        return t("Stay a moment, and enjoy the lake.")
    if game.all_bloomed:
        return t.ngettext(
            "**Score {score}**: 8 blossoms + {n} tile left",
            "**Score {score}**: 8 blossoms + {n} tiles left",
            game.pile,
            score=game.score,
        )
    return t.ngettext(
        "**Score {n}**: {n} blossom opened", "**Score {n}**: {n} blossoms opened", game.score
    )


def is_in_top_half(rank: int, total: int) -> bool:
    return rank <= (total + 1) // 2
