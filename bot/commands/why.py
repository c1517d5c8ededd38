from adapters.commands import Answer, CommandSpec, File
from bot.commands.command import Command, CommandCall, Refusal
from bot.output.wording import counted, literal, quoted
from storage.messages import replies

LISTED_SOURCES = 10


async def run(call: CommandCall) -> Answer:
    conversation, read = call.conversation, call.services.database.read
    report = await read(replies.last_report, conversation)
    if report is None:
        raise Refusal("I have no answer here to explain, or it was erased. Ask me something first.")
    lines = [
        f"My last answer here came from the model {literal(report.model)} with "
        f"`{report.memory_type}` memory. It took {report.seconds:.1f} s and "
        f"{counted(report.total_tokens, 'token')}."
    ]
    recalled_ids = [source for source in report.source_ids if source not in report.cited_ids]
    given = "It was also given" if report.cited_ids else "It was given"
    for title, ids in (("It cited", report.cited_ids), (given, recalled_ids)):
        found = await call.services.reader.by_ids(call.scope, ids[:LISTED_SOURCES])
        if found:
            found.sort(key=lambda message: message.position)
            listing = quoted(call.scope, ((message, message.content) for message in found))
            some = ", among them" if len(ids) > LISTED_SOURCES else ""
            lines.append(f"{title} {counted(len(set(ids)), 'older message')}{some}:\n{listing}")
    lines.append(
        f"The file holds the whole prompt, which I estimated at {report.prompt_tokens:,} tokens."
    )
    return Answer("\n\n".join(lines), File("prompt.txt", report.prompt.encode(errors="replace")))


COMMAND = Command(
    CommandSpec("memory why", "Show the last answer's sources, prompt, tokens and time"), run
)
