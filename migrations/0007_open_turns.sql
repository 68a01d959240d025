-- When a player last became present while fewer than two were. A turn's timeout starts no earlier.
ALTER TABLE games ADD COLUMN resumed_at INTEGER NOT NULL DEFAULT 0;
-- Whether the scheduler has handled the timeout of the posted turn.
ALTER TABLE games ADD COLUMN timed_out INTEGER NOT NULL DEFAULT 0 CHECK (timed_out IN (0, 1));
-- A JSON list of players, in the order in which they first took a seat or moved.
ALTER TABLE games ADD COLUMN arrivals TEXT NOT NULL DEFAULT '[]';
-- A JSON list of the players whom the ending will ping. It is emptied once the ending is posted.
ALTER TABLE games ADD COLUMN ending_pings TEXT NOT NULL DEFAULT '[]';

UPDATE games SET timed_out = 1 WHERE status = 'open' AND pace = 'normal' AND reminded;
DROP INDEX turns_to_nudge;
CREATE INDEX running_turns ON games (posted_at)
    WHERE status = 'open' AND who = 'turns' AND NOT timed_out;
