"""Pings for waiting turns, timeouts, a first visitor and endings, and the fourth tile's prompt."""

import re
from collections import Counter
from random import Random

import pytest

from gentle_rain.sessions.turns import get_turn_owner
from tests.bot.cogs.playing import play_moves
from tests.bot.simcord_driver import get_buttons, get_text, is_game_over_message

PING_DELAY, TURN_TIMEOUT = 120, 300


async def advance_and_run_jobs(driver, seconds):
    await driver.env.advance_time(seconds)
    await driver.run_due_jobs()


async def play_turn(driver, member):
    """Place a tile as `member` and choose its blossoms, confirming a fourth tile."""
    while True:
        if prompt := await driver.play_move(member):
            await driver.click_button("Keep playing", member, prompt)
        if is_game_over_message(driver.game_message) or not (await driver.get_session()).game.due:
            return


async def test_waiting_turn_pings_player_then_next_player_once_each(driver):
    willow, reed, fern = driver.willow, driver.reed, driver.fern
    await driver.start_game(willow, reed, fern)
    await driver.play_move()
    await advance_and_run_jobs(driver, PING_DELAY - 20)
    assert driver.get_pings() == []
    await willow.send(driver.channel, "chat")
    await advance_and_run_jobs(driver, 20)
    assert driver.get_public_messages()[-1:] == driver.game_messages
    assert get_text(driver.game_message).startswith(f"<@{reed.id}>, your turn · 0 of 8 blossoms")
    await advance_and_run_jobs(driver, TURN_TIMEOUT - PING_DELAY - 20)
    assert driver.get_pings() == [[reed.id]]
    for seconds in (20, 20, TURN_TIMEOUT, 86400):
        await advance_and_run_jobs(driver, seconds)
    assert driver.get_pings() == [[reed.id], [fern.id]]
    [game_message] = driver.game_messages
    assert get_text(game_message).startswith(f"<@{fern.id}> <@{reed.id}> · Anyone can place this")
    assert await driver.play_move(reed) is None
    assert "Reed planted a bud" in get_text(driver.game_message)


async def test_short_turn_timeout_pings_at_half(driver):
    await driver.invoke_command(
        "settings", driver.add_member("Moss", manage_guild=True), patience="1"
    )
    await driver.start_game(driver.willow, driver.reed)
    await advance_and_run_jobs(driver, 30)
    assert driver.get_pings() == [[driver.willow.id]]


@pytest.mark.parametrize("reason", ["alone", "slow", "restarted", "long overdue", "can't post"])
async def test_timeout_notification_is_skipped(driver, reason):
    other_players = [] if reason == "alone" else [driver.reed]
    await driver.start_game(
        driver.willow, *other_players, pace="slow" if reason == "slow" else "normal"
    )
    game_message = driver.game_message
    if reason == "can't post":
        channel = driver.env.bot.get_channel(driver.channel.id)
        await channel.set_permissions(channel.guild.default_role, send_messages=False)
    await driver.env.advance_time(
        2 * TURN_TIMEOUT + 1 if reason == "long overdue" else TURN_TIMEOUT + 1
    )
    await (driver.restart_bot() if reason == "restarted" else driver.run_due_jobs())
    await advance_and_run_jobs(driver, 20)
    assert (driver.get_pings(), driver.game_message.id) == ([], game_message.id)


async def test_restart_after_an_hour_opens_turn_without_ping(driver):
    await driver.start_game(driver.willow, driver.reed)
    await driver.env.advance_time(3600)
    await driver.restart_bot()
    assert get_text(driver.game_message).startswith("Anyone can place this tile")
    assert await driver.play_move(driver.fern) is None
    assert "Fern placed a tile" in get_text(driver.game_message) and driver.get_pings() == []


