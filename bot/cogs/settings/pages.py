"""`/rain settings`: the overview, its warnings, and the page that edits each setting."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil
from typing import Any
from zoneinfo import ZoneInfo

import discord
from discord import ButtonStyle, SelectOption, app_commands
from discord.ext import commands

from bot.cogs.base import BaseCog
from bot.cogs.settings import zones
from bot.cogs.settings.definitions import (
    DAILY_CHANNEL,
    DAILY_CHANNEL_OPTION,
    GAMES_CHANNEL_OPTION,
    LANGUAGE,
    ROLE_OPTION,
    SETTINGS,
    TIMEZONE,
    InvalidSettingError,
    Setting,
    list_zone_completions,
)
from bot.interactions import routes
from bot.interactions.commands import build_choices, dispatch_autocomplete, dispatch_command
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.permissions import format_permission_names
from bot.interactions.router import button
from bot.locales.catalogues import get_language_choices, get_language_name, resolve_catalogue
from bot.locales.localizer import translatable
from bot.locales.markup import (
    format_channel_mention,
    format_heading,
    format_relative_time,
    format_role_mention,
    format_subtext,
    join_lines,
)
from bot.locales.parsing import fold_text
from bot.messaging.channel import THREAD_PERMISSIONS, ChannelMessenger
from bot.messaging.message_spec import (
    MAX_SELECT_OPTIONS,
    Button,
    MessageSpec,
    build_select,
    split_rows,
)
from gentle_rain.daily_post.schedule import MAX_INACTIVE_DAYS, Schedule, StopReason
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import DEFAULT_LANGUAGE, ChannelRef
from gentle_rain.settings import (
    DELETED_CHANNEL_ID,
    ScopeSettings,
    ThreadFault,
    require_may_change_settings,
)

DEFAULTS = ScopeSettings()


class SettingsCog(BaseCog):
    """`/rain settings` and its pages."""

    @app_commands.command(description=translatable("See or change the settings here"))
    @app_commands.describe(**{name: setting.description for name, setting in SETTINGS.items()})
    @app_commands.choices(language=build_choices(get_language_choices()))
    async def settings(
        self,
        interaction: discord.Interaction,
        patience: app_commands.Range[str, 1, 100] | None = None,
        threads: bool | None = None,
        channel: app_commands.Transform[int | None, GAMES_CHANNEL_OPTION] = None,
        timezone: app_commands.Range[str, 1, 100] | None = None,
        language: str | None = None,
        daily_channel: app_commands.Transform[int | None, DAILY_CHANNEL_OPTION] = None,
        daily_hour: app_commands.Range[int, 0, 23] | None = None,
        daily_role: app_commands.Transform[int | None, ROLE_OPTION] = None,
    ) -> None:
        options = {
            "patience": patience,
            "threads": threads,
            "channel": channel,
            "timezone": timezone,
            "language": language,
            "daily_channel": daily_channel,
            "daily_hour": daily_hour,
            "daily_role": daily_role,
        }
        raw_values = {name: value for name, value in options.items() if value is not None}
        await dispatch_command(interaction, self.update_settings, raw_values)

    @settings.autocomplete("timezone")
    async def autocomplete_timezone(
        self, interaction: discord.Interaction, query: str
    ) -> list[app_commands.Choice[str]]:
        return await dispatch_autocomplete(interaction, list_zone_completions, query)

    @commands.Cog.listener()
    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        """Remove a deleted channel from its guild's settings."""
        await self.bot.settings_service.remove_channel(channel.guild.id, channel.id)

    @auto_defer
    async def update_settings(self, ctx: Context, raw_values: Mapping[str, object]) -> None:
        """Parse and save `raw_values`, keyed by option name, then reply with the settings page.

        Raise `UserError` and save nothing if any value is invalid.
        """
        if raw_values:
            await ctx.defer_response()
        t, changed = ctx.t, [_get_changeable_setting(ctx, name) for name in raw_values]
        try:
            values = {s.field_name: s.parse_value(ctx, str(raw_values[s.name])) for s in changed}
        except InvalidSettingError as error:
            if error.zones is None:
                raise UserError(
                    ErrorCode.BAD_VALUE,
                    reply=[
                        error.message,
                        [Button(t("Settings"), routes.SETTINGS.build_custom_id())],
                    ],
                ) from None
            if not error.zones:
                raise UserError(
                    ErrorCode.BAD_VALUE, reply=[error.message, *_build_controls(ctx, TIMEZONE)]
                ) from None
            options = [_build_zone_option(label, zone) for zone, label in error.zones.items()]
            browse_button = Button(
                t("Choose a time zone"), routes.SETTING.build_custom_id(TIMEZONE.name)
            )
            suggestions = build_select(t("Choose…"), options)
            raise UserError(
                ErrorCode.BAD_VALUE, reply=[error.message, suggestions, [browse_button]]
            ) from None
        await _save_values(ctx, values)

    @button(routes.SETTINGS)
    @auto_defer
    async def open_settings(self, ctx: Context) -> None:
        await self.update_settings(ctx, {})

    @button(routes.SET)
    async def set_value(self, ctx: Context, name: str, text: str) -> None:
        """Handle a settings button or select menu: parse `text`, and save it as the setting `name`.

        For a channel or role select, `text` is the selected id.
        """
        await self.update_settings(ctx, {name: text})

    @button(routes.RESET)
    async def reset_setting(self, ctx: Context, name: str) -> None:
        """Restore the default value of the setting `name`."""
        setting = _get_changeable_setting(ctx, name)
        await _save_values(ctx, {setting.field_name: setting.get_value(DEFAULTS)})

    @button(routes.EVERY_MORNING)
    async def enable_daily_post(self, ctx: Context) -> None:
        """Enable the scheduled daily announcement in the invoker's channel.

        Reply with its schedule, and with components that change its time zone and channel.
        """
        t, channel_ref = ctx.t, ctx.invoker.channel_ref
        settings = await self.bot.settings_service.update_settings(
            ctx.invoker, lambda old: replace(old, daily_channel=channel_ref.channel_id), resume=True
        )
        schedule = await self.bot.daily_post_service.get_schedule(channel_ref.scope_id)
        warnings = list_daily_post_warnings(ctx, settings, None)
        # Translators: {hour} is such as "09:00", and {zone} such as "Europe/Oslo".
        text = t(
            "A post and a lake will come here every day at **{hour}** ({zone}).",
            hour=SETTINGS["daily_hour"].format_value(ctx, settings.daily_hour),
            zone=TIMEZONE.format_value(ctx, settings.timezone),
        )
        await ctx.send_reply(
            [
                join_lines(text, format_subtext(_format_next_post(ctx, schedule, warnings))),
                _format_warnings(warnings),
                [_build_zone_button(ctx), *_build_post_now_buttons(ctx, settings, schedule)],
                DAILY_CHANNEL_OPTION.build_select(
                    routes.SET.build_custom_id(DAILY_CHANNEL.name, ""), t("Another channel…")
                ),
            ]
        )

    @button(routes.MORNINGS)
    async def resume_daily_post(self, ctx: Context) -> None:
        """Restart the guild's scheduled daily announcement, which stops when nobody plays."""
        await _show_settings(
            ctx,
            await self.bot.settings_service.update_settings(
                ctx.invoker, lambda old: old, resume=True
            ),
        )

    @button(routes.POST_MORNING)
    async def send_daily_post_now(self, ctx: Context) -> None:
        await self.bot.daily_post_service.request_post_now(ctx.invoker)
        await self.update_settings(ctx, {})

    @button(routes.SETTING)
    @auto_defer
    async def open_setting(self, ctx: Context, name: str) -> None:
        """Reply with the current value of the setting `name`, and the components that change it."""
        t, setting = ctx.t, _get_changeable_setting(ctx, name)
        settings = await self.bot.settings_service.get_settings(ctx.invoker.channel_ref.scope_id)
        buttons = [Button(t("Back"), routes.SETTINGS.build_custom_id())]
        if setting.get_value(settings) != setting.get_value(DEFAULTS):
            buttons.append(Button(t("Reset"), routes.RESET.build_custom_id(name)))
        await ctx.send_reply(
            [
                join_lines(
                    _format_setting(ctx, setting, settings), format_subtext(t(setting.about))
                ),
                *_build_controls(ctx, setting),
                buttons,
            ]
        )

    @button(routes.ZONES)
    @auto_defer
    async def open_zones(self, ctx: Context, minutes_ahead: str) -> None:
        """Reply with select menus of the time zones that are now `minutes_ahead` minutes ahead of
        UTC.

        This is the second step of choosing a time zone.
        """
        t, zones_by_offset = ctx.t, zones.group_zones_by_offset(self.bot.clock())
        matching_zones = next(
            (
                zone_names
                for offset, zone_names in zones_by_offset.items()
                if str(offset) == minutes_ahead
            ),
            [],
        )
        locations = sorted(
            ((zones.get_zone_location(t, z), z) for z in matching_zones),
            key=lambda row: fold_text(row[0][0]),
        )
        options = [_build_zone_option(" · ".join(location), zone) for location, zone in locations]
        back = Button(t("Back"), routes.SETTING.build_custom_id(TIMEZONE.name))
        await ctx.send_reply(
            [
                t("Choose your country, and the city nearest to you."),
                *_build_selects(options),
                [back],
            ]
        )


