from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser

from meshsite.accounts import tokens
from meshsite.management.database import migrate
from meshsite.models import User
from nodes import audit


class Command(BaseCommand):
    help = "Print a new API token for a user, as the last line."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the user's name")
        parser.add_argument("--create-user", action="store_true", help="if there is no such user")
        parser.add_argument("--admin", action="store_true", help="make the user an admin")

    def handle(self, *args: Any, name: str, create_user: bool, admin: bool, **options: Any) -> None:
        migrate(only_if_empty=True)
        user = User.objects.filter(username=name).first()
        if user is None and not create_user:
            raise CommandError(f"There is no user {name!r}. Add --create-user to make one.")
        user = user or self._create(name)
        if not user.is_active:
            raise CommandError(f"The user {name!r} is deactivated.")
        if admin:
            user.is_staff = user.is_superuser = True
            user.save()
        audit.record(None, "token_created", user_id=user.pk)
        self.stdout.write(tokens.issue(user, "createtoken"))

    def _create(self, name: str) -> User:
        user = User(username=name)
        user.set_unusable_password()
        try:
            user.full_clean()
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        user.save()
        audit.record(None, "account_created", user_id=user.pk)
        self.stdout.write(f"Created {name}. To sign in, set a password with `changepassword`.")
        return user
