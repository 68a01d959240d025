"""Helpers that trigger and find daily posts, on a simulated clock."""

import re
from datetime import UTC, datetime, timedelta

from tests.bot.simcord_driver import get_buttons, get_text

PLAY = "Play today's lake"


async def advance_clock_to(driver, day, hour, minute=0, zone=UTC, *, run_jobs=True):
    """Advance the clock to `day` of March 2026, and run the due jobs if `run_jobs` is set."""
    ahead = datetime(2026, 3, day, hour, minute, tzinfo=zone) - driver.env.now()
    assert ahead >= timedelta()
    driver.env.backend.advance_clock(ahead.total_seconds())
    if run_jobs:
        await driver.run_due_jobs()


def list_daily_posts(driver):
    return [message for message in driver.get_public_messages() if PLAY in get_buttons(message)]


def list_posted_days(driver):
    return [
        int(re.search(r"(\d+) Mar 2026", get_text(post))[1]) for post in list_daily_posts(driver)
    ]


async def trigger_daily_post(driver, manager, **settings):
    await advance_clock_to(driver, 1, 8)
    await driver.invoke_command("settings", manager, daily_channel=driver.channel, **settings)
    await advance_clock_to(driver, 1, 9)
    return list_daily_posts(driver)[-1]
