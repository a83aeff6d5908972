"""Users' own keys for the harnesses that need one."""

import re

from django.utils.translation import gettext_lazy as _

from harnesses.contract import Command, Harness
from harnesses.runtimes.models import Login
from harnesses.secrets import seal, unseal
from nodes.errors import BadInput

MAX_KEY = 2000
LOGIN = Command("login", _("Add or replace your key"), "harness-login")
LOGOUT = Command("logout", _("Remove your key"), "harness-logout", "POST")


def needed_by(harness: Harness) -> bool:
    return LOGIN in harness.commands


def refuse_keyless(harness: Harness) -> None:
    if not needed_by(harness):
        raise BadInput(_("%(harness)s takes no key.") % {"harness": harness.display_name})


def key_of(user_id: int, harness: Harness) -> str:
    login = Login.objects.filter(user=user_id, harness=harness.id).first()
    return unseal(login.sealed_key) if login else ""


def log_in(user_id: int, harness: Harness, key: str) -> None:
    refuse_keyless(harness)
    if not re.fullmatch(f"[!-~]{{1,{MAX_KEY}}}", key := key.strip()):
        sentence = _("A key has 1 to %(limit)d characters, and no spaces or accented letters.")
        raise BadInput(sentence % {"limit": MAX_KEY})
    Login.objects.update_or_create({"sealed_key": seal(key)}, user_id=user_id, harness=harness.id)


def log_out(user_id: int, harness: Harness) -> None:
    Login.objects.filter(user=user_id, harness=harness.id).delete()
