"""Starting a game in a channel, in private or in a thread, and the replies to conflicts."""

from contextlib import suppress
from dataclasses import replace

import discord
from discord import ButtonStyle, app_commands

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog
from bot.cogs.game.seats import format_end_warning
from bot.cogs.game.show import build_link_buttons
from bot.cogs.game.threads import ThreadsCog, get_thread_fault, show_in_thread
from bot.interactions import routes
from bot.interactions.commands import build_choices, dispatch_command
from bot.interactions.context import Context
from bot.interactions.permissions import format_forced_ephemeral_causes
from bot.interactions.router import button
from bot.locales.catalogues import get_localizer
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import format_channel_mention, format_subtext, join_lines
from bot.locales.names import format_player_name
from bot.messaging.calls import DELIVERY_ERRORS
from bot.messaging.message_spec import Button, MessageSpec, PlainMessageSpec
from bot.messaging.plan import PROPAGATION_DELAY, Update
from bot.messaging.updater import ForcedEphemeralError
from bot.presentation.buttons import build_request_button
from bot.presentation.titles import format_kind
from bot.runtime.locks import KeyedLock
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import Permission
from gentle_rain.sessions.kinds import GameKind, GameOptions, Mode, Pace, Seating, StartRequest
from gentle_rain.sessions.models import GameSession
from gentle_rain.sessions.start import StartResult
from gentle_rain.sessions.turns import get_turn_owner


class StartCog(BaseCog):
    """`/rain start`, and the buttons that start a game."""

    def __init__(self, bot: GentleRainBot) -> None:
        super().__init__(bot)
        self._channel_lock = KeyedLock[int]()
        """Keyed by channel id, so that concurrent clicks do not each start a game in a thread."""

    @app_commands.command(description=translatable("Begin a game"))
    @app_commands.describe(
        mode=translatable("Scored (the default), or zen with no score"),
        who=translatable("Take turns (the default), let anyone place, or play alone"),
        pace=translatable("Slow gives each turn a day, for friends in different time zones"),
    )
    @app_commands.choices(
        mode=build_choices({Mode.SCORED: translatable("scored"), Mode.ZEN: translatable("zen")}),
        who=build_choices(
            {
                Seating.TURNS: translatable("take turns"),
                Seating.ANYONE: translatable("anyone"),
                Seating.SOLO: translatable("just me"),
                Seating.PRIVATE: translatable("in private"),
            }
        ),
        pace=build_choices({Pace.NORMAL: translatable("normal"), Pace.SLOW: translatable("slow")}),
    )
    async def start(
        self,
        interaction: discord.Interaction,
        mode: Mode = Mode.SCORED,
        who: Seating = Seating.TURNS,
        pace: Pace = Pace.NORMAL,
    ) -> None:
        await dispatch_command(interaction, self.start_game, GameOptions(mode, who, pace))

    @button(routes.START, cooldown="start")
    async def start_game(self, ctx: Context, options: GameOptions) -> None:
        await start_and_show_game(ctx, StartRequest(options))

    @button(routes.BEGIN, cooldown="start")
    async def start_from_request(
        self, ctx: Context, request: StartRequest, in_thread: bool
    ) -> None:
        """Start the game that `request` describes, in a thread if `in_thread` is set."""
        if not in_thread:
            await start_and_show_game(ctx, request)
        elif ctx.invoker.has_permission(Permission.MAKE_THREADS) and (
            session := await self.bot.require_cog(ThreadsCog).open_in_thread(ctx, request)
        ):
            await show_in_thread(ctx, session)
        else:
            await ctx.send_reply(build_no_thread_message(ctx.t, request), temporary=True)

    @button(routes.AGAIN, cooldown="start")
    async def start_next_game(self, ctx: Context, game_id: int) -> None:
        """Start a new game with the same options as the earlier game `game_id`.

        If that was a daily game, the new game is a normal scored game. If a teammate has already
        started the new game, add the invoker to it instead.
        """
        previous_session = await self.bot.session_service.get_session_to_show(ctx.invoker, game_id)
        options = replace(
            previous_session.config.options,
            mode=Mode.SCORED
            if previous_session.config.mode is Mode.DAILY
            else previous_session.config.mode,
        )
        try:
            async with self._channel_lock.hold(ctx.invoker.channel_ref.channel_id):
                await start_and_show_game(
                    ctx,
                    StartRequest(
                        options,
                        follows=None
                        if previous_session.config.seating.is_solo
                        else previous_session.id,
                    ),
                )
        except UserError as error:
            session = error.session if error.code is ErrorCode.CHANNEL_BUSY else None
            player = session.get_player(ctx.invoker.user_id) if session else None
            if not (
                session and player and player.id in session.config.invited and session.has_free_seat
            ):
                raise
            await self.bot.router.call_handler(ctx, routes.JOIN, session.ref)

    @button(routes.GATHER, cooldown="start", open_channel=True)
    async def join_or_start_game(self, ctx: Context) -> None:
        """Handle Play together on an old daily post: join a game with a free seat, or start one.

        Raise `UserError` if the invoker is already a player in one of this channel's joinable
        games.
        """
        async with self._channel_lock.hold(ctx.invoker.channel_ref.channel_id):
            sessions = await self.bot.session_finder.list_joinable_sessions(ctx.invoker.channel_ref)
            for session in sessions:
                if session.is_seated(ctx.invoker.user_id):
                    raise UserError(ErrorCode.CHANNEL_BUSY, session, request=StartRequest())
            joinable_session = next(
                (session for session in sessions if session.has_free_seat), None
            )
            if joinable_session is None:
                await start_and_show_game(ctx, StartRequest())
                return
        await self.bot.router.call_handler(ctx, routes.JOIN, joinable_session.ref)


