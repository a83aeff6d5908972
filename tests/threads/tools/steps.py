"""What a scripted model does with tools, and how a test follows it."""

import json

from bench.rig.processes import until
from tests.clients import Chat
from tests.providers.scripted import call, stream, words

DONE = stream(*words("Done."))


def step(*calls, before=()):
    """A reply that makes `calls`, each a name and its arguments."""
    deltas = [
        call(json.dumps(arguments), name, index=number, id=f"call_{number}")
        for number, (name, arguments) in enumerate(calls)
    ]
    return stream(*before, *deltas, finish="tool_calls")


def calling(tool, **arguments):
    """A prompt for which the model makes this one call, and then quotes its result."""
    return f"case=tool name={tool} args={json.dumps(arguments)}"


def use(api, tool, options=None, **arguments):
    [made] = api.ask(calling(tool, **arguments), **options or {}).answer["tool_calls"]
    return made


def statuses(chat):
    return [made["status"] for made in chat.answer["tool_calls"]]


def waiting(chat, what="approval"):
    """The calls of the answer, once its round has let go of its worker."""
    until(lambda: chat.thread["waiting_for"] == what)
    return chat.answer["tool_calls"]


def decide(chat, approved):
    [first, *_] = [made for made in waiting(chat) if made["status"] == "awaiting_approval"]
    fields = {"message_id": chat.answer["id"], "call_id": first["id"], "approved": approved}
    assert chat.post("approvals", **fields).status_code == 202
    return chat


def children(chat):
    calls = chat.answer["tool_calls"]
    return [Chat(chat.api, made["delegation_path"]) for made in calls if made["delegation_path"]]


def text_of(api, path):
    return api.get(f"/nodes/{path}").raise_for_status().json()["content"]["text"]
