"""Challenges: posting a challenge, starting attempts at it, and updating its message."""

import logging
from dataclasses import replace
from datetime import timedelta
from functools import partial

import discord
from discord import ButtonStyle, HTTPException, app_commands
from discord.ext import commands

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog, scheduled_job
from bot.cogs.game.seats import show_seat
from bot.cogs.game.show import build_link_buttons
from bot.cogs.game.start import build_no_thread_message, start_and_show_game
from bot.cogs.game.threads import ThreadsCog, get_thread_fault, show_in_thread
from bot.cogs.posting import (
    build_already_posted_error,
    build_post_link,
    post_announcement,
    post_public_message,
    require_may_post,
)
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.router import button
from bot.locales.catalogues import get_localizer
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import (
    format_channel_mention,
    format_heading,
    format_subtext,
    join_lines,
)
from bot.locales.names import format_player_name, format_team
from bot.messaging.calls import DELIVERY_ERRORS, UNKNOWN_MESSAGE
from bot.messaging.channel import ChannelMessenger
from bot.messaging.message_spec import Button, MessageSpec, count_utf16_units
from bot.presentation.buttons import build_cancel_button, build_close_button
from bot.presentation.titles import MEDALS, format_title, list_unranked_reasons
from bot.runtime.locks import KeyedLock
from gentle_rain.challenge import (
    DEFAULT_SEAT_COUNT,
    MAX_LISTED_RESULTS,
    Challenge,
    require_may_challenge,
)
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.sessions.kinds import PRIVATE_OPTIONS, GameKind, StartRequest
from gentle_rain.sessions.models import GameSession

log = logging.getLogger(__name__)

MAX_LIST_LENGTH = 2400
"""The result list's limit in UTF-16 units. Other text gets the rest of a message's 4,000."""
MAX_LISTED_NAME_LENGTH = 18
MAX_LISTED_THREADS = 10
CARDS_PER_MINUTE = 200
SEAT_TIMEOUT_SECONDS = 30
"""The timeout for acquiring the seating lock after a click on Play together."""


