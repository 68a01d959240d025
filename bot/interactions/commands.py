"""The /rain group, its translator, and the dispatch of slash commands and autocomplete."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Concatenate

import discord
from discord import app_commands
from discord.app_commands import TranslationContextLocation as Location

from bot.interactions.context import Context
from bot.interactions.dispatch import create_context, dispatch_interaction, has_auto_defer
from bot.locales.catalogues import get_localizer
from bot.locales.localizer import Translatable, translatable
from gentle_rain.database.connection import StorageError
from gentle_rain.errors import UserError

MAX_AUTOCOMPLETE_CHOICES = 25
MAX_CHOICE_LENGTH = 100


def create_rain_group() -> app_commands.Group:
    """Return an empty /rain group. The bot moves each Cog's commands into it."""
    return app_commands.Group(
        name="rain",
        description=translatable("Play A Gentle Rain together"),
        allowed_contexts=app_commands.AppCommandContext(
            guild=True, dm_channel=True, private_channel=True
        ),
        allowed_installs=app_commands.AppInstallationType(guild=True, user=True),
    )


def build_choices(labels: Mapping[Any, Translatable]) -> list[app_commands.Choice[str]]:
    """Return an option's choices. `labels` maps each value to its label."""
    return [app_commands.Choice(name=label, value=str(value)) for value, label in labels.items()]


async def dispatch_command[**P](
    interaction: discord.Interaction,
    handler: Callable[Concatenate[Context, P], Awaitable[None]],
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> None:
    """Call `handler(ctx, *args)` for a slash command, reply to any error, and log the result."""
    assert interaction.command is not None
    await dispatch_interaction(
        interaction,
        interaction.command.name,
        lambda ctx: handler(ctx, *args, **kwargs),
        defer_first=not has_auto_defer(handler),
    )


async def dispatch_autocomplete(
    interaction: discord.Interaction,
    suggest: Callable[[Context, str], Awaitable[Mapping[str, str]]],
    typed: str,
) -> list[app_commands.Choice[str]]:
    """Return the autocomplete choices for the text that the user has `typed`.

    `suggest(ctx, typed)` must return a mapping from each choice's value to its label. If it raises
    `UserError` or `StorageError`, return no choices.
    """
    try:
        ctx = create_context(interaction)
        await ctx.load_state()
        labels = await suggest(ctx, typed)
    except UserError, StorageError:
        return []
    choices = [
        app_commands.Choice(name=label[:MAX_CHOICE_LENGTH], value=value)
        for value, label in labels.items()
    ]
    return choices[:MAX_AUTOCOMPLETE_CHOICES]


class Translator(app_commands.Translator):
    """Translates the descriptions of slash commands.

    Command names stay in English, so that users of different languages can tell each other what to
    type.
    """

    _TRANSLATED = (
        Location.group_description,
        Location.command_description,
        Location.parameter_description,
        Location.choice_name,
    )

    async def translate(
        self,
        string: app_commands.locale_str,
        locale: discord.Locale,
        context: app_commands.TranslationContextTypes,
    ) -> str | None:
        if context.location not in self._TRANSLATED:
            return None
        text = get_localizer(locale.value)(string.message)
        # A single translation that is too long would make Discord refuse every command.
        return text if text != string.message and len(text) <= MAX_CHOICE_LENGTH else None
