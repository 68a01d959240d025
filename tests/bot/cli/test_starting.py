"""Startup problems: crash loops, no network yet, old systems and full disks."""

import json
import os
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import discord
import pytest

from bot.exits import EXIT_CONFIG, EXIT_FAILURE
from tests.cases import CASES
from tests.process.fake.faults import ALWAYS, Fault
from tests.process.fake.payloads import BOT_ID, TOKEN
from tests.process.game_driver import GameDriver
from tests.process.host import wait_until


async def assert_stops_cleanly(bot):
    assert await bot.stop() == 0
    assert bot.lines[-1].endswith(" stopped")
    assert bot.find_log_lines(" ERROR ") == []


async def test_restart_loop_backs_off_until_token_changes(host):
    host.settings["FAKE_FREE_LOGINS"] = "2"
    for _ in range(2):
        assert (await host.run_cli("run", DISCORD_TOKEN="wrong"))[0] == EXIT_CONFIG
    waiting_bot = await host.launch_process("run", DISCORD_TOKEN="wrong")
    await wait_until(lambda: waiting_bot.find_log_lines("keeps restarting"))
    await assert_stops_cleanly(waiting_bot)
    assert host.fake.calls["login"] == 2
    assert (await host.start_bot()).find_log_lines("waiting") == []


async def test_backoff_counts_each_shard_login_of_killed_bot(host):
    host.settings["FAKE_FREE_LOGINS"] = "3"
    host.fake.gateway.shards = 3
    await (await host.start_bot()).kill_process()
    waiting_bot = await host.launch_process("run")
    await wait_until(lambda: waiting_bot.find_log_lines("keeps restarting"))
    assert host.fake.gateway.identifies == 3


async def test_run_retries_until_network_is_up(host):
    host.fake.faults.append(Fault(times=ALWAYS, drop=True))
    stopped_bot = await host.launch_process("run")
    await wait_until(lambda: stopped_bot.find_log_lines("retrying in 1 s"))
    host.advance_loop_clock(1)
    await wait_until(lambda: stopped_bot.find_log_lines("retrying in 2 s"))
    await assert_stops_cleanly(stopped_bot)

    bot = host.bot = await host.launch_process("run")
    await wait_until(lambda: bot.find_log_lines("check this machine's network"))
    host.fake.faults.clear()
    host.advance_loop_clock(1)
    await wait_until(lambda: bot.find_log_lines(" ready: "))
    await (await GameDriver.create_with_game(host)).assert_playable()
    await assert_stops_cleanly(bot)


async def test_run_stops_cleanly_without_event_loop_signal_handlers(host):
    with host.inject_fault("no signal handlers"):
        bot = await host.start_bot()
        await (await GameDriver.create_with_game(host)).assert_playable()
        await assert_stops_cleanly(bot)


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"FAKE_SQLITE": "3.34.1"}, "needs SQLite 3.37 or later, and this Python has 3.34.1; use"),
        ({"RAIN_DATABASE": ":memory:"}, "RAIN_DATABASE must be a file's path"),
    ],
)
async def test_run_rejects_unusable_database(host, settings, remedy):
    for command in ("run", "doctor"):
        code, lines = await host.run_cli(command, **settings)
        assert code == EXIT_CONFIG
        assert sum(remedy in line for line in lines) == 1, lines
    assert not host.database.exists()


async def test_activities_and_disabled_user_installs_allow_play_and_doctor_notes_both(host):
    host.fake.add_entry_point()
    host.fake.user_installs = False
    assert "not registered yet" in (await host.run_cli("doctor"))[1][5]
    bot = await host.start_bot()
    await (await GameDriver.create_with_game(host)).assert_playable()
    assert bot.find_log_lines("tick User Install") and not bot.find_log_lines(" ERROR ")
    code, [*_, commands, _, installs, activities] = await host.run_cli("doctor")
    assert (code, commands) == (0, "ok    commands: /rain is registered")
    assert "tick User Install" in installs and "turn them off under Activities" in activities


async def test_invite_prints_guild_and_user_links_offline(host):
    code, [guild_url, _, account] = await host.run_cli("invite")
    guild_url, account = (parse_qs(urlsplit(link).query) for link in (guild_url, account))
    permissions = discord.Permissions(int(guild_url.pop("permissions")[0]))
    assert {name for name, is_granted in permissions if is_granted} == {
        "read_messages",
        "send_messages",
        "create_public_threads",
        "send_messages_in_threads",
        "attach_files",
    }
    client_id_query = {"client_id": [str(BOT_ID)]}
    assert guild_url == client_id_query | {"scope": ["bot applications.commands"]}
    assert account == client_id_query | {
        "scope": ["applications.commands"],
        "integration_type": ["1"],
    }
    assert code == 0 and not host.fake.calls


def run_bot_module(directory, *arguments, stdout=subprocess.PIPE, **settings):
    """Run `python -m bot`. Use this only for commands that never connect."""
    (directory / "record").write_text(json.dumps(CASES["rulebook-12"]["record"]))
    return subprocess.run(
        [sys.executable, "-m", "bot", *arguments],
        cwd=directory,
        env={"PYTHONPATH": os.environ.get("PYTHONPATH", ""), **settings},
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_module_without_arguments_defaults_to_run(tmp_path):
    result = run_bot_module(tmp_path)
    assert result.returncode == EXIT_CONFIG
    assert "DISCORD_TOKEN is not set" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["replay", "record"],
        ["replay", "--json", *["record"] * 100],
        ["replay", "record", "--picture", "/dev/full"],
        ["invite"],
        ["--help"],
    ],
    ids=["text", "much json", "picture", "invite", "help"],
)
def test_full_disk_is_reported_in_one_line(tmp_path, arguments):
    with open("/dev/full", "w") as full_device:  # noqa: PTH123
        result = run_bot_module(tmp_path, *arguments, stdout=full_device, DISCORD_TOKEN=TOKEN)
    [line] = result.stderr.splitlines()
    assert result.returncode == EXIT_FAILURE
    assert "can't be written (No space left on device)" in line


def test_unencodable_path_is_reported_with_remedy(tmp_path):
    (tmp_path / ".env").write_text("RAIN_DATABASE=étang.db", encoding="utf-8")
    result = run_bot_module(tmp_path, "backup", "copy.db", LC_ALL="C", PYTHONUTF8="0")
    assert result.returncode == EXIT_CONFIG
    assert "set PYTHONUTF8=1" in result.stderr


def test_name_outside_stdout_code_page_is_printed(tmp_path):
    (tmp_path / "雨").write_text(json.dumps(CASES["rulebook-12"]["record"]))
    result = run_bot_module(tmp_path, "replay", "雨", PYTHONIOENCODING="cp1252")
    assert result.stdout.startswith("\\u96e8: over, score 12")
