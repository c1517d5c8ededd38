"""The facts layer, which the entity and graph types share."""

from memory.facts.lookup import Fact, known_facts

__all__ = ["Fact", "known_facts"]
