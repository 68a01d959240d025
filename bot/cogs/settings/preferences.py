"""`/rain preferences`: a user's pings, previews and language, which apply in every scope."""

from dataclasses import replace
from typing import Any

import discord
from discord import SelectOption, app_commands

from bot.cogs.base import BaseCog
from bot.interactions import routes
from bot.interactions.commands import build_choices, dispatch_command
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.router import button
from bot.locales import catalogues
from bot.locales.catalogues import get_language_choices, get_language_name, parse_language_choice
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import format_heading, format_subtext, join_lines
from bot.messaging.message_spec import Button, MessageSpec, build_select
from gentle_rain.participants import Preferences


class PreferencesCog(BaseCog):
    """Handles `/rain preferences`, which shows and changes a user's personal settings."""

    @app_commands.command(description=translatable("Your pings, previews and language"))
    @app_commands.describe(
        pings=translatable("Mention you when a lake is waiting for you"),
        confirm=translatable("Show a private preview before placing a tile"),
        language=translatable("The language of your private replies"),
    )
    @app_commands.choices(language=build_choices(get_language_choices()))
    async def preferences(
        self,
        interaction: discord.Interaction,
        pings: bool | None = None,
        confirm: bool | None = None,
        language: str | None = None,
    ) -> None:
        await dispatch_command(interaction, self.update_preferences, pings, confirm, language)

    @button(routes.PREFERENCES)
    @auto_defer
    async def update_preferences(
        self,
        ctx: Context,
        pings: bool | None,
        confirm: bool | None,
        language: str | None,
    ) -> None:
        """Save the invoker's preferences, and reply with their current values.

        `pings` turns mentions on or off, and `confirm` turns move confirmation on or off. An
        argument of None leaves that preference unchanged.
        """
        switches = {"pings": pings, "confirm": confirm}
        changes: dict[str, Any] = {name: on for name, on in switches.items() if on is not None}
        if language is not None:
            changes["language"] = parse_language_choice(language)
        if changes:
            await ctx.defer_response()
        preferences = await self.bot.preference_service.update_preferences(
            ctx.invoker, lambda old: replace(old, **changes)
        )
        t = catalogues.get_localizer(preferences.language or ctx.discord_language)
        await ctx.send_reply(_build_preferences_page(t, preferences), temporary=True)


def _build_preferences_page(t: Localizer, preferences: Preferences) -> MessageSpec:
    name = get_language_name(preferences.language) if preferences.language else t("Same as Discord")
    pings = t("Turn pings off") if preferences.pings else t("Turn pings on")
    confirm = t("Turn confirming off") if preferences.confirm else t("Turn confirming on")
    language_options = (
        SelectOption(label=t(label), value=routes.PREFERENCES.build_custom_id(None, None, choice))
        for choice, label in get_language_choices().items()
    )
    return [
        join_lines(
            format_heading(t("Your preferences")),
            t("**Pings** are on.") if preferences.pings else t("**Pings** are off."),
            format_subtext(t("A mention when a lake is waiting for you.")),
            t("**Confirming** is on.") if preferences.confirm else t("**Confirming** is off."),
            format_subtext(t("A private preview before each tile is placed.")),
            t("Language: **{language}**", language=name),
        ),
        [
            Button(pings, routes.PREFERENCES.build_custom_id(not preferences.pings, None, None)),
            Button(
                confirm, routes.PREFERENCES.build_custom_id(None, not preferences.confirm, None)
            ),
        ],
        # The globe helps a member find this menu in a language that they can't read.
        build_select("🌐 " + t("Choose a language"), language_options),
    ]
