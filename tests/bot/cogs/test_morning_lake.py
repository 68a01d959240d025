"""The lake that follows the daily post, on a simulated clock."""

from datetime import timedelta

import discord
import pytest

from gentle_rain.daily_post.service import DailyPostService
from gentle_rain.database.connection import execute_sql
from gentle_rain.privacy.retention import RetentionService
from gentle_rain.sessions.kinds import GameOptions
from tests.bot.cogs.daily_posts import (
    PLAY,
    advance_clock_to,
    list_posted_days,
    trigger_daily_post,
)
from tests.bot.simcord_driver import get_buttons, get_text


@pytest.fixture
def manager(driver):
    return driver.add_member("Heron", manage_guild=True, manage_messages=True)


def list_message_kinds(driver):
    def get_kind(buttons):
        return "post" if PLAY in buttons else "lake" if "Look closer" in buttons else "ending"

    return [get_kind(get_buttons(message)) for message in driver.get_public_messages()]


async def place_tile(driver, member):
    await driver.click_button("Join", member)
    assert await driver.play_move(member) is None


@pytest.mark.parametrize("threads", [False, True])
async def test_morning_lake_follows_post_with_no_starter_seat_or_thread(driver, manager, threads):
    await trigger_daily_post(driver, manager, threads=threads)
    session = await driver.get_session()
    assert list_message_kinds(driver) == ["post", "lake"]
    assert (session.config.starter, session.turn_order.seats) == (None, ())
    assert session.config.options == GameOptions()
    assert (driver.channel.threads, driver.get_pings()) == ([], [])


async def test_morning_lake_is_posted_in_read_only_channel(driver, manager):
    overwrites = {
        driver.guild.default_role: discord.PermissionOverwrite(send_messages=False),
        driver.guild.me: discord.PermissionOverwrite(send_messages=True),
    }
    news = driver.guild.create_text_channel("news", overwrites=overwrites)
    await advance_clock_to(driver, 1, 8)
    await driver.invoke_command("settings", manager, daily_channel=news)
    await advance_clock_to(driver, 1, 9)
    driver.channel = news
    await place_tile(driver, driver.fern)
    assert list_message_kinds(driver) == ["post", "lake"]


@pytest.mark.parametrize("has_tile", [False, True])
async def test_unfinished_morning_lake_moves_below_next_post(driver, manager, has_tile):
    await trigger_daily_post(driver, manager)
    if has_tile:
        await place_tile(driver, driver.fern)
    before = await driver.get_session()
    await advance_clock_to(driver, 2, 9)
    message_id = driver.game_message.id
    await driver.restart_bot()
    await advance_clock_to(driver, 2, 10)
    after = await driver.get_session()
    assert list_message_kinds(driver) == ["post", "post", "lake"]
    assert (after.id, after.game, after.message.message_id) == (before.id, before.game, message_id)
    assert driver.get_pings() == []


async def test_finished_morning_lake_ranks_and_next_morning_opens_another(driver, manager):
    await trigger_daily_post(driver, manager)
    await place_tile(driver, driver.fern)
    await driver.click_button("Join", driver.reed)
    await driver.finish_game()
    assert "**#1** of 1" in get_text(driver.game_message)
    await advance_clock_to(driver, 1, 12)
    assert list_message_kinds(driver) == ["post", "ending"]
    await advance_clock_to(driver, 2, 9)
    assert list_message_kinds(driver) == ["post", "ending", "post", "lake"]


async def test_daily_post_leaves_members_lake_alone(driver, manager):
    await driver.start_game(driver.willow)
    await trigger_daily_post(driver, manager)
    await advance_clock_to(driver, 1, 10)
    assert list_message_kinds(driver) == ["lake", "post"]


async def test_morning_lake_has_no_hints_and_only_moderator_ends_it(driver, manager):
    await trigger_daily_post(driver, manager)
    await place_tile(driver, driver.fern)
    session = await driver.get_session()
    assert "Hint" not in get_buttons(driver.game_message)
    hint_id = f"rain:take-hint:{session.id}:{session.revision}"
    assert "has no hints" in get_text(await driver.click_custom_id(hint_id, driver.fern))
    await advance_clock_to(driver, 3, 8, run_jobs=False)
    assert "only a moderator" in get_text(await driver.invoke_command("end", driver.fern))
    assert "Start a new lake" not in get_buttons(await driver.invoke_command("start", driver.reed))
    await driver.click_button("End the game", manager, await driver.invoke_command("end", manager))
    await driver.click_button("Play again", driver.reed)
    assert (await driver.get_session()).starting_player.name == "Reed"


