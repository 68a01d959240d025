"""Reposting or linking to a game message, and resolving which session a command refers to."""

from collections.abc import Callable

import discord
from discord import app_commands

from bot.cogs.base import BaseCog
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.router import button
from bot.locales.graphemes import get_prefix
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import build_session_url, format_channel_mention
from bot.messaging.message_spec import Button, MessageSpec, split_rows
from bot.messaging.plan import Update
from bot.presentation.buttons import build_cancel_button
from bot.presentation.titles import format_title
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import Permission
from gentle_rain.sessions.models import GameSession, SessionRef

MAX_OFFERED_GAMES = 3
MAX_LISTED_GAMES = 12


class ShowCog(BaseCog):
    """Handles `/rain show`, and any button or command that the bot doesn't recognize."""

    @app_commands.command(description=translatable("Bring the lake to the bottom of the channel"))
    async def show(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.repost_game)

    async def repost_game(self, ctx: Context) -> None:
        """Handle `/rain show`: repost the game message, and list the invoker's private games."""
        ctx.require_open_channel()
        ctx.check_cooldown("show")
        t = ctx.t
        private_sessions = [
            session
            for session in await self.bot.session_finder.list_open_sessions(ctx.invoker)
            if session.is_private
        ]
        buttons = [
            Button(
                _disambiguate_title(t, session, private_sessions),
                routes.SHOW.build_custom_id(session.id),
            )
            for session in private_sessions[-MAX_OFFERED_GAMES:]
        ]
        private_games_reply: MessageSpec = (
            [t("You have a private lake open."), buttons] if private_sessions else []
        )
        try:
            session = await self.bot.session_service.get_open_session(ctx.invoker)
        except UserError as error:
            if not private_games_reply:
                raise
            await ctx.send_reply(
                [*await self.bot.build_error_message(ctx, error), *private_games_reply],
                temporary=True,
            )
            if error.session:
                await ctx.sync_message(error.session)
        else:
            await ctx.show_session(session, Update.SHOW, private_games_reply)

    @button(routes.SHOW, cooldown="show")
    async def show_game(self, ctx: Context, game_id: int) -> None:
        """Repost the message of game `game_id`, or reply with a link if it is public and elsewhere.

        A public game in this channel is not reposted if it is over or the invoker can't write here:
        its message is only updated if out of date.
        """
        session = await self.bot.session_service.get_session_to_show(ctx.invoker, game_id)
        if (
            session.is_private
            or session.channel_ref.channel_id == ctx.invoker.channel_ref.channel_id
        ):
            repost = session.is_private or (
                session.is_open and ctx.invoker.has_permission(Permission.WRITE)
            )
            await ctx.show_session(session, Update.SHOW if repost else Update.SYNC)
            return
        # The invoker may lack permission to write in that channel, so the game message is reposted
        # only if it was deleted.
        session = await ctx.show_session(session, Update.CHANGE if session.is_open else Update.SYNC)
        text = ctx.t(
            "The lake is in {thread}.",
            thread=format_channel_mention(session.channel_ref.channel_id),
        )
        await ctx.send_reply(
            [text, [Button(ctx.t("Go to the lake"), build_session_url(session))]], temporary=True
        )

    @button(routes.UNKNOWN, cooldown="show")
    async def handle_unknown_interaction(self, ctx: Context) -> None:
        """Tell the invoker that their button or command is out of date.

        If the channel has a game in progress, also repost its message. If the invoker can't write
        in the channel, only update that message if it is out of date.
        """
        t = ctx.t
        try:
            session = await self.bot.session_service.get_open_session(ctx.invoker)
        except UserError:
            text = t("That button or command is out of date. `/rain games` finds your lakes.")
            await ctx.send_reply([text], temporary=True)
        else:
            update = Update.SHOW if ctx.invoker.has_permission(Permission.WRITE) else Update.SYNC
            await ctx.show_session(
                session, update, [t("That button or command is out of date. The lake is here.")]
            )


def build_link_buttons(t: Localizer, session: GameSession) -> list[Button]:
    """Build a link to the game message of `session`, and a button that reposts it.

    The bot receives no message delete events, so the link may point to a deleted message.
    """
    return [
        Button(t("Go to the lake"), build_session_url(session)),
        Button(t("Bring it back"), routes.SHOW.build_custom_id(session.id)),
    ]


async def resolve_session(
    ctx: Context,
    get_custom_id: Callable[[SessionRef], str],
    sessions: list[GameSession] | None = None,
) -> SessionRef | None:
    """Return the id and revision of the game that a slash command should act on.

    `sessions` are the candidates, and default to the games that the invoker could mean. Return None
    if there is no candidate.

    If there are several, or the only one is in another channel, raise a `UserError` whose reply has
    a button for each. `get_custom_id` returns the custom id that repeats the command for one
    candidate.
    """
    t = ctx.t
    if sessions is None:
        sessions = await ctx.bot.session_finder.find_candidate_sessions(ctx.invoker)
    if not sessions:
        return None
    channel_id = ctx.invoker.channel_ref.channel_id
    if len(sessions) == 1 and sessions[0].channel_ref.channel_id == channel_id:
        return sessions[0].ref
    buttons = [
        Button(format_session_label(ctx, session, sessions), get_custom_id(session.ref))
        for session in sessions[:MAX_LISTED_GAMES]
    ]
    raise UserError(
        ErrorCode.WHICH_LAKE,
        reply=[t("Which lake do you mean?"), *split_rows([*buttons, build_cancel_button(t)], 3)],
    )


def _disambiguate_title(t: Localizer, session: GameSession, sessions: list[GameSession]) -> str:
    """Return the title of `session`, made distinct from the titles of the other `sessions`.

    If another game in the same channel has the same title, append the number of tiles left.
    """
    text = format_title(t, session)
    channel_sessions = (
        o for o in sessions if o.id != session.id and o.channel_ref == session.channel_ref
    )
    if all(format_title(t, other) != text for other in channel_sessions):
        return text
    return " · ".join((text, t.ngettext("{n} tile left", "{n} tiles left", session.game.pile)))


def format_session_label(ctx: Context, session: GameSession, sessions: list[GameSession]) -> str:
    """Format a label that distinguishes `session` from the other `sessions`.

    The label includes the channel's name if the session is in another guild channel or thread.
    """
    text = _disambiguate_title(ctx.t, session, sessions)
    channel = ctx.bot.get_channel(session.channel_ref.channel_id)
    if channel == ctx.discord_channel or not isinstance(
        channel, discord.abc.GuildChannel | discord.Thread
    ):
        return text
    return f"{text} · #{get_prefix(channel.name, 20)}"