async def start_and_show_game(ctx: Context, request: StartRequest) -> None:
    """Start the game that `request` describes, or resume a matching private game, and send its
    message.

    A public game starts in a thread if the guild's settings require that. If Discord makes a public
    game's message ephemeral, the game is converted to a private game or removed.
    """
    bot, t = ctx.bot, ctx.t
    if request.options.seating is not Seating.PRIVATE:
        ctx.require_open_channel()
        if ctx.is_command:
            await _post_missing_ending(ctx)
        if await _should_use_thread(ctx, request) and (
            session := await ctx.bot.require_cog(ThreadsCog).open_in_thread(
                ctx, request, allow_fallback=True
            )
        ):
            await show_in_thread(ctx, session)
            return

    try:
        started = await bot.start_service.start_session(ctx.invoker, request)
    except UserError as error:
        if ctx.is_command and error.code is ErrorCode.CHANNEL_BUSY and error.session:
            # The reply is built afterwards, so that it links to the new message.
            error.session = await _repost_if_turn_open(ctx, error.session)
        raise
    if started.replaced:
        bot.tasks.spawn_task(_retire_replaced_message(ctx, started.replaced))
    if started.made_private:
        bot.tasks.spawn_task(_announce_made_private(ctx, started.made_private))
    # A new game's message is not reposted, because another member's concurrent start may have
    # posted it and linked to it.
    update = Update.SHOW if started.session.message else Update.CHANGE
    try:
        await ctx.show_session(started.session, update, _build_start_reply(ctx, started))
    except ForcedEphemeralError:
        session = await bot.start_service.make_private(ctx.invoker, started.session.id)
        retry = build_request_button(t("Try in public again"), request)
        if session.is_open:
            text = join_lines(
                t("Discord hid the lake from the others, so it is private."),
                format_forced_ephemeral_causes(t),
            )
            await ctx.show_session(session, Update.SHOW, [text, [retry]])
        else:
            text = join_lines(
                t("Discord hid the post from the others, so it was removed."),
                format_forced_ephemeral_causes(t),
            )
            await ctx.send_reply([text, [retry, _build_private_button(t, request)]], temporary=True)


