"""From messages with parent links, some of them broken, to the lines that a thread stores."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from threads.transfer.conversations import Conversation, Message


def parents_first(messages: Sequence[Message]) -> list[Message]:
    """Each key once. One whose parent is missing, or is its own descendant, becomes a root."""
    waiting = {message.key: message for message in messages}
    ordered: list[Message] = []
    placed: set[str | None] = {None}
    for message in messages:
        if line := _take_upwards(waiting, message.key):
            if line[0].parent not in placed:
                line[0].parent = None
            ordered += line
            placed.update(each.key for each in line)
    return ordered


def prune(conversation: Conversation, keep: Callable[[Message, Message | None], bool]) -> None:
    """Leave out what `keep(message, parent)` declines. Children go to the nearest one kept."""
    nearest: dict[str | None, Message | None] = {None: None}
    kept = []
    for message in parents_first(conversation.messages):
        parent = nearest[message.parent]
        message.parent = parent.key if parent else None
        if keep(message, parent):
            kept.append(parent := message)
        nearest[message.key] = parent
    leaf = nearest.get(conversation.leaf)
    conversation.messages, conversation.leaf = kept, leaf.key if leaf else None


def arrange(conversation: Conversation) -> None:
    """Order pruned messages line by line: the one on screen, then the others, newest first."""
    waiting = {message.key: message for message in conversation.messages}
    # A thread offers its branches at its messages, so nothing can hang off its very end.
    below = {conversation.leaf}
    for message in conversation.messages:
        if message.parent in below:
            below.add(message.key)
    parents = {message.parent for message in conversation.messages}
    leaves = [message for message in conversation.messages if message.key not in parents]
    leaves.sort(key=lambda leaf: (leaf.key in below, leaf.at.timestamp() if leaf.at else 0))
    conversation.leaf = leaves[-1].key if leaves else None
    conversation.messages = [
        message for leaf in reversed(leaves) for message in _take_upwards(waiting, leaf.key)
    ]


def lines(arranged: Iterable[Message]) -> Iterator[list[Message]]:
    line: list[Message] = []
    for message in arranged:
        if line and message.parent != line[-1].key:
            yield line
            line = []
        line.append(message)
    if line:
        yield line


def _take_upwards(waiting: dict[str, Message], key: str | None) -> list[Message]:
    """`key` and those of its ancestors that are still waiting, from the top down."""
    line = []
    while key in waiting:
        line.append(waiting.pop(key))
        key = line[-1].parent
    return line[::-1]
