"""Renders a message's attachments to bytes, off the event loop."""

import asyncio
import logging
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor

from cachetools import LRUCache

from bot.messaging.message_spec import FileAttachment, ImageAttachment, MessageSpec, has_files
from bot.runtime.monitoring import NullMetrics

log = logging.getLogger(__name__)

DRAWING_THREADS = 1
"""On two cores, a second thread serves no more turns."""
IMAGE_CACHE_BYTES = 2_000_000


class AttachmentRenderer:
    """Owns the drawing thread, and a cache of recently drawn images."""

    def __init__(self, metrics: NullMetrics) -> None:
        self._metrics = metrics
        self._executor = ThreadPoolExecutor(DRAWING_THREADS, "draw")
        self._images = LRUCache[Hashable, bytes](IMAGE_CACHE_BYTES, getsizeof=len)

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)

    async def run_in_executor[T](self, function: Callable[[], T]) -> T:
        """Call `function` on the drawing thread, and return its result."""
        return await asyncio.get_running_loop().run_in_executor(self._executor, function)

    async def render_files(self, spec: MessageSpec, size_limit: int) -> dict[int, bytes]:
        """Return the contents of the attachments in `spec`, by block index.

        An attachment is logged and omitted if drawing fails, or if it exceeds `size_limit` bytes.
        """
        if not size_limit and has_files(spec):
            log.warning("no Attach Files permission, falling back to text")
            return {}
        files = {}
        for index, block in enumerate(spec):
            if isinstance(block, FileAttachment):
                files[index] = block.data
            elif isinstance(block, ImageAttachment):
                started_at = time.perf_counter()
                try:
                    cached = self._images.get(block.cache_key)
                    files[index] = cached or await self.run_in_executor(block.draw)
                    if block.cache_key is not None:
                        self._images[block.cache_key] = files[index]
                except Exception:
                    self._metrics.record_error("draw")
                    log.exception("drawing failed")
                self._metrics.record_draw_time(time.perf_counter() - started_at)
        allowed_files = {index: data for index, data in files.items() if len(data) <= size_limit}
        if len(allowed_files) < len(files):
            log.error("attachment too large, falling back to text: size_limit=%d", size_limit)
        return allowed_files
