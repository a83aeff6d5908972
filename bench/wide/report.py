"""The table, and the verdict on each row."""

from bench.wide.case import Case
from bench.wide.sizes import SCALES
from bench.wide.stage import Cost

# Below these, a difference is noise.
SLACK = Cost(wall=0, cpu=0.003, bytes=2000)

HEAD = (
    f"{'':52}{'size':>24}{'wall ms':>16}{'CPU ms':>16}{'growth':>7}{'kB':>16}{'growth':>7}"
    f"{'allowed':>8}"
)


def outgrows(case: Case, usual: Cost, large: Cost) -> bool:
    allowed = case.work.value
    return (
        large.cpu > allowed * usual.cpu + SLACK.cpu
        or large.bytes > allowed * usual.bytes + SLACK.bytes
    )


def row(case: Case, usual: Cost, large: Cost) -> str:
    size = f"{' → '.join(str(case.size.at(scale)) for scale in SCALES)} {case.size.unit}"
    return (
        f"{case.name:52}{size:>24}{usual.wall * 1000:8.0f}{large.wall * 1000:8.0f}"
        f"{usual.cpu * 1000:8.1f}{large.cpu * 1000:8.1f}{_growth(usual.cpu, large.cpu)}"
        f"{usual.bytes / 1000:8.1f}{large.bytes / 1000:8.1f}{_growth(usual.bytes, large.bytes)}"
        f"{case.work.value:7}x{'  OUTGROWS ITS WORK' * outgrows(case, usual, large)}"
    )


def _growth(usual: float, large: float) -> str:
    return f"{large / usual:6.1f}x" if usual else f"{'':7}"
