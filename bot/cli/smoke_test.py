"""`doctor --channel`: makes a game's Discord calls with the bot's code and a temporary database."""

import asyncio
import os
import secrets
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import discord

from bot.bot import GentleRainBot
from bot.cli import login
from bot.cli.report import REPORT_BUG_REMEDY, SmokeTestReport, require_condition
from bot.cogs.game.message import build_open_game_message
from bot.cogs.game.threads import ThreadsCog
from bot.cogs.maintenance import MaintenanceCog
from bot.config import BotConfig
from bot.exits import CommandError
from bot.interactions.permissions import format_permission_names
from bot.interactions.router import SMOKE_TEST_PREFIX
from bot.locales.catalogues import ENGLISH, get_localizer
from bot.messaging.calls import call_discord
from bot.messaging.channel import THREAD_PERMISSIONS, ChannelMessenger
from bot.messaging.message_spec import (
    Button,
    ImageAttachment,
    MessageSpec,
    PlainMessageSpec,
    split_rows,
)
from bot.messaging.plan import UpdatePlan
from bot.messaging.responder import InteractionResponder
from gentle_rain.database.connection import Database
from gentle_rain.game.tiles import Lily
from gentle_rain.participants import ChannelRef, Invoker
from gentle_rain.sessions.kinds import StartRequest

GATEWAY_SECONDS, CLICK_SECONDS = 30, 60
LIMIT_HEADERS = "Limit", "Remaining", "Reset-After", "Bucket"
NOTICE, NAME = "This is a test of the bot, and will be deleted.", "The doctor"


class SmokeTestBot(GentleRainBot):
    """The client for the smoke test, which loads no extensions.

    It ignores interactions, because the real bot may be running with the same token and answering
    them.
    """

    async def setup_hook(self) -> None:
        """Load no extension, and register no command."""

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        """Ignore a component interaction."""

    async def _on_unknown_command(
        self, interaction: discord.Interaction, error: discord.app_commands.AppCommandError
    ) -> None:
        """Ignore a slash command."""


async def run_smoke_test(config: BotConfig, channel_id: int) -> int:
    """Run the smoke test in `channel_id`, delete its messages, and return the exit code.

    The client handles no commands, so a running bot is unaffected.
    """
    report, clock = SmokeTestReport(), discord.utils.utcnow
    token, network = config.require_token(), login.NetworkConfig(config)
    with TemporaryDirectory() as directory, login.translate_login_errors():
        async with (
            Database.open(Path(directory, "rehearsal.db")) as database,
            SmokeTestBot(database, clock, ticks=False) as bot,
        ):
            await login.login_client(bot, token, network, report.record_response)
            smoke_test = SmokeTest(bot, report)
            try:
                await smoke_test.run(channel_id)
            finally:
                for message_id, channel in smoke_test.posted.items():  # after Ctrl+C, say
                    with report.check_step(f"leftover message {message_id}", "deleted"):
                        bot.sender.denied.clear()  # or no call would be made
                        await ChannelMessenger(bot.sender, channel.channel_ref).delete_message(
                            message_id
                        )
                await bot.stop_services(grace=0)
    return report.exit_code


