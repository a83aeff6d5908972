"""LibreChat. Its messages are a flat list, or nest one level each."""

from collections.abc import Iterator

from nodes.patches import Json
from threads.transfer.conversations import Attachment, Conversation, Message
from threads.transfer.formats import parts


def recognises(value: Json) -> bool:
    return "conversationId" in value


def read(value: Json) -> Conversation:
    model = (value.get("options") or {}).get("model")
    tree = value["messagesTree" if value.get("messagesTree") else "messages"]
    messages = [*_messages(tree, model)]
    return Conversation(
        "LibreChat",
        value["conversationId"] or "",
        value.get("title") or "",
        messages,
        leaf=messages[-1].key if messages else None,
        created_at=parts.moment(value.get("createdAt")),
        updated_at=parts.moment(value.get("updatedAt")),
    )


def _messages(tree: list[Json], model: str | None) -> Iterator[Message]:
    """In the file's order, without recursion."""
    stack: list[tuple[Json, str | None]] = [(raw, None) for raw in reversed(tree)]
    number, previous = 0, None
    while stack:
        raw, above = stack.pop()
        key = raw.get("messageId") or str(number := number + 1)
        yield _message(raw, key, above or raw.get("parentMessageId", previous), model)
        stack += [(child, key) for child in reversed(raw.get("children") or ())]
        previous = key


def _message(raw: Json, key: str, parent: str | None, model: str | None) -> Message:
    message = Message(
        key,
        parent,
        "user" if raw.get("isCreatedByUser") else "assistant",
        model=raw.get("model") or model or "",
        at=parts.moment(raw.get("createdAt")),
        stopped=bool(raw.get("unfinished")),
    )
    content = raw.get("content")
    for part in filter(None, content if isinstance(content, list) else ()):
        kind = part.get("type")
        if kind == "think":
            parts.think(message, parts.text_in(part.get("think")))
        elif kind == "error":
            message.error = parts.text_in(part.get("error") or part) or parts.failed()
        elif kind == "image_file":
            message.attachments.append(_attachment(part.get("image_file") or {}))
        elif kind == "tool_call":
            call = part.get("tool_call") or {}
            call = call.get("function") or call
            result = None if call.get("output") is None else parts.text_in(call["output"])
            parts.use(message, call.get("name"), call.get("args") or call.get("arguments"), result)
        else:  # Text, or a new kind that has some.
            parts.say(message, parts.text_in(part))
    if not message.text:
        parts.say(message, parts.text_in(raw.get("text")))
    if raw.get("error"):
        message.error = message.error or parts.failed()
    elif raw.get("finish_reason") == "length":
        message.error = parts.cut_off()
    message.attachments += map(_attachment, raw.get("files") or ())
    return message


def _attachment(given: Json) -> Attachment:
    found = parts.linked(given.get("filename"), given.get("filepath"))
    return Attachment(found.name, text=given["text"]) if given.get("text") else found
