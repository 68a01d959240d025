"""`/rain settings` in a guild, and the settings page."""

from datetime import timedelta

import discord
import pytest

from gentle_rain.settings import ScopeSettings
from tests.bot.simcord_driver import get_buttons, get_select_options, get_text


@pytest.fixture
def manager(driver):
    return driver.add_member("Heron", manage_guild=True)


async def get_stored_settings(driver):
    return await driver.bot.settings_service.get_settings(driver.guild.id)


async def test_turn_timeout_setting_requires_manager(driver, manager):
    assert "Manage Server" in get_text(
        await driver.invoke_command("settings", driver.reed, patience="1")
    )
    assert "**5 minutes**" in get_text(await driver.invoke_command("settings", manager))
    error = await driver.invoke_command("settings", manager, patience="8 days")
    assert get_text(error) == "That is out of range. Shortest: 1 minute. Longest: 1 week."
    assert await get_stored_settings(driver) == ScopeSettings()
    assert "**1 day and 12 hours**" in get_text(
        await driver.invoke_command("settings", manager, patience="36 H")
    )
    await driver.start_game(driver.willow, driver.reed)
    await driver.env.advance_time(35 * 3600)
    assert await driver.click_button("1", driver.reed) is None
    assert "26 tiles left" in get_text(driver.game_message)
    await driver.env.advance_time(3601)
    await driver.click_button("1", driver.reed)
    assert "25 tiles left" in get_text(driver.game_message)


async def test_invalid_setting_is_reported_and_nothing_is_saved(driver, manager):
    out_of_range = ("0", "0.6", "30 seconds", "1 month", "10081", "9" * 99)
    for options, expected_text in [
        *(({"patience": typed}, "out of range") for typed in out_of_range),
        *(({"patience": typed}, "didn't understand") for typed in (" ", "-5", "soon", "1,5 h")),
        ({"timezone": "Mars/Olympus"}, "isn't sure which time zone"),
        ({"daily_role": driver.guild.default_role}, "never pings `@everyone`"),
    ]:
        assert expected_text in get_text(
            await driver.invoke_command("settings", manager, threads=True, **options)
        ), options
        assert await get_stored_settings(driver) == ScopeSettings()


async def test_settings_page_shows_and_resets_each_setting(driver, manager):
    role = driver.guild.create_role("Early birds", mentionable=True)
    settings_page = await driver.invoke_command(
        "settings",
        manager,
        patience="1 hour and 30 minutes",
        threads=True,
        channel=driver.channel,
        timezone="asia/tokyo",
        language="en",
        daily_channel=driver.channel,
        daily_hour=0,
        daily_role=role,
    )
    channel_id = driver.channel.id
    assert await get_stored_settings(driver) == ScopeSettings(
        timedelta(minutes=90), True, channel_id, "Asia/Tokyo", "en", channel_id, 0, role.id
    )
    for shown in (
        "1 hour and 30 minutes",
        "On",
        f"<#{channel_id}>",
        "Asia/Tokyo",
        "English",
        "00:00",
    ):
        assert f"**{shown}**" in get_text(settings_page)
    assert f"<@&{role.id}>" in get_text(settings_page)
    assert "⚠️" not in get_text(settings_page)
    for option in get_select_options(settings_page):
        settings_page = await driver.click_button(
            "Reset", manager, await driver.select_option(option["label"], manager, settings_page)
        )
    assert await get_stored_settings(driver) == ScopeSettings()


async def test_games_channel_restricts_commands_and_buttons(driver, manager):
    await driver.invoke_command("settings", manager, daily_channel=driver.channel, daily_hour=0)
    await driver.restart_bot()
    daily_post, _ = driver.get_public_messages()
    await driver.start_game(driver.willow)
    await driver.finish_game()
    game_over_message, games = driver.game_message, driver.guild.create_text_channel("games")
    await driver.invoke_command("settings", manager, channel=games, daily_channel=games)
    for error in (
        await driver.invoke_command("start", driver.reed),
        await driver.invoke_command("start", driver.reed, who="private"),
        await driver.click_button("Play again", driver.reed, game_over_message),
        await driver.click_button("Play today's lake", driver.reed, daily_post),
    ):
        assert get_text(error) == f"This server plays in <#{games.id}>."
    assert [m.id for m in driver.get_public_messages()] == [daily_post.id, game_over_message.id]
    await driver.reed.slash(games, "rain start")
    assert any("1" in get_buttons(message) for message in games.history())


async def test_settings_page_reports_thread_failure(driver, manager):
    denied = {driver.guild.default_role: discord.PermissionOverwrite(create_public_threads=False)}
    driver.channel = driver.guild.create_text_channel("plain", overwrites=denied)
    text = get_text(await driver.invoke_command("settings", manager, threads=True))
    assert "give the bot: **Create Public Threads**" in text
    assert "A game had no thread" not in text
    await driver.start_game(driver.willow)
    settings_page = await driver.invoke_command("settings", manager)
    assert "A game had no thread, because the bot lacked a permission" in get_text(settings_page)
    page = await driver.select_option("Threads", manager, settings_page)
    assert "⚠️" not in get_text(await driver.click_button("Reset", manager, page))
