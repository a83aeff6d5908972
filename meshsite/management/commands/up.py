from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connections

from harnesses.providers.offers import offers
from meshsite.accounts.first_admin import link_path
from meshsite.embedded.copies import copy_before_migrating
from meshsite.embedded.server import serve
from meshsite.management.database import migrate, sole_use

EVERY_ADDRESS = {"0.0.0.0", "::"}


class Command(BaseCommand):
    help = "Migrate and serve, with the worker and beat in the same process."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        name = f"[{host}]" if ":" in host else host
        if host not in EVERY_ADDRESS:
            settings.ALLOWED_HOSTS.append(name)
        elif not settings.MESH_PUBLIC_URL:
            settings.ALLOWED_HOSTS.append("*")
        with sole_use():
            with copy_before_migrating(self.stdout.write):
                migrate()
            setup, providers = link_path(), offers()
            connections.close_all()

            def greet(bound_port: int) -> None:
                local = f"http://{'localhost' if host in EVERY_ADDRESS else name}:{bound_port}"
                url = settings.MESH_ORIGIN or local
                home = f"{url}{settings.MESH_PREFIX}/"
                self.stdout.write(f"MeshThreads is running at {home} (Ctrl-C stops it).")
                if providers:
                    hosts = " or ".join(f"{urlsplit(p.row.base_url).hostname}" for p in providers)
                    self.stdout.write(f"Chats go to the model provider at {hosts}.")
                if setup:
                    self.stdout.write(f"Create the first admin, once, at:\n  {url}{setup}")
                self.stdout.flush()

            if not (0 <= port < 2**16 and serve(host, port, greet)):
                raise CommandError(f"Cannot listen on {name}:{port}. Choose another with --port.")
