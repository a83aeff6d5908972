from functools import cached_property

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from nodes.models import MeshNode
from threads.transfer.models import Import as Import
from threads.usage.models import Budget as Budget
from threads.usage.models import Spending as Spending


class Status(models.TextChoices):
    IDLE = "idle"
    STARTING = "starting_execution"  # Input is due, and no worker has claimed it yet.
    EXECUTING = "executing"
    CANCELLED = "cancelled"
    DONE = "done"


RUNNING = {Status.STARTING, Status.EXECUTING}


class CellStatus(models.TextChoices):
    QUEUED = "queued"
    STREAMING = "streaming"
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    ERROR = "error"


UNSETTLED = {CellStatus.QUEUED, CellStatus.STREAMING}


class CallStatus(models.TextChoices):
    PENDING = "pending"
    RUNNING = "running"
    AWAITING_APPROVAL = "awaiting_approval"
    SUCCESS = "success"
    FAILED = "failed"
    CANCELLED = "cancelled"


FINISHED = {CallStatus.SUCCESS, CallStatus.FAILED, CallStatus.CANCELLED}


class Waiting(models.TextChoices):
    APPROVAL = "approval"
    SUB_THREADS = "sub_threads"


# The lists of an owner's threads. Each has an index, which a query finds by this same condition.
_LISTED = models.Q(parent__isnull=True, unlisted=False)
_OPEN = _LISTED & ~models.Q(status=Status.DONE)
SHELVES = {
    "pinned": _OPEN & models.Q(pinned=True),
    "recent": _OPEN & models.Q(pinned=False),
    "done": _LISTED & models.Q(status=Status.DONE),
}


class Thread(MeshNode):
    NODE_TYPE = "Thread"

    node = models.OneToOneField(
        MeshNode, models.CASCADE, parent_link=True, primary_key=True, related_name="+"
    )
    # The owner again, since an index cannot reach into the node's table.
    asker = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.DO_NOTHING,
        related_name="+",
        db_index=False,
        db_constraint=False,
    )
    named = models.BooleanField(default=False)  # The owner chose its name, so nothing replaces it.
    # A program's: it is in no list, and its rounds notify nobody.
    unlisted = models.BooleanField(default=False, db_default=False)
    pinned = models.BooleanField(default=False)
    unread = models.BooleanField(default=False)  # The owner has yet to see how a round went.
    status = models.CharField(max_length=20, choices=Status)
    requested_status = models.CharField(max_length=20, choices=Status, blank=True)
    summary = models.TextField(blank=True)
    composer = models.JSONField(default=dict)
    length = models.IntegerField(default=0)  # The position that the next message takes.
    forks = models.JSONField(default=list)  # The earlier branches that can be returned to.
    active_at = models.DateTimeField(default=timezone.now)  # When the owner last sent something.
    queued_at = models.DateTimeField(null=True)  # Since when it has waited for a worker.

    # The lease. A round writes only while the epoch is the one that it was claimed with.
    epoch = models.IntegerField(default=0)
    worker = models.CharField(max_length=32, blank=True)
    response = models.BigIntegerField(null=True)  # The cell of the running or refused round.
    inputs = models.JSONField(default=list)  # The cells that it drained.
    crashes = models.IntegerField(default=0)  # Workers that died under this round.
    waiting = models.CharField(max_length=16, choices=Waiting, blank=True)  # Then it has no worker.
    # Messages with enclosures that may be closed to some reader of this thread.
    unvetted = models.JSONField(default=list)
    seen = models.JSONField(default=dict)  # By node id, the version that its model knows.

    # For a sub-thread: the answer that started it, and the call that has yet to get its outcome.
    parent = models.ForeignKey("Cell", models.CASCADE, null=True, related_name="sub_threads")
    awaited_by = models.BigIntegerField(null=True)
    root = models.BigIntegerField(null=True)  # The thread at the top.
    depth = models.SmallIntegerField(default=0)

    refusals = models.IntegerField(default=0)  # Limits met in a row.
    retry_at = models.DateTimeField(null=True)
    # Why and when its last round failed: a `Fault` or a verdict, which staff may see.
    fault = models.CharField(max_length=24, blank=True)
    failed_at = models.DateTimeField(null=True)
    # Outcomes that could not be written to their cells, by cell, until they are repaired.
    unwritten = models.JSONField(null=True)

    class Meta:
        indexes = [
            # So that a worker's sweep reads only its own and the unclaimed rounds.
            models.Index(fields=["status", "worker"], name="thread_by_worker"),
            models.Index(
                fields=["retry_at"], name="thread_retry", condition=models.Q(retry_at__isnull=False)
            ),
            models.Index(
                fields=["node"], name="thread_repair", condition=models.Q(unwritten__isnull=False)
            ),
            models.Index(
                fields=["node"], name="thread_awaited", condition=models.Q(awaited_by__isnull=False)
            ),
            models.Index(
                fields=["failed_at"],
                name="thread_failed",
                condition=models.Q(failed_at__isnull=False),
            ),
            models.Index(fields=["asker"], name="thread_unread", condition=models.Q(unread=True)),
            *(
                models.Index(
                    fields=["asker", "active_at", "node"], name=f"thread_{name}", condition=shelf
                )
                for name, shelf in SHELVES.items()
            ),
        ]

    @property
    def family(self) -> int:
        return self.root or self.pk


