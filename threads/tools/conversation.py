"""Tools that act on threads, or on the round that calls them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Annotated

from django.utils.translation import gettext as _
from pydantic import Field

from nodes import access
from nodes.errors import BadInput, Conflict, NotFound, Refusal
from nodes.inputs import Text
from threads import enclosures, operations, reading
from threads.agents import finding
from threads.agents.schemas import ANY
from threads.changes import sources
from threads.changes.edits import Edit, under_lease
from threads.engine import delegation, journal
from threads.inputs import Message, MessageText
from threads.models import Call, CallStatus, Cell, LongResult, Thread
from threads.tools.definitions import Arguments, Kind, Use, tool

MAX_HANDOFFS = 5


@dataclass(kw_only=True)
class RoundUse(Use):
    thread: Thread  # As it was claimed.
    agent: finding.Found
    call: Call
    sub_thread: str = ""  # The one that it started, and waits for.

    def editing(self) -> AbstractContextManager[Edit]:
        return under_lease(self.thread.pk, self.thread.epoch)

    def colleague(self, picked: str, allowed: list[str]) -> finding.Found:
        found = finding.agent(self.user, picked, self.thread.path)
        if ANY not in allowed and found.path not in self._paths_of(allowed):
            raise BadInput(f"You cannot pass work to that agent, only to: {', '.join(allowed)}.")
        return found

    def _paths_of(self, agents: list[str]) -> Iterator[str]:
        for picked in agents:
            with suppress(Refusal):
                yield finding.agent(self.user, picked, self.thread.path).path


class Delegation(Arguments):
    agent: Text
    task: Annotated[MessageText, Field(description="All that it needs: it sees nothing else.")]


@tool(Kind.WRITES)
def delegate_to_agent(use: RoundUse, given: Delegation) -> str:
    """Have another agent do a task in a sub-thread, and get its answer. Calls that are made
    together run in parallel."""
    agent = use.colleague(given.agent, use.agent.agent.delegates)
    with use.editing() as edit:
        use.sub_thread = delegation.start(edit, use.user, use.call, agent, given.task)
    return ""


class Handoff(Arguments):
    agent: Text
    message: MessageText = ""


@tool(Kind.STEERS)
def handoff_to_agent(use: RoundUse, given: Handoff) -> str:
    """Have another agent take over this answer. It sees the conversation, and your message."""
    agent = use.colleague(given.agent, use.agent.agent.handoffs)
    with use.editing() as edit:
        cell = reading.response(edit.thread)
        earlier = cell.journal.filter(name=use.call.name, status=CallStatus.SUCCESS)
        if earlier.count() >= MAX_HANDOFFS:
            raise Conflict(f"An answer changes hands at most {MAX_HANDOFFS} times. Finish it.")
        edit.change(cell, agent=agent.pick)
    return f"{agent.name} has taken over, and goes on from here."


@tool(Kind.STEERS)
def check_inbox(use: RoundUse, given: Arguments) -> str:
    """Take in the messages that the user has sent while you were working."""
    with use.editing() as edit:
        if queued := reading.queue(edit.thread.pk):
            edit.drain(queued)
            edit.set(inputs=[cell.pk for cell in queued])
    return f"New messages: {len(queued)}. They follow." if queued else "No new messages."


class Submission(Arguments):
    thread_path: Text
    text: MessageText


@tool(Kind.WRITES)
def submit_message(use: RoundUse, given: Submission) -> str:
    """Post a message to another of the user's threads. Its answer stays there."""
    try:
        target = reading.find(use.user, given.thread_path)
    except reading.NotAThread as refusal:
        advice = "Nothing was sent. Get that node, and look for a field such as threadPath."
        raise reading.NotAThread(f"{refusal} {advice}") from None
    if target.parent_id or target.pk == use.thread.family:
        raise BadInput("You cannot post to this chat or to a sub-thread. Just write your answer.")
    # In order, since two threads may post to each other at the same moment.
    list(
        Thread.objects.select_for_update().filter(pk__in=[target.pk, use.thread.pk]).order_by("pk")
    )
    operations.submit_message(use.user, target.path, Message(text=given.text), posted=True)
    if Cell.objects.filter(pk__in=Thread.objects.get(pk=use.thread.family).inputs, posted=True):
        use.question = _("An agent started this answer, and it would start another in turn.")
    use.written.add(target.path)
    sources.add(target, sources.of(use.thread))
    return f"The message is queued on {target.path}."


class Named(Arguments):
    name: Text


@tool(Kind.READS)
def load_skill(use: RoundUse, given: Named) -> str:
    """Get the instructions of a skill, by its name or path."""
    if not (skill := finding.skill(use.user, given.name, use.thread.path)):
        raise access.missing(given.name)
    use.read.add(skill.pk)
    return enclosures.of(use.user, skill).text


class More(Arguments):
    result: Annotated[int, Field(ge=0, le=2**62)]
    offset: Annotated[int, Field(ge=0)]


@tool(Kind.READS)
def read_more(use: RoundUse, given: More) -> str:
    """Get the next page of a long result."""
    for long in LongResult.objects.filter(pk=given.result, call__cell__thread=use.thread.pk):
        if given.offset >= len(long.text):
            raise BadInput(f"That result has only {len(long.text)} characters.")
        return journal.page(long, given.offset)
    raise NotFound("This thread has no such result. Make the first call again.")
