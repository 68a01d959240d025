"""The first run in an empty directory: the token prompt, and `.env`."""

import asyncio
import os
import pty
import select
import stat
import termios
from pathlib import Path

import discord
import pytest

from bot.cli import first_run
from bot.config import FIELDS_BY_VARIABLE, load_config
from bot.exits import EXIT_CONFIG, CommandError, ConfigError
from tests.process.fake import payloads
from tests.process.fake.faults import ALWAYS, Fault
from tests.process.fake.payloads import TOKEN
from tests.process.game_driver import GameDriver
from tests.process.host import wait_until


async def test_token_prompt_hides_input_and_starts_bot(host):
    keyboard, terminal = pty.openpty()
    bot = host.bot = await host.launch_process("run", stdin=terminal, DISCORD_TOKEN="")
    await wait_until(lambda: bot.find_log_lines("Reset Token"))
    await wait_until(lambda: not termios.tcgetattr(terminal)[3] & termios.ECHO)
    os.write(keyboard, f"{TOKEN}\n".encode())
    await wait_until(lambda: host.fake.gateway.connected or not bot.running)
    await (await GameDriver.create_with_game(host)).assert_playable()
    saved = host.directory / ".env"
    assert saved.read_text() == f"DISCORD_TOKEN={TOKEN}\n"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert bot.find_log_lines("  https://discord.com/oauth2/authorize?client_id=")
    assert select.select([keyboard], [], [], 0)[0] == [], "nothing was echoed"
    os.close(keyboard)
    os.close(terminal)


@pytest.fixture
def paste(host, monkeypatch):
    """Return a function that answers the token prompt with each text in turn, and then EOF."""
    monkeypatch.chdir(host.directory)
    for name in os.environ:
        if name.upper() in FIELDS_BY_VARIABLE:
            monkeypatch.delenv(name)
    monkeypatch.setattr(discord.http.Route, "BASE", f"http://127.0.0.1:{host.fake.port}/api")
    monkeypatch.setattr(discord.http, "Ratelimit", discord.http.Ratelimit)  # the client replaces it

    async def paste(*texts):
        texts = list(texts)

        def getpass(_):
            if not texts:
                raise EOFError
            return texts.pop(0)

        monkeypatch.setattr(first_run, "getpass", getpass)
        return await asyncio.to_thread(first_run.prompt_for_token, load_config())

    return paste


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line", ["DISCORD_TOKEN=\n", "", "discord_token=\n"])
async def test_token_prompt_preserves_other_dotenv_lines(paste, encoding, line):
    other_lines = "# étang\nRAIN_DATABASE='C:\\new\\rain.db'\nOTHER=1"
    Path(".env").write_text(line + other_lines, encoding)
    Path(".env").chmod(0o644)
    assert (await paste(f" Bot {TOKEN} ")).require_token() == TOKEN
    assert other_lines in Path(".env").read_text(encoding)
    assert stat.S_IMODE(Path(".env").stat().st_mode) == 0o600


async def test_token_prompt_explains_invalid_input_and_repeats(paste, host, capsys):
    assert (await paste("", f"<{TOKEN}>", "a-client-secret", TOKEN)).require_token() == TOKEN
    output = capsys.readouterr().out
    assert all(expected in output for expected in ("is empty", "brackets", "Discord rejected"))
    assert TOKEN not in output and host.fake.calls["login"] == 2


async def test_token_prompt_saves_only_accepted_token(paste, host):
    assert (await paste("wrong")).token is None
    host.fake.faults.append(Fault("login", ALWAYS, status=503))
    with pytest.raises(CommandError, match="check this machine's network"):
        await paste(TOKEN)
    assert not Path(".env").exists()


async def test_token_prompt_reports_unwritable_dotenv(paste):
    Path(".env").symlink_to("no/such/directory")
    with pytest.raises(ConfigError, match=r"the token is valid, but .*\.env can't be written"):
        await paste(TOKEN)


async def test_login_error_names_environment_token_that_overrides_dotenv(host):
    (host.directory / ".env").write_text(f"DISCORD_TOKEN={TOKEN}")
    code, lines = await host.run_cli("run", DISCORD_TOKEN="an.old.token")
    assert code == EXIT_CONFIG
    assert "the environment's token was used, and not the one in .env" in lines[-1]


async def test_comment_in_database_setting_creates_no_database(host):
    code, [line] = await host.run_cli("run", RAIN_DATABASE="gentle-rain.db # scores")
    assert (code, "RAIN_DATABASE has a comment" in line) == (EXIT_CONFIG, True)
    assert list(host.directory.iterdir()) == []


async def test_run_and_doctor_report_required_code_grant(host, monkeypatch):
    monkeypatch.setitem(payloads.PORTAL_SETTINGS, "bot_require_code_grant", True)
    remedy = "turn off Requires OAuth2 Code Grant"
    bot, (code, lines) = await asyncio.gather(host.start_bot(), host.run_cli("doctor"))
    assert bot.find_log_lines(remedy)
    assert code == EXIT_CONFIG and lines[-1].startswith("FAIL  invite") and remedy in lines[-1]