def _get_changeable_setting(ctx: Context, name: str) -> Setting:
    """Return the definition of the setting `name`.

    Raise `UserError` if the invoker may not change settings, or if they are in a DM and the setting
    is only for guilds.
    """
    require_may_change_settings(ctx.invoker)
    if not (ctx.invoker.channel_ref.is_guild or SETTINGS[name].in_dms):
        text = ctx.t("That is for servers. Here you can set `patience`, `timezone` and `language`.")
        raise UserError(
            ErrorCode.BAD_VALUE,
            reply=[text, [Button(ctx.t("Settings"), routes.SETTINGS.build_custom_id())]],
        )
    return SETTINGS[name]


async def _save_values(ctx: Context, values: dict[str, Any]) -> None:
    if "threads" in values:
        values["thread_fault"] = None
    settings = await ctx.bot.settings_service.update_settings(
        ctx.invoker, lambda old: replace(old, **values), resume=bool(values.get(DAILY_CHANNEL.name))
    )
    await _show_settings(ctx, settings)


async def _show_settings(ctx: Context, settings: ScopeSettings) -> None:
    t, channel_ref = ctx.t, ctx.invoker.channel_ref
    schedule = await ctx.bot.daily_post_service.get_schedule(channel_ref.scope_id)
    stop = schedule.stop if schedule else None
    post_warnings = list_daily_post_warnings(ctx, settings, stop)
    warnings = list_thread_warnings(ctx, settings) + post_warnings
    if settings.channel == DELETED_CHANNEL_ID:
        warnings.append(t("The games channel was deleted. Choose another, or reset that setting."))
    visible_settings = [
        setting for setting in SETTINGS.values() if setting.is_shown_in(channel_ref)
    ]
    setting_options = (
        SelectOption(
            label=t(s.label),
            value=routes.SETTING.build_custom_id(s.name),
            description=t(s.about)[:100],
        )
        for s in visible_settings
    )
    await ctx.send_reply(
        [
            join_lines(
                format_heading(t("Settings")),
                *(_format_setting(ctx, s, settings) for s in visible_settings),
                format_subtext(_format_next_post(ctx, schedule, post_warnings)),
            ),
            _format_warnings(warnings),
            _build_post_now_buttons(ctx, settings, schedule),
            *_build_setup_controls(ctx, settings, stop),
            build_select(t("Change a setting"), setting_options),
        ]
    )


