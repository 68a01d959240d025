"""The daily game: private play, attempts in other guilds, and sharing."""

import re
from datetime import UTC, datetime

import discord
import pytest

from bot.locales.catalogues import get_localizer
from bot.locales.names import format_choice_label
from bot.runtime.worker import Priority, Worker
from tests.bot.cogs.playing import (
    HOUR,
    finish_private_game,
    get_member_session,
    play_daily,
    play_moves,
    refetch_message,
    share_result,
)
from tests.bot.simcord_driver import get_alt_text, get_buttons, get_text, is_game_over_message

MIDNIGHT = int(datetime(2026, 1, 2, tzinfo=UTC).timestamp())
ONE_TRY = "One try. Only you see it, but it still ranks."


def switch_to_new_guild(driver, member):
    driver.guild = driver.env.create_guild()
    driver.channel = driver.guild.create_text_channel("pond")
    return driver.guild.add_member(member.user)


async def test_concurrent_daily_games_post_no_public_message(driver):
    members = driver.willow, driver.reed, driver.fern
    for member in members:
        game_message = await driver.invoke_command("daily", member)
        assert f"ends <t:{MIDNIGHT}:R>" in get_text(game_message)
        assert ONE_TRY in get_text(game_message)
        assert ONE_TRY not in get_text(await driver.click_button("1", member, game_message))
        assert len((await get_member_session(driver, member)).turns) == 1
    for count, member in enumerate(members, 1):
        game_over_text = get_text(await finish_private_game(driver, member))
        assert re.search(rf"\*\*#\d\*\* of {count} on this daily lake", game_over_text)
        assert "Streak: 1 day" in game_over_text
    assert driver.get_public_messages() == []


async def test_daily_par_is_computed_once_across_restart(driver, monkeypatch):
    priorities, run = [], Worker.run
    monkeypatch.setattr(
        Worker, "run", lambda w, priority, job: priorities.append(priority) or run(w, priority, job)
    )
    await play_daily(driver, driver.willow)
    await driver.restart_bot()
    await play_daily(driver, driver.reed)
    assert priorities == [Priority.PAR]
    assert "Par is " in get_text(await driver.invoke_command("review", driver.reed))


async def test_daily_resumes_in_any_channel_then_shows_result(driver):
    willow = driver.willow
    await driver.click_button("1", willow, await driver.invoke_command("daily", willow))
    driver.channel = driver.guild.create_text_channel("other")
    await driver.restart_bot()
    assert "A lake of 2 tiles" in get_alt_text(await driver.invoke_command("daily", willow))
    game_over_message = await finish_private_game(driver, willow)
    assert "Play a new shuffle" in get_buttons(game_over_message)
    assert get_text(await driver.invoke_command("daily", willow)) == get_text(game_over_message)


async def test_daily_finished_after_midnight_ranks_and_offers_new_day(driver):
    willow = driver.willow
    await driver.env.advance_time(24 * HOUR - 600)
    await driver.click_button("1", willow, await driver.invoke_command("daily", willow))
    await driver.env.advance_time(13 * 60)
    offer = await driver.invoke_command("daily", willow)
    assert "This is yesterday's lake" in get_text(offer)
    assert "2 Jan 2026" in get_text(await driver.click_button("Play today's lake", willow, offer))
    game_message = await driver.click_button(
        "Continue", willow, await driver.invoke_command("daily", willow)
    )
    assert f"Ranking closes <t:{MIDNIGHT + 3 * HOUR}:R>" in get_text(game_message)
    game_over_message = await finish_private_game(
        driver, willow, session=await driver.bot.session_finder.get_session(1)
    )
    assert "Play a new shuffle" not in get_buttons(game_over_message)
    assert "**#1** of 1" in get_text(game_over_message)
    assert "Daily lake, 2 Jan 2026" in get_text(
        await driver.click_button("Play today's lake", willow, game_over_message)
    )
    assert "Streak: 2 days" in get_text(await finish_private_game(driver, willow))


