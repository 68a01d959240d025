"""Tests that no Discord fault loses or duplicates a move, and that the game message recovers."""

import asyncio
from dataclasses import replace

import pytest

from bot.messaging.calls import CALL_TIMEOUT_SECONDS
from tests.process.error_texts import INTERNAL_ERROR_TEXT, SEND_FAILED_TEXT
from tests.process.fake.faults import ALWAYS, STATUSES, Fault
from tests.process.game_driver import GameDriver, has_link_to, parse_tile_count
from tests.process.host import wait_until

pytestmark = pytest.mark.asyncio(loop_scope="module")

HAS_CHAT = True

TRANSIENT_FAULTS = {
    "429": Fault(status=429),
    "500": Fault(status=500),
    "502 after it landed": Fault(status=502, takes_effect=True),
    "dropped": Fault(drop=True),
    "dropped after it landed": Fault(drop=True, takes_effect=True),
    "empty answer": Fault(empty=True, takes_effect=True),
    "a proxy's page": Fault(
        malformed_response=("text/html", b"<html>Welcome</html>"), takes_effect=True
    ),
    "half an answer": Fault(
        malformed_response=("application/json", b'{"id": "15'), takes_effect=True
    ),
    "another's answer": Fault(malformed_response=("application/json", b"[]"), takes_effect=True),
    "a proxy's JSON": Fault(
        malformed_response=("application/json; charset=utf-8", b"{}"), takes_effect=True
    ),
    "noise": Fault(malformed_response=("application/json", b"\xff\xfe"), takes_effect=True),
    "slow": Fault(),
}
PERSISTENT_FAULTS = {
    "steady 502": Fault(status=502, times=ALWAYS),
    "steadily dropped": Fault(drop=True, times=ALWAYS),
    "slower than the time limit": Fault(),
    **{f"code {code}": Fault(code=code, times=ALWAYS) for code in STATUSES},
}
# Each API call of a turn: the player count, the input method and the call's name.
CALLS = {
    "the acknowledgement": (2, "tapped", "acknowledge"),
    "the new lake": (2, "tapped", "send"),
    "the new lake as a follow-up": (2, "by token alone", "post"),
    "deleting the old lake": (2, "tapped", "delete"),
    "the update as the initial response": (1, "tapped", "update"),
    "the edit in place": (1, "tapped, deferred", "edit"),
    "a typed move's initial response": (1, "typed", "answer"),
    "a typed move's answer": (1, "typed, deferred", "edit"),
    "a typed move's edit in place": (1, "typed", "edit by id"),
    "deleting a typed move's old lake": (2, "typed", "delete by id"),
    "the answer that a follow-up needs": (2, "typed, deferred, by token alone", "edit"),
}
APPLICABLE_CALLS = {
    "half an answer": ("send", "edit", "update"),  # one check validates every call's response
    "another's answer": ("send", "edit"),
    "a proxy's JSON": ("send", "edit"),
    "noise": ("send", "edit"),
    "code 10015": ("post", "edit", "delete"),
    "code 10062": ("acknowledge", "update", "answer"),
    "code 30046": ("update", "edit", "edit by id"),
    "code 40005": ("update", "send", "post", "edit", "edit by id"),
    "code 40060": ("acknowledge", "update", "answer"),
    "code 50007": ("send",),
    "code 50027": ("post", "edit", "delete"),
}
"""Faults that are injected only at the listed calls. Discord returns these error codes for no other
call.
"""


