import asyncio
from collections import Counter

import pytest

from harnesses.runtimes.slots import Slots
from tests.clients import Api
from tests.threads.engine.inside import WORKER, on_loop, start
from threads.engine.fairness import Shares
from threads.engine.watcher import claim_due


@pytest.fixture
def bob(alice, django_user_model):
    return django_user_model.objects.create_user("bob")


def askers(shares, limit):
    return [claim.thread.asker_id for claim in claim_due(WORKER, limit, (), shares)[0]]


def test_one_round_behind_500_of_another_user_is_in_the_next_batch(alice, bob):
    for number in range(500):
        start(alice, f"crowd {number}")
    start(bob, "one")

    assert askers(Shares(), 8) == [alice.pk, bob.pk, *[alice.pk] * 6]


def test_users_take_turns_at_a_single_slot(alice, bob, settings):
    settings.MESH_MAX_ROUNDS, shares = 1, Shares()
    for user in (alice, alice, alice, bob, bob):
        start(user, "hello")

    assert [askers(shares, 1)[0] for _ in range(5)] == [alice.pk, bob.pk] * 2 + [alice.pk]


def test_a_free_slot_goes_to_whoever_holds_fewer(alice, bob):
    start(alice, "one")
    start(bob, "two")
    shares = Shares()
    shares.running = Counter({alice.pk: 500, bob.pk: 3})

    assert askers(shares, 1) == [bob.pk]


def test_a_user_whose_rounds_never_end_cannot_take_a_workers_last_slots(own_site, provider):
    site, greedy = own_site(MESH_MAX_ROUNDS="4")
    prompt, gate = provider.pauses("Holding.")
    crowd = [greedy.start(prompt) for _ in range(8)]
    for chat in crowd[:3]:
        chat.streamed("Holding.")

    with Api(site.url, site.accounts(1)[0]) as other:
        assert other.ask("hello").answer["text"] == "echo: hello"

    assert [chat.thread["status"] for chat in crowd[3:]] == ["starting_execution"] * 5
    gate.set()
    assert {chat.settled().answer["status"] for chat in crowd} == {"completed"}


def test_users_take_turns_at_the_runtimes():
    async def order():
        slots, served = Slots(1), []
        waiting = {slots.ask(user): user for user in (1, 1, 1, 1, 3, 2)}
        slots.leave(gone := next(slot for slot, user in waiting.items() if user == 3))
        del waiting[gone]
        while waiting:
            [slot], _ = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
            served.append(waiting.pop(slot))
            slots.leave(slot)
        return served

    assert on_loop(order()) == [1, 1, 2, 1, 1]
