-- A Strike all, or its undo, that has not yet been applied to all of the player's games.
CREATE TABLE strike_requests (
    player_id    INTEGER PRIMARY KEY REFERENCES players ON DELETE CASCADE,
    struck       INTEGER NOT NULL CHECK (struck IN (0, 1)), -- 0 for an undo
    last_game_id INTEGER NOT NULL -- the request has been applied to the games up to this id
) STRICT;

-- Covers the list of struck games, in its order.
DROP INDEX struck_results;
CREATE INDEX struck_results ON results (
    community_id, -finished_at, game_id, team, score, leaderboard, struck, finished_at
) WHERE struck;

-- The number of rows of `team_bests` with each score, so that a rank doesn't count every team. Only
-- the triggers below write it.
CREATE TABLE score_counts (
    community_id INTEGER NOT NULL REFERENCES communities ON DELETE CASCADE,
    leaderboard  TEXT NOT NULL,
    score        INTEGER NOT NULL,
    size         INTEGER NOT NULL,
    team_count   INTEGER NOT NULL,
    PRIMARY KEY (community_id, leaderboard, score, size)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER score_count_follows_insert AFTER INSERT ON team_bests BEGIN
    INSERT INTO score_counts VALUES (new.community_id, new.leaderboard, new.score, new.size, 1)
    ON CONFLICT DO UPDATE SET team_count = team_count + 1;
END;
CREATE TRIGGER score_count_follows_delete AFTER DELETE ON team_bests BEGIN
    UPDATE score_counts SET team_count = team_count - 1
    WHERE community_id = old.community_id AND leaderboard = old.leaderboard
        AND score = old.score AND size = old.size;
END;
INSERT INTO score_counts
SELECT community_id, leaderboard, score, size, count(*) FROM team_bests GROUP BY 1, 2, 3, 4;

-- Copied from the result, so that one index lists a player's games in the order that they finished.
-- `in_group` is whether the player and at least one other placed a tile.
ALTER TABLE contributions ADD COLUMN in_group INTEGER NOT NULL DEFAULT 0;
ALTER TABLE contributions ADD COLUMN finished_at INTEGER NOT NULL DEFAULT 0;
DROP INDEX shares_by_game;
UPDATE contributions SET (in_group, finished_at) = (
    SELECT size > 1 AND tiles, finished_at FROM results WHERE game_id = contributions.game_id
) WHERE game_id IN (SELECT game_id FROM results);
CREATE INDEX contributions_by_time ON contributions (player_id, in_group, finished_at);
CREATE INDEX contributions_by_game ON contributions (game_id, player_id, tiles);

-- Finds a replayed challenge. Stored shuffles differ in their spaces.
CREATE INDEX games_by_shuffle ON games (community_id, replace(shuffle, ' ', ''));
