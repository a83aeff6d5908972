from functools import partial

from django.http import StreamingHttpResponse
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from nodes import access, authors, diffs, operations, sharing, tree
from nodes.access import User
from nodes.api import docs
from nodes.api.base import Endpoint
from nodes.api.docs import EVENTS, doc
from nodes.errors import BadInput, Conflict
from nodes.inputs import Input, Text
from nodes.live.subscriptions import follow
from nodes.models import Binned, MeshNode, Version
from nodes.operations import NodeFields
from nodes.patches import Json
from nodes.sharing import Share

# What a client that sends back a node it has read cannot change.
READ_ONLY = {"path", "created_by", "version"}


class Destination(Input):
    to: Text


class Restoration(Input):
    to: Text | None = None


class NodeEndpoint(Endpoint):
    def node(self, path: str) -> MeshNode:
        return access.find(access.node_at, self.user, path)


class NodeView(NodeEndpoint):
    @doc("Get a node", docs.Node)
    def get(self, request: Request, path: str) -> Response:
        return respond(self.node(path))

    @doc("Create or replace a node", docs.Node, 200, 201, takes=NodeFields, reads="If-Match")
    def put(self, request: Request, path: str) -> Response:
        node, created = operations.put(
            self.user, path, NodeFields.parse(self._fields), self._version
        )
        return respond(node, 201 if created else 200)

    @doc("Apply a merge patch to a node", docs.Node, takes=Json, reads="If-Match")
    def patch(self, request: Request, path: str) -> Response:
        return respond(operations.patch(self.user, path, self._fields, self._version))

    @doc("Put a node in the bin, with all under it", reads="If-Match")
    def delete(self, request: Request, path: str) -> Response:
        tree.delete(self.user, path, self._version)
        return Response(status=204)

    @property
    def _fields(self) -> Json:
        return {name: value for name, value in self.body.items() if name not in READ_ONLY}

    @property
    def _version(self) -> int | None:
        """The version that the caller saw, from `If-Match` or from the node that they send back."""
        tag = self.request.headers.get("If-Match") or str(self.body.get("version", "*"))
        return version_in(tag)


class Events(NodeEndpoint):
    @doc("Follow a node", EVENTS)
    def get(self, request: Request, path: str) -> StreamingHttpResponse:
        node = self.node(path)
        if node.node_type in {"Thread", "ThreadMessage"}:
            raise Conflict(_("A thread and its messages stream from /api/v1/threads."))
        return self.events(
            node.pk, follow(self.user, node.pk, partial(operations.snapshot, node.pk))
        )


class Move(Endpoint):
    @doc("Move or rename a node", docs.Node, takes=Destination)
    def post(self, request: Request, path: str) -> Response:
        return respond(tree.move(self.user, path, Destination.parse(self.body).to))


class Versions(NodeEndpoint):
    @doc("List a node’s versions, newest first", list[docs.NodeVersion])
    def get(self, request: Request, path: str) -> Response:
        versions = self.node(path).versions.select_related("author")
        return self.page(versions, "-number", partial(_versions, self.user))


class OneVersion(NodeEndpoint):
    @doc("Get a version, and what it changed", docs.VersionWithDiff)
    def get(self, request: Request, path: str, number: int) -> Response:
        version = operations.version_of(self.node(path), number)
        return Response(_versions(self.user, [version])[0] | {"diff": diffs.of_version(version)})


class RestoreVersion(Endpoint):
    @doc("Make a version’s content current", docs.Node)
    def post(self, request: Request, path: str, number: int) -> Response:
        return respond(operations.restore_version(self.user, path, number))


class Grants(NodeEndpoint):
    @doc("List the grants that apply", list[docs.Grant])
    def get(self, request: Request, path: str) -> Response:
        return Response({"results": sharing.applying(self.node(path).path), "next": None})


class OneGrant(Endpoint):
    @doc("Grant or deny a role", docs.Given, takes=Share)
    def put(self, request: Request, path: str, subject: str) -> Response:
        share = Share.parse(self.body)
        sharing.grant(self.user, path, subject, share)
        return Response({"subject": subject, **share.model_dump()})

    @doc("Revoke a grant")
    def delete(self, request: Request, path: str, subject: str) -> Response:
        sharing.revoke(self.user, path, subject)
        return Response(status=204)


class Private(Endpoint):
    @doc("Make a node private")
    def put(self, request: Request, path: str) -> Response:
        sharing.set_private(self.user, path, True)
        return Response(status=204)

    @doc("Let a node inherit roles again")
    def delete(self, request: Request, path: str) -> Response:
        sharing.set_private(self.user, path, False)
        return Response(status=204)


class Bin(Endpoint):
    @doc("List what you can restore", list[docs.Binned])
    def get(self, request: Request) -> Response:
        return self.page(tree.binned(self.user), "-pk", lambda found: [*map(_binned, found)])


class BinEntry(Endpoint):
    @doc("Delete a node for good")
    def delete(self, request: Request, node_id: int) -> Response:
        tree.purge(self.user, node_id)
        return Response(status=204)


class RestoreFromBin(Endpoint):
    @doc("Restore a node", docs.Node, takes=Restoration)
    def post(self, request: Request, node_id: int) -> Response:
        return respond(tree.restore(self.user, node_id, Restoration.parse(self.body).to))


def respond(node: MeshNode, status: int = 200) -> Response:
    return Response(operations.shape(node), status, headers={"ETag": f'"{node.version}"'})


def version_in(tag: str) -> int | None:
    tag = tag.removeprefix("W/").strip('"')
    if tag == "*":
        return None
    if not (tag.isdecimal() and len(tag) < 20):
        raise BadInput(_('If-Match must be the ETag of one version, such as "3".'))
    return int(tag)


def _versions(user: User, versions: list[Version]) -> list[Json]:
    threads = authors.readable_threads(user, versions)
    return [_version(version, threads.get(version.thread_id)) for version in versions]


def _version(version: Version, thread: str | None) -> Json:
    return {
        "version": version.number,
        "name": version.name,
        "node_type": version.node_type,
        "content": version.content,
        "author": version.author and version.author.username,
        "agent": version.agent or None,
        "thread": thread,
        "created_at": version.created_at.isoformat(timespec="milliseconds"),
    }


def _binned(entry: Binned) -> Json:
    return {
        "id": entry.pk,
        "path": entry.path,
        "node_type": entry.node.node_type,
        "deleted_by": entry.deleted_by and entry.deleted_by.username,
        "deleted_at": entry.deleted_at.isoformat(timespec="milliseconds"),
    }
