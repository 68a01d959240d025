"""Claims the turns for which a ping, a reminder or a timeout is due."""

from datetime import datetime, timedelta

from gentle_rain.base_service import BaseService
from gentle_rain.database.connection import execute_sql, to_ms
from gentle_rain.sessions import repository
from gentle_rain.sessions.models import SLOW_TURN_TIMEOUT
from gentle_rain.settings import DEFAULT_TURN_TIMEOUT, MINUTE

PING_AFTER = timedelta(minutes=2)
"""How long a turn waits before its player is pinged, unless half the turn timeout is shorter."""
PING_WINDOW = timedelta(minutes=5)
"""A ping that is overdue by more than this is dropped."""
REFRESH_WINDOW = timedelta(days=1)
"""A timeout that is overdue by more than this doesn't update the game message."""

_STARTED_SQL = "max(posted_at, resumed_at)"
_TIMEOUT_SQL = f"""60000 * max(
    iif(pace = 'slow', {SLOW_TURN_TIMEOUT // MINUTE}, 0),
    (SELECT coalesce(patience_minutes, {DEFAULT_TURN_TIMEOUT // MINUTE})
     FROM communities WHERE id = community_id))"""
_DEADLINE_SQL = f"{_STARTED_SQL} + {_TIMEOUT_SQL}"
_IS_RUNNING_SQL = """status = 'open' AND who = 'turns' AND NOT timed_out
    AND posted_revision = revision"""
_HAS_ROTATION_SQL = "(SELECT count(*) FROM seats WHERE game_id = games.id AND NOT away) >= 2"


class ReminderService(BaseService):
    """Finds the games whose current turn is due a ping, a reminder or a timeout.

    Each method marks the games that it returns, so that it reports a turn only once.
    """

    async def claim_reminders(self, waited_since: datetime, limit: int) -> list[int]:
        """Return the ids of up to `limit` public, slow-paced games whose current player needs a
        reminder.

        A game qualifies if its turn has been waiting since `waited_since` or earlier. Each game is
        marked as reminded, so that it is returned only once per turn.
        """
        async with self.database.acquire_writer() as db:
            claimed = await execute_sql(
                db,
                """UPDATE games SET reminded = 1, retry_minutes = :retry WHERE id IN (
                       SELECT id FROM games WHERE status = 'open' AND pace = 'slow' AND NOT reminded
                           AND posted_at <= :since AND max(moved_at, resumed_at) <= :since
                           AND turn NOT NULL AND who != 'private' LIMIT :limit) RETURNING id""",
                {"retry": repository.RETRY_MINUTES, "since": to_ms(waited_since), "limit": limit},
            )
        return [game_id for (game_id,) in claimed]

    async def claim_turn_pings(self, running_since: datetime) -> list[int]:
        """Return the ids of the games whose current player should be pinged now, and set `pinged`.

        A ping is due once a turn has waited `PING_AFTER`, or half its timeout if that is shorter.
        It is dropped if it is overdue by more than `PING_WINDOW`, or was due before
        `running_since`, so that a restart pings nobody.
        """
        return await self._claim_pings(
            "pinged = turn",
            f"""pinged IS NOT turn AND {_DEADLINE_SQL} > :now
                AND {_STARTED_SQL} + min({PING_AFTER.total_seconds() * 1000}, {_TIMEOUT_SQL} / 2)
                    BETWEEN :since AND :now""",
            running_since,
        )

    async def claim_timed_out_turns(self, running_since: datetime) -> dict[int, bool]:
        """Set `timed_out` on the games whose current turn has passed its timeout.

        Return a dict from game id to whether a ping is due, omitting timeouts older than
        `REFRESH_WINDOW`. No ping is due for a timeout that expired before `running_since`.
        """
        now = self.clock()
        ping_ids = await self._claim_pings(
            "reminded = 1, timed_out = 1",
            f"NOT reminded AND {_DEADLINE_SQL} BETWEEN :since AND :now",
            running_since,
        )
        async with self.database.acquire_writer() as db:
            rows = await execute_sql(
                db,
                f"""UPDATE games INDEXED BY running_turns SET timed_out = 1
                    WHERE {_IS_RUNNING_SQL} AND {_DEADLINE_SQL} <= :now
                    RETURNING id, {_DEADLINE_SQL} >= :since""",
                {"now": to_ms(now), "since": to_ms(now - REFRESH_WINDOW)},
            )
        refresh_ids = (game_id for game_id, is_recent in rows if is_recent)
        return dict.fromkeys(ping_ids, True) | dict.fromkeys(refresh_ids, False)

    async def _claim_pings(
        self, assignments: str, condition: str, running_since: datetime
    ) -> list[int]:
        """Apply the SQL `assignments` to the games that match `condition`, and return their ids.

        Only normal-pace games with a running turn timeout and at least two players who are not away
        are updated. `condition` may use `:now` and `:since`, which is the later of `running_since`
        and `PING_WINDOW` ago.
        """
        now = self.clock()
        async with self.database.acquire_writer() as db:
            rows = await execute_sql(
                db,
                f"""UPDATE games INDEXED BY running_turns SET {assignments}
                    WHERE {_IS_RUNNING_SQL} AND pace = 'normal' AND {condition}
                        AND {_HAS_ROTATION_SQL} RETURNING id""",
                {
                    "now": to_ms(now),
                    "since": max(to_ms(running_since) + 1, to_ms(now - PING_WINDOW)),
                },
            )
        return [game_id for (game_id,) in rows]
