"""The layer of notes, which goes with every question and so has a small budget."""

from collections import Counter

from memory.context import Quote
from memory.scope import Scope
from memory.transcript import Budget, cost, fitted
from storage.database import Sql
from storage.messages import log

MOST_NOTES = 200
# Cut any shorter, a note says nothing.
SHORTEST_NOTE = 24


def notes_that_fit(sql: Sql, scope: Scope, tokens: int) -> list[Quote]:
    """If not all fit, whoever has had the fewest tokens goes next, with their newest note."""
    stored = log.notes_of_each(sql, scope.home, MOST_NOTES)
    spent: Counter[str] = Counter()
    queue = []
    for note in filter(scope.allows, stored):
        quote = fitted(note, tokens)
        spent[note.author_id] += cost(quote)
        queue.append((spent[note.author_id], quote))
    budget = Budget(tokens)
    taken = []
    for _, quote in sorted(queue, key=lambda entry: entry[0]):
        if not budget.take(quote):
            if (left := budget.left_for(quote.message)) >= SHORTEST_NOTE:
                taken.append(fitted(quote.message, left))
            break
        taken.append(quote)
    return [quote for quote in taken if quote.text]
