"""A sink takes initial rows a range of a unique index at a time, and must skip none of them."""

import pytest
from psycopg.errors import ObjectNotInPrerequisiteState

from jobs import deliver_one_piece

RUN = "SELECT table_stream.run_sink('k')"


def create_sink(db):
    db.execute("""
        ANALYZE t;
        SELECT table_stream.create_stream('s', 't', 'detail', true);
        SELECT table_stream.create_sink('k', 's', 'log', envelope => 'changes',
            options => '{"max_changes": 10}', run_interval => '100 ms')""")


@pytest.fixture
def loading(db):
    """The sink has delivered the ids 1 to 10 of 40."""
    db.execute("""CREATE TABLE t (id integer NOT NULL UNIQUE, n integer);
                  INSERT INTO t SELECT n, n FROM generate_series(1, 40) n""")
    create_sink(db)
    deliver_one_piece(db, "log")
    assert db.value("SELECT count(*) FROM log") == 10
    return db


def test_a_conversion_that_reorders_the_key_makes_the_stream_stale(loading):
    loading.execute("ALTER TABLE t ALTER id TYPE integer USING -id")
    assert "middle of its initial rows" in loading.value(
        "SELECT coalesce(stale_reason, '') FROM table_stream.streams")

    # Without a stale stream, this call would go on after the id 10, where no row is left.
    loading.execute("TRUNCATE log; SELECT table_stream.reset_sink('k')")
    assert loading.value(RUN) == 40


def test_a_sink_stops_if_its_stream_no_longer_shows_the_key(loading):
    loading.execute("SELECT table_stream.create_stream('s', 't', 'detail', true, "
                    "exclude => '{id}', or_replace => true)")
    with pytest.raises(ObjectNotInPrerequisiteState, match="middle of its initial rows"):
        loading.execute(RUN)
    loading.execute("TRUNCATE log; SELECT table_stream.reset_sink('k', reload => true)")
    assert loading.value(RUN) == 40


def test_it_goes_on_after_a_conversion_of_another_column(loading):
    loading.execute("ALTER TABLE t ALTER n TYPE text, ALTER id TYPE bigint USING id::bigint")
    loading.execute(RUN)
    assert loading.column("SELECT id FROM log ORDER BY id") == list(range(1, 41))


def test_nulls_under_a_constraint_that_is_not_valid_are_delivered(db, installation):
    if installation.major < 18:
        pytest.skip("needs NOT NULL constraints that are not valid")
    db.execute("""
        CREATE TABLE t (code text UNIQUE, n integer);
        INSERT INTO t SELECT CASE WHEN n <= 25 THEN n END, n FROM generate_series(1, 40) n;
        ALTER TABLE t ADD NOT NULL code NOT VALID""")
    create_sink(db)
    db.execute(RUN)
    assert db.column("SELECT n FROM log ORDER BY n") == list(range(1, 41))
