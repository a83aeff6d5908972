"""A thread that has outgrown its model's context goes on from a summary of its start.

The summary is stored on the answer that needed it, and so goes when that answer does.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import accumulate

from harnesses.asking import ask
from harnesses.contract import End, Event, Fault, Task, Turn
from nodes.inputs import storable
from nodes.patches import Json
from threads import reading
from threads.changes.edits import under_lease
from threads.changes.witnesses import turns
from threads.engine import journal
from threads.engine.history import History, Recap
from threads.usage.meter import Meter

SMALLEST_PART = 500  # Characters. A model that cannot take this much cannot be helped.
LONGEST_SUMMARY = 16_000
_INSTRUCTIONS = "You summarise a conversation, so that it can go on without its earlier part."
_REQUEST = (
    "Summarise all of the above in at most {words} words, in its own language. Keep the goals, "
    "decisions, facts, names, paths, what was done and what is still open. Write only the summary."
)


def plan(history: History, asked_at: int, own: Sequence[Turn]) -> tuple[Recap, str] | None:
    """How far a new summary reaches, and the text that it stands for. None if nothing is left.

    First the older messages go, then all before the question at `asked_at`, and then the answer's
    `own` steps. The question itself always stays.
    """
    said, recap = history.said, history.recap
    earlier = [position for position in said if position < asked_at]
    if earlier:
        sizes = [len(_transcript(said[position])) for position in earlier]
        ahead = zip(earlier, accumulate([0, *sizes]), strict=False)
        recent = (p for p, size in ahead if size >= 0.75 * sum(sizes) and _is_question(said[p]))
        new = Recap("", asked_at if history.is_own_recap else next(recent, asked_at))
        covered = [turn for position in earlier if position < new.before for turn in said[position]]
    elif len(own) > (steps := recap.steps if history.is_own_recap else 0):
        new = Recap("", asked_at, len(own))
        covered = [*(turn for part in said.values() for turn in part), *own[steps:]]
    else:
        return None
    return new, f"{recap.text}\n\n{_transcript(covered)}".strip()


async def summarise(
    meter: Meter, task: Task, transcript: str, note: Callable[[Event], Awaitable[None]]
) -> str | End:
    """Part by part, in parts that halve until the model takes them."""
    summary, size = "", max(len(transcript) // 2 + 1, SMALLEST_PART)
    while transcript:
        most = min(max(size // 3, SMALLEST_PART), LONGEST_SUMMARY)
        said = Turn("user", f"{summary}\n\n{transcript[:size]}".strip())
        request = Turn("user", _REQUEST.format(words=most // 12))
        part = replace(task, instructions=_INSTRUCTIONS, history=[said, request], tools=())
        text, end = await ask(meter.run(part), most, note)
        if text and end.fault in (None, Fault.TOKEN_LIMIT):
            summary, transcript = text + " …" * bool(end.fault), transcript[size:]
        elif end.fault is Fault.CONTEXT_TOO_LONG and size > SMALLEST_PART:
            size //= 2
        else:
            return end if end.fault else End(Fault.CONTEXT_TOO_LONG)
    return summary


def own_steps(thread_id: int, epoch: int) -> list[Turn]:
    with under_lease(thread_id, epoch) as edit:
        return [turn for turn in turns(reading.response(edit.thread)) if turn.calls]


def store(thread_id: int, epoch: int, recap: Recap, usage: Json) -> None:
    """The round then starts over, with the shorter history."""
    with under_lease(thread_id, epoch) as edit:
        fields = {"recap": storable(recap.text), "recap_before": recap.before}
        edit.change(reading.response(edit.thread), **fields, recap_steps=recap.steps, **usage)
        journal.release(edit, to_wait=False)


def _is_question(said: Sequence[Turn]) -> bool:
    return bool(said) and said[0].role == "user"


def _transcript(said: Sequence[Turn]) -> str:
    lines = []
    for turn in said:
        lines.append(f"{turn.role}: {turn.text}" + " [an image]" * len(turn.images))
        lines += [f"{call.name}({call.arguments}): {result.text}" for call, result in turn.calls]
    return "\n\n".join(lines)
