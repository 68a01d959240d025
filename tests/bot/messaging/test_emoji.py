"""The lily emoji on the blossom buttons."""

from tests.bot.simcord_driver import get_buttons


async def test_lily_emoji_upload_once_and_fall_back_to_unicode(driver):
    driver.env.inject_error("GET", "/applications/*/emojis", status=403, code=50001)
    await driver.restart_bot()
    await driver.play_game("four-holes", driver.willow)
    assert get_buttons(driver.game_message)["Blue 1"]["emoji"]["name"] == "🔵"
    await driver.restart_bot()
    await driver.invoke_command("show", driver.willow)
    assert get_buttons(driver.game_message)["Blue 1"]["emoji"]["name"] == "lily_blue"
    uploads = [r for r in driver.env.http_requests if r.method == "POST" and "emojis" in r.path]
    assert len(uploads) == 8
