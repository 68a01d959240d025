"""Tests that an export holds all of a member's data, nobody else's, and no unrevealed shuffle."""

import gzip
import json
from dataclasses import replace

from gentle_rain.challenge import ChallengeService
from gentle_rain.database.connection import execute_sql
from gentle_rain.database.scrubbing import PERSONAL_DATA_TABLES
from gentle_rain.game.record import read_record, record_json
from gentle_rain.privacy.export import build_export_file
from gentle_rain.sessions.kinds import GameOptions, Mode, Seating, StartRequest
from tests import every_kind
from tests.every_kind import MANAGER, PREFERENCES, A, B, C, play_all_variants
from tests.service_harness import GUILD_ID, expect_user_error, replace_channel_ref

PERSONAL_COLUMNS = {
    "identities": "player_id community_id user_id name",
    "preferences": "user_id pings confirm language",
    "players": "id community_id",
    "games": """starter invited turn pinged event_player last_seated pointers arrivals
        ending_pings""",
    "seats": "game_id player_id position away",
    "former_seats": "game_id player_id position away",
    "moves": "game_id number player_id made_at x y lily",
    "attempts": "player_id round_id game_id",
    "results": "team",
    "contributions": "player_id game_id tiles blossoms in_group finished_at",
    "strikes": "player_id game_id",
    "strike_requests": "player_id struck last_game_id",
    "team_bests": "community_id leaderboard sort_key game_id team size score",
    "player_totals": """player_id struck is_visible ranking score game_count par_due_count
        par_count par_total tile_count blossom_count""",
    "teammate_totals": "player_id teammate_id game_count",
}
"""The export contains these columns, or the data that they are derived from."""
NON_PERSONAL_COLUMNS = {
    "metadata": "name value",
    "communities": """id patience_minutes removed_at kind used_at threads thread_fault channel
        timezone language daily_channel daily_hour daily_role had_bot""",
    "games": """id community_id channel_id parent_id invitation_id mode who pace round_id
        day_ends_at language shuffle started_at practice hinted status revision moved_at
        turn_position reminded event message_id posted_revision posted_at sent_at warned edits
        posted_edits posted_form retry_minutes follows was_public resumed_at timed_out""",
    "results": "game_id community_id leaderboard size score finished_at struck par par_due",
    "score_counts": "community_id leaderboard score size team_count",
    "plantings": "game_id community_id lilies player_count struck milestones",
    "pond_totals": "community_id lilies game_count player_count",
    "sightings": "id game_id community_id animal was_first",
    "rounds": "id day shuffle par",
    "announcements": "game_id kind claimed_at channel_id message_id",
    "challenges": """round_id community_id channel_id parent_id message_id origin language
        together card""",
    "mornings": """community_id since due_at stop posted_day failures sending_day sending_at
        asked_day posted_at lake_due_at""",
}


async def build_file(harness, invoker, *limit):
    return await build_export_file(harness.database, invoker.user_id, harness.now, *limit)


async def load_export(harness, invoker):
    _, data = await build_file(harness, invoker)
    return json.loads(data)


def index_games(data):
    return {game["game"]: game for guild in data["servers"] for game in guild["games"]}


def parse_columns(listing):
    return {(table, column) for table, names in listing.items() for column in names.split()}


async def test_every_column_is_classified_for_privacy(database):
    """A new column belongs in one of the two lists. If it is about a player, export it."""
    schema_rows = await execute_sql(
        database.reader,
        """SELECT tables.name, columns.name, keys."table"
           FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
           LEFT JOIN pragma_foreign_key_list(tables.name) AS keys ON keys."from" = columns.name
           WHERE tables.type = 'table' AND tables.name NOT LIKE 'sqlite%'""",
    )
    assert {(t, c) for t, c, _ in schema_rows} == parse_columns(PERSONAL_COLUMNS) | parse_columns(
        NON_PERSONAL_COLUMNS
    )
    referring = {
        (t, c) for t, c, parent in schema_rows if parent in ("players", *PERSONAL_DATA_TABLES)
    }
    assert referring <= parse_columns(PERSONAL_COLUMNS)
    assert {table for table, column, _ in schema_rows if "user" in column} == set(
        PERSONAL_DATA_TABLES
    )


