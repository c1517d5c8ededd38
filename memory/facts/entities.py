"""People and things, each under one key however it is named."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from memory.recall.words import content_words, fold, is_unspaced
from storage import people
from storage.conversations import Conversation
from storage.database import Sql
from storage.derived import facts
from storage.messages.message import Position

# Whoever wrote one of this many messages can be known by name.
MESSAGES_FOR_NAMES = 300

_WORD = re.compile(r"\w+")


class Entity(NamedTuple):
    key: str
    """A person's is `@` and their ID; a thing's is its stems."""
    name: str

    @property
    def person_id(self) -> str | None:
        return self.key[1:] if self.key.startswith("@") else None

    @property
    def terms(self) -> list[str]:
        return [self.key] if self.person_id else self.key.split()


def thing(name: str) -> Entity:
    stems = " ".join(sorted(content_words(name)))
    return Entity(stems or plain(name), name)


def plain(name: str) -> str:
    """Without case, accents or punctuation."""
    return " ".join(_WORD.findall(fold(name)))


class Roster:
    """The people around, by their label and by a first name that only one of them has."""

    def __init__(self, labels: dict[str, str]) -> None:
        self._people = {key: Entity(f"@{key}", label) for key, label in labels.items()}
        by_first_name: defaultdict[str, list[Entity]] = defaultdict(list)
        for person in self._people.values():
            by_first_name[plain(person.name).partition(" ")[0]].append(person)
        self._by_name = {name: found[0] for name, found in by_first_name.items() if len(found) == 1}
        self._by_name |= {plain(person.name): person for person in self._people.values()}
        self._by_name.pop("", None)

    def person(self, person_id: str, last_known_as: str) -> Entity:
        return self._people.get(person_id) or Entity(f"@{person_id}", last_known_as)

    def entity(self, name: str) -> Entity:
        return self._by_name.get(plain(name)) or thing(name)

    def current(self, entity: Entity) -> Entity:
        """Under today's name. What was just a name may since have turned out to be a person."""
        if entity.person_id:
            return self.person(entity.person_id, entity.name)
        return self._by_name.get(plain(entity.name), entity)

    def named_in(self, text: str) -> set[Entity]:
        spaced = f" {plain(text)} "
        return {
            person
            for name, person in self._by_name.items()
            if f" {name} " in spaced or (is_unspaced(name) and name in spaced)
        }


def speakers_until(sql: Sql, conversation: Conversation, position: Position) -> list[str]:
    return facts.recent_speakers(sql, conversation, position, MESSAGES_FOR_NAMES)


def roster_of(sql: Sql, conversation: Conversation, person_ids: Iterable[str]) -> Roster:
    found = people.find(sql, conversation.space, list(set(person_ids)))
    return Roster({person.id: person.label for person in found.values() if person.label})
