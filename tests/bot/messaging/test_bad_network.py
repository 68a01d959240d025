"""Tests for a slow uplink, hanging API calls, and channels where the bot lacks permissions."""

import asyncio

import pytest

from bot.messaging.calls import CALL_TIMEOUT_SECONDS
from bot.messaging.uploads import MIN_CONCURRENT_UPLOADS
from bot.runtime.cooldowns import USES_PER_WINDOW
from tests.process.error_texts import SEND_FAILED_TEXT, SLOW_UPLOAD_TEXT
from tests.process.fake.faults import ALWAYS, Fault
from tests.process.fake.ids import BOT_ID, new_id
from tests.process.game_driver import GameDriver, parse_tile_count, run_interactions
from tests.process.host import wait_until

pytestmark = pytest.mark.asyncio(loop_scope="module")

HAS_CHAT = True

LIMITS = {"bot.messaging.uploads.MAX_CONCURRENT_UPLOADS": MIN_CONCURRENT_UPLOADS}
"""The concurrency that `UploadLimiter` converges to on a slow link (see test_uploads.py)."""


async def test_slow_uplink_burst_posts_each_game_message_once(shared_host):
    drivers = [
        await GameDriver.create_with_game(shared_host) for _ in range(3 * MIN_CONCURRENT_UPLOADS)
    ]
    uploads = [
        driver.inject_fault(Fault("send", release_event=asyncio.Event())) for driver in drivers
    ]
    clicks = [await driver.click_button() for driver in drivers]

    def get_active_uploads():
        return [
            upload
            for upload in uploads
            if upload.triggered.is_set() and not upload.release_event.is_set()
        ]

    # The uploads together exceed the call timeout, so each timeout must start when its upload
    # acquires a slot.
    for _ in range(3):
        await wait_until(lambda: len(get_active_uploads()) >= MIN_CONCURRENT_UPLOADS)
        active_uploads = get_active_uploads()
        assert len(active_uploads) == MIN_CONCURRENT_UPLOADS
        shared_host.advance_loop_clock(0.4 * CALL_TIMEOUT_SECONDS)
        for upload in active_uploads:
            upload.release_event.set()
    outcomes = await asyncio.gather(*map(shared_host.bot.wait_for_outcome, clicks))
    assert [outcome for outcome in outcomes if not outcome.startswith("done")] == []
    assert {click.ephemeral_text for click in clicks} <= {"", SLOW_UPLOAD_TEXT}
    for driver in drivers:
        assert [
            parse_tile_count(game_message) for game_message in driver.channel.public_messages
        ] == [2]
        assert driver.channel.calls["send"] + driver.channel.calls["post"] == 2  # with the first
    assert (await drivers[0].play_move()).ephemeral_text == "", "no backlog is left"


@pytest.mark.parametrize("player_count", [1, 2])
async def test_hanging_calls_answer_every_click_and_do_not_block_reads(shared_host, player_count):
    driver = await GameDriver.create_with_game(shared_host, player_count)
    game_message, unset_event = driver.game_message, asyncio.Event()
    driver.force_deferral()
    hang_fault = driver.inject_fault(
        Fault("edit" if player_count == 1 else "send", ALWAYS, release_event=unset_event)
    )
    clicks = [await driver.click_button("1")]
    await wait_until(hang_fault.triggered.is_set)
    clicks += [await driver.click_button("1", game_message=game_message) for _ in range(2)]

    [more_menu] = (await driver.run_interaction(driver.click_button("More"))).ephemeral_messages
    driver.channel.faults.clear()  # Describe replaces the More menu with an edit
    assert (
        "In hand"
        in (
            await driver.run_interaction(
                driver.click_button("Describe", driver.members[0], more_menu)
            )
        ).ephemeral_text
    )
    driver.inject_fault(hang_fault)
    assert not clicks[0].ephemeral_text, "reading did not wait for the call that hangs"

    shared_host.advance_loop_clock(CALL_TIMEOUT_SECONDS)
    await shared_host.bot.wait_for_outcome(clicks[0])
    await wait_until(lambda: hang_fault.count == 2)  # one retry serves both later clicks
    shared_host.advance_loop_clock(CALL_TIMEOUT_SECONDS)
    await asyncio.gather(*map(shared_host.bot.wait_for_outcome, clicks))
    assert hang_fault.count == 2
    assert {click.ephemeral_messages[-1].text for click in clicks} == {SEND_FAILED_TEXT}, (
        "a double tap is its move"
    )
    driver.channel.faults.clear()
    await driver.run_interaction(
        driver.click_button(
            "Show the lake",
            driver.members[0],
            driver.channel.get_ephemeral_messages(driver.members[0])[-1],
        )
    )
    assert (
        [parse_tile_count(game_message) for game_message in driver.game_messages]
        == [driver.stored_tile_count]
        == [2]
    )


