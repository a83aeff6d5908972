"""Files through the API, and the life of their bytes."""

from io import BytesIO

import pytest
from rest_framework.test import APIClient

from nodes import access, operations, sharing, tasks, tree
from nodes.files import downloads, uploads
from nodes.models import Blob, MeshNode, Version
from nodes.operations import NodeFields
from tests import samples


def upload(api, path, data, **options):
    return api.put(f"/nodes/{path}/-/file", content=data, **options)


def test_each_upload_is_a_version_that_can_be_downloaded_and_restored(api):
    path = f"{api.name}/Déjà vu/报告.pdf"
    address, first, second = f"/nodes/{path}/-", samples.pdf("one"), samples.pdf("two")

    created = upload(api, path, first)
    assert (created.status_code, created.json()["node_type"]) == (201, "File")
    assert upload(api, path, first).json()["version"] == 1
    assert upload(api, path, second, headers={"If-Match": '"1"'}).json()["version"] == 2
    assert upload(api, path, first, headers={"If-Match": '"1"'}).status_code == 412

    download = api.get(f"{address}/file")
    assert (download.content, download.headers["ETag"]) == (second, '"2"')
    assert download.headers["Content-Disposition"].endswith("%E6%8A%A5%E5%91%8A.pdf")
    assert api.get(f"{address}/versions/1/file").content == first
    assert "+two" in api.get(f"{address}/versions/2").json()["diff"]
    api.post(f"{address}/versions/1/restore").raise_for_status()
    assert api.get(f"{address}/file").content == first


def test_a_body_can_be_multipart_chunked_or_called_a_form(api):
    address = f"/nodes/{api.name}/a.txt/-/file"
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for text, method, body in [
        ("put", "PUT", {"files": {"file": b"put"}}),
        ("post", "POST", {"files": {"any": b"post"}}),
        ("chunked", "PUT", {"content": iter([b"chun", b"ked"])}),
        ("a=b+c", "PUT", {"content": b"a=b+c", "headers": form}),
    ]:
        assert api.request(method, address, **body).json()["content"]["text"] == text

    assert api.put(address, files={"a": b"1", "b": b"2"}).status_code == 400


def test_search_finds_a_file_by_its_text_even_with_a_nul_in_it(api):
    upload(api, f"{api.name}/a.txt", b"alpha\0beta walnut").raise_for_status()
    upload(api, f"{api.name}/b.pdf", samples.pdf("walnut")).raise_for_status()

    found = api.get("/nodes", params={"q": "walnut"}).json()["results"]

    assert {hit["name"] for hit in found} == {"a.txt", "b.pdf"}
    assert api.get(f"/nodes/{api.name}/a.txt/-/file").content == b"alpha\0beta walnut"


@pytest.mark.parametrize("name", ["a.html", "a.svg"])
def test_markup_is_never_served_as_such(api, name):
    path = f"{api.name}/{name}"
    upload(api, path, b"<svg><script>go()</script></svg>").raise_for_status()

    headers = api.page(f"/workspace/{path}/-/file").headers
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == ("text/plain", "nosniff")
    assert headers["Content-Disposition"].startswith("attachment")
    assert api.page(f"/workspace/{path}/-/picture").status_code == 404
    assert "&lt;script&gt;go()" in api.page(f"/workspace/{path}").text


def test_only_readers_download_and_only_editors_upload(api, stranger):
    path = f"{api.name}/a.png"
    upload(api, path, samples.image()).raise_for_status()

    def statuses():
        pages = ("file", "picture", "history/1/file", "history/1/picture")
        replies = [stranger.page(f"/workspace/{path}/-/{each}") for each in pages]
        replies += [stranger.get(f"/nodes/{path}/-/{each}") for each in ("file", "versions/1/file")]
        return {r.status_code for r in replies}, upload(stranger, path, b"x").status_code

    assert statuses() == ({404}, 404)
    api.share(path, stranger)
    assert statuses() == ({200}, 403)


def test_an_upload_replaces_only_a_file_or_document(api, space):
    assert upload(api, space, b"x").status_code == 409
    assert upload(api, f"{api.name}/_Thread/x", b"x").status_code in (403, 409)
    assert upload(api, f"{api.name}/a%00.txt", b"x").status_code == 400
    assert api.get(f"/nodes/{space}/-/file").status_code == 409
    assert upload(api, api.write(f"{space}/Plan"), b"x").status_code == 200


def test_a_files_content_can_be_copied_but_not_made_up(api):
    content = upload(api, f"{api.name}/a.txt", b"one").json()["content"]

    def put(content):
        return api.put(f"/nodes/{api.name}/b", json={"node_type": "File", "content": content})

    for change in ({"text": "two"}, {"media_type": "text/html"}, {"blob": ["0"]}):
        assert "cannot be edited" in put(content | change).json()["detail"]
    assert put({}).status_code == 400
    assert put(content).status_code == 201
    assert api.get(f"/nodes/{api.name}/b/-/file").content == b"one"


def test_bytes_last_as_long_as_a_version_refers_to_them(alice):
    def delete_for_good(node):
        tree.delete(alice, node.path)
        tree.purge(alice, node.pk)
        tasks.empty_bin()

    first, _ = uploads.put(alice, "alice/a.txt", BytesIO(b"one"))
    copy = operations.create(alice, "alice/b", NodeFields(node_type="File", content=first.content))
    uploads.put(alice, "alice/a.txt", BytesIO(b"two"))

    delete_for_good(first)
    assert (Blob.objects.count(), downloads.original(copy)) == (1, b"one")
    delete_for_good(copy)
    assert not Blob.objects.exists()


@pytest.mark.parametrize("folder_exists", [False, True])
def test_sharing_a_home_does_not_share_its_attachments(alice, django_user_model, folder_exists):
    bob = django_user_model.objects.create_user("bob")
    if folder_exists:
        operations.create(alice, "alice/Uploads", NodeFields(node_type="Folder"))
    names = ["a.txt", "a.txt", "__init__.py"]
    attached = [uploads.attach(alice, name, BytesIO(b"x")) for name in names]

    sharing.grant(alice, "alice", "bob", sharing.Share(role="admin"))

    assert [node.name for node in attached] == ["a.txt", "a (2).txt", "__init__.py"]
    assert not any(access.may_read(bob, node) for node in attached)


def test_history_names_the_agent_and_only_a_thread_that_the_viewer_may_read(
    alice, django_user_model, client
):
    bob = django_user_model.objects.create_user("bob")
    thread = MeshNode.objects.create(path="alice/_Thread/t", node_type="Thread", owner=alice)
    node, _ = uploads.put(alice, "alice/a.txt", BytesIO(b"one"))
    Version.objects.filter(node=node).update(agent="Assistant", thread=thread)
    sharing.grant(alice, node.path, "bob", sharing.Share(role="viewer"))

    for user, seen in ((alice, thread.path), (bob, None)):
        client.force_login(user)
        page = client.get("/workspace/alice/a.txt/-/history").text
        program = APIClient()
        program.force_authenticate(user)
        [version] = program.get("/api/v1/nodes/alice/a.txt/-/versions").json()["results"]

        assert "Assistant for alice" in page
        assert (thread.path in page) is bool(seen)
        assert (version["agent"], version["thread"]) == ("Assistant", seen)
