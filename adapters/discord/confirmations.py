"""Confirm buttons: each works once, for the person who asked."""

import secrets

import discord
from cachetools import FIFOCache

from adapters.platform import PlatformError

_BUTTONS_KEPT = 1000


class Confirmations:
    """The command lines stay here, since a button itself holds only 100 characters."""

    def __init__(self) -> None:
        self._offers: FIFOCache[str, tuple[str, str]] = FIFOCache(_BUTTONS_KEPT)

    def offer(self, asker: str, line: str) -> discord.ui.View:
        key = secrets.token_hex(16)
        self._offers[key] = asker, line
        view = discord.ui.View()
        view.add_item(
            discord.ui.Button(label="Confirm", style=discord.ButtonStyle.danger, custom_id=key)
        )
        view.stop()  # Presses come to `accept`, so discord.py need not track the view.
        return view

    def accept(self, key: str, presser: str) -> str:
        """The command line that the button stands for."""
        if key not in self._offers:
            raise PlatformError("That button is used or expired. Run the command again.")
        if self._offers[key][0] != presser:
            raise PlatformError("Only the person who ran the command can confirm it.")
        return self._offers.pop(key)[1]
