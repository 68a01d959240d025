"""A private game stays private until its player publishes it."""

import pytest

from tests.bot.cogs.playing import add_to_leaderboard, finish_private_game, play_daily
from tests.bot.simcord_driver import get_buttons, get_select_options, get_text
from tests.cases import load_case_game

BEST = "perfect-21"


async def play_private_game(driver, member, **options):
    driver.next_order = load_case_game(BEST).order
    await driver.invoke_command("start", member, who="private", **options)
    return await finish_private_game(driver, member, BEST)


async def test_private_result_is_unlisted_until_added_to_leaderboard(driver):
    willow, reed = driver.willow, driver.reed
    await driver.play_game("rulebook-12", reed)
    before = get_text(await driver.invoke_command("leaderboard", reed))
    game_over_message = await play_private_game(driver, willow)
    assert "**Score 21**" in get_text(game_over_message) and "**#" not in get_text(
        game_over_message
    )
    page = await driver.invoke_command("leaderboard", reed)
    assert get_text(page) == before
    assert not any("Willow" in option["label"] for option in get_select_options(page))
    assert (
        "21"
        not in get_text(await driver.invoke_command("stats", reed, member=willow)).partition(
            "Tiles"
        )[0]
    )

    prompt = await driver.click_button("Add to leaderboard", willow, game_over_message)
    assert "will see your name and score" in get_text(prompt)
    assert "picture, time-lapse and record" in get_text(prompt)
    await driver.click_button("Cancel", willow, prompt)
    assert get_text(await driver.invoke_command("leaderboard", reed)) == before

    game_over_message = await add_to_leaderboard(driver, willow, game_over_message)
    assert "**#1** of 2 on the leaderboard" in get_text(game_over_message)
    assert "Add to leaderboard" not in get_buttons(game_over_message)
    page = await driver.invoke_command("leaderboard", reed)
    assert "🥇 **21** · Willow" in get_text(page)
    assert (await driver.select_option("#1", reed, page)).attachments
    assert len(driver.get_public_messages()) == 1


@pytest.mark.parametrize(
    "custom_id",
    [
        "rain:row:1:all:every:0:",
        "rain:replay:1",
        "rain:review:1",
        "rain:review-page:1:1",
        "rain:watch-guide:1",
        "rain:ending-more:1",
        "rain:share:1",
        "rain:challenge:1",
        "rain:add-result:1:1",
        "rain:show:1",
        "rain:begin:scored:private:normal::1:::0",
    ],
)
async def test_private_game_rejects_other_members_custom_ids(driver, custom_id):
    await play_private_game(driver, driver.willow)
    reply = await driver.click_custom_id(custom_id, driver.reed)
    assert get_text(reply) in (
        "There is no finished game here to show.",
        "That game is no longer here.",
    )
    assert "Still water" in get_text(await driver.invoke_command("leaderboard", driver.reed))
    assert driver.get_public_messages() == []


async def test_unranked_game_has_no_add_to_leaderboard_button(driver):
    zen = await play_private_game(driver, driver.willow, mode="zen")
    assert "Add to leaderboard" not in get_buttons(zen)
    await driver.click_more_item(
        "Try this shuffle again", driver.reed, await play_private_game(driver, driver.reed)
    )
    assert "Add to leaderboard" not in get_buttons(await finish_private_game(driver, driver.reed))


async def test_daily_result_is_ranked_automatically(driver):
    assert "Add to leaderboard" not in get_buttons(await play_daily(driver, driver.willow))
    assert "Willow" in get_text(
        await driver.invoke_command("leaderboard", driver.reed, period="daily")
    )


async def test_daily_cannot_start_as_public_game(driver):
    [mode] = [
        p
        for p in driver.env.bot.tree.get_command("rain").get_command("start").parameters
        if p.name == "mode"
    ]
    assert [choice.value for choice in mode.choices] == ["scored", "zen"]
    error = await driver.click_custom_id("rain:start:daily:turns:normal", driver.willow)
    assert "Everyone plays the daily lake in private." in get_text(error)
    assert "One try" in get_text(
        await driver.click_button("Play today's lake", driver.willow, error)
    )
    assert (driver.get_public_messages(), driver.channel.threads) == ([], [])


@pytest.mark.parametrize(
    ("label", "confirm_label"),
    [
        ("Share", "Post in this channel"),
        ("Time-lapse", "Post in this channel"),
        ("Challenge", "Post the challenge"),
    ],
)
async def test_sharing_posts_only_after_confirmation(driver, label, confirm_label):
    await driver.play_game(BEST, driver.willow)
    click = driver.click_button if label == "Time-lapse" else driver.click_more_item
    preview = await click(label, driver.willow)
    assert len(driver.get_public_messages()) == 1
    await driver.click_button(confirm_label, driver.willow, preview)
    assert len(driver.get_public_messages()) == 2
