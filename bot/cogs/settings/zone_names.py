"""The names by which users know time zones: cities, countries, and names such as "Eastern Time".

The names come from Babel's CLDR data and from tzdata. Every key is normalized by `normalize_name`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from babel import Locale
from babel.core import get_global

from bot.locales.parsing import fold_text

COMMON_ZONES = (
    *("UTC", "America/Los_Angeles", "America/Denver", "America/Mexico_City", "America/Chicago"),
    *("America/New_York", "America/Sao_Paulo", "Europe/London", "Europe/Madrid", "Europe/Paris"),
    *("Europe/Berlin", "Africa/Lagos", "Europe/Moscow", "Asia/Kolkata", "Asia/Singapore"),
    *("Asia/Seoul", "Asia/Tokyo", "Australia/Sydney"),
)
_ENGLISH = Locale("en")
# Babel omits CLDR's short names. ISO codes are unsuitable: "LA" would select Laos.
_COUNTRY_ALIASES = {
    "GB": ("UK", "Britain", "Great Britain", "England", "Scotland", "Wales", "Northern Ireland"),
    "US": ("US", "USA"),
    "AE": ("UAE",),
}


def normalize_name(text: str) -> str:
    return fold_text(text.replace("_", " ").replace("&", " and "))


@cache
def load_countries() -> dict[str, str]:
    """Return each inhabited zone's country code, in the order of tzdata's `zone.tab`."""
    zone_table = files("tzdata").joinpath("zoneinfo/zone.tab").read_text("utf-8")
    rows = (line.split("\t") for line in zone_table.splitlines() if not line.startswith("#"))
    return {zone: country for country, _, zone, *_ in rows if country != "AQ"}


@cache
def load_zone_ids() -> dict[str, str]:
    """Return every IANA id that tzdata lists, keyed by its normalized form."""
    zones = set(files("tzdata").joinpath("zones").read_text().split()) - {"Factory"}
    return {normalize_name(zone): zone for zone in sorted(zones)}


def get_city(locale: Locale, zone: str) -> str:
    city: str = locale.time_zones.get(zone, {}).get("city", zone.rpartition("/")[2])
    return city.replace("_", " ")


@cache
def build_name_index(locale: Locale) -> dict[str, list[str]]:
    """Return a mapping from each normalized name to its IANA time zone ids, likeliest first.

    The names are in `locale` and in English. For a name with several meanings, the precedence is
    city, country, Windows zone name, then CLDR zone name.
    """
    index: dict[str, list[str]] = {}
    locales = locale, _ENGLISH
    for names in (
        _iter_city_names(locales),
        _iter_country_names(locales),
        _load_windows_zones().items(),
        _iter_cldr_names(locales),
    ):
        zones_by_name = defaultdict[str, dict[str, None]](dict)
        for name, zone in names:
            zones_by_name[name][zone] = None
        group = defaultdict[str, dict[str, None]](dict)
        for name, zones in zones_by_name.items():  # normalize each distinct name only once
            group[normalize_name(name)] |= zones
        for key, zones in group.items():
            index.setdefault(key, sorted(zones, key=_get_rank))
    return index


def _get_rank(zone: str) -> int:
    """Return a sort key that puts populous zones first. `zone.tab` is in geographic order."""
    if zone in ("America/Toronto", "America/Mexico_City"):
        return 1  # first for their country, but not for "Eastern Time" or "Central Time"
    if zone in COMMON_ZONES:
        return 0
    return 2 if zone in _load_windows_zones().values() else 3


def _resolve_alias(zone: str) -> str:
    return zone if zone in load_countries() else get_global("zone_aliases").get(zone, zone)


@cache
def _load_windows_zones() -> dict[str, str]:
    """Return the zone of each Windows name, such as "Pacific Standard Time"."""
    zones = {name: _resolve_alias(z) for name, z in get_global("windows_zone_mapping").items()}
    return {name: zone for name, zone in zones.items() if zone in load_countries()}


def _iter_city_names(locales: Iterable[Locale]) -> Iterator[tuple[str, str]]:
    """Yield (city name, IANA time zone id) pairs, with the names in each of `locales`.

    The city of a deprecated id, such as Asia/Calcutta, is paired with the current id.
    """
    for zone in load_zone_ids().values():
        current_zone = _resolve_alias(zone)
        if "/" in zone and not current_zone.startswith("Etc/"):
            yield zone.rpartition("/")[2], current_zone
            yield from ((get_city(locale, zone), current_zone) for locale in locales)


def _iter_country_names(locales: Iterable[Locale]) -> Iterator[tuple[str, str]]:
    for zone, country in load_countries().items():
        yield from ((locale.territories.get(country, country), zone) for locale in locales)
        yield from ((alias, zone) for alias in _COUNTRY_ALIASES.get(country, ()))


def _iter_cldr_names(locales: Iterable[Locale]) -> Iterator[tuple[str, str]]:
    """Yield (name, IANA time zone id) pairs for CLDR names in `locales`, such as "Eastern Time".

    These are the generic, standard and daylight names of each zone and of its CLDR metazone.
    """
    metazones: Mapping[str, Any] = get_global("meta_zones")
    for zone in load_countries():
        for locale in locales:
            for entry in (locale.time_zones.get(zone), locale.meta_zones.get(metazones.get(zone))):
                if entry:
                    yield from ((name, zone) for name in entry.get("long", {}).values())
