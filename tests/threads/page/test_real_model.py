"""The main job, with llama.cpp serving a real model. Cluster mode has two webs and two workers."""

import re

import pytest
from playwright.sync_api import expect

from bench.rig.site import Site
from nodes.markdown.render import render
from tests.clients import Api

pytestmark = pytest.mark.needs("model")

PASSWORD = "a long walk home"
PROMPT = "Explain how a lighthouse works."
STREAMING = "article[data-status=streaming] [data-message-text]"


@pytest.fixture(scope="module")
def real_site(mode, llama_cpp):
    with Site(mode, {"OPENAI_BASE_URL": f"{llama_cpp}/v1"}, webs=2, workers=2) as site:
        yield site


@pytest.fixture
def api(real_site):
    with Api(real_site.url, real_site.accounts(1)[0]) as client:
        yield client


def grows(tab):
    """Wait until the answer, while it still streams, has been seen at three lengths."""
    watch = """selector => {
        const length = document.querySelector(selector)?.textContent.length;
        return length && (window.lengths ??= new Set()).add(length).size >= 3;
    }"""
    tab.page.wait_for_function(watch, arg=STREAMING)


def finish(tab, chat):
    """Arithmetic differs between processors, so on some it may talk until its window is full."""
    answer = chat.settled(180).answer
    assert answer["status"] == "completed" or "token limit" in answer["error"]
    tab.ended(answer["status"])
    assert tab.holds(tab.answer_text, render(answer["text"]))
    return answer


def test_a_person_signs_in_asks_and_sees_the_answer_stream(real_site, api, open_tab):
    set_password = (
        f"u = User.objects.get(username={api.name!r}); u.set_password({PASSWORD!r}); u.save()"
    )
    real_site.manage("shell", "-c", set_password)

    tab = open_tab(api.url).sign_in(api.name, PASSWORD).send(PROMPT)

    grows(tab)
    answer = finish(tab, tab.chat(api))
    assert answer["model"] == "smollm2-135m-instruct"
    tokens = f"{answer['input_tokens']} in / {answer['output_tokens']} out"
    line = re.compile(rf"MeshWeaver · \d\d:\d\d:\d\d · [\d.]+ s · {tokens}")
    expect(tab.answer.locator(".meta")).to_have_text(line)


def test_a_reload_and_a_second_tab_mid_answer_end_with_the_stored_text(real_site, api, open_tab):
    tab = open_tab(api.url, api).send(PROMPT)
    chat = tab.chat(api)
    grows(tab)

    tab.page.reload()
    grows(tab)
    second = open_tab(real_site.urls[-1] + chat.thread["url"], api)

    assert finish(tab, chat) == finish(second, chat)
