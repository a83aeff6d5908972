"""Adding what a later export has, to a thread that an earlier one made.

Nothing of the thread is replaced. Where the owner has gone on here, the export's is a branch.
"""

from threads import reading
from threads.changes import branches, sources
from threads.changes.edits import Edit, editing
from threads.models import RUNNING, Branch, Thread
from threads.summaries import summary_of
from threads.transfer import trees
from threads.transfer.conversations import Conversation, Message
from threads.transfer.incoming.building import Builder, Place, Spot, last_active
from threads.transfer.incoming.rows import Ids
from threads.transfer.models import Origin


def grow(builder: Builder, ids: Ids, origin: Origin, given: Conversation) -> list[Message]:
    """Gives the new messages that have no place, since what they follow was deleted here."""
    thread = Thread.objects.select_for_update().get(pk=origin.pk)
    cells = thread.cells.filter(position__isnull=False).order_by("position")
    there = {row[0]: Spot._make(row) for row in cells.values_list("pk", "branch", "position")}
    builder.spots |= {key: there[pk] for key, pk in origin.cells.items() if pk in there}
    ends = {spot.branch: spot for spot in there.values()}
    imported = None not in ends or ends[None].cell in origin.cells.values()
    # Whether the owner is where the last import left them, with nothing under way.
    follows = imported and thread.status not in RUNNING and not thread.retry_at
    place = Place(thread.pk, thread.path, given.source, active := last_active(given))
    length, lost = thread.length, []
    for line in trees.lines(each for each in given.messages if each.key not in origin.cells):
        after = builder.spots.get(line[0].parent)
        if after is None:
            lost += line
            continue
        if after == ends.get(after.branch, after) and (after.branch or follows):
            builder.line(place, line, after.branch)
        else:
            builder.branch(place, line, ids.take(Branch))
        end = builder.spots[line[-1].key]
        ends[end.branch] = end
        length = length if end.branch else end.position + 1
    builder.rows.insert()
    sources.add(thread, given.sources | ({thread.pk} if given.read_unknown else set()))
    with editing(thread) as edit:
        edit.show(reading.whole(reading.current(thread.pk).filter(position__gte=thread.length)))
        edit.set(length=length, active_at=max(active, thread.active_at))
        if follows and given.leaf not in origin.cells and given.leaf in builder.spots:
            _turn_to(edit, builder.spots[given.leaf].branch)
        branches.relist(edit)
        answers = reading.current(thread.pk).filter(role="assistant").order_by("position")
        if follows and (last := answers.last()):
            edit.set(summary=summary_of(last.status, last.text, last.error))
    return lost


def _turn_to(edit: Edit, branch_id: int | None) -> None:
    way = []
    while branch_id:
        way.append(branch := Branch.objects.select_related("after").get(pk=branch_id))
        branch_id = branch.after.branch_id if branch.after else None
    for branch in reversed(way):
        branches.bring_back(edit, branch)
