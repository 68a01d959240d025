"""`gentle-rain demo`, and the past games that fill its leaderboards."""

import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import pytest

from bot.bot import GentleRainBot
from bot.cli import demo
from bot.cli.demo import play_past_games
from gentle_rain.game import guide
from gentle_rain.leaderboard.pages import LeaderboardService, PageRef, Period
from tests.bot.simcord_driver import get_buttons, get_text
from tests.service_harness import make_invoker


def test_demo_serves_on_loopback_without_token_and_leaves_no_files(tmp_path):
    command = [Path(sys.executable).with_name("gentle-rain"), "demo"]
    with subprocess.Popen(
        command, cwd=tmp_path, env={"TMPDIR": str(tmp_path)}, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            welcome = "".join(process.stdout.readline() for _ in range(9))
            [url] = re.findall(r"http://127\.0\.0\.1:\d+/", welcome)
            with build_opener(ProxyHandler({})).open(url, timeout=30) as page:
                assert b"viewer-picker" in page.read()
            for name, (_, right) in demo.SCRIPT_PATCHES.items():
                with build_opener(ProxyHandler({})).open(url + name, timeout=30) as script:
                    assert right.encode() in script.read()
        finally:
            process.terminate()
        assert process.wait(30) == 0
    assert "Start a lake" in welcome and "Play today's lake" in welcome
    assert "/rain start" in welcome
    assert list(tmp_path.iterdir()) == []


async def test_demo_past_games_appear_on_leaderboards(harness):
    members = [make_invoker(number) for number in range(6)]
    await play_past_games(harness.database, members, 3, harness.now + timedelta(days=1))
    leaderboards = LeaderboardService(harness.database, harness.get_time)
    pages = [
        await leaderboards.get_page(members[0], PageRef(p)) for p in (Period.ALL, Period.DAILY)
    ]
    assert [page.total for page in pages] == [2, 1]
    for row in pages[0].rows:
        session, result = await harness.history.get_finished_session(members[0], row.game_id)
        assert session.game.over
        assert (row.score, result.par) == (session.game.score, guide.par(session.game.order))


@pytest.mark.parametrize(("hour", "past_games"), [(0, 0), (23, 2)])
async def test_demo_opens_with_welcome_and_daily_post_at_any_hour(driver, hour, past_games):
    driver.env.backend.advance_clock(hour * 3600)
    users = [
        driver.willow,
        driver.reed,
        driver.fern,
        *map(driver.add_member, ("Moss", *demo.PAST_PLAYERS)),
    ]
    await demo.create_past_games(driver.bot, list(map(driver.make_invoker, users)), past_games)
    driver.env.backend.advance_clock(60)  # until the scheduler's next tick
    await demo.post_intro_messages(driver.bot, driver.make_invoker(driver.willow))
    welcome, post, lake, _ = driver.get_public_messages()
    assert "Join" in get_buttons(lake)
    assert "**Yesterday's daily lake** · 6 players" in get_text(post)
    assert "Server streak: **" in get_text(post)
    for user in users:
        game_message = await driver.click_button("Play today's lake", user, post)
        assert "1" in get_buttons(game_message) and "practice" not in get_text(game_message).lower()
    await driver.click_button("Start a lake", driver.reed, welcome)
    assert len(driver.get_public_messages()) == 4, "no old game's ending is posted"
    manager = driver.add_member("Keeper", manage_guild=True)
    spec = await driver.click_button("Set up", manager, welcome)
    assert "next post" not in get_text(spec)
    spec = await driver.select_channel_or_role(driver.channel, manager, spec)
    assert "next post comes" in get_text(spec)


async def test_demo_clock_triggers_timeout_notification_then_daily_post(driver, monkeypatch):
    monkeypatch.setattr(demo, "datetime", SimpleNamespace(now=lambda _: driver.env.now()))
    monkeypatch.setattr(demo, "now", demo.DemoClock())
    monkeypatch.setattr(
        "tests.bot.conftest.find_unbounded_scans", lambda *_: {}
    )  # these clicks run the jobs
    await driver.bot.stop_services(grace=0)
    await driver.env.restart_bot(GentleRainBot(driver.database, demo.now, ticks=False))
    await demo.post_intro_messages(driver.bot, driver.make_invoker(driver.willow))
    clock = driver.get_public_messages()[-1]
    await driver.start_game(driver.willow, driver.reed)
    await driver.click_button("⏩ Five minutes", driver.fern, clock)
    assert driver.get_pings() == [[driver.reed.id]]
    await driver.click_button("⏩ Next morning", driver.fern, clock)
    assert "Play today's lake" in get_buttons(driver.get_public_messages()[-1])
    await driver.click_button(
        "End the game", driver.willow, await driver.invoke_command("end", driver.willow)
    )
    await driver.click_button("⏩ Next morning", driver.fern, clock)
    *_, post, lake = driver.get_public_messages()
    assert "Play today's lake" in get_buttons(post) and "Join" in get_buttons(lake)


async def test_demo_week_button_grows_pond_through_three_milestones_and_sightings(
    driver, monkeypatch
):
    monkeypatch.setattr(demo, "datetime", SimpleNamespace(now=lambda _: driver.env.now()))
    monkeypatch.setattr(demo, "now", demo.DemoClock())
    first, *teammates = map(
        driver.make_invoker, (driver.willow, driver.reed, driver.fern, driver.add_member("Moss"))
    )
    await demo.post_intro_messages(driver.bot, first, teammates)
    clock = driver.get_public_messages()[-1]
    for _ in range(2):
        page = await driver.click_button("⏩ A week of lakes", driver.fern, clock)
    assert "until the irises" in get_text(page)
    assert len(await driver.bot.pond_service.get_album(driver.guild.id)) >= 3
