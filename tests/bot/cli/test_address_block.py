"""Discord blocks the host's address while the bot is running."""

import pytest

from tests.process.fake.faults import Fault
from tests.process.game_driver import GameDriver


@pytest.mark.parametrize(
    ("call", "retry_after", "seconds", "duration"),
    [
        ("acknowledge", 1800, 1800, "another 30 min"),
        ("send", 1800, 1800, "another 30 min"),
        ("send", 0, 600, "a while"),
    ],
)
async def test_block_during_play_is_logged_once_and_stops_calls(
    host, call, retry_after, seconds, duration
):
    bot = await host.start_bot()
    driver, other_driver = [await GameDriver.create_with_game(host) for _ in range(2)]
    driver.channel.post_chat()  # so that the move defers, and reposts the game message
    driver.inject_fault(Fault(call, blocked=True, retry_after=retry_after))
    await driver.play_move()
    call_count = host.fake.calls.total()
    for _ in range(2):
        await other_driver.play_move()
        host.advance_clock(seconds=seconds / 2 - 60)
        await host.run_due_jobs()
    assert host.fake.calls.total() == call_count
    [line] = bot.find_log_lines("has blocked")
    assert f"Discord has blocked this machine's address for {duration} " in line
    assert bot.find_log_lines("Error 1015") == []

    host.advance_clock(seconds=120)
    await host.run_due_jobs()
    await driver.assert_playable()
    await other_driver.assert_playable()
