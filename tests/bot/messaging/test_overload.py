"""Tests of overload handling, with limits lowered so that a few clicks reach them."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from bot.interactions.context import SLOW_NOTICE_SECONDS
from tests.process.error_texts import OVERLOADED_TEXT, SLOW_UPLOAD_TEXT, STALE_BUTTON_TEXT
from tests.process.fake.buckets import FAST_ROUTE_LIMITS
from tests.process.fake.faults import Fault
from tests.process.fake.ids import new_id
from tests.process.game_driver import GameDriver, parse_tile_count
from tests.process.host import WAIT_TIMEOUT, Host, wait_until

pytestmark = pytest.mark.asyncio(loop_scope="module")

HAS_CHAT = True

ROUTE_LIMITS = FAST_ROUTE_LIMITS

LIMITS = {
    "bot.bot.MAX_RUNNING_INTERACTIONS": 45,
    "bot.messaging.calls.CALL_TIMEOUT_SECONDS": WAIT_TIMEOUT,
    "bot.interactions.context.SYNC_TIMEOUT_SECONDS": WAIT_TIMEOUT,
    "bot.messaging.uploads.MAX_WAIT_SECONDS": WAIT_TIMEOUT,
    "bot.messaging.uploads.MIN_CONCURRENT_UPLOADS": 1,
    "bot.messaging.uploads.MAX_CONCURRENT_UPLOADS": 1,
    "bot.messaging.uploads.MAX_WAITING": 3,
}


@asynccontextmanager
async def occupy_upload_slot(host):
    driver = await GameDriver.create_with_game(host, 1)
    driver.force_deferral()
    upload = driver.inject_fault(Fault("edit", release_event=asyncio.Event()))
    click = await driver.click_button()
    await wait_until(upload.triggered.is_set)
    try:
        yield
    finally:
        upload.release_event.set()
        await host.bot.wait_for_outcome(click)


async def wait_for_slow_notice(host, click):
    await wait_until(lambda: click.acknowledged_after)
    other_driver = GameDriver(host)
    await other_driver.run_interaction(
        other_driver.invoke_command("games")
    )  # barrier: the click's upload is now queued
    host.advance_loop_clock(SLOW_NOTICE_SECONDS)
    await wait_until(lambda: SLOW_UPLOAD_TEXT in click.ephemeral_text)


async def test_full_upload_queue_rejects_clicks_in_one_call_and_recovers(shared_host):
    *queued, late_driver = [await GameDriver.create_with_game(shared_host) for _ in range(4)]
    new_driver = GameDriver(shared_host)
    async with occupy_upload_slot(shared_host):
        clicks = []
        for driver in queued:
            clicks.append(await driver.click_button())
            await wait_for_slow_notice(shared_host, clicks[-1])
        for event in (
            await late_driver.play_move(),
            await new_driver.run_interaction(new_driver.invoke_command("start")),
        ):
            assert (event.ephemeral_text, event.calls) == (
                OVERLOADED_TEXT,
                [("answer", False)],
            )
        assert late_driver.stored_tile_count == 1
        assert (
            shared_host.query_database(
                "SELECT 1 FROM games WHERE channel_id = ?", new_driver.channel.id
            )
            == []
        )
    await asyncio.gather(*map(shared_host.bot.wait_for_outcome, clicks))

    for driver in queued:
        assert [parse_tile_count(message) for message in driver.channel.public_messages] == [2]
        assert driver.channel.get_ephemeral_messages(driver.members[0]) == []
    assert sorted(queued, key=lambda driver: driver.game_message.id) == queued
    await late_driver.assert_playable()


async def test_clicks_over_interaction_limit_are_rejected_without_changes(shared_host):
    driver, late_driver = (
        await GameDriver.create_with_game(shared_host),
        await GameDriver.create_with_game(shared_host),
    )
    with shared_host.inject_fault("stuck database") as is_triggered:
        pending_clicks = [await driver.click_button()]
        await wait_until(is_triggered)
        pending_clicks += [await driver.click_button() for _ in range(44)]
        await wait_until(lambda: all(click.acknowledged_after for click in pending_clicks))
        rejected_event = await late_driver.play_move()
    assert (rejected_event.ephemeral_text, rejected_event.calls) == (
        OVERLOADED_TEXT,
        [("answer", False)],
    )
    await asyncio.gather(*map(shared_host.bot.wait_for_outcome, pending_clicks))
    assert (driver.stored_tile_count, late_driver.stored_tile_count) == (2, 1)
    await late_driver.assert_playable()


async def test_stale_clicks_during_hanging_edit_cause_no_extra_edit(shared_host):
    driver = await GameDriver.create_with_game(shared_host, 1)
    driver.force_deferral()
    hang_fault = driver.inject_fault(Fault("edit", release_event=asyncio.Event()))
    first = await driver.click_button()
    await wait_until(hang_fault.triggered.is_set)
    edits = driver.channel.calls["edit"]
    clicks = [await driver.click_button(member=new_id()) for _ in range(30)]
    await wait_until(lambda: all(click.acknowledged_after for click in clicks))
    assert "Seated" in (await driver.run_interaction(driver.click_button("More"))).ephemeral_text, (
        "reading doesn't wait"
    )
    hang_fault.release_event.set()
    await asyncio.gather(*map(shared_host.bot.wait_for_outcome, (first, *clicks)))
    assert {click.ephemeral_messages[-1].text for click in clicks} == {STALE_BUTTON_TEXT}
    assert driver.channel.calls["edit"] == edits
    assert [parse_tile_count(game_message) for game_message in driver.game_messages] == [2]


async def test_outdated_queued_image_is_not_sent(shared_host):
    driver, shown_tile_counts = await GameDriver.create_with_game(shared_host, 1), []
    driver.channel.on_message = lambda game_message: shown_tile_counts.append(
        parse_tile_count(game_message)
    )
    async with occupy_upload_slot(shared_host):
        events = [await driver.click_button()]
        await wait_for_slow_notice(shared_host, events[0])
        events.append(await driver.invoke_command("play", move="1"))
        await wait_until(lambda: driver.stored_tile_count == 3)
    await asyncio.gather(*map(shared_host.bot.wait_for_outcome, events))
    assert set(shown_tile_counts) == {3}


async def test_slow_upload_notice_keeps_clicked_page_for_reply(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    leaver = driver.members[0]  # leaving advances the turn, which reposts the message
    [more_menu] = (
        await driver.run_interaction(driver.click_button("More", leaver))
    ).ephemeral_messages
    async with occupy_upload_slot(shared_host):
        click = await driver.click_button("Leave", leaver, more_menu)
        await wait_for_slow_notice(shared_host, click)
    assert (await shared_host.bot.wait_for_outcome(click)).startswith("done")
    assert driver.channel.get_ephemeral_messages(leaver) == [more_menu]
    assert "You have left your seat" in more_menu.text


async def test_game_messages_use_follow_ups_near_global_rate_limit(shared_host):
    async with Host.open_host(shared_host.directory / "near the limit") as host:
        host.override_constants({"bot.messaging.rate_limiter.CALLS_PER_SECOND": 3})
        await host.start_bot()
        *drivers, other_driver = [
            await GameDriver.create_with_game(host, pace="slow") for _ in range(6)
        ]
        host.advance_clock(seconds=1)  # until those sends no longer count
        with host.inject_fault("stuck drawing"):
            clicks = [await driver.click_button() for driver in drivers]
            await wait_until(lambda: all(driver.stored_tile_count == 2 for driver in drivers))
            await other_driver.run_interaction(
                other_driver.invoke_command("games")
            )  # barrier: each update has chosen between a send and a follow-up
        await asyncio.gather(*map(host.bot.wait_for_outcome, clicks))
        assert sum(driver.game_message.reply_to is None for driver in drivers) == 3
        for driver in drivers:
            assert [parse_tile_count(game_message) for game_message in driver.game_messages] == [2]
            assert driver.channel.pings == driver.members[1:]
        host.advance_clock(seconds=1)
        await other_driver.play_move()
        assert other_driver.game_message.reply_to is None
