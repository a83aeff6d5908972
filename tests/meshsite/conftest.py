import pytest

from tests.meshsite.people import admin_of


@pytest.fixture(scope="session")
def admin(site):
    with admin_of(site) as person:
        yield person
