"""A driver for the real bot in a simulated guild, and helpers that read its messages."""

import asyncio
import pickle
import re
import sys
from random import Random

import discord

from bot.bot import GentleRainBot
from bot.cli.demo import report_last_public_message
from bot.locales.catalogues import get_localizer
from bot.locales.names import format_choice_label
from bot.messaging.channel import ChannelMessenger
from bot.messaging.plan import Update, UpdateRequest
from gentle_rain.game.players import create_greedy_player, shuffle_deck
from gentle_rain.participants import ChannelRef, Invoker
from gentle_rain.sessions.models import Confirmed, get_move_choice
from tests.cases import load_case_game
from tests.limits import BUTTON, CHANNEL_SELECT, GALLERY, ROLE_SELECT, SELECT, TEXT, walk_components

LAZY_IMAGE_PREFIX = b"undrawn:"
"""Marks a file as a pickled drawing call, which `draw_lazy_image` runs."""


def draw_lazy_image(data):
    """Return the result of the drawing call in `data`, or `data` itself if it is no such call."""
    if data.startswith(LAZY_IMAGE_PREFIX):
        return pickle.loads(data.removeprefix(LAZY_IMAGE_PREFIX))()
    return data


def find_components(message, kind):
    components = [component.to_dict() for component in message.components]
    return [part for part in walk_components(components) if part["type"] == kind]


def get_text(message):
    """Return the text of `message`, with each command mention written like `/rain start`."""
    content = message.content or "\n".join(
        part["content"] for part in find_components(message, TEXT)
    )
    return re.sub(r"<(/rain \w+):\d+>", r"`\1`", content)


def get_buttons(message):
    return {button["label"]: button for button in find_components(message, BUTTON)}


def resolve_label(message, label):
    """Return `label`, with the move suggestion prefix if its button currently has one."""
    return f"👉 {label}" if f"👉 {label}" in get_buttons(message) else label


def get_select_options(message):
    return [option for select in find_components(message, SELECT) for option in select["options"]]


def get_alt_text(message):
    if message.content:
        return message.attachments[0].description
    [gallery] = find_components(message, GALLERY)
    return gallery["items"][0]["description"]


def is_game_over_message(message):
    ids = [button.get("custom_id", "") for button in find_components(message, BUTTON)]
    return any(id_.startswith(("rain:again:", "rain:ending-more:")) for id_ in ids)


def with_forced_blossoms(game):
    while bloom := game.forced_bloom:
        game = game.play(bloom)
    return game


