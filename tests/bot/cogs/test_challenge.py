"""Challenges: posting, attempts, retries, and the message that lists the results."""

from dataclasses import replace
from datetime import UTC, datetime

import discord
import pytest

from bot.cogs.challenge import build_challenge_card
from gentle_rain.challenge import Challenge, ChallengeResult
from gentle_rain.database.connection import execute_sql
from gentle_rain.leaderboard.pages import LeaderboardService, PageRef
from gentle_rain.participants import ChannelRef, Permission, Player
from gentle_rain.sessions.kinds import SharedShuffle
from tests.bot.cogs.playing import (
    HOUR,
    finish_private_game,
    get_member_session,
    make_challenge,
    play_daily,
    play_moves,
    post_challenge,
    refetch_message,
    share_result,
)
from tests.bot.simcord_driver import get_buttons, get_text
from tests.cases import load_case_game
from tests.limits import count_utf16_units

CASE = "rulebook-12"


def get_result_rows(driver, challenge_message):
    return (
        get_text(refetch_message(driver, driver.willow, challenge_message))
        .partition("🌟")[2]
        .splitlines()[1:]
    )


async def get_leaderboard_rows(driver):
    leaderboards = LeaderboardService(driver.bot.database, driver.bot.clock)
    page = await leaderboards.get_page(driver.make_invoker(driver.willow), PageRef())
    return [([p.name for p in row.team], row.score, row.games) for row in page.rows]


async def test_first_attempts_are_listed_with_par_and_not_on_leaderboard(driver):
    challenge_message = await post_challenge(driver)
    assert list(get_buttons(challenge_message)) == ["Play alone", "Play together"]
    for member in (driver.reed, driver.fern):
        await driver.click_button("Play alone", member, challenge_message)
        game_id = (await get_member_session(driver, member)).id
        game_over_message = await finish_private_game(driver, member, CASE)
    assert "**#1** of 2 in this challenge" in get_text(game_over_message)
    assert f"Par {(await driver.bot.history_service.get_result(game_id)).par}" in get_text(
        driver.get_public_messages()[-1]
    )
    assert "Practice" in get_text(
        await driver.click_button("Play alone", driver.reed, challenge_message)
    )
    await finish_private_game(driver, driver.reed)
    assert get_result_rows(driver, challenge_message) == ["🥇 **12** · Reed", "🥇 **12** · Fern"]
    assert await get_leaderboard_rows(driver) == []
    assert len(driver.get_public_messages()) == 1


async def test_challenge_from_game_is_created_once_by_players_and_keeps_rank(driver):
    willow, reed, fern = driver.willow, driver.reed, driver.fern
    await driver.play_game(CASE, willow, reed)
    game_over_message = driver.game_message
    assert "Only this game's players" in get_text(
        await driver.click_more_item("Challenge", fern, game_over_message)
    )
    await make_challenge(driver, willow, game_over_message)
    challenge_message = driver.game_message
    assert "Score to match: **12**, by Willow and Reed" in get_text(challenge_message)
    again = await make_challenge(driver, reed, game_over_message)
    assert get_buttons(again)["See the post"]["url"].endswith(f"/{challenge_message.id}")

    assert "Practice" in get_text(await driver.click_button("Play alone", reed, challenge_message))
    assert "already played" in get_text(
        await driver.click_button("Play together", willow, challenge_message)
    )
    assert (await driver.click_more_item("Review", fern, game_over_message)).attachments
    await driver.click_button("Play alone", fern, challenge_message)
    link = await driver.click_more_item(
        "Challenge", fern, await finish_private_game(driver, fern, CASE)
    )
    assert get_buttons(link)["See the post"]["url"].endswith(f"/{challenge_message.id}")
    assert driver.game_message.id == challenge_message.id
    assert get_result_rows(driver, challenge_message) == [
        "🥇 **12** · Willow and Reed",
        "🥇 **12** · Fern",
    ]
    assert await get_leaderboard_rows(driver) == [(["Willow", "Reed"], 12, 1)]


