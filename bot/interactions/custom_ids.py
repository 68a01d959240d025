"""Encoding and decoding of custom ids, which have the form `rain:<verb>:<arguments>`.

An argument is one part, or a dataclass's fields in order.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass
from datetime import date
from functools import cached_property
from types import NoneType
from typing import Any, get_args

from gentle_rain.game.tiles import Lily
from gentle_rain.sessions.models import BlossomChoice, Choice, SpotChoice

PREFIX = "rain"
MIN_DAY, MAX_DAY = date(2020, 1, 1), date(2999, 12, 31)
"""Far enough from `date.min` and `date.max` that adding or subtracting a day can't overflow."""


class Route[**P]:
    """The format of one kind of custom id: a verb that selects the handler, and its argument types.

    For example, `Route[[SessionRef, Choice]]("play")` has the verb "play" and two arguments.
    """

    __orig_class__: Any
    """The subscripted class, which `typing` sets after `__init__` returns."""

    def __init__(self, verb: str) -> None:
        self.verb = verb

    @cached_property
    def argument_types(self) -> Sequence[Any]:
        """The types of the handler's arguments, as declared in `Route[[...]]`."""
        return tuple(get_args(self.__orig_class__)[0])

    def build_custom_id(self, *args: P.args, **kwargs: P.kwargs) -> str:
        """Return the custom id of a component that calls the route's handler with `args`."""
        assert len(args) == len(self.argument_types), self.verb
        return ":".join([PREFIX, self.verb, *(p for value in args for p in _encode_value(value))])

    def parse_arguments(self, parts: Sequence[str]) -> list[Any]:
        """Decode `parts`, the fields after a custom id's verb, into the handler's arguments.

        Raise `ValueError` or `IndexError` if they don't match the route's argument types.
        """
        remaining = deque(parts)
        values = [_decode_value(kind, remaining) for kind in self.argument_types]
        if remaining:
            raise ValueError("too many parts")
        return values


def _encode_value(value: object) -> Iterator[str]:
    match value:
        case None:
            yield ""
        case int():
            yield str(int(value))
        case SpotChoice(number):
            yield str(number)
        case BlossomChoice(lily, hole):
            yield f"{lily} {hole}" if hole else lily
        case _ if is_dataclass(value):
            for field in fields(value):
                yield from _encode_value(getattr(value, field.name))
        case _:
            yield str(value)


def _decode_value(kind: Any, parts: deque[str]) -> Any:
    """Remove the fields of one value of type `kind` from the front of `parts`, and return the
    value.
    """
    kinds = set(get_args(kind)) or {kind}
    if NoneType in kinds and not parts[0]:
        return parts.popleft() or None
    if kinds >= set(get_args(Choice)):
        lily, _, hole = (part := parts.popleft()).partition(" ")
        if part.isdigit():
            return SpotChoice(_parse_integer(part))
        return BlossomChoice(Lily(lily), _parse_integer(hole) if hole else None)
    [kind] = kinds - {NoneType}
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(*(_decode_value(field.type, parts) for field in fields(kind)))
    part = parts.popleft()
    if kind is date:
        if not MIN_DAY <= (day := date.fromisoformat(part)) <= MAX_DAY:
            raise ValueError(part)
        return day
    if issubclass(kind, int):
        return kind(_parse_integer(part))
    if issubclass(kind, str):
        return kind(part)
    raise TypeError(f"unsupported custom id argument type: {kind}")


def _parse_integer(text: str) -> int:
    """Parse a non-negative integer that fits in SQLite. Raise `ValueError` for any other `text`."""
    if not (text.isascii() and text.isdigit() and int(text) < 2**63):
        raise ValueError(text)
    return int(text)
