"""What the model says: a function of the conversation, so that every letter can be checked."""

import random
from typing import NamedTuple

WORD_SECONDS = 0.1


class Answer(NamedTuple):
    before_call: list[str]  # The words ahead of a tool call, if it makes one.
    closing: list[str]
    cut: bool  # The stream ends without saying that it has finished.

    @property
    def text(self) -> str:
        return "".join(self.before_call + self.closing)


def answer_to(prompt: str, asked: int) -> Answer:
    """`asked` counts the user's messages so far, so a hole in the history changes the answer."""
    dice = random.Random(f"{asked} {prompt}")

    def words(most: int) -> list[str]:
        return [f"{dice.getrandbits(24):06x}é🚀 " for _ in range(dice.randint(3, most))]

    return Answer(words(10) if dice.random() < 0.2 else [], words(40), dice.random() < 0.05)
