"""The privacy policy's statements about forgetting, checked on the real process and its files."""

import hashlib
import shutil
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from gentle_rain.database import backups, files
from tests.process.fake.ids import new_id
from tests.process.game_driver import GameDriver, parse_game_id
from tests.process.host import Host
from tests.traces import encode_user_markers


async def forget_member(driver, user_id):
    [page] = (
        await driver.run_interaction(driver.invoke_command("privacy", user_id))
    ).ephemeral_messages
    for label in ("Forget me", "Yes, forget me"):
        await driver.run_interaction(driver.click_button(label, user_id, page))


async def advance_clock(host, **span):
    host.advance_clock(**span)
    await host.run_due_jobs()


def find_files_containing(host, patterns):
    paths = (path for path in host.directory.rglob("*") if path.is_file())
    return {path.name for path in paths if any(p in path.read_bytes() for p in patterns)}


def find_files_storing(host, user_id):
    """Return the files that contain `user_id` in any encoding. A name is in its id's row."""
    _, *encoded_ids = encode_user_markers(SimpleNamespace(user_id=user_id, name=""))
    return find_files_containing(host, encoded_ids)


def find_files_listing(host, user_id):
    return find_files_containing(host, [hashlib.sha256(b"%d" % user_id).hexdigest().encode()])


def is_stored(host, user_id):
    return bool(host.query_database("SELECT 1 FROM identities WHERE user_id = ?", user_id))


async def play_daily_tile(driver):
    """Place a tile on today's daily, and return the game's `practice` column."""
    game_message = (
        await driver.run_interaction(driver.invoke_command("daily"))
    ).ephemeral_messages[-1]
    await driver.run_interaction(driver.click_button(None, driver.members[0], game_message))
    [(practice,)] = driver.host.query_database(
        "SELECT practice FROM games WHERE id = ? AND id IN (SELECT game_id FROM moves)",
        parse_game_id(game_message),
    )
    return practice


@pytest.mark.parametrize("activity", ["preference", "game"])
async def test_forget_deletes_earlier_dm_games_despite_later_activity(host, activity):
    await host.start_bot()
    driver, other_driver = GameDriver.create_in_dm(host, 1), GameDriver.create_in_dm(host, 1)
    for each in (driver, other_driver):
        await each.start_game()
        await each.play_move()
    earlier_game_id, expected = (
        parse_game_id(driver.game_message),
        {parse_game_id(other_driver.game_message)},
    )
    await forget_member(driver, user_id := driver.members[0])
    await advance_clock(host, minutes=10)
    await driver.set_preferences(user_id, pings=False)
    if activity == "game":
        await driver.start_game()
        assert parse_game_id(driver.game_message) != earlier_game_id
        expected.add(parse_game_id(driver.game_message))

    await advance_clock(host, hours=23)
    assert {game_id for (game_id,) in host.query_database("SELECT id FROM games")} == expected
    assert host.query_database("SELECT user_id, pings FROM preferences") == [(user_id, 0)]
    if activity == "game":
        await driver.assert_playable()


@pytest.mark.parametrize("extra_file", [None, "copy first seen on day 7", "future-dated backup"])
async def test_weekly_bot_stores_forgotten_member_in_no_file_after_day_31(host, extra_file):
    await host.start_bot()
    driver = await GameDriver.create_with_game(host)
    kept_id, forgotten_id = driver.members
    await host.restart_bot()
    await advance_clock(host, minutes=1)  # so that the next backup has another file name
    if extra_file:
        future = datetime.now(UTC) + timedelta(days=400)
        files.copy_database(host.database, pending := host.directory / "pending")
    await forget_member(driver, forgotten_id)
    assert await host.bot.stop() == 0
    if extra_file == "future-dated backup":
        pending.rename(host.directory / f"backups/rain-{future:%Y-%m-%d-%H%M%SZ}.db")
    elif extra_file:
        pending.rename(host.directory / "rain.db.before-restore-1")
        shutil.copy(host.directory / "rain.db.before-restore-1", host.directory / "rain.db.v5.bak")

    for day in range(7, 36, 7):
        assert find_files_storing(host, forgotten_id), day
        host.advance_clock(days=7)
        await host.start_bot()
        assert await host.bot.stop() == 0
    assert find_files_storing(host, forgotten_id) == set()
    remaining = backups.list_daily_backups(host.database, host.directory / "backups")
    assert len({created_at.date() for created_at in remaining.values()}) >= 5
    assert {path.name for path in remaining} <= find_files_storing(host, kept_id)


