"""Per-user rate limits for expensive commands. Moves have no cooldown."""

import time

from cachetools import TTLCache
from discord.app_commands import Cooldown

WINDOW_SECONDS = 60
USES_PER_WINDOW = {
    "start": 8,
    "daily": 10,
    "share": 6,
    "challenge": 3,
    "join": 10,
    "leave": 10,
    "show": 4,
    "games": 10,
    "point": 30,
    "preview": 60,
    "describe": 60,
    "closer": 60,
    "help": 60,
    "hint": 30,
    "tiles": 30,
    "review": 4,
    "review page": 60,
    "replay": 3,
    "stats": 10,
    "leaderboard": 60,
    "post leaderboard": 1,  # per channel: callers pass the channel id as `user_id`
    "pond": 10,
    "post pond": 1,  # per channel too
    "export": 2,
    "forget": 2,
}


class Cooldowns:
    def __init__(self) -> None:
        self._cooldowns: TTLCache[tuple[int, str], Cooldown] = TTLCache(100_000, WINDOW_SECONDS)

    def record_use(self, user_id: int, command: str) -> float | None:
        """Count one use of `command` by `user_id` toward that command's rate limit.

        Return None if the use is allowed, or the seconds to wait if the limit is exceeded.
        """
        new_cooldown = Cooldown(USES_PER_WINDOW[command], WINDOW_SECONDS)
        cooldown = self._cooldowns[user_id, command] = self._cooldowns.get(
            (user_id, command), new_cooldown
        )
        return cooldown.update_rate_limit(time.monotonic())
