"""A thread's current messages, for reading."""

import re
from collections.abc import Iterator
from html import escape
from itertools import groupby

from django.utils.translation import gettext as _

from threads.models import CellStatus
from threads.transfer import records
from threads.transfer.formats.parts import fenced


def of(thread: records.Thread) -> str:
    blocks = [f"# {_plain(thread.name)}"]
    for message in thread.messages:
        blocks += _blocks(message)
        if message.id == thread.leaf:
            break
    return "\n\n".join(block.strip("\n") for block in blocks if block.strip()) + "\n"


def _blocks(message: records.Message) -> Iterator[str]:
    asks = message.role == "user"
    yield f"## {_('User') if asks else _('Assistant')}"
    facts = [f"{message.started_at:%Y-%m-%d %H:%M} UTC", "" if asks else message.model]
    states = {
        CellStatus.QUEUED: _("Queued"),
        CellStatus.STREAMING: _("Still being written"),
        CellStatus.CANCELLED: _("Stopped"),
    }
    yield f"*{_plain(' · '.join(filter(None, [*facts, states.get(message.status)])))}*"
    yield "\n".join(f"- {_plain(path)}" for path in message.attachments)
    if message.reasoning.strip():
        yield _folded(_("Reasoning"), message.reasoning)
    start = 0
    for end, calls in groupby(message.tool_calls, lambda call: call.text_end):
        yield message.text[start:end]
        start = max(start, end)
        for call in calls:
            shown = [
                fenced(call.arguments, "json"),
                *([fenced(call.result)] if call.result else []),
            ]
            yield _folded(f"{call.name}: {call.status}", "\n\n".join(shown))
    yield message.text[start:]
    yield from (f"> {_plain(note)}" for note in (message.notice, message.error) if note)


def _folded(summary: str, body: str) -> str:
    return (
        f"<details><summary>{escape(' '.join(summary.split()))}</summary>\n\n{body}\n\n</details>"
    )


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<]", r"\\\g<0>", " ".join(text.split()))
