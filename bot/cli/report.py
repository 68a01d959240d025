"""Prints the result of each step of `doctor --channel`, based on Discord's responses."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import discord

from bot.compat import ValidatedResponse
from bot.exits import EXIT_FAILURE, CommandError
from bot.messaging import calls
from bot.messaging.layout import build_send_kwargs
from bot.messaging.message_spec import ImageAttachment, MessageSpec, PlainMessageSpec

REPORT_BUG_REMEDY = "run this again, and if it repeats, send this whole report as a bug"
REMEDIES = {
    calls.UNKNOWN_CHANNEL: "right-click the channel, not its server, and choose Copy Channel ID",
    calls.MISSING_ACCESS: "add the bot with the invite link, and allow it View Channel there",
    calls.MISSING_PERMISSIONS: "allow the bot the invite link's permissions, and lift any time-out",
    calls.ALREADY_ACKNOWLEDGED: "stop or upgrade any other bot that runs with this token",
}


class SmokeTestReport:
    """Prints and collects the result of each step of the smoke test.

    It inspects Discord's HTTP responses directly, because the bot's fallbacks would hide a rejected
    request.
    """

    def __init__(self) -> None:
        self.exit_code, self.passed = 0, True
        self.message: dict[str, Any] = {}
        self.headers: Mapping[str, str] = {}
        """The response headers of `message`, the last message that Discord returned."""
        self._errors: list[str] = []

    def record_response(self, response: ValidatedResponse) -> None:
        """Inspect a `response` from Discord, and save the message that it contains, if any.

        Record a 4xx status other than 429 as a failure.
        """
        body, status = response.data, response.status
        if isinstance(body, dict) and "resource" in body:  # an interaction's initial response
            body = body["resource"].get("message")
        if isinstance(body, dict) and "author" in body:
            self.message, self.headers = body, response.headers
        elif isinstance(body, dict) and 400 <= status < 500 and status != 429:
            remedy = REMEDIES.get(body.get("code", 0), REPORT_BUG_REMEDY)
            self._errors.append(f"Discord answered {status} {body}; {remedy}")

    @contextmanager
    def check_step(self, name: str, success_text: str) -> Iterator[None]:
        """Run the `with` block as the smoke test step `name`, and print its result.

        The result is FAIL if the block raises or Discord rejects one of its requests. If neither
        happens, it is `success_text`.
        """
        failures = self._errors = []
        try:
            yield
        except calls.DELIVERY_ERRORS as error:  # its text may contain an interaction token
            cause = f"{type(error).__name__} {getattr(error, 'status', '')}".strip()
            failures.append(
                f"a call failed ({cause}); see https://discordstatus.com, {REPORT_BUG_REMEDY}"
            )
        except Exception as error:
            failures.append(
                str(error) if isinstance(error, CommandError) else f"{error!r}; {REPORT_BUG_REMEDY}"
            )
        self.passed, self.exit_code = not failures, EXIT_FAILURE if failures else self.exit_code
        print(
            f"FAIL  {name}: {failures[0]}" if failures else f"ok    {name}: {success_text}",
            flush=True,
        )

    def clear_errors(self) -> None:
        self._errors.clear()

    def verify_message(self, spec: MessageSpec, *, private: bool = False) -> None:
        """Raise `CommandError` unless the last message that Discord returned matches `spec`."""
        files = {
            index: b"" for index, block in enumerate(spec) if isinstance(block, ImageAttachment)
        }
        body = build_send_kwargs(spec, files, {}, None)
        flags = discord.MessageFlags(
            ephemeral=private, components_v2=not isinstance(spec, PlainMessageSpec)
        )
        body.update(components=body["view"].to_components(), attachments=files, flags=flags.value)
        for (name, expected), (_, actual) in zip(
            _summarize_message(body), _summarize_message(self.message), strict=True
        ):
            require_condition(
                actual == expected, f"expected {name} {expected!r}, but got {actual!r}"
            )


def require_condition(condition: object, problem: str, remedy: str = REPORT_BUG_REMEDY) -> None:
    """Raise `CommandError` with `problem` and `remedy` if `condition` is false."""
    if not condition:
        raise CommandError(f"{problem}; {remedy}")


def _summarize_message(message: dict[str, Any]) -> Iterator[tuple[str, object]]:
    """Yield the name and value of each visible property of `message`.

    Fields that Discord is free to add are left out.
    """
    flags, parts = discord.MessageFlags(), [message]
    flags.value = message.get("flags", 0)
    for part in parts:
        parts += part.get("components", ())
    gallery_items = [item for part in parts for item in part.get("items", ())]
    yield "ephemeral", flags.ephemeral
    yield "Components V2", flags.components_v2
    yield "pictures", len(gallery_items if flags.components_v2 else message.get("attachments", ()))
    yield "text", " ".join(word for part in parts for word in part.get("content", "").split())
    yield "buttons", [part["custom_id"] for part in parts if "custom_id" in part]
