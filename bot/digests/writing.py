"""Has the model sum up what someone missed, within their cap, and adds the links."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial

from adapters.platform import Platform
from adapters.posts import Author
from bot.answering.citations import Citations
from bot.limits import access
from bot.limits.meter import MeteredModel, Payer
from bot.output.wording import counted, literal, moment, quoted
from bot.runtime.services import Services
from memory.catchup import CatchUp, Progress, Recipient, catch_up, cited_in
from memory.catchup.missed import Missed
from memory.scope import Scope
from storage import people
from storage.database import Sql
from storage.messages.message import Message

QUOTED_WITHOUT_MODEL = 10

_FIRST_MARKER = re.compile(r"(?= ?\[m\d+\])")


@dataclass(frozen=True, slots=True)
class Digester:
    services: Services
    platform: Platform
    asker: Author
    scope: Scope
    zone: tzinfo
    names_channels: bool = False
    charges_channel: bool = True
    """Whether it counts against the cap of the channel where it was asked for."""

    def title(self, missed: Missed) -> str:
        covered = counted(len(missed.messages), "message")
        if self.names_channels:
            covered += f" in {counted(len({it.conversation for it in missed.messages}), 'channel')}"
        if missed.is_cut:
            return f"**The latest {covered}, since {moment(missed.since, self.zone)}**"
        return f"**{covered} since {moment(missed.since, self.zone)}**"

    async def write(self, messages: Sequence[Message], progress: Progress | None = None) -> str:
        """Empty if they are all small talk. Without a model's help, it quotes the latest."""
        services, home = self.services, self.scope.home
        person = access.limited_person(self.platform, self.asker)
        payer = Payer(home.key if self.charges_channel else None, "replies", person)
        model_for = partial(MeteredModel, services.meter, await services.model_for(home), payer)
        recipient = Recipient(
            await services.database.read(self._labels), self.zone, self.names_channels
        )
        left = await services.meter.left_today(payer)
        digest = await catch_up(
            *(services.database, services.forgetting, self.scope, messages),
            *(recipient, model_for, progress, left),
        )
        if digest.error:
            return f"{digest.error}\n\nThe latest:\n{self._quoted(digest.messages)}"
        citations = Citations(self.scope, digest.citable, self.zone)
        text = "\n".join(self._with_channels(line, digest) for line in digest.text.splitlines())
        return citations.feed(text) + citations.flush()

    def _labels(self, sql: Sql) -> list[str]:
        """A person may have another name in each of their servers."""
        asker, scope = self.asker, self.scope
        labels = [*people.labels_for(sql, scope.home.space, {asker.id: asker.name}).values()]
        for space in sorted({it.space for it in scope.conversations}):
            labels += [it.label for it in people.find(sql, space, [asker.id]).values()]
        return [*filter(None, dict.fromkeys(labels))]

    def _with_channels(self, point: str, digest: CatchUp) -> str:
        """The code names each point's channels, as a model could get them wrong."""
        names = dict.fromkeys(self._channel(digest.citable[number]) for number in cited_in(point))
        if not self.names_channels or not any(names):
            return point
        before, links = _FIRST_MARKER.split(point, maxsplit=1)
        return f"{before} ({', '.join(filter(None, names))}){links}"

    def _channel(self, message: Message) -> str:
        name = self.scope[message.conversation].name
        return f"#{literal(name)}" if name else ""

    def _quoted(self, messages: Sequence[Message]) -> str:
        latest = ((it, it.content) for it in messages[-QUOTED_WITHOUT_MODEL:])
        return quoted(self.scope, latest, self.zone)