class Cell(MeshNode):
    """One message. It is current unless it lies in a `branch`, and queued ones have no position."""

    NODE_TYPE = "ThreadMessage"

    node = models.OneToOneField(
        MeshNode, models.CASCADE, parent_link=True, primary_key=True, related_name="+"
    )
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="cells", db_index=False)
    branch = models.ForeignKey("Branch", models.CASCADE, null=True, related_name="cells")
    position = models.IntegerField(null=True)
    # The owner again, since a constraint cannot reach into the node's table.
    asker = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False
    )
    message_id = models.CharField(max_length=128)
    role = models.CharField(max_length=16)
    status = models.CharField(max_length=16, choices=CellStatus)
    language = models.CharField(max_length=16)

    text = models.TextField(blank=True)
    reasoning = models.TextField(blank=True)
    context_path = models.TextField(blank=True)
    attachments = models.JSONField(default=list)
    enclosures = models.JSONField(default=list)  # Rows of `threads.enclosures.Enclosure`.
    posted = models.BooleanField(default=False)  # By an agent in another thread.
    steps = models.IntegerField(default=0)  # Steps that ended in tool calls.
    # A summary that the model gets from this answer on, in place of the messages ahead of a
    # position, and of this answer's first steps.
    recap = models.TextField(blank=True)
    recap_before = models.IntegerField(null=True)
    recap_steps = models.IntegerField(default=0)
    witness = models.CharField(max_length=64, blank=True)

    # What a user's message picked, or what an answer ran on.
    harness = models.CharField(max_length=255, blank=True)
    agent = models.TextField(blank=True)
    model = models.CharField(max_length=255, blank=True)
    effort = models.CharField(max_length=255, blank=True)
    # What an answer asks for. The name that a provider reports may not be one that it accepts.
    requested_model = models.CharField(max_length=255, blank=True)

    verdict = models.CharField(max_length=24, blank=True)
    error = models.TextField(blank=True)
    # For programs: the harness's `Fault` behind the error, or `terms.HANDED_BACK`.
    fault = models.CharField(max_length=24, blank=True, default="", db_default="")
    notice = models.TextField(blank=True)  # Where it did not run as was asked.
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    cache_read_tokens = models.BigIntegerField(null=True)
    cache_write_tokens = models.BigIntegerField(null=True)
    started_at = models.DateTimeField(default=timezone.now)  # Queued, or began to be answered.
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("asker", "message_id", name="one_message_per_id")]
        indexes = [
            models.Index(fields=["thread", "position"], name="cell_order"),
            models.Index(fields=["thread", "status"], name="cell_status"),
        ]

    @cached_property
    def calls(self) -> list["Call"]:
        return list(self.journal.all()) if self.steps else []

    @property
    def closing(self) -> str:
        """What an answer says after its last call."""
        return self.text[max((call.text_end for call in self.calls), default=0) :]


