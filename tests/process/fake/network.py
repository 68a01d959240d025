"""What all of the bot's calls share: the host's uplink, and Discord's global rate limit."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

DISCONNECT_POLL_SECONDS = 0.02


@dataclass(eq=False)
class _Upload:
    request: object
    remaining_bytes: float
    arrived: asyncio.Future


class Uplink:
    """Delays each request by its body's transfer time, with the bandwidth shared equally."""

    def __init__(self):
        self.transferred_bytes = 0
        self._uploads = []
        self._bytes_per_second = self._updated_at = 0
        self._timer = None

    async def simulate_upload(self, request, size, bits_per_second):
        """Wait for `size` bytes to transfer. Return False if the bot disconnects first."""
        if not bits_per_second or not size:
            self.transferred_bytes += size
            return True
        self._advance_uploads()
        self._bytes_per_second = bits_per_second / 8
        upload = _Upload(request, size, asyncio.get_running_loop().create_future())
        self._uploads.append(upload)
        self._advance_uploads()
        return await upload.arrived

    def _advance_uploads(self):
        now = time.monotonic()
        available_bytes, self._updated_at = (now - self._updated_at) * self._bytes_per_second, now
        waiting, self._uploads = (
            sorted(self._uploads, key=lambda upload: upload.remaining_bytes),
            [],
        )
        for index, upload in enumerate(waiting):
            # Shortest first, so that what one doesn't need of its share goes to the others.
            share = min(upload.remaining_bytes, available_bytes / (len(waiting) - index))
            available_bytes -= share
            upload.remaining_bytes -= share
            self.transferred_bytes += share
            if upload.remaining_bytes > 0 and upload.request.transport:
                self._uploads.append(upload)
            elif not upload.arrived.done():
                upload.arrived.set_result(upload.remaining_bytes <= 0)
        if self._timer:
            self._timer.cancel()
        if self._uploads:
            next_completion = (
                self._uploads[0].remaining_bytes * len(self._uploads) / self._bytes_per_second
            )
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(
                min(next_completion, DISCONNECT_POLL_SECONDS), self._advance_uploads
            )


class RateLimit:
    def __init__(self):
        self._recent = deque()

    def reserve_call(self, calls_per_second):
        """Record a call and return 0, or return the seconds until the limit allows one."""
        now = time.monotonic()
        while self._recent and self._recent[0] <= now - 1:
            self._recent.popleft()
        if len(self._recent) >= calls_per_second:
            return self._recent[0] + 1 - now
        self._recent.append(now)
        return 0
