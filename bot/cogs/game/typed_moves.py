"""Parsing and autocompletion of typed moves, in the member's language or English."""

import re
import unicodedata
from collections.abc import Mapping
from enum import Enum, auto
from functools import cache

from bot.cogs.game.show import format_session_label
from bot.interactions.context import Context
from bot.locales.catalogues import ENGLISH, get_localizer
from bot.locales.localizer import Localizer
from bot.locales.names import format_choice_label, format_colour, format_colour_label
from bot.locales.parsing import fold_text
from bot.presentation import describe
from gentle_rain.game.rules import Bloom
from gentle_rain.game.tiles import Lily
from gentle_rain.sessions.kinds import Mode
from gentle_rain.sessions.models import (
    BlossomChoice,
    Choice,
    SpotChoice,
    find_choice,
    get_choices,
)

LABEL_MARK = "·"
"""Follows the move in an autocomplete label. Discord sends the label if the command is edited."""


class Keyword(Enum):
    """The meaning of a word typed in `/rain play` that is not a colour, such as "undo".

    The parser ignores words whose meaning is `FILLER`.
    """

    UNDO = auto()
    DESCRIBE = auto()
    FILLER = auto()


def parse_move(t: Localizer, text: str) -> Choice | Keyword | None:
    """Parse the `text` of `/rain play` as a position number, a blossom colour or a keyword.

    Return None if `text` is ambiguous or contains an unknown word. Unknown words are not skipped,
    because one could be a negation, as in "not red".
    """
    meanings, word_pattern = _build_vocabulary(t)
    typed = fold_text(text.partition(LABEL_MARK)[0])
    remainder = word_pattern.sub(" ", typed)
    if any(unicodedata.category(char)[0] in "LM" for char in remainder):
        return None
    numbers = [int(number) for number in re.findall(r"-?\d+", remainder.replace("−", "-"))]
    if not all(0 <= number < 1000 for number in numbers):
        return None
    tokens = [
        meanings[word]
        for word in word_pattern.findall(typed)
        if meanings[word] is not Keyword.FILLER
    ]
    match tokens, numbers:
        case [], [number]:
            return SpotChoice(number)
        case [Lily() as lily], []:
            return BlossomChoice(lily)
        case [Lily() as lily], [hole]:
            return BlossomChoice(lily, hole)
        case [Keyword() as word], []:
            return word
    return None


@cache
def _build_vocabulary(t: Localizer) -> tuple[Mapping[str, Lily | Keyword], re.Pattern[str]]:
    """Return the words that `/rain play` accepts in English and in the language of `t`.

    The result is a mapping from each word to its colour or keyword, and a regex that matches any of
    the words. Both expect text that `fold_text` has normalized.
    """
    languages = get_localizer(ENGLISH), t
    meanings: dict[str, Lily | Keyword] = {
        fold_text(word): Keyword.FILLER
        for localizer in languages
        for word in _get_filler_words(localizer).split()
    }
    for localizer in languages:
        meanings |= {fold_text(word): meaning for word, meaning in _get_keywords(localizer).items()}
    words_by_length = sorted(filter(None, meanings), key=len, reverse=True)
    return meanings, re.compile("|".join(map(_build_word_pattern, words_by_length)))


def _get_filler_words(t: Localizer) -> str:
    # Translators: never shown. List, with spaces between them, the words that a player might type
    # around a number or a colour, as in "place it at spot 3" or "open red in hole 2". They are
    # ignored. Give particles, counters and verb forms too, but never a word such as "not".
    return t.pgettext(
        "words around a typed move",
        "place put play lay spot number tile open choose blossom lily colour color hole "
        "at on in to the it please",
    )


def _get_keywords(t: Localizer) -> dict[str, Lily | Keyword]:
    names: dict[str, Lily | Keyword] = {t("Undo"): Keyword.UNDO, t("Describe"): Keyword.DESCRIBE}
    names |= {
        word: lily for lily, words in _get_colour_synonyms(t).items() for word in words.split()
    }
    return names | {
        name(t, lily): lily for lily in Lily for name in (format_colour, format_colour_label)
    }


def _get_colour_synonyms(t: Localizer) -> dict[Lily, str]:
    return {
        # Translators: never shown. The colour's other forms and spellings, with spaces between.
        Lily.RED: t.pgettext("ways to type a colour", "red"),
        Lily.ORANGE: t.pgettext("ways to type a colour", "orange"),
        Lily.YELLOW: t.pgettext("ways to type a colour", "yellow"),
        Lily.BLUE: t.pgettext("ways to type a colour", "blue"),
        Lily.PURPLE: t.pgettext("ways to type a colour", "purple"),
        Lily.PINK: t.pgettext("ways to type a colour", "pink"),
        Lily.WHITE: t.pgettext("ways to type a colour", "white"),
        Lily.BLACK: t.pgettext("ways to type a colour", "black"),
    }


def _build_word_pattern(word: str) -> str:
    """Return a regex that matches `word` only as a whole word.

    A Chinese, Japanese or Korean word matches anywhere, because such text may have no spaces.
    """
    if unicodedata.east_asian_width(word[0]) == "W":
        return re.escape(word)
    return rf"(?<![^\W\d]){re.escape(word)}(?![^\W\d])"


# An autocomplete value includes the session id and revision, as a custom id does, because spot
# numbers change after each move.
SUGGESTED_MOVE = re.compile(r"(.*) @([0-9]{1,15})\.([0-9]{1,15})")


async def list_move_completions(ctx: Context, typed: str) -> Mapping[str, str]:
    """Return the autocomplete choices that match `typed`, as a mapping of value to label."""
    t, parsed, query = ctx.t, parse_move(ctx.t, typed), fold_text(typed)
    sessions, completions = await ctx.bot.session_finder.find_candidate_sessions(ctx.invoker), {}
    for session in sessions:
        game, candidates = session.game, []
        for choice, move in get_choices(game).items():
            description = (
                describe.describe_hole(t, move.hole)
                if isinstance(move, Bloom)
                else describe.describe_move(t, game, move)
            )
            is_exact_match = not isinstance(parsed, Keyword) and choice == find_choice(game, parsed)
            english = format_choice_label(get_localizer(ENGLISH), choice).lower()
            candidates.append(
                (english, [format_choice_label(t, choice), description], is_exact_match)
            )
        if session.config.mode is Mode.ZEN and session.moved_by:
            candidates.append(("undo", [t("Undo")], parsed is Keyword.UNDO))
        for name, parts, is_exact_match in candidates:
            words = fold_text(" ".join(parts))
            is_prefix_match = name.startswith(query) or words.startswith(query)
            if is_exact_match or is_prefix_match or (query.isalpha() and query in words):
                if len(sessions) > 1 or session.channel_ref != ctx.invoker.channel_ref:
                    parts.insert(1, format_session_label(ctx, session, sessions))
                completions[f"{name} @{session.id}.{session.revision}"] = f" {LABEL_MARK} ".join(
                    parts
                )
    return completions
