"""Reads that find little or nothing, whose cost must not depend on what else is stored.

Commits are asynchronous, so that waiting for the disk does not make all contenders look alike.
"""

import contextlib
import statistics
from collections.abc import Callable, Iterator, Mapping

from captures import create_stream
from measurement import Figure, Measurement, Sample, Sampler, Setup, expect
from meters import pgbench, time_statement
from servers import Contents, Database, settle
from tables import Rows, copy_to_sink, create_partitions, create_tables, generate

CHANGES = 100
# Counts, not durations, so that every contender's tables wear alike.
CONSUMPTIONS_PER_SECOND = 30
POLLS_PER_SECOND = 2000


@contextlib.contextmanager
def _consumptions(setup: Setup, contents: Contents, relations: Mapping[str, str],
                  prepare: Callable[[Database], None] | None = None,
                  table: str = "source") -> Iterator[Sampler]:
    """Time consuming a few updates of the table, through each of the relations."""
    with setup.servers.database(contents) as db:
        if prepare:
            prepare(db)
        create_stream(db, "source_stream")
        settle(db)
        db.execute("SET synchronous_commit = off")

        def consume(relation: str) -> float:
            db.execute(f"UPDATE {table} SET quantity = quantity + 1 WHERE id <= {CHANGES}")
            return time_statement(db, copy_to_sink(relation), 2 * CHANGES)

        def sample() -> Sample:
            # The mean, since an occasional sweep is part of the cost.
            return {key: statistics.mean(consume(relation)
                                         for _ in range(setup.seconds * CONSUMPTIONS_PER_SECOND))
                    for key, relation in relations.items()}

        yield sample
        expect("rows left in the stream", db.value("SELECT count(*) FROM source_stream"), 0)


def larger_table(setup: Setup) -> Measurement:
    relations = {"time": "source_stream"}
    return Measurement(
        [Figure("time", f"Consuming {CHANGES} changes of a table 100 times larger, time", 1.2)],
        baseline=lambda: _consumptions(setup, Rows(setup.rows // 100).in_source(), relations),
        ours=lambda: _consumptions(setup, Rows(setup.rows).in_source(), relations),
        rounds=11, warm_up=True)


def backlog(setup: Setup) -> Measurement:
    """The baseline has the other stream too, so neither side purges what it consumes."""
    rows = Rows(setup.rows // 100)
    size = 10 * setup.rows

    def lag_by(changes: int) -> Callable[[Database], None]:
        def prepare(db: Database) -> None:
            create_stream(db, "laggard", mode="detail")
            db.execute("CREATE TABLE first_rows AS TABLE source")
            for start in range(rows.count, rows.count + changes, rows.count):
                db.execute(f"""INSERT INTO source
                               SELECT id + {start}, quantity, label, price, payload, created_at
                               FROM first_rows""")
            expect("the backlog", db.value("SELECT count(*) FROM laggard"), changes)
            db.execute("ANALYZE source")

        return prepare

    relations = {"time": "source_stream"}
    return Measurement(
        [Figure("time", f"Consuming {CHANGES} changes beside a backlog of {size:,},"
                " time against none", 1.2)],
        baseline=lambda: _consumptions(setup, rows.in_source(), relations, lag_by(0)),
        ours=lambda: _consumptions(setup, rows.in_source(), relations, lag_by(size)),
        rounds=11, warm_up=True)


def active_partition(setup: Setup) -> Measurement:
    def partitioned(count: int) -> Contents:
        def build(db: Database) -> None:
            create_tables(db, "PARTITION BY RANGE (id)")
            create_partitions(db, count, CHANGES)
            db.execute(f"INSERT INTO source {generate(1, count * CHANGES)}")

        return Contents(f"partitioned_{count}", build)

    relations = {"whole": "source_stream", "named": "source_stream_partition('source_0')"}
    title = "Consuming one active partition among 1,000 through {}, time against among 10"
    return Measurement(
        [Figure("whole", title.format("the stream"), 2),
         Figure("named", title.format("_partition()"), 2)],
        baseline=lambda: _consumptions(setup, partitioned(10), relations, table="source_0"),
        ours=lambda: _consumptions(setup, partitioned(1000), relations, table="source_0"),
        rounds=5, warm_up=True)


@contextlib.contextmanager
def _polls(setup: Setup, streamed: bool) -> Iterator[Sampler]:
    with setup.servers.database(Rows(CHANGES).in_seed()) as db:
        relation, check = "source", "SELECT * FROM source"
        if streamed:
            relation = "source_stream"
            check = f"SELECT table_stream.stream_has_data('{relation}')"
            create_stream(db, relation)
            db.execute("INSERT INTO source SELECT * FROM seed")
            time_statement(db, copy_to_sink(relation), CHANGES)
            db.execute("TRUNCATE sink")
        db.execute(f"ALTER DATABASE {db.name} SET synchronous_commit = off")
        settle(db)
        scripts = {"select": f"SELECT * FROM {relation}", "consume": copy_to_sink(relation),
                   "check": check}
        length = f"--transactions={setup.seconds * POLLS_PER_SECOND}"
        yield lambda: {key: 1 / pgbench(db, length, script=script)[1]
                       for key, script in scripts.items()}
        expect("rows found by polling", db.value("SELECT count(*) FROM sink"), 0)


def idle(setup: Setup) -> Measurement:
    title = "Polling an idle stream with {}, time against an empty table"
    return Measurement(
        [Figure("select", title.format("SELECT"), 3),
         Figure("consume", title.format("INSERT ... SELECT"), 3),
         Figure("check", title.format("stream_has_data()"), 3)],
        baseline=lambda: _polls(setup, streamed=False),
        ours=lambda: _polls(setup, streamed=True),
        rounds=5, warm_up=True)
