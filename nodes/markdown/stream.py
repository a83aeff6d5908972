"""Markdown that is still being written, at a cost that grows only with its length.

The renderer is the only judge of structure here. Text is set aside when rendering with and
without it proves that it makes no difference to what follows.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

LONG_BLOCK = 1500  # Characters of an open block at which its middle is set aside.
UNDECIDED = 200  # Characters at its end that stay, since bold text or a formula may be open there.
# Characters to render: for each addition, for each of its characters, and on credit.
PER_ADDITION, PER_CHARACTER, CREDIT = 5000, 20, 300_000
_MARKS = "-=|:*+_#>`~ "  # A line of only these may yet become anything.
# A blank line, then a line that starts at the margin and is long enough to tell what it is.
_BLOCK_START = re.compile(r"\n\n(?=\S(?:.*\n|.{12}))")


class Splice(NamedTuple):
    """An edit of the HTML shown so far. Lengths count UTF-16 units, as JavaScript does."""

    drop: int  # Remove this much from the end,
    html: str  # then add this.
    open: int | None  # If set, all but this much at the end is now whole, final blocks.


class MarkdownStream:
    """Turns each addition into a `Splice`.

    A link whose definition comes in a later block stays text until the last, whole rendering.
    A line of nothing but marks waits for its next character: "-" would make a heading of the line
    above until it turns out to start a list, and "|" would end a table.
    Where nothing can be set aside, text waits until enough has come to pay for another rendering.
    """

    def __init__(self, render: Callable[[str], str]) -> None:
        self._renderer = render
        self._debt = 0
        self._waiting = ""
        self._at_margin = True  # Whether what was shown ends with a whole line.
        self._restart()

    def _restart(self) -> None:
        self._written: list[str] = []  # All of the open block.
        self._source = ""  # The open block less its middle, if that was set aside.
        self._cut = 0  # Where in the source the middle was.
        self._head = ""  # The start of the source's HTML, which precedes the middle.
        self._fixed = 0  # How much HTML the head and the middle make on the page.
        self._tail = ""  # The HTML on the page after those.
        self._patience = LONG_BLOCK

    def add(self, text: str) -> Splice:
        self._debt = max(self._debt - PER_ADDITION - PER_CHARACTER * len(text), 0)
        if self._debt > CREDIT:
            self._waiting += text
            return Splice(0, "", None)
        text, self._waiting = self._waiting + text, ""
        lines, newline, last = text.rpartition("\n")
        if (newline or self._at_margin) and len(last) < UNDECIDED and not last.strip(_MARKS):
            text, self._waiting = lines + newline, last
        if not text:
            return Splice(0, "", None)
        self._at_margin = text[-1] == "\n"
        return self._show(text)

    def _render(self, source: str) -> str:
        self._debt += len(source)
        return self._renderer(source)

    def _show(self, text: str) -> Splice:
        self._written.append(text)
        self._source += text
        html = self._render(self._source)
        if not html.startswith(self._head):
            # The new text reshaped the block, as a blank line does to a tight list.
            shown, written = self._fixed + _units(self._tail), "".join(self._written)
            self._restart()
            return self._show(written)._replace(drop=shown)
        tail = html[len(self._head) :]
        kept = _shared(self._tail, tail)
        drop, self._tail = _units(self._tail[kept:]), tail
        if self._close_blocks(html, len(text)):
            return Splice(drop, tail[kept:], _units(self._tail))
        if len(self._source) > self._patience:
            self._set_middle_aside(html)
            self._patience = max(LONG_BLOCK, 2 * len(self._source))
        return Splice(drop, tail[kept:], None)

    def _close_blocks(self, html: str, added: int) -> bool:
        recent = max(self._cut, len(self._source) - added - 16)
        for start in reversed([*_BLOCK_START.finditer(self._source, recent)][-3:]):
            closed, rest = self._source[: start.end()], self._source[start.end() :]
            tail = self._render(rest)
            if tail and self._render(closed) + tail == html:
                self._restart()
                self._written, self._source, self._tail = [rest], rest, tail
                return True
        return False

    def _set_middle_aside(self, html: str) -> None:
        """Forget finished lines of a long code block, table or list, or part of a long line."""
        source = self._source
        for gap in (r"\n(?=\S)", r"\n", r" ", r".{16}"):
            gaps = re.finditer(gap, source[:-UNDECIDED])
            cuts = [found.end() for found in gaps if found.end() >= self._cut]
            if len(cuts) < 8:
                continue
            for start in (self._cut, cuts[len(cuts) // 3]):
                if start and self._skip(start, cuts[-3], html):
                    return

    def _skip(self, start: int, end: int, html: str) -> bool:
        source = self._source[:start] + self._source[end:]
        shorter = self._render(source)
        head = self._head
        if start != self._cut:
            # The middle may by chance begin as the tail does, so the head ends with a whole word.
            head = html[: _shared(shorter, html)]
            head = head[:-40] + re.sub(r"(?<=\s)\S+\Z", "", head[-40:])
        tail = shorter[len(head) :]
        if not (shorter.startswith(head) and tail and self._tail.endswith(tail)):
            return False
        self._fixed += _units(self._tail) - _units(tail)
        self._source, self._cut, self._head, self._tail = source, start, head, tail
        return True


def _shared(one: str, other: str) -> int:
    """The length of their common start."""
    return bisect_left(range(len(one)), True, key=lambda n: not other.startswith(one[: n + 1]))


def _units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2
