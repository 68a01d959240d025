"""Data retention and export: bot removal, DMs, and Discord's file size limit."""

import sqlite3
from contextlib import closing
from random import Random

from bench.privacy import TARGET_USER_ID, add_games, add_members
from gentle_rain.database.files import load_migrations, migrate_database
from tests.process.fake.ids import BOT_ID
from tests.process.game_driver import GameDriver
from tests.process.host import wait_until


async def test_games_survive_bot_removal_and_return(host):
    await host.start_bot()
    driver = await GameDriver.create_with_game(host)
    await driver.play_turn()
    games, guild = host.query_database("SELECT * FROM games"), host.fake.guilds[host.guild_id]

    def is_removed():
        return host.query_database("SELECT 1 FROM communities WHERE removed_at NOT NULL")

    guild.remove_bot()
    await wait_until(is_removed)
    await host.restart_bot()
    guild.add_bot()
    await wait_until(lambda: not is_removed())
    assert host.query_database("SELECT * FROM games") == games
    await driver.assert_playable()


async def test_erasure_works_by_buttons_in_group_dm(host):
    await host.start_bot()
    driver = await GameDriver.create_in_dm(host, 3).start_game()
    await driver.play_turn()
    friend = driver.members[1]
    [page] = (await driver.click_more_item("Privacy", friend)).ephemeral_messages
    notice, sent = (
        await driver.run_interaction(driver.click_button("Send my data", friend, page))
    ).new_messages
    assert notice.text == "Collecting your data…"
    assert notice.id not in driver.channel.messages
    assert list(sent.files) == ["gentle-rain.json"]
    await driver.run_interaction(driver.click_button("Forget me", friend, page))
    assert (
        "forgotten"
        in (
            await driver.run_interaction(driver.click_button("Yes, forget me", friend, page))
        ).ephemeral_text
    )
    assert str(driver.members[2]) in driver.game_message.text
    assert host.query_database("SELECT 1 FROM identities WHERE user_id = ?", friend) == []
    await driver.assert_playable()


async def test_erasure_without_send_permission_still_announces_turn(host):
    await host.start_bot()
    driver = await GameDriver.create_with_game(host, 3)
    leaver, _, other = driver.members
    driver.channel.set_permissions(BOT_ID, send_messages=False)
    game_message, other_driver = driver.game_message, GameDriver(host, members=[leaver])
    [page] = (
        await other_driver.run_interaction(other_driver.invoke_command("privacy"))
    ).ephemeral_messages
    for label in ("Forget me", "Yes, forget me"):
        await other_driver.run_interaction(other_driver.click_button(label, leaver, page))
    assert driver.game_messages == [game_message]
    assert f"m{driver.members[1]}**'s turn" in game_message.text
    assert other_driver.channel.public_messages == []
    assert not driver.channel.error_counts
    host.advance_clock(minutes=29)
    await driver.run_interaction(driver.click_button(member=other))
    assert driver.stored_tile_count == 1, "an unannounced turn doesn't time out"


async def test_oversized_export_is_gzipped_or_refers_to_host(host):
    migrate_database(host.database, load_migrations())
    with closing(sqlite3.connect(host.database)) as db, db:
        add_members(db, 1, Random(0))
        add_games(db, 100, Random(0))
    await host.start_bot()
    driver = GameDriver(host, channel=host.fake.add_dm(TARGET_USER_ID, 2), members=[TARGET_USER_ID])
    [page] = (await driver.run_interaction(driver.invoke_command("privacy"))).ephemeral_messages

    async def request_export(limit):
        driver.channel.size_limit = limit
        event = await driver.run_interaction(
            driver.click_button("Send my data", TARGET_USER_ID, page)
        )
        return [
            name for message in event.new_messages for name in message.files
        ], event.ephemeral_text

    names, _ = await request_export(100_000)
    assert names == ["gentle-rain.json.gz"]
    names, reply_text = await request_export(10_000)
    assert names == []
    assert "Ask the bot's host for a copy" in reply_text