async def test_daily_open_in_other_guild_is_linked_and_can_be_ended(driver):
    await driver.click_button(
        "1", driver.willow, await driver.invoke_command("daily", driver.willow)
    )
    first = driver.channel
    willow = switch_to_new_guild(driver, driver.willow)
    error = await driver.invoke_command("daily", willow)
    assert "Finish that one first" in get_text(error)
    assert get_buttons(error)["Go to the lake"]["url"].endswith(f"/{first.id}")
    prompt = await driver.click_button("End that game", willow, error)
    assert "a second one won't be ranked" in get_text(prompt)
    await driver.click_button("End the game", willow, prompt)
    used = await driver.invoke_command("daily", willow)
    assert "You have used today's attempt" in get_text(used)
    assert "Practice: not ranked" in get_text(await driver.click_button("Practise", willow, used))


async def test_expired_daily_is_ended_with_notice_and_unlisted(driver):
    willow = driver.willow
    for day in range(3):
        game_message = await driver.invoke_command("daily", willow)
        was_notified = "from an earlier day has ended" in get_text(
            driver.get_last_ephemeral(willow)
        )
        assert was_notified == bool(day)
        await driver.click_button("1", willow, game_message)
        assert list(get_buttons(await driver.invoke_command("games", willow)))[:2] == ["Open 1"]
        await driver.env.advance_time(28 * HOUR)


async def test_end_daily_names_session_and_offers_todays_daily(driver):
    await driver.start_game(driver.reed, driver.willow)
    await driver.invoke_command("daily", driver.willow)
    prompt = await driver.invoke_command("end", driver.willow)
    assert "Your daily lake, 1 Jan 2026" in get_text(prompt)
    await driver.click_button("End the game", driver.willow, prompt)
    ended_message = next(
        m for m in driver.get_ephemeral_messages(driver.willow) if "resting" in get_text(m)
    )
    assert "Play today's lake" in get_buttons(ended_message)
    assert "Play a new shuffle" not in get_buttons(ended_message)
    assert (await driver.get_session()).is_open


async def test_daily_finished_in_other_guild_names_ranking_and_can_be_added(driver):
    await driver.click_button(
        "1", driver.willow, await driver.invoke_command("daily", driver.willow)
    )
    _, last = await play_moves(
        driver,
        await get_member_session(driver, driver.willow),
        [driver.willow],
        stop_before_last=True,
    )
    willow = switch_to_new_guild(driver, driver.willow)
    game_message = await driver.click_button(
        "Show the lake", willow, await driver.invoke_command("daily", willow)
    )
    game_over_message = await driver.click_button(
        format_choice_label(get_localizer("en"), last), willow, game_message
    )
    assert "**#1** of 1 in the server where you began it" in get_text(game_over_message)
    added = await driver.click_button("Add that result here", willow, game_over_message)
    assert "**#1** of 1 on this daily lake" in get_text(added)
    assert "Share" in get_buttons(await driver.click_button("More", willow, game_over_message))
    page = await driver.invoke_command("leaderboard", willow, period="daily")
    assert "Willow" in get_text(page)


async def test_daily_result_from_other_guild_can_be_added(driver):
    await play_daily(driver, driver.willow)
    willow = switch_to_new_guild(driver, driver.willow)
    offer = await driver.invoke_command("daily", willow)
    assert "Streak: 1 day" in get_text(offer)
    assert "**#1** of 1" in get_text(
        await driver.click_button("Add that result here", willow, offer)
    )
    assert "Add that result here" not in get_buttons(await driver.invoke_command("daily", willow))
    assert driver.get_public_messages() == []


async def test_share_daily_posts_once_without_spoilers_and_links_to_today(driver):
    willow = driver.willow
    await driver.invoke_command("daily", willow)
    game_id = (await get_member_session(driver, willow)).id
    game_over_message = await finish_private_game(driver, willow)
    session = await driver.bot.session_finder.get_session(game_id)
    reply = await driver.click_button("Share", willow, game_over_message)
    assert "Post this in the channel, with your name?" in get_text(reply)
    assert driver.get_public_messages() == []
    await driver.click_button("Post in this channel", willow, reply)
    [post] = driver.get_public_messages()
    copied = get_text(reply).split("```")[1].strip()
    assert get_text(post) == f"{copied}\n-# Played by Willow"
    title, day, figures, *strip, streak = copied.splitlines()
    assert (title, day, streak) == ("A Gentle Rain", "Daily lake, 1 Jan 2026", "Streak: 1 day")
    assert (
        figures == f"Score {session.game.score} · "
        f"Par {(await driver.bot.history_service.get_result(game_id)).par}"
    )
    assert [sign != "💧" for sign in "".join(strip)] == [bool(t.lilies) for t in session.turns]
    assert set("".join(strip)) <= set("💧🌸💐")
    assert not post.attachments

    second = await driver.click_button("Share", willow, game_over_message)
    assert copied in get_text(second)
    second = await driver.click_button("Post in this channel", willow, second)
    assert get_buttons(second)["See the post"]["url"].endswith(f"/{post.id}")
    assert len(driver.get_public_messages()) == 1
    assert is_game_over_message(refetch_message(driver, willow, game_over_message))
    await driver.env.advance_time(40 * 24 * HOUR)
    assert "10 Feb 2026" in get_text(
        await driver.click_button("Play today's lake", driver.reed, post)
    )


