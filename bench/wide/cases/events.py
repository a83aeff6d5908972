import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing

from bench.rig.client import applied
from bench.wide import answers
from bench.wide.case import TENFOLD, case
from bench.wide.cases.sockets import shared_chat
from bench.wide.people import Person
from bench.wide.provider import END
from bench.wide.sizes import CALLS, LINES, MESSAGES, VIEWERS
from bench.wide.stage import Stage
from nodes.patches import Json


async def followed(stage: Stage, people: Sequence[Person], path: str, prompt: str) -> list[Json]:
    """The answer to `prompt`, as each of `people` puts it together from their stream."""
    async with AsyncExitStack() as streams:

        async def follow(person: Person) -> Callable[[], Awaitable[Json]]:
            events = person.events(f"/api/v1/threads/{path}/-/events?items=1")
            _, snapshot = await anext(await streams.enter_async_context(aclosing(events)))

            async def answer() -> Json:
                thread = snapshot
                while thread["status"] != "idle" or len(thread["messages"]) < 4:
                    thread = applied(thread, *await anext(events))
                last: Json = max(thread["messages"].values(), key=lambda each: each["position"])
                return last

            return answer

        with stage.meter.paused():
            viewers = [await follow(person) for person in people]
        await stage.owner.api("POST", f"threads/{path}/-/messages", text=prompt)
        return await asyncio.gather(*(answer() for answer in viewers))


@case("events: a code block", LINES, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    prompt = stage.provider.prompt(text := answers.code(stage, n))
    [answer] = await followed(stage, [stage.owner], await stage.new_chat(), prompt)
    assert answer["text"] == text + END


@case("events: calls that read, in one step", CALLS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    prompt = stage.provider.prompt(steps=[answers.reads(stage, n)])
    [answer] = await followed(stage, [stage.owner], await stage.new_chat(), prompt)
    assert [call["status"] for call in answer["tool_calls"]] == ["success"] * n


@case("events: viewers of one answer", VIEWERS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    prompt = stage.provider.prompt(text := answers.prose(stage, 160), rate=100)
    seen = await followed(stage, stage.crowd, await shared_chat(stage), prompt)
    assert [answer["text"] for answer in seen] == [text + END] * n


@case("events: the snapshot of a long thread", MESSAGES, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    address = f"/api/v1/threads/{stage.owner.chat(0)}/-/events"
    async with aclosing(stage.owner.events(address)) as events:
        assert len((await anext(events))[1]["messages"]) >= n
