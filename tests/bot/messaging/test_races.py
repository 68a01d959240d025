"""Tests of concurrent interactions, blocked threads, storage faults and external readers."""

import asyncio
import os
import resource
import signal
import sqlite3
from contextlib import closing, contextmanager

import pytest

from bot.runtime.cooldowns import USES_PER_WINDOW
from tests.process.error_texts import STORAGE_ERROR_TEXT, TIMEOUT_TEXT
from tests.process.fake.buckets import FAST_ROUTE_LIMITS
from tests.process.fake.faults import Fault
from tests.process.game_driver import GameDriver, has_link_to, parse_tile_count, run_interactions
from tests.process.host import wait_until

pytestmark = pytest.mark.asyncio(loop_scope="module")

HAS_CHAT = True

ROUTE_LIMITS = FAST_ROUTE_LIMITS
LIMITS = {"gentle_rain.database.connection.BUSY_TIMEOUT_SECONDS": 0.1}


@pytest.mark.parametrize("options", [{"who": "anyone"}, {}, {"who": "solo"}], ids=str)
async def test_concurrent_clicks_store_one_move_without_errors(shared_host, options):
    driver = await GameDriver.create_with_game(
        shared_host, 20 if "anyone" in options.values() else 2, **options
    )
    clickers = driver.members if len(driver.members) == 20 else driver.members[:1] * 20
    events = await run_interactions(
        shared_host, [driver.click_button("1", member) for member in clickers]
    )
    assert driver.stored_tile_count == 2
    assert [parse_tile_count(game_message) for game_message in driver.game_messages] == [2]
    stale_count = len(set(clickers)) - 1  # the mover's duplicate clicks are treated as the move
    assert sum(has_link_to(event, driver.game_message) for event in events) == stale_count
    assert sum(bool(event.ephemeral_text) for event in events) == stale_count


async def test_concurrent_starts_create_one_game_and_link_to_it(shared_host):
    driver = GameDriver(shared_host)
    events = await run_interactions(
        shared_host, [driver.invoke_command("start", m) for m in driver.members]
    )
    assert (
        len(
            shared_host.query_database(
                "SELECT id FROM games WHERE channel_id = ?", driver.channel.id
            )
        )
        == 1
    )
    [game_message] = driver.game_messages
    assert sum(has_link_to(event, game_message) for event in events) == 1


async def test_game_message_posted_by_second_start_is_not_reposted(shared_host):
    driver = GameDriver(shared_host)
    response_fault = driver.inject_fault(Fault("edit", release_event=asyncio.Event()))
    first = await driver.invoke_command("start", driver.members[0])
    await wait_until(response_fault.triggered.is_set)
    second = await driver.run_interaction(driver.invoke_command("start", driver.members[1]))
    response_fault.release_event.set()
    await shared_host.bot.wait_for_outcome(first)
    [game_message] = driver.game_messages
    assert has_link_to(second, game_message) and game_message.files


async def test_move_during_slow_post_is_posted_in_order(shared_host):
    driver = await GameDriver.create_with_game(shared_host, pace="slow")
    delayed_fault = driver.inject_fault(Fault("send", release_event=asyncio.Event()))
    click = await driver.click_button()
    await wait_until(delayed_fault.triggered.is_set)
    typed = await driver.invoke_command("play", driver.members[1], move="1")
    await wait_until(lambda: typed.acknowledged_after)
    await (
        await GameDriver.create_with_game(shared_host)
    ).assert_playable()  # time enough to overtake, if it could
    delayed_fault.release_event.set()
    await asyncio.gather(*map(shared_host.bot.wait_for_outcome, (click, typed)))
    assert (
        [parse_tile_count(game_message) for game_message in driver.game_messages]
        == [driver.stored_tile_count]
        == [3]
    )
    assert driver.channel.pings == driver.members[::-1]


@pytest.mark.parametrize("fault_name", ["stuck drawing", "stuck database"])
async def test_blocked_thread_does_not_delay_defers_or_heartbeats(shared_host, fault_name):
    drivers = [await GameDriver.create_with_game(shared_host) for _ in range(5)]
    gateway = shared_host.fake.gateway
    with shared_host.inject_fault(fault_name) as is_triggered:
        events = [await driver.click_button() for driver in drivers[:3]]
        await wait_until(is_triggered)
        events += [await driver.click_button() for driver in drivers[3:]]
        await wait_until(lambda: all(event.acknowledged_after for event in events))
        heartbeat_count = gateway.heartbeats
        await wait_until(lambda: gateway.heartbeats >= heartbeat_count + 2)
        assert [parse_tile_count(driver.game_message) for driver in drivers] == [1] * 5
    await asyncio.gather(*map(shared_host.bot.wait_for_outcome, events))
    assert [parse_tile_count(driver.game_message) for driver in drivers] == [2] * 5


