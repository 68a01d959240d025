"""Streams a user's data as one JSON document, in which Discord ids are strings."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import asdict
from datetime import date, datetime
from itertools import batched
from typing import Any

from aiosqlite import Connection
from zlib_ng import zlib_ng

from gentle_rain import members
from gentle_rain.base_service import DAY
from gentle_rain.database.connection import Database, execute_sql
from gentle_rain.game import record
from gentle_rain.privacy.erasure import INVOLVES_PLAYER_SQL, build_is_listed_sql
from gentle_rain.sessions.kinds import SharedShuffle

VERSION = 2
SEARCH_BATCH_SIZE = 2000
GAME_BATCH_SIZE = 100
_EPOCH_JULIAN_DAY = 2440587.5
_GZIP_WBITS = 31


def _build_time_sql(ms: str) -> str:
    """Return SQL that formats the millisecond expression `ms` as `datetime.isoformat` does."""
    # A Julian day is faster than the `unixepoch` modifier, and SQLite rounds it to the millisecond.
    return f"""replace(datetime({_EPOCH_JULIAN_DAY} + {ms} / 864e5), ' ', 'T')
        || iif({ms} % 1000, printf('.%03d000+00:00', {ms} % 1000), '+00:00')"""


def _build_flag_sql(condition: str) -> str:
    return f"json(iif({condition}, 'true', 'false'))"


def _build_moves_sql(rows: str, field_format: str = "", field_values: str = "") -> str:
    """Return SQL for the JSON array of the moves in `rows`.

    Each move begins with `field_format`, which `printf` fills with `field_values`. `printf` is
    much faster than SQLite's JSON functions, and no value here needs escaping.
    """
    return f"""(
        SELECT printf('[%s]', group_concat(printf(
            iif(lily IS NULL, '{{{field_format}"place":[%d,%d]}}',
                '{{{field_format}"bloom":[%d,%d],"lily":"%s"}}'),
            {field_values} x, y, lily)))
        FROM ({rows}))"""


_PLAYER_FILTER_SQL = "WHERE game_id = games.id AND player_id = :player"
_IS_PLANTED_SQL = "EXISTS (SELECT 1 FROM plantings WHERE game_id = games.id AND NOT struck)"
_ALL_MOVES_SQL = _build_moves_sql(
    "SELECT x, y, lily FROM moves WHERE game_id = games.id ORDER BY number"
)
_PLAYER_MOVES_SQL = _build_moves_sql(
    # The unary plus selects the primary key, which holds a game's moves together.
    "SELECT * FROM moves WHERE game_id = games.id AND +player_id = :player ORDER BY number",
    '"number":%d,"at":"%s",',
    f"number, {_build_time_sql('made_at')},",
)
_PLAYER_SUGGESTIONS_SQL = _build_moves_sql(
    """SELECT json_extract(value, '$[1]') + 1 AS number, json_extract(value, '$[2]') AS x,
           json_extract(value, '$[3]') AS y, json_extract(value, '$[4]') AS lily
       FROM json_each(games.pointers) WHERE json_extract(value, '$[0]') = :player""",
    '"number":%d,',
    "number,",
)

_GAME_FIELDS_SQL = f"""
    json_object(
        'game', games.id,
        'channel_id', CAST(channel_id AS TEXT),
        'started_at', {_build_time_sql("started_at")},
        'mode', mode,
        'who', who,
        'pace', pace,
        'language', language,
        'status', status,
        'day', day,
        'challenge', iif(day IS NULL, round_id, NULL),
        'started_by_you', {_build_flag_sql("starter = :player")},
        'invited', {_build_flag_sql(build_is_listed_sql("invited"))},
        'seated', {_build_flag_sql(f"EXISTS (SELECT 1 FROM seats {_PLAYER_FILTER_SQL})")},
        'seated_at_end', {_build_flag_sql(build_is_listed_sql("last_seated"))},
        'left_seat', {_build_flag_sql(f"EXISTS (SELECT 1 FROM former_seats {_PLAYER_FILTER_SQL})")},
        'away', {_build_flag_sql(f"EXISTS (SELECT 1 FROM seats {_PLAYER_FILTER_SQL} AND away)")},
        'your_turn', {_build_flag_sql("turn = :player")},
        'last_event', iif(event_player = :player, event, NULL),
        'strike_all', {_build_flag_sql(f"EXISTS (SELECT 1 FROM strikes {_PLAYER_FILTER_SQL})")},
        'result', json((
            SELECT json_object(
                'score', score, 'ranked', {_build_flag_sql("leaderboard NOT NULL")},
                'struck', {_build_flag_sql("struck")}, 'par', par)
            FROM results WHERE game_id = games.id AND mode != 'zen')),
        'in_pond', {_build_flag_sql(_IS_PLANTED_SQL)},
        'animals', json((SELECT json_group_array(animal) FROM sightings WHERE game_id = games.id))
    )"""

# SQLite writes the JSON, on its own thread: no game is replayed, and Python only passes it on. The
# result is one row, because the thread must acquire the GIL for each row. `rtrim` removes only the
# object's closing brace, because its last field is an array.
_GAMES_SQL = f"""
    SELECT group_concat(game) FROM (
        SELECT printf('%s,"your_moves":%s,"pointers":%s,"record":%s}}',
            rtrim({_GAME_FIELDS_SQL}, '}}'), {_PLAYER_MOVES_SQL}, {_PLAYER_SUGGESTIONS_SQL},
            iif(status = 'open' OR day > :last_revealed_day, 'null',
                printf('{{"version":{record.VERSION},"order":%s,"moves":%s}}',
                    json(games.shuffle), {_ALL_MOVES_SQL}))) AS game
        FROM games LEFT JOIN rounds ON rounds.id = round_id
        WHERE games.id IN (SELECT value FROM json_each(:ids)) ORDER BY games.id)"""


async def _iter_players(db: Connection, user_id: int) -> AsyncIterator[tuple[int, dict[str, Any]]]:
    """Yield a (player id, data) tuple for each guild or DM in which `user_id` has a player record.

    The data is a JSON-compatible dict with the guild or DM id, the user's name there, and the
    dailies and challenges that they have tried.
    """
    for player, scope_id, kind, name in await execute_sql(
        db,
        """SELECT player_id, community_id, kind, name
           FROM identities JOIN communities ON id = community_id WHERE user_id = ?""",
        (user_id,),
    ):
        attempts = await execute_sql(
            db,
            """SELECT day, round_id, game_id FROM attempts JOIN rounds ON id = round_id
               WHERE player_id = ? ORDER BY day, round_id""",
            (player,),
        )
        yield (
            player,
            {
                "server_id": str(scope_id),
                "kind": kind,
                "name": name,
                "daily_attempts": [day for day, _, _ in attempts if day],
                "challenge_attempts": [
                    {"challenge": shared_shuffle_id, "game": game_id}
                    for day, shared_shuffle_id, game_id in attempts
                    if not day
                ],
            },
        )


async def _iter_game_batches(db: Connection, player: int, now: datetime) -> AsyncIterator[str]:
    """Yield the games that involve the player id `player`, oldest first.

    Each string has the JSON of up to `GAME_BATCH_SIZE` games, separated by commas. A game's
    "record" (its tile order and moves) is null if the game is in progress, or is a daily whose tile
    order is still secret at `now`.
    """
    values = {"player": player, "last_revealed_day": _get_last_revealed_day(now).isoformat()}
    last_id = 0
    while last_id is not None:
        [(last_id, ids_json)] = await execute_sql(
            db,
            f"""SELECT max(id), json_group_array(id) FILTER (WHERE is_involved) FROM (
                    SELECT id, CASE WHEN {INVOLVES_PLAYER_SQL} THEN 1 END AS is_involved FROM games
                    WHERE community_id = (SELECT community_id FROM players WHERE id = :player)
                        AND id > :after ORDER BY id LIMIT {SEARCH_BATCH_SIZE})""",
            {"player": player, "after": last_id},
        )
        for game_ids in batched(sorted(json.loads(ids_json)), GAME_BATCH_SIZE, strict=False):
            [(games,)] = await execute_sql(db, _GAMES_SQL, values | {"ids": json.dumps(game_ids)})
            if games:  # retention may have deleted them since the search
                yield games


def _get_last_revealed_day(now: datetime) -> date:
    """Return the latest date whose daily's tile order is no longer secret at `now`."""
    day = now.date()
    while (revealed_at := SharedShuffle(0, day).revealed_at) and now < revealed_at:
        day -= DAY
    return day