class ChallengeCog(BaseCog):
    """Handles `/rain challenge`, and the buttons and updates of each challenge's public message.

    A challenge is a tile order that is posted for other users to play. Its public message, which
    lists the results, is called its card.
    """

    def __init__(self, bot: GentleRainBot) -> None:
        super().__init__(bot)
        self._editing_lock = KeyedLock[int]()
        """By shared shuffle id. Serializes the edits and reposts of a card."""
        self._seating_lock = KeyedLock[int]()
        """By shared shuffle id. Without it, simultaneous clicks would each start a game."""

    @app_commands.command(
        description=translatable("Post one shuffle for everyone to play, alone or together")
    )
    async def challenge(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.post_new_challenge)

    @commands.Cog.listener()
    async def on_ending_shown(self, session: GameSession) -> None:
        """Update the results in a challenge's public message, if `session` was a game of a
        challenge.

        This listener runs after the final message of a game has been sent.
        """
        if session.config.shared_shuffle and session.config.kind is GameKind.CHALLENGE:
            self.bot.tasks.spawn_task(self.update_card(session.config.shared_shuffle.id))

    async def post_new_challenge(self, ctx: Context) -> None:
        """Shuffle the tiles, and post that tile order as a challenge for other users to play."""
        ctx.check_cooldown("challenge")
        await require_may_post(ctx)
        await self._create_and_post(ctx, self.bot.shuffler())

    @button(routes.CHALLENGE)
    @auto_defer
    async def offer_challenge(self, ctx: Context, game_id: int) -> None:
        """Ask the invoker whether to post the tile order of game `game_id` for others to play.

        If that tile order is already a challenge, reply with a link to the challenge instead.
        """
        t, session = ctx.t, await _get_origin(ctx, game_id)
        if session.config.shared_shuffle and (
            existing := await self.bot.challenge_service.get_challenge(
                session.config.shared_shuffle.id
            )
        ):
            text = t("This shuffle is a challenge already. Its card lists the results.")
            buttons = [build_post_link(t, existing.channel_ref, existing.message_id)]
        else:
            text = join_lines(
                format_heading(format_title(t, session)),
                format_subtext(*list_unranked_reasons(t, session, session.moved_at)),
                t("Post this shuffle here as a challenge?"),
                t("Everyone will see your name and your score.")
                if session.config.mode.keeps_score
                else None,
            )
            confirm_id = routes.POST_CHALLENGE.build_custom_id(game_id, False)
            buttons = [
                Button(t("Post the challenge"), confirm_id, ButtonStyle.primary),
                build_cancel_button(t),
            ]
        await ctx.send_reply([text, buttons], temporary=True)

    @button(routes.POST_CHALLENGE, cooldown="challenge")
    async def post_challenge(self, ctx: Context, game_id: int, repost: bool) -> None:
        """Post the tile order of finished game `game_id` as a challenge for other users to play.

        With `repost`, replace the challenge message that was posted earlier for this game.
        """
        post = partial(self._create_and_post, ctx, await _get_origin(ctx, game_id))
        await post_announcement(
            ctx,
            game_id,
            "challenge",
            post,
            again=routes.POST_CHALLENGE.build_custom_id(game_id, True),
            repost=repost,
        )

    async def _create_and_post(self, ctx: Context, source: GameSession | tuple[int, ...]) -> int:
        """Create a challenge, post its public message, and return that message's id.

        `source` is the tile order that users will play, or a finished game whose tile order is
        reused.
        """
        challenges = self.bot.challenge_service
        shared_shuffle_id = await challenges.create_challenge(
            ctx.invoker, source, allows_groups=get_thread_fault(ctx) is None
        )
        challenge = await challenges.get_challenge(shared_shuffle_id)
        assert challenge is not None
        message_id = await post_public_message(ctx, build_challenge_card(challenge))
        await challenges.save_message_id(shared_shuffle_id, message_id)
        self.bot.tasks.spawn_task(self._add_par(challenge))
        return message_id

    @button(routes.RESULTS, cooldown="leaderboard")
    @auto_defer
    async def show_challenge_results(self, ctx: Context, game_id: int) -> None:
        """Reply ephemerally with all results of the challenge that game `game_id` was played in.

        A challenge is a tile order that is posted for other users to play.
        """
        t, channel_ref = ctx.t, ctx.invoker.channel_ref
        session, _ = await self.bot.history_service.get_finished_session(ctx.invoker, game_id)
        challenge = (
            await self.bot.challenge_service.get_challenge(session.config.shared_shuffle.id)
            if session.config.shared_shuffle
            else None
        )
        if challenge is None:
            raise UserError(ErrorCode.UNKNOWN_GAME)
        buttons = [build_post_link(t, challenge.channel_ref, challenge.message_id)]
        if channel_ref.is_within(challenge.channel_ref.channel_id):
            buttons.append(
                Button(
                    t("Post it again"),
                    routes.CARD_AGAIN.build_custom_id(challenge.shared_shuffle.id),
                )
            )
        *results, _ = build_challenge_card(replace(challenge, language=ctx.invoker.language))
        await ctx.send_reply([*results, [*buttons, build_close_button(t)]], temporary=True)

    @button(routes.CARD_AGAIN, cooldown="challenge")
    async def repost_card(self, ctx: Context, shared_shuffle_id: int) -> None:
        """Post the public message of challenge `shared_shuffle_id` again in its original channel.

        If the old message can still be edited, update it instead, and raise `UserError` with a
        link.
        """
        await require_may_post(ctx)
        async with self._editing_lock.hold(shared_shuffle_id):
            challenge = await self._get_clicked_challenge(ctx, shared_shuffle_id)
            spec, is_same_channel = (
                build_challenge_card(challenge),
                challenge.channel_ref.channel_id == ctx.invoker.channel_ref.channel_id,
            )
            messenger = (
                ctx.get_messenger()
                if is_same_channel
                else ChannelMessenger(self.bot.sender, challenge.channel_ref)
            )
            try:
                if challenge.message_id and messenger.can_edit(challenge.message_id):
                    await messenger.edit_message(challenge.message_id, spec)
                    raise build_already_posted_error(
                        ctx.t, [build_post_link(ctx.t, challenge.channel_ref, challenge.message_id)]
                    )
            except HTTPException as error:
                if error.code != UNKNOWN_MESSAGE:
                    raise
            message_id = (
                await post_public_message(ctx, spec)
                if is_same_channel
                else (await messenger.post_message(spec)).message_id
            )
            await self.bot.challenge_service.save_message_id(shared_shuffle_id, message_id)
        await ctx.send_reply(
            [
                ctx.t("It is posted again."),
                [build_post_link(ctx.t, challenge.channel_ref, message_id)],
            ],
            temporary=True,
        )

    @button(routes.ALONE, cooldown="start")
    async def play_alone(self, ctx: Context, shared_shuffle_id: int) -> None:
        """Start a private game for the invoker, with the tile order of challenge
        `shared_shuffle_id`.
        """
        await self._get_clicked_challenge(ctx, shared_shuffle_id)
        await start_and_show_game(ctx, StartRequest(PRIVATE_OPTIONS, challenge=shared_shuffle_id))

    @button(routes.TOGETHER)
    async def play_together(self, ctx: Context, shared_shuffle_id: int) -> None:
        """Add the invoker to a group game of challenge `shared_shuffle_id`, or start one."""
        await self.take_seat(ctx, shared_shuffle_id, None)

    @button(routes.SIT, cooldown="join", open_channel=True)
    async def take_seat(
        self, ctx: Context, shared_shuffle_id: int, accepts_fifth_seat: bool | None
    ) -> None:
        """Add the invoker to a group game of the challenge, or start a group game in a new thread.

        If the only game to join already has four players, the invoker is asked whether to be its
        fifth player. `accepts_fifth_seat` is their answer, or None if they have not been asked.
        """
        await require_may_post(ctx)
        request = StartRequest(challenge=shared_shuffle_id)
        async with self._seating_lock.hold(shared_shuffle_id, timeout=SEAT_TIMEOUT_SECONDS):
            joined = await _join_open_session(
                ctx, await self._get_clicked_challenge(ctx, shared_shuffle_id), accepts_fifth_seat
            )
            opened = (
                None
                if joined
                else await self.bot.require_cog(ThreadsCog).open_in_thread(ctx, request)
            )
        if joined:
            await show_seat(ctx, joined)
        elif opened:
            await self.bot.challenge_service.set_card_state(shared_shuffle_id, "due")
            self.bot.tasks.spawn_task(self.update_card(shared_shuffle_id))
            await show_in_thread(ctx, opened)
        else:
            await ctx.send_reply(build_no_thread_message(ctx.t, request), temporary=True)

    async def _get_clicked_challenge(self, ctx: Context, shared_shuffle_id: int) -> Challenge:
        """Return challenge `shared_shuffle_id`, and update its clicked message in the background.

        The update happens now because a bot without channel access can edit the message only with a
        click's interaction token. Raise `UserError` if the challenge is not in the invoker's guild
        or DM.
        """
        bot, challenge = self.bot, await self.bot.challenge_service.get_challenge(shared_shuffle_id)
        if challenge is None or challenge.channel_ref.scope_id != ctx.invoker.channel_ref.scope_id:
            raise UserError(ErrorCode.UNKNOWN_GAME)
        if (
            ctx.clicked_message_id
            and not ctx.on_page
            and challenge.message_id in (None, ctx.clicked_message_id)
        ):
            if challenge.message_id is None:  # the bot stopped before it saved the message id
                await bot.challenge_service.save_message_id(
                    shared_shuffle_id, ctx.clicked_message_id
                )
            messenger = ctx.get_messenger()
            messenger.cache_token(ctx.clicked_message_id)
            bot.tasks.spawn_task(self.update_card(shared_shuffle_id, messenger))
        bot.tasks.spawn_task(self._add_par(challenge))
        return challenge

    async def update_card(
        self, shared_shuffle_id: int, messenger: ChannelMessenger | None = None
    ) -> None:
        """Edit the public message of challenge `shared_shuffle_id`, if its results are out of date.

        Results that arrive during the edit are shown by the next edit. `messenger` defaults to one
        that uses the bot token.
        """
        async with self._editing_lock.hold(shared_shuffle_id):
            was_stale = await self.bot.challenge_service.set_card_state(shared_shuffle_id, "shown")
            if not (
                challenge := was_stale
                and await self.bot.challenge_service.get_challenge(shared_shuffle_id)
            ):
                return
            messenger = messenger or ChannelMessenger(self.bot.sender, challenge.channel_ref)
            if challenge.message_id and messenger.can_edit(challenge.message_id):
                try:
                    await messenger.edit_message(
                        challenge.message_id, build_challenge_card(challenge)
                    )
                    return
                except DELIVERY_ERRORS as error:
                    log.info(
                        "challenge card edit failed: shared_shuffle_id=%d error=%r",
                        shared_shuffle_id,
                        error,
                    )
            await self.bot.challenge_service.set_card_state(shared_shuffle_id, "missed")

    async def _add_par(self, challenge: Challenge) -> None:
        if (
            challenge.par is None
            and (par := await self.bot.par_calculator.compute_par(challenge.order)) is not None
        ):
            await self.bot.challenge_service.set_par(challenge.shared_shuffle.id, par)
            await self.update_card(challenge.shared_shuffle.id)

    @scheduled_job(every=timedelta(minutes=1))
    async def update_challenge_cards(self) -> None:
        """Edit the public challenge messages whose results are still out of date.

        This scheduled job covers a game that a manager removed from the leaderboards, and a game
        whose final message was never sent.
        """
        for shared_shuffle_id in await self.bot.challenge_service.list_stale_cards(
            CARDS_PER_MINUTE
        ):
            await self.bot.sender.wait_for_background_slot()
            await self.update_card(shared_shuffle_id)


