"""Private games in a channel that also has a public game."""

import asyncio

import pytest

from tests.process.fake.channels import EVERYONE
from tests.process.fake.faults import Fault
from tests.process.fake.ids import BOT_ID, new_id
from tests.process.game_driver import (
    GameDriver,
    find_buttons,
    get_move_buttons,
    parse_tile_count,
)
from tests.process.host import wait_until
from tests.process.scenarios import PrivateGameDriver

pytestmark = pytest.mark.asyncio(loop_scope="module")


def find_game_id(message):
    return next((b["custom_id"].split(":")[2] for b in find_buttons("more", message)), None)


async def test_private_games_run_beside_public_game_without_public_messages(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    posted_game_ids = []
    driver.channel.on_message = lambda message: posted_game_ids.append(find_game_id(message))
    private_drivers = [await PrivateGameDriver.create_in_same_channel(driver) for _ in range(3)]
    await private_drivers[0].run_interaction(private_drivers[0].invoke_command("play", move="1"))
    await private_drivers[0].run_interaction(private_drivers[0].invoke_command("show"))
    await asyncio.gather(
        driver.assert_playable(),
        *(private_driver.skip_to_game_over() for private_driver in private_drivers),
    )
    assert set(posted_game_ids) == {find_game_id(driver.game_message)}
    assert driver.channel.public_messages == [driver.game_message] and driver.channel.pings == []
    for private_driver in private_drivers:
        assert driver.channel.get_ephemeral_messages(private_driver.members[0]) == [
            private_driver.game_message
        ]


async def test_blocked_private_game_does_not_block_others_in_channel(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    blocked, other = (
        await PrivateGameDriver.create_in_same_channel(driver),
        await PrivateGameDriver.create_in_same_channel(driver),
    )
    driver.force_deferral()
    fault = driver.inject_fault(Fault("edit", release_event=asyncio.Event()))
    click = await blocked.click_button()
    await wait_until(fault.triggered.is_set)
    await other.play_move()
    await driver.assert_playable()
    assert (
        parse_tile_count(blocked.game_message),
        parse_tile_count(other.game_message),
        click.new_messages,
    ) == (1, 2, [])
    fault.release_event.set()
    await shared_host.bot.wait_for_outcome(click)


async def test_start_resumes_private_game_after_dismissal_and_restart(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    private_driver = await PrivateGameDriver.create_in_same_channel(driver)
    await private_driver.play_move()
    await private_driver.start_game(who="private")
    assert [parse_tile_count(game_message) for game_message in private_driver.game_messages] == [
        2
    ], "the copy that was left behind goes"

    private_driver.game_message.dismiss_message()
    await private_driver.start_game(who="private")
    await private_driver.play_move()
    private_driver.game_message.dismiss_message()
    shared_host.advance_clock(days=3)
    await shared_host.restart_bot()
    await private_driver.start_game(who="private")
    assert [parse_tile_count(game_message) for game_message in private_driver.game_messages] == [3]
    await private_driver.skip_to_game_over()
    assert driver.channel.error_counts == {} and driver.channel.public_messages == [
        driver.game_message
    ]


async def share_result(private_driver):
    page = private_driver.game_message
    for label in ("More", "Share", "Post in this channel"):
        event = await private_driver.run_interaction(
            private_driver.click_button(label, private_driver.members[0], page)
        )
        page = private_driver.channel.get_ephemeral_messages(private_driver.members[0])[-1]
    return event


async def test_private_game_runs_in_read_only_channel_but_share_fails(shared_host):
    driver = GameDriver(shared_host)
    for target_id in (EVERYONE, BOT_ID):
        driver.channel.set_permissions(target_id, send_messages=False)
    private_driver = await PrivateGameDriver.create_in_same_channel(driver)
    await private_driver.skip_to_game_over()
    assert driver.channel.get_ephemeral_messages(private_driver.members[0]) == [
        private_driver.game_message
    ]
    assert "can't write" in (await share_result(private_driver)).ephemeral_text
    await private_driver.run_interaction(private_driver.click_button("Play again"))
    assert get_move_buttons(private_driver.game_message) and driver.channel.public_messages == []


async def test_share_posts_private_result_once(shared_host):
    private_driver = await PrivateGameDriver.create_in_same_channel(GameDriver(shared_host))
    await private_driver.skip_to_game_over()
    assert private_driver.channel.public_messages == []
    for _ in range(2):
        await share_result(private_driver)
    assert len(private_driver.channel.public_messages) == 1


async def test_private_game_ignores_other_members_clicks(shared_host):
    private_driver = await PrivateGameDriver.create_in_same_channel(GameDriver(shared_host))
    event = await private_driver.run_interaction(private_driver.click_button(member=new_id()))
    assert (
        "no longer here" in event.new_messages[-1].text
        and parse_tile_count(private_driver.game_message) == 1
    )


async def test_private_result_is_on_leaderboard_only_after_adding(shared_host):
    driver = GameDriver(shared_host, 1, guild_id=shared_host.fake.add_guild())
    private_driver = await PrivateGameDriver.create_in_same_channel(driver)
    await private_driver.skip_to_game_over()
    assert (
        "Still water"
        in (await driver.run_interaction(driver.invoke_command("leaderboard"))).ephemeral_text
    )
    prompt = (
        await private_driver.run_interaction(private_driver.click_button("Add to leaderboard"))
    ).new_messages[-1]
    assert "will see your name and score" in prompt.text
    await private_driver.run_interaction(
        private_driver.click_button("Add it", private_driver.members[0], prompt)
    )
    assert (
        "🥇" in (await driver.run_interaction(driver.invoke_command("leaderboard"))).ephemeral_text
    )
