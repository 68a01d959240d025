"""`/rain pond`: the pond's page, its public post, and the wildlife album."""

from collections.abc import Mapping
from datetime import timedelta
from functools import partial

import discord
from discord import ButtonStyle, app_commands

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog
from bot.cogs.posting import post_public_message, require_may_post
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.router import button
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import (
    format_date,
    format_heading,
    format_relative_time,
    format_subtext,
    join_lines,
)
from bot.locales.names import SHORT_NAME_LENGTH, format_team
from bot.messaging.message_spec import Button, ImageAttachment, MessageSpec
from bot.presentation.buttons import build_start_button
from bot.presentation.pond import (
    ANIMAL_NAMES,
    build_pond_button,
    build_pond_image,
    format_next_milestone,
)
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.pond.models import Animal
from gentle_rain.pond.service import Pond, Sighting
from render.pond.album import draw_album

REASONS = {
    Animal.FROG: translatable("**A frog** came for two blossoms from one tile."),
    Animal.HERON: translatable("**A heron** came for the eighth blossom on the last tile."),
    Animal.DUCKS: translatable("**Ducks** came for a lake with four or more players."),
    Animal.TURTLE: translatable("**A turtle** came for a shared lake that took days."),
    Animal.FIREFLIES: translatable("**Fireflies** came for a shared lake that ended at night."),
    Animal.DRAGONFLY: translatable("**A dragonfly** came for somebody's first shared lake here."),
    Animal.SNAIL: translatable("**A snail** came for a lake with few blossoms."),
    Animal.SWAN: translatable("**A swan** came for a shared lake that bloomed early."),
}
CLUES = {
    # Translators: this and the next seven are clues to animals that have not been seen yet.
    Animal.FROG: translatable("Something leaps when one tile opens two blossoms."),
    Animal.HERON: translatable("Something waits for the very last tile."),
    Animal.DUCKS: translatable("Something likes a crowd."),
    Animal.TURTLE: translatable("Something likes friends who take a few days."),
    Animal.FIREFLIES: translatable("Something glows when friends stay up late."),
    Animal.DRAGONFLY: translatable("Something comes to greet a new teammate."),
    Animal.SNAIL: translatable("Something is happy when little blooms."),
    Animal.SWAN: translatable("Something comes when friends finish with many tiles to spare."),
}
MAX_NAMED_PLAYERS = 4


class PondCog(BaseCog):
    """Handles `/rain pond` and its buttons.

    A pond is a picture of a guild's or DM's cumulative progress, which grows with the blossoms of
    its finished games. It is separate from a lake, which is one game's board.
    """

    @app_commands.command(description=translatable("See the pond that your lakes have grown"))
    async def pond(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.show_pond)

    @button(routes.POND, cooldown="pond")
    @auto_defer
    async def show_pond(self, ctx: Context) -> None:
        """Reply with the pond: the picture of all blossoms earned in the invoker's guild or DM."""
        t = ctx.t
        pond = await self.bot.pond_service.get_pond(ctx.invoker.channel_ref.scope_id)
        buttons = [
            Button(t("Wildlife"), routes.WILDLIFE.build_custom_id()),
            Button(t("Post here"), routes.POST_POND.build_custom_id()),
        ]
        if not pond.totals.game_count:
            buttons.insert(0, build_start_button(t))
        await ctx.send_reply(_build_pond_page(t, pond, buttons))

    @button(routes.POST_POND, cooldown="pond")
    async def post_pond(self, ctx: Context) -> None:
        """Post the pond (the picture of all blossoms earned in this guild or DM) publicly.

        Raise `UserError` if the invoker may not post, or a pond was posted here in the last minute.
        """
        await require_may_post(ctx)
        channel_ref = ctx.invoker.channel_ref
        if seconds := self.bot.cooldowns.record_use(channel_ref.channel_id, "post pond"):
            when = format_relative_time(self.bot.clock() + timedelta(seconds=seconds))
            text = ctx.t("The pond can be posted here once a minute. Try again {when}.", when=when)
            raise UserError(ErrorCode.TOO_OFTEN, reply=[text], new_message=True)
        t = await ctx.get_public_localizer()
        pond = await self.bot.pond_service.get_pond(channel_ref.scope_id)
        await post_public_message(ctx, _build_pond_page(t, pond, [build_pond_button(t)]))
        await ctx.responder.dismiss_original()

    @button(routes.WILDLIFE, cooldown="pond")
    @auto_defer
    async def show_wildlife(self, ctx: Context) -> None:
        """Reply with the animals (achievements) that the invoker's guild or DM has unlocked.

        Each animal that is still locked is listed with a clue.
        """
        album = await self.bot.pond_service.get_album(ctx.invoker.channel_ref.scope_id)
        await ctx.send_reply(_build_album_page(ctx.t, album))


def _build_pond_page(t: Localizer, pond: Pond, buttons: list[Button]) -> MessageSpec:
    total = t.ngettext("{n} blossom", "{n} blossoms", pond.totals.blossom_count)
    rule = t("Every finished lake plants its blossoms, once for each member who placed a tile.")
    return [
        format_heading(f"{t('Our pond')} · {total}"),
        build_pond_image(t, pond),
        join_lines(format_next_milestone(t, pond.totals), format_subtext(rule)),
        buttons,
    ]


def _build_album_page(t: Localizer, album: Mapping[Animal, Sighting]) -> MessageSpec:
    """Return the message that lists every animal (achievement), below an image of them.

    An animal in `album` is listed with the date and players that unlocked it, and any other with a
    clue.
    """
    seen = tuple(album)
    alt_text = t("The animals that have not been seen yet are silhouettes.")
    if seen:
        names = t.join_and(t(ANIMAL_NAMES[animal]) for animal in seen)
        alt_text = t("Seen so far: {names}.", names=names)
    entries = (
        _format_sighting(t, animal, album[animal]) if animal in album else f"❔ {t(CLUES[animal])}"
        for animal in Animal
    )
    return [
        format_heading(f"{t('Wildlife')} · {len(seen)}/{len(Animal)}"),
        ImageAttachment(partial(draw_album, seen), alt_text, cache_key=("album", seen)),
        join_lines(*entries, format_subtext(t("Animals come only to lakes played in public."))),
        [Button(t("Back"), routes.POND.build_custom_id(), ButtonStyle.primary)],
    ]


def _format_sighting(t: Localizer, animal: Animal, sighting: Sighting) -> str:
    names = format_team(t, sighting.players, MAX_NAMED_PLAYERS, SHORT_NAME_LENGTH)
    return join_lines(t(REASONS[animal]), format_subtext(format_date(sighting.finished_at), names))


async def setup(bot: GentleRainBot) -> None:
    """Load the extension."""
    await bot.add_cog(PondCog(bot))