async def _get_origin(ctx: Context, game_id: int) -> GameSession:
    session, _ = await ctx.bot.history_service.get_finished_session(ctx.invoker, game_id)
    require_may_challenge(session, ctx.invoker, ctx.bot.clock())
    return session


async def _join_open_session(
    ctx: Context, challenge: Challenge, accepts_fifth_seat: bool | None
) -> GameSession | None:
    """Add the invoker to an unfinished group game of `challenge`, and return that game's session.

    Return None if the caller should start a new game instead. Raise `UserError` if the invoker is
    already in one of these games, has already played this tile order, or must first be asked
    whether to join as a fifth player. `accepts_fifth_seat` is their answer, or None before they are
    asked.
    """
    t = ctx.t
    for session in challenge.open_sessions:
        if session.is_seated(ctx.invoker.user_id):
            text = t(
                "Your lake is in {thread}.",
                thread=format_channel_mention(session.channel_ref.channel_id),
            )
            raise UserError(
                ErrorCode.ALREADY_AT_TABLE, reply=[text, build_link_buttons(t, session)]
            )
    if await ctx.bot.challenge_service.has_attempted(ctx.invoker, challenge):
        text = t("You have already played this shuffle. You can practise it in private.")
        practise = Button(
            t("Practise"),
            routes.ALONE.build_custom_id(challenge.shared_shuffle.id),
            ButtonStyle.primary,
        )
        raise UserError(ErrorCode.ALREADY_ANSWERED, reply=[text, [practise]])
    joinable = challenge.find_joinable_session(ctx.bot.clock())
    if joinable and len(joinable.turn_order.seats) >= DEFAULT_SEAT_COUNT and not accepts_fifth_seat:
        if accepts_fifth_seat is None:
            text = t("You would sit alone at a new table. There is a fifth seat at another.")
            fifth_seat_button = Button(
                t("Take a fifth seat"),
                routes.SIT.build_custom_id(challenge.shared_shuffle.id, True),
                ButtonStyle.primary,
            )
            new_session_button = Button(
                t("Open a new table"),
                routes.SIT.build_custom_id(challenge.shared_shuffle.id, False),
            )
            raise UserError(
                ErrorCode.FIFTH_SEAT, reply=[text, [fifth_seat_button, new_session_button]]
            )
        return None
    try:
        return joinable and await ctx.bot.session_service.join_session(ctx.invoker, joinable.ref)
    except UserError as error:
        if error.code not in (
            ErrorCode.NO_ROOM,
            ErrorCode.GAME_CLOSED,
        ):  # the session filled up or closed concurrently
            raise
        return None


