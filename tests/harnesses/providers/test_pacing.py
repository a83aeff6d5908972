"""A long answer is read once a beat, which changes nothing that it says."""

import pytest

from harnesses.contract import End
from harnesses.providers import pacing
from nodes.live import beats
from tests.harnesses.providers.runs import ask
from tests.providers.scripted import Gate, Reply, stream, words


@pytest.mark.parametrize("cut", [False, True])
def test_what_arrives_while_the_socket_rests_is_all_read(either, monkeypatch, cut):
    gate, rest = Gate(), " and more" * 3000
    monkeypatch.setattr(pacing, "EAGER_SECONDS", 0)
    monkeypatch.setattr(beats, "seconds_to_next", lambda: gate.set() or 0.01)
    reply = stream(*words("Some"), gate, *words(rest))  # It goes on only once the reader rests.
    broken = [Reply([*words("Some"), gate, *words(" less")], end="drop")] * cut

    run = ask(either.script(*broken, reply))

    assert (run.text, run.end) == (f"Some{rest}", End())
