"""The daily post's summary of the previous day."""

import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bot.cogs.daily_post import build_daily_post
from bot.locales.catalogues import get_localizer, list_languages
from bot.messaging.message_spec import MAX_CONTENT_LENGTH, count_utf16_units
from gentle_rain.daily_post.service import DailyPostService
from gentle_rain.database.connection import execute_sql
from gentle_rain.participants import Permission
from gentle_rain.sessions.kinds import Mode, Seating
from tests.service_harness import CHANNEL_ID, make_invoker

SUNDAY = datetime(2026, 3, 8, 12, tzinfo=UTC)


def make_named_invoker(name):
    return replace(make_invoker(int.from_bytes(name.encode()) % 10**9), name=name)


async def store_daily_result(harness, score, player, struck=False, hint=False):
    session = await harness.start_game(player, mode=Mode.DAILY, who=Seating.PRIVATE)
    if hint:
        session = await harness.session_service.take_hint(player, session.ref, confirmed=True)
    await harness.finish_game(session, [player])
    async with harness.database.begin_transaction() as db:
        values = score, struck, session.id
        await execute_sql(db, "UPDATE results SET score = ?, struck = ? WHERE game_id = ?", values)


async def claim_next_daily_post(harness, hour=9):
    harness.advance_clock(days=1)
    harness.now = harness.now.replace(hour=hour)
    await harness.set_settings(
        make_invoker(0, permissions=Permission.MANAGE), daily_channel=CHANNEL_ID, daily_hour=hour
    )
    daily_post_service = DailyPostService(harness.database, harness.get_time)
    daily_post = replace(await daily_post_service.claim_due_post(), is_first=False)
    return daily_post, await daily_post_service.get_yesterday_summary(daily_post)


async def build_next_daily_post(harness, hour=9):
    """Return the next daily post's image and its text lines below the date."""
    daily_post, yesterday = await claim_next_daily_post(harness, hour)
    text, picture, _ = build_daily_post(get_localizer("en"), daily_post, yesterday, None)
    return picture, text.splitlines()[2:]


async def test_summary_names_all_players_and_scores_only_top_three(harness):
    results = [
        (3, "@Otter"),
        (14, "Fern"),
        (15, "Reed"),
        (15, "Moss"),
        (15, "Willow"),
        (9, "Heron"),
    ]
    for score, name in results:
        await store_daily_result(harness, score, make_named_invoker(name))
    await store_daily_result(harness, 21, make_named_invoker("Pike"), struck=True)
    await store_daily_result(harness, 20, make_named_invoker("Lark"), hint=True)
    picture, rows = await build_next_daily_post(harness)
    assert rows == [
        "**Yesterday's daily lake** · 7 players",
        "🥇 **15** · Reed, Moss, Willow",
        "Also at the lake: \\@\u200bOtter, Fern, Heron, Lark",
        "🌱 Server streak: **1 day**",
    ]
    assert picture.fallback_text() == f"-# {picture.alt_text}"
    assert picture.alt_text.startswith("A pond with ")
    assert picture.draw().startswith(b"\xff\xd8")


@pytest.mark.parametrize(("player_count", "medal_count"), [(1, 1), (2, 1), (3, 2), (4, 2), (5, 3)])
async def test_podium_has_medals_only_in_top_half(harness, player_count, medal_count):
    names = ["Fern", "Reed", "Moss", "Lark", "Pike"][:player_count]
    for index, name in enumerate(names):
        await store_daily_result(harness, 15 - index, make_named_invoker(name))
    _, rows = await build_next_daily_post(harness)
    assert [row.split()[-1] for row in rows if row[0] in "🥇🥈🥉"] == names[:medal_count]
    assert all(name in "".join(rows) for name in names)


async def test_summary_lists_players_of_unranked_games(harness):
    await store_daily_result(harness, 7, make_named_invoker("Lark"), hint=True)
    _, rows = await build_next_daily_post(harness)
    assert rows[:2] == ["**Yesterday's daily lake** · 1 player", "Lark"]


@pytest.mark.parametrize(("hour", "suffix"), [(0, " · so far"), (2, " · so far"), (3, "")])
async def test_monday_post_names_weekly_winners_and_marks_provisional(harness, hour, suffix):
    await store_daily_result(harness, 10, make_named_invoker("Fern"))
    await store_daily_result(harness, 12, make_named_invoker("Reed"))
    await store_daily_result(harness, 3, make_named_invoker("Moss"))
    harness.now = SUNDAY
    await store_daily_result(harness, 5, make_named_invoker("Fern"))
    _, rows = await build_next_daily_post(harness, hour)
    assert rows[0] == f"**Yesterday's daily lake** · 1 player{suffix}"
    title = f"**Last week's top totals at the daily lake**{suffix}"
    assert rows[-3:] == [title, "🥇 **15** · Fern", "🥈 **12** · Reed"]


async def test_daily_post_with_sixty_long_names_fits_in_every_language(harness):
    """The date closes both a week and a month, which gives the longest possible post."""
    harness.now = sunday = datetime(2026, 5, 31, 12, tzinfo=UTC)
    for number in range(60):
        await store_daily_result(
            harness, 21 if number < 25 else 20 - number % 20, make_invoker(number)
        )
    for number in range(20):
        session = await harness.play_game(make_invoker(2 * number), make_invoker(2 * number + 1))
        async with harness.database.begin_transaction() as db:
            await execute_sql(
                db, "UPDATE results SET score = ? WHERE game_id = ?", (number, session.id)
            )
    for name in ("Willow", "W" * 32, "@" * 32, "🌸" * 32, "\u0633*" * 16):
        async with harness.database.begin_transaction() as db:
            await execute_sql(db, "UPDATE identities SET name = ?", (name,))
        harness.now = sunday
        daily_post, yesterday = await claim_next_daily_post(harness, hour=0)
        await harness.set_settings(
            make_invoker(0, permissions=Permission.MANAGE), daily_channel=None
        )
        daily_post, yesterday = replace(daily_post, is_first=True), replace(yesterday, par=15)
        for code in list_languages():
            text, picture, _ = build_daily_post(get_localizer(code), daily_post, yesterday, 2**63)
            assert count_utf16_units(f"{text}\n{picture.fallback_text()}") <= MAX_CONTENT_LENGTH, (
                name,
                code,
            )
        text, *_ = build_daily_post(get_localizer("en"), daily_post, yesterday, None)
        day = text.partition("Together yesterday")[0]
        assert "60 players" in day and "Last week" in text and "May 2026** has closed" in text
        unnamed = sum(map(int, re.findall(r"(\d+) more", day)))
        assert name != "Willow" or day.count(name) == 60 - unnamed >= 10
        numbers = re.findall(r"Willow(?: \\\((\d+))?", day)
        assert len(set(numbers)) == len(numbers), "namesakes are told apart"
