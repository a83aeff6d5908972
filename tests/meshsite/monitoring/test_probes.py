import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bench.rig.processes import until
from tests.clients import Api
from tests.providers.scripted import refusal

TOKEN = "for the scraper"
AGE_THE_PULSE = """
from datetime import timedelta
from django.db.models import F
from meshsite.monitoring.readiness import PULSE_SECONDS, Pulse
Pulse.objects.update(at=F("at") - timedelta(seconds=PULSE_SECONDS))
"""


def ask(url, token=""):
    """As a monitor does: by an address that is not the site's name."""
    authorization = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.get(url, headers={"Host": "10.0.0.7", **authorization}, timeout=30)


def scrape(url):
    families = text_string_to_metric_families(ask(f"{url}/metrics", TOKEN).raise_for_status().text)
    return {
        " ".join([sample.name.removeprefix("meshthreads_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


def missing(site):
    response = ask(f"{site.url}/readyz")
    assert response.status_code == (503 if "missing" in response.json() else 200)
    return response.json().get("missing", [])


def test_metrics_are_for_admins_alone(site, api):
    admin = site.manage("createtoken", f"{api.name}.admin", "--create-user", "--admin")
    tokens = ["", "None", api.account.token, admin.stdout.splitlines()[-1]]

    replies = [ask(f"{site.url}/metrics", token) for token in tokens]

    assert [reply.status_code for reply in replies] == [401, 401, 403, 200]
    assert ["meshthreads_" in reply.text for reply in replies] == [False, False, False, True]


def test_every_web_process_reports_the_whole_site_across_restarts(own_site, provider):
    site, api = own_site(webs=2, workers=2, MESH_METRICS_TOKEN=TOKEN, MESH_TITLES="off")
    for url in (site.urls * 4)[:4]:
        with Api(url, api.account) as client:
            client.ask("zebrafish")
    api.ask(provider.script(refusal(401, "invalid_api_key", "No.")))
    api.start(provider.pauses()[0]).streamed("First part.")
    expected = {
        "rounds_total  completed": 4,
        "rounds_total bad_key error": 1,
        "round_seconds_count": 5,
        "round_seconds_bucket +Inf": 5,
        "requests_total api/v1/threads 201": 6,
        "threads running": 1,
        "threads queued": 0,
        "workers": len(site.workers),
        "beat_up": 1,
    }

    def all_agree():
        print(found := [scrape(url) for url in site.urls])
        return all(expected.items() <= each.items() for each in found)

    for process in dict.fromkeys([site.webs[0], site.workers[0]]):
        process.stop()
        process.start()
        site.wait_for(process)
    until(all_agree)

    found = scrape(site.url)
    assert sum(value for name, value in found.items() if name.startswith("model_requests")) >= 4
    assert not [name for name in found if "zebrafish" in name or api.name in name]


def test_a_site_becomes_ready(site):
    until(lambda: missing(site) == [])


@pytest.mark.only("cluster")
def test_readiness_names_what_is_missing(own_site):
    site, api = own_site()
    until(lambda: missing(site) == [])

    site.workers[0].kill()
    until(lambda: "worker" in missing(site))
    assert api.get(f"{site.url}/healthz").status_code == 200  # It still takes messages.
    site.workers[0].start()
    until(lambda: missing(site) == [], 120)

    site.beat.kill()
    until(lambda: site.manage("shell", "-c", AGE_THE_PULSE) and missing(site) == ["beat"], 120)
    site.beat.start()
    until(lambda: missing(site) == [], 120)

    site.postgres.process.stop()
    assert missing(site) == ["database"]
