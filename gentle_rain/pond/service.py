"""Reads a scope's pond, its album, and what one game added to them."""

import json
from dataclasses import dataclass
from datetime import datetime

from aiosqlite import Connection

from gentle_rain import members
from gentle_rain.base_service import BaseService
from gentle_rain.database.connection import execute_sql, from_ms
from gentle_rain.participants import Player, disambiguate_players
from gentle_rain.pond.milestones import PondTotals
from gentle_rain.pond.models import Animal, Milestone, PondScene
from gentle_rain.pond.repository import FIRST_SIGHTING_SQL, fetch_totals
from gentle_rain.settings import fetch_settings


@dataclass(frozen=True, slots=True)
class Pond:
    """The state of a pond, the picture that collects a guild's or DM's blossoms across games.

    `local_hour` is the current hour in the time zone of that guild or DM.
    """

    scope_id: int
    totals: PondTotals
    animals: tuple[Animal, ...]
    local_hour: int

    @property
    def scene(self) -> PondScene:
        totals = self.totals
        return PondScene(self.scope_id, totals.blossom_counts, totals.milestones, self.animals)


@dataclass(frozen=True, slots=True)
class Sighting:
    """The first game that earned a given animal for a guild's or DM's pond picture.

    Games that a manager removed from the leaderboards are ignored.
    """

    game_id: int
    finished_at: datetime
    players: tuple[Player, ...]


@dataclass(frozen=True, slots=True)
class Planting:
    """The blossoms, decorations and animals that one game added to its guild's or DM's pond.

    The defaults describe a game that added nothing.
    """

    blossom_count: int = 0
    milestones: tuple[Milestone, ...] = ()
    animals: tuple[Animal, ...] = ()
    first_sightings: tuple[Animal, ...] = ()
    """Those of `animals` that the album lacked when the game finished."""


class PondService(BaseService):
    """Reads ponds: the pictures that collect each guild's or DM's blossoms across games.

    `sessions.results` writes this data, together with each game's result.
    """

    async def get_pond(self, scope_id: int) -> Pond:
        db = self.database.reader
        local_time = self.clock().astimezone((await fetch_settings(db, scope_id)).zone)
        animals = tuple(await _fetch_first_game_ids(db, scope_id))
        return Pond(scope_id, await fetch_totals(db, scope_id), animals, local_time.hour)

    async def get_album(self, scope_id: int) -> dict[Animal, Sighting]:
        """Return a dict from each animal in a pond to the first game that earned that animal.

        `scope_id` is a guild or DM id. The keys are in `Animal` order.
        """
        db, album = self.database.reader, {}
        for animal, game_id in (await _fetch_first_game_ids(db, scope_id)).items():
            rows = await execute_sql(
                db,
                """SELECT player_id, finished_at FROM contributions
                   WHERE game_id = ? AND tiles ORDER BY player_id""",
                (game_id,),
            )
            if rows:  # retention may have deleted the game since the first query
                players = await members.fetch_players(db, [row["player_id"] for row in rows])
                team = disambiguate_players(players[row["player_id"]] for row in rows)
                finished_at = from_ms(rows[0]["finished_at"])
                album[animal] = Sighting(game_id, finished_at, tuple(team.values()))
        return album

    async def get_planting(self, game_id: int) -> Planting:
        # Not the reader, where an ending would wait for another scope's slow query.
        async with self.database.acquire_writer() as db:
            rows = await execute_sql(
                db,
                """SELECT lilies, player_count, milestones, (
                       SELECT json_group_object(animal, was_first) FROM sightings
                       WHERE game_id = :game)
                   FROM plantings WHERE game_id = :game AND NOT struck""",
                {"game": game_id},
            )
        if not rows:
            return Planting()
        [(lilies, player_count, milestones, sightings)] = rows
        was_first = json.loads(sightings)
        return Planting(
            lilies.bit_count() * player_count,
            tuple(map(Milestone, json.loads(milestones))),
            tuple(animal for animal in Animal if animal in was_first),
            tuple(animal for animal in Animal if was_first.get(animal)),
        )


async def _fetch_first_game_ids(db: Connection, scope_id: int) -> dict[Animal, int]:
    rows = await execute_sql(
        db,
        f"SELECT value, ({FIRST_SIGHTING_SQL}) FROM json_each(:animals) AS animals ORDER BY key",
        {"scope_id": scope_id, "animals": json.dumps(list(Animal))},
    )
    return {Animal(animal): game_id for animal, game_id in rows if game_id}
