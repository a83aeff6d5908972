"""JSON merge patches (RFC 7396)."""

from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


def apply(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = apply(merged.get(key), value)
    return merged


def between(before: Json, after: Json) -> Json:
    """The patch that turns `before` into `after`. To a patch, null and absent are the same."""
    patch: Json = {key: None for key in before if key not in after}
    for key, value in after.items():
        if (old := before.get(key)) is value:
            continue
        if isinstance(old, dict) and isinstance(value, dict):
            if inner := between(old, value):
                patch[key] = inner
        elif not same(old, value):
            patch[key] = value
    return patch


def same(one: Any, other: Any) -> bool:
    """Equality as JSON sees it: Python alone would take `True` for `1`."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
