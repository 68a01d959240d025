"""A connection reset with the error number of macOS or Windows, after Discord took the request."""

import pytest

from tests.process.fake.faults import Fault
from tests.process.game_driver import GameDriver, parse_tile_count


@pytest.mark.parametrize("error_number", ["54", "10054"], ids=["macOS", "Windows"])
async def test_reset_after_followup_leaves_one_game_message(host, error_number):
    await host.start_bot(FAKE_RESET_ERRNO=error_number)
    driver = GameDriver.create_in_dm(host, 3)
    await driver.start_game()
    fault = driver.inject_fault(Fault("post", drop=True, takes_effect=True))
    await driver.play_move()
    assert fault.count == 1
    await driver.play_move()
    assert [parse_tile_count(message) for message in driver.game_messages] == [
        driver.stored_tile_count
    ]


async def test_reset_after_deferral_still_plays_the_move(host):
    await host.start_bot(FAKE_RESET_ERRNO="54")
    driver = await GameDriver.create_with_game(host)
    driver.inject_fault(Fault("acknowledge", drop=True, takes_effect=True))
    await driver.play_move()
    assert driver.stored_tile_count == 2
