"""Building the daily posts, and sending them and their lakes without delaying open games."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from typing import NamedTuple

import discord

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog, scheduled_job
from bot.interactions import routes
from bot.locales.catalogues import get_localizer
from bot.locales.localizer import Localizer
from bot.locales.markup import format_heading, format_role_mention, format_subtext, join_lines
from bot.locales.names import MAX_NAME_LENGTH, format_player_name
from bot.messaging import calls
from bot.messaging.channel import ChannelMessenger
from bot.messaging.message_spec import (
    Block,
    Button,
    ImageAttachment,
    PlainMessageSpec,
    get_remaining_length,
)
from bot.messaging.plan import Update, UpdateRequest
from bot.presentation.buttons import build_daily_button
from bot.presentation.pond import build_pond_button, build_pond_image
from bot.presentation.titles import MEDALS
from bot.runtime.tasks import TICK_INTERVAL
from bot.runtime.worker import OverloadedError, Priority, WorkerLostError
from gentle_rain.base_service import DAY
from gentle_rain.daily_post.service import (
    DailyPost,
    DaySummary,
    DueLake,
    NameList,
    PodiumStep,
    SharedGamesSummary,
)
from gentle_rain.database.connection import StorageError
from gentle_rain.leaderboard.pages import PageRef, Period
from gentle_rain.participants import ChannelRef, Player, disambiguate_players

log = logging.getLogger(__name__)
OutcomeRecorder = Callable[[DailyPost], Awaitable[DueLake | None]]
"""The service method that records a send attempt. After a success it returns the post's lake."""

POSTS_PER_SECOND = 8
"""Enough for 2,000 guilds in five minutes, if nobody is playing."""
MAX_YIELD_SECONDS = 1
"""How long a post waits for running interactions, whose pictures share the uplink with its own."""
MAX_CONCURRENT_POSTS = 8
PAR_TIMEOUT_SECONDS = 10
"""The timeout for the worker to compute par. After it, the post omits par."""
DRAW_TIMEOUT_SECONDS = 10
"""The timeout for the worker to draw the pond. After it, the post describes the pond in words."""


class DailyPostCog(BaseCog):
    """Sends each guild's daily post: a scheduled announcement of today's game and yesterday's
    results.
    """

    # Due every half tick, so that the job still runs on a tick that comes a moment early.
    @scheduled_job(every=TICK_INTERVAL / 2)
    async def send_daily_posts(self) -> None:
        """Send each due daily post (a scheduled announcement), and the public game below it.

        Stop when nothing is due, or when the bot is overloaded or stopping.
        """
        loop, service = asyncio.get_running_loop(), self.bot.daily_post_service
        running: dict[asyncio.Task[None], int] = {}
        """The guild id of each running task."""
        next_send_time = loop.time()
        while not (self.bot.is_overloaded or self.bot.tasks.is_stopping) and (
            due := await service.claim_due_lake() or await service.claim_due_post()
        ):
            if isinstance(due, DueLake) and due.scope_id in running.values():
                continue  # the previous attempt has outlasted the retry delay
            await asyncio.sleep(next_send_time - loop.time())
            await self.bot.tasks.wait_until_idle(MAX_YIELD_SECONDS, ignored=running)
            next_send_time = max(next_send_time + 1 / POSTS_PER_SECOND, loop.time())
            task = self.bot.tasks.spawn_task(
                _try_send_lake(self.bot, due)
                if isinstance(due, DueLake)
                else _try_send_daily_post(self.bot, due)
            )
            running[task] = due.scope_id
            task.add_done_callback(running.pop)
            if len(running) >= MAX_CONCURRENT_POSTS:
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        if running:
            await asyncio.wait(running)


async def _try_send_daily_post(bot: GentleRainBot, daily_post: DailyPost) -> None:
    record_outcome: OutcomeRecorder = bot.daily_post_service.schedule_retry
    try:
        record_outcome = await _send_daily_post(bot, daily_post)
    except (*calls.DELIVERY_ERRORS, StorageError) as error:
        log.warning("daily post failed: guild_id=%d error=%r", daily_post.scope_id, error)
        if calls.get_error_code(error) == calls.UNKNOWN_CHANNEL:
            record_outcome = bot.daily_post_service.mark_channel_deleted
    except Exception:
        log.exception("daily post failed: guild_id=%d", daily_post.scope_id)
    try:
        due_lake = await record_outcome(daily_post)
    except StorageError as error:
        log.error("daily post outcome not saved: guild_id=%d error=%r", daily_post.scope_id, error)
    else:
        if due_lake:
            await _try_send_lake(bot, due_lake)


async def _try_send_lake(bot: GentleRainBot, due_lake: DueLake) -> None:
    try:
        if await _send_lake(bot, due_lake):
            await bot.daily_post_service.mark_lake_done(due_lake)
    except StorageError as error:
        log.warning("morning lake failed: guild_id=%d error=%r", due_lake.scope_id, error)