def build_challenge_card(challenge: Challenge) -> MessageSpec:
    """Return the public message of `challenge`, with its results and play buttons."""
    t, origin = get_localizer(challenge.language), challenge.origin
    invitation = t("How well can you play this shuffle?")
    if origin and origin.config.mode.keeps_score:
        names = format_team(t, [origin.players[player] for player in origin.team])
        invitation = join_lines(
            t("Score to match: **{score}**, by {names}", score=origin.game.score, names=names),
            format_subtext(*list_unranked_reasons(t, origin, origin.moved_at)),
        )
    threads = [
        format_channel_mention(session.channel_ref.channel_id)
        for session in challenge.open_sessions[-MAX_LISTED_THREADS:]
    ]
    par = None if challenge.par is None else t("Par {par}", par=challenge.par)
    play_buttons = [
        Button(
            t("Play alone"),
            routes.ALONE.build_custom_id(challenge.shared_shuffle.id),
            ButtonStyle.primary,
        )
    ]
    if challenge.allows_groups:
        play_buttons.append(
            Button(
                t("Play together"),
                routes.TOGETHER.build_custom_id(challenge.shared_shuffle.id),
                ButtonStyle.primary,
            )
        )
    return [
        join_lines(
            format_heading(t("A challenge 🪷")),
            invitation,
            format_subtext(t("Everyone gets the same tiles. Your first result is listed here.")),
        ),
        join_lines(f"🌟 **{par}**" if par else None, *_format_rows(t, challenge)),
        format_subtext(t("In play: {threads}", threads=" ".join(threads))) if threads else "",
        play_buttons,
    ]


def _format_rows(t: Localizer, challenge: Challenge) -> list[str]:
    rows, max_length = list[str](), MAX_LIST_LENGTH
    for result in challenge.results[:MAX_LISTED_RESULTS]:
        names = t.join_and(
            format_player_name(t, challenge.players[p], MAX_LISTED_NAME_LENGTH) for p in result.team
        )
        if result.rank is None:
            row = " · ".join((f"💡 **{result.score}**", names, t("with a hint")))
        else:
            row = f"{MEDALS.get(result.rank, f'`{result.rank}`')} **{result.score}** · {names}"
        if (max_length := max_length - count_utf16_units(row)) < 0:
            break
        rows.append(row)
    if omitted_count := len(challenge.results) - len(rows):
        rows.append(format_subtext(t.ngettext("And {n} more", "And {n} more", omitted_count)))
    return rows


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    await bot.add_cog(ChallengeCog(bot))
