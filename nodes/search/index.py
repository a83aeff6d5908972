from nodes.models import MeshNode


def put(node: MeshNode, text: str) -> None:
    """Make `node` findable by its name and `text`, in place of what it said before."""
