"""Downloads and reads the files on a message, with a note for each that is not read whole."""

import asyncio
import mimetypes
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from adapters.platform import Platform, PlatformError
from adapters.posts import Attachment
from bot.ingest.files import formats
from bot.ingest.files.documents import read_document
from bot.ingest.files.images import read_image
from bot.ingest.files.reading import MAX_CHARACTERS, UNREADABLE_KIND, Reading
from bot.ingest.files.text import read_text
from bot.output.wording import literal
from bot.runtime.queues import Queues
from memory.model import Image
from memory.shares import fair_share
from storage.messages import attached
from storage.messages.attached import Piece

MAX_FILE_BYTES = 20 * 10**6
MAX_FILES = 10
_UNSEEN = Reading(problem="is an image in another message. Attach it to your question.")

# These are apart from the loop's own threads, so that a flood of files cannot starve other work,
# and apart from each other, so that a quick file never waits for a slow kind.
_DOCUMENTS = ThreadPoolExecutor(3, thread_name_prefix="documents")
_IMAGES = ThreadPoolExecutor(2, thread_name_prefix="images")
_TEXTS = ThreadPoolExecutor(1, thread_name_prefix="texts")
# One file is read for each person at a time, so nobody can take all of those threads.
_TURNS = Queues()


@dataclass(frozen=True, slots=True)
class Attached:
    text: str = ""
    """Each file's name, and under it whatever text was read."""
    images: tuple[Image, ...] = ()
    notes: tuple[str, ...] = ()
    """A line for the user about each file that was not read whole."""


def names_only(attachments: Sequence[Attachment]) -> str:
    return _in_order([piece_of(attachment) for attachment in attachments])


def _in_order(pieces: Sequence[Piece]) -> str:
    """Images go last, where their description is added."""
    return attached.joined(sorted(pieces, key=lambda piece: piece.is_image))


async def read_attachments(
    platform: Platform,
    attachments: Sequence[Attachment],
    person_id: str = "",
    *,
    images: bool = True,
) -> Attached:
    """Read them in that person's turn. A file that cannot be read gets a note, not an exception."""
    readings = [
        await _read(platform, file, person_id) if images or not _is_image(file) else _UNSEEN
        for file in attachments[:MAX_FILES]
    ]
    surplus = Reading(problem=f"is past my {MAX_FILES} files a message. Send it by itself.")
    readings += [surplus] * len(attachments[MAX_FILES:])
    allowance = fair_share([len(reading.text) for reading in readings], MAX_CHARACTERS)
    pieces, notes = [], []
    for attachment, reading in zip(attachments, readings, strict=True):
        kept = reading.text[:allowance]
        pieces.append(piece_of(attachment, kept))
        name = literal(attachment.name)
        if reading.problem:
            notes.append(f"{name} {reading.problem}")
        elif reading.cut or kept != reading.text:
            notes.append(f"{name} is long: I read its first {len(kept):,} characters.")
    pictures = tuple(Image("image/jpeg", reading.jpeg) for reading in readings if reading.jpeg)
    return Attached(_in_order(pieces), pictures, tuple(notes))


def piece_of(attachment: Attachment, text: str = "") -> Piece:
    kind = "image" if _is_image(attachment) else "file"
    return Piece.of(f"{kind}: {attachment.name.strip() or 'unnamed'}", text)


def _is_image(attachment: Attachment) -> bool:
    media_type = attachment.media_type
    if media_type in ("", "application/octet-stream"):
        media_type = mimetypes.types_map.get(Path(attachment.name).suffix.lower(), "")
    return media_type.startswith("image/") and not media_type.startswith("image/svg")


async def _read(platform: Platform, attachment: Attachment, person_id: str) -> Reading:
    if attachment.problem:
        return Reading(problem=attachment.problem)
    # TypeScript shares its extension, and so its media type, with a video format.
    is_typescript = attachment.name.endswith((".ts", ".mts"))
    if attachment.media_type.startswith(("audio/", "video/")) and not is_typescript:
        return UNREADABLE_KIND
    if attachment.size > MAX_FILE_BYTES:
        return Reading(problem=f"is over {MAX_FILE_BYTES // 10**6} MB. Send a smaller file.")
    with _TURNS.joined(person_id) as turn:
        async with turn:
            try:
                content = await platform.download(attachment, MAX_FILE_BYTES)
            except PlatformError as error:
                return Reading(problem=f"could not be downloaded. {error}")
            return await _decode(attachment, content)


async def _decode(attachment: Attachment, content: bytes) -> Reading:
    run = asyncio.get_running_loop().run_in_executor
    if _is_image(attachment):
        return await run(_IMAGES, read_image, content)
    suffix = ".pdf" if content.startswith(b"%PDF-") else Path(attachment.name).suffix.lower()
    if suffix in formats.READERS:
        return await run(_DOCUMENTS, read_document, content, suffix)
    return await run(_TEXTS, read_text, content)
