"""`doctor --channel` passes on a working Discord, and each fault fails the matching step."""

import asyncio
import os
import pty
from dataclasses import replace
from functools import partialmethod
from itertools import count

import discord
import pytest
from yarl import URL

from bot.cli import smoke_test
from bot.config import BotConfig
from bot.presentation import picture
from gentle_rain.game.tiles import Lily
from tests.process.fake import payloads
from tests.process.fake.buckets import DISCORD_ROUTE_LIMITS
from tests.process.fake.channels import Channel
from tests.process.fake.faults import ALWAYS, Fault
from tests.process.fake.ids import BOT_ID, new_id
from tests.process.fake.messages import Message
from tests.process.game_driver import GameDriver
from tests.process.host import wait_until

STEPS_WITHOUT_CLICK = [
    *("gateway", "permissions", "lake", "rate limits", "nonce", "picture", "words", "emoji"),
    *("card", "thread", "delete"),
]
CLICK_STEPS = ["button", "tap", "tap's reply", "tap's edit", "tap's follow-up", "tap's delete"]
HIGH_RATE_LIMITS = {name: replace(limit, calls=50) for name, limit in DISCORD_ROUTE_LIMITS.items()}
MEMBER = new_id()


def find_test_message(channel):
    return next((each for each in channel.public_messages if "Tap to test" in each.buttons), None)


async def click_test_button(fake, channel):
    message = find_test_message(channel)
    return await fake.click_button(message, MEMBER, message.buttons["Tap to test"]["custom_id"])