async def _repost_if_turn_open(ctx: Context, session: GameSession) -> GameSession:
    """Repost the message of `session` if the turn is not reserved for one player.

    Return the session with its new message, or `session` itself if no repost is due. A message
    younger than `PROPAGATION_DELAY` is kept, because a concurrent start may have linked to it.
    """
    is_new = not session.message or ctx.bot.clock() - session.message.sent_at < PROPAGATION_DELAY
    if is_new or get_turn_owner(session, ctx.bot.clock()):
        return session
    return await ctx.bot.updater.try_update_message(
        session, ctx.build_update_request(session, Update.SHOW)
    )


async def _retire_replaced_message(ctx: Context, session: GameSession) -> None:
    """Edit the message of `session`, a game that a new game replaced, to say that it has ended.

    If the bot started `session` with the daily post and nobody joined or moved, try to delete the
    message instead.
    """
    updater = ctx.bot.updater
    if session.is_unused_morning_lake and session.message and not updater.is_busy(session):
        with suppress(*DELIVERY_ERRORS):
            await ctx.get_messenger().delete_message(session.message.message_id)
            return
    await updater.try_update_message(session, ctx.build_update_request(session, Update.REFRESH))


async def _announce_made_private(ctx: Context, old_session: GameSession) -> None:
    """Edit the public message of a solo game to say that the game is now private.

    This happens when a new game takes over the channel. The edited message has a button that lets
    the owner continue `old_session`.
    """
    t, messenger = get_localizer(old_session.config.language), ctx.get_messenger()
    owner = format_player_name(t, old_session.starting_player)
    text = t("This lake made room for a new game. {name} can continue it in private.", name=owner)
    if old_session.message and messenger.can_edit(old_session.message.message_id):
        with suppress(*DELIVERY_ERRORS):  # `/rain games` finds it too
            spec = PlainMessageSpec(
                [text, [Button(t("Continue"), routes.SHOW.build_custom_id(old_session.id))]]
            )
            await messenger.edit_message(old_session.message.message_id, spec)


async def _post_missing_ending(ctx: Context) -> None:
    """Post the final message of the channel's previous game, if it was never delivered.

    Call this before starting a new game. Afterwards commands act on the new game, so none could
    post that message.
    """
    with suppress(UserError):
        previous_session, _ = await ctx.bot.history_service.get_finished_session(ctx.invoker, None)
        if not previous_session.is_message_current:
            await ctx.sync_message(previous_session)


async def _should_use_thread(ctx: Context, request: StartRequest) -> bool:
    channel_ref, options = ctx.invoker.channel_ref, request.options
    if (
        not channel_ref.is_guild
        or channel_ref.parent_id
        or request.replacing
        or options.seating.is_solo
    ):
        return False
    return (await ctx.bot.settings_service.get_settings(channel_ref.scope_id)).threads


def _build_start_reply(ctx: Context, started: StartResult) -> MessageSpec | None:
    t, session = ctx.t, started.session
    if started.expired:
        return [t("Your unfinished daily from an earlier day has ended.")]
    if not ctx.is_command or session.config.seating.is_solo:
        return None
    if session.config.seating.has_seats:
        text = t(
            "Anyone can place a tile, or tap **Join** to take turns. "
            "To keep a lake to yourself, start it with `just me`."
        )
    else:
        text = t("Anyone can play. The first tap places the tile.")
    return [text, [Button(t("How to play"), routes.HELP.build_custom_id(0))]]


# Replies for a game that can't be started or joined in this channel


def _build_private_button(t: Localizer, request: StartRequest) -> Button:
    return build_request_button(t("Play in private"), request.as_private())


