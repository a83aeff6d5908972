from typing import Any

import psycopg
from django.db.backends.postgresql import base

_reachable: set[str] = set()  # The databases that have lost no connection since they last gave one.


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """Pass over dead connections at once. The pool's own check sleeps longer after each, so a
        pool full of them times a request out although the server is back."""
        while self.pool:
            self._fail_if_down(conn_params)
            connection = super().get_new_connection(conn_params)
            try:
                self.pool.check_connection(connection)
            except psycopg.Error:
                _reachable.discard(self.alias)
                connection.close()
                self.pool.putconn(connection)  # Which replaces it.
            else:
                return connection
        return super().get_new_connection(conn_params)

    def _close(self) -> None:
        if self.connection is not None and self.connection.broken:
            _reachable.discard(self.alias)
        super()._close()  # type: ignore[misc]

    def _fail_if_down(self, conn_params: dict[str, Any]) -> None:
        """An empty pool would make its caller wait the same for a dead server as for a busy one."""
        if self.alias not in _reachable and not self.pool.get_stats()["pool_available"]:
            psycopg.connect(**conn_params).close()
            _reachable.add(self.alias)
