"""The pond's names, description, image and button, and the line that an ending gives to it."""

from functools import partial

from bot.interactions import routes
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import format_subtext
from bot.locales.names import format_colour
from bot.messaging.message_spec import Button, ImageAttachment
from gentle_rain.game.tiles import Lily
from gentle_rain.pond.milestones import THRESHOLDS, PondTotals
from gentle_rain.pond.models import Animal, Milestone
from gentle_rain.pond.service import Planting, Pond
from render.pond.scene import draw_pond

MILESTONE_NAMES = {
    # Translators: this and the next seven are features of the pond. Each follows a colon.
    Milestone.STEPPING_STONES: translatable("the stepping stones"),
    Milestone.LANTERN: translatable("the lantern"),
    Milestone.BOAT: translatable("the boat"),
    Milestone.IRISES: translatable("the irises"),
    Milestone.BRIDGE: translatable("the bridge"),
    Milestone.WILLOW: translatable("the willow"),
    Milestone.MAPLE: translatable("the maple"),
    Milestone.TEA_HOUSE: translatable("the tea house"),
}
ANIMAL_NAMES = {
    # Translators: this and the next seven are the pond's animals. Each follows a colon.
    Animal.FROG: translatable("a frog"),
    Animal.HERON: translatable("a heron"),
    Animal.DUCKS: translatable("ducks"),
    Animal.TURTLE: translatable("a turtle"),
    Animal.FIREFLIES: translatable("fireflies"),
    Animal.DRAGONFLY: translatable("a dragonfly"),
    Animal.SNAIL: translatable("a snail"),
    Animal.SWAN: translatable("a swan"),
}


def build_pond_button(t: Localizer) -> Button:
    return Button(t("Our pond"), routes.POND.build_custom_id())


def build_pond_image(t: Localizer, pond: Pond) -> ImageAttachment:
    """Return an image attachment of `pond`, a guild's or DM's cumulative progress over its games.

    The alt text and the fallback text come from `describe_pond`.
    """
    description = describe_pond(t, pond)
    return ImageAttachment(
        partial(draw_pond, pond.scene, pond.local_hour),
        description,
        partial(format_subtext, description),
        cache_key=(pond.scene, pond.local_hour),
    )


def describe_pond(t: Localizer, pond: Pond) -> str:
    """Return sentences that describe `pond`, a guild's or DM's cumulative progress over its games.

    They give its blossom count and colours, and the milestones and animals that it has unlocked.
    """
    totals = pond.totals
    if count := totals.blossom_count:
        colours = (
            format_colour(t, lily)
            for lily, lily_count in zip(Lily, totals.blossom_counts, strict=True)
            if lily_count
        )
        sentences = [
            t.ngettext("A pond with {n} blossom.", "A pond with {n} blossoms.", count),
            t("Its colours: {names}.", names=t.join_and(colours)),
        ]
    else:
        sentences = [t("A pond of still water.")]
    if totals.milestones:
        names = t.join_and(t(MILESTONE_NAMES[milestone]) for milestone in totals.milestones)
        sentences.append(t("Its garden: {names}.", names=names))
    if pond.animals:
        names = t.join_and(t(ANIMAL_NAMES[animal]) for animal in pond.animals)
        sentences.append(t("Its wildlife: {names}.", names=names))
    return " ".join(sentences)


def format_next_milestone(t: Localizer, totals: PondTotals) -> str:
    """Return text that says how many more blossoms `totals` needs to unlock its next milestone.

    A milestone is a decoration, such as a bridge, in a guild's or DM's progress picture. A fixed
    sentence is returned if all are unlocked, or if `totals` has no game yet.
    """
    if (milestone := totals.next_milestone) is None:
        return t("The garden is complete, and the lilies keep coming.")
    if not totals.game_count:
        return t("Finish one lake to lay the stepping stones.")
    return t.ngettext(
        "{n} more blossom until {milestone}",
        "{n} more blossoms until {milestone}",
        THRESHOLDS[milestone] - totals.blossom_count,
        milestone=t(MILESTONE_NAMES[milestone]),
    )


def format_planting(t: Localizer, planting: Planting) -> str | None:
    """Return a line with what one game added to its guild's or DM's cumulative progress.

    The line gives the blossom count, new milestones and newly unlocked animals in `planting`.
    Return None if there are none of these.
    """
    parts = []
    if count := planting.blossom_count:
        parts.append(
            t.ngettext("**+{n} blossom** for our pond", "**+{n} blossoms** for our pond", count)
        )
    if planting.milestones:
        names = t.join_and(t(MILESTONE_NAMES[milestone]) for milestone in planting.milestones)
        parts.append(t("New: {names}", names=names))
    if planting.first_sightings:
        names = t.join_and(t(ANIMAL_NAMES[animal]) for animal in planting.first_sightings)
        parts.append(t("First sighting: {names}", names=names))
    return "🌸 " + " · ".join(parts) if parts else None
