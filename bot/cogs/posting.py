"""Posting public messages on an invoker's behalf, and deduplicating announcements."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from bot.interactions.context import Context
from bot.interactions.permissions import format_forced_ephemeral_causes
from bot.locales.localizer import Localizer
from bot.locales.markup import build_jump_url, join_lines
from bot.messaging.calls import DELIVERY_ERRORS
from bot.messaging.channel import ChannelMessenger
from bot.messaging.message_spec import Button, MessageSpec
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import ChannelRef


async def require_may_post(ctx: Context) -> None:
    """Raise `UserError` if the thread is locked, or the invoker may not post in the channel."""
    ctx.require_open_channel()
    await ctx.bot.settings_service.require_may_post(ctx.invoker)


async def post_public_message(ctx: Context, spec: MessageSpec) -> int:
    """Post `spec` publicly in the invoker's channel, and return the message id.

    If the bot lacks access to the channel, cache the interaction token so that the message can be
    edited later. If Discord makes the message ephemeral, delete it and raise `UserError`.
    """
    t, messenger = ctx.t, ctx.get_messenger()
    async with ctx.bot.sender.acquire_upload_slot(spec):
        sent = await messenger.post_message(spec)
    if sent.is_forced_ephemeral:
        with suppress(*DELIVERY_ERRORS):
            await messenger.delete_message(sent.message_id)
        text = join_lines(
            t("Discord hid the post from the others, so it was removed."),
            format_forced_ephemeral_causes(t),
        )
        raise UserError(ErrorCode.POST_HIDDEN, reply=[text], new_message=True)
    messenger.cache_token(sent.message_id)
    return sent.message_id


async def post_announcement(
    ctx: Context,
    game_id: int,
    kind: str,
    post: Callable[[], Awaitable[int]],
    *,
    again: str | None = None,
    repost: bool = False,
) -> None:
    """Call `post` to publish a message about game `game_id`, at most once for each `kind`.

    `kind` is the type of message, such as "share". `post` sends the message and returns its id. If
    `post` raises, the user can try again. Otherwise, dismiss the interaction's original response.

    If such a message already exists, raise a `UserError` whose reply has a button with the custom
    id `again`, if given. That button's handler should pass `repost=True`, which posts a new message
    and deletes the old one.
    """
    await require_may_post(ctx)
    t, history, channel_ref = ctx.t, ctx.bot.history_service, ctx.invoker.channel_ref
    existing = await history.claim_announcement(ctx.invoker, game_id, kind)
    replaced = existing if repost else None
    if replaced and replaced.message_id:
        await history.save_announcement(game_id, kind, None)
        existing = await history.claim_announcement(ctx.invoker, game_id, kind)
    if existing:
        # Another channel may be in another scope, so it gets no link.
        is_same_channel = existing.channel_id == channel_ref.channel_id
        buttons = [build_post_link(t, channel_ref, existing.message_id)] if is_same_channel else []
        if again:
            buttons.append(Button(t("Post it again"), again))
        raise build_already_posted_error(t, buttons, new_message=not repost)
    message_id = None
    try:
        message_id = await post()
    finally:
        await history.save_announcement(game_id, kind, message_id)
    if replaced and replaced.message_id:  # delete last, so that a failure keeps the earlier post
        replaced_messenger = ChannelMessenger(
            ctx.bot.sender, replace(channel_ref, channel_id=replaced.channel_id, parent_id=None)
        )
        with suppress(*DELIVERY_ERRORS):
            await (
                ctx.get_messenger()
                if replaced.channel_id == channel_ref.channel_id
                else replaced_messenger
            ).delete_message(replaced.message_id)
    await ctx.responder.dismiss_original()


def build_post_link(t: Localizer, channel_ref: ChannelRef, message_id: int | None) -> Button:
    """Return a button that links to the post `message_id`."""
    return Button(t("See the post"), build_jump_url(channel_ref, message_id))


def build_already_posted_error(
    t: Localizer, buttons: list[Button], *, new_message: bool = False
) -> UserError:
    """Return the error for a request to post something a second time, with `buttons` below it."""
    reply = [t("That is already posted."), buttons]
    return UserError(ErrorCode.ALREADY_POSTED, reply=reply, new_message=new_message)
