"""Buttons that appear in the messages of several Cogs."""

from collections.abc import Callable

from discord import ButtonStyle

from bot.interactions import routes
from bot.locales.localizer import Localizer
from bot.messaging.message_spec import Button
from gentle_rain.leaderboard.pages import PageRef, Period
from gentle_rain.sessions.kinds import GameOptions, StartRequest
from gentle_rain.sessions.models import GameSession


def build_cancel_button(t: Localizer) -> Button:
    return Button(t("Cancel"), routes.CANCEL.build_custom_id())


def build_close_button(t: Localizer) -> Button:
    return Button(t("Close"), routes.CANCEL.build_custom_id())


def build_pagination_buttons(
    t: Localizer, get_custom_id: Callable[[int], str], page: int, page_count: int
) -> list[Button]:
    """Return the Back and Next buttons for the zero-based `page` of `page_count` pages.

    The first page has no Back, and the last has no Next. `get_custom_id` maps a page index to the
    custom id that opens it.
    """
    buttons = [Button(t("Back"), get_custom_id(page - 1))] if page else []
    if page + 1 < page_count:
        buttons.append(Button(t("Next"), get_custom_id(page + 1), ButtonStyle.primary))
    return buttons


def build_start_button(t: Localizer) -> Button:
    return Button(
        t("Start a lake"), routes.START.build_custom_id(GameOptions()), ButtonStyle.primary
    )


def build_request_button(
    label: str, request: StartRequest, style: ButtonStyle = ButtonStyle.secondary
) -> Button:
    """Return a button that starts the game in `request`.

    Use it only in ephemeral messages, because its custom id format may change between releases.
    """
    return Button(label, routes.BEGIN.build_custom_id(request, False), style)


def build_daily_button(t: Localizer) -> Button:
    """Return the button for today's daily game. Its custom id has no date, so it never expires."""
    return Button(t("Play today's lake"), routes.DAILY.build_custom_id(), ButtonStyle.primary)


def build_add_result_button(t: Localizer, session: GameSession) -> Button:
    return Button(
        t("Add that result here"), routes.ADD_DAILY.build_custom_id(session.id), ButtonStyle.primary
    )


def build_leaderboard_button(t: Localizer, session: GameSession) -> Button:
    """Return a button that opens the leaderboard for `session`.

    For a daily game, that is the leaderboard of its date. For any other game, it is the all-time
    leaderboard.
    """
    ref = PageRef(Period.DAILY, day=session.config.day) if session.config.day else PageRef()
    return Button(t("Leaderboard"), routes.BOARD.build_custom_id(ref))
