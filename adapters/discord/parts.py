"""Whose words are whose in a Discord message, read the same way live and in an export."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from mimetypes import guess_type
from typing import Any

from yarl import URL

from adapters.links import linked_message_id
from adapters.posts import Attachment, Author, Part

Embed = Mapping[str, Any]
"""Discord's API and DiscordChatExporter name the fields that are read here alike."""

CDN = (URL("https://cdn.discordapp.com"), URL("https://media.discordapp.net"))
# Discord previews no link in angle brackets.
_UNFURLED_LINK = re.compile(r"(?<!<)https?://")


@dataclass(frozen=True, slots=True)
class Body:
    """What a message shows, or a message that was forwarded in it."""

    content: str
    embeds: Sequence[Embed]
    extras: Sequence[str]
    """Stickers, components and polls, as lines."""
    files: Sequence[Attachment]
    writes_embeds: bool = True
    """False for a person, whose embeds can only be previews of their links."""

    @property
    def cards(self) -> list[Embed]:
        """The embeds that the author made."""
        return [embed for embed in self.embeds if not self._is_preview(embed)]

    @property
    def text(self) -> str:
        cards = [line for card in self.cards for line in _lines(card, card.get("url"))]
        return "\n".join(filter(None, [self.content, *cards, *self.extras]))

    def previews(self) -> Iterator[Part]:
        for embed in filter(self._is_preview, self.embeds):
            url = embed.get("url") or ""
            # The message behind a link may be in a channel that these readers cannot see.
            if not linked_message_id(url or self.content, ""):
                yield Part("preview", "\n".join(_lines(embed)), _site(url))

    def attachments(self) -> list[Attachment]:
        """Discord leaves a file out of a message's attachments when a card shows it."""
        urls = [(card.get("image") or {}).get("url") for card in self.cards]
        return [*self.files, *(shown_file(url) for url in urls if url)]

    def _is_preview(self, embed: Embed) -> bool:
        # A preview's address is the page's own, which is often not the one that was typed.
        follows_link = bool(embed.get("url") and _UNFURLED_LINK.search(self.content))
        return follows_link or embed.get("type", "rich") != "rich" or not self.writes_embeds


def parts_of(
    own: Body, forwards: Sequence[Body], title: str, readable: Callable[[str], str]
) -> tuple[Part, ...]:
    """`title` is that of the thread which the message starts, and `readable` resolves markup."""
    # Discord offers a message's first words as the title of a thread under it.
    is_new = readable(title).rstrip(".…") not in readable(own.content)
    parts = [Part("title", title)] if is_new else []
    for forward in forwards:
        parts += [Part("forward", forward.text), *forward.previews()]
    parts += own.previews()
    return tuple(Part(p.kind, text, p.origin) for p in parts if (text := readable(p.text).strip()))


def attachments_of(own: Body, forwards: Sequence[Body]) -> tuple[Attachment, ...]:
    return tuple(file for body in (own, *forwards) for file in body.attachments())


def shown_file(url: str, media_type: str | None = None) -> Attachment:
    """A file that an app's card or component shows."""
    name = url.partition("?")[0].rpartition("/")[2] or "file"
    hosted = url.startswith(tuple(f"{host}/" for host in CDN))
    problem = "" if hosted else "is not hosted by Discord, so it was not read"
    return Attachment(name, media_type or guess_type(name)[0] or "", 0, url, problem=problem)


def webhook_speaker(webhook_id: str, name: str) -> Author:
    """A bridge posts for many people under one ID, so the name is part of who spoke."""
    return Author(f"{webhook_id}/{name}", name, "app")


def _lines(embed: Embed, url: str | None = None) -> list[str]:
    heading = [(embed.get("author") or {}).get("name"), embed.get("title"), url]
    fields = [f"{field['name']}: {field['value']}" for field in embed.get("fields") or ()]
    footer = (embed.get("footer") or {}).get("text")
    return [line for line in (*heading, embed.get("description"), *fields, footer) if line]


def _site(url: str) -> str:
    try:
        return (URL(url).host or "").removeprefix("www.")
    except ValueError:
        return ""
