"""What one viewer's page is sent for a thread's changes: HTMX partials, and splices of text."""

from collections.abc import Iterator
from itertools import zip_longest

from nodes import patches
from nodes.live.changes import Append, Change
from nodes.live.sockets import data, swap
from nodes.markdown.render import render
from nodes.markdown.stream import MarkdownStream
from nodes.patches import Json
from threads.models import RUNNING, UNSETTLED, Status
from threads.page import calls, rendering


class ThreadFrames:
    """Holds the thread's state and its unsettled messages, which is all that deltas touch."""

    def __init__(self, document: Json) -> None:
        self._thread = {key: value for key, value in document.items() if key != "messages"}
        self._open = {k: m for k, m in document["messages"].items() if m["status"] in UNSETTLED}
        self._streams: dict[tuple[str, str], MarkdownStream] = {}

    @staticmethod
    def everything(document: Json) -> str:
        if element := document.get("element"):
            return swap(element, "innerMorph", rendering.conversation(document))
        return (
            swap("header", "innerMorph", rendering.header(document))
            + swap("conversation", "innerMorph", rendering.conversation(document))
            + swap("activity", "innerMorph", rendering.activity(document))
        )

    @property
    def sub_threads(self) -> dict[str, str]:
        return {k: path for each in self._open.values() for k, path in calls.sub_threads(each)}

    @property
    def is_splicing(self) -> bool:
        return bool(self._streams)

    def can_show(self, change: Change) -> bool:
        """False for a cut, or a change to a settled message: those take a new snapshot."""
        messages = change.patch.get("messages", {})
        return (
            "branches" not in change.patch
            and all(new and (key in self._open or "id" in new) for key, new in messages.items())
            and all(append.id in self._open for append in change.appends)
        )

    def show(self, change: Change) -> Iterator[str]:
        patch = dict(change.patch)
        messages = patch.pop("messages", {})
        for append in change.appends:
            self._write(append)
            if _is_about_calls(messages.get(append.id, {})):  # Or else the whole message follows.
                yield self._splice(append)
        if not change.patch:
            return
        before, self._thread = self._thread, patches.apply(self._thread, patch)
        html = "".join(self._message(key, fields) for key, fields in messages.items())
        is_the_page = "element" not in before
        if is_the_page and _header(before) != _header(self._thread):
            html += swap("header", "innerMorph", rendering.header(self._thread))
        if is_the_page and _activity(before) != _activity(self._thread):
            html += swap("activity", "innerMorph", rendering.activity(self._thread))
        if html:
            yield html
        if is_the_page and "composer" in patch:
            yield data(draft=self._thread["composer"])

    def _write(self, append: Append) -> None:
        message = self._open[append.id]
        if append.offset != len(message[append.field]):
            self._streams.pop((append.id, append.field), None)
        message[append.field] = message[append.field][: append.offset] + append.text

    def _splice(self, append: Append) -> str:
        key, text, frame = (append.id, append.field), append.text, dict[str, int]()
        if key not in self._streams:
            markdown = rendering.answer_html if append.field == "text" else render
            self._streams[key] = MarkdownStream(markdown)
            message = self._open[append.id]
            text = rendering.prose(message) if append.field == "text" else message["reasoning"]
            frame["anew"] = 1
        splice = self._streams[key].add(text)
        if splice.open is not None:
            frame["open"] = splice.open
        return data(to=f"{append.field}-{append.id}", drop=splice.drop, html=splice.html, **frame)

    def _message(self, key: str, fields: Json) -> str:
        before = self._open.pop(key, None)
        message = patches.apply(before, fields)
        if message["status"] in UNSETTLED:
            self._open[key] = message
        streams = [self._streams.pop((key, field), None) for field in ("text", "reasoning")]
        if before and _is_about_calls(fields):
            return self._calls(before, message)
        element = f"message-{key}"
        if before and "position" not in fields:
            html = rendering.message(message, self._thread, streamed=any(streams))
            return swap(element, "outerMorph", html)
        html = rendering.message(message, self._thread)
        holder = rendering.prefix(self._thread) + ("messages" if "position" in message else "queue")
        place = swap(holder, "beforeend", html)
        return swap(element, "delete") + place if before else place

    def _calls(self, before: Json, message: Json) -> str:
        """Only those that changed, so that bytes grow with their number and no faster."""
        context, html = rendering.context_of(message, self._thread), ""
        for number, (old, new) in enumerate(
            zip_longest(before["tool_calls"], message["tool_calls"])
        ):
            if old is None:
                html += swap(f"calls-{message['id']}", "beforeend", calls.call(context, number))
            elif old != new:
                html += swap(
                    calls.element(message, number), "outerMorph", calls.call(context, number)
                )
        for old, new in zip_longest(before["updated_nodes"], message["updated_nodes"]):
            if old is None:
                html += swap(f"changes-{message['id']}", "beforeend", calls.changes(context, new))
            elif old != new:
                element = calls.change_element(message, old)
                html += swap(element, "outerMorph", calls.changes(context, new))
        return html


def _is_about_calls(fields: Json) -> bool:
    """Whether the rest of an open message looks the same after this patch."""
    return all(
        name in ("tool_calls", "updated_nodes", "model", "agent") or name.endswith("_tokens")
        for name in fields
    )


def _header(thread: Json) -> tuple[object, ...]:
    return thread["name"], thread["status"] == Status.DONE


def _activity(thread: Json) -> tuple[object, ...]:
    return thread["status"] in RUNNING, *map(
        thread.get, ("requested_status", "retry_at", "waiting_for")
    )
