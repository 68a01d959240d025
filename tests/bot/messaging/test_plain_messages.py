"""Tests of the fallbacks and retries for a game message that Discord rejects."""

import pytest

from tests.process.error_texts import SEND_FAILED_TEXT
from tests.process.fake.faults import ALWAYS, Fault
from tests.process.fake.ids import new_id
from tests.process.game_driver import GameDriver, parse_tile_count
from tests.process.host import wait_until

pytestmark = pytest.mark.asyncio(loop_scope="module")

LIMITS = {
    "gentle_rain.sessions.repository.RETRY_MINUTES": 8,  # so a post is tried again after 2, 4 and 8
}


async def test_sync_repairs_failed_join_edit_and_keeps_buttons(shared_host):
    driver = await GameDriver.create_with_game(shared_host, 1)
    game_message, first_button = driver.game_message, driver.game_message.buttons["1"]
    driver.inject_fault(Fault("edit", drop=True, times=2))
    await driver.run_interaction(driver.click_button("Join", newcomer := new_id()))
    assert "joined" not in game_message.text
    await driver.run_interaction(driver.click_button("More", newcomer))
    assert "joined" in game_message.text and game_message.buttons["1"] == first_button
    await driver.assert_playable()


async def test_rejected_edit_reposts_before_falling_back_to_text(shared_host):
    driver = await GameDriver.create_with_game(shared_host, 1)
    old, error_count = (
        driver.game_message,
        len(shared_host.bot.find_log_lines("falling back to text")),
    )
    driver.force_deferral()
    driver.inject_fault(Fault("edit", ALWAYS, code=50035))
    await driver.play_move()
    assert (
        driver.channel.public_messages == [driver.game_message] != [old]
        and driver.game_message.files
    )
    assert len(shared_host.bot.find_log_lines("falling back to text")) == error_count

    for call in ("send", "post"):
        driver.inject_fault(Fault(call, code=50035))
    await driver.play_move()
    assert (driver.game_message.files, parse_tile_count(driver.game_message)) == ({}, 3)
    [line] = shared_host.bot.find_log_lines("falling back to text")[error_count:]
    assert "ERROR" in line


async def test_text_fallback_fits_content_limit_for_whole_game(shared_host):
    driver, lengths = GameDriver(shared_host, 3), []
    driver.channel.size_limit = 1000
    driver.channel.on_message = lambda game_message: lengths.append(len(game_message.content))
    await driver.start_game()
    await driver.finish_game()
    assert 1000 < max(lengths) <= 2000


async def advance_minutes_until(host, condition, max_minutes):
    """Advance the clock by a minute at a time, up to `max_minutes`, and return `condition()`."""
    for _ in range(max_minutes):
        retry_minutes = host.query_database("SELECT sum(retry_minutes) FROM games")
        if condition() or retry_minutes == [(0,)]:
            break
        host.advance_clock(seconds=61)
        await wait_until(
            lambda retry_minutes=retry_minutes: (
                host.query_database("SELECT sum(retry_minutes) FROM games") != retry_minutes
            )
        )
    return condition()


async def test_failed_turn_post_is_retried_without_click(shared_host):
    driver = await GameDriver.create_with_game(shared_host, pace="slow")
    for call in ("send", "post"):
        driver.inject_fault(Fault(call, ALWAYS, drop=True))
    assert (await driver.play_move()).ephemeral_text == SEND_FAILED_TEXT
    driver.channel.faults.clear()
    assert await advance_minutes_until(
        shared_host, lambda: driver.channel.pings == driver.members[1:], 20
    )
    await wait_until(
        lambda: [parse_tile_count(game_message) for game_message in driver.game_messages] == [2]
    )


async def test_failed_reminder_retries_are_bounded(shared_host):
    recovering_driver, failing_driver = GameDriver(shared_host), GameDriver(shared_host)
    for driver, times in ((recovering_driver, 2), (failing_driver, ALWAYS)):
        await driver.start_game(pace="slow")
        await driver.play_move()
        driver.inject_fault(Fault("send", times, drop=True))
    [send_fault] = failing_driver.channel.faults
    shared_host.advance_clock(hours=12, minutes=1)
    await wait_until(lambda: send_fault.count >= 2)
    await advance_minutes_until(shared_host, lambda: False, 10)
    assert recovering_driver.channel.pings == [recovering_driver.members[1]] * 2
    assert 2 < send_fault.count <= 2 * 4, "each try is two calls"
    assert shared_host.query_database("SELECT sum(retry_minutes) FROM games") == [(0,)]


async def test_edit_does_not_cancel_failed_reminder_retry(shared_host):
    driver = GameDriver(shared_host)
    await driver.start_game(pace="slow")
    await driver.play_move()
    send_fault = driver.inject_fault(Fault("send", ALWAYS, drop=True))
    shared_host.advance_clock(hours=12, minutes=1)
    await wait_until(lambda: send_fault.count >= 2)
    await driver.run_interaction(driver.click_button("Join", new_id()))
    assert "joined" in driver.game_message.text
    driver.channel.faults.clear()
    await advance_minutes_until(shared_host, lambda: False, 10)
    await wait_until(lambda: driver.channel.pings == [driver.members[1]] * 2)
