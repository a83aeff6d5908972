from io import BytesIO
from types import SimpleNamespace

import pytest

from tests.threads.transfer.exports import as_bytes
from threads import reading, shapes
from threads.models import Thread
from threads.transfer.incoming.importer import Importer
from threads.transfer.incoming.reports import Report


@pytest.fixture
def take(alice):
    """Imports in the test's own process, which is quicker than an upload."""

    def run(content, name="export", user=alice):
        Importer(user, BytesIO(as_bytes(content)), name, report := Report(), lambda: None).run()
        return report

    return run


@pytest.fixture
def shown(alice):
    """The current messages of the thread with a name, as the API gives them."""

    def messages(name):
        cells = reading.current(Thread.objects.get(name=name).pk).order_by("position")
        return [SimpleNamespace(**shapes.message(cell)) for cell in reading.whole(cells)]

    return messages
