"""The command line reads oversized input with bounded time and memory."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest

from bot.config import MAX_TEXT_BYTES
from bot.exits import EXIT_CONFIG, EXIT_FAILURE
from tests.cases import CASES
from tests.process.forks import INHERITED_ENVIRONMENT
from tests.process.host import WAIT_TIMEOUT

COMMAND = [sys.executable, "-m", "bot"]
RECORD = json.dumps(CASES["perfect-21"]["record"]).encode()
SPACES = " " * 250_000


@pytest.fixture
def start_process(tmp_path):
    processes = []

    def start(*arguments, **environment):
        process = subprocess.Popen(
            [*COMMAND, *arguments],
            cwd=tmp_path,
            env=INHERITED_ENVIRONMENT | environment,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        with process:
            process.kill()


def send_oversized_input(process, pipe):
    """Write 300 KiB and leave `pipe` open, so that a read to end-of-file would never return."""
    with suppress(BrokenPipeError):
        pipe.write(RECORD.ljust(300 * 1024))
    return process.wait(WAIT_TIMEOUT), process.stdout.read().decode()


def test_replay_refuses_oversized_stdin_before_end_of_file(start_process):
    process = start_process("replay", "/dev/stdin")
    assert send_oversized_input(process, process.stdin) == (
        EXIT_FAILURE,
        "gentle-rain: /dev/stdin: is larger than the limit of 256 KiB\n",
    )


def test_replay_refuses_oversized_fifo_before_end_of_file(start_process, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    process = start_process("replay", "fifo")
    with (tmp_path / "fifo").open("wb", buffering=0) as fifo:
        exit_code, output = send_oversized_input(process, fifo)
    assert (exit_code, output) == (
        EXIT_FAILURE,
        "gentle-rain: fifo: is larger than the limit of 256 KiB\n",
    )


def test_run_refuses_oversized_token_pipe_before_end_of_file(start_process):
    process = start_process("run", DISCORD_TOKEN_FILE="/dev/stdin")
    exit_code, output = send_oversized_input(process, process.stdin)
    assert exit_code == EXIT_CONFIG
    assert "DISCORD_TOKEN_FILE: is larger than the limit of 256 KiB" in output


def test_replay_reads_piped_record_at_size_limit(start_process):
    process = start_process("replay", "/dev/stdin", "--json")
    output, _ = process.communicate(RECORD.rjust(MAX_TEXT_BYTES), WAIT_TIMEOUT)
    assert (process.returncode, json.loads(output)["score"]) == (0, 21)


@pytest.mark.parametrize(
    "value",
    [f"a{SPACES}b", f"a{SPACES}b # comment", f"a{SPACES}b#c"],
    ids=["plain", "comment", "hash"],
)
def test_run_parses_dotenv_value_with_long_whitespace(start_process, tmp_path, value):
    (tmp_path / ".env").write_text(f"RAIN_LOG_LEVEL={value}\n")
    process = start_process("run")
    output, _ = process.communicate(timeout=WAIT_TIMEOUT)
    assert process.returncode == EXIT_CONFIG
    assert "RAIN_LOG_LEVEL must be info, warning or error" in output.decode()
