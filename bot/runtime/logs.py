"""Logging to standard error, without message text or secrets."""

import json
import linecache
import logging
import os
import re
import traceback
from datetime import UTC, datetime

from pydantic import SecretStr

from bot.settings import Settings

OUR_PACKAGES = ("adapters", "bot", "memory", "storage")
# Shorter ones are placeholders for a local server, and would blank out ordinary words.
SHORTEST_SECRET = 8
# What to do about a library's complaint, by its logger's name or else that of its package.
_ADVICE = {
    "discord.gateway": "The connection to Discord is slow, or the bot is short of CPU. It "
    "reconnects by itself. If this repeats, check the machine's load and network.",
    "discord.http": "Discord is limiting or failing requests, and the bot waits and tries again. "
    "If this repeats, check that no other program uses the bot's token.",
    "discord": "If this repeats, check the network and discordstatus.com, and run "
    "`backscroll doctor`.",
    "psycopg": "If this repeats, check PostgreSQL's own log, and run `backscroll doctor`.",
    "pypdf": "An attached PDF is probably damaged. Its sender can try another copy.",
    "aiohttp.server": "Check what is calling the health and metrics port.",
}
_OTHER_ADVICE = "If this repeats, run `backscroll doctor`. If that passes, report this line."
_PLACEHOLDER = re.compile(r"%[\d.]*[a-z]")


class _Formatter(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._as_json = settings.log_format == "json"
        secrets = (
            value.get_secret_value() for _, value in settings if isinstance(value, SecretStr)
        )
        self._secrets = [secret for secret in secrets if len(secret) >= SHORTEST_SECRET]

    def format(self, record: logging.LogRecord) -> str:
        message = self._message(record)
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's own text can quote a message; its type and place are enough to go on.
            frames = "".join(traceback.format_tb(error.__traceback__))
            message += f"\n{frames}{_named(error)}"
        for secret in self._secrets:
            message = message.replace(secret, "[secret]")
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds")
        if self._as_json:
            entry = {"time": time, "level": record.levelname, "logger": record.name}
            return json.dumps(entry | {"message": message})
        return f"{time} {record.levelname:<7} {message}"

    def _message(self, record: logging.LogRecord) -> str:
        package = record.name.partition(".")[0]
        if package in OUR_PACKAGES:
            return record.getMessage()
        advice = _ADVICE.get(record.name) or _ADVICE.get(package, _OTHER_ADVICE)
        said = _own_words(record).rstrip(" .") or "It reported a problem"
        return f"{record.name}: {said}. {advice} ({record.filename}:{record.lineno})"


def _own_words(record: logging.LogRecord) -> str:
    """As much of a library's line as stands in its source code, with any numbers filled in.

    Libraries put whole payloads in their lines, but their source holds no message or secret.
    """
    source = "".join(linecache.getlines(record.pathname))
    template, known = str(record.msg).partition("\n")[0], ""
    for word in re.finditer(r"\S+", template):
        start = template[: word.end()]
        if f'"{start}' not in source and f"'{start}" not in source:
            break
        known = start
    values = iter(record.args if isinstance(record.args, tuple) else ())

    def fill(_: re.Match[str]) -> str:
        value = next(values, None)
        return str(round(value, 1)) if isinstance(value, int | float) else "…"

    cut = "" if known == template.rstrip() else " …"
    # One word may be someone's own, and be in the source by chance.
    return _PLACEHOLDER.sub(fill, known) + cut if " " in known else ""


def _named(error: BaseException) -> str:
    """An exception's type, with its HTTP status or the system's reason if it has one."""
    name = type(error).__name__
    if isinstance(status := getattr(error, "status", None), int):
        return f"{name} (HTTP {status})"
    if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 1:
        return f"{name} ({os.strerror(error.errno)})"
    return name


def configure_logging(settings: Settings, *, quiet: bool = False) -> None:
    """`quiet` is for commands that tell their user about failures themselves."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings))
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    chosen = "log_level" in settings.model_fields_set
    for package in OUR_PACKAGES:
        logging.getLogger(package).setLevel("ERROR" if quiet and not chosen else settings.log_level)