def _format_warnings(warnings: list[str]) -> str:
    return join_lines(*(f"⚠️ {warning}" for warning in warnings))


def _format_next_post(ctx: Context, schedule: Schedule | None, warnings: list[str]) -> str | None:
    """Return a sentence that says when the next daily announcement in `schedule` is due.

    Return None if none is scheduled, or if it is already due and `warnings` is not empty.
    """
    t = ctx.t
    if schedule is None or schedule.due_at is None:
        return None
    if schedule.due_at > ctx.bot.clock():
        # Translators: {when} is a time from now, such as "in 4 hours".
        return t("The next post comes {when}.", when=format_relative_time(schedule.due_at))
    return None if warnings else t("Today's post comes in a moment.")


def _build_post_now_buttons(
    ctx: Context, settings: ScopeSettings, schedule: Schedule | None
) -> list[Button]:
    t, now = ctx.t, ctx.bot.clock()
    if schedule and schedule.can_post_now(settings.get_local_date(now), now):
        return [Button(t("Post now"), routes.POST_MORNING.build_custom_id())]
    return []


def _build_zone_button(ctx: Context) -> Button:
    custom_id = routes.SETTING.build_custom_id(TIMEZONE.name)
    return Button(ctx.t("Choose a time zone"), custom_id, ButtonStyle.primary)


