"""Converts a `MessageSpec` to discord.py's views and files."""

import re
from dataclasses import dataclass
from io import BytesIO
from random import getrandbits
from typing import Any

import discord
from discord import ui

from bot.compat import ClosingFile
from bot.messaging.message_spec import (
    MAX_CONTENT_LENGTH,
    Button,
    FileAttachment,
    ImageAttachment,
    MessageSpec,
    PlainMessageSpec,
)
from gentle_rain.game.tiles import Lily

LilyEmoji = dict[Lily, discord.PartialEmoji]
FALLBACK_LILY_EMOJI = dict(zip(Lily, "🔴🟠🟡🔵🟣🌸⚪⚫", strict=True))
"""Used if the application's lily emoji could not be uploaded."""

# A member's name can't match: its punctuation is escaped.
_COMMAND_PATTERN = re.compile(r"`/(rain [a-z]+)`")


@dataclass(frozen=True, slots=True)
class RenderedMessage:
    """A `MessageSpec` with the contents of its attachments, by block index."""

    spec: MessageSpec
    files: dict[int, bytes]
    emoji: LilyEmoji
    command_id: int | None

    @property
    def size(self) -> int:
        """The total bytes of `files`."""
        return sum(map(len, self.files.values()))

    def build_kwargs(self) -> dict[str, Any]:
        """Return the keyword arguments for one attempt to send the message."""
        return build_send_kwargs(self.spec, self.files, self.emoji, self.command_id)


def to_edit_kwargs(body: dict[str, Any]) -> dict[str, Any]:
    """Convert the keyword arguments of a send, `body`, to those of an edit."""
    return {"attachments" if name == "files" else name: value for name, value in body.items()}


def build_send_kwargs(
    spec: MessageSpec, contents: dict[int, bytes], emoji: LilyEmoji, command_id: int | None
) -> dict[str, Any]:
    """Return the keyword arguments that send `spec`.

    Call this again for each attempt, because a `discord.File` can be sent only once. `contents`
    holds the attachments' bytes by block index. An attachment that is missing from `contents` is
    replaced by its fallback text. With `command_id`, command names become mentions.
    """
    files: list[discord.File] = []
    parts: list[str | ImageAttachment | FileAttachment | list[ui.Item[Any]]] = []
    for index, block in enumerate(spec):
        if isinstance(block, ImageAttachment | FileAttachment) and index in contents:
            files.append(_build_file(block, contents[index]))
            parts.append(block)
        elif isinstance(block, str | ImageAttachment | FileAttachment):
            text = _get_block_text(block)
            parts.append(_COMMAND_PATTERN.sub(rf"</\1:{command_id}>", text) if command_id else text)
        elif isinstance(block, ui.Item):
            parts.append([block])
        else:
            parts.append([_build_button(button, emoji) for button in block])
    body = (_build_plain_kwargs if isinstance(spec, PlainMessageSpec) else _build_v2_kwargs)(
        list(filter(None, parts)), files
    )
    body["view"].stop()  # clicks are routed by custom id; a live view would leak in the view store
    return body | {"files": files}


def _build_v2_kwargs(parts: list[Any], files: list[discord.File]) -> dict[str, Any]:
    view, uris = ui.LayoutView(timeout=None), (file.uri for file in files)
    for part in parts:
        if isinstance(part, ImageAttachment):
            item = discord.MediaGalleryItem(next(uris), description=part.alt_text)
            view.add_item(ui.MediaGallery(item))
        elif isinstance(part, FileAttachment):
            view.add_item(ui.File(next(uris)))
        else:
            view.add_item(ui.TextDisplay(part) if isinstance(part, str) else ui.ActionRow(*part))
    return {"view": view}


def _build_plain_kwargs(parts: list[Any], files: list[discord.File]) -> dict[str, Any]:
    view = ui.View(timeout=None)
    for row, items in enumerate(part for part in parts if isinstance(part, list)):
        for item in items:
            item.row = row
            view.add_item(item)
    text = "\n".join(part for part in parts if isinstance(part, str))
    if len(encoded := text.encode("utf-16-le")) > 2 * MAX_CONTENT_LENGTH:
        truncated = encoded[: 2 * (MAX_CONTENT_LENGTH - 2)].decode("utf-16-le", "ignore")
        text = truncated.rpartition("\n")[0] + "\n…"
    return {"view": view, "content": text}


def _get_block_text(block: str | ImageAttachment | FileAttachment) -> str:
    if isinstance(block, ImageAttachment):
        return block.fallback_text() if block.fallback_text else ""
    return block.fallback_text if isinstance(block, FileAttachment) else block


def _build_file(block: ImageAttachment | FileAttachment, data: bytes) -> discord.File:
    if isinstance(block, FileAttachment):
        return ClosingFile(BytesIO(data), block.name)
    # Use a new filename each time, or clients keep showing their cached image.
    return ClosingFile(
        BytesIO(data), f"lake-{getrandbits(40):x}{block.suffix}", description=block.alt_text
    )


def _build_button(button: Button, lily_emoji: LilyEmoji) -> ui.Item[Any]:
    if button.custom_id.startswith(("https://", "http://")):
        return ui.Button(label=button.label, url=button.custom_id)
    emoji: str | discord.PartialEmoji | None = button.emoji
    if isinstance(emoji, Lily):
        emoji = lily_emoji.get(emoji, FALLBACK_LILY_EMOJI[emoji])
    return ui.Button(
        label=button.label, custom_id=button.custom_id, style=button.style, emoji=emoji
    )
