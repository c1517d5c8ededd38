import asyncio
import io
from contextlib import aclosing
from dataclasses import replace
from zipfile import ZIP_DEFLATED, ZipFile

from adapters.commands import Answer, CommandSpec, File
from bot.commands.command import Command, CommandCall, Refusal
from bot.output.exporting import export_pages
from bot.output.wording import counted

# Discord takes 10 MB. JSON Lines of chat compress about sevenfold.
LARGEST_FILE = 9_500_000
LARGEST_BEFORE_COMPRESSION = 80_000_000


async def run(call: CommandCall) -> Answer | str:
    author_id = await call.author_limit()
    # People may always have what they said themselves.
    scope = replace(call.scope, reads_history=True)
    too_large = Refusal(
        "That is too large to send here. Ask whoever runs me for "
        f"`backscroll export --channel {call.conversation.id}`."
    )
    content = bytearray()
    async with aclosing(export_pages(call.services.reader, scope, author_id)) as pages:
        async for page in pages:
            content += page
            if len(content) > LARGEST_BEFORE_COMPRESSION:
                raise too_large
    if not content:
        return f"I hold nothing here{' that you said' if author_id else ''}."
    file = File("messages.jsonl", bytes(content))
    if len(content) > LARGEST_FILE:
        file = await asyncio.to_thread(_zipped, file)
        if len(file.content) > LARGEST_FILE:
            raise too_large
    whose = "of yours" if author_id else "of this channel"
    messages = counted(content.count(b"\n"), "message")
    return Answer(f"The file holds {messages} {whose}, one a line.", file)


def _zipped(file: File) -> File:
    """A ZIP opens anywhere, and `backscroll import` reads it as it is."""
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        archive.writestr(file.name, file.content)
    return File("messages.zip", packed.getvalue())


COMMAND = Command(
    CommandSpec("memory export", "Get your messages here as a file; an admin gets the channel's"),
    run,
    access="data subject",
)
