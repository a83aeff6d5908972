"""What an answer says about itself beside its text: its model, its tokens and any notice."""

from django.utils import translation

from harnesses.contract import Notice, Usage
from nodes.inputs import storable
from nodes.patches import Json
from threads.models import Cell
from threads.usage.models import TOKENS


class Byline:
    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self.fields: Json = {name: getattr(cell, name) for name in TOKENS}  # For the next write.

    def count(self, usage: Usage) -> None:
        self.fields["model"] = storable(usage.model)[:255]
        for name in TOKENS:
            if (tokens := getattr(usage, name)) is not None:
                self.fields[name] = min(max(int((self.fields[name] or 0) + tokens), 0), 2**62)

    def tell(self, notice: Notice) -> None:
        with translation.override(self._cell.language):
            sentence = storable(str(notice.sentence))
        if sentence not in (said := self.fields.get("notice", self._cell.notice)):
            self.fields["notice"] = f"{said} {sentence}".strip()
