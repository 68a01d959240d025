"""Data export and erasure through `/rain privacy`."""

import json

from gentle_rain import members
from gentle_rain.privacy.retention import RetentionService
from tests.bot.simcord_driver import get_text
from tests.cases import load_case_game
from tests.service_harness import make_invoker
from tests.traces import find_user_traces

DAY = 24 * 3600


async def request_erasure(driver, invoker):
    return await driver.click_button(
        "Forget me", invoker, await driver.invoke_command("privacy", invoker)
    )


async def erase_member(driver, invoker):
    return await driver.click_button(
        "Yes, forget me", invoker, await request_erasure(driver, invoker)
    )


async def test_member_can_export_and_erase_data(driver):
    willow, reed = driver.willow, driver.reed
    await driver.play_game("perfect-21", willow, reed)
    await driver.start_game(willow, reed)
    page = await driver.invoke_command("privacy", willow)
    sent = await driver.click_button("Send my data", willow, page)
    data = json.loads(driver.download_attachment(sent.attachments[0]))
    finished, playing = data["servers"][0]["games"]
    assert data["user_id"] == str(willow.id)
    assert finished["record"]["order"] == list(load_case_game("perfect-21").order)
    assert playing["record"] is None

    prompt = await driver.click_button("Forget me", willow, page)
    assert "You will leave 1 game with others" in get_text(prompt)
    assert "Willow" in get_text(await driver.invoke_command("leaderboard", reed))
    assert "You are forgotten" in get_text(
        await driver.click_button("Yes, forget me", willow, prompt)
    )
    leaderboard = get_text(await driver.invoke_command("leaderboard", reed))
    assert "**21** · Reed, a visitor" in leaderboard
    assert "Willow" not in leaderboard
    assert "Anyone can place this tile" in get_text(driver.game_message)
    assert "A visitor" in get_text(driver.game_message)


async def test_erasure_prompt_lists_losses_and_cancel_keeps_data(driver):
    willow = driver.willow
    assert "will" not in get_text(await request_erasure(driver, willow))
    await driver.invoke_command("daily", willow)
    await driver.click_button("1", willow, game_message := driver.get_last_ephemeral(willow))
    prompt = await request_erasure(driver, willow)
    assert "1 lake of your own will end" in get_text(prompt)
    assert "unfinished attempt" in get_text(prompt)
    await driver.click_button("Cancel", willow, prompt)
    await driver.click_button(
        "1",
        willow,
        next(m for m in driver.get_ephemeral_messages(willow) if m.id == game_message.id),
    )
    assert len((await driver.bot.session_finder.get_session(1)).turns) == 2


async def test_erasure_from_other_channel_announces_turn_in_game_channel(driver):
    await driver.start_game(driver.willow, driver.reed, driver.fern)
    game_channel, driver.channel = driver.channel, driver.guild.create_text_channel("porch")
    await erase_member(driver, driver.willow)
    assert driver.get_public_messages() == []
    driver.channel = game_channel
    assert "**Reed**'s turn" in get_text(driver.game_message)
    assert driver.get_pings() == []


async def test_erasure_removes_name_from_games_without_a_seat(driver):
    willow, reed = driver.willow, driver.reed

    async def move_without_seat():
        await driver.start_game(reed, who="anyone")
        await driver.play_move(willow)

    async def join_and_leave():
        await driver.start_game(reed, willow)
        await driver.invoke_command("leave", willow)

    async def play_previous_game():
        await driver.play_game("perfect-21", reed, willow)
        await driver.click_button("Play again", reed)

    game_messages = {}
    for set_up_game in (move_without_seat, join_and_leave, play_previous_game):
        driver.channel = driver.guild.create_text_channel(set_up_game.__name__)
        await set_up_game()
        assert "Willow" in get_text(driver.game_message)
        game_messages[driver.channel.id] = driver.channel, driver.game_message.id
    await erase_member(driver, willow)
    for driver.channel, message_id in game_messages.values():
        assert "Willow" not in get_text(driver.game_message)
        assert driver.game_message.id == message_id


async def test_erasure_ends_private_game_without_posting(driver):
    await driver.invoke_command("start", driver.willow, who="private")
    await erase_member(driver, driver.willow)
    assert driver.get_public_messages() == []
    assert not (await driver.bot.session_finder.get_session(1)).is_open


async def test_erasure_resets_preferences_immediately(driver):
    await driver.invoke_command("preferences", driver.willow, confirm=True)
    await erase_member(driver, driver.willow)
    assert not (await driver.bot.preference_service.get_preferences(driver.willow.id)).confirm


async def test_erasure_clears_database_files_within_an_hour(driver, tmp_path):
    await driver.start_game(driver.willow)
    assert "You are forgotten" in get_text(await erase_member(driver, driver.willow))
    assert find_user_traces(tmp_path, driver.make_invoker(driver.willow))
    await driver.env.advance_time(3600)
    await driver.run_due_jobs()
    assert find_user_traces(tmp_path, driver.make_invoker(driver.willow)) == []


async def test_offline_guild_removal_starts_retention_when_detected(driver, harness):
    removed_invoker, current_invoker = (
        make_invoker(1, guild_id=5, channel_id=6),
        driver.make_invoker(driver.willow),
    )
    harness.now = driver.env.now()
    await RetentionService(harness.database, harness.get_time).record_guild_join(5)
    await harness.play_game(removed_invoker)
    await harness.play_game(current_invoker)
    await driver.env.advance_time(DAY / 2)
    await driver.restart_bot()
    for days, kept in ((29.9, True), (1, False)):
        for seconds in (days * DAY, 3600):
            await driver.env.advance_time(seconds)
            await driver.run_due_jobs()
        assert (
            bool(await members.fetch_player_id(harness.database.reader, 5, removed_invoker.user_id))
            == kept
        )
    assert await members.fetch_player_id(
        harness.database.reader, driver.guild.id, current_invoker.user_id
    )
