"""Games that run in their own threads."""

import pytest

from tests.process.fake.buckets import FAST_ROUTE_LIMITS
from tests.process.fake.faults import Fault
from tests.process.fake.ids import BOT_ID, new_id
from tests.process.game_driver import (
    GameDriver,
    get_move_buttons,
    parse_tile_count,
    run_interactions,
)
from tests.process.host import wait_until
from tests.process.scenarios import create_driver_with_threads, create_thread_driver

pytestmark = pytest.mark.asyncio(loop_scope="module")

ROUTE_LIMITS = FAST_ROUTE_LIMITS


async def test_thread_game_posts_one_invitation_and_edits_in_result(shared_host):
    parent_driver = await create_driver_with_threads(shared_host)
    ann, ben = parent_driver.members
    started = await parent_driver.run_interaction(parent_driver.invoke_command("start"))
    [invitation], driver = (
        parent_driver.channel.public_messages,
        create_thread_driver(parent_driver),
    )
    assert f"<#{driver.channel.id}>" in started.ephemeral_text
    assert driver.channel.members == {ann}

    await parent_driver.run_interaction(parent_driver.click_button("Join", ben, invitation))
    assert driver.channel.members == {ann, ben} and driver.channel.pings == []
    assert (
        "still open"
        in (
            await parent_driver.run_interaction(parent_driver.invoke_command("start"))
        ).ephemeral_text
    )
    await driver.skip_to_game_over()
    await wait_until(lambda: "Played by" in invitation.text)
    game_over_message = driver.game_message
    assert driver.channel.public_messages == [game_over_message] and not game_over_message.orphaned
    assert invitation.buttons["See the lake"]["url"].endswith(
        f"/{driver.channel.id}/{game_over_message.id}"
    )

    await driver.run_interaction(driver.click_button("Play again", ben))
    await driver.run_interaction(
        driver.click_button("Play again", ann, game_over_message)
    )  # seats Ann in Ben's new game
    await driver.assert_playable()
    assert driver.get_current_player(driver.game_message) == ann
    assert (parent_driver.channel.public_messages, parent_driver.channel.threads) == (
        [invitation],
        [driver.channel],
    )


async def test_concurrent_joins_add_every_member_to_thread(shared_host):
    parent_driver = await create_driver_with_threads(shared_host, 8)
    await parent_driver.run_interaction(parent_driver.invoke_command("start"))
    [invitation], driver = (
        parent_driver.channel.public_messages,
        create_thread_driver(parent_driver),
    )
    await run_interactions(
        shared_host,
        [
            parent_driver.click_button("Join", member, invitation)
            for member in parent_driver.members[1:]
        ],
    )
    assert driver.channel.members == set(parent_driver.members)
    assert (len(driver.channel.public_messages), driver.channel.pings) == (1, [])


async def test_concurrent_starts_by_one_member_create_one_thread(shared_host):
    parent_driver = await create_driver_with_threads(shared_host)
    events = await run_interactions(
        shared_host, [parent_driver.invoke_command("start") for _ in range(2)]
    )
    assert sum("still open" in event.ephemeral_text for event in events) == 1
    assert len(parent_driver.channel.public_messages) == len(parent_driver.channel.threads) == 1


async def test_busy_channel_offers_thread_only_with_permission(shared_host):
    busy, newcomer, guest = await GameDriver.create_with_game(shared_host), new_id(), new_id()
    busy.channel.set_permissions(guest, create_public_threads=False)
    [offer] = (await busy.run_interaction(busy.invoke_command("start", guest))).ephemeral_messages
    assert set(offer.buttons) == {"Join", "Go to the lake", "Bring it back", "Play in private"}

    [offer] = (
        await busy.run_interaction(busy.invoke_command("start", newcomer))
    ).ephemeral_messages
    await busy.run_interaction(busy.click_button("New lake in a thread", newcomer, offer))
    await GameDriver(
        shared_host, channel=busy.channel.threads[0], members=[newcomer]
    ).assert_playable()
    await busy.assert_playable()


@pytest.mark.parametrize("obstacle", ["no permission", "the thread limit"])
async def test_thread_creation_failure_uses_channel_and_shows_in_settings(shared_host, obstacle):
    driver = await create_driver_with_threads(shared_host)
    before = (await driver.run_interaction(driver.invoke_command("settings"))).ephemeral_text
    if obstacle == "no permission":
        driver.channel.set_permissions(BOT_ID, create_public_threads=False)
    else:
        driver.channel.guild.thread_limit = 0
    await driver.start_game()
    await driver.assert_playable()
    assert (
        [parse_tile_count(m) for m in driver.channel.public_messages],
        driver.channel.threads,
    ) == ([2], [])
    assert driver.channel.calls["thread"] == (obstacle == "the thread limit")
    reply_text = (await driver.run_interaction(driver.invoke_command("settings"))).ephemeral_text
    added_text = " ".join(set(reply_text.splitlines()) - set(before.splitlines()))
    assert ("Create Public Threads" if obstacle == "no permission" else "thread") in added_text


