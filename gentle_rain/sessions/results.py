"""Storage of finished games' results."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from aiosqlite import Connection

from gentle_rain.database.connection import execute_sql, to_ms
from gentle_rain.game.tiles import Lily
from gentle_rain.pond.repository import insert_planting, insert_sightings
from gentle_rain.sessions.kinds import GameKind
from gentle_rain.sessions.models import GameSession


@dataclass(frozen=True, slots=True)
class GameResult:
    """A finished game's score and leaderboard status.

    `struck` is whether a manager removed the game from the leaderboards. `par` is the computer
    player's score on the same tile order, if it has been computed.
    """

    score: int
    ranked: bool
    struck: bool
    par: int | None


SCORED_LEADERBOARD = "scored"
"""Every other leaderboard is named for the day of its daily."""
IS_SHARED_SQL = """size > 1 AND NOT struck AND (leaderboard NOT NULL OR (
    SELECT mode = 'scored' AND round_id NOT NULL AND NOT (practice OR hinted)
    FROM games WHERE id = game_id))"""
"""SQL for whether a result is a shared game: a group's, on a leaderboard or in a challenge."""
LILY_BITS = {lily: 1 << index for index, lily in enumerate(Lily)}


def encode_team(players: Iterable[int]) -> str:
    """Return the player ids `players` in the format of the `team` column, such as ",3,7,"."""
    return f",{','.join(map(str, sorted(players)))},"


def decode_team(key: str) -> list[int]:
    return [int(player) for player in key.strip(",").split(",")]


def get_leaderboard_name(session: GameSession) -> str | None:
    """Return the name of the leaderboard that the finished game `session` belongs on.

    The name is the ISO date for a daily game, and "scored" for a regular game. Return None for an
    unranked game or a challenge.
    """
    if not session.can_rank(session.moved_at) or session.config.kind is GameKind.CHALLENGE:
        return None
    return str(session.config.day or SCORED_LEADERBOARD)


async def insert_result(db: Connection, session: GameSession) -> None:
    """Store the result of the finished game `session`, and each player's tiles and blossoms.

    Unless the game is practice, also add its blossoms to the guild's or DM's totals. A private game
    that is not a daily or a challenge stays out of those totals and the leaderboard until its
    player adds it.
    """
    team, is_listed = session.team, session.config.shared_shuffle or not session.is_private
    finished_at = to_ms(session.moved_at)
    await execute_sql(
        db,
        """INSERT INTO results (game_id, community_id, leaderboard, team, size, score,
                                finished_at, par_due, par)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, (SELECT par FROM rounds WHERE id = ?))""",
        (
            *(
                session.id,
                session.channel_ref.scope_id,
                get_leaderboard_name(session) if is_listed else None,
            ),
            *(encode_team(team), len(team), session.game.score, finished_at),
            *(
                session.config.mode.keeps_score,
                session.config.shared_shuffle.id if session.config.shared_shuffle else None,
            ),
        ),
    )
    tiles, blossoms = Counter[int](), Counter[int]()
    for turn in session.turns:  # a blossom belongs to the tile's player, whoever chose its colour
        tiles[turn.player] += 1
        for lily in turn.lilies:
            blossoms[turn.player] |= LILY_BITS[lily]
    for player in set(session.moved_by):
        in_group = len(team) > 1 and player in team
        await execute_sql(
            db,
            "INSERT INTO contributions VALUES (?, ?, ?, ?, ?, ?)",
            (player, session.id, tiles[player], blossoms[player], in_group, finished_at),
        )
    if is_listed and not session.config.practice:
        await insert_planting(db, session.channel_ref.scope_id, session.id)
        if not session.is_private:
            await insert_sightings(db, session.channel_ref.scope_id, session.id, session.game)


async def fetch_result(db: Connection, game_id: int) -> GameResult | None:
    rows = await execute_sql(
        db, "SELECT score, leaderboard, struck, par FROM results WHERE game_id = ?", (game_id,)
    )
    if not rows:
        return None
    [(score, leaderboard, struck, par)] = rows
    return GameResult(score, leaderboard is not None, bool(struck), par)
