"""Tests of play under Discord's per-route rate limits."""

from dataclasses import replace

import pytest

from tests.process.fake.buckets import DISCORD_ROUTE_LIMITS
from tests.process.fake.faults import Fault
from tests.process.game_driver import GameDriver, run_interactions
from tests.process.scenarios import create_driver_with_threads

pytestmark = pytest.mark.asyncio(loop_scope="module")

HAS_CHAT = True

ROUTE_LIMITS = DISCORD_ROUTE_LIMITS


async def test_three_player_game_reaches_leaderboard_without_rate_limit_errors(shared_host):
    driver = await GameDriver.create_with_game(shared_host, 3, pace="slow")
    while driver.channel.calls["send"] < DISCORD_ROUTE_LIMITS["send"].calls:
        await driver.play_move()
    over_limit_event = await driver.invoke_command("show")
    await driver.run_interaction(
        driver.invoke_command("games")
    )  # barrier: the send now waits for the next window
    shared_host.advance_loop_clock(DISCORD_ROUTE_LIMITS["send"].seconds)
    await shared_host.bot.wait_for_outcome(over_limit_event)
    assert driver.channel.calls["send"] == DISCORD_ROUTE_LIMITS["send"].calls + 1
    await driver.skip_to_game_over()
    [game_over_message] = driver.channel.public_messages
    assert game_over_message.files and set(driver.channel.pings) == set(driver.members)
    leaderboard_event = await driver.run_interaction(driver.invoke_command("leaderboard"))
    [(score,)] = shared_host.query_database("SELECT score FROM results")
    assert f"**{score}**" in leaderboard_event.ephemeral_text
    assert driver.channel.error_counts == {} and shared_host.fake.rate_limited == 0
    assert shared_host.bot.find_log_lines(" WARNING ") == shared_host.bot.find_log_lines(
        "made a new database"
    )
    assert shared_host.bot.find_log_lines(" ERROR ") == []


async def test_eleven_concurrent_challenge_clicks_create_three_sessions(shared_host):
    driver = GameDriver(shared_host, 11)
    await driver.run_interaction(driver.invoke_command("challenge"))
    [challenge_message] = driver.channel.public_messages
    clicks = await run_interactions(
        shared_host,
        [driver.click_button("Play together", m, challenge_message) for m in driver.members],
    )
    prompted_clicks = [click for click in clicks if "fifth seat" in click.ephemeral_text]
    assert len(prompted_clicks) == 7
    await run_interactions(
        shared_host,
        [
            driver.click_button("Open a new table", t.user_id, t.ephemeral_messages[0])
            for t in prompted_clicks
        ],
    )
    assert sorted(len(thread.members) for thread in driver.channel.threads) == [3, 4, 4]


async def test_send_with_long_retry_after_falls_back_to_follow_up(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    driver.inject_fault(Fault("send", status=429, retry_after=20))
    assert (await driver.play_move()).ephemeral_text == ""
    assert driver.game_message.reply_to and driver.game_message.files


@pytest.mark.parametrize("seconds", [300, 29])
async def test_exhausted_thread_limit_starts_later_games_in_channel(shared_host, seconds):
    shared_host.fake.route_limits = DISCORD_ROUTE_LIMITS | {
        "thread": replace(DISCORD_ROUTE_LIMITS["thread"], calls=1, seconds=seconds)
    }
    driver = await create_driver_with_threads(shared_host, 3)
    first, second, third = driver.members
    await driver.run_interaction(driver.invoke_command("start", first))
    [thread] = driver.channel.threads
    assert len(thread.public_messages) == 1

    await driver.run_interaction(driver.invoke_command("start", second))
    await GameDriver(shared_host, channel=driver.channel, members=[second]).assert_playable()
    assert len(driver.channel.public_messages) == 2, "one invitation, and the lake"

    other_driver = GameDriver(shared_host, guild_id=driver.channel.guild_id, members=[third])
    await other_driver.start_game()
    assert other_driver.game_messages == other_driver.channel.public_messages
    assert other_driver.channel.calls["thread"] == 0, "Discord has said how long to wait"
