"""Recovery from stale clicks, Discord errors and storage errors, on the simulator."""

import sqlite3

import discord
import pytest

from bot.presentation import picture
from gentle_rain.database.connection import StorageError
from gentle_rain.game.rules import Place
from gentle_rain.sessions import repository
from gentle_rain.sessions.models import SpotChoice
from tests.bot.simcord_driver import get_alt_text, get_buttons, get_select_options, get_text
from tests.cases import load_case_game

DAY = 24 * 60 * 60


def get_game_link(message):
    return get_buttons(message)["Go to the lake"]["url"]


def inject_delete_error(driver):
    driver.env.inject_error("DELETE", "*@original", status=400, code=50035)


@pytest.mark.parametrize("seats", [1, 2])
async def test_double_click_on_spot_places_one_tile(driver, seats):
    await driver.start_game(*[driver.willow, driver.reed][:seats])
    game_message = driver.game_message
    if seats > 1:
        inject_delete_error(driver)  # the message still exists while the second click is in flight
    await driver.click_button("1", driver.willow)
    before = [get_text(driver.game_message)]
    assert await driver.click_stale_button("1", driver.willow, game_message) is None
    if seats == 1:
        reply = await driver.click_stale_button("2", driver.willow, game_message)
        assert "nothing changed" in get_text(reply)
        assert get_game_link(reply).endswith(f"/{driver.channel.id}/{driver.game_message.id}")
    assert len((await driver.get_session()).moved_by) == 1
    assert [get_text(message) for message in driver.get_public_messages()] == before


async def test_stale_message_click_links_to_current_message(driver):
    await driver.start_game(driver.willow, driver.reed)
    old = driver.game_message
    inject_delete_error(driver)
    await driver.fern.send(driver.channel, "chat")
    await driver.play_move()
    await driver.env.advance_time(60)
    reply = await driver.click_button("2", driver.reed, old)
    assert get_game_link(reply).endswith(f"/{driver.game_message.id}")
    assert len((await driver.get_session()).moved_by) == 1


async def test_undeleted_stale_message_is_deleted_on_click(driver):
    await driver.start_game(driver.willow, driver.reed)
    inject_delete_error(driver)
    await driver.fern.send(driver.channel, "chat")
    await driver.play_move()
    old, current = driver.game_messages
    await driver.env.advance_time(60)
    await driver.click_button("1", driver.reed, old)
    assert [game_message.id for game_message in driver.game_messages] == [current.id]
    assert len((await driver.get_session()).moved_by) == 1


async def test_start_in_busy_channel_links_to_open_game(driver):
    await driver.start_game(driver.willow)
    reply = await driver.invoke_command("start", driver.reed)
    assert "already going" in get_text(reply)
    assert get_game_link(reply).endswith(f"/{driver.game_message.id}")
    assert len(driver.get_public_messages()) == 1


@pytest.mark.parametrize("label", ["Hint", "Look closer", "More"])
async def test_any_button_syncs_outdated_game_message(driver, label):
    await driver.start_game(driver.willow)
    await driver.bot.session_service.play_move(
        driver.make_invoker(driver.willow), None, SpotChoice(1)
    )
    await driver.click_button(label, driver.willow)
    assert "Willow placed a tile" in get_text(driver.game_message)


async def test_failed_message_state_save_pings_once(driver, monkeypatch):
    async def raise_disk_full(*_, **__):
        raise StorageError("database or disk is full")

    await driver.start_game(driver.willow, driver.reed, pace="slow")
    monkeypatch.setattr(repository, "save_message_state", raise_disk_full)
    await driver.play_move()
    for _ in range(2):
        await driver.click_button("1", driver.willow)
    assert driver.get_pings() == [[driver.reed.id]]
    assert len(driver.game_messages) == 1


async def test_click_on_ended_game_links_to_open_game(driver):
    await driver.start_game(driver.willow, who="solo")
    old = driver.game_message
    await driver.click_button(
        "End the game", driver.willow, await driver.invoke_command("leave", driver.willow)
    )
    await driver.start_game(driver.reed)
    assert get_game_link(await driver.click_stale_button("1", driver.willow, old)).endswith(
        f"/{driver.game_message.id}"
    )


