"""Limits concurrent uploads, so that a burst is delayed instead of failing.

Uploads that share a slow uplink all time out together. So the limit adapts to the duration of
recent uploads. A call's timeout starts only once the call has a slot.
"""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from bot.runtime.admission import AdmissionQueue

MIN_CONCURRENT_UPLOADS, MAX_CONCURRENT_UPLOADS = 6, 32
FAST_UPLOAD_SECONDS, SLOW_UPLOAD_SECONDS = 1.5, 4.0
SLOW_TRANSFER_SECONDS = 0.75
"""After a transfer this slow, the next upload is not sent as an initial response."""
MAX_WAITING = 600
MAX_WAIT_SECONDS = 20


class UploadLimiter:
    def __init__(self) -> None:
        self._queue = AdmissionQueue(MIN_CONCURRENT_UPLOADS)
        self._transfer_count = 0
        self._last_transfer_seconds = 0.0

    @property
    def is_congested(self) -> bool:
        """Whether another upload might miss the deadline of an initial response."""
        return (
            self._queue.waiting_count > 0
            or self._transfer_count >= MIN_CONCURRENT_UPLOADS
            or self._last_transfer_seconds >= SLOW_TRANSFER_SECONDS
        )

    @property
    def has_free_slot(self) -> bool:
        return self._queue.has_free_slot

    @property
    def is_full(self) -> bool:
        """Whether the upload queue is so long or slow that new interactions should be rejected."""
        queue = self._queue
        return queue.waiting_count >= MAX_WAITING or queue.wait_seconds >= MAX_WAIT_SECONDS

    @asynccontextmanager
    async def acquire_slot(self) -> AsyncIterator[bool]:
        """Wait for one of the limited upload slots, and hold it during the `async with` block.

        Yield whether the caller had to wait.
        """
        async with self._queue.acquire_slot() as had_to_wait:
            started_at = time.monotonic()
            try:
                yield had_to_wait
            finally:
                self._adjust_limit(time.monotonic() - started_at)

    @contextmanager
    def track_transfer(self, size: int) -> Iterator[None]:
        """Record the `with` block as an upload of `size` bytes, and time it, for `is_congested`.

        Record nothing if `size` is 0.
        """
        if not size:
            yield
            return
        self._transfer_count += 1
        started_at = time.monotonic()
        try:
            yield
        finally:
            self._transfer_count -= 1
            self._last_transfer_seconds = time.monotonic() - started_at

    def _adjust_limit(self, upload_seconds: float) -> None:
        queue = self._queue
        if upload_seconds > SLOW_UPLOAD_SECONDS:
            queue.limit = max(MIN_CONCURRENT_UPLOADS, queue.limit // 2)
        elif upload_seconds < FAST_UPLOAD_SECONDS and queue.waiting_count:
            queue.limit = min(MAX_CONCURRENT_UPLOADS, queue.limit + 1)
