"""Logging to standard error, without message text or secrets."""

import json
import logging
import traceback
from datetime import UTC, datetime

from pydantic import SecretStr

from bot.settings import Settings

OUR_PACKAGES = ("adapters", "bot", "memory", "storage")
# Shorter ones are placeholders for a local server, and would blank out ordinary words.
SHORTEST_SECRET = 8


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
            message += f"\n{frames}{type(error).__name__}"
        for secret in self._secrets:
            message = message.replace(secret, "[secret]")
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds")
        if self._as_json:
            entry = {"time": time, "level": record.levelname, "logger": record.name}
            return json.dumps(entry | {"message": message})
        return f"{time} {record.levelname:<7} {message}"

    def _message(self, record: logging.LogRecord) -> str:
        if record.name.partition(".")[0] in OUR_PACKAGES:
            return record.getMessage()
        # Libraries put whole payloads in their messages, so only the place is told.
        return f"{record.name} reported a problem at {record.filename}:{record.lineno}."


def configure_logging(settings: Settings, *, quiet: bool = False) -> None:
    """`quiet` is for commands that tell their user about failures themselves."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings))
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    chosen = "log_level" in settings.model_fields_set
    for package in OUR_PACKAGES:
        logging.getLogger(package).setLevel("ERROR" if quiet and not chosen else settings.log_level)
