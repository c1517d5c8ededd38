"""Slack's Web API: one session, inside the rate limits, with errors that name their fix."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from time import monotonic
from typing import Any
from urllib.request import proxy_bypass

import aiohttp
from cachetools import LRUCache
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from adapters.slack.errors import SlackError
from adapters.slack.pacing import CALLS_A_MINUTE, Tier

# Slack's libraries log whole payloads, and logs must hold no message text. Their failures
# reach us as exceptions.
LIBRARY_LOG = logging.Logger("slack", logging.CRITICAL)

# These take JSON; the other methods take form fields.
_JSON_FAMILIES = ("chat.", "assistant.")
# A failure may come after Slack has acted, and repeating these would say something twice.
_UNREPEATABLE = frozenset(
    {
        "chat.appendStream",
        "chat.postMessage",
        "chat.startStream",
        "chat.stopStream",
        "files.completeUploadExternal",
    }
)
_RETRY_DELAYS = (0.1, 0.5)


class SlackApi:
    def __init__(self, session: aiohttp.ClientSession, token: str, url: str | None) -> None:
        self.session = session
        self.token = token
        self.url = URL(url or AsyncWebClient.BASE_URL)
        # By default the SDK repeats any request whose connection broke, even an unrepeatable one.
        self._client = AsyncWebClient(
            token, str(self.url), session=session, logger=LIBRARY_LOG, retry_handlers=[]
        )
        # The SDK reads HTTPS_PROXY but not NO_PROXY.
        if proxy_bypass(self.url.host or ""):
            self._client.proxy = None
        self.proxy = self._client.proxy
        self._tiers = {method: Tier(calls) for method, calls in CALLS_A_MINUTE.items()}
        self._posting_tiers: LRUCache[str, Tier] = LRUCache(1000)

    def tier(self, method: str, channel: str = "") -> Tier:
        if method == "chat.postMessage":  # The one method that is limited per channel.
            return self._posting_tiers.setdefault(channel, Tier(CALLS_A_MINUTE[method]))
        if method not in self._tiers:
            self._tiers[method] = Tier(20)
        return self._tiers[method]

    async def call(
        self, method: str, *, patience: float = 300, **arguments: Any
    ) -> AsyncSlackResponse:
        """Wait out rate limits for up to `patience` seconds. Arguments of None are left out."""
        arguments = {name: value for name, value in arguments.items() if value is not None}
        tier = self.tier(method, arguments.get("channel", ""))
        deadline = monotonic() + patience
        retry_delays = iter(_RETRY_DELAYS if patience and method not in _UNREPEATABLE else ())
        while True:
            while (delay := tier.delay()) > 0:
                if monotonic() + delay > deadline:
                    raise SlackError(method, "ratelimited")
                await asyncio.sleep(delay)
            tier.count()
            try:
                return await self._request(method, arguments, tier)
            except SlackError as error:
                if error.code == "ratelimited":
                    if monotonic() > deadline:
                        raise
                elif error.may_pass and (delay := next(retry_delays, 0)):
                    await asyncio.sleep(delay)
                else:
                    raise

    async def pages(
        self, method: str, field: str, *, background: bool = False, **arguments: Any
    ) -> AsyncIterator[list[Any]]:
        """A list's pages. Only the cursor tells the end, since any page may be short or empty."""
        cursor = None
        while True:
            if background:
                await self.tier(method).wait_for_lull()
            response = await self.call(method, cursor=cursor, **arguments)
            yield response[field]
            if not (cursor := (response.get("response_metadata") or {}).get("next_cursor")):
                return

    async def _request(
        self, method: str, arguments: dict[str, Any], tier: Tier
    ) -> AsyncSlackResponse:
        try:
            if method.startswith(_JSON_FAMILIES):
                return await self._client.api_call(method, json=arguments)
            fields = {name: _form_value(value) for name, value in arguments.items()}
            return await self._client.api_call(method, params=fields)
        except SlackApiError as error:
            response = error.response
            body = getattr(response, "data", None)
            body = body if isinstance(body, dict) else {}
            if getattr(response, "status_code", None) == 429:
                tier.pause(float(response.headers.get("Retry-After", 1)))
                raise SlackError(method, "ratelimited") from None
            if body.get("error") == "ratelimited":
                tier.pause(1)
            raise SlackError(method, body.get("error", "unreachable"), body.get("needed")) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise SlackError(method, "unreachable") from error

    async def post_to(self, url: str, purpose: str, **body: Any) -> None:
        """Post to a URL that Slack issued, which needs no token."""
        try:
            async with self.session.post(url, proxy=self.proxy, **body) as response:
                await response.read()
        except (aiohttp.ClientError, TimeoutError):
            # The cause would put the URL, which is a secret, in the logs.
            raise SlackError(purpose, "unreachable") from None
        if not response.ok:
            raise SlackError(purpose, f"status {response.status}")


def _form_value(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
