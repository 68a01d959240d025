"""The daily post's schedule and buttons, on a simulated clock."""

import re
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from gentle_rain.game import guide
from gentle_rain.sessions.kinds import GameOptions, Mode, Seating, StartRequest
from tests.bot.cogs.daily_posts import (
    PLAY,
    advance_clock_to,
    list_daily_posts,
    list_posted_days,
    trigger_daily_post,
)
from tests.bot.cogs.playing import post_challenge
from tests.bot.simcord_driver import get_buttons, get_text
from tests.service_harness import ServiceHarness

GATHER_ID = "rain:gather"
PACIFIC = ZoneInfo("America/Los_Angeles")


@pytest.fixture
def manager(driver):
    return driver.add_member("Heron", manage_guild=True)


async def play_daily(driver, invoker):
    harness, member = ServiceHarness(driver.database), driver.make_invoker(invoker)
    harness.now = driver.env.now()
    started = await harness.start_service.start_session(
        member, StartRequest(GameOptions(Mode.DAILY, Seating.PRIVATE))
    )
    return await harness.finish_game(started.session, [member])


async def test_daily_post_schedule_survives_restarts_dst_and_missed_day(driver, manager):
    await advance_clock_to(driver, 1, 7, zone=PACIFIC)
    await driver.invoke_command(
        "settings", manager, daily_channel=driver.channel, timezone=PACIFIC.key
    )
    for day in range(1, 15):
        await advance_clock_to(driver, day, 8, 59, PACIFIC)
        assert day not in list_posted_days(driver)
        if day == 5:  # the bot is offline at the posting hour
            await advance_clock_to(driver, day, 16, zone=PACIFIC, run_jobs=False)
            await driver.restart_bot()
        elif day != 11:  # on day 11 the bot is offline all day
            await advance_clock_to(driver, day, 9, zone=PACIFIC)
        if day % 4 == 0:
            await driver.restart_bot()
        await advance_clock_to(driver, day, 23, 30, PACIFIC, run_jobs=day != 11)
        if day not in (6, 11):
            last = await play_daily(driver, driver.reed)

    assert list_posted_days(driver) == [*range(1, 11), 12, 13, 14]
    posts = dict(zip(list_posted_days(driver), list_daily_posts(driver), strict=True))
    assert [posts[day].created_at.hour for day in (4, 5, 7, 8)] == [17, 0, 17, 16]  # in UTC
    streaks = {day: re.findall(r"streak: \*\*(\d+) day", get_text(posts[day])) for day in posts}
    assert {day: int(matches[0]) for day, matches in streaks.items() if matches} == {
        **{2: 1, 3: 2, 4: 3, 5: 4, 6: 5, 7: 5},
        **{8: 6, 9: 7, 10: 8, 12: 9, 13: 10, 14: 11},
    }
    assert "A new lake waits here every day" in get_text(posts[1])
    assert [day for day in posts if "keep it going" in get_text(posts[day])] == [7, 12]
    assert [day for day in posts if "Last week" in get_text(posts[day])] == [2, 9]
    assert not any(post.edited_at for post in posts.values())
    assert "14 Mar 2026" in get_text(await driver.click_button(PLAY, driver.fern, posts[1]))

    await advance_clock_to(driver, 15, 9, zone=PACIFIC)
    text = get_text(list_daily_posts(driver)[-1])
    assert f"🥇 **{last.game.score}** · Reed" in text
    assert f"Par, the bot's score: **{guide.par(last.game.order)}**" in text


async def test_daily_date_follows_guild_zone_and_uses_discord_timestamps(driver, manager):
    await advance_clock_to(driver, 1, 20)
    settings_page = await driver.invoke_command(
        "settings", manager, daily_channel=driver.channel, timezone="Asia/Tokyo"
    )
    assert f"<t:{int(datetime(2026, 3, 2, tzinfo=UTC).timestamp())}:R>" in get_text(settings_page)
    await advance_clock_to(driver, 2, 0)
    [post] = list_daily_posts(driver)
    ends = int(datetime(2026, 3, 2, 15, tzinfo=UTC).timestamp())
    for hour, invoker in ((1, driver.reed), (14, driver.fern)):
        await advance_clock_to(driver, 2, hour)
        text = get_text(await driver.click_button(PLAY, invoker, post))
        assert "2 Mar 2026" in text
        assert f"<t:{ends}:" in text
    await advance_clock_to(driver, 2, 15)
    assert "3 Mar 2026" in get_text(await driver.click_button(PLAY, driver.willow, post))


async def test_settings_change_never_posts_a_date_twice(driver, manager):
    await advance_clock_to(driver, 2, 8)
    await driver.invoke_command("settings", manager, daily_channel=driver.channel)
    await advance_clock_to(driver, 2, 9)
    changes = [{"daily_hour": 10}, {"timezone": "Pacific/Pago_Pago"}, {"daily_hour": 0}]
    for hour, change in enumerate([{}, *changes, {"daily_channel": driver.channel}], 10):
        settings_page = await driver.invoke_command("settings", manager, **change)
        await advance_clock_to(driver, 2, hour)
        assert list_posted_days(driver) == [2]
    await driver.click_button(
        "Reset", manager, await driver.select_option("Morning post", manager, settings_page)
    )
    await driver.invoke_command("settings", manager, daily_channel=driver.channel)
    await advance_clock_to(driver, 3, 10, 59)
    assert list_posted_days(driver) == [2]
    await advance_clock_to(driver, 3, 11)
    assert list_posted_days(driver) == [2, 3]


