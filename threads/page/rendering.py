"""The page's parts as HTML. First load and live updates use the same templates."""

from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from harnesses import registry
from nodes import paths
from nodes.markdown.render import render
from nodes.patches import Json
from threads.agents import shipped
from threads.models import RUNNING, CellStatus
from threads.page import calls, versions
from threads.summaries import split_summary

WINDOW = 50  # Messages that load at a time.


def is_own(thread: Json) -> bool:
    """Only its owner is given a thread's composer."""
    return "composer" in thread


def answer_html(text: str, *, streaming: bool = True) -> str:
    return render(split_summary(text, streaming=streaming)[0])


def prose(message: Json) -> str:
    """An answer's text, with a new paragraph wherever the model stopped to call tools."""
    text = message["text"]
    cuts = [0, *sorted({call["text_offset"] for call in message["tool_calls"]} - {0}), None]
    return "\n\n".join(text[start:end] for start, end in pairwise(cuts))


def context_of(message: Json, thread: Json) -> Json:
    """A thread that has an `element` is a sub-thread, shown there on its parent's page."""
    own = is_own(thread)
    context = {"message": message, "thread": thread, "own": own}
    return context | {"read_only": not own or "element" in thread}


def message(message: Json, thread: Json, *, streamed: bool = False) -> SafeString:
    """If its text has `streamed` into the page, the page gets it as a string to compare."""
    context = context_of(message, thread)
    context["versions"] = versions.of(message, thread)
    if message["role"] == "user":
        return render_to_string("chat/question.html", context)
    streaming = message["status"] == CellStatus.STREAMING
    agent = paths.last(message.get("agent") or "")
    started = datetime.fromisoformat(message["started_at"])
    context |= {
        "text": mark_safe(answer_html(prose(message), streaming=streaming)),
        "reasoning": mark_safe(render(message["reasoning"])),
        "summary": split_summary(message["text"])[1],
        "calls": calls.calls(context),
        "changes": calls.changes(context),
        "source": split_summary(prose(message))[0].strip(),
        "harness": registry.display_name(message.get("harness") or ""),
        "agent": "" if agent == shipped.DEFAULT else agent,
        "streaming": streaming,
        "streamed": streamed,
        "clock": f"{started:%H:%M:%S}",
    }
    if finished := message.get("finished_at"):
        context["seconds"] = (datetime.fromisoformat(finished) - started).total_seconds()
    return render_to_string("chat/answer.html", context)


def messages(
    shown: Iterable[Json],
    thread: Json,
    *,
    after: int | None = None,
    before: int | None = None,
) -> SafeString:
    """Messages in order, with links to those that are left out ahead of and among them.

    The page may already have those at the positions `after` and `before`.
    """
    if "element" in thread:
        return mark_safe("".join(message(each, thread) for each in shown))
    html = []
    for each in shown:
        html += [_left_out(thread, after, each["position"]), message(each, thread)]
        after = each["position"]
    return mark_safe("".join(html) + _left_out(thread, after, before or 0))


def _left_out(thread: Json, after: int | None, before: int) -> str:
    link = {"thread": thread, "after": after, "before": before}
    if after is None:
        return render_to_string("chat/earlier.html", link) if before else ""
    missing = before - after - 1
    return render_to_string("chat/gap.html", link | {"missing": missing}) if missing > 0 else ""


def conversation(document: Json) -> SafeString:
    everything = document["messages"].values()
    placed = (each for each in everything if each["position"] is not None)
    queued = (message(each, document) for each in everything if each["position"] is None)
    parts = {"messages": messages(placed, document), "queue": mark_safe("".join(queued))}
    return render_to_string("chat/conversation.html", parts | {"prefix": prefix(document)})


def prefix(thread: Json) -> str:
    """Of the ids of the elements that hold its messages. A sub-thread's path ends uniquely."""
    return f"in-{thread['path'].rpartition('-')[2]}-" if "element" in thread else ""


def header(thread: Json) -> SafeString:
    return render_to_string("chat/header.html", {"thread": thread, "own": is_own(thread)})


def activity(thread: Json) -> SafeString:
    context = {"thread": thread, "running": thread["status"] in RUNNING}
    return render_to_string("chat/activity.html", context)
