"""A thread of the site's own format, as a conversation: at rest, and the importer's alone."""

from collections.abc import Container, Iterator

from django.utils import timezone
from django.utils.translation import gettext as _

from nodes import access, paths
from nodes.errors import BadInput
from nodes.patches import Json
from threads.enclosures import Enclosure
from threads.inputs import Composer
from threads.models import FINISHED, RUNNING, UNSETTLED, CallStatus, Cell, CellStatus, Status
from threads.transfer import records
from threads.transfer.conversations import Conversation, Message
from threads.transfer.incoming.restoring import Restorer

MAX_DEPTH = 10
_OF_THREADS = {"name", "summary", "created_at", "modified_at"}
_OF_THREADS |= {"named", "pinned", "unlisted", "unread"}
_NOT_COLUMNS = {"id", "follows", "tool_calls", "children"}


class OwnThread:
    def __init__(self, restorer: Restorer, record: records.Thread) -> None:
        self._restorer, self._top, self._user = restorer, record, restorer.user
        self._keys: set[int] = set()
        self._free = {message.message_id for message in _every_message(record)}
        self._free -= restorer.claimed
        restorer.claimed |= self._free
        wanted = sorted(self._free)
        for start in range(0, len(wanted), 500):
            taken = Cell.objects.filter(
                asker=self._user.pk, message_id__in=wanted[start : start + 500]
            )
            self._free -= {*taken.values_list("message_id", flat=True)}

    def read(self) -> Conversation:
        record, ids = self._top, self._restorer.ids
        conversation = self._conversation(record, 0)
        read = {pk for m in _every_message(record) for e in m.enclosures for pk in e.sources}
        read |= {*record.sources}
        conversation.sources = {ids[pk] for pk in read if pk in ids}
        conversation.read_unknown = bool(read - ids.keys())
        conversation.key, conversation.path = self._restorer.key(record), self._place()
        return conversation

    def _place(self) -> str:
        """Its old one, if that is free and in the importer's home."""
        above, _mark, slug = paths.checked(self._top.path).rpartition("/_Thread/")
        above = self._moved(above)
        if not (self._restorer.is_at_home(above) and access.node_at(above)):
            above = self._user.username
        path = f"{above}/_Thread/{slug}"
        # Other names there are those of composers, and of their users.
        usual = "/" not in slug and "-" in slug and not paths.is_satellite(f"{above}/{slug}")
        if not usual or path in self._restorer.claimed or access.node_at(path):
            return ""
        self._restorer.claimed.add(path)
        return path

    def _conversation(self, record: records.Thread, depth: int) -> Conversation:
        if depth > MAX_DEPTH:
            raise BadInput(_("Its sub-threads are nested too deeply."))
        messages: list[Message] = []
        before: set[int | None] = {None}
        for each in record.messages:
            if each.id in self._keys or each.follows not in before:
                raise BadInput(_("Its messages are out of order."))
            self._keys.add(each.id)
            before.add(each.id)
            messages.append(self._message(each, depth))
        composer = self._restorer.composer(self._top, Composer.parse(record.composer))
        columns = record.model_dump(include=_OF_THREADS) | {
            "status": (Status.CANCELLED if record.status in RUNNING else record.status).value,
            "active_at": min(record.active_at, timezone.now()),
            "content": {
                "main_node": paths.checked(self._moved(record.about) or self._user.username)
            },
            "composer": composer.model_dump(exclude_defaults=True),
        }
        leaf = None if record.leaf is None else str(record.leaf)
        return Conversation(
            "",
            "",
            record.name,
            messages,
            leaf,
            record.created_at,
            record.active_at,
            columns=columns,
        )

    def _message(self, record: records.Message, depth: int) -> Message:
        columns = record.model_dump(exclude=_NOT_COLUMNS)
        status = record.status
        if status in UNSETTLED or any(call.status not in FINISHED for call in record.tool_calls):
            status = CellStatus.CANCELLED if status != CellStatus.ERROR else status
        if record.role == "user":
            status, columns["verdict"] = CellStatus.COMPLETED, ""
        elif record.verdict == "answered" and status != CellStatus.COMPLETED:
            columns["verdict"] = ""
        if record.message_id not in self._free or record.message_id == "-":
            del columns["message_id"]
        self._free.discard(record.message_id)
        ids = self._restorer.ids
        columns |= {
            "status": status.value,
            "agent": self._moved(record.agent),
            "context_path": self._moved(record.context_path),
            "attachments": [self._moved(path) for path in record.attachments],
            "enclosures": [
                Enclosure(
                    self._moved(e.path), e.text, e.images, [ids[n] for n in e.sources if n in ids]
                )
                for e in record.enclosures
            ],
        }
        children = {paths.last(paths.checked(each.path)): each for each in record.children}
        message = Message(
            str(record.id),
            None if record.follows is None else str(record.follows),
            record.role,
            record.text,
            at=record.started_at,
            columns=columns,
            calls=[self._call(call, children.keys()) for call in record.tool_calls],
        )
        for slug, child in children.items():
            message.sub_threads[slug] = self._conversation(child, depth + 1)
        return message

    def _call(self, record: records.Call, children: Container[str]) -> Json:
        ids = self._restorer.ids
        changes = [
            change.model_dump(exclude_defaults=True)
            | {"id": ids[change.id], "path": self._moved(change.path)}
            | (
                {"moved_from": self._moved(change.moved_from)}
                if change.operation == "moved"
                else {}
            )
            for change in record.changes
            if change.id in ids
        ]
        return record.model_dump() | {
            "status": (record.status if record.status in FINISHED else CallStatus.CANCELLED).value,
            "delegation": record.delegation if record.delegation in children else "",
            "changes": changes,
        }

    def _moved(self, path: str) -> str:
        return self._restorer.path(self._top, path)


def _every_message(thread: records.Thread) -> Iterator[records.Message]:
    for message in thread.messages:
        yield message
        for child in message.children:
            yield from _every_message(child)
