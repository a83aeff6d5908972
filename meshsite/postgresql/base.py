from typing import Any

import psycopg
from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """Pass over dead connections at once. The pool's own check sleeps longer after each, so a
        pool full of them times a request out although the server is back."""
        while True:
            connection = super().get_new_connection(conn_params)
            if not self.pool:
                return connection
            try:
                self.pool.check_connection(connection)
            except psycopg.Error:
                connection.close()
                self.pool.putconn(connection)  # Which replaces it.
            else:
                return connection
