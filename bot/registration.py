"""Syncing the slash commands with Discord, only when the registered commands differ."""

import hashlib
import json
import logging
from typing import Any

import discord
from discord import app_commands
from pydantic import BaseModel, TypeAdapter, ValidationError

from bot.compat import UnreadableResponseError, request_global_commands
from bot.messaging.calls import DELIVERY_ERRORS, call_discord
from gentle_rain.database import metadata
from gentle_rain.database.connection import Database, StorageError

log = logging.getLogger(__name__)

ENTRY_POINT = 4
"""The type of the command that Discord adds for Activities. discord.py doesn't know it."""
GUILD_INSTALL = 0
PRIVATE_CHANNEL = 2
USER_INSTALL_REMEDY = (
    "to play in group DMs and in servers without the bot, tick User Install on the "
    "application's Installation page, and restart the bot"
)

Payload = dict[str, Any]


class RegisteredCommand(BaseModel, extra="allow"):
    """A command as Discord returns it, including the fields that are not declared here."""

    id: str
    name: str
    type: int = 1
    options: list[Payload] = []


_COMMAND_LIST = TypeAdapter(list[RegisteredCommand])


async def sync_commands(tree: app_commands.CommandTree, database: Database) -> dict[str, int]:
    """Register the commands in `tree` with Discord, and return their ids by name.

    The upload is skipped if neither the local nor the registered commands have changed since the
    last sync. On failure, log the error and return an empty dict.
    """
    client = tree.client
    try:
        assert tree.translator
        local_commands = [
            await c.get_translated_payload(tree, tree.translator) for c in tree.get_commands()
        ]
        local_commands, keys = (
            _limit_install_types(client, local_commands),
            {(c["type"], c["name"]) for c in local_commands},
        )
        if is_user_install_disabled(client):
            log.warning(
                "User Install is disabled, so commands are guild-install only: %s",
                USER_INSTALL_REMEDY,
            )
        stored_fingerprint = await metadata.get_value(database.reader, metadata.SYNCED_COMMANDS)
        registered = await fetch_commands(client)
        if stored_fingerprint != _compute_fingerprint(local_commands, registered):
            # A sync replaces every command, so those of other programs are sent back as they are.
            foreign_commands = [
                c.model_dump(exclude_unset=True) for c in registered if (c.type, c.name) not in keys
            ]
            registered = await _request_commands(
                client,
                "PUT",
                json=[*local_commands, *_limit_install_types(client, foreign_commands)],
            )
            log.info("commands synced")
            async with database.acquire_writer() as db:
                await metadata.set_value(
                    db, metadata.SYNCED_COMMANDS, _compute_fingerprint(local_commands, registered)
                )
    except (*DELIVERY_ERRORS, StorageError, app_commands.TranslationError) as error:
        log.error("commands not synced; restart the bot if /rain is missing: error=%r", error)
        return {}
    return {c.name: int(c.id) for c in registered if (c.type, c.name) in keys}


async def fetch_commands(client: discord.Client) -> list[RegisteredCommand]:
    """Return the application's registered global commands."""
    # Fetch translations too, or an Entry Point command would lose them when it is sent back.
    return await _request_commands(client, "GET", params={"with_localizations": "true"})


def is_user_install_disabled(client: discord.Client) -> bool:
    """Return whether the application allows guild installs but not user installs."""
    app = client.application
    return bool(app and app.guild_integration_config and not app.user_integration_config)


def _compute_fingerprint(local_commands: list[Payload], registered: list[RegisteredCommand]) -> str:
    """Return a hash that changes whenever `local_commands` or `registered` does."""
    command_sets = [local_commands, {command.id: command.model_dump() for command in registered}]
    return hashlib.sha256(json.dumps(command_sets, sort_keys=True).encode()).hexdigest()


def _limit_install_types(client: discord.Client, commands: list[Payload]) -> list[Payload]:
    """Return `commands`, restricted to the install types that the application allows."""
    if not is_user_install_disabled(client):
        return commands
    return [
        command
        | {
            "integration_types": [GUILD_INSTALL],
            "contexts": [c for c in command.get("contexts") or () if c != PRIVATE_CHANNEL] or None,
        }
        for command in commands
    ]


async def _request_commands(
    client: discord.Client, method: str, **request: Any
) -> list[RegisteredCommand]:
    response = await call_discord(lambda: request_global_commands(client, method, **request))
    try:
        return _COMMAND_LIST.validate_python(response)
    except ValidationError:
        raise UnreadableResponseError("the response is not a list of commands") from None
