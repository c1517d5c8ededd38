import json
import logging

import pytest

from bot.runtime.logs import configure_logging
from bot.settings import Settings

TOKEN = "a-token-of-some-length"


@pytest.fixture
def logged(capsys, monkeypatch):
    """Log an error as the named module would, and return the message that was written."""
    monkeypatch.setattr(logging.root, "handlers", [])

    def log(module, *arguments, **details):
        configure_logging(Settings(discord_token=TOKEN, log_format="json"))
        logging.getLogger(module).error(*arguments, **details)
        return json.loads(capsys.readouterr().err)["message"]

    return log


def test_a_token_is_blanked(logged):
    assert logged("bot.runtime.serve", "Refused %s", TOKEN) == "Refused [secret]"


def test_a_library_is_named_but_not_quoted(logged):
    message = logged("slack_sdk", "Bad payload: %s", "marzipan")
    assert "slack_sdk" in message
    assert "marzipan" not in message


def test_an_exception_is_named_but_not_quoted(logged):
    assert (
        logged("bot.runtime.serve", "Failed.", exc_info=KeyError("marzipan")) == "Failed.\nKeyError"
    )
