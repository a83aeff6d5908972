from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from meshsite.management.database import migrate
from meshsite.models import User
from nodes.errors import Refusal
from threads.transfer.incoming.importer import Importer, devote_process
from threads.transfer.incoming.reports import Report


class Command(BaseCommand):
    help = "Import a ChatGPT, Claude, Open WebUI, LibreChat or MeshThreads export."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="USER", help="whose home it goes into")
        parser.add_argument("file", metavar="FILE", type=Path, help="a zip or a JSON file")

    def handle(self, *args: Any, name: str, file: Path, **options: Any) -> None:
        migrate(only_if_empty=True)
        user = User.objects.filter(username=name).first()
        if user is None:
            raise CommandError(f"There is no user {name!r}.")
        if not user.is_active:
            raise CommandError(f"The user {name!r} is deactivated.")
        devote_process()
        report = Report()
        # Only on a terminal.
        bar = tqdm(total=1, bar_format="{l_bar}{bar}| {remaining} left", disable=None, leave=False)

        def show() -> None:
            bar.update(report.fraction - bar.n)

        try:
            with bar, file.open("rb") as export:
                Importer(user, export, file.name, report, show).run()
        except OSError as error:
            raise CommandError(f"{file} cannot be read: {error.strerror or error}.") from None
        except Refusal as refusal:
            raise CommandError(str(refusal)) from None
        for problem in report.problems:
            line = f"Not imported: “{problem.name}”. {problem.detail}"
            self.stdout.write("".join(each if each.isprintable() else " " for each in line))
        self.stdout.write(" ".join(report.sentences()))
