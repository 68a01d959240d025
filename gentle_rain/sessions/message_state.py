"""Records which Discord message shows a session, and which updates are still pending."""

from dataclasses import replace

from gentle_rain.base_service import BaseService
from gentle_rain.database.connection import execute_sql
from gentle_rain.sessions import repository
from gentle_rain.sessions.models import (
    GameSession,
    MessageState,
)


class MessageStateService(BaseService):
    """Records which Discord message shows each game, and schedules retries of failed updates."""

    async def save_message_state(
        self,
        session: GameSession,
        message_id: int,
        *,
        has_picture: bool = True,
        pinged: bool = False,
    ) -> GameSession:
        """Record that the Discord message `message_id` now shows `session`, and return the updated
        session.

        `has_picture` is whether the message includes the board image. `pinged` is whether it pinged
        the player whose turn it is. The turn timeout starts when a game state is first shown, so
        showing the same state again doesn't restart it.
        """
        now, previous, was_pending = (
            self.clock(),
            session.message,
            pinged or not session.is_message_current,
        )
        shown_at = previous.shown_at if previous and session.is_message_current else now
        sent_at = previous.sent_at if previous and previous.message_id == message_id else now
        message_state = MessageState(
            message_id, session.revision, shown_at, sent_at, has_picture, session.edit_count
        )
        pinged_id = session.turn_order.current_player_id if pinged else None
        session = replace(
            session.with_turn_order(pinged=pinged_id or session.turn_order.pinged, ending_pings=()),
            message=message_state,
        )
        # If a power cut loses this write, the next interaction restores `message_id`.
        async with self.database.acquire_writer(synced=False) as db:
            await repository.save_message_state(
                db, session, message_state, was_pending=was_pending, pinged=pinged_id
            )
        return session

    async def claim_warning(self, session: GameSession) -> bool:
        """Return whether the bot should warn about its missing permissions in the game `session`.

        The warning is recorded as given, so only the first call for each game returns True.
        """
        sql = "UPDATE games SET warned = 1 WHERE id = ? AND NOT warned RETURNING id"
        async with self.database.acquire_writer() as db:
            return bool(await execute_sql(db, sql, (session.id,)))

    async def claim_retries(self) -> list[int]:
        """Return the ids of the games whose Discord message failed to update and should be retried
        now.

        Call this once a minute, because each call advances the retry timers. A game is returned 2,
        4, 8, 16, 32 and 64 calls after the change that its message failed to show.
        """
        async with self.database.acquire_writer() as db:
            rows = await execute_sql(
                db,
                """UPDATE games INDEXED BY lakes_to_retry SET retry_minutes = retry_minutes - 1
                   WHERE retry_minutes > 0 RETURNING id, ? - retry_minutes""",
                (repository.RETRY_MINUTES,),
            )
        return [game_id for game_id, minutes in rows if minutes > 1 and minutes.bit_count() == 1]
