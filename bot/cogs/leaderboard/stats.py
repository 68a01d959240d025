"""`/rain stats`: a member's games, and a manager's Strike all."""

import asyncio
from datetime import timedelta
from functools import partial

import discord
from discord import ButtonStyle, app_commands

from bot.cogs.base import BaseCog, scheduled_job
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.router import button
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import format_heading, format_subtext, join_lines
from bot.locales.names import escape_name, format_player_name, format_subject
from bot.messaging.message_spec import Button, ImageAttachment, MessageSpec
from gentle_rain.leaderboard.stats import Stats
from gentle_rain.members import lookup_player_id
from gentle_rain.participants import Permission
from render.chart import draw_scores

PARS_PER_STATS = 5
PAR_TIMEOUT_SECONDS = 2


class StatsCog(BaseCog):
    """Handles `/rain stats`, and the button that removes all of a player's games from the
    leaderboards.
    """

    @app_commands.command(description=translatable("See your games, or another member's"))
    @app_commands.describe(member=translatable("Whose stats (yours by default)"))
    async def stats(
        self, interaction: discord.Interaction, member: discord.User | None = None
    ) -> None:
        await dispatch_command(interaction, self.open_stats, member)

    @auto_defer
    async def open_stats(self, ctx: Context, member: discord.User | None) -> None:
        """Reply with the stats of `member`, or of the invoker if `member` is None."""
        ctx.check_cooldown("stats")
        invoker, database = ctx.invoker, self.bot.database
        player_id = await lookup_player_id(
            database, invoker.channel_ref, invoker.user_id, invoker.name
        )
        other_user = member if member and member.id != invoker.user_id else None
        if other_user:
            # Discord gives no nickname for a member who has left, so their stored name is kept.
            nickname = other_user.display_name if isinstance(other_user, discord.Member) else None
            player_id = await lookup_player_id(
                database, invoker.channel_ref, other_user.id, nickname
            )
        if player_id:
            await _send_stats(ctx, player_id)
        else:
            await ctx.send_reply(
                [
                    _format_no_games(
                        ctx.t, escape_name(ctx.t, other_user.display_name) if other_user else None
                    )
                ]
            )

    @button(routes.STATS, cooldown="stats")
    @auto_defer
    async def show_player_stats(self, ctx: Context, player_id: int) -> None:
        """Reply with the stats of `player_id`, who may have left the guild."""
        await _send_stats(ctx, player_id)

    @button(routes.STRIKE_ALL, cooldown="leaderboard")
    async def strike_all_games(self, ctx: Context, player_id: int, struck: bool) -> None:
        """Remove all games of `player_id` from the leaderboards, or restore them if `struck` is
        false.

        If that takes more than one batch, first reply with a page that says so.
        """
        service = self.bot.strike_service
        if await service.strike_all_games(ctx.invoker, player_id, struck=struck):
            await _send_stats(ctx, player_id)
            await service.complete_request(player_id)
        await _send_stats(ctx, player_id)

    @scheduled_job(every=timedelta(minutes=1))
    async def resume_strike_requests(self) -> None:
        """Complete each Strike all, or undo, that a restart or an error interrupted."""
        await self.bot.strike_service.complete_all_requests()


async def _send_stats(ctx: Context, player_id: int) -> None:
    """Reply with the statistics of the player `player_id`.

    First wait up to `PAR_TIMEOUT_SECONDS` to compute par for any of their games that lack it. Par
    is the score that the bot's AI player gets with the same tile order.
    """
    bot, t = ctx.bot, ctx.t
    if games_without_par := await bot.history_service.list_games_without_par(
        PARS_PER_STATS, player_id
    ):
        await asyncio.wait(
            [bot.tasks.spawn_task(bot.par_calculator.store_pars(games_without_par))],
            timeout=PAR_TIMEOUT_SECONDS,
        )
    stats = await bot.stats_service.get_stats(ctx.invoker, player_id)
    if not (stats.games or stats.struck):
        is_invoker = stats.player.user_id == ctx.invoker.user_id
        await ctx.send_reply(
            [
                join_lines(
                    _format_no_games(t, None if is_invoker else format_subject(t, stats.player)),
                    _format_streak(t, stats),
                )
            ]
        )
        return
    strike_controls = (
        _build_strike_controls(t, stats) if ctx.invoker.has_permission(Permission.MANAGE) else []
    )
    page = (
        [_format_stats(t, stats), *_build_chart(t, stats)]
        if stats.pending_strike is None
        else [_format_pending_strike(t, stats)]
    )
    await ctx.send_reply([*page, *strike_controls])


def _format_no_games(t: Localizer, other_name: str | None) -> str:
    if other_name:
        return t("{name} hasn't finished a lake here yet.", name=other_name)
    return t("You haven't finished a lake here yet. `/rain start` begins one.")


