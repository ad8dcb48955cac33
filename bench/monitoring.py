"""How long the monitoring views take in a database with many jobs."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator

from measurement import Figure, Measurement, Sampler, Setup, expect
from servers import Database, settle
from tables import Rows

JOBS = 300
TARGET_SECONDS = 0.1
QUERIES = {
    "jobs": ("The view jobs", "SELECT count(*) FROM table_stream.jobs"),
    "health": ("The view health", "SELECT count(*) FROM table_stream.health"),
    "metrics": ("metrics()", "SELECT length(table_stream.metrics())"),
    "graph": ("graph()", "SELECT length(table_stream.graph())"),
}

# Three jobs of different kinds on one table.  Each has run, and then has changes pending.
CHAIN = """
    SET client_min_messages = warning;
    CREATE TABLE t_{n} (id integer PRIMARY KEY, v integer);
    CREATE TABLE log_{n} (id integer);
    SELECT table_stream.create_dynamic_table('d_{n}', 'SELECT v, count(*) FROM t_{n} GROUP BY v',
                                             '1 hour', max_staleness => '1 day');
    SELECT table_stream.create_stream('s_{n}', 't_{n}', show_initial_rows => true);
    SELECT table_stream.create_sink('k_{n}', 's_{n}', 'copy_{n}');
    SELECT table_stream.create_stream('a_{n}', 't_{n}', 'append_only');
    SELECT table_stream.create_task('j_{n}', 'INSERT INTO log_{n} SELECT id FROM a_{n}',
                                    when_streams => '{{a_{n}}}')"""
RUN = "SELECT table_stream.run_sink('k_{n}'), table_stream.run_task('j_{n}')"
WRITE = "INSERT INTO t_{n} SELECT id, id % 10 FROM generate_series(1, 100) AS id"


def _time(db: Database, query: str) -> float:
    start = time.perf_counter()
    db.value(query)
    return time.perf_counter() - start


@contextlib.contextmanager
def _scrapes(setup: Setup, jobs: int) -> Iterator[Sampler]:
    """Each query has a new session, as a scrape does, and so finds all caches empty."""
    with setup.servers.database(Rows(1).in_seed()) as db:
        db.execute("CREATE EXTENSION IF NOT EXISTS table_stream")
        for n in range(jobs // 3):
            for step in CHAIN, RUN, RUN, WRITE:
                db.execute(step.format(n=n))
        db.execute("CALL table_stream.run_due()")
        for n in range(jobs // 3):
            db.execute(f"UPDATE t_{n} SET v = v + 1; INSERT INTO t_{n} VALUES (0, 0)")
        settle(db)
        expect("jobs with changes pending",
               db.value("SELECT count(*) FROM table_stream.jobs WHERE pending_changes > 0"), jobs)

        def first_query(query: str) -> float:
            with db.connect() as session:
                return _time(session, query)

        yield lambda: {key: statistics.median(first_query(query) for _ in range(3))
                       for key, (_, query) in QUERIES.items()}


def views(setup: Setup) -> Measurement:
    return Measurement(
        [Figure(key, f"{title} with {JOBS} jobs, in a new session; the baseline has {JOBS // 10}",
                TARGET_SECONDS, absolute=True) for key, (title, _) in QUERIES.items()],
        baseline=lambda: _scrapes(setup, JOBS // 10),
        ours=lambda: _scrapes(setup, JOBS),
        rounds=11, warm_up=True)


MEASUREMENTS: dict[str, Callable[[Setup], Measurement]] = {"monitoring": views}
