"""When `sync_commands` uploads commands and what it sends, against an in-process fake Discord."""

import discord
import pytest
from discord import app_commands

from bot.registration import sync_commands
from gentle_rain.database.connection import Database
from tests.process.fake.api import FakeDiscord
from tests.process.fake.faults import ALWAYS, Fault


class FrenchTranslator(app_commands.Translator):
    def __init__(self, word):
        self.word = word

    async def translate(self, string, locale, context):
        return self.word if locale is discord.Locale.french and str(string) == "Begin" else None


def build_command_group():
    rain = app_commands.Group(
        name="rain",
        description="Play",
        allowed_installs=app_commands.AppInstallationType(guild=True, user=True),
        allowed_contexts=app_commands.AppCommandContext(
            guild=True, dm_channel=True, private_channel=True
        ),
    )

    @rain.command(description="Begin")
    @app_commands.choices(mode=[app_commands.Choice(name="Zen", value="zen")])
    async def start(interaction: discord.Interaction, mode: str = "zen"):
        pass

    return rain


@pytest.fixture
async def fake(monkeypatch):
    async with FakeDiscord.start_server() as fake:
        monkeypatch.setattr(discord.http.Route, "BASE", f"http://127.0.0.1:{fake.port}/api")
        yield fake
    assert fake.violations == []


@pytest.fixture
async def start(fake, tmp_path):
    async def start(word="Commencer"):
        async with discord.Client(intents=discord.Intents(guilds=True)) as client:
            await client.login(fake.token)
            tree = app_commands.CommandTree(client)
            tree.add_command(build_command_group())
            await tree.set_translator(FrenchTranslator(word))
            return await sync_commands(tree, database)

    async with Database.open(tmp_path / "rain.db") as database:
        yield start


def get_registered_command(fake, name):
    [command] = [command for command in fake.commands if command["name"] == name]
    return command


async def test_sync_commands_skips_unchanged_commands_and_returns_ids(fake, start):
    assert (
        await start() == await start() == {"rain": int(get_registered_command(fake, "rain")["id"])}
    )
    assert fake.calls["sync"] == 1
    assert get_registered_command(fake, "rain")["integration_types"] == [0, 1]


async def test_sync_commands_uploads_changed_translation(fake, start):
    await start()
    await start("Démarrer")
    assert get_registered_command(fake, "rain")["options"][0]["description_localizations"] == {
        "fr": "Démarrer"
    }


async def test_sync_commands_resyncs_once_after_remote_field_change(fake, start):
    await start()
    get_registered_command(fake, "rain")["version"] = "7"
    await start()
    await start()
    assert fake.calls["sync"] == 2


async def test_sync_commands_keeps_foreign_command(fake, start):
    fake.commands.append({"id": "9", "type": 1, "name": "ping", "description": "Pong"})
    assert list(await start()) == ["rain"]
    assert get_registered_command(fake, "ping")["id"] == "9"


@pytest.mark.parametrize(
    "mutate_commands",
    [
        lambda build_command_group: build_command_group.clear(),
        lambda build_command_group: build_command_group[0]["options"][0]["options"][0][
            "choices"
        ].clear(),
    ],
    ids=["removed", "a choice gone"],
)
async def test_sync_commands_reverts_external_changes(fake, start, mutate_commands):
    await start()
    mutate_commands(fake.commands)
    assert list(await start()) == ["rain"]
    assert fake.calls["sync"] == 2


async def test_sync_commands_preserves_entry_point_command(fake, start):
    fake.add_entry_point()
    before = dict(get_registered_command(fake, "launch"))
    assert list(await start()) == list(await start()) == ["rain"]
    assert get_registered_command(fake, "launch").items() >= before.items()
    assert fake.calls["sync"] == 1


async def test_sync_commands_requests_user_install_once_enabled(fake, start, caplog):
    fake.user_installs = False
    await start()
    rain = get_registered_command(fake, "rain")
    assert (rain["integration_types"], rain["contexts"]) == ([0], [0, 1])
    assert "tick User Install" in caplog.text
    fake.user_installs = True
    await start()
    rain = get_registered_command(fake, "rain")
    assert (rain["integration_types"], rain["contexts"]) == ([0, 1], [0, 1, 2])


@pytest.mark.parametrize("call", ["commands", "sync"])
@pytest.mark.parametrize(
    "fault_options", [{"status": 503}, {"code": 50035}, {"drop": True}, {"empty": True}]
)
async def test_sync_commands_logs_failure_and_succeeds_on_retry(
    fake, start, caplog, call, fault_options
):
    fake.faults.append(Fault(call, ALWAYS, **fault_options))
    assert await start() == {}
    assert "commands not synced" in caplog.text
    fake.faults.clear()
    assert list(await start()) == ["rain"]
