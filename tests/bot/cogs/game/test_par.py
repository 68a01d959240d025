"""Par in the game-over message."""

import asyncio

from bot.messaging.channel import ChannelMessenger
from bot.messaging.plan import Update, UpdateRequest
from gentle_rain.database.connection import execute_sql
from gentle_rain.game import guide
from tests.bot.cogs.playing import play_moves
from tests.bot.simcord_driver import get_text
from tests.cases import load_case_game


async def test_slow_par_is_edited_in_later_and_recomputed_if_missing(driver, monkeypatch):
    def list_game_over_payloads():
        return [str(r.json) for r in driver.env.http_requests if "**Score 21**" in str(r.json)]

    async def run_after_release(priority, job):
        await par_released.wait()
        return job()

    ending = driver.get_cog_module("EndingCog")
    bot, par_released = driver.bot, asyncio.Event()
    monkeypatch.setattr(ending, "RESULT_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(bot.worker, "run", run_after_release)
    await driver.start_game(driver.willow, case="perfect-21")
    session, _ = await play_moves(
        driver, await driver.get_session(), [driver.willow], case="perfect-21"
    )
    # Call the updater directly: after a click, the simulator would wait for par before it let
    # RESULT_TIMEOUT_SECONDS expire.
    await bot.updater.update_message(
        session, UpdateRequest(Update.SYNC, ChannelMessenger(bot.sender, session.channel_ref))
    )
    monkeypatch.setattr(ending, "RESULT_TIMEOUT_SECONDS", 30)
    par_released.set()
    await asyncio.gather(*bot.tasks._background)
    par = guide.par(load_case_game("perfect-21").order)
    assert ["par of" in payload for payload in list_game_over_payloads()] == [False, True]
    assert f"You beat the bot's par of {par} " in get_text(driver.game_message)

    async with driver.database.acquire_writer() as db:
        await execute_sql(db, "UPDATE results SET par = NULL")
    stats = get_text(await driver.invoke_command("stats", driver.willow))
    assert f"Average par **{par}.0**" in stats
