"""A short text from a harness, outside any answer: a title, a summary."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from harnesses.contract import End, Event, Fault, Retract, Step, Text


async def ask(
    run: AsyncGenerator[Event, None], most: int, note: Callable[[Event], Awaitable[None]]
) -> tuple[str, End]:
    """Past `most` characters it stops, as at a token limit. `note` gets every event."""
    text = ""
    async with aclosing(run) as events:
        async for event in events:
            await note(event)
            match event:
                case Text():
                    text += event.text
                case Retract():
                    text = ""
                case Step():
                    return "", End(Fault.UNFINISHED, "tool_calls")
                case End():
                    return text.strip(), event
            if len(text) > most:
                return text[:most].strip(), End(Fault.TOKEN_LIMIT)
    return "", End(Fault.CUT_STREAM)
