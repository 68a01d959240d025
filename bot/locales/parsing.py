"""Normalizes text that users type, and parses durations."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import timedelta
from functools import cache
from typing import Literal, NamedTuple

from babel import Locale
from babel.lists import format_list
from babel.numbers import get_decimal_symbol
from babel.units import format_unit

from bot.locales.localizer import DURATION_UNITS, Localizer

_ACCENTS = re.compile("[\u0300-\u036f]")
"""Only Latin, Greek and Cyrillic accents. In Indic scripts and kana, marks change the spelling."""
_AS_KATAKANA = {code: code + ord("ァ") - ord("ぁ") for code in range(ord("ぁ"), ord("ゖ") + 1)}


def fold_text(text: str) -> str:
    """Return `text` in a normalized form, so that two normalized strings can be compared loosely.

    The form ignores case, accents, character width, kana type, repeated spaces and invisible
    characters.
    """
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", text).casefold())
    visible = (char for char in decomposed if unicodedata.category(char) != "Cf")
    bare = _ACCENTS.sub("", "".join(str(unicodedata.decimal(char, char)) for char in visible))
    return " ".join(unicodedata.normalize("NFKC", bare).translate(_AS_KATAKANA).split())


_ENGLISH = Locale("en", "GB")
_LENGTHS: tuple[Literal["long", "short", "narrow"], ...] = ("long", "short", "narrow")
_OTHER_UNITS = {"second": 1 / 60, "month": 30 * 24 * 60, "year": 365 * 24 * 60}
"""Parsed only by their full names, so that the bot can reply "too short" or "too long"."""
_SAMPLES = (1, 2, 3, 5, 7, 11, 20, 21, 100, 1.5)
"""Numbers that together produce every plural form of a language."""
_MAX_MINUTES = 10**9


class _UnitForm(NamedTuple):
    """One spelling of a unit of time, such as "h" or "hours".

    Some spellings imply a number, like the Arabic word for "two hours".
    """

    pattern: re.Pattern[str]
    minutes: float


def parse_duration(t: Localizer, text: str) -> timedelta | None:
    """Return the duration in `text`, or None if it can't be parsed.

    "90", "1.5 hours", "1h30" and "1 hour and 30 minutes" are all equal.
    """
    forms, separator = _build_grammar(t.locale)
    text, minutes = fold_text(text), 0.0
    while True:
        matches = [(unit_match, form) for form in forms if (unit_match := form.pattern.match(text))]
        if not matches:
            return None
        unit_match, form = max(matches, key=lambda match: match[0].end())
        count = float(re.sub(r"\D", ".", unit_match[1])) if unit_match.groups() else 1
        minutes += count * form.minutes
        if not (text := text[unit_match.end() :]):
            return timedelta(minutes=min(minutes, _MAX_MINUTES))
        text = separator.sub("", text, count=1)


@cache
def _build_grammar(locale: Locale) -> tuple[list[_UnitForm], re.Pattern[str]]:
    """Return what is needed to parse a duration in `locale` or in English.

    That is the spellings of the time units, and a regex for the separators between a duration's
    parts. The spellings of `locale` come first, so they win if both languages use an abbreviation.
    """
    number = rf"(\d+(?:[.{re.escape(get_decimal_symbol(locale))}]\d+)?)"
    forms = [
        *_iter_unit_forms(locale, number),
        *_iter_unit_forms(_ENGLISH, number),
        _UnitForm(re.compile(f"{number}$"), 1),
    ]
    separators = {
        fold_text(separator)
        for list_locale in (locale, _ENGLISH)
        for size in (2, 3)
        for separator in format_list(["0"] * size, locale=list_locale).split("0")
    }
    words = "|".join(map(re.escape, sorted(separators, key=len, reverse=True)))
    return list(dict.fromkeys(forms)), re.compile(f"^,? ?(?:{words}) ?")


def _iter_unit_forms(locale: Locale, number: str) -> Iterator[_UnitForm]:
    for unit, minutes in (DURATION_UNITS | _OTHER_UNITS).items():
        for length in _LENGTHS if unit in DURATION_UNITS else _LENGTHS[:1]:
            for count in _SAMPLES:
                formatted = fold_text(format_unit(count, f"duration-{unit}", length, locale=locale))
                words = [
                    _build_word_pattern(word) for word in re.split(r"\d+(?:\D\d+)?", formatted)
                ]
                form_minutes = minutes if len(words) > 1 else minutes * count
                pattern = f" ?{number} ?".join(words).removeprefix(" ?").removesuffix(" ?")
                yield _UnitForm(re.compile(pattern), form_minutes)


def _build_word_pattern(word: str) -> str:
    """Return a regular expression for `word`, with an optional trailing full stop."""
    bare = word.strip().removesuffix(".")
    return re.escape(bare) + r"\.?" if bare else ""
