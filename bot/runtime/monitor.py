"""The optional `/health` and `/metrics` endpoints."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_LATEST
from prometheus_client.registry import Collector

from adapters.platform import Platform
from bot.answering.responder import Responder
from bot.limits.meter import WHOLE_BOT
from bot.runtime.services import Services
from bot.settings import SettingsError
from storage.database import StorageError
from storage.usage import Spent

COUNTERS = {
    "replies": "Replies delivered.",
    "overheard": "Messages stored by listening.",
    "commands": "Commands handled.",
    "rate_limited": "Questions refused by the per-person rate.",
    "model_failures": "Answers that the model failed, or that a cap refused.",
    "platform_failures": "Replies that a platform refused.",
}
DATABASE_WAIT_SECONDS = 2


class _Monitor(Collector):
    def __init__(
        self, services: Services, responder: Responder, platforms: Sequence[Platform]
    ) -> None:
        self._services = services
        self._responder = responder
        self._platforms = platforms
        self._spent: Spent | None = None
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    async def _parts(self) -> dict[str, bool]:
        try:
            async with asyncio.timeout(DATABASE_WAIT_SECONDS):
                self._spent = await self._services.meter.spent_today(WHOLE_BOT)
        except (StorageError, TimeoutError):
            self._spent = None
        return self._last_parts()

    def _last_parts(self) -> dict[str, bool]:
        connections = {platform.name: platform.connected for platform in self._platforms}
        return {"database": self._spent is not None, **connections}

    async def health(self, _: web.Request) -> web.Response:
        parts = await self._parts()
        return web.json_response(parts, status=200 if all(parts.values()) else 503)

    async def metrics(self, _: web.Request) -> web.Response:
        await self._parts()
        headers = {"Content-Type": CONTENT_TYPE_LATEST}
        return web.Response(body=generate_latest(self._registry), headers=headers)

    def collect(self) -> Iterator[Metric]:
        for name, meaning in COUNTERS.items():
            yield CounterMetricFamily(f"backscroll_{name}", meaning, self._services.counts[name])
        in_flight = len(self._responder.in_flight)
        yield GaugeMetricFamily("backscroll_replies_in_flight", "Replies under way.", in_flight)
        up = GaugeMetricFamily("backscroll_up", "Whether a part is working.", labels=["part"])
        for part, working in self._last_parts().items():
            up.add_metric([part], working)
        yield up
        tokens = GaugeMetricFamily("backscroll_tokens_today", "Spent today.", labels=["purpose"])
        for purpose, spent in (self._spent._asdict() if self._spent else {}).items():
            tokens.add_metric([purpose], spent)
        yield tokens


@asynccontextmanager
async def monitor(
    services: Services, responder: Responder, platforms: Sequence[Platform]
) -> AsyncIterator[None]:
    handlers, app = _Monitor(services, responder, platforms), web.Application()
    app.add_routes([web.get("/health", handlers.health), web.get("/metrics", handlers.metrics)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    host, port = services.settings.monitor_host, services.settings.monitor_port
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise SettingsError(
                f"Cannot listen on {host}:{port}. Change BACKSCROLL_MONITOR_PORT or _HOST."
            ) from error
        yield
    finally:
        await runner.cleanup()