async def test_timelapse_clicks_share_one_job_and_hints_take_priority(
    shared_host,
):
    finished_drivers = [await GameDriver.create_with_game(shared_host, 1) for _ in range(2)]
    await asyncio.gather(*(driver.skip_to_game_over() for driver in finished_drivers))
    hint_drivers = [await GameDriver.create_with_game(shared_host, 1, mode="zen") for _ in range(3)]
    await hint_drivers[0].run_interaction(hint_drivers[0].click_button("Hint"))
    await wait_until(
        lambda: (
            not shared_host.query_database("SELECT 1 FROM results WHERE par_due AND par IS NULL")
        )
    )
    first_driver = finished_drivers[0]
    pages = [(new_id(), first_driver.game_message) for _ in range(8)]
    other_pages = {
        driver: (driver.members[0], driver.game_message) for driver in finished_drivers[1:]
    }

    with shared_host.bot.pause_worker():
        clicks = [await first_driver.click_button("Time-lapse", *page) for page in pages]
        await wait_until(lambda: all("time-lapse" in click.ephemeral_text for click in clicks))
        waiting = [
            await driver.click_button("Time-lapse", *page) for driver, page in other_pages.items()
        ]
        await wait_until(lambda: all(click.ephemeral_text for click in waiting))
        hints = [await driver.click_button("Hint") for driver in hint_drivers]
        await wait_until(lambda: all(hint.acknowledged_after for hint in hints))
        await first_driver.run_interaction(
            first_driver.invoke_command("games")
        )  # barrier: the hints are now queued
    await asyncio.gather(*map(shared_host.bot.wait_for_outcome, clicks + waiting + hints))

    assert all(click.follow_ups[-1].files for click in clicks), "more than the five that may wait"
    last_timelapse_id = max(click.follow_ups[-1].id for click in waiting)
    assert all(hint.ephemeral_messages[0].id < last_timelapse_id for hint in hints)
    replay = await first_driver.run_interaction(first_driver.invoke_command("replay"))
    assert any(name.endswith(".json") for name in replay.ephemeral_messages[-1].files)


@pytest.mark.parametrize("sync_trigger", ["a typed move", "the button"])
async def test_rejected_game_over_message_is_posted_at_next_sync(shared_host, sync_trigger):
    driver = await GameDriver.create_with_game(shared_host, 1)
    await driver.skip_to_last_move()
    await driver.play_move()
    sql = "SELECT 1 FROM games WHERE channel_id = ? AND status = 'open'"
    while shared_host.query_database(sql, driver.channel.id):
        # Any click may be the last, so reject every edit and its fallback post.
        driver.channel.faults[:] = (
            Fault(call, status=400) for call in ("update", "edit", "send", "post")
        )
        rejected_event = await driver.play_move()
        if shared_host.query_database(sql, driver.channel.id):
            await driver.play_move()
    assert rejected_event.ephemeral_text == SEND_FAILED_TEXT and not driver.is_game_over

    if sync_trigger == "the button":
        await driver.run_interaction(
            driver.click_button(
                "Show the lake", driver.members[0], rejected_event.ephemeral_messages[0]
            )
        )
    else:
        await driver.run_interaction(driver.invoke_command("play"))
    assert driver.is_game_over and len(driver.channel.public_messages) == 1


async def test_private_thread_without_bot_stops_sending_and_warns_once(shared_host):
    thread = shared_host.fake.add_thread(
        shared_host.fake.add_channel(shared_host.guild_id), private=True
    )
    driver = GameDriver(shared_host, 1, channel=thread)
    events = [await driver.run_interaction(driver.invoke_command("start", who="solo"))]
    events += [
        await driver.run_interaction(driver.invoke_command("play", move="1")) for _ in range(2)
    ]
    events.append(await driver.play_move())
    assert (
        [parse_tile_count(game_message) for game_message in driver.game_messages]
        == [driver.stored_tile_count]
        == [4]
    )
    assert thread.error_counts == {50001: 1}
    assert sum("To add it, mention it here once" in event.ephemeral_text for event in events) == 1

    thread.add_bot()
    # barrier: the bot has received the event
    await driver.run_interaction(driver.invoke_command("games"))
    await driver.run_interaction(driver.invoke_command("show"))
    assert [game_message.user_id for game_message in driver.game_messages] == [None], (
        "it posts for itself again"
    )


