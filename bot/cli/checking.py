"""`doctor`."""

import asyncio
from collections.abc import AsyncIterator

import typer

from adapters.platform import Finding
from adapters.terminal.text import printable
from bot.model.probe import check_model
from bot.model.registry import Models
from bot.output.wording import counted
from bot.runtime.platforms import configured_platforms
from bot.runtime.services import open_services
from bot.settings import Settings, SettingsError
from storage import conversations
from storage.database import StorageError, migrations

_COLOURS = {"ok": "green", "warning": "yellow", "failure": "red"}


async def doctor(settings: Settings) -> None:
    failed = False
    for check in (_database, _platforms, _models):
        async for finding in check(settings):
            level = typer.style(f"{finding.level:<7}", fg=_COLOURS[finding.level])
            typer.echo(f"{level} {printable(finding.text)}")
            failed |= finding.level == "failure"
    if failed:
        raise typer.Exit(1)


async def _database(settings: Settings) -> AsyncIterator[Finding]:
    try:
        async with open_services(settings) as services:
            stored = await services.database.read(conversations.in_use)
            # This changes nothing, but fails if writing is not allowed.
            await services.database.write(migrations.migrate)
            where = "PostgreSQL" if services.database.shared else settings.database
    except (StorageError, SettingsError) as error:
        yield Finding("failure", str(error))
    else:
        messages = counted(sum(conversation.size for conversation in stored), "message")
        held = f"{messages} in {counted(len(stored), 'conversation')}"
        yield Finding("ok", f"The database ({where}) is writable, and holds {held}.")


async def _platforms(settings: Settings) -> AsyncIterator[Finding]:
    platforms, problems = configured_platforms(settings)
    for problem in problems:
        yield Finding("failure", str(problem))
    if not (platforms or problems):
        yield Finding(
            "warning",
            "No platform is set up, so only the terminal works. "
            "Set DISCORD_TOKEN, or SLACK_BOT_TOKEN and SLACK_APP_TOKEN.",
        )
    for findings in await asyncio.gather(*(platform.check() for platform in platforms)):
        for finding in findings:
            yield finding


async def _models(settings: Settings) -> AsyncIterator[Finding]:
    models = Models(settings)
    names = (settings.model, settings.upkeep_model, *sorted(settings.allowed_models))
    try:
        for name in dict.fromkeys(filter(None, names)):
            replies = name == settings.model or name in settings.allowed_models
            searches = replies and settings.search_rounds > 0
            for finding in await check_model(await models.get(name), searches=searches):
                yield finding
    finally:
        await models.close()
