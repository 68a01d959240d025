"""Every entry point starts the requested game, or asks for confirmation first."""

import pytest

from gentle_rain.sessions.kinds import GameKind
from tests.bot.cogs.playing import HOUR, finish_private_game, get_member_session, post_challenge
from tests.bot.simcord_driver import get_buttons, get_text

# Each prepare_* function sets up the channel and returns a callable that sends the start request.


async def prepare_start_command(driver):
    return lambda: driver.invoke_command("start", driver.willow, mode="zen", who="private")


async def prepare_play_again(driver):
    await driver.invoke_command("start", driver.willow, mode="zen", who="private")
    game_over_message = await finish_private_game(driver, driver.willow)
    return lambda: driver.click_button("Play again", driver.willow, game_over_message)


def make_private_request(driver, command, **options):
    async def send_request():
        offer = await driver.invoke_command(command, driver.willow, **options)
        return await driver.click_button("Play in private", driver.willow, offer)

    return send_request


async def prepare_busy_channel(driver):
    await driver.start_game(driver.reed)
    return make_private_request(driver, "start", mode="zen")


async def prepare_full_game(driver):
    await driver.start_game(*(driver.add_member(f"member{n}") for n in range(12)), mode="zen")
    return make_private_request(driver, "join")


async def prepare_solo_game(driver):
    await driver.start_game(driver.reed, mode="zen", who="solo")
    return make_private_request(driver, "join")


async def prepare_open_thread(driver):
    await driver.invoke_command(
        "settings", driver.add_member("Heron", manage_guild=True), threads=True
    )
    await driver.invoke_command("start", driver.willow)
    return make_private_request(driver, "start", mode="zen")


async def prepare_play_alone(driver):
    spec = await post_challenge(driver)
    return lambda: driver.click_button("Play alone", driver.willow, spec)


async def prepare_shuffle_retry(driver):
    await driver.play_game("perfect-21", driver.reed)
    return lambda: driver.click_more_item("Try this shuffle again", driver.willow)


parametrize_entry_points = pytest.mark.parametrize(
    ("way", "kind"),
    [
        (prepare_start_command, GameKind.ZEN),
        (prepare_play_again, GameKind.ZEN),
        (prepare_busy_channel, GameKind.ZEN),
        (prepare_full_game, GameKind.ZEN),
        (prepare_solo_game, GameKind.ZEN),
        (prepare_open_thread, GameKind.ZEN),
        (prepare_play_alone, GameKind.CHALLENGE),
        (prepare_shuffle_retry, GameKind.PRACTICE),
    ],
)


async def list_private_sessions(driver):
    sessions = await driver.bot.session_finder.list_open_sessions(
        driver.make_invoker(driver.willow)
    )
    return [session for session in sessions if session.is_private]


@parametrize_entry_points
async def test_start_request_creates_game_and_repeat_resumes_it(driver, way, kind):
    send_request = await way(driver)
    await send_request()
    [session] = await list_private_sessions(driver)
    assert session.config.kind is kind
    await send_request()
    [resumed] = await list_private_sessions(driver)
    assert resumed.id == session.id
    [game_message] = [
        m
        for m in driver.get_ephemeral_messages(driver.willow)
        if m.id == resumed.message.message_id
    ]
    assert "Look closer" in get_buttons(game_message)


@parametrize_entry_points
async def test_start_request_with_other_open_game_offers_continue_or_end(driver, way, kind):
    willow, send_request = driver.willow, await way(driver)
    await driver.click_button(
        "1", willow, await driver.invoke_command("start", willow, who="private")
    )
    [scored] = await list_private_sessions(driver)
    prompt = await send_request()
    assert get_text(prompt).splitlines()[0].endswith("Your private lake")
    assert "leaderboard" not in get_text(prompt) and "anked" not in get_text(prompt)
    assert list(get_buttons(prompt)) == ["Continue", "End it and start"]
    assert not prompt.attachments

    assert "Look closer" in get_buttons(await driver.click_button("Continue", willow, prompt))
    assert [session.id for session in await list_private_sessions(driver)] == [scored.id]
    await driver.click_button("End it and start", willow, await send_request())
    [session] = await list_private_sessions(driver)
    assert (session.config.kind, session.moved_by) == (kind, ())


async def test_play_again_does_not_resume_practice_game(driver):
    willow = driver.willow
    await driver.invoke_command("start", willow, who="private")
    game_over_message = await finish_private_game(driver, willow)
    await driver.click_more_item("Try this shuffle again", willow, game_over_message)
    prompt = await driver.click_button("Play again", willow, game_over_message)
    assert "Your practice lake" in get_text(prompt)
    await driver.click_button("End it and start", willow, prompt)
    assert (await get_member_session(driver, willow)).config.kind is GameKind.ORDINARY


async def test_daily_offers_yesterdays_open_game_before_showing_image(driver):
    willow = driver.willow
    await driver.click_button("1", willow, await driver.invoke_command("daily", willow))
    await driver.env.advance_time(25 * HOUR)
    prompt = await driver.invoke_command("daily", willow)
    assert "Your daily lake, 1 Jan 2026" in get_text(prompt) and not prompt.attachments
    assert "The day is over" in get_text(await driver.click_button("Continue", willow, prompt))
    today = await driver.click_button(
        "Play today's lake", willow, await driver.invoke_command("daily", willow)
    )
    assert "Daily lake, 2 Jan 2026" in get_text(today)
    assert len(await list_private_sessions(driver)) == 2
