"""Keeps the calls that use the bot token below Discord's global rate limit."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import discord

from bot.compat import get_global_wait

CALLS_PER_SECOND = 35
"""Discord allows 50. Above this rate, game messages are sent as follow-ups, which are exempt."""
BACKGROUND_CALLS_PER_SECOND = 20


class CallRateLimiter:
    """Measures the rate of Discord API calls, and slows down background calls.

    Calls that respond to an interaction are never delayed.
    """

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._call_times = deque[float](maxlen=CALLS_PER_SECOND)
        self._active_send_count = 0
        self._background_lock = asyncio.Lock()

    @property
    def is_near_limit(self) -> bool:
        """Whether the bot's API calls have reached `CALLS_PER_SECOND`, or a global rate limit is
        active.
        """
        window_start = time.monotonic() - 1
        call_count = self._active_send_count + sum(at > window_start for at in self._call_times)
        return call_count >= CALLS_PER_SECOND or get_global_wait(self._client) > 0

    def record_call(self) -> None:
        self._call_times.append(time.monotonic())

    @contextmanager
    def track_send(self) -> Iterator[None]:
        """Count the `with` block as one API call toward `is_near_limit` while it runs.

        Enter the block before drawing the message. If sends were counted later, a whole burst could
        start before any of them was counted.
        """
        self._active_send_count += 1
        try:
            yield
        finally:
            self._active_send_count -= 1

    async def wait_for_background_slot(self) -> None:
        """Sleep until the next low-priority API call may be made.

        Spacing out these calls leaves most of Discord's rate limit for games in progress.
        """
        async with self._background_lock:
            await asyncio.sleep(1 / BACKGROUND_CALLS_PER_SECOND)
            if self.is_near_limit:
                await asyncio.sleep(1)
