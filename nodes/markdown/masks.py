"""Hides punctuation from the Markdown parser, and brings it back in the HTML.

Unicode sets its noncharacters aside for such use, and has 32 in a row: one for each ASCII mark.
A mask comes off in code as anywhere else, so whoever puts it on need not know where code is.
"""

import re
from html import escape
from string import punctuation
from urllib.parse import quote

OPEN, CLOSE = "\ufffe", "\uffff"  # Around a formula. They leave no trace.

_MASKS = {mark: chr(0xFDD0 + number) for number, mark in enumerate(punctuation)}
_HIDE = str.maketrans(_MASKS)
_MARKS = {OPEN: "", CLOSE: ""} | {mask: escape(mark) for mark, mask in _MASKS.items()}
_MARKS |= {quote(mask): mark for mask, mark in _MARKS.items()}  # As a link's address has them.
_MASK = re.compile("[\ufdd0-\ufdef\ufffe\uffff]")
_ANY_FORM = re.compile("|".join(_MARKS))


def without_masks(text: str) -> str:
    """For text from outside, which must not bring its own."""
    return text if text.isascii() else _MASK.sub("\ufffd", text)


def hide(text: str) -> str:
    return text.translate(_HIDE)


def reveal(html: str) -> str:
    return _ANY_FORM.sub(lambda mask: _MARKS[mask[0]], html)
