"""A fork server that starts each test's bot with its modules preloaded, saving a second of CPU.

Run as a script, this file is the server. A test can also advance a forked bot's event loop clock,
so that no test waits for a real timeout.
"""

import asyncio
import json
import mmap
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from selectors import DefaultSelector
from types import SimpleNamespace

INHERITED_ENVIRONMENT = {
    name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ
}
"""The only variables passed to the bot, so that it never uses a real token or proxy."""


def map_shared_double(file):
    """Map the descriptor `file` as one double that is shared between processes."""
    os.ftruncate(file, 8)
    return memoryview(mmap.mmap(file, 8)).cast("d")


class ForkedProcess:
    """The subset of `asyncio.subprocess.Process` that tests use, for a forked bot."""

    returncode = None

    async def spawn_process(self, parent, request, stdin, skipped):
        (child_input, self._input), (output, child_output) = os.pipe(), os.pipe()
        local_socket, remote_socket = socket.socketpair()
        with remote_socket:
            stdin_fd = child_input if stdin == subprocess.PIPE else stdin
            message = json.dumps(request).encode()
            socket.send_fds(
                parent, [message], [remote_socket.fileno(), stdin_fd, child_output, skipped]
            )
        os.close(child_input)
        os.close(child_output)
        self.stdout = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(self.stdout), os.fdopen(output)
        )
        self._status_reader, self._connection = await asyncio.open_connection(sock=local_socket)
        self.pid = int(await self._status_reader.readline())
        self._exit_task = asyncio.create_task(self._wait_for_exit())
        return self

    async def _wait_for_exit(self):
        self.returncode = int(await self._status_reader.readline())
        self._connection.close()
        os.close(self._input)

    def terminate(self):
        os.kill(self.pid, signal.SIGTERM)

    def kill(self):
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)


@contextmanager
def start_fork_server():
    """Start the fork server and yield its request socket. The server exits when that closes."""
    local_socket, remote_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with (
        subprocess.Popen(
            [sys.executable, __file__], env=INHERITED_ENVIRONMENT, stdin=remote_socket
        ),
        local_socket,
    ):
        remote_socket.close()
        yield local_socket


def warm_caches():
    """Import the bot and fill its caches once, before any fork. Return the launcher module."""
    import launcher

    launcher.reduce_startup_cost()
    launcher.patch_rng_and_delays()
    from render import lessons, picture

    lessons.draw_emoji = cache(lessons.draw_emoji)
    import bot.cli.doctor
    import bot.cli.main
    import bot.cli.smoke_test  # noqa: F401
    from bot.locales import catalogues
    from gentle_rain.game.tiles import Lily

    picture.warm_art_cache()
    for lily in Lily:
        lessons.draw_emoji(lily)
    for name in catalogues.list_languages():
        catalogues.get_localizer(name).join_and("ab")
    return launcher


def serve_fork_requests():
    """Fork for each request. In the child, return the request and the shared loop clock offset."""
    requests = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, files, *_ = socket.recv_fds(requests, 2**16, 4)
        if not message:
            os._exit(0)
        if os.fork() == 0:
            requests.close()
            _fork_and_report_status(*files[:3])
            return json.loads(message), map_shared_double(files[3])
        for file in files:
            os.close(file)


def _fork_and_report_status(status_fd, stdin, stdout):
    """Fork again and return in the child. Write its pid and exit code to `status_fd`.

    The intermediate process is needed because only a parent can read an exit code.
    """
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if pid := os.fork():
        os.close(stdout)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        with suppress(OSError):
            os.write(status_fd, b"%d\n" % code)
        os._exit(0)
    os.setsid()
    os.write(status_fd, b"%d\n" % os.getpid())
    for file, number in ((stdin, 0), (stdout, 1), (stdout, 2)):
        os.dup2(file, number)
    for file in (status_fd, stdin, stdout):
        os.close(file)


def install_loop_clock_offset(test_offset):
    """Add `test_offset` to the event loop's clock, and skip discord.py's sleeps after a 5xx.

    The skipped sleeps still count toward timeouts.
    """
    import discord

    time, select, retry_offset = asyncio.BaseEventLoop.time, DefaultSelector.select, [0]
    asyncio.BaseEventLoop.time = lambda loop: time(loop) + test_offset[0] + retry_offset[0]
    DefaultSelector.select = lambda self, wait: select(self, wait if wait == 0 else 0.01)

    async def skip_sleep(seconds):
        if isinstance(seconds, float):  # a rate limit's, which the fake's clock must agree with
            await asyncio.sleep(seconds)
            return
        for _ in range(seconds * 4):
            retry_offset[0] += 0.25
            await asyncio.sleep(0)

    patched_asyncio = SimpleNamespace(**vars(asyncio) | {"sleep": skip_sleep})
    discord.http.asyncio = discord.webhook.async_.asyncio = patched_asyncio


def install_job_trigger(directory):
    """Run a scheduler tick when a request file appears in `directory`, then delete the file."""
    from bot.runtime.tasks import Scheduler

    request_file, tick, running, ticks = (
        directory / "run the jobs",
        Scheduler.start_due_jobs,
        set(),
        [],
    )

    async def run_requested_tick(scheduler):
        await asyncio.gather(*running, return_exceptions=True)
        await asyncio.gather(*tick(scheduler), return_exceptions=True)
        request_file.unlink()

    def poll_tick_request(scheduler):
        if not all(task.done() for task in ticks):
            return
        if request_file.exists():
            ticks[:] = [asyncio.create_task(run_requested_tick(scheduler))]
        else:
            running.update(tick(scheduler))
            running.difference_update([job for job in running if job.done()])

    Scheduler.start_due_jobs = poll_tick_request


if __name__ == "__main__":
    launcher = warm_caches()
    request, skipped = serve_fork_requests()
    os.chdir(request["folder"])
    os.environ.update(request["settings"])
    sys.argv, sys.orig_argv = request["command"][1:], request["command"]
    install_loop_clock_offset(skipped)
    install_job_trigger(Path.cwd())
    launcher.main()
