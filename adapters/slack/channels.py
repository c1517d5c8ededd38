"""A conversation as the Web API or an export describes it."""

from dataclasses import dataclass
from typing import Self

from adapters.posts import Place, Visibility
from adapters.slack.markup import NO_NAMES, Payload, readable


def is_direct(channel_id: str) -> bool:
    """Group DMs have IDs like channels'."""
    return channel_id.startswith("D")


@dataclass(frozen=True, slots=True)
class Channel:
    id: str
    name: str = ""
    topic: str | None = None
    visibility: Visibility | None = None
    external: bool = False
    """Shared with another organisation, or invited to be."""
    shared: bool = False
    """Shared with any other workspace, even one of the same organisation."""

    @classmethod
    def of(cls, details: Payload, visibility: Visibility | None = None) -> Self:
        """An export tells `visibility` by the list that a conversation is in."""
        external = bool(details.get("is_ext_shared") or details.get("is_pending_ext_shared"))
        topic, purpose = ((details.get(key) or {}).get("value") for key in ("topic", "purpose"))
        return cls(
            details["id"],
            details.get("name") or "",
            readable(topic or purpose or "", NO_NAMES),
            _visibility(details, visibility),
            external,
            shared=external or bool(details.get("is_shared") or details.get("is_org_shared")),
        )

    def place(self, space: str, site: str = "") -> Place:
        direct = is_direct(self.id)
        return Place(
            f"{space}:{self.id}",
            self.name,
            direct=direct,
            site=site,
            topic=self.topic,
            visibility="direct" if direct else self.visibility,
            external=self.external,
        )


def _visibility(details: Payload, listed_as: Visibility | None) -> Visibility | None:
    if details.get("is_im") or details.get("is_mpim") or listed_as == "direct":
        return "direct"
    if details.get("is_private") or listed_as == "private":
        return "private"
    return "public" if details.get("is_private") is False else listed_as
