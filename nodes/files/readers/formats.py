"""Which reader a file gets. Its first bytes decide, and failing that its name."""

import re
from io import BytesIO
from zipfile import ZipFile

from nodes.files.readers.base import MAX_UNPACKED, Reading, Unreadable

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".bmp", ".tif", ".tiff")
_IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # Old Office files, and new ones with a password.


def read(data: bytes, suffix: str, encoding: str) -> Reading:
    """Each reader is imported only when it is needed, since that takes longer than most files."""
    if not data and suffix in (".pdf", ".docx", ".xlsx", *IMAGE_SUFFIXES):
        raise Unreadable("empty")
    if data.startswith(_COMPOUND):
        encrypted = "EncryptedPackage".encode("utf-16-le") in data
        raise Unreadable("encrypted" if encrypted else "old_office")
    if data.startswith(b"PK\x03\x04"):
        return _office(data)
    if not data.startswith(b"%PDF-") and (_IMAGE.match(data) or suffix in IMAGE_SUFFIXES):
        from nodes.files.readers import image

        return image.read(data)
    if data.startswith(b"%PDF-") or suffix == ".pdf":
        from nodes.files.readers import pdf

        return pdf.read(data)
    if suffix in (".docx", ".xlsx"):
        raise Unreadable("damaged")
    from nodes.files.readers import plain

    return plain.read(data, suffix, encoding)


def _office(data: bytes) -> Reading:
    archive = ZipFile(BytesIO(data))
    if any(member.flag_bits & 1 for member in archive.filelist):
        raise Unreadable("encrypted")
    # A member cannot unpack to more than it declares.
    if sum(member.file_size for member in archive.filelist) > MAX_UNPACKED:
        raise Unreadable("unpacked")
    if any(name.startswith("word/") for name in archive.namelist()):
        from nodes.files.readers import word

        return word.read(data)
    if "xl/workbook.xml" in archive.namelist():
        from nodes.files.readers import excel

        return excel.read(data)
    raise Unreadable("unsupported")
