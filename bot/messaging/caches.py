"""Bounded, in-memory caches of what Discord's responses revealed about messages and channels."""

import time
from collections.abc import Callable

import discord
from cachetools import LRUCache, TTLCache

from bot.messaging.message_token import MessageToken

MAX_CACHE_ENTRIES = 5000
MAX_ATTACHMENT_ENTRIES = 1000
ACCESS_DENIED_TTL_SECONDS = 15 * 60
TOKEN_TTL_SECONDS = 14 * 60
"""A minute less than a token's lifetime, because a token is already in use when it is cached."""

ReplyKey = tuple[int, int]
"""A user id and a channel id."""


class TokenCache:
    """Interaction tokens for the messages that the bot token may be unable to edit or delete."""

    def __init__(self) -> None:
        self._tokens = TTLCache[int, MessageToken](
            MAX_CACHE_ENTRIES, TOKEN_TTL_SECONDS, time.monotonic
        )

    def get_token(self, message_id: int) -> MessageToken | None:
        return self._tokens.get(message_id)

    def add_token(self, token: MessageToken) -> None:
        self._tokens[token.message_id] = token

    def discard_token(self, message_id: int) -> None:
        self._tokens.pop(message_id, None)


class TemporaryReplyCache:
    """Tracks each user's temporary replies in each channel, so that they can be deleted.

    A temporary reply is an ephemeral message that is deleted at the user's next move or next
    temporary reply.
    """

    def __init__(self) -> None:
        self._replies = TTLCache[ReplyKey, list[MessageToken]](
            MAX_CACHE_ENTRIES, TOKEN_TTL_SECONDS, time.monotonic
        )

    def add_reply(self, key: ReplyKey, reply: MessageToken) -> None:
        self._replies[key] = [*self._replies.get(key, ()), reply]

    def pop_replies(
        self, key: ReplyKey, predicate: Callable[[MessageToken], bool]
    ) -> list[MessageToken]:
        """Remove and return the replies under `key` that satisfy `predicate`."""
        replies = self._replies.get(key, [])
        matches = [reply for reply in replies if predicate(reply)]
        # Assigning to the cache instead would restart the entry's TTL.
        replies[:] = [reply for reply in replies if not predicate(reply)]
        return matches


class AttachmentCache:
    """Each message's last known attachments, which an edit must list in order to keep them."""

    def __init__(self) -> None:
        self._attachments = LRUCache[int, list[discord.Attachment]](MAX_ATTACHMENT_ENTRIES)

    def get_attachments(self, message_id: int) -> list[discord.Attachment] | None:
        return self._attachments.get(message_id)

    def record_sent(self, message: discord.Message) -> None:
        """Store the attachments of a `message` that the bot has just sent or edited."""
        self._attachments[message.id] = message.attachments

    def record_clicked(self, message: discord.Message) -> None:
        """Cache the attachments of `message`, which a user clicked, unless they are already cached.

        An existing entry is kept because it may come from an edit that is newer than the click.
        """
        if message.attachments:
            self._attachments.setdefault(message.id, message.attachments)

    def discard_attachments(self, message_id: int) -> None:
        self._attachments.pop(message_id, None)


class ExpiringIdSet:
    """A bounded set of Discord ids, each of which expires `ttl_seconds` after it was added."""

    def __init__(self, ttl_seconds: float) -> None:
        self._ids = TTLCache[int, None](MAX_CACHE_ENTRIES, ttl_seconds, time.monotonic)

    def __contains__(self, discord_id: object) -> bool:
        return discord_id in self._ids

    def add(self, discord_id: int) -> None:
        self._ids[discord_id] = None

    def discard(self, discord_id: int) -> None:
        self._ids.pop(discord_id, None)

    def clear(self) -> None:
        self._ids.clear()
