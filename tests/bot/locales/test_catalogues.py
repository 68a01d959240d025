"""The catalogues are current and valid, and an invalid entry falls back to English."""

import ast
import re
from collections import Counter

import pytest
from babel.messages.pofile import read_po

from bot.locales import catalogues, template
from bot.locales.catalogues import (
    ENGLISH,
    get_localizer,
    list_languages,
    resolve_catalogue,
    validate_message,
)

TRANSLATED = [name for name in list_languages() if name != ENGLISH]
HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=utf-8\\n"\n\n'


def read_catalogue(name):
    with (template.DIRECTORY / name).open("rb") as file:
        return read_po(file, abort_invalid=True)


def get_message_keys(catalogue):
    return {(m.context, m.id if isinstance(m.id, str) else tuple(m.id)) for m in catalogue if m.id}


def list_plural_forms(text):
    return [text] if isinstance(text, str) else list(text)


@pytest.fixture
def dutch(tmp_path, monkeypatch):
    """Yield a function that writes a temporary Dutch catalogue and returns its localizer."""
    caches = (catalogues.list_languages, catalogues.get_localizer, catalogues._load_localizer)

    def write_catalogue(text, encoding="utf-8"):
        (tmp_path / "nl.po").write_text(text, encoding=encoding, newline="")
        monkeypatch.setattr(catalogues, "DIRECTORY", tmp_path)
        for cache in caches:
            cache.cache_clear()
        return get_localizer("nl")

    yield write_catalogue
    for cache in caches:
        cache.cache_clear()


def test_template_is_current():
    assert get_message_keys(read_catalogue("messages.pot")) == get_message_keys(
        template.extract_messages()
    ), "run make messages"


def test_template_contains_every_source_message():
    """Babel doesn't look inside an f-string, and misreads a plural with `t` among its fields."""
    extracted = {
        form
        for _, text in get_message_keys(template.extract_messages())
        for form in list_plural_forms(text)
    }
    in_source = set()
    for path in template.DIRECTORY.parent.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            name = ast.unparse(call.func).rpartition(".")[2] if isinstance(call, ast.Call) else ""
            if name in ("t", "translatable", "ngettext", "pgettext"):
                texts = [a.value for a in call.args if isinstance(a, ast.Constant)]
                in_source |= {text for text in texts[name == "pgettext" :] if isinstance(text, str)}
    assert in_source == extracted


@pytest.mark.parametrize("name", TRANSLATED)
def test_catalogue_matches_template_placeholders_and_markup(name):
    catalogue = read_catalogue(f"{name}.po")
    assert get_message_keys(catalogue) <= get_message_keys(read_catalogue("messages.pot")), (
        "run make messages"
    )
    usable = [message for message in catalogue if message.id and not message.fuzzy]
    assert {message.id: fault for message in usable if (fault := validate_message(message))} == {}

    def count_markup(text):
        return Counter(re.findall(r"`/rain \w+|\*\*", text))

    for message in usable:
        for form in filter(None, list_plural_forms(message.string)):
            assert count_markup(form) == count_markup(list_plural_forms(message.id)[-1]), form


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("en-GB", "en"),
        ("de", "de"),
        ("es-419", "es"),
        ("es-ES", "es"),
        ("pt-BR", "pt_BR"),
        ("pt_BR", "pt_BR"),
        ("hi", "en"),
        ("../de", "en"),
    ],
)
def test_resolve_catalogue_falls_back_to_parent_then_english(code, name):
    assert resolve_catalogue(code) == name


def test_ngettext_selects_russian_plural_forms():
    t = get_localizer("ru")
    texts = [t.ngettext("{n} tile left", "{n} tiles left", n) for n in (1, 2, 5, 11, 21)]
    assert [re.search(r"\d+ \w+", text)[0] for text in texts] == [
        "1 плитка",
        "2 плитки",
        "5 плиток",
        "11 плиток",
        "21 плитка",
    ]


@pytest.mark.parametrize(
    "broken", ["Hoi {naam}", "Hoi {name", "Hoi {name.__class__}", "Hoi {name:d}", "Hoi {}", " ", ""]
)
def test_invalid_entry_falls_back_to_english_and_others_load(dutch, broken):
    t = dutch(f'{HEADER}msgid "Hi {{name}}"\nmsgstr "{broken}"\n\nmsgid "Join"\nmsgstr "Doe mee"\n')
    assert [t("Hi {name}", name="Reed"), t("Join"), t("More")] == ["Hi Reed", "Doe mee", "More"]


def test_incomplete_plural_falls_back_to_english(dutch):
    t = dutch(f'{HEADER}msgid "{{n}} a"\nmsgid_plural "{{n}} as"\nmsgstr[0] "{{n}} b"\n')
    assert t.ngettext("{n} a", "{n} as", 2) == "2 as"


def test_catalogue_with_bom_and_crlf_loads(dutch):
    text = f'{HEADER}msgid "Join"\nmsgstr "Doé mee"\n'.replace("\n", "\r\n")
    assert dutch(text, "utf-8-sig")("Join") == "Doé mee"


def test_unparsable_catalogue_falls_back_to_english(dutch):
    assert dutch("msgid msgstr \0", "utf-16")("Join") == "Join"
