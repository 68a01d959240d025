-- The lake that follows the morning post has no starter, so `starter` loses its NOT NULL.
DROP INDEX one_private_lake_beside_a_daily;
DROP INDEX open_threads_by_starter;
DROP INDEX games_by_starter;
ALTER TABLE games ADD COLUMN new_starter INTEGER REFERENCES players;
UPDATE games SET new_starter = starter;
ALTER TABLE games DROP COLUMN starter;
ALTER TABLE games RENAME COLUMN new_starter TO starter;
CREATE UNIQUE INDEX one_private_lake_beside_a_daily
    ON games (starter, channel_id, iif(mode = 'daily', round_id, 0))
    WHERE status = 'open' AND who = 'private' AND NOT was_public;
CREATE INDEX open_threads_by_starter ON games (starter)
    WHERE status = 'open' AND invitation_id NOT NULL;
CREATE INDEX games_by_starter ON games (starter);

-- When the latest post was sent, and the next attempt at its lake: NULL once none is needed.
ALTER TABLE mornings ADD COLUMN posted_at INTEGER;
ALTER TABLE mornings ADD COLUMN lake_due_at INTEGER;
CREATE INDEX morning_lakes_due ON mornings (lake_due_at) WHERE lake_due_at NOT NULL;
