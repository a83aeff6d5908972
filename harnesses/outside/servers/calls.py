"""Calling a server's tool, and carrying its result over to the model."""

import json
from base64 import b64decode
from contextlib import suppress
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from harnesses.contract import Image, ToolResult
from harnesses.outside import documents
from harnesses.outside.failures import Failure, cause
from harnesses.outside.models import McpServer
from harnesses.outside.servers.sessions import Session
from nodes.errors import Refusal
from nodes.patches import Json

if TYPE_CHECKING:
    from mcp.types import CallToolResult, ContentBlock

MAX_FILES = 10
# JSON-RPC's codes for an unknown method and for bad parameters, after which nothing has run.
_REJECTED = (-32601, -32602)


async def call(server: McpServer, tool: str, arguments: Json) -> ToolResult:
    session = Session(server)
    try:
        result = await session.ask(lambda client: client.call_tool(tool, arguments))
    except Exception as error:
        if not session.connected:
            sentence = _("%(server)s could not be reached, so nothing was done: %(why)s.")
        elif getattr(error, "code", None) in _REJECTED:
            sentence = _("%(server)s refused the call: %(why)s.")
        else:
            sentence = _("%(server)s failed during the call, so its outcome is unknown: %(why)s.")
        raise Failure(sentence % {"server": server.name, "why": session.why(error)}) from None
    return await _carried_over(result)


async def _carried_over(result: "CallToolResult") -> ToolResult:
    parts: list[str] = []
    images: list[Image] = []
    files = 0
    for block in result.content:
        text, file = _opened(block)
        parts.append(text)
        if file and (files := files + 1) > MAX_FILES:
            parts.append(f"[Left out: a result can have {MAX_FILES} files.]")
        elif file:
            read = await _read(*file)
            parts.append(read.text)
            images += read.images
    if result.structured_content is not None and not _repeats(result.structured_content, parts):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n\n".join(filter(None, parts)) or "[The tool gave no content.]"
    return ToolResult(not result.is_error, text, images)


def _opened(block: "ContentBlock") -> tuple[str, tuple[str, str] | None]:
    """A block's text, and the media type and base64 of the file in it."""
    if block.type == "text":
        return block.text, None
    if block.type == "image":
        return "", (block.mime_type, block.data)
    if block.type == "audio":
        return f"[Left out: audio, {block.mime_type}.]", None
    if block.type == "resource_link":
        return f"[{block.title or block.name}]({block.uri}) {block.description or ''}".strip(), None
    resource = block.resource
    if hasattr(resource, "text"):
        return f"Resource {resource.uri}:\n{resource.text}", None
    return f"Resource {resource.uri}:", (resource.mime_type or "", resource.blob)


async def _read(media_type: str, base64: str) -> ToolResult:
    """A file that cannot be read does not undo the call, so it is only noted."""
    try:
        return await documents.read(b64decode(base64), media_type)
    except (Refusal, ValueError) as error:
        return ToolResult(True, f"[Left out: {cause(error)}.]")


def _repeats(structured: object, texts: list[str]) -> bool:
    """Servers should send it as text too. The Python SDK wraps a plain value in `result`."""
    for text in texts:
        values: list[object] = [text]
        with suppress(ValueError, RecursionError):
            values.append(json.loads(text))
        if any(structured in (value, {"result": value}) for value in values):
            return True
    return False
