"""Reporting a change of access or of the site's set-up. `meshsite` keeps the log."""

from django.dispatch import Signal

from nodes.access import User

recorded = Signal()


def record(
    actor: User | None,
    action: str,
    detail: str = "",
    *,
    user_id: int | None = None,
    group_id: int | None = None,
    node_id: int | None = None,
) -> None:
    """Call it in the transaction that makes the change. No `actor` means the site or its shell.

    Staff read the log, so `detail` must hold no path, name of a node, content or secret.
    """
    about = {"user_id": user_id, "group_id": group_id, "node_id": node_id}
    recorded.send(None, entry={"actor": actor, "action": action, "detail": detail, **about})
