"""`/rain settings` for a guild or DM, and `/rain preferences` for a user."""

from bot.bot import GentleRainBot
from bot.cogs.settings.pages import SettingsCog
from bot.cogs.settings.preferences import PreferencesCog


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    await bot.add_cog(SettingsCog(bot))
    await bot.add_cog(PreferencesCog(bot))
