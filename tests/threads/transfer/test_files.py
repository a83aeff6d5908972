"""Exports as they arrive: split, saved again, damaged or made to do harm."""

import json
from contextlib import suppress
from zipfile import ZIP_BZIP2

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodes.errors import Refusal
from tests.threads.transfer.exports import as_bytes, chatgpt, line, node, packed, talk
from threads.models import Thread
from threads.transfer.incoming import importer, values

TEXT = "Crème 北京 🍐 \\u0000"
TWO = [talk("One", TEXT, "Yes"), talk("Two", "Hi", "Ho")]
PLAIN = json.dumps(TWO, ensure_ascii=False)


def names():
    return sorted(Thread.objects.values_list("name", flat=True))


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        json.dumps(TWO, indent=2).replace("\n", "\r\n").encode(),
        {"version": 1, "conversations": TWO},
        "\n".join(map(json.dumps, TWO)).encode(),
        packed({"My export/conversations.json": TWO, "__MACOSX/._a.json": b"\0", "user.json": {}}),
        packed({"a.json": TWO[0], "b.JSON": TWO[1], "c.json": TWO[1]}),
    ],
    ids=["bom", "utf-16", "crlf", "wrapped", "lines", "zipped again", "one a file"],
)
def test_any_way_of_saving_gives_the_same(take, shown, content):
    assert take(content).failed == 0
    assert (names(), shown("One")[0].text) == (["One", "Two"], TEXT)


def test_what_no_database_stores_is_replaced_wherever_a_chunk_ends(take, shown, monkeypatch):
    monkeypatch.setattr(values, "CHUNK", 7)

    take([chatgpt("Odd", node("q", "root", "user", "a\0b \ud83dA \udc00 🍐 \\\0"))])

    assert shown("Odd")[0].text == "a\ufffdb \ufffdA \ufffd 🍐 \\\ufffd"


def test_a_conversation_that_cannot_be_read_is_named_and_the_rest_go_in(take, monkeypatch):
    monkeypatch.setattr(values, "MAX_BYTES", 200_000)
    long = chatgpt("Long", *(node(f"{n}", "root", "user", "x" * 9000) for n in range(50)))
    deep = b"[" * 20_000 + b"]" * 20_000
    odd = [{"title": "Broken", "mapping": 7}, long, None, {"name": "Other"}]
    items = [*map(as_bytes, [TWO[0], *odd]), deep, as_bytes(TWO[1])]

    report = take(packed({"conversations.json": b"[%s]" % b",".join(items), "cut.json": b'{"a'}))

    assert names() == ["One", "Two"]
    named = [problem.name for problem in report.problems]
    assert named == ["cut.json", "Broken", "Long", "Entry 4", "Other", "Entry 6"]


def test_batches_that_overlap_count_each_thing_once(take, shown, monkeypatch):
    monkeypatch.setattr(importer, "BATCH_MESSAGES", 3)
    texts = [*"abcdefghij"]
    broken, long = {"title": "Broken", "mapping": 7}, talk("Long", *texts)

    report = take([TWO[0], TWO[0], broken, long, broken, TWO[1], talk("Empty", " ")])

    assert (report.threads, report.unchanged, report.messages) == (3, 1, 14)
    assert (report.failed, len(report.problems), report.empty, report.read) == (2, 2, 1, 7)
    assert [message.text for message in shown("Long")] == texts


MANY = as_bytes([talk(f"Chat {n}", "Hi", "Ho") for n in range(400)])
REFUSED = {
    "cut JSON": (lambda: MANY[:-40], "“export” is truncated"),
    "cut in a letter": (lambda: PLAIN.encode().partition(b"\xa8")[0], "“export” is truncated"),
    "cut zip": (lambda: packed({"conversations.json": MANY})[:-60], "“export” is truncated"),
    "cut shard": (
        lambda: packed({"conversations-000.json": MANY, "conversations-001.json": MANY[:-9]}),
        "“conversations-001.json” is truncated",
    ),
    "bomb": (
        lambda: packed({"conversations.json": b" " * (257 * 2**20)}),
        "“export” unpacks to more than the limit of 256 MB",
    ),
    "bzip2": (lambda: packed({"conversations.json": TWO}, ZIP_BZIP2), "unusual compression"),
    "a page": (lambda: b"<html>", "“export” is not valid JSON"),
    "Windows-1252": (lambda: '["è", 1]'.encode("cp1252"), "nor JSON in UTF-8"),
    "other JSON": (lambda: {"name": "left-pad"}, "“export” holds no chats"),
    "other zip": (lambda: packed({"a.txt": b"Hi"}), "“export” holds no chats"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_damaged_export_is_refused_by_name_and_stores_nothing(take, case):
    make, cause = REFUSED[case]

    with pytest.raises(Refusal, match=cause):
        take(make())

    assert names() == []


@settings(max_examples=60)
@given(st.data())
def test_a_changed_byte_of_a_zip_never_crashes_the_import(take, data):
    content = bytearray(packed({"conversations.json": [chatgpt("One", *line("Hi"))]}))
    content[data.draw(st.integers(2, len(content) - 1))] = data.draw(st.integers(0, 255))

    with suppress(Refusal):
        take(bytes(content))

    assert names() in ([], ["One"])
