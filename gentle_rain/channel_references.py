"""Lists the channels that a guild's settings and open games refer to."""

from gentle_rain.base_service import BaseService
from gentle_rain.database.connection import execute_sql
from gentle_rain.participants import ChannelRef
from gentle_rain.settings import fetch_settings


class ChannelReferenceService(BaseService):
    """Finds the channels whose deletion would require a change to stored data."""

    async def list_channels(self, guild_id: int) -> list[ChannelRef]:
        """Return the channels of the settings, then those of open games, latest move first."""
        settings = await fetch_settings(self.database.reader, guild_id)
        rows = await execute_sql(
            self.database.reader,
            """SELECT channel_id, parent_id FROM games
               WHERE community_id = ? AND status = 'open' ORDER BY moved_at DESC""",
            (guild_id,),
        )
        parent_ids = dict.fromkeys(filter(None, (settings.channel, settings.daily_channel)))
        parent_ids |= {row["channel_id"]: row["parent_id"] for row in rows}
        return [
            ChannelRef(guild_id, channel_id, parent_id=parent_id)
            for channel_id, parent_id in parent_ids.items()
        ]
