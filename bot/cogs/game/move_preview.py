"""The ephemeral Look closer and Tiles pages, which preview a move and list unseen tiles.

Neither page counts as a hint: they show only what a player could count, and never compare two
moves. The move preview is also the confirmation prompt for members who confirm their moves.
"""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

import discord
from discord import ButtonStyle, app_commands

from bot.cogs.base import BaseCog
from bot.cogs.game.moves import build_choice_rows, build_place_button, format_move_label
from bot.cogs.game.show import resolve_session
from bot.cogs.game.status import format_blossom_spots, format_suggestions
from bot.cogs.help.pages import GAPS_PAGE
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.router import button
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import format_subtext, join_lines
from bot.locales.names import format_choice_label, format_colours
from bot.messaging.message_spec import Button, ImageAttachment, MessageSpec, PlainMessageSpec
from bot.presentation import describe
from bot.presentation.titles import format_title
from gentle_rain.errors import UserError
from gentle_rain.game.gaps import Gap, get_gaps_by_letter
from gentle_rain.game.move_preview import EndReason, MovePreview, preview_move
from gentle_rain.game.rules import Game, Place
from gentle_rain.game.tiles import Lily
from gentle_rain.sessions.models import (
    Choice,
    Confirmed,
    GameSession,
    SessionRef,
    SpotChoice,
    get_choices,
)
from gentle_rain.sessions.turns import get_turn_owner
from render.move_preview import draw_lettered_gaps, draw_move_preview, draw_unseen_tiles

MAX_LIST_LENGTH = 700
MAX_FALLBACK_LENGTH = 1200
"""Together these fit the 2,000 characters of a plain message."""


class MovePreviewCog(BaseCog):
    """Handles `/rain tiles`, and the Look closer button, which previews possible moves."""

    @app_commands.command(description=translatable("See which tiles are still to come"))
    async def tiles(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.list_tiles)

    @button(routes.CLOSER)
    @auto_defer
    async def show_move_preview(self, ctx: Context, ref: SessionRef) -> None:
        """Reply ephemerally with the board of game `ref`, and a preview button for each move."""
        await self.preview_choice(ctx, ref, None, False)

    @button(routes.TRY, cooldown="closer")
    @auto_defer
    async def preview_choice(
        self, ctx: Context, ref: SessionRef, choice: Choice | None, in_words: bool
    ) -> None:
        """Reply ephemerally with what the move `choice` would do, without playing it.

        If `choice` is None, or the game has changed since the revision in `ref`, show the board
        with no move selected. `in_words` adds a text description of the image.
        """
        t, session = ctx.t, await self.bot.session_service.get_open_session(ctx.invoker, ref)
        if choice and session.ref == ref and choice in get_choices(session.game):
            spec = _build_preview_page(ctx, session, choice, in_words=in_words)
        else:
            # A stale `choice` is not previewed, because its number may now name another spot.
            stale_notice = t("The lake has moved on.") if choice else ""
            spec = PlainMessageSpec(
                [stale_notice, *build_overview_page(t, session, in_words=in_words)]
            )
        await ctx.show_page(session, spec)

    @button(routes.LEAVE_PAGE)
    @auto_defer
    async def leave_page(self, ctx: Context, ref: SessionRef, for_help: bool) -> None:
        """Replace the clicked ephemeral reply with a help page if `for_help`, or else delete it.

        Then update the message of game `ref`, if that message is out of date.
        """
        if for_help:
            await self.bot.router.call_handler(ctx, routes.HELP, GAPS_PAGE)
        else:
            await ctx.responder.dismiss_original()
        with suppress(UserError):  # the game may be over
            await ctx.sync_message(
                await self.bot.session_service.get_open_session(ctx.invoker, ref)
            )

    @auto_defer
    async def list_tiles(self, ctx: Context) -> None:
        """Handle `/rain tiles`: find the invoker's game, and reply with its undrawn tiles."""
        await self.show_tiles(ctx, await resolve_session(ctx, routes.TILES.build_custom_id))

    @button(routes.TILES, cooldown="tiles")
    @auto_defer
    async def show_tiles(self, ctx: Context, ref: SessionRef | None) -> None:
        """Reply ephemerally with the undrawn tiles of game `ref`, without revealing their order."""
        session = await self.bot.session_service.get_open_session(ctx.invoker, ref)
        await ctx.show_page(
            session, [*_build_tiles_page(ctx.t, session), [_build_close_button(ctx.t, session)]]
        )


def _build_close_button(t: Localizer, session: GameSession) -> Button:
    return Button(t("Close"), routes.LEAVE_PAGE.build_custom_id(session.ref, False))


