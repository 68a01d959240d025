-- A community is a server or a DM: whatever has one leaderboard. A DM's id is its channel's.
ALTER TABLE servers RENAME TO communities;
ALTER TABLE players RENAME COLUMN server_id TO community_id;
ALTER TABLE identities RENAME COLUMN server_id TO community_id;
ALTER TABLE results RENAME COLUMN server_id TO community_id;
ALTER TABLE results RENAME COLUMN board TO leaderboard;
ALTER TABLE facts RENAME TO metadata;

ALTER TABLE communities ADD COLUMN kind TEXT NOT NULL DEFAULT 'server'
    CHECK (kind IN ('server', 'bot dm', 'friends dm'));
ALTER TABLE communities ADD COLUMN used_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE communities ADD COLUMN threads INTEGER NOT NULL DEFAULT 0 CHECK (threads IN (0, 1));
ALTER TABLE communities ADD COLUMN thread_fault TEXT;
ALTER TABLE communities ADD COLUMN channel INTEGER; -- the one channel in which games may begin
ALTER TABLE communities ADD COLUMN timezone TEXT NOT NULL DEFAULT 'UTC';
ALTER TABLE communities ADD COLUMN language TEXT;
ALTER TABLE communities ADD COLUMN daily_channel INTEGER;
ALTER TABLE communities ADD COLUMN daily_hour INTEGER NOT NULL DEFAULT 9
    CHECK (daily_hour BETWEEN 0 AND 23);
ALTER TABLE communities ADD COLUMN daily_role INTEGER;
UPDATE communities SET used_at = coalesce(
    (SELECT max(moved_at) FROM games WHERE server_id = communities.id), strftime('%s') * 1000
);

ALTER TABLE preferences ADD COLUMN language TEXT;

-- One shuffle that several tables play. A daily is one round for every community.
CREATE TABLE rounds (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    day     TEXT UNIQUE, -- NULL for a challenge
    shuffle TEXT NOT NULL,
    par     INTEGER CHECK (par BETWEEN 0 AND 21)
) STRICT;
INSERT INTO rounds (day, shuffle, par)
    SELECT day, min(shuffle), max(par) FROM games LEFT JOIN results ON game_id = games.id
    WHERE day NOT NULL GROUP BY day ORDER BY day;

CREATE TABLE new_games (
    id              INTEGER PRIMARY KEY AUTOINCREMENT, -- buttons outlive games: no id is reused
    community_id    INTEGER NOT NULL REFERENCES communities,
    channel_id      INTEGER NOT NULL,
    parent_id       INTEGER, -- the channel above, if this one is a thread
    invitation_id   INTEGER, -- the message there from which the bot made the thread
    mode            TEXT NOT NULL CHECK (mode IN ('scored', 'zen', 'daily')),
    who             TEXT NOT NULL CHECK (who IN ('turns', 'anyone', 'solo', 'private')),
    pace            TEXT NOT NULL DEFAULT 'normal' CHECK (pace IN ('normal', 'slow')),
    round_id        INTEGER REFERENCES rounds,
    day_ends_at     INTEGER CHECK ((day_ends_at IS NOT NULL) = (mode = 'daily')),
    language        TEXT NOT NULL DEFAULT 'en-US', -- unless the community has set one
    shuffle         TEXT NOT NULL, -- a JSON list of deck indexes
    starter         INTEGER NOT NULL REFERENCES players,
    invited         TEXT NOT NULL DEFAULT '[]', -- a JSON list of the last game's players
    started_at      INTEGER NOT NULL,
    practice        INTEGER NOT NULL CHECK (practice IN (0, 1)), -- not a first attempt
    hinted          INTEGER NOT NULL DEFAULT 0 CHECK (hinted IN (0, 1)),
    status          TEXT NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'finished', 'ended')),
    revision        INTEGER NOT NULL DEFAULT 0,
    moved_at        INTEGER NOT NULL,
    turn            INTEGER, -- the player whose turn it is
    rota            INTEGER NOT NULL DEFAULT 0, -- the seat position that the turn order is at
    called          INTEGER, -- the player last called to a turn
    reminded        INTEGER NOT NULL DEFAULT 0 CHECK (reminded IN (0, 1)),
    focused         INTEGER NOT NULL DEFAULT 0 CHECK (focused IN (0, 1)), -- private, touched last
    event           TEXT,
    event_player    INTEGER,
    message_id      INTEGER,
    posted_revision INTEGER,
    posted_at       INTEGER, -- when that revision was first shown
    sent_at         INTEGER, -- when that message was sent
    warned          INTEGER NOT NULL DEFAULT 0 CHECK (warned IN (0, 1)), -- of a missing permission
    CHECK (mode != 'daily' OR round_id NOT NULL)
) STRICT;
INSERT INTO new_games (
    id, community_id, channel_id, mode, who, round_id, day_ends_at, shuffle, starter, started_at,
    practice, hinted, status, revision, moved_at, turn, rota, event, event_player, message_id,
    posted_revision, posted_at, sent_at, warned
) SELECT
    id, server_id, channel_id, mode, who, (SELECT id FROM rounds WHERE rounds.day = games.day),
    strftime('%s', day, '+1 day') * 1000, shuffle, starter, started_at,
    practice, hinted, status, revision, moved_at, turn, rota, news, news_player, message_id,
    posted_revision, posted_at, posted_at, warned
FROM games;
-- The ids of deleted games stay used.
DELETE FROM sqlite_sequence WHERE name = 'new_games';
UPDATE sqlite_sequence SET name = 'new_games' WHERE name = 'games';
DROP TABLE games;
ALTER TABLE new_games RENAME TO games;

