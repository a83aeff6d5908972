"""What the formats have in common."""

import json
import re
from base64 import b64decode
from contextlib import suppress
from datetime import UTC, datetime
from mimetypes import guess_extension
from typing import Any

from django.utils.translation import gettext as _
from pydantic import TypeAdapter

from threads.transfer.conversations import Attachment, Message, Role, ToolUse

_ROLES: dict[str | None, Role] = {"human": "user", "user": "user", "assistant": "assistant"}
_parse_time = TypeAdapter(datetime).validate_python
_DATA_URL = re.compile(r"data:([\w/+.-]*);base64,")


def moment(value: Any) -> datetime | None:
    """From seconds, milliseconds or ISO 8601. A message is worth keeping without its time."""
    try:
        found = _parse_time(value) if value else None
    except ValueError:
        return None
    if found is None or not 1970 < found.year < 3000:
        return None
    return found if found.tzinfo else found.replace(tzinfo=UTC)


def role(name: str | None) -> Role:
    return _ROLES.get(name, "other")


def say(message: Message, text: str) -> None:
    if text.strip():
        message.text = f"{message.text}\n\n{text}" if message.text else text


def think(message: Message, text: str) -> None:
    if text.strip():
        message.reasoning = f"{message.reasoning}\n\n{text.strip()}".lstrip()


def use(message: Message, name: str | None, arguments: Any, result: str | None = None) -> ToolUse:
    written = arguments if isinstance(arguments, str) else as_json(arguments or {})
    message.tools.append(ToolUse(name or "tool", written, result, text_end=len(message.text)))
    return message.tools[-1]


def text_in(value: Any) -> str:
    """Of a string, or of parts that have a `text`."""
    if isinstance(value, list):
        return "\n\n".join(filter(None, map(text_in, value)))
    if isinstance(value, dict):
        return text_in(value.get("text") or value.get("value"))
    return "" if value is None else str(value)


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def linked(name: str | None, url: str | None) -> Attachment:
    """A `data:` URL holds its file. No other is fetched."""
    if found := _DATA_URL.match(url or ""):
        name = name or f"image{guess_extension(found[1]) or ''}"
        with suppress(ValueError):
            return Attachment(name, content=b64decode(found.string[found.end() :]))
    return Attachment(name or "image")


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"


def failed() -> str:
    return _("This answer had failed before it was imported.")


def cut_off() -> str:
    return _("This answer had reached its length limit before it was imported.")
