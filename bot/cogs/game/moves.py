"""Playing, suggesting and undoing moves, the move buttons, and the Describe page."""

from collections.abc import Callable
from functools import partial

import discord
from discord import ButtonStyle, SelectOption, app_commands

from bot.cogs.base import BaseCog
from bot.cogs.game import status
from bot.cogs.game.show import resolve_session
from bot.cogs.game.status import BLOSSOM_SPOT_EMOJI
from bot.cogs.game.typed_moves import SUGGESTED_MOVE, Keyword, list_move_completions, parse_move
from bot.interactions import routes
from bot.interactions.commands import dispatch_autocomplete, dispatch_command
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.router import button
from bot.locales.catalogues import ENGLISH, get_localizer
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import format_subtext, join_lines
from bot.locales.names import format_choice_label, format_player_name, format_subject
from bot.messaging.message_spec import (
    MAX_ROW_BUTTONS,
    MAX_SELECT_OPTIONS,
    Button,
    MessageSpec,
    build_select,
    split_rows,
)
from bot.messaging.plan import Update
from bot.presentation import describe
from bot.presentation.buttons import build_close_button, build_pagination_buttons
from bot.presentation.titles import format_headline, format_title
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.game.buds import find_bud_spots
from gentle_rain.game.rules import Bloom
from gentle_rain.sessions.models import (
    Choice,
    Confirmed,
    GameSession,
    SessionRef,
    SpotChoice,
    get_choices,
    get_move_choice,
)
from gentle_rain.sessions.turns import get_turn_owner, is_repeat

BUD_SPOT_EMOJI = "🌱"
MAX_MOVE_ROWS = 4
"""A plain message holds five rows, and its other buttons take one."""


class MovesCog(BaseCog):
    """`/rain play`, and the buttons that play, suggest, undo and describe moves."""

    @app_commands.command(description=translatable("Type a move, or read the lake in words"))
    @app_commands.describe(move=translatable("A spot's number, a blossom's colour, or undo"))
    async def play(
        self, interaction: discord.Interaction, move: app_commands.Range[str, 1, 100] = ""
    ) -> None:
        await dispatch_command(interaction, self.play_typed_move, move)

    @play.autocomplete("move")
    async def autocomplete_move(
        self, interaction: discord.Interaction, typed: str
    ) -> list[app_commands.Choice[str]]:
        return await dispatch_autocomplete(interaction, list_move_completions, typed)

    @button(routes.PLAY, open_channel=True)
    @auto_defer
    async def play_move(self, ctx: Context, ref: SessionRef, choice: Choice) -> None:
        """Handle a move button on the game's message: play the move `choice`.

        If it is a teammate's turn, save the move as a suggestion instead. `ref` holds the game id
        and the revision (state version) that the click or command refers to.
        """
        if session := await _play_or_suggest(ctx, ref, choice, Confirmed.NOTHING, in_words=False):
            # An old copy of a private game message counts as a page, and a move deletes the page.
            # That copy may be the member's only one, so repost the game message.
            update = Update.SHOW if session.is_private and ctx.on_page else Update.CHANGE
            await ctx.show_session(session, update)

    @button(routes.PLACE, open_channel=True)
    @auto_defer
    async def play_move_from_page(
        self,
        ctx: Context,
        ref: SessionRef | None,
        choice: Choice | None,
        confirmed: Confirmed,
        in_words: bool,
    ) -> None:
        """Play the move `choice`, which the invoker typed or clicked on an ephemeral message.

        If it is a teammate's turn, save the move as a suggestion instead. `confirmed` says which
        prompt the invoker has already accepted, if any. With `in_words`, also reply with a text
        description of the new board.
        """
        if session := await _play_or_suggest(ctx, ref, choice, confirmed, in_words=in_words):
            await ctx.show_session(
                session, reply=build_description_page(ctx, session) if in_words else None
            )

    @button(routes.POINT, open_channel=True)
    @auto_defer
    async def suggest_move(self, ctx: Context, ref: SessionRef, choice: Choice) -> None:
        """Suggest the move `choice` to the current player of game `ref`."""
        await _save_suggestion(ctx, ref, choice)

    @button(routes.UNDO, open_channel=True)
    async def undo_turn(self, ctx: Context, ref: SessionRef | None) -> None:
        """Undo the last turn of game `ref`.

        After a slash command or a click on an ephemeral reply, also reply with a text description
        of the board.
        """
        session = await self.bot.session_service.undo_turn(ctx.invoker, ref)
        in_words = ctx.is_command or ctx.on_page  # a page here is the session picker
        await ctx.show_session(
            session, reply=build_description_page(ctx, session) if in_words else None
        )

    @button(routes.DESCRIBE, cooldown="describe")
    @auto_defer
    async def show_description(self, ctx: Context, ref: SessionRef | None, page: int) -> None:
        """Reply with the zero-based `page` of the text description of game `ref`.

        If the game has changed since the revision in `ref`, reply with the first page.
        """
        session = await self.bot.session_service.get_open_session(ctx.invoker, ref)
        await ctx.show_page(
            session, build_description_page(ctx, session, page if ref == session.ref else 0)
        )

    @auto_defer
    async def play_typed_move(self, ctx: Context, move: str) -> None:
        """Handle `/rain play`: parse the text `move`, then play a move, undo a turn or describe the
        game.

        An empty `move` describes the game. If the user chose an autocomplete entry, `move` is in
        English and ends with the game's id and revision.
        """
        t, ref = ctx.t, None
        if suggested := SUGGESTED_MOVE.fullmatch(move.strip()):
            move, ref = suggested[1], SessionRef(int(suggested[2]), int(suggested[3]))
            t = get_localizer(ENGLISH)
        parsed = parse_move(t, move) if move.strip() else Keyword.DESCRIBE
        if parsed is Keyword.DESCRIBE:
            ref = ref or await resolve_session(
                ctx, lambda session_ref: routes.DESCRIBE.build_custom_id(session_ref, 0)
            )
            await self.show_description(ctx, ref, 0)
        elif isinstance(parsed, Keyword):
            await self.undo_turn(
                ctx, ref or await resolve_session(ctx, routes.UNDO.build_custom_id)
            )
        else:
            ref = ref or await resolve_session(
                ctx,
                lambda session_ref: routes.PLACE.build_custom_id(
                    session_ref, parsed, Confirmed.NOTHING, True
                ),
            )
            await self.play_move_from_page(ctx, ref, parsed, Confirmed.NOTHING, True)


