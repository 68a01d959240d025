"""Concurrent play under SIGKILL, with an audit of the shown messages against the database."""

import asyncio
import json
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from random import Random
from tempfile import TemporaryDirectory

from bot.interactions import routes
from bot.locales.catalogues import get_localizer
from bot.presentation import describe
from gentle_rain.game.rules import Game
from gentle_rain.sessions.models import SessionRef, get_choices
from gentle_rain.sessions.repository import decode_move
from tests.process.game_driver import GameDriver, get_move_buttons, parse_game_id
from tests.process.host import wait_until

START_OPTIONS = ({}, {}, {}, {"who": "anyone"}, {"who": "solo"}, {"who": "solo", "mode": "zen"})
IMAGES_PER_RUN = range(6, 40)
"""Run length in images shown. In seconds, a busy machine would kill only bots still starting."""
LATENCY = 0.05
"""Without latency a turn is mostly rendering, and few kills would interrupt an API call."""


class CrashTest:
    def __init__(self, host, seed):
        self.host = host
        self.rng = Random(seed)
        self.drivers = []
        self.shown_alt_texts = defaultdict(set)
        """The alt text of each picture that was shown, by game."""
        self.clicked_buttons = defaultdict(set)
        """The user id and custom id of each click, by game id."""
        self.image_count = self.kills_with_worker = 0
        self.games_with_arrival = set()
        self._unaudited = set()

    async def start_games(self):
        await self.host.start_bot()
        for options in START_OPTIONS:
            driver = await GameDriver.create_with_game(
                self.host, 1 if "solo" in options.values() else 3, **options
            )
            driver.rng.seed(self.rng.random())
            driver.channel.on_message = self._record_message
            self.drivers.append(driver)
        self.host.fake.latency = LATENCY

    async def kill_and_restart(self):
        bot, target_count = self.host.bot, self.image_count + self.rng.choice(IMAGES_PER_RUN)
        play_tasks = [asyncio.create_task(self._play_forever(driver)) for driver in self.drivers]
        await wait_until(lambda: self.image_count >= target_count)
        await asyncio.sleep(self.rng.uniform(0, 2 * LATENCY))
        self.kills_with_worker += bot.worker_pid is not None
        await bot.kill_process()  # this also waits for every process that the bot started to end
        for task in play_tasks:
            assert not task.done(), task.exception()
            task.cancel()
        await asyncio.sleep(LATENCY)  # the dead bot's last calls still land
        self.audit_database()
        assert bot.find_log_lines(" ERROR ") == [], bot.find_log_lines(" ERROR ")
        await self.host.start_bot()

    async def finish_games(self):
        """Finish every game by clicking its buttons. Return the game count and the move count."""

        async def play_to_end(driver):
            for _ in range(60):
                if driver.is_game_over and not self._query_open_games(driver):
                    return
                await driver.run_interaction(self._click_next_button(driver, driver.game_message))
            raise AssertionError(f"the game can't be finished: {driver.game_message.text}")

        self.host.fake.latency = 0
        await asyncio.gather(*map(play_to_end, self.drivers))
        assert await self.host.bot.stop() == 0
        self._unaudited = {
            game_id for (game_id,) in self.host.query_database("SELECT id FROM games")
        }
        self.audit_database()
        [(games, results, moves)] = self.host.query_database(
            "SELECT count(*), (SELECT count(*) FROM results), (SELECT count(*) FROM moves)"
            " FROM games WHERE starter NOT NULL"  # nobody plays the daily post's lake
        )
        assert games == results
        assert self.host.fake.violations == []
        return games, moves

    def _query_open_games(self, driver):
        sql = "SELECT id FROM games WHERE channel_id = ? AND status = 'open'"
        return self.host.query_database(sql, driver.channel.id)

    async def _play_forever(self, driver):
        while True:
            game_message, roll = driver.game_message, driver.rng.random()
            if driver.rng.random() < 0.5:  # so that kills interrupt both edits and reposts
                driver.channel.post_chat()
            other_members = [
                m for m in driver.members if m != driver.get_current_player(game_message)
            ]
            if roll < 0.15 and "Join" in game_message.buttons:
                await self._join_game(driver, driver.rng.choice(other_members))
            elif roll < 0.3 and "Undo" in game_message.buttons:
                await driver.run_interaction(driver.click_button("Hint"))
            elif roll < 0.4:  # a double click, the second on any message with buttons
                game_messages = game_message, driver.rng.choice(driver.game_messages)
                events = [
                    await self._click_next_button(driver, each)
                    for each in game_messages
                    if get_move_buttons(each)
                ]
                await asyncio.gather(*map(self.host.bot.wait_for_outcome, events))
            else:
                await driver.run_interaction(self._click_next_button(driver, game_message))

    async def _join_game(self, driver, member):
        game_id = parse_game_id(driver.game_message)
        sql = "SELECT 1 FROM games WHERE id = ? AND json_array_length(arrivals) < 2"
        if self.host.query_database(sql, game_id):
            self.games_with_arrival.add(game_id)
        await driver.run_interaction(driver.click_button("Join", member))

    def _click_next_button(self, driver, game_message):
        if not get_move_buttons(game_message):
            return driver.click_button("Play again", game_message=game_message)
        label = driver.choose_move_label(game_message)
        button_id = game_message.buttons[label]["custom_id"]
        game_id = parse_game_id(game_message)
        self.clicked_buttons[game_id].add((driver.get_current_player(game_message), button_id))
        self._unaudited.add(game_id)
        return driver.click_button(label, game_message=game_message)

    def _record_message(self, message):
        if game_id := parse_game_id(message):
            self.shown_alt_texts[game_id].add(message.alt_text)
            self._unaudited.add(game_id)
            self.image_count += 1

    def audit_database(self):
        # A copy, so that recovering from the kill is left to the next bot.
        with TemporaryDirectory() as directory:
            for file in self.host.directory.glob("rain.db*"):
                shutil.copy(file, directory)
            with closing(sqlite3.connect(f"{directory}/rain.db")) as db:
                assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                assert db.execute("PRAGMA foreign_key_check").fetchall() == []
                while self._unaudited:
                    self._audit_game(db, self._unaudited.pop())

    def _audit_game(self, db, game_id):
        [(order, revision)] = db.execute(
            "SELECT shuffle, revision FROM games WHERE id = ?", (game_id,)
        )
        rows = db.execute(
            """SELECT user_id, x, y, lily FROM moves JOIN identities USING (player_id)
               WHERE game_id = ? ORDER BY number""",
            (game_id,),
        )
        # A join that pings an away starter takes a revision too, at most once in a game.
        may_have_arrival = game_id in self.games_with_arrival
        game, click_count, next_revision = Game.start(json.loads(order)), 0, 0
        for user_id, *move_columns in rows:
            move = decode_move(*move_columns)
            if move != game.forced_bloom:
                # Each revision's buttons account for one move, so none was made twice.
                [choice] = [
                    each
                    for each, candidate_move in get_choices(game).items()
                    if candidate_move == move
                ]
                clicked_revisions = [
                    number
                    for number in range(next_revision, click_count + 1 + may_have_arrival)
                    if (user_id, routes.PLAY.build_custom_id(SessionRef(game_id, number), choice))
                    in self.clicked_buttons[game_id]
                ]
                assert clicked_revisions, (game_id, move)
                click_count, next_revision = click_count + 1, clicked_revisions[0] + 1
            game = game.play(move)
        assert next_revision <= revision <= click_count + may_have_arrival
        t = get_localizer("en-US")
        stored = {
            describe.describe_position(t, position, describe.MAX_ALT_TEXT_LENGTH)
            for position in game.history()
        }
        assert self.shown_alt_texts[game_id] <= stored, (
            f"game {game_id} showed a move that is not stored"
        )
