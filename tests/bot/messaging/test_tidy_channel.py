"""Tests of the public messages, ephemeral messages and push notifications that a game leaves."""

import pytest

from tests.process.error_texts import STORAGE_ERROR_TEXT
from tests.process.fake.channels import EVERYONE
from tests.process.fake.ids import new_id
from tests.process.game_driver import GameDriver, parse_tile_count, run_interactions
from tests.process.host import wait_until

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_game_in_silent_channel_is_one_message_without_pings(shared_host):
    driver = await GameDriver.create_with_game(shared_host, 4)
    game_message = driver.game_message
    while not driver.is_game_over:
        shared_host.advance_clock(minutes=1)
        await driver.play_move()
        assert driver.channel.public_messages == [game_message]
    assert driver.channel.notifications == [] and driver.channel.calls["send"] == 1


@pytest.mark.parametrize(
    ("member_count", "has_chat", "is_reported", "seconds", "is_reposted"),
    [
        (2, True, True, 0, True),
        (1, True, True, 0, False),
        (1, True, True, 120, True),
        (1, False, True, 120, False),
        (2, True, False, 0, False),
        (1, False, False, 120, True),
    ],
)
async def test_move_reposts_only_after_chat(
    shared_host, member_count, has_chat, is_reported, seconds, is_reposted
):
    driver = await GameDriver.create_with_game(shared_host, member_count)
    game_message, driver.channel.reports_last_message = driver.game_message, is_reported
    if has_chat:
        driver.channel.post_chat()
    shared_host.advance_clock(seconds=seconds)
    await driver.play_move()
    assert [message is not game_message for message in driver.game_messages] == [is_reposted]
    assert driver.channel.pings == []


