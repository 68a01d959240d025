"""Sends interactions to a running bot, and records the CPU time and wall time of each."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from bench.metrics import read_cpu_seconds, read_tree_cpu_seconds
from bot.interactions.custom_ids import Route
from tests.process.fake.channels import Channel
from tests.process.fake.interactions import Interaction
from tests.process.fake.messages import COMPONENTS_V2, EPHEMERAL, Message
from tests.process.host import WAIT_TIMEOUT, Host

MAX_IDLE_LOAD = 0.03
WITHOUT_PAR = "without par"
"""The suffix of a note whose row leaves out the worker's CPU time."""
UNTIL_COMPLETE = "until complete"
"""The suffix of a note whose row includes the work that follows a progress notice."""


class Sample(NamedTuple):
    cpu_seconds: float
    wall_seconds: float


class Recorder:
    """Collects one bot's samples, by interface name and note."""

    def __init__(self, host: Host, rng: Random) -> None:
        self.host, self.rng = host, rng
        self.samples: dict[tuple[str, str | None], list[Sample]] = defaultdict(list)
        self.failures: list[str] = []

    async def wait_until_idle(self, interval: float = 0.01) -> None:
        """Wait until the bot and its worker use almost no CPU for `interval` seconds."""
        pid = self.host.bot.pid
        async with asyncio.timeout(WAIT_TIMEOUT):
            while True:
                before = read_tree_cpu_seconds(pid)
                await asyncio.sleep(interval)
                if abs(read_tree_cpu_seconds(pid) - before) < MAX_IDLE_LOAD * interval:
                    return

    async def time_interaction(
        self, name: str, note: str | None, pending: Awaitable[Interaction], has_notice=False
    ) -> Interaction:
        """Send `pending` and record its sample. Record a failure too, if the bot refuses it.

        With `has_notice`, that sample ends at the first reply, and a second covers all the work.
        """
        excludes_worker = note and note.endswith(WITHOUT_PAR)
        read_cpu = read_cpu_seconds if excludes_worker else read_tree_cpu_seconds
        cpu_before, started_at = read_cpu(self.host.bot.pid), time.perf_counter()
        event = await pending
        if has_notice:
            while not event.ephemeral_messages:
                await asyncio.wait_for(event.progress.wait(), WAIT_TIMEOUT)
                event.progress.clear()
            cpu_seconds = read_cpu(self.host.bot.pid) - cpu_before
            self.samples[name, note].append(Sample(cpu_seconds, time.perf_counter() - started_at))
            note = ", ".join(filter(None, (note, UNTIL_COMPLETE)))
        if event.is_autocomplete:
            await asyncio.wait_for(event.progress.wait(), WAIT_TIMEOUT)
        else:
            outcome = await self.host.bot.wait_for_outcome(event)
            if not outcome.startswith(("done", "refused why=Confirm")):  # a prompt is an answer
                self.failures.append(f"{name} ({note}): {outcome}: {event.ephemeral_text!r}")
        wall_seconds = time.perf_counter() - started_at
        await self.wait_until_idle()
        cpu_seconds = read_cpu(self.host.bot.pid) - cpu_before
        self.samples[name, note].append(Sample(cpu_seconds, wall_seconds))
        return event


@dataclass
class Member:
    """A user in a channel, whose every interaction is recorded. `note` names a row's variant."""

    recorder: Recorder
    channel: Channel
    user_id: int

    async def invoke_command(self, name: str, /, *, note=None, **options) -> Interaction:
        pending = self.recorder.host.fake.invoke_command(
            self.channel, self.user_id, name, **options
        )
        return await self.recorder.time_interaction(f"/rain {name}", note, pending)

    async def request_autocomplete(self, name: str, /, **options) -> Interaction:
        pending = self.recorder.host.fake.request_autocomplete(
            self.channel, self.user_id, name, **options
        )
        return await self.recorder.time_interaction(f"/rain {name}", "autocomplete", pending)

    async def click_route(self, route: Route, *arguments, **options) -> Interaction:
        return await self.click_button(route.build_custom_id(*arguments), **options)

    async def click_button(
        self, custom_id: str, *, message: Message | None = None, note=None, has_notice=False
    ) -> Interaction:
        """Click `custom_id` on `message`, which is a new ephemeral page by default."""
        if message is None:
            message = Message(self.channel, EPHEMERAL | COMPONENTS_V2, user_id=self.user_id)
            self.channel.messages[message.id] = message
        pending = self.recorder.host.fake.click_button(message, self.user_id, custom_id)
        verb = custom_id.split(":")[1]
        return await self.recorder.time_interaction(verb, note, pending, has_notice)
