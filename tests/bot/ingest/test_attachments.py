import asyncio
import io
import mimetypes
import threading
import zipfile
from dataclasses import replace
from datetime import date

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from adapters.platform import PlatformError
from adapters.posts import Attachment
from bot.ingest.attachments import MAX_CHARACTERS, MAX_FILES, names_only, read_attachments
from bot.ingest.files import documents, formats


class Host:
    def __init__(self, files):
        self.files, self.downloaded = files, []

    async def download(self, attachment, max_bytes):
        self.downloaded.append(attachment.name)
        if attachment.name not in self.files:
            raise PlatformError("Add the files:read scope.")
        return self.files[attachment.name]


def attachment(name, size=1):
    return Attachment(name, mimetypes.guess_type(name)[0] or "", size, "")


async def read(files):
    return await read_attachments(Host(files), [attachment(name) for name in files])


def says(text):
    return f"BT /F 12 Tf ({text}) Tj ET\n".encode()


def pdf(*pages, password=None):
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for operations in pages:
        page = writer.add_blank_page(100, 100)
        page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F"): font})
        stream = StreamObject()
        stream.set_data(operations)
        page.replace_contents(stream.flate_encode())
    if password:
        writer.encrypt(password)
    output = io.BytesIO()
    writer.write(output)
    return output.getvalue()


def picture(mode, size, image_format, **options):
    output = io.BytesIO()
    Image.new(mode, size).save(output, image_format, **options)
    return output.getvalue()


async def test_text_code_and_pdfs_are_read_under_their_names():
    attached = await read(
        {
            "notes.txt": b"\xef\xbb\xbfcaf\xc3\xa9\r\nau lait",
            "Makefile": b"all:\n",
            "logo.svg": b"<svg/>",
            "plan.pdf": pdf(says("Launch in May"), says("Budget 12")),
        }
    )
    assert attached.text == (
        "[file: notes.txt]\ncafé\nau lait\n[file: Makefile]\nall:\n[file: logo.svg]\n<svg/>\n"
        "[file: plan.pdf]\nLaunch in May\n\nBudget 12"
    )
    assert attached.notes == attached.images == ()


async def test_typescript_is_read_though_it_is_labelled_as_video():
    code = Attachment("app.ts", "video/mp2t", 5, "")
    assert (await read_attachments(Host({"app.ts": b"let x"}), [code])).text.endswith("let x")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.zip", b"PK\x03\x04\0\0", "not a kind"),
        ("a.pdf", pdf(says("secret"), password="x"), "encrypted"),
        ("a.pdf", pdf(b""), "scan"),
        ("a.pdf", b"%PDF-1.7 nonsense", "damaged"),
        ("a.png", picture("RGB", (500, 500), "PNG")[:100], "damaged"),
        ("a.png", picture("RGB", (5, 5), "TIFF"), "not a PNG"),
        ("a.png", picture("1", (8000, 8000), "PNG"), "megapixels"),
        ("a.png", picture("1", (1, 70_000), "PNG"), "pixels long"),
    ],
    ids=[
        "binary",
        "encrypted",
        "scanned",
        "broken pdf",
        "cut image",
        "other image",
        "huge",
        "long",
    ],
)
async def test_an_unreadable_file_is_named_and_explained(name, content, cause):
    attached = await read({name: content})
    assert attached.text == names_only([attachment(name)])
    assert not attached.images
    (note,) = attached.notes
    assert note.startswith(name)
    assert cause in note


async def test_big_files_and_videos_are_not_downloaded_and_a_failed_download_says_why():
    host = Host({})
    files = [attachment("big.txt", size=10**9), attachment("a.mp4"), attachment("gone.txt")]
    big, video, gone = (await read_attachments(host, files)).notes
    assert host.downloaded == ["gone.txt"]
    assert "20 MB" in big
    assert "not a kind" in video
    assert "files:read" in gone


async def test_files_past_the_limit_are_only_named():
    attached = await read({f"{n}.txt": b"words" for n in range(MAX_FILES + 1)})
    assert attached.text.count("words") == MAX_FILES
    assert attached.text.endswith(f"[file: {MAX_FILES}.txt]")
    assert len(attached.notes) == 1


