"""Which outside tools an agent has."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from harnesses.contract import Tool, ToolResult
from harnesses.outside.failures import Failure
from harnesses.outside.models import McpServer, WebAccess
from harnesses.outside.servers import calls, listings
from harnesses.outside.web import fetch, search
from nodes.errors import Refusal
from nodes.inputs import storable
from nodes.patches import Json
from nodes.sql.prepared import prepared

Run = Callable[[Json], Awaitable[ToolResult]]


@dataclass(frozen=True)
class OutsideTool:
    spec: Tool
    # Runs on the event loop. A failure is a result too, with a sentence that the model can act on.
    run: Run
    destination: str  # What the request for approval names.


def offered(agent_path: str, wanted: Collection[str]) -> list[OutsideTool]:
    """The web tools in `wanted` that are on, and the tools of the agent's MCP servers."""
    tools = _web_tools(wanted)
    for server in _servers_of(agent_path):
        for listed in server.tools:
            run = partial(calls.call, server, listed["name"])
            tools.append(_tool(listings.spec(server, listed), run, server.name))
    return tools


def _web_tools(wanted: Collection[str]) -> list[OutsideTool]:
    turned_on: list[tuple[Tool, Run]] = []
    if search.SPEC.name in wanted or fetch.SPEC.name in wanted:
        for web in _web_access():
            if web.search_url:
                turned_on.append((search.SPEC, partial(search.run, web.search_url)))
            if web.fetch_pages:
                turned_on.append((fetch.SPEC, fetch.run))
    return [_tool(spec, run, _("the web")) for spec, run in turned_on if spec.name in wanted]


def _tool(spec: Tool, run: Run, destination: str) -> OutsideTool:
    async def answer(arguments: Json) -> ToolResult:
        try:
            result = await run(arguments)
        except (Failure, Refusal) as failure:
            result = ToolResult(False, str(failure))
        return replace(result, text=storable(result.text))

    return OutsideTool(spec, answer, destination)


@prepared
def _web_access() -> QuerySet[WebAccess]:
    return WebAccess.objects.all()


@prepared
def _servers_of(agent_path: str) -> QuerySet[McpServer]:
    return McpServer.objects.filter(agents__path=agent_path).order_by("name")
