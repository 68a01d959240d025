"""The behaviour of unpatched discord.py that each patch in `bot.compat` corrects.

If a test here fails after an upgrade, delete the test and the patch that its docstring names.
The tests of the bot as a process check that the patches work.
"""

import asyncio
import gc
import io
import json
import weakref
from contextlib import asynccontextmanager, suppress

import aiohttp
import discord
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from discord import app_commands
from discord.gateway import DiscordClientWebSocketResponse, DiscordWebSocket, ReconnectWebSocket
from discord.http import Route
from yarl import URL

from bot import compat

TIMEOUT_SECONDS = 20
USER = {"id": "1", "username": "bot", "discriminator": "0", "avatar": None}
APPLICATION = {
    "id": "1",
    "name": "bot",
    "description": "",
    "icon": None,
    "bot_public": True,
    "bot_require_code_grant": False,
    "owner": USER,
    "verify_key": "",
}
HELLO = {"op": 10, "d": {"heartbeat_interval": 600_000}}
RESUME_OPCODE = 6


def build_response(body, status=200, headers=()):
    headers = {"Content-Type": "application/json", "Via": "1.1 proxy", **dict(headers)}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def build_global_limit_response(seconds):
    body = {"retry_after": seconds, "global": True}
    return build_response(body, 429, {"X-RateLimit-Global": "true"})


def build_bucket_response(remaining, reset_after):
    values = {"Limit": 5, "Remaining": remaining, "Reset-After": reset_after}
    return build_response(USER, headers={f"X-RateLimit-{k}": str(v) for k, v in values.items()})


class MockDiscord:
    """A loopback server that returns queued responses, and hands its gateway sockets to a test."""

    def __init__(self):
        self.responses, self.request_bodies = [], []
        self.sockets = asyncio.Queue()
        self.gateway_url = None

    async def handle_request(self, request):
        if request.path == "/gateway":
            socket = web.WebSocketResponse()
            await socket.prepare(request)
            frames = asyncio.Queue()
            self.sockets.put_nowait((socket, frames, request.transport))
            async for frame in socket:
                frames.put_nowait(frame.json())
            return socket
        self.request_bodies.append(await request.text())
        if self.responses:
            return self.responses.pop(0)
        return build_response(APPLICATION if "applications" in request.path else USER)

    async def accept_socket(self):
        """Send HELLO on the next socket. Return the socket and its IDENTIFY or RESUME frame."""
        socket, frames, _ = await self.sockets.get()
        await socket.send_json(HELLO)
        await frames.get()  # the first heartbeat
        return socket, await frames.get()

    def build_ready(self, *guild_ids):
        return {
            "user": USER,
            "guilds": [{"id": guild_id, "unavailable": True} for guild_id in guild_ids],
            "shard": [0, 1],
            "session_id": "session",
            "resume_gateway_url": str(self.gateway_url),
        }


@pytest.fixture
async def server(monkeypatch):
    """Remove the module-level patches, and point the library at a `MockDiscord`."""
    monkeypatch.setattr(discord.http, "Ratelimit", compat.Ratelimit)
    monkeypatch.setattr(
        discord.http, "DiscordClientWebSocketResponse", DiscordClientWebSocketResponse
    )
    mock, application = MockDiscord(), web.Application()
    application.router.add_route("*", "/{path:.*}", mock.handle_request)
    async with TestServer(application, host="127.0.0.1") as test_server:
        mock.gateway_url = URL(f"ws://127.0.0.1:{test_server.port}/gateway")
        monkeypatch.setattr(Route, "BASE", str(test_server.make_url("/api")))
        monkeypatch.setattr(DiscordWebSocket, "DEFAULT_GATEWAY", mock.gateway_url)
        yield mock


@pytest.fixture
async def client(server):
    options = {"intents": discord.Intents(guilds=True), "max_ratelimit_timeout": 30}
    async with discord.AutoShardedClient(shard_count=1, **options) as client:
        await client.login("token")
        server.request_bodies.clear()
        yield client


@pytest.fixture
def sleeps(monkeypatch):
    """Make `asyncio.sleep` return at once, and record the task and length of each real delay."""
    delays, original_sleep = [], asyncio.sleep

    async def record_sleep(seconds):
        if seconds:
            delays.append((asyncio.current_task(), seconds))
        await original_sleep(0)

    monkeypatch.setattr(asyncio, "sleep", record_sleep)
    return delays


@asynccontextmanager
async def connect_client(client):
    task = asyncio.create_task(client.connect())
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


async def send_event(socket, name, data):
    await socket.send_json({"op": 0, "s": 1, "t": name, "d": data})


async def send_ready(client, socket, ready):
    connected = client.wait_for("shard_connect")
    await send_event(socket, "READY", ready)
    await connected


