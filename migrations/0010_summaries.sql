-- Summaries of `results` and `contributions`, so that stats and the all-time leaderboard don't read
-- every game. Only the triggers below write them. A view with an INSTEAD OF trigger is a procedure:
-- inserting a row calls it.

-- Whether other members may know of a result.
CREATE VIEW result_visibility AS
SELECT game_id,
    leaderboard NOT NULL OR who != 'private' OR round_id NOT NULL AND NOT practice AS is_visible
FROM results CROSS JOIN games ON games.id = game_id;

-- Each team's best game that is not struck, in leaderboard order.
CREATE TABLE team_bests (
    community_id INTEGER NOT NULL,
    leaderboard  TEXT NOT NULL,
    sort_key     INTEGER NOT NULL, -- sorts by higher score, and then by earlier finish
    game_id      INTEGER NOT NULL,
    team         TEXT NOT NULL,
    size         INTEGER NOT NULL,
    score        INTEGER NOT NULL,
    PRIMARY KEY (community_id, leaderboard, sort_key, game_id)
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX team_bests_by_team ON team_bests (community_id, leaderboard, team);

CREATE VIEW refresh_team_best (community_id, leaderboard, team) AS SELECT 0, '', '' WHERE false;
CREATE TRIGGER run_refresh_team_best INSTEAD OF INSERT ON refresh_team_best BEGIN
    DELETE FROM team_bests
    WHERE community_id = new.community_id AND leaderboard = new.leaderboard AND team = new.team;
    INSERT INTO team_bests
    SELECT community_id, leaderboard, finished_at - (score << 48), game_id, team, size, score
    FROM results
    WHERE community_id = new.community_id AND leaderboard = new.leaderboard AND struck = 0
        AND team = new.team AND score = (
            SELECT max(score) FROM results WHERE community_id = new.community_id
                AND leaderboard = new.leaderboard AND struck = 0 AND team = new.team)
    ORDER BY finished_at, size, game_id LIMIT 1;
END;

CREATE TRIGGER team_best_follows_insert AFTER INSERT ON results BEGIN
    INSERT INTO refresh_team_best VALUES (new.community_id, new.leaderboard, new.team);
END;
CREATE TRIGGER team_best_follows_update
AFTER UPDATE OF leaderboard, struck, score, finished_at ON results
-- A game that is not its team's best, and is struck or scores less, changes nothing.
WHEN old.leaderboard IS NOT new.leaderboard OR NOT EXISTS (
    SELECT 1 FROM team_bests
    WHERE community_id = new.community_id AND leaderboard = new.leaderboard AND team = new.team
        AND game_id != new.game_id AND (new.struck OR score > new.score)
) BEGIN
    INSERT INTO refresh_team_best VALUES (new.community_id, new.leaderboard, new.team);
    INSERT INTO refresh_team_best
    SELECT old.community_id, old.leaderboard, old.team WHERE old.leaderboard IS NOT new.leaderboard;
END;
CREATE TRIGGER team_best_follows_delete AFTER DELETE ON results BEGIN
    INSERT INTO refresh_team_best VALUES (old.community_id, old.leaderboard, old.team);
END;

-- The sums of each player's contributions, by the kind and score of the result. The columns that
-- count games leave out those in which the player placed no tile.
CREATE TABLE player_totals (
    player_id     INTEGER NOT NULL REFERENCES players ON DELETE CASCADE,
    struck        INTEGER NOT NULL,
    is_visible    INTEGER NOT NULL,
    ranking       TEXT NOT NULL, -- 'scored', 'daily' or 'unranked'
    score         INTEGER NOT NULL,
    game_count    INTEGER NOT NULL,
    par_due_count INTEGER NOT NULL,
    par_count     INTEGER NOT NULL,
    par_total     INTEGER NOT NULL,
    tile_count    INTEGER NOT NULL,
    blossom_count INTEGER NOT NULL,
    PRIMARY KEY (player_id, struck, is_visible, ranking, score)
) STRICT, WITHOUT ROWID;

-- How many games that are not struck had both players in their team.
CREATE TABLE teammate_totals (
    player_id   INTEGER NOT NULL REFERENCES players ON DELETE CASCADE,
    teammate_id INTEGER NOT NULL,
    game_count  INTEGER NOT NULL,
    PRIMARY KEY (player_id, teammate_id)
) STRICT, WITHOUT ROWID;

-- Adds one contribution to the totals if `sign` is 1, and subtracts it if `sign` is -1.
CREATE VIEW add_to_totals (player_id, game_id, tiles, blossoms, sign) AS
SELECT 0, 0, 0, 0, 0 WHERE false;
CREATE TRIGGER run_add_to_totals INSTEAD OF INSERT ON add_to_totals BEGIN
    INSERT INTO player_totals
    SELECT new.player_id, struck, is_visible,
        iif(leaderboard IS NULL, 'unranked', iif(leaderboard = 'scored', 'scored', 'daily')), score,
        new.sign * (new.tiles > 0),
        new.sign * (new.tiles > 0) * par_due,
        new.sign * (new.tiles > 0) * (par NOT NULL),
        new.sign * (new.tiles > 0) * coalesce(par, 0),
        new.sign * new.tiles,
        new.sign * ((new.blossoms & 1 > 0) + (new.blossoms & 2 > 0) + (new.blossoms & 4 > 0)
            + (new.blossoms & 8 > 0) + (new.blossoms & 16 > 0) + (new.blossoms & 32 > 0)
            + (new.blossoms & 64 > 0) + (new.blossoms & 128 > 0))
    FROM results CROSS JOIN result_visibility USING (game_id) WHERE game_id = new.game_id
    ON CONFLICT DO UPDATE SET game_count = game_count + excluded.game_count,
        par_due_count = par_due_count + excluded.par_due_count,
        par_count = par_count + excluded.par_count, par_total = par_total + excluded.par_total,
        tile_count = tile_count + excluded.tile_count,
        blossom_count = blossom_count + excluded.blossom_count;
    INSERT INTO teammate_totals
    SELECT new.player_id, value, new.sign
    FROM results CROSS JOIN json_each('[' || trim(team, ',') || ']')
    WHERE game_id = new.game_id AND new.tiles AND size > 1 AND NOT struck AND value != new.player_id
    ON CONFLICT DO UPDATE SET game_count = game_count + excluded.game_count;
END;

CREATE TRIGGER totals_add_contribution AFTER INSERT ON contributions BEGIN
    INSERT INTO add_to_totals VALUES (new.player_id, new.game_id, new.tiles, new.blossoms, 1);
END;
CREATE TRIGGER totals_subtract_result
BEFORE UPDATE OF leaderboard, struck, score, par ON results BEGIN
    INSERT INTO add_to_totals
    SELECT player_id, game_id, tiles, blossoms, -1 FROM contributions WHERE game_id = old.game_id;
END;
CREATE TRIGGER totals_add_result AFTER UPDATE OF leaderboard, struck, score, par ON results BEGIN
    INSERT INTO add_to_totals
    SELECT player_id, game_id, tiles, blossoms, 1 FROM contributions WHERE game_id = new.game_id;
END;
-- A result is deleted only by its game's cascade, which runs when the game's row is already gone.
CREATE TRIGGER totals_subtract_game BEFORE DELETE ON games BEGIN
    INSERT INTO add_to_totals
    SELECT player_id, game_id, tiles, blossoms, -1 FROM contributions WHERE game_id = old.id;
END;

INSERT INTO refresh_team_best SELECT DISTINCT community_id, leaderboard, team FROM results;
INSERT INTO add_to_totals
SELECT player_id, game_id, tiles, blossoms, 1 FROM contributions ORDER BY game_id;

-- Covers the queries of streaks and the Together board.
DROP INDEX group_results;
CREATE INDEX group_results
    ON results (community_id, finished_at, team, struck, leaderboard, score, size) WHERE size > 1;
CREATE INDEX results_without_par_by_community ON results (community_id)
    WHERE par_due AND par IS NULL;