class SmokeTestHarness:
    """Runs the smoke test in this process, and clicks its button when prompted."""

    def __init__(self, host, monkeypatch, capsys):
        self.fake, self.patch, self._capsys = host.fake, monkeypatch.setattr, capsys
        self.channel = self.fake.add_channel(host.guild_id)
        self.fake.route_limits = HIGH_RATE_LIMITS
        self.fake.emojis += [{"id": str(new_id()), "name": f"lily_{lily}"} for lily in Lily]
        self.on_prompt = lambda: click_test_button(self.fake, self.channel)
        address, wait_for = f"127.0.0.1:{self.fake.port}", discord.Client.wait_for

        async def ask(client, *arguments, **options):
            click = wait_for(client, *arguments, **options)
            return (await asyncio.gather(click, self.on_prompt()))[0]

        self.patch(discord.Client, "wait_for", ask)
        self.patch(discord.http.Route, "BASE", f"http://{address}/api")
        self.patch(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", URL(f"ws://{address}"))
        self.patch(discord.http, "Ratelimit", discord.http.Ratelimit)  # the client replaces it
        fast_init = partialmethod(discord.Client.__init__, guild_ready_timeout=0.02)
        self.patch(discord.Client, "__init__", fast_init)
        self.patch(picture, "draw_lake", lambda *_, **__: b"a picture")
        self.patch(os, "isatty", lambda _: True)

    async def run_smoke_test(self):
        """Return the exit code, and each step's status and text by step name."""
        code = await smoke_test.run_smoke_test(
            BotConfig(DISCORD_TOKEN=payloads.TOKEN), self.channel.id
        )
        output = self._capsys.readouterr().out
        assert not any(secret in output for secret in (payloads.TOKEN, "-token", str(MEMBER)))
        lines = [(line[:6].strip(), *line[6:].split(": ", 1)) for line in output.splitlines()]
        return code, {name: (mark, text) for mark, name, text in lines}

    @property
    def remaining_messages(self):
        channels = self.channel.guild.channels.values()
        return [message for channel in channels for message in channel.messages.values()]

    def fail_call(self, call, after=0, **fault_options):
        self.fake.faults += [Fault(call, after), Fault(call, **fault_options)]

    def patch_requests(self, change):
        """Make the fake Discord apply `change` to each message body that it receives."""
        write = Message.apply_body
        self.patch(
            Message, "apply_body", lambda message, *sent: write(message, *change(message, *sent))
        )

    def patch_responses(self, change):
        message = payloads.serialize_message
        self.patch(payloads, "serialize_message", lambda shown: message(shown) | change(shown))


@pytest.fixture
def harness(host, monkeypatch, capsys):
    return SmokeTestHarness(host, monkeypatch, capsys)


async def test_smoke_test_passes_without_pings_and_leaves_only_archived_thread(harness):
    shown = []
    harness.patch(
        Channel, "on_message", lambda _, m: shown.append((m.silent, m.mentions, m.buttons))
    )
    code, lines = await harness.run_smoke_test()
    assert (code, list(lines)) == (0, STEPS_WITHOUT_CLICK + CLICK_STEPS)
    assert {mark for mark, _ in lines.values()} == {"ok"}
    assert harness.remaining_messages == [] and [
        thread.archived for thread in harness.channel.threads
    ] == [True]
    assert all(silent and not mentions for silent, mentions, _ in shown)
    ids = [button["custom_id"] for *_, buttons in shown for button in buttons.values()]
    assert ids and all(each.startswith("rain-doctor:") for each in ids), "none may reach a game"


def invalidate_gateway_sessions(harness):
    harness.fake.gateway.invalidates_sessions = True
    harness.patch(smoke_test, "GATEWAY_SECONDS", 0.05)


def ignore_nonces(harness):
    send = Channel.send_message
    harness.patch(
        Channel, "send_message", lambda to, body, *rest: send(to, body | {"nonce": None}, *rest)
    )


def keep_old_image_on_edit(harness):
    def change(message, body, uploads):
        if message.files and message.user_id is None:
            return {name: body[name] for name in body if name != "attachments"}, {}
        return body, uploads

    harness.patch_requests(change)


def drop_image_on_text_edit(harness, nth):
    edits = count(1)

    def change(message, body, uploads):
        drops = message.files and not uploads and next(edits) == nth
        return body | ({"attachments": []} if drops else {}), uploads

    harness.patch_requests(change)


def reject_emoji_upload(harness):
    harness.fake.emojis.pop()
    harness.fail_call("upload", code=30008)


def drop_components_v2_flag(harness):
    harness.patch_responses(lambda shown: {"flags": 0} if shown.v2 and not shown.ephemeral else {})


def ignore_thread_archive(harness):
    harness.patch(Channel, "set_archived", lambda *_, **__: None)


FAULT_CASES = [
    ("gateway", invalidate_gateway_sessions, "allow WebSockets"),
    (
        "permissions",
        lambda v: v.channel.set_permissions(BOT_ID, attach_files=False),
        "lacks Attach Files",
    ),
    (
        "permissions",
        lambda v: v.channel.set_permissions(BOT_ID, view_channel=False),
        "it View Channel",
    ),
    ("permissions", lambda v: v.channel.guild.remove_bot(), "with the invite link"),
    ("permissions", lambda v: v.channel.delete_channel(), "Copy Channel ID"),
    ("lake", lambda v: v.fail_call("send", code=50013), "'code': 50013"),  # a game goes on in words
    ("lake", lambda v: v.fail_call("send", status=503), "DiscordServerError 503"),
    ("lake", lambda v: v.patch_responses(lambda _: {"components": []}), "expected buttons"),
    ("lake", lambda v: v.patch_responses(lambda _: {"content": "other"}), "but got 'other'"),
    ("rate limits", lambda v: v.patch(v.fake, "route_limits", {}), "'Bucket': None"),
    ("nonce", ignore_nonces, "a duplicate message"),
    ("picture", keep_old_image_on_edit, "the edit kept the old attachment"),
    ("picture", lambda v: v.fail_call("edit by id", code=50035), "'code': 50035"),
    ("words", lambda v: drop_image_on_text_edit(v, 1), "expected pictures 1, but got 0"),
    ("emoji", reject_emoji_upload, "'code': 30008"),
    ("card", drop_components_v2_flag, "expected Components V2 True"),
    (
        "thread",
        lambda v: v.channel.set_permissions(BOT_ID, create_public_threads=False),
        "Create Public",
    ),
    ("thread", lambda v: v.patch(v.channel.guild, "thread_limit", 0), "Maximum number of active"),
    (
        "thread",
        lambda v: v.fail_call("thread", status=429, retry_after=200),
        "no thread was created",
    ),
    ("thread", ignore_thread_archive, "the thread was not archived"),
    ("delete", lambda v: v.fail_call("delete by id", after=1, code=50013), "'code': 50013"),
    ("button", lambda v: v.fail_call("send", after=5, code=50035), "'code': 50035"),
    ("tap", lambda v: v.fail_call("acknowledge", code=40060), "any other bot"),
    ("tap's reply", lambda v: v.fail_call("whisper", code=50035), "'code': 50035"),
    ("tap's edit", lambda v: drop_image_on_text_edit(v, 2), "expected pictures 1, but got 0"),
    (
        "tap's follow-up",
        lambda v: v.patch(v.channel, "forces_ephemeral", True),
        "expected ephemeral",
    ),
    ("tap's delete", lambda v: v.fail_call("delete", after=1, code=50027), "'code': 50027"),
]


@pytest.mark.parametrize(
    ("name", "inject_fault", "expected"), FAULT_CASES, ids=[f"{n}: {s}" for n, _, s in FAULT_CASES]
)
async def test_smoke_test_fault_fails_its_step_and_leaves_no_messages(
    harness, name, inject_fault, expected
):
    inject_fault(harness)
    code, lines = await harness.run_smoke_test()
    assert (code, [each for each in lines if lines[each][0] == "FAIL"]) == (1, [name]), lines
    assert expected in lines[name][1]
    assert harness.remaining_messages == []


async def test_smoke_test_reports_undeletable_message(harness):
    harness.fake.faults.append(Fault("delete by id", ALWAYS, code=50001))
    _, lines = await harness.run_smoke_test()
    failed = {name for name, (mark, _) in lines.items() if mark == "FAIL"}
    assert (
        harness.remaining_messages
        and {f"leftover message {each.id}" for each in harness.remaining_messages} <= failed
    )


async def test_smoke_test_tolerates_recoverable_dropped_request(harness):
    harness.fail_call("send", drop=True, takes_effect=True)
    harness.fail_call("edit by id", malformed_response=("application/json", b"{"))
    assert ((await harness.run_smoke_test())[0], harness.remaining_messages) == (0, [])


async def test_smoke_test_tolerates_concurrent_emoji_upload(harness):
    last, upload = harness.fake.emojis.pop(), Fault("upload", release_event=asyncio.Event())
    harness.fake.faults.append(upload)
    report = asyncio.create_task(harness.run_smoke_test())
    await wait_until(upload.triggered.is_set)
    harness.fake.emojis.append(last)
    upload.release_event.set()
    assert (await report)[0] == 0


async def test_smoke_test_skips_click_steps_without_terminal(harness):
    harness.patch(os, "isatty", lambda _: False)
    code, lines = await harness.run_smoke_test()
    assert (code, list(lines), lines["taps"][0]) == (0, [*STEPS_WITHOUT_CLICK, "taps"], "--")


async def test_smoke_test_ignores_click_on_other_button(harness):
    harness.patch(smoke_test, "CLICK_SECONDS", 0.1)
    harness.on_prompt = lambda: harness.fake.click_button(
        find_test_message(harness.channel), MEMBER, "rain:help:0"
    )
    code, lines = await harness.run_smoke_test()
    assert (code, lines["taps"][0], harness.remaining_messages) == (0, "--", [])
    assert harness.fake.calls["acknowledge"] == 0


async def test_smoke_test_removes_button_on_interrupt(harness):
    async def interrupt():
        running.cancel()

    harness.on_prompt = interrupt
    with pytest.raises(asyncio.CancelledError):
        await (running := asyncio.create_task(harness.run_smoke_test()))
    assert harness.remaining_messages == []


async def test_smoke_test_in_thread_skips_only_thread_creation(harness):
    harness.channel = harness.fake.add_thread(harness.channel)
    code, lines = await harness.run_smoke_test()
    assert (code, [name for name in lines if lines[name][0] != "ok"]) == (0, ["thread"])


async def test_smoke_test_and_running_bot_handle_only_their_own_clicks(host):
    host.fake.route_limits = HIGH_RATE_LIMITS
    bot = await host.start_bot()
    driver = await GameDriver.create_with_game(host)
    await wait_until(lambda: bot.find_log_lines("emoji loaded"))
    keyboard, terminal = pty.openpty()
    doctor = await host.launch_process(
        "doctor", "--channel", str(driver.channel.id), stdin=terminal
    )
    await wait_until(lambda: doctor.find_log_lines("Tap to test") or not doctor.running)
    await driver.run_interaction(driver.invoke_command("help"))
    await driver.assert_playable()
    games = host.query_database("SELECT * FROM games")
    click = await click_test_button(host.fake, driver.channel)
    assert await doctor.wait_for_exit() == 0, doctor.lines
    assert len(doctor.find_log_lines("ok    ")) == 7 + len(STEPS_WITHOUT_CLICK + CLICK_STEPS)
    assert not bot.find_log_lines(f"interaction={click.id}") and not host.fake.error_counts
    assert len(games) == 1 and host.query_database("SELECT * FROM games") == games
    assert driver.channel.public_messages == driver.game_messages
    await driver.assert_playable()
    os.close(keyboard)
    os.close(terminal)
