"""The clock that the whole bot uses.

The clock advances monotonically, and steps only to a time on which two sources agree. If a
snowflake has been read, one of the two sources must be a snowflake, because no proxy or host
setting can change a snowflake.
"""

import logging
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from functools import lru_cache
from time import monotonic, time

log = logging.getLogger(__name__)

TOLERANCE_SECONDS = 30
"""Two readings agree if they differ by no more than this."""


class TimeSource(Enum):
    PROBE = auto()
    """The snowflake of an object that the bot has just created."""
    INTERACTION = auto()
    """An interaction's snowflake, which is old if the gateway delivered it late."""
    DATE_HEADER = auto()
    HOST = auto()


class DiscordClock:
    """A callable that returns the current UTC time, even if the host's clock is wrong.

    It corrects itself with timestamps from Discord.
    """

    def __init__(self) -> None:
        self._offset = time() - monotonic()
        self._readings = {TimeSource.HOST: self._offset}
        """Each source's reading, as an offset from the monotonic clock."""
        self._is_confirmed = False
        self.was_ever_confirmed = False

    def __call__(self) -> datetime:
        return datetime.fromtimestamp(self._offset + monotonic(), UTC)

    def is_confirmed(self) -> bool:
        """Return whether two time sources, such as the host and Discord, agree with this clock."""
        self._record_reading(TimeSource.HOST, time())
        return self._is_confirmed

    def add_reading(self, source: TimeSource, timestamp: float) -> None:
        """Record that the time source `source` reports the Unix time `timestamp`.

        If two sources agree on the time, set this clock to that time.
        """
        self._record_reading(TimeSource.HOST, time())
        self._record_reading(source, timestamp)

    def add_date_header(self, header: str, call_seconds: float) -> None:
        """Record the HTTP `Date` header `header` as a reading of the current time.

        Ignore it if it is malformed, or if the request took so long (`call_seconds`) that the time
        is unreliable.
        """
        if call_seconds < TOLERANCE_SECONDS / 2 and (timestamp := _parse_date(header)) is not None:
            self.add_reading(TimeSource.DATE_HEADER, timestamp)

    def discard_readings(self) -> None:
        """Forget the times that Discord reported, and mark the clock as unconfirmed.

        Call this if the monotonic clock may have paused, as it does while the host is suspended.
        """
        self._readings = {TimeSource.HOST: time() - monotonic()}
        self._is_confirmed = False

    def _record_reading(self, source: TimeSource, timestamp: float) -> None:
        offset = timestamp - monotonic()
        if (previous := self._readings.get(source)) is not None:
            if abs(offset - previous) <= TOLERANCE_SECONDS:
                return
            self.discard_readings()  # either `source` jumped, or the monotonic clock stopped
        self._readings[source] = offset
        agreed_offset = self._find_agreed_offset()
        self._is_confirmed = agreed_offset is not None
        self.was_ever_confirmed |= self._is_confirmed
        if (
            agreed_offset is None
            and source is TimeSource.INTERACTION
            and not self.was_ever_confirmed
        ):
            agreed_offset = offset  # its handler needs a time, and the only other is the host's
        if (
            agreed_offset is not None
            and abs(seconds_ahead := self._offset - agreed_offset) > TOLERANCE_SECONDS
        ):
            log.warning("clock corrected to Discord's time: seconds_ahead=%d", seconds_ahead)
            self._offset = agreed_offset

    def _find_agreed_offset(self) -> float | None:
        readings = self._readings
        snowflakes = [s for s in (TimeSource.PROBE, TimeSource.INTERACTION) if s in readings]
        for candidate in snowflakes or readings.keys() & {TimeSource.DATE_HEADER}:
            other_offsets = (
                offset for source, offset in readings.items() if source is not candidate
            )
            if any(
                abs(offset - readings[candidate]) <= TOLERANCE_SECONDS for offset in other_offsets
            ):
                return readings[candidate]
        return None


@lru_cache(1)  # all responses within a second have the same header
def _parse_date(header: str) -> float | None:
    try:
        date = parsedate_to_datetime(header)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    except ValueError, OverflowError:
        return None
