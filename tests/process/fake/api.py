"""The fake Discord server: test setup, member actions and the HTTP request pipeline."""

import asyncio
import json
import math
import time
from collections import Counter, deque
from contextlib import asynccontextmanager
from email.utils import formatdate
from functools import partial

from aiohttp import web

from tests.process.fake import payloads
from tests.process.fake.buckets import Buckets
from tests.process.fake.channels import Channel
from tests.process.fake.faults import STATUSES, ApiError, ApiViolationError, take_next_fault
from tests.process.fake.gateway import Gateway
from tests.process.fake.guilds import Guild
from tests.process.fake.ids import create_snowflake, new_id
from tests.process.fake.interactions import RESPONSE_CALLS, TOKEN_SECONDS, Interaction
from tests.process.fake.messages import EPHEMERAL, collect_emoji_ids
from tests.process.fake.network import RateLimit, Uplink
from tests.process.fake.options import build_resolved_data, serialize_options, serialize_value
from tests.process.fake.routes import ENTRY_POINT, ROUTES, Call


class FakeDiscord:
    def __init__(self):
        self.guilds = {}
        self.gateway = Gateway(self.guilds)
        self.port = None
        self.latency = 0
        """Round-trip seconds. A request, a response and a gateway event each take half."""
        self.token = payloads.TOKEN
        self.endpoint = None
        self.user_installs = True
        """Whether the developer portal allows user installs."""
        self.secure = False
        self.commands, self.emojis = [], []
        self.channels, self.interactions = {}, {}
        self.faults, self.violations = [], []
        self.calls = Counter()
        self.error_counts = Counter()
        """Responses by error code, excluding injected faults."""
        self.locales = {}
        """Each member's language, if it isn't en-US."""
        self.clock_offset = 0
        """Seconds added to the clock used for `Date` headers and for token and nonce expiry."""
        self.date_skew = 0
        """Seconds that a proxy adds to every `Date` header."""
        self.date_overrides = deque()
        """The `Date` header of each of the next responses."""
        self.uplink = None
        """The bandwidth that all request bodies share, in bits per second."""
        self.global_limit = None
        """The calls per second allowed with the bot token. Discord allows 50."""
        self.rate_limited_until = 0
        """Until `now` reaches this value, each call with the bot token gets a global 429."""
        self.route_limits = {}
        """Each route's limit, by the name of its call. buckets.py has Discord's."""
        self.rate_limited = 0
        """How many calls got a 429 from these limits."""
        self._link, self._rate, self._buckets = Uplink(), RateLimit(), Buckets()

    @classmethod
    @asynccontextmanager
    async def start_server(cls, ssl_context=None):
        fake = cls()
        fake.secure = ssl_context is not None
        runner = web.AppRunner(fake._build_app(), access_log=None, shutdown_timeout=0.05)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048, ssl_context=ssl_context).start()
            fake.port = runner.addresses[0][1]
            yield fake
        finally:
            await runner.cleanup()

    @property
    def logins(self):
        """What Discord counts toward its 1,000 a day: each IDENTIFY on the gateway."""
        return self.gateway.identifies

    def add_entry_point(self):
        """Enable Activities, which adds an entry point command to the application."""
        launch = {"name": "launch", "description": "Launch", "type": ENTRY_POINT, "handler": 2}
        self.commands.append(
            {**launch, "id": str(new_id()), "application_id": str(payloads.BOT_ID)}
        )

    @property
    def now(self):
        return time.monotonic() + self.clock_offset

    @property
    def timestamp(self):
        """Discord's Unix time."""
        return time.time() + self.clock_offset

    @property
    def uploaded_bytes(self):
        """The total bytes of all request bodies, including the sent part of aborted ones."""
        return round(self._link.transferred_bytes)

    def add_guild(self, *, bot=True, installed=True, locale="en-US"):
        """Create a guild and return its id.

        With `bot=False` it has only the app's commands. With `installed=False` only user installs
        work.
        """
        guild = Guild(self.gateway, self.channels, installed=installed, locale=locale)
        self.guilds[guild.id] = guild
        if bot and installed:
            guild.add_bot()
        return guild.id

    def add_channel(self, guild_id, kind=payloads.TEXT_CHANNEL):
        return self.guilds[guild_id].add_channel(kind)

    def add_thread(self, channel, *, private=False):
        """Create a member's thread in `channel`. The bot is not a member of a private thread."""
        kind = payloads.PRIVATE_THREAD if private else payloads.PUBLIC_THREAD
        return channel.guild.add_channel(kind, parent=channel, bot_is_member=not private)

    def add_dm(self, *members):
        """Create a DM with the bot (one member), a DM between two members, or a group DM."""
        kind = payloads.GROUP_DM if len(members) > 2 else payloads.DM
        channel = Channel(None, kind, members=set(members), bot_is_member=len(members) == 1)
        self.channels[channel.id] = channel
        return channel

    async def invoke_command(self, channel, user_id, name, /, **options):
        return await self._dispatch_command(Interaction(channel, user_id, None), name, options)

    async def request_autocomplete(self, channel, user_id, name, /, **options):
        """Request autocomplete for the last of `options`. The result is in `choices`."""
        event = Interaction(channel, user_id, None, is_autocomplete=True)
        return await self._dispatch_command(event, name, options, focused=list(options)[-1])

    async def _dispatch_command(self, event, name, options, focused=None):
        subcommand = {"name": name, "type": 1, "options": serialize_options(options, focused)}
        command_id = next((c["id"] for c in self.commands if c["name"] == "rain"), "1")
        data = {"id": command_id, "name": "rain", "type": 1, "options": [subcommand]}
        data |= build_resolved_data(options.values(), event.channel, event.user_id)
        return await self._dispatch_interaction(event, data)

    async def click_button(self, message, user_id, custom_id):
        data = {"custom_id": custom_id, "component_type": 2}
        return await self._dispatch_interaction(
            Interaction(message.channel, user_id, message), data
        )

    async def select_values(self, message, user_id, custom_id, *values):
        if kinds := message.selects[custom_id].get("channel_types"):
            assert all(value.kind in kinds for value in values), "the picker doesn't list that"
        data = {
            "custom_id": custom_id,
            "component_type": message.selects[custom_id]["type"],
            "values": [serialize_value(value) for value in values],
            **build_resolved_data(values, message.channel, user_id),
        }
        return await self._dispatch_interaction(
            Interaction(message.channel, user_id, message), data
        )

    async def _dispatch_interaction(self, event, data):
        channel = event.channel
        assert not (channel.archived and channel.blocks_interactions), (
            "the client stops it in a closed thread"
        )
        event.id = create_snowflake(self.timestamp)
        self.interactions[event.token] = event
        event.expires_at = self.now + TOKEN_SECONDS
        payload = payloads.serialize_interaction(
            event, data, self.locales.get(event.user_id, "en-US")
        )
        await self._simulate_latency()
        await self.gateway.dispatch_event(event.channel.guild_id, "INTERACTION_CREATE", payload)
        return event

    async def _simulate_latency(self):
        if self.latency:
            await asyncio.sleep(self.latency / 2)

    def _build_app(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_get("/gateway", self.gateway.handle_connection)
        for method, path, name, handler in ROUTES:
            app.router.add_route(
                method, f"/api{path}", partial(self._handle_request, name, handler)
            )
        app.on_response_prepare.append(self._set_date_header)
        return app

    async def _set_date_header(self, request, response):
        date = formatdate(self.timestamp + self.date_skew, usegmt=True)
        response.headers["Date"] = self.date_overrides.popleft() if self.date_overrides else date

    async def _handle_request(self, name, handler, request):
        try:
            raw = await request.read()
        except ConnectionError:
            return web.Response(status=400)  # the bot died in mid-upload
        if not await self._link.simulate_upload(request, len(raw), self.uplink):
            return web.Response(status=400)
        call = Call(self, request, raw)
        if name == "acknowledge":
            name = RESPONSE_CALLS.get(call.body["type"], name)
        if name == "post" and call.body.get("flags", 0) & EPHEMERAL:
            name = "whisper"
        self.calls[name] += 1
        if call.channel:
            call.channel.calls[name] += 1
        await self._simulate_latency()
        if not call.event and request.headers.get("Authorization") != f"Bot {self.token}":
            return _build_json_response({"code": 0, "message": "401: Unauthorized"}, 401)
        if not call.event and (retry_after := self._get_global_retry_after()):
            self.rate_limited += 1
            await self._simulate_latency()
            return _build_rate_limit_response(retry_after, is_global=True)
        limit = self.route_limits.get(name)
        window = limit and self._buckets.count_call(limit, call, self.now)
        headers = window.build_headers(self.now) if window else {}
        if window and window.exceeded:
            self.rate_limited += 1
            response = _build_rate_limit_response(window.get_reset_after(self.now))
            response.headers.update(headers)
            await self._simulate_latency()
            return response
        fault = take_next_fault(
            [*(call.channel.faults if call.channel else ()), *self.faults], name
        )
        if fault:
            if fault.disconnects_early:
                request.transport.abort()
            await fault.wait_for_release()
        if not fault or not fault.replaces_response or fault.takes_effect:
            response = self._run_handler(name, handler, call)
            response.headers.update(headers)
        await self._simulate_latency()
        return (
            _build_fault_response(fault, request) if fault and fault.replaces_response else response
        )

    def _get_global_retry_after(self):
        if (remaining_seconds := self.rate_limited_until - self.now) > 0:
            return remaining_seconds
        return self.global_limit and self._rate.reserve_call(self.global_limit)

    def _run_handler(self, name, handler, call):
        try:
            call.require_reachable()
            if collect_emoji_ids(call.body.get("data") or call.body) - {
                emoji["id"] for emoji in self.emojis
            }:
                raise ApiError(50035, "Invalid Form Body\nIn components.emoji.id: Invalid emoji")
            payload = handler(call)
        except ApiError as error:
            self.error_counts[error.code] += 1
            if call.channel:
                call.channel.error_counts[error.code] += 1
            if isinstance(error, ApiViolationError):
                self.violations.append(f"{name}: {error.text}")
            return _build_json_response(
                {"code": error.code, "message": error.text}, STATUSES.get(error.code, 400)
            )
        if call.event:
            call.event.calls.append((name, bool(call.uploads)))
            call.event.progress.set()
        return web.Response(status=204) if payload is None else _build_json_response(payload)


def _build_json_response(data, status=200):
    # discord.py wants this content type with no charset, and takes a 429 without Via for a ban.
    headers = {"Content-Type": "application/json", "Via": "1.1 google"}
    return web.Response(body=json.dumps(data).encode(), status=status, headers=headers)


def _build_rate_limit_response(seconds, *, is_global=False, code=0):
    body = {"code": code, "message": "rate limited", "retry_after": seconds, "global": is_global}
    response = _build_json_response(body, 429)
    response.headers["Retry-After"] = str(math.ceil(seconds))
    response.headers["X-RateLimit-Scope"] = "global" if is_global else "user"
    if is_global:
        response.headers["X-RateLimit-Global"] = "true"
    return response


def _build_fault_response(fault, request):
    if fault.drop and request.transport:
        request.transport.abort()
    if fault.drop or fault.empty:
        return web.Response(status=204)
    if fault.malformed_response:
        content_type, body = fault.malformed_response
        return web.Response(body=body, headers={"Content-Type": content_type})
    if fault.blocked:
        headers = {"Retry-After": str(fault.retry_after)} if fault.retry_after else {}
        page = "<html>\nError 1015: You are being rate limited\n</html>"
        return web.Response(status=429, text=page, content_type="text/html", headers=headers)
    status = fault.status or STATUSES.get(fault.code, 400)
    if status >= 500:
        return web.Response(status=status, text="<html>\nupstream error\n</html>")
    if status == 429:
        return _build_rate_limit_response(
            fault.retry_after, is_global=fault.is_global, code=fault.code or 0
        )
    return _build_json_response({"code": fault.code or 0, "message": "refused"}, status)
