"""Shared by the benchmarks of a running bot: its host, process measurements, and report tables."""

import os
import platform
import re
import time
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from tests.process.fake.buckets import DISCORD_ROUTE_LIMITS
from tests.process.host import Host

GLOBAL_LIMIT = 50


@asynccontextmanager
async def open_host(directory: Path, *, fault_hooks: bool = False) -> AsyncIterator[Host]:
    """Yield a host whose fake Discord enforces the global and per-route rate limits."""
    async with Host.open_host(directory, fault_hooks=fault_hooks) as host:
        host.fake.global_limit, host.fake.route_limits = GLOBAL_LIMIT, DISCORD_ROUTE_LIMITS
        yield host


def read_memory_mb(pid: int, field: str = "VmRSS") -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+) kB", status)[1]) * 1024 / 1e6


def read_cpu_seconds(pid: int) -> float:
    """Return the CPU time of all threads of `pid`, from Linux's `clock_getcpuclockid` clock."""
    return time.clock_gettime(~pid << 3 | 2)


def read_tree_cpu_seconds(pid: int) -> float:
    """Return the CPU time of `pid` and all of its child processes, living or dead."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    seconds = read_cpu_seconds(pid) + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    for children_file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # the thread or the child has just exited
            seconds += sum(read_cpu_seconds(int(c)) for c in children_file.read_text().split())
    return seconds


class TurnCostMeter:
    """Measures one bot's mean time, CPU time, uploaded bytes and API calls per turn."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._turns = 0
        self._totals = [0.0] * 5

    def _read_counters(self) -> tuple[float, ...]:
        bot, fake = self._host.bot, self._host.fake
        worker = read_cpu_seconds(pid) if (pid := bot.worker_pid) else 0
        return (
            time.perf_counter(),
            read_cpu_seconds(bot.pid),
            worker,
            fake.uploaded_bytes,
            fake.calls.total(),
        )

    async def measure_round(self, turns: int, workload: Awaitable[None]) -> None:
        before = self._read_counters()
        await workload
        readings = zip(self._totals, before, self._read_counters(), strict=True)
        self._totals = [total + end - start for total, start, end in readings]
        self._turns += turns
        self.seconds, self.own_cpu, self.worker_cpu, self.uploaded, self.calls = (
            total / self._turns for total in self._totals
        )
        self.cpu = self.own_cpu + self.worker_cpu


def assert_no_errors(*hosts: Host) -> None:
    for host in hosts:
        assert host.fake.violations == [], host.fake.violations
        assert host.bot.find_log_lines(" ERROR ") == [], host.bot.find_log_lines(" ERROR ")[:3]


def create_parser(name: str, description: str) -> ArgumentParser:
    return ArgumentParser(
        f"python -m bench.{name}",
        description=description,
        formatter_class=RawDescriptionHelpFormatter,
    )


def print_machine() -> None:
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores", flush=True)


def print_table(header: Iterable[str], *rows: Iterable[str]) -> None:
    """Print a Markdown table."""
    header = list(header)
    print()
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
