"""The health file, which `run --health-file` writes and `gentle-rain health` checks."""

import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from bot.exits import EXIT_CONFIG, CommandError

HEALTHY = "ok"
DISCONNECTED = "not connected to Discord; see the bot's log"
WRITE_INTERVAL_SECONDS = 10
MAX_AGE_SECONDS = 60


class HealthFile:
    """A file with the bot's status as its text. Its modification time is a heartbeat.

    If `path` is None, nothing is written.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._status, self._written_at = "", 0.0

    def record_heartbeat(self, is_healthy: bool, now: float) -> None:
        """Write the status for `is_healthy` to the health file, unless it was written recently.

        An unchanged status is rewritten every `WRITE_INTERVAL_SECONDS`. `now` is a monotonic time
        in seconds.
        """
        status = HEALTHY if is_healthy else DISCONNECTED
        if status != self._status or now - self._written_at >= WRITE_INTERVAL_SECONDS:
            self._written_at = now
            self.write_status(status)

    def write_status(self, status: str) -> None:
        """Atomically replace the health file's text with `status`, ignoring any `OSError`."""
        self._status = status
        if self._path:
            with suppress(OSError):
                temporary_path = Path(f"{self._path}.new")
                temporary_path.write_text(status, "utf-8", "backslashreplace")
                temporary_path.replace(self._path)


def check_health(path: Path) -> None:
    """Print "ok" if `path` has a recent healthy status. Otherwise raise `CommandError`."""
    try:
        status, age = path.read_text("utf-8", "replace"), time.time() - path.stat().st_mtime
    except OSError as error:
        raise CommandError(
            f"{path} can't be read ({error.strerror}); the bot isn't running with that "
            "--health-file, or can't write it"
        ) from None
    if status != HEALTHY:
        raise CommandError(status or f"{path} is empty")
    if abs(age) > MAX_AGE_SECONDS:
        raise CommandError(f"the bot is not responding: its last heartbeat is {age:.0f} s old")
    print(status)


def idle_until_signal(health_file: HealthFile, status: str) -> NoReturn:
    """Write `status` to `health_file`, sleep until SIGTERM or SIGINT, and exit with `EXIT_CONFIG`.

    Docker's restart policies can't exempt an exit code, so exiting at once would cause a login
    loop.
    """
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: sys.exit(EXIT_CONFIG))
    health_file.write_status(status)
    while True:
        time.sleep(1)  # a signal that another thread receives doesn't interrupt a sleep
