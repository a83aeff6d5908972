"""What is read from each format, and what is refused."""

from base64 import b64decode
from datetime import date, datetime
from io import BytesIO

import docx
import openpyxl
import pytest
from django.db import connection
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image

from nodes import operations
from nodes.errors import Refusal, TooLarge
from nodes.files import downloads, pictures, uploads
from nodes.files.readers import base
from nodes.models import Blob, MeshNode
from nodes.search import words
from tests import samples

COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


@pytest.fixture
def upload(alice):
    def put(name, data, **options):
        node, _ = uploads.put(alice, f"alice/{name}", BytesIO(data), **options)
        assert downloads.original(node) == data
        return node

    return put


def picture_of(node):
    media_type, encoded = pictures.for_model(node)
    picture = Image.open(BytesIO(b64decode(encoded)))
    assert picture.get_format_mimetype() == media_type
    return picture


@pytest.mark.parametrize(
    "text, encoding",
    [
        ("item,price\ncrème,3€\n", "utf-16"),
        ("item,price\ncrème,3€\n", "utf-8-sig"),
        ("✅❌🎉🎉 ok", "utf-8"),
        ("", "utf-8"),
    ],
)
def test_unicode_is_read_as_it_is(upload, text, encoding):
    node = upload("a.csv", text.encode(encoding))

    assert operations.as_text(node) == text
    assert pictures.for_model(node) is None


@pytest.mark.parametrize(
    "text, encoding", [("item,price\ncrème,3€\n", "cp1252"), ("城市,人口\n北京,2100\n", "gbk")]
)
def test_a_guessed_encoding_is_said_to_be_uncertain_until_it_is_named(upload, text, encoding):
    warning, _, read = operations.as_text(upload("a.csv", text.encode(encoding))).partition("\n")
    assert "encoding of this file is uncertain" in warning
    assert read == text

    assert operations.as_text(upload("a.csv", text.encode(encoding), encoding=encoding)) == text
    for wrong, cause in (("utf-8", "not in that encoding"), ("zip", "no encoding")):
        with pytest.raises(Refusal, match=cause):
            upload("a.csv", text.encode(encoding), encoding=wrong)


def test_markdown_becomes_a_document_if_that_keeps_its_bytes(upload):
    assert upload("a.md", "# Café\r\n".encode()).node_type == "Markdown"
    assert upload("b.md", "# Café".encode("utf-16")).node_type == "File"


def test_a_pdf_is_read_by_page_and_says_which_have_no_text(upload):
    mixed = operations.as_text(upload("a.pdf", samples.pdf("Walnut", "", password="")))
    scanned = operations.as_text(upload("no suffix", samples.pdf("")))

    assert mixed.startswith("[Some pages of this PDF have no text layer")
    assert mixed.endswith("[Page 1]\nWalnut\n\n[Page 2 has no text]\n\n")
    assert scanned.startswith("[This PDF has no text layer")


def test_word_is_read_in_order_with_tables_margins_and_tracked_changes(upload):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.sections[0].footer.paragraphs[0].text = "Confidential"
    document.add_heading("Plan", 2)
    for row, texts in zip(document.add_table(2, 2).rows, ["ab", "cd"], strict=True):
        row.cells[0].text, row.cells[1].text = texts
    changed = document.add_paragraph("Due in ", "List Bullet")._p
    for change, tag, text in (("del", "delText", "May"), ("ins", "t", "June")):
        run = f"<w:r><w:{tag}>{text}</w:{tag}></w:r>"
        changed.append(parse_xml(f"<w:{change} {nsdecls('w')}>{run}</w:{change}>"))
    document.add_picture(BytesIO(samples.image()))

    assert operations.as_text(upload("a.docx", samples.saved(document.save))).split("\n\n") == [
        *("[Header]\nDraft", "## Plan", "| a | b |\n| c | d |", "- Due in June", "[Picture]"),
        *("[Footer]\nConfidential", ""),
    ]


