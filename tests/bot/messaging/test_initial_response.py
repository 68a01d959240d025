"""Tests that moves and pages are answered in the initial response, and of when they are not."""

import asyncio

import pytest

from bot.messaging.initial_response import AUTO_DEFER_SECONDS, RESPONSE_TIMEOUT_SECONDS
from bot.messaging.uploads import MIN_CONCURRENT_UPLOADS
from tests.process.fake.faults import ALWAYS, Fault
from tests.process.game_driver import GameDriver, parse_tile_count, run_interactions
from tests.process.host import WAIT_TIMEOUT, wait_until

pytestmark = pytest.mark.asyncio(loop_scope="module")

SCALE = 3
LIMITS = {
    # So that a busy machine causes no deferral.
    "bot.messaging.initial_response.AUTO_DEFER_SECONDS": SCALE * AUTO_DEFER_SECONDS,
    "bot.messaging.initial_response.RESPONSE_TIMEOUT_SECONDS": SCALE * RESPONSE_TIMEOUT_SECONDS,
    "bot.messaging.uploads.SLOW_TRANSFER_SECONDS": WAIT_TIMEOUT,
    "bot.interactions.dispatch.MAX_AUTO_DEFER_INTERACTIONS": 10,
}
UPDATE, ANSWER, DEFERRAL, EDIT = (
    ("update", True),
    ("answer", False),
    ("acknowledge", False),
    ("edit", True),
)


def get_shown_tile_counts(driver):
    return [parse_tile_count(game_message) for game_message in driver.game_messages]


async def create_game(host, member_count=2):
    driver = await GameDriver.create_with_game(host, member_count)
    driver.channel.calls.clear()
    return driver


@pytest.mark.parametrize("member_count", [1, 2])
async def test_move_takes_one_call(shared_host, member_count):
    driver = await create_game(shared_host, member_count)
    game_message = driver.game_message
    assert (await driver.play_move()).calls == [UPDATE]
    assert "edit" not in driver.channel.calls and "send" not in driver.channel.calls
    assert driver.game_messages == [game_message] and get_shown_tile_counts(driver) == [2]


async def test_suggestion_takes_one_call_and_keeps_picture(shared_host):
    driver = await create_game(shared_host)
    files = dict(driver.game_message.files)
    event = await driver.run_interaction(driver.click_button("1", driver.members[1]))
    assert event.calls == [("update", False)]
    assert "👉 1" in driver.game_message.buttons and driver.game_message.files == files


@pytest.mark.parametrize(
    "name", ["help", "games", "leaderboard", "stats", "privacy", "preferences", "settings", "play"]
)
async def test_page_command_takes_one_call(shared_host, name):
    driver = await create_game(shared_host, 1)
    event = await driver.run_interaction(driver.invoke_command(name))
    assert [call for call, _ in event.calls] == ["answer"] and event.ephemeral_text


async def test_page_buttons_take_one_call_and_page_can_be_deleted(shared_host):
    driver = await create_game(shared_host, 1)
    more = await driver.run_interaction(driver.click_button("More"))
    [page] = more.ephemeral_messages
    assert more.calls == [ANSWER]
    describe = await driver.run_interaction(driver.click_button("Describe", None, page))
    assert describe.calls == [("update", False)] and "In hand" in page.text
    await driver.play_move()
    assert driver.channel.get_ephemeral_messages(driver.members[0]) == []
    assert get_shown_tile_counts(driver) == [2]


@pytest.mark.parametrize(
    ("name", "options"), [("start", {}), ("daily", {}), ("preferences", {"pings": False})]
)
async def test_command_that_changes_state_runs_only_after_deferral(shared_host, name, options):
    driver = GameDriver(shared_host)
    driver.inject_fault(Fault("acknowledge", code=10062))
    event = await driver.invoke_command(name, **options)
    assert (await shared_host.bot.wait_for_outcome(event)).startswith("unacknowledged")
    assert driver.channel.calls == {"acknowledge": 1}
    sql = "SELECT 1 FROM identities WHERE user_id = ?"
    assert shared_host.query_database(sql, driver.members[0]) == []


async def test_move_after_chat_is_deferred_during_drawing(shared_host):
    driver = await create_game(shared_host)
    driver.channel.post_chat()
    with shared_host.inject_fault("stuck drawing"):
        event = await driver.click_button()
        await wait_until(lambda: event.acknowledged_after)
    await shared_host.bot.wait_for_outcome(event)
    assert event.calls == [DEFERRAL, ("delete", False)]
    assert get_shown_tile_counts(driver) == [2]


async def test_tile_with_blossom_due_is_updated_in_place_despite_chat(shared_host):
    driver = await create_game(shared_host)
    while "choose a blossom" not in driver.game_message.text:
        if driver.is_game_over:
            driver = await create_game(shared_host)
        driver.channel.post_chat()
        event = await driver.play_move()
    assert event.calls == [UPDATE]


async def test_slow_handler_is_deferred_and_then_edits(shared_host):
    driver = await create_game(shared_host)
    with shared_host.inject_fault("stuck drawing") as is_triggered:
        event = await driver.click_button()
        await wait_until(is_triggered)
        shared_host.advance_loop_clock(SCALE * AUTO_DEFER_SECONDS)
        await wait_until(lambda: event.acknowledged_after)
    await shared_host.bot.wait_for_outcome(event)
    assert event.calls == [DEFERRAL, EDIT] and get_shown_tile_counts(driver) == [2]


