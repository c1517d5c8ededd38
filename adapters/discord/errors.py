"""Whatever goes wrong with Discord, as one line that names the fix."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import discord

from adapters.platform import PlatformError

NOT_A_MEMBER = (10004, 50001)
_UNKNOWN_PERSON = (10007, 10013)
UNKNOWN_CHANNEL = 10003
UNKNOWN_MESSAGE = 10008
ARCHIVED_THREAD = 50083
REPLY_NEEDS_HISTORY = 160002

NO_MESSAGE_CONTENT = (
    "Discord hides messages that are not addressed to the bot. Turn on Message Content Intent "
    "under Bot in the Discord Developer Portal, then restart the bot."
)
SERVER_OFFLINE = "The bot is not hearing from that Discord server. Try again shortly."
_BAD_TOKEN = (
    "Discord rejected DISCORD_TOKEN. Choose Reset Token under Bot in the Discord Developer "
    "Portal, and set the new one."
)
_CLOSE_CODES = {
    4004: _BAD_TOKEN,
    4010: "Discord rejected the shard settings. Check BACKSCROLL_DISCORD_SHARD_IDS.",
    4011: "Discord requires more shards. Raise BACKSCROLL_DISCORD_SHARD_COUNT.",
}
_ERROR_CODES = {
    UNKNOWN_CHANNEL: "the channel no longer exists",
    UNKNOWN_MESSAGE: "the message was deleted",
    50001: "the bot has no access to the channel. Give its role View Channel there",
    50007: "that person takes no direct messages. They can allow them in Privacy Settings",
    50013: "the bot lacks a permission in the channel. `backscroll doctor` names it",
}


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Raise failures as `PlatformError`. `action` completes "Could not ..."."""
    try:
        yield
    except discord.LoginFailure as error:
        raise PlatformError(_BAD_TOKEN) from error
    except discord.PrivilegedIntentsRequired as error:
        raise PlatformError(NO_MESSAGE_CONTENT) from error
    except discord.ConnectionClosed as error:
        closed = f"Discord closed the connection with code {error.code}. Restart the bot."
        raise PlatformError(_CLOSE_CODES.get(error.code, closed)) from error
    except (discord.DiscordException, aiohttp.ClientError, OSError) as error:
        line = f"Could not {action}: {_cause(error)}."
        raise PlatformError(line, may_pass=_is_outage(error)) from error


@contextmanager
def unless_absent() -> Iterator[None]:
    """Skip the rest of the block if Discord says that the person, or the bot, is not a member."""
    try:
        yield
    except (discord.NotFound, discord.Forbidden) as refusal:
        if refusal.code not in (*_UNKNOWN_PERSON, *NOT_A_MEMBER):
            raise


def _is_outage(error: Exception) -> bool:
    outages = discord.DiscordServerError, discord.GatewayNotFound, aiohttp.ClientError, OSError
    return isinstance(error, outages)


def _cause(error: Exception) -> str:
    match error:
        case discord.RateLimited():
            return f"Discord is limiting the bot. Try again in {error.retry_after:.0f} seconds"
        case discord.HTTPException() if error.code in _ERROR_CODES:
            return _ERROR_CODES[error.code]
        case discord.HTTPException() if error.status == 429 or error.status >= 500:
            return f"Discord is busy (HTTP {error.status}). Try again shortly"
        case discord.HTTPException():
            return f"Discord refused ({error.code or error.status}: {error.text:.100})".replace(
                "\n", " "
            )
    # Not the error's own text: it can quote a URL with a token in it.
    return f"Discord cannot be reached ({type(error).__name__}). Check the network"
