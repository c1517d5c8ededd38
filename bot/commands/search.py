from collections.abc import Sequence

from adapters.commands import CommandSpec, Option
from bot.commands.command import Command, CommandCall, Refusal
from bot.output.wording import quoted
from memory.recall import Hit, Query
from memory.recall.words import content_words

LONGEST_QUERY = 2_000
RESULTS = 10
RELATED = 3


def check_query(query: str) -> None:
    if len(query) > LONGEST_QUERY:
        raise Refusal(f"That search is over {LONGEST_QUERY:,} characters. Use a few words.")


async def run(call: CommandCall) -> str:
    check_query(words := call.arguments["words"])
    hits = await call.services.reader.search(call.scope, Query(words, call.author.id), RESULTS)
    if not hits:
        return "Nothing that I remember here matches. Try other words."
    # Recall also brings neighbours and near meanings, which should not pass for matches.
    wanted = content_words(words)
    matches = [hit for hit in hits if wanted & content_words(f"{hit.message.label} {hit.excerpt}")]
    others = [hit for hit in hits if hit not in matches]
    if not matches:
        return f"I found none with those words. The closest:\n{_listing(call, others)}"
    related = f"\n\nPerhaps related:\n{_listing(call, others[:RELATED])}" if others else ""
    return _listing(call, matches) + related


def _listing(call: CommandCall, hits: Sequence[Hit]) -> str:
    return quoted(call.scope, ((hit.message, hit.excerpt) for hit in hits))


COMMAND = Command(
    CommandSpec(
        "memory search",
        "Find remembered messages, with links",
        (Option("words", "What to look for", required=True),),
    ),
    run,
)
