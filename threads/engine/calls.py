"""Running the calls of a step. A workspace tool commits together with its journal entry."""

import asyncio
import logging
from collections.abc import Sequence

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
from threads.changes.edits import under_lease
from threads.engine import approvals, journal, watcher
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
        pending = [call for call in calls if call.status == CallStatus.PENDING]
        steering = [call for call in pending if self._kind(call) is Kind.STEERS]
        outside = [(c, t) for c in pending if isinstance(t := self._tool(c), OutsideTool)]
        for call in pending:  # In order, since a later one may build on an earlier one.
            if self._kind(call) is Kind.READS:  # On a reader, so that it holds up no token.
                use = self._use(call)
                result = await runtime.read(self._attempt, use)
                await runtime.write(self._commit, use, result)
            elif self._kind(call) is Kind.WRITES:
                await runtime.write(self._perform, call)
        await asyncio.gather(*(self._reach_out(call, tool) for call, tool in outside))
        return await runtime.write(self._close_step, steering)

    def _tool(self, call: Call) -> Definition | OutsideTool | None:
        return self._kit.tools.get(call.name)

    def _kind(self, call: Call) -> Kind | None:
        tool = self._tool(call)
        return None if isinstance(tool, OutsideTool) else tool.kind if tool else Kind.READS

    def _use(self, call: Call) -> RoundUse:
        return RoundUse(self._kit.user, thread=self._claim.thread, agent=self._kit.agent, call=call)

    def _attempt(self, use: RoundUse) -> ToolResult:
        """Run the tool, and find out afterwards whether it should have asked."""
        tool, thread = self._tool(use.call), use.thread
        if not isinstance(tool, Definition):
            return failure(
                f"there is no tool {use.call.name!r}, only: {', '.join(self._kit.tools)}."
            )
        with translation.override(self._claim.cell.language):
            result = tool.run(use, use.call.arguments)
            if not result.succeeded:
                use.written, use.changes, use.question = set(), [], ""
            elif use.changes and MeshNode.objects.filter(within(paths.BIN), pk=thread.pk).exists():
                use.written, use.changes, use.question = set(), [], ""
                return failure("this chat lies in there, so only the user can delete it.")
            use.question = "" if use.call.approved else approvals.question(thread, use)
        return result

    @transaction.atomic
    def _perform(self, call: Call) -> None:
        use = self._use(call)
        with transaction.atomic():
            result = self._attempt(use)
            transaction.set_rollback(bool(use.question) or not result.succeeded)
        self._commit(use, result)

    def _commit(self, use: RoundUse, result: ToolResult) -> None:
        with under_lease(*self._lease) as edit, translation.override(self._claim.cell.language):
            call = use.call
            if use.question:
                return approvals.ask(edit, call, use.question)
            sources.add(edit.thread, use.read)
            for change in use.changes:
                made = Version.objects.filter(node=change["id"], number=change["version_after"])
                made.update(agent=self._kit.agent.name, thread=edit.thread.pk)
            if call.delegation:
                journal.change(edit, call.pk, status=CallStatus.RUNNING, delegation=call.delegation)
            else:
                journal.finish(edit, call.pk, result, changes=use.changes)

    async def _reach_out(self, call: Call, tool: OutsideTool) -> None:
        use, seconds = self._use(call), settings.MESH_TOOL_SECONDS
        try:
            arguments = parse_object(call.arguments or "{}")
        except BadInput as error:
            return await runtime.write(self._commit, use, failure(error))
        if not call.approved:
            with translation.override(self._claim.cell.language):
                use.question = _("This would be sent to %(place)s.") % {"place": tool.destination}
            return await runtime.write(self._commit, use, failure(""))
        await runtime.write(self._begin, call)
        try:
            result = await asyncio.wait_for(tool.run(arguments), seconds)
        except TimeoutError:
            result = failure(
                f"the tool timed out after {seconds:g} seconds. Its outcome is unknown."
            )
        except Exception as error:
            log.warning("Call %d failed: %s", call.pk, type(error).__name__)
            result = failure(f"the tool failed ({type(error).__name__}). Its outcome is unknown.")
        await runtime.write(self._commit, use, result)

    def _begin(self, call: Call) -> None:
        with under_lease(*self._lease) as edit:
            journal.change(edit, call.pk, status=CallStatus.RUNNING)

    @transaction.atomic
    def _close_step(self, steering: Sequence[Call]) -> Cell | None:
        with under_lease(*self._lease) as edit:
            cell = reading.response(edit.thread)
            if others := [call for call in journal.unfinished(cell) if call not in steering]:
                # One that is pending again was approved a moment ago.
                journal.release(edit, to_wait=all(c.status != CallStatus.PENDING for c in others))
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
