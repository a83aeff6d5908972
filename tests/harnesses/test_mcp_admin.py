import pytest
from django.contrib.auth.models import Permission

from bench.rig.processes import HOST, free_port
from harnesses.outside.models import McpServer
from nodes import operations
from nodes.models import MeshNode
from nodes.operations import NodeFields
from tests.harnesses.outside import RealServer, tools

SERVERS = "/admin/harnesses/mcpserver/"


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    with RealServer(tmp_path_factory.mktemp("mcp")).serve() as running:
        yield running


@pytest.fixture
def root(client, transactional_db, django_user_model):
    client.force_login(django_user_model.objects.create_superuser("root"))
    return client


@pytest.fixture
def staff(client, transactional_db, django_user_model):
    user = django_user_model.objects.create_user("staff", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__endswith="mcpserver"))
    client.force_login(user)
    return client


def save(client, server=None, **fields):
    address = f"{SERVERS}{server.pk}/change/" if server else f"{SERVERS}add/"
    return client.post(address, {"name": "shop", "_continue": "", **fields}, follow=True)


def test_saving_tests_a_server_and_its_key_never_comes_back_or_moves(root, real):
    header = f"Authorization: {real.key}"
    assistant = MeshNode.objects.get(path="Agent/Assistant").pk

    pages = [save(root, name="no good", url=real.url, new_secrets=header).text]
    pages += [save(root, url=real.url, new_secrets=header).text]
    server = McpServer.objects.get()
    pages += [save(root, server, url=real.url, agents=[assistant]).text]
    assert "works. Its tools: add" in pages[-1]
    assert "shop__add" in tools()
    pages += [save(root, server, url=f"{real.url}/other").text]

    assert "never go to a new address" in pages[-1]
    assert "right-key" not in "".join(pages) + str(McpServer.objects.values().get())
    assert "HTTP 401" in save(root, server, url=f"{real.url}/other", forget_secrets="on").text
    assert McpServer.objects.values_list("sealed_secrets", "tools").get() == ("", [])


def test_bad_settings_are_refused_by_name(root):
    url = "http://mcp.test/mcp"
    for fields, why in [
        ({}, "either an address or a command"),
        ({"url": url, "command": "true"}, "either an address or a command"),
        ({"url": "http://me:secret@mcp.test"}, "hold no password"),
        ({"url": url, "name": "a__b"}, "Start with a letter"),
        ({"url": url, "new_secrets": "KEY=value"}, "Name: value"),
        ({"url": url, "new_secrets": "Key: clé"}, "Name: value"),
        ({"command": "true 'open"}, "left open"),
    ]:
        assert why in save(root, **fields).text
    assert not McpServer.objects.exists()


def test_only_a_superuser_sets_or_sees_a_command(staff, tmp_path):
    command = f"touch {tmp_path}/ran"
    assert "either an address" in save(staff, command=command).text
    server = McpServer.objects.create(name="local", command=command)

    assert save(staff, server, new_secrets="PATH=/tmp").status_code == 403
    assert staff.post(f"{SERVERS}{server.pk}/delete/", {"post": "yes"}).status_code == 403
    assert "touch" not in staff.get(f"{SERVERS}{server.pk}/change/").text
    assert staff.get(f"{SERVERS}?command__contains=touch").status_code == 400
    tested = staff.post(SERVERS, {"action": "test", "_selected_action": server.pk}, follow=True)
    assert "Only a superuser" in tested.text
    assert not (tmp_path / "ran").exists()


def test_an_admin_sees_only_agents_they_can_read_and_the_others_keep_the_server(root, alice, real):
    private = operations.create(alice, "alice/Agent/Merger", NodeFields(node_type="Agent"))
    worker = MeshNode.objects.get(path="Agent/Worker")
    assert "valid choice" in save(root, url=real.url, agents=[private.pk]).text
    server = McpServer.objects.create(name="shop", url=real.url)
    server.agents.add(private)

    page = save(root, server, url=real.url, agents=[worker.pk]).text

    assert set(server.agents.all()) == {private, worker}
    assert "Agent/Worker" in page
    assert "Merger" not in page + root.get(f"{SERVERS}{server.pk}/delete/").text


def test_an_admin_turns_the_web_on_and_hears_if_search_fails(root):
    address = root.get("/admin/harnesses/webaccess/").url
    assert tools() == {}

    fields = {"search_url": f"http://{HOST}:{free_port()}", "fetch_pages": "on"}
    page = root.post(address, fields, follow=True).text

    assert "could not be reached" in page
    assert [*tools()] == ["web_search", "fetch_page"]


def test_an_admin_is_warned_when_an_agent_has_too_many_tools(root, real):
    assistant = MeshNode.objects.get(path="Agent/Assistant")
    McpServer.objects.create(name="big", tools=[{}] * 95).agents.add(assistant)

    page = save(root, url=real.url, new_secrets=f"Authorization: {real.key}", agents=[assistant.pk])

    assert "more than 100 MCP tools" in page.text
