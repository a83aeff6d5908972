"""Keeping the files that an export holds, and saying which it lacks."""

import hashlib
import re
from io import BytesIO
from pathlib import PurePosixPath

from django.db import transaction
from django.utils.translation import gettext as _

from nodes import access, paths, sharing
from nodes import operations as nodes
from nodes.access import User
from nodes.errors import Refusal
from nodes.files import uploads
from nodes.models import MeshNode
from nodes.operations import DOCUMENT, NodeFields
from threads import enclosures
from threads.enclosures import Enclosure
from threads.transfer.conversations import Attachment, Conversation, Message
from threads.transfer.incoming.packages import Package
from threads.transfer.incoming.reports import Report

MISSING = "[This attachment was not part of the imported chat. Its content is unknown.]"


def private_folder(user: User) -> str:
    """Where an import puts what has no place of its own. Takes the home's lock."""
    return sharing.private_folder(user, "Imported")


def _label(attachment: Attachment) -> str:
    return _("an image") if attachment.name == attachment.file_id else attachment.name


class Attacher:
    def __init__(self, user: User, package: Package, report: Report) -> None:
        self._user, self._package, self._report = user, package, report

    def holds(self, attachment: Attachment) -> bool:
        return bool(attachment.content or attachment.text or self._package.has(attachment.file_id))

    def attach(self, conversation: Conversation, message: Message) -> None:
        """Store the message's files, and give it the columns that a sent message would have."""
        if not message.attachments:
            return
        stored, enclosed, missing, refusals = [], [], [], []
        for attachment in message.attachments:
            try:
                node = self._store(attachment) if self.holds(attachment) else None
            except Refusal as refusal:
                node = None
                refusals.append(str(refusal))
            else:
                missing += [] if node else [_label(attachment)]
            if node:
                stored.append(node.path)
                conversation.sources.add(node.pk)
            else:
                self._report.missing_files += 1
            if message.role == "user":
                lost = Enclosure(attachment.name, MISSING)
                enclosed.append(enclosures.of(self._user, node) if node else lost)
        if missing:
            refusals.insert(0, _("Not in the export: %(names)s.") % {"names": ", ".join(missing)})
        notice = " ".join(refusals)
        message.columns |= {"attachments": stored, "enclosures": enclosed, "notice": notice}

    def _store(self, attachment: Attachment) -> MeshNode:
        """Its path follows from its content, so that a file is kept once."""
        name, data = attachment.name, attachment.content or (attachment.text or "").encode()
        if not data:
            name = self._package.name_of(name) if name == attachment.file_id else name
            with self._package.open(attachment.file_id) as file:
                data = file.read(uploads.MAX_BYTES + 1)
        safe = PurePosixPath(re.sub(r"[\x00-\x1f\x7f-\x9f/\\]", " ", name).lstrip("_. ") or "file")
        suffix = f"{safe.suffix[:12]}.md" if attachment.text else safe.suffix[:12]
        with transaction.atomic():
            folder = private_folder(self._user)
        path = f"{folder}/{safe.stem[:100]} {hashlib.sha256(data).hexdigest()[:12]}{suffix}"
        if found := access.node_at(path := paths.checked(path)):
            return found[0]
        if attachment.text:
            fields = NodeFields(node_type=DOCUMENT, content={"text": attachment.text})
            return nodes.put(self._user, path, fields)[0]
        with uploads.read(BytesIO(data), name) as upload, transaction.atomic():
            nodes.lock_partitions(path)
            found = access.node_at(path)
            return found[0] if found else nodes.create(self._user, path, upload.stored(name))