class SmokeTest:
    """The smoke test's steps. `posted` holds the messages that still need deleting, by id."""

    def __init__(self, bot: GentleRainBot, report: SmokeTestReport) -> None:
        self._bot, self._report = bot, report
        self.posted: dict[int, ChannelMessenger] = {}

    async def run(self, channel_id: int) -> None:
        """Run the steps in `channel_id`. Stop early if the first game message can't be posted."""
        bot, report, check_step = self._bot, self._report, self._report.check_step
        with check_step("gateway", "connected"):
            self._connection = asyncio.create_task(bot.connect())
            ready = asyncio.create_task(bot.wait_until_ready())
            await asyncio.wait([ready], timeout=GATEWAY_SECONDS)
            require_condition(
                ready.done(),
                "the connection timed out",
                "allow WebSockets to *.discord.gg, port 443",
            )
        if report.passed:
            with check_step("permissions", "the bot may post lakes in the channel"):
                discord_channel = await call_discord(partial(bot.fetch_channel, channel_id))
                if not isinstance(
                    discord_channel, discord.TextChannel | discord.VoiceChannel | discord.Thread
                ):
                    raise CommandError("--channel must be the id of a server's text channel")
                parent_id = (
                    discord_channel.parent_id
                    if isinstance(discord_channel, discord.Thread)
                    else None
                )
                messenger = ChannelMessenger(
                    bot.sender,
                    ChannelRef(discord_channel.guild.id, discord_channel.id, parent_id=parent_id),
                )
                _require_permissions(messenger, messenger.missing_permissions)
        if report.passed:
            with check_step("lake", "posted, with its picture and buttons"):
                game_message, nonce = (
                    await self._build_game_message(messenger),
                    secrets.token_hex(10),
                )
                message_id = await self._post_message(messenger, game_message, nonce)
        if not report.passed:
            print("--    remaining steps: skipped; fix the failure above first")
            return
        rate_limit_headers = {
            name: report.headers.get(f"X-RateLimit-{name}") for name in LIMIT_HEADERS
        }
        with check_step(
            "rate limits",
            "{Limit} posts at once, reset in {Reset-After} s".format_map(rate_limit_headers),
        ):
            require_condition(
                all(rate_limit_headers.values()),
                f"the X-RateLimit headers of a post were {rate_limit_headers}",
            )
        with check_step("nonce", "a repeated post created no duplicate message"):
            require_condition(
                await self._post_message(messenger, game_message, nonce) == message_id,
                "a repeated nonce created a duplicate message",
            )
        with check_step("picture", "replaced by an edit"):
            await self._edit_message(messenger, message_id)
        with check_step("words", "edited alone, and the picture stayed"):
            await self._edit_message(messenger, message_id, keep_picture=True)
        with check_step("emoji", "the application has its lilies"):
            await MaintenanceCog(bot).load_emoji()
            require_condition(len(bot.sender.emoji) == len(Lily), "a lily emoji upload failed")
            report.clear_errors()  # a bot at its first start may have uploaded one first
        lilies = split_rows([Button(lily, SMOKE_TEST_PREFIX + lily, emoji=lily) for lily in Lily])
        page: MessageSpec = [
            NOTICE,
            *(block for block in game_message if isinstance(block, ImageAttachment)),
            *lilies,
        ]
        with check_step("card", "posted as Components V2, with a picture and the lilies"):
            await self._post_message(messenger, page)
        if isinstance(discord_channel, discord.TextChannel):
            with check_step(
                "thread", "made, posted in, closed, and left for a moderator to delete"
            ):
                await self._check_thread(messenger, discord_channel, game_message)
        else:
            print("--    thread: not checked, because only a text channel has threads")
        with check_step("delete", "the messages above are gone"):
            await self._delete_messages(messenger)
        if os.isatty(0):
            await self._check_click(messenger, game_message, page)
        else:
            print("--    taps: not checked; on a terminal, you are asked to tap a button")

    async def _check_thread(
        self, messenger: ChannelMessenger, parent: discord.TextChannel, game_message: MessageSpec
    ) -> None:
        _require_permissions(messenger, THREAD_PERMISSIONS & ~messenger.permissions)
        thread_id = await ThreadsCog(self._bot).make_thread(
            messenger, parent, PlainMessageSpec([NOTICE]), get_localizer(ENGLISH), NAME
        )
        if thread_id is None:
            raise CommandError(f"no thread was created; {REPORT_BUG_REMEDY}")
        self.posted[thread_id] = messenger
        thread = await call_discord(partial(self._bot.fetch_channel, thread_id))
        assert isinstance(thread, discord.Thread)
        thread_messenger = ChannelMessenger(
            self._bot.sender,
            replace(messenger.channel_ref, channel_id=thread_id, parent_id=parent.id),
        )
        try:
            await self._post_message(thread_messenger, game_message)
            await self._delete_messages(
                thread_messenger
            )  # first, because a closed thread can't be changed
        finally:
            thread = await call_discord(partial(thread.edit, archived=True))
        require_condition(thread.archived, "the thread was not archived")

    async def _check_click(
        self, messenger: ChannelMessenger, game_message: MessageSpec, page: MessageSpec
    ) -> None:
        report, check_step = self._report, self._report.check_step
        button = Button("Tap to test", SMOKE_TEST_PREFIX + secrets.token_hex(10))
        with check_step(
            "button", f'posted. Tap "{button.label}" in the channel within {CLICK_SECONDS} s'
        ):
            button_id = await self._post_message(messenger, PlainMessageSpec([NOTICE, [button]]))
        try:
            click = report.passed and await self._bot.wait_for(
                "interaction",
                check=lambda click: dict(click.data or {}).get("custom_id") == button.custom_id,
                timeout=CLICK_SECONDS,
            )
        except TimeoutError:
            click = False
        if not click:
            print("--    taps: not checked, because no click arrived; run this again, and click")
            return
        responder = InteractionResponder(click, self._bot.sender)
        clicked = ChannelMessenger(self._bot.sender, messenger.channel_ref, responder)
        with check_step("tap", "heard, and answered with a picture in the initial response"):
            await self._edit_message(clicked, button_id)
            require_condition(
                click.response.type is discord.InteractionResponseType.message_update,
                "the response was deferred",
                "run this again, and check the machine's load and uplink if it repeats",
            )
        if not report.passed:
            return
        with check_step("tap's reply", "sent in private with a picture, and deleted"):
            reply = await responder.send_reply(page)
            await reply.delete_message()
            report.verify_message(page, private=True)
        with check_step(
            "tap's edit", "gave the message a new picture, which stayed when its words changed"
        ):
            await self._edit_message(clicked, button_id)
            await self._edit_message(clicked, button_id, keep_picture=True)
        with check_step("tap's follow-up", "a lake was posted and edited"):
            token, message = await responder.post_public(game_message, {"silent": True})
            self.posted[message.id], clicked.tokens[message.id] = clicked, token
            report.verify_message(game_message)
            await self._edit_message(clicked, message.id)
        with check_step("tap's delete", "its messages are gone"):
            self.posted[button_id] = clicked
            await self._delete_messages(clicked)

    async def _build_game_message(self, messenger: ChannelMessenger) -> PlainMessageSpec:
        """Start a game in the temporary database, and return the contents of its Discord message.

        Every custom id gets `SMOKE_TEST_PREFIX`. Without the prefix, a click would reach a real
        game that has the same id.
        """
        channel_ref = replace(
            messenger.channel_ref, channel_id=secrets.randbits(60)
        )  # a channel holds one game
        session = (
            await self._bot.start_service.start_session(
                Invoker(1, NAME, channel_ref), StartRequest()
            )
        ).session
        spec = PlainMessageSpec(
            [
                NOTICE,
                *build_open_game_message(
                    get_localizer(ENGLISH), session, UpdatePlan(), self._bot.clock()
                ),
            ]
        )
        for index, row in enumerate(spec):
            if isinstance(row, list):
                spec[index] = [
                    replace(button, custom_id=SMOKE_TEST_PREFIX + button.custom_id)
                    for button in row
                ]
        return spec

    async def _post_message(
        self, channel: ChannelMessenger, spec: MessageSpec, nonce: str | None = None
    ) -> int:
        sent = await channel.post_message(spec, nonce=nonce)
        self.posted[sent.message_id] = channel
        self._report.verify_message(spec)
        return sent.message_id

    async def _edit_message(
        self, channel: ChannelMessenger, message_id: int, *, keep_picture: bool = False
    ) -> None:
        spec = PlainMessageSpec(
            [f"Edit {secrets.token_hex(2)}", *await self._build_game_message(channel)]
        )
        previous_ids = {attachment["id"] for attachment in self._report.message["attachments"]}
        await channel.edit_message(message_id, spec, keep_picture=keep_picture)
        self._report.verify_message(spec)
        [picture] = self._report.message["attachments"]
        require_condition(
            keep_picture or picture["id"] not in previous_ids, "the edit kept the old attachment"
        )

    async def _delete_messages(self, channel: ChannelMessenger) -> None:
        require_condition(
            channel.permissions.view_channel,
            "the bot has lost access to the channel",
            "allow it View Channel",
        )
        for message_id in [
            posted_id for posted_id, messenger in self.posted.items() if messenger is channel
        ]:
            await channel.delete_message(message_id)
            del self.posted[message_id]


def _require_permissions(messenger: ChannelMessenger, missing: discord.Permissions) -> None:
    names = format_permission_names(
        get_localizer(ENGLISH), missing, in_thread=messenger.channel_ref.parent_id is not None
    )
    remedy = "allow that under Edit Channel, Permissions"
    require_condition(not missing.value, f"the bot lacks {names.replace('**', '')}", remedy)
