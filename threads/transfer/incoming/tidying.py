"""Readying what a reader gave: only what was on screen, line by line, under lasting keys."""

from collections.abc import Callable

from django.utils.translation import gettext as _

from nodes.errors import TooLarge
from threads.transfer import trees
from threads.transfer.conversations import MAX_CHARACTERS, Attachment, Conversation, Message


def tidy(conversation: Conversation, is_held: Callable[[Attachment], bool]) -> None:
    def keep(message: Message, parent: Message | None) -> bool:
        if message.role == "other":
            return False
        _refuse_too_long(message)
        if message.role == "user":
            message.tools.clear()
            return bool(message.text.strip() or message.attachments)
        if message.text.strip() or message.error or any(map(is_held, message.attachments)):
            return True
        if parent:  # Nothing is left of this answer but the word that its images are missing.
            parent.attachments += message.attachments
        return False

    trees.prune(conversation, keep)
    trees.arrange(conversation)
    if conversation.messages and not conversation.key:
        first = min(conversation.messages, key=lambda each: (each.parent is not None, each.key))
        conversation.key = repr((first.key, first.at, first.text[:200], conversation.created_at))
    # A later export may have an answer whole that was under way in this one. It is another version.
    stopped = {
        m.key: f"{m.key} stopped at {len(m.text)}" for m in conversation.messages if m.stopped
    }
    if stopped:
        conversation.leaf = stopped.get(conversation.leaf or "", conversation.leaf)
        for message in conversation.messages:
            message.key = stopped.get(message.key, message.key)
            message.parent = stopped.get(message.parent or "", message.parent)


def _refuse_too_long(message: Message) -> None:
    used = sum(len(tool.arguments) + len(tool.result or "") for tool in message.tools)
    if len(message.text) + len(message.reasoning) + used > MAX_CHARACTERS:
        sentence = _("One of its messages is longer than the limit of %(limit)d characters.")
        raise TooLarge(sentence % {"limit": MAX_CHARACTERS})
