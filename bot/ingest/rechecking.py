"""Asks the platform whether the latest questions still stand, as they were put.

Neither platform tells of what was deleted or edited while the bot was away. `history.fill_gap`
finds that out by reading the channel, which it may do only where the bot listens.
"""

import asyncio
import heapq
import logging
from collections.abc import Sequence

from adapters.platform import Platform, PlatformError
from adapters.posts import Post
from bot.ingest.conversion import place_of
from bot.ingest.history import RECHECKED_AGE, apply_edit
from bot.output.wording import url_of
from bot.runtime.services import Services
from bot.runtime.tasks import contained
from storage import clock, conversations
from storage.conversations import Address, Conversation
from storage.database import Sql
from storage.messages import log
from storage.messages.erasing import Selection
from storage.messages.message import Message

logger = logging.getLogger(__name__)

MOST_RECHECKED = 500
# One request each. Slack allows fifty a minute, which replies need too.
UNPAUSED = 10
PAUSE_SECONDS = 3


async def recheck(services: Services, platform: Platform) -> None:
    """Newest first, as those are the likeliest to have changed, and to be in the next prompt."""
    read = services.database.read
    served = [c for c in await read(conversations.in_use) if platform.serves(c.id)]
    for count, (conversation, question) in enumerate(await read(_latest_questions, served)):
        if count >= UNPAUSED:
            await asyncio.sleep(PAUSE_SECONDS)
        await contained(_follow(services, platform, conversation, question))


def _latest_questions(
    sql: Sql, served: Sequence[Conversation]
) -> list[tuple[Conversation, Message]]:
    oldest = clock.now() - RECHECKED_AGE
    questions = (
        (conversation, question)
        for conversation in served
        for question in log.questions_since(sql, conversation, oldest, MOST_RECHECKED)
    )
    return heapq.nlargest(MOST_RECHECKED, questions, key=lambda asked: asked[1].time)


async def _follow(
    services: Services, platform: Platform, conversation: Conversation, question: Message
) -> None:
    if not url_of(conversation, question):
        return  # It was asked from a terminal, so the platform never had it.
    forgetting = services.forgetting
    try:
        found = await platform.look_up(place_of(conversation, question.thread), question.id)
    except PlatformError as error:
        logger.debug("A message in %s could not be rechecked. %s", conversation.id, error)
        return
    match found:
        case "message":
            await forgetting.erase(Address(conversation.id), Selection(ids=[question.id]))
        case "place" if question.thread:
            await forgetting.erase_thread(conversation.id, question.thread)
        case "place":
            await forgetting.erase_channel(conversation.id)
        case Post() if found.edited and clock.from_datetime(found.edited) != question.edited:
            await apply_edit(services, found)
