"""Retake the README's screenshot: the real bot in the demo's page, at a phone's width.

Needs Chromium or Chrome on PATH.
"""

import asyncio
import shutil
import sys
from io import BytesIO
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import simcord
from PIL import Image, ImageOps
from playwright.async_api import async_playwright

from bot.bot import GentleRainBot
from bot.cli.demo import create_demo_guild, patch_preview_scripts
from bot.locales import catalogues
from bot.locales.names import format_choice_label
from gentle_rain.database.connection import Database
from gentle_rain.game import guide
from gentle_rain.game.players import shuffle_deck
from gentle_rain.participants import ChannelRef, Invoker
from gentle_rain.sessions.models import get_move_choice

OUTPUT_PATH = Path(__file__).parent / "images/screenshot.jpg"
SEED = 71
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


async def play_to_blossom_spot(env: simcord.Env) -> tuple[simcord.ChannelHandle, object]:
    """Play the guide's moves until a player fills another's gap and a blossom spot is open.

    A third member then suggests that spot. Return the channel and the current player.
    """
    channel, members = await create_demo_guild(env)
    await asyncio.gather(*env.bot.scheduler.start_due_jobs())
    await members[0].slash(channel, "rain start")
    for member in members[1:]:
        await member.slash(channel, "rain join")
    while True:
        session = await env.bot.session_service.get_open_session(
            Invoker(0, "", ChannelRef(env.guild.id, channel.id))
        )
        game = session.game
        [current_player] = [
            m
            for m in members
            if m.id == session.players[session.turn_order.current_player_id].user_id
        ]
        game_message = next(m for m in channel.history() if m.id == session.message.message_id)
        blossom_spots = [spot for spot in game.spots if spot.lilies and not game.due]
        if len(game.lake.blossoms) >= 3 and blossom_spots and "thanks to" in game_message.content:
            await members[members.index(current_player) - 2].click(
                game_message, label=str(blossom_spots[0].number)
            )
            return channel, current_player
        choice = get_move_choice(game, guide.choose(guide.View.of(game)))
        await current_player.click(
            game_message, label=format_choice_label(catalogues.get_localizer("en"), choice)
        )


async def capture_screenshot(url: str, browser_path: str) -> bytes:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=browser_path, args=OFFLINE_FLAGS)
        page = await browser.new_page(viewport={"width": 450, "height": 900}, device_scale_factor=2)
        await page.goto(url)
        await page.wait_for_function("() => window.simcordPreview?.ready")
        return await page.locator("#channel-message-list > *").last.screenshot()


async def main(directory: Path, browser_path: str) -> None:
    patch_preview_scripts(directory)
    async with Database.open(directory / "rain.db") as database:
        client = GentleRainBot(
            database, lambda: env.now(), shuffler=lambda: shuffle_deck(Random(SEED)), ticks=False
        )
        async with simcord.run(client, shard_count=1, settle_timeout=60) as env:
            channel, viewer = await play_to_blossom_spot(env)
            async with env.preview(channel, viewers=[viewer], layout="channel") as preview:
                screenshot = await capture_screenshot(preview.url, browser_path)
        await client.stop_services(grace=0)
    message = Image.open(BytesIO(screenshot)).convert("RGB")
    background = message.getpixel((message.width - 4, message.height // 2))
    message = message.crop((20, 0, message.width, message.height - 4))  # the page's own shading
    ImageOps.expand(message, (12, 28, 0, 28), background).save(
        OUTPUT_PATH, quality=90, subsampling=0
    )


if __name__ == "__main__":
    browsers = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    browser_executable = next(filter(None, browsers), None) or sys.exit(
        "The screenshot needs Chromium on PATH."
    )
    with TemporaryDirectory() as temp_directory:
        asyncio.run(main(Path(temp_directory), browser_executable))
