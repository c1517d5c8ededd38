"""Reads the files on a message: text, code, PDFs and images."""

import asyncio
import io
import mimetypes
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from adapters.platform import Platform, PlatformError
from adapters.posts import Attachment
from bot.output.wording import literal
from memory.model import Image
from storage.messages import attached
from storage.messages.attached import Piece

MAX_FILE_BYTES = 20 * 10**6
MAX_FILES = 10
MAX_CHARACTERS = 40_000
"""For all of a message's files together."""
MAX_PDF_PAGES = 100
MAX_PDF_SECONDS = 15
MAX_PDF_MEMORY_BYTES = 512 * 2**20
MAX_IMAGE_PIXELS = 50 * 10**6
IMAGE_SIDE_PIXELS = 1536

_IMAGE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_UNREADABLE_KIND = "is not a kind that I read. Send UTF-8 text, a PDF or an image."
_EXIT_CUT, _EXIT_ENCRYPTED = 3, 4

# Few, and apart from the loop's own, so that a flood of files cannot starve other work.
_DECODERS = ThreadPoolExecutor(2, thread_name_prefix="attachments")


@dataclass(frozen=True, slots=True)
class Attached:
    text: str = ""
    """Each file's name, and under it whatever text was read."""
    images: tuple[Image, ...] = ()
    notes: tuple[str, ...] = ()
    """A line for the user about each file that was not read whole."""


@dataclass(frozen=True, slots=True)
class _Reading:
    text: str = ""
    image: Image | None = None
    cut: bool = False
    problem: str = ""
    """The rest of a sentence that starts with the file's name."""


def names_only(attachments: Sequence[Attachment]) -> str:
    return _in_order([piece_of(attachment) for attachment in attachments])


def _in_order(pieces: Sequence[Piece]) -> str:
    """Images go last, where their description is added."""
    return attached.joined(sorted(pieces, key=lambda piece: piece.is_image))


async def read_attachments(platform: Platform, attachments: Sequence[Attachment]) -> Attached:
    """A file that cannot be read gets a note, never an exception."""
    readings = [await _read(platform, attachment) for attachment in attachments[:MAX_FILES]]
    surplus = _Reading(problem=f"is past my {MAX_FILES} files a message. Send it by itself.")
    readings += [surplus] * len(attachments[MAX_FILES:])
    allowance = _allowance([len(reading.text) for reading in readings])
    pieces, notes = [], []
    for attachment, reading in zip(attachments, readings, strict=True):
        kept = reading.text[:allowance]
        pieces.append(piece_of(attachment, kept))
        name = literal(attachment.name)
        if reading.problem:
            notes.append(f"{name} {reading.problem}")
        elif reading.cut or kept != reading.text:
            notes.append(f"{name} is long: I read its first {len(kept):,} characters.")
    images = tuple(reading.image for reading in readings if reading.image)
    return Attached(_in_order(pieces), images, tuple(notes))


def _allowance(lengths: Sequence[int]) -> int:
    """The most characters kept of one file: short ones stay whole, and the rest share alike."""
    remaining = MAX_CHARACTERS
    for position, length in enumerate(sorted(lengths)):
        share = remaining // (len(lengths) - position)
        if length > share:
            return share
        remaining -= length
    return MAX_CHARACTERS


def piece_of(attachment: Attachment, text: str = "") -> Piece:
    kind = "image" if _is_image(attachment) else "file"
    return Piece.of(f"{kind}: {attachment.name.strip() or 'unnamed'}", text)


def _is_image(attachment: Attachment) -> bool:
    media_type = attachment.media_type
    if media_type in ("", "application/octet-stream"):
        media_type = mimetypes.types_map.get(Path(attachment.name).suffix.lower(), "")
    return media_type.startswith("image/") and not media_type.startswith("image/svg")