@pytest.mark.parametrize(
    "fault_options", [{"drop": True}, {"drop": True, "times": 2}, {"status": 502}], ids=str
)
async def test_thread_is_reused_after_lost_create_response(shared_host, fault_options):
    parent_driver = await create_driver_with_threads(shared_host)
    parent_driver.inject_fault(Fault("thread", takes_effect=True, **fault_options))
    await parent_driver.run_interaction(parent_driver.invoke_command("start"))
    assert parent_driver.channel.error_counts == {160004: 1}
    assert parent_driver.game_messages == [] and len(parent_driver.channel.public_messages) == 1
    await create_thread_driver(parent_driver).assert_playable()


@pytest.mark.parametrize("exit_command", ["leave", "end"])
async def test_unplayed_thread_is_reused(shared_host, exit_command):
    parent_driver = await create_driver_with_threads(shared_host)
    ann, ben = parent_driver.members
    parent_driver.channel.set_permissions(ann, create_public_threads=False)
    await parent_driver.run_interaction(parent_driver.invoke_command("start"))
    [invitation], driver = (
        parent_driver.channel.public_messages,
        create_thread_driver(parent_driver),
    )
    for _ in range(3):
        [page] = (
            await driver.run_interaction(driver.invoke_command(exit_command))
        ).ephemeral_messages
        if exit_command == "end":
            await driver.run_interaction(driver.click_button("End the game", ann, page))
            await wait_until(lambda: "resting" in invitation.text)
        started = await parent_driver.run_interaction(parent_driver.invoke_command("start"))
        assert f"<#{driver.channel.id}>" in started.ephemeral_text
    assert (parent_driver.channel.public_messages, parent_driver.channel.threads) == (
        [invitation],
        [driver.channel],
    )
    assert sum(bool(get_move_buttons(game_message)) for game_message in driver.game_messages) == 1
    await parent_driver.run_interaction(parent_driver.click_button("Join", ben, invitation))
    assert driver.channel.members == {ann, ben}
    await driver.assert_playable()


@pytest.mark.parametrize("use", ["a tile", "a friend"])
async def test_thread_in_use_is_not_reused(shared_host, use):
    parent_driver = await create_driver_with_threads(shared_host)
    await parent_driver.run_interaction(parent_driver.invoke_command("start"))
    driver = create_thread_driver(parent_driver)
    await (
        driver.play_move()
        if use == "a tile"
        else driver.run_interaction(driver.click_button("Join", driver.members[1]))
    )
    await driver.run_interaction(driver.invoke_command("leave"))
    await parent_driver.run_interaction(parent_driver.invoke_command("start"))
    assert len(parent_driver.channel.threads) == 2 and get_move_buttons(driver.game_message)


async def test_empty_thread_blocks_second_thread_until_deleted(shared_host):
    parent_driver = await create_driver_with_threads(shared_host)
    await parent_driver.run_interaction(parent_driver.invoke_command("start"))
    empty = create_thread_driver(parent_driver)
    await empty.run_interaction(empty.invoke_command("leave"))
    other = GameDriver(
        shared_host, guild_id=parent_driver.channel.guild_id, members=parent_driver.members
    )
    await other.start_game()
    await other.assert_playable()
    [offer] = (
        await other.run_interaction(other.invoke_command("start", mode="zen", who="solo"))
    ).ephemeral_messages
    error = await other.run_interaction(
        other.click_button("New lake in a thread", parent_driver.members[0], offer)
    )
    assert f"empty thread, <#{empty.channel.id}>" in error.ephemeral_text
    assert other.channel.threads == []
    empty.channel.delete_channel()
    await other.run_interaction(other.invoke_command("start"))
    assert len(other.channel.threads) == 1


async def test_concurrent_play_again_clicks_share_one_thread(shared_host):
    parent_driver = await GameDriver.create_with_game(
        shared_host, 3, guild_id=shared_host.fake.add_guild()
    )
    await parent_driver.skip_to_game_over()
    parent_driver.channel.set_permissions(parent_driver.members[0], manage_guild=True)
    await parent_driver.run_interaction(parent_driver.invoke_command("settings", threads=True))
    await run_interactions(
        shared_host,
        [parent_driver.click_button("Play again", member) for member in parent_driver.members],
    )
    driver = create_thread_driver(parent_driver)
    assert driver.channel.members == set(parent_driver.members)
    await driver.assert_playable()
