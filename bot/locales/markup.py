"""Discord markup: timestamps, mentions, links, headings and subtext."""

from datetime import datetime

from gentle_rain.participants import ChannelRef
from gentle_rain.sessions.models import GameSession


def format_relative_time(time: datetime) -> str:
    """Return a timestamp that Discord shows as "in 4 minutes", and keeps up to date."""
    return f"<t:{int(time.timestamp())}:R>"


def format_date(time: datetime) -> str:
    """Return a timestamp that Discord shows as a date in the reader's time zone."""
    return f"<t:{int(time.timestamp())}:d>"


def format_time(time: datetime, *, with_date: bool) -> str:
    """Return a timestamp that Discord shows as a time of day in the reader's time zone."""
    return f"<t:{int(time.timestamp())}:{'f' if with_date else 't'}>"


def format_user_mention(user_id: int) -> str:
    return f"<@{user_id}>"


def format_role_mention(role_id: int) -> str:
    return f"<@&{role_id}>"


def format_channel_mention(channel_id: int) -> str:
    return f"<#{channel_id}>"


def build_jump_url(channel_ref: ChannelRef, message_id: int | None = None) -> str:
    scope = channel_ref.scope_id if channel_ref.is_guild else "@me"
    channel_url = f"https://discord.com/channels/{scope}/{channel_ref.channel_id}"
    return f"{channel_url}/{message_id}" if message_id else channel_url


def build_session_url(session: GameSession) -> str:
    """Return a link to the Discord message that shows `session`.

    If that message is ephemeral or has not been sent, link to the game's channel.
    """
    return build_jump_url(
        session.channel_ref,
        session.message.message_id if session.message and not session.is_private else None,
    )


def format_link(text: str, url: str) -> str:
    return f"[{text}]({url})"


def format_heading(text: str) -> str:
    return f"### {text}"


def format_subtext(*parts: str | None) -> str:
    """Join the non-empty `parts` into one line of subtext. Return "" if there are none."""
    text = " · ".join(part for part in parts if part)
    return f"-# {text}" if text else ""


def join_lines(*parts: str | None) -> str:
    return "\n".join(part for part in parts if part)
