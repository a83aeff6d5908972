from harnesses.contract import Harness
from harnesses.meshweaver import MeshWeaver

DEFAULT: Harness = MeshWeaver()
HARNESSES = {harness.id.casefold(): harness for harness in [DEFAULT]}


def resolve(picked: str | None) -> Harness:
    """The harness for an id or a path such as `Harness/MeshWeaver`, or else the default."""
    return HARNESSES.get((picked or "").rpartition("/")[2].casefold(), DEFAULT)
