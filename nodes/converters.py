from django.urls.converters import PathConverter


class NodePath(PathConverter):
    """A node's path in a URL. It ends at `/-/`, where a sub-resource begins."""

    regex = "(?:(?!/-/).)+"
