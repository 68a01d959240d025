"""Logging, with one line per event and tokens redacted, and Prometheus metrics."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

_INTERACTION_TOKEN = re.compile(r"(/(?:webhooks|interactions)/\d+/)[\w.-]+")


class SingleLineFormatter(logging.Formatter):
    """Formats a record as one line, and redacts interaction tokens and the bot's `token`."""

    def __init__(self, token: str | None) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
        self.converter = time.gmtime
        self._token = token

    def format(self, record: logging.LogRecord) -> str:
        line = " | ".join(filter(None, map(str.strip, super().format(record).splitlines())))
        line = _INTERACTION_TOKEN.sub(r"\1[token]", line)
        return line.replace(self._token, "[token]") if self._token else line


def configure_logging(level: str, token: str | None = None) -> None:
    """Log to standard error at `level`, with `token` redacted."""
    handler = logging.StreamHandler()
    handler.setFormatter(SingleLineFormatter(token))
    # Libraries log at WARNING or above: their debug lines include payloads with users' names.
    library_level = max(logging.WARNING, logging.getLevelNamesMapping()[level])
    logging.basicConfig(level=library_level, handlers=[handler], force=True)
    for package in ("bot", "gentle_rain"):
        logging.getLogger(package).setLevel(level)
    logging.getLogger("discord.client").addFilter(lambda r: "voice" not in r.getMessage())
    logging.captureWarnings(True)
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False  # never shown


LAG_INTERVAL = 0.5


class NullMetrics:
    """The metrics interface, whose methods record nothing."""

    def record_turn(self) -> None:
        pass

    def record_defer_time(self, seconds: float) -> None:
        pass

    def record_draw_time(self, seconds: float) -> None:
        pass

    def record_error(self, kind: str) -> None:
        pass


class PrometheusMetrics(NullMetrics):
    """Records the bot's metrics for Prometheus to scrape.

    The constructor raises `ImportError` if the package's `metrics` extra is not installed.
    """

    def __init__(self) -> None:
        from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._turns = Counter("rain_turns", "Turns completed", registry=registry)
        self._errors = Counter("rain_errors", "Errors, by kind", ["kind"], registry=registry)
        self._defer_seconds = Histogram(
            "rain_acknowledge_seconds", "Time to acknowledge an interaction", registry=registry
        )
        self._draw_seconds = Histogram(
            "rain_draw_seconds", "Time to draw a picture", registry=registry
        )
        self._lag = Histogram("rain_loop_lag_seconds", "Event-loop lag", registry=registry)

    def record_turn(self) -> None:
        self._turns.inc()

    def record_defer_time(self, seconds: float) -> None:
        self._defer_seconds.observe(seconds)

    def record_draw_time(self, seconds: float) -> None:
        self._draw_seconds.observe(seconds)

    def record_error(self, kind: str) -> None:
        self._errors.labels(kind).inc()

    @asynccontextmanager
    async def serve_http(
        self, host: str, port: int, healthy: Callable[[], bool]
    ) -> AsyncIterator[None]:
        """Serve `/metrics` and `/health` during the block. `healthy` decides the health status."""
        from aiohttp import web
        from prometheus_client.aiohttp import make_aiohttp_handler

        async def handle_health(_: web.Request) -> web.Response:
            if healthy():
                return web.Response(text="ok\n")
            return web.Response(status=503, text="not connected to Discord\n")

        app = web.Application()
        app.router.add_get("/health", handle_health)
        app.router.add_get("/metrics", make_aiohttp_handler(self._registry))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        lag_task = asyncio.create_task(self._measure_lag())
        try:
            await web.TCPSite(runner, host, port).start()
            yield
        finally:
            lag_task.cancel()
            await runner.cleanup()

    async def _measure_lag(self) -> None:
        while True:
            started_at = time.perf_counter()
            await asyncio.sleep(LAG_INTERVAL)
            self._lag.observe(max(0, time.perf_counter() - started_at - LAG_INTERVAL))
