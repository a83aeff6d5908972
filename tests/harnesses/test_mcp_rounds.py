"""From the admin's form through a round and its approval to a real MCP server, and back."""

import pytest

from bench.rig.processes import until
from tests.harnesses.outside import RealServer, gone
from tests.threads.tools.steps import calling, decide, statuses, waiting

TRANSPORTS = pytest.mark.parametrize("transport", ["http", "stdio"])


@pytest.fixture
def real(tmp_path):
    with RealServer(tmp_path).serve() as running:
        yield running


@pytest.fixture
def connect(real, open_tab):
    """Gives the server to a new agent of the user's, and returns a way to have it call a tool."""

    def connect(site, api, transport):
        agent = f"{api.name}/Agent/Shopper"
        api.put(f"/nodes/{agent}", json={"node_type": "Agent"}).raise_for_status()
        site.manage("createtoken", api.name, "--admin")
        page = open_tab(f"{api.url}/admin/harnesses/mcpserver/add/", api).page
        page.get_by_label("Name:").fill(api.name)
        if transport == "http":
            page.get_by_label("Address:").fill(real.url)
            page.get_by_label("Headers or variables:").fill(f"Authorization: {real.key}")
        else:
            page.get_by_label("Command:").fill(real.command)
        page.locator("#id_agents_from").select_option(label=agent)
        page.get_by_role("button", name="Choose selected").click()
        page.locator("[name=_save]").click()
        page.get_by_text("works. Its tools: add").wait_for()
        return lambda tool, **given: api.start(calling(f"{api.name}__{tool}", **given), agent=agent)

    return connect


@TRANSPORTS
def test_a_call_is_made_only_once_it_is_approved(site, api, real, connect, transport):
    ask = connect(site, api, transport)
    denied, approved = ask("add", a=1, b=1), ask("add", a=20, b=22)
    waiting(approved)

    assert statuses(decide(denied, False).settled()) == ["failed"]
    assert real.calls("add") == []
    assert decide(approved, True).settled().answer["text"] == "result: 42"
    assert real.calls("add") == [[20, 22]]


def test_the_model_sees_a_tools_image(site, api, provider, connect):
    chat = decide(connect(site, api, "http")("everything"), True).settled()

    assert (chat.answer["status"], statuses(chat)) == ("completed", ["success"])
    mine = [r["body"] for r in provider.received if f"{api.name}__everything" in str(r["body"])]
    assert "data:image/png;base64," in str(mine)


def test_stop_ends_the_command_and_its_children(site, api, real, connect):
    chat = decide(connect(site, api, "stdio")("hang", child=True), True)
    [pids] = until(lambda: real.calls("hang"))

    chat.post("stop")

    assert statuses(chat.settled()) == ["cancelled"]
    until(lambda: all(map(gone, pids)))


@TRANSPORTS
def test_a_call_cut_by_a_kill_is_unknown_and_not_made_again(own_site, real, connect, transport):
    site, api = own_site()
    chat = decide(connect(site, api, transport)("hang", child=transport == "stdio"), True)
    [pids] = until(lambda: real.calls("hang"))

    site.workers[0].kill()
    site.workers[0].start()
    site.wait()

    assert "outcome is unknown" in chat.settled().answer["text"]
    assert statuses(chat) == ["failed"]
    assert real.calls("hang") == [pids]
    until(lambda: transport == "http" or all(map(gone, pids)))


def test_b23_a_hung_tool_gives_the_model_a_timeout_result(own_site, connect):
    site, api = own_site(MESH_TOOL_SECONDS="2")

    chat = decide(connect(site, api, "http")("hang"), True).settled()

    assert (chat.answer["status"], statuses(chat)) == ("completed", ["failed"])
    assert "timed out after 2 seconds" in chat.answer["text"]
