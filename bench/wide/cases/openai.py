import json

from bench.wide import answers
from bench.wide.case import TENFOLD, case, get
from bench.wide.provider import END
from bench.wide.sizes import AGENTS, CALLS, FEWER_MESSAGES, LINES
from bench.wide.stage import Stage
from nodes.patches import Json

ADDRESS = "/v1/chat/completions"

get("OpenAI: models", AGENTS, TENFOLD, "/v1/models", "Helper9")


async def completed(stage: Stage, prompt: str, *history: Json, **more: object) -> Json:
    messages = [*history, {"role": "user", "content": prompt}]
    body = {"model": "Assistant", "messages": messages, **more}
    reply: Json = json.loads(await stage.owner.fetch(ADDRESS, "POST", json=body))["choices"][0]
    return dict(reply["message"])


@case("OpenAI: a streamed code block", LINES, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    asked = {"role": "user", "content": stage.provider.prompt(text := answers.code(stage, n))}
    events = stage.owner.events(ADDRESS, model="Assistant", messages=[asked], stream=True)
    pieces = [chunk["choices"][0]["delta"].get("content") or "" async for _, chunk in events]
    assert "".join(pieces) == text + END


@case("OpenAI: a long history", FEWER_MESSAGES, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    history = [
        {"role": role, "content": stage.words(50)} for role in ("user", "assistant") * (n // 2)
    ]
    assert (await completed(stage, stage.provider.prompt(), *history))["content"] == END
    assert stage.provider.history_length == n + 1


@case("OpenAI: calls of the client's tools", CALLS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    tools = [{"type": "function", "function": {"name": f"tool{number}"}} for number in range(n)]
    prompt = stage.provider.prompt(steps=[[(f"tool{number}", {}) for number in range(n)]])
    assert len((await completed(stage, prompt, tools=tools))["tool_calls"]) == n