async def _play_or_suggest(
    ctx: Context,
    ref: SessionRef | None,
    choice: Choice | None,
    confirmed: Confirmed,
    *,
    in_words: bool,
) -> GameSession | None:
    """Play the move `choice` for the invoker, and return the updated session.

    Two cases respond to the interaction and return None instead: the move repeats one that was just
    played, or it is a teammate's turn, so the move is saved as a suggestion. Any other `UserError`
    from playing the move propagates.
    """
    try:
        session = await ctx.bot.session_service.play_move(ctx.invoker, ref, choice, confirmed)
    except UserError as error:
        code, stored = error.code, error.session
        if code is ErrorCode.CONFIRM_MOVE:
            ctx.check_cooldown("preview")
        if stored and ref and is_repeat(stored, ctx.invoker.user_id, ref, choice):
            update = Update.SHOW if stored.is_private and ctx.on_page else Update.SYNC
            await ctx.show_session(
                stored, update, build_description_page(ctx, stored) if in_words else None
            )
        elif stored and error.choice and not confirmed and code is ErrorCode.NOT_YOUR_TURN:
            await _save_suggestion(ctx, stored.ref, error.choice)
        else:
            raise
        return None
    if not session.game.due:
        ctx.bot.metrics.record_turn()
    return session


async def _save_suggestion(ctx: Context, ref: SessionRef, choice: Choice) -> None:
    """Save the move `choice` as the invoker's suggestion, and add it to the message of game `ref`.

    After a slash command or a click on an ephemeral reply, also send an ephemeral confirmation. If
    the turn has timed out, reply with a button that plays `choice` instead.
    """
    ctx.check_cooldown("point")
    t, session = ctx.t, await ctx.bot.session_service.suggest_move(ctx.invoker, ref, choice)
    owner = get_turn_owner(session, ctx.bot.clock())
    if owner is None:  # the turn timed out while the page was open
        place_button = build_place_button(
            format_move_label(t, choice), session, choice, Confirmed.PREVIEW
        )
        await ctx.send_reply(
            [t("The turn is open, so you can play it."), [place_button]], temporary=True
        )
    elif ctx.is_command or ctx.on_page:
        placeholders = {
            "choice": format_choice_label(t, choice),
            "name": format_player_name(t, owner),
        }
        text = t("👉 You are pointing at **{choice}**, for {name} to see.", **placeholders)
        await ctx.send_reply([text], temporary=True)
    await ctx.bot.updater.show_suggestions(session, ctx.build_update_request(session, Update.SYNC))


def build_place_button(
    label: str, session: GameSession, choice: Choice, confirmed: Confirmed, in_words: bool = False
) -> Button:
    """Build a button that plays the move `choice`, for use on an ephemeral reply.

    `confirmed` says which prompt a click counts as accepting. With `in_words`, a click also replies
    with a text description of the board.
    """
    return Button(
        label,
        routes.PLACE.build_custom_id(session.ref, choice, confirmed, in_words),
        ButtonStyle.primary,
    )


def build_keep_playing_prompt(ctx: Context, session: GameSession, choice: Choice) -> MessageSpec:
    """Build the prompt that asks a player who placed three tiles in a row to let others play.

    Its Keep playing button plays the move `choice` anyway.
    """
    t = ctx.t
    keep_button = build_place_button(
        t("Keep playing"), session, choice, Confirmed.KEEP_PLAYING, ctx.is_command
    )
    return [
        t("You have placed three tiles in a row. Leave the rest for others?"),
        [Button(t("Leave the rest"), routes.CANCEL.build_custom_id()), keep_button],
    ]


