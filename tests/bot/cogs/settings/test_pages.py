"""Changing settings with buttons and select menus."""

from dataclasses import fields, replace
from datetime import timedelta

import pytest

from bot.cogs.settings.definitions import SETTINGS
from bot.locales.catalogues import list_languages
from gentle_rain.participants import Permission
from gentle_rain.settings import ScopeSettings
from tests.bot.simcord_driver import find_components, get_buttons, get_select_options, get_text
from tests.limits import SELECT


@pytest.fixture
def manager(driver):
    return driver.add_member("Heron", manage_guild=True)


async def get_stored_settings(driver):
    return await driver.bot.settings_service.get_settings(driver.guild.id)


def test_settings_table_covers_every_editable_field():
    assert {field.name for field in fields(ScopeSettings)} - {
        s.field_name for s in SETTINGS.values()
    } == {"thread_fault"}


async def test_every_setting_is_editable_by_components(driver, manager):
    games, role = driver.guild.create_text_channel("games"), driver.guild.create_role("Larks")
    settings_page = await driver.invoke_command("settings", manager)
    for label, *picks in [
        ("Patience", "3 hours"),
        ("Threads", "On"),
        ("Games channel", games),
        ("Time zone", "05:30", "India"),
        ("Language", "Deutsch"),
        ("Morning post", driver.channel),
        ("Hour of the post", "07:00"),
        ("Role to ping", role),
    ]:
        for picked in (label, *picks):
            pick = (
                driver.select_option if isinstance(picked, str) else driver.select_channel_or_role
            )
            settings_page = await pick(picked, manager, settings_page)
    assert await get_stored_settings(driver) == ScopeSettings(
        timedelta(hours=3), True, games.id, "Asia/Kolkata", "de", driver.channel.id, 7, role.id
    )
    assert "Time zone: **Asia/Kolkata** · now 05:30" in get_text(settings_page)
    assert len(driver.get_ephemeral_messages(manager)) == 1


async def test_demoted_manager_cannot_change_settings(driver, manager):
    settings_page = await driver.invoke_command("settings", manager)
    driver.env.backend.get_guild(driver.guild.id).members[manager.id].role_ids.clear()
    assert "Manage Server" in get_text(
        await driver.select_channel_or_role(driver.channel, manager, settings_page)
    )
    assert await get_stored_settings(driver) == ScopeSettings()


async def test_stored_etc_zone_is_displayed_as_utc_offset(driver, manager):
    invoker = replace(driver.make_invoker(manager), permissions=Permission.MANAGE)
    await driver.bot.settings_service.update_settings(
        invoker, lambda old: replace(old, timezone="Etc/GMT+2")
    )
    assert "**UTC−2** · now 22:00" in get_text(await driver.invoke_command("settings", manager))
    assert "**UTC+2** · now 02:00" in get_text(
        await driver.invoke_command("settings", manager, timezone="GMT+2")
    )


async def test_ambiguous_zone_abbreviation_offers_both_zones(driver, manager):
    prompt = await driver.invoke_command("settings", manager, timezone="CST")
    assert len(get_select_options(prompt)) == 2
    await driver.select_option("America/Chicago", manager, prompt)
    assert (await get_stored_settings(driver)).timezone == "America/Chicago"


@pytest.mark.parametrize("code", list_languages())
async def test_longest_zone_list_fits_in_every_language(driver, manager, code):
    """The `driver` fixture checks Discord's limits."""
    await driver.invoke_command("preferences", manager, language=code)
    settings_page = await driver.invoke_command("settings", manager)
    times = await driver.click_button(
        next(iter(get_buttons(settings_page))), manager, settings_page
    )
    [one_ahead] = [
        option["label"] for option in get_select_options(times) if option["label"].endswith("+1")
    ]
    zones_page = await driver.select_option(one_ahead, manager, times)
    assert len(find_components(zones_page, SELECT)) > 1
    assert "rain:set:timezone:Europe/Berlin" in [
        option["value"] for option in get_select_options(zones_page)
    ]


async def test_zone_offsets_are_sorted_from_midnight(driver, manager):
    page = await driver.click_button(
        "Choose a time zone", manager, await driver.invoke_command("settings", manager)
    )
    times = [option["label"][:5] for option in get_select_options(page)]
    assert times == sorted(times) and times[0] == "00:00"
