"""`/rain games`: a member's open games and recent results."""

import discord
from discord import app_commands

from bot.cogs.base import BaseCog
from bot.cogs.game.show import MAX_LISTED_GAMES
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import (
    build_session_url,
    format_channel_mention,
    format_heading,
    format_link,
    format_relative_time,
    format_subtext,
    join_lines,
)
from bot.locales.names import format_player_name
from bot.messaging.message_spec import Button, MessageSpec, split_rows
from bot.presentation.buttons import build_start_button
from bot.presentation.titles import format_title
from gentle_rain.sessions.finder import EXPIRED_LISTING_PERIOD
from gentle_rain.sessions.models import GameSession
from gentle_rain.sessions.turns import get_turn_owner


class GameListCog(BaseCog):
    """Handles `/rain games`, which lists the invoker's unfinished games and recent results."""

    @app_commands.command(description=translatable("List your open lakes and last results"))
    async def games(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.list_games)

    @auto_defer
    async def list_games(self, ctx: Context) -> None:
        """Reply with the invoker's open games and recent results, with a button for each."""
        ctx.check_cooldown("games")
        t = ctx.t
        sessions = await self.bot.session_finder.list_open_sessions(
            ctx.invoker, EXPIRED_LISTING_PERIOD
        )
        listed, omitted_count = sessions[:MAX_LISTED_GAMES], len(sessions) - MAX_LISTED_GAMES
        text = join_lines(
            format_heading(t("Your open lakes")),
            *(
                _format_session_line(ctx, number, session)
                for number, session in enumerate(listed, 1)
            ),
            format_subtext(t.ngettext("And {n} more", "And {n} more", omitted_count))
            if omitted_count > 0
            else None,
        )
        buttons = [
            Button(t("Open {number}", number=number), routes.SHOW.build_custom_id(session.id))
            for number, session in enumerate(listed, 1)
        ]
        if not sessions:
            text, buttons = t("You have no open lake here."), [build_start_button(t)]
        results = _build_result_list(
            t, await self.bot.history_service.list_recent_results(ctx.invoker)
        )
        await ctx.send_reply([text, *split_rows(buttons), *results], temporary=True)


def _build_result_list(t: Localizer, finished: list[GameSession]) -> MessageSpec:
    """Return message blocks that list the `finished` games, with a button for each game.

    A private game's button shows its final message again. A public game's button links to its final
    message.
    """
    if not finished:
        return []
    lines, buttons = [format_heading(t("Your last results"))], []
    for number, session in enumerate(finished, 1):
        score = (
            t("Score {score}", score=session.game.score)
            if session.config.mode.keeps_score
            else None
        )
        parts = (
            f"**{number}**",
            score,
            format_title(t, session),
            format_relative_time(session.moved_at),
        )
        lines.append(" · ".join(filter(None, parts)))
        target = (
            routes.SHOW.build_custom_id(session.id)
            if session.is_private
            else build_session_url(session)
        )
        buttons.append(Button(t("Result {number}", number=number), target))
    return [join_lines(*lines), *split_rows(buttons)]


def _format_session_line(ctx: Context, number: int, session: GameSession) -> str:
    t, current_player = ctx.t, get_turn_owner(session, ctx.bot.clock())
    if session.is_private:
        expired = t("Expired: not ranked") if session.config.has_expired(ctx.bot.clock()) else None
        state = " · ".join(filter(None, (format_title(t, session), expired)))
    elif current_player is None:
        state = t("Anyone's turn")
    elif current_player.user_id == ctx.invoker.user_id:
        state = t("**Your turn**")
    else:
        state = t("{name}'s turn", name=format_player_name(t, current_player))
    location = (
        format_channel_mention(session.channel_ref.channel_id)
        if session.channel_ref.is_guild
        else t("In a DM")
    )
    # Translators: {when} is such as "5 minutes ago".
    last_activity = t("Last move {when}", when=format_relative_time(session.moved_at))
    if not session.moved_by:
        last_activity = t("Begun {when}", when=format_relative_time(session.moved_at))
    link = (
        None if session.is_private else format_link(t("Go to the lake"), build_session_url(session))
    )
    return join_lines(f"**{number}** · {state} · {location}", format_subtext(last_activity, link))
