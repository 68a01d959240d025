"""Translates messages, and formats lists, numbers and dates, for one locale."""

import gettext
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache
from typing import NewType

from babel import Locale
from babel.dates import format_skeleton
from babel.lists import format_list
from babel.numbers import format_decimal, format_percent
from babel.units import format_unit

Translatable = NewType("Translatable", str)
DURATION_UNITS = {"week": 7 * 24 * 60, "day": 24 * 60, "hour": 60, "minute": 1}
"""Each unit's length in minutes."""

# Cached, because every game message formats a count, and Babel parses the pattern on each call.
_format_decimal = lru_cache(1024)(format_decimal)


def translatable(text: str) -> Translatable:
    """Mark `text` for extraction before the language is known. `t(...)` translates it later."""
    return Translatable(text)


class Localizer:
    """The translations and formats of one language.

    Always name an instance `t`, because message extraction looks for calls to that name.
    """

    def __init__(self, locale: Locale, translations: gettext.NullTranslations) -> None:
        self.locale = locale
        self._translations = translations

    def __call__(self, text: str, /, **fields: object) -> str:
        """Translate `text`, and fill its placeholders from `fields`."""
        return self._translations.gettext(text).format(**fields)

    def ngettext(self, singular: str, plural: str, n: int, /, **fields: object) -> str:
        """Translate the plural form for `n`, and fill `{n}` and the placeholders in `fields`."""
        return self._translations.ngettext(singular, plural, n).format(
            n=self.format_number(n), **fields
        )

    def pgettext(self, context: str, text: str, /, **fields: object) -> str:
        """Translate an ambiguous `text` in `context`, and fill its placeholders from `fields`."""
        return self._translations.pgettext(context, text).format(**fields)

    def join_and(self, items: Iterable[str]) -> str:
        return format_list(list(items), locale=self.locale)

    def join_or(self, items: Iterable[str]) -> str:
        return format_list(list(items), "or", locale=self.locale)

    def format_number(self, value: float, decimals: int = 0) -> str:
        pattern = "#,##0" + ("." + "0" * decimals if decimals else "")
        return _format_decimal(value, pattern, self.locale)

    def format_percent(self, fraction: float) -> str:
        return format_percent(fraction, locale=self.locale)

    def format_day(self, day: date) -> str:
        """Format `day` as a localized date, such as "8 Jan 2027", with no time zone conversion."""
        return format_skeleton("yMMMd", day, locale=self.locale)

    def format_month(self, day: date) -> str:
        return format_skeleton("yMMMM", day, locale=self.locale)

    def format_duration(self, duration: timedelta) -> str:
        """Format `duration` in weeks, days, hours and minutes, rounded down."""
        remaining_minutes = duration // timedelta(minutes=1)
        parts = []
        for unit, minutes in DURATION_UNITS.items():
            unit_count, remaining_minutes = divmod(remaining_minutes, minutes)
            if unit_count:
                parts.append(format_unit(unit_count, f"duration-{unit}", locale=self.locale))
        return self.join_and(parts)
