"""Text, Markdown, code and CSV."""

from charset_normalizer import from_bytes

from nodes.files.readers.base import ENCODINGS, Reading, Unreadable

# Anything else, HTML and SVG too, is plain text, which no browser runs.
MEDIA_TYPES = {".md": "text/markdown", ".markdown": "text/markdown", ".csv": "text/csv"}


def read(data: bytes, suffix: str, encoding: str) -> Reading:
    reading = Reading(MEDIA_TYPES.get(suffix, "text/plain"))
    errors = "strict" if encoding else "replace"
    if not encoding:
        encoding, certain = _detect(data)
        reading.caveats += [] if certain else ["encoding"]
    try:
        text = data.decode(encoding, errors)
    except UnicodeError:
        raise Unreadable("misencoded") from None
    reading.details["encoding"] = ENCODINGS.get(encoding, encoding)
    return reading.with_text([text.removeprefix("\ufeff")])


def _detect(data: bytes) -> tuple[str, bool]:
    # Valid UTF-8 is no accident, though the detector takes one full of emoji for Chinese.
    # Nor is UTF-8 with a stray byte, as in a log that was cut in the middle of a character.
    valid = data.decode(errors="ignore").encode()
    stray, beyond_ascii = len(data) - len(valid), len(valid.translate(None, bytes(range(128))))
    if b"\0" not in data and stray * 20 <= beyond_ascii:
        return "utf_8", not stray
    matches = from_bytes(data, cp_isolation=[*ENCODINGS], preemptive_behaviour=False)
    if (best := matches.best()) is None or str(best).count("\0") > len(data) / 4:
        raise Unreadable("unsupported")
    tied = (match for match in matches if not best < match)
    names = {name for match in tied for name in match.could_be_from_charset}
    encoding = next((name for name in ENCODINGS if name in names), best.encoding)
    return encoding, best.bom or encoding == "utf_8"
