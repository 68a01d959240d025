"""A host's data directory, and starting, monitoring and stopping the bot's processes in it."""

import asyncio
import json
import os
import re
import signal
import sqlite3
import sys
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryFile

from tests.process.fake.api import FakeDiscord
from tests.process.fake.payloads import TOKEN
from tests.process.forks import INHERITED_ENVIRONMENT, ForkedProcess, map_shared_double

LAUNCHER = Path(__file__).with_name("launcher.py")
WAIT_TIMEOUT = int(os.environ.get("TEST_TIMEOUT_SECONDS", 90))
"""Seconds before a wait fails. Only a broken bot needs them, however busy the machine is."""


async def wait_until(condition):
    """Poll `condition` and return its first truthy result. Time out after `WAIT_TIMEOUT`."""
    async with asyncio.timeout(WAIT_TIMEOUT):
        while not (result := condition()):
            await asyncio.sleep(0.005)
    return result


class BotProcess:
    def __init__(self, child):
        self._child = child
        self.pid = child.pid
        self.lines = []
        """Standard output and error together."""
        self._outcomes = {}
        self._reader_task = asyncio.create_task(self._read_output())

    async def _read_output(self):
        async for raw in self._child.stdout:
            self.lines.append(line := raw.decode().rstrip("\n"))
            if match := re.search(r" interaction=(\d+) (.*)", line):
                self._get_outcome_future(int(match[1])).set_result(match[2])

    def _get_outcome_future(self, event_id):
        return self._outcomes.setdefault(event_id, asyncio.get_running_loop().create_future())

    async def wait_for_outcome(self, event):
        """Wait for the line that the bot logs when it has finished with an interaction."""
        async with asyncio.timeout(WAIT_TIMEOUT):
            return await asyncio.shield(self._get_outcome_future(event.id))

    def find_log_lines(self, text):
        return [line for line in self.lines if text in line]

    @property
    def running(self):
        return self._child.returncode is None

    @property
    def child_processes(self):
        """The command line of each living process that this one started, by id."""
        command_lines = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                state, _, _, session = (entry / "stat").read_text().rpartition(")")[2].split()[:4]
                if int(session) == self.pid != int(entry.name) and state != "Z":
                    command_lines[int(entry.name)] = (entry / "cmdline").read_text()
        return command_lines

    @property
    def worker_pid(self):
        return next(
            (pid for pid, command in self.child_processes.items() if "spawn_main" in command), None
        )

    @contextmanager
    def pause_worker(self):
        os.kill(worker := self.worker_pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(worker, signal.SIGCONT)

    async def wait_for_exit(self):
        """Wait for the process and all of its children to exit, and return its exit code."""
        await wait_until(lambda: not self.running)
        await wait_until(lambda: not self.child_processes)
        await self._reader_task
        return self._child.returncode

    async def stop(self):
        """Send SIGTERM, and return the exit code."""
        self._child.terminate()
        return await self.wait_for_exit()

    async def kill_process(self):
        self._child.kill()
        await self.wait_for_exit()


class Host:
    has_chat = False
    """Whether chat precedes each `GameDriver` interaction, so that a group's move is reposted."""

    fork_server = None
    """The fork server's socket in tests. It is None in benchmarks, which start a new process."""

    def __init__(self, fake, directory):
        self.fake, self.directory = fake, directory
        self.database = directory / "rain.db"
        self.guild_id = fake.add_guild()
        self.settings = {"DISCORD_TOKEN": TOKEN, "RAIN_DATABASE": str(self.database)}
        self.bot = None
        self.processes = []
        self._suspended_seconds = 0
        self._skipped_seconds_file = TemporaryFile()  # noqa: SIM115

    @classmethod
    @asynccontextmanager
    async def open_host(cls, directory, *, fault_hooks=True, ssl_context=None):
        directory.mkdir(exist_ok=True)
        async with FakeDiscord.start_server(ssl_context=ssl_context) as fake:
            host = cls(fake, directory)
            if ssl_context:
                host.settings["FAKE_TLS"] = "on"
            if fault_hooks:
                host.settings["FAKE_TROUBLE"] = str(directory)
            try:
                yield host
            finally:
                for process in host.processes:
                    # All at once: a bot that outlived its resource tracker would log tracebacks.
                    if process.running or process.child_processes:
                        with suppress(ProcessLookupError):
                            os.killpg(process.pid, signal.SIGKILL)
                    await process.wait_for_exit()
                host._skipped_seconds_file.close()

    async def launch_process(
        self, *arguments, script=LAUNCHER, stdin=asyncio.subprocess.PIPE, **settings
    ):
        command = [sys.executable, str(script), *arguments]
        settings = self.settings | settings | {"FAKE_DISCORD_PORT": str(self.fake.port)}
        if self._uses_fork_server and script == LAUNCHER:
            request = {"command": command, "folder": str(self.directory), "settings": settings}
            child = await ForkedProcess().spawn_process(
                self.fork_server, request, stdin, self._skipped_seconds_file.fileno()
            )
        else:
            child = await asyncio.create_subprocess_exec(
                *command,
                cwd=self.directory,
                env=INHERITED_ENVIRONMENT | settings,
                stdin=stdin,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                start_new_session=True,
            )
        self.processes.append(BotProcess(child))
        return self.processes[-1]

    @property
    def _uses_fork_server(self):
        """False under TLS: certificates load on import, and the fork server has none."""
        return self.fork_server and not self.fake.secure

    async def run_cli(self, *arguments, **settings):
        """Run a CLI command to completion. Return its exit code and output lines."""
        process = await self.launch_process(*arguments, **settings)
        return await process.wait_for_exit(), process.lines

    async def start_bot(self, **settings):
        self.fake.gateway.abort_connections(resumable=False)
        bot = self.bot = await self.launch_process("run", **settings)
        await wait_until(lambda: self.fake.gateway.connected or not bot.running)
        if self._uses_fork_server:
            await self.run_due_jobs()  # or the test would race with the startup jobs
        assert bot.running, bot.lines
        return bot

    async def run_due_jobs(self):
        """Wait until every job that is due has run."""
        (request_file := self.directory / "run the jobs").touch()
        await wait_until(lambda: not (request_file.exists() and self.bot.running))

    async def restart_bot(self):
        assert await self.bot.stop() == 0
        return await self.start_bot()

    def override_constants(self, constants):
        """Give the next bot other values for some constants, each named by its dotted path."""
        self.settings["FAKE_LIMITS"] = json.dumps(constants)

    def advance_clock(self, **duration):
        """Advance Discord's clock and the bot's permanently by `timedelta(**duration)`."""
        self.fake.clock_offset += timedelta(**duration).total_seconds()
        elapsed_seconds = self.fake.clock_offset - self._suspended_seconds
        (temp_file := self.directory / "new clock").write_text(str(elapsed_seconds))
        temp_file.replace(self.directory / "clock")

    def advance_loop_clock(self, seconds):
        """Advance the clock, and unlike `advance_clock`, the bot's sleeps and timeouts too."""
        self.advance_clock(seconds=seconds)
        map_shared_double(self._skipped_seconds_file.fileno())[0] += seconds

    def simulate_suspend(self, **duration):
        """Simulate system sleep: the monotonic clock stops, and the gateway's sessions expire.

        The machine's wall clock stops too, until `set_clock_skew(days=0)` corrects it.
        """
        seconds = timedelta(**duration).total_seconds()
        self._suspended_seconds += seconds
        self.fake.clock_offset += seconds
        self.fake.gateway.abort_connections(resumable=False)

    def set_clock_skew(self, **duration):
        """Put the machine's clock ahead of Discord's. Call this before the bot first starts."""
        skew_seconds = self.fake.clock_offset + timedelta(**duration).total_seconds()
        (temp_file := self.directory / "new clock").write_text(str(skew_seconds))
        temp_file.replace(self.directory / "wrong clock")

    @contextmanager
    def inject_fault(self, name):
        """Enable the launcher's fault `name`. Yield a function that tells whether it triggered."""
        (self.directory / name).touch()
        try:
            yield (self.directory / f"{name} met").exists
        finally:
            (self.directory / name).unlink()
            (self.directory / f"{name} met").unlink(missing_ok=True)

    def query_database(self, sql, *values):
        with closing(sqlite3.connect(f"{self.database.as_uri()}?mode=ro", uri=True)) as db:
            return db.execute(sql, values).fetchall()
