"""Settings and the daily post against the fake Discord: permissions, pings, DMs and crashes."""

import asyncio

import pytest

from tests.process.fake.buckets import FAST_ROUTE_LIMITS
from tests.process.fake.faults import Fault
from tests.process.fake.ids import BOT_ID, new_id
from tests.process.game_driver import GameDriver, run_interactions
from tests.process.host import wait_until
from tests.process.scenarios import create_manager_driver

module_loop = pytest.mark.asyncio(loop_scope="module")

ROUTE_LIMITS = FAST_ROUTE_LIMITS
POSTED_LAKES_SQL = "SELECT 1 FROM mornings WHERE posted_at NOT NULL AND lake_due_at IS NULL"


async def invoke_settings(driver, **options):
    return (
        await driver.run_interaction(driver.invoke_command("settings", **options))
    ).ephemeral_text


async def configure_daily_post(driver, channel=None, **options):
    options |= {"daily_channel": channel or driver.channel, "daily_hour": 0}
    [settings_page] = (
        await driver.run_interaction(driver.invoke_command("settings", **options))
    ).ephemeral_messages
    if "Post now" in settings_page.buttons:
        await driver.run_interaction(
            driver.click_button("Post now", driver.members[0], settings_page)
        )
    return settings_page.text


async def wait_for_post_and_lake(channel):
    await wait_until(lambda: len(channel.public_messages) > 1)
    post, lake = channel.public_messages
    assert "Play today's lake" in post.buttons and "Join" in lake.buttons
    return post, lake


@module_loop
async def test_daily_post_pings_only_role_and_has_content(shared_host):
    driver, silent = create_manager_driver(shared_host), create_manager_driver(shared_host)
    role = driver.channel.guild.add_role()
    assert "⚠️" not in await configure_daily_post(driver, daily_role=role)
    await configure_daily_post(silent)
    await wait_until(lambda: driver.channel.public_messages and silent.channel.public_messages)
    [ping] = driver.channel.notifications
    assert (ping.users, ping.roles, ping.everyone) == ([], [role.id], False)
    assert "Today's lake is ready" in ping.content
    assert ping.message.files
    assert "Play today's lake" in ping.message.buttons
    assert silent.channel.notifications == []


@module_loop
@pytest.mark.parametrize("threads", [False, True])
async def test_concurrent_gather_clicks_share_one_session(shared_host, threads):
    driver = create_manager_driver(shared_host)
    await configure_daily_post(driver, threads=threads)
    post, _ = await wait_for_post_and_lake(driver.channel)
    await run_interactions(
        shared_host,
        [shared_host.fake.click_button(post, new_id(), "rain:gather") for _ in range(3)],
    )
    seats = """SELECT count(*) FROM games JOIN seats ON game_id = games.id
               WHERE community_id = ? GROUP BY game_id"""
    assert shared_host.query_database(seats, driver.channel.guild_id) == [(3,)]


@module_loop
async def test_daily_post_setup_names_missing_permissions(shared_host):
    driver = create_manager_driver(shared_host)
    role = driver.channel.guild.add_role(mentionable=False)
    news = shared_host.fake.add_channel(driver.channel.guild_id)
    news.set_permissions(BOT_ID, attach_files=False)
    reply_text = await configure_daily_post(driver, news, daily_role=role)
    assert f"in <#{news.id}>, give the bot: **Attach Files**" in reply_text
    assert f"can't ping <@&{role.id}>" in reply_text
    post, _ = await wait_for_post_and_lake(news)
    assert (post.files, list(post.buttons)) == ({}, ["Play today's lake", "Our pond"])


@module_loop
async def test_channel_deletion_stops_daily_post_and_clears_games_channel(shared_host):
    driver = create_manager_driver(shared_host)
    games = shared_host.fake.add_channel(driver.channel.guild_id)
    await invoke_settings(driver, channel=games, daily_channel=games)
    games.delete_channel()
    await wait_until(
        lambda: shared_host.query_database("SELECT 1 FROM mornings WHERE stop = 'channel gone'")
    )
    assert "stopped: its channel is gone" in await invoke_settings(driver)
    assert "stopped" not in await invoke_settings(driver, daily_channel=driver.channel)
    assert "Games channel: **Any channel**" in await invoke_settings(driver)


@module_loop
async def test_unsupported_settings_are_rejected_in_dm_or_without_bot(shared_host):
    group_dm = GameDriver.create_in_dm(shared_host, 2)
    reply_text = await invoke_settings(group_dm, timezone="Oslo", patience="2h")
    assert "**Europe/Oslo**" in reply_text
    assert "**2 hours**" in reply_text
    assert not any(word in reply_text for word in ("Threads", "Morning", "channel"))
    assert "That is for servers" in await invoke_settings(group_dm, threads=True)
    assert "Patience" not in await invoke_settings(GameDriver.create_in_dm(shared_host, 1))

    driver = create_manager_driver(shared_host, bot=False)
    assert "needs the bot itself" in await configure_daily_post(driver)
    assert f"<#{driver.channel.id}>" in await invoke_settings(driver, channel=driver.channel)


@module_loop
async def test_timezone_option_is_autocompleted(shared_host):
    driver = create_manager_driver(shared_host)
    event = await shared_host.fake.request_autocomplete(
        driver.channel, 1, "settings", timezone="osl"
    )
    assert [choice["value"] for choice in await wait_until(lambda: event.choices)] == [
        "Europe/Oslo"
    ]