def build_overview_page(t: Localizer, session: GameSession, *, in_words: bool) -> MessageSpec:
    """Build the first move preview message: the board, and a preview button for each legal move.

    The image marks gaps (empty cells that would complete a square) with letters. `in_words` adds a
    text description of the board.
    """
    game, truncation_notice = session.game, t("Describe lists the rest.")

    def describe_within(limit: int) -> str:
        position = describe.describe_position(t, game, limit)
        return describe.truncate_lines(
            join_lines(position, describe.describe_all_gaps(t, game)), limit
        )

    text = describe.truncate_lines(_format_gaps(t, game), MAX_LIST_LENGTH, truncation_notice)
    if in_words:
        text = join_lines(text, describe_within(MAX_FALLBACK_LENGTH))
    fallback_text = None if in_words else partial(describe_within, MAX_FALLBACK_LENGTH)
    return PlainMessageSpec(
        [
            join_lines(text, format_suggestions(t, session)),
            ImageAttachment(
                partial(draw_lettered_gaps, game),
                describe_within(describe.MAX_ALT_TEXT_LENGTH),
                fallback_text,
            ),
            *_build_preview_rows(t, session, None, in_words=in_words),
            [
                Button(t("Help"), routes.LEAVE_PAGE.build_custom_id(session.ref, True)),
                _build_close_button(t, session),
            ],
        ]
    )


def _build_preview_page(
    ctx: Context, session: GameSession, choice: Choice, *, in_words: bool
) -> MessageSpec:
    t, game = ctx.t, session.game
    preview = preview_move(game, get_choices(game)[choice])
    move_description = describe.describe_move(t, game, preview.move)
    description = describe.truncate_lines(
        join_lines(move_description, describe.describe_gaps(t, preview.gaps)),
        describe.MAX_ALT_TEXT_LENGTH,
    )
    draw = partial(
        draw_move_preview, preview, choice.number if isinstance(choice, SpotChoice) else None
    )
    actions = _build_actions(ctx, session, choice, in_words=in_words)
    back_button = Button(t("Whole lake"), routes.TRY.build_custom_id(session.ref, None, in_words))
    return PlainMessageSpec(
        [
            _format_preview(t, choice, preview, in_words=in_words),
            join_lines(
                format_subtext(move_description) if in_words else None,
                format_suggestions(t, session),
            ),
            ImageAttachment(draw, description, None if in_words else lambda: description),
            *_build_preview_rows(t, session, choice, in_words=in_words),
            [*actions, back_button, _build_close_button(t, session)],
        ]
    )


def _build_preview_rows(
    t: Localizer, session: GameSession, selected: Choice | None, *, in_words: bool
) -> MessageSpec:
    """Build rows of buttons, one to preview each legal move in `session`.

    Only the button of the `selected` move is coloured. The others are grey, so that users don't
    mistake them for buttons that play a move.
    """
    return build_choice_rows(
        t,
        session,
        lambda choice: routes.TRY.build_custom_id(session.ref, choice, in_words),
        lambda choice: ButtonStyle.primary if choice == selected else ButtonStyle.secondary,
    )


def _build_actions(
    ctx: Context, session: GameSession, choice: Choice, *, in_words: bool
) -> list[Button]:
    """Return a list with the one action button for the invoker's preview of the move `choice`.

    The button plays `choice`, suggests it if the turn is another player's, or joins `session` if
    the invoker must join first. The list is empty if they must join but the game is full.
    """
    t, owner = ctx.t, get_turn_owner(session, ctx.bot.clock())
    is_off_turn = owner is not None and owner.user_id != ctx.invoker.user_id
    if (session.requires_seat or is_off_turn) and not session.is_seated(ctx.invoker.user_id):
        join_id = routes.JOIN.build_custom_id(session.ref)
        return [Button(t("Join"), join_id, ButtonStyle.primary)] if session.has_free_seat else []
    if is_off_turn:
        point_id = routes.POINT.build_custom_id(session.ref, choice)
        return [Button(t("Point here"), point_id, ButtonStyle.primary)]
    label = t("Place here") if isinstance(choice, SpotChoice) else format_move_label(t, choice)
    return [build_place_button(label, session, choice, Confirmed.PREVIEW, in_words)]


def build_move_confirmation(ctx: Context, session: GameSession, choice: Choice) -> MessageSpec:
    """Build the ephemeral prompt that previews the move `choice`, with a button that plays it.

    It is sent to users who have turned on the `confirm` preference.
    """
    in_words = ctx.is_command or ctx.on_page  # a page here is the session picker
    title = format_subtext(format_title(ctx.t, session))
    return PlainMessageSpec([title, *_build_preview_page(ctx, session, choice, in_words=in_words)])


def format_choice_name(t: Localizer, choice: Choice) -> str:
    if isinstance(choice, SpotChoice):
        return t("Spot {number}", number=choice.number)
    return format_choice_label(t, choice)


