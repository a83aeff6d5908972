"""The process of one uploaded import: `python -m threads.transfer ID EPOCH`."""

import sys

import django

django.setup()

from threads.transfer.running import run  # noqa: E402  It needs the apps that were just loaded.

run(*map(int, sys.argv[1:]))
