"""Sends clicks on a fixed schedule, however far behind the bot is, and records the results."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass

from bench.workload import Workload
from tests.process.game_driver import GameDriver, get_move_buttons, parse_tile_count

BASELINE_CLICKS, BASELINE_RATE = 10, 2


@dataclass(frozen=True)
class ClickResult:
    offset: float
    """Seconds from the start of the schedule."""
    ack_latency: float | None
    image_latency: float | None
    outcome: str
    """The outcome in the bot's log line, without the duration."""


def build_schedule(rate: float, seconds: float) -> list[float]:
    return [number / rate for number in range(round(rate * seconds))]


async def send_clicks(workload: Workload, offsets: Iterable[float]) -> list[ClickResult]:
    """At each of `offsets`, click a button of the game that has been idle for longest."""
    started_at, tasks = time.monotonic(), []
    for offset in offsets:
        await asyncio.sleep(started_at + offset - time.monotonic())
        tasks.append(
            asyncio.create_task(
                _measure_click(workload, workload.drivers.popleft(), offset, started_at + offset)
            )
        )
    # Gathering thousands of tasks would stall the fake, and the last click with it.
    return [await task for task in tasks]


async def _measure_click(
    workload: Workload, driver: GameDriver, offset: float, due: float
) -> ClickResult:
    latencies = []
    driver.channel.on_message = lambda message: (
        message.files and latencies.append(time.monotonic() - due)
    )
    event = await driver.click_button("Play again" if driver.is_game_over else None)
    outcome = await workload.host.bot.wait_for_outcome(event)
    workload.drivers.append(driver)
    ack_latency = event.acknowledged_after and event.created_at - due + event.acknowledged_after
    return ClickResult(
        offset, ack_latency, next(iter(latencies), None), outcome.rpartition(" ms=")[0]
    )


async def measure_latency_threshold(workload: Workload) -> float:
    """Return the maximum normal image latency: twice the slowest of `BASELINE_CLICKS` clicks."""
    baseline = await send_clicks(
        workload, build_schedule(BASELINE_RATE, BASELINE_CLICKS / BASELINE_RATE)
    )
    return 2 * max(click.image_latency for click in baseline)


def format_recovery_time(clicks: list[ClickResult], threshold: float, since: float = 0) -> str:
    """Format the seconds after `since` from which every image latency was within `threshold`."""
    late_indexes = [
        i
        for i, click in enumerate(clicks)
        if click.image_latency is None or click.image_latency > threshold
    ]
    first = max(late_indexes, default=-1) + 1
    if first == len(clicks):
        return f"Not in {clicks[-1].offset - since:.0f} s"
    return f"After {max(0, clicks[first].offset - since):.0f} s (under {threshold:.1f} s a picture)"


def count_inconsistent_channels(workload: Workload) -> int:
    """Count the channels whose game messages disagree with the database.

    An open game must have exactly one message with move buttons, and a finished game none. The
    latest message must show the stored tile count.
    """
    return sum(
        sum(map(bool, map(get_move_buttons, driver.game_messages))) != (not driver.is_game_over)
        or parse_tile_count(driver.game_message) != driver.stored_tile_count
        for driver in workload.drivers
    )
