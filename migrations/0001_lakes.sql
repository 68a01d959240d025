-- Times are milliseconds since 1970 in UTC. Days are UTC dates, as YYYY-MM-DD.

CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE servers (
    id               INTEGER PRIMARY KEY,
    patience_minutes INTEGER CHECK (patience_minutes BETWEEN 1 AND 10080), -- NULL: the default
    removed_at       INTEGER
) STRICT;

-- Games refer to players, which say nothing about anyone. Only identities and preferences hold
-- a member's Discord id or name, so forgetting a member leaves every game whole.
CREATE TABLE players (
    id        INTEGER PRIMARY KEY,
    server_id INTEGER NOT NULL REFERENCES servers ON DELETE CASCADE
) STRICT;
CREATE INDEX players_by_server ON players (server_id);

CREATE TABLE identities (
    player_id INTEGER PRIMARY KEY REFERENCES players ON DELETE CASCADE,
    server_id INTEGER NOT NULL,
    user_id   INTEGER NOT NULL,
    name      TEXT NOT NULL,
    UNIQUE (user_id, server_id)
) STRICT;

CREATE TABLE preferences (
    user_id INTEGER PRIMARY KEY,
    pings   INTEGER NOT NULL CHECK (pings IN (0, 1)),
    confirm INTEGER NOT NULL CHECK (confirm IN (0, 1))
) STRICT;

CREATE TABLE games (
    id              INTEGER PRIMARY KEY AUTOINCREMENT, -- buttons outlive games: no id is reused
    server_id       INTEGER NOT NULL REFERENCES servers,
    channel_id      INTEGER NOT NULL,
    mode            TEXT NOT NULL CHECK (mode IN ('scored', 'zen', 'daily')),
    who             TEXT NOT NULL CHECK (who IN ('turns', 'anyone', 'solo')),
    day             TEXT CHECK ((day IS NOT NULL) = (mode = 'daily')),
    shuffle         TEXT NOT NULL, -- a JSON list of deck indexes
    starter         INTEGER NOT NULL REFERENCES players,
    started_at      INTEGER NOT NULL,
    practice        INTEGER NOT NULL CHECK (practice IN (0, 1)), -- a daily, not a first attempt
    hinted          INTEGER NOT NULL DEFAULT 0 CHECK (hinted IN (0, 1)),
    status          TEXT NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'finished', 'ended')),
    revision        INTEGER NOT NULL DEFAULT 0,
    moved_at        INTEGER NOT NULL,
    turn            INTEGER, -- the player whose turn it is
    rota            INTEGER NOT NULL DEFAULT 0, -- the seat position that the turn order is at
    news            TEXT,
    news_player     INTEGER,
    message_id      INTEGER,
    posted_revision INTEGER,
    posted_moves    INTEGER,
    posted_at       INTEGER,
    warned          INTEGER NOT NULL DEFAULT 0 CHECK (warned IN (0, 1)) -- of a missing permission
) STRICT;
CREATE UNIQUE INDEX one_open_game_per_channel ON games (channel_id) WHERE status = 'open';
CREATE INDEX finished_games_by_channel ON games (channel_id) WHERE status = 'finished';
CREATE INDEX games_by_server ON games (server_id);
CREATE INDEX games_by_starter ON games (starter);

CREATE TABLE seats (
    game_id   INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
    player_id INTEGER NOT NULL REFERENCES players,
    position  INTEGER NOT NULL,
    missed    INTEGER NOT NULL, -- turns running that somebody else took
    PRIMARY KEY (game_id, player_id),
    UNIQUE (game_id, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX seats_by_player ON seats (player_id);

CREATE TABLE moves (
    game_id   INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
    number    INTEGER NOT NULL CHECK (number >= 1),
    player_id INTEGER NOT NULL REFERENCES players,
    made_at   INTEGER NOT NULL,
    x         INTEGER NOT NULL,
    y         INTEGER NOT NULL,
    lily      TEXT, -- NULL places a tile at (x, y); a colour opens that blossom in hole (x, y)
    PRIMARY KEY (game_id, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX moves_by_player ON moves (player_id);

CREATE TABLE attempts (
    player_id INTEGER NOT NULL REFERENCES players ON DELETE CASCADE,
    day       TEXT NOT NULL,
    game_id   INTEGER NOT NULL, -- the player's first daily lake of that day
    PRIMARY KEY (player_id, day)
) STRICT, WITHOUT ROWID;

CREATE TABLE results (
    game_id     INTEGER PRIMARY KEY REFERENCES games ON DELETE CASCADE,
    server_id   INTEGER NOT NULL,
    board       TEXT, -- 'scored', a daily lake's day, or NULL if unranked
    team        TEXT NOT NULL, -- ascending player ids between commas: ',3,8,'
    size        INTEGER NOT NULL CHECK (size >= 1),
    score       INTEGER NOT NULL CHECK (score BETWEEN 0 AND 21),
    finished_at INTEGER NOT NULL,
    struck      INTEGER NOT NULL DEFAULT 0 CHECK (struck IN (0, 1)),
    par         INTEGER CHECK (par BETWEEN 0 AND 21),
    par_due     INTEGER NOT NULL CHECK (par_due IN (0, 1)) -- zen games have no par
) STRICT;
-- A board is one pass over this index, which is already grouped by team.
CREATE INDEX boards ON results (server_id, board, struck, team, score, finished_at, size);
CREATE INDEX struck_results ON results (server_id) WHERE struck;
CREATE INDEX results_without_par ON results (game_id) WHERE par_due AND par IS NULL;

-- What each player did in a finished game.
CREATE TABLE shares (
    player_id INTEGER NOT NULL REFERENCES players,
    game_id   INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    tiles     INTEGER NOT NULL,
    blossoms  INTEGER NOT NULL, -- a bit each: red (1), orange, yellow, blue, purple, pink, white, black
    PRIMARY KEY (player_id, game_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX shares_by_game ON shares (game_id);
