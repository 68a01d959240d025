"""The timeout, retry and error classification for a single call to Discord."""

import asyncio
import json
from collections.abc import Awaitable, Callable

import aiohttp
import discord

CALL_TIMEOUT_SECONDS = 10
"""Without this timeout, discord.py would retry 5xx responses for 25 seconds while players wait."""
LARGE_UPLOAD_BYTES, LARGE_UPLOAD_EXTRA_SECONDS = 500_000, 4
"""Each 500 kB adds 4 seconds to the timeout, enough at 1 Mbit/s. Lake images are smaller."""

NO_RESPONSE_ERRORS = (aiohttp.ClientError, ConnectionError, json.JSONDecodeError)
"""The response was lost or malformed, so the call may have taken effect."""
DELIVERY_ERRORS = (*NO_RESPONSE_ERRORS, discord.HTTPException, discord.RateLimited, OSError)
"""Every exception that a failed call to Discord raises. `TimeoutError` is an `OSError`."""
UNKNOWN_CHANNEL = 10003
UNKNOWN_MESSAGE = 10008
UNKNOWN_INTERACTION = 10062
EXPLICIT_CONTENT = 20009
REQUEST_TOO_LARGE = 40005
ALREADY_ACKNOWLEDGED = 40060
MISSING_ACCESS = 50001
CANNOT_DM_USER = 50007
NO_MUTUAL_GUILDS = 50278
MISSING_PERMISSIONS = 50013
INVALID_BODY = 50035
ARCHIVED_THREAD = 50083
THREAD_EXISTS = 160004
LOCKED_THREAD = 160005
UPLOADS_LIMITED = 400001
INVALID_NAME_CODES = 20031, 200001, INVALID_BODY  # by the word filter, AutoMod, or validation


class UnsafeRetryError(OSError):
    """A follow-up got no response but may have been posted, so a retry could duplicate it."""


def get_error_code(error: BaseException) -> int | None:
    """Return Discord's JSON error code, or None if `error` is not an `HTTPException`."""
    return error.code if isinstance(error, discord.HTTPException) else None


def is_rejection(error: BaseException) -> bool:
    """Return whether `error` proves that a Discord request had no effect: a 4xx status or rate
    limit.

    After such an error, sending the message another way can't create a duplicate.
    """
    if isinstance(error, discord.HTTPException):
        return error.status < 500
    return isinstance(error, discord.RateLimited)


def is_attachment_error(error: discord.HTTPException) -> bool:
    """Return whether Discord might accept the rejected message without its attachments."""
    codes = MISSING_PERMISSIONS, REQUEST_TOO_LARGE, INVALID_BODY, UPLOADS_LIMITED, EXPLICIT_CONTENT
    return error.code in codes or error.status == 413


async def call_discord[T](call: Callable[[], Awaitable[T]], upload_size: int = 0) -> T:
    """Await `call()` with a timeout, which grows with `upload_size` in bytes.

    Retry once if the response is lost or malformed, because discord.py doesn't.
    """
    async with asyncio.timeout(
        CALL_TIMEOUT_SECONDS + upload_size // LARGE_UPLOAD_BYTES * LARGE_UPLOAD_EXTRA_SECONDS
    ):
        try:
            return await call()
        except NO_RESPONSE_ERRORS:
            return await call()
