"""What fuzzing has found, and a short seeded run of each target."""

import os
import random
import re
import signal

import pytest

from nodes.markdown.render import render
from nodes.markdown.stream import MarkdownStream
from nodes.search import words
from tests.caps import MIB, capped
from tests.fuzz.mutations import mutated
from tests.fuzz.targets import TARGETS, seeds
from tests.threads.transfer.exports import chatgpt, node
from threads.transfer import formats

DEEP = "[" * 5000 + "]" * 5000


@pytest.fixture(autouse=True)
def in_linear_time():
    def stop(*_):
        pytest.fail("It has used up its processor time.")

    before = signal.signal(signal.SIGXCPU, stop)
    with capped(os.getpid(), seconds=15, memory=1000 * MIB):
        yield
    signal.signal(signal.SIGXCPU, before)


@pytest.mark.parametrize("name", TARGETS)
def test_seeded_mutations(alice, name):
    dice = random.Random(0)
    for seed in seeds(name):
        for data in {seed, *(mutated(seed, dice) or seed for _ in range(5))}:
            TARGETS[name](data)


@pytest.mark.parametrize("wrong", ["7", "1e999", '["a"]', '{"a": 1}', DEEP], ids=lambda w: w[:8])
def test_a_provider_may_send_a_value_of_any_type_anywhere(wrong):
    for seed in seeds("provider"):
        for value in re.finditer(rb'(?<=: )("[^"]*"|\d+)', seed):
            TARGETS["provider"](seed[: value.start()] + wrong.encode() + seed[value.end() :])


def test_a_providers_line_without_end():
    TARGETS["provider"](b"data: " + b"a" * 10 * MIB)


@pytest.mark.parametrize("piece", ["`- `\n\n$$\na = b\n$$\n\n\\[ c", "[a](", "> - ", "*a "])
def test_markdown_of_which_nothing_can_be_set_aside(piece):
    text, rendered = piece * (60_000 // len(piece)), []
    stream = MarkdownStream(lambda source: rendered.append(len(source)) or render(source))

    for start in range(0, len(text), 100):
        stream.add(text[start : start + 100])

    assert sum(rendered) < 100 * len(text)


def test_a_run_of_accents():
    assert words.split("a" + "\u0301\u0316" * 300_000 + " b") == ["a", "b"]


def test_a_chatgpt_answer_of_very_many_steps():
    steps = [
        node(str(step + 1), str(step), "assistant", "1 + 1", recipient="python")
        for step in range(10_000)
    ]
    export = chatgpt("Busy", *steps, node("end", "10000", "assistant", "Done"))

    assert len(formats.reader_of(export)(export).messages[-1].tools) == 10_000


def test_a_claude_answer_of_very_many_calls():
    calls = [{"type": "tool_use", "id": number} for number in range(60_000)]
    results = [{"type": "tool_result", "content": "Done"}] * len(calls)
    export = {"chat_messages": [{"sender": "assistant", "content": calls + results}]}

    [answer] = formats.reader_of(export)(export).messages

    assert {tool.result for tool in answer.tools} == {"Done"}