@contextmanager
def simulate_full_disk(host):
    """Make every file write of the bot fail, by setting RLIMIT_FSIZE to 0."""
    before = resource.prlimit(host.bot.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(host.bot.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.prlimit(host.bot.pid, resource.RLIMIT_FSIZE, before)


def simulate_read_only_disk(host):
    return host.inject_fault("read-only disk")


@contextmanager
def hold_write_lock(host):
    with closing(sqlite3.connect(host.database, timeout=30)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize("fault", [simulate_full_disk, simulate_read_only_disk, hold_write_lock])
async def test_storage_error_rejects_move_and_play_resumes(shared_host, fault):
    driver, new_driver = await GameDriver.create_with_game(shared_host), GameDriver(shared_host)
    with fault(shared_host):
        assert (await driver.play_move()).ephemeral_text == STORAGE_ERROR_TEXT
        assert (
            await new_driver.run_interaction(new_driver.invoke_command("start"))
        ).ephemeral_text == STORAGE_ERROR_TEXT
        assert "In hand" in (await driver.click_more_item("Describe")).ephemeral_text
    assert (
        driver.stored_tile_count,
        parse_tile_count(driver.game_message),
        new_driver.game_messages,
    ) == (1, 1, [])
    await driver.assert_playable()
    assert shared_host.query_database("PRAGMA integrity_check") == [("ok",)]


async def test_full_disk_between_move_and_post_loses_nothing(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    post = driver.inject_fault(Fault("send", release_event=asyncio.Event()))
    click = await driver.click_button()
    await wait_until(post.triggered.is_set)
    with simulate_full_disk(shared_host):
        post.release_event.set()
        await shared_host.bot.wait_for_outcome(click)
    assert shared_host.bot.find_log_lines("message state not saved")
    assert (await driver.play_move()).ephemeral_text == ""
    assert [parse_tile_count(game_message) for game_message in driver.game_messages] == [3]


async def test_play_continues_during_external_read_transaction(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    with closing(sqlite3.connect(shared_host.database)) as reader:
        reader.execute("BEGIN")
        before = reader.execute("SELECT count(*) FROM moves").fetchall()
        await driver.assert_playable()
        await driver.assert_playable()
        assert reader.execute("SELECT count(*) FROM moves").fetchall() == before


async def test_cooldown_limits_one_member_while_other_channel_plays(shared_host):
    spam_driver, other_driver = (
        await GameDriver.create_with_game(shared_host, 1, mode="zen"),
        await GameDriver.create_with_game(shared_host),
    )
    await spam_driver.skip_to_game_over()
    limited_commands = ("replay", "stats", "start", "show", "hint")
    play_task = asyncio.create_task(other_driver.finish_game())
    for name in limited_commands:
        member = spam_driver.members[0] + 1  # a member with no recorded uses
        events = await run_interactions(
            shared_host, [spam_driver.invoke_command(name, member) for _ in range(40)]
        )
        cooldown_count = sum("That was a little fast" in event.ephemeral_text for event in events)
        assert cooldown_count == 40 - USES_PER_WINDOW[name], name
    await play_task
    assert parse_tile_count(other_driver.game_message) == other_driver.stored_tile_count >= 15
    await spam_driver.run_interaction(spam_driver.click_button(member=member))
    assert spam_driver.stored_tile_count == 2  # moves have no cooldown


async def test_worker_death_fails_only_running_job(shared_host):
    driver, finished = (
        await GameDriver.create_with_game(shared_host, 1, mode="zen"),
        await GameDriver.create_with_game(shared_host, 1),
    )
    await finished.skip_to_game_over()
    await wait_until(
        lambda: (
            not shared_host.query_database("SELECT 1 FROM results WHERE par_due AND par IS NULL")
        )
    )
    worker = shared_host.bot.worker_pid
    os.kill(worker, signal.SIGSTOP)
    hint = await driver.click_button("Hint")
    await wait_until(lambda: hint.acknowledged_after)
    await driver.click_more_item("Describe")
    replay = await finished.invoke_command("replay")
    await wait_until(lambda: replay.ephemeral_text)
    await driver.assert_playable()
    os.kill(worker, signal.SIGKILL)

    await asyncio.gather(*map(shared_host.bot.wait_for_outcome, (hint, replay)))
    assert hint.ephemeral_text == TIMEOUT_TEXT
    assert len(replay.ephemeral_messages[-1].files) == 2


async def test_idle_worker_death_fails_no_job(shared_host):
    driver = await GameDriver.create_with_game(shared_host, 1, mode="zen")
    hint_text = (await driver.run_interaction(driver.click_button("Hint"))).ephemeral_text
    worker = shared_host.bot.worker_pid
    os.kill(worker, signal.SIGKILL)
    await wait_until(lambda: not os.path.exists(f"/proc/{worker}"))  # noqa: PTH110
    assert (
        (await driver.run_interaction(driver.click_button("Hint"))).ephemeral_text
        == hint_text
        != TIMEOUT_TEXT
    )