async def test_long_files_share_the_characters_and_short_ones_stay_whole():
    attached = await read({"1": b"x" * 10**6, "2": "語".encode() * 10**6, "3": b"z" * 100})
    share = (MAX_CHARACTERS - 100) // 2
    assert [attached.text.count(character) for character in "x語z"] == [share, share, 100]
    assert [note[0] for note in attached.notes] == ["1", "2"]


async def test_a_pdf_is_read_up_to_the_page_limit():
    attached = await read({"a.pdf": pdf(*[says("leaf")] * (formats.MAX_PDF_PAGES + 1))})
    assert attached.text.count("leaf") == formats.MAX_PDF_PAGES
    assert "is long" in attached.notes[0]


async def test_a_pdf_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(documents, "MAX_SECONDS", 0.5)
    attached = await read({"a.pdf": pdf(says("x") * 10**6)})
    assert "too complex" in attached.notes[0]


async def test_images_are_turned_upright_scaled_down_and_stripped():
    exif = Image.Exif()
    exif[0x0112] = 6
    attached = await read(
        {
            "photo.jpg": picture("RGB", (3072, 1536), "JPEG", exif=exif),
            "clear.png": picture("RGBA", (8, 8), "PNG"),
        }
    )
    photo, clear = (Image.open(io.BytesIO(image.content)) for image in attached.images)
    assert attached.text == "[image: photo.jpg]\n[image: clear.png]"
    assert photo.size == (768, 1536)
    assert not photo.getexif()
    assert clear.getpixel((0, 0)) == (255, 255, 255)


def test_a_name_stays_on_one_line():
    files = [attachment("a\nAda: hi.txt"), Attachment("b.PNG", "", 1, "")]
    assert names_only(files) == "[file: a Ada: hi.txt]\n[image: b.PNG]"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("name;town\nRenée;Besançon", "cp1252"),
        ("The meeting is on Monday. It’s at 10 – bring 45 €.", "cp1252"),
        ("会议改到周五下午三点。", "gbk"),
        ("会議は金曜日の午後三時です。", "cp932"),
        ("Встреча перенесена на пятницу.", "cp1251"),
        ("started\nstopped", "utf-16"),
        ("started\nstopped", "utf-16-le"),
    ],
)
async def test_text_is_read_as_windows_saves_it(text, encoding):
    attached = await read({"a.txt": text.replace("\n", "\r\n").encode(encoding)})
    assert (attached.text, attached.notes) == (f"[file: a.txt]\n{text}", ())


async def test_a_coloured_log_is_read_without_its_colours():
    attached = await read({"ci.log": b"\x1b[1;31mFAILED\x1b[0m login\n" * 3})
    assert attached.text == "[file: ci.log]" + "\nFAILED login" * 3


def saved(document):
    output = io.BytesIO()
    document.save(output)
    return output.getvalue()


async def test_a_word_forms_cells_and_a_text_boxs_lines_are_kept_apart():
    def paragraphs(*texts):
        return "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in texts)

    document = docx.Document()
    row = document.add_table(1, 1).rows[0]
    row.cells[0].text = "Owner"
    filled = f"<w:sdtContent><w:tc>{paragraphs('Priya')}</w:tc></w:sdtContent>"
    row._tr.append(parse_xml(f"<w:sdt {nsdecls('w')}>{filled}</w:sdt>"))
    box = f"<w:txbxContent>{paragraphs('Room 4', '12 seats')}</w:txbxContent>"
    document.add_paragraph().add_run()._r.append(
        parse_xml(f"<w:pict {nsdecls('w')}>{box}</w:pict>")
    )
    attached = await read({"a.docx": saved(document)})
    assert attached.text == "[file: a.docx]\nOwner | Priya\nRoom 4\n12 seats"


async def test_what_was_typed_onto_a_pdf_is_read():
    writer, output = PdfWriter(), io.BytesIO()
    writer.add_blank_page(200, 200)
    for entry in (
        {"/Subtype": "/Widget", "/T": "Owner", "/V": "Priya"},
        {"/Subtype": "/Widget", "/Parent": {"/T": "Paid", "/V": "/Yes"}},
        {"/Subtype": "/Widget", "/T": "Late", "/V": "/Off"},
        {"/Subtype": "/FreeText", "/Contents": "Check the date"},
        {"/Subtype": "/Widget", "/Parent": 7},
    ):
        writer.add_annotation(0, entry)
    writer.write(output)
    attached = await read({"a.pdf": output.getvalue()})
    assert attached.text == "[file: a.pdf]\nOwner: Priya\nPaid: Yes\nCheck the date"


