"""Every patch to discord.py, and every use of its undocumented names.

Each docstring gives the reason for the patch. tests/bot/test_compat.py has a test for each reason,
which fails once the library no longer needs the patch. pyproject.toml pins the minor version.
"""

import asyncio
import json
import logging
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

import aiohttp
import discord
from aiohttp.connector import Connection
from discord.ext import commands
from discord.gateway import DiscordClientWebSocketResponse, ReconnectWebSocket
from discord.http import HTTPClient, Ratelimit, Route
from discord.shard import Shard
from yarl import URL

log = logging.getLogger(__name__)


# Gateway


class CloseCodeWebSocket(DiscordClientWebSocketResponse):
    """A gateway socket that keeps the close code that Discord sent.

    If Discord has already disconnected, aiohttp fails to send its own close frame and overwrites
    the code with 1006. discord.py 2.7.1 then resumes for ever after a fatal code such as 4004.
    """

    async def close(self, *, code: int = 4000, message: bytes = b"") -> bool:
        received_code = self._close_code
        try:
            return await super().close(code=code, message=message)
        finally:
            self._close_code = received_code or self._close_code


discord.http.DiscordClientWebSocketResponse = CloseCodeWebSocket  # type: ignore[attr-defined]


class ReconnectingClient(commands.AutoShardedBot):
    """A client that fixes faults in discord.py's reconnection and event parsing.

    Subclasses can override `before_shard_launch`, `before_shard_reconnect` and
    `before_interaction`.
    """

    def __init__(self, *, intents: discord.Intents, **options: Any) -> None:
        super().__init__(intents=intents, **options)
        parsers = self._connection.parsers
        parsers |= {name: partial(self._parse_or_log, name, parsers[name]) for name in parsers}
        parsers["READY"] = self._parse_ready  # not guarded: the bot can't run without READY

    async def before_shard_launch(self, *, initial: bool) -> None:
        """Run before a shard opens its first socket. `initial` is true for the first attempt.

        A long wait belongs here, because `before_identify_hook` runs under a connection timeout.
        """

    async def before_shard_reconnect(self, shard_id: int, *, resume: bool) -> None:
        """Hook that runs before shard `shard_id` reconnects to the gateway.

        `resume` is true if the shard will resume its session, and false if it will identify again.
        discord.py has no such hook, and resumes with no delay.
        """

    def before_interaction(self, interaction: discord.Interaction) -> None:
        """Run before any handler of `interaction`.

        `on_interaction` is too late, because the library starts a slash command first.
        """

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        if event == "interaction":
            self.before_interaction(args[0])
        super().dispatch(event, *args, **kwargs)

    async def launch_shard(self, gateway: URL, shard_id: int, *, initial: bool = False) -> None:
        """Launch shard `shard_id`, patched to call `before_shard_reconnect` on each reconnect.

        `before_shard_launch` runs first. The patch also makes the shard retry with backoff if its
        socket closes before HELLO, when discord.py would stop the client or retry with no delay.
        """
        await self.before_shard_launch(initial=initial)
        await super().launch_shard(gateway, shard_id, initial=initial)
        shard = self.shards[shard_id]._parent
        shard._handled_exceptions += (ReconnectWebSocket,)

        async def reconnect_shard(exc: ReconnectWebSocket | None = None) -> None:
            await self.before_shard_reconnect(shard_id, resume=bool(exc and exc.resume))
            await (Shard.reidentify(shard, exc) if exc else Shard.reconnect(shard))

        shard.reconnect = shard.reidentify = reconnect_shard  # type: ignore[method-assign]

    def _parse_or_log(self, name: str, parse: Callable[[Any], None], data: Any) -> None:
        """Call `parse(data)` for gateway event `name`, and log any exception instead of raising.

        discord.py would stop the client on that exception.
        """
        try:
            parse(data)
        except Exception:
            log.exception("gateway event parsing failed: name=%s", name)

    def _parse_ready(self, ready: Any) -> None:
        """Remove the shard's cached guilds that the READY payload `ready` omits, then parse
        `ready`.

        Those guilds removed the bot while it was disconnected. discord.py would keep them in its
        cache.
        """
        guild_ids = {int(guild["id"]) for guild in ready["guilds"]}
        for guild in list(self.guilds):
            if guild.shard_id == ready["shard"][0] and guild.id not in guild_ids:
                self._connection.parse_guild_delete({"id": guild.id})
        self._connection.parse_ready(ready)


# Interactions

_parse_interaction = discord.Interaction._from_data


def _parse_interaction_with_last_message(interaction: discord.Interaction, data: Any) -> None:
    """Parse an interaction, and keep the `last_message_id` of its raw channel.

    The library replaces that channel with its cached one, whose `last_message_id` is stale without
    the messages intent.
    """
    _parse_interaction(interaction, data)
    interaction.extras["last_message_id"] = data.get("channel", {}).get("last_message_id")


