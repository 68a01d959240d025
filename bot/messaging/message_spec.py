"""`MessageSpec`, a message as a value: text, attachments and components, from top to bottom."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from discord import ButtonStyle, SelectOption, ui

from gentle_rain.game.tiles import Lily

MAX_ROW_BUTTONS = 5
MAX_SELECT_OPTIONS = 25
MAX_CONTENT_LENGTH = 2000


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    custom_id: str
    """A handler's custom id, or an https URL for a link button."""
    style: ButtonStyle = ButtonStyle.secondary
    emoji: str | Lily | None = None


@dataclass(frozen=True, slots=True)
class ImageAttachment:
    """An image that is drawn only when its message is sent."""

    draw: Callable[[], bytes]
    """Returns the encoded image. It is called off the event loop."""
    alt_text: str
    fallback_text: Callable[[], str] | None = None
    """Returns the text to show if the image can't be sent."""
    suffix: str = ".jpg"
    cache_key: Hashable = None
    """Images with equal keys are identical, so a cached image is reused. None disables caching."""


@dataclass(frozen=True, slots=True)
class FileAttachment:
    name: str
    data: bytes
    fallback_text: str
    """The text to show if Discord rejects the file."""


ButtonRow = Sequence[Button]
Block = str | ImageAttachment | FileAttachment | ButtonRow | ui.Item[Any]
"""A `ui.Item` is a select menu of strings, channels or roles."""
MessageSpec = list[Block]
"""Empty strings and empty rows are omitted from the message."""


class PlainMessageSpec(list[Block]):
    """The contents of a message that doesn't use Components V2.

    It is laid out as all the text, then one image, then up to five rows of components. Use it for
    any message that may ping a user, because a push notification shows no text for a V2 message.
    """


def count_utf16_units(text: str) -> int:
    """Return the length of `text` as Discord may count it: most emoji count as two."""
    return len(text.encode("utf-16-le")) // 2


def build_select(placeholder: str, options: Iterable[SelectOption]) -> ui.Item[Any]:
    """Return a select menu. Each option's value is a custom id, and is routed like a button's."""
    return ui.Select(placeholder=placeholder, options=list(options))


def get_remaining_length(text: str) -> int:
    """Return how many more characters fit in a Discord message that already contains `text`.

    A margin is reserved for command names, which grow when they are converted to mentions.
    """
    return MAX_CONTENT_LENGTH - count_utf16_units(text) - 50


def has_files(spec: MessageSpec) -> bool:
    return any(isinstance(block, ImageAttachment | FileAttachment) for block in spec)


def split_rows[T](items: Sequence[T], size: int = MAX_ROW_BUTTONS) -> list[list[T]]:
    """Split `items` into rows of at most `size` items."""
    return [list(items[start : start + size]) for start in range(0, len(items), size)]
