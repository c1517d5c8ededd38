"""A summary with the turns that follow it, which both summary types give."""

from memory.context import Context
from memory.prompts.recent import newest_that_fit
from memory.prompts.unsummarized import unsummarized
from memory.prompts.view import View
from memory.summaries.reading import summary_cost, whole_summary
from memory.transcript import total_cost
from storage.database import Sql
from storage.derived import segments, summaries

# The most that is added word for word while upkeep lags.
LAG_TOKENS = 2000


def summary_and_turns(sql: Sql, view: View, summary_tokens: int, buffer_tokens: int) -> Context:
    """The turns are the newest that fit in `buffer_tokens`, and any that are not covered yet."""
    conversation, question = view.conversation, view.question
    summary = whole_summary(sql, conversation, min(summary_tokens, view.room // 2), view.zone)
    left = min(view.room - summary_cost(summary), buffer_tokens + LAG_TOKENS)
    tail = segments.gaps(sql, summaries.layer_of(conversation), 1)[0]
    recent = newest_that_fit(sql, view.scope, question, left, left * 3 // 4, tail.after)
    if total_cost(recent) < buffer_tokens:
        buffer = newest_that_fit(sql, view.scope, question, min(buffer_tokens, left), None)
        recent = max(recent, buffer, key=len)
    older = unsummarized(sql, view, "summary", left - total_cost(recent), recent)
    return Context(recent=recent, recalled=older, summary=summary)