async def test_first_daily_post_waits_for_its_hour_during_setup(driver, manager):
    await advance_clock_to(driver, 1, 14)
    role = driver.guild.create_role("Larks", mentionable=True)
    for minute, (change, day, hour) in enumerate(
        [
            ({"daily_channel": driver.channel}, 2, 9),
            ({"daily_hour": 15}, 1, 15),
            ({"timezone": "Asia/Tokyo"}, 2, 6),
            ({"daily_role": role}, 2, 6),
        ],
        1,
    ):
        settings_page = await driver.invoke_command("settings", manager, **change)
        due = int(datetime(2026, 3, day, hour, tzinfo=UTC).timestamp())
        assert f"The next post comes <t:{due}:R>" in get_text(settings_page)
        await advance_clock_to(driver, 1, 14, minute)
    await advance_clock_to(driver, 2, 5, 59)
    assert list_posted_days(driver) == []
    await advance_clock_to(driver, 2, 6)
    assert list_posted_days(driver) == [2]
    assert f"<@&{role.id}>" in get_text(list_daily_posts(driver)[0])


@pytest.mark.parametrize("hour", [7, 14])
async def test_post_now_posts_once_per_day(driver, manager, hour):
    await advance_clock_to(driver, 1, hour)
    assert "Post now" not in get_buttons(await driver.invoke_command("settings", manager))
    settings_pages = [
        await driver.invoke_command("settings", manager, daily_channel=driver.channel)
        for _ in range(4)
    ]
    assert "comes in a moment" in get_text(
        await driver.click_button("Post now", manager, settings_pages.pop())
    )
    for minute, settings_page in enumerate(settings_pages, 1):
        assert "Post now" not in get_buttons(
            await driver.click_button("Post now", manager, settings_page)
        )
        await advance_clock_to(driver, 1, hour, minute)
        assert list_posted_days(driver) == [1]
        await driver.invoke_command("settings", manager, daily_hour=20 + minute)
    await advance_clock_to(driver, 2, 22, 59, run_jobs=False)
    await driver.restart_bot()
    assert list_posted_days(driver) == [1]
    await advance_clock_to(driver, 2, 23)
    assert list_posted_days(driver) == [1, 2]


async def test_play_button_offers_yesterdays_attempt_while_rankable(driver, manager):
    await advance_clock_to(driver, 1, 23)
    await driver.invoke_command("settings", manager, daily_channel=driver.channel, daily_hour=0)
    await driver.click_button("1", driver.reed, await driver.invoke_command("daily", driver.reed))
    await advance_clock_to(driver, 2, 0)
    [post] = list_daily_posts(driver)
    offer = await driver.click_button(PLAY, driver.reed, post)
    assert "This is yesterday's lake" in get_text(offer)
    assert "Ranking closes" in get_text(await driver.click_button("Continue", driver.reed, offer))
    await advance_clock_to(driver, 2, 3)
    await driver.click_button(PLAY, driver.reed, post)
    assert (await driver.get_latest_session(driver.make_invoker(driver.reed))).config.day == date(
        2026, 3, 2
    )


async def test_daily_post_stops_after_fourteen_idle_days_until_resumed(driver, manager):
    await advance_clock_to(driver, 1, 8)
    await driver.invoke_command("settings", manager, daily_channel=driver.channel)
    await play_daily(driver, driver.reed)
    for day in (1, 15, 16, 17):
        await advance_clock_to(driver, day, 9)
    assert list_posted_days(driver) == [1, 15]
    settings_page = await driver.invoke_command("settings", manager, daily_hour=8)
    assert "stopped: nobody played for 14 days" in get_text(settings_page)
    assert "Resume" in get_buttons(settings_page)
    settings_page = await driver.invoke_command("settings", manager, daily_channel=driver.channel)
    assert "stopped" not in get_text(settings_page)
    await driver.click_button("Post now", manager, settings_page)
    for day in (17, 30, 31):
        await advance_clock_to(driver, day, 10)
    assert list_posted_days(driver) == [1, 15, 17, 30]
    settings_page = await driver.click_button(
        "Resume", manager, await driver.invoke_command("settings", manager)
    )
    await driver.click_button("Post now", manager, settings_page)
    await advance_clock_to(driver, 31, 11)
    assert list_posted_days(driver) == [1, 15, 17, 30, 31]


async def test_daily_post_continues_while_other_games_are_played(driver, manager):
    await advance_clock_to(driver, 1, 8)
    await driver.invoke_command("settings", manager, daily_channel=driver.channel)
    await advance_clock_to(driver, 10, 8)
    await driver.invoke_command("start", driver.reed, who="private")
    for day in (24, 25):
        await advance_clock_to(driver, day, 9)
    assert list_posted_days(driver) == [24]


@pytest.mark.parametrize("threads", [False, True])
async def test_released_gather_id_seats_everyone_in_morning_lake(driver, manager, threads):
    post = await trigger_daily_post(driver, manager, threads=threads)
    assert list(get_buttons(post)) == [PLAY, "Our pond"]
    for member in (driver.willow, driver.reed, driver.fern):
        await driver.click_custom_id(GATHER_ID, member)
    assert "Go to the lake" in get_buttons(await driver.click_custom_id(GATHER_ID, driver.fern))
    session = await driver.get_session()
    assert (session.config.starter, len(session.turn_order.seats)) == (None, 3)


async def test_released_gather_id_skips_challenge_sessions(driver):
    await driver.click_button("Play together", driver.willow, await post_challenge(driver))
    await driver.click_custom_id(GATHER_ID, driver.reed)
    [session] = await driver.bot.session_finder.list_open_sessions(driver.make_invoker(driver.reed))
    assert (session.config.shared_shuffle, len(session.turn_order.seats)) == (None, 1)
