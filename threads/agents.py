"""Who answers: the instructions that a round runs under."""

DEFAULT = "Assistant"
_INSTRUCTIONS = {DEFAULT.casefold(): "You are a helpful assistant. Format answers as Markdown."}


def instructions(picked: str) -> str | None:
    """For a name or a path such as `Agent/Assistant`. None if there is no such agent."""
    return _INSTRUCTIONS.get(picked.rpartition("/")[2].casefold())
