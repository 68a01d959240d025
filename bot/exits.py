"""Command-line errors and their exit codes."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gentle_rain.database.files import UnavailableDatabaseError, UnusableDatabaseError

EXIT_FAILURE = 1
EXIT_CONFIG = 78
"""EX_CONFIG. A restart won't help, so the systemd unit doesn't restart the bot on this code."""


class CommandError(Exception):
    """A failure that is printed as one line with its cause and remedy, without a traceback."""

    exit_code = EXIT_FAILURE


class ConfigError(CommandError):
    """A failure that persists until the host changes the configuration."""

    exit_code = EXIT_CONFIG


@contextmanager
def translate_database_errors() -> Iterator[None]:
    """Re-raise database errors as a `CommandError` or `ConfigError` that names RAIN_DATABASE."""
    try:
        yield
    except UnavailableDatabaseError as error:
        raise CommandError(f"RAIN_DATABASE: {error}") from None
    except UnusableDatabaseError as error:
        raise ConfigError(f"RAIN_DATABASE: {error}") from None
    except sqlite3.OperationalError as error:
        raise CommandError(
            f"RAIN_DATABASE: {error}; run `gentle-rain doctor`, and try again"
        ) from None


def format_command_names(message: object) -> str:
    """Return `message` with `gentle-rain` replaced by the command that started this process.

    `gentle-rain` is seldom on PATH, so the reader could not run a suggested command as written.
    """
    words = sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1]  # such as python -m bot
    if Path(sys.argv[0]).stem == "gentle-rain":
        words = sys.argv[:1]
    program = " ".join(f'"{word}"' if " " in word else word for word in words)
    program = os.environ.get("GENTLE_RAIN_COMMAND", program)  # Docker and systemd set this
    return str(message).replace("`gentle-rain ", f"`{program} ")