async def _send_lake(bot: GentleRainBot, due_lake: DueLake) -> bool:
    """Post the message of the public game that follows a daily post, in the channel of `due_lake`.

    Create the game, or reuse an earlier daily post's unfinished one; post nothing if a member's
    game is in progress there. Return False if a retry is needed, and True otherwise.
    """
    guild = bot.get_guild(due_lake.scope_id)
    channel = ChannelMessenger(bot.sender, due_lake.channel_ref)
    if guild is None or not channel.can_post:
        return False
    await bot.sender.wait_for_background_slot()
    session = await bot.start_service.open_morning_lake(
        due_lake.channel_ref, guild.preferred_locale.value, due_lake.posted_at
    )
    if session is None or (session.message and session.message.sent_at >= due_lake.posted_at):
        return True
    old_message = session.message
    update = Update.SHOW if old_message else Update.SYNC
    message = (
        await bot.updater.try_update_message(session, UpdateRequest(update, channel))
    ).message
    return message is not None and not (
        old_message and old_message.message_id == message.message_id
    )


async def _send_daily_post(bot: GentleRainBot, daily_post: DailyPost) -> OutcomeRecorder:
    guild = bot.get_guild(daily_post.scope_id)
    channel = ChannelMessenger(bot.sender, ChannelRef(daily_post.scope_id, daily_post.channel_id))
    # A channel that the cache lacks may still exist. `DeletedChannelsCog` asks Discord about it.
    if guild is None or not channel.can_post:
        return bot.daily_post_service.schedule_retry
    t = get_localizer(daily_post.settings.language or guild.preferred_locale.value)
    # A deleted role would render as "unknown role" in every daily post.
    role = (
        daily_post.settings.daily_role
        if guild.get_role(daily_post.settings.daily_role or 0)
        else None
    )
    spec = build_daily_post(t, daily_post, await _fetch_summary(bot, daily_post), role)
    spec = PlainMessageSpec([await _draw_in_worker(bot, block) for block in spec])
    mentions = discord.AllowedMentions(roles=[discord.Object(role)] if role else False)
    await bot.sender.wait_for_background_slot()
    async with bot.sender.acquire_upload_slot(spec):
        bot.tasks.protect_current_task()
        if not await bot.daily_post_service.mark_sending(daily_post):
            return bot.daily_post_service.schedule_retry
        nonce = f"m{daily_post.scope_id:x}{daily_post.day:%y%m%d}"
        await channel.post_message(spec, mentions, ping=role is not None, nonce=nonce)
    log.info("daily post sent: guild_id=%d day=%s", daily_post.scope_id, daily_post.day)
    return bot.daily_post_service.mark_posted


async def _draw_in_worker(bot: GentleRainBot, block: Block) -> Block:
    """Return the image `block` rendered by the worker process, or its fallback text on failure.

    Any other kind of block is returned unchanged. Each guild's image differs, so no cache helps,
    and rendering many on the drawing thread would delay the images of games in progress.
    """
    if not isinstance(block, ImageAttachment):
        return block
    try:
        async with asyncio.timeout(DRAW_TIMEOUT_SECONDS):
            data = await bot.worker.run(Priority.POND, block.draw)
    except (TimeoutError, OverloadedError, WorkerLostError) as error:
        log.warning("pond not drawn, falling back to text: error=%r", error)
        return block.fallback_text() if block.fallback_text else ""
    return replace(block, draw=partial(bytes, data), cache_key=None)


async def _fetch_summary(bot: GentleRainBot, daily_post: DailyPost) -> DaySummary:
    yesterday = await bot.daily_post_service.get_yesterday_summary(daily_post)
    if yesterday.without_par:
        with suppress(TimeoutError):
            async with asyncio.timeout(PAR_TIMEOUT_SECONDS):
                await bot.par_calculator.store_pars([yesterday.without_par])
            return await bot.daily_post_service.get_yesterday_summary(daily_post)
    return yesterday


class NameLimits(NamedTuple):
    """Limits on the players' names in a daily post: characters per name, and names per list."""

    max_length: int
    max_count: int
    players: Mapping[int, Player]
    """Every player in the post by id, with duplicate names disambiguated across all lists."""


NAME_LIMITS = (MAX_NAME_LENGTH, 99), (20, 99), (12, 99), (12, 10), (12, 3), (12, 1)
"""Pairs of `max_length` and `max_count`. The post uses the first pair with which it fits."""


