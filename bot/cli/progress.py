"""Shows the progress of a slow database operation on a terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Lazy, so that a bot whose start is quick never loads rich.
lazy from rich.console import Console
lazy from rich.markup import escape

from gentle_rain.database.files import progress_callback

DELAY_SECONDS = 2.0
REFRESH_SECONDS = 0.2


@contextmanager
def show_progress(first_step: str) -> Iterator[Callable[[str], None]]:
    """Show a status line on stderr if the `with` block runs longer than `DELAY_SECONDS`.

    The line has the elapsed time and the current step's name, initially `first_step`. Yield a
    function that sets that name, which is also installed as `progress_callback`. Show nothing
    unless stderr is a terminal.
    """
    steps, finished, started_at = [first_step], threading.Event(), time.monotonic()

    def format_status() -> str:
        return f"{escape(steps[-1])}… {time.monotonic() - started_at:.0f} s"

    def run_display() -> None:
        if not finished.wait(DELAY_SECONDS) and sys.stderr.isatty():
            with Console(stderr=True).status(format_status()) as status:
                while not finished.wait(REFRESH_SECONDS):
                    status.update(format_status())

    # A thread, because SQLite blocks the caller for the whole of a step.
    display_thread = threading.Thread(target=run_display, daemon=True)
    display_thread.start()
    try:
        with progress_callback.set(steps.append):
            yield steps.append
    finally:
        finished.set()
        display_thread.join()
