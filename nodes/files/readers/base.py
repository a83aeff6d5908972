"""What a reader gives back, and the limits that it works under."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

MAX_CHARACTERS = 4_000_000
MAX_UNPACKED = 500 * 2**20
MAX_PIXELS = 120_000_000
MAX_MEMORY = 2 * 2**30
MAX_SECONDS = 120  # Of processor time.

# The encodings that people save in. A short text fits several, and gets the first of those.
ENCODINGS = {
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "utf_16_le": "UTF-16LE",
    "utf_16_be": "UTF-16BE",
    "utf_32": "UTF-32",
    **{f"cp{number}": f"Windows-{number}" for number in (1252, 1250, 1251, *range(1253, 1259))},
    "cp874": "Windows-874",
    "koi8_r": "KOI8-R",
    "gb18030": "GB18030",
    "big5": "Big5",
    "cp932": "Shift_JIS",
    "euc_jp": "EUC-JP",
    "cp949": "EUC-KR",
}

Cause = Literal[
    "empty",
    "damaged",
    "encrypted",
    "old_office",
    "unsupported",
    "misencoded",
    "unpacked",
    "pixels",
    "heavy",
]
Caveat = Literal["encoding", "no_text", "pages_without_text", "first_frame", "cut"]


class Unreadable(Exception):
    def __init__(self, cause: Cause) -> None:
        self.cause = cause


@dataclass
class Reading:
    media_type: str
    text: str = ""
    caveats: list[Caveat] = field(default_factory=list)
    details: dict[str, str | int] = field(default_factory=dict)
    picture_type: str = ""
    picture: str = ""  # In base64.

    def with_text(self, pieces: Iterable[str]) -> "Reading":
        """Takes pieces only up to the limit, so the rest of a huge file is never parsed."""
        taken, length = [], 0
        for piece in pieces:
            taken.append(piece)
            if (length := length + len(piece)) > MAX_CHARACTERS:
                self.caveats.append("cut")
                break
        self.text = "".join(taken)[:MAX_CHARACTERS]
        return self
