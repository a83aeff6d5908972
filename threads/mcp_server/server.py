"""Each MCP message gets a server of its own, so there is no state for another process to lack."""

import asyncio
from typing import Any

import mcp_types as types
from django.conf import settings
from django.http import HttpResponse
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from starlette.types import Message, Scope

from nodes.access import User
from threads.mcp_server import tools
from threads.tools.definitions import Definition, Kind

INSTRUCTIONS = (
    "A MeshThreads workspace: documents, files, and chats with agents, which are called threads. "
    "You act as {user}, whose home folder is `{user}`. Paths are whole, as in `{user}/Notes/Plan`."
)


async def answer(user: User, read_only: bool, scope: Scope, body: bytes) -> HttpResponse:
    response = HttpResponse()
    received: asyncio.Queue[Message] = asyncio.Queue()
    received.put_nowait({"type": "http.request", "body": body})

    async def send(message: Message) -> None:
        response.status_code = message.get("status", response.status_code)
        for name, value in message.get("headers", ()):
            response[name.decode()] = value.decode()
        response.write(message.get("body", b""))

    manager = StreamableHTTPSessionManager(
        _server(user, read_only),
        json_response=True,
        stateless=True,
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    )
    async with manager.run():
        await manager.handle_request(scope, received.get, send)
    return response


def _server(user: User, read_only: bool) -> Server[Any]:
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        offered = (t for t in tools.OFFERED.values() if t.kind is Kind.READS or not read_only)
        return types.ListToolsResult(tools=[*map(_described, offered)])

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if not (tool := tools.OFFERED.get(params.name)):
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {params.name[:100]!r}.")
        result = await tools.call(user, read_only, tool, params.arguments or {})
        content: list[types.ContentBlock] = [types.TextContent(text=result.text)]
        content += [types.ImageContent(mime_type=kind, data=data) for kind, data in result.images]
        return types.CallToolResult(content=content, is_error=not result.succeeded)

    return Server(
        "MeshThreads",
        instructions=INSTRUCTIONS.format(user=user.get_username()),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _described(tool: Definition) -> types.Tool:
    name = tool.spec.name
    return types.Tool(
        name=name,
        description=tools.description(tool),
        input_schema=tools.parameters(tool),
        annotations=types.ToolAnnotations(
            read_only_hint=tool.kind is Kind.READS,
            destructive_hint=name in tools.DESTRUCTIVE,
            open_world_hint=name in tools.OPEN_WORLD,
        ),
    )
