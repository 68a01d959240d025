"""The ending: the game message of a session that finished or was ended early."""

import asyncio
from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import NamedTuple

from discord import ButtonStyle

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog
from bot.cogs.game import status
from bot.cogs.game.threads import close_invitation
from bot.interactions import routes
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.router import button
from bot.locales.localizer import Localizer
from bot.locales.markup import format_heading, format_subtext, format_user_mention, join_lines
from bot.locales.names import format_team
from bot.messaging.message_spec import Button, ImageAttachment, MessageSpec, split_rows
from bot.messaging.plan import Update, UpdatePlan
from bot.messaging.updater import GameMessage
from bot.presentation.buttons import (
    build_add_result_button,
    build_cancel_button,
    build_close_button,
    build_daily_button,
    build_leaderboard_button,
    build_request_button,
)
from bot.presentation.picture import build_lake_image, fetch_ending_light
from bot.presentation.pond import build_pond_button, format_planting
from bot.presentation.results import format_challenge_rank, format_streak, get_streak_days
from bot.presentation.titles import (
    format_end_title,
    format_kind,
    format_players,
    format_score,
    format_title,
    is_in_top_half,
)
from gentle_rain.leaderboard.pages import Ranking
from gentle_rain.participants import ChannelRef
from gentle_rain.pond.service import Planting
from gentle_rain.sessions.kinds import GameKind, GameOptions, Mode, Seating, StartRequest
from gentle_rain.sessions.models import GameSession, SessionStatus

RESULT_TIMEOUT_SECONDS = 1.0
"""How long an ending waits for its rank and par. If they come later, an edit adds them."""


class Standing(NamedTuple):
    """The formatted rank and daily streak in a game's final message. Each is None if omitted."""

    rank: str | None = None
    streak: str | None = None


class EndingCog(BaseCog):
    """The More and Add to leaderboard buttons of a finished game."""

    @button(routes.ENDING_MORE)
    @auto_defer
    async def show_ending_more_page(self, ctx: Context, game_id: int) -> None:
        """Reply with the buttons that don't fit on the final message of game `game_id`."""
        t = ctx.t
        session, _ = await self.bot.history_service.get_finished_session(ctx.invoker, game_id)
        _, more_buttons = await _build_buttons(self.bot, t, session, ctx.invoker.channel_ref)
        text = join_lines(format_heading(t("More")), format_subtext(format_title(t, session)))
        await ctx.send_reply(
            [text, *split_rows([*more_buttons, build_close_button(t)], 3)], temporary=True
        )

    @button(routes.ADD_RESULT, cooldown="share")
    async def add_to_leaderboard(self, ctx: Context, game_id: int, confirmed: bool) -> None:
        """Add the score of private game `game_id` to the leaderboard, if `confirmed` is true.

        If `confirmed` is false, only ask the invoker to confirm.
        """
        t = ctx.t
        if confirmed:
            await ctx.show_session(
                await self.bot.history_service.add_to_leaderboard(ctx.invoker, game_id), Update.SHOW
            )
            return
        text = t(
            "Everyone in the server or DM where you played this lake will see your name and score. "
            "They can also open its picture, time-lapse and record."
        )
        confirm_button = Button(
            t("Add it"), routes.ADD_RESULT.build_custom_id(game_id, True), ButtonStyle.primary
        )
        await ctx.send_reply([text, [confirm_button, build_cancel_button(t)]], temporary=True)


async def build_ending_message(
    bot: GentleRainBot,
    t: Localizer,
    session: GameSession,
    channel_ref: ChannelRef,
    plan: UpdatePlan,
) -> GameMessage:
    """Build the final message of a game that is over, for display in channel `channel_ref`.

    The message includes the game's rank and par (the AI player's score with the same tiles), unless
    computing them takes longer than `RESULT_TIMEOUT_SECONDS`. In that case the returned
    `GameMessage` holds a task that completes when both are available.
    """
    once_shown = partial(_update_related_messages, bot, session)
    light = await fetch_ending_light(bot.settings_service, session)
    if session.status is SessionStatus.ENDED:
        image = build_lake_image(t, session, light=light)
        return GameMessage(
            _build_ended_early_message(t, session, image, bot.clock()), on_shown=once_shown
        )

    standing = bot.tasks.spawn_task(_format_standing(bot, t, session, channel_ref))
    par = bot.tasks.spawn_task(bot.par_calculator.get_game_par(session))
    # In another scope, "our pond" would name the wrong pond.
    is_in_scope = session.is_in_scope(channel_ref)
    planting = await bot.pond_service.get_planting(session.id) if is_in_scope else Planting()
    _, pending_tasks = await asyncio.wait([standing, par], timeout=RESULT_TIMEOUT_SECONDS)
    main_buttons, _ = await _build_buttons(bot, t, session, channel_ref)
    spec: MessageSpec = [
        _format_result(
            t,
            session,
            _get_result_if_done(standing) or Standing(),
            _get_result_if_done(par),
            planting,
            plan.mentioned,
        ),
        build_lake_image(t, session, light=light, animals=planting.animals),
        [*main_buttons, Button(t("More"), routes.ENDING_MORE.build_custom_id(session.id))],
    ]
    incomplete = bot.tasks.spawn_task(asyncio.wait(pending_tasks)) if pending_tasks else None
    return GameMessage(spec, incomplete, once_shown)


