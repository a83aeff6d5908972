"""Documents are locked before threads, and threads in the order of their ids. Else: deadlock."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from django.conf import settings
from django.db import connection, connections

from bench.rig.processes import until
from harnesses.contract import Step, ToolCall
from nodes import operations as nodes
from nodes import tree
from tests.threads.engine.inside import claim, run, start, state
from threads import operations
from threads.agents import shipped
from threads.changes import sources

pytestmark = pytest.mark.only("cluster")
LOCK = "SELECT FROM nodes_meshnode WHERE id = %s FOR UPDATE NOWAIT"
LOCK_THREAD = "SELECT FROM threads_thread WHERE node_id = %s FOR UPDATE NOWAIT"


@contextmanager
def holding(lock, node):
    database = settings.DATABASES["default"]
    address = {key: database[key.upper()] for key in ("host", "port", "user")}
    with psycopg.connect(dbname=database["NAME"], **address) as other:
        other.execute(lock, [node.pk])
        yield other


def is_blocked():
    with connection.cursor() as cursor:
        cursor.execute("SELECT FROM pg_locks WHERE NOT granted")
        return cursor.rowcount


def lets_another_lock(first, then, work, *arguments):
    """While `work` waits for the node `first`, it must not hold the thread `then`."""
    with ThreadPoolExecutor(1) as pool:
        with holding(LOCK, first) as other:
            working = pool.submit(work, *arguments)
            pool.submit(connections.close_all)
            until(is_blocked)
            other.execute(LOCK_THREAD, [then.pk])
        working.result()


def delegate(claimed, count):
    """Returns the claims of its children."""
    task = json.dumps({"agent": "Worker", "task": "Work"})
    run(claimed, Step([ToolCall(str(n), "delegate_to_agent", task) for n in range(count)]))
    return [claim() for _ in range(count)]


@pytest.fixture
def top(alice):
    shipped.publish()
    return start(alice, "one")


def test_stop_locks_grandchildren_as_a_tick_does(alice, top):
    first, second = delegate(claim(), 2)
    [elder], [younger] = delegate(second, 1), delegate(first, 1)

    lets_another_lock(elder.thread, younger.thread, operations.stop_thread, alice, top.path)

    assert [state(each.thread)["status"] for each in (elder, younger)] == ["cancelled"] * 2


def test_a_child_notes_what_it_read_without_waiting_for_the_top_thread(top):
    [child] = delegate(claim(), 1)

    with holding(LOCK_THREAD, top):
        sources.add(child.thread, [1])

    assert sources.of(top) == {1}


def test_a_move_locks_documents_before_threads_as_a_tool_does(alice):
    fields = nodes.NodeFields(node_type="Markdown", content={"text": ""})
    document = nodes.create(alice, "alice/Folder/Plan", fields)
    chat = start(alice, "one", namespace="alice/Folder")

    lets_another_lock(document, chat, tree.move, alice, "alice/Folder", "alice/Moved")

    document.refresh_from_db()
    assert document.path == "alice/Moved/Plan"
