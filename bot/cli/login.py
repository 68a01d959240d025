"""Logs in to Discord: token parsing, TLS certificates, the proxy and login errors."""

import asyncio
import base64
import logging
import math
import ssl
import sys
import urllib.request
from argparse import Namespace
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

import aiohttp
import discord
import truststore
from aiohttp.connector import Connection
from yarl import URL

from bot.compat import (
    DEFAULT_BLOCK_SECONDS,
    ResponseObserver,
    ValidatedResponse,
    patch_rate_limits,
    record_global_limit,
    replace_connector,
    wait_for_global_limit,
)
from bot.config import BotConfig, get_token_remedy, load_config
from bot.exits import CommandError, ConfigError
from bot.messaging.calls import DELIVERY_ERRORS, LARGE_UPLOAD_BYTES
from bot.messaging.channel import THREAD_PERMISSIONS

log = logging.getLogger(__name__)

AUTHENTICATION_FAILED = 4004
MAX_RETRY_DELAY = 60
MAX_BLOCKED_RETRY_DELAY = 60 * 60
CODE_GRANT_REMEDY = "the invite link will fail; turn off Requires OAuth2 Code Grant on the Bot page"


def build_invite_url(application_id: int) -> str:
    """Return the link that adds the bot to a guild, with the permissions for games in threads."""
    return discord.utils.oauth_url(application_id, permissions=THREAD_PERMISSIONS)


def print_invite_links(args: Namespace) -> None:
    """Run `gentle-rain invite`, which prints the links that install the bot.

    The link that adds the bot to a guild must stay on the first line, where scripts expect it.
    """
    bot_id = parse_application_id(load_config().require_token())
    print(build_invite_url(bot_id))
    print("The link above adds the bot to a server. This one adds /rain to your own account:")
    print(discord.utils.oauth_url(bot_id, scopes=["applications.commands"]) + "&integration_type=1")


def parse_application_id(token: str) -> int:
    """Return the application id that `token` starts with. Raise `ConfigError` if malformed."""
    try:
        return int(base64.urlsafe_b64decode(token.partition(".")[0] + "==").decode("ascii"))
    except ValueError:
        raise ConfigError(f"DISCORD_TOKEN is not a bot's token; {get_token_remedy()}") from None


class UntrustedCertificateError(aiohttp.ClientError):
    """Certificate verification failed. This may be transient if the clock is wrong at boot."""


class ProxyRefusedError(aiohttp.ClientError):
    """The proxy rejected the connection, and a retry would fail too."""


class ProxyUnreachableError(aiohttp.ClientConnectionError):
    """The proxy is down, or can't reach Discord."""


class NetworkConfig:
    """The TLS context and proxy from `config`. Raises `ConfigError` if either is invalid."""

    def __init__(self, config: BotConfig) -> None:
        self.ssl_context = _create_ssl_context(config)
        self._no_proxy = config.no_proxy.replace("*.", ".")
        proxy_url = config.proxy.get_secret_value() if config.proxy else None
        self._proxy = _parse_proxy_url(proxy_url) if proxy_url and self._no_proxy != "*" else None

    def get_proxy(self, url: URL) -> URL | None:
        """Return the proxy for `url`, or None if there is none or NO_PROXY exempts the host."""
        is_exempt = self._proxy and urllib.request.proxy_bypass_environment(  # type: ignore[attr-defined]
            f"{url.host}:{url.port}", {"no": self._no_proxy}
        )
        return None if is_exempt else self._proxy


