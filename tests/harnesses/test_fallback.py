"""Harnesses of other packages, and what runs when the one that was picked cannot."""

import pytest

from bench.rig.site import ROOT, Site
from tests.harnesses.runtimes import set_up

PACKAGE = """
from harnesses.contract import End, Text

class Parrot:
    id, display_name = "Parrot", "The Parrot"
    supports_agent_selection = requires_install = False
    commands = efforts = ()

    def defect(self):
        return ""

    async def run(self, task):
        yield Text(task.history[-1].text.upper())
        yield End()

    async def close(self):
        pass

class Half:
    id = "Half"
"""
ENTRY_POINTS = """
[meshthreads.harnesses]
Parrot = birds:Parrot
Half = birds:Half
Dodo = birds:Dodo
"""


@pytest.fixture(scope="module")
def site(mode, provider, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    (folder / "birds.py").write_text(PACKAGE)
    (metadata := folder / "birds-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: birds\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)
    with Site(mode, provider.env | {"PYTHONPATH": f"{ROOT}:{folder}"}) as running:
        yield running


@pytest.fixture(scope="module")
def accounts(site):
    return iter(site.accounts(10))


def test_another_package_adds_a_harness(api):
    answer = api.ask("Hello", harness="Harness/parrot").answer

    assert (answer["harness"], answer["text"], answer["notice"]) == ("Parrot", "HELLO", None)
    assert api.get("/nodes/Harness/Parrot").json()["name"] == "The Parrot"


@pytest.mark.parametrize(
    ("picked", "why"),
    [
        ("Nothing", "“Nothing”. This site has no such harness."),
        ("ClaudeCode", "“Claude Code”. You have not installed it."),
        ("Copilot", "“GitHub Copilot”. Its runtime is missing"),
        ("Half", "“Half”. It could not be loaded."),
        ("Dodo", "“Dodo”. It could not be loaded."),
    ],
)
def test_meshweaver_stands_in_and_the_cell_says_why(api, picked, why):
    set_up(api, "Copilot")

    answer = api.ask("Hello", harness=picked).answer

    assert (answer["harness"], answer["text"]) == ("MeshWeaver", "echo: Hello")
    assert f"MeshWeaver ran instead of {why}" in answer["notice"]


def test_each_round_checks_the_install_and_the_login_again(api):
    api.put("/harnesses/ClaudeCode/install")
    chat = api.ask("Hello", harness="ClaudeCode")
    assert (chat.answer["harness"], chat.answer["status"]) == ("ClaudeCode", "error")
    assert "/login" in chat.answer["error"]

    api.delete("/harnesses/ClaudeCode/install")

    answer = chat.submit("Again", harness="ClaudeCode").settled().answer
    assert (answer["harness"], answer["status"]) == ("MeshWeaver", "completed")
