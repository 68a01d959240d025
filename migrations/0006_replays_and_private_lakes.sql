-- An idle just-me lake becomes private even if its owner has a private lake in that channel.
ALTER TABLE games ADD COLUMN was_public INTEGER NOT NULL DEFAULT 0;
DROP INDEX one_private_lake_beside_a_daily;
CREATE UNIQUE INDEX one_private_lake_beside_a_daily
    ON games (starter, channel_id, iif(mode = 'daily', round_id, 0))
    WHERE status = 'open' AND who = 'private' AND NOT was_public;

-- An answer to a challenge is practice if one of its players had already placed a tile in another
-- game with that shuffle. A forgotten player has no user_id, and is matched by player_id.
CREATE TEMPORARY TABLE replays AS
SELECT DISTINCT game_id, round_id FROM (
    SELECT game_id, round_id, practice, row_number() OVER (
        PARTITION BY coalesce(user_id, -player_id), json(shuffle) ORDER BY min(made_at), game_id
    ) AS play_number
    FROM games CROSS JOIN moves ON game_id = games.id LEFT JOIN identities USING (player_id)
    WHERE lily IS NULL
        AND json(shuffle) IN (SELECT json(shuffle) FROM rounds WHERE day IS NULL)
    GROUP BY game_id, player_id
) WHERE play_number > 1 AND NOT practice AND round_id IN (SELECT id FROM rounds WHERE day IS NULL);

UPDATE games SET practice = 1 WHERE id IN (SELECT game_id FROM replays);
UPDATE challenges SET card = 'due'
WHERE round_id IN (SELECT round_id FROM replays) OR origin IN (SELECT id FROM games WHERE practice);
DROP TABLE replays;