MAX_FILE_BYTES = 10 * 2**20
"""The size limit, even where Discord allows more, because the file is held in memory."""


async def iter_export_chunks(db: Connection, user_id: int, now: datetime) -> AsyncIterator[str]:
    """Yield all stored data about `user_id`, as strings that concatenate to one JSON document.

    Each string holds at most `GAME_BATCH_SIZE` games, to limit memory use.
    """
    preferences = asdict(await members.fetch_preferences(db, user_id))
    document = {"version": VERSION, "user_id": str(user_id), "preferences": preferences}
    yield _format_json_prefix(document, "servers")
    scope_separator = ""
    async for player, scope in _iter_players(db, user_id):
        yield scope_separator + _format_json_prefix(scope, "games")
        scope_separator, game_separator = ",", ""
        async for games in _iter_game_batches(db, player, now):
            yield game_separator + games
            game_separator = ","
        yield "]}"
    yield "]}"


async def build_export_file(
    database: Database, user_id: int, now: datetime, limit: int = MAX_FILE_BYTES
) -> tuple[str, bytes] | None:
    """Export all stored data about `user_id` as a JSON file, and return (file name, content).

    If the JSON exceeds `limit` bytes, it is gzipped. Return None if the gzipped content exceeds
    `limit` too.
    """
    chunks = iter_export_chunks(database.reader, user_id, now)
    compressor, compressed, size = zlib_ng.compressobj(6, wbits=_GZIP_WBITS), bytearray(), 0
    text: str | None = ""
    while text is not None:
        data = text.encode()
        # SQLite and zlib both release the GIL, so the next chunk is read during the compression.
        text, output = await asyncio.gather(
            anext(chunks, None), asyncio.to_thread(compressor.compress, data)
        )
        size += len(data)
        compressed += output
        if len(compressed) > limit:
            return None
    compressed += compressor.flush()
    if size <= limit:
        return "gentle-rain.json", await asyncio.to_thread(
            zlib_ng.decompress, compressed, _GZIP_WBITS
        )
    return ("gentle-rain.json.gz", bytes(compressed)) if len(compressed) <= limit else None


def _format_json_prefix(fields: dict[str, Any], list_name: str) -> str:
    """Return the start of a JSON object that has `fields` and then an unclosed list named
    `list_name`.

    For example, `{"a":1,"games":[`. The caller appends the list's items and `]}`.
    """
    text = json.dumps(fields | {list_name: []}, ensure_ascii=False, separators=(",", ":"))
    return text.removesuffix("]}")