async def test_challenge_message_links_to_open_group_sessions(driver):
    challenge_message = await post_challenge(driver)
    await driver.click_button("Play together", driver.reed, challenge_message)
    [thread] = driver.channel.threads
    assert f"In play: <#{thread.id}>" in get_text(
        refetch_message(driver, driver.reed, challenge_message)
    )
    await driver.bot.session_service.end_channel_sessions(thread.id)
    await driver.env.advance_time(60)
    await driver.run_due_jobs()
    assert "In play" not in get_text(refetch_message(driver, driver.reed, challenge_message))


async def test_play_together_splits_nine_members_five_and_four(driver):
    challenge_message, offered = await post_challenge(driver), []
    for number in range(1, 10):
        member = driver.add_member(f"member{number}")
        reply = await driver.click_button("Play together", member, challenge_message)
        if "Take a fifth seat" in get_buttons(reply):
            offered.append(number)
            assert "You have a seat" in get_text(
                await driver.click_button("Take a fifth seat", member, reply)
            )
    sessions = await driver.bot.session_finder.list_channel_sessions(
        driver.make_invoker(member).channel_ref
    )
    assert (offered, sorted(len(session.turn_order.seats) for session in sessions)) == ([5], [4, 5])


async def test_results_button_lists_results_and_reposts_deleted_challenge(driver):
    reed, challenge_message = driver.reed, await post_challenge(driver)
    await driver.click_button("Play alone", reed, challenge_message)
    game_over_message = await finish_private_game(driver, reed, CASE)
    results = await driver.click_button("Results", reed, game_over_message)
    assert "🥇 **12** · Reed" in get_text(results)
    assert "already posted" in get_text(await driver.click_button("Post it again", reed, results))
    assert [message.id for message in driver.get_public_messages()] == [challenge_message.id]

    await challenge_message.delete()
    await driver.click_button(
        "Post it again", reed, await driver.click_button("Results", reed, game_over_message)
    )
    [challenge_message] = driver.get_public_messages()
    await driver.click_button("Play alone", driver.fern, challenge_message)
    await finish_private_game(driver, driver.fern, CASE)
    assert get_result_rows(driver, challenge_message) == ["🥇 **12** · Reed", "🥇 **12** · Fern"]


async def test_shuffle_retry_is_private_practice(driver):
    await driver.play_game(CASE, driver.willow)
    game_message = await driver.click_more_item("Try this shuffle again", driver.willow)
    assert "Practice: not ranked" in get_text(game_message)
    await finish_private_game(driver, driver.willow, CASE)
    assert await get_leaderboard_rows(driver) == [(["Willow"], 12, 1)]
    assert len(driver.get_public_messages()) == 1


async def test_daily_challenge_is_withheld_until_reveal_time(driver):
    willow, reed = driver.willow, driver.reed
    game_over_message = await play_daily(driver, willow)
    await play_daily(driver, reed)
    revealed = int(datetime(2026, 1, 2, 15, tzinfo=UTC).timestamp())
    await driver.env.advance_time(revealed - driver.env.now().timestamp() - 60)
    assert f"<t:{revealed}:R>" in get_text(
        await driver.click_more_item("Challenge", willow, game_over_message)
    )
    assert driver.get_public_messages() == []
    await driver.env.advance_time(60)
    await driver.click_button(
        "Post the challenge",
        willow,
        await driver.click_more_item("Challenge", willow, game_over_message),
    )
    for member in (willow, reed):
        assert "Practice" in get_text(await driver.click_button("Play alone", member))
    assert "Practice" not in get_text(await driver.click_button("Play alone", driver.fern))


