from collections import Counter
from collections.abc import Sequence
from datetime import tzinfo

from adapters.commands import CommandSpec, Option
from bot.commands.command import Command, CommandCall, Refusal
from bot.limits.scopes import INCOMPLETE
from bot.output.wording import counted, literal, quoted
from memory.recall import Hit
from memory.scope import Scope
from memory.search.errors import SearchError
from memory.search.reader import Results

RESULTS = 10
RELATED = 3
AUTHORS = 5


async def run(call: CommandCall) -> str:
    scope, zone = call.scope, await call.zone()
    if not scope.others:
        call.require_history()
    try:
        results = await call.services.reader.find(
            scope, call.arguments["words"], RESULTS, call.author.id, zone
        )
    except SearchError as error:
        raise Refusal(str(error)) from error
    return _describe(results, scope, zone) + (f"\n\n({INCOMPLETE})" if scope.incomplete else "")


def _describe(results: Results, scope: Scope, zone: tzinfo) -> str:
    hits = results.hits
    if not hits:
        advice = "other words" if results.by_author is None else "fewer filters"
        return f"Nothing that I remember here matches. Try {advice}."
    if results.by_author and not results.words:
        newest = f" The newest {len(hits)}:" if results.more else ""
        return f"{_counts(results.by_author)}.{newest}\n{_listing(hits, scope, zone)}"
    matches = results.with_words(scope)
    others = [hit for hit in hits if hit not in matches]
    if not matches:
        return f"I found none with those words. The closest:\n{_listing(others, scope, zone)}"
    related = f"\n\nPerhaps related:\n{_listing(others[:RELATED], scope, zone)}" if others else ""
    return _listing(matches, scope, zone) + related


def _counts(by_author: Counter[str]) -> str:
    most = [f"{literal(label)} {count:,}" for label, count in by_author.most_common(AUTHORS)]
    if (others := len(by_author) - AUTHORS) > 0:
        most.append(f"and {counted(others, 'other')}")
    return f"**{counted(by_author.total(), 'message')}** ({', '.join(most)})"


def _listing(hits: Sequence[Hit], scope: Scope, zone: tzinfo) -> str:
    return quoted(scope, ((hit.message, hit.excerpt) for hit in hits), zone)


COMMAND = Command(
    CommandSpec(
        "memory search",
        "Find remembered messages, with links",
        (
            Option(
                "words",
                "What to look for, with any of from: in: on: after: before: has:link has:file",
                required=True,
            ),
        ),
    ),
    run,
)
