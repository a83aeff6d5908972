"""Makes any history one that a provider takes, whoever wrote it and however its rounds ended.

A turn is tidied by what came before it alone, so that a provider's cache keeps matching.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from harnesses.contract import Image, Task, ToolCall, ToolResult, Turn
from harnesses.providers.quirks import BLIND, Quirk
from nodes.errors import Refusal
from nodes.inputs import parse_object, storable
from nodes.patches import Json

NOTHING = "(empty)"
UNSEEN = "[An image was left out, because this model cannot read it.]"
WITHOUT_TOOLS = "You have no tools in this conversation. Never claim to have used one."
_PLAIN = {"type", "description", "enum", "required", "properties", "items", "anyOf"}


def memo(origin: str, kept: Json) -> Json:
    """As text, which any database gives back unchanged."""
    return {"origin": origin, "kept": storable(json.dumps(kept, ensure_ascii=False))}


def tidy(task: Task, origin: str, quirks: Set[Quirk]) -> Task:
    """`task` as it can be sent. A turn's memo is then what `origin` itself kept, or None."""
    instructions, tools = storable(task.instructions).strip(), task.tools
    if tools and Quirk.NO_TOOLS in quirks:
        instructions, tools = f"{instructions}\n\n{WITHOUT_TOOLS}".strip(), ()
    ids: set[str] = set()
    turns = [_turn(turn, origin, quirks, ids) for turn in task.history]
    turns = [turn for turn in turns if turn.text or turn.calls or turn.role == "user"]
    if not tools and quirks & {Quirk.NO_TOOLS, Quirk.CALLS_NEED_TOOLS}:
        turns = [told for turn in turns for told in _as_prose(turn)]
    if instructions and Quirk.NO_SYSTEM in quirks:
        instructions, turns = "", [Turn("user", instructions), *turns]
    if not turns or turns[0].role != "user":
        turns.insert(0, Turn("user", NOTHING))
    if quirks & {Quirk.ALTERNATING, Quirk.NO_SYSTEM}:
        turns = _joined(turns)
    offered = {tool_name(tool.name): tool for tool in tools}
    tools = [
        replace(t, name=name, parameters=_schema(t.parameters, quirks))
        for name, t in offered.items()
    ]
    return replace(task, instructions=instructions, history=turns, tools=tools)


def tool_name(name: str) -> str:
    """The form that every provider takes."""
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
        return name
    return f"_{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:53]}_{_digest(name)}"


def _turn(turn: Turn, origin: str, quirks: Set[Quirk], ids: set[str]) -> Turn:
    own = turn.memo if turn.memo and turn.memo.get("origin") == origin else None
    calls = []
    for call, result in turn.calls:
        # Nine letters and digits suit all: Mistral takes nothing else. A model may read its own.
        call_id = call.id if own and call.id else _digest(call.id)
        while call_id in ids:
            call_id = _digest(f"{call_id} {len(ids)}")  # Or the nth repeat would take n tries.
        ids.add(call_id)
        text, images = _seen(result.text, result.images, quirks)
        sent = ToolCall(storable(call_id), tool_name(call.name), _arguments(call.arguments))
        calls.append((sent, ToolResult(result.succeeded, text or NOTHING, images)))
    text, images = _seen(turn.text, turn.images if turn.role == "user" else (), quirks)
    if turn.role == "user" and not (text or images):
        text = NOTHING
    kept = json.loads(own["kept"]) if own and Quirk.STALE_MEMOS not in quirks else None
    return Turn(turn.role, text, calls, images, kept)


def _seen(text: str, images: Sequence[Image], quirks: Set[Quirk]) -> tuple[str, Sequence[Image]]:
    text = storable(text) if text.strip() else ""
    if images and quirks & BLIND:
        return f"{text}\n\n{UNSEEN}".lstrip("\n"), ()
    return text, images


def _arguments(written: str) -> str:
    """Servers parse earlier calls, and refuse all of a history for one that was broken."""
    written = storable(written)
    try:
        json.dumps(parse_object(written), allow_nan=False)  # 1e999 parses, as infinity.
    except (Refusal, ValueError):
        return json.dumps({"invalid_json": written} if written.strip() else {})
    return written


def _as_prose(turn: Turn) -> Iterator[Turn]:
    if not turn.calls:
        yield turn
        return
    called = (f"[Called {call.name} with {call.arguments}]" for call, _ in turn.calls)
    yield Turn("assistant", "\n".join([turn.text, *called]).strip())
    results = (f"[Result of {call.name}]\n{result.text}" for call, result in turn.calls)
    images = [image for _, result in turn.calls for image in result.images]
    yield Turn("user", "\n\n".join(results), images=images)


def _joined(turns: Sequence[Turn]) -> list[Turn]:
    """Gemma's and Mistral's templates refuse two turns of one role, as after a failed round."""
    joined: list[Turn] = []
    for turn in turns:
        if joined and joined[-1].role == turn.role and not joined[-1].calls:
            earlier = joined.pop()
            text = f"{earlier.text}\n\n{turn.text}".strip("\n")
            turn = replace(turn, text=text, images=[*earlier.images, *turn.images])
        joined.append(turn)
    return joined


def _schema(schema: Json, quirks: Set[Quirk]) -> Json:
    """Both APIs want an object with properties at the top, and no alternatives there."""
    schema = {k: v for k, v in schema.items() if k not in ("anyOf", "oneOf", "allOf", "$schema")}
    schema = {"properties": {}} | schema | {"type": "object"}
    return _plain(schema) if Quirk.PLAIN_SCHEMAS in quirks else schema


def _plain(schema: object) -> Json:
    plain = {k: v for k, v in schema.items() if k in _PLAIN} if isinstance(schema, dict) else {}
    if "properties" in plain:
        plain["properties"] = {name: _plain(part) for name, part in plain["properties"].items()}
    if "items" in plain:
        plain["items"] = _plain(plain["items"])
    if "anyOf" in plain:
        plain["anyOf"] = [_plain(part) for part in plain["anyOf"]]
    return plain


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:9]
