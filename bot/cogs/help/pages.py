"""`/rain help`: short illustrated pages, from the first move to strategy and scoring."""

from functools import partial

import discord
from discord import app_commands

from bot.cogs.base import BaseCog
from bot.interactions import routes
from bot.interactions.commands import dispatch_command
from bot.interactions.context import Context
from bot.interactions.dispatch import auto_defer
from bot.interactions.router import button
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import format_heading, format_subtext, join_lines
from bot.messaging.message_spec import ImageAttachment
from bot.presentation.buttons import build_close_button, build_pagination_buttons
from render.lessons import Lesson, draw_lesson

PAGES = (
    Lesson.INVITATION,
    Lesson.FIRST_CHOICE,
    Lesson.CLOSING_A_SQUARE,
    Lesson.GAPS,
    Lesson.BARREN,
    Lesson.TRAY,
    Lesson.FULL_BLOOM,
)
GAPS_PAGE = PAGES.index(Lesson.GAPS)


class HelpCog(BaseCog):
    """Handles `/rain help`, which teaches the rules over several pages."""

    @app_commands.command(description=translatable("Learn the game in a few short pages"))
    async def help(self, interaction: discord.Interaction) -> None:
        await dispatch_command(interaction, self.show_lesson, 0)

    @button(routes.HELP, cooldown="help")
    @auto_defer
    async def show_lesson(self, ctx: Context, page: int) -> None:
        """Reply with the help page at index `page`, clamped to the last page."""
        t, page = ctx.t, min(page, len(PAGES) - 1)
        heading, paragraphs, alt_text = _get_lesson_text(t, PAGES[page])
        await ctx.send_reply(
            [
                join_lines(format_heading(heading), "\n\n".join(paragraphs)),
                ImageAttachment(partial(draw_lesson, PAGES[page]), alt_text),
                format_subtext(f"{page + 1} / {len(PAGES)}"),
                [
                    *build_pagination_buttons(t, routes.HELP.build_custom_id, page, len(PAGES)),
                    build_close_button(t),
                ],
            ],
            temporary=True,
        )


def _get_lesson_text(t: Localizer, lesson: Lesson) -> tuple[str, list[str], str]:
    """Return the heading, paragraphs and image alt text of `lesson`."""
    match lesson:
        case Lesson.INVITATION:
            paragraphs = [
                t("Sit comfortably. Let your shoulders drop, and take one slow breath."),
                t(
                    "Rain is falling on a lake. You build it together, one tile at a time. "
                    "Try to open all eight blossoms before the tiles run out."
                ),
            ]
            return "A Gentle Rain", paragraphs, t("A calm lake in the rain, with open blossoms.")
        case Lesson.FIRST_CHOICE:
            paragraphs = [
                t(
                    "You hold one tile. Each number is a spot where its lilies match the lake. "
                    "Tap that number's button, and the tile is turned and placed for you."
                ),
                t(
                    "`/rain start` begins a game, and anyone who passes by can place a tile. "
                    "Friends who tap **Join** take turns. A turn that waits too long opens to all."
                ),
                t("When it is not your turn, tap a number to **point** at it for your team."),
            ]
            alt_text = t("A small lake, the tile in hand, and the numbered spots where it fits.")
            return t("Tap a number"), paragraphs, alt_text
        case Lesson.CLOSING_A_SQUARE:
            paragraphs = [
                t(
                    "Four tiles in a square leave a round hole. A blossom opens there, "
                    "in the colour of one of the four lilies around it."
                ),
                t(
                    "A ✨ spot opens a blossom, or two if it closes two squares. Take it, and "
                    "choose a colour that you could not easily open somewhere else."
                ),
            ]
            alt_text = t("A golden spot closes a square, and a blossom opens in its middle.")
            return t("Make squares"), paragraphs, alt_text
        case Lesson.GAPS:
            paragraphs = [
                t(
                    "Three tiles in an L shape leave a gap. A **bud** means that a later tile "
                    "could open a blossom there. A 🌱 spot leaves more buds on the lake."
                ),
                t(
                    "With no ✨ on offer, take a 🌱, and **leave gaps that many tiles fit.** Tap "
                    "**Look closer** to try a spot for free. It counts the later tiles that would "
                    "open a blossom, and shows **reeds** where none fits."
                ),
            ]
            alt_text = t("Two tiles fit the left gap, which has a bud. The right gap has reeds.")
            return t("Leave good gaps"), paragraphs, alt_text
        case Lesson.BARREN:
            paragraphs = [
                t(
                    "If all four colours around a hole are open already, the square opens nothing. "
                    "So make your gaps beside the colours that are not yet open."
                )
            ]
            alt_text = t("A square with an empty hole. Its four colours have left the tray.")
            return t("Each colour opens once"), paragraphs, alt_text
        case Lesson.TRAY:
            legend = join_lines(
                t("**1** The pile: the tiles still to come."),
                t("**2** A tile that fitted nowhere and was put aside. This is rare."),
                t("**3** The tile in hand."),
                t("**4** The colours that are not yet open."),
                t("On the lake, a white ripple marks the newest tiles."),
            )
            tools = t(
                "**More** has the other tools. There, **Describe** gives the whole lake in words. "
                "`/rain play` lets you type a move."
            )
            alt_text = t("The tray under the lake, with its four parts numbered from the left.")
            return t("The tray"), [legend, tools], alt_text
        case Lesson.FULL_BLOOM:
            credit = t(
                "An unofficial fan project. A Gentle Rain is by Kevin Wilson, "
                "published by Incredible Dream Studios."
            )
            paragraphs = [
                t(
                    "Open all eight, and you score 8, plus 1 for each tile left. If the tiles run "
                    "out first, each blossom scores 1."
                ),
                t(
                    "The bot has a player of its own, the guide. **Par** is the guide's score "
                    "with your tiles, and **Review** compares your moves with its moves."
                ),
                format_subtext(credit),
            ]
            alt_text = t(
                "A lake with all eight blossoms open and four tiles left, which scores 12."
            )
            return t("When the rain ends"), paragraphs, alt_text
