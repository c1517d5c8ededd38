"""What is fetched from the platform for a question: its files, and what it responds to."""

import logging
from collections.abc import Sequence

from adapters.platform import Platform, PlatformError
from adapters.posts import Post
from bot.ingest.attachments import read_attachments
from bot.ingest.conversion import attached_of, new_message_of, storable
from bot.ingest.message_files import read_files
from bot.limits.meter import MeteredModel
from bot.runtime.services import Services
from memory.model import Image, ModelError, Turn
from storage.messages.appending import NewMessage
from storage.messages.attached import with_file_text

logger = logging.getLogger(__name__)

DESCRIPTION_TOKENS = 300
DESCRIBE = (
    "Describe each image in two or three sentences, so that it can be found again by words. "
    "Include any text and numbers that it shows."
)


async def read_surroundings(
    platform: Platform, question: Post, services: Services | None = None
) -> list[NewMessage]:
    """An answer without them is better than none, so a failure gives nothing."""
    try:
        posts = await platform.surroundings(question)
    except PlatformError as error:
        logger.warning("Could not read a question's thread. %s", error)
        return []
    new_messages = []
    for post in posts:
        new = new_message_of(post)
        if post.attachments and post.id in (question.reply_to, question.place.thread):
            if services:
                new = new._replace(attached=(await read_files(services, platform, post)).text)
            else:
                new = new._replace(attached=await read_documents(platform, post))
        new_messages.append(new)
    return new_messages


async def read_documents(platform: Platform, post: Post) -> str:
    """The text of a message's files, where no model is going to look at its images."""
    files = await read_attachments(platform, post.attachments)
    return with_file_text(attached_of(post), storable(files.text))


async def describe(model: MeteredModel, images: Sequence[Image]) -> str:
    """Words for what the images show, or none if the model cannot give them."""
    try:
        seen = await model.complete([Turn("user", DESCRIBE, tuple(images))], DESCRIPTION_TOKENS)
    except ModelError as error:
        logger.info("An image was not described. %s", error)
        return ""
    return storable(seen.strip())
