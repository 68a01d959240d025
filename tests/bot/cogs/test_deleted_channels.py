"""Channels and threads that are deleted while the bot has no gateway session."""

import pytest

from tests.process.fake.faults import Fault
from tests.process.fake.ids import BOT_ID
from tests.process.game_driver import GameDriver
from tests.process.host import wait_until
from tests.process.scenarios import (
    create_driver_with_threads,
    create_manager_driver,
    create_thread_driver,
)

DELETED_WARNING = "The games channel was deleted"


async def get_reply_text(driver, name, **options):
    return (await driver.run_interaction(driver.invoke_command(name, **options))).ephemeral_text


async def start_game_in_thread(host):
    parent_driver = await create_driver_with_threads(host, 1)
    await get_reply_text(parent_driver, "start")
    thread_driver = create_thread_driver(parent_driver)
    await thread_driver.play_move()
    return parent_driver, thread_driver.channel


def list_statuses(host):
    return [status for (status,) in host.query_database("SELECT status FROM games ORDER BY id")]


async def test_games_channel_deleted_offline_lifts_restriction_and_warns(host):
    await host.start_bot()
    manager = create_manager_driver(host)
    games_driver = await GameDriver.create_with_game(host, guild_id=manager.channel.guild_id)
    await get_reply_text(manager, "settings", channel=games_driver.channel)
    await host.bot.stop()
    games_driver.channel.delete_channel()
    await host.start_bot()

    assert "This server plays in" not in await get_reply_text(manager, "start")
    assert list_statuses(host) == ["ended", "open"]
    settings_text = await get_reply_text(manager, "settings")
    assert DELETED_WARNING in settings_text and "Games channel: **Any channel**" in settings_text
    assert DELETED_WARNING not in await get_reply_text(manager, "settings", channel=manager.channel)


async def test_thread_deleted_offline_does_not_block_its_starter(host):
    await host.start_bot()
    parent_driver, thread = await start_game_in_thread(host)
    await host.bot.stop()
    thread.delete_channel()
    await host.start_bot()
    assert "Your lake is in" in await get_reply_text(parent_driver, "start")
    assert list_statuses(host) == ["ended", "open"]


async def test_thread_deleted_between_gateway_sessions_ends_its_game(host):
    await host.start_bot()
    _, thread = await start_game_in_thread(host)
    host.fake.gateway.abort_connections(resumable=False)
    thread.delete_channel()
    await wait_until(lambda: host.fake.gateway.connected)
    host.advance_clock(minutes=1)
    await wait_until(lambda: host.advance_clock(seconds=1) or list_statuses(host) == ["ended"])


async def test_archived_hidden_and_unavailable_channels_keep_their_games(host):
    await host.start_bot()
    _, archived = await start_game_in_thread(host)
    hidden_driver, hidden = await start_game_in_thread(host)
    _, unavailable = await start_game_in_thread(host)
    await get_reply_text(hidden_driver, "settings", channel=hidden_driver.channel)
    await host.bot.stop()
    archived.set_archived()
    hidden.set_archived()
    hidden_driver.channel.set_permissions(BOT_ID, view_channel=False)
    for channel in (hidden, hidden.parent, unavailable):
        channel.faults.append(Fault("channel", code=10003))
    host.fake.gateway.guild_availability[unavailable.guild_id] = False
    await host.start_bot()
    assert [each.calls["channel"] for each in (archived, hidden, unavailable)] == [1, 0, 0]
    assert list_statuses(host) == ["open"] * 3
    assert DELETED_WARNING not in await get_reply_text(hidden_driver, "settings")


@pytest.mark.parametrize(
    "options", [{"status": 404}, {"status": 503}, {"code": 50001}], ids=["404", "503", "403"]
)
async def test_inconclusive_response_ends_no_game(host, options):
    await host.start_bot()
    _, thread = await start_game_in_thread(host)
    await host.bot.stop()
    thread.delete_channel()
    thread.faults.append(fault := Fault("channel", **options))
    await host.start_bot()
    assert (fault.count, list_statuses(host)) == (1, ["open"])
    host.advance_clock(minutes=1)
    await host.run_due_jobs()
    assert list_statuses(host) == ["open" if "code" in options else "ended"], "a 403 isn't retried"
