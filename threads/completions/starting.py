"""Starting a request's round, unless the request repeats one whose work must not be done twice."""

import hashlib
import json
from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from rest_framework.request import Request

from harnesses import registry
from harnesses.contract import Fault
from nodes.access import User
from nodes.errors import Conflict, NotFound
from nodes.operations import lock_partitions
from nodes.patches import Json
from threads import operations
from threads.agents import finding
from threads.changes.terms import HANDED_BACK
from threads.completions.history import terms_of
from threads.completions.requests import Completion
from threads.inputs import Picks
from threads.models import RUNNING, Call, CallStatus, Cell, CellStatus, StoredTerms
from threads.tools.definitions import DEFINITIONS, Kind

RETRIES_WITHIN = timedelta(hours=1)


class NoSuchModel(NotFound):
    code, param = "model_not_found", "model"


class AlreadyRan(Conflict):
    code = "already_ran"


def agent_named(user: User, model: str) -> finding.Found:
    try:
        return finding.agent(user, model, user.username)
    except NotFound as error:
        raise NoSuchModel(" ".join([str(error), _("/v1/models lists the agents.")])) from None


def prepare(user: User, request: Completion, body: Json, http: Request) -> Callable[[], Cell]:
    """Check all that takes time. What is returned starts the round, and gives its message."""
    agent, terms = agent_named(user, request.model), terms_of(user, request)
    key = http.headers.get("Idempotency-Key", "")
    digest = hashlib.sha256(json.dumps([user.pk, key, body], sort_keys=True).encode()).hexdigest()
    # Only the built-in harness takes a temperature and a token limit.
    picks = Picks(harness=registry.DEFAULT.id, agent=agent.pick, effort=request.reasoning_effort)
    question = next((turn.text for turn in reversed(terms.history) if turn.role == "user"), "")

    @transaction.atomic
    @translation.override(translation.get_language())
    def start() -> Cell:
        # OpenAI's SDKs send no key, but they count their tries.
        if key or http.headers.get("X-Stainless-Retry-Count", "0") != "0":
            lock_partitions(user.username)
            if earlier := _to_go_on_with(digest, is_certain=bool(key)):
                return earlier
        return operations.start_for_program(user, question, picks, terms, digest)

    return start


def has_acted(thread_id: int) -> bool:
    """Whether a tool that does more than read has run."""
    reading = [name for name, tool in DEFINITIONS.items() if tool.kind is not Kind.WRITES]
    calls = Call.objects.filter(cell__thread=thread_id).exclude(name__in=reading)
    return any(
        status == CallStatus.SUCCESS or delegation or approved
        for status, delegation, approved in calls.values_list("status", "delegation", "approved")
    )


def _to_go_on_with(digest: str, is_certain: bool) -> Cell | None:
    """With no key, an equal request may have been another, so a harmless one is not reused."""
    recent = StoredTerms.objects.filter(
        digest=digest, cell__started_at__gt=timezone.now() - RETRIES_WITHIN
    )
    cells = Cell.objects.filter(pk__in=recent.values("cell"), branch=None)
    message = cells.select_related("thread").order_by("pk").last()
    if message is None or message.thread.status in RUNNING:
        return message
    acted, answer = has_acted(message.thread_id), message.thread.cells.filter(position=1).first()
    if answer and (
        answer.status == CellStatus.COMPLETED or answer.fault in (HANDED_BACK, Fault.TOKEN_LIMIT)
    ):
        return message if acted or is_certain else None
    if acted:
        sentence = _(
            "An earlier try of this request changed something before it ended, so it was not "
            "run again. See the thread “%(path)s”."
        )
        raise AlreadyRan(sentence % {"path": message.thread.path})
    return None