async def test_play_alone_confirms_ending_private_game_and_keeps_daily(driver):
    reed, challenge_message = driver.reed, await post_challenge(driver)
    await driver.click_button("1", reed, await driver.invoke_command("daily", reed))
    await driver.invoke_command("start", reed, who="private")
    old = await get_member_session(driver, reed)
    prompt = await driver.click_button("Play alone", reed, challenge_message)
    assert "ends this one for good" in get_text(prompt)
    assert (await driver.bot.session_finder.get_session(old.id)).is_open
    await driver.click_button("End it and start", reed, prompt)
    attempt = await get_member_session(driver, reed)
    assert attempt.game.order == load_case_game(CASE).order
    await driver.click_button("Play alone", reed, challenge_message)
    sessions = await driver.bot.session_finder.list_open_sessions(driver.make_invoker(reed))
    assert sorted((bool(session.config.day), session.id == attempt.id) for session in sessions) == [
        (False, True),
        (True, False),
    ]


async def test_challenge_omits_play_together_without_thread_permission(driver):
    denied = {driver.guild.me: discord.PermissionOverwrite(create_public_threads=False)}
    driver.channel = driver.guild.create_text_channel("plain", overwrites=denied)
    assert list(get_buttons(await post_challenge(driver))) == ["Play alone"]


async def test_play_together_skips_advanced_or_idle_session(driver):
    challenge_message = await post_challenge(driver)
    await driver.click_button("Play together", driver.willow, challenge_message)
    [session] = await driver.bot.session_finder.list_open_sessions(
        driver.make_invoker(driver.willow)
    )
    await play_moves(driver, session, [driver.willow], tile_count=6)
    await driver.click_button("Play together", driver.reed, challenge_message)
    assert "Your lake is in" in get_text(
        await driver.click_button("Play together", driver.reed, challenge_message)
    )
    assert len(driver.channel.threads) == 2
    await driver.env.advance_time(HOUR / 2)
    await driver.click_button("Play together", driver.fern, challenge_message)
    assert len(driver.channel.threads) == 3


async def test_hinted_attempt_is_listed_unranked_after_restart(driver):
    reed, challenge_message = driver.reed, await post_challenge(driver)
    await driver.click_button("Play alone", reed, challenge_message)
    session = await get_member_session(driver, reed)
    session = await driver.bot.session_service.take_hint(
        driver.make_invoker(reed), session.ref, confirmed=True
    )
    await play_moves(driver, session, [reed], case=CASE)
    await driver.restart_bot()
    assert get_result_rows(driver, challenge_message) == ["💡 **12** · Reed · with a hint"]


async def test_failed_challenge_post_is_retryable_and_click_repairs_failed_edit(driver):
    await driver.play_game(CASE, driver.willow)
    game_over_message = driver.game_message
    page = await driver.click_more_item("Challenge", driver.willow, game_over_message)
    for path in ("/channels/*/messages", "/webhooks/*"):
        driver.env.inject_error("POST", path, status=400, code=50035)
    assert "didn't take" in get_text(
        await driver.click_button("Post the challenge", driver.willow, page)
    )
    await make_challenge(driver, driver.willow, game_over_message)
    challenge_message = driver.game_message
    assert len(await execute_sql(driver.database.reader, "SELECT 1 FROM rounds")) == 1

    await driver.click_button("Play alone", driver.reed, challenge_message)
    driver.env.inject_error("PATCH", "/channels/*", status=403, code=50013)
    await finish_private_game(driver, driver.reed, CASE)
    await driver.env.advance_time(60)
    await driver.run_due_jobs()
    assert get_result_rows(driver, challenge_message) == ["🥇 **12** · Willow"]
    await driver.click_button("Play alone", driver.fern, challenge_message)
    assert get_result_rows(driver, challenge_message) == ["🥇 **12** · Willow", "🥇 **12** · Reed"]


async def test_play_alone_confirms_replacing_practice_of_same_shuffle(driver):
    await driver.play_game(CASE, driver.willow)
    game_over_message, reed = driver.game_message, driver.reed
    await driver.click_more_item("Try this shuffle again", reed, game_over_message)
    await make_challenge(driver, driver.willow, game_over_message)
    prompt = await driver.click_button("Play alone", reed)
    assert "Your practice lake" in get_text(prompt)
    assert "Practice" not in get_text(await driver.click_button("End it and start", reed, prompt))


