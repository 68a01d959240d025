"""Joining, leaving, passing, and ending a game early."""

import discord
from discord import ButtonStyle, app_commands
from discord.ext import commands

from bot.cogs.base import BaseCog
from bot.cogs.game.show import resolve_session
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.router import button
from bot.locales.localizer import translatable
from bot.locales.markup import format_channel_mention, format_heading, format_subtext, join_lines
from bot.locales.names import format_player_name
from bot.messaging.message_spec import Button, MessageSpec
from bot.messaging.plan import Update
from bot.presentation.buttons import build_cancel_button
from bot.presentation.titles import format_attempt_warning, format_title, list_unranked_reasons
from gentle_rain.participants import Permission
from gentle_rain.sessions.kinds import GameKind
from gentle_rain.sessions.models import GameSession, SessionRef
from gentle_rain.sessions.turns import can_end_session, get_turn_owner


class SeatsCog(BaseCog):
    """Handles the commands and buttons that join, leave or end a game, or pass a turn."""

    @app_commands.command(description=translatable("Take a seat at this channel's lake"))
    async def join(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.join_game, None)

    @app_commands.command(description=translatable("Leave this channel's game"))
    async def leave(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.leave_game, None)

    @app_commands.command(
        name="pass", description=translatable("Give your turn to the next player")
    )
    async def pass_(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.pass_turn, None)

    @app_commands.command(description=translatable("End a game early"))
    async def end(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.request_end)

    @commands.Cog.listener()
    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        """End the games in a deleted channel."""
        await self.bot.session_service.end_channel_sessions(channel.id)

    @button(routes.JOIN, cooldown="join", open_channel=True)
    async def join_game(self, ctx: Context, ref: SessionRef | None) -> None:
        """Add the invoker to game `ref`, or to the game in this channel if `ref` is None."""
        await show_seat(ctx, await self.bot.session_service.join_session(ctx.invoker, ref))

    @button(routes.JOIN_UNRANKED, cooldown="join", open_channel=True)
    async def join_unranked(self, ctx: Context, ref: SessionRef) -> None:
        """Add the invoker to game `ref`, after they accept that a hint made it unranked."""
        await show_seat(
            ctx, await self.bot.session_service.join_session(ctx.invoker, ref, confirmed=True)
        )

    @button(routes.JOIN_THREAD)
    async def join_thread(self, ctx: Context) -> None:
        """Handle Join on a game thread's starter message: add the invoker to that thread's game.

        The game is found by the clicked message's id. The custom id can't hold a game id, because
        the message is posted before the game exists.
        """
        session = await self.bot.session_finder.get_session_by_invitation(
            ctx.invoker, ctx.clicked_message_id or 0
        )
        await self.join_game(ctx, session.ref)

    @button(routes.LEAVE, cooldown="leave", open_channel=True)
    async def leave_game(self, ctx: Context, ref: SessionRef | None) -> None:
        session = await self.bot.session_service.leave_session(ctx.invoker, ref)
        await ctx.show_session(
            session, reply=[ctx.t("You have left your seat. **Join** brings you back.")]
        )

    @button(routes.PASS, open_channel=True)
    async def pass_turn(self, ctx: Context, ref: SessionRef | None) -> None:
        await ctx.show_session(await self.bot.session_service.pass_turn(ctx.invoker, ref))

    async def request_end(self, ctx: Context) -> None:
        """Handle `/rain end`: find a game that the invoker may end, and ask for confirmation."""
        sessions = [
            session
            for session in await self.bot.session_finder.find_candidate_sessions(ctx.invoker)
            if can_end(ctx, session)
        ]
        await self.end_game(
            ctx,
            await resolve_session(
                ctx, lambda ref: routes.END.build_custom_id(ref, False), sessions
            ),
            False,
        )

    @button(routes.END, open_channel=True)
    async def end_game(self, ctx: Context, ref: SessionRef | None, confirmed: bool) -> None:
        """End game `ref` early if `confirmed` is true, or else ask the invoker to confirm."""
        await ctx.show_session(
            await self.bot.session_service.end_session(ctx.invoker, ref, confirmed=confirmed)
        )


