"""Slow-paced games: one reminder per turn, and their order in `/rain games`."""

import re

import pytest

from tests.process.fake.ids import BOT_ID, new_id
from tests.process.game_driver import GameDriver, parse_tile_count
from tests.process.host import wait_until

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def start_slow_game(driver):
    await driver.start_game(pace="slow")
    await driver.play_move()
    return driver


async def test_slow_game_reminder_is_sent_once_across_restart_where_enabled(shared_host):
    driver, normal_pace = (
        await start_slow_game(GameDriver(shared_host)),
        await GameDriver.create_with_game(shared_host),
    )
    group_dm, text_only, pings_off = (
        await start_slow_game(GameDriver.create_in_dm(shared_host, 2)),
        GameDriver(shared_host),
        GameDriver(shared_host),
    )
    await pings_off.set_preferences(pings_off.members[1], pings=False)
    await start_slow_game(pings_off)
    await start_slow_game(text_only)
    text_only.channel.set_permissions(BOT_ID, attach_files=False)
    await normal_pace.play_move()
    call_counts = {each: each.channel.calls.total() for each in (group_dm, pings_off, normal_pace)}
    ann, ben = driver.members

    shared_host.advance_clock(hours=11)
    await wait_until(lambda: "Anyone can" in normal_pace.game_message.text)
    control = await start_slow_game(GameDriver(shared_host))
    await shared_host.restart_bot()
    await wait_until(lambda: shared_host.bot.find_log_lines("emoji loaded"))
    assert driver.channel.pings == [ben]
    shared_host.advance_clock(hours=1, minutes=1)
    await wait_until(
        lambda: all(
            len(p.channel.pings) == 2 == len(p.game_messages) + 1 for p in (driver, text_only)
        )
    )
    assert driver.channel.notifications[-1].content.startswith(f"<@{ben}>, your turn")
    assert text_only.game_message.files == {} and text_only.channel.error_counts == {}
    assert all("WARNING" in line for line in shared_host.bot.find_log_lines("falling back to text"))

    await shared_host.restart_bot()
    await shared_host.run_due_jobs()  # so that the timeouts expire while the bot is running
    shared_host.advance_clock(hours=13)
    await wait_until(
        lambda: len(control.channel.pings) == 2
    )  # so the job has run since the restart
    assert driver.channel.pings == [ben, ben]
    for timed_out in (pings_off, normal_pace):  # one edit shows that the turn is open
        await wait_until(lambda each=timed_out: "Anyone can" in each.game_message.text)
        call_counts[timed_out] += 1
    assert {each: each.channel.calls.total() for each in call_counts} == call_counts

    await driver.play_turn()
    shared_host.advance_clock(hours=12, minutes=1)
    await wait_until(
        lambda: driver.channel.pings == [ben, ben, ann, ann] and len(driver.game_messages) == 1
    )
    assert parse_tile_count(driver.game_message) == 3


async def test_games_command_lists_games_awaiting_invoker_first(
    shared_host,
):
    member = new_id()
    guild_ids = [shared_host.guild_id] * 4 + [shared_host.fake.add_guild()]
    drivers = [
        GameDriver(shared_host, guild_id=guild_id, members=[member, new_id()])
        for guild_id in guild_ids
    ]
    for driver in drivers:
        await start_slow_game(driver)
    for driver in drivers[2:]:
        await driver.play_turn()

    async def list_game_indexes(source_driver):
        reply_text = (
            await source_driver.run_interaction(source_driver.invoke_command("games"))
        ).ephemeral_text
        index_by_message_id = {
            driver.game_message.id: number for number, driver in enumerate(drivers)
        }
        return [
            index_by_message_id[int(message_id)]
            for message_id in re.findall(r"/channels/\d+/\d+/(\d+)", reply_text)
        ]

    assert await list_game_indexes(drivers[0]) == [2, 3, 0, 1]
    own_dm = GameDriver(shared_host, channel=shared_host.fake.add_dm(member), members=[member])
    assert await list_game_indexes(own_dm) == [2, 3, 4, 0, 1]
