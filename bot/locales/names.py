"""Formats the names of users and colours.

A user's name is never interpreted as markup, and never changes the direction of surrounding text.
"""

import re
import string
import unicodedata
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache

from bot.locales.graphemes import get_prefix, get_suffix
from bot.locales.localizer import Localizer
from bot.locales.markup import format_user_mention
from bot.locales.parsing import fold_text
from gentle_rain.game.tiles import Lily
from gentle_rain.participants import Player
from gentle_rain.sessions.models import Choice, SpotChoice

MAX_NAME_LENGTH = 32
SHORT_NAME_LENGTH = 14
"""The maximum length of a name in the text of a game message."""
_JOINERS = "\u200c\u200d"  # part of how emoji and several scripts are spelled
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0\U0001d159"  # letters and symbols that show as nothing
_ISOLATE, _END_ISOLATE = "\u2068", "\u2069"
_FLAG_OR_CHARACTER = re.compile("🏴[\U000e0030-\U000e007a]{3,7}\U000e007f|.")
"""A subdivision's flag, such as Scotland's, is spelled with otherwise invisible tag characters."""
_CLAN_TAG = re.compile(r"^[\[({【「].*?[])}】」]\s*(?=\S)")
"""A clan's tag before a name, as in "[Night Owls] Sam"."""
_fold_cached = lru_cache(4096)(fold_text)
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")


@lru_cache(4096)
def sanitize_name(t: Localizer, name: str | None, max_length: int = MAX_NAME_LENGTH) -> str:
    """Return `name` as one line of visible text, shortened to `max_length`.

    Markup is not escaped, so use the result only in a label or a thread's name. A `name` of None
    gives "a visitor".
    """
    if name is None:
        return t("a visitor")
    visible = "".join(
        char
        for char in _FLAG_OR_CHARACTER.findall(" ".join(name.split()))
        if len(char) > 1
        or char in _JOINERS
        or not (char in _BLANKS or unicodedata.category(char) in ("Cc", "Cf", "Cs"))
    ).strip()
    if len(visible) > max_length:
        visible = _CLAN_TAG.sub("", visible)
    if len(visible) > max_length:  # names that begin alike often differ at the end
        tail_length = max(1, max_length // 3)
        head = get_prefix(visible, max_length - tail_length - 1).rstrip()
        visible = f"{head}…{get_suffix(visible, tail_length).lstrip()}"
    if all(unicodedata.category(char)[0] in "CMZ" for char in visible):
        return t("Nameless")
    # A letter that is newer than this Python has no known direction.
    if any(unicodedata.bidirectional(char) in ("R", "AL", "AN", "") for char in visible):
        return f"{_ISOLATE}{visible}{_END_ISOLATE}"
    return visible


def format_player_label(t: Localizer, player: Player, max_length: int = MAX_NAME_LENGTH) -> str:
    """Return the unescaped name of `player`.

    If an earlier player's name looks the same, add a number: "Sam (2)".
    """
    label = sanitize_name(t, player.name, max_length)
    duplicate_count = sum(
        _fold_cached(sanitize_name(t, other, max_length)) == _fold_cached(label)
        for other in player.earlier_names
    )
    return f"{label} ({duplicate_count + 1})" if duplicate_count and player.name else label


def escape_name(t: Localizer, name: str | None, max_length: int = MAX_NAME_LENGTH) -> str:
    """Return `name` sanitized and escaped, so that it can't be a mention, link, emoji or markup."""
    return _escape_markup(sanitize_name(t, name, max_length))


def format_player_name(t: Localizer, player: Player, max_length: int = MAX_NAME_LENGTH) -> str:
    """Return the display name of `player`, shortened to `max_length` and with Markdown escaped."""
    return _escape_markup(format_player_label(t, player, max_length))


def _escape_markup(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", text).replace("@", "@\u200b")


def format_mention_or_name(
    t: Localizer, player: Player, mentioned: Container[int], max_length: int
) -> str:
    """Return a mention of `player` if their user id is in `mentioned`, and otherwise their name."""
    user_id = player.user_id
    return (
        format_user_mention(user_id)
        if user_id and user_id in mentioned
        else format_player_name(t, player, max_length)
    )


def format_subject(t: Localizer, player: Player, max_length: int = MAX_NAME_LENGTH) -> str:
    """Return the escaped name of `player` for the start of a sentence.

    An erased user is called "A visitor", with a capital letter.
    """
    return t("A visitor") if player.name is None else format_player_name(t, player, max_length)


def format_team(
    t: Localizer,
    players: Sequence[Player],
    max_named: int = 3,
    max_length: int = MAX_NAME_LENGTH,
    mentioned: Container[int] = (),
) -> str:
    """Return a phrase that lists `players`, such as "Ann, Bo, Cy and 2 others".

    At most `max_named` players are named, each in up to `max_length` characters. A player whose
    user id is in `mentioned` appears as a mention.
    """
    names = [
        format_mention_or_name(t, player, mentioned, max_length) for player in players[:max_named]
    ]
    if (unnamed_count := len(players) - max_named) > 0:
        names.append(t.ngettext("{n} other", "{n} others", unnamed_count))
    return t.join_and(names)


def format_colour(t: Localizer, lily: Lily) -> str:
    """Return the translated name of the colour `lily`, in the grammatical form for a list item."""
    return {
        Lily.RED: t.pgettext("colour in a list", "red"),
        Lily.ORANGE: t.pgettext("colour in a list", "orange"),
        Lily.YELLOW: t.pgettext("colour in a list", "yellow"),
        Lily.BLUE: t.pgettext("colour in a list", "blue"),
        Lily.PURPLE: t.pgettext("colour in a list", "purple"),
        Lily.PINK: t.pgettext("colour in a list", "pink"),
        Lily.WHITE: t.pgettext("colour in a list", "white"),
        Lily.BLACK: t.pgettext("colour in a list", "black"),
    }[lily]


def format_colour_label(t: Localizer, lily: Lily) -> str:
    return {
        Lily.RED: t.pgettext("colour on a button", "Red"),
        Lily.ORANGE: t.pgettext("colour on a button", "Orange"),
        Lily.YELLOW: t.pgettext("colour on a button", "Yellow"),
        Lily.BLUE: t.pgettext("colour on a button", "Blue"),
        Lily.PURPLE: t.pgettext("colour on a button", "Purple"),
        Lily.PINK: t.pgettext("colour on a button", "Pink"),
        Lily.WHITE: t.pgettext("colour on a button", "White"),
        Lily.BLACK: t.pgettext("colour on a button", "Black"),
    }[lily]


def format_colours(t: Localizer, lilies: Iterable[Lily]) -> list[str]:
    return [format_colour(t, lily) for lily in lilies]


def format_choice_label(t: Localizer, choice: Choice) -> str:
    """Return the button label for `choice`, which is also the text to type for that move."""
    if isinstance(choice, SpotChoice):
        return str(choice.number)
    label = format_colour_label(t, choice.lily)
    return f"{label} {choice.hole}" if choice.hole else label
