"""Building the `Invoker` of an interaction, and formatting the bot's missing permissions."""

import discord

from bot.locales.localizer import Localizer
from bot.locales.markup import format_subtext
from bot.messaging.channel import ChannelMessenger
from gentle_rain.participants import ChannelRef, Invoker, Permission, ScopeKind


def build_invoker(interaction: discord.Interaction) -> Invoker:
    """Return an `Invoker` with the user, channel, permissions and locales of `interaction`.

    If Discord sends no channel, the channel id is 0, and the dispatcher later rejects the
    interaction.
    """
    channel_id, channel = interaction.channel_id or 0, interaction.channel
    if interaction.guild_id:
        parent_id = channel.parent_id if isinstance(channel, discord.Thread) else None
        channel_ref = ChannelRef(interaction.guild_id, channel_id, ScopeKind.GUILD, parent_id)
    else:
        kind = ScopeKind.FRIENDS_DM if interaction.context.private_channel else ScopeKind.BOT_DM
        channel_ref = ChannelRef(channel_id, channel_id, kind)
    return Invoker(
        interaction.user.id,
        interaction.user.display_name,
        channel_ref,
        _convert_permissions(interaction.permissions, channel_ref)
        if channel_ref.is_guild
        else Permission.ORDINARY,
        interaction.locale.value,
        interaction.guild_locale.value if interaction.guild_locale else None,
    )


def _convert_permissions(permissions: discord.Permissions, channel_ref: ChannelRef) -> Permission:
    granted = {
        Permission.USE_APPS: permissions.use_application_commands,
        Permission.WRITE: permissions.send_messages_in_threads
        if channel_ref.parent_id
        else permissions.send_messages,
        Permission.MAKE_THREADS: permissions.create_public_threads,
        Permission.MODERATE: permissions.manage_messages,
        Permission.MANAGE: permissions.manage_guild,
    }
    return Permission(
        sum(
            permission.value
            for permission, is_granted in granted.items()
            if is_granted or permissions.administrator
        )
    )


def format_permission_names(
    t: Localizer, missing: discord.Permissions, *, in_thread: bool = False
) -> str:
    """Return the names of the `missing` permissions, as Discord's settings show them."""
    if missing.view_channel:  # without it, Discord reports the others as missing too
        return "**" + t.pgettext("Discord permission", "View Channel") + "**"
    in_threads = missing.send_messages if in_thread else missing.send_messages_in_threads
    names = {
        t.pgettext("Discord permission", "Send Messages"): missing.send_messages and not in_thread,
        t.pgettext("Discord permission", "Send Messages in Threads"): in_threads,
        t.pgettext("Discord permission", "Attach Files"): missing.attach_files,
        t.pgettext("Discord permission", "Connect"): missing.connect,
        t.pgettext("Discord permission", "Create Public Threads"): missing.create_public_threads,
    }
    return t.join_and(f"**{name}**" for name, is_missing in names.items() if is_missing)


def format_missing_permissions(t: Localizer, channel: ChannelMessenger) -> str:
    """Return the warning that explains which access the bot lacks in `channel`."""
    in_thread = channel.channel_ref.parent_id is not None
    if in_thread and channel.is_denied:
        return t("The bot is not in this private thread. To add it, mention it here once.")
    return t(
        "You can still play, but the bot lacks this here: {permissions}. "
        "A moderator can allow it in the channel's settings.",
        permissions=format_permission_names(t, channel.missing_permissions, in_thread=in_thread),
    )


def format_forced_ephemeral_causes(t: Localizer) -> str:
    """Return a line that lists why Discord may have turned a public message into an ephemeral one.

    Discord doesn't report the actual cause.
    """
    return format_subtext(
        t("The cause may be slow mode, AutoMod or this server's rule on outside apps.")
    )
