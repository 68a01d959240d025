"""Leaderboards, stats, and striking games from them."""

from bot.bot import GentleRainBot
from bot.cogs.leaderboard.pages import LeaderboardCog
from bot.cogs.leaderboard.stats import StatsCog


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    await bot.add_cog(LeaderboardCog(bot))
    await bot.add_cog(StatsCog(bot))