async def test_rejected_selection_resets_select_menu(driver):
    await driver.play_game("wide-frontier", driver.willow, driver.fern)
    before, request_count = driver.game_message, len(driver.env.http_requests)
    assert "Join" in get_buttons(await driver.select_option("30", driver.reed, before))
    [edit] = [
        request for request in driver.env.http_requests[request_count:] if request.method == "PATCH"
    ]
    assert edit.json["content"] == before.content
    assert driver.game_message.attachments[0].id == before.attachments[0].id


async def test_unposted_move_is_posted_on_next_click(driver):
    await driver.start_game(driver.willow, driver.reed, pace="slow")
    await driver.bot.session_service.play_move(
        driver.make_invoker(driver.willow), None, SpotChoice(1)
    )
    await driver.restart_bot()
    reply = await driver.click_button("2", driver.fern)
    [game_message] = driver.get_public_messages()
    assert get_game_link(reply).endswith(f"/{game_message.id}")
    assert "Willow placed a tile" in get_text(game_message)
    assert f"<@{driver.reed.id}>, your turn" in get_text(game_message)
    assert driver.get_pings() == [[driver.reed.id]]
    assert await driver.play_move(driver.reed) is None


@pytest.mark.parametrize("trigger", ["tap", "show", "start"])
async def test_unposted_game_over_message_is_posted_on_next_interaction(driver, trigger):
    await driver.start_game(driver.willow, case="perfect-21")
    await driver.play_case_moves("perfect-21", move_count=-2)
    session = await driver.get_session()
    last = next(
        s.number
        for s in session.game.spots
        if Place(s.cell) == load_case_game("perfect-21").moves[-2]
    )
    await driver.bot.session_service.play_move(
        driver.make_invoker(driver.willow), None, SpotChoice(last)
    )
    await (
        driver.click_button("1", driver.willow)
        if trigger == "tap"
        else driver.invoke_command(trigger, driver.reed)
    )
    assert "**Score 21**" in get_text(driver.game_messages[0])
    assert len(driver.game_messages) == 1 + (trigger == "start")


async def test_move_succeeds_after_nine_idle_days(driver):
    await driver.start_game(driver.willow, driver.reed)
    await driver.env.advance_time(9 * DAY)
    assert await driver.click_button("1", driver.willow) is None
    assert "Willow placed a tile" in get_text(driver.game_message)


async def test_all_thirty_spots_are_selectable(driver):
    await driver.play_game("wide-frontier", driver.willow, mode="zen")
    game_message, game = driver.game_message, load_case_game("wide-frontier")
    offered = [label for label in get_buttons(game_message) if label.isdigit()] + [
        o["label"] for o in get_select_options(game_message)
    ]
    assert offered == [str(number) for number in range(1, 31)]
    assert "\n30: " in get_alt_text(game_message)
    game_id = (await driver.get_session()).id
    await driver.select_option("30", driver.willow, game_message)
    assert (await driver.bot.session_finder.get_session(game_id)).game.last_placed == game.spots[
        29
    ].cell


async def test_deleted_game_message_is_reposted_by_show_or_move(driver):
    await driver.start_game(driver.willow)
    moderator = driver.add_member("Heron", manage_messages=True)
    await moderator.delete(driver.game_message)
    await driver.invoke_command("show", driver.reed)
    await moderator.delete(driver.game_message)
    await driver.invoke_command("play", driver.willow, move="1")
    [game_message] = driver.get_public_messages()
    assert "Willow placed a tile" in get_text(game_message)


async def test_game_continues_after_current_player_leaves_guild(driver):
    await driver.start_game(driver.willow, driver.reed)
    driver.guild.remove_member(driver.willow)
    assert await driver.click_button("1", driver.reed) is None
    await driver.env.advance_time(5 * 60)
    assert await driver.click_button("1", driver.reed) is None
    [game_message] = driver.game_messages
    assert "Willow" not in get_text(game_message)
    assert (await driver.get_session()).is_seated(driver.willow.id)
    assert await driver.play_move(driver.reed) is None


async def test_timed_out_turn_records_metric_with_one_active_player(driver, monkeypatch):
    turns = []
    monkeypatch.setattr(driver.bot.metrics, "record_turn", lambda: turns.append(1))
    await driver.start_game(driver.willow, driver.reed)
    await driver.env.advance_time(5 * 60)
    assert await driver.click_button("1", driver.reed) is None
    assert (len((await driver.get_session()).turn_order.away_seats), turns) == (1, [1])


