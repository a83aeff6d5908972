"""One reader for each product's export. A reader fails, in any way, on what it cannot read."""

from collections.abc import Callable
from typing import Any

from nodes.patches import Json
from threads.transfer.conversations import Conversation
from threads.transfer.formats import chatgpt, claude, librechat, open_webui


def reader_of(value: Any) -> Callable[[Json], Conversation] | None:
    for module in (chatgpt, claude, open_webui, librechat) if isinstance(value, dict) else ():
        if module.recognises(value):
            read: Callable[[Json], Conversation] = module.read
            return read
    return None
