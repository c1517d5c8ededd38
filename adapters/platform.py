"""The contract between a chat platform and the bot."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from adapters.commands import Invocation
from adapters.posts import Attachment, Author, Place, Post


class PlatformError(Exception):
    """A platform refused or failed. The message is one line that names the cause and the fix."""

    def __init__(self, line: str, *, may_pass: bool = False) -> None:
        super().__init__(line)
        self.may_pass = may_pass
        """Whether the same request could succeed later."""


@dataclass(frozen=True, slots=True)
class Finding:
    """The result of one set-up check. Anything but `ok` names its fix."""

    level: Literal["ok", "warning", "failure"]
    text: str


@dataclass(frozen=True, slots=True)
class HistoryPage:
    posts: Sequence[Post]
    cursor: str
    """Resumes after this page, also in another process."""


@dataclass(frozen=True, slots=True)
class Audience:
    """Who will be able to see an answer."""

    place: Place
    asker: Author
    private: bool
    """True if the asker alone sees it. Otherwise it is everyone who can see `place`."""


Gone = Literal["message", "place"]
"""What was deleted: the one message, or the whole thread or channel that it was in."""


class Reply(Protocol):
    """One streamed answer, in Markdown. It pings nobody, whatever it says."""

    @property
    def message_ids(self) -> Sequence[str]:
        """The messages posted so far, in order."""

    def write(self, text: str) -> None:
        """Append text. The first shows at once, the rest as fast as rate limits allow."""

    def retract(self) -> None:
        """Have what is written next replace the text so far, where text can be taken back."""

    def status(self, text: str) -> None:
        """Show what the bot is doing, until more is written. It leaves no trace in the chat."""

    async def finish(self) -> None:
        """Return once all of the text is showing."""


class Platform(Protocol):
    """Every method that reaches the platform raises `PlatformError` when it fails."""

    @property
    def name(self) -> str:
        """The first part of its conversation IDs."""

    @property
    def me(self) -> Author:
        """The bot's own account, once connected."""

    @property
    def connected(self) -> bool:
        """Whether events can arrive right now."""

    async def run(self, listener: "Listener") -> None:
        """Deliver events, reconnecting as needed, until cancelled or refused for good."""

    def serves(self, conversation: str) -> bool:
        """Whether this process is connected and can act in the conversation."""

    async def was_removed_from(self, space: str) -> bool:
        """True only if the platform says so: never for an outage, or another process's server."""

    def reply(self, question: Post, *, resume: bool = False) -> AbstractAsyncContextManager[Reply]:
        """Show a typing indicator, without waiting for it, until the reply is under way.

        With `resume`, whatever a crashed process posted in answer is replaced, not doubled.
        """

    async def announce(self, place: Place, text: str) -> None:
        """Post Markdown for the whole channel to see."""

    async def surroundings(self, question: Post) -> Sequence[Post]:
        """The question's thread (root and latest) and the message it replies to, oldest first.

        Only ever from the question's own conversation. Makes no request when there is neither.
        """

    async def look_up(self, place: Place, message_id: str) -> Post | Gone:
        """A message as it now reads. Gone only if the platform says so: any doubt raises."""

    async def look_up_place(self, place: Place) -> Place:
        """A channel as it now is, whether or not it is archived. Any doubt raises."""

    async def page_until(self, place: Place, message_id: str) -> Sequence[Post]:
        """One request's worth of a channel or of `place.thread`, up to and including that ID."""

    def history(
        self, place: Place, since: datetime | None, cursor: str | None = None
    ) -> AsyncIterator[HistoryPage]:
        """All of a conversation's messages from `since` on, with those of its public threads.

        Raises rather than yield nothing, or blank text, for want of a permission.
        """

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        """Fetch a file, from the platform's own hosts only."""

    async def prepare_to_listen(self, place: Place) -> str:
        """Raise if the bot cannot hear the channel; else any sentence the announcement needs."""

    async def may_read_history(self, place: Place, person: Author) -> bool:
        """Whether the platform would show this person the place's earlier messages."""

    async def readable(self, audience: Audience, conversations: Sequence[str]) -> set[str]:
        """Those of `conversations` whose history all of the audience may read now.

        Doubt about one leaves it out. A `direct` one is always left out, and so is another
        server's, unless the audience is in their own DM.
        """

    async def public_channels(self, space: str) -> Sequence[Place]:
        """The channels of a server that all of its members may read, and that the bot can join."""

    async def join(self, place: Place) -> None:
        """Become able to hear a public channel. Does nothing where the bot already can."""

    async def send_direct(self, person_id: str, text: str) -> None:
        """Send Markdown to a person's DM with the bot."""

    async def look_up_person(self, place: Place, person_id: str) -> Author | None:
        """A person as the place's server now knows them. None if they have left it."""

    async def time_zone(self, person_id: str) -> str | None:
        """The IANA name in a person's profile, if the platform has one. Never raises."""

    async def check(self) -> Sequence[Finding]:
        """Check tokens, intents, scopes and channel permissions, without `run`. Never raises."""


class Listener(Protocol):
    """What a platform tells the bot.

    A call lasts as long as the work it starts, so each event needs a task of its own. An event
    may be delivered twice.
    """

    async def on_connected(self, platform: Platform) -> None:
        """The platform is ready, for the first time or after a break that may have lost events."""

    async def on_post(self, platform: Platform, post: Post) -> None:
        """A new message, addressed or not. Never the bot's own, a command or a system notice."""

    async def on_command(self, platform: Platform, invocation: Invocation) -> None: ...

    async def on_edit(self, post: Post) -> None:
        """Someone else's message, as it now reads."""

    async def on_delete(self, conversation: str, message_ids: Sequence[str]) -> None:
        """Anyone's messages, the bot's own included."""

    async def on_file_delete(self, space: str, file_id: str) -> None:
        """An `Attachment` of that ID is gone, from every message that had it."""

    async def on_channel_change(self, platform: Platform, place: Place) -> None:
        """A channel is new, or its name, topic, visibility or outside sharing has changed."""

    async def on_thread_delete(self, conversation: str, thread: str) -> None: ...

    async def on_channel_delete(self, conversation: str) -> None:
        """A channel, with its private threads, or one private thread."""

    async def on_channel_move(self, conversation: str, new_conversation: str) -> None:
        """The platform gave a channel a new ID."""

    async def on_removed(self, space: str) -> None:
        """The bot was removed from `discord:GUILD` or `slack:TEAM`."""
