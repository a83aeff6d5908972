"""A real MCP server: `mcp_server.py LOG` on stdio, `mcp_server.py LOG PORT [json]` on HTTP.

It lists three tools to a page, and notes in LOG each call that has an effect.
"""

import base64
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from PIL import Image
from starlette.responses import PlainTextResponse

KEY = "Bearer right-key-0123"


class Paging(MCPServer):
    async def _handle_list_tools(self, context, params):
        tools, start = await self.list_tools(), int((params and params.cursor) or 0)
        more = str(start + 3) if start + 3 < len(tools) else None
        return types.ListToolsResult(tools=tools[start : start + 3], next_cursor=more)


server = Paging("Test", log_level="CRITICAL")


def note(*entry):
    with Path(sys.argv[1]).open("a") as log:
        print(json.dumps(entry), file=log)


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    note("add", a, b)
    return a + b


@server.tool()
async def hang(child: bool = False) -> str:
    children = [subprocess.Popen(["sleep", "600"]).pid] if child else []  # noqa: ASYNC220
    note("hang", os.getpid(), *children)
    await anyio.sleep_forever()


@server.tool()
def fail(rejected: bool = False) -> str:
    raise MCPError(types.INVALID_PARAMS, "No such list") if rejected else ToolError("Out of stock")


@server.tool()
def crash() -> str:
    os._exit(1)


@server.tool()
def environment() -> dict[str, str]:
    return dict(os.environ)


@server.tool()
def everything() -> types.CallToolResult:
    picture = io.BytesIO()
    Image.new("RGB", (1000, 1000), "teal").save(picture, "BMP")  # 4 MB, in one event.
    encoded = base64.b64encode(picture.getvalue()).decode()
    notes = types.TextResourceContents(uri="notes://1", text="A note")
    table = types.BlobResourceContents(uri="notes://2", mime_type="text/csv", blob="YSxiCjEsMg==")
    content = [
        types.TextContent(text="Wor\0ds"),
        types.ImageContent(data=encoded, mime_type="image/bmp"),
        types.ImageContent(data="iVBORw0KGgoAAAAA", mime_type="image/png"),
        types.AudioContent(data="AAAA", mime_type="audio/wav"),
        types.ResourceLink(name="Report", uri="https://example.test/report"),
        types.EmbeddedResource(resource=notes),
        types.EmbeddedResource(resource=table),
    ]
    return types.CallToolResult(content=content, structured_content={"größe": 3})


for name in ("get", "files.read", "files_read", "x" * 100 + "1", "x" * 100 + "2"):
    server.add_tool(lambda name=name: name, name=name)


def with_key(app):
    async def checked(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", KEY.encode()) in scope["headers"]
        await (app if allowed else PlainTextResponse("No", 401))(scope, receive, send)

    return checked


if __name__ == "__main__":
    if len(sys.argv) == 2:
        server.run()
    else:
        plain = "json" in sys.argv[3:]
        app, port = with_key(server.streamable_http_app(json_response=plain)), int(sys.argv[2])
        uvicorn.run(app, host="127.0.0.1", port=port, timeout_graceful_shutdown=1)