async def test_challenge_message_reflects_strike_and_strike_all(driver):
    reed, challenge_message = driver.reed, await post_challenge(driver)
    manager = replace(driver.make_invoker(driver.fern), permissions=Permission.MANAGE)
    await driver.click_button("Play alone", reed, challenge_message)
    attempt = await get_member_session(driver, reed)
    await finish_private_game(driver, reed, CASE)
    for strike, target_id in (
        (driver.bot.leaderboard_service.strike_game, attempt.id),
        (driver.bot.strike_service.strike_all_games, attempt.config.starter),
    ):
        for struck, rows in ((True, []), (False, ["🥇 **12** · Reed"])):
            await strike(manager, target_id, struck=struck)
            await driver.env.advance_time(60)
            await driver.run_due_jobs()
            assert get_result_rows(driver, challenge_message) == rows


async def test_seating_lock_is_released_before_game_message_is_posted(driver, monkeypatch):
    challenge = driver.get_cog_module("ChallengeCog")
    lock = driver.bot.cogs["ChallengeCog"]._seating_lock
    challenge_message, show, held = await post_challenge(driver), challenge.show_in_thread, []

    async def record_lock_state(ctx, session):
        held.append(lock.is_held(session.config.shared_shuffle.id))
        return await show(ctx, session)

    monkeypatch.setattr(challenge, "show_in_thread", record_lock_state)
    assert "Your lake is in" in get_text(
        await driver.click_button("Play together", driver.reed, challenge_message)
    )
    assert held == [False]


async def test_seating_lock_timeout_is_retryable(driver, monkeypatch):
    challenge_message = await post_challenge(driver)
    [(shared_shuffle_id,)] = await execute_sql(
        driver.database.reader, "SELECT round_id FROM challenges"
    )
    monkeypatch.setattr(driver.get_cog_module("ChallengeCog"), "SEAT_TIMEOUT_SECONDS", 0)
    async with driver.bot.cogs["ChallengeCog"]._seating_lock.hold(shared_shuffle_id):
        assert "very busy" in get_text(
            await driver.click_button("Play together", driver.reed, challenge_message)
        )
    assert "Your lake is in" in get_text(
        await driver.click_button("Play together", driver.reed, challenge_message)
    )
    assert len(driver.channel.threads) == 1


def test_challenge_message_with_600_results_fits_limit():
    posted = SharedShuffle(1, None), (), 14, ChannelRef(1, 2), 3, None, "en-US", True
    for name, size in (("Reed", 1), ("@" * 32, 4), ("🪷" * 32, 12)):
        players = {n: Player(n, n, name) for n in range(size)}
        attempts = [ChallengeResult(n, n + 1, 9, list(players)) for n in range(600)]
        head, results, *_ = build_challenge_card(Challenge(*posted, attempts, players, []))
        _, *rows, more = results.splitlines()
        assert count_utf16_units(head + results) < 3000
        assert len(rows) >= 5
        assert more == f"-# And {600 - len(rows)} more"


async def test_challenge_from_private_result_requires_confirmation(driver):
    willow = driver.willow
    await driver.invoke_command("start", willow, who="private")
    prompt = await driver.click_more_item(
        "Challenge", willow, await finish_private_game(driver, willow)
    )
    assert "Everyone will see your name and your score" in get_text(prompt)
    assert driver.get_public_messages() == []
    await driver.click_button("Post the challenge", willow, prompt)
    [challenge_message] = driver.get_public_messages()
    assert "by Willow" in get_text(challenge_message)


