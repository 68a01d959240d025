"""Tests of the patches to discord.py's rate limiter, on one bucket of a real client."""

import asyncio
from types import SimpleNamespace

import discord
import pytest

from bot.compat import patch_rate_limits


@pytest.fixture
async def bucket():
    client = discord.Client(intents=discord.Intents.none())
    patch_rate_limits(client)
    return client.http.get_ratelimit("a route")


async def simulate_call(bucket, remaining, reset_after):
    async with bucket:
        await asyncio.sleep(0)
        header_values = {"Limit": 5, "Remaining": remaining, "Reset-After": reset_after}
        bucket.update(
            SimpleNamespace(headers={f"X-Ratelimit-{k}": v for k, v in header_values.items()})
        )


async def check_immediate_completion(*calls):
    """Return, for each of `calls`, whether it completes without waiting on a timer."""
    tasks = [asyncio.create_task(call) for call in calls]
    for _ in range(30):
        await asyncio.sleep(0)
    return [not task.cancel() and task.exception() is None for task in tasks]


async def test_bucket_with_remaining_calls_does_not_wait(bucket):
    assert (
        await check_immediate_completion(
            *(simulate_call(bucket, remaining, 300) for remaining in (4, 3, 2))
        )
        == [True] * 3
    )


async def test_call_that_exhausts_bucket_returns_and_next_call_waits(bucket):
    assert await check_immediate_completion(
        simulate_call(bucket, 0, 4), simulate_call(bucket, 4, 4)
    ) == [True, False]