def test_excel_is_read_sheet_by_sheet(upload):
    book = openpyxl.Workbook()
    book.active.append(["Pear, ripe", 0.1 + 0.2, date(2024, 2, 1), datetime(2024, 2, 1, 9, 30)])
    book.active.append([None, "=B1*2", 0.15, 1067, True])
    book.active["C2"].number_format, book.active["D2"].number_format = "0%", "00000"
    book.create_sheet("城市")["B900"] = "北京"

    assert operations.as_text(upload("a.xlsx", samples.saved(book.save))).splitlines() == [
        "[Sheet Sheet]",
        '"Pear, ripe",0.3,2024-02-01,2024-02-01 09:30:00',
        ",=B1*2,15%,01067,TRUE",
        *("", "[Sheet 城市]", ",北京", ""),
    ]


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_a_photo_reaches_models_upright_and_smaller(upload, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    node = upload(f"a.{kind}", samples.image(kind, (2000, 1000), exif=exif))

    assert "1000 × 2000 pixels" in operations.as_text(node)
    assert picture_of(node).size == (784, 1568)
    assert not picture_of(node).getexif()


@pytest.mark.parametrize(
    "kind, mode, color, seen",
    [
        ("WEBP", "RGBA", (0, 0, 0, 0), (0, 0, 0, 0)),
        ("PNG", "I;16", 128 * 257, (128, 128, 128)),
        ("JPEG", "CMYK", (0, 0, 0, 255), (0, 0, 0)),
    ],
)
def test_any_image_becomes_one_that_models_accept(upload, kind, mode, color, seen):
    picture = picture_of(upload("image", samples.image(kind, mode=mode, color=color)))

    assert picture.format in ("PNG", "JPEG")
    assert picture.getpixel((0, 0)) == seen


def test_what_is_left_unread_is_said_first(upload):
    moving = samples.image("GIF", save_all=True, append_images=[Image.new("RGB", (40, 30))])
    long = operations.as_text(upload("a.log", b"-" * (base.MAX_CHARACTERS + 1)))

    assert operations.as_text(upload("a.gif", moving)).startswith("[Only the first frame")
    assert long.startswith(f"[Only the first {base.MAX_CHARACTERS:,} characters")


@pytest.mark.parametrize(
    "name, make, cause",
    [
        ("failed export.xlsx", bytes, "empty"),
        ("cut.pdf", lambda: samples.pdf("a")[:200], "corrupt"),
        ("cut.png", lambda: samples.image()[:60], "corrupt"),
        ("cut.docx", lambda: samples.saved(docx.Document().save)[:9000], "corrupt"),
        ("text.xlsx", lambda: b"a,b", "corrupt"),
        ("locked.pdf", lambda: samples.pdf("a", password="secret"), "encrypted"),
        ("locked.docx", lambda: COMPOUND + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("old.xls", lambda: COMPOUND, "old Office format"),
        ("program", lambda: bytes(range(256)) * 9, "unsupported"),
        ("zeros.txt", lambda: bytes(900), "unsupported"),
        ("all.zip", lambda: samples.zipped("a.txt", 1), "unsupported"),
        ("huge.docx", lambda: samples.zipped("word/document.xml", 501), "500 MB"),
        ("huge.png", lambda: samples.image("PNG", (11_000, 11_000), "1", 0), "120 megapixels"),
        ("huge.txt", lambda: bytes(uploads.MAX_BYTES + 1), "50 MB"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(upload, name, make, cause):
    with pytest.raises(Refusal, match=f"{name}.*{cause}"):
        upload(name, make())

    assert not Blob.objects.exists()
    assert not MeshNode.objects.filter(path=f"alice/{name}").exists()


def test_a_reader_that_takes_too_long_is_ended(upload, monkeypatch):
    monkeypatch.setattr(base, "MAX_SECONDS", 0)

    with pytest.raises(TooLarge, match="too complex"):
        upload("a.pdf", samples.pdf("a"))


def test_utf8_that_was_cut_in_a_character_stays_utf8(upload):
    text = "Привет, это длинный журнал"

    warning, _, read = operations.as_text(upload("a.log", text.encode()[:-1])).partition("\n")

    assert "uncertain" in warning
    assert read == text[:-1] + "\ufffd"


def test_word_keeps_the_formatting_that_changes_the_meaning(upload):
    document = docx.Document()
    paragraph = document.add_paragraph("10")
    paragraph.add_run("6").font.superscript = True
    paragraph.add_run("old").font.strike = True
    paragraph.add_run(" new ").font.strike = False
    one, two = (f"<m:r><m:t>{digit}</m:t></m:r>" for digit in "12")
    half = f"<m:d><m:e><m:f><m:num>{one}</m:num><m:den>{two}</m:den></m:f></m:e></m:d>"
    paragraph._p.append(parse_xml(f"<m:oMath {nsdecls('m')}>{half}</m:oMath>"))
    paragraph._p.append(parse_xml(f"<w:r {nsdecls('w')}><w:sym w:char='F06D'/></w:r>"))

    read = operations.as_text(upload("a.docx", samples.saved(document.save)))

    assert read == "10^(6)~~old~~ new ((1)/(2))[Symbol]\n\n"


def test_a_percent_sign_that_is_only_a_label_does_not_multiply(upload):
    book = openpyxl.Workbook()
    book.active["A1"] = 15
    book.active["A1"].number_format = r"0\%"

    assert upload("a.xlsx", samples.saved(book.save)).content["text"].splitlines()[1] == "15"


def test_a_files_words_are_split_before_the_write_begins(upload, monkeypatch):
    spaced, in_transaction = words.spaced, {}

    def noting(text):
        in_transaction[text] = connection.in_atomic_block
        return spaced(text)

    monkeypatch.setattr(words, "spaced", noting)
    upload("a.txt", b"Walnut")

    assert in_transaction == {"Walnut": False, "a.txt": True}