async def show_seat(ctx: Context, session: GameSession) -> None:
    """Update the game's message after the invoker joins, and tell them when their turn comes."""
    t = ctx.t
    owner = get_turn_owner(session, ctx.bot.clock())
    if owner is None:
        text = t("You have a seat, and you can play now.")
    elif owner.user_id == ctx.invoker.user_id:
        text = t("You have a seat, and it is your turn.")
    else:
        seated = [session.players[seat.player] for seat in session.turn_order.next_seats]
        seat_index = [player.user_id for player in seated].index(ctx.invoker.user_id)
        previous_player = [owner, *seated][seat_index]
        text = join_lines(
            t("You have a seat. You follow {name}.", name=format_player_name(t, previous_player)),
            format_subtext(t("Not your turn? Tap a number to point at it.")),
        )
    warning = format_subtext(format_attempt_warning(t, session))
    if session.channel_ref.channel_id == ctx.invoker.channel_ref.channel_id:
        await ctx.show_session(session, reply=[join_lines(text, warning)])
    else:
        location = t(
            "The lake is in {thread}.",
            thread=format_channel_mention(session.channel_ref.channel_id),
        )
        await ctx.show_session(session, Update.SHOW, [join_lines(text, location, warning)])


def can_end(ctx: Context, session: GameSession) -> bool:
    """Return whether the invoker may end `session`, as a player or as a moderator."""
    player = session.get_player(ctx.invoker.user_id)
    moderator = ctx.invoker.has_permission(Permission.MODERATE)
    return can_end_session(
        session, player.id if player else 0, ctx.bot.clock(), moderator=moderator
    )


def format_end_warning(ctx: Context, session: GameSession, question: str) -> str:
    """Return the text of a prompt to end `session` early.

    The text has the game's title, then `question`, then any score or rank that the players would
    lose.
    """
    t, now, consequence = ctx.t, ctx.bot.clock(), None
    if session.is_attempt(now) and session.moved_by:
        consequence = t("It is a first attempt at this shuffle, and a second one won't be ranked.")
    elif session.config.kind is GameKind.ORDINARY and session.can_rank(now):
        consequence = t("A game that is ended early gets no score.")
    return join_lines(
        format_heading(format_title(t, session)),
        format_subtext(*list_unranked_reasons(t, session, now)),
        question,
        consequence,
    )


def build_end_confirmation(ctx: Context, session: GameSession) -> MessageSpec:
    t, player = ctx.t, session.get_player(ctx.invoker.user_id)
    text = t("End this game for everyone? Nobody can come back to it.")
    if player and session.sole_player == player.id:
        text = t("End your game? You can't come back to it.")
    confirm_button = Button(
        t("End the game"), routes.END.build_custom_id(session.ref, True), ButtonStyle.danger
    )
    return [format_end_warning(ctx, session, text), [confirm_button, build_cancel_button(t)]]


def format_end_denied(ctx: Context, session: GameSession) -> str:
    """Format the error for an invoker who may not end `session`, naming who may end it."""
    t, now, is_guild = ctx.t, ctx.bot.clock(), session.channel_ref.is_guild
    authorized_player = next(
        (p for p in session.players.values() if p.name and can_end_session(session, p.id, now)),
        None,
    )
    if authorized_player and is_guild:
        return t(
            "Ask {name} or a moderator to end this game.",
            name=format_player_name(t, authorized_player),
        )
    if authorized_player:
        return t("Ask {name} to end this game.", name=format_player_name(t, authorized_player))
    if is_guild:
        return t("This game is not only yours, so only a moderator can end it.")
    return t("This game is not only yours, so you can't end it.")
