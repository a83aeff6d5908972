from dataclasses import replace

from harnesses.contract import Event, Retract, Step, Task, Text, Turn


class Progress:
    """A run's task, grown by each step that it finishes. The next request starts from there."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._said: list[str] = []

    def note(self, event: Event) -> None:
        """Call it after yielding `event`, when a step has its results."""
        match event:
            case Text():
                self._said.append(event.text)
            case Retract():
                self._said.clear()
            case Step():
                calls = list(zip(event.calls, event.results, strict=True))
                turn = Turn("assistant", "".join(self._said), calls, memo=event.memo)
                self.task = replace(self.task, history=[*self.task.history, turn])
                self._said.clear()
