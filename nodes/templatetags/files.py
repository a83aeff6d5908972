"""Files in templates. None of this reads the database, since live updates render without it."""

from django import template

from nodes import paths
from nodes.files import uploads
from nodes.files.readers.formats import IMAGE_SUFFIXES

register = template.Library()
register.filter("last_segment", paths.last)


@register.filter
def is_image(path: str) -> bool:
    return path.lower().endswith(IMAGE_SUFFIXES)


@register.inclusion_tag("workspace/picker.html")
def file_picker(address: str, *, multiple: bool = True) -> dict[str, object]:
    """The hidden input that `upload.js` sends files from."""
    limit = {"limit": uploads.MAX_BYTES, "too_large": uploads.too_large("{name}")}
    return {"address": address, "multiple": multiple, **limit}