async def test_challenge_repost_keeps_results(driver):
    await driver.play_game(CASE, driver.willow)
    game_over_message = driver.game_message
    await make_challenge(driver, driver.willow, game_over_message)
    first = driver.game_message
    await driver.click_button("Play alone", driver.reed, first)
    await finish_private_game(driver, driver.reed, CASE)
    error = await make_challenge(driver, driver.willow, game_over_message)
    await driver.click_button("Post it again", driver.willow, error)
    _, challenge_message = driver.get_public_messages()
    assert challenge_message.id != first.id
    assert get_result_rows(driver, challenge_message) == ["🥇 **12** · Willow", "🥇 **12** · Reed"]


async def test_shared_attempt_links_to_its_challenge(driver):
    challenge_message = await post_challenge(driver)
    await driver.click_button("Play alone", driver.reed, challenge_message)
    more = await driver.click_button(
        "More", driver.reed, await finish_private_game(driver, driver.reed, CASE)
    )
    await share_result(driver, driver.reed, more)
    await driver.click_button("Play this challenge", driver.fern, driver.get_public_messages()[-1])
    await finish_private_game(driver, driver.fern, CASE)
    assert get_result_rows(driver, challenge_message) == ["🥇 **12** · Reed", "🥇 **12** · Fern"]


async def join_group_attempt(driver, member, challenge_message):
    """Click Play together as `member`, and set `driver.channel` to the game's thread."""
    await driver.click_button("Play together", member, challenge_message)
    [driver.channel] = driver.channel.threads


async def test_group_attempt_warns_starter_and_each_joiner(driver):
    warning = "Placing a tile here uses your one attempt"
    await join_group_attempt(driver, driver.willow, await post_challenge(driver))
    assert warning in get_text(driver.game_message)
    assert warning in get_text(await driver.click_button("Join", driver.reed))


@pytest.mark.parametrize("label", ["Play alone", "Place it anyway"])
async def test_move_in_unranked_group_confirms_forfeiting_attempt(driver, label):
    willow, reed, channel = driver.willow, driver.reed, driver.channel
    challenge_message = await post_challenge(driver)
    await join_group_attempt(driver, willow, challenge_message)
    await driver.click_button("Take the hint", willow, await driver.click_button("Hint", willow))
    await driver.click_button("Join anyway", reed, await driver.click_button("Join", reed))
    await driver.play_move(willow)
    prompt = await driver.invoke_command("play", reed, move="1")
    assert "would use your one attempt" in get_text(prompt)
    assert len((await driver.get_session()).turns) == 1
    reply = await driver.click_button(label, reed, prompt)
    if label == "Play alone":
        assert "One try" in get_text(reply) and "Practice" not in get_text(reply)
    else:
        assert "In hand" in get_text(reply)
        assert len((await driver.get_session()).turns) == 2
        driver.channel = channel
        assert "Practice" in get_text(
            await driver.click_button("Play alone", reed, challenge_message)
        )


async def test_repeat_player_cannot_join_ranked_attempt(driver):
    challenge_message = await post_challenge(driver)
    await driver.click_button("Play alone", driver.willow, challenge_message)
    await finish_private_game(driver, driver.willow, CASE)
    await join_group_attempt(driver, driver.reed, challenge_message)
    error = await driver.click_button("Join", driver.willow)
    assert "this lake is for first attempts" in get_text(error)
    await driver.click_button("Play a new shuffle", driver.willow, error)
    session = await get_member_session(driver, driver.willow)
    assert (session.is_private, session.config.shared_shuffle) == (True, None)


async def test_failed_challenge_repost_keeps_original_message(driver):
    await driver.play_game(CASE, driver.willow)
    game_over_message = driver.game_message
    await make_challenge(driver, driver.willow, game_over_message)
    challenge_message, posted = (
        driver.game_message,
        await make_challenge(driver, driver.willow, game_over_message),
    )
    for path in ("/channels/*/messages", "/webhooks/*"):
        driver.env.inject_error("POST", path, status=400, code=50035)
    assert "didn't take" in get_text(
        await driver.click_button("Post it again", driver.willow, posted)
    )
    assert "One try" in get_text(await driver.click_button("Play alone", driver.reed))
    assert driver.game_message.id == challenge_message.id
