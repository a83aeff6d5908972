"""The part of a text that shows why it was found."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from nodes.markdown.plain import plain_part
from nodes.search import words
from nodes.search.language import Phrase

BEFORE, LENGTH = 60, 200
RENDERED = 1500  # Characters of Markdown on each side of a match.


def pattern(phrases: Sequence[Phrase]) -> re.Pattern[str]:
    """Finds any of the phrases in folded text."""
    edge = f"(?:(?<!{words.LETTER})|(?!{words.LETTER}))"
    return re.compile(
        "|".join(edge + r"[\W_]*".join(p.words) + ("" if p.prefix else edge) for p in phrases)
    )


def around(wanted: re.Pattern[str], text: str, *, is_markdown: bool) -> str:
    """Plain text around the first match, or the start if only the name matched."""
    at = _find(wanted, text)
    if is_markdown:
        start, end = _block_start(text, at or 0), (at or 0) + RENDERED
        seen = "… " * (start > 0) + plain_part(text, start, end) + " …" * (end < len(text))
        # The match may be in what only the source shows, such as a link's address.
        if (place := _find(wanted, seen)) is not None or at is None:
            return _excerpt(seen, place or 0)
    return _excerpt(text, at or 0)


def _find(wanted: re.Pattern[str], text: str) -> int | None:
    folded = words.fold(text)
    if not (found := wanted.search(folded)):
        return None
    if len(folded) == len(text):
        return found.start()
    return bisect_left(range(len(text)), found.start(), key=lambda n: len(words.fold(text[:n])))


def _block_start(text: str, at: int) -> int:
    """Of the last block, or failing that line, that leaves enough text before `at`."""
    earliest = max(0, at - RENDERED)
    for gap in ("\n\n", "\n") if earliest else ():
        if (found := text.rfind(gap, earliest, at - LENGTH)) >= 0:
            return found + len(gap)
    return earliest


def _excerpt(text: str, at: int) -> str:
    start = max(0, at - BEFORE)
    if start:
        start = text.find(" ", start, at) + 1 or start
    end = start + LENGTH
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
