"""Channels, DMs and threads: their messages, and what the bot token may do in them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from discord import Permissions

from tests.limits import COMPONENTS_V2, count_utf16_units
from tests.process.fake import payloads
from tests.process.fake.faults import ApiError, ApiViolationError
from tests.process.fake.ids import BOT_ID, new_id
from tests.process.fake.interactions import DEADLINE
from tests.process.fake.messages import EPHEMERAL, SILENT, Message, Notification
from tests.process.fake.payloads import (
    DM,
    GROUP_DM,
    PRIVATE_THREAD,
    PUBLIC_THREAD,
    TEXT_CHANNEL,
    VOICE,
)

__all__ = ["COMPONENTS_V2", "DEADLINE", "EPHEMERAL", "EVERYONE", "Channel", "Message", "new_id"]

EVERYONE = None
NONCE_SECONDS = 180
"""Discord says only "the past few minutes"."""
USER_INSTALL_PERMISSIONS = Permissions(attach_files=True, embed_links=True, mention_everyone=True)


@dataclass(eq=False)
class Channel:
    guild: Any = field(repr=False)
    """None for a DM."""
    kind: int = TEXT_CHANNEL
    id: int = field(default_factory=new_id)
    name: str = "lake"
    size_limit: int = 10 * 2**20
    messages: dict = field(default_factory=dict)
    faults: list = field(default_factory=list)
    calls: Counter = field(default_factory=Counter)
    error_counts: Counter = field(default_factory=Counter)
    pings: list = field(default_factory=list)
    role_pings: list = field(default_factory=list)
    notifications: list = field(default_factory=list)
    forces_ephemeral: bool = False
    """Whether public responses become ephemeral, as they do without Use External Apps."""
    rejects_uploads: bool = False
    """Whether Discord's content filter rejects every upload."""
    blocked_words: dict = field(default_factory=dict)
    """The error code for each word that a thread's name may not hold."""
    deleted: bool = False
    last_message_id: int | None = None
    """The newest public message, even if it has been deleted since."""
    reports_last_message: bool = True
    """Whether interactions include `last_message_id`, which Discord documents as optional."""
    members: set = field(default_factory=set)
    """The user ids in a DM or a thread."""
    bot_is_member: bool = True
    """If false, calls with the bot token get error 50001 in a DM or a private thread."""
    parent: Channel | None = field(default=None, repr=False)
    archived: bool = False
    locked: bool = False
    blocks_interactions: bool = True
    """Whether members' clients send nothing while it is archived. Not every client does."""
    _overwrites: dict = field(default_factory=dict)
    _nonces: dict = field(default_factory=dict)

    def on_message(self, message):
        """Replace this to watch each public message as it is posted or edited."""

    @property
    def guild_id(self):
        return self.guild and self.guild.id

    @property
    def context(self):
        """The interaction context type: 0 for a guild, 1 for the bot's DM, 2 for any other DM."""
        if self.guild:
            return 0
        return 2 if self.kind == GROUP_DM or (self.kind == DM and len(self.members) > 1) else 1

    @property
    def public_messages(self):
        return [message for message in self.messages.values() if not message.flags & EPHEMERAL]

    def get_ephemeral_messages(self, user_id):
        """Return the ephemeral messages that `user_id` can see."""
        return [m for m in self.messages.values() if m.ephemeral and m.user_id == user_id]

    @property
    def threads(self):
        return [each for each in self.guild.channels.values() if each.parent is self]

    def get_message(self, message_id):
        if message_id not in self.messages:
            raise ApiError(10008, "Unknown Message")
        return self.messages[message_id]

    def set_permissions(self, target_id, **permissions):
        """Grant or deny permissions to BOT_ID, a member, or EVERYONE but the bot."""
        assert not self.parent, "a thread has its channel's permissions"
        Permissions(**permissions)  # refuses a misspelt name
        self._overwrites.setdefault(target_id, {}).update(permissions)
        self._emit_event("UPDATE")

    def get_permissions(self, target_id):
        overwrites = (self.parent or self)._overwrites
        base = payloads.BOT_PERMISSIONS if target_id == BOT_ID else payloads.MEMBER_PERMISSIONS
        granted = Permissions(base.value)
        for each in (target_id,) if target_id == BOT_ID else (EVERYONE, target_id):
            granted.update(**overwrites.get(each, {}))
        return Permissions.all() if granted.administrator else granted

    @property
    def overwrite_targets(self):
        """The ids that have a permission overwrite in this channel."""
        return {BOT_ID, *self._overwrites}

    @property
    def bot_permissions(self):
        if self.guild and self.guild.has_bot:
            return self.get_permissions(BOT_ID)
        # A guild install without the bot has @everyone's permissions, but no bot token access.
        installed = self.guild and self.guild.installed
        return self.get_permissions(EVERYONE) if installed else USER_INSTALL_PERMISSIONS

    def can_mention_role(self, role_id):
        role = self.guild and self.guild.roles.get(role_id)
        return bool(role) and (role.mentionable or self.bot_permissions.mention_everyone)

    def post_chat(self):
        """Record a member's message, which a bot without the messages intent never receives."""
        self.last_message_id = new_id()

    def delete_channel(self):
        for channel in (*self.threads, self):
            channel.deleted = True
            channel.messages.clear()
            del self.guild.channels[channel.id]
        self._emit_event("DELETE")

    def set_archived(self, *, archived=True, locked=False):
        self.archived, self.locked = archived, locked
        self._emit_event("UPDATE")

    def add_bot(self):
        """Add the bot to this private thread, as a member's mention does."""
        self.bot_is_member = True
        self._emit_event("CREATE")

    def _emit_event(self, change):
        if self.guild and self.bot_is_member:
            event = f"{'THREAD' if self.parent else 'CHANNEL'}_{change}"
            self.guild.emit_event(event, payloads.serialize_channel(self))

    def require_permissions(self, *permissions):
        """Raise `ApiError` unless the bot can access the channel and has `permissions`."""
        present = self.bot_is_member and (not self.guild or self.guild.has_bot)
        granted = self.bot_permissions
        if not present or (self.guild and not granted.view_channel):
            raise ApiError(50001, "Missing Access")
        if self.guild and not all(getattr(granted, name) for name in permissions):
            raise ApiError(50013, "Missing Permissions")

    def require_unarchived(self):
        if self.archived:
            raise ApiError(50083, "Thread is archived")

    def require_unlocked(self):
        if self.locked and not self.bot_permissions.manage_threads:
            raise ApiError(160005, "Thread is locked")

    def send_message(self, body, uploads, now):
        """Create a message with the bot token."""
        send_permission = "send_messages_in_threads" if self.parent else "send_messages"
        self.require_permissions(send_permission, *(["attach_files"] if uploads else []))
        if self.kind == VOICE and not self.bot_permissions.connect:
            raise ApiError(50001, "Missing Access")
        if (body.get("flags") or 0) & EPHEMERAL:
            raise ApiViolationError(50035, "only a reply can be private")
        self._nonces = {n: sent for n, sent in self._nonces.items() if now < sent[1]}
        nonce = body.get("nonce")
        if body.get("enforce_nonce") and nonce in self._nonces:
            return self.get_message(self._nonces[nonce][0].id)
        message = self.post_message(Message(self, (body.get("flags") or 0) & SILENT), body, uploads)
        if nonce is not None:
            self._nonces[nonce] = message, now + NONCE_SECONDS
        return message

    def post_message(self, message, body, uploads):
        """Add `message` to the channel, and record the notifications for its mentions."""
        if message.ephemeral:
            message.apply_body(body, uploads)
            return message
        self.require_unlocked()
        message.apply_body(body, uploads)
        self.last_message_id = message.id
        if self.archived:
            self.set_archived(archived=False, locked=self.locked)
        if self.parent:
            self.members.update(message.mentions)
        mentioned = message.mentions, message.role_mentions, message.mentions_everyone
        if any(mentioned) and not message.silent:
            self.pings += message.mentions
            self.role_pings += message.role_mentions
            self.notifications.append(Notification(message, *mentioned, message.content))
        return message

    def start_thread(self, body, message_id=None):
        """Create a thread with the bot token. It is private without `message_id` or a type."""
        kind = PUBLIC_THREAD if message_id else body.get("type", PRIVATE_THREAD)
        self.require_permissions()
        if self.kind != TEXT_CHANNEL:
            raise ApiError(50024, "Cannot execute action on this channel type")
        self.require_permissions(
            f"create_{'private' if kind == PRIVATE_THREAD else 'public'}_threads"
        )
        if not 1 <= count_utf16_units(body["name"].strip()) <= 100:
            raise ApiViolationError(50035, "a thread's name has 1 to 100 characters")
        for word, code in self.blocked_words.items():
            if word in body["name"]:
                raise ApiError(code, "Contains words that are not allowed")
        if message_id and self.get_message(message_id).ephemeral:
            raise ApiViolationError(10008, "a private message can't start a thread")
        if message_id in self.guild.channels:
            raise ApiError(160004, "A thread has already been created for this message")
        if len(self.guild.active_threads) >= self.guild.thread_limit:
            raise ApiError(160006, "Maximum number of active threads reached")
        return self.guild.add_channel(
            kind, parent=self, name=body["name"], id=message_id or new_id()
        )