def _format_title(t: Localizer, stats: Stats) -> str:
    return format_heading(t("{name} at the lake", name=format_subject(t, stats.player)))


def _format_pending_strike(t: Localizer, stats: Stats) -> str:
    """Return the text that replaces `stats` while a Strike all or its undo is changing them."""
    return join_lines(
        _format_title(t, stats),
        t("This member's games are being struck…")
        if stats.pending_strike
        else t("This member's games are being restored…"),
    )


def _format_stats(t: Localizer, stats: Stats) -> str:
    title = _format_title(t, stats)
    struck = None
    if stats.struck:
        struck = t.ngettext(
            "A manager struck {n} game, so it is not counted.",
            "A manager struck {n} games, so they are not counted.",
            stats.struck,
        )
    if not stats.games:
        return join_lines(title, struck, _format_streak(t, stats))
    return join_lines(
        title,
        t.ngettext(
            "**{n} game**, {ranked} ranked",
            "**{n} games**, {ranked} ranked",
            stats.games,
            ranked=t.format_number(stats.ranked),
        ),
        *_format_scores(t, stats),
        _format_streak(t, stats),
        _format_companion(t, stats),
        t("Tiles placed: **{tiles}**", tiles=t.format_number(stats.tiles)),
        t("Blossoms opened: **{blossoms}**", blossoms=t.format_number(stats.blossoms)),
        format_subtext(struck),
    )


def _format_scores(t: Localizer, stats: Stats) -> list[str]:
    """Return the lines of `/rain stats` that give a player's best and average scores."""
    parts = []
    if stats.best is not None:
        parts.append(t("Best on the leaderboard: **{score}**", score=stats.best))
    if stats.best_daily is not None:
        parts.append(t("Best daily lake: **{score}**", score=stats.best_daily))
    if stats.ranked:
        mean, share = (
            t.format_number(stats.mean, 1),
            t.format_percent(stats.all_bloomed / stats.ranked),
        )
        # Translators: {share} is a percentage of games.
        mean_and_share = t("Average **{mean}** · full bloom in **{share}**", mean=mean, share=share)
        parts.append(mean_and_share if stats.all_bloomed else t("Average **{mean}**", mean=mean))
    if stats.par_games:
        parts.append(
            t("Average par **{mean}**", mean=t.format_number(stats.par_total / stats.par_games, 1))
        )
    if stats.progress:
        first, last = (t.format_number(mean, 1) for mean in stats.progress)
        parts.append(
            t(
                "Average of the first ten games: **{first}**, and of the last ten: **{last}**",
                first=first,
                last=last,
            )
        )
    return parts


def _format_streak(t: Localizer, stats: Stats) -> str:
    current_days, max_days = stats.streak.current, stats.streak.longest
    return join_lines(
        t.ngettext("Streak: **{n} day**", "Streak: **{n} days**", current_days)
        if current_days
        else None,
        t.ngettext("Longest streak: **{n} day**", "Longest streak: **{n} days**", max_days)
        if max_days
        else None,
    )


def _format_companion(t: Localizer, stats: Stats) -> str | None:
    if stats.companion is None:
        return None
    companion = format_player_name(t, stats.companion)
    return t.ngettext(
        "Most often with **{name}** ({n} game)",
        "Most often with **{name}** ({n} games)",
        stats.companion_games,
        name=companion,
    )


def _build_chart(t: Localizer, stats: Stats) -> MessageSpec:
    if not stats.ranked:
        return []
    chart_text = "; ".join(
        f"{score}: {t.format_number(n)}" for score, n in enumerate(stats.scores) if n
    )
    caption = t("Ranked games at each score:")
    return [
        caption,
        ImageAttachment(
            partial(draw_scores, stats.scores), f"{caption} {chart_text}", lambda: chart_text
        ),
    ]


def _build_strike_controls(t: Localizer, stats: Stats) -> MessageSpec:
    player_id, note, buttons = stats.player.id, None, []
    if stats.strikable and stats.pending_strike is not True:
        note = t(
            "Strike all takes this member's games off every leaderboard, "
            "including those with others. You can undo it."
        )
        # Translators: to strike a game is to cross it off the leaderboard.
        buttons.append(
            Button(
                t("Strike all"),
                routes.STRIKE_ALL.build_custom_id(player_id, True),
                ButtonStyle.danger,
            )
        )
    if stats.struck_together and stats.pending_strike is not False:
        buttons.append(
            Button(
                t("Undo Strike all"),
                routes.STRIKE_ALL.build_custom_id(player_id, False),
                ButtonStyle.primary,
            )
        )
    return [format_subtext(note), buttons]
