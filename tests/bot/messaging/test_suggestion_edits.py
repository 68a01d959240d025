"""Tests that move suggestions don't obstruct the current player, in a guild and in a group DM."""

import asyncio

import pytest

from bot.messaging.updater import SUGGESTION_EDIT_INTERVAL_SECONDS
from tests.process.fake.faults import ALWAYS, Fault
from tests.process.game_driver import (
    BLOSSOM_BUTTON_STYLE,
    GameDriver,
    get_move_buttons,
    parse_tile_count,
)
from tests.process.host import wait_until

pytestmark = pytest.mark.asyncio(loop_scope="module")

HAS_CHAT = True

EDIT = "edit"


@pytest.fixture(params=["server", "group DM"])
def start_game(request, shared_host):
    async def start_game(member_count):
        create_driver = GameDriver if request.param == "server" else GameDriver.create_in_dm
        return await create_driver(shared_host, member_count).start_game()

    return start_game


def get_spot_labels(driver):
    return [button["label"] for button in get_move_buttons(driver.game_message)]


async def test_suggestion_burst_is_coalesced_and_all_are_shown(shared_host, start_game):
    driver = await start_game(12)
    game_message, before = driver.game_message, driver.channel.calls.copy()
    clicks = [
        await driver.click_button(get_spot_labels(driver)[0], member)
        for member in driver.members[1:]
    ]
    await wait_until(lambda: count_stored_suggestions(driver) == 11)
    shared_host.advance_loop_clock(SUGGESTION_EDIT_INTERVAL_SECONDS)
    await asyncio.gather(*map(shared_host.bot.wait_for_outcome, clicks))
    new_calls = driver.channel.calls - before
    assert new_calls.keys() <= {"acknowledge", "update", EDIT}
    assert new_calls["update"] + new_calls[EDIT] <= 5
    assert driver.channel.public_messages == [game_message]
    assert game_message.text.splitlines()[-1].count(",") == 10


async def test_current_player_move_waits_for_one_suggestion_edit(shared_host, start_game):
    driver = await start_game(4)
    while len(get_spot_labels(driver)) < 2:
        driver = await start_game(4)
    current_player, *others = driver.members
    driver.force_deferral()
    edit_fault = driver.inject_fault(Fault(EDIT, release_event=asyncio.Event()))
    before = driver.channel.calls[EDIT]
    clicks = [await driver.click_button(get_spot_labels(driver)[0], member) for member in others]
    await edit_fault.triggered.wait()
    await wait_until(lambda: count_stored_suggestions(driver) == 3)
    clicks.append(await driver.click_button(get_spot_labels(driver)[1], current_player))
    await wait_until(lambda: driver.stored_tile_count == 2)
    edit_fault.release_event.set()
    await shared_host.bot.wait_for_outcome(clicks[-1])
    shared_host.advance_loop_clock(SUGGESTION_EDIT_INTERVAL_SECONDS)
    outcomes = await asyncio.gather(*map(shared_host.bot.wait_for_outcome, clicks))
    assert all(outcome.startswith("done") for outcome in outcomes)
    assert driver.channel.calls[EDIT] - before == 1
    [game_message] = driver.channel.public_messages
    assert (
        parse_tile_count(game_message) == 2
        and "👉" not in game_message.text
        and "pointed" not in game_message.text
    )


async def test_late_suggestion_edit_does_not_overwrite_newer_message(shared_host, start_game):
    driver = await start_game(2)
    while not (
        blossom_buttons := [
            b for b in get_move_buttons(driver.game_message) if b["style"] == BLOSSOM_BUTTON_STYLE
        ]
    ):
        await driver.play_turn()
    current_player, old = driver.get_current_player(driver.game_message), driver.game_message
    [other] = set(driver.members) - {current_player}
    driver.force_deferral()
    delayed_fault = driver.inject_fault(
        Fault(EDIT, 2, release_event=asyncio.Event(), disconnects_early=True)
    )  # both attempts
    await driver.run_interaction(driver.click_button("1", other))
    await driver.run_interaction(
        driver.click_button(blossom_buttons[0]["label"], current_player)
    )  # which would edit the same message
    delayed_fault.release_event.set()
    assert driver.channel.public_messages == [driver.game_message] != [old]
    assert "choose a blossom" in driver.game_message.text
    await driver.assert_playable()


async def test_failed_suggestion_edit_is_silent_and_shown_at_next_change(start_game):
    driver = await start_game(3)
    driver.force_deferral()
    edit_fault = driver.inject_fault(Fault(EDIT, ALWAYS, code=50013))
    game_message = driver.game_message
    assert (
        await driver.run_interaction(driver.click_button("1", driver.members[1]))
    ).new_messages == []
    assert driver.channel.public_messages == [game_message] and "👉" not in game_message.text
    driver.channel.faults.remove(edit_fault)
    await driver.click_more_item("Leave", driver.members[2])
    assert "👉 1:" in driver.game_message.text


def count_stored_suggestions(driver):
    sql = "SELECT json_array_length(pointers) FROM games WHERE channel_id = ?"
    return driver.host.query_database(sql, driver.channel.id)[0][0]
