"""Hints: the guide's recommended move, compared with the second-best move."""

from functools import partial

import discord
from discord import ButtonStyle, app_commands

from bot.cogs.base import BaseCog
from bot.cogs.game import move_preview
from bot.cogs.game.moves import build_place_button, format_move_label
from bot.cogs.game.show import resolve_session
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.router import button
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import format_subtext, join_lines
from bot.messaging.message_spec import Button, MessageSpec
from bot.presentation import describe
from bot.presentation.buttons import build_cancel_button
from bot.presentation.picture import build_lake_image
from bot.presentation.review_text import describe_marked_gap, format_figures, format_reason
from bot.presentation.titles import format_title
from bot.runtime.worker import Priority
from gentle_rain.game import guide
from gentle_rain.game.hint import Conflict, ConflictKind, Hint, build_hint
from gentle_rain.game.rules import Game, Move
from gentle_rain.sessions.models import Confirmed, GameSession, SessionRef, get_move_choice


class HintsCog(BaseCog):
    """`/rain hint` and the Hint button."""

    @app_commands.command(description=translatable("Ask the guide what it would do"))
    async def hint(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.request_hint)

    async def request_hint(self, ctx: Context) -> None:
        """Handle `/rain hint`: find the game that the invoker means, and offer a hint for it."""
        await self.offer_hint(ctx, await resolve_session(ctx, routes.HINT.build_custom_id))

    @button(routes.HINT, cooldown="hint")
    async def offer_hint(self, ctx: Context, ref: SessionRef | None) -> None:
        """Send a hint for game `ref`.

        If taking a hint would make the game unranked, ask the invoker to confirm instead.
        """
        await _send_hint(ctx, ref)

    @button(routes.TAKE_HINT, cooldown="hint")
    async def take_hint(self, ctx: Context, ref: SessionRef) -> None:
        """Send a hint after the invoker has confirmed that the game becomes unranked."""
        await _send_hint(ctx, ref, confirmed=True)


async def _send_hint(ctx: Context, ref: SessionRef | None, *, confirmed: bool = False) -> None:
    service = ctx.bot.session_service
    # Validate first, so that a rejected request never reaches the worker. Store the hint last, so
    # that the game stays ranked if the worker crashes.
    checked_session = await service.take_hint(ctx.invoker, ref, confirmed=confirmed, dry_run=True)
    hint = await ctx.bot.worker.run(
        Priority.HINT, partial(build_hint, guide.View.of(checked_session.game))
    )
    session = await service.take_hint(ctx.invoker, checked_session.ref, confirmed=confirmed)
    spec = _build_hint_page(ctx, session, hint)
    if session.hinted and not checked_session.hinted:
        await ctx.show_session(session, reply=spec)
    else:
        await ctx.show_page(session, spec)


def _build_hint_page(ctx: Context, session: GameSession, hint: Hint) -> MessageSpec:
    t, choice = ctx.t, get_move_choice(session.game, hint.advice.move)
    return [
        join_lines(
            format_subtext(format_title(t, session)) if ctx.is_command else None,
            format_hint(t, session.game, hint),
        ),
        build_lake_image(t, session, hint.advice.move, hint.gap),
        # Include the move's button, because on a phone the hint pushes the game message's buttons
        # off the screen.
        [
            build_place_button(format_move_label(t, choice), session, choice, Confirmed.PREVIEW),
            build_cancel_button(t),
        ],
    ]


def format_hint(t: Localizer, game: Game, hint: Hint) -> str:
    """Return text that gives the move that `hint` recommends in `game`, and the reasons for it.

    If the move preview ranks the moves differently, the text also explains the difference.
    """

    def format_name(move: Move) -> str:
        return move_preview.format_choice_name(t, get_move_choice(game, move))

    advice, support, conflict = hint.advice, hint.support, hint.conflict
    best, runner_up = format_name(advice.move), format_name(advice.runner_up or advice.move)
    lines: list[str | None] = [
        t("The guide would choose: **{move}** (next best: {other})", move=best, other=runner_up)
        if advice.runner_up
        else t("The guide would choose: **{move}**", move=best)
    ]
    # `OnBalance` has no count to show, so a supporting count replaces its sentence.
    if not (support and isinstance(advice.reason, guide.OnBalance)):
        lines.append(format_reason(t, advice.reason, best, runner_up))
        lines.append(format_figures(t, advice.reason, best, runner_up))
    if support:
        other = format_name(support.alternative)
        if support.alternative != advice.runner_up:
            lines.append(t("Compared with **{other}**:", other=other))
        lines.append(format_reason(t, support.reason, best, other))
        lines.append(format_figures(t, support.reason, best, other))
    if conflict:
        lines.append(_format_conflict(t, conflict, best, format_name(conflict.alternative)))
    if not support and isinstance(advice.reason, guide.OnBalance | guide.Equal):
        lines.append(f"💡 {_get_general_tip(t, game)}")
    return join_lines(
        *lines,
        format_subtext(f"{best}: {describe.describe_move(t, game, advice.move)}"),
        format_subtext(describe_marked_gap(t, (support or advice).reason, hint.gap)),
    )


def _format_conflict(t: Localizer, conflict: Conflict, move: str, other: str) -> str:
    """Return why the AI player and the move preview rank `move` and `other` differently.

    `move` and `other` are display names. `conflict` holds the kind of disagreement, and each move's
    count of undrawn tiles that would open a blossom next.
    """
    fields = {
        "move": move,
        "other": other,
        "count": conflict.opener_count,
        "other_count": conflict.other_opener_count,
    }
    match conflict.kind:
        case ConflictKind.FEWER_BLOSSOMS:
            return t(
                "**{other}** opens more blossoms now, but **{move}** leaves a lake that the guide "
                "expects to end better.",
                **fields,
            )
        case ConflictKind.BLOSSOMS_NOT_COUNTED:
            return t(
                "Look closer counts {count} for **{move}** and {other_count} for **{other}**, "
                "but that leaves out this turn's blossoms.",
                **fields,
            )
        case ConflictKind.LATER_TURNS_NOT_COUNTED:
            return t(
                "Look closer counts {count} for **{move}** and {other_count} for **{other}**, "
                "but that is for the next tile alone, and the guide plans for the whole game.",
                **fields,
            )


def _get_general_tip(t: Localizer, game: Game) -> str:
    if game.due:
        return t("Open a colour that the lake's other gaps can't open.")
    return t("Build L shapes beside colours not yet open.")


def build_hint_confirmation(ctx: Context, session: GameSession) -> MessageSpec:
    """Build the prompt that warns that a hint makes `session` unranked."""
    t = ctx.t
    if session.is_attempt(ctx.bot.clock()):
        warning = t("With a hint, your one attempt at this shuffle gets no rank.")
    else:
        warning = t("With a hint, this game can't go on the leaderboard.")
    title = format_subtext(format_title(t, session)) if ctx.is_command else None
    confirm_button = Button(
        t("Take the hint"), routes.TAKE_HINT.build_custom_id(session.ref), ButtonStyle.primary
    )
    return [
        join_lines(title, warning, format_subtext(t("**Look closer** is always free."))),
        [confirm_button, build_cancel_button(t)],
    ]
