"""The official client against a running site."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from PIL import Image

from tests.clients import read_only_token
from tests.threads.tools.steps import calling, text_of


class Mcp:
    """Connects anew for each question."""

    def __init__(self, api, token=None, **options):
        self._url, self._options = f"{api.url}/mcp", options
        self._headers = {"Authorization": f"Bearer {token or api.account.token}"}

    def _ask(self, question):
        async def talk():
            async with httpx2.AsyncClient(headers=self._headers, timeout=60) as http:
                transport = streamable_http_client(self._url, http_client=http)
                async with Client(transport, **self._options) as client:
                    return await question(client)

        with ThreadPoolExecutor(1) as apart:  # From any loop that a browser test has left.
            return apart.submit(asyncio.run, talk()).result()

    @property
    def tools(self):
        return {tool.name: tool for tool in self._ask(Client.list_tools).tools}

    def call(self, tool, **arguments):
        return self._ask(lambda client: client.call_tool(tool, arguments))

    def text(self, tool, *, fails=False, **arguments):
        result = self.call(tool, **arguments)
        assert result.is_error == fails, result
        return result.content[0].text

    def report(self, tool, **arguments):
        return json.loads(self.text(tool, **arguments))


@pytest.mark.parametrize("era", ["auto", "legacy"])
def test_the_workspace_tools_act_as_the_tokens_user(api, stranger, era):
    mcp, path = Mcp(api, mode=era), f"{api.name}/Plan"

    mcp.text("create", path=path, content={"text": "Launch in May"})
    mcp.text("edit_content", path=path, old_text="May", new_text="June")

    assert mcp.text("get", path=path) == text_of(api, path) == "Launch in June"
    assert [hit["path"] for hit in mcp.report("search", query="launch june")["results"]] == [path]
    assert "Launch" not in Mcp(stranger, mode=era).text("get", path=path, fails=True)
    assert "path" in mcp.text("get", where=path, fails=True)
    mcp.text("delete", path=path)
    assert [entry["path"] for entry in api.get("/bin").json()["results"]] == [path]


def test_tools_say_whether_they_read_or_destroy(api):
    tools = Mcp(api).tools

    reading = {name for name, tool in tools.items() if tool.annotations.read_only_hint}
    assert reading == {"search", "get", "read_thread"}
    assert [tools[name].annotations.destructive_hint for name in ("create", "delete")] == [
        False,
        True,
    ]
    assert "asked" not in tools["delete"].description


def test_a_read_only_token_only_reads(site, api):
    mcp, path = Mcp(api, read_only_token(site, api)), api.write(f"{api.name}/Plan")

    assert set(mcp.tools) == {"search", "get", "read_thread"}
    assert "read-only" in mcp.text("delete", path=path, fails=True)
    assert mcp.text("get", path=path) == "Text"


def test_it_needs_a_token(api):
    refused = httpx2.post(f"{api.url}/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "ping"})

    assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert api.get(f"{api.url}/mcp").status_code == 405
    assert (
        api.post(
            f"{api.url}/mcp", content="{", headers={"Content-Type": "application/json"}
        ).status_code
        == 400
    )


def test_a_long_result_comes_in_pages_and_a_picture_as_one(api):
    mcp, whole, picture = Mcp(api), "".join(f"{n} é\n" for n in range(12_000)), BytesIO()
    path, pages, start = api.write(f"{api.name}/Long", whole), [], 0
    Image.new("RGB", (8, 8)).save(picture, "PNG")
    api.put(f"/nodes/{api.name}/a.png/-/file", content=picture.getvalue()).raise_for_status()

    while start is not None:
        page, _, footer = mcp.text("get", path=path, from_character=start).partition("\n\n[This is")
        pages.append(page)
        start = int(re.search(r"from_character=(\d+)", footer)[1]) if footer else None

    assert (len(pages), "".join(pages)) == (3, whole)
    assert mcp.call("get", path=f"{api.name}/a.png").content[1].mime_type == "image/png"


def test_a_thread_is_started_continued_awaited_and_stopped(api, provider):
    mcp, (prompt, gate) = Mcp(api), provider.pauses()

    started = mcp.report("start_thread", text="hello")
    at = {"thread_path": started["thread_path"]}
    sent = mcp.report("submit_message", text=prompt, wait_seconds=0, **at)
    gate.set()
    read = mcp.report("read_thread", wait_seconds=30, **at)
    mcp.report("submit_message", text="case=stall", wait_seconds=0, **at)

    assert started["answer"] == {"status": "completed", "error": None, "text": "echo: hello"}
    assert "read_thread" in sent["next"]
    assert read["answer"]["text"] == "First part. Second part."
    assert mcp.report("stop_thread", **at)["status"] == "cancelled"


def test_a_failed_round_is_an_error_and_an_approval_is_left_to_the_user(api):
    mcp, path = Mcp(api), api.write(f"{api.name}/Keep")

    assert "API key" in mcp.text("start_thread", text="case=bad_key", fails=True)
    assert "approve" in mcp.report("start_thread", text=calling("delete", path=path))["next"]
    assert api.can_read(path)