def build_daily_post(
    t: Localizer, daily_post: DailyPost, yesterday: DaySummary, role_id: int | None
) -> PlainMessageSpec:
    """Return the message that announces today's daily game and lists `yesterday`'s results.

    `role_id` is the role to mention.
    """
    image = build_pond_image(t, yesterday.pond)
    fallback_text = image.fallback_text() if image.fallback_text else ""
    day = daily_post.day - DAY
    players = disambiguate_players(
        {player.id: player for player in yesterday.named_players}.values()
    )
    for limits in (
        NameLimits(max_length, max_count, players) for max_length, max_count in NAME_LIMITS
    ):
        text = join_lines(
            format_heading("🌅 " + t("Today's lake is ready")),
            format_subtext(
                t.format_day(daily_post.day), format_role_mention(role_id) if role_id else None
            ),
            _format_invitation(t) if daily_post.is_first or not yesterday.players else None,
            _format_daily_results(t, yesterday, limits),
            _format_shared_games(t, yesterday.shared, limits) if yesterday.shared else None,
            _format_streak(t, yesterday),
            _format_last_week(t, yesterday, limits),
            _format_last_month(t, yesterday.month, day, limits) if yesterday.month else None,
        )
        if get_remaining_length(join_lines(text, fallback_text)) >= 0:
            break
    buttons = [build_daily_button(t), build_pond_button(t)]
    if yesterday.shared or yesterday.month:
        board = PageRef(Period.TOGETHER, day=day)
        buttons.append(Button(t("Together board"), routes.BOARD.build_custom_id(board)))
    return PlainMessageSpec([text, image, buttons])


def _format_invitation(t: Localizer) -> str:
    return join_lines(
        t("A new lake waits here every day. Match lilies, and open blossoms."),
        format_subtext(t("The same tiles for everyone, and one try each. You play in private.")),
    )


def _format_daily_results(t: Localizer, yesterday: DaySummary, limits: NameLimits) -> str | None:
    if not yesterday.players:
        return None
    title = t.ngettext(
        "**Yesterday's daily lake** · {n} player",
        "**Yesterday's daily lake** · {n} players",
        yesterday.players,
    )
    others = _format_names(t, yesterday.others, limits)
    if others and yesterday.podium:
        others = t("Also at the lake: {names}", names=others)
    par = t("Par, the bot's score: **{par}**", par=yesterday.par)
    return join_lines(
        _mark_provisional(t, yesterday, title),
        *_format_podium(t, yesterday.podium, limits),
        others,
        f"⛳ {par}" if yesterday.par is not None else None,
    )


def _format_shared_games(t: Localizer, shared: SharedGamesSummary, limits: NameLimits) -> str:
    title = t.ngettext(
        "**Together yesterday** · {n} shared lake",
        "**Together yesterday** · {n} shared lakes",
        shared.total.game_count,
    )
    best = t("best score {score}", score=shared.total.best_score)
    return join_lines(
        " · ".join((title, _format_blossoms(t, shared), best)),
        *(
            f"🌸 **+{step.score}** · {_format_names(t, step.names, limits)}"
            for step in shared.earned
        ),
        format_subtext(
            t("Each player earned the blossoms of their best shared lake, for the Together board.")
        ),
    )


def _format_last_month(
    t: Localizer, month: SharedGamesSummary, day: date, limits: NameLimits
) -> str:
    [top] = month.earned
    return t(
        "**The Together board for {month}** has closed. Top, with {most}: {names}",
        month=t.format_month(day),
        most=top.score,
        names=_format_names(t, top.names, limits),
    )


def _format_blossoms(t: Localizer, shared: SharedGamesSummary) -> str:
    return t.ngettext("{n} blossom", "{n} blossoms", shared.total.blossoms)


def _format_streak(t: Localizer, yesterday: DaySummary) -> str:
    if not (days := yesterday.streak):
        return "🌱 " + t("Play today to start a server streak.")
    text = "🌱 " + t.ngettext("Server streak: **{n} day**", "Server streak: **{n} days**", days)
    was_played = yesterday.players or yesterday.shared
    return text if was_played else join_lines(text, t("Play today to keep it going."))


def _format_last_week(t: Localizer, yesterday: DaySummary, limits: NameLimits) -> str | None:
    if not yesterday.week:
        return None
    title = _mark_provisional(t, yesterday, t("**Last week's top totals at the daily lake**"))
    return join_lines(title, *_format_podium(t, yesterday.week, limits))


def _mark_provisional(t: Localizer, yesterday: DaySummary, title: str) -> str:
    # Translators: follows a heading, such as "Yesterday · 5 players", whose results may yet change.
    provisional_suffix = t("so far")
    return title if yesterday.is_final else f"{title} · {provisional_suffix}"


def _format_podium(t: Localizer, steps: Sequence[PodiumStep], limits: NameLimits) -> list[str]:
    return [f"{MEDALS[s.rank]} **{s.score}** · {_format_names(t, s.names, limits)}" for s in steps]


def _format_names(t: Localizer, names: NameList, limits: NameLimits) -> str:
    parts = [
        format_player_name(t, limits.players[p.id], limits.max_length)
        for p in names.players[: limits.max_count]
    ]
    if omitted_count := names.omitted_count + len(names.players[limits.max_count :]):
        parts.append(t.ngettext("{n} more", "{n} more", omitted_count))
    return ", ".join(parts)


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    await bot.add_cog(DailyPostCog(bot))
