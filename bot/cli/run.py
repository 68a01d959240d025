"""`gentle-rain run`: connects to Discord, and serves until a signal or a fatal error."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
from contextlib import AsyncExitStack, suppress
from functools import partial

from bot.cli import data, first_run, login
from bot.cli.health import HealthFile
from bot.cli.hosted_bot import HostedBot, LoginBackoff
from bot.config import BotConfig, load_config
from bot.exits import EXIT_CONFIG, ConfigError, format_command_names
from bot.runtime.monitoring import PrometheusMetrics, configure_logging
from bot.runtime.worker import limit_malloc_arenas
from gentle_rain.database import backups, files
from gentle_rain.database.file_watcher import FileState, FileWatcher

log = logging.getLogger(__name__)

SHUTDOWN_GRACE_SECONDS = 3.0
CLOSE_TIMEOUT_SECONDS = 0.7
FORCED_EXIT_SECONDS = 4.7


def main(health_file: HealthFile) -> None:
    config = load_config()
    if not (config.token or config.token_file) and os.isatty(0):
        config = first_run.prompt_for_token(config)
    token = config.require_token()
    configure_logging(config.log_level, token)
    # Modules are never freed, and reference counting frees nearly all that an interaction
    # allocates, so the cycle collector can run rarely.
    gc.freeze()
    gc.set_threshold(10_000)
    limit_malloc_arenas()
    with files.lock_database(config.database), suppress(asyncio.CancelledError):
        asyncio.run(_run_bot(config, token, health_file))
    log.info("stopped")


def create_metrics(config: BotConfig) -> PrometheusMetrics | None:
    """Return the metrics, or None if RAIN_METRICS_PORT is not set.

    Raise `ConfigError` if the `metrics` extra is not installed.
    """
    try:
        return PrometheusMetrics() if config.metrics_port else None
    except ImportError:
        raise ConfigError(
            "RAIN_METRICS_PORT needs the metrics extra; in the project's directory, run "
            "pip install '.[metrics]'"
        ) from None


async def _run_bot(config: BotConfig, token: str, health_file: HealthFile) -> None:
    _cancel_on_signal()
    while await _serve_discord(config, token, health_file):
        log.warning(
            "-wal or -shm file deleted, reopening the database, no moves lost: file=%s",
            config.database.absolute(),
        )


async def _serve_discord(config: BotConfig, token: str, health_file: HealthFile) -> bool:
    """Open the database, and run the bot until it stops.

    Return True if it stopped because SQLite's -wal or -shm file was deleted, so the caller must
    call this again. Return False if the Discord client closed.
    """
    path = config.database
    metrics, network, backoff = (
        create_metrics(config),
        login.NetworkConfig(config),
        LoginBackoff(path, token),
    )
    is_new = not data.check_files(config)
    await backoff.wait_for_login()
    backoff.record_login()
    await login.retry_with_backoff(partial(data.check_application, path, token, network))
    # Closing any handle on the file drops SQLite's locks, so `exit_stack` closes the watcher's
    # handle after the database.
    async with AsyncExitStack() as exit_stack, data.open_database(config) as database:
        watcher = FileWatcher(database, exit_stack.enter_context(path.open("rb", buffering=0)))
        if is_new:
            log.warning("made a new database file=%s", path.absolute())
        client = HostedBot(database, backoff, metrics)
        if metrics and (port := config.metrics_port):
            metrics_server = metrics.serve_http(
                config.metrics_host, port, lambda: client.is_healthy
            )
            try:
                await exit_stack.enter_async_context(metrics_server)
            except OSError, UnicodeError:
                raise ConfigError(
                    f"can't listen on port {port}; choose a free RAIN_METRICS_PORT, and an "
                    "address of this machine for RAIN_METRICS_HOST"
                ) from None
        serve_task = asyncio.create_task(
            login.retry_with_backoff(partial(client.login_and_connect, token, network))
        )
        watch_task = asyncio.create_task(watcher.watch_files())
        try:
            while not (serve_task.done() or watch_task.done()):
                health_file.record_heartbeat(client.is_healthy, asyncio.get_running_loop().time())
                await asyncio.wait(
                    [serve_task, watch_task], timeout=1, return_when="FIRST_COMPLETED"
                )
                if client.corruption_error:
                    raise client.corruption_error
        finally:
            # In a task of its own, because this one may have been cancelled.
            stop_task = asyncio.create_task(
                _stop_bot(client, [serve_task, watch_task], watcher, config)
            )
            try:
                await asyncio.shield(stop_task)
            finally:
                await stop_task  # a signal must not skip its check of the file
        if watch_task.cancelled():
            await serve_task
            return False
        await watch_task
        return True


async def _stop_bot(
    client: HostedBot, tasks: list[asyncio.Task[None]], watcher: FileWatcher, config: BotConfig
) -> None:
    """Stop `client`, cancel `tasks`, checkpoint the WAL, and back up a small database.

    If the database file was deleted or replaced, exit the process at once with `EXIT_CONFIG`.
    """
    database, was_ready = client.database, client.is_ready()
    await client.stop_services(SHUTDOWN_GRACE_SECONDS)
    with suppress(TimeoutError):
        await asyncio.wait_for(client.close(), CLOSE_TIMEOUT_SECONDS)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    await database.reader.interrupt()
    # Closing checkpoints only if no other program has the database open.
    is_checkpointed = await watcher.try_checkpoint()
    state = await watcher.get_state()
    if state is FileState.INTACT:
        if was_ready and database.path.stat().st_size <= files.MAX_SMALL_FILE_BYTES:
            await client.backup_database(force=True)
    elif not (state is FileState.WAL_DELETED and is_checkpointed):
        if state is FileState.OVERWRITTEN:
            watcher.discard_wal()
        elif was_ready:
            await backups.rescue_database(database, config.backup_directory, client.clock())
        suffix = "-wal" if state is FileState.WAL_DELETED else ""
        line = f"{database.path.absolute()}{suffix} was deleted or replaced while the bot ran"
        with suppress(OSError):  # the terminal may be closed
            print(
                format_command_names(f"gentle-rain: {line}; {files.RESTORE_REMEDY}"),
                file=sys.stderr,
                flush=True,
            )
        # Closing would write our write-ahead log into a file that was copied over the database.
        os._exit(EXIT_CONFIG)


def _cancel_on_signal() -> None:
    """Install handlers that cancel the current task on SIGTERM, SIGINT or SIGHUP.

    If the process is still running `FORCED_EXIT_SECONDS` seconds after the signal, it is terminated
    with `os._exit(0)`.
    """
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    # A thread blocked in a DNS lookup would exceed the documented shutdown time of 5 seconds.
    watchdog = threading.Timer(FORCED_EXIT_SECONDS, os._exit, (0,))
    watchdog.daemon = True

    def begin_shutdown(*_: object) -> None:
        if task and not task.done() and not watchdog.is_alive():
            watchdog.start()
            loop.call_soon_threadsafe(log.info, "stopping")
            loop.call_soon_threadsafe(task.cancel)

    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, begin_shutdown)

    terminal_descriptors = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def handle_sighup(*_: object) -> None:
        for descriptor in terminal_descriptors:  # writing to a closed terminal fails with EIO
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        begin_shutdown()

    # `nohup` starts the bot with SIGHUP ignored.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, handle_sighup)
