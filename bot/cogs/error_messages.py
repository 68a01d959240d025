"""The reply for each `ErrorCode`: an explanation, and buttons for the next step."""

from discord import ButtonStyle

from bot.bot import GentleRainBot
from bot.cogs import daily
from bot.cogs.base import BaseCog
from bot.cogs.game import hints, move_preview, moves, seats, start
from bot.cogs.game.show import MAX_LISTED_GAMES, build_link_buttons
from bot.interactions import routes
from bot.interactions.context import Context
from bot.interactions.router import button
from bot.locales.markup import (
    build_session_url,
    format_channel_mention,
    format_heading,
    format_relative_time,
    format_subtext,
    join_lines,
)
from bot.locales.names import format_choice_label, format_player_name
from bot.messaging.message_spec import Button, MessageSpec
from bot.messaging.updater import MessageSendError
from bot.presentation.buttons import (
    build_cancel_button,
    build_daily_button,
    build_request_button,
    build_start_button,
)
from bot.presentation.titles import format_title
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.sessions.kinds import PRIVATE_OPTIONS, Mode, StartRequest
from gentle_rain.sessions.models import Choice, Confirmed, GameSession, get_choices
from gentle_rain.sessions.turns import get_turn_owner, is_abandoned


async def build_error_message(ctx: Context, error: UserError | MessageSendError) -> MessageSpec:
    """Return the ephemeral reply to `error`, in the invoker's language."""
    t, session = ctx.t, error.session
    if isinstance(error, MessageSendError):
        show_button = Button(
            t("Show the lake"), routes.SHOW.build_custom_id(error.session.id), ButtonStyle.primary
        )
        return [t("The game is saved, but Discord didn't take the lake."), [show_button]]
    if error.code in (ErrorCode.NO_GAME, ErrorCode.GAME_CLOSED):
        return await _build_no_game_error(ctx, session)
    if error.owner and await _is_public_message_clicked(ctx):
        text = t("This is now {name}'s private lake.", name=format_player_name(t, error.owner))
        return [text, [build_start_button(t)]]
    if session is None:
        return await _build_general_error(ctx, error.code)
    if error.request:
        return start.build_conflict_message(ctx, error.code, session, error.request)
    if error.choice:
        return _build_move_error(ctx, error.code, session, error.choice)
    if error.code is ErrorCode.PLAYED_TODAY:
        return await daily.build_already_played_message(
            ctx, session, Button(t("Share"), routes.SHARE.build_custom_id(session.id))
        )
    return _build_session_error(ctx, error.code, session)


async def _is_public_message_clicked(ctx: Context) -> bool:
    """Return whether the interaction is a click on a message that is not ephemeral."""
    if ctx.clicked_message_id is None or ctx.on_page:
        return False
    return not await ctx.bot.session_finder.is_private_game_message(ctx.clicked_message_id)


async def _build_general_error(ctx: Context, code: ErrorCode) -> MessageSpec:
    t = ctx.t
    match code:
        case ErrorCode.MAY_NOT_USE_APPS:
            return [t("You can't use apps in this channel. Try another channel.")]
        case ErrorCode.MAY_NOT_WRITE:
            return [t("You can't write in this channel, so the bot won't post here for you.")]
        case ErrorCode.WRONG_CHANNEL:
            settings = await ctx.bot.settings_service.get_settings(ctx.invoker.channel_ref.scope_id)
            return [
                t(
                    "This server plays in {channel}.",
                    channel=format_channel_mention(settings.channel or 0),
                )
            ]
        case ErrorCode.NEEDS_MANAGER:
            return [t("That needs the Manage Server permission. Ask someone who has it.")]
        case ErrorCode.NOT_YOUR_GAME:
            return [t("Only this game's players can post it, where they played it.")]
        case ErrorCode.NO_FINISHED_GAME:
            return [t("There is no finished game here to show.")]
        case ErrorCode.UNKNOWN_GAME:
            return [t("That game is no longer here."), [build_start_button(t)]]
        case ErrorCode.UNKNOWN_PLAYER:
            return [t("That player's games are no longer stored.")]
        case ErrorCode.DAILY_IS_PRIVATE:
            return [t("Everyone plays the daily lake in private."), [build_daily_button(t)]]
        case ErrorCode.NOTHING_TO_ADD:
            return [t("That result can't be added here now."), [build_daily_button(t)]]
    raise NotImplementedError(code)


