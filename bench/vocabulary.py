"""Made-up words, commonest first, that occur as often as real ones do: by Zipf's law."""

import random
from itertools import accumulate, product

_SYLLABLES = [a + b for a, b in product("bdfgklmnprstvz", "aeioué")]
VOCABULARY = ["".join(each) for each in product(_SYLLABLES, repeat=3)][::11]
random.Random(0).shuffle(VOCABULARY)
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def text(chance: random.Random, length: int) -> str:
    return " ".join(chance.choices(VOCABULARY, cum_weights=_ZIPF, k=length))
