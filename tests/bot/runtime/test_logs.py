import errno
import json
import logging
from types import SimpleNamespace

import pytest
from discord.gateway import KeepAliveHandler
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient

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


def test_discord_falling_behind_says_by_how_much_and_what_to_check(logged, capsys, caplog):
    caplog.set_level("WARNING", "discord")
    logged("bot", "Started.")
    heart = KeepAliveHandler(ws=SimpleNamespace(thread_id=1, _max_heartbeat_timeout=60), shard_id=3)
    heart._last_send -= 1_000
    heart.ack()
    message = json.loads(capsys.readouterr().err)["message"]
    assert "shard ID 3 websocket is 100" in message
    assert "load and network" in message


async def test_a_library_is_quoted_only_up_to_its_payload(logged, capsys):
    async def refuse(**_):
        raise SlackApiError("marzipan", {"error": "marzipan"})

    logged("bot", "Started.")
    client = AsyncBaseSocketModeClient()
    client.logger, client.app_token = logging.getLogger("slack_sdk.socket_mode"), TOKEN
    client.web_client = SimpleNamespace(apps_connections_open=refuse)
    with pytest.raises(SlackApiError):
        await client.issue_new_wss_url()
    message = json.loads(capsys.readouterr().err)["message"]
    assert "Failed to retrieve WSS URL" in message
    assert "backscroll doctor" in message
    assert "marzipan" not in message


def test_a_line_that_is_all_payload_is_withheld(logged):
    message = logged("some_library", " ".join(["spare", "key", "4821"]))
    assert "spare" not in message
    assert "4821" not in message


def test_the_systems_reason_for_an_error_is_given(logged):
    message = logged("discord.client", "Failed.", exc_info=OSError(errno.ECONNREFUSED, "marzipan"))
    assert message.endswith("(Connection refused)")
