"""Guilds, with or without the bot, and the gateway events for changes to them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.process.fake import payloads
from tests.process.fake.channels import Channel
from tests.process.fake.ids import new_id


@dataclass(frozen=True)
class Role:
    name: str
    mentionable: bool
    id: int = field(default_factory=new_id)


class Guild:
    def __init__(self, gateway, all_channels, *, installed, locale):
        self._gateway, self._all_channels = gateway, all_channels
        self.id = new_id()
        self.installed = installed
        """Whether the app is installed in the guild. If not, only user installs work."""
        self.locale = locale
        self.system_channel = self.bot_joined_at = None
        self.thread_limit = 1000
        self.channels, self.roles, self.nicknames = {}, {}, {}

    @property
    def has_bot(self):
        return self.id in self._gateway.guild_availability

    @property
    def active_threads(self):
        return [each for each in self.channels.values() if each.parent and not each.archived]

    def emit_event(self, event, data):
        if self.has_bot:
            self._gateway.enqueue_event(self.id, event, data)

    def add_bot(self, at=None):
        self.bot_joined_at = at or datetime.now(UTC)
        self.installed = self._gateway.guild_availability[self.id] = True
        self.emit_event("GUILD_CREATE", payloads.serialize_guild(self))

    def remove_bot(self):
        self.emit_event("GUILD_DELETE", {"id": str(self.id)})
        del self._gateway.guild_availability[self.id]
        self.installed = False

    def add_channel(self, kind, **details):
        channel = Channel(self, kind, **details)
        self.channels[channel.id] = self._all_channels[channel.id] = channel
        if not channel.parent:
            self.emit_event("CHANNEL_CREATE", payloads.serialize_channel(channel))
        elif channel.bot_is_member:
            self.emit_event(
                "THREAD_CREATE", {**payloads.serialize_channel(channel), "newly_created": True}
            )
        return channel

    def add_role(self, name="Gardeners", *, mentionable=True):
        role = Role(name, mentionable)
        self.roles[role.id] = role
        self.emit_event(
            "GUILD_ROLE_CREATE", {"guild_id": str(self.id), "role": payloads.serialize_role(role)}
        )
        return role