async def _build_no_game_error(ctx: Context, closed: GameSession | None) -> MessageSpec:
    t, user_id = ctx.t, ctx.invoker.user_id
    if closed and closed.is_private:
        return [t("That game is over.")]
    channel_ref = closed.channel_ref if closed else ctx.invoker.channel_ref
    sessions = await ctx.bot.session_finder.list_channel_sessions(channel_ref)
    if sessions and sessions[0].channel_ref.channel_id == channel_ref.channel_id:
        return [t("That game is over, and another has begun."), build_link_buttons(t, sessions[0])]
    if sessions and ctx.ref is None:
        sessions.sort(key=lambda session: session.get_player(user_id) is None)
        first, *others = [
            format_channel_mention(session.channel_ref.channel_id)
            for session in sessions[:MAX_LISTED_GAMES]
        ]
        other_threads = (
            format_subtext(t("Other lakes: {threads}", threads=" ".join(others)))
            if others
            else None
        )
        return [
            join_lines(t("The lake is in {thread}.", thread=first), other_threads),
            build_link_buttons(t, sessions[0]),
        ]
    text = t("The last game here is over.") if closed else t("There is no public game here yet.")
    return [text, [build_start_button(t)]]


def _build_move_error(
    ctx: Context, code: ErrorCode, session: GameSession, choice: Choice
) -> MessageSpec:
    t = ctx.t
    if code is ErrorCode.NOT_YOUR_TURN:
        return _build_session_error(ctx, code, session)
    if code is ErrorCode.CONFIRM_KEEP_PLAYING:
        return moves.build_keep_playing_prompt(ctx, session, choice)
    if code is ErrorCode.CONFIRM_MOVE:
        return move_preview.build_move_confirmation(ctx, session, choice)
    text = t("This lake is not ranked. A tile here would use your one attempt at its shuffle.")
    confirm_id = routes.PLACE.build_custom_id(
        session.ref, choice, Confirmed.FORFEIT, ctx.is_command
    )
    buttons = [Button(t("Place it anyway"), confirm_id, ButtonStyle.danger)]
    if session.config.shared_shuffle and not session.is_private:
        alone_button = build_request_button(
            t("Play alone"),
            StartRequest(PRIVATE_OPTIONS, challenge=session.config.shared_shuffle.id),
        )
        buttons.insert(0, build_daily_button(t) if session.config.day else alone_button)
    return [join_lines(format_heading(format_title(t, session)), text), buttons]