async def test_library_socket_loses_close_code_after_disconnect(server, client):
    """`CloseCodeWebSocket`."""
    websocket = await client.http.ws_connect(str(server.gateway_url))
    socket, _, transport = await server.sockets.get()
    await socket.send_frame((4004).to_bytes(2), aiohttp.WSMsgType.CLOSE)
    transport.close()
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while websocket.get_extra_info("socket") is not None:
            await asyncio.sleep(0.01)
    assert (await websocket.receive()).data == 4004
    await websocket.close()
    assert websocket.close_code == aiohttp.WSCloseCode.ABNORMAL_CLOSURE


async def test_library_stops_if_socket_closes_before_hello(server, client, sleeps):
    """The handled exceptions in `ReconnectingClient.launch_shard`."""
    async with connect_client(client) as connection:
        socket, _ = await server.accept_socket()
        await send_ready(client, socket, server.build_ready())
        await client.get_shard(0)._parent._handle_disconnect(OSError())
        await socket.close()
        socket, _, _ = await server.sockets.get()
        await socket.close(code=4000)
        with pytest.raises(ReconnectWebSocket):
            await connection


async def test_library_resumes_without_delay(server, client, sleeps):
    """`ReconnectingClient.before_shard_reconnect`."""
    async with connect_client(client):
        socket, _ = await server.accept_socket()
        await send_ready(client, socket, server.build_ready())
        for _ in range(3):
            await socket.close(code=4000)
            socket, frame = await server.accept_socket()
            assert frame["op"] == RESUME_OPCODE
    assert sleeps == []


async def test_library_cancels_slow_identify_hook(server, client):
    """`ReconnectingClient.before_shard_launch`."""
    cancelled = asyncio.Event()

    async def wait_forever(shard_id, *, initial):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    client.before_identify_hook, client.shard_connect_timeout = wait_forever, 1
    async with connect_client(client):
        socket, _, _ = await server.sockets.get()
        await socket.send_json(HELLO)
        await cancelled.wait()
        assert client.shards == {}


async def test_library_stops_on_malformed_event(server, client):
    """`ReconnectingClient._parse_or_log`."""
    async with connect_client(client) as connection:
        socket, _ = await server.accept_socket()
        await send_event(socket, "CHANNEL_CREATE", {})
        with pytest.raises(KeyError):
            await connection
    assert client.is_closed()


async def test_library_keeps_guild_missing_from_ready(server, client):
    """`ReconnectingClient._parse_ready`."""
    async with connect_client(client):
        socket, _ = await server.accept_socket()
        await send_ready(client, socket, server.build_ready("7", "8"))
        await send_ready(client, socket, server.build_ready("7"))
        assert [guild.id for guild in client.guilds] == [7, 8]


async def test_library_starts_command_before_on_interaction(server, client):
    """`ReconnectingClient.before_interaction`."""
    calls, tree = asyncio.Queue(), app_commands.CommandTree(client)

    @tree.command()
    async def ping(interaction: discord.Interaction):
        calls.put_nowait("command")

    @client.event
    async def on_interaction(interaction):
        calls.put_nowait("on_interaction")

    interaction = {"id": "2", "application_id": "1", "type": 2, "token": "t", "version": 1}
    interaction |= {"user": USER, "attachment_size_limit": 1, "data": {"id": "3", "name": "ping"}}
    async with connect_client(client):
        socket, _ = await server.accept_socket()
        await send_event(socket, "INTERACTION_CREATE", interaction)
        assert [await calls.get(), await calls.get()] == ["command", "on_interaction"]


async def test_library_raises_type_error_on_html_body(server, client):
    """`ValidatedResponse`."""
    server.responses.append(web.Response(text="<html>", content_type="text/html"))
    with pytest.raises(TypeError):
        await client.fetch_user(1)


async def test_library_repeats_followup_after_server_error(server, client, sleeps):
    """`ValidatedResponse`."""
    server.responses.append(build_response({}, 502))
    await discord.Webhook.partial(1, "token", client=client).send("text")
    first_body, second_body = server.request_bodies
    assert first_body == second_body


@pytest.mark.parametrize("error_number", [54, 10054])
async def test_library_repeats_followup_after_connection_reset(
    server, client, sleeps, monkeypatch, error_number
):
    """`ValidatedResponse._prevent_resend`."""
    errors, start = [OSError(error_number, "reset")], aiohttp.ClientResponse.start

    async def reset_first_response(response, connection):
        await start(response, connection)
        if errors:
            raise errors.pop()

    monkeypatch.setattr(aiohttp.ClientResponse, "start", reset_first_response)
    await discord.Webhook.partial(1, "token", client=client).send("text")
    first_body, second_body = server.request_bodies
    assert first_body == second_body


