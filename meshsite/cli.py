"""`meshthreads`, which is `manage.py` in a checkout."""

import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from meshsite import __version__


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):  # Django would answer with its own.
        return print(f"MeshThreads {__version__}")
    try:
        import meshsite.settings  # noqa: F401  Django would hide the cause behind "Unknown command".
    except ImproperlyConfigured as error:
        sys.exit(f"MeshThreads cannot start: {error}")
    execute_from_command_line()