def _format_gaps(t: Localizer, game: Game) -> str:
    """Format the instructions, and the spots and gaps that could open a blossom.

    A gap is an empty cell where a tile would complete a square of four tiles. If the current tile
    can be placed in a gap, its line includes that position's number from the image.
    """
    spots = {spot.cell: spot.number for spot in game.spots}
    gap_lines = [
        _format_gap(t, _format_gap_name(t, letter, spot=spots.get(gap.cell)), gap)
        for letter, gap in get_gaps_by_letter(game).items()
        if gap.promising
    ]
    return join_lines(
        t("Tap a colour to try it. Nothing is opened yet.")
        if game.due
        else t("Tap a number to try the tile there. Nothing is placed yet."),
        format_subtext(format_blossom_spots(t, game)),
        format_subtext(t("Gaps where a later tile could open a blossom:")) if gap_lines else None,
        *map(format_subtext, gap_lines),
    )


def _format_preview(t: Localizer, choice: Choice, preview: MovePreview, *, in_words: bool) -> str:
    """Return text that says what the move `choice` would do, as computed in `preview`.

    With `in_words`, the text also gives the location and required colours of each gap (an empty
    cell that would complete a square), for users who can't see the image.
    """
    title = " · ".join(
        filter(None, (f"**{format_choice_name(t, choice)}**", _format_immediate_effect(t, preview)))
    )
    if preview.wastes_hole:
        title = join_lines(title, t("That leaves no colour for another hole."))
    if preview.end_reason:
        return join_lines(title, _format_ending(t, preview.end_reason))
    if in_words:
        gap_lines = describe.describe_gaps(t, preview.gaps)
    else:
        names = [
            _format_gap_name(t, letter, new=letter in preview.new_gap_letters)
            for letter in preview.gaps
        ]
        gap_lines = join_lines(
            *map(partial(_format_gap, t), names, preview.gaps.values(), strict=True)
        )
    unchanged = (
        t("It makes no gap.") if isinstance(preview.move, Place) else t("It changes no gap.")
    )
    count = t("{count} of {all}", count=preview.opener_count, all=preview.unseen_count)
    return join_lines(
        title,
        describe.truncate_lines(gap_lines, MAX_LIST_LENGTH) or unchanged,
        t("Tiles to come that would then open a blossom: **{count}**", count=count),
        format_subtext(
            t("That includes tiles for the lake's other gaps")
            if preview.has_other_promising_gaps
            else None,
            t("It may be fewer, depending on the colour chosen")
            if preview.due and preview.opener_count
            else None,
        ),
    )


def _format_immediate_effect(t: Localizer, preview: MovePreview) -> str | None:
    if preview.barren:
        return t("It closes a square, but its colours are open already.")
    offered_lilies = [
        lily
        for lily in Lily
        if any(lily in preview.lake.get_offered_lilies(hole) for hole in preview.due)
    ]
    parts = (
        t("Opens: {opens}.", opens=t.join_and(format_colours(t, preview.opened)))
        if preview.opened
        else None,
        _format_possible_colours(t, offered_lilies) if offered_lilies else None,
    )
    return " ".join(["✨", *filter(None, parts)]) if any(parts) else None


def _format_gap_name(
    t: Localizer, letter: str, *, new: bool = False, spot: int | None = None
) -> str:
    if spot:
        return t("Gap {letter}, at spot {number}", letter=letter, number=spot)
    return t("New gap {letter}", letter=letter) if new else t("Gap {letter}", letter=letter)


def _format_gap(t: Localizer, name: str, gap: Gap) -> str:
    if gap.dead:
        return f"**{name}** · " + t("After this move, no tile would fit it.")
    fit = t.ngettext("{n} later tile fits.", "{n} later tiles fit.", len(gap.fitting_tiles))
    opens = (
        _format_possible_colours(t, gap.openable_lilies)
        if gap.openable_lilies
        else t("It would open nothing.")
    )
    if gap.openable_lilies and gap.square_count > 1:
        squares = t.ngettext("It closes {n} square.", "It closes {n} squares.", gap.square_count)
        opens = f"{squares} {opens}"
    return f"**{name}** · {fit} {opens}"


def _format_possible_colours(t: Localizer, lilies: Collection[Lily]) -> str:
    return t("Could open: {colours}.", colours=t.join_or(format_colours(t, lilies)))


def _format_ending(t: Localizer, end_reason: EndReason) -> str:
    return {
        EndReason.ALL_OPEN: t("With this, all eight blossoms can open. That ends the game."),
        EndReason.NO_TILE_LEFT: t("No tile is left after this, so it ends the game."),
        EndReason.NO_TILE_FITS: t("No tile to come would fit anywhere, so this ends the game."),
    }[end_reason]


def _build_tiles_page(t: Localizer, session: GameSession) -> MessageSpec:
    unseen, title = session.game.unseen, format_subtext(format_title(t, session))
    if not unseen:
        return [join_lines(title, t("The pile is empty: every tile has been seen."))]
    count = t.ngettext(
        "{n} tile is still to come.",
        "{n} tiles are still to come. This is not the pile's order.",
        len(unseen),
    )
    description = describe.describe_tiles(t, unseen)
    alt_text = describe.truncate_lines(description, describe.MAX_ALT_TEXT_LENGTH)
    return [
        join_lines(title, count),
        ImageAttachment(partial(draw_unseen_tiles, unseen), alt_text, lambda: description),
    ]
