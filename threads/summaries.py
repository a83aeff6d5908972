"""A round in brief, for the thread, its notification and whoever waits on it."""

import re

from django.utils.translation import gettext as _

from threads.models import CellStatus


def summary_of(status: str, text: str, error: str) -> str:
    """The `Error:` prefix is the same in every language, for programs."""
    if status == CellStatus.ERROR:
        return f"Error: {error}"
    if status == CellStatus.CANCELLED:
        return text if text.strip() else _("Stopped before any answer.")
    return split_summary(text)[1] or text


def split_summary(text: str, *, streaming: bool = False) -> tuple[str, str]:
    """An answer without its closing `<summary>` block, and what that block says.

    Anywhere else the tag is part of the answer, which may be about HTML.
    """
    answer, tag, rest = text.rpartition("<summary>")
    summary, closed, after = rest.partition("</summary>")
    begun = streaming and re.search(r"(\A|\n)\Z", answer[-1:])
    if tag and not after.strip() and (begun or (closed and answer.strip())):
        return answer, summary.strip()
    return text, ""
