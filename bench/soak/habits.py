"""What users do. Each habit checks how it went and deletes what it made, so nothing should grow."""

import asyncio
import json
import random
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

import aiohttp

from bench.rig.plans import START, Plan
from bench.soak.user import PASSWORD, User

Habit = Callable[[User], Awaitable[None]]
HABITS: dict[Habit, float] = {}  # With the seconds from one start to the next.
LONG = Plan(tokens=3000)  # It is never heard out.


def every(seconds: float) -> Callable[[Habit], Habit]:
    def register(habit: Habit) -> Habit:
        HABITS[habit] = seconds
        return habit

    return register


@every(3)
async def chat(user: User) -> None:
    async with user.tab() as tab:
        for _ in range(2):
            await tab.command("draft", text="Typing")
            await tab.send(Plan(tokens=random.randint(3, 200)).prompt)
            await tab.until('"ref":"send"')
            thread = await user.api("GET", f"threads/{tab.path}?wait=120")
            assert thread["answer"]["status"] == "completed"
    await user.api("DELETE", f"threads/{tab.path}")


@every(5)
async def stop_or_vanish(user: User) -> None:
    async with (
        user.thread(LONG, wait=0) as thread,
        user.tab(thread["path"]) as leaving,
        user.tab(thread["path"]) as staying,
    ):
        for _ in range(5):  # Each takes the place of the last before that has begun.
            await leaving.command("watch", path=thread["path"])
        leaving.vanish()
        await asyncio.sleep(random.random())
        await staying.command("stop")
        stopped = await user.api("GET", f"threads/{thread['path']}?wait=120")
        assert stopped["answer"]["status"] == "cancelled"


@every(4)
async def event_stream(user: User) -> None:
    """Its thread is deleted in the middle of the answer."""
    async with user.thread(LONG, wait=0) as thread:
        stream = await user.http.get(f"{user.url}/api/v1/threads/{thread['path']}/-/events")
        assert await stream.content.readuntil(b"event: append")
    await stream.read()


@every(4)
async def completion(user: User) -> None:
    """Half of them hang up."""
    plan = random.choice([LONG, Plan(tokens=40)])
    messages = [{"role": "user", "content": plan.prompt}]
    body = {"model": "Assistant", "messages": messages, "stream": True}
    async with user.http.post(f"{user.url}/v1/chat/completions", json=body) as stream:
        assert plan is LONG or (await stream.text()).endswith("[DONE]\n\n")
    await user.api("DELETE", f"threads/{stream.headers['X-Thread-Path']}")


@every(5)
async def mcp(user: User) -> None:
    async def call(name: str, **arguments: str) -> str:
        params = {"name": name, "arguments": arguments}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        accept = {"Accept": "application/json, text/event-stream"}
        async with user.http.post(f"{user.url}/mcp", json=body, headers=accept) as response:
            result = (await response.json())["result"]
        assert not result["isError"], result
        return str(result["content"][0]["text"])

    await call("search", query=START)
    report = await call("start_thread", text=Plan(tokens=20).prompt)
    await user.api("DELETE", f"threads/{json.loads(report)['thread_path']}")


@every(6)
async def tools_and_approval(user: User) -> None:
    at = {"path": user.new_path()}
    create = ("create", at | {"content": {"text": "Soon gone"}})
    edit = ("edit_content", at | {"old_text": "Soon", "new_text": "Nearly"})
    async with user.thread(Plan(calls=(create, edit, ("delete", at)))) as thread:
        answer = thread["answer"]
        decision = {"message_id": answer["id"], "call_id": answer["tool_calls"][-1]["id"]}
        address = f"threads/{thread['path']}/-/approvals?wait=120"
        thread = await user.api("POST", address, **decision, approved=True)
        assert thread["answer"]["status"] == "completed"
    await user.purge(at["path"])


