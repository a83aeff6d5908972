"""`meshthreads`, which is `manage.py` in a checkout."""

import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError, ProgrammingError

from meshsite import __version__


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):  # Django would answer with its own.
        return print(f"MeshThreads {__version__}")
    try:
        import meshsite.settings  # noqa: F401  Django would hide the cause behind "Unknown command".
    except ImproperlyConfigured as error:
        sys.exit(f"MeshThreads cannot start: {error}")
    try:
        execute_from_command_line()
    except (OperationalError, ProgrammingError) as error:  # It is down, or has no tables yet.
        if "--traceback" in sys.argv:
            raise
        sys.exit(
            f"The database cannot be used: {error}\n"
            "Check MESH_DATA_DIR or DATABASE_URL. A new or upgraded site needs `migrate` first."
        )
