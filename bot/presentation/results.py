"""Lines about a finished game that several Cogs show: the streak and the challenge rank."""

from bot.bot import GentleRainBot
from bot.locales.localizer import Localizer
from bot.presentation.titles import is_in_top_half
from gentle_rain.sessions.models import GameSession
from gentle_rain.streaks import fetch_streak_at_game


async def get_streak_days(
    bot: GentleRainBot, session: GameSession, user_id: int | None = None
) -> int:
    """Return the streak of daily games, in days, that `user_id` had on the date of `session`.

    `user_id` defaults to the game's first player. Return 0 if that user has been erased.
    """
    user_id = user_id or session.players[session.team[0]].user_id
    return await fetch_streak_at_game(bot.database, user_id, session.id) if user_id else 0


def format_streak(t: Localizer, days: int) -> str | None:
    return t.ngettext("Streak: {n} day", "Streak: {n} days", days) if days else None


async def format_challenge_rank(
    bot: GentleRainBot, t: Localizer, session: GameSession, *, good_news: bool = False
) -> str | None:
    """Return a line with the rank of `session` among the games played in the same challenge.

    Return None if the game is unranked. With `good_news`, also return None if the rank is in the
    lower half.
    """
    shuffle = session.config.shared_shuffle
    challenge = await bot.challenge_service.get_challenge(shuffle.id) if shuffle else None
    ranks = {a.game_id: a.rank for a in challenge.results if a.rank} if challenge else {}
    if session.id not in ranks or (good_news and not is_in_top_half(ranks[session.id], len(ranks))):
        return None
    rank, total = t.format_number(ranks[session.id]), t.format_number(len(ranks))
    return t("**#{rank}** of {total} in this challenge.", rank=rank, total=total)
