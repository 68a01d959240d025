"""Game drivers in set-ups that several test files need."""

from tests.process.game_driver import (
    GameDriver,
    is_game_message,
)


class PrivateGameDriver(GameDriver):
    """A `GameDriver` for one member's private game, whose messages are ephemeral."""

    @classmethod
    async def create_in_same_channel(cls, driver):
        return await cls(driver.host, 1, channel=driver.channel).start_game(who="private")

    @property
    def game_messages(self):
        return list(filter(is_game_message, self.channel.get_ephemeral_messages(self.members[0])))


def create_manager_driver(host, **guild_options):
    driver = GameDriver(host, guild_id=host.fake.add_guild(**guild_options))
    driver.channel.set_permissions(driver.members[0], manage_guild=True)
    return driver


async def create_driver_with_threads(host, size=2):
    driver = GameDriver(host, size, guild_id=host.fake.add_guild())
    driver.channel.set_permissions(driver.members[0], manage_guild=True)
    await driver.run_interaction(driver.invoke_command("settings", threads=True))
    return driver


def create_thread_driver(driver):
    [thread] = driver.channel.threads
    return GameDriver(driver.host, channel=thread, members=driver.members)
