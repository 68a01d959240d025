"""The definition of each setting: its labels, value parser and value formatter."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import time, timedelta
from typing import Any

import discord
from babel.dates import format_time
from discord import AppCommandOptionType, ChannelType, Interaction, app_commands, ui

from bot.cogs.settings.zones import find_zone, format_zone, suggest_zones
from bot.interactions.context import Context
from bot.locales.catalogues import get_language_choices, get_language_name, parse_language_choice
from bot.locales.localizer import Translatable, translatable
from bot.locales.markup import format_channel_mention, format_role_mention
from bot.locales.parsing import parse_duration
from gentle_rain.participants import ChannelRef, ScopeKind
from gentle_rain.settings import MAX_TURN_TIMEOUT, MIN_TURN_TIMEOUT, MINUTE, ScopeSettings


@dataclass(eq=False)
class InvalidSettingError(Exception):
    """Raised for an invalid setting value. `message` is the localized text for the user."""

    message: str
    zones: dict[str, str] | None = None
    """Suggested time zone names, mapped to their labels. None for other settings."""


def _parse_turn_timeout(ctx: Context, text: str) -> timedelta:
    t = ctx.t
    if (timeout := parse_duration(t, text)) is None:
        example_timeouts = timedelta(minutes=10), timedelta(hours=6), timedelta(days=2)
        examples = t.join_or(f"`{t.format_duration(timeout)}`" for timeout in example_timeouts)
        raise InvalidSettingError(
            t("The bot didn't understand that time. Try: {examples}.", examples=examples)
        )
    if not MIN_TURN_TIMEOUT <= timeout <= MAX_TURN_TIMEOUT:
        minimum, maximum = t.format_duration(MIN_TURN_TIMEOUT), t.format_duration(MAX_TURN_TIMEOUT)
        raise InvalidSettingError(
            t(
                "That is out of range. Shortest: {least}. Longest: {most}.",
                least=minimum,
                most=maximum,
            )
        )
    return round(timeout / MINUTE) * MINUTE


def _parse_zone(ctx: Context, text: str) -> str:
    if zone := find_zone(ctx.t, text, ctx.bot.clock()):
        return zone
    message = ctx.t(
        "The bot isn't sure which time zone that is, so nothing changed. Please choose one."
    )
    raise InvalidSettingError(message, suggest_zones(ctx.t, text, ctx.bot.clock()))


def _parse_post_channel(ctx: Context, text: str) -> int:
    if not ctx.get_messenger().has_bot:
        raise InvalidSettingError(
            ctx.t("The morning post needs the bot itself. Add it to this server.")
        )
    return int(text)


def _parse_role(ctx: Context, text: str) -> int:
    t = ctx.t
    if int(text) == ctx.invoker.channel_ref.scope_id:
        raise InvalidSettingError(
            t("The bot never pings `@everyone`. Choose a role that members can join.")
        )
    return int(text)


class IdTransformer(app_commands.Transformer):
    """Converts a slash command's channel or role option to its id.

    The option is a role if `channel_types` is empty. discord.py's own channel transformer can't be
    used, because it fails in a guild that the bot has not joined.
    """

    def __init__(self, *channel_types: ChannelType) -> None:
        self._channel_types = list(channel_types)

    @property
    def type(self) -> AppCommandOptionType:
        return AppCommandOptionType.channel if self._channel_types else AppCommandOptionType.role

    @property
    def channel_types(self) -> list[ChannelType]:
        return self._channel_types

    async def transform(self, interaction: Interaction, value: Any, /) -> int:
        return int(value.id)

    def build_select(self, custom_id: str, placeholder: str) -> discord.ui.Item[Any]:
        if channel_types := self._channel_types:
            return ui.ChannelSelect(
                custom_id=custom_id, placeholder=placeholder, channel_types=channel_types
            )
        return ui.RoleSelect(custom_id=custom_id, placeholder=placeholder)


GAMES_CHANNEL_OPTION = IdTransformer(
    ChannelType.text, ChannelType.news, ChannelType.voice, ChannelType.forum
)
DAILY_CHANNEL_OPTION = IdTransformer(ChannelType.text, ChannelType.news)
ROLE_OPTION = IdTransformer()


@dataclass(frozen=True, slots=True)
class Setting:
    """Describes how one field of `ScopeSettings` is displayed, parsed and edited."""

    name: str
    """The name of its slash option."""
    label: Translatable
    description: Translatable
    """The description of its slash option."""
    parse_value: Callable[[Context, str], Any]
    """Converts typed or selected text to the value, or raises `InvalidSettingError`."""
    format_value: Callable[[Context, Any], str]
    offers: Collection[str] = ()
    """The raw values of its select options, if `picker` is None."""
    picker: IdTransformer | None = None
    """Builds its channel or role select, if its value is an id."""
    in_dms: bool = False
    note: Translatable | None = None
    """Replaces `description` on the settings pages, if that explains what to type."""

    @property
    def about(self) -> Translatable:
        return self.note or self.description

    @property
    def field_name(self) -> str:
        """The name of the `ScopeSettings` field that stores this setting."""
        return "turn_timeout" if self.name == "patience" else self.name

    def get_value(self, settings: ScopeSettings) -> Any:
        return getattr(settings, self.field_name)

    def is_shown_in(self, channel_ref: ChannelRef) -> bool:
        """Return whether the settings page lists this setting in `channel_ref`.

        A DM with the bot has one player, so the turn timeout is omitted there.
        """
        is_bot_dm = channel_ref.kind is ScopeKind.BOT_DM
        return channel_ref.is_guild or (self.in_dms and not (is_bot_dm and self is TURN_TIMEOUT))


def _format_off(ctx: Context) -> str:
    return ctx.t.pgettext("a setting", "Off")


async def list_zone_completions(ctx: Context, query: str) -> dict[str, str]:
    return suggest_zones(ctx.t, query, ctx.bot.clock())


SETTINGS = {
    setting.name: setting
    for setting in (
        Setting(
            "patience",
            translatable("Patience"),
            translatable("How long a turn waits, such as: 10 minutes, 6 hours, 2 days"),
            parse_value=_parse_turn_timeout,
            format_value=lambda ctx, timeout: ctx.t.format_duration(timeout),
            offers=[str(minutes) for minutes in (1, 2, 5, 10, 30, 60, 180, 360, 720, 1440, 10080)],
            in_dms=True,
            note=translatable("After this, a waiting turn opens to everyone."),
        ),
        Setting(
            "threads",
            translatable("Threads"),
            translatable("Open each group game in its own thread"),
            parse_value=lambda ctx, text: text == str(True),
            format_value=lambda ctx, on: (
                ctx.t.pgettext("a setting", "On") if on else _format_off(ctx)
            ),
            offers=[str(True), str(False)],
        ),
        Setting(
            "channel",
            translatable("Games channel"),
            translatable("The only channel where games may begin"),
            picker=GAMES_CHANNEL_OPTION,
            parse_value=lambda ctx, text: int(text),
            format_value=lambda ctx, id_: (
                format_channel_mention(id_) if id_ else ctx.t("Any channel")
            ),
        ),
        Setting(
            "timezone",
            translatable("Time zone"),
            translatable("The time zone for days and weeks. Type a city"),
            parse_value=_parse_zone,
            format_value=lambda ctx, zone: format_zone(zone, ctx.bot.clock()),
            in_dms=True,
            note=translatable("A new daily lake begins at midnight in this time zone."),
        ),
        Setting(
            "language",
            translatable("Language"),
            translatable("The language of public messages"),
            parse_value=lambda ctx, text: parse_language_choice(text),
            format_value=lambda ctx, code: (
                get_language_name(code) if code else ctx.t("Same as Discord")
            ),
            offers=get_language_choices(),
            in_dms=True,
        ),
        Setting(
            "daily_channel",
            translatable("Morning post"),
            translatable("Where to post the daily lake each morning"),
            picker=DAILY_CHANNEL_OPTION,
            parse_value=_parse_post_channel,
            format_value=lambda ctx, id_: format_channel_mention(id_) if id_ else _format_off(ctx),
        ),
        Setting(
            "daily_hour",
            translatable("Hour of the post"),
            translatable("The hour of the morning post, from 0 to 23"),
            parse_value=lambda ctx, text: int(text),
            format_value=lambda ctx, hour: format_time(time(hour), "short", locale=ctx.t.locale),
            offers=[str(hour) for hour in range(24)],
        ),
        Setting(
            "daily_role",
            translatable("Role to ping"),
            translatable("A role for the morning post to ping"),
            picker=ROLE_OPTION,
            parse_value=_parse_role,
            format_value=lambda ctx, id_: format_role_mention(id_) if id_ else _format_off(ctx),
        ),
    )
}
TURN_TIMEOUT, TIMEZONE = SETTINGS["patience"], SETTINGS["timezone"]
LANGUAGE, DAILY_CHANNEL = SETTINGS["language"], SETTINGS["daily_channel"]
