"""Localizers for tests that need a locale and no catalogue."""

from gettext import NullTranslations

from babel import Locale

from bot.locales.catalogues import get_localizer
from bot.locales.localizer import Localizer

ENGLISH = get_localizer("en")


def make_localizer(code):
    return Localizer(Locale.parse(code), NullTranslations())
