from adapters.commands import CommandSpec, Option
from bot.commands.command import Call, Command, Refusal
from bot.wording import quoted

LONGEST_QUERY = 2_000
RESULTS = 10


def check_query(query: str) -> None:
    if len(query) > LONGEST_QUERY:
        raise Refusal(f"That search is over {LONGEST_QUERY:,} characters. Use a few words.")


async def run(call: Call) -> str:
    check_query(words := call.arguments["words"])
    hits = await call.services.memory.search(call.conversation, words, RESULTS, call.author.id)
    if not hits:
        return "Nothing that I remember here matches. Try other words."
    return quoted(call.conversation, ((hit.message, hit.excerpt) for hit in hits))


COMMAND = Command(
    CommandSpec(
        "memory search",
        "Find remembered messages, with links",
        (Option("words", "What to look for", required=True),),
    ),
    run,
)
