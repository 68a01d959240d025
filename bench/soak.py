"""Kills the bot again and again in busy play, and audits every game: `python -m bench.soak`.

Eleven games are played through the loopback fake, with 50 ms of latency, double clicks, hints and
new games: in turns, all at once, alone, slowly, in private and in a thread. Among them are the
daily, and challenges in threads that the bot makes. Now and then a day passes, so
that the scheduler has a daily post and a reminder to send. Each bot gets SIGKILL at a random
moment, once it has sent a random number of game messages. After each kill:

- the database passes SQLite's integrity and foreign key checks;
- every picture that was shown is a position of the stored game;
- every stored move is one that its member clicked, and no lake's buttons made two;
- no process that the bot started is left.

At the end, every game is played out from its buttons, and no day may have had two daily posts.
"""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.metrics import create_parser, open_host, print_table
from bench.workload import DAILY_BUTTON_ID, PrivateGameDriver
from tests.process.fake.channels import Message
from tests.process.fake.ids import new_id
from tests.process.game_driver import GameDriver, parse_game_id
from tests.process.kills import CrashTest

KILLS_PER_DAY = 10


class DailyDriver(PrivateGameDriver):
    """Plays the daily game in ephemeral messages, with a new member for each game."""

    async def ensure_game_message(self) -> None:
        if self.game_messages and self.is_game_over:
            self.members = [new_id()]
        if not self.game_messages:
            post = Message(self.channel)
            await self.run_interaction(
                self.host.fake.click_button(post, self.members[0], DAILY_BUTTON_ID)
            )


class ChallengeDriver(GameDriver):
    """Plays challenges in threads that the bot creates, with a new team for each game."""

    async def ensure_game_message(self) -> None:
        if self.game_messages and self.is_game_over:
            self.members, self.channel = [new_id(), new_id()], self.channel.parent
        if not self.channel.parent:
            sql = "SELECT channel_id FROM games WHERE parent_id = ? AND status = 'open'"
            if not self.host.query_database(sql, self.channel.id):
                await self.run_interaction(self.invoke_command("challenge"))
                await self.run_interaction(
                    self.click_button(
                        "Play together", self.members[0], self.channel.public_messages[-1]
                    )
                )
            [(thread_id,)] = self.host.query_database(sql, self.channel.id)
            thread = self.host.fake.channels[thread_id]
            thread.on_message, self.channel = self.channel.on_message, thread
        if not self.game_messages:  # the kill came before its first picture
            await self.run_interaction(self.invoke_command("show"))


class SoakTest(CrashTest):
    async def start_games(self) -> None:
        await super().start_games()
        host, fake = self.host, self.host.fake
        self.daily_post_channel, manager = fake.add_channel(host.guild_id), new_id()
        self.daily_post_channel.set_permissions(manager, manage_guild=True)
        settings = {"daily_channel": self.daily_post_channel, "daily_hour": 0}
        await host.bot.wait_for_outcome(
            await fake.invoke_command(self.daily_post_channel, manager, "settings", **settings)
        )
        self.days = 0
        self.rotating_drivers = [DailyDriver(host, 1), ChallengeDriver(host)]
        others = [
            await PrivateGameDriver(host, 1).start_game(who="private"),
            await GameDriver(
                host, channel=fake.add_thread(fake.add_channel(host.guild_id))
            ).start_game(),
            await GameDriver(host).start_game(pace="slow"),
        ]
        for driver in others + self.rotating_drivers:
            driver.rng.seed(self.rng.random())
            driver.channel.on_message = self._record_message
            self.drivers.append(driver)

    async def advance_day(self) -> None:
        await self._ensure_game_messages()  # or one that was never shown would be left behind
        for driver in self.drivers:  # and a just-me lake would give way to the next Play again
            if driver.is_game_over and self._query_open_games(driver):
                await driver.run_interaction(driver.click_button("Play again"))
        self.host.advance_clock(days=1)
        self.days += 1

    async def finish_games(self) -> tuple[int, int]:
        await self._ensure_game_messages()
        return await super().finish_games()

    def audit_database(self) -> None:
        for driver in self.drivers:
            self._record_ephemeral_messages(driver)
        super().audit_database()

    async def _ensure_game_messages(self) -> None:
        for driver in self.rotating_drivers:
            await driver.ensure_game_message()

    async def _play_forever(self, driver: GameDriver) -> None:
        if driver not in self.rotating_drivers:
            return await super()._play_forever(driver)
        while True:
            await driver.ensure_game_message()
            if "Join" in driver.game_message.buttons and driver.rng.random() < 0.15:
                await self._join_game(driver, driver.members[1])
            else:
                await driver.run_interaction(self._click_next_button(driver, driver.game_message))

    def _click_next_button(self, driver: GameDriver, game_message: Message):
        self._record_ephemeral_messages(driver)
        return super()._click_next_button(driver, game_message)

    def _record_ephemeral_messages(self, driver: GameDriver) -> None:
        """Record new ephemeral game messages, because `on_message` reports only public ones."""
        for game_message in driver.game_messages:
            if (
                game_message.ephemeral
                and game_message.alt_text not in self.shown_alt_texts[parse_game_id(game_message)]
            ):
                self._record_message(game_message)


async def run_soak_test(directory: Path, kills: int, seed: int) -> None:
    async with open_host(directory, fault_hooks=True) as host:
        # A bot here is killed sooner than a daily post would stop waiting for the clicks, or for a
        # new worker to draw its pond. Without those waits, kills can interrupt the post's send.
        waits = "MAX_YIELD_SECONDS", "DRAW_TIMEOUT_SECONDS"
        host.override_constants({f"bot.cogs.daily_post.{name}": 0 for name in waits})
        soak_test = SoakTest(host, seed)
        await soak_test.start_games()
        for kill in range(1, kills + 1):
            if kill % KILLS_PER_DAY == KILLS_PER_DAY // 2:
                await soak_test.advance_day()
            await soak_test.kill_and_restart()
            if kill % 50 == 0:
                print(f"{kill} kills audited", flush=True)
        games, moves = await soak_test.finish_games()
        [(private, threads, dailies)] = host.query_database(
            "SELECT sum(who = 'private'), count(parent_id), count(day_ends_at) FROM games"
        )
    # A post's second line is its date.
    messages = soak_test.daily_post_channel.public_messages
    dates = [m.text.splitlines()[1] for m in messages if "Play today's lake" in m.buttons]
    assert dates and len(dates) == len(set(dates)), dates
    print_table(
        [f"{kills} kills, {soak_test.kills_with_worker} with a worker running", "Measured"],
        ["Lakes shown", f"{soak_test.image_count:,}, all stored"],
        ["Moves stored", f"{moves:,}, none twice"],
        [
            "Games",
            f"{games}, all finished: {private} private, {threads} in threads, {dailies} dailies",
        ],
        ["Daily posts", f"{len(dates)} in {soak_test.days + 1} days, none twice"],
        ["Failed integrity checks, and processes left", "0"],
    )


def main() -> None:
    parser = create_parser("soak", __doc__)
    parser.add_argument("--kills", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1, help="of the kills' moments and the clicks")
    args = parser.parse_args()
    with TemporaryDirectory() as directory:
        asyncio.run(run_soak_test(Path(directory), args.kills, args.seed))


if __name__ == "__main__":
    main()
