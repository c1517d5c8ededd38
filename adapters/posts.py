"""What was said, by whom and where, in the same shape for every platform and export file."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

CONVERSATION_ID = re.compile(r"[a-z]+:[^:\s]+:[^:\s]+|terminal:.+")

Visibility = Literal["public", "private", "direct"]
"""Any member of the server may read a `public` channel. A DM, a group DM and a private thread are
`direct`, and are never a source for answers elsewhere."""


@dataclass(frozen=True, slots=True)
class Place:
    """A conversation, and the thread within it."""

    conversation: str
    """`discord:GUILD:CHANNEL`, `slack:TEAM:CHANNEL` or `terminal:NAME`."""
    name: str = ""
    """Empty when unknown."""
    thread: str | None = None
    """The ID of the thread's root message. A root posted in the channel itself has None."""
    parent: str | None = None
    """For a private Discord thread, the conversation whose settings it follows."""
    direct: bool = False
    """One person's own DM or terminal."""
    site: str = ""
    """The Slack workspace's URL, which links to its messages start with."""
    topic: str | None = None
    """None when unknown."""
    visibility: Visibility | None = None
    """None when unknown."""
    external: bool = False
    """Known to be shared with another organisation."""


@dataclass(frozen=True, slots=True)
class Author:
    id: str
    name: str
    kind: Literal["person", "app", "bot"] = "person"
    """`bot` is Backscroll itself; `app` is any other bot, webhook or integration."""
    roles: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    media_type: str
    size: int
    url: str
    id: str = ""
    """Set where a platform reports a file's deletion by its ID alone."""
    problem: str = ""
    """Why it cannot be fetched, if that is known: the rest of a sentence after its name."""


@dataclass(frozen=True, slots=True)
class Part:
    """Words that came with a message, but that its author did not write."""

    kind: Literal["forward", "preview", "title"]
    text: str
    origin: str = ""
    """Who wrote a forwarded message, or the site of a link's preview, where that is known."""


@dataclass(frozen=True, slots=True)
class Post:
    place: Place
    id: str
    time: datetime
    author: Author
    text: str
    """What the author wrote, as readable Markdown, with mentions as `@Name`."""
    reply_to: str | None = None
    addressed: bool = False
    """A person is talking to the bot. The mention that says so is not part of `text`."""
    attachments: tuple[Attachment, ...] = ()
    edited: datetime | None = None
    parts: tuple[Part, ...] = ()

    @property
    def has_content(self) -> bool:
        return bool(self.text or self.attachments or self.parts)

    @property
    def answer_thread(self) -> str | None:
        """Where an answer goes. In a Slack channel, every answer is in a thread."""
        starts_thread = self.place.conversation.startswith("slack:") and not self.place.direct
        return self.place.thread or (self.id if starts_thread else None)
