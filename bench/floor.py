"""The lower bound for a turn's cost: the fastest discord.py bot that a user could write instead.

It answers each click in the initial response. A click on `WORDS_ID` gets an ephemeral text. Any
other click gets the next of one game's pictures, which are painted at start-up, and encoded for
each click by the bot's own encoder on as many threads as the bot has. It has no rules, no buttons
to build and no database.
"""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import cycle
from random import Random

import discord

from bot.messaging.renderer import DRAWING_THREADS
from gentle_rain.game.players import create_greedy_player, play_to_end, shuffle_deck
from gentle_rain.game.rules import Game
from render.picture import encode_jpeg, paint_picture
from tests.process.launcher import redirect_to_fake_discord

WORDS_ID = "words"


class FloorBot(discord.AutoShardedClient):
    def __init__(self) -> None:
        super().__init__(intents=discord.Intents(guilds=True), max_messages=None)
        rng = Random(1)
        game = play_to_end(Game.start(shuffle_deck(rng)), create_greedy_player(rng))
        images = [paint_picture(position).copy() for position in game.history()]
        rng.shuffle(images)  # so that a short run has pictures of every size
        self._images = cycle(images)
        self._executor = ThreadPoolExecutor(DRAWING_THREADS)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if interaction.data["custom_id"] == WORDS_ID:
            await interaction.response.send_message("A page of words", ephemeral=True)
        else:
            data = await asyncio.get_running_loop().run_in_executor(
                self._executor, encode_jpeg, next(self._images)
            )
            await interaction.response.edit_message(
                content="A lake", attachments=[discord.File(BytesIO(data), "lake.jpg")]
            )
        print(f"tap interaction={interaction.id} done", flush=True)


if __name__ == "__main__":
    redirect_to_fake_discord()
    FloorBot().run(os.environ["DISCORD_TOKEN"], log_handler=None)
