"""The review of a finished game."""

from bot.bot import GentleRainBot
from bot.cogs.review.pages import ReviewCog
from bot.cogs.review.timelapse import TimelapseCog


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    await bot.add_cog(ReviewCog(bot))
    await bot.add_cog(TimelapseCog(bot))
