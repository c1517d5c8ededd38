from adapters.commands import Answer, CommandSpec, File
from bot.commands.command import Command, CommandCall, Refusal
from bot.output.wording import counted, literal, quoted

LISTED_SOURCES = 10


async def run(call: CommandCall) -> Answer:
    call.require_history()
    last = await call.services.reader.last_answer(call.scope)
    if last is None:
        raise Refusal("I have no answer here to explain, or it was erased. Ask me something first.")
    if last == "hidden":
        raise Refusal(
            "My last answer here drew on a channel that I cannot show you from here. "
            "Ask me something yourself, then try again."
        )
    report, messages = last
    lines = [
        f"My last answer here came from the model {literal(report.model)} with "
        f"`{report.memory_type}` memory. It took {report.seconds:.1f} s and "
        f"{counted(report.total_tokens, 'token')}."
    ]
    if report.searches:
        searches = "".join(f"\n- {literal(search)}" for search in report.searches)
        lines.append(f"It made {counted(len(report.searches), 'search', 'searches')}:{searches}")
    recalled = [source for source in report.sources if source not in report.cited]
    given = "It was also given" if report.cited else "It was given"
    for title, keys in (("It cited", report.cited), (given, recalled)):
        if found := [messages[key] for key in dict.fromkeys(keys) if key in messages]:
            listed = sorted(found[:LISTED_SOURCES], key=lambda message: message.position)
            quotes = ((message, message.content) for message in listed)
            listing = quoted(call.scope, quotes, await call.zone())
            some = ", among them" if len(found) > LISTED_SOURCES else ""
            lines.append(f"{title} {counted(len(found), 'older message')}{some}:\n{listing}")
    lines.append(
        f"The file holds the whole prompt, which I estimated at {report.prompt_tokens:,} tokens."
    )
    return Answer("\n\n".join(lines), File("prompt.txt", report.prompt.encode(errors="replace")))


COMMAND = Command(
    CommandSpec("memory why", "Show the last answer's sources, prompt, tokens and time"), run
)
