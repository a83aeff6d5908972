"""Each target gives bytes to one of the site's parsers. It returns if they were read or refused,
and raises for a fault."""

import asyncio
import json
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from secrets import token_hex
from types import SimpleNamespace

from django.contrib.auth import get_user_model
from django.db import transaction

from harnesses.contract import Reasoning, Text, Usage
from harnesses.providers.failures import Failure
from harnesses.providers.wires import anthropic_messages, openai_chat, openai_responses
from harnesses.providers.wires.replies import Request
from nodes import operations, paths
from nodes.errors import Refusal
from nodes.inputs import parse_object
from nodes.markdown.render import render
from nodes.markdown.stream import MarkdownStream
from nodes.search.run import search
from threads.transfer.incoming.importer import Importer
from threads.transfer.incoming.reports import Report


@contextmanager
def _as_alice():
    with suppress(Refusal), transaction.atomic():
        yield get_user_model().objects.get(username="alice")
        transaction.set_rollback(True)


def query(data):
    with _as_alice() as alice:
        search(alice, data.decode(errors="surrogateescape"), 10)


def path(data):
    with suppress(Refusal):
        stored = paths.checked(data.decode(errors="surrogateescape"))
        assert paths.checked(stored) == stored
        assert all(paths.is_within(stored, above) for above in paths.lineage(stored))


def node(data):
    with _as_alice() as alice:
        fields = parse_object(data)
        operations.create(alice, "alice/Node", operations.NodeFields.parse(fields))
        operations.patch(alice, "alice/Node", fields)


def markdown(data):
    text, stream, shown = data.decode(errors="replace"), MarkdownStream(render), 0
    for start in range(0, min(len(text), 3000), size := 50):  # Its own budget bounds the rest.
        splice = stream.add(text[start : start + size])
        assert splice.drop <= shown and "<script" not in splice.html
        shown += len(splice.html.encode("utf-16-le")) // 2 - splice.drop
    assert "<script" not in render(text)


def provider(data):
    for wire in (openai_chat, openai_responses, anthropic_messages):
        asyncio.run(_read(wire._Reply("m"), data))


async def _read(reply, data):
    async def blocks():
        for start in range(0, len(data), 256):
            yield data[start : start + 256]

    async def stream(path, body):
        content = SimpleNamespace(iter_any=blocks)
        return SimpleNamespace(headers={}, content=content, connection=None, release=lambda: None)

    connection = SimpleNamespace(stream=stream, address=SimpleNamespace(key=""))
    with suppress(Failure):
        async for event in reply.read(connection, Request("/", {}, type(reply))):
            if isinstance(event, Text | Reasoning):
                assert isinstance(event.text, str)
            if isinstance(event, Usage):
                assert isinstance(event.input_tokens or 0, int)
                assert isinstance(event.output_tokens or 0, int)
        assert all(isinstance(field, str) for call in reply.calls for field in vars(call).values())
        json.dumps(reply.kept())


def export(data):
    user = get_user_model().objects.create_user(f"user{token_hex(8)}")
    with suppress(Refusal):
        Importer(user, BytesIO(data), "export", Report(), lambda: None).run()


TARGETS = {target.__name__: target for target in (query, path, node, markdown, provider, export)}


def seeds(name):
    return [file.read_bytes() for file in sorted(Path(__file__).parent.glob(f"seeds/{name}/*"))]
