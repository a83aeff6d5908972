"""Measure chat servers side by side on the same paced answers, over loopback."""

import argparse
import asyncio
import json
import signal
import sys
from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

from bench.load import goals, provider
from bench.load.measure import Scenario, measure
from bench.load.report import Result, table
from bench.load.target import Target
from bench.load.targets.chainlit import Chainlit
from bench.load.targets.meshthreads import Cluster, Embedded
from bench.load.targets.open_webui import OpenWebUI
from bench.rig.usage import usage

TARGETS: dict[str, type[Target]] = {
    "embedded": Embedded,
    "cluster": Cluster,
    "chainlit": Chainlit,
    "open-webui": OpenWebUI,
}
SCENARIOS = ("single", "crowd", "long", "short", "titled")
QUESTION = "Which of the open orders should the team review first, and why? "  # It needs a title.


class Provider(Target):
    """The paced provider, started and stopped like any other server."""

    name = "provider"

    async def start(self) -> None:
        self.spawn(sys.executable, provider.__file__, "--port", str(self.port))
        await self.wait_for("/v1/models")

    def connect(self, user: int) -> NoReturn:
        raise NotImplementedError("The provider has no page")


def scenarios(names: Sequence[str], crowds: Sequence[int]) -> list[Scenario]:
    known = {
        "single": [Scenario("single", users=1, rounds_each=5, tokens=400, rate=50)],
        "crowd": [Scenario(f"crowd {n}", n, rounds_each=1, tokens=400, rate=50) for n in crowds],
        "long": [Scenario("long", users=1, rounds_each=1, tokens=8000, rate=500)],
        "short": [Scenario("short", users=10, rounds_each=20, tokens=3, rate=0)],
        "titled": [Scenario("titled", 10, rounds_each=20, tokens=3, rate=0, preamble=QUESTION)],
    }
    return [scenario for name in names for scenario in known[name]]


async def one_pass(
    kinds: Sequence[type[Target]], work: Sequence[Scenario], repeat: int
) -> AsyncGenerator[Result, None]:
    """Start every target afresh, then give each scenario to each target in turn."""
    async with AsyncExitStack() as servers:
        paced = await servers.enter_async_context(Provider(provider_url=""))
        targets: dict[str, Target] = {}
        for kind in kinds:
            target = await servers.enter_async_context(kind(f"{paced.url}/v1"))
            label = f"{target.name} {target.version}".strip()
            label += f" #{len(targets) + 1}" if label in targets else ""
            targets[label] = target
            rss = usage(target.pids).rss_bytes / 2**20
            figures = {"startup_s": target.startup_seconds, "idle_rss_mib": rss}
            yield Result(label, "start-up", repeat, figures)
        for scenario in work:
            for label in targets if repeat % 2 else reversed(targets):
                yield Result(label, scenario.name, repeat, await measure(targets[label], scenario))


async def run(options: argparse.Namespace) -> int:
    if task := asyncio.current_task():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    kinds = [TARGETS[name] for name in options.target]
    work = scenarios(options.scenario, options.users)
    results = []
    for repeat in range(1, options.repeat + 1):
        async with aclosing(one_pass(kinds, work, repeat)) as measured:
            async for result in measured:
                results.append(result)
                print(f"pass {repeat}: {result.scenario}: {result.target}", file=sys.stderr)
                if options.json:
                    with options.json.open("a") as lines:
                        print(json.dumps(asdict(result)), file=lines)
    print(table(results))
    if judged := dict(goals.verdicts(results)):
        print(
            "\n| Target | MeshThreads | At most | |\n| --- | ---: | ---: | --- |", *judged, sep="\n"
        )
    return int(any(r.figures.get("failed_rounds") for r in results) or not all(judged.values()))


def count(text: str) -> int:
    if not 1 <= int(text) <= 1000:
        raise argparse.ArgumentTypeError("must be from 1 to 1000")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--target", nargs="+", choices=TARGETS, default=list(TARGETS), help="default: all")
    add("--scenario", nargs="+", choices=SCENARIOS, default=SCENARIOS, help="default: all")
    add("--users", nargs="+", type=count, default=[25, 50, 100], metavar="N", help="crowd sizes")
    add("--repeat", type=count, default=1, metavar="N", help="passes; the table shows medians")
    add("--json", type=Path, metavar="FILE", help="append one line per result")
    sys.exit(asyncio.run(run(parser.parse_args())))


if __name__ == "__main__":
    main()
