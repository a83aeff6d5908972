"""Where a message stands among its versions, for the arrows that step through them."""

from nodes.patches import Json


def of(message: Json, thread: Json) -> Json | None:
    """Versions part at a question. Where they all ask the same, they are those of its answer."""
    if (position := message.get("position")) is None:
        return None
    is_answer = message["role"] != "user"
    others = [b for b in thread.get("branches", ()) if b["position"] == position - is_answer]
    if not others or (is_answer and any(branch.get("is_reworded") for branch in others)):
        return None
    older = [branch for branch in others if not branch.get("is_newer")]
    newer = [branch for branch in others if branch.get("is_newer")]
    return {
        "number": len(older) + 1,
        "count": len(others) + 1,
        "older": older[-1] if older else None,
        "newer": newer[0] if newer else None,
    }
