"""Discord's ids."""

import itertools

BOT_ID = 1_400_000_000_000_000_001

# A step of 2^22 is one millisecond in a snowflake, so each new guild is on the next shard.
new_id = itertools.count(1_500_000_000_000_000_000, 1 << 22).__next__

DISCORD_EPOCH_MS = 1_420_070_400_000
_increments = itertools.count()


def create_snowflake(timestamp):
    """Return a unique id that encodes the Unix time `timestamp`."""
    return (int(timestamp * 1000) - DISCORD_EPOCH_MS) << 22 | next(_increments) % (1 << 22)
