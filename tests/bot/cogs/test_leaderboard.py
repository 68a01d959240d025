"""Leaderboards, stats, and striking games."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import discord
import pytest

from gentle_rain.leaderboard.strikes import StrikeService
from gentle_rain.participants import Permission
from gentle_rain.privacy.erasure import ErasureService
from gentle_rain.sessions.kinds import Mode
from render.chart import draw_scores
from render.light import Light
from render.picture import draw_lake
from tests.bot.cogs.playing import finish_private_game, get_member_session
from tests.bot.simcord_driver import find_components, get_buttons, get_select_options, get_text
from tests.cases import load_case_game
from tests.limits import SELECT, TEXT, walk_components
from tests.service_harness import make_invoker, replace_channel_ref

MARKUP_NICKNAME = "**@everyone <@1> [a](b) `x` ||"


def make_former_member(driver, number, name=None):
    """Return an invoker who has played in the guild but is not a member of it."""
    invoker = make_invoker(number, driver.guild.id, driver.channel.id)
    return replace(invoker, name=name) if name else invoker


async def open_last_row(driver, invoker, page):
    menu = find_components(page, SELECT)[-1]
    await invoker.select(page, [menu["options"][-1]["value"]], custom_id=menu["custom_id"])
    return driver.get_last_ephemeral(invoker)


def create_restricted_channel(driver, **permissions):
    """Create a text channel with `permissions` as the overwrite for @everyone."""
    overwrites = {driver.guild.default_role: discord.PermissionOverwrite(**permissions)}
    return driver.guild.create_text_channel("shore", overwrites=overwrites)


def get_rows(page):
    return [line for line in get_text(page).splitlines() if not line.startswith(("#", "-#"))]


async def test_leaderboard_pages_survive_restart_and_show_invoker_rank(driver, harness):
    for number in range(11):
        await harness.play_game(make_former_member(driver, number), case="rulebook-12")
    await harness.play_game(driver.make_invoker(driver.willow), case="last-tile-wins")
    first = await driver.invoke_command("leaderboard", driver.willow)
    assert get_text(first).count("**12**") == 10
    assert "Your best: **#12** of 12, with 8" in get_text(first)
    await driver.restart_bot()
    second = await driver.click_button("Next", driver.willow, first)
    assert "🥇 **12** · member\\-00010\n`#12` **8** · Willow 👈" in get_text(second)
    assert "Next" not in get_buttons(second)
    opened = await driver.select_option("#12", driver.willow, second)
    session = await driver.bot.history_service.get_viewable_session(
        driver.make_invoker(driver.willow), None
    )
    assert driver.download_attachment(opened.attachments[0]) == draw_lake(
        load_case_game("last-tile-wins"),
        light=Light.from_hour(session.moved_at.hour),
        seed=session.id,
        animals=(await driver.bot.pond_service.get_planting(session.id)).animals,
    )
    assert "Page 2 of 2" in get_text(await driver.click_button("Back", driver.willow, opened))


async def test_leaderboard_page_fits_ten_teams_of_27(driver, harness):
    for team in range(10):
        members = [make_former_member(driver, team * 27 + n, "@" * 32) for n in range(27)]
        await harness.play_game(*members, case="last-tile-wins")
    page = await driver.invoke_command("leaderboard", driver.willow)
    assert get_text(page).count(" +25\n") == 10
    opened = await open_last_row(driver, driver.willow, page)
    assert get_text(opened).count("\\@") == 27 * 32
    manager = driver.add_member("Heron", manage_guild=True)
    opened = await open_last_row(
        driver, manager, await driver.invoke_command("leaderboard", manager)
    )
    assert len(get_select_options(opened)) == 27


async def test_leaderboard_names_team_of_three_in_full(driver, harness):
    names = ("Alexandra", "Christopher", "Mohammed")
    await harness.play_game(
        *(make_former_member(driver, *each) for each in enumerate(names)), case="perfect-21"
    )
    for team, letter in enumerate("@" * 8 + "🌸", 1):
        long_named_members = [
            make_former_member(driver, team * 3 + n, letter * 32) for n in range(3)
        ]
        await harness.play_game(*long_named_members, case="last-tile-wins")
    page = await driver.invoke_command("leaderboard", driver.willow)
    assert get_rows(page)[0] == "🥇 **21** · Alexandra, Christopher, Mohammed"
    assert "#1 · 21 · Alexandra, Christopher, Mohammed" in [
        o["label"] for o in get_select_options(page)
    ]
    assert get_text(page).count("\\@") == 8 * 3 * 32


@pytest.mark.parametrize(("days_ago", "others_played"), [(0, True), (20, True), (0, False)])
async def test_leaderboard_links_daily_only_player_to_their_rank(
    driver, harness, days_ago, others_played
):
    harness.now = driver.env.now() - timedelta(days=days_ago)
    await harness.play_game(driver.make_invoker(driver.reed), mode=Mode.DAILY)
    if others_played:
        await harness.play_game(make_former_member(driver, 1), case="perfect-21")
    page = await driver.invoke_command("leaderboard", driver.reed)
    assert "You are not on" not in get_text(page)
    own_page = await driver.click_button("See my place", driver.reed, page)
    assert "Reed 👈" in get_text(own_page)
    assert "See my place" not in get_buttons(own_page)
    assert "See my place" not in get_buttons(
        await driver.invoke_command("leaderboard", driver.fern)
    )


async def test_stats_omit_full_bloom_rate_when_zero(driver, harness):
    await harness.play_game(driver.make_invoker(driver.reed), case="rain-ends")
    assert "\nAverage **6.0**\n" in get_text(await driver.invoke_command("stats", driver.reed))


async def test_leaderboard_keeps_name_of_departed_member(driver):
    await driver.play_game("perfect-21", driver.willow, driver.reed)
    driver.guild.remove_member(driver.reed)
    assert "Willow, Reed" in get_text(await driver.invoke_command("leaderboard", driver.willow))


async def test_nickname_markup_and_mentions_are_escaped_everywhere(driver):
    driver.willow = rogue = driver.add_member("rogue", nick=MARKUP_NICKNAME)
    await driver.start_game(rogue, driver.reed, case="perfect-21")
    await driver.click_button("1", driver.reed)
    await driver.click_button(
        "Describe", driver.reed, await driver.click_button("More", driver.reed)
    )
    await driver.click_case_moves("perfect-21")
    await driver.invoke_command("stats", driver.reed)
    await driver.invoke_command("stats", driver.reed, member=rogue)
    await driver.invoke_command("leaderboard", driver.fern)
    await driver.click_button("Post here", driver.fern, driver.get_last_ephemeral(driver.fern))
    await driver.invoke_command("leaderboard", driver.reed)
    # Game messages are edited and deleted, so inspect every request body instead of the history.
    sent = driver.get_sent_messages()
    texts = [body.get("content") or "" for body in sent] + [
        part["content"]
        for body in sent
        for part in walk_components(body.get("components") or [])
        if part["type"] == TEXT
    ]
    escaped = r"\*\*\@" "\u200b" r"everyone \<\@" "\u200b" r"1\> \[a\]\(b\) \`x\` \|\|"
    assert sum(escaped in message for message in texts) > 10
    assert not any(re.search(r"(?<!\\@\u200b)everyone", message) for message in texts)


async def test_manager_can_strike_and_restore_game(driver, harness):
    manager = driver.add_member("Heron", manage_guild=True)
    await harness.play_game(make_former_member(driver, 1), case="perfect-21")
    page = await driver.invoke_command("leaderboard", driver.reed)
    assert "Struck games" not in [option["label"] for option in get_select_options(page)]
    assert list(get_buttons(await driver.select_option("#1", driver.reed, page))) == [
        "Back",
        "Time-lapse",
    ]

    row = await driver.select_option(
        "#1", manager, await driver.invoke_command("leaderboard", manager)
    )
    await driver.click_button("Strike this game", manager, row)
    page = await driver.invoke_command("leaderboard", manager)
    assert "Still water" in get_text(page)
    row = await driver.select_option(
        "#1", manager, await driver.select_option("Struck games", manager, page)
    )
    await driver.click_button("Restore", manager, row)
    assert "**21**" in get_text(await driver.invoke_command("leaderboard", driver.reed))


async def test_daily_image_is_withheld_until_reveal_time(driver):
    await driver.env.advance_time(23 * 3600)
    await driver.invoke_command("daily", driver.willow)
    game_id = (await get_member_session(driver, driver.willow)).id
    game_over_message = await finish_private_game(driver, driver.willow)
    finished = int((await driver.bot.session_finder.get_session(game_id)).moved_at.timestamp())
    revealed = int(datetime(2026, 1, 2, 15, tzinfo=UTC).timestamp())
    assert "**#1** of 1 on this daily lake." in get_text(game_over_message)
    assert not (await driver.click_custom_id(f"rain:replay:{game_id}", driver.reed)).attachments
    assert "Still water" in get_text(await driver.invoke_command("leaderboard", driver.reed))
    page = await driver.invoke_command("leaderboard", driver.reed, period="daily")
    assert "Willow" in get_text(page)
    hidden = await driver.select_option("#1", driver.reed, page)
    assert f"<t:{finished}:d>" in get_text(hidden)
    assert f"see it <t:{revealed}:R>" in get_text(hidden)
    assert not hidden.attachments
    page = await driver.click_more_item("Leaderboard", driver.willow, game_over_message)
    assert (await driver.select_option("#1", driver.willow, page)).attachments

    for time, shown in ((revealed - 30, False), (revealed, True)):
        await driver.env.advance_time(time - int(driver.env.now().timestamp()))
        today = await driver.invoke_command("leaderboard", driver.reed, period="daily")
        assert "2 Jan 2026\nStill water" in get_text(today)
        assert "Play today's lake" in get_buttons(today)
        yesterday = await driver.click_button("Day before", driver.reed, today)
        assert bool((await driver.select_option("#1", driver.reed, yesterday)).attachments) == shown
    await driver.click_button("Play a new shuffle", driver.willow, game_over_message)
    assert (await get_member_session(driver, driver.willow)).config.mode is Mode.SCORED


async def test_game_over_message_marks_records_and_personal_bests(driver, harness):
    harness.now = driver.env.now() - timedelta(days=1)
    await harness.play_game(driver.make_invoker(driver.willow), case="last-tile-wins")
    await driver.play_game("perfect-21", driver.reed)
    assert "**#1** of 2 on the leaderboard. A new server record!" in get_text(driver.game_message)
    await driver.play_game("rulebook-12", driver.willow)
    assert "**#2** of 2 on the leaderboard. A personal best for Willow." in get_text(
        driver.game_message
    )
    await driver.play_game("rain-ends", driver.willow)
    assert "**#" not in get_text(driver.game_message)
    await driver.play_game("rain-ends", driver.reed)
    assert "Your best, 21, is **#1** of 2 on the leaderboard.\n" in get_text(driver.game_message)


async def test_stats_handle_new_player_and_chart_scores(driver, harness):
    assert "You haven't finished" in get_text(await driver.invoke_command("stats", driver.willow))
    pair = driver.make_invoker(driver.willow), driver.make_invoker(driver.reed)
    await harness.play_game(*pair, case="perfect-21")
    await harness.play_game(*pair, case="rulebook-12")
    await harness.play_game(
        replace_channel_ref(pair[0], scope_id=5, channel_id=6), case="rain-ends"
    )
    stats = await driver.invoke_command("stats", driver.fern, member=driver.willow)
    assert "**2 games**, 2 ranked\nBest on the leaderboard: **21**\n" in get_text(stats)
    assert "Average **16.5** · full bloom in **100%**" in get_text(stats)
    assert "Most often with **Reed** (2 games)" in get_text(stats)
    counts = tuple(int(score in (12, 21)) for score in range(22))
    assert driver.download_attachment(stats.attachments[0]) == draw_scores(counts)


async def test_erased_member_is_listed_as_visitor(driver, harness):
    await driver.play_game("perfect-21", driver.willow, driver.reed)
    await ErasureService(harness.database, harness.get_time).erase_user(driver.willow.id)
    assert get_rows(await driver.invoke_command("leaderboard", driver.fern)) == [
        "🥇 **21** · a visitor, Reed"
    ]
    await driver.click_button("Post here", driver.fern, driver.get_last_ephemeral(driver.fern))
    assert get_rows(driver.get_public_messages()[-1]) == ["🥇 **21** · a visitor, Reed"]


async def test_tied_scores_share_rank_and_medal(driver, harness):
    for number, case in enumerate(["rulebook-12", "rulebook-12", "last-tile-wins", "rain-ends"]):
        await harness.play_game(make_former_member(driver, number, "ABCD"[number]), case=case)
    assert get_rows(await driver.invoke_command("leaderboard", driver.reed)) == [
        "🥇 **12** · A",
        "🥇 **12** · B",
        "🥉 **8** · C",
        "`#4` **6** · D",
    ]


async def test_leaderboard_marks_and_names_invoker_in_own_rows(driver, harness):
    others = [make_former_member(driver, n, f"Eighteen letters {n}") for n in range(4)]
    await harness.play_game(*others, driver.make_invoker(driver.reed), case="perfect-21")
    await harness.play_game(others[0], case="rulebook-12")
    await harness.play_game(make_former_member(driver, 9, "雨" * 18), case="last-tile-wins")
    assert get_rows(await driver.invoke_command("leaderboard", driver.reed)) == [
        "🥇 **21** · Reed, Eighteen letters 0 +3 👈",
        "🥈 **12** · Eighteen letters 0",
        f"🥉 **8** · {'雨' * 18}",
    ]


async def test_leaderboard_isolates_rtl_names_and_replaces_invisible_names(driver, harness):
    team = [make_former_member(driver, n, "سلمى" if n == 0 else "x") for n in range(2)]
    await harness.play_game(*team, case="perfect-21")
    await harness.play_game(make_former_member(driver, 5, "\u3164\u200b"), case="rulebook-12")
    page = await driver.invoke_command("leaderboard", driver.reed)
    assert get_rows(page) == ["🥇 **21** · \u2068سلمى\u2069, x", "🥈 **12** · Nameless"]
    assert get_select_options(page)[-2]["label"] == "#1 · 21 · \u2068سلمى\u2069, x"


@pytest.mark.parametrize("command", ["leaderboard", "stats"])
async def test_viewing_updates_nickname_and_stores_no_new_identity(driver, harness, command):
    await harness.play_game(replace(driver.make_invoker(driver.reed), name="Old Reed"))
    await driver.invoke_command(command, driver.fern)
    assert "Old Reed" not in get_text(await driver.invoke_command(command, driver.reed))
    assert "· Reed\n" in get_text(await driver.invoke_command("leaderboard", driver.fern))
    stored = await harness.database.reader.execute_fetchall("SELECT name FROM identities")
    assert [name for (name,) in stored] == ["Reed"]


async def test_leaderboard_size_buttons_filter_rows(driver, harness):
    await harness.play_game(make_former_member(driver, 1, "A"), case="perfect-21")
    await harness.play_game(
        make_former_member(driver, 1, "A"), make_former_member(driver, 2, "B"), case="rulebook-12"
    )
    page = await driver.invoke_command("leaderboard", driver.reed)
    for label, expected in (
        ("Groups", ["🥇 **12** · A, B"]),
        ("Solo", ["🥇 **21** · A"]),
        ("Everyone", ["🥇 **21** · A", "🥈 **12** · A, B"]),
    ):
        page = await driver.click_button(label, driver.reed, page)
        assert get_rows(page) == expected


async def test_empty_weekly_leaderboard_links_to_daily_totals(driver, harness):
    harness.now = driver.env.now()
    pair = driver.make_invoker(driver.willow), driver.make_invoker(driver.reed)
    for player in pair:
        harness.rng.seed(0)  # so that both make the same moves
        score = (await harness.play_game(player, mode=Mode.DAILY)).game.score
    empty = await driver.invoke_command("leaderboard", driver.reed, period="week")
    page = await driver.click_button("See my place", driver.reed, empty)
    assert "Daily lake totals from 29 Dec 2025" in get_text(page)
    non_player = await driver.click_button(
        "Daily lake totals", driver.fern, await driver.invoke_command("leaderboard", driver.fern)
    )
    assert len(get_rows(non_player)) == 2
    assert get_rows(page) == [f"🥇 **{score}** · Willow", f"🥇 **{score}** · Reed 👈"]
    assert f"Your place: **#1** of 2, with {score} from 1 day" in get_text(page)
    before = await driver.click_button("Week before", driver.reed, page)
    assert "22 Dec 2025" in get_text(before)
    assert "Still water" in get_text(before)
    assert "Week after" not in get_buttons(
        await driver.click_button("Week after", driver.reed, before)
    )


async def test_posted_leaderboard_is_impersonal_and_limited_to_one_per_minute(driver, harness):
    await driver.env.advance_time(1)  # discord.py's cooldowns treat a timestamp of 0 as missing
    await harness.play_game(driver.make_invoker(driver.reed), case="perfect-21")
    await driver.click_button(
        "Post here", driver.reed, await driver.invoke_command("leaderboard", driver.reed)
    )
    [posted] = driver.get_public_messages()
    assert get_rows(posted) == ["🥇 **21** · Reed"]
    assert "You" not in get_text(posted)
    assert not get_select_options(posted)
    [label] = get_buttons(posted)
    own_page = await driver.click_button(label, driver.reed, posted)
    assert get_rows(own_page) == ["🥇 **21** · Reed 👈"]
    assert [get_text(message) for message in driver.get_public_messages()] == [get_text(posted)]

    page = await driver.invoke_command("leaderboard", driver.fern)
    assert "once a minute" in get_text(await driver.click_button("Post here", driver.fern, page))
    assert len(driver.get_public_messages()) == 1
    await driver.env.advance_time(61)
    await driver.click_button("Post here", driver.fern, page)
    assert len(driver.get_public_messages()) == 2

    driver.channel = driver.guild.create_text_channel("other")
    await driver.click_button(
        "Post here", driver.fern, await driver.invoke_command("leaderboard", driver.fern)
    )
    assert len(driver.get_public_messages()) == 1


async def test_post_leaderboard_requires_send_permission(driver, harness):
    await harness.play_game(driver.make_invoker(driver.reed))
    driver.channel = create_restricted_channel(driver, send_messages=False)
    page = await driver.invoke_command("leaderboard", driver.reed)
    assert "can't write" in get_text(await driver.click_button("Post here", driver.reed, page))
    assert driver.get_public_messages() == []


async def test_manager_can_strike_all_for_departed_member_and_undo(driver, harness):
    manager = driver.add_member("Heron", manage_guild=True)
    reed = driver.make_invoker(driver.reed)
    await harness.play_game(reed, case="perfect-21")
    await harness.play_game(reed, driver.make_invoker(driver.fern), case="rulebook-12")
    assert not get_buttons(await driver.invoke_command("stats", driver.fern, member=driver.reed))
    driver.guild.remove_member(driver.reed)
    before = get_rows(await driver.invoke_command("leaderboard", driver.fern))

    row = await driver.select_option(
        "#1", manager, await driver.invoke_command("leaderboard", manager)
    )
    stats = await driver.click_button(
        "Strike all", manager, await driver.select_option("Reed", manager, row)
    )
    assert "Still water" in get_text(await driver.invoke_command("leaderboard", driver.fern))
    reply_text = get_text(await driver.invoke_command("stats", driver.fern))
    assert "A manager struck 1 game" in reply_text
    assert "haven't finished" not in reply_text
    assert list(get_buttons(stats)) == ["Undo Strike all"]
    await driver.click_button("Undo Strike all", manager, stats)
    assert get_rows(await driver.invoke_command("leaderboard", driver.fern)) == before


async def test_long_strike_all_shows_progress_and_then_its_result(driver, harness, monkeypatch):
    monkeypatch.setattr("gentle_rain.leaderboard.strikes.FIRST_BATCH_SIZE", 1)
    manager, pages = driver.add_member("Heron", manage_guild=True), []
    for _ in range(3):
        await harness.play_game(driver.make_invoker(driver.reed))
    complete_request = StrikeService.complete_request

    async def record_page_and_complete(service, player_id):
        page = driver.get_last_ephemeral(manager)
        pages.append((get_text(page).splitlines()[1], list(get_buttons(page))))
        await complete_request(service, player_id)

    monkeypatch.setattr(StrikeService, "complete_request", record_page_and_complete)
    stats = await driver.invoke_command("stats", manager, member=driver.reed)
    stats = await driver.click_button("Strike all", manager, stats)
    assert "A manager struck 3 games" in get_text(stats)
    assert "**3 games**" in get_text(await driver.click_button("Undo Strike all", manager, stats))
    assert pages == [
        ("This member's games are being struck…", ["Undo Strike all"]),
        ("This member's games are being restored…", ["Strike all"]),
    ]


async def test_scheduler_completes_an_interrupted_strike_all(driver, harness, monkeypatch):
    monkeypatch.setattr("gentle_rain.leaderboard.strikes.FIRST_BATCH_SIZE", 1)
    for _ in range(3):
        [player_id] = (await harness.play_game(driver.make_invoker(driver.reed))).team
    manager = replace(driver.make_invoker(driver.fern), permissions=Permission.MANAGE)
    await driver.bot.strike_service.strike_all_games(manager, player_id, struck=True)
    assert "being struck" in get_text(await driver.invoke_command("stats", driver.reed))
    await driver.env.advance_time(60)
    await driver.run_due_jobs()
    assert "A manager struck 3 games" in get_text(await driver.invoke_command("stats", driver.reed))


async def test_stats_separate_leaderboard_best_from_daily_best(driver, harness):
    harness.now = driver.env.now()
    reed = driver.make_invoker(driver.reed)
    await harness.play_game(reed, case="rain-ends")
    daily = (await harness.play_game(reed, mode=Mode.DAILY)).game.score
    stats = get_text(await driver.invoke_command("stats", driver.reed))
    assert f"Best on the leaderboard: **6**\nBest daily lake: **{daily}**" in stats
    assert "Streak: **1 day**" in stats
    assert "Your best: **#1** of 1, with 6" in get_text(
        await driver.invoke_command("leaderboard", driver.reed)
    )


@pytest.mark.parametrize(
    ("custom_id", "expected_text"),
    [
        ("rain:board:all:every:0:", "**21**"),
        ("rain:board:month:solo:999999999999999:", "**21**"),
        ("rain:board:daily:groups:0:2025-12-31", "31 Dec 2025"),
        ("rain:board:daily:every:0:0001-01-01", "out of date"),
        ("rain:board:daily-week:every:0:9999-12-31", "out of date"),
        ("rain:board:daily-week:every:0:2020-01-01", "Still water"),
        ("rain:board:struck:every:0:", "Manage Server"),
        ("rain:row:1:all:every:0:", "Score 21"),
        ("rain:strike:1:1:all:every:0:", "Manage Server"),
        ("rain:strike:1:0:struck:every:0:", "Manage Server"),
        ("rain:strike-all:1:1", "Manage Server"),
        ("rain:stats:99", "no longer stored"),
    ],
)
async def test_leaderboard_handles_edge_case_custom_ids(driver, harness, custom_id, expected_text):
    await harness.play_game(make_former_member(driver, 1), case="perfect-21")
    assert expected_text in get_text(await driver.click_custom_id(custom_id, driver.reed))