async def test_start_replaces_unused_morning_lake_and_deletes_its_message(driver, manager):
    await trigger_daily_post(driver, manager)
    await driver.invoke_command("start", driver.reed)
    await advance_clock_to(driver, 1, 10)
    assert list_message_kinds(driver) == ["post", "lake"]
    assert (await driver.get_session()).starting_player.name == "Reed"


async def test_start_with_threads_keeps_morning_lake(driver, manager):
    await trigger_daily_post(driver, manager, threads=True)
    await driver.invoke_command("start", driver.reed)
    assert len(driver.channel.threads) == 1
    assert (await driver.get_session()).config.starter is None


@pytest.mark.parametrize(("seat_count", "is_reposted"), [(1, True), (2, False)])
async def test_start_reposts_used_lake_only_if_turn_is_open(
    driver, manager, seat_count, is_reposted
):
    await trigger_daily_post(driver, manager)
    for member in (driver.willow, driver.fern)[:seat_count]:
        await driver.click_button("Join", member)
    old_message_id = driver.game_message.id
    await advance_clock_to(driver, 1, 9, 1, run_jobs=False)
    reply = await driver.invoke_command("start", driver.reed)
    assert "already going" in get_text(reply)
    assert list_message_kinds(driver) == ["post", "lake"]
    assert (driver.game_message.id != old_message_id) == is_reposted
    assert get_buttons(reply)["Go to the lake"]["url"].endswith(str(driver.game_message.id))


@pytest.mark.parametrize(("has_tile", "expected_days"), [(False, [1, 10]), (True, [1, 10, 20])])
async def test_morning_lake_is_activity_only_with_tile(driver, manager, has_tile, expected_days):
    await trigger_daily_post(driver, manager)
    await driver.click_button("End the game", manager, await driver.invoke_command("end", manager))
    await advance_clock_to(driver, 10, 9)
    if has_tile:
        await place_tile(driver, driver.fern)
    await advance_clock_to(driver, 20, 9)
    assert list_posted_days(driver) == expected_days


async def test_unused_morning_lake_does_not_postpone_retention(driver, manager):
    await advance_clock_to(driver, 1, 8)
    await driver.invoke_command("settings", manager, daily_channel=driver.channel)
    retention = RetentionService(driver.database, driver.env.now)
    await retention.record_guild_removal(driver.guild.id)
    await advance_clock_to(driver, 1, 8, 30, run_jobs=False)
    channel_ref = driver.make_invoker(manager).channel_ref
    await driver.bot.start_service.open_morning_lake(channel_ref, "en-US", driver.env.now())
    await advance_clock_to(driver, 31, 12, run_jobs=False)
    await retention.delete_expired_scopes()
    assert await execute_sql(driver.database.reader, "SELECT id FROM communities") == []


async def test_lake_follows_post_that_crash_left_unconfirmed(driver, manager):
    await advance_clock_to(driver, 1, 8)
    await driver.invoke_command("settings", manager, daily_channel=driver.channel)
    await advance_clock_to(driver, 1, 9, run_jobs=False)
    service = DailyPostService(driver.database, driver.env.now)
    assert await service.mark_sending(await service.claim_due_post())
    for minute in (10, 11, 12):
        await advance_clock_to(driver, 1, 9, minute)
    assert list_message_kinds(driver) == ["lake"]


async def test_open_morning_lake_opens_one_lake_per_post(driver, manager):
    await trigger_daily_post(driver, manager)
    session, posted_at = await driver.get_session(), driver.env.now() - timedelta(seconds=1)
    arguments = session.channel_ref, "en-US", posted_at
    assert (await driver.bot.start_service.open_morning_lake(*arguments)).id == session.id
    await driver.click_button("End the game", manager, await driver.invoke_command("end", manager))
    assert await driver.bot.start_service.open_morning_lake(*arguments) is None
