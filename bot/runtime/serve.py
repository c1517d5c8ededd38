"""Serves the platforms in one process, until it is told to stop or none is left."""

import asyncio
import logging
import signal
from collections.abc import Sequence
from contextlib import AsyncExitStack

from adapters.platform import Listener, Platform, PlatformError
from bot.answering.responder import Responder
from bot.digests.daily import DailyDigests
from bot.ingest.events import Events
from bot.runtime.maintenance import maintained
from bot.runtime.recovery import RESUME_SECONDS, Recovery
from bot.runtime.services import Services

logger = logging.getLogger(__name__)

REPLY_GRACE_SECONDS = 25
EVENT_GRACE_SECONDS = 2
DIGEST_SECONDS = 5


async def serve(services: Services, platforms: Sequence[Platform], stop: asyncio.Event) -> bool:
    """True if `stop` ended it, False if every platform failed."""
    responder = Responder(services)
    async with AsyncExitStack() as stack:
        tasks = await stack.enter_async_context(maintained(services))
        recovery = Recovery(services, responder, platforms, tasks)
        if services.settings.monitor_port:
            from bot.runtime.monitor import monitor

            await stack.enter_async_context(monitor(services, responder, platforms))
        if not (await services.models.get()).configured:
            logger.warning("With no model, answers only quote memory. See `backscroll doctor`.")
        events = Events(services, responder, recovery.on_connected)
        # With `return_exceptions`, cancelling it waits for every platform, and not just the first.
        runs = asyncio.gather(*(_run(each, events) for each in platforms), return_exceptions=True)
        recovery.start()
        tasks.repeat(events.listening.mark_missed, RESUME_SECONDS)
        tasks.repeat(DailyDigests(services, platforms).send_due, DIGEST_SECONDS)
        stopping = asyncio.create_task(stop.wait())
        runs.add_done_callback(lambda _: stopping.cancel())
        try:
            await asyncio.wait([stopping])
            # A reply that is not done in time keeps its lease, so the next start answers it.
            responder.accepting = False
            if responder.in_flight:
                logger.info("Finishing %d replies before stopping.", len(responder.in_flight))
            await responder.in_flight.wind_up(REPLY_GRACE_SECONDS)
            await events.under_way.wind_up(EVENT_GRACE_SECONDS)
        finally:
            # Work ends before the platforms do, or it would take their leaving for a failure.
            await tasks.close()
            runs.cancel()
            await asyncio.gather(runs, return_exceptions=True)
            await events.under_way.close()
    return stop.is_set()


def stop_on_signal() -> asyncio.Event:
    """Set by the first SIGTERM or Ctrl-C. A second one ends the process at once."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    signals = (signal.SIGINT, signal.SIGTERM)

    def handle(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop.set)

    for number in signals:
        signal.signal(number, handle)
    return stop


async def _run(platform: Platform, listener: Listener) -> None:
    """One platform failing does not stop another."""
    try:
        await platform.run(listener)
    except PlatformError as error:
        logger.error("%s", error)
    except Exception:
        logger.exception("The %s adapter stopped.", platform.name)
