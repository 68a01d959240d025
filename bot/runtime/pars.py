"""Computes and stores par, the guide's score on a shuffle."""

import logging
from collections.abc import Iterable
from functools import partial

from bot.runtime.tasks import TaskRegistry
from bot.runtime.worker import JobCache, OverloadedError, Priority, Worker, WorkerLostError
from gentle_rain.database.connection import StorageError
from gentle_rain.game import guide
from gentle_rain.sessions.history import HistoryService
from gentle_rain.sessions.models import GameSession

log = logging.getLogger(__name__)
Order = tuple[int, ...]


class ParCalculator:
    def __init__(self, history: HistoryService, worker: Worker, tasks: TaskRegistry) -> None:
        self._history = history
        self._jobs = JobCache[int](worker, tasks, Priority.PAR, max_size=256)

    async def compute_par(self, order: Order) -> int | None:
        """Return par for the tile order `order`: the score that the bot's AI player gets with it.

        Return None if the worker process is overloaded or dies. Concurrent calls for the same
        `order` share one computation.
        """
        try:
            return await self._jobs.run(order, partial(guide.par, order))
        except (OverloadedError, WorkerLostError) as error:
            log.info("par computation postponed: error=%r", error)
            return None

    async def get_game_par(self, session: GameSession) -> int | None:
        """Return the par of the finished `session`, computing and storing it if necessary.

        Par is the score that the bot's AI player gets with the same tile order. Return None if the
        game is unscored, or if par can't be computed now.
        """
        result = await self._history.get_result(session.id)
        if result.par is None and session.config.mode.keeps_score:
            await self.store_pars([(session.id, session.game.order)])
        return (await self._history.get_result(session.id)).par

    async def store_pars(self, games: Iterable[tuple[int, Order]]) -> None:
        """Compute and store par for each (game id, tile order) pair in `games`.

        Par is the score that the bot's AI player gets with the same tile order. Stop at the first
        failure. A daily job later fills in any par that is missing.
        """
        for game_id, order in games:
            if (par := await self.compute_par(order)) is None:
                return
            try:
                await self._history.set_par(game_id, par)
            except StorageError as error:
                log.info("par not stored: game_id=%d error=%r", game_id, error)
                return
