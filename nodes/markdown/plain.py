"""Markdown as the words that a reader sees, for places that show no markup."""

import re
from html import unescape

from nodes.markdown.render import render

_TAG = re.compile(r"""<(?:[^>"]|"[^"]*")*>""")
_FENCE = re.compile(r"(?m)^[ \t]*(`{3,}|~{3,})[^`\n]*$")


def plain(text: str) -> str:
    """On one line."""
    return " ".join(unescape(_TAG.sub("", render(text).replace("<br>", " "))).split())


def plain_part(text: str, start: int, end: int) -> str:
    """Of `text[start:end]`, which may begin inside a code block."""
    opened = ""
    for fence in _FENCE.findall(text, 0, start):
        if not opened:
            opened = fence
        elif fence.startswith(opened):
            opened = ""
    return plain(f"{opened}\n{text[start:end]}")