def format_move_label(t: Localizer, choice: Choice) -> str:
    if isinstance(choice, SpotChoice):
        return t("Place at {spot}", spot=choice.number)
    return t("Open: {colour}", colour=format_choice_label(t, choice))


def build_choice_rows(
    t: Localizer,
    session: GameSession,
    get_custom_id: Callable[[Choice], str],
    get_style: Callable[[Choice], ButtonStyle] | None = None,
) -> MessageSpec:
    """Build rows of components, with one button or select option for each legal move in `session`.

    `get_custom_id` and `get_style` map a move to its custom id and its button style. Without
    `get_style`, the buttons have their default styles. Tile positions that don't fit in
    `MAX_MOVE_ROWS` rows of buttons go into select menus.
    """
    game = session.game
    suggested_choices = {
        get_move_choice(game, suggestion.move) for suggestion in session.active_suggestions
    }

    def format_label(choice: Choice) -> str:
        return (
            f"👉 {format_choice_label(t, choice)}"
            if choice in suggested_choices
            else format_choice_label(t, choice)
        )

    if game.due:
        return [
            [
                Button(
                    format_label(choice),
                    get_custom_id(choice),
                    get_style(choice) if get_style else ButtonStyle.secondary,
                    move.lily,
                )
                for choice, move in get_choices(game).items()
                if isinstance(move, Bloom) and move.hole == hole
            ]
            for hole in game.due
        ]
    emoji_by_spot = {spot.number: BLOSSOM_SPOT_EMOJI for spot in game.spots if spot.lilies}
    emoji_by_spot |= {spot.number: BUD_SPOT_EMOJI for spot in find_bud_spots(game)}
    # Each select menu replaces a row of buttons, so use the fewest menus that fit all spots.
    spots = game.spots
    select_count = next(
        n
        for n in range(MAX_MOVE_ROWS + 1)
        if len(spots) <= (MAX_MOVE_ROWS - n) * MAX_ROW_BUTTONS + n * MAX_SELECT_OPTIONS
    )
    button_count = (MAX_MOVE_ROWS - select_count) * MAX_ROW_BUTTONS
    buttons = []
    for spot in spots[:button_count]:
        choice = SpotChoice(spot.number)
        default_style = ButtonStyle.success if spot.lilies else ButtonStyle.primary
        style = get_style(choice) if get_style else default_style
        buttons.append(
            Button(
                format_label(choice),
                get_custom_id(choice),
                style,
                emoji_by_spot.get(spot.number),
            )
        )
    selects = [
        build_select(
            t("Spots {first} to {last}…", first=group[0].number, last=group[-1].number),
            (
                SelectOption(
                    label=format_label(SpotChoice(spot.number)),
                    value=get_custom_id(SpotChoice(spot.number)),
                    description=describe.describe_spot(t, game, spot)[:100],
                    emoji=emoji_by_spot.get(spot.number),
                )
                for spot in group
            ),
        )
        for group in split_rows(spots[button_count:], MAX_SELECT_OPTIONS)
    ]
    return [*split_rows(buttons), *selects]


def build_description_page(ctx: Context, session: GameSession, page: int = 0) -> MessageSpec:
    """Build page index `page` of the text description of `session`, clamped to the last page."""
    t, title = ctx.t, format_subtext(format_title(ctx.t, session))
    if not session.is_open:
        last_turn = session.last_turn
        opened = (
            format_subtext(*status.format_blossoms(t, session, last_turn)) if last_turn else None
        )
        return [
            join_lines(
                title, format_headline(t, session), opened, describe.describe_lake(t, session.game)
            )
        ]
    pages = describe.paginate_text(
        join_lines(_format_recent_turns(t, session), describe.describe_game(t, session.game))
    )
    page = min(page, len(pages) - 1)
    text = join_lines(
        title,
        status.format_summary(t, session, ctx.bot.clock()),
        pages[page],
        status.format_seats(t, session, ctx.bot.clock()),
    )
    return [
        text,
        [
            *build_pagination_buttons(
                t, partial(routes.DESCRIBE.build_custom_id, session.ref), page, len(pages)
            ),
            build_close_button(t),
        ],
    ]


def _format_recent_turns(t: Localizer, session: GameSession) -> str:
    """Return one line for each recently placed tile, saying who placed it and where."""
    parts = []
    for turn in session.recent_turns:
        placeholders = {
            "name": format_subject(t, session.players[turn.player]),
            "place": describe.describe_cell(t, turn.cell),
        }
        # Translators: {place} is such as "1 south 2 east".
        parts.append(t("{name} laid a tile: {place}.", **placeholders))
    return join_lines(*parts)
