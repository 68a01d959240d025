"""The benchmarks' workload: many open games at every stage, and the clicks that play them."""

import asyncio
import json
import sqlite3
from collections import deque
from contextlib import closing
from datetime import UTC, datetime
from random import Random

from discord import ButtonStyle

from bot.messaging.layout import build_send_kwargs
from bot.messaging.message_spec import Button, PlainMessageSpec, split_rows
from gentle_rain.database.connection import to_ms
from gentle_rain.database.files import load_migrations, migrate_database
from gentle_rain.game.players import create_greedy_player, play_to_end, shuffle_deck
from gentle_rain.game.rules import Game, Place
from tests.process.fake.channels import Message
from tests.process.game_driver import GameDriver, get_move_buttons, is_game_message
from tests.process.host import Host, wait_until

SHUFFLES = 100
GAMES_PER_GUILD = 5
CONCURRENCY = 32
DAILY_BUTTON_ID = "rain:daily"
RESULTS_WITHOUT_PAR = "SELECT 1 FROM results WHERE par_due AND par IS NULL"


class PrivateGameDriver(GameDriver):
    """A driver for one member, who plays in ephemeral messages."""

    @property
    def game_messages(self) -> list[Message]:
        return list(filter(is_game_message, self.channel.get_ephemeral_messages(self.members[0])))


class Workload:
    def __init__(self, host: Host, game_count: int, *, last_tile: bool = False) -> None:
        """Store two-member games in mid-play, and put each one's buttons in a channel.

        They are stored in release 0.1's schema, so that any release can be given the same games.
        With `last_tile`, each game is stored just before the tile that finished it.
        """
        self.host = host
        self.drivers: deque[GameDriver] = deque()
        self.click_count = 0
        """The number of clicks in the last round."""
        rng = Random(1)
        finished_games = [
            play_to_end(Game.start(shuffle_deck(rng)), create_greedy_player(rng))
            for _ in range(SHUFFLES)
        ]
        histories = [[each for each in game.history() if each.hand] for game in finished_games]
        positions = [*history[-1 if last_tile else 0 :] for history in histories]
        migrate_database(host.database, load_migrations()[:1])
        with closing(sqlite3.connect(host.database)) as db, db:
            for number in range(game_count):
                if number % GAMES_PER_GUILD == 0:
                    guild_id = host.fake.add_guild()
                    insert_row(db, "servers", id=guild_id)
                driver = GameDriver(host, guild_id=guild_id, seed=number)
                _insert_game(db, driver, rng.choice(positions))
                self.drivers.append(driver)

    async def play_turns(self, turns: int, concurrency: int = CONCURRENCY) -> None:
        """Play `turns` turns across the games in rotation, and wait until every par is stored."""
        # Drop old interaction tokens. Keep the last round's, which a par edit may still use.
        interactions = self.host.fake.interactions
        for token in list(interactions)[: -self.click_count]:
            del interactions[token]
        self.click_count = 0
        remaining = iter(range(turns))

        async def run_play_loop() -> None:
            for _ in remaining:
                driver = self.drivers.popleft()
                await self._click_button(driver)
                await self.prepare_next_turn(driver)
                self.drivers.append(driver)

        await asyncio.gather(*(run_play_loop() for _ in range(min(concurrency, len(self.drivers)))))
        await wait_until(lambda: not self.host.query_database(RESULTS_WITHOUT_PAR))

    async def prepare_next_turn(self, driver: GameDriver) -> None:
        """Choose any blossoms that are due, and follow a finished game with a new one."""
        while (
            not driver.is_game_over
            and not get_move_buttons(driver.game_message)[0]["label"].isdigit()
        ):
            await self._click_button(driver)
        if driver.is_game_over:
            await self._click_button(driver, "Play again")
            await self._click_button(driver, "Join", driver.members[1])
        # Discard old messages, so that the fake doesn't slow down over a long run.
        driver.channel.notifications.clear()
        messages = driver.channel.messages
        for message in [m for m in messages.values() if not m.buttons]:
            del messages[message.id]

    async def _click_button(
        self, driver: GameDriver, label: str | None = None, member: int | None = None
    ) -> None:
        outcome = await self.host.bot.wait_for_outcome(await driver.click_button(label, member))
        assert outcome.startswith("done") and driver.game_message.files, outcome
        self.click_count += 1


def insert_row(db: sqlite3.Connection, table_name: str, **row: object) -> int:
    sql = f"INSERT INTO {table_name} ({', '.join(row)}) VALUES (:{', :'.join(row)})"
    return db.execute(sql, row).lastrowid


def _insert_game(db: sqlite3.Connection, driver: GameDriver, game: Game) -> None:
    channel, now = driver.channel, to_ms(datetime.now(UTC))
    guild_column = {"server_id": channel.guild_id}
    players = [insert_row(db, "players", **guild_column) for _ in driver.members]
    for player, member in zip(players, driver.members, strict=True):
        insert_row(
            db, "identities", player_id=player, user_id=member, name=f"m{member}", **guild_column
        )
    seat = (len(game.lake.tiles) - 1) % 2
    message = Message(channel)
    game_id = insert_row(
        db,
        "games",
        **guild_column,
        channel_id=channel.id,
        mode="scored",
        who="turns",
        shuffle=json.dumps(game.order),
        starter=players[0],
        started_at=now,
        practice=False,
        moved_at=now,
        turn=players[seat],
        rota=seat,
        message_id=message.id,
        posted_revision=0,
        posted_moves=len(game.moves),
        posted_at=now,
    )
    for position, player in enumerate(players):
        db.execute("INSERT INTO seats VALUES (?, ?, ?, 0)", (game_id, player, position))
    turn = -1
    for number, move in enumerate(game.moves, 1):
        turn += isinstance(move, Place)
        move_columns = (*move.cell, None) if isinstance(move, Place) else (*move.hole, move.lily)
        row = game_id, number, players[turn % 2], now, *move_columns
        db.execute("INSERT INTO moves VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    buttons = [
        Button(
            str(s.number),
            f"rain:play:{game_id}:0:{s.number}",
            ButtonStyle.success if s.lilies else ButtonStyle.primary,
        )
        for s in game.spots[:20]
    ]
    spec = [
        f"<@{driver.members[seat]}>\nA lake of {len(game.lake.tiles)} tiles",
        *split_rows(buttons),
    ]
    body = build_send_kwargs(PlainMessageSpec(spec), {}, {}, None)
    message.content, message.components = body["content"], body["view"].to_components()
    channel.messages[message.id], channel.last_message_id = message, message.id
