"""Loading and unloading the extensions that hold the features."""

import pytest

from bot.bot import EXTENSIONS
from bot.cogs import list_commands
from bot.interactions import routes
from bot.interactions.custom_ids import Route
from tests.bot.simcord_driver import get_text


def list_command_names(bot):
    return sorted(command.name for command in bot.rain_group.commands)


async def test_extensions_handle_every_declared_route(driver):
    declared = [route.verb for route in vars(routes).values() if isinstance(route, Route)]
    assert sorted(declared) == sorted(driver.bot.router._handlers)


async def test_add_cog_moves_every_command_into_rain_group(driver):
    assert [command.name for command in driver.bot.tree.get_commands()] == ["rain"]
    assert list_command_names(driver.bot) == sorted(command.name for command in list_commands())


async def test_setup_hook_loads_each_extension_once_when_repeated(driver):
    await driver.bot.setup_hook()
    assert tuple(driver.bot.extensions) == EXTENSIONS


async def test_unload_extension_removes_commands_handlers_and_jobs(driver):
    await driver.bot.unload_extension("bot.cogs.privacy")
    assert "privacy" not in list_command_names(driver.bot)
    assert "scrub_erased_users" not in [job.name for job in driver.bot.scheduler._jobs]
    assert "out of date" in get_text(await driver.click_custom_id("rain:privacy", driver.willow))

    await driver.bot.load_extension("bot.cogs.privacy")
    assert "Your data" in get_text(await driver.click_custom_id("rain:privacy", driver.willow))


async def test_add_handler_rejects_duplicate_verb(driver):
    with pytest.raises(ValueError, match="'play' already has a handler"):
        driver.bot.router.add_handler(Route[[int]]("play"), print)
