"""Discord's limits on messages and commands, which discord.py does not all enforce."""

import re

ACTION_ROW, BUTTON, SELECT, TEXT, GALLERY, FILE = 1, 2, 3, 10, 12, 13
ROLE_SELECT, CHANNEL_SELECT = 6, 8
SELECTS = (SELECT, 5, ROLE_SELECT, 7, CHANNEL_SELECT)
"""The component types of string, user, role, mentionable and channel selects."""
COMPONENTS_V2 = 1 << 15


def walk_components(components):
    for component in components:
        yield component
        yield from walk_components(component.get("components", []))
        if "accessory" in component:
            yield component["accessory"]


def count_utf16_units(text):
    return len(text.encode("utf-16-le")) // 2


def list_violated_limits(limits):
    return [limit for limit, satisfied in limits.items() if not satisfied]


def find_message_violations(payload):
    """Return the limits that `payload` violates. V2 limits apply if it has or needs the flag."""
    top_level = payload.get("components") or []
    parts = list(walk_components(top_level))

    def filter_by_type(kind):
        return [part for part in parts if part["type"] == kind]

    ids = [part["custom_id"] for part in parts if "custom_id" in part]
    options = [option for select in filter_by_type(SELECT) for option in select["options"]]
    media_items = [item for gallery in filter_by_type(GALLERY) for item in gallery["items"]]
    media_items += payload.get("attachments") or []
    limits = {
        "1 to 5 buttons in a row": all(
            1 <= len(row["components"]) <= 5 for row in filter_by_type(ACTION_ROW)
        ),
        "a select alone in its row": all(
            len(row["components"]) == 1 or all(p["type"] == BUTTON for p in row["components"])
            for row in filter_by_type(ACTION_ROW)
        ),
        "1 to 25 options": all(
            1 <= len(select["options"]) <= 25 for select in filter_by_type(SELECT)
        ),
        "options of 100 characters": all(
            count_utf16_units(option.get(key) or "") <= 100
            for option in options
            for key in ("label", "value", "description")
        ),
        "unique option values": all(
            len({option["value"] for option in select["options"]}) == len(select["options"])
            for select in filter_by_type(SELECT)
        ),
        "options only in a select of text": not any(
            part.get("options") for part in parts if part["type"] != SELECT
        ),
        "channel types only in a select of channels": not any(
            part.get("channel_types") for part in parts if part["type"] != CHANNEL_SELECT
        ),
        "placeholders of 150 characters": all(
            count_utf16_units(part.get("placeholder") or "") <= 150 for part in parts
        ),
        "unique ids of 100 characters": len(set(ids)) == len(ids)
        and all(len(i) <= 100 for i in ids),
        "labels of 80 characters": all(
            count_utf16_units(b.get("label") or "") <= 80 for b in filter_by_type(BUTTON)
        ),
        "alt text of 1,024 characters": all(
            count_utf16_units(item.get("description") or "") <= 1024 for item in media_items
        ),
        "10 attachments": len(payload.get("attachments") or []) <= 10,
        "a nonce of 25 characters": len(str(payload.get("nonce") or "")) <= 25,
    }
    if (payload.get("flags") or 0) & COMPONENTS_V2 or needs_v2(top_level):
        limits |= {
            "1 to 40 components": 1 <= len(parts) <= 40,
            "4,000 characters of text": sum(
                count_utf16_units(text["content"]) for text in filter_by_type(TEXT)
            )
            <= 4000,
            "no empty text": all(text["content"].strip() for text in filter_by_type(TEXT)),
            "no content or embeds": not payload.get("content") and not payload.get("embeds"),
        }
    else:
        limits |= {
            "2,000 characters of content": count_utf16_units(payload.get("content") or "") <= 2000,
            "5 action rows": len(top_level) <= 5,
        }
    return list_violated_limits(limits)


def needs_v2(components):
    return any(component["type"] != ACTION_ROW for component in components)


def find_command_violations(payload):
    """Return the limits violated by a command or a list of commands, localizations included."""
    if isinstance(payload, list):
        return [limit for command in payload for limit in find_command_violations(command)]
    nodes = list(_walk_options(payload, payload["name"]))
    violations = [
        f"{path}: {limit}" for path, node in nodes for limit in _find_node_violations(node)
    ]
    if sum(_count_characters(node) for _, node in nodes) > 8000:
        violations.append(f"{payload['name']}: 8,000 characters in all")
    return violations


def _walk_options(node, path):
    yield path, node
    for option in node.get("options") or []:
        yield from _walk_options(option, f"{path} {option['name']}")


def _list_localizations(node, key):
    return [node.get(key) or "", *(node.get(f"{key}_localizations") or {}).values()]


def _count_characters(node):
    choices = node.get("choices") or []
    fields = [_list_localizations(node, "name"), _list_localizations(node, "description")]
    fields += [_list_localizations(choice, "name") for choice in choices]
    fields += [[str(choice["value"])] for choice in choices]
    return sum(max(map(len, localizations)) for localizations in fields)


def _find_node_violations(node):
    options, choices = node.get("options") or [], node.get("choices") or []
    required = [bool(option.get("required")) for option in options]
    return list_violated_limits(
        {
            "a name of 1 to 32 lower-case letters": all(
                re.fullmatch(r"[-'\w\u0900-\u097f\u0e00-\u0e7f]{1,32}", name)
                and name == name.lower()
                for name in _list_localizations(node, "name")
            ),
            "a description of 1 to 100 characters": all(
                1 <= len(text) <= 100 for text in _list_localizations(node, "description")
            ),
            "25 subcommands or options": len(options) <= 25,
            "unique names": len({option["name"] for option in options}) == len(options),
            "required options first": required == sorted(required, reverse=True),
            "choices or autocomplete, not both": not (choices and node.get("autocomplete")),
        }
    ) + find_choice_violations(choices)


def find_choice_violations(choices):
    """Return the limits violated by an option's `choices` or an autocomplete response."""
    return list_violated_limits(
        {
            "25 choices": len(choices) <= 25,
            "choices of 1 to 100 characters": all(
                1 <= len(name) <= 100
                for choice in choices
                for name in _list_localizations(choice, "name")
            )
            and all(len(str(choice["value"])) <= 100 for choice in choices),
        }
    )
