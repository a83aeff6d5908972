from collections.abc import Iterator
from io import BytesIO

from pypdf import PdfReader
from pypdf.errors import LimitReachedError

from nodes.files.readers.base import Reading, Unreadable


def read(data: bytes) -> Reading:
    blank: list[int] = []
    try:
        pdf = PdfReader(BytesIO(data))
        if pdf.is_encrypted and not pdf.decrypt(""):  # Many only forbid printing, and open as is.
            raise Unreadable("encrypted")
        reading = Reading("application/pdf").with_text(_pieces(pdf, blank))
    except LimitReachedError:
        raise Unreadable("heavy") from None
    if not pdf.pages:
        raise Unreadable("damaged")
    if blank:
        reading.caveats.append("no_text" if len(blank) == len(pdf.pages) else "pages_without_text")
    reading.details["pages"] = len(pdf.pages)
    return reading


def _pieces(pdf: PdfReader, blank: list[int]) -> Iterator[str]:
    for number, page in enumerate(pdf.pages, 1):
        if text := page.extract_text().strip():
            yield f"[Page {number}]\n{text}\n\n"
        else:
            blank.append(number)
            yield f"[Page {number} has no text]\n\n"
    for name, field in (pdf.get_fields() or {}).items():
        if isinstance(field.value, str) and field.value:
            yield f"[Form field {name}] {field.value}\n"