def _build_session_error(ctx: Context, code: ErrorCode, session: GameSession) -> MessageSpec:
    t, player, current_player = (
        ctx.t,
        session.get_player(ctx.invoker.user_id),
        get_turn_owner(session, ctx.bot.clock()),
    )
    show_button = Button(t("Show the lake"), routes.SHOW.build_custom_id(session.id))
    link_button = Button(t("Go to the lake"), build_session_url(session))
    new_shuffle = Button(t("Play a new shuffle"), routes.START.build_custom_id(PRIVATE_OPTIONS))
    revealed = format_relative_time(
        session.config.get_reveal_time(ctx.bot.clock()) or ctx.bot.clock()
    )
    match code:
        case ErrorCode.STALE:
            text = t("That button was old, so nothing changed.")
            if session.is_private:
                return [text, [show_button] if ctx.on_page else []]
            return [text, [link_button, show_button]]

        case ErrorCode.NO_SEATS:
            text = t("Anyone may play at this lake, at any time. Just tap a number.")
            return [text, build_link_buttons(t, session)]
        case ErrorCode.NO_ROOM:
            return start.build_no_seat_message(ctx, session)
        case ErrorCode.NOT_SEATED:
            text = t("You don't have a seat here yet. Tap **Join** to take turns.")
            if player and any(seat.player == player.id for seat in session.turn_order.former_seats):
                text = t("You no longer have a seat here. Tap **Join** to come back.")
            return [
                text,
                [Button(t("Join"), routes.JOIN.build_custom_id(session.ref), ButtonStyle.primary)],
            ]
        case ErrorCode.ALREADY_SEATED if current_player and current_player != player:
            text = t(
                "You already have a seat. It is {name}'s turn.",
                name=format_player_name(t, current_player),
            )
            return [text, build_link_buttons(t, session)]
        case ErrorCode.ALREADY_SEATED if current_player is None:
            return [t("You have a seat, and you can play now."), build_link_buttons(t, session)]
        case ErrorCode.ALREADY_SEATED:
            return [
                t("You already have a seat, and it is your turn."),
                build_link_buttons(t, session),
            ]
        case ErrorCode.CONFIRM_JOIN:
            text = t("A hint was taken at this lake, so it won't be on any leaderboard.")
            confirm_button = Button(
                t("Join anyway"),
                routes.JOIN_UNRANKED.build_custom_id(session.ref),
                ButtonStyle.primary,
            )
            return [text, [confirm_button, build_cancel_button(t)]]
        case ErrorCode.NO_SEAT_TO_LEAVE:
            return [t("You don't have a seat here, so there is nothing to leave.")]
        case ErrorCode.NOBODY_TO_PASS_TO:
            return [t("No teammate is here just now, so there is nobody to pass to.")]
        case ErrorCode.TURN_IS_OPEN:
            return [t("The turn is open, so there is nothing to pass.")]

        case ErrorCode.NO_SUCH_CHOICE:
            labels = t.join_or(
                f"`{format_choice_label(t, choice)}`" for choice in get_choices(session.game)
            )
            return [t("That is not a move here. Choose {moves}.", moves=labels)]
        case ErrorCode.NOT_YOUR_TURN if session.current_player:
            return [
                t(
                    "It is {name}'s turn. Try that when it is yours.",
                    name=format_player_name(t, session.current_player),
                )
            ]
        case ErrorCode.CANT_UNDO if session.config.mode is Mode.ZEN:
            return [t("Only whoever placed the last tile can take it back.")]
        case ErrorCode.CANT_UNDO:
            return [t("A tile can be taken back only in a zen game.")]
        case ErrorCode.HINT_NOT_ALONE:
            text = t("Hints are off when others share a scored game.")
            if session.config.starter is None:
                text = t("The morning's lake is for everyone, so it has no hints.")
            return [join_lines(text, format_subtext(t("**Look closer** is always free.")))]
        case ErrorCode.CONFIRM_HINT:
            return hints.build_hint_confirmation(ctx, session)
        case ErrorCode.CANT_END if is_abandoned(session, ctx.bot.clock()):
            text = join_lines(
                t("Nobody has moved on the lake here for a long time."),
                t("Starting a new lake here ends it for good."),
            )
            return [
                text,
                [build_request_button(t("Start a new lake"), StartRequest(replacing=session.id))],
            ]
        case ErrorCode.CANT_END:
            return [seats.format_end_denied(ctx, session)]
        case ErrorCode.CONFIRM_END:
            return seats.build_end_confirmation(ctx, session)

        case ErrorCode.ATTEMPT_USED:
            text = t("You have already played this shuffle, and this lake is for first attempts.")
            seated = session.is_seated(ctx.invoker.user_id)
            return [
                text,
                [
                    new_shuffle,
                    *([Button(t("Leave"), routes.LEAVE.build_custom_id(session.ref))] * seated),
                ],
            ]
        case ErrorCode.ATTEMPT_IN_PLAY:
            text = t("You are already playing this shuffle at another lake. Finish that one first.")
            is_accessible = session.is_private or session.channel_ref.is_within(
                ctx.invoker.channel_ref.channel_id
            )
            end_buttons = [
                Button(t("End that game"), routes.END.build_custom_id(session.ref, False))
            ]
            navigation_buttons = (
                [show_button, link_button] if session.is_private else build_link_buttons(t, session)
            )
            return [
                text,
                navigation_buttons,
                [new_shuffle, *end_buttons * (is_accessible and seats.can_end(ctx, session))],
            ]
        case ErrorCode.PLAY_IT_FIRST:
            reveal_note = format_subtext(t("It opens to everyone {when}", when=revealed))
            text = join_lines(
                t("That would show you tiles that you haven't played yet."), reveal_note
            )
            return [text, [build_daily_button(t)]]
        case ErrorCode.NOT_REVEALED:
            return [
                t("Others may still play this daily. It can be a challenge {when}.", when=revealed)
            ]
    raise NotImplementedError(code)


class CancelCog(BaseCog):
    """Handles the Cancel and Close buttons of ephemeral messages."""

    @button(routes.CANCEL)
    async def dismiss_page(self, ctx: Context) -> None:
        """Delete the ephemeral message whose Cancel or Close button was clicked."""
        await ctx.responder.dismiss_original()


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    bot.build_error_message = build_error_message
    await bot.add_cog(CancelCog(bot))
