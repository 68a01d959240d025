"""A host starts a second copy of the bot, with the same token and another database."""

from tests.process.game_driver import GameDriver
from tests.process.host import wait_until


async def test_two_bots_respond_once_per_command_and_log_the_duplicate(host):
    gateway, first = host.fake.gateway, await host.start_bot()
    [earlier] = gateway.sessions.values()
    second = await host.launch_process("run", RAIN_DATABASE=str(host.directory / "second.db"))
    await wait_until(lambda: earlier.duplicates)
    driver = GameDriver(host)
    event = await driver.invoke_command("start")
    outcomes = sorted([await first.wait_for_outcome(event), await second.wait_for_outcome(event)])
    assert outcomes[0].startswith("done")
    assert "another copy of the bot seems to be running" in outcomes[1]
    assert len(driver.game_messages) == 1
    assert first.running and second.running
