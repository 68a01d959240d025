"""Discord's HTTP routes. Each call has a name, by which a test can count it or make it fail."""

import json
import re

from tests.limits import find_command_violations
from tests.process.fake import payloads
from tests.process.fake.faults import ApiError, ApiViolationError
from tests.process.fake.ids import BOT_ID, create_snowflake, new_id

SLASH_COMMAND, ENTRY_POINT = 1, 4


class Call:
    """One parsed HTTP request: its interaction, channel, JSON body and uploads."""

    def __init__(self, fake, request, raw):
        self.fake = fake
        self.query = request.query
        self.route = route = request.match_info
        self.event = fake.interactions.get(route.get("token"))
        self.channel = self.event.channel if self.event else None
        if "channel" in route:
            self.channel = fake.channels.get(int(route["channel"]))
        self.uploads = {}
        if request.content_type == "multipart/form-data":
            boundary = request.headers["Content-Type"].partition("boundary=")[2]
            # Split by hand: aiohttp's reader would cost the benchmark more than the bot's upload.
            for part in raw.split(f"--{boundary}".encode())[1:-1]:
                head, _, data = part.partition(b"\r\n\r\n")
                if name := re.search(rb'filename="(.*?)"', head):
                    self.uploads[name[1].decode()] = memoryview(data)[:-2]
                else:
                    raw = data
        body = json.loads(raw or "{}")
        self.body = {"commands": body} if isinstance(body, list) else body

    def require_reachable(self):
        if self.event and self.fake.now > self.event.expires_at:
            raise ApiError(50027, "Invalid Webhook Token")
        if (self.event or "channel" in self.route) and (not self.channel or self.channel.deleted):
            raise ApiError(10003, "Unknown Channel")

    def resolve_message(self, *permissions):
        if self.event:
            return self.event.resolve_message(self.route["message"])
        self.channel.require_permissions(*permissions)
        message = self.channel.get_message(int(self.route["message"]))
        if message.ephemeral:
            raise ApiViolationError(10008, "a private message has no id to be reached by")
        return message


def _get_application(call):
    return payloads.serialize_application(call.fake.endpoint, call.fake.user_installs)


def _list_guilds(call):
    ids = sorted(
        i for i in call.fake.gateway.guild_availability if i > int(call.query.get("after", 0))
    )
    return [{"id": str(i), "name": "The Lakeside"} for i in ids[: int(call.query["limit"])]]


def _get_gateway(call):
    url = f"{'wss' if call.fake.secure else 'ws'}://127.0.0.1:{call.fake.port}/gateway"
    logins = {"total": 1000, "remaining": 1000 - call.fake.logins}
    logins |= {"reset_after": 86_400_000, "max_concurrency": 1}
    return {"url": url, "shards": call.fake.gateway.shards, "session_start_limit": logins}


def _sync_commands(call):
    fake = call.fake
    requested = {(c.get("type", SLASH_COMMAND), c["name"]): c for c in call.body["commands"]}
    ids = {(c.get("type", SLASH_COMMAND), c["name"]): c["id"] for c in fake.commands}
    if any(key[0] == ENTRY_POINT and key not in requested for key in ids):
        raise ApiError(50240, "You cannot remove this app's Entry Point command in a bulk update")
    if not fake.user_installs and any(
        1 in (c.get("integration_types") or ()) for c in requested.values()
    ):
        raise ApiError(50035, "Invalid Form Body\nIn 0.integration_types: not supported")
    if violations := find_command_violations(
        [c for (kind, _), c in requested.items() if kind == SLASH_COMMAND]
    ):
        raise ApiViolationError(50035, ", ".join(violations))
    fake.commands = [
        {**command, "application_id": str(BOT_ID), "id": ids.get(key) or str(new_id())}
        for key, command in requested.items()
    ]
    return fake.commands


def _create_emoji(call):
    name, emojis = call.body["name"], call.fake.emojis
    if not re.fullmatch(r"\w{2,32}", name):
        raise ApiViolationError(50035, f"an emoji can't be named {name}")
    if any(emoji["name"] == name for emoji in emojis):
        raise ApiError(50035, f"the name {name} is taken")
    emojis.append({"id": str(create_snowflake(call.fake.timestamp)), "name": name})
    return emojis[-1]


