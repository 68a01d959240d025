"""Sharing a game's result as a short text that reveals nothing about the tile order."""

from dataclasses import replace

from discord import ButtonStyle

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog
from bot.cogs.posting import post_announcement, post_public_message
from bot.interactions import routes
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.router import button
from bot.locales.localizer import Localizer
from bot.locales.markup import format_subtext, join_lines
from bot.messaging.message_spec import Button, split_rows
from bot.presentation.buttons import build_close_button, build_daily_button
from bot.presentation.results import format_streak, get_streak_days
from bot.presentation.titles import format_players, format_shuffle_name, list_unranked_reasons
from gentle_rain.participants import ChannelRef
from gentle_rain.sessions.history import require_player
from gentle_rain.sessions.models import GameSession

TITLE = "A Gentle Rain"
TURN_EMOJI = "💧🌸💐"
"""For a turn with zero, one or several blossoms. Colours are omitted: they would reveal tiles."""
TURNS_PER_LINE = 7


class ShareCog(BaseCog):
    """Handles the Share button, which posts a finished game's result in the channel."""

    @button(routes.SHARE, cooldown="share")
    @auto_defer
    async def preview_share(self, ctx: Context, game_id: int) -> None:
        """Reply ephemerally with a text summary of game `game_id`, and a button that posts it
        publicly.
        """
        t, session = ctx.t, await _get_invoker_session(ctx, game_id)
        text = join_lines(
            t("Post this in the channel, with your name? You can also copy it."),
            *("```", await _format_share_text(ctx, t, session), "```"),
        )
        confirm_button = Button(
            t("Post in this channel"),
            routes.POST_RESULT.build_custom_id(game_id, False),
            ButtonStyle.primary,
        )
        await ctx.send_reply([text, [confirm_button, build_close_button(t)]], temporary=True)

    @button(routes.POST_RESULT, cooldown="share")
    async def post_result(self, ctx: Context, game_id: int, repost: bool) -> None:
        """Post a text summary of finished game `game_id` publicly in the invoker's channel.

        With `repost`, replace the summary that was posted earlier.
        """
        invoker, session = ctx.invoker, await _get_invoker_session(ctx, game_id)

        async def send_result() -> int:
            t = await ctx.get_public_localizer()
            # Use the invoker's current name. A private game may have stored another nickname.
            renamed_players = {
                p.id: replace(p, name=invoker.name)
                for p in session.players.values()
                if p.user_id == invoker.user_id
            }
            renamed_session = replace(session, players={**session.players, **renamed_players})
            text = join_lines(
                await _format_share_text(ctx, t, session),
                format_subtext(format_players(t, renamed_session)),
            )
            return await post_public_message(
                ctx, [text, [_build_play_button(t, session, invoker.channel_ref)]]
            )

        await post_announcement(
            ctx,
            game_id,
            "share",
            send_result,
            again=routes.POST_RESULT.build_custom_id(game_id, True),
            repost=repost,
        )


async def _get_invoker_session(ctx: Context, game_id: int) -> GameSession:
    session, _ = await ctx.bot.history_service.get_finished_session(ctx.invoker, game_id)
    require_player(session, ctx.invoker)
    return session


def _build_play_button(t: Localizer, session: GameSession, channel_ref: ChannelRef) -> Button:
    """Return the button that invites readers of a shared result to play.

    If `session` was a challenge in the same guild or DM as `channel_ref`, the button starts that
    challenge. In every other case it starts today's daily game.
    """
    if (
        session.config.shared_shuffle
        and not session.config.day
        and session.is_in_scope(channel_ref)
    ):
        return Button(
            t("Play this challenge"),
            routes.ALONE.build_custom_id(session.config.shared_shuffle.id),
            ButtonStyle.primary,
        )
    return build_daily_button(t)


async def _format_share_text(ctx: Context, t: Localizer, session: GameSession) -> str:
    """Return the result of `session` as plain text without player names, for pasting anywhere."""
    par = (await ctx.bot.history_service.get_result(session.id)).par
    days = await get_streak_days(ctx.bot, session) if len(session.team) == 1 else 0
    turn_emoji = [TURN_EMOJI[min(len(turn.lilies), 2)] for turn in session.turns]
    stats = (
        [t("Score {score}", score=session.game.score)] if session.config.mode.keeps_score else []
    )
    if par is not None:
        stats.append(t("Par {par}", par=par))
    if len(session.team) > 1:
        stats.append(t.ngettext("{n} player", "{n} players", len(session.team)))
    return join_lines(
        TITLE,
        format_shuffle_name(t, session),
        " · ".join(stats),
        " · ".join(list_unranked_reasons(t, session, session.moved_at)),
        *("".join(row) for row in split_rows(turn_emoji, TURNS_PER_LINE)),
        format_streak(t, days),
    )


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    await bot.add_cog(ShareCog(bot))
