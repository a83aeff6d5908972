from io import BytesIO

import pytest
from django.db import connection

from nodes import operations, tree
from nodes.files import uploads
from nodes.search import index
from nodes.search.run import search

TEXT = "many words\n" * 5000


@pytest.fixture(autouse=True)
def never_split_in_a_transaction(monkeypatch):
    """It would hold up every other writer of a SQLite database."""
    split = index._words_of

    def outside(text):
        assert len(text) < len(TEXT) or not connection.in_atomic_block
        return split(text)

    monkeypatch.setattr(index, "_words_of", outside)


@pytest.mark.parametrize("suffix", ["txt", "md"])
def test_a_long_text_stays_findable_through_every_change(alice, suffix):
    def found(query):
        return {hit.node.path for hit in search(alice, query, 10)}

    for last in ("apple", "pear"):
        uploads.put(alice, f"alice/first.{suffix}", BytesIO((TEXT + last).encode()))
    tree.move(alice, f"alice/first.{suffix}", "alice/second")
    assert (found("second pear"), found("first")) == ({"alice/second"}, set())

    operations.restore_version(alice, "alice/second", 1)
    operations.patch(alice, "alice/second", {"name": "third"})
    tree.copy(alice, "alice/second", "alice/copy")
    assert (found('third "words apple"'), found("pear")) == ({"alice/second", "alice/copy"}, set())


def test_a_long_document_is_split_before_it_is_written(alice):
    fields = operations.NodeFields(node_type="Markdown", content={"text": TEXT})
    operations.put(alice, "alice/Long", fields)
    operations.patch(alice, "alice/Long", {"content": {"text": TEXT + "plum"}})

    assert search(alice, "plum", 10)
