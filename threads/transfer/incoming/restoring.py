"""The plain nodes of an account's archive.

An archive is anybody's to write. So its nodes are made by the ordinary operations, within the
importer's home, and a file is read anew from the bytes beside it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import PurePosixPath

from django.db import transaction

from nodes import access, paths, sharing
from nodes import operations as nodes
from nodes.access import User
from nodes.files import uploads
from nodes.files.contents import FILE
from nodes.files.extraction import WARNINGS
from nodes.files.readers.base import ENCODINGS
from nodes.models import Grant, MeshNode
from nodes.operations import FOLDER, SPACE, NodeFields
from threads import composers, operations
from threads.agents.schemas import AGENT
from threads.inputs import Composer
from threads.transfer import records
from threads.transfer.incoming import origins
from threads.transfer.incoming.attachments import private_folder
from threads.transfer.incoming.packages import Package
from threads.transfer.models import Origin

_CODECS = {label: codec for codec, label in ENCODINGS.items()}


class Restorer:
    def __init__(self, user: User, package: Package) -> None:
        self.user, self._package = user, package
        self.ids: dict[int, int] = {}  # The archive's to this site's.
        self.claimed: set[str] = set()  # Paths and message ids of threads yet to be stored.
        self._paths: dict[str, str] = {}

    def path(self, record: records.Record, old: str) -> str:
        """Where something that the archive refers to is now."""
        if old in self._paths or paths.partition(old) != record.user or not old:
            return self._paths.get(old, old)
        return self.user.username + old.removeprefix(record.user)

    def is_at_home(self, path: str) -> bool:
        return paths.partition(path) == self.user.username

    def key(self, record: records.Node) -> str:
        return origins.key(self.user, record.id, record.created_at.timestamp())

    def original(self, record: records.Node) -> MeshNode | None:
        """The very node that was exported, if the archive has come back to its own site."""
        same = MeshNode.objects.filter(pk=record.id, created_at=record.created_at).first()
        mine = same and (same.owner_id == self.user.pk or self.is_at_home(same.path))
        return same if same and mine and access.may_read(self.user, same) else None

    def composer(self, record: records.Record, given: Composer) -> Composer:
        moved = {
            "attachments": [self.path(record, each) for each in given.attachments],
            "context_path": given.context_path and self.path(record, given.context_path),
            "agent": given.agent and self.path(record, given.agent)[:255],
        }
        return Composer.parse(given.model_dump() | moved)

    def draft(self, record: records.Draft) -> None:
        """What the user has typed or picked here comes first."""
        about = record.about and self.path(record, record.about)
        if not about or (self.is_at_home(about) and access.node_at(paths.checked(about))):
            path = composers.path_for(self.user, about or None)
            present = composers.node(self.user, path).content
            given = self.composer(record, record.composer).model_dump(exclude_defaults=True)
            operations.update_composer(self.user, path, given | present)

    def version(self, record: records.Version) -> str | None:
        """Gives what the report counts it as, which it does for a node's first version."""
        first, outcome = record.id not in self.ids, "unchanged"
        node = self.original(record)
        if node is None:
            node = self._restored(record)
            if self._is_next(record, node):
                with self._fields(record, node) as fields, transaction.atomic():
                    nodes.lock_partitions(self.user.username)
                    if self._is_next(record, node := self._restored(record)):
                        before, node = node, self._write(record, node, fields())
                        # A folder that was here already has stood in for it, if it has no origin.
                        outcome = "documents" if not before and self._restored(record) else outcome
        assert node
        self.ids[record.id], self._paths[record.path] = node.pk, node.path
        return outcome if first else None

    def _restored(self, record: records.Version) -> MeshNode | None:
        return next((each.node for each in origins.find([self.key(record)]).values()), None)

    def _is_next(self, record: records.Version, node: MeshNode | None) -> bool:
        """A node takes later versions only while it is as an import left it."""
        if node is None:
            return True
        untouched = Origin.objects.filter(node=node, version=node.version).exists()
        return untouched and record.number > node.version and self.is_at_home(node.path)

    @contextmanager
    def _fields(
        self, record: records.Version, node: MeshNode | None
    ) -> Iterator[Callable[[], NodeFields]]:
        """To be called in the transaction, where a file's bytes are stored."""
        kind, content = FOLDER if record.node_type == SPACE else record.node_type, record.content
        if kind == AGENT:
            others = {k: content[k] for k in ("delegates", "handoffs") if k in content}
            content |= {k: [self.path(record, each) for each in v] for k, v in others.items()}
        elif kind == FILE:
            digest, label = str(content.get("sha256")), str(content.get("encoding", ""))
            before = node.content if node and node.node_type == FILE else {}
            if (before.get("sha256"), before.get("encoding", "")) != (digest, label):
                # Unless it was a guess, it may be the one that the user chose.
                guessed = WARNINGS["encoding"] in content.get("warnings", ())
                encoding = "" if guessed else _CODECS.get(label, label)
                with (
                    self._package.open(digest) as file,
                    uploads.read(file, record.file_name or record.name, encoding) as upload,
                ):
                    yield partial(upload.stored, record.name)
                return
            content = before
        yield partial(NodeFields, node_type=kind, name=record.name, content=content)

    def _write(
        self, record: records.Version, node: MeshNode | None, fields: NodeFields
    ) -> MeshNode:
        if node:
            node = nodes.put(self.user, node.path, fields)[0]
        elif there := access.node_at(path := self._free_path(record, fields)):
            return there[0]
        else:
            node = nodes.create(self.user, path, fields)
            if record.private:
                sharing.close(node, self.user)
        # Others' work is credited to nobody, since a name in an archive proves nothing.
        own = record.author_name == record.user
        node.versions.filter(number=node.version).update(
            number=record.number,
            created_at=record.modified_at,
            author=self.user.pk if own else None,
            agent=record.agent if own else "",
        )
        MeshNode.objects.filter(pk=node.pk).update(
            version=record.number, created_at=record.created_at, modified_at=record.modified_at
        )
        made = {"key": self.key(record), "version": record.number}
        Origin.objects.update_or_create(node=node, defaults=made)
        return node

    def _free_path(self, record: records.Version, fields: NodeFields) -> str:
        """Or that of a folder which can stand for this one, since it shows nobody anything."""
        old = paths.checked(record.path)
        nodes.refuse_managed(old, fields.node_type)
        folder = self.path(record, paths.parent(old))
        if not self.is_at_home(folder):
            folder = f"{private_folder(self.user)}/{paths.parent(old)}".rstrip("/")
        name = PurePosixPath(paths.last(old))
        for number in count(1):
            segment = name.name if number == 1 else f"{name.stem} ({number}){name.suffix}"
            there = access.node_at(path := paths.checked(f"{folder}/{segment}"))
            if not there:
                break
            if there[0].node_type == fields.node_type == FOLDER:
                private = there[0].grants.filter(kind=Grant.Kind.PRIVATE).exists()
                if (private or not record.private) and not self._is_shared(there[0]):
                    break
        return path

    def _is_shared(self, node: MeshNode) -> bool:
        given = node.grants.exclude(kind=Grant.Kind.PRIVATE).exclude(user=self.user.pk)
        return given.filter(denied=False).exists()
