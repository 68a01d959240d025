-- A daily is played in private. A team's that is still open plays on, unranked.
UPDATE games SET practice = 1 WHERE mode = 'daily' AND who != 'private' AND status = 'open';

ALTER TABLE games DROP COLUMN focused;
ALTER TABLE games DROP COLUMN posted_moves;
ALTER TABLE games DROP COLUMN v2_invitation;
DELETE FROM metadata WHERE name = 'clock read at';

-- Plainer names
ALTER TABLE games RENAME COLUMN rota TO turn_position;
ALTER TABLE games RENAME COLUMN called TO pinged;
ALTER TABLE games RENAME COLUMN edition TO edits;
ALTER TABLE games RENAME COLUMN posted_edition TO posted_edits;
ALTER TABLE shares RENAME TO contributions;

-- Nobody loses a seat for missed turns. `away` is the revision that said so, or 0 if they are here.
ALTER TABLE seats RENAME COLUMN missed TO away;
ALTER TABLE former_seats RENAME COLUMN missed TO away;
UPDATE seats SET away = 0 WHERE away;
UPDATE former_seats SET away = 0 WHERE away;
UPDATE games SET event = 'left' WHERE event = 'unseated';
CREATE INDEX turns_to_nudge ON games (posted_at)
    WHERE status = 'open' AND who = 'turns' AND pace = 'normal' AND NOT reminded;
