"""`LoginBackoff` keeps a crash loop under Discord's login limit, and delays nothing else."""

import asyncio

import pytest

from bot.cli.hosted_bot import LoginBackoff

DAY = 86_400


class BackoffHarness:
    def __init__(self, directory):
        self.database, self.now = directory / "rain.db", 1.8e9

    def start_bot(self, token="token", shards=1):
        """Simulate one start of the bot, and return the seconds that it waited."""
        backoff = LoginBackoff(self.database, token, lambda: self.now)
        started_at = self.now
        for _ in range(shards):
            asyncio.run(backoff.wait_for_login())
            backoff.record_login()
        return self.now - started_at


@pytest.fixture
def harness(tmp_path, monkeypatch):
    harness = BackoffHarness(tmp_path)

    async def sleep(seconds):
        harness.now += seconds

    monkeypatch.setattr(asyncio, "sleep", sleep)
    return harness


@pytest.mark.parametrize(("shards", "lifetime"), [(1, 0), (1, 61), (4, 20), (16, 80)])
def test_backoff_keeps_crash_loop_under_daily_login_limit(harness, shards, lifetime):
    end, logins = harness.now + DAY, 0
    while harness.now < end:
        harness.start_bot(shards=shards)
        harness.now += lifetime
        logins += shards
    assert 850 < logins < 950


def test_backoff_allows_twenty_logins_and_refills_in_an_hour(harness):
    for _ in range(2):
        assert [harness.start_bot() for _ in range(22)] == [0] * 20 + [100, 100]
        harness.now += 3600


def test_backoff_resets_for_new_token_and_stores_no_token(harness):
    assert [harness.start_bot("wrong") for _ in range(21)][-1] == 100
    assert harness.start_bot("mended") == 0
    assert "mended" not in harness.database.with_name("rain.db.logins").read_text()


def test_backoff_adds_no_delay_when_clock_steps_back(harness):
    harness.start_bot()
    harness.now -= 365 * DAY
    assert harness.start_bot() == 0


@pytest.mark.parametrize("corrupt_content", [b"", b"\xff\0", b"one two three"])
def test_backoff_resets_corrupt_login_count(harness, corrupt_content):
    harness.database.with_name("rain.db.logins").write_bytes(corrupt_content)
    assert [harness.start_bot() for _ in range(21)] == [0] * 20 + [100]


def test_backoff_delays_every_start_when_count_is_unwritable(harness, caplog):
    harness.database.with_name("rain.db.logins").mkdir()
    assert harness.start_bot() == 100
    assert "can't be counted" in caplog.text
