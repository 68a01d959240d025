"""The extension for playing a game: starting, seats, moves, the game message and the ending."""

from functools import partial

from bot.bot import GentleRainBot
from bot.cogs.game.ending import EndingCog
from bot.cogs.game.games import GameListCog
from bot.cogs.game.hints import HintsCog
from bot.cogs.game.message import GameMenuCog, build_game_message
from bot.cogs.game.move_preview import MovePreviewCog
from bot.cogs.game.moves import MovesCog
from bot.cogs.game.seats import SeatsCog
from bot.cogs.game.show import ShowCog
from bot.cogs.game.start import StartCog
from bot.cogs.game.threads import ThreadsCog
from bot.messaging.updater import GameMessageUpdater


async def setup(bot: GentleRainBot) -> None:
    """Create the bot's `GameMessageUpdater` and add the game cogs."""
    bot.updater = GameMessageUpdater(
        bot.session_finder,
        bot.session_service,
        bot.message_state_service,
        partial(build_game_message, bot),
        bot.sender,
        bot.tasks,
        bot.metrics,
    )
    await bot.add_cog(EndingCog(bot))
    await bot.add_cog(GameListCog(bot))
    await bot.add_cog(HintsCog(bot))
    await bot.add_cog(GameMenuCog(bot))
    await bot.add_cog(MovePreviewCog(bot))
    await bot.add_cog(MovesCog(bot))
    await bot.add_cog(SeatsCog(bot))
    await bot.add_cog(ShowCog(bot))
    await bot.add_cog(StartCog(bot))
    await bot.add_cog(ThreadsCog(bot))
