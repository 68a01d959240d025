import asyncio

from tests.process.fake.faults import Fault
from tests.process.game_driver import GameDriver, parse_tile_count
from tests.process.host import wait_until
from tests.process.kills import CrashTest


async def test_sigkill_under_load_loses_no_move_and_games_finish(host):
    crash_test = CrashTest(host, seed=1)
    await crash_test.start_games()
    for _ in range(3):
        await crash_test.kill_and_restart()
    games, moves = await crash_test.finish_games()
    assert games >= len(crash_test.drivers)
    assert moves >= 14 * games


async def test_next_click_recovers_from_sigkill_at_each_turn_stage(host):
    bot, host.has_chat = await host.start_bot(), True
    unstored, unanswered, unposted, unrecorded, undeleted = [
        await GameDriver.create_with_game(host) for _ in range(5)
    ]
    hint_driver = await GameDriver.create_with_game(host, 1, mode="zen")
    await hint_driver.run_interaction(hint_driver.click_button("Hint"))
    unset_event, labels = asyncio.Event(), {}
    for driver, call in ((unanswered, "acknowledge"), (unposted, "send"), (undeleted, "delete")):
        fault = driver.inject_fault(Fault(call, release_event=unset_event))
        await driver.click_button(
            labels.setdefault(driver, driver.choose_move_label(driver.game_message))
        )
        await wait_until(fault.triggered.is_set)
    delayed_fault = unrecorded.inject_fault(Fault("send", release_event=asyncio.Event()))
    await unrecorded.click_button()
    await wait_until(delayed_fault.triggered.is_set)

    assert bot.worker_pid
    with host.inject_fault("stuck database") as is_triggered:
        await unstored.click_button()
        await wait_until(is_triggered)
        await bot.kill_process()
    assert bot.child_processes == {}
    delayed_fault.release_event.set()
    await host.start_bot()

    assert (unstored.stored_tile_count, parse_tile_count(unstored.game_message)) == (1, 1)
    for driver in (unanswered, unposted):
        assert (driver.stored_tile_count, parse_tile_count(driver.game_message)) == (2, 1)
        stale = await driver.run_interaction(driver.click_button(labels[driver]))
        assert stale.ephemeral_text == "", "the same tap again is answered as the move"
        assert (driver.stored_tile_count, parse_tile_count(driver.game_message)) == (2, 2)
    for driver in (unstored, unanswered, unposted, unrecorded, undeleted):
        assert (await driver.play_move()).ephemeral_text == ""
        assert (
            parse_tile_count(driver.game_message)
            == driver.stored_tile_count
            == (2 if driver is unstored else 3)
        )
    assert len(unposted.game_messages) == len(unrecorded.game_messages) == 1
