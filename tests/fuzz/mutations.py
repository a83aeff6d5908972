"""Changes that chance seldom makes to bytes: JSON of another shape, and something repeated."""

import json

ODD = [None, True, 0, -1, 1.5, 2**31, 2**63, 10**400, 1e308, "", " ", "a", "\x00", "\ud800", "../a"]
ODD += ["9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00+23:59", "a" * 3000, "_a/b", "root"]
ODD += [[], {}, [[]], [None], ["a"], [{}], {"a": 1}]
MARKS = [*"\n\t *_`~[]()<>!$\\|#-+:\"'{}&^=/.@a1\u0301\u0316東", "\n\n", "- ", "```", "$$", "1. "]
LONG = 60_000


def mutated(data, dice):
    """Or None, to leave it to the fuzzer."""
    if data.startswith((b"{", b"[", b"data: ")) and (reshaped := _reshaped(data, dice)):
        return reshaped
    return _repeating(data, dice) if dice.random() < 0.1 else None


def _marks(dice, most):
    return "".join(dice.choices(MARKS, k=dice.randint(0, most))).encode()


def _repeating(data, dice):
    at = dice.randint(0, min(len(data), 2000))
    piece = data[at : at + dice.choice([0, 0, 3, 20, 200])] + _marks(dice, 4) or b"a"
    before = dice.choice([data[:at], b""]) + _marks(dice, 3)
    return before + piece * (LONG // len(piece)) + _marks(dice, 2) + data[at : at + 2000]


def _reshaped(data, dice):
    lines = data.splitlines()
    line = lines[at := dice.randrange(len(lines))]
    label = b"data: " if line.startswith(b"data: ") else b""
    try:
        whole = [json.loads(line.removeprefix(label))]
        places = [*_places(whole)]
        holder, key = dice.choice(places)
        holder[key] = _other(holder[key], places, dice)
        lines[at] = label + json.dumps(whole[0]).encode()
    except (ValueError, RecursionError):
        return None
    return b"\n".join(lines)


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def _other(value, places, dice):
    if dice.random() < 0.03:
        if isinstance(value, str):
            return _repeating(value.encode(errors="replace"), dice).decode(errors="replace")
        if isinstance(value, list):
            return value * (LONG // len(json.dumps(value)))
        return json.loads("[" * (depth := dice.choice([150, 250, 800])) + "]" * depth)
    holder, key = dice.choice(places)
    return dice.choice([*dice.choices(ODD, k=2), json.loads(json.dumps(holder[key]))])
