"""The site: settings, start-up, accounts and the command line. Only here is the mode known."""

from meshsite.celery import app as celery_app

__all__ = ["celery_app"]
__version__ = "0.1.0"