class Connector(aiohttp.TCPConnector):
    """The connector for every request: REST calls, interaction webhooks and the gateway.

    The connector applies the proxy, the global rate limit and response validation. discord.py's own
    `proxy` option applies to every host, so it can't honour NO_PROXY.
    """

    def __init__(
        self, client: discord.Client, network: NetworkConfig, *observers: ResponseObserver
    ) -> None:
        super().__init__(limit=0, ssl=network.ssl_context)
        self._client, self._network = client, network
        # The limit is recorded last, so that `observers` can tell whether it is new.
        self._response_class: Any = partial(
            ValidatedResponse, (*observers, partial(record_global_limit, client))
        )

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> Connection:
        await wait_for_global_limit(self._client, req)
        req.response_class = self._response_class
        if (
            isinstance(body := req.body, aiohttp.MultipartWriter)
            and (body.size or 0) < LARGE_UPLOAD_BYTES
        ):
            await req.update_body(await body.as_bytes())  # one socket write instead of nine
        proxy = req.proxy = self._network.get_proxy(req.url)
        try:
            return await super().connect(req, *args, **kwargs)
        except aiohttp.ClientConnectorCertificateError as error:
            cause = getattr(error.certificate_error, "verify_message", None) or "not verified"
            raise UntrustedCertificateError(
                f"this machine doesn't trust the certificate of {error.host} ({cause}); check its "
                "clock, and install or update its certificates (ca-certificates, on Linux). If a "
                "proxy or an antivirus uses its own CA, set SSL_CERT_FILE to the CA's file"
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            if proxy is None:
                raise
            # aiohttp's errors hold the proxy's password, and would carry it into the log.
            raise _build_proxy_error(proxy, error) from None


def _create_ssl_context(config: BotConfig) -> ssl.SSLContext:
    context = ssl.create_default_context()
    # On Linux, Python's certificates are the system's if it has any. truststore would read
    # them all again for each connection, on the event loop.
    if sys.platform != "linux" or not context.get_ca_certs():
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if config.certificates:
        try:
            context.load_verify_locations(config.certificates)
        except OSError:
            raise ConfigError(
                "SSL_CERT_FILE must be a readable file of certificates in PEM format; fix it or "
                f"unset it. A relative path starts in {Path.cwd()}, which in Docker is the volume"
            ) from None
    return context


def _parse_proxy_url(text: str) -> URL:
    try:
        url = URL(text if "://" in text else f"http://{text}")
        # A / # or ? in a password would end the host early, and leak part of it to the log.
        is_origin_only = url.path_qs == "/" and not url.fragment and ":" not in (url.user or "")
        if url.scheme in ("http", "https") and url.host and is_origin_only:
            url.host.encode("idna")
            f"{url.user}{url.password}".encode("latin-1")  # as aiohttp will send them
            return url
    except ValueError:
        pass
    raise ConfigError(
        "HTTPS_PROXY must be like http://host:3128 or http://name:password@host:3128, with any "
        "/, # or ? in the password percent-encoded; SOCKS is not supported. "
        "For no proxy, set NO_PROXY=*"
    )


def _build_proxy_error(proxy: URL, error: Exception) -> aiohttp.ClientError:
    name = f"the proxy at {proxy.host}:{proxy.port}"
    if not isinstance(error, aiohttp.ClientHttpProxyError):
        return ProxyUnreachableError(
            f"can't reach Discord through {name} ({type(error).__name__}); check that it is "
            "running, and HTTPS_PROXY"
        )
    if error.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return ProxyRefusedError(
            f"{name} requires a valid username and password (HTTP 407); "
            "set HTTPS_PROXY to http://name:password@host:port"
        )
    if error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return ProxyUnreachableError(
            f"{name} can't reach Discord (HTTP {error.status}); check its network"
        )
    return ProxyRefusedError(
        f"{name} refuses to connect to Discord (HTTP {error.status}); have it allow discord.com "
        "and *.discord.gg on port 443, or change HTTPS_PROXY"
    )


async def login_client(
    client: discord.Client, token: str, network: NetworkConfig, *observers: ResponseObserver
) -> None:
    """Log `client` in through a new `Connector`, which passes each response to `observers`."""
    await replace_connector(client, Connector(client, network, *observers))
    await client.login(token)


@asynccontextmanager
async def open_rest_client(
    token: str, network: NetworkConfig, *observers: ResponseObserver
) -> AsyncIterator[discord.AutoShardedClient]:
    """Yield a logged-in client that has not connected to the gateway."""
    async with discord.AutoShardedClient(intents=discord.Intents(guilds=True)) as client:
        patch_rate_limits(client)
        await login_client(client, token, network, *observers)
        yield client


async def retry_with_backoff(attempt: Callable[[], Awaitable[None]]) -> None:
    """Await `attempt()`, and retry while the network is down or Discord blocks this address.

    Other login failures are raised as `translate_login_errors` describes.
    """
    delay = 1
    while True:
        with translate_login_errors():
            try:
                return await attempt()
            except (aiohttp.ClientConnectionError, ConnectionError, TimeoutError) as error:
                seconds, delay = delay, min(2 * delay, MAX_RETRY_DELAY)
                log.warning("retrying in %d s: %s", seconds, _describe_error(error))
            except (discord.HTTPException, discord.RateLimited, discord.GatewayNotFound) as error:
                if (block_seconds := _get_block_seconds(error)) is None:
                    raise
                # Exiting would have the service manager start the bot again, and prolong the block.
                seconds = min(block_seconds or DEFAULT_BLOCK_SECONDS, MAX_BLOCKED_RETRY_DELAY)
                log.error("retrying in %d s: %s", seconds, _describe_error(error))
        await asyncio.sleep(seconds)


@contextmanager
def translate_login_errors() -> Iterator[None]:
    """Convert login failures to `ConfigError` if a setting is at fault, or else `CommandError`."""
    try:
        yield
    except (discord.LoginFailure, discord.ConnectionClosed) as error:
        if (code := getattr(error, "code", AUTHENTICATION_FAILED)) == AUTHENTICATION_FAILED:
            raise ConfigError(f"Discord rejected DISCORD_TOKEN; {get_token_remedy()}") from None
        raise CommandError(f"Discord closed the connection (code {code}); start again") from None
    except ProxyRefusedError as error:
        raise ConfigError(str(error)) from None
    except (*DELIVERY_ERRORS, discord.GatewayNotFound) as error:
        raise CommandError(_describe_error(error)) from None


def _get_block_seconds(error: BaseException | None) -> int | None:
    """Return how many seconds Discord has blocked this IP address for, according to `error`.

    Return 0 if `error` is a block with no stated duration, and None if it is not a block.
    """
    if isinstance(error, discord.GatewayNotFound):
        error = error.__cause__
    if isinstance(error, discord.RateLimited):
        return math.ceil(error.retry_after)
    if isinstance(error, discord.HTTPException) and error.status == HTTPStatus.TOO_MANY_REQUESTS:
        seconds = error.response.headers.get("Retry-After", "")
        return int(seconds) if seconds.isdecimal() else 0
    return None


def describe_block(seconds: int) -> str:
    """Return a log message saying that Discord has blocked this IP address for `seconds`.

    Pass 0 if Discord stated no duration.
    """
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    duration = f"another {hours} h {minutes} min" if hours else f"another {minutes} min"
    return (
        f"Discord has blocked this machine's address for {duration if seconds else 'a while'} "
        "(HTTP 429). On a shared host, another customer's bot is the usual cause. Wait, or "
        "ask the host for an address of your own"
    )


def _describe_error(error: Exception) -> str:
    if (seconds := _get_block_seconds(error)) is not None:
        return describe_block(seconds)
    if isinstance(error, ProxyUnreachableError | UntrustedCertificateError):
        return str(error)
    cause = f"HTTP {error.status}" if isinstance(error, discord.HTTPException) else None
    return (
        f"can't log in to Discord ({cause or type(error).__name__}); check this machine's "
        "network and https://discordstatus.com, and set HTTPS_PROXY if it needs a proxy"
    )
