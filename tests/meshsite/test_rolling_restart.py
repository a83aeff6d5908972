"""Every process of a cluster is stopped and started in turn, while threads talk without a pause."""

import asyncio
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from itertools import count

import pytest

from bench.rig.client import Client
from bench.rig.provider import begin, send, serving
from bench.rig.site import Site
from tests.clients import RUNNING

pytestmark = pytest.mark.only("cluster")

THREADS = 8


def answer_to(prompt):
    return [f"{prompt}:{number} " for number in range(20)]


class Load:
    """Each round creates a document and then answers. One thread is held until `over`."""

    def __init__(self):
        self.over, self.streams = asyncio.Event(), Counter()

    async def complete(self, request):
        messages = (await request.json())["messages"]
        prompt = [message for message in messages if message["role"] == "user"][-1]["content"]
        response = await begin(request)
        with suppress(ConnectionError):
            if messages[-1]["role"] == "user":
                document = {"path": f"{self.home}/{prompt}", "content": {"text": prompt}}
                function = {"name": "create", "arguments": json.dumps(document)}
                await send(response, tool_calls=[{"index": 0, "id": prompt, "function": function}])
                await send(response, "tool_calls")
                return response
            self.streams[prompt] += 1
            for number, word in enumerate(answer_to(prompt)):
                await send(response, content=word)
                held = prompt.startswith("held") and number == 10
                await (self.over.wait() if held else asyncio.sleep(0.1))
            await send(response, "stop")
        return response

    async def talk(self, client, name):
        """Returns what it asked, and the messages as stored and as a viewer has them."""
        asked = [f"{name}-0"]
        path = (await client.call("POST", "threads", text=asked[0], message_id=asked[0]))["path"]
        address, later = f"threads/{path}/-/messages", (f"{name}-{n}" for n in count(1))
        async with aclosing(client.follow(path)) as views:
            async for view in views:
                if view["status"] in RUNNING or len(view["messages"]) < 2 * len(asked):
                    continue
                if self.over.is_set():
                    return asked, await client.listed(address), view["messages"]
                asked.append(next(later))
                await client.call("POST", address, text=asked[-1], message_id=asked[-1])


def restart_in_turn(site):
    statuses = []
    for process in [*site.workers, *site.webs, site.beat]:
        statuses.append(process.stop())
        process.start()
        site.wait_for(process)
    return statuses


async def roll():
    load = Load()
    async with serving(load.complete) as env:
        with Site("cluster", env | {"MESH_TITLES": "off"}, webs=2, workers=2) as site:
            [account] = site.accounts(1)
            load.home = account.name
            async with aclosing(Client(site.urls, account)) as client, asyncio.timeout(900):
                names = ["held", *(f"busy{number}" for number in range(THREADS))]
                talking = asyncio.gather(*(load.talk(client, name) for name in names))
                while len(load.streams) < len(names) and not talking.done():  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
                statuses = await asyncio.to_thread(restart_in_turn, site)
                load.over.set()
                return load, await talking, statuses, client.server_errors, site.logs


def test_a_rolling_restart_under_load_fails_no_round():
    with ThreadPoolExecutor() as elsewhere:  # Playwright may hold this thread's loop.
        load, talks, statuses, server_errors, logs = elsewhere.submit(asyncio.run, roll()).result()

    for asked, messages, viewed in talks:
        expected = [text for prompt in asked for text in (prompt, "".join(answer_to(prompt)))]
        assert [message["text"] for message in messages] == expected
        assert [viewed[message["id"]]["text"] for message in messages] == expected
        assert {message["status"] for message in messages} == {"completed"}
        # A second `create` of the same document would have failed.
        calls = [[call["status"] for call in answer["tool_calls"]] for answer in messages[1::2]]
        assert calls == [["success"]] * len(asked)
    assert load.streams["held-0"] > 1  # It was handed over.
    assert (set(statuses), server_errors) == ({0}, 0)
    assert "Traceback" not in logs
