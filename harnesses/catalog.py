"""Which harnesses a user can pick, and which one runs a round."""

from django.contrib.auth import get_user_model
from django.db.models import Exists, OuterRef, Value
from django.db.models.functions import Concat
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from harnesses import registry
from harnesses.contract import Harness
from nodes.access import User
from nodes.models import MeshNode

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
