"""`/rain daily`: starting, resuming and showing the result of the private daily game."""

from datetime import timedelta

import discord
from discord import ButtonStyle, app_commands

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog
from bot.cogs.game.start import start_and_show_game
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.router import button
from bot.locales.localizer import translatable
from bot.locales.markup import (
    build_session_url,
    format_heading,
    format_relative_time,
    format_subtext,
    join_lines,
)
from bot.messaging.message_spec import Button, MessageSpec
from bot.messaging.plan import Update
from bot.presentation.buttons import build_add_result_button
from bot.presentation.results import format_streak, get_streak_days
from bot.presentation.titles import (
    format_score,
    format_shuffle_name,
    format_title,
    list_unranked_reasons,
)
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.sessions.kinds import DAILY_OPTIONS, StartRequest
from gentle_rain.sessions.models import GameSession, SessionStatus


class DailyCog(BaseCog):
    """Handles `/rain daily` and its buttons.

    A daily is the game that has the same tile order for all users on one date.
    """

    @app_commands.command(description=translatable("Play today's lake in private"))
    async def daily(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.open_daily)

    @button(routes.DAILY)
    async def open_daily(self, ctx: Context) -> None:
        """Start or show the invoker's daily game for today.

        If their game from yesterday is unfinished and can still be ranked, raise a `UserError`
        whose reply lets them choose between the two games.
        """
        t, now = ctx.t, self.bot.clock()
        for session in await self.bot.session_finder.list_open_sessions(ctx.invoker):
            if (
                session.is_private
                and session.moved_by
                and session.can_rank(now)
                and session.config.is_day_over(now)
            ):
                text = join_lines(
                    format_heading(format_title(t, session)),
                    t("This is yesterday's lake, and you can still finish it."),
                )
                continue_button = Button(
                    t("Continue"), routes.SHOW.build_custom_id(session.id), ButtonStyle.primary
                )
                raise UserError(
                    ErrorCode.YESTERDAY,
                    reply=[
                        text,
                        [
                            continue_button,
                            Button(t("Play today's lake"), routes.TODAY.build_custom_id()),
                        ],
                    ],
                )
        await self.start_todays_daily(ctx)

    @button(routes.TODAY, cooldown="daily")
    async def start_todays_daily(self, ctx: Context) -> None:
        """Start today's daily game, which each user may play only once for a rank.

        If the invoker has already finished it privately in this guild or DM, show their result
        again. If they have played it in any other way, raise `UserError`.
        """
        session = await self.bot.daily_service.get_todays_attempt(ctx.invoker)
        if session is None:
            await start_and_show_game(ctx, StartRequest(DAILY_OPTIONS))
        elif (
            session.is_private
            and session.status is SessionStatus.FINISHED
            and session.is_in_scope(ctx.invoker.channel_ref)
        ):
            await ctx.show_session(session, Update.SHOW)
        else:
            raise UserError(ErrorCode.PLAYED_TODAY, session)

    @button(routes.ADD_DAILY, cooldown="daily")
    async def add_daily_result(self, ctx: Context, game_id: int) -> None:
        """Add the score of daily game `game_id` to the leaderboard of the invoker's guild or DM."""
        await ctx.show_session(
            await self.bot.daily_service.add_result(ctx.invoker, game_id), Update.SHOW
        )


async def build_already_played_message(
    ctx: Context, session: GameSession, share: Button
) -> MessageSpec:
    """Return the reply that tells the invoker that they have already played today's daily game.

    `session` is the game that they played. The reply has a Practise button. If the game is
    finished, the reply also has its score and, where sharing is allowed, the `share` button.
    """
    bot, t, channel_ref = ctx.bot, ctx.t, ctx.invoker.channel_ref
    settings = await bot.settings_service.get_settings(channel_ref.scope_id)
    tomorrow = settings.get_day_start(settings.get_local_date(bot.clock()) + timedelta(days=1))
    heading = format_heading(format_shuffle_name(t, session) or "")
    next_daily_text = format_subtext(
        t("The next lake comes {when}", when=format_relative_time(tomorrow))
    )
    buttons = [Button(t("Practise"), routes.START.build_custom_id(DAILY_OPTIONS))]
    if not session.is_private:
        buttons.append(Button(t("See the lake"), build_session_url(session)))
    if session.status is not SessionStatus.FINISHED:
        text = t("You have used today's attempt. You can still practise.")
        return [join_lines(heading, text, next_daily_text), buttons]
    if session.is_private or session.is_in_scope(channel_ref):
        buttons.insert(0, share)
    text = join_lines(
        heading,
        format_score(t, session),
        format_streak(t, await get_streak_days(bot, session, ctx.invoker.user_id)),
        format_subtext(*list_unranked_reasons(t, session, session.moved_at)),
        None if session.is_in_scope(channel_ref) else t("You played it in another place."),
        next_daily_text,
    )
    return [
        text,
        [build_add_result_button(t, session)]
        if await bot.daily_service.can_add_result(session, channel_ref)
        else [],
        buttons,
    ]


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    await bot.add_cog(DailyCog(bot))
