"""`LocaleScenario` in each language. The `driver` fixture checks Discord's limits."""

import gettext
import re

import pytest
from babel import Locale

from bot.interactions.commands import Translator
from bot.locales import catalogues
from bot.locales.catalogues import get_language_name, get_localizer, list_languages
from bot.locales.localizer import Localizer
from tests.bot.locales.scenario import LocaleScenario
from tests.bot.simcord_driver import get_text
from tests.limits import find_command_violations, walk_components

GREEK = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "αβψδεφγηιξκλμνοπϙρστθωϝχυζΑΒΨΔΕΦΓΗΙΞΚΛΜΝΟΠϘΡΣΤΘΩϜΧΥΖ",
)
UNTRANSLATED_PATTERNS = [
    r"<[^<>]+>",  # mentions, times and commands
    r"https://\S+",
    "A Gentle Rain",
    "UTC",
    "TestBot",  # the username of the simulated application's owner
]


class PseudoTranslations(gettext.NullTranslations):
    """Transliterates every message into Greek, so any Latin text has bypassed the catalogue."""

    def gettext(self, message):
        return re.sub(r"({\w+})|[^{]+", lambda m: m[1] or m[0].translate(GREEK), message)

    def ngettext(self, one, many, n):
        return self.gettext(one if n == 1 else many)

    def pgettext(self, context, message):
        return self.gettext(message)


def iter_sent_texts(driver):
    for body in driver.get_sent_messages():
        yield body.get("content")
        yield from (file.get("description") for file in body.get("attachments") or ())
        for part in walk_components(body["components"]):
            yield from (part.get(key) for key in ("content", "label", "placeholder"))
            for option in part.get("options", ()):
                yield from (option.get(key) for key in ("label", "description"))


@pytest.mark.parametrize("code", list_languages())
async def test_scenario_fits_discord_limits_in_every_language(driver, code):
    await LocaleScenario(driver, code).run()
    t = get_localizer(code)
    sent_text = "\n".join(filter(None, iter_sent_texts(driver)))
    assert all(t(phrase) in sent_text for phrase in ("Look closer", "Review", "Play today's lake"))


async def test_no_text_bypasses_catalogue(driver, monkeypatch):
    # Use the Russian locale, so that Babel's lists, dates and units are also non-Latin.
    pseudo = Localizer(Locale("ru"), PseudoTranslations())
    load = catalogues._load_localizer
    monkeypatch.setattr(
        catalogues, "_load_localizer", lambda name: pseudo if name == "ru" else load(name)
    )
    catalogues.get_localizer.cache_clear()
    try:
        await LocaleScenario(driver, "ru").run()
    finally:
        catalogues.get_localizer.cache_clear()
    exempt = "|".join(
        [*UNTRANSLATED_PATTERNS, *(re.escape(get_language_name(name)) for name in list_languages())]
    )
    options = "|".join(
        option.name for command in driver.bot.rain_group.commands for option in command.parameters
    )
    exempt += f"|`({options})`|^({options})$"
    sent_text = set(filter(None, iter_sent_texts(driver)))
    assert len(sent_text) > 200
    assert {
        phrase for phrase in sent_text if re.search("[A-Za-z]{2}", re.sub(exempt, "", phrase))
    } == set()


async def test_public_messages_use_guild_language_and_ephemeral_use_members(driver):
    manager = driver.add_member("Heron", manage_guild=True)
    await driver.invoke_command("settings", manager, language="de")
    await driver.invoke_command("preferences", driver.willow, language="ja")
    welcome = await driver.invoke_command("start", driver.willow)
    assert get_localizer("ja")(
        "Anyone can place a tile, or tap **Join** to take turns. "
        "To keep a lake to yourself, start it with `just me`."
    ) == get_text(welcome)
    assert get_localizer("de")("Anyone can place this tile") in get_text(driver.game_message)
    assert "Anyone can place this tile" not in get_text(driver.game_message)
    assert "already going" in get_text(await driver.invoke_command("start", driver.reed))


async def test_translated_commands_fit_limits_and_keep_english_names(driver):
    payload = await driver.bot.rain_group.get_translated_payload(driver.env.bot.tree, Translator())
    assert find_command_violations(payload) == []
    for command in [payload, *payload["options"]]:
        assert not command.get("name_localizations")
    assert {"de", "es-ES", "es-419", "fr", "pt-BR", "ru", "ja", "ko"} <= set(
        payload["description_localizations"]
    )
    [start_command] = [command for command in payload["options"] if command["name"] == "start"]
    for option in start_command["options"]:
        assert "ja" in option["description_localizations"]
        assert all("ja" in choice["name_localizations"] for choice in option["choices"])