def _build_setup_controls(
    ctx: Context, settings: ScopeSettings, stop: StopReason | None
) -> MessageSpec:
    """Return the settings page's shortcut components for settings that need attention.

    For example, one button chooses a time zone if none is set. `stop` is why the daily announcement
    has stopped, or None if it has not.
    """
    t, channel_ref, buttons = ctx.t, ctx.invoker.channel_ref, []
    if stop is StopReason.NO_PLAYERS:
        buttons.append(Button(t("Resume"), routes.MORNINGS.build_custom_id(), ButtonStyle.primary))
    if channel_ref.is_guild and not settings.language and (code := _get_language_to_offer(ctx)):
        # Translators: {language} is the reader's own language, such as "Deutsch".
        label = t("Server language: {language}", language=get_language_name(code))
        buttons.append(
            Button(label, routes.SET.build_custom_id(LANGUAGE.name, code), ButtonStyle.primary)
        )
    if settings.timezone == DEFAULTS.timezone:
        buttons.append(_build_zone_button(ctx))
    needs_channel = settings.daily_channel is None or stop is StopReason.CHANNEL_GONE
    if not (needs_channel and channel_ref.is_guild and ctx.get_messenger().has_bot):
        return [buttons]
    picker = DAILY_CHANNEL_OPTION.build_select
    return [
        buttons,
        picker(routes.SET.build_custom_id(DAILY_CHANNEL.name, ""), t("Morning post's channel…")),
    ]


def _get_language_to_offer(ctx: Context) -> str | None:
    """Return the code of the invoker's Discord language, to suggest as the guild's language.

    Return None if the bot has no translation for it, or the guild's locale is the same.
    """
    user_catalogue = resolve_catalogue(ctx.discord_language)
    is_translated = ctx.discord_language.startswith(user_catalogue.partition("_")[0])
    guild_catalogue = resolve_catalogue(ctx.invoker.guild_language or DEFAULT_LANGUAGE)
    return user_catalogue if is_translated and user_catalogue != guild_catalogue else None


def _format_setting(ctx: Context, setting: Setting, settings: ScopeSettings) -> str:
    t, value = ctx.t, setting.format_value(ctx, setting.get_value(settings))
    # Translators: a row of the settings card, such as "Time zone: **UTC**".
    text = t("{setting}: **{value}**", setting=t(setting.label), value=value)
    if setting is TIMEZONE:
        text += " · " + t(
            "now {time}", time=zones.format_local_time(t, settings.timezone, ctx.bot.clock())
        )
    return text


def _build_controls(ctx: Context, setting: Setting) -> MessageSpec:
    t, name = ctx.t, setting.name
    if setting.picker:
        return [setting.picker.build_select(routes.SET.build_custom_id(name, ""), t("Choose…"))]
    if setting is TIMEZONE:
        now = ctx.bot.clock()
        times = [
            SelectOption(
                label=(
                    f"{zones.format_local_time(t, zone_names[0], now)} · "
                    f"{zones.format_offset(offset)}"
                ),
                value=routes.ZONES.build_custom_id(str(offset)),
            )
            for offset, zone_names in sorted(
                zones.group_zones_by_offset(now).items(),
                key=lambda entry: now.astimezone(ZoneInfo(entry[1][0])).time(),
            )
        ]
        return [t("What time is it where you are?"), *_build_selects(times)]
    labels = {
        text: setting.format_value(ctx, setting.parse_value(ctx, text)) for text in setting.offers
    }
    options = (
        SelectOption(label=labels[text], value=routes.SET.build_custom_id(name, text))
        for text in labels
    )
    return [build_select(t("Choose…"), options)]


