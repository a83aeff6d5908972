"""ChatGPT. Its reasoning, tool calls and images are nodes of their own, ahead of the answer."""

import re
from collections import Counter
from dataclasses import replace

from nodes.patches import Json
from threads.transfer import trees
from threads.transfer.conversations import Attachment, Conversation, Message
from threads.transfer.formats import parts

# The tools whose work the user was shown. The others' results were for the model alone.
_SHOWN_TOOLS = ("python", "canmore.", "container.")
_MARKED = re.compile(
    "\ue200([^\ue200\ue201]*)\ue201|[\ue200-\ue206]|【[^【】†]{1,40}†[^【】]{0,200}】"
)


def recognises(value: Json) -> bool:
    return "mapping" in value


def read(value: Json) -> Conversation:
    nodes, model = value["mapping"], value.get("default_model_slug")
    messages = [_message(key, node or {}, model) for key, node in nodes.items()]
    # What led up to each node, and has yet to find its answer.
    work: dict[str | None, Message] = {}
    messages = trees.parents_first(messages)
    heirs = Counter(message.parent for message in messages if message.role != "user")
    for message in messages:
        raw = (nodes[message.key] or {}).get("message")
        if message.role != "user" and (before := work.get(message.parent)):
            heirs[message.parent] -= 1
            _carry(_copy(before) if heirs[message.parent] else work.pop(before.key), message, raw)
        if message.role == "other" and (message.reasoning or message.tools or message.attachments):
            work[message.key] = message
    for message in work.values():  # As when an image is all of the answer.
        message.role = "assistant"
    return Conversation(
        "ChatGPT",
        value.get("conversation_id") or value.get("id") or "",
        value.get("title") or "",
        messages,
        leaf=value.get("current_node"),
        created_at=parts.moment(value.get("create_time")),
        updated_at=parts.moment(value.get("update_time")),
        archived=bool(value.get("is_archived")),
        pinned=bool(value.get("is_starred") or value.get("pinned_time")),
    )


def _message(key: str, node: Json, default_model: str | None) -> Message:
    raw = node.get("message")
    if not raw:
        return Message(key, node.get("parent"), "other")
    metadata, content = raw.get("metadata") or {}, raw.get("content") or {}
    role, kind = raw["author"]["role"], content.get("content_type")
    model = metadata.get("model_slug") or default_model or ""
    at = parts.moment(raw.get("create_time"))
    message = Message(key, node.get("parent"), "other", model=model, at=at)
    if role == "system" or metadata.get("is_visually_hidden_from_conversation"):
        return message
    if kind == "thoughts":
        for thought in content.get("thoughts") or ():
            if summary := thought.get("summary"):
                parts.think(message, f"**{summary}**")
            parts.think(message, thought.get("content") or "")
    elif role == "tool":
        if kind == "multimodal_text" and not _is_internal(raw):
            message.attachments = _attachments(content, {})
    elif (recipient := raw.get("recipient") or "all") != "all":
        if recipient.startswith(_SHOWN_TOOLS):
            text = _text(content)
            parts.use(message, recipient, {"code": text} if kind == "code" else text)
    elif role in ("user", "assistant") and kind != "reasoning_recap":
        text = _text(content)
        message.text = _with_links(text, metadata) if role == "assistant" else text
        message.attachments = _attachments(content, metadata)
        if message.text.strip() or message.attachments:
            message.role = role
            _note_ending(message, raw.get("status"), metadata)
    return message


def _copy(work: Message) -> Message:
    """Several answers can go on from the same work."""
    return replace(work, tools=[*map(replace, work.tools)], attachments=[*work.attachments])


def _carry(before: Message, message: Message, raw: Json | None) -> None:
    """Takes from `before`, since a copy at each of many steps would take quadratic time."""
    message.reasoning = f"{before.reasoning}\n\n{message.reasoning}".strip()
    before.attachments += message.attachments
    before.tools += message.tools
    message.attachments, message.tools, before.reasoning = before.attachments, before.tools, ""
    if raw and raw["author"]["role"] == "tool" and message.tools:
        last = message.tools[-1]
        if last.result is None:
            content = raw.get("content") or {}
            last.result, last.failed = _text(content), content.get("content_type") == "system_error"


def _is_internal(raw: Json) -> bool:
    """Pages of an uploaded file and screenshots reach the model as images too."""
    return (raw["author"].get("name") or "").startswith(("file_search", "myfiles", "web", "comput"))


def _text(content: Json) -> str:
    return parts.text_in(content.get("parts") or content.get("text"))


def _attachments(content: Json, metadata: Json) -> list[Attachment]:
    names = {each.get("id") or "": each.get("name") for each in metadata.get("attachments") or ()}
    for part in content.get("parts") or ():
        if isinstance(part, dict) and part.get("content_type") == "image_asset_pointer":
            names.setdefault((part.get("asset_pointer") or "").rpartition("://")[2], None)
    return [Attachment(name or file_id or "image", file_id) for file_id, name in names.items()]


def _note_ending(message: Message, status: str | None, metadata: Json) -> None:
    how = (metadata.get("finish_details") or {}).get("type")
    message.stopped = how == "interrupted" or status in (
        "in_progress",
        "finished_partial_completion",
    )
    if how == "max_tokens":
        message.error = parts.cut_off()


def _with_links(text: str, metadata: Json) -> str:
    """Citations as links where the export names their pages, and otherwise not at all."""
    if "\ue200" not in text and "\ue203" not in text and "†" not in text:
        return text
    references = metadata.get("content_references") or ()
    links = {each.get("matched_text"): each.get("alt") for each in references}
    for each in metadata.get("citations") or ():
        if url := (page := each.get("metadata") or {}).get("url"):
            title = re.sub(r"[][]", "", page.get("title") or url)
            start, end = (int(each.get(name) or 0) for name in ("start_ix", "end_ix"))
            links[text[start:end]] = f" ([{title}](<{url}>))"

    def shown(found: re.Match[str]) -> str:
        # An entity is a word of the sentence: entity, then ["kind", "name", …].
        entity = re.match(r'entity\ue202\["[^"]*",\s*"([^"]*)"', found[1] or "")
        return links.get(found[0]) or (entity[1] if entity else "")

    return _MARKED.sub(shown, text)