discord.Interaction._from_data = _parse_interaction_with_last_message  # type: ignore[method-assign, assignment]


def get_last_message_id(interaction: discord.Interaction) -> int | None:
    """Return the id of the channel's newest message, which may be deleted, or None if unknown."""
    message_id = interaction.extras["last_message_id"]
    return int(message_id) if message_id else None


# HTTP


class UnreadableResponseError(aiohttp.ClientError):
    """Raised for an HTTP response that doesn't show whether the request took effect."""


class AddressBlockedError(discord.RateLimited):
    """Discord's reverse proxy blocks this address. `retry_after` is 0 if it states no duration."""


class ValidatedResponse(aiohttp.ClientResponse):
    """An aiohttp response that is validated when discord.py reads it, then passed to `observers`.

    The library indexes into any body, so a proxy's HTML page would raise `TypeError`. It also
    repeats a follow-up after a 5xx status or a connection reset, which can post the message twice.
    Its `http_trace` option could do the same checks, but adds 3% to the CPU time of a turn.
    """

    def __init__(self, observers: Iterable[ResponseObserver], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._observers, self._started_at = observers, monotonic()
        self._json = ""

    @property
    def data(self) -> Any:
        """The decoded JSON body, or None if the body is not JSON."""
        return json.loads(self._json or "null")

    @property
    def seconds(self) -> float:
        """The time since the request was sent."""
        return monotonic() - self._started_at

    @property
    def block_seconds(self) -> int | None:
        """The seconds for which this response says that Discord blocks the bot's IP address.

        It is 0 if the block has no stated duration, and None if the response reports no block.
        """
        if self.status != 429 or (self._json and "Via" in self.headers):  # the library's own test
            return None
        seconds = self.headers.get("Retry-After", "")
        return int(seconds) if seconds.isdecimal() else 0

    @property
    def _is_post_by_token(self) -> bool:
        return self.method == "POST" and not has_bot_token(self.request_info.headers)

    @contextmanager
    def _prevent_resend(self) -> Iterator[None]:
        """Convert an `OSError` in a POST by interaction token to `UnreadableResponseError`.

        The library resends after errno 54 or 10054, the connection reset of macOS and Windows.
        """
        try:
            yield
        except OSError as error:
            if self._is_post_by_token:
                raise UnreadableResponseError(f"connection lost, errno {error.errno}") from error
            raise

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        with self._prevent_resend():
            return await super().start(connection)

    async def text(self, encoding: str | None = None, errors: str = "strict") -> str:
        """Validate the response, pass it to the observers, and return its body.

        Raise `UnreadableResponseError` for a success without the expected JSON, or for a 5xx status
        or lost connection in a POST by interaction token. Raise `AddressBlockedError` if Discord
        has blocked this IP address.
        """
        if self.status >= 500 and self._is_post_by_token:
            raise UnreadableResponseError(f"HTTP {self.status}")
        with self._prevent_resend():
            text = await super().text(encoding, "replace")
        is_json = self.headers.get("Content-Type") == "application/json"  # the library's own test
        self._json = text.lstrip() if is_json else ""
        prefixes = ("{", "[") if self.method in ("GET", "PUT") else "{"
        if self.ok and self.method != "DELETE" and not self._json.startswith(prefixes):
            raise UnreadableResponseError(f"HTTP {self.status} with no JSON")
        for observer in self._observers:
            observer(self)
        if (seconds := self.block_seconds) is not None:
            raise AddressBlockedError(seconds)
        return text


ResponseObserver = Callable[[ValidatedResponse], None]


def has_bot_token(headers: Container[str]) -> bool:
    """Return whether a request uses the bot token. An interaction token is in the URL instead."""
    return "Authorization" in headers


async def replace_connector(client: discord.Client, connector: aiohttp.BaseConnector) -> None:
    """Close the HTTP session of `client`, and make its next login use `connector`.

    The library leaks the session of a failed login, and has no public way to close only the
    session. Closing a session closes its connector too, so each login needs a new connector.
    """
    await client.http.close()
    client.http.connector = connector


async def request_global_commands(client: discord.Client, method: str, **options: Any) -> Any:
    """Send a request to the application's global commands, and return the raw JSON.

    `CommandTree.sync` can't send back an Entry Point command, and Discord rejects a sync that
    omits one.
    """
    route = Route(
        method, "/applications/{application_id}/commands", application_id=client.application_id
    )
    return await client.http.request(route, **options)


class ClosingFile(discord.File):
    """A file that closes its buffer once it is sent.

    The library leaves the buffer in a reference cycle, so only garbage collection would free it.
    """

    def close(self) -> None:
        super().close()
        self.fp.close()


# Rate limits

MAX_RATE_LIMIT_WAIT_SECONDS = 5
"""A longer rate limit raises `RateLimited`, so that the caller can use a fallback."""
DEFAULT_BLOCK_SECONDS = 10 * 60
"""The assumed duration of an address block that has no `Retry-After` header."""

_release_tasks: set[asyncio.Task[None]] = set()
_global_limit_ends = WeakKeyDictionary[discord.Client, float]()
_address_block_ends = WeakKeyDictionary[discord.Client, float]()


def patch_rate_limits(client: discord.Client) -> None:
    """Replace the rate limit buckets of `client` with `_Bucket`, and limit how long requests wait.

    A request waits at most `MAX_RATE_LIMIT_WAIT_SECONDS` for a rate limit. discord.py's
    `max_ratelimit_timeout` option can't be set below 30 seconds, but this bot's calls time out
    after 10.
    """
    client.http.max_ratelimit_timeout = MAX_RATE_LIMIT_WAIT_SECONDS
    discord.http.Ratelimit = partial(_Bucket, client.http)  # type: ignore[misc, assignment]


def get_global_wait(client: discord.Client) -> float:
    """Return the seconds until the global rate limit and any IP block on `client` end, or 0."""
    return max(get_block_wait(client), _global_limit_ends.get(client, 0) - monotonic())


def get_block_wait(client: discord.Client) -> float:
    """Return the seconds until Discord stops blocking this IP address, or 0 if it isn't blocked.

    A block also applies to requests that use an interaction token.
    """
    return max(0, _address_block_ends.get(client, 0) - monotonic())


def record_global_limit(client: discord.Client, response: ValidatedResponse) -> None:
    """Record for `client` when the IP block or global rate limit in `response` ends, if any.

    discord.py discards a block, and a global limit that is too long to wait for. It keeps sending
    requests, and each 429 counts toward another block.
    """
    if (seconds := response.block_seconds) is not None:
        _address_block_ends[client] = monotonic() + (seconds or DEFAULT_BLOCK_SECONDS)
    elif "X-RateLimit-Global" in response.headers and has_bot_token(response.request_info.headers):
        _global_limit_ends[client] = monotonic() + response.data["retry_after"]


async def wait_for_global_limit(client: discord.Client, request: aiohttp.ClientRequest) -> None:
    """Sleep until the global rate limit ends, if `request` uses the bot token.

    Raise `RateLimited` if the wait would exceed `MAX_RATE_LIMIT_WAIT_SECONDS`. Raise
    `AddressBlockedError` while Discord blocks this IP address, except for a gateway request,
    because discord.py would stop the client on that error.
    """
    if (seconds := get_block_wait(client)) and "Upgrade" not in request.headers:
        raise AddressBlockedError(seconds)
    while has_bot_token(request.headers) and (seconds := get_global_wait(client)):
        if seconds > MAX_RATE_LIMIT_WAIT_SECONDS:
            raise discord.RateLimited(seconds)
        await asyncio.sleep(seconds)


class _Bucket(Ratelimit):
    """A rate limit bucket that delays a request only if the limit requires it."""

    def __init__(self, http: HTTPClient, max_ratelimit_timeout: float | None) -> None:
        super().__init__(max_ratelimit_timeout)
        self._http = http

    def update(self, response: aiohttp.ClientResponse, *, use_clock: bool = False) -> None:
        """Update the bucket from the rate limit headers of `response`.

        Ignore a reset that is more than `MAX_RATE_LIMIT_WAIT_SECONDS` away, or discord.py would
        reject every request even if the bucket has requests left. If the bucket does run out,
        Discord responds with 429.
        """
        super().update(response, use_clock=use_clock)
        if self.reset_after > MAX_RATE_LIMIT_WAIT_SECONDS:
            self.reset_after, self.expires = 0, None

    async def __aexit__(self, error_type: Any, error: Any, traceback: Any) -> None:
        if error_type is asyncio.CancelledError:
            # A request that is cancelled during a global limit would block all later requests
            # until a restart. If the limit still applies, `wait_for_global_limit` delays them.
            self._http._global_over.set()
        # The library sleeps here after the request that empties a bucket, so that request could
        # time out after it has succeeded. Only later requests need to wait, so sleep in a task.
        task = asyncio.create_task(super().__aexit__(error_type, error, traceback))
        _release_tasks.add(task)
        task.add_done_callback(_release_tasks.discard)


# Permissions


def get_thread_permissions(
    parent: discord.abc.GuildChannel, member: discord.Member
) -> discord.Permissions:
    """Return the permissions that the threads of `parent` inherit for `member`.

    `TextChannel.permissions_for` clears Attach Files if Send Messages is missing, although a
    thread needs Send Messages in Threads instead. So call the base class's method.
    """
    return discord.abc.GuildChannel.permissions_for(parent, member)
