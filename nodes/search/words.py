"""What counts as a word. Done here and not by the databases, so that both agree."""

import re
import unicodedata

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, in which each character counts as a word.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
LETTER = rf"[^\W_{UNSPACED}]"
LONGEST = 64
_WORD = re.compile(rf"{LETTER}{{1,{LONGEST}}}|[{UNSPACED}]")
_SPACED = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
# Accents, Hebrew and Arabic vowel marks, and the soft hyphen.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u00ad]")
_STROKES = {"ø": "o", "ł": "l", "đ": "d", "ı": "i"}


def fold(text: str) -> str:
    """`text` without case, accents or variant forms."""
    if text.isascii():
        return text.lower()
    text = _MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    for stroked, plain in _STROKES.items():
        text = text.replace(stroked, plain)
    return unicodedata.normalize("NFC", text)


def split(text: str) -> list[str]:
    if (folded := fold(text)).isascii():  # The same, in a third of the time.
        found = folded.encode().translate(_SPACED).decode().split()
        if max(map(len, found), default=0) <= LONGEST:
            return found
    return _WORD.findall(folded)


def strings(value: object) -> str:
    """All the text in a JSON value."""
    if isinstance(value, dict | list):
        return "\n".join(map(strings, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""
