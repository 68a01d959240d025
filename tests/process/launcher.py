"""Runs the installed `gentle-rain` against the fake at FAKE_DISCORD_PORT, and nothing else.

Tests also set FAKE_TROUBLE to a directory. A file there named after a fault enables that fault. The
file "clock" holds the seconds that the test has advanced, and "wrong clock" holds the skew of this
machine's clock. FAKE_TROUBLE also seeds the shuffles and shortens discord.py's gateway delays.

FAKE_LIMITS is JSON that overrides constants, such as {"bot.messaging.uploads.MAX_WAITING": 3}.
Crash and soak tests restart the bot faster than its login backoff allows, so the backoff is off
unless FAKE_FREE_LOGINS is set. FAKE_TLS enables TLS, and FAKE_SQLITE simulates an old SQLite
version. FAKE_KILL_AT=n kills the process before its nth rename or directory removal.
FAKE_RESET_ERRNO is the error number of a lost connection.
"""

import gc
import json
import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial, partialmethod
from importlib import import_module
from importlib.metadata import entry_points
from itertools import count
from pathlib import Path
from random import Random
from types import SimpleNamespace

# The worker process imports this script again, and must load no more than a real worker does.
lazy import asyncio
lazy import ssl


def reduce_startup_cost():
    """Disable garbage collection for the imports, and skip loading system CAs without TLS."""
    gc.disable()
    if not os.environ.get("FAKE_TLS"):
        ssl.SSLContext.set_default_verify_paths = lambda context: None


def redirect_to_fake_discord(*, exit_with_parent=True):
    import discord
    from yarl import URL

    port = os.environ["FAKE_DISCORD_PORT"]
    tls_suffix = "s" if os.environ.get("FAKE_TLS") else ""
    discord.http.Route.BASE = f"http{tls_suffix}://127.0.0.1:{port}/api"
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = URL(
        f"ws{tls_suffix}://127.0.0.1:{port}/gateway"
    )
    sys.addaudithook(_enforce_loopback)
    if exit_with_parent and not os.isatty(0):  # a terminal's input is the bot's to read
        threading.Thread(target=_exit_on_stdin_eof, daemon=True).start()


def _exit_on_stdin_eof():
    """Exit when the test process closes stdin, so that an interrupted run leaves no bot."""
    os.read(0, 1)
    os._exit(1)


