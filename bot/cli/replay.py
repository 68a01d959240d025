"""`gentle-rain replay`: validates game records, and prints or draws their final states."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from bot.config import read_text
from bot.exits import EXIT_FAILURE, CommandError
from bot.locales.catalogues import ENGLISH, get_localizer
from bot.presentation import describe, review_text
from gentle_rain.game import guide
from gentle_rain.game.record import BadRecord, read_record, record_json, serialize_state
from gentle_rain.game.review import review
from gentle_rain.game.rules import Game
lazy from render.picture import draw_lake
lazy from render.timelapse import SUFFIX, draw_timelapse


def main(args: Namespace) -> int:
    """Run `gentle-rain replay`, which replays the recorded games in `args.files`.

    Return `EXIT_FAILURE` if any file is invalid, and 0 if all are valid.
    """
    if (args.picture or args.timelapse) and len(args.files) > 1:
        raise CommandError("--picture and --timelapse draw one record; give one file")
    exit_code, t = 0, get_localizer(ENGLISH)
    for path in args.files:
        try:
            game = read_record(read_text(path))
        except (CommandError, BadRecord) as error:
            cause = error if isinstance(error, CommandError) else f"{path}: {error}"
            print(f"gentle-rain: {cause}", file=sys.stderr)
            exit_code = EXIT_FAILURE
            continue
        if args.guide:
            game = guide.finish(game)
        if args.picture:
            _write_output(args.picture, draw_lake(game), (".jpg", ".jpeg"))
        if args.timelapse:
            _write_output(args.timelapse, draw_timelapse(game), (SUFFIX,))
        if args.json:
            moves = {"moves": record_json(game)["moves"]} if args.guide else {}
            costs = {"costs": review(game).costs} if args.review else {}
            print(json.dumps({"file": str(path), **serialize_state(game), **moves, **costs}))
        elif args.review:
            print(
                f"{path}: {_format_summary(game)}\n"
                f"{review_text.format_review(t, game, review(game))}"
            )
        elif not (args.picture or args.timelapse):
            print(f"{path}: {_format_summary(game)}\n{describe.describe_game(t, game)}")
    return exit_code


def _format_summary(game: Game) -> str:
    return f"{'over' if game.over else 'in play'}, score {game.score}"


def _write_output(output_path: Path, data: bytes, suffixes: tuple[str, ...]) -> None:
    """Write `data` to `output_path`, or raise `CommandError` if the write fails.

    An existing file is overwritten only if its suffix is in `suffixes`. Any other existing file
    raises `CommandError` too.
    """
    try:
        if (
            output_path.is_file() and output_path.suffix.lower() not in suffixes
        ):  # perhaps a record, or a database
            raise CommandError(
                f"{output_path} exists and is not a {suffixes[0]} file; choose another name"
            )
        output_path.write_bytes(data)
    except OSError as error:
        raise CommandError(
            f"{output_path} can't be written ({error.strerror}); choose a directory that exists "
            "and has free space"
        ) from None
    if output_path.suffix.lower() not in suffixes:
        print(f"gentle-rain: {output_path} is in the bot's format, {suffixes[0]}", file=sys.stderr)
