"""Loads the gettext catalogues, which are the `<language>.po` files in this package."""

import gettext
import logging
from functools import cache, lru_cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from io import BytesIO, StringIO
from string import Formatter

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog, Message
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from bot.locales.localizer import Localizer, Translatable, translatable

log = logging.getLogger(__name__)

ENGLISH = "en"
DIRECTORY = files(__package__)


@cache
def list_languages() -> tuple[str, ...]:
    """Return `en` and the name of each catalogue, such as `de` or `pt_BR`."""
    names = (entry.name for entry in DIRECTORY.iterdir())
    return (ENGLISH, *sorted(name.removesuffix(".po") for name in names if name.endswith(".po")))


def resolve_catalogue(code: str) -> str:
    """Return the name of the catalogue for the Discord locale `code`.

    Try the exact locale, its base language, another region of that language, and then English.
    """
    code = code.replace("-", "_")
    parent = code.partition("_")[0]
    siblings = (name for name in list_languages() if name.partition("_")[0] == parent)
    return next((name for name in (code, parent, *siblings) if name in list_languages()), ENGLISH)


@lru_cache(256)
def get_localizer(code: str) -> Localizer:
    """Return the cached `Localizer` for the Discord locale or catalogue name `code`."""
    return _load_localizer(resolve_catalogue(code))


@cache
def _load_localizer(name: str) -> Localizer:
    """Compile the catalogue `name` in memory, so that installing needs no compile step.

    Invalid entries are logged and skipped. An unreadable catalogue falls back to English.
    """
    if name == ENGLISH:
        # en_GB formats lists without a comma before "and".
        return Localizer(Locale("en", "GB"), gettext.NullTranslations())
    try:
        catalogue = read_catalogue(DIRECTORY.joinpath(f"{name}.po"))
        for message in list(catalogue):
            if message.id and (problem := validate_message(message)):
                log.warning(
                    "invalid translation skipped: language=%s id=%r problem=%s",
                    name,
                    message.id,
                    problem,
                )
                catalogue.delete(message.id, message.context)
        compiled = BytesIO()
        write_mo(compiled, catalogue)
        compiled.seek(0)
        return Localizer(Locale.parse(name), gettext.GNUTranslations(compiled))
    except Exception as error:  # a broken catalogue must never stop a game
        log.error(
            "catalogue unreadable, falling back to English: language=%s error=%r", name, error
        )
        return _load_localizer(ENGLISH)


def read_catalogue(file: Traversable) -> Catalog:
    text = file.read_text(encoding="utf-8-sig")
    return read_po(StringIO(text), locale=file.name.removesuffix(".po"))


def validate_message(message: Message) -> str | None:
    """Return why the translation in `message` is invalid, or None if it is valid or missing."""
    originals = message.id if isinstance(message.id, tuple | list) else [message.id]
    forms = message.string if isinstance(message.string, tuple | list) else [message.string]
    if not any(forms):
        return None
    expected = set().union(*map(_extract_fields, originals))
    # A plural form may spell the number out, or omit it.
    optional = {"n"} if message.pluralizable else set()
    for form in forms:
        if not form or not form.strip():
            return "it is blank, or lacks one of its plural forms"
        try:
            actual = _extract_fields(form)
        except ValueError:
            return "its braces are unbalanced"
        if actual - optional != expected - optional:
            return f"its placeholders are {sorted(actual)}, and should be {sorted(expected)}"
    return None


def _extract_fields(text: str) -> set[str]:
    return {
        f"{name}{f'!{conversion}' if conversion else ''}{f':{spec}' if spec else ''}"
        for _, name, spec, conversion in Formatter().parse(text)
        if name is not None
    }


FOLLOW_DISCORD = "auto"
_MAX_CHOICES = 25
_NAMES = {
    "en": "English",
    "de": "Deutsch",
    "es": "Español",
    "fr": "Français",
    "ja": "日本語",
    "ko": "한국어",
    "pt_BR": "Português (Brasil)",
    "ru": "Русский",
}
"""Babel has these names too, but loads a whole locale for each: 12 MiB for the eight."""


@cache
def get_language_name(code: str) -> str:
    """Return the name of the language `code` in that language, or `code` if it is unknown."""
    if code in _NAMES:
        return _NAMES[code]
    try:
        name = Locale.parse(code).display_name or code
    except ValueError, UnknownLocaleError:
        return code
    return name[0].upper() + name[1:]


def get_language_choices() -> dict[str, Translatable]:
    """Return the labels of the language option's choices, by value."""
    codes = list_languages()[: _MAX_CHOICES - 1]
    labels = {code: Translatable(get_language_name(code)) for code in codes}
    return {FOLLOW_DISCORD: translatable("Same as Discord"), **labels}


def parse_language_choice(choice: str) -> str | None:
    """Return the language code to store for `choice`, a value of the language option.

    Return None if `choice` is "Same as Discord", or a language that is no longer supported.
    """
    return choice if choice in list_languages() else None
