"""`/rain replay`: time-lapses, which are sent ephemerally and may then be posted."""

import json
from dataclasses import replace
from functools import partial
from typing import NoReturn

import discord
from discord import app_commands

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog
from bot.cogs.posting import post_announcement, post_public_message
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.router import button
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import format_relative_time, format_subtext, join_lines
from bot.messaging.message_spec import Button, FileAttachment, ImageAttachment, MessageSpec
from bot.presentation import describe
from bot.presentation.picture import fetch_ending_light
from bot.presentation.titles import format_players
from bot.runtime.worker import JobCache, Priority
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.game.record import record_json
from gentle_rain.game.rules import Game
from gentle_rain.sessions.models import GameSession
from render.picture import draw_lake
from render.timelapse import SUFFIX, draw_timelapse_low_memory


class TimelapseCog(BaseCog):
    """Handles `/rain replay`, which shows a finished game as an animation (a time-lapse)."""

    def __init__(self, bot: GentleRainBot) -> None:
        super().__init__(bot)
        self._animations = JobCache[bytes](bot.worker, bot.tasks, Priority.TIMELAPSE, max_size=3)

    @app_commands.command(
        description=translatable("See a time-lapse and the record of the last game here")
    )
    async def replay(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.show_timelapse, None)

    @button(routes.REPLAY, cooldown="replay")
    async def show_timelapse(self, ctx: Context, game_id: int | None) -> None:
        """Reply ephemerally with an animation of the moves of finished game `game_id`.

        If `game_id` is None, use the channel's last finished public game.
        """
        t = ctx.t
        session = await self.bot.history_service.get_viewable_session(ctx.invoker, game_id)
        await send_progress_notice(ctx)
        spec = await self._build_timelapse_message(ctx, t, session)
        if _can_be_posted(ctx, session):
            spec.append(
                [Button(t("Post in this channel"), routes.POST_REPLAY.build_custom_id(session.id))]
            )
        await ctx.send_reply(spec, new_message=True)
        await ctx.responder.delete_temporary(own=True)

    @button(routes.POST_REPLAY, cooldown="share")
    async def post_timelapse(self, ctx: Context, game_id: int) -> None:
        await self._post_timelapse(ctx, game_id, repost=False)

    @button(routes.REPOST_REPLAY, cooldown="share")
    async def repost_timelapse(self, ctx: Context, game_id: int) -> None:
        await self._post_timelapse(ctx, game_id, repost=True)

    async def _post_timelapse(self, ctx: Context, game_id: int, *, repost: bool) -> None:
        """Post the time-lapse of `game_id` publicly. With `repost`, replace the earlier post.

        Raise `UserError` if the game can't be posted in this channel or Discord rejects the file.
        """
        session = await self.bot.history_service.get_viewable_session(ctx.invoker, game_id)
        if not _can_be_posted(ctx, session):
            raise UserError(ErrorCode.NO_FINISHED_GAME)

        def raise_file_rejected() -> NoReturn:
            """Raise `UserError` to say that the animation could not be uploaded.

            Posting text in its place would use up the one time-lapse post that a game is allowed.
            """
            raise UserError(
                ErrorCode.FILE_REFUSED, reply=[_format_file_rejected(ctx.t)], new_message=True
            )

        async def send_timelapse() -> int:
            spec = await self._build_timelapse_message(
                ctx, await ctx.get_public_localizer(), session
            )
            blocks = (
                replace(b, fallback_text=raise_file_rejected)
                if isinstance(b, ImageAttachment)
                else b
                for b in spec
            )
            return await post_public_message(ctx, list(blocks))

        again = routes.REPOST_REPLAY.build_custom_id(game_id)
        await post_announcement(
            ctx, game_id, "timelapse", send_timelapse, again=again, repost=repost
        )

    async def render_animation(
        self, t: Localizer, game: Game, session: GameSession
    ) -> ImageAttachment:
        """Return an animation of the moves of `game`, from the cache or rendered by the worker.

        `session` determines the last frame's time-of-day palette, its random decorations, its
        animals, and whether it includes the score.
        """
        show_score = session.config.mode.keeps_score
        light = await fetch_ending_light(self.bot.settings_service, session)
        animals = (await self.bot.pond_service.get_planting(session.id)).animals
        draw_postcard = partial(
            draw_lake,
            game,
            show_score=show_score,
            resting=not game.over,
            light=light,
            seed=session.id,
            animals=animals,
        )
        # This process has the postcard's art cached, and a new worker would have to paint it all.
        postcard = await self.bot.sender.run_in_executor(draw_postcard)
        animation_bytes = await self._animations.run(
            (game.order, game.moves, postcard), partial(draw_timelapse_low_memory, game, postcard)
        )
        alt_text = describe.describe_lake(t, game)
        return ImageAttachment(
            lambda: animation_bytes,
            alt_text,
            partial(join_lines, _format_file_rejected(t), alt_text),
            SUFFIX,
        )

    async def _build_timelapse_message(
        self, ctx: Context, t: Localizer, session: GameSession
    ) -> MessageSpec:
        game, show_score = session.game, session.config.mode.keeps_score
        score = t("Score {score}", score=game.score) if show_score else None
        spec: MessageSpec = [
            join_lines(
                t("The lake, from its first tile."),
                format_subtext(score, format_players(t, session, 3)),
            ),
            await self.render_animation(t, game, session),
        ]
        # A record contains the pile's order and is easy to share, so omit it until `reveal_time`.
        if reveal_time := session.config.get_reveal_time(self.bot.clock()):
            text = t(
                "Others may still play this shuffle. Everyone can see it {when}.",
                when=format_relative_time(reveal_time),
            )
            return [*spec, format_subtext(text)]
        record = json.dumps(record_json(game)).encode()
        return [
            *spec,
            format_subtext(t("The game's record: its shuffle and every move.")),
            FileAttachment(
                f"lake-{session.id}.json",
                record,
                format_subtext(t("Discord didn't take the record.")),
            ),
        ]


def _can_be_posted(ctx: Context, session: GameSession) -> bool:
    """Return whether the animation of `session` may be posted in the invoker's channel.

    The game must be public and must have been played in this channel or one of its threads. Its
    tile order must not still be secret, as today's daily game's is.
    """
    is_same_channel = session.channel_ref.is_within(ctx.invoker.channel_ref.channel_id)
    return is_same_channel and not (
        session.is_private or session.config.get_reveal_time(ctx.bot.clock())
    )


async def send_progress_notice(ctx: Context) -> None:
    await ctx.send_reply([ctx.t("Drawing the time-lapse…")], temporary=True, new_message=True)


def _format_file_rejected(t: Localizer) -> str:
    return t("Discord didn't take the file. Try again later, or in another channel.")
