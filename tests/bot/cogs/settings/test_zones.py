"""Parsing and autocompleting time zones."""

from datetime import UTC, datetime

import pytest

from bot.cogs.settings.zones import find_zone, group_zones_by_offset, suggest_zones
from gentle_rain.settings import ScopeSettings
from tests.bot.locales.localizers import ENGLISH, make_localizer
from tests.bot.simcord_driver import get_text

NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "zone"),
    [
        ("europe/BERLIN", "Europe/Berlin"),
        (" new york", "America/New_York"),
        ("São Paulo", "America/Sao_Paulo"),
        ("utc", "UTC"),
        ("Asia/Tokyo · 21:00", "Asia/Tokyo"),
        *((typed, "Etc/GMT-2") for typed in ("GMT+2", "utc +02:00", "+2", "UTC+2 · 14:00")),
        *((typed, "Etc/GMT+2") for typed in ("GMT-2", "UTC−2", "Etc/GMT+2")),
        ("GMT+0", "UTC"),
        ("UTC+5:30", "Asia/Kolkata"),
        ("+0545", "Asia/Kathmandu"),
        ("EST", "America/New_York"),
        ("mst", "America/Denver"),
        ("CEST", "Europe/Berlin"),
        *((typed, None) for typed in ("CST", "IST", "GMT", "UTC+9:30", "UTC+15", "UTC+2:07")),
        *((typed, None) for typed in ("Europe", "Mars/Olympus", "·", "Factory")),
        *((path, None) for path in ("../UTC", "/UTC", "tzdata.zi", "posix/UTC", "localtime")),
    ],
)
def test_find_zone_accepts_only_listed_zones(typed, zone):
    assert find_zone(ENGLISH, typed, NOON) == zone


def test_suggest_zones_shows_local_time_and_matches_localized_city():
    assert suggest_zones(ENGLISH, "berl", NOON) == {"Europe/Berlin": "Europe/Berlin · 14:00"}
    assert list(suggest_zones(make_localizer("ru"), "моск", NOON)) == ["Europe/Moscow"]
    for typed in ("", "a", "t", "GMT+2"):
        suggestions = suggest_zones(ENGLISH, typed, NOON)
        assert 10 < len(suggestions) <= 25
        assert all(find_zone(ENGLISH, zone, NOON) == zone for zone in suggestions)


def test_suggest_zones_lists_cities_for_offset_or_abbreviation():
    suggestions = suggest_zones(ENGLISH, "GMT+2", NOON)
    assert list(suggestions.values())[:2] == ["UTC+2 · 14:00", "Europe/Berlin · 14:00"]
    assert list(suggest_zones(ENGLISH, "CST", NOON)) == ["America/Chicago", "Asia/Shanghai"]
    assert list(suggest_zones(ENGLISH, "GMT", NOON)) == ["Europe/London", "UTC"]


@pytest.mark.parametrize(("typed", "utc_hour"), [("GMT+2", 7), ("UTC+2", 7), ("EST", 13)])
def test_daily_post_time_is_nine_local_in_july(typed, utc_hour):
    settings = ScopeSettings(timezone=find_zone(ENGLISH, typed, NOON))
    assert settings.get_daily_post_time(NOON.date()).hour == utc_hour


def test_find_zone_round_trips_every_selectable_zone():
    picked = [zone for zones in group_zones_by_offset(NOON).values() for zone in zones]
    assert len(picked) > 400
    assert [zone for zone in picked if find_zone(ENGLISH, zone, NOON) != zone] == []


@pytest.mark.parametrize(
    ("typed", "zone", "is_accepted"),
    [
        ("Germany", "Europe/Berlin", True),
        ("India", "Asia/Kolkata", True),
        ("UK", "Europe/London", True),
        ("Eastern Time", "America/New_York", False),
        ("Pacific Standard Time", "America/Los_Angeles", True),
        ("Paris, France", "Europe/Paris", True),
        ("(UTC-05:00) Eastern Time (US & Canada)", "America/New_York", False),
        ("(UTC+01:00) Amsterdam, Berlin, Bern, Rome", "Europe/Amsterdam", False),
        ("(GMT+05:30) Chennai, Mumbai, New Delhi", "Asia/Kolkata", False),
        ("paris france", "Europe/Paris", True),
        ("Munich, Germany", "Europe/Berlin", False),
        ("Paris, Texas", "Europe/Paris", False),
        ("British Summer Time", "Europe/London", True),
        ("Trinidad and Tobago", "America/Port_of_Spain", True),
        ("(UTC) Dublin, Edinburgh, Lisbon, London", "Europe/Dublin", False),
        ("GMT+2 Berlin", "Europe/Berlin", True),
        ("Central Time", "America/Chicago", False),
        ("Mexico", "America/Mexico_City", False),
        ("germ", "Europe/Berlin", False),
        ("USA", "America/New_York", False),
        ("Canada", "America/Toronto", False),
        ("Australia", "Australia/Sydney", False),
        ("Brazil", "America/Sao_Paulo", False),
        ("Russia", "Europe/Moscow", False),
        ("Ukraine", "Europe/Kyiv", False),
    ],
)
def test_country_or_zone_name_is_accepted_or_suggested_first(typed, zone, is_accepted):
    assert next(iter(suggest_zones(ENGLISH, typed, NOON)), None) == zone
    assert find_zone(ENGLISH, typed, NOON) == (zone if is_accepted else None)


@pytest.mark.parametrize(
    ("language", "typed", "zone"),
    [
        ("de", "Österreich", "Europe/Vienna"),
        ("de", "Germany", "Europe/Berlin"),
        ("de", "Mitteleuropäische Zeit", "Europe/Berlin"),
        ("ja", "インド", "Asia/Kolkata"),
        ("ru", "Париж, Франция", "Europe/Paris"),
    ],
)
def test_suggest_zones_reads_localized_and_english_names(language, typed, zone):
    assert next(iter(suggest_zones(make_localizer(language), typed, NOON)), None) == zone


def test_suggest_zones_matches_only_the_start_of_a_word():
    assert "Africa/Timbuktu" not in suggest_zones(ENGLISH, "UK", NOON)
    assert suggest_zones(ENGLISH, "Bath", NOON) == suggest_zones(ENGLISH, "Ulm", NOON) == {}


async def test_unknown_city_gets_the_zone_picker(driver):
    manager = driver.add_member("Moss", manage_guild=True)
    picker = await driver.invoke_command("settings", manager, timezone="Munich")
    assert "What time is it where you are?" in get_text(picker)
    cities = await driver.select_option("01:00", manager, picker)
    assert "**Europe/Vienna**" in get_text(await driver.select_option("Austria", manager, cities))