def _build_zone_option(label: str, zone: str) -> SelectOption:
    return SelectOption(label=label, value=routes.SET.build_custom_id(TIMEZONE.name, zone))


def _build_selects(options: list[SelectOption]) -> MessageSpec:
    """Split `options` evenly among selects, each labelled with its first and last option."""
    if not options:
        return []
    chunks = split_rows(options, ceil(len(options) / ceil(len(options) / MAX_SELECT_OPTIONS)))
    range_labels = (
        dict.fromkeys(o.label.partition(" · ")[0] for o in (p[0], p[-1])) for p in chunks
    )
    return [
        build_select(" – ".join(names), chunk)
        for names, chunk in zip(range_labels, chunks, strict=True)
    ]


def list_thread_warnings(ctx: Context, settings: ScopeSettings) -> list[str]:
    """Return the settings page's warnings about creating threads for games.

    They give the cause of the last failure to create a thread, and any permissions that the bot
    lacks.
    """
    t = ctx.t
    if not (settings.threads or settings.thread_fault):
        return []
    if not ctx.get_messenger().has_bot:
        return [t("Threads need the bot itself. Add it to this server.")]
    warnings = []
    match settings.thread_fault:
        case ThreadFault.NO_PERMISSION:
            warnings.append(t("A game had no thread, because the bot lacked a permission."))
        case ThreadFault.NO_THREADS_HERE:
            warnings.append(t("A game had no thread, because its channel can't have threads."))
        case ThreadFault.REFUSED:
            warnings.append(t("A game had no thread, because Discord refused to make one."))
    if (missing := THREAD_PERMISSIONS & ~ctx.get_messenger().permissions).value:
        names = format_permission_names(t, missing)
        warnings.append(t("For threads here, give the bot: {permissions}.", permissions=names))
    return warnings


def list_daily_post_warnings(
    ctx: Context, settings: ScopeSettings, stop: StopReason | None
) -> list[str]:
    """Return a warning for each problem with the guild's daily announcement or its role mention.

    `stop` is why the announcement has stopped, or None if it has not.
    """
    t, scope_id = ctx.t, ctx.invoker.channel_ref.scope_id
    if settings.daily_channel is None:
        return []
    guild = ctx.bot.get_guild(scope_id)
    if guild is None:
        return [t("The morning post needs the bot itself. Add it to this server.")]
    channel = guild.get_channel(settings.daily_channel)
    if stop is StopReason.CHANNEL_GONE or channel is None:
        return [t("The morning post stopped: its channel is gone. Choose another.")]
    warnings = []
    if stop is StopReason.NO_PLAYERS:
        warnings.append(
            t.ngettext(
                "The morning post stopped: nobody played for {n} day.",
                "The morning post stopped: nobody played for {n} days.",
                MAX_INACTIVE_DAYS,
            )
        )
    if (
        missing := ChannelMessenger(
            ctx.bot.sender, ChannelRef(scope_id, channel.id)
        ).missing_permissions
    ).value:
        warnings.append(
            t(
                "For the morning post in {channel}, give the bot: {permissions}.",
                channel=format_channel_mention(channel.id),
                permissions=format_permission_names(t, missing),
            )
        )
    return warnings + _list_role_warnings(ctx, settings.daily_role, channel)


def _list_role_warnings(
    ctx: Context, role_id: int | None, channel: discord.abc.GuildChannel
) -> list[str]:
    t, guild = ctx.t, channel.guild
    if role_id is None:
        return []
    role = guild.get_role(role_id)
    if role is None:
        return [t("The role to ping is gone. Choose another.")]
    if role.mentionable or channel.permissions_for(guild.me).mention_everyone:
        return []
    return [
        t(
            "The bot can't ping {role}. In the role's settings, allow anyone to mention it.",
            role=format_role_mention(role_id),
        )
    ]
