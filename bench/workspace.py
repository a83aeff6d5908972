"""Times get, list and search through the API of a site full of documents, chats and grants."""

import argparse
import json
import random
import statistics
import sys
import time
from collections.abc import Callable

import httpx2

from bench.rig.site import MODES, Site
from bench.vocabulary import VOCABULARY

TARGET_MILLISECONDS = 50
TARGET_GROWTH = 3

Times = dict[str, list[float]]  # Milliseconds, by kind of request.


def measure(url: str, tokens: list[str], requests: int) -> Times:
    chance = random.Random(2)
    client = httpx2.Client(base_url=f"{url}/api/v1", trust_env=False, verify=False, timeout=60)

    def get(token: str, address: str) -> httpx2.Response:
        return client.get(address, headers={"Authorization": f"Bearer {token}"}).raise_for_status()

    def words(*ranks: range) -> str:
        return " ".join(VOCABULARY[chance.choice(each)] for each in ranks)

    documents = {
        token: [
            row["path"] for row in get(token, f"/nodes?q={VOCABULARY[9]} is:main").json()["results"]
        ]
        for token in tokens
    }
    found = "/nodes?limit=20&q="
    cases: dict[str, Callable[[str], str]] = {
        "get": lambda path: f"/nodes/{path}",
        "list a folder": lambda path: f'/nodes?q=namespace:"{path.rpartition("/")[0]}"',
        "search, rare word": lambda _: found + words(range(5000, 50_000)),
        "search, middling word": lambda _: found + words(range(50, 500)),
        "search, common word": lambda _: found + words(range(10)),
        "search, two words": lambda _: found + words(range(10), range(50, 500)),
        "search, common phrase": lambda _: f'{found}"{words(range(10), range(10))}"',
    }
    times: Times = {name: [] for name in cases}
    for name, address in cases.items():
        for token in chance.choices(tokens, k=requests):
            asked, start = address(chance.choice(documents[token])), time.perf_counter()
            get(token, asked)
            times[name].append((time.perf_counter() - start) * 1000)
    return times


def run(mode: str, nodes: int, users: int, requests: int) -> Times:
    with Site(mode) as site:
        script, start = f"from bench.filling import fill; fill({nodes}, {users})", time.monotonic()
        filled = site.manage("shell", "-v", "0", "-c", script, seconds=None).stdout
        print(f"{mode}: {nodes} nodes, {users} users, filled in {time.monotonic() - start:.0f} s")
        return measure(site.url, json.loads(filled), requests)


def report(times: Times, smaller: Times | None) -> bool:
    met = True
    for name, taken in times.items():
        target = TARGET_GROWTH * _p95(smaller[name]) if smaller else TARGET_MILLISECONDS
        met &= (within := _p95(taken) <= target)
        figures = f"p50 {statistics.median(taken):6.1f} ms  p95 {_p95(taken):6.1f} ms"
        print(f"{name:24} {figures}  target {target:5.1f} ms  {'met' if within else 'MISSED'}")
    return met


def _p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20)[-1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=MODES, default=MODES[0])
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--grown", type=int, metavar="NODES", help="then compare a larger site")
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--requests", type=int, default=100, help="of each kind")
    options = parser.parse_args()

    times = run(options.mode, options.nodes, options.users, options.requests)
    met = report(times, None)
    if options.grown:
        met &= report(run(options.mode, options.grown, options.users, options.requests), times)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
