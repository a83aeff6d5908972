"""What waits for the owner's word, and what follows from it."""

import json

from django.utils import translation
from django.utils.translation import gettext as _

from harnesses.contract import ToolResult
from nodes.errors import Conflict
from nodes.models import MeshNode
from threads import enclosures, reading
from threads.changes import notifying, sources
from threads.changes.edits import Edit
from threads.enclosures import Enclosure
from threads.engine import journal
from threads.models import Call, CallStatus, Cell, Thread
from threads.tools.definitions import Use

DENIED = ToolResult(False, "Error: the user denied this call. Do not try it in another way.")
WITHHELD = "(The user chose not to show this to you.)"


def question(thread: Thread, use: Use) -> str:
    """Why a tool's use needs approval, if it does: it asks to, or would widen an audience."""
    reasons = [use.question]
    if use.read:
        [here] = MeshNode.objects.filter(pk=thread.pk).values_list("path", flat=True)
        if sources.hidden_from(here, use.read, use.user.pk):
            reasons.append(
                _("Not everyone who can read this chat can open what this would show them.")
            )
    known = sources.of(thread) | use.read if use.written else set()
    if wider := next(
        (p for p in sorted(use.written) if sources.hidden_from(p, known, use.user.pk)), ""
    ):
        sentence = _(
            "This chat has read things that not every reader of “%(path)s” can open. "
            "What is written there could give them away."
        )
        reasons.append(sentence % {"path": wider})
    return " ".join(filter(None, reasons))


def ask(edit: Edit, call: Call, why: str) -> None:
    call.status = CallStatus.AWAITING_APPROVAL
    journal.change(edit, call.pk, status=call.status, question=why, approved=None)
    title = _("“%(name)s” needs your approval")
    notifying.notify(edit, call.cell_id, title, why, succeeded=False)


def decide(edit: Edit, cell: Cell, call_id: str, approved: bool) -> None:
    """The same decision again is harmless."""
    call = next((call for call in cell.calls if call.call_id == call_id), None)
    if call and call.approved is approved:
        return
    if not (
        call and call.status == CallStatus.AWAITING_APPROVAL and cell.pk == edit.thread.response
    ):
        raise Conflict(_("That call is not waiting for approval."))
    if call.is_about_attachments:
        _admit(edit, withhold=not approved)
        journal.finish(edit, call.pk, ToolResult(approved, ""), approved=approved)
    elif approved:
        journal.change(edit, call.pk, status=CallStatus.PENDING, approved=True)
    else:
        journal.finish(edit, call.pk, DENIED, approved=False)
    edit.set(waiting="")


def vet_attachments(edit: Edit, cell: Cell) -> bool:
    """Whether the model may get all that is enclosed. If not, the owner is asked."""
    if not (hidden := _hidden(edit.thread)):
        _admit(edit, withhold=False)
    elif not journal.unfinished(cell):
        arguments = json.dumps({"paths": sorted(hidden)}, ensure_ascii=False)
        call = journal.add(
            cell, Call.ATTACHMENTS_STEP, "attachments", "read_attachments", arguments, None
        )
        edit.change(cell, steps=cell.steps or 1)
        with translation.override(cell.language):
            why = _(
                "Not everyone who can read this chat can open these, and the answer may quote them."
            )
            ask(edit, call, why)
    return not hidden


def _unvetted(thread: Thread) -> list[Cell]:
    return list(reading.current(thread.pk).filter(pk__in=thread.unvetted))


def _hidden(thread: Thread) -> set[str]:
    enclosed = [each for cell in _unvetted(thread) for each in enclosures.stored(cell)]
    new = {node_id for each in enclosed for node_id in each.sources}
    hidden = sources.hidden_from(thread.path, new, thread.owner_id)
    return {each.path for each in enclosed if hidden.intersection(each.sources)}


def _admit(edit: Edit, withhold: bool) -> None:
    thread = edit.thread
    cells, hidden = _unvetted(thread), _hidden(thread) if withhold else set()
    for cell in cells:
        kept = [
            Enclosure(e.path, WITHHELD) if e.path in hidden else e for e in enclosures.stored(cell)
        ]
        sources.add(thread, {node_id for each in kept for node_id in each.sources})
        sources.saw(edit, {each.sources[0]: each.version for each in kept if each.version})
        if hidden:
            edit.change(cell, enclosures=kept)
    left = thread.cells.filter(pk__in=set(thread.unvetted) - {cell.pk for cell in cells})
    edit.set(unvetted=list(left.values_list("pk", flat=True)))
