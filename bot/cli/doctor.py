"""`gentle-rain doctor`: checks each part of the setup, and prints a remedy for each failure."""

import asyncio
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import discord

from bot import registration
from bot.cli import data, login
from bot.cli.main import get_installed_version
from bot.cli.run import create_metrics
from bot.cli.smoke_test import run_smoke_test
from bot.cogs import list_commands
from bot.config import BotConfig, load_config
from bot.exits import CommandError, ConfigError, format_command_names, translate_database_errors
from bot.messaging.calls import CALL_TIMEOUT_SECONDS
from bot.runtime.monitoring import configure_logging
from bot.runtime.worker import Priority, Worker, WorkerLostError
from gentle_rain.database import files
from gentle_rain.game.rules import Game
from gentle_rain.game.tiles import DECK
from render.picture import draw_lake
from render.timelapse import draw_timelapse


class Doctor:
    """Runs the diagnostic checks of `gentle-rain doctor`, and holds the state that they share.

    Each check returns its result as text, or raises `CommandError` if it fails. A check returns
    None if it is skipped because an earlier check failed.
    """

    def __init__(self) -> None:
        self.exit_code = 0
        self.notes: list[str] = []
        """Findings that don't prevent play, but that the host may not have intended."""
        self._config: BotConfig | None = None
        self._registered: list[registration.RegisteredCommand] | None = None
        self._application: discord.AppInfo | None = None
        self._verified_path: Path | None = None

    def run_check(self, name: str, check: Callable[[], str | None]) -> None:
        """Run `check`, and print its result with the label `name`.

        If it raises `CommandError`, print the error instead, and record the failure in `exit_code`.
        """
        try:
            with translate_database_errors():
                result = check()
        except CommandError as error:
            self.exit_code = max(self.exit_code, error.exit_code)
            print(f"FAIL  {name}: {format_command_names(error)}")
        else:
            print(f"ok    {name}: {result}" if result else f"--    {name}: fix the above first")

    def check_settings(self) -> str:
        self._config = load_config()
        create_metrics(self._config)
        return "valid"

    def check_database(self) -> str | None:
        if self._config is None:
            return None
        path, latest_version = self._config.database, len(files.load_migrations())
        if not (version := data.check_files(self._config)):
            return f"{path.absolute()} will be created when the bot first runs"
        files.verify_integrity(path, "integrity_check")
        self._verified_path = path
        upgrade = f", and will be upgraded to {latest_version}" if version < latest_version else ""
        return f"{path} is intact, at schema version {version}{upgrade}"

    def check_renderer(self) -> str:
        game = Game.start(range(len(DECK)))
        try:
            size = len(draw_lake(game))
            draw_timelapse(game)
        except Exception as error:
            raise CommandError(
                f"drawing failed ({error!r}); pip install --force-reinstall Pillow"
            ) from None
        return f"drew a lake of {size // 1000} kB, and a time-lapse"

    def check_worker(self) -> str:
        async def run_empty_job() -> None:
            worker = Worker()
            try:
                await worker.run(Priority.HINT, int)
            finally:
                worker.stop()

        try:
            asyncio.run(run_empty_job())
        except WorkerLostError as error:
            raise CommandError(
                f"a second process can't be started ({error}), so there are no hints, reviews, "
                "time-lapses or par; raise this machine's limit on processes or memory, and check "
                "that /dev/shm can be written"
            ) from None
        return "started, for hints, reviews and time-lapses"

    def check_token(self) -> str | None:
        if self._config is None:
            return None
        token = self._config.require_token()
        network = login.NetworkConfig(self._config)
        configure_logging("ERROR", token)
        with login.translate_login_errors():
            return asyncio.run(self._verify_token(token, network))

    async def _verify_token(self, token: str, network: login.NetworkConfig) -> str:
        async with (
            asyncio.timeout(3 * CALL_TIMEOUT_SECONDS),
            login.open_rest_client(token, network) as client,
        ):
            # A blocked IP address may be able to log in, and still be denied the gateway.
            await client.fetch_session_start_limits()
            if self._verified_path:
                await data.check_application(self._verified_path, token, network)
            self._registered = await registration.fetch_commands(client)
            self._application = client.application
            if registration.is_user_install_disabled(client):
                self.notes.append(f"user installs: forbidden; {registration.USER_INSTALL_REMEDY}")
            if any(command.type == registration.ENTRY_POINT for command in self._registered):
                self.notes.append(
                    "Activities: on, so their Entry Point command is kept beside /rain. The bot "
                    "has no Activity; to remove it, turn them off under Activities, Settings"
                )
            if client.application and not client.application.privacy_policy_url:
                self.notes.append(
                    "privacy policy: none, and Discord's terms require one; publish "
                    "docs/privacy.md, set the Privacy Policy URL on the application's General "
                    "Information page, and restart the bot"
                )
            return f"accepted for application {client.application_id}"

    def check_commands(self) -> str | None:
        if self._registered is None:
            return None
        if self._application and self._application.interactions_endpoint_url:
            raise ConfigError(
                "Discord sends them elsewhere; clear the Interactions Endpoint URL on the "
                "application's General Information page"
            )
        registered_names = {
            o["name"] for c in self._registered if c.name == "rain" for o in c.options
        }
        if registered_names != {command.name for command in list_commands()}:
            state = "out of date" if registered_names else "not registered yet"
            raise CommandError(f"/rain is {state}; `gentle-rain run` registers it as it starts")
        return "/rain is registered"

    def check_invite(self) -> str | None:
        if self._application is None:
            return None
        if self._application.bot_require_code_grant:
            raise ConfigError(login.CODE_GRANT_REMEDY)
        return login.build_invite_url(self._application.id)

    def check_channel(self, channel_id: int) -> None:
        """Post test messages in channel `channel_id`, to check that Discord accepts them.

        Skip the test if the earlier check of the settings or of the token failed.
        """
        if self._config and self._application:
            self.exit_code = max(
                self.exit_code, asyncio.run(run_smoke_test(self._config, channel_id))
            )
        else:
            self.run_check("channel", lambda: None)
        self.notes.append(
            f"versions: {get_installed_version()}, on discord.py {discord.__version__}"
        )


def main(args: Namespace) -> int:
    doctor = Doctor()
    for name in ("settings", "database", "renderer", "worker", "token", "commands", "invite"):
        doctor.run_check(name, getattr(doctor, f"check_{name}"))
    if args.channel is not None:
        doctor.check_channel(args.channel)
    for note in doctor.notes:
        print(f"note  {note}")
    if args.channel is not None:
        print(
            "done  fix each FAIL, and run this again"
            if doctor.exit_code
            else "done  nothing failed"
        )
    return doctor.exit_code
