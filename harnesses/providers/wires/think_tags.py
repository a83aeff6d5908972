from harnesses.contract import Reasoning, Text

OPEN, CLOSE = "<think>", "</think>"
MAX_HELD = 1000  # Characters. Some models write white space without end.


class ThinkTags:
    """Tells a leading `<think>` block from the answer, wherever the chunks split it.

    Later tags are part of the answer, which may well be about them.
    """

    def __init__(self) -> None:
        self._held = ""
        self._awaited: str | None = OPEN
        self._after_block = False

    def split(self, text: str) -> list[Text | Reasoning]:
        events: list[Text | Reasoning] = []
        text, self._held = self._held + text, ""
        if self._awaited == OPEN:
            start = text.lstrip()
            if start.startswith(OPEN):
                text, self._awaited = start.removeprefix(OPEN), CLOSE
            elif OPEN.startswith(start) and len(text) < MAX_HELD:
                text, self._held = "", text
            else:
                self._awaited = None
        if self._awaited == CLOSE:
            thought, closed, text = text.partition(CLOSE)
            if closed:
                self._awaited, self._after_block = None, True
            elif (tag := thought.rfind("<")) >= 0 and CLOSE.startswith(thought[tag:]):
                thought, self._held = thought[:tag], thought[tag:]
            if thought:
                events.append(Reasoning(thought))
        if self._after_block:
            text = text.lstrip("\n")
            self._after_block = not text
        return [*events, Text(text)] if text else events

    def rest(self) -> list[Text | Reasoning]:
        """What looked like the start of a tag when the stream ended."""
        kind = Reasoning if self._awaited == CLOSE else Text
        return [kind(self._held)] if self._held else []
