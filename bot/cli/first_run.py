"""Prompts for the token on the first run, verifies it with Discord, and saves it in `.env`."""

import asyncio
import json
from getpass import getpass

import discord
from dotenv import set_key

from bot.cli import login
from bot.config import DOTENV, BotConfig, find_misplaced_token, load_config, parse_token
from bot.exits import ConfigError, format_command_names
from bot.messaging.calls import CALL_TIMEOUT_SECONDS


def prompt_for_token(config: BotConfig) -> BotConfig:
    """Prompt until Discord accepts a token, save the token, and return the reloaded config.

    Return `config` unchanged if the input ends first.
    """
    network = login.NetworkConfig(config)
    print(f"DISCORD_TOKEN is not set{find_misplaced_token() or ''}. To get a token:")
    print("  1. Open https://discord.com/developers/applications, and choose New Application.")
    print("  2. On its Bot page, choose Reset Token, and copy the token.", flush=True)
    with login.translate_login_errors():
        while True:
            try:
                token = parse_token(getpass("Paste the token, and press Enter (it won't show): "))
                invite_url = asyncio.run(_verify_token(token, network))
                break
            except ValueError as error:
                print(f"That text {error}. Paste only the token, or press Ctrl+C to stop.")
            except discord.LoginFailure:
                print("Discord rejected that. Copy the Bot page's token, not the Client Secret.")
            except EOFError:
                return config
    try:
        DOTENV.touch(0o600)
        DOTENV.chmod(0o600)
        encoding = json.detect_encoding(DOTENV.read_bytes())
        # Unquoted, because Docker's --env-file would keep the quotes.
        set_key(DOTENV, "DISCORD_TOKEN", token, "never", encoding=encoding, follow_symlinks=True)
    except OSError as error:
        raise ConfigError(
            f"the token is valid, but {DOTENV.absolute()} can't be written ({error.strerror}); run "
            "the bot in a writable directory, or set DISCORD_TOKEN in the environment"
        ) from None
    next_steps = format_command_names(
        "Then type /rain start there. `gentle-rain doctor --channel ID` tests the bot."
    )
    print(f"Saved in {DOTENV.absolute()}. To add the bot to a server, open")
    print(f"  {invite_url}\n{next_steps}", flush=True)
    return load_config()


async def _verify_token(token: str, network: login.NetworkConfig) -> str:
    """Log in with `token`, and return the bot's invite URL."""
    async with (
        asyncio.timeout(3 * CALL_TIMEOUT_SECONDS),
        login.open_rest_client(token, network) as client,
    ):
        return login.build_invite_url(client.application_id or 0)
