"""The extensions: a module or package for each feature, listed in `bot.bot.EXTENSIONS`."""

import inspect
from importlib import import_module
from typing import Any

from discord import app_commands

from bot.bot import EXTENSIONS


def list_commands() -> list[app_commands.Command[Any, ..., Any]]:
    """Return the subcommands of /rain that the extensions declare, without creating a bot."""
    return [
        member
        for extension in EXTENSIONS
        for _, cog_class in inspect.getmembers(import_module(extension), inspect.isclass)
        for member in vars(cog_class).values()
        if isinstance(member, app_commands.Command)
    ]
