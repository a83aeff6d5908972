"""The API does what its schema says, and the schema has all that the API does."""

import re

import httpx2
import pytest
import schemathesis
from drf_spectacular.generators import EndpointEnumerator
from drf_spectacular.validation import validate_schema
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from nodes.api.schema import PREFIX, document
from tests.threads.tools.steps import DONE, step

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
OPERATIONS = [
    (method.upper(), path) for path, methods in document()["paths"].items() for method in methods
]
# A stream has no end to wait for. tests/threads/test_events.py reads them.
FINITE = [(method, path) for method, path in OPERATIONS if not path.endswith("/events")]


def test_every_endpoint_has_a_doc():
    endpoints = EndpointEnumerator().get_api_endpoints()

    lacking = [
        f"{view.cls.__name__}.{method.lower()}"
        for path, _regex, method, view in endpoints
        if path.startswith(PREFIX) and (method, path) not in OPERATIONS
    ]

    assert lacking == [], "Give each a @doc from nodes/api/docs.py"
    validate_schema(document())


def test_the_reference_shows_each_operation_and_links_its_shapes(site, open_tab):
    page = open_tab(f"{site.url}/api/v1/reference").page

    assert page.locator("details").count() == len(OPERATIONS)
    page.get_by_text("Start a thread").click()
    page.locator("#post_threads").get_by_role("link", name="FirstMessage").click()
    assert "message_id" in page.locator(":target").inner_text()


@pytest.fixture(scope="module")
def schema(site):
    served = httpx2.get(f"{site.url}{PREFIX}schema").json()
    served["components"]["schemas"]["Selection"] = {"not": {}}  # Or any list would conform.
    loaded = schemathesis.openapi.from_dict(served)
    loaded.config.update(base_url=site.url)
    return loaded


def furnish(api, provider, path):
    """Values for the parameters of `path` that name things which exist."""
    plan = f"{api.name}/Plan.txt"
    known = {"path": plan, "number": 1, "subject": "*", "harness_id": "MeshWeaver"}
    if path.endswith(("file", "encoding")):
        api.put(f"/nodes/{plan}/-/file", content="One").raise_for_status()
    elif path.startswith(f"{PREFIX}nodes"):
        api.share(api.write(plan), "*")
    elif path.startswith(f"{PREFIX}bin"):
        api.delete(f"/nodes/{api.write(plan)}")
        known["node_id"] = api.get("/bin").json()["results"][0]["id"]
    elif re.match(f"{PREFIX}(threads|notifications)", path):
        prompt = provider.script(
            DONE, step(("create", {"path": plan, "content": {"text": "A"}})), DONE
        )
        chat = api.ask(prompt, message_id="first").resubmit("first").settled()
        answer = chat.answer
        known |= {"path": chat.path, "branch_id": chat.thread["branches"][0]["id"]}
        known["message_id"] = answer["id"] if "changes" in path else "first"
        known["node_id"] = answer["updated_nodes"][0]["id"]
    return {name: known.get(name, 1) for name in re.findall(r"{(\w+)}", path)}


@pytest.mark.parametrize(("method", "path"), FINITE)
def test_schemathesis_finds_no_fault(api, provider, schema, method, path):
    operation, known = schema[path][method], furnish(api, provider, path)
    token = {"Authorization": api.headers["Authorization"]}
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @settings(max_examples=12, phases=[Phase.generate])
    @given(cases, st.integers(0, 3))
    def fuzz(case, stray):
        if stray < 3:
            case.path_parameters = (case.path_parameters or {}) | known
        case.call_and_validate(headers=token, checks=CHECKS, timeout=30)

    operation.Case(path_parameters=known).call_and_validate(headers=token, checks=CHECKS)
    fuzz()
