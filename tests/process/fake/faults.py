"""API errors, and the faults that a test can inject into a call to Discord."""

import asyncio
import math
from dataclasses import dataclass, field

ALWAYS = math.inf
STATUSES = {
    10003: 404,  # unknown channel
    10008: 404,  # unknown message
    10014: 404,  # unknown emoji
    10015: 404,  # unknown webhook
    10062: 404,  # unknown interaction
    30046: 429,  # too many edits of old messages
    40005: 413,  # too large
    40060: 400,  # acknowledged already
    50001: 403,  # missing access
    50007: 403,  # the member takes no DMs from the bot
    50013: 403,  # missing permissions
    50027: 401,  # expired interaction token
    50035: 400,  # invalid body
    50083: 400,  # archived thread
    160005: 403,  # locked thread
}


class ApiError(Exception):
    """An error response with one of Discord's JSON error codes."""

    def __init__(self, code, text="refused"):
        self.code, self.text = code, text


class ApiViolationError(ApiError):
    """An error response to a call that a correct bot never makes."""


@dataclass
class Fault:
    """A fault injected into the next `times` calls named `call`, or of any name if that is None.

    The name "acknowledge" matches every initial response, including "answer" and "update".
    """

    call: str | None = None
    times: float = 1
    status: int | None = None
    code: int | None = None
    retry_after: float = 0.01
    is_global: bool = False
    """A 429 of the global limit."""
    blocked: bool = False
    """Whether the host's IP address is banned: a 429 in HTML from Discord's reverse proxy."""
    drop: bool = False
    """Whether the connection closes without a response."""
    empty: bool = False
    """Whether the response is a success with no body."""
    malformed_response: tuple | None = None
    """The content type and body of a success response that replaces the real one."""
    takes_effect: bool = False
    """Whether the call takes effect although its response is a failure."""
    release_event: asyncio.Event | None = None
    """The call waits for this event, and then proceeds even if the bot has disconnected."""
    disconnects_early: bool = False
    """Whether the connection closes immediately while the call still proceeds."""
    count: int = field(default=0, init=False)
    triggered: asyncio.Event = field(default_factory=asyncio.Event, init=False)

    @property
    def replaces_response(self):
        return any(
            (self.status, self.code, self.blocked, self.drop, self.empty, self.malformed_response)
        )

    async def wait_for_release(self):
        self.triggered.set()
        if self.release_event:
            await self.release_event.wait()


def take_next_fault(faults, call):
    names = (None, call, "acknowledge") if call in ("answer", "update") else (None, call)
    for fault in faults:
        if fault.call in names and fault.count < fault.times:
            fault.count += 1
            return fault
    return None