@pytest.mark.parametrize("interface", ["button", "command"])
async def test_forget_lists_nobody_who_never_played(host, interface):
    await host.start_bot()
    driver, user_id = await GameDriver.create_with_game(host), new_id()
    if interface == "button":
        await forget_member(driver, user_id)
    assert await host.bot.stop() == 0
    if interface == "command":
        code, lines = await host.run_cli("forget", str(user_id), "--yes")
        assert (code, "is forgotten" in "".join(lines)) == (0, False)
    assert find_files_listing(host, user_id) == set()


@pytest.mark.parametrize("interface", ["button", "command"])
@pytest.mark.parametrize("source", ["backup", "backup with backups off", "copy"])
async def test_forget_lists_member_stored_only_in_a_backup(host, interface, source):
    await host.start_bot()
    await host.bot.stop()
    await host.run_cli("backup", "empty.db")
    await host.start_bot()
    kept_id, forgotten_id = (driver := await GameDriver.create_with_game(host)).members
    await host.bot.stop()
    await host.run_cli("restore", "empty.db")
    restored = host.directory / "rain.db.before-restore-1"
    shutil.rmtree(host.directory / "backups")
    if source != "copy":
        (host.directory / "backups").mkdir()
        yesterday = datetime.now(UTC) - timedelta(days=1)
        restored = restored.rename(host.directory / f"backups/rain-{yesterday:%Y-%m-%d-%H%M%SZ}.db")
    if source == "backup with backups off":
        host.settings["RAIN_BACKUPS"] = "off"

    assert not is_stored(host, forgotten_id)
    if interface == "button":
        await host.start_bot()
        await forget_member(driver, forgotten_id)
        await host.bot.stop()
    else:
        await host.run_cli("forget", str(forgotten_id), "--yes")
    code, lines = await host.run_cli("restore", str(restored))
    assert (code, "no list" in "".join(lines)) == (0, False)
    assert (is_stored(host, kept_id), is_stored(host, forgotten_id)) == (True, False)


@pytest.mark.parametrize("interface", ["button", "command", "restore"])
async def test_forgotten_player_replays_todays_daily_as_practice(host, interface):
    host.advance_clock(hours=36 - datetime.now(UTC).hour)  # noon, so that the date doesn't change
    await host.start_bot()
    driver = GameDriver(host, 1)
    assert await play_daily_tile(driver) == 0
    await host.run_cli("backup", "copy.db")
    if interface == "command":
        await host.bot.stop()
        await host.run_cli("forget", str(driver.members[0]), "--yes")
        await host.start_bot()
    else:
        await forget_member(driver, driver.members[0])
    if interface == "restore":
        await host.bot.stop()
        await host.run_cli("restore", "copy.db")
        await host.start_bot()

    other_guild_driver = GameDriver(host, guild_id=host.fake.add_guild(), members=driver.members)
    assert await play_daily_tile(driver) == 1
    await forget_member(driver, driver.members[0])
    assert await play_daily_tile(other_guild_driver) == 1
    assert await play_daily_tile(GameDriver(host, 1)) == 0

    sql = "SELECT 1 FROM metadata WHERE name = 'forgotten attempts' AND value != ''"
    await advance_clock(host, hours=24)
    assert await play_daily_tile(driver) == 0
    assert host.query_database(sql)
    await advance_clock(host, hours=4)
    assert not host.query_database(sql)


async def test_restore_without_a_list_says_so_and_forget_names_the_list(host, tmp_path_factory):
    await host.start_bot()
    forgotten_id = (await GameDriver.create_with_game(host)).members[1]
    await host.bot.stop()
    _, forget_lines = await host.run_cli("forget", str(forgotten_id), "--yes")
    backup = next(iter(backups.list_daily_backups(host.database, host.directory / "backups")))

    async with Host.open_host(tmp_path_factory.mktemp("new_host")) as new_host:
        shutil.copy(backup, new_host.directory)
        code, lines = await new_host.run_cli("restore", backup.name)
        assert (code, is_stored(new_host, forgotten_id)) == (0, True)
        assert "Found no list of forgotten members" in "".join(lines)
        assert "no restore" not in "".join(forget_lines)
        list_path = host.directory / "forgotten-rain.txt"
        assert str(list_path) in "".join(forget_lines)

        shutil.copy(list_path, new_host.directory)
        await new_host.start_bot()
        assert not is_stored(new_host, forgotten_id)
