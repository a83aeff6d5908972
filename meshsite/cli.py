import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    try:
        import meshsite.settings  # noqa: F401  Django would hide the cause behind "Unknown command".
    except ImproperlyConfigured as error:
        sys.exit(f"MeshThreads cannot start: {error}")
    execute_from_command_line()
