"""What becomes of a program's thread once the program has left."""

from datetime import timedelta
from unittest import mock

from django.utils import timezone

from harnesses.contract import End, Fault, Turn
from nodes.models import MeshNode
from tests.threads.engine.inside import answer, claim, lift_limits, messages, start, submit
from threads import operations, tasks
from threads.changes.terms import Terms
from threads.inputs import Picks
from threads.models import StoredTerms, Thread


def asked(user, reply="Answer."):
    cell = operations.start_for_program(user, "Hi", Picks(), Terms([Turn("user", "Hi")]), "")
    answer(reply)
    return cell.thread


def test_it_expires_unless_its_owner_went_on_with_it(alice):
    left, taken_up, chat = asked(alice), asked(alice), start(alice, "A chat")
    answer("Answer.")
    submit(taken_up, "More")
    answer("Answer.")
    tasks.expire_completions()
    assert StoredTerms.objects.count() == 2

    with mock.patch.object(timezone, "now", return_value=timezone.now() + timedelta(days=31)):
        tasks.expire_completions()

    assert {*Thread.objects.all()} == {taken_up, chat}
    assert not MeshNode.objects.filter(path__startswith=left.path).exists()
    assert not StoredTerms.objects.exists()


def test_staff_cannot_run_it_again(alice):
    thread = asked(alice, End(Fault.BAD_KEY))

    assert Thread.objects.get(pk=thread.pk).failed_at
    assert not operations.retry_for_staff(thread.pk)


def test_a_round_that_a_limit_refused_does_not_run_later(alice):
    thread = asked(alice, End(Fault.RATE_LIMIT))
    lift_limits()

    assert claim() is None
    assert [each["status"] for each in messages(thread)] == ["completed", "cancelled"]

    submit(thread, "The owner goes on")
    answer(End(Fault.RATE_LIMIT))
    lift_limits()
    answer("Answer.")
    assert messages(thread)[-1]["text"] == "Answer."
