"""Times get, list and search through the API of a site full of documents, chats and grants."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import httpx2

from bench.rig.processes import clean_environment
from bench.rig.site import MODES, ROOT, Site
from bench.vocabulary import VOCABULARY

TARGET_MILLISECONDS = 50


def measure(url: str, tokens: list[str], requests: int) -> bool:
    chance, met = random.Random(2), True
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
    for name, address in cases.items():
        times = []
        for token in chance.choices(tokens, k=requests):
            asked, start = address(chance.choice(documents[token])), time.perf_counter()
            get(token, asked)
            times.append((time.perf_counter() - start) * 1000)
        p50, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        met &= (within := p95 <= TARGET_MILLISECONDS)
        print(f"{name:24} p50 {p50:6.1f} ms  p95 {p95:6.1f} ms  {'met' if within else 'MISSED'}")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=MODES, default=MODES[0])
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--requests", type=int, default=100, help="of each kind")
    options = parser.parse_args()

    with Site(options.mode) as site:
        script = f"from bench.filling import fill; fill({options.nodes}, {options.users})"
        # Not `site.manage`, which would give up on a large site.
        filled = subprocess.check_output(
            [sys.executable, ROOT / "manage.py", "shell", "-v", "0", "-c", script],
            env=clean_environment(site.folder) | site.env,
        )
        print(f"{options.mode}: {options.nodes} nodes, {options.users} users")
        return 0 if measure(site.url, json.loads(filled), options.requests) else 1


if __name__ == "__main__":
    sys.exit(main())
