"""Django's PostgreSQL backend, quicker to get over a restart of the server."""
