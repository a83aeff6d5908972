"""What the model says and calls: a function of the conversation, so that all can be checked.

A prompt is a folder and a name. Each call has a mark of its own, which is that name, a dot and a
number. The mark is what the call appends, the name of what it creates, or the name of its task.
"""

import math
import random
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from nodes.patches import Json

WORD_SECONDS = 0.1
SPACE, LEDGER, END = "Chaos", "Ledger", "$"
DELEGATING = (0.3, 0.4, 0)  # How many steps do, by the depth of their thread.


class Call(NamedTuple):
    name: str
    arguments: Json


class Step(NamedTuple):
    words: list[str]
    calls: list[Call]  # None in the last.


class Answer(NamedTuple):
    steps: list[Step]
    cuts: float  # So many streams of its last step end without saying that they have finished.

    @property
    def text(self) -> str:
        return "".join(word for step in self.steps for word in step.words)

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.steps for call in step.calls]


def answer_to(prompt: str, asked: int) -> Answer:
    """`asked` counts the user's messages so far, so a hole in the history changes the answer."""
    dice = random.Random(f"{asked} {prompt}")
    folder, _, name = prompt.rpartition(" ")
    depth, marks = name.count("."), (f"{name}.{number}" for number in count())
    ledger = {"path": f"{folder}/{LEDGER}"}
    # So that even a short run has all of it, some threads begin with every kind of call.
    thorough = folder.endswith(("0", "5")) and name.partition(".")[0] == "0"

    def happens(share: float) -> bool:
        return dice.random() < share or (thorough and share > 0)

    def words(most: int) -> list[str]:
        return [f"{dice.getrandbits(24):06x}é🚀 " for _ in range(dice.randint(3, most))]

    def calls() -> Iterator[Call]:
        for _ in range(dice.randint(2, 3) if happens(DELEGATING[depth]) else 0):
            yield Call("delegate_to_agent", {"agent": "Worker", "task": f"{folder} {next(marks)}"})
        for _ in range(dice.randint(1, 2)):
            appended = {"old_text": END, "new_text": f"{next(marks)} {END}"}
            yield Call("edit_content", ledger | appended)
        if happens(0.3):
            yield Call("get", ledger)
        if happens(0.3):
            document = {"path": f"{folder}/{next(marks)}"}
            yield Call("create", document | {"content": {"text": "Soon gone"}})
            yield Call("delete", document)  # It waits for approval.
        if not depth and happens(0.5):
            yield Call("check_inbox", {})

    calling = 1 if thorough else dice.choice([0, 0, 1, 1, 2])
    steps = [Step(words(10), [*calls()]) for _ in range(calling)]
    [cuts] = dice.choices([0, 1, math.inf], [18, 1, 1])
    return Answer([*steps, Step(words(15 if depth else 40), [])], cuts)
