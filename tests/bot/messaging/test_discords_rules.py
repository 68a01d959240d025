"""Tests that play continues through each behaviour that Discord's documentation allows."""

import pytest

from gentle_rain.settings import DEFAULT_TURN_TIMEOUT
from tests.process.error_texts import SEND_FAILED_TEXT
from tests.process.fake.faults import ALWAYS, Fault
from tests.process.fake.ids import BOT_ID, new_id
from tests.process.fake.messages import LOADING
from tests.process.fake.payloads import VOICE
from tests.process.game_driver import GameDriver, parse_tile_count
from tests.process.host import wait_until
from tests.process.scenarios import create_driver_with_threads, create_thread_driver

pytestmark = pytest.mark.asyncio(loop_scope="module")

HAS_CHAT = True


def get_shown_tile_counts(driver):
    return [parse_tile_count(game_message) for game_message in driver.game_messages]


@pytest.mark.parametrize("variant", ["tapped", "typed"])
async def test_move_with_retried_defer_is_handled_once(shared_host, variant):
    driver = await GameDriver.create_with_game(shared_host)
    driver.inject_fault(Fault("acknowledge", status=502, takes_effect=True))
    await driver.run_interaction(
        driver.invoke_command("play", move="1") if variant == "typed" else driver.click_button()
    )
    assert driver.channel.error_counts == {40060: 1}
    assert get_shown_tile_counts(driver) == [driver.stored_tile_count] == [2]
    assert not any(m.flags & LOADING for m in driver.channel.messages.values())


