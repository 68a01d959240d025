"""A driver that plays as the members of one channel, using the messages visible there."""

import asyncio
import re
from random import Random

from bot.messaging.calls import CALL_TIMEOUT_SECONDS
from gentle_rain.database.connection import Database
from gentle_rain.game.players import create_greedy_player
from gentle_rain.sessions import repository, turns
from gentle_rain.sessions.models import Confirmed, get_move_choice
from tests.process.fake.faults import ALWAYS, Fault
from tests.process.fake.ids import BOT_ID, new_id
from tests.process.host import wait_until

BLOSSOM_BUTTON_STYLE = 3
"""The style of a spot's button if it opens a blossom."""


def find_buttons(verb, message):
    prefix = f"rain:{verb}:"
    return [b for b in message.buttons.values() if b.get("custom_id", "").startswith(prefix)]


def get_move_buttons(message):
    """Return the buttons of `message` that play a move."""
    return find_buttons("play", message)


def parse_game_id(message):
    """Return the id of the open or finished game that `message` shows, or None."""
    buttons = [b for verb in ("play", "again", "ending-more") for b in find_buttons(verb, message)]
    return int(buttons[0]["custom_id"].split(":")[2]) if buttons else None


def is_game_message(message):
    return parse_game_id(message) is not None


def has_link_to(event, message):
    """Return whether an ephemeral reply to `event` links to `message`, by button or in text."""
    urls = [
        button.get("url", "")
        for page in event.ephemeral_messages
        for button in page.buttons.values()
    ]
    return any(
        f"/{message.channel.id}/{message.id}" in text for text in (event.ephemeral_text, *urls)
    )


def parse_tile_count(message):
    return int(re.search(r"A lake of (\d+) tile", message.alt_text or message.text)[1])