async def test_abandoned_game_is_replaceable_by_any_member(driver):
    await driver.start_game(driver.willow)
    await driver.env.advance_time(DAY)
    offer = await driver.invoke_command("start", driver.reed, mode="zen")
    await driver.click_button("Start a new lake", driver.reed, offer)
    old, new = driver.get_public_messages()
    assert "can't be continued.\n-# Reed began a new lake in its place" in get_text(old)
    assert "Anyone can place this tile" in get_text(new)
    assert "Zen" in get_text(new)


async def test_render_failure_uses_fallback_text(driver, monkeypatch):
    driver.expects_tracebacks = True
    monkeypatch.setattr(picture, "draw_lake", lambda *_, **__: 1 / 0)
    await driver.start_game(driver.willow)
    assert "In hand, clockwise" in get_text(driver.game_message)
    assert await driver.play_move() is None


async def enter_thread(driver):
    parent = driver.channel
    driver.env.backend.create_thread(parent.id, "pond", driver.willow.id)
    await driver.env.settle()
    [driver.channel] = parent.threads


@pytest.mark.parametrize(("code", "state"), [(50083, "archived"), (160005, "locked")])
async def test_closed_thread_error_names_state_and_keeps_game(driver, code, state):
    await enter_thread(driver)
    await driver.start_game(driver.willow, driver.reed, pace="slow")
    driver.env.inject_error("POST", "/channels/*", status=400, code=code)
    driver.env.inject_error("POST", "/webhooks/*", status=400, code=code)
    assert f"thread is {state}, and the game is kept" in get_text(await driver.play_move())
    await driver.invoke_command("show", driver.reed)
    assert await driver.play_move(driver.reed) is None


@pytest.mark.parametrize(
    "custom_id", ["rain:play:1", "rain:play:9" + "9" * 30 + ":0:1", "other", "rain:board:x:y:0:"]
)
async def test_unknown_custom_id_reposts_game_message(driver, custom_id):
    await driver.start_game(driver.willow)
    stored = driver.env.backend.get_message(driver.channel.id, driver.game_message.id)
    button = stored.components[-1]["components"][0]
    button["custom_id"] = custom_id
    old = driver.game_message
    reply = await driver.click_button("Join", driver.willow)
    assert get_text(reply) == "That button or command is out of date. The lake is here."
    [game_message] = driver.get_public_messages()
    assert game_message.id != old.id and "1" in get_buttons(game_message)


async def test_missing_permission_notice_in_thread_names_thread_permission(driver):
    overwrites = {driver.guild.me: discord.PermissionOverwrite(send_messages_in_threads=False)}
    driver.channel = driver.guild.create_text_channel("bare", overwrites=overwrites)
    await enter_thread(driver)
    await driver.start_game(driver.willow)
    assert "**Send Messages in Threads**" in get_text(driver.get_last_ephemeral(driver.willow))


async def test_invitation_to_deleted_thread_reports_game_over(driver):
    await driver.invoke_command(
        "settings", driver.add_member("Heron", manage_guild=True), threads=True
    )
    await driver.invoke_command("start", driver.willow)
    [thread] = driver.channel.threads
    driver.env.backend.delete_channel(thread.id)
    await driver.env.settle()
    assert "is over" in get_text(await driver.click_button("Join", driver.reed))


async def test_storage_error_reports_nothing_changed_only_before_commit(driver, monkeypatch):
    async def raise_storage_error(*arguments, **options):
        raise StorageError(sqlite3.OperationalError("disk I/O error"))

    await driver.start_game(driver.willow)
    monkeypatch.setattr(type(driver.bot.session_service), "play_move", raise_storage_error)
    assert "Nothing changed" in get_text(await driver.play_move())
    assert not (await driver.get_session()).moved_by
    monkeypatch.setattr(
        driver.bot.updater, "update_message", raise_storage_error
    )  # called once the seat is stored
    assert "could not finish" in get_text(await driver.click_button("Join", driver.reed))
    assert len((await driver.get_session()).turn_order.seats) == 2


async def test_edit_after_restart_uploads_image_again(driver):
    await driver.start_game(driver.willow)
    [old] = driver.game_message.attachments
    await driver.restart_bot()
    await driver.invoke_command("join", driver.reed)
    [new] = driver.game_message.attachments
    assert "Reed joined" in get_text(driver.game_message) and new.id != old.id
