"""Tests that the bot follows Discord's clock when the host clock is wrong."""

import pytest

from tests.process.game_driver import GameDriver
from tests.process.host import wait_until


async def apply_clock_skew(host, days, *, restart):
    host.set_clock_skew(days=days)
    if restart:
        await host.restart_bot()
        if days:
            await wait_until(lambda: host.bot.find_log_lines("clock corrected to Discord's time"))


@pytest.mark.parametrize(("days", "restart"), [(400, True), (-35, True), (400, False)])
async def test_host_clock_skew_deletes_ends_and_delays_nothing(host, days, restart):
    host.set_clock_skew(days=0)
    await host.start_bot()
    dm_driver = await GameDriver.create_in_dm(host, 2).start_game()
    driver = await GameDriver.create_with_game(host)
    ann, ben = driver.members
    driver.channel.set_permissions(ann, manage_guild=True)
    await driver.run_interaction(
        driver.invoke_command("settings", daily_channel=driver.channel, daily_hour=0)
    )

    def get_daily_posts():
        return [m for m in driver.channel.public_messages if "Today's lake is ready" in m.text]

    async def can_outsider_replace_game():
        [page] = (
            await driver.run_interaction(driver.invoke_command("start", dm_driver.members[0]))
        ).ephemeral_messages
        return "Start a new lake" in page.buttons

    host.advance_clock(days=1)
    await wait_until(lambda: len(get_daily_posts()) >= 1)
    await apply_clock_skew(host, days, restart=restart)
    await driver.play_turn()
    host.advance_clock(hours=2)  # long enough for every hourly job
    assert not await can_outsider_replace_game()
    await driver.play_turn()

    await apply_clock_skew(host, 0, restart=restart)
    assert not await can_outsider_replace_game()
    await dm_driver.assert_playable()
    await driver.run_interaction(driver.click_button("Join", driver.members[0]))
    await driver.run_interaction(driver.click_button("Join", ben))
    await driver.play_turn()
    tile_count = driver.stored_tile_count
    [waiting_member] = set(driver.members) - {driver.get_current_player(driver.game_message)}
    await driver.run_interaction(driver.click_button(member=waiting_member))
    assert driver.stored_tile_count == tile_count
    host.advance_clock(minutes=6)
    await wait_until(lambda: "Anyone can" in driver.game_message.text)
    await driver.run_interaction(driver.invoke_command("play", waiting_member, move="1"))
    assert driver.stored_tile_count == tile_count + 1
    post_count = len(get_daily_posts())
    host.advance_clock(days=1)
    await wait_until(lambda: len(get_daily_posts()) > post_count)
