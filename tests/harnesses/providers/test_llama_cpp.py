"""Both APIs as a real server speaks them, with a real model."""

import pytest

from harnesses.contract import Fault, ToolCall, Turn
from harnesses.models import Provider
from tests.harnesses.providers.runs import FOUND, PICTURE, ask

pytestmark = pytest.mark.needs("model")


@pytest.mark.parametrize(("api", "path"), [("openai", "/v1"), ("anthropic", "")])
def test_it_answers_an_untidy_history_and_names_its_limits(transactional_db, llama_cpp, api, path):
    Provider.objects.create(name="llama", api=api, base_url=llama_cpp + path)
    broken = Turn("assistant", " ", [(ToolCall("functions.search:0", "search", '{"que'), FOUND)])
    history = Turn("user", "Look.", images=[PICTURE]), broken, "Count from 1 to 50."

    first, again = (ask(*history, max_tokens=4, temperature=0) for _ in range(2))

    assert (first.end.fault, first.count("output_tokens")) == (Fault.TOKEN_LIMIT, 4)
    assert first.text.strip()
    assert 0 < again.count("cache_read_tokens") <= again.count("input_tokens")
    assert "could not read the images" in first.notices[0]
    assert ask("word " * 9000).end.fault is Fault.CONTEXT_TOO_LONG
