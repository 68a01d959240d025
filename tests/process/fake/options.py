"""Serialization of command options and select menu values to Discord's JSON."""

from collections import defaultdict
from dataclasses import dataclass

from tests.process.fake import payloads
from tests.process.fake.channels import Channel
from tests.process.fake.guilds import Role


@dataclass(frozen=True)
class User:
    """A member as a value, where a bare id would be an integer."""

    id: int


TYPES = {str: 3, int: 4, bool: 5, User: 6, Channel: 7, Role: 8, float: 10}


def serialize_value(value):
    return str(value.id) if isinstance(value, User | Channel | Role) else value


def serialize_options(options, focused=None):
    return [
        {"name": name, "type": TYPES[type(value)], "value": serialize_value(value)}
        | ({"focused": True} if name == focused else {})
        for name, value in options.items()
    ]


def build_resolved_data(values, channel, user_id):
    resolved_data = defaultdict(dict)
    for value in values:
        key = serialize_value(value)
        if isinstance(value, User):
            resolved_data["users"][key] = payloads.serialize_user(value.id)
            if channel.guild:
                resolved_data["members"][key] = payloads.serialize_member(channel, value.id)
        elif isinstance(value, Role):
            resolved_data["roles"][key] = payloads.serialize_role(value)
        elif isinstance(value, Channel):
            granted = {"permissions": str(value.get_permissions(user_id).value)}
            resolved_data["channels"][key] = payloads.serialize_channel(value) | granted
    return {"resolved": resolved_data} if resolved_data else {}
