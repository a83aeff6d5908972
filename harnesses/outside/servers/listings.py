"""Learning which tools a server has, and naming them for a model."""

import asyncio
import hashlib
import re
from functools import partial
from typing import TYPE_CHECKING

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import TypeAdapter

from harnesses.contract import Tool
from harnesses.outside.failures import Failure
from harnesses.outside.models import McpServer
from harnesses.outside.servers.sessions import Session
from nodes.inputs import Content, storable
from nodes.live import runtime
from nodes.patches import Json

if TYPE_CHECKING:
    from mcp import Client

SECONDS = 50  # npx and uvx download a server first. Many proxies wait 60 for a page.
MAX_TOOLS = 100  # Of all the servers of one agent. OpenAI takes 128, with the workspace's.
MAX_PAGES = 100
MAX_NAME = 64


def spec(server: McpServer, listed: Json) -> Tool:
    """Under a name that providers accept. No workspace tool has two underscores in a row."""
    name = f"{server.name}__{listed['name']}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:MAX_NAME]
    if plain != name:
        plain = f"{plain[: MAX_NAME - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return Tool(plain, listed["description"], listed["parameters"])


def refresh_soon() -> None:
    """Every server, on the event loop, so that one that hangs holds up nothing."""
    for server in McpServer.objects.defer("tools"):
        runtime.soon(runtime.spawn, refresh(server))


async def refresh(server: McpServer) -> None:
    """Store the server's tools. If it is down, the last list stays, with the problem beside it."""
    try:
        found: Json = {"tools": _chosen(server, await _list(server)), "problem": ""}
    except Failure as failure:
        found = {"problem": storable(str(failure))}
    # Unless an admin has changed it meanwhile.
    asked = {field: getattr(server, field) for field in ("pk", "url", "command", "only_tools")}
    same = McpServer.objects.filter(**asked, sealed_secrets=server.sealed_secrets)
    await runtime.write(partial(same.update, **found, checked_at=timezone.now()))


async def _list(server: McpServer) -> dict[str, Json]:
    session = Session(server)
    try:
        async with asyncio.timeout(SECONDS):
            return await session.ask(_every_page)
    except Exception as error:
        sentence = _("Its tools could not be listed: %(why)s.")
        raise Failure(sentence % {"why": session.why(error, for_admin=True)}) from None


async def _every_page(client: "Client") -> dict[str, Json]:
    tools, cursor, storable_json = {}, None, TypeAdapter(Content).validate_python
    for _page in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            parameters: Json = {"properties": {}} | tool.input_schema  # OpenAI needs the key.
            about = tool.description or tool.title or ""
            listed = {"name": tool.name, "description": about, "parameters": parameters}
            tools[tool.name] = storable_json(listed)
        if not (cursor := page.next_cursor):
            return tools
    raise Failure(f"the list has more than {MAX_PAGES} pages")


def _chosen(server: McpServer, tools: dict[str, Json]) -> list[Json]:
    wanted = {line.strip() for line in server.only_tools.splitlines()} - {""} or set(tools)
    chosen = [tool for name, tool in tools.items() if name in wanted]
    if len(chosen) > MAX_TOOLS or (tools and not chosen):
        sentence = _("Under “Only these tools”, name up to %(limit)d of its tools: %(names)s.")
        raise Failure(sentence % {"limit": MAX_TOOLS, "names": ", ".join(tools)})
    return chosen
