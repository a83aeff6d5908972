"""Holds what the site stored against what it acknowledged and what the model said."""

import math
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

from bench.chaos.answers import END, Answer, Call, answer_to
from bench.chaos.records import FINISHED, Family, Record, at_rest, view_difference
from nodes.patches import Json


class Breach(StrEnum):
    LOST = "acknowledged messages lost"
    DOUBLED = "cells or text doubled"
    WEDGED = "threads wedged"
    FALSE_COMPLETED = "false `completed`"
    STALE_VIEW = "streams that differ from the store"
    DOUBLED_EFFECT = "effects doubled"
    LOST_EFFECT = "effects lost, or without a successful call"
    UNAPPROVED = "effects without approval"
    DOUBLED_CHILD = "children doubled"
    WEDGED_PARENT = "parents wedged"
    ORPHAN = "children left running"
    FALSE_SUCCESS = "failed children passed as success"


Found = Iterator[tuple[Breach, str]]


def breaches(family: Family) -> Found:
    """Each broken promise, with the evidence."""
    for record in family.records:
        yield from of_thread(record)
    yield from of_effects(family)
    yield from of_children(family)


def of_thread(record: Record) -> Found:
    thread, cells = record.thread, record.messages + record.thread["pending"]
    stored = Counter(cell["text"] for cell in cells if cell["role"] == "user")
    yield from ((Breach.LOST, text) for text in record.acknowledged if not stored[text])
    yield from ((Breach.DOUBLED, text) for text, count in stored.items() if count > 1)
    yield from _of_answers(record.messages)
    if not at_rest(thread) or not all(map(_is_settled, cells)) or _is_unanswered(record):
        yield Breach.WEDGED, f"{thread['status']}: {cells[-2:]}"
    if difference := view_difference(record):
        yield Breach.STALE_VIEW, str(difference)


def of_effects(family: Family) -> Found:
    marks = family.ledger["content"]["text"].removesuffix(END).split()
    happened = Counter(("edit_content", f"{mark} {END}") for mark in marks)
    happened.update(("create", path) for path in (family.documents + family.binned).elements())
    happened.update(("delete", path) for path in family.binned.elements())
    claimed = set()
    for cell, call in family.calls():
        effect = call["name"], call["arguments"].get("new_text") or call["arguments"].get("path")
        approved = call["name"] == "delete" and effect[1] in family.approved
        if call["name"] in ("edit_content", "create", "delete") and call["status"] == "success":
            claimed.add(effect)
        elif approved and cell["status"] == "completed":
            yield Breach.LOST_EFFECT, f"approved, and not done: {call}"
    yield from ((Breach.DOUBLED_EFFECT, str(each)) for each, n in happened.items() if n > 1)
    yield from ((Breach.LOST_EFFECT, str(each)) for each in claimed ^ happened.keys())
    yield from ((Breach.UNAPPROVED, path) for path in family.binned.keys() - family.approved)
    if surplus := family.ledger["version"] - 1 - len(marks):
        kind = Breach.DOUBLED_EFFECT if surplus > 0 else Breach.LOST_EFFECT
        yield kind, f"{len(marks)} edits made {family.ledger['version']} versions"


def of_children(family: Family) -> Found:
    children = {each.thread["path"]: each for each in family.records if each.thread["parent"]}
    yield from ((Breach.ORPHAN, path) for path in family.outlived)
    for _, call in family.calls():
        if call["name"] != "delegate_to_agent":
            continue
        child = children.pop(call["delegation_path"], None)
        running, ended = child and not at_rest(child.thread), call["status"] in FINISHED
        if call["status"] == "running" and not running:
            yield Breach.WEDGED_PARENT, str(call)
        if ended and running:
            yield Breach.ORPHAN, str(call)
        answered = child and child.messages and _answered(child.messages[-1])
        closing = "".join(answer_to(call["arguments"]["task"], 1).steps[-1].words).strip()
        if call["status"] == "success" and not (answered and call["result"] == closing):
            yield Breach.FALSE_SUCCESS, str(call)
        if call["status"] == "failed" and answered:
            yield Breach.LOST_EFFECT, f"the child answered: {call}"
    yield from ((Breach.DOUBLED_CHILD, f"no call has {path}") for path in children)


def _of_answers(messages: list[Json]) -> Found:
    prompt, asked = None, 0
    for cell in messages:
        if cell["role"] == "user":
            prompt, asked = cell["text"], asked + 1
            continue
        if prompt is None:
            yield Breach.DOUBLED, f"a second answer: {cell}"
            continue
        right, prompt = answer_to(prompt, asked), None
        calls = [Call(call["name"], call["arguments"]) for call in cell["tool_calls"]]
        if not right.text.startswith(cell["text"]) or calls != right.calls[: len(calls)]:
            yield Breach.DOUBLED, f"{cell} is not the start of {right}"
        if took_messages(cell) and cell is not messages[-1]:
            right = _up_to(right, len(calls))
        whole = (cell["text"], calls) == (right.text, right.calls) and right.cuts < math.inf
        returned = all(call["status"] in ("success", "failed") for call in cell["tool_calls"])
        if cell["status"] == "completed" and not (whole and returned):
            yield Breach.FALSE_COMPLETED, f"{cell} is not all of {right}"


def took_messages(cell: Json) -> bool:
    """Then the answer ends there, and another follows those messages."""
    return any(
        (call["result"] or "").startswith("New messages") for call in cell["tool_calls"][-1:]
    )


def _up_to(answer: Answer, calls: int) -> Answer:
    while answer.steps and (len(answer.calls) > calls or not answer.steps[-1].calls):
        answer = Answer(answer.steps[:-1], cuts=0)
    return answer


def _answered(cell: Json) -> bool:
    return bool(cell["role"] == "assistant" and cell["status"] == "completed")


def _is_settled(cell: Json) -> bool:
    named = cell["status"] == "error" and bool(cell["error"])
    ended = named or cell["status"] in ("completed", "cancelled")
    return ended and all(call["status"] in FINISHED for call in cell["tool_calls"])


def _is_unanswered(record: Record) -> bool:
    """A sub-thread may be called off before it has begun."""
    called_off = record.thread["parent"] and record.thread["status"] == "cancelled"
    return not called_off and any(cell["role"] == "user" for cell in record.messages[-1:])