async def _read(platform: Platform, attachment: Attachment) -> _Reading:
    # TypeScript shares its extension, and so its media type, with a video format.
    is_typescript = attachment.name.endswith((".ts", ".mts"))
    if attachment.media_type.startswith(("audio/", "video/")) and not is_typescript:
        return _Reading(problem=_UNREADABLE_KIND)
    if attachment.size > MAX_FILE_BYTES:
        return _Reading(problem=f"is over {MAX_FILE_BYTES // 10**6} MB. Send a smaller file.")
    try:
        content = await platform.download(attachment, MAX_FILE_BYTES)
    except PlatformError as error:
        return _Reading(problem=f"could not be downloaded. {error}")
    if _is_image(attachment):
        decode = _read_image
    elif content.startswith(b"%PDF-") or attachment.name.lower().endswith(".pdf"):
        decode = _read_pdf
    else:
        return _read_text(content)
    return await asyncio.get_running_loop().run_in_executor(_DECODERS, decode, content)


def _read_text(content: bytes) -> _Reading:
    # A character is at most four bytes, so this much fills the allowance.
    start = content[: 4 * (MAX_CHARACTERS + 1)]
    if b"\0" in start:
        return _Reading(problem=_UNREADABLE_KIND)
    text = start.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").rstrip()
    return _Reading(text, cut=len(start) < len(content))


def _read_image(content: bytes) -> _Reading:
    """Encoded afresh, so that the model gets a sound, small picture and none of its metadata."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    too_big = _Reading(problem=f"is over {MAX_IMAGE_PIXELS // 10**6} megapixels. Scale it down.")
    try:
        with Pillow.open(io.BytesIO(content), formats=_IMAGE_FORMATS) as original:
            if original.width * original.height > MAX_IMAGE_PIXELS:
                return too_big
            original.thumbnail((IMAGE_SIDE_PIXELS, IMAGE_SIDE_PIXELS))
            upright = ImageOps.exif_transpose(original).convert("RGBA")
    except Pillow.DecompressionBombError:
        return too_big
    except Exception:  # Each of Pillow's decoders fails in its own ways.
        return _Reading(problem="is damaged, or is not a PNG, JPEG, GIF or WebP image.")
    flat = Pillow.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    output = io.BytesIO()
    flat.save(output, "JPEG", quality=90)
    return _Reading(image=Image("image/jpeg", output.getvalue()))


def _read_pdf(content: bytes) -> _Reading:
    """In a process of its own: one page can take pypdf hours, and a thread cannot be stopped."""
    try:
        worker = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=content,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=MAX_PDF_SECONDS,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        output, status = worker.stdout, worker.returncode
    except subprocess.TimeoutExpired as timeout:
        output, status = timeout.stdout or b"", None
    except OSError as error:
        return _Reading(problem=f"could not be read: {error.strerror}.")
    if text := output.decode(errors="replace").strip():
        return _Reading(text, cut=status != 0)
    if status == _EXIT_ENCRYPTED:
        return _Reading(problem="is encrypted. Send a copy without a password.")
    if status in (0, _EXIT_CUT):
        return _Reading(problem="has no text, so it may be a scan. Send its pages as images.")
    return _Reading(problem="is damaged, or too complex for me to read. Paste its text instead.")


def _print_pdf_text() -> int:
    """The worker. It writes a page at a time, so that what it has read outlives a kill."""
    if sys.platform != "win32":
        import resource

        # macOS refuses this, which leaves the time limit.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_AS, (MAX_PDF_MEMORY_BYTES, MAX_PDF_MEMORY_BYTES))

    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    written = 0
    try:
        for number, page in enumerate(PdfReader(io.BytesIO(sys.stdin.buffer.read())).pages):
            if number == MAX_PDF_PAGES or written > MAX_CHARACTERS:
                return _EXIT_CUT
            text = page.extract_text().strip()[: MAX_CHARACTERS + 1]
            sys.stdout.buffer.write(f"{text}\n\n".encode(errors="replace"))
            sys.stdout.buffer.flush()
            written += len(text)
    except (FileNotDecryptedError, DependencyError):
        return _EXIT_ENCRYPTED
    return 0


if __name__ == "__main__":
    sys.exit(_print_pdf_text())
