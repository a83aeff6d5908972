"""The agents that come with the site, under `Agent/`."""

from nodes import catalogs
from nodes.operations import NodeFields
from threads.agents.schemas import AGENT, ANY, TOOL_NAMES, Agent, ToolName

DEFAULT = "Assistant"
_WRITING: list[ToolName] = [
    "search",
    "get",
    "create",
    "patch",
    "edit_content",
    "move",
    "copy",
    "delete",
]

AGENTS = {
    DEFAULT: Agent(
        description="Answers questions, works on documents, and delegates larger jobs.",
        instructions=(
            "You are a helpful assistant. Answer directly when you can, and use tools when the "
            "request is about the team’s documents. Format answers as Markdown."
        ),
        tools=[*TOOL_NAMES],
        delegates=[ANY],
        handoffs=[ANY],
    ),
    "Researcher": Agent(
        description="Finds and reads sources, and changes nothing.",
        instructions=(
            "You research. Search in several ways, read what you find, and report what the "
            "sources say, where they differ, and what you could not find. Cite each claim."
        ),
        tools=["search", "get", "web_search", "fetch_page"],
    ),
    "Worker": Agent(
        description="Carries out a well-defined job on many documents.",
        instructions=(
            "You carry out the job that you are given, whole. Read a document before you change "
            "it. End with a list of what you changed, and of what you could not do and why."
        ),
        tools=_WRITING,
        delegates=["Researcher", "Worker"],
    ),
}


def publish(**signal: object) -> None:
    nodes = {
        name: NodeFields(node_type=AGENT, name=name, content=agent.model_dump())
        for name, agent in AGENTS.items()
    }
    catalogs.publish(AGENT, nodes)
