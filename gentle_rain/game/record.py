"""The game record: a shuffle and its moves, as JSON."""

import json
import re
from itertools import accumulate
from typing import Any

from gentle_rain.game.lake import Cell
from gentle_rain.game.rules import BadShuffle, Bloom, Game, IllegalMove, Move, Place
from gentle_rain.game.tiles import Lily

__all__ = ["BadRecord", "read_record", "record_json"]

VERSION = 1
# A valid record nests 4 levels deep. The JSON parser's limit varies with the platform's stack size.
MAX_NESTING_DEPTH = 100
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]')
_DEPTH_CHANGES = {"[": 1, "{": 1, "]": -1, "}": -1}
_CODE_FENCE = re.compile(r"(?m)^```(json)?[ \t]*$")  # a record copied from a chat has these


class BadRecord(ValueError):  # noqa: N818 - a public name
    """Raised when a JSON game record is malformed, has an illegal move, or has a newer format."""


def serialize_move(move: Move) -> dict[str, Any]:
    """Return `move` as a JSON-compatible dict: {"place": [x, y]} or {"bloom": [x, y], "lily":
    colour}.
    """
    if isinstance(move, Place):
        return {"place": list(move.cell)}
    return {"bloom": list(move.hole), "lily": move.lily.value}


def record_json(game: Game) -> dict[str, Any]:
    """Return the record of `game` (format version, shuffle and moves) as a JSON-compatible dict."""
    return {
        "version": VERSION,
        "order": list(game.order),
        "moves": [serialize_move(move) for move in game.moves],
    }


def serialize_state(game: Game) -> dict[str, Any]:
    """Return the current state of `game` (score, pile size, legal moves and so on) as a dict.

    The command `gentle-rain replay --json` prints these fields.
    """
    return {
        "over": game.over,
        "score": game.score,
        "blossoms": sorted(lily.value for lily in game.lake.blossoms.values()),
        "pile": game.pile,
        "drawn": game.drawn,
        "discards": list(game.discards),
        "legal": [serialize_move(move) for move in game.legal],
    }


def read_record(text: str) -> Game:
    """Parse the JSON record in `text`, replay its moves, and return the resulting game.

    Raise `BadRecord` with a message that names the invalid field or the number of the invalid move.
    """
    record = _parse_json(text)
    version, order, moves = (record.get(key) for key in ("version", "order", "moves"))
    if type(version) is not int or version < 1:
        raise BadRecord(f'"version" must be the number {VERSION}')
    if version > VERSION:
        raise BadRecord(
            f"the record is version {version} and this release reads version {VERSION}; "
            "upgrade gentle-rain"
        )
    if not _is_int_list(order):
        raise BadRecord('"order" must be a list of tile numbers')
    if not isinstance(moves, list):
        raise BadRecord('"moves" must be a list')
    try:
        game = Game.start(record["order"])
    except BadShuffle as error:
        raise BadRecord(str(error)) from None
    for number, move in enumerate(moves, 1):
        try:
            game = game.play(_parse_move(move))
        except (BadRecord, IllegalMove) as error:
            raise BadRecord(f"move {number}: {error}") from None
    return game


def _parse_json(text: str) -> dict[str, Any]:
    if not text.strip():
        raise BadRecord("the file is empty")
    text = _CODE_FENCE.sub("", text)
    if _measure_nesting_depth(text) > MAX_NESTING_DEPTH:
        raise BadRecord(f"not a record: it is nested too deeply (over {MAX_NESTING_DEPTH} levels)")
    try:
        record = json.loads(
            text, object_pairs_hook=_reject_duplicate_keys, parse_float=_parse_number
        )
    except json.JSONDecodeError as error:
        raise BadRecord(
            f"not JSON at line {error.lineno}, column {error.colno}: {error.msg}"
        ) from None
    except BadRecord:
        raise
    except ValueError:
        raise BadRecord("not a record: it holds a huge number") from None
    if not isinstance(record, dict):
        raise BadRecord('a record is an object with "version", "order" and "moves"')
    return record


def _measure_nesting_depth(text: str) -> int:
    tokens = _STRING_OR_BRACKET.findall(text)
    return max(accumulate((_DEPTH_CHANGES.get(token, 0) for token in tokens), initial=0))


def _parse_number(text: str) -> int | float:
    """Parse a JSON float, returning an int for a whole number such as "1.0"."""
    value = float(text)
    return int(value) if value.is_integer() else value


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise BadRecord(f"{json.dumps(key[:40])} is given twice")
        fields[key] = value
    return fields


def _parse_move(move: object) -> Move:
    if isinstance(move, dict) and "place" in move and "bloom" not in move:
        return Place(_parse_cell(move["place"]))
    if isinstance(move, dict) and "bloom" in move and "place" not in move:
        try:
            lily = Lily(str(move.get("lily")).strip().lower())
        except ValueError:
            raise BadRecord(f'"lily" must be one of {", ".join(Lily)}') from None
        return Bloom(_parse_cell(move["bloom"]), lily)
    raise BadRecord('a move is {"place": [x, y]} or {"bloom": [x, y], "lily": colour}')


def _parse_cell(value: Any) -> Cell:
    if not _is_int_list(value) or len(value) != 2:
        raise BadRecord("a position is two whole numbers, [x, y]")
    return value[0], value[1]


def _is_int_list(value: object) -> bool:
    return isinstance(value, list) and all(type(item) is int for item in value)
