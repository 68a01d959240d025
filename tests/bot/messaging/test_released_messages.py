"""Tests that games left open by earlier releases continue from their posted buttons."""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.limits import BUTTON
from tests.process.fake import payloads
from tests.process.fake.channels import COMPONENTS_V2, EPHEMERAL, Message
from tests.process.fake.ids import new_id
from tests.process.game_driver import GameDriver, find_buttons, get_move_buttons, is_game_message
from tests.service_harness import GUILD_ID

DATA = Path(__file__).parents[2] / "data"
ACTION_ROW = 1
GAMES = {"0.1": (10, 11, 14), "0.3": (2, 3, 4, 5)}
"""Game ids by release: solo, turn-based and open seating, and for 0.3 also a thread and a private
game.
"""
GAMES_TO_FINISH = 11, 3
"""One group game from each release. The others play three moves, which replaces the old buttons."""


def install_release_database(host, release):
    """Copy the database of `release` to `host`, with the fake's guild, channel and message ids."""
    shutil.copy(DATA / f"release-{release}.db", host.database)
    guild = host.fake.guilds[host.guild_id]
    scopes, column = {"0.1": ("servers", "server_id"), "0.3": ("communities", "community_id")}[
        release
    ]
    with closing(sqlite3.connect(host.database)) as db, db:
        db.execute(f"UPDATE {scopes} SET id = ? WHERE id = ?", (guild.id, GUILD_ID))
        tables_sql = (
            "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE c.name = ?"
        )
        for (table,) in db.execute(tables_sql, (column,)).fetchall():
            db.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (guild.id, GUILD_ID))
        for game_id in GAMES[release]:
            db.row_factory = sqlite3.Row
            game = dict(db.execute("SELECT * FROM games WHERE id = ?", (game_id,)).fetchone())
            channel = guild.add_channel(payloads.TEXT_CHANNEL)
            if game.get("invitation_id"):
                invitation = Message(channel, content="Come")
                channel.messages[invitation.id] = invitation
                db.execute(
                    "UPDATE games SET parent_id = ?, invitation_id = ? WHERE id = ?",
                    (channel.id, invitation.id, game_id),
                )
                channel = channel.start_thread({"name": "Old"}, invitation.id)
            db.execute(
                "UPDATE games SET channel_id = ?, message_id = ? WHERE id = ?",
                (channel.id, new_id(), game_id),
            )


async def resume_game(host, game_id, flags):
    def query_game(columns):
        return host.query_database(f"SELECT {columns} FROM games WHERE id = ?", game_id)[0]

    def query_current_player():
        return query_game(
            "(SELECT user_id FROM identities WHERE player_id = coalesce(turn, starter))"
        )[0]

    channel_id, message_id, revision, who = query_game("channel_id, message_id, revision, who")
    channel, owner = host.fake.channels[channel_id], query_current_player()
    driver = GameDriver(host, channel=channel, members=[owner])
    first_button = {
        "type": BUTTON,
        "style": 1,
        "label": "1",
        "custom_id": f"rain:play:{game_id}:{revision}:1",
    }
    flags |= EPHEMERAL if who == "private" else 0
    game_message = old = Message(
        channel, flags, [{"type": ACTION_ROW, "components": [first_button]}], id=message_id
    )
    old.user_id, channel.messages[old.id] = owner, old

    while get_move_buttons(game_message) and (
        game_id in GAMES_TO_FINISH or query_game("revision")[0] < revision + 3
    ):
        member = query_current_player()
        event = await driver.run_interaction(
            driver.click_button(member=member, game_message=game_message)
        )
        for _ in ("a preview, for one member who confirms moves", "a fourth tile in a row"):
            for page in [p for p in event.ephemeral_messages if p.id in channel.messages]:
                for place_button in find_buttons("place", page):
                    event = await driver.run_interaction(
                        driver.click_button(place_button["label"], member, page)
                    )
        [game_message] = filter(is_game_message, channel.messages.values())
        assert (
            game_message.files and not game_message.v2 and game_message.ephemeral == old.ephemeral
        )
    assert game_id not in GAMES_TO_FINISH or query_game("status") == ("finished",)


@pytest.mark.parametrize(("release", "flags"), [("0.1", COMPONENTS_V2), ("0.3", 0)])
async def test_released_game_continues_from_old_buttons(host, release, flags):
    install_release_database(host, release)
    await host.start_bot()
    await asyncio.gather(*(resume_game(host, game_id, flags) for game_id in GAMES[release]))
    if flags:  # Discord rejects the edit of a V2 message, so the bot reposts it
        host.fake.violations.clear()
