"""`/rain preferences`, and its buttons."""

import pytest

from bot.locales import catalogues
from bot.locales.catalogues import get_language_choices, get_language_name
from gentle_rain.participants import Preferences
from tests.bot.simcord_driver import get_buttons, get_select_options, get_text


async def test_preference_toggles_affect_only_invoker(driver):
    page = await driver.invoke_command("preferences", driver.reed)
    assert list(get_buttons(page)) == ["Turn pings off", "Turn confirming on"]
    page = await driver.click_button("Turn confirming on", driver.reed, page)
    page = await driver.click_button("Turn pings off", driver.reed, page)
    assert list(get_buttons(page)) == ["Turn pings on", "Turn confirming off"]
    assert driver.get_ephemeral_messages(driver.reed) == [page]
    assert await driver.bot.preference_service.get_preferences(driver.reed.id) == Preferences(
        False, True
    )
    assert await driver.bot.preference_service.get_preferences(driver.fern.id) == Preferences()


async def test_language_is_set_and_reset_by_components(driver):
    await driver.start_game(driver.willow)
    page = await driver.click_button(
        "Preferences", driver.willow, await driver.click_button("More", driver.willow)
    )
    assert len(get_select_options(page)) == len(catalogues.list_languages()) + 1
    page = await driver.select_option("English", driver.willow, page)
    assert "Language: **English**" in get_text(page)
    page = await driver.select_option("Same as Discord", driver.willow, page)
    assert "Language: **Same as Discord**" in get_text(page)
    assert await driver.bot.preference_service.get_preferences(driver.willow.id) == Preferences()


@pytest.mark.parametrize("code", catalogues.list_languages())
async def test_preferences_reply_uses_newly_chosen_language(driver, code):
    page = await driver.invoke_command("preferences", driver.reed, language=code)
    assert catalogues.get_localizer(code)("Your preferences") in get_text(page)
    assert get_language_name(code) in get_text(page)
    assert "Your preferences" in get_text(
        await driver.invoke_command("preferences", driver.reed, language="auto")
    )


def test_language_choices_use_native_names(monkeypatch):
    monkeypatch.setattr(catalogues, "list_languages", lambda: ("en", "fr", "pt_BR", "ja", "draft"))
    names = ["Same as Discord", "English", "Français", "Português (Brasil)", "日本語", "draft"]
    assert list(get_language_choices().values()) == names


def test_get_language_name_handles_host_added_languages():
    assert [get_language_name(code) for code in ("it", "zz")] == ["Italiano", "zz"]