async def test_share_text_marks_practice_hint_and_late(driver):
    willow, reed, fern = driver.willow, driver.reed, driver.fern
    await driver.click_more_item("Try this shuffle again", willow, await play_daily(driver, willow))
    await driver.invoke_command("daily", reed)
    reed_session = await get_member_session(driver, reed)
    await driver.bot.session_service.take_hint(
        driver.make_invoker(reed), reed_session.ref, confirmed=True
    )
    await driver.invoke_command("daily", fern)
    for member, mark in ((willow, "Practice"), (reed, "a hint was taken"), (fern, "Late")):
        session = await get_member_session(driver, member)
        if member is fern:
            await driver.env.advance_time(27 * HOUR)
        reply = await share_result(
            driver, member, await finish_private_game(driver, member, session=session)
        )
        assert mark in get_text(reply).split("```")[1]
        assert mark in get_text(driver.get_public_messages()[-1])
        assert ("Streak: 1 day" in get_text(driver.get_public_messages()[-1])) is (member is reed)


async def test_share_without_send_permission_still_gives_text(driver):
    denied = {driver.willow: discord.PermissionOverwrite(send_messages=False)}
    driver.channel = driver.guild.create_text_channel("read-only", overwrites=denied)
    await driver.invoke_command("start", driver.willow, who="private")
    reply = await driver.click_more_item(
        "Share", driver.willow, await finish_private_game(driver, driver.willow)
    )
    error = await driver.click_button("Post in this channel", driver.willow, reply)
    assert "You can't write in this channel" in get_text(error)
    assert "```\nA Gentle Rain\nScore" in get_text(reply)
    assert driver.get_public_messages() == []


async def test_non_player_cannot_share_or_practise_daily(driver):
    game_over_message = await play_daily(driver, driver.willow)
    buttons = get_buttons(game_over_message) | get_buttons(
        await driver.click_button("More", driver.willow, game_over_message)
    )
    error = await driver.click_custom_id(buttons["Share"]["custom_id"], driver.reed)
    assert "Only this game's players" in get_text(error)
    error = await driver.click_custom_id(
        buttons["Try this shuffle again"]["custom_id"], driver.reed
    )
    assert "tiles that you haven't played yet" in get_text(error)
    assert ONE_TRY in get_text(await driver.click_button("Play today's lake", driver.reed, error))
    assert driver.get_public_messages() == []


@pytest.mark.parametrize("deleted", [False, True])
async def test_share_repost_replaces_previous_post(driver, deleted):
    willow = driver.willow
    game_over_message = await play_daily(driver, willow)
    await share_result(driver, willow, game_over_message)
    [first] = driver.get_public_messages()
    if deleted:
        await driver.bot.http.delete_message(driver.channel.id, first.id)
    posted = await driver.click_button(
        "Post in this channel",
        willow,
        await driver.click_button("Share", willow, game_over_message),
    )
    await driver.click_button("Post it again", willow, posted)
    [second] = driver.get_public_messages()
    assert second.id != first.id and get_text(second) == get_text(first)


async def test_share_older_daily_uses_streak_of_that_day(driver):
    first = await play_daily(driver, driver.willow)
    await driver.env.advance_time(24 * HOUR)
    assert "Streak: 2 days" in get_text(await play_daily(driver, driver.willow))
    await share_result(driver, driver.willow, first)
    assert "Streak: 1 day" in get_text(driver.get_public_messages()[-1])