async def test_timeout_notification_skips_player_with_pings_off(driver):
    await driver.invoke_command("preferences", driver.reed, pings=False)
    await driver.start_game(driver.willow, driver.reed, driver.fern)
    await advance_and_run_jobs(driver, TURN_TIMEOUT)
    assert driver.get_pings() == [[driver.fern.id]]
    assert "Anyone can place this tile" in get_text(driver.game_message)


async def test_pings_off_suppresses_every_ping_and_repost(driver):
    for member in (driver.willow, driver.reed, driver.fern):
        await driver.invoke_command("preferences", member, pings=False)
    await driver.start_game(driver.willow, driver.reed, driver.fern)
    game_message = driver.game_message
    for seconds in (PING_DELAY, TURN_TIMEOUT - PING_DELAY):
        await advance_and_run_jobs(driver, seconds)
    assert driver.game_message.id == game_message.id
    assert get_text(driver.game_message).startswith("Anyone can place this tile")
    await driver.play_move(driver.willow)
    await driver.env.advance_time(3600)
    await play_turn(driver, driver.reed)
    await driver.finish_game()
    assert is_game_over_message(driver.game_message) and driver.get_pings() == []


@pytest.mark.parametrize(("action", "minutes"), [("place", 20), ("join", 30)])
async def test_first_visitor_pings_absent_starter_once(driver, action, minutes):
    assert "`just me`" in get_text(await driver.invoke_command("start", driver.willow))
    await advance_and_run_jobs(driver, 60 * minutes)
    if action == "join":
        await driver.click_button("Join", driver.reed)
    else:
        assert await driver.play_move(driver.reed) is None
    text = get_text(driver.game_message)
    assert "Reed came by" in text and "away" not in text.lower()
    for member in (driver.reed, driver.fern):
        await play_turn(driver, member)
        await advance_and_run_jobs(driver, TURN_TIMEOUT)
    assert driver.get_pings() == [[driver.willow.id]]


async def test_slow_game_pings_when_join_starts_turn_and_opens_silently(driver):
    await driver.start_game(driver.willow, pace="slow")
    await advance_and_run_jobs(driver, 3600)
    await driver.click_button("Join", driver.reed)
    assert driver.get_pings() == [[driver.willow.id]]
    assert re.search(
        r"opens to others at <t:\d+:f>", get_text(await driver.click_button("More", driver.reed))
    )
    for _ in range(2):
        await advance_and_run_jobs(driver, 12 * 3600)
    assert driver.get_pings() == [[driver.willow.id]] * 2
    assert "Anyone can place this tile" in get_text(driver.game_message)


async def test_game_over_pings_only_absent_players_who_have_not_left(driver):
    willow, reed, fern, moss = driver.willow, driver.reed, driver.fern, driver.add_member("Moss")
    await driver.start_game(willow, reed)
    await play_turn(driver, willow)
    await play_turn(driver, reed)
    await driver.invoke_command("leave", reed)
    await play_turn(driver, fern)
    await driver.env.advance_time(600)
    await driver.click_button("Join", moss)
    await driver.invoke_command("pass", moss)
    await willow.send(driver.channel, "chat")
    await driver.finish_game()
    assert driver.game_messages == driver.get_public_messages()[-1:]
    assert driver.get_pings() == [[fern.id]] == [driver.game_message.raw_mentions]
    await driver.click_button("Play again", willow)
    await willow.send(driver.channel, "chat")
    await driver.click_button("End the game", willow, await driver.invoke_command("end", willow))
    assert "This lake is resting" in get_text(driver.get_public_messages()[-1])
    assert driver.get_pings() == [[fern.id]]


async def test_unposted_game_over_message_is_posted_after_restart(driver):
    members = driver.willow, driver.reed
    await driver.start_game(*members)
    await play_moves(driver, await driver.get_session(), members)
    await driver.restart_bot()
    for _ in range(2):
        await advance_and_run_jobs(driver, 60)
    [game_over_message] = driver.game_messages
    assert is_game_over_message(game_over_message) and driver.get_pings() == []