@pytest.mark.parametrize(
    ("name", "call_site"),
    [
        (name, call_site)
        for name in TRANSIENT_FAULTS | PERSISTENT_FAULTS
        for call_site, (*_, call) in CALLS.items()
        if call in APPLICABLE_CALLS.get(name, [call])
    ],
)
async def test_move_is_stored_at_most_once_under_any_fault_at_any_call(
    shared_host, name, call_site
):
    player_count, variant, call = CALLS[call_site]
    typed, is_transient = "typed" in variant, name in TRANSIENT_FAULTS
    driver = GameDriver(shared_host, player_count)
    if "by token alone" in variant:
        driver.revoke_bot_access()
    await driver.start_game()
    if "deferred" in variant:
        driver.force_deferral()
    release_event = asyncio.Event() if name.startswith("slow") else None
    fault = driver.inject_fault(
        replace(
            (TRANSIENT_FAULTS | PERSISTENT_FAULTS)[name], call=call, release_event=release_event
        )
    )
    event = await (driver.invoke_command("play", move="1") if typed else driver.click_button())
    if release_event:
        await wait_until(fault.triggered.is_set)
        shared_host.advance_loop_clock(1 if is_transient else CALL_TIMEOUT_SECONDS)
    if release_event and is_transient:
        release_event.set()
    outcome = await shared_host.bot.wait_for_outcome(event)
    if release_event:
        release_event.set()
    assert fault.count, "the call is one that a turn makes"
    driver.channel.faults.clear()
    stored, shown = driver.stored_tile_count, parse_tile_count(driver.game_message)

    assert INTERNAL_ERROR_TEXT not in event.ephemeral_text
    if is_transient and fault.call != "post":  # a follow-up has no nonce
        assert len(driver.game_messages) == 1, "a repeated call doubles no lake"
    if outcome.startswith("ignored, because it was answered already"):
        assert fault.code == 40060
        assert (shown, event.calls) == (1, []), "whoever loses the acknowledgement shows nothing"
    elif is_transient:
        assert stored == shown == 2, "the move is made and shown"
    elif event.acknowledged_after:
        assert stored == 2, "the move is made once"
    else:
        assert stored == shown == 2, "an unanswered move is made once, and shown by the bot token"
    if stored > shown and event.acknowledged_after and not (typed and fault.call == "edit"):
        assert event.ephemeral_text, "the member is told why the lake is behind"
    if stored == 2:
        assert "try again" not in event.ephemeral_text, (
            "nobody is asked to repeat a move that was made"
        )
    if fault.code in (50001, 160005):
        assert fault.count <= 2, "a 403 is not retried"  # the move's call and the error reply

    if shared_host.query_database(
        "SELECT status FROM games WHERE channel_id = ?", driver.channel.id
    ) == [("open",)]:
        await driver.assert_playable()
    else:
        assert fault.code == 10003, "only a channel that is gone closes its game"


