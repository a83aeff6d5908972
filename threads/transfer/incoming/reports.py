from django.utils.translation import ngettext
from pydantic import BaseModel

MAX_PROBLEMS = 500


class Problem(BaseModel):
    name: str
    detail: str


class Counts(BaseModel):
    threads: int = 0
    grown: int = 0
    messages: int = 0
    documents: int = 0
    unchanged: int = 0
    empty: int = 0
    missing_files: int = 0
    failed: int = 0
    problems: list[Problem] = []  # The first of those that failed.


class Report(Counts):
    """What an import has done so far."""

    fraction: float = 0
    read: int = 0  # Conversations and records. One that is interrupted goes on after these.

    def fail(self, name: str, detail: str) -> None:
        self.failed += 1
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(Problem(name=name[:255], detail=detail[:500]))

    def take_over(self, news: "Report") -> None:
        """Add what `news` has counted, which then starts afresh."""
        for name in Counts.model_fields:
            setattr(self, name, getattr(self, name) + getattr(news, name))
            setattr(news, name, getattr(Counts(), name))
        del self.problems[MAX_PROBLEMS:]
        self.fraction, self.read = max(self.fraction, news.fraction), max(self.read, news.read)

    def sentences(self) -> list[str]:
        said = {
            "threads": ngettext("%d chat imported.", "%d chats imported.", self.threads),
            "grown": ngettext("%d chat has grown.", "%d chats have grown.", self.grown),
            "messages": ngettext("%d message added.", "%d messages added.", self.messages),
            "documents": ngettext(
                "%d workspace item added.", "%d workspace items added.", self.documents
            ),
            "unchanged": ngettext("%d was here already.", "%d were here already.", self.unchanged),
            "empty": ngettext("%d chat was empty.", "%d chats were empty.", self.empty),
            "missing_files": ngettext(
                "%d attachment is missing.", "%d attachments are missing.", self.missing_files
            ),
            "failed": ngettext(
                "%d could not be imported.", "%d could not be imported.", self.failed
            ),
        }
        counts = {name: getattr(self, name) for name in said}
        return [said[name] % count for name, count in counts.items() if count or name == "threads"]
