"""The notice that a review is coming."""

from tests.process.game_driver import GameDriver
from tests.process.host import wait_until


async def test_review_shows_notice_until_the_worker_finishes(host):
    await host.start_bot()
    driver = await GameDriver.create_with_game(host, 1)
    await driver.skip_to_game_over()
    await wait_until(lambda: host.query_database("SELECT 1 FROM results WHERE par NOT NULL"))

    def list_texts():
        return [m.text for m in driver.channel.get_ephemeral_messages(driver.members[0])]

    with host.bot.pause_worker():
        event = await driver.invoke_command("review")
        await wait_until(lambda: "Reviewing the game…" in list_texts())
    assert (await host.bot.wait_for_outcome(event)).startswith("done")
    assert "Reviewing the game…" not in list_texts()
    assert "Watch the guide" in event.ephemeral_messages[-1].buttons
