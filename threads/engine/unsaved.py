from collections.abc import Sequence

from nodes.inputs import storable
from nodes.live.changes import Append, Field
from threads.models import Cell


class Unsaved:
    """What a round has been told and the database has not confirmed yet.

    A write whose fate is unknown is simply made again: at the same offset, it doubles nothing.
    """

    def __init__(self, cell: Cell, replaces: bool) -> None:
        self._message_id = cell.message_id
        self._offsets: dict[Field, int] = {"text": len(cell.text), "reasoning": len(cell.reasoning)}
        self._step_offsets = dict(self._offsets)
        self._texts: dict[Field, str] = {"text": "", "reasoning": ""}
        self._half = ""  # A surrogate whose partner has yet to come.
        self._replaces = replaces  # The first write also takes back an earlier attempt's text.

    def add(self, field: Field, text: str) -> None:
        text, self._half = self._half + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        self._texts[field] += storable(text)

    def appends(self, *, even_if_empty: bool = False) -> list[Append]:
        replacing = self._replaces and (even_if_empty or any(self._texts.values()))
        return [
            Append(self._message_id, field, self._offsets[field], text)
            for field, text in self._texts.items()
            if text or replacing
        ]

    def confirm(self, appends: Sequence[Append]) -> None:
        for append in appends:
            self._offsets[append.field] += len(append.text)
            self._texts[append.field] = self._texts[append.field][len(append.text) :]
            self._replaces = False

    def end_step(self, appends: Sequence[Append]) -> None:
        self.confirm(appends)
        self._step_offsets = dict(self._offsets)

    def retract(self) -> None:
        """Have the next write take back all since the last step."""
        self._offsets, self._texts = dict(self._step_offsets), {"text": "", "reasoning": ""}
        self._half, self._replaces = "", True
