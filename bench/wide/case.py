"""A case does one thing as a user would, and asserts that the result is right."""

from collections.abc import Awaitable, Callable
from enum import Enum
from typing import NamedTuple, TypeAlias

from bench.wide.sizes import Size
from bench.wide.stage import Stage

Run: TypeAlias = Callable[[Stage, int], Awaitable[None]]  # The number is its size.


class Work(Enum):
    """What ten times the size asks for, and the growth of cost that is allowed for it."""

    SAME = 2
    TENFOLD = 13


SAME, TENFOLD = Work


class Case(NamedTuple):
    name: str
    size: Size
    work: Work
    run: Run


CASES: list[Case] = []


def case(name: str, size: Size, work: Work) -> Callable[[Run], None]:
    return lambda run: CASES.append(Case(name, size, work, run))


def get(name: str, size: Size, work: Work, address: str, shows: str, who: str = "owner") -> None:
    """A case of one request. `address` may name `{owner}`, and `{long}`, their longest chat."""

    @case(name, size, work)
    async def _(stage: Stage, n: int) -> None:
        at = address.format(owner=stage.owner.name, long=stage.owner.chat(0))
        assert shows.encode() in await getattr(stage, who).fetch(at), f"It does not show {shows}"
