"""The content of an Agent node and of a Skill node."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from nodes.inputs import Input, Label, Text
from threads.inputs import MessageText, Path

AGENT, SKILL = "Agent", "Skill"
ANY = "*"  # Among delegates or hand-offs: every agent that the user can read.

ToolName = Literal[
    "search",
    "get",
    "create",
    "patch",
    "edit_content",
    "move",
    "copy",
    "delete",
    "submit_message",
    "web_search",
    "fetch_page",
]
TOOL_NAMES: tuple[ToolName, ...] = get_args(ToolName)


class Skill(Input):
    description: Annotated[Text, Field(max_length=1000)] = ""
    instructions: MessageText = ""


class Agent(Skill):
    category: Label = ""  # Groups it in the picker.
    model: Label = ""  # Unless the message picks one.
    tools: Annotated[list[ToolName], Field(fail_fast=True)] = ["search", "get"]
    # Other agents, by name or path.
    delegates: Annotated[list[Path], Field(max_length=50)] = []
    handoffs: Annotated[list[Path], Field(max_length=50)] = []
