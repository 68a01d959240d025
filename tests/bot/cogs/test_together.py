"""Together totals in the daily post and the Together board."""

from dataclasses import replace
from datetime import UTC, datetime

from gentle_rain.privacy.erasure import ErasureService
from tests.bot.simcord_driver import get_buttons, get_select_options, get_text
from tests.service_harness import make_invoker

EIGHT, SIX = "rulebook-12", "rain-ends"
RULE = [
    "-# Each day, a member earns the blossoms of the best shared lake that they played in.",
    "-# A shared lake is a ranked game in which two or more members each placed a tile.",
]


async def advance_clock_to(driver, harness, month, day, hour):
    harness.now = datetime(2026, month, day, hour, tzinfo=UTC)
    driver.env.backend.advance_clock((harness.now - driver.env.now()).total_seconds())
    await driver.run_due_jobs()


def get_latest_daily_post(driver):
    """Return the latest daily post, skipping the delayed game-over messages of stored games."""
    return [
        post for post in driver.get_public_messages() if "Play today's lake" in get_buttons(post)
    ][-1]


async def test_together_totals_match_in_daily_post_and_leaderboard(driver, harness):
    willow, reed, fern = map(driver.make_invoker, (driver.willow, driver.reed, driver.fern))
    await advance_clock_to(driver, harness, 1, 29, 12)
    manager = driver.add_member("Heron", manage_guild=True)
    await driver.invoke_command("settings", manager, daily_channel=driver.channel)
    await harness.play_game(willow, reed, case=EIGHT)

    await advance_clock_to(driver, harness, 1, 30, 9)
    await harness.play_game(willow, reed, fern, case=SIX)
    harness.advance_clock(hours=1)
    await harness.play_game(willow, reed, case=EIGHT)

    await advance_clock_to(driver, harness, 1, 31, 9)
    post = get_latest_daily_post(driver)
    assert get_text(post).splitlines()[4:] == [
        "**Together yesterday** · 2 shared lakes · 14 blossoms · best score 12",
        "🌸 **+8** · Willow, Reed",
        "🌸 **+6** · Fern",
        "-# Each player earned the blossoms of their best shared lake, for the Together board.",
        "🌱 Server streak: **2 days**",
    ]
    await harness.play_game(willow, fern, case=SIX)
    board = await driver.click_button("Together board", driver.willow, post)
    assert get_text(board).splitlines() == [
        "### Together · January 2026",
        *RULE,
        "🥇 **22** · Willow 👈",
        "🥈 **16** · Reed",
        "🥉 **12** · Fern",
        "-# Your place: **#1** of 3, with 22 from 3 days",
        "-# Your blossoms, day by day: 8 + 8 + 6",
    ]
    assert list(get_buttons(board)) == ["Month before", "Post here"]
    assert "Streak: **3 days**" in get_text(await driver.invoke_command("stats", driver.willow))

    await advance_clock_to(driver, harness, 2, 1, 9)
    post = get_latest_daily_post(driver)
    closing = "**The Together board for January 2026** has closed. Top, with 22: Willow"
    assert closing in get_text(post).splitlines()
    board = await driver.click_button("Together board", driver.reed, post)
    assert "**16** · Reed 👈" in get_text(board)
    board = await driver.click_button("Month after", driver.reed, board)
    assert get_text(board).splitlines()[1:] == [
        *RULE,
        "Still water here: no shared lake.",
    ]
    assert list(get_buttons(board)) == ["Start a lake", "Month before"]

    await advance_clock_to(driver, harness, 2, 2, 9)
    assert "Together board" not in get_text(get_latest_daily_post(driver))
    assert "Together board" not in get_buttons(get_latest_daily_post(driver))
    assert driver.get_pings() == []


async def test_empty_together_board_offers_start_and_is_in_leaderboard_menu(driver):
    page = await driver.invoke_command("leaderboard", driver.willow)
    assert get_text(page).startswith("### High scores: all time")
    assert [option["label"] for option in get_select_options(page)] == [
        *("High scores: this month", "High scores: this week"),
        *("Together", "Daily lake", "Daily lake totals"),
    ]
    await driver.click_button(
        "Start a lake", driver.willow, await driver.select_option("Tog", driver.willow, page)
    )
    assert "Join" in get_buttons(driver.game_message)


async def test_together_board_paginates_ties_escapes_names_and_posts(driver, harness):
    harness.now = driver.env.now()
    invokers = [
        replace(make_invoker(n, driver.guild.id, driver.channel.id), name="<@1>") for n in range(11)
    ]
    await harness.play_game(*invokers, case=EIGHT)
    await harness.play_game(
        driver.make_invoker(driver.willow), driver.make_invoker(driver.reed), case=SIX
    )
    await ErasureService(harness.database, harness.get_time).erase_user(driver.reed.id)
    first = await driver.invoke_command(
        "leaderboard", driver.willow, period="together", size="solo"
    )
    assert get_text(first).count("🥇 **8** · \\<\\@\u200b1\\>") == 10
    second = await driver.click_button("Next", driver.willow, first)
    assert "`#12` **6** · Willow 👈\n`#12` **6** · a visitor" in get_text(second)
    await driver.click_button("Post here", driver.willow, second)
    posted = driver.get_public_messages()[-1]
    assert "`#12` **6** · Willow\n" in get_text(posted)
    assert "Your" not in get_text(posted)
    assert "day by day: 6" in get_text(
        await driver.click_button("See my place", driver.willow, posted)
    )
