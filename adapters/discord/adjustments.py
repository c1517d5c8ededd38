"""Adjustments to discord.py. Those that reach into its internals each have a test."""

import logging
import threading

import discord
from cachetools.func import ttl_cache
from discord.gateway import DiscordWebSocket, KeepAliveHandler
from yarl import URL

_SWEEP_SECONDS = 10.0


def configure(api_url: str | None, gateway_url: str | None) -> None:
    """discord.py has these settings only for the whole process."""
    if api_url:
        discord.http.Route.BASE = api_url.rstrip("/")
    if gateway_url:
        DiscordWebSocket.DEFAULT_GATEWAY = URL(gateway_url)
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    # Its debug lines hold whole messages.
    logging.getLogger("discord").setLevel(logging.WARNING)


def bound_rate_limits(http: discord.http.HTTPClient) -> None:
    """Keep only the rate-limit buckets that still limit something.

    discord.py keeps each for five minutes, and scans them all whenever it makes one. Over
    thousands of channels that scan costs more than the reply.
    """

    @ttl_cache(ttl=_SWEEP_SECONDS)
    def sweep() -> None:
        for key, bucket in list(http._buckets.items()):
            if bucket.is_inactive() or (bucket.is_expired() and not bucket.outgoing):
                del http._buckets[key]

    http._try_clear_expired_ratelimits = sweep  # type: ignore[method-assign]


def stop_heartbeats(client: discord.Client) -> None:
    """Closing a client misses a shard that is still connecting, whose thread would beat on."""
    for thread in threading.enumerate():
        if isinstance(thread, KeepAliveHandler) and thread.ws._dispatch == client.dispatch:
            thread.stop()