class GameDriver:
    def __init__(self, host, member_count=2, *, guild_id=None, channel=None, members=None, seed=0):
        self.host = host
        self.channel = channel or host.fake.add_channel(guild_id or host.guild_id)
        self.members = members or [new_id() for _ in range(member_count)]
        self.rng = Random(seed)

    @classmethod
    async def create_with_game(cls, host, member_count=2, *, guild_id=None, **options):
        """Return a driver whose game has started, with all of its members joined."""
        return await cls(host, member_count, guild_id=guild_id).start_game(**options)

    @classmethod
    def create_in_dm(cls, host, member_count):
        members = [new_id() for _ in range(member_count)]
        return cls(host, channel=host.fake.add_dm(*members), members=members)

    def revoke_bot_access(self):
        """Deny the bot View Channel, so that it must post game messages as follow-ups."""
        self.channel.set_permissions(BOT_ID, view_channel=False)

    async def set_preferences(self, member, **preferences):
        await self.run_interaction(self.invoke_command("preferences", member, **preferences))

    async def start_game(self, **options):
        await self.run_interaction(self.invoke_command("start", **options))
        for member in self.members[1:] if "who" not in options else ():
            await self.run_interaction(self.click_button("Join", member))
        return self

    @property
    def game_messages(self):
        return [message for message in self.channel.public_messages if is_game_message(message)]

    @property
    def game_message(self):
        """The newest public game message."""
        return self.game_messages[-1]

    @property
    def is_game_over(self):
        return not get_move_buttons(self.game_message)

    @property
    def stored_tile_count(self):
        """The number of tiles stored for this channel's latest public game."""
        [(placed,)] = self.host.query_database(
            """SELECT count(*) FROM moves WHERE lily IS NULL
               AND game_id = (
                   SELECT max(id) FROM games WHERE channel_id = ? AND who != 'private'
               )""",
            self.channel.id,
        )
        return placed + 1

    def get_current_player(self, game_message):
        """Return whose turn it is. On an open turn, prefer a member who didn't move last."""
        heading, _, activity = game_message.text.partition("\n")
        if "Anyone can" in heading and "Join" in game_message.buttons:
            last_mover = re.search(r"m\d+…(\d+)", activity)
            if last_mover and str(self.members[0]).endswith(last_mover[1]):
                return self.members[-1]
            return self.members[0]
        return next((m for m in self.members if str(m) in heading), self.members[0])

    def choose_move_label(self, game_message):
        """Return a random move button's label, preferring moves that open a blossom."""
        moves = get_move_buttons(game_message)
        return self.rng.choice([b for b in moves if b["style"] == BLOSSOM_BUTTON_STYLE] or moves)[
            "label"
        ]

    def inject_fault(self, fault):
        self.channel.faults.append(fault)
        return fault

    def force_deferral(self):
        """Fail each initial response that carries a message, so that the bot defers instead."""
        for call in ("answer", "update"):
            self.inject_fault(Fault(call, ALWAYS, status=500))

    def invoke_command(self, name, member=None, **options):
        if self.host.has_chat:
            self.channel.post_chat()
        return self.host.fake.invoke_command(
            self.channel, member or self.members[0], name, **options
        )

    def click_button(self, label=None, member=None, game_message=None):
        """Click the button `label`. By default, the current player clicks a move."""
        game_message = game_message or self.game_message
        button = game_message.buttons[label or self.choose_move_label(game_message)]
        if self.host.has_chat:
            self.channel.post_chat()
        return self.host.fake.click_button(
            game_message, member or self.get_current_player(game_message), button["custom_id"]
        )

    async def run_interaction(self, pending_interaction):
        """Send `pending_interaction`, wait until the bot has handled it, and return it."""
        event = await pending_interaction
        await self.host.bot.wait_for_outcome(event)
        return event

    async def run_past_timeout(self, pending_interaction, fault):
        """Like `run_interaction`, but advance past the call timeout once `fault` triggers."""
        event = await pending_interaction
        await wait_until(fault.triggered.is_set)
        self.host.advance_loop_clock(CALL_TIMEOUT_SECONDS)
        await self.host.bot.wait_for_outcome(event)
        return event

    async def click_more_item(self, label, member=None, game_message=None):
        """Open the game message's More menu, and click its button `label`."""
        return await self.run_interaction(
            self.click_button(label, *await self.open_more_menu(member, game_message))
        )

    async def open_more_menu(self, member=None, game_message=None):
        """Click More, and return the member and the ephemeral menu message."""
        member = member or self.get_current_player(game_message or self.game_message)
        [page] = (
            await self.run_interaction(self.click_button("More", member, game_message))
        ).ephemeral_messages
        return member, page

    async def play_move(self):
        """Click a move as the current player, and confirm it if it is a fourth tile in a row."""
        event = await self.run_interaction(self.click_button())
        for page in event.ephemeral_messages:
            if "Keep playing" in page.buttons:
                return await self.run_interaction(
                    self.click_button("Keep playing", event.user_id, page)
                )
        return event

    async def play_turn(self):
        """Place a tile and choose its blossoms. Return the last interaction."""
        event = await self.play_move()
        while (
            get_move_buttons(self.game_message)
            and not get_move_buttons(self.game_message)[0]["label"].isdigit()
        ):
            event = await self.play_move()
        return event

    async def finish_game(self):
        for _ in range(60):
            if self.is_game_over:
                return
            await self.play_move()
        raise AssertionError(f"the game can't be finished: {self.game_message.text}")

    async def skip_to_last_move(self, game_message=None):
        """Write all moves but the last directly to the database, which is faster than clicking.

        The next click only syncs the stale game message.
        """
        async with Database.open(self.host.database) as database:
            async with database.acquire_writer() as db:
                stored = session = next_session = await repository.fetch_session_by_id(
                    db, parse_game_id(game_message or self.game_message)
                )
            while next_session.is_open:
                session = next_session
                choice = get_move_choice(session.game, create_greedy_player(self.rng)(session.game))
                mover = session.turn_order.current_player_id or session.config.starter
                next_session = turns.play_move(
                    session, mover, choice, session.moved_at, Confirmed.KEEP_PLAYING
                )
            async with database.begin_transaction() as db:
                await repository.save_session(db, stored, session)

    async def skip_to_game_over(self):
        await self.skip_to_last_move()
        await self.finish_game()

    async def assert_playable(self):
        """Check that one more tile can be placed from the channel's buttons, and is shown."""
        stored = self.stored_tile_count
        for _ in range(5):  # a sync of a stale message, three blossoms, and the tile
            await self.play_move()
            if self.stored_tile_count > stored:
                break
        assert parse_tile_count(self.game_message) == self.stored_tile_count == stored + 1


async def run_interactions(host, pending_interactions):
    """Send `pending_interactions` concurrently, and return them once the bot has handled all."""
    events = [await pending_interaction for pending_interaction in pending_interactions]
    await asyncio.gather(*map(host.bot.wait_for_outcome, events))
    assert all(event.acknowledged_after for event in events)
    return events