class Chunk(models.Model):
    """Text of a streaming cell, which replaces its field from `offset` on.

    Updating the cell would rewrite the whole answer every tick. Settling folds these into it.
    """

    # No constraint: its check would make one locked cell hold up every round's tick.
    cell = models.ForeignKey(Cell, models.CASCADE, related_name="chunks", db_constraint=False)
    field = models.CharField(max_length=16)
    offset = models.IntegerField()
    text = models.TextField()


class Call(models.Model):
    """A tool call in a cell's journal."""

    ATTACHMENTS_STEP = 0  # Ahead of the model's own, which count from 1.

    cell = models.ForeignKey(Cell, models.CASCADE, related_name="journal")
    step = models.IntegerField()
    # How long the cell's text and reasoning were when that step ended.
    text_end = models.IntegerField()
    reasoning_end = models.IntegerField()
    call_id = models.TextField()
    name = models.TextField()
    arguments = models.TextField()
    status = models.CharField(max_length=20, choices=CallStatus)
    result = models.TextField(null=True)  # noqa: DJ001  An empty result is still a result.
    images = models.JSONField(default=list)
    memo = models.JSONField(null=True)  # The step's, on its first call.
    question = models.TextField(blank=True)  # Why it needs approval.
    approved = models.BooleanField(null=True)
    delegation = models.TextField(blank=True)  # Its sub-thread's name under the cell's path.
    changes = models.JSONField(default=list)

    class Meta:
        ordering = ["id"]

    @property
    def is_about_attachments(self) -> bool:
        """Not the model's: the engine asks by it whether the model may get a message's nodes."""
        return self.step == self.ATTACHMENTS_STEP


class LongResult(models.Model):
    """All of a result whose call holds only the first page."""

    call = models.OneToOneField(Call, models.CASCADE, primary_key=True, related_name="+")
    text = models.TextField()


class StoredTerms(models.Model):
    """The `changes.terms.Terms` that came with a message."""

    cell = models.OneToOneField(Cell, models.CASCADE, primary_key=True, related_name="+")
    fields = models.JSONField()
    digest = models.CharField(max_length=64, db_index=True)  # Of the request, to know its retry by.


class Source(models.Model):
    """A node that the model of a thread, or of one of its sub-threads, has read."""

    # No constraint: its check would lock the top thread after a sub-thread, and Stop goes down.
    thread = models.ForeignKey(
        Thread, models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )
    node = models.BigIntegerField()  # No foreign key: what was read stays read once it is deleted.

    class Meta:
        constraints = [models.UniqueConstraint("thread", "node", name="source_once")]


class Branch(models.Model):
    """Messages that a resubmit cut off. They go on from `after`, or from the very start."""

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="branches")
    after = models.ForeignKey(Cell, models.CASCADE, null=True, related_name="+")
    position = models.IntegerField()
    created_at = models.DateTimeField(default=timezone.now)


class Notification(models.Model):
    """Tells the owner how a round ended. It goes with the cell that it quotes."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    cell = models.ForeignKey(Cell, models.CASCADE, related_name="+", db_constraint=False)
    succeeded = models.BooleanField()
    title = models.TextField()
    preview = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)


class Worker(models.Model):
    """A process that runs rounds. Its one row is the lease on all the threads that name it."""

    id = models.CharField(max_length=32, primary_key=True)
    alive_until = models.DateTimeField()

    class Meta:
        verbose_name_plural = _("Live view")  # Its entry in the admin.