@every(8)
async def sub_threads(user: User) -> None:
    plan = Plan(tokens=30)
    for _ in range(2):
        plan = Plan(calls=(("delegate_to_agent", {"agent": "Worker", "task": plan.prompt}),))
    async with user.tab() as tab:
        await tab.send(plan.prompt)
        await tab.until('"started"')
        answer = (await user.api("GET", f"threads/{tab.path}?wait=120"))["answer"]
        assert [call["status"] for call in answer["tool_calls"]] == ["success"]
    await user.api("DELETE", f"threads/{tab.path}")


@every(4)
async def provider_error(user: User) -> None:
    async with user.thread(Plan(fault=random.choice(["cut", 401, 429, 500]))) as thread:
        assert thread["retry_at"] or thread["answer"]["status"] == "error"


@every(10)
async def upload(user: User) -> None:
    """Large enough for a temporary file."""
    path, text = f"{user.new_path()}.txt", secrets.token_hex(70_000)
    await user.api("PUT", f"nodes/{path}/-/file", text.encode())
    async with user.http.get(f"{user.url}/api/v1/nodes/{path}/-/file") as download:
        assert await download.text() == text
    await user.api("DELETE", f"nodes/{path}")
    await user.purge(path)


@every(10)
async def broken_upload(user: User) -> None:
    async def some() -> AsyncIterator[bytes]:
        yield bytes(300_000)
        await asyncio.Future()

    with suppress(TimeoutError):
        async with asyncio.timeout(1):
            await user.http.put(f"{user.url}/api/v1/nodes/{user.new_path()}/-/file", data=some())


@every(60)
async def small_import(user: User) -> None:
    name = secrets.token_hex(6)
    said = [{"uuid": by, "sender": by, "text": "Long ago"} for by in ("human", "assistant")]
    export = [{"uuid": name, "name": name, "chat_messages": said}]
    job = await user.api("POST", "imports?name=export.json", json.dumps(export).encode())
    while job["status"] in ("queued", "running"):
        await asyncio.sleep(2)
        job = await user.api("GET", f"imports/{job['id']}")
    [thread] = (await user.api("GET", f"threads?q=name:{name}"))["results"]
    await user.api("DELETE", f"threads/{thread['path']}")


@every(3)
async def search(user: User) -> None:
    await user.api("GET", f"nodes?q={START} {secrets.token_hex(2)}")
    async with user.browser() as browser:
        await (await browser.get(f"/palette?q={START}")).read()


@every(30)
async def sign_in(user: User) -> None:
    jar = aiohttp.CookieJar(unsafe=True)
    async with aiohttp.ClientSession(user.url, cookie_jar=jar, raise_for_status=True) as browser:

        async def post(address: str, **form: str) -> str:
            [token] = [cookie.value for cookie in jar if cookie.key == "csrftoken"]
            async with browser.post(address, data=form | {"csrfmiddlewaretoken": token}) as page:
                return page.url.path

        await (await browser.get("/login")).read()
        if random.random() < 0.2:
            assert await post("/login", username=secrets.token_hex(4), password="?") == "/login"
        assert await post("/login", username=user.name, password=PASSWORD) == "/"
        await post("/logout")


@every(15)
async def stalled_viewers(user: User) -> None:
    """Of a document that keeps changing. Only the site can end their connections."""
    path = user.new_path()

    async def write() -> None:
        content = {"text": secrets.token_hex(125_000)}
        await user.api("PUT", f"nodes/{path}", node_type="Markdown", content=content)

    await write()
    await user.stall(f"/api/v1/nodes/{path}")
    await user.stall(f"/api/v1/nodes/{path}/-/events")
    upgrade = ("Upgrade: websocket", "Connection: Upgrade", "Sec-WebSocket-Version: 13")
    await user.stall(f"/ws/node?path={path}", *upgrade, f"Sec-WebSocket-Key: {'A' * 22}==")
    await write()
    await asyncio.sleep(30)
    await user.api("DELETE", f"nodes/{path}")
    await user.purge(path)
