import io
import mimetypes

import pytest
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from adapters.platform import PlatformError
from adapters.posts import Attachment
from bot.ingest import attachments
from bot.ingest.attachments import MAX_CHARACTERS, MAX_FILES, names_only, read_attachments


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
            "notes.txt": b"\xef\xbb\xbfcaf\xc3\xa9\r\n\xff",
            "Makefile": b"all:\n",
            "logo.svg": b"<svg/>",
            "plan.pdf": pdf(says("Launch in May"), says("Budget 12")),
        }
    )
    assert attached.text == (
        "[file: notes.txt]\ncafé\n\ufffd\n[file: Makefile]\nall:\n[file: logo.svg]\n<svg/>\n"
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
    ],
    ids=["binary", "encrypted", "scanned", "broken pdf", "cut image", "other image", "huge image"],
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
    attached = await read({"a.pdf": pdf(*[says("leaf")] * (attachments.MAX_PDF_PAGES + 1))})
    assert attached.text.count("leaf") == attachments.MAX_PDF_PAGES
    assert "is long" in attached.notes[0]


async def test_a_pdf_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(attachments, "MAX_PDF_SECONDS", 0.5)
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
