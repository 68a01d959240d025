"""Games in DMs and in guilds without the bot user, where only interaction tokens work."""

import pytest

from tests.process.fake.faults import ALWAYS, Fault
from tests.process.fake.ids import new_id
from tests.process.fake.interactions import MAX_FOLLOW_UPS
from tests.process.fake.payloads import UNKNOWN
from tests.process.game_driver import (
    GameDriver,
    get_move_buttons,
    has_link_to,
    is_game_message,
    parse_tile_count,
)
from tests.process.host import wait_until

pytestmark = pytest.mark.asyncio(loop_scope="module")

BOT_TOKEN_CALLS = {"send", "edit by id", "delete by id", "thread"}


def query_game_statuses(driver):
    sql = "SELECT status FROM games WHERE channel_id = ? ORDER BY id"
    return [status for (status,) in driver.host.query_database(sql, driver.channel.id)]


def create_guild_driver(host, size=2, **guild_options):
    return GameDriver(host, size, guild_id=host.fake.add_guild(**guild_options))


async def test_group_dm_game_finishes_by_buttons_across_restart(
    shared_host,
):
    ann, ben, non_player = members = [new_id() for _ in range(3)]
    driver = GameDriver(shared_host, channel=shared_host.fake.add_dm(*members), members=[ann, ben])
    await driver.start_game()
    await driver.assert_playable()

    await driver.click_more_item("Pass")
    assert driver.get_current_player(driver.game_message) == ann
    assert "tiles" in (await driver.click_more_item("Tiles", ben)).ephemeral_text.lower()
    [privacy] = (await driver.click_more_item("Privacy", ben)).ephemeral_messages
    assert (
        (await driver.run_interaction(driver.click_button("Send my data", ben, privacy)))
        .new_messages[-1]
        .files
    )
    await driver.click_more_item("Leave", ben)
    assert " left" in driver.game_message.text
    await driver.run_interaction(driver.click_button("Join", ben))
    assert (
        "don't have a seat"
        in (await driver.run_interaction(driver.click_button(member=non_player))).ephemeral_text
    )
    assert len(driver.channel.public_messages) == 1

    await shared_host.restart_bot()
    await driver.assert_playable()
    await driver.skip_to_game_over()
    assert driver.channel.public_messages == [driver.game_message] and query_game_statuses(
        driver
    ) == ["finished"]
    assert set(driver.channel.pings) == {ann, ben}

    await driver.run_interaction(driver.click_button("Play again", ben))
    [prompt] = (await driver.click_more_item("End the game", ben)).ephemeral_messages
    await driver.run_interaction(driver.click_button("End the game", ben, prompt))
    assert "resting" in driver.game_message.text and query_game_statuses(driver) == [
        "finished",
        "ended",
    ]
    assert not BOT_TOKEN_CALLS & driver.channel.calls.keys() and driver.channel.error_counts == {}
    channel_events = [
        event for event in shared_host.fake.interactions.values() if event.channel is driver.channel
    ]
    assert max(len(event.follow_ups) for event in channel_events) <= MAX_FOLLOW_UPS


@pytest.mark.parametrize("seats", [1, 2])
async def test_move_preview_edits_by_cached_token_for_fifteen_minutes(shared_host, seats):
    driver = GameDriver.create_in_dm(shared_host, 2)
    driver.members = driver.members[:seats]
    for member in driver.members:
        await driver.set_preferences(member, confirm=True)
    await driver.start_game()

    async def confirm_move_after(**duration):
        member = driver.get_current_player(driver.game_message)
        [preview] = (await driver.play_move()).ephemeral_messages
        shared_host.advance_clock(**duration)
        await driver.run_interaction(driver.click_button("Place here", member, preview))
        assert preview not in driver.channel.get_ephemeral_messages(member)

    await confirm_move_after(minutes=13)
    [old] = driver.channel.public_messages
    assert parse_tile_count(old) == 2

    await confirm_move_after(minutes=16)
    assert [parse_tile_count(game_message) for game_message in driver.channel.public_messages] == [
        2,
        3,
    ]
    assert has_link_to(
        await driver.run_interaction(driver.click_button(game_message=old)), driver.game_message
    )
    assert (
        [parse_tile_count(game_message) for game_message in driver.channel.public_messages]
        == [driver.stored_tile_count]
        == [3]
    )
    assert not BOT_TOKEN_CALLS & driver.channel.calls.keys() and driver.channel.error_counts == {}


async def test_bot_dm_uses_channel_send_unless_dms_are_closed(shared_host):
    driver = await GameDriver.create_in_dm(shared_host, 1).start_game()
    await driver.assert_playable()
    assert driver.game_message.user_id is None

    closed = GameDriver.create_in_dm(shared_host, 1)
    error = closed.inject_fault(Fault("send", ALWAYS, code=50007))
    await closed.start_game()
    await closed.run_interaction(closed.invoke_command("show"))
    await closed.assert_playable()
    assert (error.count, len(closed.game_messages)) == (1, 1), "a 403 is not retried"


