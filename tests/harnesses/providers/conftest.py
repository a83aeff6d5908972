import pytest

from harnesses.providers import model, quirks
from tests.harnesses.providers.runs import connect
from tests.providers.server import ScriptedServer


@pytest.fixture
def start_server(transactional_db, monkeypatch):
    """Starts a stand-in of a test's own, since a server's quirks are remembered."""
    monkeypatch.setattr(model, "RETRY_SECONDS", (0.01, 0.01))
    monkeypatch.setattr(quirks, "_learned", {})
    servers = []

    def start(*models):
        servers.append(ScriptedServer(models or ["scripted"]))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def openai(start_server):
    return connect(start_server(), "openai")


@pytest.fixture
def anthropic(start_server):
    return connect(start_server("scripted", "budget"), "anthropic")


@pytest.fixture(params=["openai", "anthropic"])
def either(request, transactional_db):
    return request.getfixturevalue(request.param)
