"""Attachments, from Discord's own hosts only."""

import aiohttp
from yarl import URL

from adapters.discord.errors import explained
from adapters.platform import PlatformError
from adapters.posts import Attachment

_CDN = [URL("https://cdn.discordapp.com"), URL("https://media.discordapp.net")]
_TIMEOUT = aiohttp.ClientTimeout(total=60)


async def download(attachment: Attachment, max_bytes: int, api_url: str | None) -> bytes:
    trusted = [*_CDN, URL(api_url)] if api_url else _CDN
    if not any(attachment.url.startswith(f"{host.origin()}/") for host in trusted):
        raise PlatformError("That file is not hosted by Discord. Upload it instead.")
    too_large = PlatformError(f"That file is over {max_bytes:,} bytes. Send a smaller one.")
    if attachment.size > max_bytes:
        raise too_large
    content = bytearray()
    with explained("download a file"):
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT) as session,
            session.get(attachment.url, allow_redirects=False) as response,
        ):
            if response.status != 200:
                raise PlatformError(
                    f"Discord did not hand over the file (HTTP {response.status}). Upload it again."
                )
            async for chunk in response.content.iter_any():
                content += chunk
                if len(content) > max_bytes:
                    raise too_large
    return bytes(content)
