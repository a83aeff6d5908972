"""An answer's tool calls and changed nodes, as HTML."""

import json
from collections.abc import Iterator

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from nodes.patches import Json
from threads.models import FINISHED, CallStatus
from threads.page import disclosures

_SUBJECTS = ("path", "agent", "query", "url", "name", "thread_path")


def element(message: Json, number: int) -> str:
    return f"call-{message['id']}-{number}"


def sub_threads(message: Json) -> Iterator[tuple[str, str]]:
    """The running ones: the id of the element that shows each, and its path."""
    for number, each in enumerate(message["tool_calls"]):
        if each["status"] == CallStatus.RUNNING and (path := each.get("delegation_path")):
            yield f"sub-{element(message, number)}", path


def call(context: Json, number: int) -> SafeString:
    """`context` is the answer's."""
    message = context["message"]
    shown = message["tool_calls"][number]
    given = shown["arguments"]
    arguments = given if isinstance(given, dict) else {"": given} if given else {}
    decision = {"message_id": message["id"], "call_id": shown["id"]}
    more = {
        "call": shown,
        "number": number,
        "element": element(message, number),
        "subject": next((arguments[name] for name in _SUBJECTS if name in arguments), ""),
        "arguments": [*_flat(arguments)],
        "unfolded": shown["name"] == "delegate_to_agent" and shown["status"] not in FINISHED,
        "discloses": shown["name"] in disclosures.TOOLS,
        "approve": _command(context, "decide", **decision, approved=True),
        "deny": _command(context, "decide", **decision, approved=False),
    }
    return render_to_string("chat/call.html", context | more)


def calls(context: Json) -> SafeString:
    numbers = range(len(context["message"]["tool_calls"]))
    return mark_safe("".join(call(context, number).strip() for number in numbers))


def change_element(message: Json, change: Json) -> str:
    return f"change-{message['id']}-{change['id']}"


def changes(context: Json, only: Json | None = None) -> SafeString:
    message = context["message"]
    shown = [
        each
        | {"undo": _command(context, "undo", message_id=message["id"], node=each["id"])}
        | {"element": change_element(message, each)}
        for each in ([only] if only else message["updated_nodes"])
    ]
    html = render_to_string("chat/changes.html", context | {"changes": shown}) if shown else ""
    return mark_safe(html.strip())


def _flat(arguments: Json, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in arguments.items():
        if isinstance(value, dict) and value and not prefix:
            yield from _flat(value, f"{name}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield prefix + name, text


def _command(context: Json, action: str, **fields: object) -> str:
    """With the thread's path, since it may be a sub-thread on its parent's page."""
    return json.dumps({"action": action, "path": context["thread"]["path"], **fields})
