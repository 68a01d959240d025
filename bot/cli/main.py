"""`gentle-rain`: parses the arguments and runs one command."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
lazy import asyncio

from bot.exits import (
    EXIT_FAILURE,
    CommandError,
    ConfigError,
    format_command_names,
    translate_database_errors,
)
from gentle_rain.database.files import DISK_FULL_ERRNOS

# Lazy, so that a command loads only its own modules, and the worker process never loads discord.py.
lazy from bot.cli import data, demo, doctor, health, login, replay, run

EXIT_INTERRUPTED = 130


def _make_range_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    def parse_number(text: str) -> int:
        if not minimum <= int(text) <= maximum:
            raise argparse.ArgumentTypeError(f"must be from {minimum} to {maximum}")
        return int(text)

    return parse_number


def _parse_snowflake(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 2**63):
        raise argparse.ArgumentTypeError(
            "must be a number; in Discord, turn on Developer Mode under Settings, Advanced, "
            "then right-click the member or channel, and choose Copy User ID or Copy Channel ID"
        )
    return int(text)


def get_installed_version(package: str = "gentle-rain") -> str:
    try:
        return version(package)
    except PackageNotFoundError:  # a hosting panel may install only the dependencies
        return "unknown: not installed"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gentle-rain", description="Play A Gentle Rain together in a Discord channel."
    )
    parser.add_argument("--version", action="version", version=get_installed_version())
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    demo_parser = add_command("demo", "play in your browser, with a simulated Discord")
    demo_parser.add_argument(
        "--port", type=_make_range_parser(1, 65535), help="a free port by default"
    )
    demo_parser.add_argument(
        "--past-games",
        type=_make_range_parser(0, 500),
        metavar="N",
        help="have a program play N games first, to fill the boards and the pond; "
        "0 starts with an empty server",
    )
    run_parser = add_command("run", "connect to Discord, with DISCORD_TOKEN and RAIN_DATABASE")
    run_parser.add_argument(
        "--health-file", type=Path, metavar="FILE", help="keep the bot's status in this file"
    )
    run_parser.add_argument(
        "--idle-on-config-error",
        action="store_true",
        help="wait to be stopped, instead of exiting with 78 and being restarted",
    )
    health_parser = add_command("health", "check the file that `run --health-file` writes")
    health_parser.add_argument("file", type=Path, metavar="FILE")
    add_command(
        "invite",
        "print the links that add the bot to a server or an account",
    )
    doctor_parser = add_command("doctor", "check the set-up, and say how to fix it")
    doctor_parser.add_argument(
        "--channel", type=_parse_snowflake, metavar="ID", help="also test the bot there"
    )
    backup_parser = add_command("backup", "copy the database, even while games are running")
    backup_parser.add_argument("file", type=Path, metavar="FILE")
    restore_parser = add_command("restore", "replace the database with a backup")
    restore_parser.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help="the newest by default"
    )
    add_command("afresh", "create an empty database to replace a lost one")
    add_command("adopt", "move the database to the application of DISCORD_TOKEN")
    add_command("status", "show the versions, the use of the bot, and the last backup")
    export_parser = add_command("export", "write a member's data to a JSON file")
    export_parser.add_argument("user_id", type=_parse_snowflake, metavar="USER_ID")
    export_parser.add_argument("file", type=Path, metavar="FILE")
    forget_parser = add_command("forget", "erase a member, while the bot is stopped")
    forget_parser.add_argument("user_id", type=_parse_snowflake, metavar="USER_ID")
    forget_parser.add_argument("--yes", action="store_true", help="don't ask first")
    replay_parser = add_command("replay", "check game records, and print or draw them")
    replay_parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    replay_parser.add_argument(
        "--json", action="store_true", help="print a line of JSON for each file"
    )
    replay_parser.add_argument(
        "--guide", action="store_true", help="let the guide play on to the end"
    )
    replay_parser.add_argument(
        "--review", action="store_true", help="say what each move cost, and why"
    )
    replay_parser.add_argument(
        "--picture", type=Path, metavar="OUT", help="write the bot's picture"
    )
    replay_parser.add_argument(
        "--timelapse", type=Path, metavar="OUT", help="write the bot's animation"
    )
    return parser


def main(argv: list[str] | None = None) -> int:
    """Run the command in `argv`, print any `CommandError`, and return the exit code."""
    if argv is None and len(sys.argv) == 1 and Path(sys.argv[0]).name == "__main__.py":
        argv = ["run"]  # a hosting panel may allow no arguments
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        # Windows writes to a file or a pipe in a code page that lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            args = build_parser().parse_args(argv)
            with translate_database_errors():
                return _run_command(args)
        finally:
            print(end="", flush=True)
    except CommandError as command_error:
        _print_error(format_command_names(command_error))
        return command_error.exit_code
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        _drop_output()
    except OSError as error:
        if error.errno not in DISK_FULL_ERRNOS:
            raise
        _drop_output()
        _print_error(
            f"the output can't be written ({error.strerror}); free some disk space, or send it "
            "elsewhere"
        )
    return EXIT_FAILURE


def _run_command(args: argparse.Namespace) -> int:
    """Run the subcommand `args.command`, and return its exit code.

    This uses `match` because a dict of functions would trigger the lazy imports of every
    subcommand.
    """
    match args.command:
        case "demo":
            return demo.main(args)
        case "doctor":
            return doctor.main(args)
        case "replay":
            return replay.main(args)
        case "run":
            # Exit at once until the event loop installs its own handler: no work has begun yet.
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
            _run_bot(args)
        case "health":
            health.check_health(args.file)
        case "invite":
            login.print_invite_links(args)
        case "backup":
            data.backup_database(args)
        case "restore":
            asyncio.run(data.restore_database(args))
        case "afresh":
            data.create_empty_database(args)
        case "adopt":
            asyncio.run(data.adopt_database(args))
        case "status":
            data.print_status(args)
        case "export":
            asyncio.run(data.export_user(args))
        case "forget":
            data.forget_user(args)
        case _:
            raise NotImplementedError(args.command)
    return 0


def _run_bot(args: argparse.Namespace) -> None:
    """Run the bot until it is stopped.

    With `args.idle_on_config_error`, a `ConfigError` is printed instead of raised, and the process
    then sleeps until SIGTERM or SIGINT.
    """
    health_file = health.HealthFile(args.health_file)
    health_file.write_status(health.DISCONNECTED)  # a restarted container keeps the old file
    try:
        with translate_database_errors():
            run.main(health_file)
    except ConfigError as error:
        if not args.idle_on_config_error:
            raise
        _print_error(line := format_command_names(error))
        _print_error("idle until stopped; fix the error above, and start the bot again")
        health.idle_until_signal(health_file, line)


def _print_error(line: str) -> None:
    with suppress(OSError):  # the log may be on the full disk too
        print(f"gentle-rain: {line}", file=sys.stderr)


def _drop_output() -> None:
    """Redirect stdout to the null device, so that Python doesn't retry a failed write at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
