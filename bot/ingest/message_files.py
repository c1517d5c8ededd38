"""Keeps the text of a message's files with the message, for as long as each file exists."""

from dataclasses import replace
from functools import partial

from adapters.platform import Platform
from adapters.posts import Post
from bot.ingest.attachments import Attached, piece_of, read_attachments
from bot.ingest.conversion import attached_of, storable
from bot.runtime.services import Services
from storage import clock, conversations
from storage.messages import attached, files, log
from storage.messages.appending import NewMessage


async def read_files(
    services: Services,
    platform: Platform,
    post: Post,
    *,
    asker_id: str | None = None,
    images: bool = True,
) -> Attached:
    """All that came with a post, its parts too. If the post is stored, it gains the files' text.

    The files wait for their author's turn, unless they are read for someone else's question.
    """
    if not post.attachments:
        return Attached(attached_of(post))
    conversation_id = post.place.conversation
    # They are noted first, so that a file which is deleted while it is being read stays out.
    if known := [(a.id, storable(piece_of(a).header)) for a in post.attachments if a.id]:
        await services.database.write(files.note, conversation_id, post.id, known)
    person_id = asker_id or post.author.id
    read = await read_attachments(platform, post.attachments, person_id, images=images)
    with_text = partial(attached.with_file_text, source=storable(read.text))
    await services.forgetting.attach(conversation_id, post.id, with_text)
    return replace(read, text=with_text(attached_of(post)))


async def save_description(
    services: Services, conversation_id: str, message_id: str, described: str, description: str
) -> None:
    """`described` is what was attached to the message when its images were looked at."""
    change = partial(attached.with_description, described=described, description=description)
    await services.forgetting.attach(conversation_id, message_id, change)


async def erase_file(services: Services, space: str, file_id: str) -> None:
    database = services.database
    uses = await database.read(files.uses, space, file_id)
    for use in uses:
        conversation = await database.read(conversations.find, use.conversation)
        if conversation and not await database.read(log.by_ids, conversation, [use.message_id]):
            # The message was read for one answer, which goes as it would after an edit.
            edit = NewMessage(use.message_id, 0, "", "", "person", "", edited=clock.now())
            await services.forgetting.edit(conversation, edit)
        else:
            change = partial(_without, header_hash=use.header_hash)
            await services.forgetting.attach(use.conversation, use.message_id, change)
    if uses:
        await database.write(files.forget, space, file_id)


def _without(stored: str, header_hash: int) -> str:
    staying = [p for p in attached.split(stored) if files.hash_of(p.header) != header_hash]
    return attached.with_only(stored, staying)
