"""Keeping a download within a size, whatever size the platform said that it has."""

import aiohttp

from adapters.platform import PlatformError


def require_within(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise PlatformError(f"That file is over {max_bytes:,} bytes. Send a smaller one.")


async def read_within(response: aiohttp.ClientResponse, max_bytes: int) -> bytes:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        require_within(len(content), max_bytes)
    return bytes(content)
