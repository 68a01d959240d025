"""The help pages, and the welcome message for a new guild."""

from bot.bot import GentleRainBot
from bot.cogs.help.pages import HelpCog
from bot.cogs.help.welcome import WelcomeCog


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    await bot.add_cog(HelpCog(bot))
    await bot.add_cog(WelcomeCog(bot))