def _delete_emoji(call):
    emoji = next((e for e in call.fake.emojis if e["id"] == call.route["emoji"]), None)
    if emoji is None:
        raise ApiError(10014, "Unknown Emoji")
    call.fake.emojis.remove(emoji)


def _create_interaction_response(call):
    call.event.apply_response(call.body, call.uploads)
    if call.query.get("with_response") not in ("1", "true", "True"):
        return None
    return payloads.serialize_callback(call.event, call.body["type"])


def _create_follow_up(call):
    return payloads.serialize_message(call.event.send_follow_up(call.body, call.uploads))


def _create_message(call):
    return payloads.serialize_message(
        call.channel.send_message(call.body, call.uploads, call.fake.now)
    )


def _get_message(call):
    return payloads.serialize_message(call.resolve_message("read_message_history"))


def _edit_message(call):
    message = call.resolve_message(*(["attach_files"] if call.uploads else []))
    if call.event:
        call.event.edit_message(message, call.body, call.uploads)
    else:
        call.channel.require_unarchived()
        message.apply_body(call.body, call.uploads)
    return payloads.serialize_message(message)


def _delete_message(call):
    call.resolve_message().delete_message()


def _get_channel(call):
    call.channel.require_permissions()
    return payloads.serialize_channel(call.channel)


def _edit_thread(call):
    """Set the thread's archived state, for which its creator needs no permission."""
    call.channel.require_permissions()
    call.channel.set_archived(archived=call.body["archived"], locked=call.channel.locked)
    return payloads.serialize_channel(call.channel)


def _start_thread(call):
    message_id = int(call.route.get("message", 0)) or None
    return payloads.serialize_channel(call.channel.start_thread(call.body, message_id))


_APPLICATION = f"/applications/{BOT_ID}"
_WEBHOOK = f"/webhooks/{BOT_ID}/{{token}}"
_CHANNEL = "/channels/{channel}"
_MESSAGE = "/messages/{message}"
ROUTES = (
    ("GET", "/users/@me", "login", lambda call: payloads.BOT),
    ("GET", "/users/@me/guilds", "servers", _list_guilds),
    ("GET", "/oauth2/applications/@me", "application", _get_application),
    ("GET", "/gateway/bot", "gateway", _get_gateway),
    ("GET", f"{_APPLICATION}/commands", "commands", lambda call: call.fake.commands),
    ("PUT", f"{_APPLICATION}/commands", "sync", _sync_commands),
    ("GET", f"{_APPLICATION}/emojis", "emojis", lambda call: {"items": call.fake.emojis}),
    ("POST", f"{_APPLICATION}/emojis", "upload", _create_emoji),
    ("DELETE", f"{_APPLICATION}/emojis/{{emoji}}", "delete emoji", _delete_emoji),
    ("POST", "/interactions/{id}/{token}/callback", "acknowledge", _create_interaction_response),
    ("POST", _WEBHOOK, "post", _create_follow_up),
    ("GET", _WEBHOOK + _MESSAGE, "fetch", _get_message),
    ("PATCH", _WEBHOOK + _MESSAGE, "edit", _edit_message),
    ("DELETE", _WEBHOOK + _MESSAGE, "delete", _delete_message),
    ("GET", _CHANNEL, "channel", _get_channel),
    ("PATCH", _CHANNEL, "edit thread", _edit_thread),
    ("POST", f"{_CHANNEL}/messages", "send", _create_message),
    ("GET", _CHANNEL + _MESSAGE, "fetch by id", _get_message),
    ("PATCH", _CHANNEL + _MESSAGE, "edit by id", _edit_message),
    ("DELETE", _CHANNEL + _MESSAGE, "delete by id", _delete_message),
    ("POST", f"{_CHANNEL}/threads", "thread", _start_thread),
    ("POST", f"{_CHANNEL}{_MESSAGE}/threads", "thread", _start_thread),
)
