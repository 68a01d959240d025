"""Tests that the fake enforces Discord's rules, as observed by a real discord.py client."""

import asyncio
import io
import json
import zlib
from contextlib import contextmanager
from dataclasses import replace

import aiohttp
import discord
import pytest
from discord import AllowedMentions, app_commands, ui
from yarl import URL

from tests.limits import find_command_violations, find_message_violations
from tests.process.fake.api import FakeDiscord
from tests.process.fake.buckets import DISCORD_ROUTE_LIMITS
from tests.process.fake.channels import DEADLINE, NONCE_SECONDS
from tests.process.fake.gateway import HEARTBEAT
from tests.process.fake.options import User
from tests.process.fake.payloads import BOT_ID, TOKEN, UNKNOWN, VOICE

ANN, BEN, CAT = 101, 102, 103
PUBLIC = discord.ChannelType.public_thread


class ClientHarness:
    def __init__(self, fake, client):
        self.fake, self.client = fake, client
        self.guild = fake.guilds[fake.add_guild(locale="de")]
        self.channel = fake.add_channel(self.guild.id)

    def get_messageable(self, channel=None):
        return self.client.get_partial_messageable((channel or self.channel).id)

    async def receive_interaction(self, pending_interaction):
        interaction = self.client.wait_for("interaction", timeout=30)
        return await pending_interaction, await interaction

    async def command(self, channel=None, /, **options):
        return await self.receive_interaction(
            self.fake.invoke_command(channel or self.channel, ANN, "start", **options)
        )

    async def flush_events(self):
        await self.command()