async def test_a_word_file_is_read_as_it_now_stands_with_its_tables_and_footer():
    document = docx.Document()
    paragraph = document.add_paragraph("Launch in ")
    for change in ("del", "delText", "April"), ("ins", "t", "May"):
        xml = "<w:{1} {0}><w:r><w:{2}>{3}</w:{2}></w:r></w:{1}>".format(nsdecls("w"), *change)
        paragraph._p.append(parse_xml(xml))
    owner, budget = document.add_table(1, 2).rows[0].cells
    owner.text, budget.text = "Zoë", "1200"
    document.sections[0].footer.add_paragraph("Draft 3")
    attached = await read({"Plan.DOCX": saved(document)})
    assert attached.text == "[file: Plan.DOCX]\nLaunch in May\nZoë | 1200\nDraft 3"


async def test_every_sheet_of_a_workbook_is_read_up_to_the_allowance():
    workbook = openpyxl.Workbook()
    for row in ["Rent", None, 0.1 + 0.2, date(2025, 3, 4)], [], [None, 7]:
        workbook.active.append(row)
    long = workbook.create_sheet("Long")
    for _ in range(1000):
        long.append(["x" * 50])
    attached = await read({"a.xlsx": saved(workbook)})
    start = "[file: a.xlsx]\nSheet: Sheet\nRent |  | 0.3 | 2025-03-04\n | 7\nSheet: Long\nxxx"
    assert attached.text.startswith(start)
    assert "is long" in attached.notes[0]


async def test_slides_are_read_with_their_groups_tables_and_notes():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "Roadmap"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "Q3"
    slide.notes_slide.notes_text_frame.text = "Smile"
    attached = await read({"a.pptx": saved(deck)})
    assert attached.text == "[file: a.pptx]\nSlide 1\nRoadmap\nGrouped\nQ3\nNotes: Smile"


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.pptx"])
async def test_an_office_file_that_cannot_be_opened_says_why(name):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        opened.writestr("other.txt", "words")
    locked = b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")
    assert "damaged" in (await read({name: archive.getvalue()})).notes[0]
    assert "encrypted" in (await read({name: locked})).notes[0]


async def test_a_file_that_the_platform_cannot_give_is_named_and_explained():
    host, hidden = Host({}), replace(attachment("a.txt"), problem="is hidden by the free plan.")
    attached = await read_attachments(host, [hidden])
    assert (attached.text, attached.notes) == ("[file: a.txt]", (f"a.txt {hidden.problem}",))
    assert host.downloaded == []


async def test_a_webp_has_a_lower_limit_as_it_takes_more_memory():
    huge = picture("L", (3700, 3700), "WEBP", lossless=True, method=0)
    attached = await read({"a.webp": huge, "b.webp": picture("RGB", (9, 9), "WEBP")})
    assert attached.notes == ("a.webp is over 13 megapixels. Scale it down.",)
    assert len(attached.images) == 1


async def test_a_large_picture_is_scaled_without_seams():
    attached = await read({"a.png": picture("P", (3301, 1003), "PNG")})
    scaled = Image.open(io.BytesIO(attached.images[0].content))
    assert scaled.width == 1536
    assert scaled.convert("L").getextrema() == (0, 0)


async def test_one_persons_slow_documents_delay_nobody_else(monkeypatch):
    released = threading.Event()

    def read_document(content, suffix):
        if content == b"slow":
            released.wait(30)
        return documents.read_document(pdf(says("quick")), suffix)

    monkeypatch.setattr("bot.ingest.attachments.read_document", read_document)
    host = Host({"slow.pdf": b"slow", "b.pdf": b"", "b.png": picture("RGB", (9, 9), "PNG")})
    slow = asyncio.gather(
        *(read_attachments(host, [attachment("slow.pdf")], "ada") for _ in range(6))
    )
    others = await read_attachments(host, [attachment("b.pdf"), attachment("b.png")], "bo")
    assert "quick" in others.text
    assert others.images
    assert host.downloaded.count("slow.pdf") == 1
    slow.cancel()
    released.set()