async def test_library_leaks_session_of_failed_login(server):
    """`replace_connector`."""
    server.responses.append(build_response({}, 401))
    async with discord.Client(intents=discord.Intents.none()) as client:
        with pytest.raises(discord.LoginFailure):
            await client.login("token")
        first_session = client.http._HTTPClient__session
        await client.login("token")
        assert client.http._HTTPClient__session is not first_session
        assert first_session.connector is not None  # `close` would have detached it
        await first_session.close()


async def test_library_sync_drops_entry_point_command(server, client):
    """`request_global_commands`."""
    entry_point = {"id": "2", "application_id": "1", "name": "launch", "description": ""}
    entry_point |= {"type": 4, "handler": 2}
    server.responses += [build_response([entry_point]), build_response([])]
    tree = app_commands.CommandTree(client)
    [command] = await tree.fetch_commands()
    await tree.sync()
    assert "handler" not in command.to_dict()
    assert json.loads(server.request_bodies[-1]) == []


def test_library_file_leaves_buffer_in_reference_cycle():
    """`ClosingFile`."""
    gc.disable()
    try:
        file = discord.File(io.BytesIO(b"image"), "lake.jpg")
        buffer_reference = weakref.ref(file.fp)
        file.close()
        del file
        assert buffer_reference().read() == b"image"
    finally:
        gc.enable()


async def test_library_raises_rate_limit_timeout_to_thirty_seconds():
    """`patch_rate_limits`."""
    client = discord.Client(
        intents=discord.Intents.none(), max_ratelimit_timeout=compat.MAX_RATE_LIMIT_WAIT_SECONDS
    )
    assert client.http.max_ratelimit_timeout == 30


async def test_library_ignores_long_global_limit(server, client):
    """`record_global_limit` and `wait_for_global_limit`."""
    server.responses.append(build_global_limit_response(3600))
    with pytest.raises(discord.RateLimited):
        await client.fetch_user(1)
    async with asyncio.timeout(TIMEOUT_SECONDS):
        await client.fetch_user(1)
    assert len(server.request_bodies) == 2


async def test_library_ignores_address_block(server, client):
    """`AddressBlockedError` and `get_block_wait`."""
    server.responses.append(
        web.Response(status=429, text="<html>", headers={"Retry-After": "1800"})
    )
    with pytest.raises(discord.HTTPException):
        await client.fetch_user(1)
    async with asyncio.timeout(TIMEOUT_SECONDS):
        await client.fetch_user(1)
    assert len(server.request_bodies) == 2


async def test_library_rejects_request_before_distant_reset(server, client):
    """`_Bucket.update`."""
    server.responses.append(build_bucket_response(remaining=4, reset_after=300))
    await client.fetch_user(1)
    with pytest.raises(discord.RateLimited):
        await client.fetch_user(1)


async def test_library_sleeps_in_request_that_empties_bucket(server, client, sleeps):
    """The task in `_Bucket.__aexit__`."""
    server.responses.append(build_bucket_response(remaining=0, reset_after=4))
    await client.fetch_user(1)
    assert sleeps == [(asyncio.current_task(), 4)]


async def test_library_keeps_global_lock_after_cancellation(server, client):
    """The cancellation branch in `_Bucket.__aexit__`."""
    server.responses.append(build_global_limit_response(29))
    request = asyncio.create_task(client.fetch_user(1))
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while client.http._global_over.is_set():
            await asyncio.sleep(0.01)
    request.cancel()
    with suppress(asyncio.CancelledError):
        await request
    assert not client.http._global_over.is_set()


async def test_library_clears_attach_files_without_send_messages(client):
    """`get_thread_permissions`."""
    granted = discord.Permissions(
        view_channel=True, send_messages_in_threads=True, attach_files=True
    )
    role = {"id": "7", "name": "@everyone", "permissions": str(granted.value)}
    channel = {"id": "8", "type": 0, "name": "general", "position": 0}
    guild = discord.Guild(
        data={"id": "7", "roles": [role], "channels": [channel]}, state=client._connection
    )
    member_data = {"user": USER, "roles": [], "flags": 0}
    member = discord.Member(data=member_data, guild=guild, state=client._connection)
    parent = guild.get_channel(8)
    assert not parent.permissions_for(member).attach_files
    assert compat.get_thread_permissions(parent, member).attach_files


def test_interaction_drops_raw_last_message_id():
    """`_parse_interaction_with_last_message`."""
    state = discord.Client(intents=discord.Intents.none())._connection
    state.user = discord.ClientUser(state=state, data=USER)
    channel = {"id": "3", "type": 0, "name": "lake", "position": 0, "last_message_id": "4"}
    state._add_guild_from_data({"id": "2", "channels": [channel]})
    data = {"id": "1", "type": 3, "token": "", "version": 1, "application_id": "1", "guild_id": "2"}
    data |= {"attachment_size_limit": 0, "channel": channel | {"last_message_id": "5"}}
    interaction = discord.Interaction(data=data, state=state)
    assert (interaction.channel.last_message_id, compat.get_last_message_id(interaction)) == (4, 5)