async def test_late_follow_up_is_deleted_on_first_click(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    driver.revoke_bot_access()
    delayed_fault = driver.inject_fault(Fault("post", release_event=asyncio.Event()))
    assert (
        await driver.run_past_timeout(driver.click_button(), delayed_fault)
    ).ephemeral_text == SEND_FAILED_TEXT
    await driver.assert_playable()
    current_message = driver.game_message
    delayed_fault.release_event.set()
    await wait_until(lambda: driver.game_message is not current_message)
    assert parse_tile_count(driver.game_message) == 2

    assert has_link_to(await driver.play_move(), current_message)
    assert driver.game_messages == [current_message], (
        "the latecomer is tidied away by its first tap"
    )
    await driver.assert_playable()


async def test_hanging_send_neither_blocks_later_sends_nor_duplicates(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    delayed_fault = driver.inject_fault(Fault("send", release_event=asyncio.Event()))
    assert (
        await driver.run_past_timeout(driver.click_button(), delayed_fault)
    ).ephemeral_text == SEND_FAILED_TEXT
    await driver.assert_playable()  # the channel's later sends don't queue up behind it
    current_message = driver.game_message
    delayed_fault.release_event.set()
    await wait_until(lambda: driver.channel.error_counts)
    assert driver.game_messages == [current_message], "its nonce makes the latecomer harmless"
    assert driver.channel.error_counts == {10008: 1}


async def test_late_edit_is_corrected_by_next_click(shared_host):
    driver = await GameDriver.create_with_game(shared_host, 1)
    driver.force_deferral()
    delayed_fault = driver.inject_fault(
        Fault("edit", release_event=asyncio.Event(), disconnects_early=True)
    )
    await driver.play_move()
    await driver.play_move()
    shared_host.advance_clock(seconds=3.5)  # any sooner, and it counts as a double click
    delayed_fault.release_event.set()
    await wait_until(lambda: parse_tile_count(driver.game_message) == 2)
    await driver.play_move()
    assert (
        [parse_tile_count(game_message) for game_message in driver.game_messages]
        == [driver.stored_tile_count]
        == [3]
    )


async def test_failed_response_to_play_command_reports_move_as_saved(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    driver.revoke_bot_access()
    driver.force_deferral()
    driver.inject_fault(Fault("edit", drop=True, times=4))
    assert (
        await driver.run_interaction(driver.invoke_command("play", move="1"))
    ).ephemeral_text == SEND_FAILED_TEXT
    assert driver.stored_tile_count == 2


@pytest.mark.parametrize("typed", [True, False])
async def test_failed_response_to_join_is_dropped(shared_host, typed):
    driver = await GameDriver.create_with_game(shared_host, 1)
    newcomer = driver.members[0] + 1
    driver.inject_fault(Fault("edit" if typed else "whisper", drop=True, times=2))
    event = await driver.run_interaction(
        driver.invoke_command("join", newcomer) if typed else driver.click_button("Join", newcomer)
    )
    assert "joined" in driver.game_message.text
    assert event.ephemeral_text == "", "the lake is up, so nobody is told that it isn't"


async def test_global_rate_limit_beyond_call_timeout_does_not_block_play(shared_host):
    driver, other_driver = (
        await GameDriver.create_with_game(shared_host, 1),
        await GameDriver.create_with_game(shared_host),
    )
    driver.inject_fault(Fault("edit by id", 3, status=429, is_global=True, retry_after=4.0))
    typed = await driver.invoke_command("play", move="1")
    await wait_until(lambda: shared_host.bot.find_log_lines("Global rate limit has been hit"))
    await other_driver.assert_playable()
    assert other_driver.game_message.reply_to, "meanwhile, lakes go by follow-ups"
    shared_host.advance_loop_clock(CALL_TIMEOUT_SECONDS)
    await shared_host.bot.wait_for_outcome(typed)
    driver.channel.faults.clear()
    await driver.run_interaction(driver.invoke_command("play", move="1"))
    assert [parse_tile_count(game_message) for game_message in driver.game_messages] == [3], (
        "tidying resumes once it is over"
    )


@pytest.mark.parametrize(
    ("status", "code"), [(413, None), (413, 40005), (403, 50013), (403, 400001), (400, 50035)]
)
async def test_rejected_image_falls_back_to_text(shared_host, status, code):
    driver = await GameDriver.create_with_game(shared_host)
    for call in ("send", "post"):
        driver.inject_fault(Fault(call, status=status, code=code))
    await driver.play_move()
    assert (driver.game_message.files, parse_tile_count(driver.game_message)) == ({}, 2)
    await driver.assert_playable()
    assert driver.game_message.files


async def test_oversized_image_falls_back_to_text(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    driver.channel.size_limit = 1000
    await driver.assert_playable()
    assert driver.game_message.files == {}


async def test_blossom_buttons_work_when_emoji_are_rejected(shared_host):
    await wait_until(lambda: len(shared_host.fake.emojis) == 8)
    uploaded, shared_host.fake.emojis = shared_host.fake.emojis, []
    driver = await GameDriver.create_with_game(shared_host, 1)
    while "choose a blossom" not in driver.game_message.text:
        assert (
            await driver.run_interaction(
                driver.click_button("Play again" if driver.is_game_over else None)
            )
        ).ephemeral_text == ""
    assert driver.game_message.files
    assert (await driver.play_move()).ephemeral_text == ""
    shared_host.fake.emojis = uploaded


@pytest.mark.parametrize("resumable", [True, False])
async def test_play_continues_after_gateway_disconnect(shared_host, resumable):
    driver, gateway = await GameDriver.create_with_game(shared_host), shared_host.fake.gateway
    post = driver.inject_fault(Fault("send", release_event=asyncio.Event()))
    click = await driver.click_button()
    await wait_until(post.triggered.is_set)
    resumes, identifies, emoji_list_count = (
        gateway.resumes,
        gateway.identifies,
        shared_host.fake.calls["emojis"],
    )
    ready_count = len(shared_host.bot.find_log_lines(" ready: "))
    gateway.abort_connections(resumable=resumable)
    post.release_event.set()
    await shared_host.bot.wait_for_outcome(click)
    assert parse_tile_count(driver.game_message) == 2
    await wait_until(lambda: gateway.connected)
    assert (gateway.resumes - resumes, gateway.identifies - identifies) == (
        resumable,
        not resumable,
    )
    await wait_until(
        lambda: resumable or len(shared_host.bot.find_log_lines(" ready: ")) > ready_count
    )
    await driver.assert_playable()
    assert shared_host.fake.calls["emojis"] == emoji_list_count, "the daily chores are not repeated"


async def test_invalid_send_argument_is_logged_as_bug(shared_host):
    driver = await GameDriver.create_with_game(shared_host)
    with shared_host.inject_fault("wrong argument"):
        event = await driver.play_move()
    assert event.ephemeral_text == INTERNAL_ERROR_TEXT
    [line] = shared_host.bot.find_log_lines("Traceback")
    assert f"interaction={event.id} failed kind=bug" in line and "TypeError" in line
    assert len(shared_host.bot.find_log_lines("sending with a wrong argument")) == 1
    shared_host.bot.lines.remove(line)  # any other traceback still fails this file
    await driver.assert_playable()
