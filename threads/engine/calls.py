"""Running the calls of a step. A workspace tool commits together with its journal entry."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from django.conf import settings
from django.db import transaction
from django.utils import translation
from django.utils.translation import gettext as _

from harnesses.contract import ToolResult
from harnesses.outside.tools import OutsideTool
from nodes import paths
from nodes.errors import BadInput
from nodes.inputs import parse_object
from nodes.live import runtime
from nodes.models import MeshNode, Version
from nodes.sql.subtrees import within
from threads import reading
from threads.changes import sources
from threads.changes.edits import Edit, under_lease
from threads.changes.terms import HANDED_BACK
from threads.engine import approvals, journal, settling, watcher
from threads.engine.outcome import Ending
from threads.engine.watcher import Claim
from threads.models import Call, CallStatus, Cell
from threads.tools.conversation import RoundUse
from threads.tools.definitions import Definition, Kind, failure
from threads.tools.kits import Kit

log = logging.getLogger(__name__)


class Caller:
    def __init__(self, claim: Claim, kit: Kit) -> None:
        self._claim, self._lease, self._kit = claim, claim.lease, kit

    async def run(self, calls: Sequence[Call]) -> Cell | None:
        """The cell with every call finished, or None if the round was let go of."""
        outside = []
        for call in self._due(calls):
            if isinstance(tool := self._tool(call), OutsideTool):
                outside.append((call, tool))
            elif tool and tool.kind is Kind.WRITES:
                await runtime.write(self._perform, call)
            else:  # On a reader, so that it holds up no token.
                await runtime.write(self._commit, *await runtime.read(self._attempt, call))
        await asyncio.gather(*(self._reach_out(call, tool) for call, tool in outside))
        return await runtime.write(self._close_step)

    def _due(self, calls: Sequence[Call]) -> Iterator[Call]:
        """In order, and none past one that waits: a later one may build on it."""
        for call in calls:
            if call.status == CallStatus.PENDING and not self._comes_last(call):
                yield call
            waits = call.status == CallStatus.AWAITING_APPROVAL
            if waits and not isinstance(self._tool(call), OutsideTool):
                return

    def _tool(self, call: Call) -> Definition | OutsideTool | None:
        return self._kit.tools.get(call.name)

    def _is_programs(self, call: Call) -> bool:
        return call.name in self._kit.programs_tools

    def _comes_last(self, call: Call) -> bool:
        if self._is_programs(call):
            return True
        return isinstance(tool := self._tool(call), Definition) and tool.kind is Kind.STEERS

    def _use(self, call: Call) -> RoundUse:
        thread, kit = self._claim.thread, self._kit
        return RoundUse(kit.user, sources.seen(thread), thread=thread, agent=kit.agent, call=call)

    def _attempt(self, call: Call) -> tuple[RoundUse, ToolResult]:
        """Run the tool, and find out afterwards whether it should have asked."""
        tool, use = self._tool(call), self._use(call)
        if not isinstance(tool, Definition):
            offered = ", ".join(self._kit.tools)
            return use, failure(f"there is no tool {call.name!r}, only: {offered}.")
        with translation.override(self._claim.cell.language):
            result = tool.run(use, call.arguments)
            if use.changes and MeshNode.objects.filter(within(paths.BIN), pk=use.thread.pk):
                result = failure("this chat lies in there, so only the user can delete it.")
            if not result.succeeded:
                use = replace(self._use(call), read=use.read)
            use.question = approvals.question(use.thread, use)
        if call.approved and use.question == call.question:  # Days later, the reason may differ.
            use.question = ""
        return use, result

    @transaction.atomic
    def _perform(self, call: Call) -> None:
        with transaction.atomic():
            use, result = self._attempt(call)
            transaction.set_rollback(bool(use.question) or not result.succeeded)
        self._commit(use, result)

    def _commit(self, use: RoundUse, result: ToolResult) -> None:
        if use.question:
            return self._ask(use.call, use.question)
        with under_lease(*self._lease) as edit:
            sources.add(edit.thread, use.read)
            sources.saw(edit, use.seen)
            for change in use.changes:
                made = Version.objects.filter(node=change["id"], number=change["version_after"])
                made.update(agent=self._kit.agent.name, thread=edit.thread.pk)
            if use.sub_thread:
                journal.change(
                    edit, use.call.pk, status=CallStatus.RUNNING, delegation=use.sub_thread
                )
            else:
                journal.finish(edit, use.call.pk, result, changes=use.changes)
        self._claim.thread.seen = edit.thread.seen

    def _ask(self, call: Call, question: str) -> None:
        with under_lease(*self._lease) as edit, translation.override(self._claim.cell.language):
            approvals.ask(edit, call, question)

    async def _reach_out(self, call: Call, tool: OutsideTool) -> None:
        use, seconds = self._use(call), settings.MESH_TOOL_SECONDS
        try:
            arguments = parse_object(call.arguments or "{}")
        except BadInput as error:
            return await runtime.write(self._commit, use, failure(error))
        if not call.approved:
            with translation.override(self._claim.cell.language):
                question = _("This would be sent to %(place)s.") % {"place": tool.destination}
            return await runtime.write(self._ask, call, question)
        await runtime.write(self._begin, call)
        try:
            result = await asyncio.wait_for(tool.run(arguments), seconds)
        except TimeoutError:
            result = failure(f"it timed out after {seconds:g} seconds. Its outcome is unknown.")
        except Exception as error:
            log.warning("Call %d failed: %s", call.pk, type(error).__name__)
            result = failure(f"the tool failed ({type(error).__name__}). Its outcome is unknown.")
        await runtime.write(self._commit, use, result)

    def _begin(self, call: Call) -> None:
        with under_lease(*self._lease) as edit:
            journal.change(edit, call.pk, status=CallStatus.RUNNING)

    @transaction.atomic
    def _close_step(self) -> Cell | None:
        with under_lease(*self._lease) as edit:
            cell = reading.response(edit.thread)
            steering = journal.unfinished(cell)
            if not all(map(self._comes_last, steering)):
                # One that is due again was approved a moment ago.
                journal.release(edit, to_wait=not any(self._due(cell.calls)))
                return None
            if any(map(self._is_programs, steering)):
                self._hand_back(edit)
                return None
        if not steering:
            return cell
        agent, inputs = cell.agent, edit.thread.inputs
        for call in steering:
            self._perform(call)
        with under_lease(*self._lease) as edit:
            [cell] = reading.whole([reading.response(edit.thread)])
            if edit.thread.inputs != inputs:
                watcher.split(edit, cell)
            elif cell.agent == agent:
                return cell
            journal.release(edit, to_wait=False)  # The next claim reads its agent and history anew.
        return None

    def _hand_back(self, edit: Edit) -> None:
        """The program may never come back, so the round ends here, as one that did not answer."""
        with translation.override(self._claim.cell.language):
            notice = _("The program that asked was given these calls, to run them itself.")
        cell = reading.response(edit.thread)
        edit.change(cell, notice=f"{cell.notice} {notice}".strip())
        settling.end_round(edit, Ending(stopped=True, fault=HANDED_BACK))
