"""`/rain review`: ephemeral pages that show what a game's moves cost and how to improve."""

from functools import partial

import discord
from discord import app_commands

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog
from bot.cogs.review.timelapse import TimelapseCog, send_progress_notice
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.router import button
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import format_heading, format_subtext, join_lines
from bot.locales.names import format_player_name
from bot.messaging.message_spec import Button, ImageAttachment, MessageSpec
from bot.presentation import describe, review_text
from bot.presentation.buttons import build_close_button, build_pagination_buttons
from bot.presentation.results import format_challenge_rank
from bot.presentation.titles import format_shuffle_name, format_title
from bot.runtime.worker import JobCache, Priority
from gentle_rain.game import guide
from gentle_rain.game.review import Review, TurningPoint
from gentle_rain.game.review import review as compute_review
from gentle_rain.game.rules import Game
from gentle_rain.sessions.kinds import GameKind
from gentle_rain.sessions.models import GameSession
from render.picture import draw_lake
from render.review import draw_comparison, draw_review_chart


class ReviewCog(BaseCog):
    """Handles `/rain review`, which analyses the moves of a finished game."""

    def __init__(self, bot: GentleRainBot) -> None:
        super().__init__(bot)
        self._reviews = JobCache[Review](bot.worker, bot.tasks, Priority.REVIEW, max_size=256)
        self._guide_games = JobCache[Game](bot.worker, bot.tasks, Priority.REVIEW, max_size=64)

    @app_commands.command(description=translatable("See what the last game here can teach you"))
    async def review(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.open_review, None)

    @button(routes.REVIEW, cooldown="review")
    async def open_review(self, ctx: Context, game_id: int | None) -> None:
        """Reply with the first page of the analysis of finished game `game_id`.

        If `game_id` is None, use the channel's last finished game that was public or the invoker's.
        """
        history = self.bot.history_service
        await self._send_review_page(
            ctx,
            await history.get_viewable_session(
                ctx.invoker, game_id or await history.get_last_finished_id(ctx.invoker)
            ),
            0,
        )

    @button(routes.REVIEW_PAGE)
    @auto_defer
    async def show_review_page(self, ctx: Context, game_id: int, page: int) -> None:
        """Reply with the zero-based `page` of the analysis of finished game `game_id`.

        If the analysis is not cached and must be computed again, the cooldown of `/rain review`
        applies.
        """
        session = await self.bot.history_service.get_viewable_session(ctx.invoker, game_id)
        is_cached = (session.game.order, session.game.moves) in self._reviews
        ctx.check_cooldown("review page" if is_cached else "review")
        await self._send_review_page(ctx, session, page)

    @button(routes.WATCH_GUIDE, cooldown="replay")
    async def show_guide_game(self, ctx: Context, game_id: int) -> None:
        """Reply with an animation of the bot's AI player playing the tiles of game `game_id`."""
        t = ctx.t
        session = await self.bot.history_service.get_viewable_session(ctx.invoker, game_id)
        await send_progress_notice(ctx)
        order, show_score = session.game.order, session.config.mode.keeps_score
        game = await self._guide_games.run(order, partial(guide.finish, Game.start(order)))
        animation = await self.bot.require_cog(TimelapseCog).render_animation(t, game, session)
        text = join_lines(
            t("The guide plays the same shuffle. It can't see which tile is next."),
            format_subtext(t("Score {score}", score=game.score)) if show_score else None,
        )
        await ctx.send_reply([text, animation, [build_close_button(t)]], new_message=True)
        await ctx.responder.delete_temporary(own=True)

    async def _send_review_page(self, ctx: Context, session: GameSession, page: int) -> None:
        """Reply with one `page` of the analysis of the finished `session`.

        Page 0 is the summary. Each later page explains one notable move.
        """
        t, game = ctx.t, session.game
        if (key := (game.order, game.moves)) not in self._reviews:
            await ctx.send_reply([t("Reviewing the game…")], temporary=True, new_message=True)
        review = await self._reviews.run(key, partial(compute_review, game))
        moments = review_text.list_moments(review)
        page = min(page, len(moments))
        viewer = session.get_player(ctx.invoker.user_id)
        viewer_played = viewer is not None and viewer.id in (
            session.moved_by or (session.config.starter,)
        )
        is_own_game = viewer_played and len(set(session.moved_by)) <= 1
        if page:
            spec = _build_moment_page(
                t, session, review, moments[page - 1], is_own_game=is_own_game
            )
        elif session.config.mode.keeps_score:
            rank_and_par = await _format_rank_and_par(ctx, session)
            spec = [
                *_build_summary(t, game, review, is_own_game=is_own_game),
                join_lines(*rank_and_par),
            ]
        else:
            spec = _build_zen_summary(t, game, review)
        # A private session's title says "Your", so other viewers see only the shuffle's name.
        title = (
            format_title(t, session)
            if viewer_played or not session.is_private
            else format_shuffle_name(t, session)
        )
        pagination_buttons = build_pagination_buttons(
            t, partial(routes.REVIEW_PAGE.build_custom_id, session.id), page, len(moments) + 1
        )
        await ctx.send_reply(
            [
                format_subtext(title),
                *spec,
                [*pagination_buttons, build_close_button(t)],
                [Button(t("Watch the guide"), routes.WATCH_GUIDE.build_custom_id(session.id))],
            ]
        )
        await ctx.responder.delete_temporary(own=True)


