"""The whole site's metrics, read from the database for each scrape."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache
from itertools import accumulate

from django.conf import settings
from django.db.models import Count, Min, Q, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone
from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from meshsite.monitoring import readiness, tallies
from meshsite.monitoring.models import Tally
from threads.models import RUNNING, Spending, Thread
from threads.usage.models import AMOUNTS, NANO, TOKENS

PREFIX = "meshthreads_"
COUNTERS = {
    "rounds": ("Rounds that ended.", ["outcome", "fault"]),
    "round_crashes": ("Deaths of a worker under the rounds that ended.", []),
    "requests": ("HTTP requests.", ["route", "status"]),
}
HISTOGRAMS = {
    "round_seconds": ("From a round's first claim to its end.", []),
    "request_seconds": ("From an HTTP request to the start of its response.", ["route"]),
}


class Site(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _gauges()
        yield from _tallied()
        yield from _spending()


def exposition() -> bytes:
    return generate_latest(Site())


def _gauges() -> Iterator[Metric]:
    queued = Q(worker="", waiting="")
    counts = Thread.objects.filter(status__in=RUNNING).aggregate(
        running=Count("pk", filter=~Q(worker="")),
        queued=Count("pk", filter=queued),
        parked=Count("pk", filter=~Q(waiting="")),
        oldest=Min(Coalesce("queued_at", "modified_at"), filter=queued),
    )
    counts["postponed"] = Thread.objects.filter(retry_at__isnull=False).count()
    oldest = counts.pop("oldest")
    threads = GaugeMetricFamily(f"{PREFIX}threads", "Threads with work to do.", labels=["state"])
    for state, number in counts.items():
        threads.add_metric([state], number)
    yield threads
    wait = (timezone.now() - oldest).total_seconds() if oldest else 0
    workers = readiness.live_workers()
    for name, meaning, value in (
        ("queue_wait_seconds", "How long the oldest queued thread has waited.", max(wait, 0)),
        ("workers", "Workers that renew their leases.", workers),
        ("round_slots", "Rounds that they can run at once.", workers * settings.MESH_MAX_ROUNDS),
        ("beat_up", "Whether beat's tasks reach a worker.", readiness.beat_is_heard()),
    ):
        yield GaugeMetricFamily(PREFIX + name, meaning, float(value))


def _tallied() -> Iterator[Metric]:
    stored = defaultdict[str, dict[tuple[str, ...], float]](dict)
    for metric, labels, total in Tally.objects.values_list("metric", "labels", "total"):
        stored[metric][tuple(json.loads(labels))] = total
    for metric, (meaning, names) in COUNTERS.items():
        counter = CounterMetricFamily(PREFIX + metric, meaning, labels=names)
        for values, total in stored[metric].items():
            counter.add_metric(values, total)
        yield counter
    bounds = [floatToGoString(bound) for bound in tallies.BUCKETS]  # type: ignore[no-untyped-call]
    for metric, (meaning, names) in HISTOGRAMS.items():
        histogram, totals = (
            HistogramMetricFamily(PREFIX + metric, meaning, labels=names),
            stored[metric],
        )
        for values in sorted({key[:-1] for key in totals}):
            counts = (totals.get((*values, str(float(bound))), 0) for bound in tallies.BUCKETS)
            buckets = list(zip(bounds, accumulate(counts), strict=True))
            histogram.add_metric(values, buckets, totals.get((*values, tallies.SUM), 0))
        yield histogram


def _spending() -> Iterator[Metric]:
    """By provider alone, since a model's name can be whatever a user typed."""
    closed = timezone.now().date() - timedelta(days=2)
    spent = _spent_until(closed) + _spent(Q(day__gt=closed))
    by = ["provider"]
    requests = CounterMetricFamily(f"{PREFIX}model_requests", "Requests to models.", labels=by)
    tokens = CounterMetricFamily(f"{PREFIX}tokens", "Their tokens.", labels=[*by, "kind"])
    cost = CounterMetricFamily(f"{PREFIX}cost", "Their cost, by the models' prices.", labels=by)
    for provider in sorted({provider for provider, _amount in spent}):
        requests.add_metric([provider], spent[provider, "requests"])
        cost.add_metric([provider], spent[provider, "nano_cost"] / NANO)
        for kind in TOKENS:
            tokens.add_metric([provider, kind.removesuffix("_tokens")], spent[provider, kind])
    yield from (requests, tokens, cost)


@lru_cache(1)
def _spent_until(day: date) -> Counter[tuple[str, str]]:
    """Old days no longer change, so only one scrape a day reads them."""
    return _spent(Q(day__lte=day))


def _spent(days: Q) -> Counter[tuple[str, str]]:
    sums = {f"all_{name}": Sum(name) for name in AMOUNTS}
    rows = Spending.objects.filter(days).values_list("provider").annotate(**sums)
    return Counter(
        {
            (provider, name): amount
            for provider, *amounts in rows
            for name, amount in zip(AMOUNTS, amounts, strict=True)
        }
    )
