"""Messages: their content, validation and mentions."""

import re
from dataclasses import dataclass, field
from typing import Any

from tests.limits import (
    BUTTON,
    COMPONENTS_V2,
    GALLERY,
    SELECTS,
    TEXT,
    find_message_violations,
    list_violated_limits,
    needs_v2,
    walk_components,
)
from tests.process.fake.faults import ApiError, ApiViolationError
from tests.process.fake.ids import new_id

EPHEMERAL, LOADING, SILENT = 1 << 6, 1 << 7, 1 << 12


@dataclass(frozen=True)
class Notification:
    message: Message
    users: list
    roles: list
    everyone: bool
    content: str
    """The push notification's text: the content that the message was created with."""


@dataclass(eq=False)
class Message:
    channel: Any = field(repr=False)
    flags: int = 0
    components: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    """Each attachment's size, by name."""
    id: int = field(default_factory=new_id)
    content: str = ""
    attachments: dict = field(default_factory=dict)
    """Each attachment's id and description, by name."""
    mentions: list = field(default_factory=list)
    role_mentions: list = field(default_factory=list)
    mentions_everyone: bool = False
    reply_to: Message | None = None
    user_id: int | None = None
    """The user whose interaction this message responds to."""
    owners: dict | None = None
    """The authorizing integration owners, which a click on this message repeats."""
    dismissed: bool = False

    def find_components(self, *kinds):
        return [part for part in walk_components(self.components) if part["type"] in kinds]

    @property
    def ephemeral(self):
        return bool(self.flags & EPHEMERAL)

    @property
    def silent(self):
        return bool(self.flags & SILENT)

    @property
    def v2(self):
        return bool(self.flags & COMPONENTS_V2)

    @property
    def orphaned(self):
        """Whether it is headed "Original message was deleted"."""
        referenced_message = self.reply_to
        return bool(
            referenced_message
            and not referenced_message.dismissed
            and referenced_message.id not in self.channel.messages
        )

    @property
    def text(self):
        return self.content or "\n".join(part["content"] for part in self.find_components(TEXT))

    @property
    def buttons(self):
        return {b.get("label") or b["emoji"]["name"]: b for b in self.find_components(BUTTON)}

    @property
    def selects(self):
        return {select["custom_id"]: select for select in self.find_components(*SELECTS)}

    @property
    def alt_text(self):
        media_items = [
            part["items"][0] for part in self.find_components(GALLERY)
        ] or self.attachments.values()
        return next((item["description"] for item in media_items if item.get("description")), None)

    def dismiss_message(self):
        """Dismiss this ephemeral message in the client. Its interaction token still works."""
        assert self.ephemeral, "only a private message can be dismissed"
        self.dismissed = True
        del self.channel.messages[self.id]

    def delete_message(self):
        self.dismissed = False
        self.channel.messages.pop(self.id, None)

    def apply_body(self, body, uploads):
        """Apply the `body` of a create or edit request. Omitted fields keep their values."""
        flags = self.flags & ~LOADING | (body.get("flags") or 0) & COMPONENTS_V2
        content = body.get("content", self.content) or ""
        components = body.get("components", self.components) or []
        files, attachments = self._merge_attachments(body, uploads)
        requests_v2 = bool(flags & COMPONENTS_V2) and not body.get("content")
        changes_kind = (self.content or self.components or self.files) and requests_v2 != self.v2
        if changes_kind:
            raise ApiViolationError(50035, "an edit changes the message's kind")
        if needs_v2(components) and not flags & COMPONENTS_V2:
            raise ApiViolationError(50035, "these components need the V2 flag")
        violations = find_message_violations(
            {**body, "flags": flags, "content": content, "components": components}
        )
        if violations := violations + _find_file_violations(flags, components, files):
            raise ApiViolationError(50035, ", ".join(violations))
        if not (content.strip() or components or files):
            raise ApiViolationError(50006, "Cannot send an empty message")
        self.flags, self.content, self.components = flags, content, components
        self.files, self.attachments = files, attachments
        self._resolve_mentions(body.get("allowed_mentions"))
        if not self.dismissed:
            self.channel.messages[self.id] = self
        if not self.ephemeral:
            self.channel.on_message(self)

    def _merge_attachments(self, body, uploads):
        if any(len(data) > self.channel.size_limit for data in uploads.values()):
            raise ApiViolationError(40005, "a file is too large")
        if uploads and self.channel.rejects_uploads:
            raise ApiError(20009, "Explicit content cannot be sent to the desired recipient(s)")
        listed = (body["attachments"] or []) if "attachments" in body else self.attachments.values()
        ids = {str(attachment["id"]) for attachment in listed}
        attachments = {name: a for name, a in self.attachments.items() if a["id"] in ids}
        files = {name: self.files[name] for name in attachments}
        descriptions = {a.get("filename"): a.get("description") for a in listed}
        for name, data in uploads.items():
            files[name] = len(data)
            attachments[name] = {"id": str(new_id()), "description": descriptions.get(name)}
        if descriptions.keys() - files.keys() - {None}:
            raise ApiViolationError(50035, "each listed attachment uploaded")
        return files, attachments

    def _resolve_mentions(self, allowed):
        if allowed is None:
            allowed = {"parse": ["users"] if self.user_id else ["users", "roles", "everyone"]}
        text, parsed = self.text, allowed.get("parse") or ()

        def find_mentioned_ids(kind, pattern):
            listed = set(map(str, allowed.get(kind) or ()))
            found = dict.fromkeys(re.findall(pattern, text))
            return [int(each) for each in found if kind in parsed or each in listed]

        self.mentions = find_mentioned_ids("users", r"<@!?(\d+)>")
        self.role_mentions = [
            r for r in find_mentioned_ids("roles", r"<@&(\d+)>") if self.channel.can_mention_role(r)
        ]
        self.mentions_everyone = (
            "everyone" in parsed
            and ("@everyone" in text or "@here" in text)
            and self.channel.bot_permissions.mention_everyone
        )


def _find_file_violations(flags, components, files):
    parts = list(walk_components(components))
    parts += [item for part in parts if part["type"] == GALLERY for item in part["items"]]
    referenced_urls = {
        part[key]["url"] for part in parts for key in ("media", "file") if key in part
    }
    return list_violated_limits(
        {
            "each attachment shown, and no other": not flags & COMPONENTS_V2
            or referenced_urls == {f"attachment://{name}" for name in files},
            "no empty file": all(files.values()),
        }
    )


def collect_emoji_ids(body):
    used = (part.get("emoji") or {} for part in walk_components(body.get("components") or []))
    return {str(emoji["id"]) for emoji in used if emoji.get("id")}
