"""Leaderboards in group DMs, where the bot user is absent."""

import pytest

from tests.process.game_driver import GameDriver

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_group_dm_leaderboard_opens_and_posts_by_buttons(shared_host):
    driver = await GameDriver.create_in_dm(shared_host, 3).start_game()
    await driver.skip_to_game_over()
    friend = driver.members[1]
    [page] = (
        await driver.run_interaction(driver.click_button("Leaderboard", friend))
    ).ephemeral_messages
    assert "Your best: **#1** of 1" in page.text
    await driver.run_interaction(driver.click_button("Post here", friend, page))
    posted = driver.channel.public_messages[-1]
    assert "🥇" in posted.text
    assert "👈" not in posted.text
    [own_page] = (
        await driver.run_interaction(driver.click_button("See my place", driver.members[2], posted))
    ).ephemeral_messages
    assert "👈" in own_page.text
    assert "👈" not in posted.text
    assert not driver.channel.error_counts


async def test_struck_games_list_in_dm_needs_no_manager(shared_host):
    driver = GameDriver.create_in_dm(shared_host, 2)
    reply_text = (
        await driver.run_interaction(driver.invoke_command("leaderboard", period="struck"))
    ).ephemeral_text
    assert "Struck games" in reply_text
    assert "Manage Server" not in reply_text
