"""Attachments, from Discord's own hosts only."""

import aiohttp
from yarl import URL

from adapters.discord.errors import explained
from adapters.discord.parts import CDN
from adapters.downloads import read_within, require_within
from adapters.platform import PlatformError
from adapters.posts import Attachment

_TIMEOUT = aiohttp.ClientTimeout(total=60)


async def download(attachment: Attachment, max_bytes: int, api_url: str | None) -> bytes:
    trusted = (*CDN, URL(api_url)) if api_url else CDN
    if not any(attachment.url.startswith(f"{host.origin()}/") for host in trusted):
        raise PlatformError("That file is not hosted by Discord. Upload it instead.")
    require_within(attachment.size, max_bytes)
    with explained("download a file"):
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT) as session,
            session.get(attachment.url, allow_redirects=False) as response,
        ):
            if response.status != 200:
                raise PlatformError(
                    f"Discord did not hand over the file (HTTP {response.status}). Upload it again."
                )
            return await read_within(response, max_bytes)
