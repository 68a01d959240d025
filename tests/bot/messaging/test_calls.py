"""Tests that `call_discord` retries only network and Discord errors."""

import aiohttp
import pytest

from bot.messaging.calls import call_discord


@pytest.mark.parametrize(
    ("error", "expected_attempts"),
    [
        (aiohttp.ServerDisconnectedError, 2),
        (ConnectionResetError, 2),
        (TypeError, 1),
        (KeyError, 1),
    ],
)
async def test_call_discord_retries_network_errors_but_not_bugs(error, expected_attempts):
    attempts = []

    async def raise_error():
        attempts.append(error)
        raise error

    with pytest.raises(error):
        await call_discord(raise_error)
    assert len(attempts) == expected_attempts
