"""What a user wants of every answer. It lies beside their default composer, and is theirs alone."""

from typing import Annotated

from django.db import transaction
from pydantic import Field

from nodes import access, patches
from nodes import operations as nodes
from nodes.access import User
from nodes.inputs import Input, Text
from nodes.models import MeshNode
from nodes.patches import Json

NODE_TYPE = "ThreadPreferences"
MAX_INSTRUCTIONS = 20_000
MAX_TEMPERATURE = 2
MAX_TOKENS = 10_000_000


class Preferences(Input):
    """None leaves a parameter to the provider."""

    instructions: Annotated[Text, Field(max_length=MAX_INSTRUCTIONS)] = ""
    temperature: Annotated[float, Field(ge=0, le=MAX_TEMPERATURE)] | None = None
    max_tokens: Annotated[int, Field(ge=1, le=MAX_TOKENS)] | None = None


def read(user: User) -> Preferences:
    return Preferences.parse(next((node.content for node in access.node_at(_path(user))), {}))


@transaction.atomic
def update(user: User, patch: Json) -> Preferences:
    fields = {"node_type": NODE_TYPE, "owner_id": user.pk, "owner_only": True}
    node, _made = MeshNode.objects.select_for_update().get_or_create(fields, path=_path(user))
    preferences = Preferences.parse(patches.apply(node.content, patch))
    nodes.write(node, {"content": preferences.model_dump(exclude_defaults=True)})
    return preferences


def _path(user: User) -> str:
    return f"{user.username}/_Thread/{NODE_TYPE}"
