"""Parsing typed durations."""

from datetime import timedelta
from random import Random

import pytest

from bot.locales.catalogues import list_languages
from bot.locales.parsing import parse_duration
from tests.bot.locales.localizers import ENGLISH, make_localizer

TRANSLATED_LOCALES = ("de", "es", "fr", "pt_BR", "ru", "ja", "ko")
EDGE_CASE_LOCALES = ("hi", "ar", "pl", "tr", "zh", "th", "sw", "he")
"""Locales with vowel signs, unit words that imply the number, no spaces, or the number last."""


@pytest.mark.parametrize(
    ("code", "typed", "minutes"),
    [
        ("en", "1", 1),
        ("en", " 90 MIN ", 90),
        ("en", "1.5 hours", 90),
        ("en", "1h 30m", 90),
        ("en", "1h30", 90),
        ("en", "2 hrs, 5 mins", 125),
        ("en", "2days", 2880),
        ("en", "1 week", 10080),
        ("en", "1 hour and 30 minutes", 90),
        ("en", "1 day, 1 hour, and 1 minute", 1501),
        ("en", "１０　ｍｉｎ", 10),
        ("de", "1,5 STUNDEN", 90),
        ("de", "1 Std 30 Min.", 90),
        ("es", "2 dias y 1 hora", 2940),
        ("fr", "1 heure et 30 minutes", 90),
        ("pt_BR", "1 Semana", 10080),
        ("ru", "5 ЧАСОВ и 21 минута", 321),
        ("ja", "１時間３０分", 90),
        ("ko", "1시간 30분", 90),
    ],
)
def test_parse_duration_accepts_common_formats(code, typed, minutes):
    assert parse_duration(make_localizer(code), typed) == timedelta(minutes=minutes)


@pytest.mark.parametrize(
    "code", sorted({*list_languages(), *TRANSLATED_LOCALES, *EDGE_CASE_LOCALES})
)
def test_parse_duration_round_trips_localized_and_english_output(code):
    t = make_localizer(code)
    for minutes in [1, 2, 60, 120, 1440, 2880, 10080, *Random(1).sample(range(1, 10080), 60)]:
        duration = timedelta(minutes=minutes)
        for typed in (t.format_duration(duration), ENGLISH.format_duration(duration).upper()):
            assert parse_duration(t, typed) == duration, typed


@pytest.mark.parametrize(
    "typed", ["", "-5", "soon", "1,5 h", "1 2", "hours", "1 hour and", "2 horses", "2 Tage", "1e3"]
)
def test_parse_duration_rejects_invalid_text(typed):
    assert parse_duration(ENGLISH, typed) is None