async def test_timeout_notification_mentions_current_player_without_second_ping(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    shared_host.advance_clock(minutes=2)
    await wait_until(lambda: driver.channel.pings and len(driver.game_messages) == 1)
    shared_host.advance_clock(minutes=3)
    await wait_until(lambda: set(driver.game_message.mentions) == set(driver.members))
    assert driver.channel.pings == driver.members


async def test_slow_game_keeps_one_message_and_pings_have_content(shared_host):
    driver, pinged_members = await GameDriver.create_with_game(shared_host, 3, pace="slow"), []
    while not driver.is_game_over:
        await driver.play_turn()
        [game_message] = driver.channel.public_messages
        assert not game_message.orphaned and len(game_message.files) == 1
        if not driver.is_game_over:
            pinged_members.append(driver.get_current_player(game_message))
    notifications = driver.channel.notifications
    assert [n.users for n in notifications] == [[member] for member in pinged_members]
    assert pinged_members[:4] == [*driver.members[1:], *driver.members[:2]]
    for notification in notifications:
        assert notification.content.startswith(f"<@{notification.users[0]}>, your turn")
    assert driver.channel.messages == {game_message.id: game_message}, (
        "no private reply is left either"
    )


async def test_game_message_without_ping_is_silent(shared_host):
    driver = GameDriver(shared_host)
    await driver.set_preferences(driver.members[1], pings=False)
    await driver.start_game(pace="slow")
    assert driver.game_message.silent
    await driver.play_move()
    assert driver.game_message.silent and driver.game_message.mentions == []
    await driver.run_interaction(driver.click_button(member=driver.members[1]))
    assert not driver.game_message.silent
    await driver.run_interaction(driver.invoke_command("show"))
    assert driver.game_message.silent
    assert driver.channel.pings == driver.members[:1]


async def test_mention_survives_join_leave_and_show_and_pings_once(shared_host):
    driver, guest = await GameDriver.create_with_game(shared_host, pace="slow"), new_id()
    await driver.play_move()
    current_player = driver.members[1]
    for send_interaction in (
        lambda: driver.click_button("Join", guest),
        lambda: driver.invoke_command("leave", guest),
        lambda: driver.invoke_command("show"),
        lambda: driver.invoke_command("join", guest),
    ):
        before = driver.game_message.id, driver.game_message.text
        await driver.run_interaction(send_interaction())
        [game_message] = driver.channel.public_messages
        assert (game_message.id, game_message.text) != before
        assert (
            game_message.mentions == [current_player]
            and f"<@{current_player}>" in game_message.text
        )
    assert driver.channel.pings == [current_player]


@pytest.mark.parametrize("who", ["solo", "private"])
async def test_confirmed_preview_is_deleted(shared_host, who):
    driver = GameDriver(shared_host, 1)
    [member] = driver.members
    await driver.set_preferences(member, confirm=True)
    driver.channel.get_ephemeral_messages(member)[0].dismiss_message()
    await driver.start_game(who=who)
    [game_message] = driver.channel.messages.values()
    for tiles in (2, 3):
        await driver.run_interaction(driver.click_button(game_message=game_message))
        [preview] = (
            await driver.run_interaction(driver.click_button(game_message=game_message))
        ).new_messages  # a second preview replaces the first
        assert list(driver.channel.messages.values()) == [game_message, preview]
        await driver.run_interaction(driver.click_button("Place here", member, preview))
        assert list(driver.channel.messages.values()) == [game_message]
        assert parse_tile_count(game_message) == tiles


async def test_ephemeral_errors_and_pages_replace_each_other(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    waiting_member = driver.members[1]
    for send_interaction in (
        lambda: driver.click_button("Look closer", waiting_member),
        lambda: driver.click_button("More", waiting_member),
        lambda: driver.invoke_command("pass", waiting_member),
        lambda: driver.click_button("Join", waiting_member),
    ):
        event = await driver.run_interaction(send_interaction())
        assert (
            driver.channel.get_ephemeral_messages(waiting_member) == event.ephemeral_messages != []
        )
    await driver.play_move()
    await driver.play_move()
    assert driver.channel.get_ephemeral_messages(waiting_member) == []


async def open_move_preview(host):
    driver = await GameDriver.create_with_game(host, 1, who="solo")
    await driver.set_preferences(driver.members[0], confirm=True)
    driver.channel.get_ephemeral_messages(driver.members[0])[0].dismiss_message()
    [preview] = (await driver.play_move()).ephemeral_messages
    return driver, preview


async def test_second_click_on_confirmed_preview_is_not_an_error(shared_host):
    driver, preview = await open_move_preview(shared_host)
    place_custom_id = preview.buttons["Place here"]["custom_id"]
    await driver.run_interaction(
        shared_host.fake.click_button(preview, driver.members[0], place_custom_id)
    )
    second_click = await driver.run_interaction(
        shared_host.fake.click_button(preview, driver.members[0], place_custom_id)
    )
    assert second_click.new_messages == [] and (
        await shared_host.bot.wait_for_outcome(second_click)
    ).startswith("done")
    assert driver.stored_tile_count == 2


async def test_preview_survives_storage_error_for_retry(shared_host):
    driver, preview = await open_move_preview(shared_host)
    [member] = driver.members
    with shared_host.inject_fault("read-only disk"):
        for _ in range(2):
            rejected_event = await driver.run_interaction(
                driver.click_button("Place here", member, preview)
            )
            assert rejected_event.new_messages[-1].text == STORAGE_ERROR_TEXT
    assert driver.channel.get_ephemeral_messages(member) == [
        preview,
        rejected_event.new_messages[-1],
    ]
    await driver.run_interaction(driver.click_button("Place here", member, preview))
    assert (
        driver.channel.get_ephemeral_messages(member),
        parse_tile_count(driver.game_message),
    ) == (
        [],
        2,
    )


@pytest.mark.parametrize(
    ("permission", "expected_text"),
    [("send_messages", "can't write"), ("use_application_commands", "can't use apps")],
)
async def test_play_again_in_locked_channel_posts_nothing_and_gives_reason(
    shared_host, permission, expected_text
):
    driver = await GameDriver.create_with_game(shared_host, 1)
    await driver.skip_to_game_over()
    game_over_message = driver.game_message
    driver.channel.set_permissions(EVERYONE, **{permission: False})
    for event in await run_interactions(
        shared_host, [driver.click_button("Play again", m) for m in (*driver.members, 7)]
    ):
        assert expected_text in event.ephemeral_text
    assert driver.channel.public_messages == [game_over_message]
    assert (
        len(
            shared_host.query_database(
                "SELECT 1 FROM games WHERE channel_id = ?", driver.channel.id
            )
        )
        == 1
    )
