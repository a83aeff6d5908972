"""Claude.ai. An artifact becomes a code block of the answer."""

import re
from collections import OrderedDict

from nodes.patches import Json
from threads.transfer.conversations import Attachment, Conversation, Message, ToolUse
from threads.transfer.formats import parts

_THINKING = re.compile(r"<antThinking>(.*?)(?:</antThinking>\s*|\Z)", re.DOTALL)
_ARTIFACT = re.compile(r"<antArtifact\b([^<>]*)>(.*?)(?:</antArtifact>|\Z)", re.DOTALL)
_UNSUPPORTED = re.compile(
    r"```\s{0,9}[^`\n]{0,99}not supported on your current device[^`]{0,99}```"
)
_LANGUAGES = {
    "application/vnd.ant.react": "jsx",
    "application/vnd.ant.mermaid": "mermaid",
    "image/svg+xml": "svg",
    "text/html": "html",
    "text/markdown": "markdown",
}


def recognises(value: Json) -> bool:
    return "chat_messages" in value


def read(value: Json) -> Conversation:
    messages: list[Message] = []
    for number, raw in enumerate(value["chat_messages"] or ()):
        parent = raw.get("parent_message_uuid") or (messages[-1].key if messages else None)
        messages.append(_message(raw, raw.get("uuid") or str(number), parent, value.get("model")))
    return Conversation(
        "Claude",
        value.get("uuid") or "",
        value.get("name") or "",
        messages,
        leaf=value.get("current_leaf_message_uuid"),
        created_at=parts.moment(value.get("created_at")),
        updated_at=parts.moment(value.get("updated_at")),
        pinned=bool(value.get("is_starred")),
    )


def _message(raw: Json, key: str, parent: str | None, model: str | None) -> Message:
    message = Message(
        key,
        parent,
        parts.role(raw["sender"]),
        model=raw.get("model") or model or "",
        at=parts.moment(raw.get("created_at")),
        stopped=raw.get("stop_reason") == "user_canceled",
        error=parts.cut_off() if raw.get("stop_reason") == "max_tokens" else "",
    )
    waiting: OrderedDict[object, ToolUse] = OrderedDict()
    for block in filter(None, raw.get("content") or ()):
        kind, name = block.get("type"), block.get("name")
        if kind == "thinking":
            parts.think(message, block.get("thinking") or "")
        elif kind == "tool_use" and name == "artifacts":
            parts.say(message, _artifact(block.get("input") or {}))
        elif kind == "tool_use":
            call_id = object() if block.get("id") in waiting else block.get("id")
            waiting[call_id] = parts.use(message, name, block.get("input"))
        elif kind == "tool_result" and name != "artifacts" and waiting:
            tool = waiting.pop(block.get("tool_use_id"), None) or waiting.popitem(last=False)[1]
            tool.result, tool.failed = _result(block.get("content")), bool(block.get("is_error"))
        elif kind != "tool_result":  # Text, a voice note, or a new kind that has some.
            _say(message, parts.text_in(block.get("text")))
    if not message.text:
        _say(message, _UNSUPPORTED.sub("", raw.get("text") or ""))
    texts = {
        (each.get("file_name") or f"Pasted text {number}"): each.get("extracted_content") or None
        for number, each in enumerate(raw.get("attachments") or (), 1)
    }
    names = [each.get("file_name") or "file" for each in raw.get("files") or ()]
    message.attachments = [Attachment(name, text=text) for name, text in texts.items()]
    message.attachments += [Attachment(name) for name in names if name not in texts]
    return message


def _say(message: Message, text: str) -> None:
    """Older answers hold their thinking and their artifacts as tags."""
    if message.role == "assistant" and "<ant" in text:
        for thought in _THINKING.findall(text):
            parts.think(message, thought)
        text = _ARTIFACT.sub(_tagged_artifact, _THINKING.sub("", text))
    parts.say(message, text)


def _tagged_artifact(found: re.Match[str]) -> str:
    attributes = dict(re.findall(r'\b(\w{1,20})="([^"]*)"', found[1]))
    return f"\n\n{_artifact(attributes | {'content': found[2]})}\n\n"


def _artifact(given: Json) -> str:
    title = f"**{given['title']}**\n\n" if given.get("title") else ""
    if given.get("command") == "update":
        signs = (("-", given.get("old_str") or ""), ("+", given.get("new_str") or ""))
        changed = [sign + line for sign, text in signs for line in text.splitlines()]
        return title + parts.fenced("\n".join(changed), "diff")
    language = given.get("language") or _LANGUAGES.get(given.get("type", ""), "")
    return title + parts.fenced(given.get("content") or "", re.sub(r"[\s`]", "", language))


def _result(content: object) -> str:
    return parts.text_in(content) or (parts.as_json(content) if content else "")