async def test_daily_post_is_sent_once_despite_kill_lost_response_or_denial(host):
    await host.start_bot()
    killed, unanswered, locked, removed = drivers = [create_manager_driver(host) for _ in range(4)]
    locked.channel.set_permissions(BOT_ID, send_messages=False)
    removed.channel.set_permissions(BOT_ID, send_messages=False)
    assert "**Send Messages**" in await configure_daily_post(locked)
    await configure_daily_post(removed)
    unanswered.inject_fault(Fault("send", status=503, takes_effect=True))
    await configure_daily_post(unanswered)
    await wait_until(lambda: len(host.query_database("SELECT 1 FROM mornings WHERE failures")) == 3)
    in_flight = killed.inject_fault(Fault("send", release_event=asyncio.Event()))
    await configure_daily_post(killed)
    await wait_until(in_flight.triggered.is_set)
    await host.bot.kill_process()
    in_flight.release_event.set()
    await wait_until(lambda: killed.channel.public_messages)
    locked.channel.set_permissions(BOT_ID, send_messages=True)
    removed.channel.delete_channel()

    host.advance_clock(seconds=61)
    await host.start_bot()
    await wait_until(
        lambda: len(host.query_database("SELECT 1 FROM mornings WHERE posted_day NOT NULL")) == 3
    )
    await wait_until(
        lambda: host.query_database("SELECT 1 FROM mornings WHERE stop = 'channel gone'")
    )
    await wait_until(lambda: len(host.query_database(POSTED_LAKES_SQL)) == 3)
    assert [len(driver.channel.public_messages) for driver in drivers] == [2, 2, 2, 0]


@pytest.mark.parametrize("fault", ["kill", "lost response", "server error"])
async def test_morning_lake_is_posted_once_despite_fault(host, fault):
    await host.start_bot()
    driver, release_event = create_manager_driver(host), asyncio.Event()
    lake_fault = {
        "kill": Fault("send", release_event=release_event),
        "lost response": Fault("send", status=503, takes_effect=True),
        "server error": Fault("send", status=503),
    }[fault]

    def inject_fault_after_post(message):
        if "Play today's lake" in message.buttons:
            driver.inject_fault(lake_fault)

    driver.channel.on_message = inject_fault_after_post
    await configure_daily_post(driver)
    await wait_until(lake_fault.triggered.is_set)
    if fault == "kill":
        await host.bot.kill_process()
        release_event.set()
        await wait_for_post_and_lake(driver.channel)
        host.advance_clock(seconds=61)
        await host.start_bot()
    else:
        await wait_until(lambda: host.bot.find_log_lines("game message update failed"))
        host.advance_clock(seconds=61)
    await wait_until(lambda: host.query_database(POSTED_LAKES_SQL))
    _, lake = await wait_for_post_and_lake(driver.channel)
    assert host.query_database("SELECT message_id FROM games") == [(lake.id,)]


async def test_daily_post_is_retried_while_its_channel_is_missing_from_the_cache(host):
    await host.start_bot()
    driver = create_manager_driver(host)
    channel = driver.channel
    channel.set_permissions(BOT_ID, send_messages=False)
    await configure_daily_post(driver)
    await wait_until(lambda: host.query_database("SELECT 1 FROM mornings WHERE failures = 1"))
    await host.bot.stop()
    channel.set_permissions(BOT_ID, send_messages=True)
    del channel.guild.channels[channel.id]
    channel.faults.append(Fault("channel", code=50001))
    host.advance_clock(seconds=61)
    await host.start_bot()
    await wait_until(
        lambda: host.query_database("SELECT 1 FROM mornings WHERE failures > 1 OR stop NOT NULL")
    )
    assert host.query_database("SELECT stop FROM mornings") == [(None,)]

    await host.bot.stop()
    channel.guild.channels[channel.id] = channel
    host.advance_clock(minutes=5)
    await host.start_bot()
    post, _ = await wait_for_post_and_lake(channel)
    assert "Play today's lake" in post.buttons


async def test_daily_post_waits_for_running_interaction(host):
    host.override_constants({"bot.cogs.daily_post.MAX_YIELD_SECONDS": 3600})
    await host.start_bot()
    manager, player = create_manager_driver(host), GameDriver(host)
    fault = player.inject_fault(Fault("send", release_event=asyncio.Event()))
    start_event = await player.invoke_command("start")
    await wait_until(fault.triggered.is_set)
    await configure_daily_post(manager)
    claimed_sql = "SELECT 1 FROM mornings WHERE due_at > (unixepoch() + 5) * 1000"
    await wait_until(lambda: host.query_database(claimed_sql))
    # The worker runs one job at a time, so a post that didn't wait is drawn before this par.
    await (await GameDriver.create_with_game(host)).skip_to_game_over()
    await wait_until(lambda: host.query_database("SELECT 1 FROM results WHERE par NOT NULL"))
    await manager.run_interaction(manager.invoke_command("pond"))
    assert manager.channel.public_messages == []

    fault.release_event.set()
    await host.bot.wait_for_outcome(start_event)
    await wait_for_post_and_lake(manager.channel)
