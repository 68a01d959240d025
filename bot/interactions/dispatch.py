"""Interaction dispatch: run the handler, respond in time, and reply to any error."""

import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, cast

import discord

from bot.interactions.context import Context, build_thread_closed_message
from bot.interactions.host_contact import append_host_contact
from bot.locales.localizer import Localizer
from bot.messaging import calls
from bot.messaging.calls import DELIVERY_ERRORS, get_error_code
from bot.messaging.message_spec import MessageSpec
from bot.messaging.updater import MessageSendError
from bot.runtime.worker import OverloadedError, WorkerLostError, WorkerUnavailableError
from gentle_rain.database.connection import StorageError, has_written
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.sessions.models import SessionRef

log = logging.getLogger(__name__)

Action = Callable[[Context], Awaitable[None]]

ALREADY_ACKNOWLEDGED_LOG = (
    "ignored, because it was answered already; if this repeats, "
    "another copy of the bot seems to be running with this token"
)

AUTO_DEFER_ATTRIBUTE = "__auto_defer__"
MAX_AUTO_DEFER_INTERACTIONS = 50
"""In a larger burst, the handlers' work would delay the deferrals, so those are sent first."""


def auto_defer[F: Callable[..., Awaitable[None]]](handler: F) -> F:
    """Mark `handler` to run before its interaction is deferred, which can save a round trip.

    The handler may then run although the user sees a failure, or another copy of the bot responds.
    So don't mark a handler that starts, ends, erases or posts anything. An unmarked handler runs
    only after a successful deferral.
    """
    setattr(handler, AUTO_DEFER_ATTRIBUTE, True)
    return handler


def has_auto_defer(handler: object) -> bool:
    return hasattr(handler, AUTO_DEFER_ATTRIBUTE)


class Outcome(NamedTuple):
    """The result of an interaction, for its log line."""

    text: str
    level: int = logging.INFO
    bug: Exception | None = None


def create_context(interaction: discord.Interaction, ref: SessionRef | None = None) -> Context:
    return Context(cast(Any, interaction.client), interaction, ref)


async def dispatch_interaction(
    interaction: discord.Interaction,
    name: str,
    action: Action,
    ref: SessionRef | None = None,
    *,
    defer_first: bool = True,
) -> None:
    """Await `action(ctx)` for `interaction`, reply to any error, and log the outcome under `name`.

    `ref` is the game id and revision in the clicked custom id, if any. With `defer_first`, `action`
    runs only after a successful deferral. If the bot is overloaded, reply that it is busy instead
    of running `action`.
    """
    started_at = time.perf_counter()
    ctx = create_context(interaction, ref)
    ctx.bot.tasks.protect_current_task()
    has_written.set(False)
    outcome = await (
        _reject_overloaded(ctx)
        if ctx.bot.is_overloaded
        else _respond_and_run(ctx, action, defer_first)
    )
    channel_ref = ctx.invoker.channel_ref
    log.log(
        outcome.level,
        "%s server=%d channel=%d user=%d interaction=%d %s ms=%d",
        *(
            name,
            interaction.guild_id or 0,
            channel_ref.channel_id,
            ctx.invoker.user_id,
            interaction.id,
        ),
        *(outcome.text, (time.perf_counter() - started_at) * 1000),
        exc_info=outcome.bug,
    )


async def _reject_overloaded(ctx: Context) -> Outcome:
    """Tell the invoker that the bot is too busy, using one Discord call and no database access."""
    ctx.bot.metrics.record_error("overload")
    try:
        await ctx.responder.reject_interaction(_format_busy(ctx.t))
    except DELIVERY_ERRORS as error:
        return Outcome(f"refused why=Busy unanswered={error!r}", logging.WARNING)
    return Outcome("refused why=Busy")


def _format_busy(t: Localizer) -> str:
    if has_written.get():
        return t("The bot is very busy, and could not finish. Try again in a minute.")
    return t("The bot is very busy, and nothing changed. Try again in a minute.")


async def _respond_and_run(ctx: Context, action: Action, defer_first: bool) -> Outcome:
    bot, response = ctx.bot, ctx.responder.initial_response
    stopping, outcome = bot.tasks.is_stopping, None
    is_burst = bot.tasks.interaction_count > MAX_AUTO_DEFER_INTERACTIONS
    async with response.auto_defer():
        if defer_first or is_burst or bot.sender.uploads.is_congested:
            await response.acknowledge()
        if not response.error:  # otherwise Discord reports a failure, so nothing may change
            outcome = await _run_or_report(ctx, action, stopping=stopping)
    if outcome and not response.error:
        bot.metrics.record_defer_time(response.elapsed_seconds)
        return outcome
    bot.metrics.record_error("acknowledge")
    if outcome and outcome.bug:
        return outcome
    if response.is_superseded:
        return Outcome(ALREADY_ACKNOWLEDGED_LOG, logging.WARNING)
    return Outcome(f"unacknowledged cause={response.error!r}", logging.WARNING)


