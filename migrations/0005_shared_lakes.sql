-- The Together board, streaks and the morning post read a community's group games by their end.
CREATE INDEX group_results ON results (community_id, finished_at) WHERE size > 1;

-- The day whose morning post a manager asked for with Post now.
ALTER TABLE mornings ADD COLUMN asked_day TEXT;
