"""The JSON that Discord sends, with the fields that discord.py reads."""

import base64

import discord

from tests.process.fake.ids import BOT_ID

TEXT_CHANNEL, DM, VOICE, GROUP_DM, PUBLIC_THREAD, PRIVATE_THREAD, UNKNOWN = 0, 1, 2, 3, 11, 12, 99
TOKEN = base64.urlsafe_b64encode(str(BOT_ID).encode()).decode().rstrip("=") + ".made-up.for-tests"
FIXED_TIMESTAMP = "2026-01-01T00:00:00+00:00"
BOT_PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    attach_files=True,
    send_messages_in_threads=True,
    create_public_threads=True,
)
MEMBER_PERMISSIONS = BOT_PERMISSIONS | discord.Permissions(
    read_message_history=True, use_application_commands=True, use_external_apps=True
)
PORTAL_SETTINGS = {
    "bot_public": True,
    "bot_require_code_grant": False,
    "privacy_policy_url": "https://example.invalid/privacy",
}
"""The application's settings in the developer portal."""
_ALL = discord.Permissions.all().value
_MEMBER_DEFAULTS = {"roles": [], "joined_at": FIXED_TIMESTAMP, "flags": 0}


def serialize_user(user_id):
    return {"id": str(user_id), "username": f"m{user_id}", "discriminator": "0", "avatar": None}


BOT = {**serialize_user(BOT_ID), "username": "Gentle Rain", "bot": True}


def serialize_application(endpoint, user_installs):
    return {
        "id": str(BOT_ID),
        "name": "Gentle Rain",
        "description": "",
        "icon": None,
        **PORTAL_SETTINGS,
        "owner": serialize_user(1),
        "verify_key": "",
        "interactions_endpoint_url": endpoint,
        "integration_types_config": {"0": {}, "1": {}} if user_installs else {"0": {}},
    }


def serialize_guild(guild):
    everyone = {
        "id": str(guild.id),
        "name": "@everyone",
        "permissions": str(MEMBER_PERMISSIONS.value),
    }
    return {
        "id": str(guild.id),
        "name": "The Lakeside",
        "owner_id": "1",
        "preferred_locale": guild.locale,
        "roles": [everyone, *map(serialize_role, guild.roles.values())],
        "members": [
            {"user": BOT, **_MEMBER_DEFAULTS, "joined_at": guild.bot_joined_at.isoformat()}
        ],
        "system_channel_id": guild.system_channel and str(guild.system_channel.id),
        "channels": [
            serialize_channel(each) for each in guild.channels.values() if not each.parent
        ],
        "threads": [serialize_channel(each) for each in guild.active_threads if each.bot_is_member],
    }


def serialize_role(role):
    return {
        "id": str(role.id),
        "name": role.name,
        "mentionable": role.mentionable,
        "position": 1,
    }


def serialize_member(channel, user_id):
    nickname, granted = channel.guild.nicknames.get(user_id), channel.get_permissions(user_id)
    return {**_MEMBER_DEFAULTS, "nick": nickname, "permissions": str(granted.value)}


def serialize_channel(channel):
    payload = {"id": str(channel.id), "type": channel.kind}
    if channel.reports_last_message:
        payload["last_message_id"] = channel.last_message_id and str(channel.last_message_id)
    if not channel.guild:
        return payload | {"recipients": [serialize_user(each) for each in sorted(channel.members)]}
    payload |= {"guild_id": str(channel.guild_id), "name": channel.name}
    if channel.parent:
        return payload | {
            "parent_id": str(channel.parent.id),
            "owner_id": str(BOT_ID),
            "message_count": len(channel.messages),
            "member_count": len(channel.members),
            "thread_metadata": {
                "archived": channel.archived,
                "locked": channel.locked,
                "auto_archive_duration": 1440,
                "archive_timestamp": FIXED_TIMESTAMP,
            },
        }
    overwrites = [
        _serialize_overwrite(channel, target_id) for target_id in channel.overwrite_targets
    ]
    voice = {"bitrate": 64000, "user_limit": 0} if channel.kind == VOICE else {}
    return payload | voice | {"position": 0, "permission_overwrites": overwrites}


def _serialize_overwrite(channel, target_id):
    granted = channel.get_permissions(target_id).value
    target = (
        {"id": str(target_id), "type": 1} if target_id else {"id": str(channel.guild_id), "type": 0}
    )
    return {**target, "allow": str(granted), "deny": str(_ALL & ~granted)}


def serialize_message(message):
    return {
        "id": str(message.id),
        "channel_id": str(message.channel.id),
        "type": 0,
        "author": BOT,
        "content": message.content,
        "timestamp": FIXED_TIMESTAMP,
        "edited_timestamp": None,
        "flags": message.flags,
        "components": message.components,
        "mentions": [serialize_user(each) for each in message.mentions],
        "mention_roles": [str(each) for each in message.role_mentions],
        "attachments": [
            {**details, "filename": name, "size": message.files[name], "url": "", "proxy_url": ""}
            for name, details in message.attachments.items()
        ],
    }


def serialize_callback(event, kind):
    """Return the response body for an interaction callback of type `kind`."""
    payload = {"interaction": {"id": str(event.id), "type": _get_interaction_type(event)}}
    if event.original and kind != discord.InteractionResponseType.deferred_message_update.value:
        flags = discord.MessageFlags._from_value(event.original.flags)
        payload["interaction"] |= {
            "response_message_id": str(event.original.id),
            "response_message_loading": flags.loading,
            "response_message_ephemeral": flags.ephemeral,
        }
        if not flags.loading:
            payload["resource"] = {"type": kind, "message": serialize_message(event.original)}
    return payload


def _get_interaction_type(event):
    return 4 if event.is_autocomplete else 3 if event.source_message else 2


def serialize_interaction(event, data, locale):
    channel = event.channel
    payload = {
        "id": str(event.id),
        "application_id": str(BOT_ID),
        "type": _get_interaction_type(event),
        "token": event.token,
        "version": 1,
        "data": data,
        "locale": locale,
        "context": channel.context,
        "authorizing_integration_owners": event.owners,
        "channel_id": str(channel.id),
        "channel": serialize_channel(channel),
        "app_permissions": str(channel.bot_permissions.value),
        "attachment_size_limit": channel.size_limit,
    }
    if channel.guild:
        payload |= {
            "guild_id": str(channel.guild_id),
            "guild": {"id": str(channel.guild_id), "locale": channel.guild.locale, "features": []},
            "guild_locale": channel.guild.locale,
            "member": {
                "user": serialize_user(event.user_id),
                **serialize_member(channel, event.user_id),
            },
        }
    else:
        payload["user"] = serialize_user(event.user_id)
    if event.source_message:
        payload["message"] = serialize_message(event.source_message)
    return payload
