"""Choosing a message's language from the member's and the guild's Discord locales."""

import pytest

from bot.locales.catalogues import get_localizer
from tests.process.game_driver import GameDriver, get_move_buttons

pytestmark = pytest.mark.asyncio(loop_scope="module")


def is_in_language(message, code):
    return get_localizer(code)("Look closer") in message.buttons


async def test_public_game_uses_guild_locale_and_private_game_member_locale(shared_host):
    driver = GameDriver(shared_host, 1, guild_id=shared_host.fake.add_guild(locale="de"))
    [member] = driver.members
    shared_host.fake.locales[member] = "es-419"
    await driver.run_interaction(driver.invoke_command("start"))
    await driver.run_interaction(driver.invoke_command("start", who="private"))
    [private_message] = filter(get_move_buttons, driver.channel.get_ephemeral_messages(member))
    assert is_in_language(driver.game_message, "de")
    assert is_in_language(private_message, "es")


async def test_dm_game_keeps_starter_locale(shared_host):
    driver = GameDriver.create_in_dm(shared_host, 2)
    starter, friend = driver.members
    shared_host.fake.locales |= {starter: "ko", friend: "hi"}
    await driver.run_interaction(driver.invoke_command("start"))
    joined = await driver.run_interaction(driver.click_button(get_localizer("ko")("Join"), friend))
    assert is_in_language(driver.game_message, "ko")
    assert "You have a seat" in joined.ephemeral_text
