"""Interactions, and Discord's rules for what the bot may do with their tokens."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Any

from tests.limits import find_choice_violations
from tests.process.fake.faults import ApiError, ApiViolationError
from tests.process.fake.ids import new_id
from tests.process.fake.messages import EPHEMERAL, LOADING, SILENT, Message

REPLY, DEFERRED_REPLY, DEFERRED_UPDATE, UPDATE, CHOICES = 4, 5, 6, 7, 8
RESPONSE_CALLS = {REPLY: "answer", UPDATE: "update"}
"""The call names of the initial responses that carry a message. Any other is "acknowledge"."""
GUILD_INSTALL, USER_INSTALL = "0", "1"
DEADLINE = 3.0
TOKEN_SECONDS = 15 * 60
MAX_FOLLOW_UPS = 5
"""For an app that only a user has installed."""


@dataclass(eq=False)
class Interaction:
    channel: Any
    user_id: int
    source_message: Message | None
    is_autocomplete: bool = False
    id: int = field(default_factory=new_id)
    created_at: float = field(default_factory=time.monotonic)
    expires_at: float = 0
    acknowledged_after: float | None = None
    original: Message | None = None
    choices: list | None = None
    follow_ups: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    """Each call that took effect, and whether it carried a file."""
    progress: asyncio.Event = field(default_factory=asyncio.Event)
    owners: dict = field(init=False)

    def __post_init__(self):
        guild = self.channel.guild
        if guild and guild.installed:
            self.owners = {GUILD_INSTALL: str(guild.id)}
        elif self.source_message and USER_INSTALL in (self.source_message.owners or ()):
            self.owners = self.source_message.owners
        else:
            self.owners = {USER_INSTALL: str(self.user_id)}

    @property
    def token(self):
        return f"interaction-token-{self.id}"

    @property
    def ephemeral_messages(self):
        """The ephemeral responses and follow-ups, including deleted ones."""
        return [m for m in (self.original, *self.follow_ups) if m and m.ephemeral and m.text]

    @property
    def new_messages(self):
        """The follow-ups, preceded by any message that a click's initial response created."""
        is_new = self.source_message and self.original not in (None, self.source_message)
        return [self.original, *self.follow_ups] if is_new else self.follow_ups

    @property
    def ephemeral_text(self):
        """The text of `ephemeral_messages`, joined by newlines."""
        return "\n".join(message.text for message in self.ephemeral_messages)

    def apply_response(self, body, uploads):
        if self.acknowledged_after is not None:
            raise ApiError(40060, "Interaction has already been acknowledged.")
        if time.monotonic() - self.created_at > DEADLINE:
            raise ApiError(10062, "Unknown interaction")
        kind, data = body["type"], body.get("data") or {}
        if self.is_autocomplete != (kind == CHOICES):
            raise ApiViolationError(50035, f"a response of type {kind}")
        if uploads and kind not in RESPONSE_CALLS:
            raise ApiViolationError(50035, f"a response of type {kind} has no files")
        if kind == CHOICES:
            if violations := find_choice_violations(data["choices"]):
                raise ApiViolationError(50035, ", ".join(violations))
            self.choices = data["choices"]
        elif kind == DEFERRED_REPLY:
            self.original = self._create_message(data)
            self.original.flags |= LOADING
            self.channel.messages[self.original.id] = self.original
        elif kind == REPLY:
            self.original = self.channel.post_message(self._create_message(data), data, uploads)
        elif kind in (DEFERRED_UPDATE, UPDATE) and self.source_message:
            if kind == UPDATE:
                self.edit_message(self._require_message(self.source_message), data, uploads)
            self.original = self.source_message
        else:
            raise ApiViolationError(50035, f"a response of type {kind}")
        self.acknowledged_after = time.monotonic() - self.created_at

    def edit_message(self, message, body, uploads):
        if not message.ephemeral:
            self.channel.require_unarchived()
        # The documentation has an edit list every file that is to stay. An edit through a token
        # that lists none has been reported to lose them (discord-api-docs #6277).
        message.apply_body({"attachments": []} | body, uploads)

    def send_follow_up(self, body, uploads):
        self._require_acknowledged()
        if self.original.flags & LOADING and self.original.id in self.channel.messages:
            # The follow-up replaces the loading message, keeps its visibility, and pings nobody.
            self.original.apply_body(body, uploads)
            return self.original
        if GUILD_INSTALL not in self.owners and len(self.follow_ups) >= MAX_FOLLOW_UPS:
            raise ApiViolationError(
                40094, "This interaction has hit the maximum number of follow up messages"
            )
        self.follow_ups.append(self.channel.post_message(self._create_message(body), body, uploads))
        return self.follow_ups[-1]

    def resolve_message(self, message_id):
        """Return the message `message_id` if it is this token's original response or follow-up."""
        self._require_acknowledged()
        if message_id == "@original":
            return self._require_message(self.original)
        own_messages = (
            self.follow_ups
            if self.original is self.source_message
            else [self.original, *self.follow_ups]
        )
        for message in own_messages:
            if message.id == int(message_id):
                return self._require_message(message)
        raise ApiViolationError(10008, "that message is not this token's")

    def _require_message(self, message):
        return message if message.dismissed else self.channel.get_message(message.id)

    def _create_message(self, body):
        flags = (body.get("flags") or 0) & (EPHEMERAL | SILENT)
        flags |= EPHEMERAL if self.channel.forces_ephemeral else 0
        return Message(
            self.channel,
            flags,
            reply_to=self.source_message,
            user_id=self.user_id,
            owners=self.owners,
        )

    def _require_acknowledged(self):
        if self.original is None:
            raise ApiError(10015, "Unknown Webhook")
