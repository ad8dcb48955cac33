"""The fixtures of the tests on Citus."""

import pytest

from citus import Shards


@pytest.fixture
def coordinator(citus):
    """The coordinator's side of a fresh database.  Its timeout only ends a hang."""
    database = citus.create_database()
    database.execute("SET statement_timeout = '100s'")
    yield database
    citus.drop_database(database)


@pytest.fixture
def shards(citus, coordinator):
    return Shards(citus, coordinator)
