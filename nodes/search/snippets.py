"""The part of a text that shows why it was found."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from nodes.search import words
from nodes.search.language import Phrase

BEFORE, LENGTH = 60, 200


def pattern(phrases: Sequence[Phrase]) -> re.Pattern[str]:
    """Finds any of the phrases in folded text."""
    edge = f"(?:(?<!{words.LETTER})|(?!{words.LETTER}))"
    return re.compile(
        "|".join(edge + r"[\W_]*".join(p.words) + ("" if p.prefix else edge) for p in phrases)
    )


def around(wanted: re.Pattern[str], text: str) -> str:
    """Plain text around the first match, or the start if only the name matched."""
    folded = words.fold(text)
    at = found.start() if (found := wanted.search(folded)) else 0
    if at and len(folded) != len(text):
        at = bisect_left(range(len(text)), at, key=lambda end: len(words.fold(text[:end])))
    start = max(0, at - BEFORE)
    if start:
        start = text.find(" ", start, at) + 1 or start
    end = start + LENGTH
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
