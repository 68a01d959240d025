"""Parsing, suggesting, grouping and formatting time zones."""

import re
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import chain
from zoneinfo import ZoneInfo

from babel import Locale
from babel.dates import format_time

from bot.cogs.settings.zone_names import (
    COMMON_ZONES,
    build_name_index,
    get_city,
    load_countries,
    load_zone_ids,
    normalize_name,
)
from bot.interactions.commands import MAX_AUTOCOMPLETE_CHOICES
from bot.locales.localizer import Localizer

# Users type "EST" all year, but the IANA zone of that name has no daylight saving time.
_ABBREVIATIONS = {
    "America/St_Johns": "nst ndt",
    "America/Halifax": "ast adt",
    "America/New_York": "est edt et",
    "America/Chicago": "cst cdt ct",
    "America/Denver": "mst mdt mt",
    "America/Los_Angeles": "pst pdt pt",
    "America/Anchorage": "akst akdt",
    "Pacific/Honolulu": "hst",
    "America/Sao_Paulo": "brt",
    "Europe/London": "gmt bst",
    "UTC": "gmt",
    "Europe/Lisbon": "wet west",
    "Europe/Berlin": "cet cest met mez mesz",
    "Europe/Athens": "eet eest",
    "Europe/Moscow": "msk мск",
    "Asia/Riyadh": "ast",
    "Asia/Kolkata": "ist",
    "Europe/Dublin": "ist",
    "Asia/Jerusalem": "ist idt",
    "Asia/Shanghai": "cst",
    "Asia/Singapore": "sgt",
    "Asia/Seoul": "kst",
    "Asia/Tokyo": "jst",
    "Australia/Perth": "awst",
    "Australia/Adelaide": "acst acdt",
    "Australia/Sydney": "aest aedt",
    "Australia/Brisbane": "aest",
    "Pacific/Auckland": "nzst nzdt",
}
_OFFSET = re.compile(r"(?:utc|gmt)? ?([-+]) ?(\d\d?)(?:[:.]?(\d\d))?")
_FIXED_OFFSET_ZONE = re.compile(r"Etc/GMT[-+]\d+")
"""These zones have no daylight saving time, and their names invert the offset's sign."""
_SEPARATOR = re.compile(r"[(),、]| and ")


def find_zone(t: Localizer, text: str, now: datetime) -> str | None:
    """Return the time zone that `text` identifies, or None if it is unknown or ambiguous.

    `text` is never passed to `ZoneInfo`: only zones that tzdata lists are loaded.
    """
    query = _normalize_query(text)
    if (offset := _parse_offset(query)) is not None:
        matches = _list_zones_at_offset(offset, now)
        if matches and (_FIXED_OFFSET_ZONE.match(matches[0]) or matches[0] in COMMON_ZONES):
            return matches[0]
        return matches[0] if len(matches) == 1 else None
    if not (matches := _find_by_name(t.locale, query)):
        part_matches = _match_parts(t.locale, query, now)
        matches = [z for z in _rank_zones(part_matches) if all(z in m for m in part_matches)]
    # Several zones are unambiguous if their clocks agree all year, as Germany's two do.
    offset_lists = (_list_monthly_offsets(zone, now) for zone in matches)
    first_offsets = next(offset_lists, None)
    return matches[0] if matches and all(o == first_offsets for o in offset_lists) else None


def suggest_zones(t: Localizer, text: str, now: datetime) -> dict[str, str]:
    """Return the zones that match `text`, mapped to labels that include their local time."""
    query = _normalize_query(text)
    if (offset := _parse_offset(query)) is not None:
        matches = _list_zones_at_offset(offset, now)
    elif not (matches := _find_by_abbreviation(query) if query else list(COMMON_ZONES)):
        matches = [*_find_by_name(t.locale, query), *_find_by_prefix(t.locale, query)]
        matches = matches or _rank_zones(_match_parts(t.locale, query, now))
    return {
        zone: f"{format_zone(zone, now)} · {format_local_time(t, zone, now)}"
        for zone in list(dict.fromkeys(matches))[:MAX_AUTOCOMPLETE_CHOICES]
    }


def _find_by_name(locale: Locale, key: str) -> list[str]:
    """Return the zones whose abbreviation, IANA id or other name equals `key`."""
    if matches := _find_by_abbreviation(key):
        return matches
    zone = load_zone_ids().get(key)
    return [zone] if zone else build_name_index(locale).get(key, [])


def _find_by_prefix(locale: Locale, prefix: str) -> list[str]:
    """Return the likeliest time zone id for each known name with a word that starts with `prefix`.

    Names that start with `prefix` come first. The list may contain duplicates.
    """
    names = [(key, zones[0]) for key, zones in build_name_index(locale).items() if prefix in key]
    names += [(k, z) for k, z in load_zone_ids().items() if prefix in k and z in load_countries()]
    word_start = re.compile(rf"\b{re.escape(prefix)}")
    return [
        *(zone for key, zone in names if key.startswith(prefix)),
        *(zone for key, zone in names if word_start.search(key)),
    ]


