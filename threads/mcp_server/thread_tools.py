"""Tools with which a program talks to the site's agents."""

import json
import secrets
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from nodes.inputs import Label, Text
from threads import operations, reading, shapes, waiting
from threads.inputs import FirstMessage, Message, MessageId, MessageText
from threads.models import Thread
from threads.tools.definitions import Arguments, Definition, Kind, Use


@dataclass
class ThreadUse(Use):
    """A tool that sets `thread` has that thread's report for its result, after the wait."""

    thread: Thread | None = None
    message_id: str | None = None
    seconds: float = 0


# Clients commonly give a call a minute.
Seconds = Annotated[int, Field(ge=0, le=3600, description="How long to wait for the answer.")]


class Asking(Arguments):
    text: MessageText
    agent: Label = ""
    wait_seconds: Seconds = 50
    message_id: Annotated[
        MessageId, Field(description="Your own, unique. Sending it again stores nothing new.")
    ] = Field(default_factory=lambda: secrets.token_hex(8))

    @property
    def message(self) -> dict[str, object]:
        return self.model_dump(include={"text", "agent", "message_id"})


def start_thread(use: ThreadUse, given: Asking) -> str:
    """Start a chat with one of the site's agents, and get its answer. To list the agents, search
    for nodeType:Agent."""
    use.thread = operations.start_thread(use.user, FirstMessage.parse(given.message))
    use.message_id, use.seconds = given.message_id, given.wait_seconds
    return ""


class Submission(Asking):
    thread_path: Text


def submit_message(use: ThreadUse, given: Submission) -> str:
    """Send a message to one of the user's chats, and get its answer."""
    message = Message.parse(given.message)
    use.thread = operations.submit_message(use.user, given.thread_path, message)
    use.message_id, use.seconds = given.message_id, given.wait_seconds
    return ""


class At(Arguments):
    thread_path: Text


class Reading(At):
    wait_seconds: Seconds = 0


def read_thread(use: ThreadUse, given: Reading) -> str:
    """Get a chat's status and its last answer, or wait for that. `get` has all its messages."""
    use.thread, use.seconds = reading.find(use.user, given.thread_path), given.wait_seconds
    return ""


def stop_thread(use: ThreadUse, given: At) -> str:
    """Stop the answer that is being written in a chat."""
    use.thread, use.seconds = operations.stop_thread(use.user, given.thread_path), 10
    return ""


TOOLS = [
    Definition.of(start_thread, Kind.WRITES),
    Definition.of(submit_message, Kind.WRITES),
    Definition.of(read_thread, Kind.READS),
    Definition.of(stop_thread, Kind.WRITES),
]


def report(progress: waiting.Progress) -> str:
    thread, answer = progress.thread, progress.answer
    said = {"thread_path": thread.path, "status": thread.status}
    if progress.needs_approval:
        said["next"] = f"The user must approve a call, at {shapes.page_url(thread.path)}."
    elif thread.retry_at or not progress.is_over:
        said["next"] = "The answer is not finished. Call read_thread with wait_seconds."
    # The text is last, so that the first page of a long answer has the rest.
    outcome = answer and {
        "status": answer.status,
        "error": answer.error or None,
        "text": answer.text,
    }
    return json.dumps({**said, "answer": outcome}, ensure_ascii=False)
