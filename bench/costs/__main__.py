import argparse
import asyncio

from bench import costs
from bench.costs.projection import Assumptions, project, tabulate
from bench.costs.runs import measure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.costs", description=costs.__doc__)
    for name, default in Assumptions()._asdict().items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=float, default=default)
    assumed = Assumptions(**vars(parser.parse_args()))
    measured = asyncio.run(measure())
    print(tabulate(measured), project(measured, assumed), sep="\n\n")


main()
