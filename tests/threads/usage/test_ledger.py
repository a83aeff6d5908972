from decimal import Decimal

import pytest
from django.db import OperationalError

from harnesses.contract import (
    End,
    Fault,
    Prices,
    Retract,
    Step,
    Tariff,
    Text,
    ToolCall,
    Usage,
)
from harnesses.registry import DEFAULT
from tests.threads.engine.inside import (
    answer,
    claim,
    crash,
    lift_limits,
    messages,
    on_loop,
    run,
    start,
    submit,
)
from threads import operations
from threads.engine import titles
from threads.engine.executor import Round
from threads.engine.ticks import Ticker
from threads.usage import ledger
from threads.usage.models import NANO, Spending

GET = Step([ToolCall("a", "get", "{}")])
DEAR = Tariff("site", "large", Prices(*map(Decimal, ("3", "15", "0.3", "3.75"))))


def booked(*names):
    names = names or ("requests", "input_tokens", "output_tokens", "estimated_tokens")
    return list(Spending.objects.order_by("pk").values_list(*names))


def stop(round):
    round.obey(True)


def test_each_kind_of_token_has_its_price_and_a_new_price_changes_nothing_booked(alice):
    start(alice, "one")
    answer(DEAR, Usage("large-2027", 1_000_000, 100_000, 500_000, 200_000), "Done.")
    start(alice, "two")
    answer(Tariff("site", "large", Prices(Decimal(1))), Usage("large-2027", 1_000_000, 1), "Done.")

    cost = Decimal("0.9") + Decimal("1.5") + Decimal("0.15") + Decimal("0.75") + 1
    assert booked("user", "provider", "model", "nano_cost") == [
        (alice.pk, "site", "large", cost * NANO)
    ]


@pytest.mark.parametrize("end", [End(), End(Fault.TOKEN_LIMIT), End(Fault.FILTERED)])
def test_b24_reported_tokens_count_however_it_ends_and_outlive_thread_and_account(alice, end):
    thread = start(alice, "one")
    answer("A long answer, of which the provider says little.", Usage("m", 7, 2), end)

    operations.delete_thread(alice, thread.path)
    alice.delete()

    assert booked() == [(1, 7, 2, 0)]
    assert booked("provider", "model") == [("MeshWeaver", "m")]


def test_nothing_counts_twice_across_a_limit_and_a_crash(alice):
    start(alice, "one")
    answer(Usage("m", 10, 1), GET, Usage("m"), End(Fault.RATE_LIMIT))
    lift_limits()
    run(claim(), Usage("m", 20, 2), Step([ToolCall("b", "get", "{}")]), OperationalError())
    crash()

    answer("Done.", Usage("m", 40, 4))

    assert booked() == [(3, 70, 7, 0)]


def test_a_settling_that_is_tried_again_books_once(alice, monkeypatch):
    add = ledger.add

    def fail_once(entries):
        add(entries)
        monkeypatch.setattr(ledger, "add", add)
        raise OperationalError

    monkeypatch.setattr(ledger, "add", fail_once)
    thread = start(alice, "one")

    answer("Done.", Usage("m", 7, 2))

    assert (booked(), messages(thread)[-1]["status"]) == ([(1, 7, 2, 0)], "completed")


def test_a_stopped_stream_is_estimated_from_what_went_each_way(alice):
    start(alice, "word " * 8000)

    run(claim(), Usage("m"), "x" * 400, stop, ...)

    [(_, given, made, estimated)] = booked()
    assert (10_000 < given < 20_000, made, estimated) == (True, 100, given + 100)


def test_a_count_that_was_reported_only_at_the_start_is_topped_up(alice):
    start(alice, "one")

    answer(Usage("m", 50, 1), "x" * 400, Retract(), "Done.", Usage("m", 50, 2))

    assert booked() == [(2, 100, 102, 99)]


def test_deleting_a_thread_under_its_round_evades_nothing(alice):
    thread, running = start(alice, "one"), claim()
    operations.delete_thread(alice, thread.path)

    run(running, "Done.", Usage("m", 7, 2), End())

    assert booked() == [(1, 7, 2, 0)]


def test_a_refused_request_costs_nothing(alice):
    start(alice, "one")

    answer(DEAR, Usage("large"), End(Fault.BAD_KEY))

    assert booked() == []


def test_a_summary_counts(alice, monkeypatch):
    thread = start(alice, "one")
    answer("Done.", Usage("m", 7, 2))
    submit(thread, "two")
    replies = iter([[End(Fault.CONTEXT_TOO_LONG)], [Text("In short."), Usage("m", 30, 3), End()]])

    async def forgetful(task):
        for event in next(replies):
            yield event

    async def whole_round(claimed):
        await Round(claimed, Ticker()).run()

    monkeypatch.setattr(DEFAULT, "run", forgetful)
    on_loop(whole_round(claim()))

    assert booked() == [(2, 37, 5, 0)]


def test_a_title_counts(alice, monkeypatch):
    start(alice, "one")
    run(running := claim(), "Done.", Usage("m", 7, 2), End())

    async def nameless(task):
        yield Usage("m", 30, 3)
        yield End()

    monkeypatch.setattr(DEFAULT, "run", nameless)
    on_loop(titles.give(running.cell, None))

    assert booked() == [(2, 37, 5, 0)]
