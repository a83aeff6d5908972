"""Which harnesses a user can pick, and which one runs a round."""

from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import Exists, OuterRef, Value
from django.db.models.functions import Concat
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from harnesses import registry
from harnesses.contract import Harness
from harnesses.runtimes import logins
from nodes import catalogs, operations, tree
from nodes.access import User
from nodes.errors import BadInput, NotFound
from nodes.models import MeshNode
from nodes.operations import NodeFields
from nodes.patches import Json

HARNESS = "Harness"  # The catalog, the folder in each home, and the type of the nodes in both.


def choose(user_id: int, picked: str) -> tuple[Harness, str]:
    """The harness to run, and a sentence that says why if it is not the one picked."""
    harness = registry.HARNESSES.get(registry.key(picked)) if picked else registry.DEFAULT
    if harness is None and registry.key(picked) in registry.UNLOADABLE:
        name, why = picked, _("It could not be loaded. The server’s log says why.")
    elif harness is None:
        name, why = picked, _("This site has no such harness.")
    elif not is_installed(user_id, harness):
        name, why = harness.display_name, _("You have not installed it.")
    elif why := harness.defect():
        name = harness.display_name
    else:
        return harness, ""
    sentence = _("%(default)s ran instead of “%(harness)s”.")
    names = {"default": registry.DEFAULT.display_name, "harness": Truncator(name).chars(80)}
    return registry.DEFAULT, f"{sentence % names} {why}"


def offered(user: User) -> list[Harness]:
    """For the picker, the default first."""
    return [harness for harness in registry.HARNESSES.values() if is_installed(user.pk, harness)]


def is_installed(user_id: int, harness: Harness) -> bool:
    if not harness.requires_install:
        return True
    path = Concat(OuterRef("username"), Value(f"/{HARNESS}/{harness.id}"))
    installed = MeshNode.objects.filter(path=path, node_type=HARNESS)
    return get_user_model().objects.filter(Exists(installed), pk=user_id).exists()


def find(picked: str) -> Harness:
    if harness := registry.HARNESSES.get(registry.key(picked)):
        return harness
    raise NotFound(_("This site has no such harness."))


@transaction.atomic
def install(user: User, harness: Harness) -> None:
    operations.lock_partitions(user.username)
    if not is_installed(user.pk, harness):
        operations.create(user, _path(user, harness), _node(harness))


@transaction.atomic
def uninstall(user: User, harness: Harness) -> None:
    """The user's key goes with it."""
    if not harness.requires_install:
        raise BadInput(_("%(harness)s cannot be uninstalled.") % {"harness": harness.display_name})
    operations.lock_partitions(user.username)
    if is_installed(user.pk, harness):
        tree.delete(user, _path(user, harness))
    logins.log_out(user.pk, harness)


def shape(user: User, harness: Harness) -> Json:
    return _facts(harness) | {
        "installed": is_installed(user.pk, harness),
        "logged_in": bool(logins.key_of(user.pk, harness)) if logins.needed_by(harness) else None,
        "defect": harness.defect(),
    }


def publish(**signal: object) -> None:
    catalogs.publish(HARNESS, {each.id: _node(each) for each in registry.HARNESSES.values()})


def _path(user: User, harness: Harness) -> str:
    return f"{user.username}/{HARNESS}/{harness.id}"


def _node(harness: Harness) -> NodeFields:
    return NodeFields(node_type=HARNESS, name=harness.display_name, content=_facts(harness))


def _facts(harness: Harness) -> Json:
    return {
        "id": harness.id,
        "display_name": harness.display_name,
        "supports_agent_selection": harness.supports_agent_selection,
        "requires_install": harness.requires_install,
        "commands": [command.name for command in harness.commands],
        "efforts": list(harness.efforts),
    }
