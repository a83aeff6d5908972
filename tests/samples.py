"""Small files of each format, made on the spot."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def saved(save, *arguments, **options):
    save(buffer := BytesIO(), *arguments, **options)
    return buffer.getvalue()


def image(kind="PNG", size=(40, 30), mode="RGB", color="teal", **options):
    return saved(Image.new(mode, size, color).save, kind, **options)


def pdf(*pages, password=None):
    writer = PdfWriter()
    font = _entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page = writer.add_blank_page(300, 300)
        page.update(_entries(Resources=_entries(Font=_entries(F=font))))
        stream = DecodedStreamObject()
        stream.set_data(f"BT /F 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    return saved(writer.write)


def zipped(name, megabytes):
    archive = ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open(name, "w") as member:
        for _ in range(megabytes):
            member.write(bytes(2**20))
    return buffer.getvalue()


def _entries(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})
