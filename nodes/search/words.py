"""What counts as a word. Done here and not by the databases, so that both agree."""

import re
import unicodedata
from functools import lru_cache

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, in which each character counts as a word.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
LETTER = rf"[^\W_{UNSPACED}]"
LONGEST = 64
_WORD = re.compile(rf"{LETTER}{{1,{LONGEST}}}|[{UNSPACED}]")
_ASCII = bytes(range(128))
_SPACED = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256)).lower()
_SHAPE = bytes(ord("x" if chr(code).isalnum() else " ") for code in range(256))
_FEW = 32
# Accents, Hebrew and Arabic vowel marks, and the soft hyphen.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u00ad]")
_PIECE = re.compile(r"(?s).{1,200}\S{0,64}")  # Python sorts a run of accents in quadratic time.
_STROKES = {"ø": "o", "ł": "l", "đ": "d", "ı": "i"}


def fold(text: str) -> str:
    """`text` without case, accents or variant forms."""
    if text.isascii():
        return text.lower()
    return "".join(map(_folded, _PIECE.findall(text)))


def _folded(text: str) -> str:
    text = _MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    for stroked, plain in _STROKES.items():
        text = text.replace(stroked, plain)
    return unicodedata.normalize("NFC", text)


def split(text: str) -> list[str]:
    return spaced(text).split()


def spaced(text: str) -> str:
    """The words of `text`, with one space between them."""
    if (plain := _as_ascii(text)) and b"x" * (LONGEST + 1) not in plain.translate(_SHAPE):
        found = plain.translate(_SPACED)  # The same, in a fifth of the time.
        while b"  " in found:
            found = found.replace(b"  ", b" ")
        return found.strip().decode()
    return " ".join(_WORD.findall(fold(text)))


def _as_ascii(text: str) -> bytes | None:
    """With the same words, if all that it has beyond ASCII are a few accents, quotes and such."""
    others = text.encode(errors="replace").translate(None, _ASCII).decode()
    if len(distinct := set(others)) > _FEW:
        return None
    for character in distinct:
        if (plain := _stand_in(character)) is None:
            return None
        text = text.replace(character, plain)
    return text.encode(errors="replace")


@lru_cache(maxsize=1024)
def _stand_in(character: str) -> str | None:
    if (folded := fold(character)).isascii():
        return folded
    return None if _WORD.search(folded) or any(map(unicodedata.combining, folded)) else " "


def strings(value: object) -> str:
    """All the text in a JSON value."""
    if isinstance(value, dict | list):
        return "\n".join(map(strings, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""