def _enforce_loopback(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        host = arguments[1][0] if event == "socket.connect" else arguments[0]
        if host != "127.0.0.1":
            raise RuntimeError(f"only loopback may be reached from here, not {host}")


def configure_login_backoff():
    from bot.cli import hosted_bot

    hosted_bot.FREE_LOGINS = int(os.environ.get("FAKE_FREE_LOGINS", sys.maxsize))


def create_seeded_secrets():
    """Return a seeded replacement for the `secrets` module, to fix the daily shuffles."""
    rng = Random(1)
    return SimpleNamespace(token_hex=lambda size: rng.randbytes(size).hex())


def patch_rng_and_delays():
    import discord

    from bot.runtime import tasks
    from gentle_rain.game.players import shuffle_deck
    from gentle_rain.sessions import attempts, start

    async def skip_identify_delay(client, shard_id, *, initial):
        pass

    start.generate_secure_shuffle = partial(shuffle_deck, Random(1))
    attempts.secrets = create_seeded_secrets()
    tasks.TICK_INTERVAL = timedelta(seconds=0.1)  # before the client imports it
    discord.backoff.ExponentialBackoff.delay = lambda backoff: 0.02
    discord.Client.before_identify_hook = skip_identify_delay
    discord.Client.__init__ = partialmethod(discord.Client.__init__, guild_ready_timeout=0.2)


def install_fault_hooks(directory):
    import sqlite3

    from render import picture

    def block_during_fault(fault_name):
        while (directory / fault_name).exists():
            (directory / f"{fault_name} met").touch()
            time.sleep(0.02)

    class Connection(sqlite3.Connection):
        def execute(self, sql, *values):
            block_during_fault("stuck database")
            # Permissions don't bind root, so SQLite is told to refuse as it would on such a disk.
            if sql.startswith("BEGIN"):
                super().execute(f"PRAGMA query_only = {(directory / 'read-only disk').exists()}")
            return super().execute(sql, *values)

    def fail_process_start(_):
        raise BlockingIOError("Resource temporarily unavailable")

    def paint_picture(*arguments, **options):
        block_during_fault("stuck drawing")
        if (directory / "broken renderer").exists():
            raise OSError("encoder not available")
        return paint(*arguments, **options)

    if version := os.environ.get("FAKE_SQLITE"):
        sqlite3.sqlite_version = version
        sqlite3.sqlite_version_info = tuple(map(int, version.split(".")))
    if (directory / "no worker").exists():
        multiprocessing.get_context("spawn").Process.start = fail_process_start
    if (directory / "no bundle").exists():  # as on a new Mac
        ssl.create_default_context = lambda: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if (directory / "no signal handlers").exists():  # as on Windows
        asyncio.SelectorEventLoop.add_signal_handler = asyncio.AbstractEventLoop.add_signal_handler

    connect, paint = sqlite3.connect, picture.paint_picture
    sqlite3.connect = lambda *path, **options: connect(*path, factory=Connection, **options)
    picture.paint_picture = paint_picture


def install_clock_offset(directory):
    from bot import compat
    from bot.messaging import caches, rate_limiter
    from bot.runtime import clock

    def read_offset():
        with suppress(FileNotFoundError):
            return float((directory / "clock").read_text())
        return 0

    def get_monotonic_time():
        return time.monotonic() + read_offset()

    compat.monotonic = clock.monotonic = get_monotonic_time
    if not (directory / "wrong clock").exists():
        clock.time = lambda: time.time() + read_offset()
    caches.time = rate_limiter.time = SimpleNamespace(monotonic=get_monotonic_time)


def install_wall_clock_skew(file):
    """Skew the whole process's wall clock by the seconds in `file`.

    `file` must exist at startup, and is polled for changes.
    """
    if not file.exists():
        return
    import time_machine

    monotonic_origin = time.time() - time.monotonic()
    clock = time_machine.travel(time.time() + float(file.read_text())).start()

    def poll_skew_file():
        while True:
            clock.move_to(monotonic_origin + time.monotonic() + float(file.read_text()))
            time.sleep(0.02)

    threading.Thread(target=poll_skew_file, daemon=True).start()


def install_send_fault(directory):
    import discord

    def send_with_fault(channel, *arguments, **options):
        if (directory / "wrong argument").exists():
            print("sending with a wrong argument", flush=True)
            options["view"] = "not a view"
        return send(channel, *arguments, **options)

    send, discord.abc.Messageable.send = discord.abc.Messageable.send, send_with_fault


def install_reset_errno(error_number):
    """Report each lost HTTP connection as a reset with `error_number`, as another system would."""
    from aiohttp.client_proto import ResponseHandler

    def lose_connection(handler, error):
        connection_lost(handler, OSError(error_number, "Connection reset by peer"))

    connection_lost = ResponseHandler.connection_lost
    ResponseHandler.connection_lost = lose_connection


def kill_at_file_operation(number):
    """Send SIGKILL to this process just before its `number`th rename or directory removal."""
    operations = count(1)

    def count_operation(event, _):
        if event in ("os.rename", "os.rmdir") and next(operations) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count_operation)


def override_constants():
    for path, value in json.loads(os.environ.get("FAKE_LIMITS", "{}")).items():
        name, _, constant = path.rpartition(".")
        module = import_module(name)
        assert hasattr(module, constant), path
        setattr(module, constant, value)


def main():
    redirect_to_fake_discord()
    if fault_directory := os.environ.get("FAKE_TROUBLE"):
        install_fault_hooks(Path(fault_directory))
        install_wall_clock_skew(Path(fault_directory) / "wrong clock")
        if sys.argv[1:] == ["run"]:
            install_clock_offset(Path(fault_directory))
            install_send_fault(Path(fault_directory))
    if sys.argv[1:] == ["run"]:
        override_constants()
    configure_login_backoff()  # last, because it imports the whole bot
    if error_number := os.environ.get("FAKE_RESET_ERRNO"):
        install_reset_errno(int(error_number))
    if number := os.environ.get("FAKE_KILL_AT"):
        kill_at_file_operation(int(number))
    if fault_directory:
        gc.freeze()
        gc.enable()
    [command] = entry_points(group="console_scripts", name="gentle-rain")
    sys.exit(command.load()())


# The worker process imports this file too, and must stay as light as it is for a host.
if __name__ == "__main__":
    if os.environ.get("FAKE_TROUBLE"):
        reduce_startup_cost()
        patch_rng_and_delays()
    main()
