"""The last exchanges with the facts that bear on them, which the entity and graph types give."""

from memory.context import Context, Derived
from memory.facts.lookup import related
from memory.policy import Policy
from memory.prompts.recent import last_exchanges
from memory.prompts.unsummarized import unsummarized
from memory.prompts.view import View
from memory.tokens import count_tokens
from memory.transcript import MARKER_TOKENS, total_cost
from storage import clock
from storage.database import Sql
from storage.messages import log

RECENT_SHARE = 0.45
# Of what the exchanges leave. Facts get the rest.
UNSUMMARIZED_SHARE = 0.6


def upkeep(size: int) -> Policy:
    """A batch is due before it outgrows what can be given word for word."""
    return Policy("facts", max(size // 3, 200), wait_share=1 / 8, wait_messages=24)


def facts_and_turns(sql: Sql, view: View, exchanges: int, hops: int) -> Context:
    conversation, question = view.conversation, view.question
    recent = last_exchanges(sql, view.scope, question, exchanges, int(view.tokens * RECENT_SHARE))
    left = view.tokens - total_cost(recent)
    older = unsummarized(sql, view, "facts", int(left * UNSUMMARIZED_SHARE), recent)
    left -= total_cost(older) + MARKER_TOKENS * len(older)

    # A follow-up such as "and where does she live?" leans on the question before it.
    earlier = next((quote.text for quote in reversed(recent) if quote.message.kind != "bot"), "")
    found = related(sql, conversation, question, earlier, hops)
    ids = [fact.source_id for fact in found]
    sources = {message.id: message for message in log.by_ids(sql, conversation, ids)}
    facts = []
    for fact in found:
        text = f"{fact} (said by {fact.speaker.name}, {clock.day_of(fact.position[0], view.zone)})"
        if (left := left - count_tokens(text) - MARKER_TOKENS - 1) < 0:
            break
        spans = [(time, time) for time, _ in (fact.position, *fact.sources)]
        facts.append(Derived(text, spans, sources[fact.source_id]))
    return Context(recent=recent, recalled=older, facts=facts)
