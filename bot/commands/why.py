from adapters.commands import Answer, CommandSpec, File
from bot.commands.command import Call, Command, Refusal
from bot.wording import counted, literal, quoted
from storage import log, replies

LISTED_SOURCES = 10


async def run(call: Call) -> Answer:
    conversation, read = call.conversation, call.services.database.read
    report = await read(replies.last_report, conversation)
    if report is None:
        raise Refusal("I have no answer here to explain, or it was erased. Ask me something first.")
    lines = [
        f"My last answer here came from {literal(report.model)} with `{report.memory_type}` "
        f"memory, in {report.seconds:.1f} s. Its prompt was about "
        f"{counted(report.prompt_tokens, 'token')}, and it cost {report.total_tokens:,} in all."
    ]
    recalled_ids = [source for source in report.source_ids if source not in report.cited_ids]
    for title, ids in (("It cited", report.cited_ids), ("It was given", recalled_ids)):
        found = await read(log.by_ids, conversation, ids[:LISTED_SOURCES])
        if found:
            found.sort(key=lambda message: message.position)
            listing = quoted(conversation, ((message, message.content) for message in found))
            lines.append(f"{title} {counted(len(set(ids)), 'older message')}:\n{listing}")
    lines.append("The file holds the whole prompt, recent turns included.")
    return Answer("\n\n".join(lines), File("prompt.txt", report.prompt.encode(errors="replace")))


COMMAND = Command(
    CommandSpec("memory why", "Show the last answer's sources, prompt, tokens and time"), run
)