async def test_slow_upload_is_aborted_for_deferral_and_cannot_overwrite_next_move(shared_host):
    driver = await create_game(shared_host)
    upload = driver.inject_fault(Fault("update", release_event=asyncio.Event()))
    event = await driver.click_button()
    await wait_until(upload.triggered.is_set)
    shared_host.advance_loop_clock(SCALE * RESPONSE_TIMEOUT_SECONDS)
    await shared_host.bot.wait_for_outcome(event)
    assert event.calls == [DEFERRAL, EDIT]
    await driver.play_move()
    upload.release_event.set()
    await wait_until(lambda: driver.channel.error_counts)
    assert driver.channel.error_counts == {40060: 1} and get_shown_tile_counts(driver) == [3]


async def test_move_is_deferred_while_uploads_are_congested(shared_host):
    driver, *others = [await create_game(shared_host, 1) for _ in range(MIN_CONCURRENT_UPLOADS + 1)]
    release_event = asyncio.Event()
    uploads = [each.inject_fault(Fault("update", release_event=release_event)) for each in others]
    events = [await each.click_button() for each in others]
    await wait_until(lambda: all(upload.triggered.is_set() for upload in uploads))
    event = await driver.click_button()
    await wait_until(lambda: event.acknowledged_after)
    release_event.set()
    await asyncio.gather(*map(shared_host.bot.wait_for_outcome, (event, *events)))
    assert event.calls == [DEFERRAL, EDIT]
    assert (await driver.play_move()).calls == [UPDATE]


async def test_burst_is_deferred_before_its_handlers_run(shared_host):
    driver = await create_game(shared_host, 1)
    with shared_host.inject_fault("stuck database"):
        events = [await driver.click_button("1") for _ in range(15)]
        await wait_until(lambda: all(event.acknowledged_after for event in events[10:]))
    await asyncio.gather(*map(shared_host.bot.wait_for_outcome, events))
    assert get_shown_tile_counts(driver) == [driver.stored_tile_count] == [2]


async def test_double_click_makes_one_move_and_acknowledges_both(shared_host):
    driver = await create_game(shared_host)
    clicks = [driver.click_button("1", driver.members[0]) for _ in range(2)]
    events = await run_interactions(shared_host, clicks)
    assert sorted(event.calls for event in events) == [[DEFERRAL], [UPDATE]]
    assert get_shown_tile_counts(driver) == [driver.stored_tile_count] == [2]


@pytest.mark.parametrize("variant", ["clicked", "clicked after chat", "typed"])
async def test_superseded_move_sends_nothing_and_next_click_shows_it(shared_host, variant):
    driver = await create_game(shared_host)
    if variant == "clicked after chat":
        driver.channel.post_chat()
    driver.inject_fault(Fault("acknowledge", code=40060))
    event = await (
        driver.invoke_command("play", move="1") if variant == "typed" else driver.click_button("1")
    )
    assert "another copy" in await shared_host.bot.wait_for_outcome(event)
    assert driver.channel.calls.total() == 1 and get_shown_tile_counts(driver) == [1]
    await driver.run_interaction(driver.click_button("1"))
    assert get_shown_tile_counts(driver) == [driver.stored_tile_count] == [2]


@pytest.mark.parametrize("fault_options", [{"code": 10062}, {"drop": True}], ids=str)
@pytest.mark.parametrize("has_bot_access", [True, False])
async def test_unacknowledged_move_is_shown_by_bot_token_or_next_click(
    shared_host, fault_options, has_bot_access
):
    driver = await create_game(shared_host, 1)
    if not has_bot_access:
        driver.revoke_bot_access()
    driver.inject_fault(Fault("acknowledge", ALWAYS, **fault_options))
    outcome = await shared_host.bot.wait_for_outcome(await driver.click_button("1"))
    assert outcome.startswith("unacknowledged") and not driver.channel.error_counts
    assert get_shown_tile_counts(driver) == [2 if has_bot_access else 1]
    driver.channel.faults.clear()
    if not has_bot_access:
        await driver.run_interaction(driver.click_button("1"))
    assert get_shown_tile_counts(driver) == [driver.stored_tile_count] == [2]


@pytest.mark.parametrize("takes_effect", [True, False])
@pytest.mark.parametrize("typed", [True, False])
async def test_page_with_lost_response_appears_once(shared_host, typed, takes_effect):
    driver = await create_game(shared_host, 1)
    driver.inject_fault(Fault("answer", status=502, takes_effect=takes_effect))
    await driver.run_interaction(
        driver.invoke_command("play") if typed else driver.click_button("More")
    )
    [page] = driver.channel.get_ephemeral_messages(driver.members[0])
    assert page.text and get_shown_tile_counts(driver) == [1]
    await driver.play_move()
    assert driver.channel.get_ephemeral_messages(driver.members[0]) == []


async def test_page_from_stale_message_without_bot_access_still_edits_it(shared_host):
    driver = await create_game(shared_host, 1)
    driver.revoke_bot_access()
    game_message = driver.game_message
    driver.inject_fault(Fault("update", code=10062))
    await driver.play_move()
    assert (await driver.run_interaction(driver.click_button("More"))).ephemeral_text
    assert driver.game_messages == [game_message] and get_shown_tile_counts(driver) == [2]
