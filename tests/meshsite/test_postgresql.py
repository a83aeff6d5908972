import pytest
from django.db import OperationalError, connection
from psycopg_pool import PoolTimeout

from bench.rig.services import Postgres

pytestmark = pytest.mark.only("cluster")


@pytest.mark.parametrize("in_use", [False, True])
def test_with_the_server_down_nobody_waits_for_the_pool(db, in_use):
    server = Postgres()
    database = connection.copy(f"mortal {in_use}")
    database.settings_dict |= {"PORT": server.port, "NAME": "postgres"}
    try:
        database.ensure_connection()
        if not in_use:
            database.close()
        server.process.stop()
        for _ in range(3):
            with pytest.raises(OperationalError) as raised, database.cursor() as cursor:
                cursor.execute("SELECT 1")
            database.close()
            assert not isinstance(raised.value.__cause__, PoolTimeout)

        server.process.start()
        server.wait()
        database.ensure_connection()
        assert database.is_usable()
    finally:
        database.close()
        database.close_pool()
        server.close()
