"""The text of each kind of document, in reading order. A table has a line for each row."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, time
from io import BytesIO
from itertools import groupby
from typing import Any

MAX_PDF_PAGES = 100

_WORD_PARTS = ("header", "footer", "footnotes", "endnotes", "comments")
# Word keeps a second copy of each text box, and of text that was moved while tracking changes.
_WORD_RUNS = ".//w:r[not(ancestor::w:moveFrom or ancestor::*[local-name() = 'Fallback'])]"
# A form wraps each cell that is to be filled in.
_WORD_CELLS = "w:tc | w:sdt/w:sdtContent/w:tc"
_ENCRYPTED_OFFICE = "EncryptedPackage".encode("utf-16-le")


class Encrypted(Exception):
    pass


class TooLong(Exception):
    pass


def _pdf(file: BytesIO) -> Iterator[str]:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    try:
        for number, page in enumerate(PdfReader(file).pages):
            if number == MAX_PDF_PAGES:
                raise TooLong
            yield "\n".join([page.extract_text().strip(), *dict.fromkeys(_pdf_entries(page)), ""])
    except (FileNotDecryptedError, DependencyError) as error:
        raise Encrypted from error


def _pdf_entries(page: Any) -> Iterator[str]:
    """What was typed into a form or a comment lies over the page, and is no part of its text."""
    # A damaged entry must not cost the pages after it.
    with suppress(Exception):
        for entry in (each.get_object() for each in page.annotations or ()):
            if isinstance(value := entry.get_inherited("/V"), str) and value not in ("", "/Off"):
                yield f"{entry.get_inherited('/T', 'Field')}: {value.removeprefix('/')}"
            elif entry.get("/Subtype") != "/Link" and "/Contents" in entry:
                yield str(entry["/Contents"])


def _word(file: BytesIO) -> Iterator[str]:
    from docx import Document
    from docx.oxml import parse_xml

    document = Document(_unencrypted(file))
    yield from _word_lines(document.element)
    for relation in document.part.rels.values():
        if relation.reltype.endswith(_WORD_PARTS):
            yield from _word_lines(parse_xml(relation.target_part.blob))


def _word_lines(element: Any) -> Iterator[str]:
    """From the XML, as the library's paragraphs omit tracked insertions, forms and text boxes."""
    for child in element:
        match str(child.tag).rpartition("}")[2]:
            case "p":
                # A text box has paragraphs of its own, inside the one that it is anchored to.
                for _, runs in groupby(child.xpath(_WORD_RUNS), _paragraph_of):
                    if line := "".join(run.text for run in runs).strip():
                        yield line
            case "tr":
                yield from _row(" ".join(_word_lines(cell)) for cell in child.xpath(_WORD_CELLS))
            case _:
                yield from _word_lines(child)


def _paragraph_of(run: Any) -> Any:
    return next(run.iterancestors("{*}p"))


def _excel(file: BytesIO) -> Iterator[str]:
    from openpyxl import load_workbook

    workbook: Any = load_workbook(_unencrypted(file), read_only=True, data_only=True)
    for sheet in workbook.worksheets:
        yield f"Sheet: {sheet.title}"
        # Many programs record a sheet's size wrongly, which would hide its rows.
        sheet.reset_dimensions()
        for values in sheet.iter_rows(values_only=True):
            yield from _row(map(_cell_text, values))


def _cell_text(value: object) -> str:
    match value:
        case None:
            return ""
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return str(value.date())
    return str(value)


def _powerpoint(file: BytesIO) -> Iterator[str]:
    from pptx import Presentation

    for number, slide in enumerate(Presentation(_unencrypted(file)).slides, 1):
        lines = list(_shape_lines(slide.shapes))
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes and notes.text.strip():
            lines.append(f"Notes: {notes.text}")
        if lines:
            yield "\n".join([f"Slide {number}", *lines])


def _shape_lines(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if shape.has_text_frame and shape.text.strip():
            yield shape.text
        elif getattr(shape, "has_table", False):
            for row in shape.table.rows:
                yield from _row(cell.text for cell in row.cells)
        else:
            yield from _shape_lines(getattr(shape, "shapes", ()))


def _row(cells: Iterable[str]) -> Iterator[str]:
    if line := " | ".join(" ".join(cell.split()) for cell in cells).rstrip(" |"):
        yield line


def _unencrypted(file: BytesIO) -> BytesIO:
    """With a password, Office saves no ZIP archive, but a container with a stream of this name."""
    content = file.getvalue()
    if not content.startswith(b"PK") and _ENCRYPTED_OFFICE in content:
        raise Encrypted
    return file


READERS: dict[str, Callable[[BytesIO], Iterator[str]]] = {
    ".pdf": _pdf,
    ".docx": _word,
    ".xlsx": _excel,
    ".xlsm": _excel,
    ".pptx": _powerpoint,
}
