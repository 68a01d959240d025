-- What a finished game adds to its scope's pond. Practice has no row, and an ordinary private game
-- gets one when its player adds it to the leaderboard.
CREATE TABLE plantings (
    game_id      INTEGER PRIMARY KEY REFERENCES results ON DELETE CASCADE,
    community_id INTEGER NOT NULL,
    lilies       INTEGER NOT NULL, -- the opened colours, with the bits of contributions.blossoms
    player_count INTEGER NOT NULL,
    struck       INTEGER NOT NULL, -- a copy, because a cascade deletes the result before this row
    milestones   TEXT NOT NULL DEFAULT '[]' -- a JSON list of those that this game reached
) STRICT;

-- The sums of the plantings that are not struck: at most 256 rows for a scope. Only the triggers
-- below write them.
CREATE TABLE pond_totals (
    community_id INTEGER NOT NULL REFERENCES communities ON DELETE CASCADE,
    lilies       INTEGER NOT NULL,
    game_count   INTEGER NOT NULL,
    player_count INTEGER NOT NULL,
    PRIMARY KEY (community_id, lilies)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER totals_follow_insert AFTER INSERT ON plantings BEGIN
    INSERT INTO pond_totals
    VALUES (new.community_id, new.lilies, 1 - new.struck, (1 - new.struck) * new.player_count)
    ON CONFLICT DO UPDATE SET game_count = game_count + excluded.game_count,
        player_count = player_count + excluded.player_count;
END;
CREATE TRIGGER totals_follow_strike AFTER UPDATE OF struck ON plantings BEGIN
    UPDATE pond_totals SET game_count = game_count + old.struck - new.struck,
        player_count = player_count + (old.struck - new.struck) * new.player_count
    WHERE community_id = new.community_id AND lilies = new.lilies;
END;
CREATE TRIGGER totals_follow_delete AFTER DELETE ON plantings WHEN NOT old.struck BEGIN
    UPDATE pond_totals SET game_count = game_count - 1,
        player_count = player_count - old.player_count
    WHERE community_id = old.community_id AND lilies = old.lilies;
END;
CREATE TRIGGER planting_follows_strike AFTER UPDATE OF struck ON results BEGIN
    UPDATE plantings SET struck = new.struck WHERE game_id = new.game_id;
END;

INSERT INTO plantings (game_id, community_id, lilies, player_count, struck)
SELECT game_id, results.community_id,
    (SELECT coalesce(sum(blossoms), 0) FROM contributions WHERE game_id = games.id), size, struck
FROM results CROSS JOIN games ON games.id = game_id
WHERE NOT practice AND (leaderboard NOT NULL OR who != 'private' OR round_id NOT NULL);

-- Every animal that a game attracted, so that the next sighting replaces one that is struck.
CREATE TABLE sightings (
    id           INTEGER PRIMARY KEY, -- ascends in the order that the games finished
    game_id      INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    community_id INTEGER NOT NULL,
    animal       TEXT NOT NULL,
    was_first    INTEGER NOT NULL CHECK (was_first IN (0, 1)), -- the album lacked the animal then
    UNIQUE (game_id, animal)
) STRICT;
CREATE INDEX sightings_by_animal ON sightings (community_id, animal);
