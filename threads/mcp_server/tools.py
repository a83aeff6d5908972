"""The agents' own workspace tools and the thread tools, as an MCP client calls them."""

import json
from dataclasses import replace

from django.db import transaction

from harnesses.contract import ToolResult
from nodes.access import User
from nodes.errors import Refusal, Unavailable
from nodes.live import runtime
from nodes.patches import Json
from threads import waiting
from threads.mcp_server import thread_tools
from threads.mcp_server.thread_tools import ThreadUse
from threads.models import CellStatus
from threads.tools import workspace
from threads.tools.definitions import DEFINITIONS, Definition, Kind, failure

PAGE = 40_000  # Characters. Claude Code refuses a result of more than 25,000 tokens.
START = "from_character"

_WORKSPACE = [t for t in DEFINITIONS.values() if t.function.__module__ == workspace.__name__]
OFFERED = {tool.spec.name: tool for tool in (*_WORKSPACE, *thread_tools.TOOLS)}
# It is the client that asks its user, and these are what it should ask about.
DESTRUCTIVE = {"patch", "edit_content", "move", "delete", "start_thread", "submit_message"}
OPEN_WORLD = {"start_thread", "submit_message"}


def description(tool: Definition) -> str:
    return tool.spec.description.removesuffix(" The user is asked first.")


def parameters(tool: Definition) -> Json:
    schema = tool.spec.parameters
    if tool.kind is not Kind.READS:
        return schema
    start = {"type": "integer", "description": "Where the next page of a long result begins."}
    return schema | {"properties": schema["properties"] | {START: start}}


async def call(user: User, read_only: bool, tool: Definition, arguments: Json) -> ToolResult:
    reads, use = tool.kind is Kind.READS, ThreadUse(user)
    if read_only and not reads:
        return failure("this token is read-only.")
    start = (arguments.pop(START, 0) if reads else 0) or 0
    if not (isinstance(start, int) and start >= 0):
        return failure(f"{START} must be a number from 0.")
    try:
        if reads:
            result = await runtime.read(tool.run, use, json.dumps(arguments))
        else:
            result = await runtime.write(_all_or_nothing, tool, use, json.dumps(arguments))
        if use.thread:
            await waiting.wait(user, use.thread, use.message_id, use.seconds)
            now = await runtime.read(waiting.progress, user, use.thread, use.message_id)
            failed = not reads and now.answer and now.answer.status == CellStatus.ERROR
            result = ToolResult(not failed, thread_tools.report(now))
    except Refusal as refusal:
        return failure(refusal)
    except runtime.OUTAGE as error:
        return failure(Unavailable(error))
    return _page(result, start, "read_thread" if use.thread else tool.spec.name)


@transaction.atomic
def _all_or_nothing(tool: Definition, use: ThreadUse, arguments: str) -> ToolResult:
    result = tool.run(use, arguments)
    transaction.set_rollback(not result.succeeded)
    return result


def _page(result: ToolResult, start: int, tool: str) -> ToolResult:
    end, length = start + PAGE, len(result.text)
    if not result.succeeded and length <= PAGE:
        return result
    if start >= length:
        return failure(f"the result has only {length} characters.")
    text = result.text[start:end]
    if end < length:
        where = f"This is characters {start} to {end} of {length}."
        text += f"\n\n[{where} For the next page, call {tool} with {START}={end}.]"
    return replace(result, text=text)