async def test_guild_without_bot_keeps_game_across_restarts(shared_host):
    commands_only = await create_guild_driver(shared_host, bot=False).start_game()
    user_installed = await create_guild_driver(shared_host, installed=False).start_game()
    removed = await create_guild_driver(shared_host).start_game()
    guild = removed.channel.guild
    guild.remove_bot()
    await wait_until(lambda: shared_host.bot.find_log_lines(f"guild removed: guild_id={guild.id}"))
    for _ in range(2):
        bot = await shared_host.restart_bot()
        await wait_until(
            lambda bot=bot: bot.find_log_lines("emoji loaded")
        )  # the daily jobs have run
        for driver in (commands_only, user_installed):
            await driver.assert_playable()
            assert len(driver.channel.public_messages) == 1
            assert not BOT_TOKEN_CALLS & driver.channel.calls.keys()

    guild.add_bot()
    await wait_until(lambda: shared_host.bot.find_log_lines(f"guild joined: guild_id={guild.id}"))
    await removed.assert_playable()
    assert query_game_statuses(removed) == ["open"] and not removed.game_message.orphaned


async def test_channel_deletion_ends_games_without_requests(shared_host):
    driver = await GameDriver.create_with_game(shared_host, pace="slow")
    await driver.play_move()
    await driver.run_interaction(driver.invoke_command("start", who="private"))
    thread = await GameDriver(
        shared_host, channel=shared_host.fake.add_thread(driver.channel)
    ).start_game()
    calls = driver.channel.calls.total()
    driver.channel.delete_channel()
    await wait_until(
        lambda: (
            query_game_statuses(driver) == ["ended"] * 2
            and query_game_statuses(thread) == ["ended"]
        )
    )
    other_driver = GameDriver(shared_host, members=driver.members)
    assert (
        "no open lake"
        in (await other_driver.run_interaction(other_driver.invoke_command("games"))).ephemeral_text
    )
    assert driver.channel.calls.total() == calls


async def test_thread_deletion_ends_only_its_own_game(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    thread = await GameDriver(
        shared_host, channel=shared_host.fake.add_thread(driver.channel)
    ).start_game()
    thread.channel.delete_channel()
    await wait_until(lambda: query_game_statuses(thread) == ["ended"])
    await driver.assert_playable()


async def test_forced_ephemeral_start_continues_as_private_game(shared_host):
    driver = create_guild_driver(shared_host, installed=False)
    driver.channel.forces_ephemeral = True
    ann, ben = driver.members
    for member in (ann, ben):
        assert (
            "hid the lake"
            in (await driver.run_interaction(driver.invoke_command("start", member))).ephemeral_text
        )
        [game_message] = filter(is_game_message, driver.channel.get_ephemeral_messages(member))
        assert "Join" not in game_message.buttons
        await driver.run_interaction(driver.click_button(member=member, game_message=game_message))
        assert (
            driver.channel.get_ephemeral_messages(member) == [game_message]
            and parse_tile_count(game_message) == 2
        )

    await driver.run_interaction(driver.invoke_command("start", ann))
    assert [
        parse_tile_count(game_message)
        for game_message in filter(is_game_message, driver.channel.get_ephemeral_messages(ann))
    ] == [2]
    assert driver.channel.public_messages == []

    [notice] = [
        m for m in driver.channel.get_ephemeral_messages(ann) if "slow mode, AutoMod" in m.text
    ]
    driver.channel.forces_ephemeral = False
    await driver.run_interaction(driver.click_button("Try in public again", ann, notice))
    await driver.run_interaction(driver.click_button("Join", ben))
    await driver.assert_playable()


async def test_forced_ephemeral_mid_game_edits_clicked_message(shared_host):
    driver = await create_guild_driver(shared_host, installed=False).start_game()
    await driver.play_move()
    game_message = driver.game_message
    driver.channel.forces_ephemeral = True
    for _ in range(2):
        await driver.assert_playable()
        assert driver.channel.public_messages == [game_message]
    assert [m for m in driver.channel.messages.values() if is_game_message(m)] == [game_message]
    await driver.skip_to_game_over()
    assert driver.game_message is game_message


async def test_forced_ephemeral_copies_do_not_accumulate(shared_host):
    driver = await create_guild_driver(shared_host, 1, installed=False).start_game()
    [member], public = driver.members, driver.game_message
    driver.channel.forces_ephemeral = True
    shared_host.advance_clock(minutes=16)
    await driver.run_interaction(driver.invoke_command("play", move="1"))
    for _ in range(2):
        [copy] = filter(get_move_buttons, driver.channel.get_ephemeral_messages(member))
        await driver.run_interaction(driver.click_button(game_message=copy))
    await driver.run_interaction(driver.click_button(game_message=public))
    assert (
        driver.channel.public_messages == [public]
        and parse_tile_count(public) == driver.stored_tile_count > 2
    )


async def test_unknown_channel_is_rejected(shared_host):
    driver = GameDriver(
        shared_host, channel=shared_host.fake.add_channel(shared_host.guild_id, UNKNOWN)
    )
    games = shared_host.query_database("SELECT count(*) FROM games")
    for options in ({}, {"who": "private"}):
        assert (
            "this kind of channel"
            in (
                await driver.run_interaction(driver.invoke_command("start", **options))
            ).ephemeral_text
        )
    assert (
        driver.channel.public_messages,
        shared_host.query_database("SELECT count(*) FROM games"),
    ) == ([], games)
