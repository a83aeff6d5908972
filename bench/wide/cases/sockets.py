import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from bench.wide import answers, sizes
from bench.wide.case import SAME, TENFOLD, case
from bench.wide.people import Person, Tab
from bench.wide.provider import END, Step
from bench.wide.sizes import CALLS, LINES, MESSAGES, SOCKETS, VIEWERS
from bench.wide.stage import Stage

IDLE_SECONDS = 4.4  # The site checks its subscriptions twice in this time.


async def answer(tab: Tab) -> str:
    return await tab.completed(await tab.begun())


async def asked(stage: Stage, prompt: str) -> str:
    async with stage.owner.watching(await stage.new_chat()) as tab:
        await tab.command("send", text=prompt)
        frames = await answer(tab)
    assert END in frames
    return frames


async def streamed(write: Callable[[Stage, int], str], mark: str, stage: Stage, n: int) -> None:
    assert mark in await asked(stage, stage.provider.prompt(write(stage, n)))


case("socket: an answer of prose", sizes.WORDS, TENFOLD)(
    partial(streamed, answers.prose, "strong>")
)
case("socket: a code block", LINES, TENFOLD)(partial(streamed, answers.code, "<code"))
case("socket: a table", sizes.ROWS, TENFOLD)(partial(streamed, answers.table, "<td"))


async def called(make: Callable[[Stage, int], Step], apart: bool, stage: Stage, n: int) -> None:
    calls = make(stage, n)
    steps = [[call] for call in calls] if apart else [calls]
    frames = await asked(stage, stage.provider.prompt(steps=steps))
    settled = frames.rpartition('class="answer"')[2]
    assert settled.count('class="call" data-status="success"') == n


for name, size, make, apart in [
    ("calls that read, in one step", CALLS, answers.reads, False),
    ("calls that read, a step each", CALLS, answers.reads, True),
    ("calls that write, in one step", CALLS, answers.writes, False),
    ("parallel sub-threads", sizes.SUB_THREADS, answers.delegations, False),
]:
    case(f"socket: {name}", size, TENFOLD)(partial(called, make, apart))


@case("socket: calls that each need approval", CALLS._replace(usual=2), TENFOLD)
async def _(stage: Stage, n: int) -> None:
    made = answers.writes(stage, n)
    async with stage.owner.watching(await stage.new_chat()) as tab:
        await tab.command("send", text=stage.provider.prompt(steps=[made, answers.deletes(made)]))
        key = await tab.begun()
        for number in range(n):
            await tab.until(f"call_1_{number}&quot;")
            await tab.command("decide", message_id=key, call_id=f"call_1_{number}", approved=True)
        assert END in await tab.completed(key)


@case("socket: queue messages, and stop", sizes.QUEUED, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    slow, quick = stage.provider.prompt(stage.words(999), rate=1), stage.provider.prompt()
    async with stage.owner.watching(await stage.new_chat()) as tab:
        await tab.command("send", text=slow)
        await tab.begun()
        for _ in range(n):
            await tab.command("send", text=quick)
            await tab.until('id="queue"')
        await tab.command("stop")
        await tab.until('data-status="cancelled"')
        await tab.until(END)
    assert stage.provider.history_length >= n


@case("socket: open a long chat, and type", MESSAGES, SAME)
async def _(stage: Stage, n: int) -> None:
    async with stage.owner.watching(stage.owner.chat(0)) as tab:
        await tab.command("draft", text=(typed := stage.new_name()))
        await tab.until(typed)


@case("socket: a document that changes", LINES, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    path, last = f"{stage.owner.name}/Long", stage.new_name()
    text = "\n\n".join([*(stage.words(12) for _ in range(n)), last])
    async with stage.owner.socket(f"/ws/node?path={path}") as tab:
        await tab.until("content")
        await stage.owner.api("PATCH", f"nodes/{path}", content={"text": text})
        await tab.until(last)


@asynccontextmanager
async def opened(chats: Iterable[tuple[Person, str]]) -> AsyncIterator[list[Tab]]:
    async with AsyncExitStack() as tabs:
        at_once = asyncio.Semaphore(5)

        async def open_one(person: Person, path: str) -> Tab:
            async with at_once:
                return await tabs.enter_async_context(person.watching(path))

        yield await asyncio.gather(*(open_one(*each) for each in chats))


@asynccontextmanager
async def waiting(stage: Stage, chats: Iterable[tuple[Person, str]]) -> AsyncIterator[list[Tab]]:
    """As `opened`, but opening and closing are not measured."""
    async with AsyncExitStack() as stack:
        with stage.meter.paused():
            tabs = await stack.enter_async_context(opened(chats))
        yield tabs
        with stage.meter.paused():
            await stack.aclose()


async def shared_chat(stage: Stage) -> str:
    path = await stage.new_chat()
    with stage.meter.paused():
        grant = f"nodes/{path}/-/access/group:crowd"
        await stage.owner.api("PUT", grant, role="viewer")
    return path


def own_chats(stage: Stage) -> list[tuple[Person, str]]:
    return [(person, person.chat(number)) for person in stage.crowd for number in range(1, 11)]


@case("socket: viewers of one answer", VIEWERS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    path, prompt = (
        await shared_chat(stage),
        stage.provider.prompt(answers.prose(stage, 280), rate=100),
    )
    async with waiting(stage, [(person, path) for person in stage.crowd]) as tabs:
        await stage.owner.api("POST", f"threads/{path}/-/messages", text=prompt)
        assert sum(END in seen for seen in await asyncio.gather(*map(answer, tabs))) == n


@case("socket: idle viewers of one chat", VIEWERS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    path = await shared_chat(stage)
    async with waiting(stage, [(person, path) for person in stage.crowd]) as tabs:
        await idle(stage, tabs, n)


@case("socket: idle tabs", SOCKETS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    async with waiting(stage, own_chats(stage)) as tabs:
        await idle(stage, tabs, n)


@case("socket: tabs that connect", SOCKETS._replace(usual=50), TENFOLD)
async def _(stage: Stage, n: int) -> None:
    async with opened(own_chats(stage)[:n]) as tabs:
        assert len(tabs) == n


async def idle(stage: Stage, tabs: list[Tab], n: int) -> None:
    await asyncio.sleep(IDLE_SECONDS)
    with stage.meter.paused():
        for tab in tabs:
            await tab.command("ping", ref="alive")
        assert len([await tab.until("alive") for tab in tabs]) == n