def _match_parts(locale: Locale, query: str, now: datetime) -> list[list[str]]:
    """Split a `query` such as "paris, france", and return a list of time zone ids for each part.

    An unknown part has an empty list. The lists of UTC offsets come last, so that a name decides a
    tie in `_rank_zones`.
    """
    parts = [part for raw_part in _SEPARATOR.split(query) if (part := raw_part.strip())]
    if len(parts) == 1:
        for space in re.finditer(" ", query):
            halves = [query[: space.start()], query[space.end() :]]
            if all(_find_by_name(locale, half) or _parse_offset(half) for half in halves):
                parts = halves
    offsets = {part: 0 if part in ("utc", "gmt") else _parse_offset(part) for part in parts}
    return [
        *(_find_by_name(locale, part) for part, offset in offsets.items() if offset is None),
        *(
            _list_zones_using_offset(offset, now)
            for offset in offsets.values()
            if offset is not None
        ),
    ]


def _list_zones_using_offset(minutes: int, now: datetime) -> list[str]:
    """Return the time zones that are `minutes` ahead of UTC in January or July of `now`'s year.

    Both months count, because Windows labels a zone with its standard offset all year.
    """
    dates = (datetime(now.year, month, 1, tzinfo=UTC) for month in (1, 7))
    zones = {zone: None for date in dates for zone in _group_by_offset(date).get(minutes, [])}
    return sorted(zones, key=lambda zone: zone not in COMMON_ZONES)


def _rank_zones(part_matches: list[list[str]]) -> list[str]:
    """Return the zones in `part_matches`, with those that match the most parts first."""
    return [zone for zone, _ in Counter(chain(*part_matches)).most_common()]


def _list_monthly_offsets(zone: str, now: datetime) -> list[int]:
    return [_get_offset_minutes(zone, now + timedelta(days=days)) for days in range(0, 365, 30)]


def format_zone(zone: str, now: datetime) -> str:
    return (
        format_offset(_get_offset_minutes(zone, now))
        if _FIXED_OFFSET_ZONE.match(zone)
        else zone.replace("_", " ")
    )


def format_offset(minutes: int) -> str:
    hours, extra_minutes = divmod(abs(minutes), 60)
    signed_hours = f"{'−' if minutes < 0 else '+'}{hours}" if minutes else ""
    return f"UTC{signed_hours}:{extra_minutes}" if extra_minutes else f"UTC{signed_hours}"


def format_local_time(t: Localizer, zone: str, now: datetime) -> str:
    return format_time(now, "short", ZoneInfo(zone), t.locale)


def get_zone_location(t: Localizer, zone: str) -> tuple[str, str]:
    """Return the localized country and city of a `zone` from `group_zones_by_offset`."""
    country = load_countries()[zone]
    return t.locale.territories.get(country, country), get_city(t.locale, zone)


def group_zones_by_offset(now: datetime) -> dict[int, list[str]]:
    """Return every country's zones, keyed by UTC offset in minutes, in ascending order."""
    # Cache per 15 minutes, because grouping reads 400 files. Offsets never change within one such
    # interval.
    return _group_by_offset(now.replace(minute=now.minute // 15 * 15, second=0, microsecond=0))


@lru_cache(4)
def _group_by_offset(now: datetime) -> dict[int, list[str]]:
    zones = defaultdict(list)
    for zone in load_countries():
        zones[_get_offset_minutes(zone, now)].append(zone)
    return dict(sorted(zones.items()))


def _get_offset_minutes(zone: str, now: datetime) -> int:
    return (now.astimezone(ZoneInfo(zone)).utcoffset() or timedelta()) // timedelta(minutes=1)


def _parse_offset(key: str) -> int | None:
    """Return the UTC offset in `key` in minutes (120 for "utc+2"), or None if it has none."""
    if not (match := _OFFSET.fullmatch(key.replace("−", "-"))):
        return None
    sign, hours, minutes = match.groups("0")
    return int(f"{sign}1") * (int(hours) * 60 + int(minutes))


def _list_zones_at_offset(minutes: int, now: datetime) -> list[str]:
    """Return the names of the time zones that are `minutes` ahead of UTC at time `now`.

    The fixed-offset zone, such as "Etc/GMT-2", comes first if one exists.
    """
    hours, extra_minutes = divmod(minutes, 60)
    fixed = (
        []
        if extra_minutes or not -12 <= hours <= 14
        else [f"Etc/GMT{-hours:+}" if hours else "UTC"]
    )
    regional_zones = group_zones_by_offset(now).get(minutes, [])
    return fixed + sorted(regional_zones, key=lambda zone: zone not in COMMON_ZONES)


def _find_by_abbreviation(key: str) -> list[str]:
    return [zone for zone, abbreviations in _ABBREVIATIONS.items() if key in abbreviations.split()]


def _normalize_query(text: str) -> str:
    # A suggestion that is edited after it was picked arrives as its label.
    return normalize_name(text.partition("·")[0])