@pytest.fixture
async def client_harness(monkeypatch):
    async with FakeDiscord.start_server() as fake:
        gateway = URL(f"ws://127.0.0.1:{fake.port}/gateway")
        monkeypatch.setattr(discord.http.Route, "BASE", f"http://127.0.0.1:{fake.port}/api")
        monkeypatch.setattr(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", gateway)
        intents = discord.Intents(guilds=True)
        async with discord.Client(intents=intents, guild_ready_timeout=0.02) as client:
            client_harness = ClientHarness(fake, client)
            await client.login(TOKEN)
            connect_task = asyncio.create_task(client.connect())
            await asyncio.wait_for(client.wait_until_ready(), 30)
            yield client_harness
        await connect_task


@contextmanager
def expect_api_error(code):
    with pytest.raises(discord.HTTPException) as exc_info:
        yield
    assert exc_info.value.code == code


def make_file(size=10):
    return discord.File(io.BytesIO(b"x" * size), "lake.jpg", description="A lake")


def make_layout_view(text):
    return ui.LayoutView().add_item(ui.TextDisplay(text))


def make_view(item):
    return ui.View().add_item(item)


async def test_edit_that_changes_message_kind_is_a_violation(client_harness):
    view = make_view(ui.Button(label="Join", custom_id="join"))
    sent = await client_harness.get_messageable().send("Hello", file=make_file(), view=view)
    await sent.edit(content="Rain", attachments=sent.attachments)
    [shown] = client_harness.channel.public_messages
    assert (shown.text, list(shown.buttons), shown.alt_text) == ("Rain", ["Join"], "A lake")
    with expect_api_error(50035):
        await sent.edit(content="x" * 2001)
    with expect_api_error(50035):
        await sent.edit(content=None, view=make_layout_view("Lake"), attachments=[])
    assert (shown.text, shown.v2, len(client_harness.fake.violations)) == ("Rain", False, 2)


async def test_only_new_non_silent_message_notifies_and_v2_has_no_content(client_harness):
    channel, send = client_harness.channel, client_harness.get_messageable().send
    mentionable_role, unmentionable_role = (
        client_harness.guild.add_role(),
        client_harness.guild.add_role(mentionable=False),
    )
    content = f"<@{ANN}> <@&{mentionable_role.id}> <@&{unmentionable_role.id}>"
    sent = await send(content, nonce="once")
    assert (await send(content, nonce="once")).id == sent.id
    await send(view=make_layout_view(f"<@{BEN}>"))
    await send(f"<@{CAT}>", silent=True)
    await sent.edit(
        content=f"<@{BEN}> <@{CAT}>", allowed_mentions=AllowedMentions(users=[User(CAT)])
    )
    assert (channel.pings, channel.role_pings) == ([ANN, BEN], [mentionable_role.id])
    assert [each.content for each in channel.notifications] == [content, ""]
    assert [message.mentions for message in channel.public_messages] == [[CAT], [BEN], [CAT]]


async def test_nonce_of_deleted_message_is_rejected_until_expiry(client_harness):
    await (await client_harness.get_messageable().send("Lake", nonce="once")).delete()
    with expect_api_error(10008):
        await client_harness.get_messageable().send("Lake", nonce="once")
    client_harness.fake.clock_offset += NONCE_SECONDS
    await client_harness.get_messageable().send("Lake", nonce="once")
    assert len(client_harness.channel.public_messages) == 1


async def test_edit_by_token_keeps_only_listed_attachments(client_harness):
    _, interaction = await client_harness.command()
    await interaction.response.send_message("Lake", file=make_file())
    files = (await interaction.original_response()).attachments
    assert (await interaction.edit_original_response(content="Rain", attachments=files)).attachments
    assert not (await interaction.edit_original_response(content="Sun")).attachments


async def test_gateway_compresses_stream_on_request(client_harness):
    url = f"ws://127.0.0.1:{client_harness.fake.port}/gateway?compress=zlib-stream"
    async with aiohttp.ClientSession() as session, session.ws_connect(url) as socket:
        await socket.send_json({"op": HEARTBEAT, "d": None})
        frames, stream = [await socket.receive_bytes() for _ in range(2)], zlib.decompressobj()
    assert [json.loads(stream.decompress(frame))["op"] for frame in frames] == [10, 11]


async def test_permissions_apply_to_bot_token_but_not_interaction_token(client_harness):
    channel = client_harness.channel
    channel.set_permissions(BOT_ID, attach_files=False)
    channel.set_permissions(ANN, manage_guild=True)
    with expect_api_error(50013):
        await client_harness.get_messageable().send(file=make_file())
    _, interaction = await client_harness.command()
    assert interaction.permissions.manage_guild and not interaction.app_permissions.attach_files
    cached = interaction.channel.permissions_for(interaction.guild.me)
    assert cached.send_messages and not cached.attach_files
    channel.set_permissions(BOT_ID, view_channel=False)
    with expect_api_error(50001):
        await client_harness.client.fetch_channel(channel.id)
    await interaction.response.send_message(file=make_file())
    assert channel.public_messages[0].files == {"lake.jpg": 10}
    channel.delete_channel()
    with expect_api_error(10003):
        await client_harness.get_messageable().send("Hello")


async def test_bot_removal_and_rejoin_emit_guild_events(client_harness):
    client_harness.guild.remove_bot()
    await client_harness.client.wait_for("guild_remove", timeout=30)
    with expect_api_error(50001):
        await client_harness.get_messageable().send("Hello")
    client_harness.guild.add_bot()
    await client_harness.client.wait_for("guild_join", timeout=30)
    await client_harness.client.get_channel(client_harness.channel.id).send("Hello")
    assert len(client_harness.channel.public_messages) == 1


async def test_user_install_allows_only_token_and_five_follow_ups(client_harness):
    fake = client_harness.fake
    for channel, context in (
        (fake.add_dm(ANN), "dm_channel"),
        (fake.add_dm(ANN, BEN), "private_channel"),
        (fake.add_dm(ANN, BEN, CAT), "private_channel"),
        (fake.add_channel(fake.add_guild(installed=False)), "guild"),
    ):
        _, interaction = await client_harness.command(channel)
        assert getattr(interaction.context, context) and interaction.is_user_integration()
        assert (interaction.user.id, interaction.channel_id) == (ANN, channel.id)
        await interaction.response.send_message("Lake")
        _, click = await client_harness.receive_interaction(
            fake.click_button(channel.public_messages[0], BEN, "join")
        )
        assert click.message.content == "Lake" and not click.is_user_integration()
        await click.response.defer()
        for _ in range(5):
            await click.followup.send("More")
        with expect_api_error(40094):
            await click.followup.send("More")
        if context == "dm_channel":
            await interaction.channel.send("The bot may write in its own DM")
            assert channel.public_messages[-1].user_id is None
            continue
        with expect_api_error(50001):
            await client_harness.get_messageable(channel).send("Hello")
        await click.delete_original_response()
        assert [message.orphaned for message in channel.public_messages] == [True] * 5

    _, interaction = await client_harness.command(fake.add_channel(fake.add_guild(bot=False)))
    assert interaction.is_guild_integration() and not client_harness.client.get_guild(
        interaction.guild_id
    )
    _, interaction = await client_harness.command(
        fake.add_channel(client_harness.guild.id, UNKNOWN)
    )
    assert interaction.channel_id is None


async def test_initial_response_with_file_returns_its_message_and_obeys_limits(client_harness):
    fake, channel = client_harness.fake, client_harness.channel
    await client_harness.get_messageable().send("Lake")
    [message] = channel.public_messages
    _, click = await client_harness.receive_interaction(fake.click_button(message, ANN, "go"))
    with expect_api_error(40005):
        await click.response.edit_message(attachments=[make_file(channel.size_limit + 1)])
    callback = await click.response.edit_message(content="Moved", attachments=[make_file()])
    assert (callback.resource.id, len(callback.resource.attachments)) == (message.id, 1)

    _, click = await client_harness.receive_interaction(fake.click_button(message, ANN, "go"))
    callback = await click.response.send_message("Page", file=make_file(), ephemeral=True)
    assert callback.resource.flags.ephemeral and callback.message_id != message.id
    await click.delete_original_response()  # the page, and no longer the clicked message
    assert list(channel.messages.values()) == [message]

    event, click = await client_harness.receive_interaction(fake.click_button(message, ANN, "go"))
    event.created_at -= DEADLINE
    with expect_api_error(10062):
        await click.response.edit_message(content="Late", attachments=[make_file()])
    assert message.content == "Moved"


async def test_ephemeral_message_is_editable_until_token_expires(client_harness):
    client_harness.channel.forces_ephemeral = True
    _, interaction = await client_harness.command()
    await interaction.response.defer()
    assert (await interaction.followup.send("Lake")).flags.ephemeral
    await interaction.followup.send("Done")
    first_message, second_message = client_harness.channel.get_ephemeral_messages(ANN)
    _, click = await client_harness.receive_interaction(
        client_harness.fake.click_button(second_message, ANN, "go")
    )
    assert click.message.flags.ephemeral
    await click.response.defer()
    await click.delete_original_response()
    first_message.dismiss_message()
    await interaction.edit_original_response(content="Unseen")
    assert client_harness.channel.messages == {}
    client_harness.fake.clock_offset += 15 * 60
    with expect_api_error(50027):
        await interaction.edit_original_response(content="Late")


async def test_thread_creation_requires_permission_capacity_and_text_channel(client_harness):
    fake, channel = client_harness.fake, client_harness.channel
    cached = client_harness.client.get_channel(channel.id)
    invitation = await cached.send("Come")
    thread = await invitation.create_thread(name="Lake")
    with expect_api_error(160004):
        await invitation.create_thread(name="Lake")
    await cached.create_thread(name="Another", type=PUBLIC)
    client_harness.guild.thread_limit = 2
    with expect_api_error(160006):
        await cached.create_thread(name="Too many", type=PUBLIC)
    for other in (thread, fake.add_channel(client_harness.guild.id, VOICE)):
        with expect_api_error(50024):
            await client_harness.client.http.start_thread_without_message(
                other.id, name="Lake", auto_archive_duration=60, type=PUBLIC.value
            )
    await client_harness.flush_events()
    sent = await client_harness.client.get_channel(invitation.id).send(f"<@{BEN}>")
    shown = channel.threads[0]
    assert shown.members == {BEN}
    shown.set_archived()
    with expect_api_error(50083):
        await sent.edit(content="Later")
    await thread.send("Awake")
    assert not shown.archived
    shown.set_archived(locked=True)
    with expect_api_error(160005):
        await thread.send("Hello")
    channel.set_permissions(BOT_ID, create_public_threads=False, send_messages_in_threads=False)
    with expect_api_error(50013):
        await cached.create_thread(name="Lake", type=PUBLIC)
    with expect_api_error(50013):
        await client_harness.get_messageable(channel.threads[1]).send("Hello")


async def test_private_thread_dispatches_commands_but_rejects_sends_until_bot_is_added(
    client_harness,
):
    thread = client_harness.fake.add_thread(client_harness.channel, private=True)
    _, interaction = await client_harness.command(thread)
    with expect_api_error(50001):
        await interaction.channel.send("Hello")
    thread.add_bot()
    await interaction.channel.send("Hello")
    assert len(thread.public_messages) == 1


async def test_options_selects_nicknames_and_locales_are_typed(client_harness):
    fake, role = client_harness.fake, client_harness.guild.add_role(mentionable=False)
    fake.locales[ANN], client_harness.guild.nicknames[BEN] = "ja", "Benny"
    _, interaction = await client_harness.command(
        on=True, hour=9, channel=client_harness.channel, role=role, who=User(BEN)
    )
    [subcommand] = interaction.data["options"]
    namespace = app_commands.Namespace(
        interaction, interaction.data["resolved"], subcommand["options"]
    )
    assert (namespace.on, namespace.hour, namespace.channel.id) == (
        True,
        9,
        client_harness.channel.id,
    )
    assert (namespace.role.mentionable, namespace.who.display_name) == (False, "Benny")
    assert (interaction.locale.value, interaction.guild_locale.value) == ("ja", "de")

    select = ui.Select(custom_id="size", options=[discord.SelectOption(label="2")])
    await interaction.response.send_message(view=make_view(select))
    _, selection = await client_harness.receive_interaction(
        fake.select_values(client_harness.channel.public_messages[0], ANN, "size", "2")
    )
    assert selection.data["values"] == ["2"]

    event, autocomplete = await client_harness.receive_interaction(
        fake.request_autocomplete(client_harness.channel, ANN, "settings", zone="Os")
    )
    choice = app_commands.Choice(name="Oslo", value="Oslo")
    with expect_api_error(50035):
        await autocomplete.response.autocomplete([choice] * 26)
    await autocomplete.response.autocomplete([choice])
    assert event.choices == [choice.to_dict()]


async def test_uploads_share_bandwidth_and_cancelled_upload_has_no_effect(client_harness):
    fake = client_harness.fake
    fake.uplink = 8_000_000
    other = fake.add_channel(client_harness.guild.id)
    large_upload = asyncio.create_task(
        client_harness.get_messageable(other).send(file=make_file(9_000_000))
    )
    while fake.uploaded_bytes < 1000:
        await asyncio.sleep(0.01)
    before = fake.uploaded_bytes
    await client_harness.get_messageable().send(file=make_file(50_000))
    assert fake.uploaded_bytes - before >= 100_000, "the other had an equal share meanwhile"
    large_upload.cancel()
    await asyncio.sleep(0.1)
    await client_harness.get_messageable().send("Hello")
    before = fake.uploaded_bytes
    await client_harness.get_messageable().send(file=make_file(50_000))
    assert 50_000 < fake.uploaded_bytes - before < 52_000
    assert other.public_messages == []


async def test_global_rate_limit_applies_only_to_bot_token(client_harness):
    _, interaction = await client_harness.command()
    client_harness.fake.global_limit = 1
    await client_harness.get_messageable().send("First")
    await interaction.response.send_message("By token")
    assert client_harness.fake.rate_limited == 0
    await client_harness.get_messageable().send("Second")
    assert client_harness.fake.rate_limited >= 1
    assert len(client_harness.channel.public_messages) == 3


async def test_command_sync_keeps_ids_and_entry_point_and_checks_install_types(client_harness):
    fake, rain_command = client_harness.fake, {"name": "rain", "description": "Play", "type": 1}

    async def sync_commands(*commands):
        return await client_harness.client.http.bulk_upsert_global_commands(BOT_ID, list(commands))

    assert await sync_commands(rain_command) == await sync_commands(rain_command)
    fake.user_installs = False
    assert (await client_harness.client.application_info()).user_integration_config is None
    with expect_api_error(50035):
        await sync_commands({**rain_command, "integration_types": [0, 1]})
    fake.add_entry_point()
    with expect_api_error(50240):
        await sync_commands(rain_command)
    assert len(await sync_commands(rain_command, fake.commands[-1])) == 2
    assert fake.logins == 1


def test_limits_count_action_rows_and_longest_localizations():
    rows = [{"type": 1, "components": [{"type": 2, "custom_id": str(n)}]} for n in range(6)]
    assert find_message_violations({"components": rows[:5]}) == []
    assert find_message_violations({"components": rows}) == ["5 action rows"]

    def build_command(subcommands, german):
        descriptions = {"description": "x", "description_localizations": {"de": german}}
        options = [{"name": f"o{n}", **descriptions} for n in range(3)]
        inner = [{"name": f"s{n}", **descriptions, "options": options} for n in range(subcommands)]
        return {"name": "rain", "description": "x", "options": inner}

    assert find_command_violations(build_command(25, "x" * 70)) == []
    assert find_command_violations(build_command(25, "x" * 80)) == ["rain: 8,000 characters in all"]
    assert find_command_violations(build_command(26, "x")) == ["rain: 25 subcommands or options"]
    assert "rain s0: a description of 1 to 100 characters" in find_command_violations(
        build_command(1, "x" * 101)
    )


async def test_route_limit_sends_headers_and_rejects_excess_call(client_harness):
    fake = client_harness.fake
    fake.route_limits = DISCORD_ROUTE_LIMITS | {
        "send": replace(DISCORD_ROUTE_LIMITS["send"], seconds=400)
    }

    async def send_message(channel):
        url = f"{discord.http.Route.BASE}/channels/{channel.id}/messages"
        async with session.post(url, json={"content": "Rain"}) as response:
            return response.status, response.headers["X-RateLimit-Remaining"], await response.json()

    async with aiohttp.ClientSession(headers={"Authorization": f"Bot {TOKEN}"}) as session:
        *allowed, (status, remaining, body) = [
            await send_message(client_harness.channel) for _ in range(6)
        ]
        assert [response[:2] for response in allowed] == [(200, left) for left in "43210"]
        assert (status, remaining, body["global"]) == (429, "0", False)
        assert 0 < body["retry_after"] < 401 and len(client_harness.channel.public_messages) == 5
        assert (await send_message(fake.add_channel(client_harness.guild.id)))[:2] == (200, "4")
        fake.clock_offset += 400
        assert (await send_message(client_harness.channel))[:2] == (200, "4")
