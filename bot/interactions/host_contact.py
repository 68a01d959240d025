"""Names the bot's host, who is the owner of its Discord application."""

from bot.interactions.context import Context
from bot.locales.markup import format_subtext, join_lines
from bot.locales.names import escape_name


def append_host_contact(ctx: Context, text: str) -> str:
    """Return `text` followed by a line with the host's username.

    A team's application has a placeholder user as its owner, so the team's owner is named instead.
    """
    application = ctx.bot.application
    assert application is not None  # set at login
    team = application.team
    name = (team.owner or team).name if team else application.owner.name
    contact = ctx.t("The bot's host is {name} on Discord.", name=escape_name(ctx.t, name))
    return join_lines(text, format_subtext(contact))
