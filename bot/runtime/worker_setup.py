"""The code that the worker process runs as it starts.

It is apart from worker.py so that the worker doesn't import asyncio, which costs time and memory.
"""

import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path


def prepare_worker(liveness_pipe: Connection) -> None:
    """Lower the worker process's priority, and make it exit when `liveness_pipe` closes.

    The pipe closes even if the bot is killed by SIGKILL.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
    with suppress(OSError):  # on Linux, be the first to be killed if memory runs out
        Path("/proc/self/oom_score_adj").write_text("1000")

    def exit_with_parent() -> None:
        with suppress(EOFError, OSError):
            liveness_pipe.recv()
        os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()