async def test_private_thread_follow_up_message_is_deleted_when_replaced(shared_host):
    thread = shared_host.fake.add_thread(
        shared_host.fake.add_channel(shared_host.guild_id), private=True
    )
    driver = GameDriver(shared_host, 1, channel=thread)
    driver.inject_fault(
        Fault("send", code=50013)
    )  # so the bot has not yet detected that it is not a thread member
    await driver.run_interaction(driver.invoke_command("start", who="solo"))
    await driver.run_interaction(driver.invoke_command("play", move="1"))
    assert [parse_tile_count(game_message) for game_message in driver.game_messages] == [2]


@pytest.mark.parametrize(
    ("permission", "permission_label"),
    [
        ("attach_files", "Attach Files"),
        ("send_messages", "Send Messages"),
        ("view_channel", "View Channel"),
    ],
)
async def test_missing_permission_keeps_images_and_is_reported_once(
    shared_host, permission, permission_label
):
    driver = GameDriver(shared_host)
    driver.channel.set_permissions(BOT_ID, **{permission: False})
    events = [await driver.run_interaction(driver.invoke_command("start"))]
    events.append(await driver.run_interaction(driver.click_button("Join", driver.members[1])))
    events += [
        await driver.play_move(),
        await driver.run_interaction(driver.invoke_command("play", driver.members[1], move="1")),
    ]
    events.append(await driver.run_interaction(driver.invoke_command("show")))
    assert [
        (parse_tile_count(game_message), len(game_message.files))
        for game_message in driver.game_messages
    ] == [(3, 1)]
    assert sum(f"**{permission_label}**" in event.ephemeral_text for event in events) == 1
    assert driver.channel.error_counts == {}
    assert all(
        page.text != "🪷"
        for member in driver.members
        for page in driver.channel.get_ephemeral_messages(member)
    )

    before = len(shared_host.bot.find_log_lines("falling back to text"))
    driver.inject_fault(Fault("post", code=50013))
    await driver.play_turn()
    assert driver.game_message.files == {} and "In hand" in driver.game_message.text
    assert len(shared_host.bot.find_log_lines("falling back to text")) == before + 1


async def test_erasure_updates_other_channel_using_its_own_permissions(
    shared_host,
):
    accessible_driver, inaccessible_driver = (
        await GameDriver.create_with_game(shared_host),
        await GameDriver.create_with_game(shared_host),
    )
    inaccessible_driver.revoke_bot_access()
    for seated_driver, can_view in ((accessible_driver, False), (inaccessible_driver, True)):
        other_driver = GameDriver(shared_host, members=seated_driver.members)
        other_driver.channel.set_permissions(BOT_ID, view_channel=can_view)
        event = await other_driver.run_interaction(other_driver.invoke_command("privacy"))
        for label in ("Forget me", "Yes, forget me"):
            event = await other_driver.run_interaction(
                other_driver.click_button(
                    label, seated_driver.members[0], event.ephemeral_messages[0]
                )
            )
        assert other_driver.channel.public_messages == []
        assert seated_driver.channel.error_counts == other_driver.channel.error_counts == {}

    [game_message] = accessible_driver.game_messages
    assert game_message.files and game_message.text.startswith("Anyone can place this tile")
    await inaccessible_driver.run_interaction(
        inaccessible_driver.click_button("More", inaccessible_driver.members[1])
    )
    assert inaccessible_driver.game_message.text.startswith("Anyone can place this tile")


@pytest.mark.parametrize(
    ("name", "cooldown_name"),
    [("help", "help"), ("play", "describe"), ("join", "join"), ("leave", "leave")],
)
async def test_commands_that_lock_or_upload_have_cooldowns(shared_host, name, cooldown_name):
    driver, member = await GameDriver.create_with_game(shared_host), new_id()
    events = []
    while len(events) < USES_PER_WINDOW[cooldown_name] + 1:
        events += await run_interactions(
            shared_host, [driver.invoke_command(name, member) for _ in range(11)]
        )
    cooldown_count = sum("That was a little fast" in event.ephemeral_text for event in events)
    assert cooldown_count == len(events) - USES_PER_WINDOW[cooldown_name]
