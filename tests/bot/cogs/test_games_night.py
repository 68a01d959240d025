"""Challenges with many concurrent players, and where only interaction tokens work."""

import asyncio
import re

from tests.process.fake.buckets import FAST_ROUTE_LIMITS
from tests.process.game_driver import GameDriver, find_buttons, get_move_buttons
from tests.process.host import wait_until


async def test_twenty_concurrent_clicks_form_five_sessions_on_one_shuffle(host):
    await host.start_bot()
    host.fake.route_limits = FAST_ROUTE_LIMITS
    driver = GameDriver(host, 20)
    await driver.run_interaction(driver.invoke_command("challenge"))
    [challenge_message] = driver.channel.public_messages

    async def join_group_attempt(member):
        [page] = (
            await driver.run_interaction(
                driver.click_button("Play together", member, challenge_message)
            )
        ).ephemeral_messages
        if "Open a new table" in page.buttons:
            await driver.run_interaction(driver.click_button("Open a new table", member, page))

    await asyncio.gather(*map(join_group_attempt, driver.members))

    thread_drivers = []
    for thread in driver.channel.threads:
        seated = host.query_database(
            """SELECT user_id FROM games JOIN seats ON game_id = id
               JOIN identities USING (player_id) WHERE channel_id = ?""",
            thread.id,
        )
        thread_drivers.append(
            GameDriver(host, channel=thread, members=[user for (user,) in seated])
        )
    assert [len(thread_driver.members) for thread_driver in thread_drivers] == [4] * 5
    assert {member for thread_driver in thread_drivers for member in thread_driver.members} == set(
        driver.members
    )
    assert [len(thread_driver.game_messages) for thread_driver in thread_drivers] == [1] * 5
    assert host.query_database("SELECT count(DISTINCT shuffle) FROM games") == [(1,)]

    for thread_driver in thread_drivers:
        await thread_driver.skip_to_last_move()
    await asyncio.gather(*(thread_driver.finish_game() for thread_driver in thread_drivers))
    await wait_until(
        lambda: challenge_message.text.count(" and ") == 5 and "Par" in challenge_message.text
    )
    scores = host.query_database(
        "SELECT score FROM results WHERE leaderboard IS NULL ORDER BY score DESC"
    )
    rows = challenge_message.text.splitlines()[-5:]
    assert [(int(row.split("**")[1]),) for row in rows] == scores
    assert [len(re.split(", | and ", row)) for row in rows] == [4] * 5


async def test_group_dm_challenge_is_updated_by_interaction_tokens(host):
    await host.start_bot()
    driver = GameDriver.create_in_dm(host, 3)
    await driver.run_interaction(driver.invoke_command("challenge"))
    [challenge_message] = driver.channel.public_messages
    assert list(challenge_message.buttons) == ["Play alone"]
    await host.restart_bot()
    friend = driver.members[1]
    [game_message] = (
        await driver.run_interaction(driver.click_button("Play alone", friend, challenge_message))
    ).ephemeral_messages
    await driver.skip_to_last_move(game_message)
    while get_move_buttons(game_message):
        await driver.run_interaction(driver.click_button(None, friend, game_message))
    assert find_buttons("again", game_message)
    await wait_until(lambda: "🥇" in challenge_message.text)
    more = (
        await driver.run_interaction(driver.click_button("More", friend, game_message))
    ).new_messages[-1]
    for label in ("Share", "Post in this channel"):
        await driver.run_interaction(driver.click_button(label, friend, more))
    assert "A Gentle Rain\nChallenge" in driver.channel.public_messages[-1].text