async def test_rate_limited_defer_still_yields_to_another_instance(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    driver.inject_fault(Fault("acknowledge", status=429))
    driver.inject_fault(Fault("acknowledge", code=40060))
    assert "another copy" in await shared_host.bot.wait_for_outcome(await driver.click_button())
    assert get_shown_tile_counts(driver) == [1]


@pytest.mark.parametrize(
    "variant",
    [{"status": 502}, {"status": 502, "takes_effect": True}, {"drop": True, "takes_effect": True}],
    ids=str,
)
async def test_group_dm_unconfirmed_post_leaves_one_message_after_next_click(shared_host, variant):
    driver = await GameDriver.create_in_dm(shared_host, 3).start_game()
    fault = driver.inject_fault(Fault("post", **variant))
    assert (await driver.play_move()).ephemeral_text == ""
    assert set(get_shown_tile_counts(driver)) == {2}
    assert driver.channel.pings == driver.members[1:2] * fault.takes_effect, (
        "nobody is pinged twice"
    )
    await driver.play_move()
    assert get_shown_tile_counts(driver) == [3]


async def test_group_dm_unconfirmed_first_post_is_not_duplicated(shared_host):
    driver = GameDriver.create_in_dm(shared_host, 3)
    driver.inject_fault(Fault("post", drop=True, takes_effect=True))
    await driver.start_game()
    await driver.play_move()
    assert get_shown_tile_counts(driver) == [2]


@pytest.mark.parametrize("retry_trigger", ["a move", "a look", "a minute"])
async def test_group_dm_failed_delete_is_retried(shared_host, retry_trigger):
    driver = await GameDriver.create_in_dm(shared_host, 3).start_game()
    driver.inject_fault(Fault("delete", ALWAYS, drop=True))
    await driver.play_move()
    driver.channel.faults.clear()
    assert get_shown_tile_counts(driver) == [1, 2]
    if retry_trigger == "a minute":
        shared_host.advance_clock(seconds=65)
        await wait_until(lambda: len(driver.game_messages) == 1)
    else:
        await driver.run_interaction(
            driver.click_button("More" if retry_trigger == "a look" else None)
        )
    assert get_shown_tile_counts(driver) == [driver.stored_tile_count]


async def test_game_message_clicked_after_failed_delete_is_kept(shared_host):
    driver = await GameDriver.create_with_game(shared_host, 1)
    old = driver.game_message
    driver.inject_fault(Fault("delete by id", status=503))
    await driver.run_interaction(driver.invoke_command("show"))
    await driver.run_interaction(driver.click_button(game_message=old))
    assert driver.game_messages == [old] and parse_tile_count(old) == 2


async def test_forbidden_delete_is_not_retried(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    old = driver.game_message
    driver.inject_fault(Fault("delete", code=50013))
    await driver.play_move()
    await driver.play_move()
    assert driver.game_messages[0] is old


@pytest.mark.parametrize(("player_count", "in_dm"), [(1, False), (2, False), (2, True)])
async def test_image_rejected_by_content_filter_falls_back_to_text(
    shared_host, player_count, in_dm
):
    driver = await (GameDriver.create_in_dm if in_dm else GameDriver)(
        shared_host, player_count
    ).start_game()
    driver.channel.rejects_uploads = True
    assert (await driver.play_move()).ephemeral_text == ""
    assert (get_shown_tile_counts(driver), driver.game_message.files) == ([2], {})
    driver.channel.rejects_uploads = False
    await driver.assert_playable()
    assert driver.game_message.files


@pytest.mark.parametrize("code", [20031, 50035, 200001])
async def test_rejected_thread_name_falls_back_to_default(shared_host, code):
    parent_driver = await create_driver_with_threads(shared_host)
    parent_driver.channel.guild.nicknames[parent_driver.members[0]] = "Bogwort"
    parent_driver.channel.blocked_words["Bogwort"] = code
    await parent_driver.run_interaction(parent_driver.invoke_command("start"))
    driver = create_thread_driver(parent_driver)
    assert (
        driver.channel.name == "A Gentle Rain" and len(parent_driver.channel.public_messages) == 1
    )
    await driver.assert_playable()


@pytest.mark.parametrize("connect", [True, False])
async def test_voice_channel_send_requires_connect_permission(shared_host, connect):
    driver = GameDriver(
        shared_host, channel=shared_host.fake.add_channel(shared_host.guild_id, VOICE)
    )
    driver.channel.set_permissions(BOT_ID, connect=connect)
    reply_text = (await driver.run_interaction(driver.invoke_command("start"))).ephemeral_text
    await driver.assert_playable()
    assert driver.channel.error_counts == {} and (driver.game_message.user_id is None) == connect
    assert ("lacks this here: **Connect**." in reply_text) != connect


async def test_long_global_rate_limit_uses_only_interaction_tokens(shared_host):
    fake = shared_host.fake
    first, click_driver, command_driver = [
        await GameDriver.create_with_game(shared_host) for _ in range(3)
    ]
    rate_limited_count, fake.rate_limited_until = fake.rate_limited, fake.now + 64
    try:
        for driver in (first, click_driver):
            await driver.assert_playable()
            assert len(driver.game_messages) == 1
        shared_host.advance_clock(seconds=30)
        for member in command_driver.members:
            await command_driver.run_interaction(
                command_driver.invoke_command("play", member, move="1")
            )
        assert get_shown_tile_counts(command_driver) == [1, 3], (
            "the first lake can be reached only by its id"
        )
        assert fake.rate_limited == rate_limited_count + 1
    finally:
        shared_host.advance_clock(seconds=65)
    await wait_until(lambda: get_shown_tile_counts(command_driver) == [3])
    await first.play_turn()
    assert first.game_message.user_id is None, "the bot posts for itself again"


async def test_timeout_notification_is_posted_after_global_rate_limit(shared_host):
    driver, other, fake = (
        await GameDriver.create_with_game(shared_host),
        await GameDriver.create_with_game(shared_host),
        shared_host.fake,
    )
    fake.rate_limited_until = fake.now + DEFAULT_TURN_TIMEOUT.total_seconds() + 64
    try:
        await other.play_move()
        shared_host.advance_clock(seconds=DEFAULT_TURN_TIMEOUT.total_seconds() + 1)
        await shared_host.run_due_jobs()
        claimed = shared_host.query_database(
            "SELECT reminded FROM games WHERE channel_id = ?", driver.channel.id
        )
        assert claimed == [(0,)], "its one try is not spent"
    finally:
        shared_host.advance_clock(seconds=65)
    await wait_until(lambda: driver.channel.pings == driver.members[1:])


async def test_deleted_unconfirmed_post_is_reposted(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    driver.inject_fault(Fault("send", 2, drop=True, takes_effect=True))
    assert (await driver.play_move()).ephemeral_text == SEND_FAILED_TEXT
    driver.game_message.delete_message()
    await driver.run_interaction(driver.click_button("More"))
    assert driver.channel.error_counts == {10008: 1}
    assert get_shown_tile_counts(driver) == [2] and driver.game_message.user_id is None


@pytest.mark.parametrize("variant", ["tapped", "typed", "tapped after a restart"])
async def test_text_edit_by_token_keeps_attachment(shared_host, variant):
    driver = GameDriver(shared_host, 1, guild_id=shared_host.fake.add_guild(bot=False))
    await driver.start_game()
    await driver.play_move()
    game_message, attachments = driver.game_message, dict(driver.game_message.attachments)
    if "restart" in variant:
        await shared_host.restart_bot()
    guest = new_id()
    await driver.run_interaction(
        driver.invoke_command("join", guest)
        if variant == "typed"
        else driver.click_button("Join", guest)
    )
    assert "joined" in game_message.text and game_message.attachments == attachments != {}


async def start_game_in_archived_thread(host, **preferences):
    """Start a slow game in a thread, play one move and archive the thread.

    Return the drivers of the parent channel and of the thread.
    """
    parent_driver = await create_driver_with_threads(host)
    if preferences:
        await parent_driver.set_preferences(parent_driver.members[1], **preferences)
    await parent_driver.run_interaction(parent_driver.invoke_command("start", pace="slow"))
    driver = create_thread_driver(parent_driver)
    await driver.run_interaction(driver.click_button("Join", driver.members[1]))
    await driver.play_move()
    driver.channel.set_archived()
    return parent_driver, driver


@pytest.mark.parametrize(
    "method", ["its invitation", "the list of games", "a tap that gets through"]
)
async def test_player_interaction_unarchives_slow_game_thread(shared_host, method):
    parent_driver, driver = await start_game_in_archived_thread(shared_host)
    current_player, pings = driver.members[1], list(driver.channel.pings)
    if method == "its invitation":
        await parent_driver.run_interaction(
            parent_driver.click_button(
                "Join", current_player, parent_driver.channel.public_messages[0]
            )
        )
    elif method == "the list of games":
        [page] = (
            await parent_driver.run_interaction(
                parent_driver.invoke_command("games", current_player)
            )
        ).ephemeral_messages
        await parent_driver.run_interaction(
            parent_driver.click_button("Open 1", current_player, page)
        )
    else:
        driver.channel.blocks_interactions = False
        # a move suggestion
        await driver.run_interaction(driver.click_button(member=driver.members[0]))
    assert not driver.channel.archived and driver.channel.error_counts == {}
    assert get_shown_tile_counts(driver) == [2] and driver.channel.pings == pings
    await driver.assert_playable()


async def test_reminder_unarchives_thread_even_with_pings_off(shared_host):
    _, pinged_driver = await start_game_in_archived_thread(shared_host)
    parent_driver, unpinged_driver = await start_game_in_archived_thread(shared_host, pings=False)
    await parent_driver.run_interaction(
        parent_driver.invoke_command("games")
    )  # barrier: the bot has received the archive event
    shared_host.advance_clock(hours=12, minutes=1)
    await wait_until(
        lambda: not (pinged_driver.channel.archived or unpinged_driver.channel.archived)
    )
    assert (pinged_driver.channel.pings, unpinged_driver.channel.pings) == (
        [pinged_driver.members[1]] * 2,
        [],
    )
    await unpinged_driver.assert_playable()


async def test_locked_thread_stays_archived(shared_host):
    _, driver = await start_game_in_archived_thread(shared_host)
    driver.channel.set_archived(locked=True)
    driver.channel.blocks_interactions = False
    assert "locked" in (await driver.play_move()).ephemeral_text
    await driver.run_interaction(driver.click_button("More"))
    assert (
        driver.channel.archived
        and driver.channel.error_counts == {}
        and driver.stored_tile_count == 2
    )


@pytest.mark.parametrize("event", ["INTERACTION_CREATE", "GUILD_CREATE", "THREAD_UPDATE"])
async def test_unparsable_gateway_event_is_logged_and_play_continues(shared_host, event):
    driver, logins = await GameDriver.create_with_game(shared_host), shared_host.fake.logins
    await shared_host.fake.gateway.dispatch_event(
        shared_host.guild_id, event, {"token": "interaction-token-1"}
    )
    await driver.assert_playable()
    [line] = shared_host.bot.find_log_lines("Traceback")
    shared_host.bot.lines.remove(line)  # any other traceback still fails this file
    assert (
        f"gateway event parsing failed: name={event}" in line and shared_host.fake.logins == logins
    )
