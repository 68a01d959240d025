"""A lock for each key, such as a channel id."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from bot.runtime.worker import OverloadedError


class KeyedLock[K: Hashable]:
    """One `asyncio.Lock` for each key, which is freed when no task holds or awaits it."""

    def __init__(self) -> None:
        self._locks = WeakValueDictionary[K, asyncio.Lock]()

    def is_held(self, key: K) -> bool:
        """Return whether a task holds the lock of `key`."""
        lock = self._locks.get(key)
        return lock is not None and lock.locked()

    @asynccontextmanager
    async def hold(self, key: K, *, timeout: float | None = None) -> AsyncIterator[None]:
        """Hold the lock of `key` during the `async with` block.

        Raise `OverloadedError` if it isn't acquired within `timeout` seconds. With None, wait
        indefinitely.
        """
        lock = self._locks.setdefault(key, asyncio.Lock())
        try:
            async with asyncio.timeout(timeout):
                await lock.acquire()
        except TimeoutError:
            raise OverloadedError from None
        try:
            yield
        finally:
            lock.release()
