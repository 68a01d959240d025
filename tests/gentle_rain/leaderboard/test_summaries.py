"""The triggers that keep `team_bests`, `score_counts`, `player_totals` and `teammate_totals`."""

import sqlite3
from collections import Counter
from contextlib import closing
from itertools import permutations
from random import Random

from bench.history import build_database
from gentle_rain.database.files import load_migrations, migrate_database
from gentle_rain.sessions.results import decode_team

CHANGES = (
    "UPDATE results SET struck = NOT struck WHERE game_id % ? = 1",
    "UPDATE results SET par = iif(par IS NULL, 9, NULL) WHERE game_id % ? = 2",
    "UPDATE results SET leaderboard = iif(leaderboard IS NULL, 'scored', NULL) "
    "WHERE game_id % ? = 3",
    "DELETE FROM games WHERE id % (3 * ?) = (SELECT min(id) FROM games)",
)


def assert_summaries_match_recount(db):
    bests, teammates = {}, Counter()
    for scope_id, leaderboard, team, game_id in db.execute(
        """SELECT community_id, leaderboard, team, game_id FROM results WHERE NOT struck
           ORDER BY score DESC, finished_at"""
    ):
        teammates.update(permutations(decode_team(team), 2))
        if leaderboard:
            bests.setdefault((scope_id, leaderboard, team), game_id)
    assert {row[0] for row in db.execute("SELECT game_id FROM team_bests")} == {*bests.values()}
    stored_counts = db.execute("SELECT * FROM score_counts WHERE team_count")
    expected_counts = db.execute(
        """SELECT community_id, leaderboard, score, size, count(*) FROM team_bests
           GROUP BY 1, 2, 3, 4"""
    )
    assert stored_counts.fetchall() == expected_counts.fetchall()
    stored_teammates = db.execute("SELECT * FROM teammate_totals WHERE game_count")
    assert {(player, other): count for player, other, count in stored_teammates} == teammates
    db.create_function("bit_count", 1, int.bit_count)
    stored_totals = db.execute(
        """SELECT player_id, struck, ranking != 'unranked', score, sum(game_count), sum(par_count),
               sum(par_total), sum(tile_count), sum(blossom_count)
           FROM player_totals WHERE game_count GROUP BY 1, 2, 3, 4"""
    )
    expected_totals = db.execute(
        """SELECT player_id, struck, leaderboard NOT NULL, score, count(*), count(par), total(par),
               sum(tiles), sum(bit_count(blossoms))
           FROM contributions JOIN results USING (game_id) GROUP BY 1, 2, 3, 4"""
    )
    assert stored_totals.fetchall() == expected_totals.fetchall()


def test_summaries_match_recount_after_upgrade_and_every_change(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.history.SHUFFLE_COUNT", 12)
    monkeypatch.setattr("bench.history.MEMBER_COUNT", 7)
    build_database(path := tmp_path / "rain.db", 1000, 300, 100, rng := Random(0))
    migrate_database(path, load_migrations())
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA foreign_keys = ON")
        assert_summaries_match_recount(db)
        for sql in CHANGES * 3:
            assert db.execute(sql, (rng.randint(5, 9),)).rowcount
            assert_summaries_match_recount(db)
