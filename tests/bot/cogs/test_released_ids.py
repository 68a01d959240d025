"""Every custom id that release 0.3 put on a public message or a private game still works."""

import pytest

from tests.bot.cogs.playing import play_daily, post_challenge
from tests.bot.simcord_driver import get_text


async def click_and_read_channel(driver, member, custom_id):
    """Click `custom_id`, and return the text of every message that `member` can then see."""
    await driver.click_custom_id(custom_id, member)
    return "\n".join(map(get_text, driver.channel.history(viewer=member)))


@pytest.mark.parametrize(
    ("custom_id", "expected_text"),
    [
        ("rain:undo:1:{}", "Willow took back a tile"),
        ("rain:hint:1:{}", "The guide would choose"),
        ("rain:closer:1:{}", "Tap a number to try"),
        ("rain:more:1:{}", "Seated: Willow"),
        ("rain:join:1:{}", "You have a seat"),
    ],
)
async def test_game_message_custom_ids_work(driver, custom_id, expected_text):
    await driver.start_game(driver.willow, mode="zen", case="perfect-21")
    await driver.play_move()
    revision = (await driver.get_session()).revision
    assert expected_text in await click_and_read_channel(
        driver, driver.willow, custom_id.format(revision)
    )


@pytest.mark.parametrize(
    ("case", "move_count", "choice"), [("perfect-21", 6, "purple"), ("four-holes", None, "blue 3")]
)
async def test_blossom_custom_ids_work(driver, case, move_count, choice):
    await driver.start_game(driver.willow, case=case)
    await driver.play_case_moves(case, move_count)
    await click_and_read_channel(
        driver, driver.willow, f"rain:play:1:{(await driver.get_session()).revision}:{choice}"
    )
    assert choice.split()[0] in (await driver.get_session()).game.lake.blossoms.values()


@pytest.mark.parametrize(
    ("custom_id", "expected_text"),
    [
        ("rain:again:1", "Anyone can place this tile"),
        ("rain:review:1", "Your choices"),
        ("rain:share:1", "Post this in the channel"),
        ("rain:ending-more:1", "More\n-# The public lake"),
        ("rain:board:all:every:0:", "**21** · Willow"),
        ("rain:board:daily:every:0:2026-01-01", "Daily lake · 1 Jan 2026"),
        ("rain:board:daily-week:solo:0:2025-12-29", "Daily lake totals from 29 Dec 2025"),
        ("rain:daily", "One try"),
        ("rain:gather", "Anyone can place this tile"),
        ("rain:start:scored:turns:normal", "Anyone can place this tile"),
        ("rain:help:0", "one slow breath"),
    ],
)
async def test_game_over_leaderboard_daily_post_and_welcome_custom_ids_work(
    driver, custom_id, expected_text
):
    await driver.play_game("perfect-21", driver.willow)
    assert expected_text in await click_and_read_channel(driver, driver.willow, custom_id)


@pytest.mark.parametrize(
    ("custom_id", "expected_text"),
    [("rain:alone:1", "One try"), ("rain:together:1", "Your lake is in")],
)
async def test_challenge_custom_ids_work(driver, custom_id, expected_text):
    await post_challenge(driver)
    assert expected_text in await click_and_read_channel(driver, driver.reed, custom_id)


async def test_thread_invitation_custom_id_works(driver):
    await driver.invoke_command(
        "settings", driver.add_member("Heron", manage_guild=True), threads=True
    )
    await driver.invoke_command("start", driver.willow)
    await driver.reed.click(driver.game_message, custom_id="rain:join-thread")
    assert "You have a seat" in get_text(driver.get_last_ephemeral(driver.reed))


async def test_add_daily_custom_id_works(driver):
    await play_daily(driver, driver.willow)
    driver.guild = driver.env.create_guild()
    driver.channel = driver.guild.create_text_channel("pond")
    willow = driver.guild.add_member(driver.willow.user)
    assert "**#1** of 1 on this daily lake" in await click_and_read_channel(
        driver, willow, "rain:add-daily:1"
    )


async def test_spot_custom_id_works(driver):
    await driver.start_game(driver.willow)
    assert "Willow placed a tile" in await click_and_read_channel(
        driver, driver.willow, "rain:play:1:0:1"
    )


async def test_welcome_settings_custom_id_works(driver):
    assert "Patience" in await click_and_read_channel(
        driver, driver.add_member("Heron", manage_guild=True), "rain:settings"
    )
