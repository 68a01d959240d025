"""The game message. For an open game it has status text, an image and rows of buttons."""

from datetime import datetime
from functools import partial

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog
from bot.cogs.game import status
from bot.cogs.game.ending import build_ending_message
from bot.cogs.game.moves import build_choice_rows
from bot.cogs.game.seats import can_end
from bot.interactions import routes
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.router import button
from bot.locales.catalogues import get_localizer
from bot.locales.localizer import Localizer
from bot.locales.markup import format_heading, join_lines
from bot.messaging.message_spec import Button, MessageSpec, get_remaining_length
from bot.messaging.plan import UpdatePlan, UpdateRequest
from bot.messaging.updater import GameMessage
from bot.presentation.picture import build_lake_image
from gentle_rain.sessions.kinds import Mode, Seating
from gentle_rain.sessions.models import GameSession, SessionRef


class GameMenuCog(BaseCog):
    """Handles the More button on the message of a game in progress."""

    @button(routes.MORE)
    @auto_defer
    async def show_more_page(self, ctx: Context, ref: SessionRef) -> None:
        """Reply with an ephemeral menu of further actions for game `ref`.

        The Pass, Leave and End buttons are included only if the invoker can use them.
        """
        t, invoker = ctx.t, ctx.invoker
        session = await self.bot.session_service.get_open_session(invoker, ref)
        ref, player = session.ref, session.get_player(invoker.user_id)
        takes_turns = session.config.seating is Seating.TURNS
        player_id = player.id if player else 0
        seat_buttons = (
            (
                t("Pass"),
                routes.PASS.build_custom_id(ref),
                session.turn_order.current_player_id == player_id
                and session.turn_order.next_teammate is not None,
            ),
            (
                t("Leave"),
                routes.LEAVE.build_custom_id(ref),
                takes_turns and session.turn_order.get_seat(player_id) is not None,
            ),
            (t("End the game"), routes.END.build_custom_id(ref, False), can_end(ctx, session)),
        )
        await ctx.show_page(
            session,
            [
                join_lines(
                    format_heading(t("More")),
                    status.format_seats(t, session, self.bot.clock()),
                ),
                [
                    Button(t("Help"), routes.HELP.build_custom_id(0)),
                    Button(t("Describe"), routes.DESCRIBE.build_custom_id(ref, 0)),
                    Button(t("Tiles"), routes.TILES.build_custom_id(ref)),
                ],
                [Button(label, custom_id) for label, custom_id, shown in seat_buttons if shown],
                [
                    Button(t("Preferences"), routes.PREFERENCES.build_custom_id(None, None, None)),
                    Button(t("Privacy"), routes.PRIVACY.build_custom_id()),
                ],
            ],
        )


async def build_game_message(
    bot: GentleRainBot, session: GameSession, request: UpdateRequest, plan: UpdatePlan
) -> GameMessage:
    """Build the Discord message for `session`: the board and move buttons, or the final result.

    A private game is shown in `request.language` if that is set. Every other game is shown in the
    language stored in `session`.
    """
    language = request.language if session.is_private else None
    t = get_localizer(language or session.config.language)
    if session.is_open:
        return GameMessage(build_open_game_message(t, session, plan, bot.clock()))
    return await build_ending_message(bot, t, session, request.channel.channel_ref, plan)


def build_open_game_message(
    t: Localizer, session: GameSession, plan: UpdatePlan, now: datetime
) -> MessageSpec:
    """Build the message of a game in progress: status text, board image and buttons."""
    text = status.format_status(t, session, now, plan)
    return [
        text,
        build_lake_image(t, session, max_length=get_remaining_length(text)),
        *build_choice_rows(t, session, partial(routes.PLAY.build_custom_id, session.ref)),
        _build_tool_buttons(t, session),
    ]


def _build_tool_buttons(t: Localizer, session: GameSession) -> list[Button]:
    ref, is_zen = session.ref, session.config.mode is Mode.ZEN
    candidates = (
        (t("Join"), routes.JOIN.build_custom_id(ref), session.has_free_seat),
        (t("Undo"), routes.UNDO.build_custom_id(ref), is_zen and bool(session.moved_by)),
        (t("Hint"), routes.HINT.build_custom_id(ref), is_zen or session.sole_player is not None),
        (t("Look closer"), routes.CLOSER.build_custom_id(ref), True),
        (t("More"), routes.MORE.build_custom_id(ref), True),
    )
    return [Button(label, custom_id) for label, custom_id, shown in candidates if shown]