class SimcordDriver:
    def __init__(self, database):
        self.database = database
        self.rng = Random(1)
        self.members = {}
        self.next_order = None
        self.expects_tracebacks = False

    def create_bot(self):
        return GentleRainBot(
            self.database, lambda: self.env.now(), shuffler=self._take_tile_order, ticks=False
        )

    def _take_tile_order(self):
        order, self.next_order = self.next_order or shuffle_deck(self.rng), None
        return order

    async def create_guild(self):
        env = self.env
        report_last_public_message(env)
        self.guild = env.create_guild()
        self.channel = self.guild.create_text_channel("lake")
        self.willow, self.reed, self.fern = map(self.add_member, ("Willow", "Reed", "Fern"))
        await env.settle()
        await self.run_due_jobs()

    async def run_due_jobs(self):
        """Run the scheduler's jobs that are due."""
        await asyncio.gather(*self.bot.scheduler.start_due_jobs())
        await self.env.settle()

    def add_member(self, name, nick=None, **permissions):
        roles = []
        if permissions:
            roles = [self.guild.create_role(name, permissions=discord.Permissions(**permissions))]
        member = self.guild.add_member(self.env.create_user(name), roles=roles, nick=nick)
        self.members[member.id] = member
        return member

    @property
    def bot(self):
        return self.env.bot

    def get_cog_module(self, cog_name):
        """Return the module of a loaded Cog, for patching. Each bot imports its extensions anew."""
        return sys.modules[self.bot.cogs[cog_name].__module__]

    async def restart_bot(self):
        await self.bot.stop_services(grace=0)
        await self.env.restart_bot(self.create_bot())
        await self.run_due_jobs()

    def make_invoker(self, member):
        return Invoker(member.id, member.name, ChannelRef(self.guild.id, self.channel.id))

    async def get_session(self):
        """Return the channel's open session."""
        return await self.bot.session_service.get_open_session(
            Invoker(1, "", ChannelRef(self.guild.id, self.channel.id))
        )

    async def get_latest_session(self, invoker):
        return max(
            await self.bot.session_finder.find_candidate_sessions(invoker),
            key=lambda session: session.id,
        )

    def get_public_messages(self):
        return [m for m in self.channel.history() if not m.flags.ephemeral]

    @property
    def game_messages(self):
        return [m for m in self.get_public_messages() if get_buttons(m)]

    @property
    def game_message(self):
        """The newest public message that has buttons."""
        return self.game_messages[-1]

    def get_ephemeral_messages(self, member):
        return [m for m in self.channel.history(viewer=member) if m.flags.ephemeral]

    def get_last_ephemeral(self, member):
        return self.get_ephemeral_messages(member)[-1]

    def download_attachment(self, attachment):
        return draw_lazy_image(self.env.backend.cdn.get(attachment.url))

    def get_sent_messages(self):
        """Return the payload of every message sent or edited so far, initial responses included."""
        bodies = [r.json for r in self.env.http_requests if isinstance(r.json, dict)]
        payloads = [body.get("data") or body for body in bodies]
        return [payload for payload in payloads if "components" in payload]

    def get_pings(self):
        """Return the user ids pinged by each new message so far."""
        return [
            [int(user) for user in request.json["allowed_mentions"].get("users", [])]
            for request in self.env.http_requests
            if request.method == "POST"
            and "components" in (request.json or {})
            and request.json["allowed_mentions"].get("users")
            and not discord.MessageFlags._from_value(request.json.get("flags", 0)).silent
        ]

    async def invoke_command(self, name, member, /, **arguments):
        """Invoke `/rain command` as `member`. Return its ephemeral reply, or None if deleted."""
        known_ids = {m.id for m in self.get_ephemeral_messages(member)}
        assert (await member.slash(self.channel, f"rain {name}", **arguments)).acknowledged
        return next((m for m in self.get_ephemeral_messages(member) if m.id not in known_ids), None)

    async def click_button(self, label, member, message=None):
        """Click `label` on `message` (default: the game message). Return any ephemeral reply."""
        message = message or self.game_message
        label = resolve_label(message, label)
        return await self._wait_for_reply(member, member.click(message, label=label), message)

    async def click_more_item(self, label, member, message=None):
        """Click `label` in the More menu. Return the reply, or None if the menu is unchanged."""
        page = await self.click_button("More", member, message)
        reply = await self.click_button(label, member, page)
        return reply if reply and get_text(reply) != get_text(page) else None

    async def select_option(self, label, member, message):
        [(menu, value)] = [
            (menu["custom_id"], option["value"])
            for menu in find_components(message, SELECT)
            for option in menu["options"]
            if option["label"].startswith(label)
        ]
        return await self._wait_for_reply(
            member, member.select(message, [value], custom_id=menu), message
        )

    async def select_channel_or_role(self, channel_or_role, member, message):
        """Select `channel_or_role` in the only channel or role select of `message`."""
        [select_menu] = find_components(message, CHANNEL_SELECT) + find_components(
            message, ROLE_SELECT
        )
        pending_interaction = member.select(
            message, [channel_or_role], custom_id=select_menu["custom_id"]
        )
        return await self._wait_for_reply(member, pending_interaction, message)

    async def _wait_for_reply(self, member, pending_interaction, source_message):
        """Return the newest ephemeral reply, or else `source_message` if it is ephemeral."""
        known_ids = {m.id for m in self.get_ephemeral_messages(member)} - {source_message.id}
        assert (await pending_interaction).acknowledged
        return next(
            (m for m in reversed(self.get_ephemeral_messages(member)) if m.id not in known_ids),
            None,
        )

    async def click_stale_button(self, label, member, message):
        """Click `label` as a client that still shows an outdated version of `message`."""
        stored = self.env.backend.get_message(self.channel.id, message.id)
        current, stored.components = stored.components, [c.to_dict() for c in message.components]

        def restore_components(event, payload):
            if event == "INTERACTION_CREATE":
                stored.components = payload["message"]["components"] = current

        self.env.backend.subscribers.insert(0, restore_components)
        try:
            return await self.click_button(label, member, message)
        finally:
            self.env.backend.subscribers.remove(restore_components)

    async def click_custom_id(self, custom_id, member):
        """Click a button with `custom_id`, placed on an ephemeral message."""
        page = await self.invoke_command("preferences", member)
        button = {"type": 2, "style": 2, "label": "Old", "custom_id": custom_id}
        stored = self.env.backend.get_message(self.channel.id, page.id)
        stored.components = [{"type": 1, "components": [button]}]
        return await self.click_button("Old", member, self.get_last_ephemeral(member))

    async def start_game(self, *players, case=None, **arguments):
        self.next_order = case and load_case_game(case).order
        await self.invoke_command("start", players[0], **arguments)
        for member in players[1:]:
            await self.click_button("Join", member)

    async def play_move(self, member=None, move=None, t=None):
        """Click `move` as `member`. By default, the current player clicks a greedy move."""
        session = await self.get_session()
        if member is None:
            user_id = session.players[session.turn_order.current_player_id].user_id
            member = self.members[user_id]
        move = move or create_greedy_player(self.rng)(session.game)
        choice = get_move_choice(session.game, move)
        label = format_choice_label(t or get_localizer("en"), choice)
        if resolve_label(self.game_message, label) not in get_buttons(self.game_message):
            return await self.select_option(label, member, self.game_message)
        return await self.click_button(label, member)

    async def click_case_moves(self, case):
        """Click every move of the rule case `case`, except forced blossoms."""
        moves, game_id = load_case_game(case).moves, (await self.get_session()).id
        while (
            move_count := len((await self.bot.session_finder.get_session(game_id)).moved_by)
        ) < len(moves):
            assert await self.play_move(move=moves[move_count]) is None

    async def play_case_moves(self, case, move_count=None):
        """Play the moves of the rule case `case`. Only the last move is clicked."""
        moves = load_case_game(case).moves[:move_count]
        await self._play_moves_until(
            lambda game: moves[len(game.moves)], lambda game: len(game.moves) >= len(moves)
        )

    async def play_game(self, case, *players, **arguments):
        await self.start_game(*players, case=case, **arguments)
        await self.play_case_moves(case)

    async def finish_game(self, t=None):
        """Play greedily to the end. Only the last move is clicked."""
        await self._play_moves_until(create_greedy_player(self.rng), lambda game: game.over, t)

    async def _play_moves_until(self, choose, is_done, t=None):
        session = await self.get_session()
        if is_done(session.game):
            return
        while not is_done(with_forced_blossoms(session.game.play(move := choose(session.game)))):
            invoker = Invoker(
                session.current_player.user_id, session.current_player.name, session.channel_ref
            )
            choice = get_move_choice(session.game, move)
            session = await self.bot.session_service.play_move(
                invoker, session.ref, choice, Confirmed.KEEP_PLAYING
            )
        sync_request = UpdateRequest(
            Update.SYNC, ChannelMessenger(self.bot.sender, session.channel_ref)
        )
        await self.bot.updater.update_message(session, sync_request)
        assert await self.play_move(move=move, t=t) is None
