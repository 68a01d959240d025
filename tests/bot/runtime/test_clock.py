"""Which combinations of readings confirm `DiscordClock`, and to which time it steps."""

import pytest

from bot.runtime import clock as clock_module
from bot.runtime.clock import DiscordClock, TimeSource

NOW = 1_800_000_000
DATE, INTERACTION, PROBE = TimeSource.DATE_HEADER, TimeSource.INTERACTION, TimeSource.PROBE


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(clock_module, "time", lambda: NOW)
    monkeypatch.setattr(clock_module, "monotonic", lambda: 5)
    return DiscordClock()


@pytest.mark.parametrize(
    ("readings", "expected_offset", "expected_confirmed"),
    [
        ([(DATE, 0)], 0, True),
        ([(DATE, 900), (DATE, 900)], 0, False),
        ([(DATE, 900), (PROBE, 0)], 0, True),
        ([(DATE, 900), (PROBE, 900)], 900, True),
        ([(DATE, 900), (PROBE, -900)], 0, False),
        ([(DATE, 0), (INTERACTION, -900), (INTERACTION, -900)], 0, False),
        ([(DATE, 0), (INTERACTION, -900), (PROBE, 0)], 0, True),
        ([(DATE, 0), (INTERACTION, -900), (PROBE, -900)], -900, True),
        ([(INTERACTION, -900)], -900, False),
    ],
)
def test_clock_steps_only_when_two_sources_agree(
    clock, readings, expected_offset, expected_confirmed
):
    for source, offset in readings:
        clock.add_reading(source, NOW + offset)
    assert clock().timestamp() == NOW + expected_offset
    assert clock.is_confirmed() is expected_confirmed


@pytest.mark.parametrize(
    ("header", "call_seconds", "expected_confirmed"),
    [
        ("Fri, 15 Jan 2027 08:00:00 GMT", 1, True),
        ("Fri Jan 15 08:00:00 2027", 1, True),
        ("Fri, 15 Jan 2027 08:00:00 GMT", 20, False),
        ("Fri, 15 Jan 99999999999999999999 08:00:00 GMT", 1, False),
        ("0", 1, False),
    ],
)
def test_add_date_header_ignores_malformed_and_slow(
    clock, header, call_seconds, expected_confirmed
):
    clock.add_date_header(header, call_seconds)
    assert clock.is_confirmed() is expected_confirmed
