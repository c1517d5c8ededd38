"""Runs a command's work with the settings loaded, and turns known failures into one line."""

import asyncio
import logging
import os
import sys
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec

import typer

from adapters.exports.records import ExportError
from adapters.platform import PlatformError
from adapters.terminal.text import printable
from bot.cli import tuning
from bot.commands.command import Refusal
from bot.runtime.logs import configure_logging
from bot.runtime.platforms import configured_platforms
from bot.runtime.serve import serve, stop_on_signal
from bot.runtime.services import open_services
from bot.settings import Settings, SettingsError, load_settings
from memory.search.errors import SearchError
from storage.database import StorageError

logger = logging.getLogger(__name__)

P = ParamSpec("P")


def execute(
    work: Callable[Concatenate[Settings, P], Coroutine[Any, Any, None]],
    *args: P.args,
    **kwargs: P.kwargs,
) -> None:
    try:
        settings = load_settings()
        configure_logging(settings, quiet=True)
        asyncio.run(work(settings, *args, **kwargs))
    except (SettingsError, StorageError, PlatformError, ExportError, SearchError, Refusal) as error:
        tell(str(error))
        raise typer.Exit(1) from None
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def tell(text: str) -> None:
    """For the person rather than the pipe."""
    typer.echo(printable(text), err=True)


async def run(settings: Settings) -> None:
    configure_logging(settings)
    stop = stop_on_signal()
    tuning.allow_many_connections()
    tuning.return_freed_memory()
    platforms, problems = configured_platforms(settings)
    for problem in problems:
        logger.error("%s", problem)
    if not (platforms or problems):
        raise SettingsError(
            "No platform is set up. Set DISCORD_TOKEN, or SLACK_BOT_TOKEN and SLACK_APP_TOKEN, "
            "in .env; or try `backscroll chat`."
        )
    if platforms:
        try:
            async with open_services(settings) as services:
                await services.warm_up()
                tuning.shorten_collections()
                if await serve(services, platforms, stop):
                    return
        except (SettingsError, StorageError) as error:
            # Through the log, so that a collector of JSON lines gets the reason too.
            logger.error("%s", error)
    raise typer.Exit(1)


async def run_or_chat(settings: Settings) -> None:
    platforms, problems = configured_platforms(settings)
    if platforms or problems:
        await run(settings)
    else:
        from bot.cli.talking import chat

        await chat(settings, "terminal:default", None)