CREATE UNIQUE INDEX one_public_lake_per_channel ON games (channel_id)
    WHERE status = 'open' AND who != 'private';
CREATE UNIQUE INDEX one_private_lake_beside_a_daily
    ON games (starter, channel_id, iif(mode = 'daily', round_id, 0))
    WHERE status = 'open' AND who = 'private';
CREATE INDEX open_threads_by_starter ON games (starter)
    WHERE status = 'open' AND invitation_id NOT NULL;
CREATE INDEX public_games_by_channel ON games (channel_id) WHERE who != 'private';
CREATE INDEX open_games_by_channel ON games (channel_id) WHERE status = 'open';
CREATE INDEX open_games_by_parent ON games (parent_id) WHERE status = 'open' AND parent_id NOT NULL;
CREATE INDEX games_by_invitation ON games (invitation_id) WHERE invitation_id NOT NULL;
CREATE INDEX games_by_round ON games (round_id, community_id) WHERE round_id NOT NULL;
CREATE INDEX roundless_games_by_shuffle ON games (shuffle) WHERE round_id IS NULL;
CREATE INDEX games_by_community ON games (community_id);
CREATE INDEX games_by_starter ON games (starter);
CREATE INDEX turns_to_remind ON games (posted_at)
    WHERE status = 'open' AND pace = 'slow' AND NOT reminded;

-- The seats that players have given up or lost, in a game that is still open.
CREATE TABLE former_seats (
    game_id   INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
    player_id INTEGER NOT NULL REFERENCES players,
    position  INTEGER NOT NULL,
    missed    INTEGER NOT NULL,
    PRIMARY KEY (game_id, player_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX former_seats_by_player ON former_seats (player_id);

CREATE TABLE new_attempts (
    player_id INTEGER NOT NULL REFERENCES players ON DELETE CASCADE,
    round_id  INTEGER NOT NULL REFERENCES rounds ON DELETE CASCADE,
    game_id   INTEGER NOT NULL, -- the first of the round's games in which the player placed a tile
    PRIMARY KEY (player_id, round_id)
) STRICT, WITHOUT ROWID;
INSERT INTO new_attempts SELECT player_id, rounds.id, game_id FROM attempts JOIN rounds USING (day);
DROP TABLE attempts;
ALTER TABLE new_attempts RENAME TO attempts;
CREATE INDEX attempts_by_round ON attempts (round_id);

-- What may be posted once a game. The row is written first, so two taps can't both post.
CREATE TABLE announcements (
    game_id    INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    claimed_at INTEGER NOT NULL,
    channel_id INTEGER NOT NULL,
    message_id INTEGER, -- NULL until it is up
    PRIMARY KEY (game_id, kind)
) STRICT, WITHOUT ROWID;

-- A server that never had the bot can't have removed it, and is kept for longer.
ALTER TABLE communities ADD COLUMN had_bot INTEGER NOT NULL DEFAULT 0 CHECK (had_bot IN (0, 1));
UPDATE communities SET had_bot = 1, used_at = min(used_at, coalesce(removed_at, used_at));

-- A challenge's card. Its round holds the shuffle and par.
CREATE TABLE challenges (
    round_id     INTEGER PRIMARY KEY REFERENCES rounds,
    community_id INTEGER NOT NULL REFERENCES communities ON DELETE CASCADE,
    channel_id   INTEGER NOT NULL,
    parent_id    INTEGER,
    message_id   INTEGER, -- NULL until it is up
    origin       INTEGER UNIQUE REFERENCES games ON DELETE SET NULL, -- the game that set the score
    language     TEXT NOT NULL, -- unless the community has set one
    together     INTEGER NOT NULL CHECK (together IN (0, 1)), -- whether there can be threads
    -- 'due': there is more to list. 'missed': and an edit failed, so it waits for a tap.
    card         TEXT NOT NULL DEFAULT 'shown' CHECK (card IN ('shown', 'due', 'missed'))
) STRICT;
CREATE INDEX challenges_by_community ON challenges (community_id);
CREATE INDEX challenge_cards_due ON challenges (round_id) WHERE card = 'due';
CREATE INDEX rounds_by_shuffle ON rounds (shuffle);
CREATE TRIGGER round_goes_with_its_challenge AFTER DELETE ON challenges BEGIN
    DELETE FROM rounds
    WHERE id = old.round_id AND NOT EXISTS (SELECT 1 FROM games WHERE round_id = old.round_id);
END;

-- The games that Strike all took for a player, so that undoing it restores just those.
CREATE TABLE strikes (
    player_id INTEGER NOT NULL REFERENCES players ON DELETE CASCADE,
    game_id   INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    PRIMARY KEY (player_id, game_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX strikes_by_game ON strikes (game_id);

-- Where a server's morning post stands. The row outlives the setting, so no date is posted twice.
CREATE TABLE mornings (
    community_id INTEGER PRIMARY KEY REFERENCES communities ON DELETE CASCADE,
    since        TEXT NOT NULL, -- the day on which it was set up or resumed
    due_at       INTEGER, -- NULL while it is off or stopped
    stop         TEXT CHECK (stop IN ('channel gone', 'no players')),
    posted_day   TEXT,
    failures     INTEGER NOT NULL DEFAULT 0,
    sending_day  TEXT, -- a post that has set out, and is not known to have arrived
    sending_at   INTEGER
) STRICT;
CREATE INDEX mornings_due ON mornings (due_at) WHERE due_at NOT NULL;
