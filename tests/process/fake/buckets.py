"""Discord's limit for each route, with the headers that announce it.

Discord doesn't publish the figures. These were measured by the authors of the hata library.
"""

import time
from collections import defaultdict
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class RouteLimit:
    bucket: str
    calls: int
    seconds: float
    scope_attribute: str
    """The `Call` attribute that keys the bucket: "channel", "event", or "fake" for the whole bot.
    """


_TOKEN = RouteLimit("token", 5, 2, "event")
DISCORD_ROUTE_LIMITS = {
    "send": RouteLimit("send", 5, 4, "channel"),
    "edit by id": RouteLimit("edit", 5, 4, "channel"),
    "delete by id": RouteLimit("delete", 3, 1, "channel"),
    "post": _TOKEN,
    "whisper": _TOKEN,
    "edit": _TOKEN,
    "thread": RouteLimit("thread", 50, 300, "fake"),
    "upload": RouteLimit("emoji", 1, 1.5, "fake"),
}
FAST_ROUTE_LIMITS = {
    name: limit if name == "thread" else replace(limit, seconds=limit.seconds / 10)
    for name, limit in DISCORD_ROUTE_LIMITS.items()
}
"""The same limits with the short windows divided by ten, since tests click faster than members."""


@dataclass
class Window:
    limit: RouteLimit
    reset_at: float
    used: int = 0

    @property
    def exceeded(self):
        return self.used > self.limit.calls

    def get_reset_after(self, now):
        return round(max(0, self.reset_at - now) + 0.001, 3)

    def build_headers(self, now):
        reset_after = self.get_reset_after(now)
        return {
            "X-RateLimit-Bucket": self.limit.bucket,
            "X-RateLimit-Limit": str(self.limit.calls),
            "X-RateLimit-Remaining": str(max(0, self.limit.calls - self.used)),
            "X-RateLimit-Reset": f"{time.time() + reset_after:.3f}",
            "X-RateLimit-Reset-After": f"{reset_after:.3f}",
        }


class Buckets:
    def __init__(self):
        self._windows = defaultdict(dict)
        """For each limit, its open windows, oldest first."""

    def count_call(self, limit, call, now):
        """Count a call in its window, which opens at the first call."""
        windows = self._windows[limit]
        while windows and now >= windows[oldest := next(iter(windows))].reset_at:
            del windows[oldest]
        key = getattr(call, limit.scope_attribute)
        window = windows.setdefault(key, Window(limit, now + limit.seconds))
        window.used += 1
        return window
