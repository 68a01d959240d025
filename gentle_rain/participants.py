"""Value types for channels, the users behind interactions, and stored players."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Flag, StrEnum, auto


class ScopeKind(StrEnum):
    """Whether a scope is a guild, a DM with the bot, or a DM between users.

    A scope is the unit that has its own leaderboards and settings.
    """

    GUILD = "server"
    BOT_DM = "bot dm"
    FRIENDS_DM = "friends dm"
    """A DM or a group DM between members. The bot can't be a member of it."""


@dataclass(frozen=True, slots=True)
class ChannelRef:
    """Identifies a Discord channel, thread or DM, and the guild or DM that it belongs to."""

    scope_id: int
    """The id of the guild or the DM. Each scope has its own leaderboards and settings."""
    channel_id: int
    kind: ScopeKind = ScopeKind.GUILD
    parent_id: int | None = None
    """The id of the parent channel, if this is a thread."""

    @property
    def is_guild(self) -> bool:
        return self.kind is ScopeKind.GUILD

    def is_within(self, channel_id: int | None) -> bool:
        """Return whether this is the channel `channel_id`, or a thread in that channel."""
        return channel_id is not None and channel_id in (self.channel_id, self.parent_id)


DEFAULT_LANGUAGE = "en-US"


class Permission(Flag):
    """A member's permissions in a channel."""

    USE_APPS = auto()
    WRITE = auto()
    MAKE_THREADS = auto()
    MODERATE = auto()
    MANAGE = auto()

    ORDINARY = USE_APPS | WRITE


@dataclass(frozen=True, slots=True)
class Invoker:
    """The user behind an interaction, and the channel where it happened."""

    user_id: int
    name: str
    channel_ref: ChannelRef
    permissions: Permission = Permission.ORDINARY
    language: str = DEFAULT_LANGUAGE
    """The language of this user's ephemeral messages."""
    guild_language: str | None = None
    """The guild's locale according to Discord, or None in a DM."""

    def has_permission(self, permission: Permission) -> bool:
        return permission in self.permissions


@dataclass(frozen=True, slots=True)
class Preferences:
    """A user's personal preferences, which apply in every guild and DM."""

    pings: bool = True
    confirm: bool = False
    language: str | None = None
    """None means the language of the member's Discord app."""


@dataclass(frozen=True, slots=True)
class Player:
    """A Discord user's record in one guild or DM.

    If the user has had their data erased, the record remains, with `user_id` and `name` set to
    None.
    """

    id: int
    user_id: int | None
    name: str | None
    preferences: Preferences = Preferences()
    earlier_names: tuple[str | None, ...] = field(default=(), compare=False)
    """The names listed before this player's, which a renderer checks for look-alikes."""


def disambiguate_players(players: Iterable[Player]) -> dict[int, Player]:
    """Return a dict from player id to a copy of each of `players`, with `earlier_names` filled in.

    A player's `earlier_names` are the names of the players before them in `players`. Rendering code
    uses them to mark names that look alike.
    """
    players_by_id, names = {}, tuple[str | None, ...]()
    for player in players:
        players_by_id[player.id] = Player(
            player.id, player.user_id, player.name, player.preferences, names
        )
        names += (player.name,)
    return players_by_id
