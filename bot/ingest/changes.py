"""Follows the edits and deletions that a platform reports, or that are found on it later.

A channel that the allow-lists leave out gains no row, tombstone or text by them. What was stored
there earlier is still erased.
"""

from collections.abc import Sequence
from functools import partial

from adapters.posts import Place, Post
from bot.ingest.conversion import attached_of, new_message_of, place_of
from bot.limits import access
from bot.runtime.services import Services
from storage import clock, conversations
from storage.conversations import Address, Conversation
from storage.messages import attached, log
from storage.messages.erasing import Selection
from storage.messages.message import Message

# An export may round the time of an edit.
_SAME_EDIT = clock.SECOND // 100


async def apply_edit(services: Services, post: Post) -> None:
    database = services.database
    conversation = await database.read(conversations.find, post.place.conversation)
    if conversation is None:
        return
    settings, place = services.settings, post.place
    if access.serves_place(settings, place) or access.is_allowed(settings, place, post.author):
        await services.forgetting.edit(conversation, new_message_of(post))
        return
    stored = await database.read(log.by_ids, conversation, [post.id])
    if stored and not _was_edited(stored[0], post):
        await _follow_removals(services, stored[0], post)
    elif post.edited:
        await _erase_if_held(services, conversation, Selection(ids=[post.id]))


async def compare(services: Services, message: Message, post: Post) -> None:
    """Apply any change that the platform's copy shows, but that no event reported."""
    if message.kind == "bot":
        return
    if _was_edited(message, post):
        await apply_edit(services, post)
    else:
        await _follow_removals(services, message, post)


async def erase_messages(services: Services, conversation_id: str, ids: Sequence[str]) -> None:
    conversation = await services.database.read(conversations.find, conversation_id)
    if _is_allowed(services, conversation_id, conversation):
        await services.forgetting.erase(Address(conversation_id), Selection(ids=ids))
    elif conversation:
        for message_id in ids:
            await _erase_if_held(services, conversation, Selection(ids=[message_id]))


async def erase_thread(services: Services, conversation_id: str, thread: str) -> None:
    conversation = await services.database.read(conversations.find, conversation_id)
    if _is_allowed(services, conversation_id, conversation):
        await services.forgetting.erase_thread(conversation_id, thread)
    elif conversation:
        await _erase_if_held(services, conversation, Selection(thread=thread))


async def erase_channel(services: Services, conversation_id: str) -> None:
    # A channel may have private threads that are stored, though it is not.
    if _is_allowed(services, conversation_id, None) or await services.database.read(
        conversations.is_known, conversation_id
    ):
        await services.forgetting.erase_channel(conversation_id)


def _is_allowed(services: Services, conversation_id: str, stored: Conversation | None) -> bool:
    place = place_of(stored) if stored else Place(conversation_id)
    return access.serves_place(services.settings, place)


async def _erase_if_held(
    services: Services, conversation: Conversation, selection: Selection
) -> None:
    going = await services.forgetting.preview(conversation, selection)
    if going.messages or going.replies:
        await services.forgetting.erase(Address(conversation.id), selection)


def _was_edited(message: Message, post: Post) -> bool:
    """Text alone cannot tell: it also differs when someone mentioned in it has been renamed."""
    edited = clock.from_datetime(post.edited) if post.edited else 0
    return edited > (message.edited or 0) + _SAME_EDIT


async def _follow_removals(services: Services, message: Message, post: Post) -> None:
    """A file or a preview is removed with no edit. A file that is only hidden may lose its name."""
    if not message.attached or any(file.problem for file in post.attachments):
        return
    change = partial(attached.without_removed, current=attached_of(post))
    if change(message.attached) != message.attached:
        await services.forgetting.attach(post.place.conversation, message.id, change)