def _build_alternative_buttons(ctx: Context, request: StartRequest) -> list[Button]:
    """Return buttons that start the game in `request` privately or, if possible, in a thread."""
    buttons = [_build_private_button(ctx.t, request)]
    if ctx.invoker.has_permission(Permission.MAKE_THREADS) and not (
        get_thread_fault(ctx) or request.challenge
    ):
        in_thread = routes.BEGIN.build_custom_id(StartRequest(request.options), True)
        buttons.append(Button(ctx.t("New lake in a thread"), in_thread))
    return buttons


def build_no_thread_message(t: Localizer, request: StartRequest) -> MessageSpec:
    """Build the reply that offers a private game when no thread could be created."""
    return [
        t("No thread could be made here. You can play in private."),
        [_build_private_button(t, request)],
    ]


def build_conflict_message(
    ctx: Context, code: ErrorCode, session: GameSession, request: StartRequest
) -> MessageSpec:
    """Build the reply that says that a new game can't start because `session` is unfinished.

    `request` describes the new game, and `code` is the kind of conflict. The reply's buttons offer
    alternatives, such as joining `session` or playing privately.
    """
    t, replace_request = ctx.t, replace(request, replacing=session.id)
    thread = format_channel_mention(session.channel_ref.channel_id)
    if code is ErrorCode.PRIVATE_LAKE_OPEN:
        text = t(
            "You have this lake open. Starting the one that you asked for ends this one for good."
        )
        continue_button = Button(
            t("Continue"), routes.SHOW.build_custom_id(session.id), ButtonStyle.primary
        )
        end_button = build_request_button(
            t("End it and start"), replace_request, ButtonStyle.danger
        )
        return [format_end_warning(ctx, session, text), [continue_button, end_button]]
    buttons = build_link_buttons(t, session)
    if code is ErrorCode.OWN_THREAD_OPEN:
        text = t("Your lake in {thread} is still open. Finish or end it first.", thread=thread)
        return [text, buttons, [_build_private_button(t, request)]]
    if session.has_free_seat and not session.is_seated(ctx.invoker.user_id):
        buttons.insert(
            0, Button(t("Join"), routes.JOIN.build_custom_id(session.ref), ButtonStyle.primary)
        )
    if code is ErrorCode.CHANNEL_ABANDONED:
        text = join_lines(
            t("Nobody has moved on the lake here for a long time."),
            t("Starting a new lake here ends it for good."),
        )
        buttons.append(build_request_button(t("Start a new lake"), replace_request))
    elif session.channel_ref.channel_id != ctx.invoker.channel_ref.channel_id:
        text = t("The lake is in {thread}.", thread=thread)
    elif session.requires_seat and not session.turn_order.seats:
        text = t("A lake here is waiting for players.")
    else:
        text = t("A game is already going here.")
    return [
        join_lines(text, format_subtext(format_kind(t, session, ctx.bot.clock()))),
        buttons,
        _build_alternative_buttons(ctx, request),
    ]


def build_no_seat_message(ctx: Context, session: GameSession) -> MessageSpec:
    """Build the reply that says that the invoker can't join `session`, because it is full or solo.

    The reply has buttons that start a similar game.
    """
    t = ctx.t
    if session.config.seating.is_solo:
        starter = format_player_name(t, session.starting_player)
        text = t("{name} is playing this lake alone. You can have one of your own.", name=starter)
    elif any(
        session.players[s.player].user_id == ctx.invoker.user_id
        for s in session.turn_order.former_seats
    ):
        text = t("You no longer have a seat here, and the table is full.")
    else:
        text = t(
            "All {seats} seats are taken. You can have a lake of your own.",
            seats=session.config.max_seats,
        )
    mode = Mode.ZEN if session.config.mode is Mode.ZEN else Mode.SCORED
    challenge = (
        session.config.shared_shuffle.id
        if session.config.shared_shuffle and session.config.kind is GameKind.CHALLENGE
        else None
    )
    return [
        text,
        _build_alternative_buttons(
            ctx, StartRequest(GameOptions(mode, pace=session.config.pace), challenge)
        ),
    ]
