"""What a command is made of, and what its handler is given."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Literal

from adapters.commands import Answer, CommandSpec, Invocation, Option
from adapters.platform import Platform, PlatformError
from adapters.posts import Author
from bot.ingest.conversion import address_of, storable
from bot.limits import access
from bot.runtime.services import Services
from bot.zones import zone_of
from memory.scope import Scope
from storage import clock, usage
from storage.conversations import Address, Conversation

CONFIRM = Option("confirm", "Erase without asking again", "flag")

STATE = Option("state", "on or off", required=True, choices=("on", "off"))

Arguments = Mapping[str, str]


class Refusal(Exception):
    """The command cannot be done as asked. The message tells the person what to do instead."""


@dataclass(frozen=True, slots=True)
class CommandCall:
    services: Services
    platform: Platform
    invocation: Invocation
    scope: Scope
    """What all who will see the command's answer may read."""
    arguments: Arguments

    @property
    def conversation(self) -> Conversation:
        return self.scope.home

    @property
    def author(self) -> Author:
        return replace(self.invocation.author, name=storable(self.invocation.author.name))

    @property
    def address(self) -> Address:
        return address_of(self.invocation.place)

    @property
    def confirmed(self) -> bool:
        return CONFIRM.name in self.arguments

    def state(self, command: str) -> str:
        """The value of the `STATE` option of a command such as `memory listen`."""
        state = self.arguments[STATE.name].lower()
        if state not in STATE.choices:
            raise Refusal(f"Write `/{command} on` or `/{command} off`.")
        return state

    async def is_admin(self) -> bool:
        return (
            self.invocation.place.direct
            or self.author.id in self.services.settings.admins
            or await self.invocation.is_admin()
        )

    async def author_limit(self) -> str | None:
        """The one author whose messages they may export or erase, or None if they may anyone's.

        An admin who may not read the channel's past reaches only their own, as a member does.
        """
        return None if self.scope.reads_history and await self.is_admin() else self.author.id

    async def is_server_admin(self) -> bool:
        is_listed = self.author.id in self.services.settings.admins
        return is_listed or await self.invocation.is_server_admin()

    async def require_server_admin(self) -> None:
        if access.is_local(self.platform) or not self.conversation.in_server:
            raise Refusal("That is a setting of a whole server. Run it in one of its channels.")
        if not await self.is_server_admin():
            raise Refusal(
                "Only a server admin can do that: someone with Manage Server on Discord, or a "
                "workspace admin on Slack."
            )

    async def count_as_answer(self) -> None:
        """A command that calls the model is held to the same rate as a question."""
        settings = self.services.settings
        rate = access.rate_of(settings, self.platform, self.author)
        if await self.services.database.write(usage.pace, rate, clock.now()) != "allowed":
            raise Refusal(access.too_fast(settings))

    async def zone(self) -> tzinfo:
        return await zone_of(self.services, self.platform, self.author.id)

    def require_history(self) -> None:
        if not self.scope.reads_history:
            raise Refusal(
                "You may not read this channel's history, so I cannot show you any of it. "
                "Ask an admin for Read Message History."
            )

    async def announce(self, text: str) -> None:
        """Tell the channel. In a DM, the command's own answer tells everyone there is."""
        if self.invocation.place.direct:
            return
        try:
            await self.platform.announce(self.invocation.place, text)
        except PlatformError as error:
            raise Refusal(f"Nothing changed, as I could not announce it here. {error}") from error

    def ask_to_confirm(self, preview: str, *, final: bool = True) -> Answer:
        confirming = f"{self.invocation.line.strip()} {CONFIRM.name}"
        press = "" if access.is_local(self.platform) else "press the button, or "
        how = f"To go ahead, {press}send the command again with `{CONFIRM.name}` at its end."
        return Answer(f"{preview}\n\n{'This cannot be undone. ' * final}{how}", confirm=confirming)


@dataclass(frozen=True, slots=True)
class Command:
    spec: CommandSpec
    run: Callable[[CommandCall], Awaitable[Answer | str]]
    access: Literal["user", "data subject"] = "user"
    """A person's rights over their own data hold even where the allow-lists leave them out."""
    needs_admin: Callable[[Arguments], bool] = lambda _: False
    who: str = "anyone"
    """For the reference page."""


def always(_: Arguments) -> bool:
    return True