async def _format_rank_and_par(ctx: Context, session: GameSession) -> tuple[str | None, str | None]:
    """Return two lines for a game's review: its rank, and its par. Either is None if unavailable.

    Par is the score that the bot's AI player gets with the same tile order.
    """
    bot, t, rank = ctx.bot, ctx.t, None
    if session.config.kind is GameKind.CHALLENGE:
        rank = await format_challenge_rank(bot, t, session)
    elif ranking := await bot.leaderboard_service.get_ranking(session):
        placeholders = {
            "rank": t.format_number(ranking.rank),
            "total": t.format_number(ranking.teams),
        }
        if session.config.day:
            rank = t("**#{rank}** of {total} on this daily lake.", **placeholders)
        elif ranking.team_best == session.game.score:
            rank = t("**#{rank}** of {total} on the leaderboard.", **placeholders)
        else:
            rank = t(
                "The same players' best, {best}, is **#{rank}** of {total} on the leaderboard.",
                best=ranking.team_best,
                **placeholders,
            )
    if (par := await bot.par_calculator.get_game_par(session)) is None:
        return rank, None
    return rank, t("Par is {par}: the bot's guide scored that with this shuffle.", par=par)


def _build_summary(t: Localizer, game: Game, review: Review, *, is_own_game: bool) -> MessageSpec:
    blossoms = [(n, step.blossom) for n, step in enumerate(review.steps, 1) if step.blossom]
    turning_points = [point.index + 1 for point in review.turning_points]
    draw = partial(
        draw_review_chart, review_text.list_expected_scores(review), blossoms, turning_points
    )
    alt_text = review_text.describe_chart(t, review)
    return [
        join_lines(
            format_heading(t("Review")),
            review_text.format_verdict(t, review),
            review_text.format_no_turning_point(t, review),
        ),
        ImageAttachment(draw, alt_text, lambda: alt_text),
        join_lines(
            format_subtext(t("The final score to expect, move by move")),
            review_text.format_breakdown(t, game, review, is_own_game=is_own_game),
        ),
    ]


def _build_zen_summary(t: Localizer, game: Game, review: Review) -> MessageSpec:
    text = review_text.format_no_turning_point(t, review) or t(
        "Here are a few moments from this lake."
    )
    image = ImageAttachment(
        partial(draw_lake, game, show_score=False), describe.describe_lake(t, game)
    )
    return [join_lines(format_heading(t("Review")), text), image]


def _build_moment_page(
    t: Localizer,
    session: GameSession,
    review: Review,
    moment: review_text.Moment,
    *,
    is_own_game: bool,
) -> MessageSpec:
    show_score, position = (
        session.config.mode.keeps_score,
        review_text.replay_before_moment(session.game, moment),
    )
    (left, played_move), (right, other_move) = review_text.get_compared_moves(
        t, moment, is_own_game=is_own_game
    ).items()
    draw = partial(
        draw_comparison,
        position,
        played_move,
        other_move,
        moment.gap,
        is_guide_move=isinstance(moment, TurningPoint),
    )
    alt_text, tip = (
        review_text.describe_moment(t, position, moment, is_own_game=is_own_game),
        review_text.get_new_tip(t, review, moment),
    )
    player_name = (
        format_player_name(t, session.players[session.moved_by[moment.index]])
        if len(set(session.moved_by)) > 1
        else None
    )
    return [
        join_lines(
            format_heading(
                review_text.format_moment_title(
                    t,
                    review,
                    moment,
                    show_score=show_score,
                    is_own_game=is_own_game,
                    player_name=player_name,
                )
            ),
            format_subtext(review_text.format_moment_value(t, moment)) if show_score else None,
        ),
        ImageAttachment(draw, alt_text, lambda: alt_text),
        join_lines(
            format_subtext(t("Left: {left} · Right: {right}", left=left, right=right)),
            review_text.format_explanation(
                t, moment, show_score=show_score, is_own_game=is_own_game
            ),
            f"💡 {tip}" if tip else None,
        ),
    ]
