"""What is fetched from the platform for a question: its files, and what it responds to."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from adapters.platform import Platform, PlatformError
from adapters.posts import Post
from bot.ingest.conversion import new_message_of, storable
from bot.ingest.message_files import read_files
from bot.limits.meter import MeteredModel
from bot.runtime.services import Services
from memory.model import Image, ModelError, Turn
from storage.messages.appending import NewMessage
from storage.messages.attached import with_title

logger = logging.getLogger(__name__)

DESCRIPTION_TOKENS = 300
DESCRIBE = (
    "Describe each image in two or three sentences, so that it can be found again by words. "
    "Include any text and numbers that it shows."
)


class Nearby(NamedTuple):
    messages: list[NewMessage]
    notes: list[str]
    """A line for the user about each of their files that was not read whole."""


async def read_nearby(services: Services, platform: Platform, question: Post) -> Nearby:
    """An answer without them is better than none, so a failure gives nothing."""
    try:
        posts = await platform.surroundings(question)
    except PlatformError as error:
        logger.warning("Could not read a question's thread. %s", error)
        return Nearby([], [])
    # The notes about a thread's root are given with the first answer there, and not with each.
    is_first_answer = all(post.author.kind != "bot" for post in posts)
    new_messages: list[NewMessage] = []
    notes: list[str] = []
    for post in posts:
        new = new_message_of(post)
        if post.attachments and post.id in (question.reply_to, question.place.thread):
            files = await read_files(
                services, platform, post, asker_id=question.author.id, images=False
            )
            new = new._replace(attached=files.text)
            if not post.addressed and (is_first_answer or post.id == question.reply_to):
                notes += files.notes
        if titles := [part.text for part in post.parts if part.kind == "title"]:
            # A post that version 0.1 stored has no title, and its stored copy is what is shown.
            add_title = partial(with_title, title=storable(titles[0]))
            await services.forgetting.attach(post.place.conversation, post.id, add_title)
        new_messages.append(new)
    return Nearby(new_messages, notes)


async def describe(model: MeteredModel, images: Sequence[Image]) -> str:
    """Words for what the images show, or none if the model cannot give them."""
    try:
        seen = await model.complete([Turn("user", DESCRIBE, tuple(images))], DESCRIPTION_TOKENS)
    except ModelError as error:
        logger.info("An image was not described. %s", error)
        return ""
    return storable(seen.strip())