async def _run_or_report(ctx: Context, action: Action, *, stopping: bool) -> Outcome:
    try:
        return await _run_action(ctx, action, stopping=stopping)
    except Exception as error:
        spec, outcome = await _describe_failure(ctx, error)
        try:
            await ctx.send_reply(spec, temporary=True, new_message=True)
        except DELIVERY_ERRORS as reply_error:
            ctx.bot.metrics.record_error("discord")
            return outcome._replace(text=f"{outcome.text} unanswered={reply_error!r}")
        return outcome


async def _run_action(ctx: Context, action: Action, *, stopping: bool) -> Outcome:
    try:
        if stopping:
            text = ctx.t("The bot is restarting, and nothing changed. Try again in a moment.")
            raise UserError(ErrorCode.STOPPING, reply=[text], new_message=True)
        await ctx.load_state()
        if not ctx.invoker.channel_ref.channel_id:
            text = ctx.t("The bot can't play in this kind of channel. Try a text channel or a DM.")
            raise UserError(ErrorCode.UNKNOWN_VENUE, reply=[text])
        await action(ctx)
    except UserError as error:
        await _send_user_error(ctx, error)
        return Outcome(f"refused why={error.code.name.title().replace('_', '')}")
    except OverloadedError:
        await ctx.send_reply([_format_busy(ctx.t)], temporary=True, new_message=True)
        return Outcome("refused why=Busy")
    if ctx.responder.is_thinking:
        await ctx.responder.dismiss_original()
    return Outcome("done")


async def _send_user_error(ctx: Context, error: UserError) -> None:
    """Send the invoker an ephemeral reply that explains `error`.

    If `error` has its own `reply`, send only that. If not, and it concerns a public or clicked
    game, also bring that game's message up to date.
    """
    session, ref = error.session, ctx.ref
    clicked = ref if ref and session and ref.game_id == session.id else None
    if error.reply:
        await ctx.send_reply(error.reply, temporary=True, new_message=error.new_message)
    elif session is None or (session.is_private and not clicked):
        await ctx.send_reply(await ctx.bot.build_error_message(ctx, error), temporary=True)
    elif not session.is_message_current or (
        clicked and clicked.revision > session.revision
    ):  # after a restore
        error.session = await ctx.wait_for_sync(session)
        await ctx.send_reply(await ctx.bot.build_error_message(ctx, error), temporary=True)
    else:
        await ctx.show_page(session, await ctx.bot.build_error_message(ctx, error))


async def _describe_failure(ctx: Context, error: Exception) -> tuple[MessageSpec, Outcome]:
    """Count the unexpected `error` in the metrics, and return the user's reply and the outcome to
    log.
    """
    t = ctx.t
    cause = error.__cause__ or error if isinstance(error, MessageSendError) else error
    if isinstance(error, StorageError) and has_written.get():
        kind = "store"
        text = t(
            "The bot can't reach its storage, and could not finish. Tell the host if it lasts."
        )
    elif isinstance(error, StorageError):
        kind = "store"
        text = t(
            "Nothing changed, because the bot can't reach its storage. "
            "Try again soon, and tell the host if it lasts."
        )
    elif isinstance(error, WorkerUnavailableError):
        kind = "worker"
        text = t("Hints, reviews and time-lapses are unavailable. Please tell the bot's host.")
    elif isinstance(error, WorkerLostError):
        kind, text = "worker", t("That was too much for the bot just now. Please try again.")
    elif isinstance(error, (MessageSendError, *DELIVERY_ERRORS)):
        kind, text = "discord", t("Discord didn't take that message. Please try again.")
    else:
        kind, text = "bug", t("Something went wrong on our side. The game is safe.")
    if isinstance(error, StorageError | WorkerUnavailableError):
        text = append_host_contact(ctx, text)
    ctx.bot.metrics.record_error(kind)
    bug = error if kind == "bug" else None
    outcome = Outcome(f"failed kind={kind} cause={cause!r}", logging.ERROR, bug)
    if (code := get_error_code(cause)) in (calls.ARCHIVED_THREAD, calls.LOCKED_THREAD):
        return build_thread_closed_message(t, locked=code == calls.LOCKED_THREAD), outcome
    return await ctx.bot.build_error_message(ctx, error) if isinstance(
        error, MessageSendError
    ) else [text], outcome