async def _update_related_messages(bot: GentleRainBot, session: GameSession) -> None:
    """Update the other messages about a game after its final message has been sent.

    If the game has its own thread, edit the thread's starter message to show the result. Then
    dispatch the `ending_shown` event to other Cogs.
    """
    if session.config.invitation_id:
        await close_invitation(bot, session)
    bot.dispatch("ending_shown", session)


async def _format_standing(
    bot: GentleRainBot, t: Localizer, session: GameSession, channel_ref: ChannelRef
) -> Standing:
    if session.config.kind is GameKind.CHALLENGE:
        rank = await format_challenge_rank(bot, t, session, good_news=not session.is_private)
        return Standing(rank)
    # A streak reveals play in other servers and DMs, so only a private ending shows it.
    streak_days = await get_streak_days(bot, session) if session.is_private else 0
    rank = await _format_rank_line(bot, t, session, channel_ref)
    return Standing(rank, format_streak(t, streak_days))


def _get_result_if_done[T](task: asyncio.Task[T]) -> T | None:
    return task.result() if task.done() and not (task.cancelled() or task.exception()) else None


def _format_result(
    t: Localizer,
    session: GameSession,
    standing: Standing,
    par: int | None,
    planting: Planting,
    mentioned: Collection[int],
) -> str:
    """Return the text of the final message of `session`, in at most four lines.

    The lines give the score, the rank, the players, and what the game added to the guild's or DM's
    cumulative totals (`planting`). Every user id in `mentioned` is mentioned.
    """
    players = None if session.is_private else format_players(t, session, mentioned=mentioned)
    extra_mentions = [
        format_user_mention(user_id)
        for user_id in mentioned
        if format_user_mention(user_id) not in (players or "")
    ]
    kind = format_kind(t, session, session.moved_at)
    return join_lines(
        _format_score_line(t, session, par),
        standing.rank,
        format_subtext(players, *extra_mentions, kind, standing.streak),
        format_planting(t, planting),
    )


def _format_score_line(t: Localizer, session: GameSession, par: int | None) -> str:
    """Return a line with the score of `session`, and a remark if it matches or beats `par`.

    `par` is the AI player's score with the same tiles, or None if unknown. An unscored (zen) game
    gets a title and a fixed sentence instead.
    """
    if not session.config.mode.keeps_score:
        return f"**{format_end_title(t, session)}** · {format_score(t, session)}"
    text, score = format_score(t, session), session.game.score
    if par is None or score < par:
        return text
    if score == par:
        return f"{text} · " + t("You matched the bot's par 🌟")
    return f"{text} · " + t("You beat the bot's par of {par} 🌟", par=par)


