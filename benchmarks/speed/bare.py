"""The yardstick: a bot on the same libraries that streams answers and remembers nothing."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any

from langchain.chat_models import init_chat_model

EDIT_SECONDS = 1

model = init_chat_model("chat", model_provider="openai", stream_usage=True)


async def stream(
    question: str,
    sign: Awaitable[object],
    send: Callable[[str], Awaitable[Any]],
    edit: Callable[[Any, str], Awaitable[object]],
) -> None:
    signing = asyncio.ensure_future(sign)
    text, shown, message, due = "", "", None, 0.0
    async for chunk in model.astream([("system", "You are helpful."), ("user", question)]):
        text += chunk.text
        if text != shown and monotonic() >= due:
            if message is None:
                message = await send(text)
            else:
                await edit(message, text)
            shown, due = text, monotonic() + EDIT_SECONDS
    if text != shown:
        await edit(message, text)
    await signing


async def serve_discord() -> None:
    import discord
    from yarl import URL

    discord.http.Route.BASE = os.environ["BACKSCROLL_DISCORD_API_URL"]
    gateway = URL(os.environ["BACKSCROLL_DISCORD_GATEWAY_URL"])
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = gateway
    intents = discord.Intents(guilds=True, messages=True, message_content=True)
    client = discord.Client(intents=intents, max_messages=None, guild_ready_timeout=0.05)

    @client.event
    async def on_message(message: discord.Message) -> None:
        if client.user in message.mentions and not message.author.bot:
            typing = message.channel.typing()
            await stream(
                message.content, typing, message.reply, lambda sent, text: sent.edit(content=text)
            )

    await client.start(os.environ["DISCORD_TOKEN"])


async def serve_slack() -> None:
    from aiohttp import ClientSession
    from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
    from slack_bolt.async_app import AsyncApp
    from slack_sdk.web.async_client import AsyncWebClient

    url = os.environ["BACKSCROLL_SLACK_API_URL"]
    web = AsyncWebClient(os.environ["SLACK_BOT_TOKEN"], url, session=ClientSession())
    app = AsyncApp(client=web)

    @app.event("app_mention")
    async def on_mention(event: dict[str, str]) -> None:
        channel, thread = event["channel"], event["ts"]
        await stream(
            event["text"],
            web.assistant_threads_setStatus(channel_id=channel, thread_ts=thread, status="…"),
            lambda text: web.chat_postMessage(channel=channel, thread_ts=thread, text=text),
            lambda sent, text: web.chat_update(channel=channel, ts=sent["ts"], text=text),
        )

    @app.event("message")
    async def on_message() -> None:
        """Bolt acknowledges only what a listener takes."""

    await AsyncSocketModeHandler(app).start_async()


asyncio.run(serve_discord() if "DISCORD_TOKEN" in os.environ else serve_slack())
