"""Measures the delay before the first token and CPU per token, for each API and each harness."""

import argparse
import asyncio
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from pathlib import Path

import claude_agent_sdk as claude
import copilot
import psutil
from aiohttp import web

from bench.load import provider as paced
from bench.rig.client import Client
from bench.rig.processes import clean_environment
from bench.rig.provider import begin, listening
from bench.rig.runtimes import COPILOT, pointed_at
from bench.rig.site import MODES, Site
from bench.rig.usage import usage

OWN_MILLISECONDS = 50
KEY = "sk-dummy"
SHORT = "tokens=10 rate=50"
STREAMS, TOKENS, RATE = 4, 2000, 200

Bare = Callable[[str, str], Awaitable[float]]


async def anthropic_messages(request: web.Request) -> web.StreamResponse:
    """`paced.completions` in Anthropic's form."""
    prompt = json.dumps((await request.json())["messages"][-1])
    count, rate = paced.setting("tokens", prompt, 3), paced.setting("rate", prompt, 0)
    response, started = await begin(request), time.monotonic()

    async def send(kind: str, **fields: object) -> None:
        data = json.dumps({"type": kind, **fields})
        await response.write(f"event: {kind}\ndata: {data}\n\n".encode())

    message = {"id": "msg_1", "role": "assistant", "model": paced.MODEL, "content": []}
    await send("message_start", message=message | {"usage": {"input_tokens": 10}})
    await send("content_block_start", index=0, content_block={"type": "text", "text": ""})
    for sent, token in enumerate(paced.answer(count), start=1):
        await send("content_block_delta", index=0, delta={"type": "text_delta", "text": token})
        await asyncio.sleep(started + sent / rate - time.monotonic() if rate else 0)
    await send("content_block_stop", index=0)
    await send("message_delta", delta={"stop_reason": "end_turn"}, usage={"output_tokens": count})
    await send("message_stop")
    return response


BOTH_APIS = (
    web.post("/v1/chat/completions", paced.completions),
    web.post("/v1/messages", anthropic_messages),
    web.get("/v1/models", paced.models),
)


async def bare_claude_code(origin: str, home: str) -> float:
    """Seconds to the first token through the SDK alone, with no history and no tools."""
    env = {"HOME": home, "ANTHROPIC_BASE_URL": origin, "ANTHROPIC_API_KEY": KEY}
    env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    options = claude.ClaudeAgentOptions(
        tools=[], cwd=home, env=env, include_partial_messages=True, extra_args={"bare": None}
    )
    started = time.monotonic()
    tokens = [
        time.monotonic() - started
        async for message in claude.query(prompt=SHORT, options=options)
        if isinstance(message, claude.StreamEvent) and "delta" in message.event
    ]
    return tokens[0]


async def bare_copilot(origin: str, home: str) -> float:
    tokens, started = [], time.monotonic()

    def note(event: copilot.SessionEvent) -> None:
        if event.type.value == "assistant.message_delta":
            tokens.append(time.monotonic() - started)

    async with copilot.CopilotClient(
        connection=copilot.RuntimeConnection.for_stdio(path=str(COPILOT)),
        env={"HOME": home, "COPILOT_OFFLINE": "true"},
        working_directory=home,
        base_directory=home,
        use_logged_in_user=False,
        mode="empty",
    ) as client:
        session = await client.create_session(
            model=paced.MODEL,
            provider={"type": "openai", "base_url": f"{origin}/v1", "api_key": KEY},
            available_tools=[],
            streaming=True,
            on_event=note,
        )
        await session.send_and_wait(SHORT)
    return tokens[0]


async def round_of(client: Client, harness: str, prompt: str) -> float:
    """Seconds from sending a thread's second message until its viewer holds the first token."""
    path = (await client.call("POST", "threads", text="Hi", name="Bench"))["path"]
    started = first = 0.0
    async for thread in client.follow(path):
        answers = [m for m in thread["messages"].values() if m["role"] == "assistant"]
        if not started and answers and thread["status"] == "idle":
            started, address = time.monotonic(), f"threads/{path}/-/messages"
            await client.call("POST", address, text=prompt, harness=harness)
        elif len(answers) == 2:
            first = first or (time.monotonic() if answers[1]["text"] else 0)
            if thread["status"] == "idle":
                break
    if (answers[1]["status"], answers[1]["harness"]) != ("completed", harness):
        raise RuntimeError(f"{harness} did not answer: {answers[1]}")
    return first - started


def cpu_seconds(site: Site) -> tuple[float, float]:
    """Of the site's own processes, and of their children."""
    pids = {process.pid for process in [*site.webs, *site.workers]}
    own = sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)
    return own, usage(pids).cpu_seconds - own


async def measure(
    site: Site, harness: str, bare: Bare | None, origin: str, rounds: int
) -> tuple[bool, str]:
    async with aclosing(Client(site.urls, *site.accounts(1))) as client:
        if bare:
            await client.call("PUT", f"harnesses/{harness}/install")
            await client.call("PUT", f"harnesses/{harness}/login", key=KEY)
        await round_of(client, harness, SHORT)  # Imports, and the first connection.
        ours, theirs = [], []
        for _ in range(rounds):  # In turns, so that both meet the same load.
            ours.append(1000 * await round_of(client, harness, SHORT))
            with tempfile.TemporaryDirectory() as home:
                theirs.append(1000 * await bare(origin, home) if bare else 0)
        before, long = cpu_seconds(site), f"tokens={TOKENS} rate={RATE}"
        await asyncio.gather(*(round_of(client, harness, long) for _ in range(STREAMS)))
        spent = zip(before, cpu_seconds(site), strict=True)
    server, runtime = (10**6 * (after - before) / (STREAMS * TOKENS) for before, after in spent)
    first, alone = statistics.median(ours), statistics.median(theirs)
    figures = f"first token {first:.0f} ms; CPU per token {server:.0f} µs"
    if bare:
        figures += (
            f", and {runtime:.0f} µs in the runtime; the bare runtime takes {alone:.0f} ms,"
            f" so the site adds {first - alone:.0f} ms (target: under {OWN_MILLISECONDS})"
        )
    return not bare or first - alone < OWN_MILLISECONDS, figures


async def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m bench.harnesses", description=__doc__)
    parser.add_argument("--mode", choices=MODES, default="embedded")
    parser.add_argument("--rounds", type=int, default=20, help="of which the median is taken")
    options, all_met = parser.parse_args(), True
    if not COPILOT:
        parser.error("Run bin/copilot-runtime first.")
    clean = clean_environment(Path(tempfile.gettempdir()))
    os.environ.clear()  # Claude Code's SDK would hand on any key or address in it.
    os.environ.update(clean)
    async with listening(*BOTH_APIS) as origin:
        openai, anthropic = {"OPENAI_BASE_URL": f"{origin}/v1"}, {"ANTHROPIC_BASE_URL": origin}
        for name, harness, env, bare in [
            ("OpenAI's API", "MeshWeaver", openai, None),
            ("Anthropic's API", "MeshWeaver", anthropic, None),
            ("Claude Code", "ClaudeCode", openai, bare_claude_code),
            ("Copilot", "Copilot", openai, bare_copilot),
        ]:
            with Site(options.mode, env | pointed_at(origin) | {"MESH_MODEL": paced.MODEL}) as site:
                met, figures = await measure(site, harness, bare, origin, options.rounds)
            print(f"{'met' if met else 'MISSED':6} {name:16} {figures}", flush=True)
            all_met &= met
    return all_met


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else 1)