async def test_play_again_seats_away_player_who_placed_no_tile(driver):
    await driver.start_game(driver.willow, driver.reed, driver.fern)
    await driver.env.advance_time(TURN_TIMEOUT)
    await play_turn(driver, driver.reed)
    await driver.finish_game()
    ending = driver.game_message
    for member in (driver.reed, driver.willow):
        await driver.click_button("Play again", member, ending)
    assert (await driver.get_session()).is_seated(driver.willow.id)


async def test_click_after_seat_reassignment_reports_lost_seat(driver):
    await driver.start_game(
        driver.willow, driver.reed, *(driver.add_member(f"member{n}") for n in range(10))
    )
    await advance_and_run_jobs(driver, TURN_TIMEOUT)
    await play_turn(driver, driver.reed)
    await driver.click_button("Join", driver.fern)
    assert "You no longer have a seat" in get_text(await driver.click_button("1", driver.willow))


async def test_fourth_tile_prompt_is_private_and_lone_starter_gets_one_line(driver):
    await driver.start_game(driver.willow)
    for tile_count in range(1, 5):
        await play_turn(driver, driver.willow)
        assert ("for anyone to continue" in get_text(driver.game_message)) == (tile_count == 3)
    for _ in range(3):
        await play_turn(driver, driver.reed)
    prompt = await driver.play_move(driver.reed)
    assert list(get_buttons(prompt)) == ["Leave the rest", "Keep playing"]
    assert len((await driver.get_session()).turns) == 7
    await driver.click_button("Keep playing", driver.reed, prompt)
    assert len((await driver.get_session()).turns) == 8


@pytest.mark.parametrize("seed", range(3))
async def test_random_play_with_restarts_bounds_waits_and_pings(driver, seed):
    rng = Random(seed)
    members = [driver.willow, driver.reed, driver.fern, driver.add_member("Moss")]
    await driver.start_game(*members[:3])
    ping_counts = Counter()

    async def run_step(coroutine):
        """Await `coroutine`, and count its pings toward the turn that follows it."""
        post_count = len(driver.get_pings())
        await coroutine
        session = await driver.bot.session_finder.get_session(1)
        turn = len(session.turns) - bool(session.game.due)
        ping_counts.update((turn, user) for ids in driver.get_pings()[post_count:] for user in ids)
        return session

    async def join_and_place(member):
        """Join, and place a tile. Present members either play promptly or never respond."""
        session = await run_step(driver.click_button("Join", member))
        present_count, timeout_count = len(session.turn_order.next_seats), 0
        while session.is_open:
            owner = get_turn_owner(session, driver.env.now())
            if owner is None or owner.user_id == member.id:
                places_tile = not session.game.due
                session = await run_step(play_turn(driver, member))
                if places_tile:
                    break
            elif rng.random() < 0.5:
                session = await run_step(play_turn(driver, driver.members[owner.user_id]))
            else:
                session = await run_step(advance_and_run_jobs(driver, TURN_TIMEOUT))
                timeout_count += 1
        assert timeout_count <= present_count

    for _ in range(40):
        member = rng.choice(members)
        step = rng.choices(["click", "wait", "restart", "join"], [3, 4, 1, 1])[0]
        if step == "click":
            await run_step(driver.play_move(member))
        elif step == "wait":
            seconds = rng.choices([60, PING_DELAY, 180, 1800], [2, 4, 4, 1])[0]
            await run_step(advance_and_run_jobs(driver, seconds))
        elif step == "restart":
            post_count = len(driver.get_pings())
            await driver.env.advance_time(rng.choice([1, PING_DELAY, TURN_TIMEOUT]))
            await driver.restart_bot()
            assert len(driver.get_pings()) == post_count
        else:
            await join_and_place(member)
        if is_game_over_message(driver.game_message):
            break
    assert set(ping_counts.values()) == {1}
