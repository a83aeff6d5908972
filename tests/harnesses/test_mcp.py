import json
import re
import shlex
import sys

import pytest

from bench.rig.processes import until
from harnesses.outside.models import McpServer
from harnesses.outside.servers import listings, sessions
from harnesses.outside.tools import crowded
from harnesses.tasks import refresh_mcp_tools
from nodes import operations, tree
from nodes.models import MeshNode
from nodes.operations import NodeFields
from tests.harnesses.outside import RealServer, call, gone, start, tools

pytestmark = pytest.mark.usefixtures("transactional_db")


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    with RealServer(tmp_path_factory.mktemp("mcp")).serve() as running:
        yield running


def added(**fields):
    server = McpServer.objects.create(name="shop", **fields)
    server.agents.add(MeshNode.objects.get(path="Agent/Assistant"))
    return refreshed(server)


def refreshed(server):
    start(listings.refresh(server)).result(120)
    return McpServer.objects.get(pk=server.pk)


def over_http(real, **fields):
    return added(url=real.url, secrets={"Authorization": real.key}, **fields)


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_tools_are_listed_and_called(real, transport):
    server = over_http(real) if transport == "http" else added(command=real.command)

    assert (server.problem, len(server.tools)) == ("", 11)
    tool = tools()["shop__add"]
    assert (tool.destination, tool.spec.description) == ("shop", "Add two numbers.")
    assert tool.spec.parameters["required"] == ["a", "b"]
    result = call("shop__add", a=2, b=3)
    assert (result.succeeded, result.text) == (True, "5")


def test_each_name_suits_providers_and_reaches_its_own_tool(real):
    server = over_http(real)

    names = [*tools()]

    assert len(names) == len(server.tools)
    assert all(re.fullmatch(r"shop__[A-Za-z0-9_-]{1,58}", name) for name in names)
    assert [call(name).text for name in names[-5:]] == [t["name"] for t in server.tools[-5:]]


def test_every_kind_of_content_is_carried_over(real):
    over_http(real)

    result = call("shop__everything")

    assert result.succeeded
    assert [image.media_type in ("image/png", "image/jpeg") for image in result.images] == [True]
    assert result.text.count("[Left out") == 2  # The broken image, and the audio.
    for part in ("Wor\ufffdds", "(https://example.test/report)", "A note", "1,2", '{"größe": 3}'):
        assert part in result.text


def test_a_failure_says_whether_anything_happened(real):
    server = over_http(real)

    def failure(name, **arguments):
        result = call(name, **arguments)
        assert not result.succeeded
        return result.text

    assert "Out of stock" in failure("shop__fail")
    assert "valid integer" in failure("shop__add", a="one", b=2)
    assert failure("shop__fail", rejected=True) == "shop refused the call: No such list."
    server.secrets = {}
    server.save()
    assert re.search("nothing was done.*HTTP 401", failure("shop__add", a=1, b=2))
    McpServer.objects.update(url="", command=real.command)
    assert "outcome is unknown" in failure("shop__crash")


def test_a_command_gets_its_variables_and_none_of_the_sites(real):
    added(command=real.command, secrets={"SHOP_KEY": "a b=$c"})

    seen = json.loads(call("shop__environment").text)

    assert seen.pop("SHOP_KEY") == "a b=$c"
    of_the_shell = {"PWD", "SHLVL", "_", "LC_CTYPE"}
    assert set(seen) - of_the_shell <= {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"}


def test_a_cancelled_call_leaves_no_process(real):
    added(command=real.command)
    running = start(tools()["shop__hang"].run({"child": True}))
    [pids] = until(lambda: real.calls("hang"))

    running.cancel()

    assert len(pids) == 2
    until(lambda: all(map(gone, pids)))


def test_a_command_that_never_answers_is_given_up_and_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(listings, "SECONDS", 1)
    deaf = f"trap '' TERM; echo $$ > {tmp_path}/pid; exec sleep 600"
    __import__("mcp")  # So that the second is not spent on that.

    assert "Timeout" in added(command=shlex.join(["sh", "-c", deaf])).problem

    until(lambda: gone(int((tmp_path / "pid").read_text())))


def test_an_admin_reads_why_a_command_failed_but_not_its_key():
    complain = "import os; exit('Noise ' * 20_000 + 'Bad key ' + os.environ['KEY'])"
    command = shlex.join([sys.executable, "-c", complain])

    server = added(command=command, secrets={"KEY": "sk-0123456789"})

    assert "Bad key …" in server.problem
    server.command = "no-such-program"
    server.save()
    assert "not found" in refreshed(server).problem


def test_beat_refreshes_the_list_and_keeps_it_while_the_server_is_down(tmp_path):
    with RealServer(tmp_path).serve() as real:
        over_http(real, only_tools="add")
        assert [*tools()] == ["shop__add"]
        McpServer.objects.update(only_tools="add\r\nget\r\n")
        refresh_mcp_tools()
        until(lambda: [*tools()] == ["shop__add", "shop__get"])

    refresh_mcp_tools()

    until(lambda: McpServer.objects.get().problem)
    assert "nothing was done" in call("shop__add", a=1, b=1).text


def test_more_tools_than_a_provider_takes_must_be_narrowed(real, monkeypatch):
    monkeypatch.setattr(listings, "MAX_TOOLS", 2)

    assert "name up to 2 of its tools: add, hang" in over_http(real).problem
    assert tools() == {}


def test_a_server_stays_with_its_agent_and_not_with_the_path(real, alice):
    agent = NodeFields(node_type="Agent")
    over_http(real, only_tools="add").agents.set([operations.create(alice, "alice/A", agent)])

    tree.move(alice, "alice/A", "alice/B")
    operations.create(alice, "alice/A", agent)

    assert [*tools("alice/B")] == ["shop__add"]
    assert tools("alice/A") == tools("Agent/Assistant") == {}


@pytest.mark.parametrize("transport", ["json", "stdio"])
def test_a_reply_past_the_limit_is_not_read(tmp_path, monkeypatch, transport):
    monkeypatch.setattr(sessions, "MAX_BYTES", 2**20)
    with RealServer(tmp_path).serve("json") as real:
        over_http(real) if transport == "json" else added(command=real.command)

        result = call("shop__everything")

    assert not result.succeeded
    assert "larger than 1 MB" in result.text


def test_an_agents_servers_together_stay_within_what_a_provider_takes():
    def given(name, count):
        listed = [{"name": f"t{n}", "description": "", "parameters": {}} for n in range(count)]
        server = McpServer.objects.create(name=name, tools=listed)
        server.agents.add(MeshNode.objects.get(path="Agent/Assistant"))
        return server

    assert not crowded(given("a", 70))
    assert crowded(given("b", 70))
    given("c", 30)

    assert [tool.destination for tool in tools().values()] == ["a"] * 70 + ["c"] * 30