async def test_export_covers_every_game_variant(harness):
    ids = await play_all_variants(harness)
    a, b, c, manager = [await load_export(harness, invoker) for invoker in (A, B, C, MANAGER)]

    def assert_game_fields(data, name, **fields):
        game = index_games(data)[ids[name]]
        assert {field: game[field] for field in fields} == fields, name

    assert b["preferences"] == PREFERENCES
    assert {guild["server_id"]: guild["kind"] for guild in a["servers"]} == {
        str(GUILD_ID): "server",
        str(every_kind.BOT_DM): "bot dm",
        str(every_kind.GROUP_DM): "friends dm",
    }
    assert_game_fields(
        a, "from the last game", invited=True, seated=False, your_moves=[], record=None
    )
    assert_game_fields(
        a, "private", who="private", seated=True, your_turn=True, started_by_you=True
    )
    assert_game_fields(a, "zen, with a forgotten member", result=None, started_by_you=False)
    assert_game_fields(a, "daily, added here and shared", day="2026-03-04", challenge=None)
    assert_game_fields(
        c, "slow, with a former seat", pace="slow", left_seat=True, last_event="left"
    )
    assert_game_fields(c, "struck with all of a member's", strike_all=True)
    assert_game_fields(manager, "ended by a moderator", last_event="ended", invited=False)
    assert ids["private"] not in index_games(b)

    [main_guild] = [guild for guild in b["servers"] if guild["server_id"] == str(GUILD_ID)]
    attempt = index_games(b)[ids["a challenge's answer"]]
    assert main_guild["daily_attempts"] == ["2026-03-04"]
    assert main_guild["challenge_attempts"] == [
        {"challenge": attempt["challenge"], "game": attempt["game"]}
    ]
    for game_id, game in index_games(a).items():
        if game["record"]:
            session = await harness.session_finder.get_session(game_id)
            assert read_record(json.dumps(game["record"])).moves == session.game.moves
            assert game["record"] == record_json(session.game)


async def test_export_withholds_unrevealed_daily_and_omits_other_members(harness):
    session = await harness.play_legacy_team_daily(A, B)
    _, data = await build_file(harness, A)
    [game] = index_games(json.loads(data)).values()
    assert game["record"] is None
    assert len(game["your_moves"]) == session.moved_by.count(session.config.starter)
    assert B.name not in data.decode()
    assert str(B.user_id) not in data.decode()
    harness.now = session.config.shared_shuffle.revealed_at
    assert index_games(await load_export(harness, A))[session.id]["record"]["order"] == list(
        session.game.order
    )
    harness.advance_clock(seconds=-1)
    assert index_games(await load_export(harness, A))[session.id]["record"] is None


async def test_export_includes_records_of_ended_challenge_games(harness):
    origin = await harness.finish_game(await harness.start_game(B, who=Seating.ANYONE), [A])
    challenges = ChallengeService(harness.database, harness.get_time)
    shared_shuffle_id = await challenges.create_challenge(A, origin, allows_groups=False)
    ended_attempt = (
        await harness.start_service.start_session(B, StartRequest(GameOptions(), shared_shuffle_id))
    ).session
    await harness.session_service.end_session(B, ended_attempt.ref, confirmed=True)
    orders = [
        game["record"]["order"] for game in index_games(await load_export(harness, B)).values()
    ]
    assert orders == [list(origin.game.order)] * 2
    assert index_games(await load_export(harness, A))[origin.id]["record"] == record_json(
        origin.game
    )


async def test_rejected_click_or_free_hint_stores_nothing_about_non_player(harness):
    session = await harness.start_game(A, mode=Mode.ZEN, who=Seating.ANYONE)
    await expect_user_error(harness.session_service.undo_turn(B, session.ref))
    await harness.session_service.take_hint(B, session.ref)
    assert (await load_export(harness, B))["servers"] == []


async def test_export_round_trips_names_and_times(harness):
    invoker = replace(A, name='"]}, \\ 雨 🪷')
    harness.advance_clock(milliseconds=7)
    await harness.start_game(invoker)
    await harness.play_turn(invoker)
    [guild] = (await load_export(harness, invoker))["servers"]
    [game] = guild["games"]
    assert guild["name"] == invoker.name
    assert game["started_at"] == game["your_moves"][0]["at"] == harness.now.isoformat()


async def test_export_over_size_limit_is_gzipped_then_rejected(harness, monkeypatch):
    for guild_id in (1, 2):
        for _ in range(6):
            await harness.play_game(replace_channel_ref(A, scope_id=guild_id, channel_id=guild_id))
    full_export = await load_export(harness, A)
    assert (full_export["version"], "part" in full_export, len(index_games(full_export))) == (
        2,
        False,
        12,
    )
    monkeypatch.setattr("gentle_rain.privacy.export.SEARCH_BATCH_SIZE", 4)
    monkeypatch.setattr("gentle_rain.privacy.export.GAME_BATCH_SIZE", 3)
    name, data = await build_file(harness, A, 10_000)
    assert (name, json.loads(gzip.decompress(data))) == ("gentle-rain.json.gz", full_export)
    assert await build_file(harness, A, len(data) - 1) is None


async def test_export_includes_seat_in_deleted_channel(harness):
    session = await harness.start_game(A, B)
    await harness.session_service.end_channel_sessions(session.channel_ref.channel_id)
    assert index_games(await load_export(harness, B))[session.id]["seated_at_end"]
