"""Open WebUI. Reasoning and tool calls are `output` items, or else `<details>` in the text."""

import html
import json
import re
from contextlib import suppress

from nodes.inputs import storable
from nodes.patches import Json
from threads.transfer.conversations import Attachment, Conversation, Message, ToolUse
from threads.transfer.formats import parts

_DETAILS = re.compile(
    r'<details\s+type="(reasoning|tool_calls)"([^<>]*)>(.*?)(?:</details>\n*|\Z)', re.DOTALL
)
_SUMMARY = re.compile(r"\A\s*<summary>.*?</summary>", re.DOTALL)


def recognises(value: Json) -> bool:
    chat = value.get("chat", value)
    return isinstance(chat, dict) and ("history" in chat or {"messages", "models"} <= chat.keys())


def read(value: Json) -> Conversation:
    chat = value.get("chat", value)
    history = chat.get("history") or {}
    if tree := history.get("messages"):
        messages = [_message(key, raw or {}) for key, raw in tree.items()]
        _adopt_orphans(messages, tree)
    else:  # Only the branch on screen, as the oldest chats have it.
        messages = []
        for number, raw in enumerate(chat.get("messages") or ()):
            parent = {"parentId": messages[-1].key if messages else None}
            messages.append(_message(raw.get("id") or str(number), raw | parent))
    return Conversation(
        "Open WebUI",
        value.get("id") or "",
        value.get("title") or chat.get("title") or "",
        messages,
        leaf=history.get("currentId"),
        created_at=parts.moment(value.get("created_at") or chat.get("timestamp")),
        updated_at=parts.moment(value.get("updated_at")),
        archived=bool(value.get("archived")),
        pinned=bool(value.get("pinned")),
    )


def _adopt_orphans(messages: list[Message], tree: Json) -> None:
    """A stub has lost its link upwards, but its parent may still list it."""
    listed = {
        child: key for key, raw in tree.items() for child in (raw or {}).get("childrenIds") or ()
    }
    for message in messages:
        if message.parent not in tree:
            message.parent = listed.get(message.key)


def _message(key: str, raw: Json) -> Message:
    role = raw.get("role") or ("assistant" if raw.get("model") or "done" in raw else None)
    message = Message(
        key,
        raw.get("parentId"),
        parts.role(role),
        model=raw.get("model") or "",
        at=parts.moment(raw.get("timestamp")),
        stopped=raw.get("done") is False,
    )
    if error := raw.get("error"):
        said = error.get("content") if isinstance(error, dict) else error
        message.error = said if said and isinstance(said, str) else parts.failed()
    content = raw.get("content")
    if role != "assistant":
        message.text = parts.text_in(content)
    elif any(item.get("type") == "message" for item in raw.get("output") or ()):
        _read_output(message, raw["output"])
    else:
        _read_details(message, parts.text_in(content))
    for part in content if isinstance(content, list) else ():
        if isinstance(part, dict) and (image := part.get("image_url")):
            url = image if isinstance(image, str) else image.get("url")
            message.attachments.append(parts.linked(None, url))
    message.attachments += map(_attachment, raw.get("files") or ())
    return message


def _read_output(message: Message, items: list[Json]) -> None:
    calls: dict[str | None, ToolUse] = {}
    for item in items:
        kind = item.get("type")
        if kind == "message":
            parts.say(message, parts.text_in(item.get("content")))
        elif kind == "reasoning":
            parts.think(message, parts.text_in(item.get("content") or item.get("summary")))
        elif kind == "function_call":
            calls[item.get("call_id")] = parts.use(message, item.get("name"), item.get("arguments"))
        elif kind == "function_call_output" and (tool := calls.get(item.get("call_id"))):
            tool.result = parts.text_in(item.get("output"))
            tool.failed = item.get("status") == "failed"


def _read_details(message: Message, content: str) -> None:
    start = 0
    for found in _DETAILS.finditer(content):
        parts.say(message, content[start : found.start()])
        start, body = found.end(), html.unescape(_SUMMARY.sub("", found[3])).strip()
        if found[1] == "reasoning":
            parts.think(message, re.sub(r"(?m)^> ?", "", body))
            continue
        given = {k: html.unescape(v) for k, v in re.findall(r'\b(\w{1,20})="([^"]*)"', found[2])}
        result = None if given.get("done") == "false" else _unquoted(given.get("result", body))
        parts.use(message, given.get("name"), _unquoted(given.get("arguments", "{}")), result)
    parts.say(message, content[start:])


def _unquoted(text: str) -> str:
    """Attributes hold JSON, often of a string."""
    with suppress(ValueError):
        return storable(json.loads(text)) if text.startswith('"') else text
    return text


def _attachment(given: Json) -> Attachment:
    file = given.get("file") or {}
    found = parts.linked(given.get("name") or file.get("filename"), given.get("url"))
    text = (file.get("data") or {}).get("content") or given.get("content")
    return found if found.content or not text else Attachment(found.name, text=text)