async def _build_buttons(
    bot: GentleRainBot, t: Localizer, session: GameSession, channel_ref: ChannelRef
) -> tuple[list[Button], list[Button]]:
    """Return two lists of buttons for a finished game.

    The first list has the three buttons for the game's final message. The second has the rest,
    which the More button reveals.
    """
    share_button = Button(t("Share"), routes.SHARE.build_custom_id(session.id), ButtonStyle.success)
    results = [build_leaderboard_button(t, session)] if session.config.mode.keeps_score else []
    results.insert(0 if session.is_private or session.config.day else 1, share_button)
    if session.config.shared_shuffle and not session.config.day:
        results = [
            Button(t("Results"), routes.RESULTS.build_custom_id(session.id)),
            share_button,
        ]
    mode = Mode.ZEN if session.config.mode is Mode.ZEN else Mode.SCORED
    buttons = [
        _build_again_button(t, session, bot.clock()),
        Button(t("Time-lapse"), routes.REPLAY.build_custom_id(session.id)),
        *results,
        Button(t("Review"), routes.REVIEW.build_custom_id(session.id)),
        Button(
            t.pgettext("a button that posts one", "Challenge"),
            routes.CHALLENGE.build_custom_id(session.id),
        ),
        build_request_button(
            t("Try this shuffle again"),
            StartRequest(GameOptions(mode, Seating.PRIVATE), retry=session.id),
        ),
        build_pond_button(t),
    ]
    # A button that adds the result replaces the third button. The More page always includes the
    # replaced button, because the result may be added before More is clicked.
    third_button = buttons[2]
    if session.is_private and session.config.kind is GameKind.ORDINARY and not session.hinted:
        if not (await bot.history_service.get_result(session.id)).ranked:
            third_button = Button(
                t("Add to leaderboard"), routes.ADD_RESULT.build_custom_id(session.id, False)
            )
    elif session.is_in_scope(channel_ref):
        return buttons[:3], buttons[3:]
    elif await bot.daily_service.can_add_result(session, channel_ref):
        third_button = build_add_result_button(t, session)
    return [*buttons[:2], third_button], buttons[2:]


def _build_ended_early_message(
    t: Localizer, session: GameSession, image: ImageAttachment, now: datetime
) -> MessageSpec:
    unranked = t("It is not on the leaderboard") if session.config.mode.keeps_score else None
    text = join_lines(
        format_heading(t("This lake is resting")),
        t("It was ended early, and can't be continued."),
        format_subtext(status.format_event(t, session), unranked),
    )
    return [
        text,
        image,
        [_build_again_button(t, session, now), Button(t("Help"), routes.HELP.build_custom_id(0))],
    ]


def _build_again_button(t: Localizer, session: GameSession, now: datetime) -> Button:
    if session.config.is_day_over(now) or (
        session.config.mode is Mode.DAILY and session.status is SessionStatus.ENDED
    ):
        return build_daily_button(t)
    label = t("Play a new shuffle") if session.config.shared_shuffle else t("Play again")
    return Button(label, routes.AGAIN.build_custom_id(session.id), ButtonStyle.primary)


async def _format_rank_line(
    bot: GentleRainBot, t: Localizer, session: GameSession, channel_ref: ChannelRef
) -> str | None:
    """Return a line with the leaderboard rank of `session` and any records that it set.

    Return None if the game is unranked. `channel_ref` is where the line will be shown. For a public
    game shown in its own guild or DM, the rank is included only if the team beat its best score or
    is in the top half.
    """
    ranking = await bot.leaderboard_service.get_ranking(session)
    if ranking is None:
        return None
    if not session.is_in_scope(channel_ref):
        placeholders = {
            "rank": t.format_number(ranking.rank),
            "total": t.format_number(ranking.teams),
        }
        if session.channel_ref.is_guild:
            return t("**#{rank}** of {total} in the server where you began it.", **placeholders)
        return t("**#{rank}** of {total} in the DM where you began it.", **placeholders)
    improved = ranking.team_before is not None and session.game.score > ranking.team_before
    shows_rank = session.is_private or improved or is_in_top_half(ranking.rank, ranking.teams)
    record = _format_record(t, session, ranking)
    if ranking.personal_bests and not record:
        names = format_team(t, [session.players[player] for player in ranking.personal_bests], 3)
        record = t("A personal best for {names}.", names=names)
    return " ".join(
        filter(None, (_format_rank(t, session, ranking) if shows_rank else None, record))
    )


def _format_rank(t: Localizer, session: GameSession, ranking: Ranking) -> str:
    placeholders = {"rank": t.format_number(ranking.rank), "total": t.format_number(ranking.teams)}
    best = ranking.team_best
    if session.config.day:
        return t("**#{rank}** of {total} on this daily lake.", **placeholders)
    if best == session.game.score:
        return t("**#{rank}** of {total} on the leaderboard.", **placeholders)
    if len(session.team) > 1:
        return t(
            "Your best together, {best}, is **#{rank}** of {total} on the leaderboard.",
            best=best,
            **placeholders,
        )
    return t(
        "Your best, {best}, is **#{rank}** of {total} on the leaderboard.",
        best=best,
        **placeholders,
    )


def _format_record(t: Localizer, session: GameSession, ranking: Ranking) -> str | None:
    if ranking.record_before is None:
        return t("The first score to beat.")
    if session.game.score <= ranking.record_before:
        return None
    if session.config.day:
        return t("The day's best so far!")
    return t("A new server record!") if session.channel_ref.is_guild else t("A new record!")
