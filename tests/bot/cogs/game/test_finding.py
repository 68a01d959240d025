"""Recovering a game message or a result after it has been deleted or dismissed."""

import pytest

from tests.bot.cogs.playing import finish_private_game, share_result
from tests.bot.simcord_driver import get_buttons, get_text, is_game_over_message


async def delete_message(driver, message):
    await driver.bot.http.delete_message(message.channel.id, message.id)
    await driver.env.settle()


@pytest.mark.parametrize("who", ["turns", "anyone", "solo"])
@pytest.mark.parametrize(
    ("command", "label"),
    [("start", "Bring it back"), ("games", "Open 1"), ("join", "Bring it back")],
)
async def test_deleted_game_message_is_restored_with_one_click(driver, who, command, label):
    await driver.start_game(driver.willow, who=who)
    await delete_message(driver, driver.game_message)
    await driver.click_button(
        label, driver.willow, await driver.invoke_command(command, driver.willow)
    )
    [game_message] = driver.get_public_messages()
    await driver.click_button("1", driver.willow, game_message)
    assert len((await driver.get_session()).turns) == 1


async def test_join_reposts_deleted_game_message(driver):
    await driver.start_game(driver.willow)
    await delete_message(driver, driver.game_message)
    await driver.invoke_command("join", driver.reed)
    assert "Look closer" in get_buttons(driver.game_message)


@pytest.mark.parametrize("deleted", [False, True])
async def test_open_from_other_channel_reposts_only_deleted_message(driver, deleted):
    await driver.start_game(driver.willow)
    first, game_channel = driver.game_message, driver.channel
    if deleted:
        await delete_message(driver, first)
    driver.channel = driver.guild.create_text_channel("other")
    reply = await driver.click_button(
        "Open 1", driver.willow, await driver.invoke_command("games", driver.willow)
    )
    [game_message] = game_channel.history()
    assert (game_message.id != first.id) == deleted
    assert get_buttons(reply)["Go to the lake"]["url"].endswith(
        f"/{game_channel.id}/{game_message.id}"
    )
    assert driver.get_public_messages() == []


async def test_games_command_reopens_private_result_after_public_game(driver):
    willow = driver.willow
    await driver.invoke_command("start", willow, who="private")
    lost = await finish_private_game(driver, willow)
    await driver.play_game("perfect-21", willow)
    assert list(get_buttons(await driver.invoke_command("games", driver.reed))) == ["Start a lake"]
    page = await driver.invoke_command("games", willow)
    assert get_buttons(page)["Result 1"]["url"].endswith(f"/{driver.game_message.id}")
    game_over_message = await driver.click_button("Result 2", willow, page)
    assert is_game_over_message(game_over_message) and game_over_message.id != lost.id
    await share_result(driver, willow, await driver.click_button("More", willow, game_over_message))
    assert "Played by Willow" in get_text(driver.get_public_messages()[-1])


@pytest.mark.parametrize("public", [False, True])
async def test_show_mentions_invokers_private_game(driver, public):
    if public:
        await driver.start_game(driver.reed)
    await driver.invoke_command("start", driver.willow, who="private")
    reply = await driver.invoke_command("show", driver.willow)
    assert "You have a private lake open" in get_text(reply)
    assert ("no public game" in get_text(reply)) != public
    assert "Look closer" in get_buttons(
        await driver.click_button("Your private lake", driver.willow, reply)
    )
    assert len(driver.get_public_messages()) == public
