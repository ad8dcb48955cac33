"""How costs grow with ten times the changes, or ten times the partitions."""

import statistics

from captures import create_stream
from measurement import Figure, Measurement, Sample, Setup, Trial, afresh, expect
from meters import seconds, time_and_memory, time_statement
from servers import Contents, Database, checkpoint
from tables import create_partitions, create_tables, generate

# "In proportion", with a fifth to spare.
TARGET = 12
# Locking the partitions is all that should grow.
NEARLY_FLAT = 2
REFRESHES = 100
SMALL_TRANSACTION = 100
ROWS_PER_PARTITION = 10


def _changes(setup: Setup, changes: int, per_transaction: int) -> Trial:
    """Four fifths of each transaction are inserts; the rest update those, so min_delta folds."""
    updates = per_transaction // 5
    inserts = per_transaction - updates
    transactions = changes // per_transaction
    write = f"""
        DO $$
        BEGIN
            SET synchronous_commit = off;
            -- The plan is made while the table is empty.
            SET enable_seqscan = off;
            FOR start IN 0 .. {(transactions - 1) * inserts} BY {inserts} LOOP
                INSERT INTO source {generate("start + 1", f"start + {inserts}")};
                UPDATE source SET quantity = quantity + 1
                    WHERE id BETWEEN start + 1 AND start + {updates};
                COMMIT;
            END LOOP;
        END $$"""

    def sample() -> Sample:
        result: Sample = {}
        with setup.servers.database(Contents("empty", create_tables)) as db:
            create_stream(db, "source_stream")
            checkpoint(db)
            result["write time"], result["write memory"] = time_and_memory(db, write)
            checkpoint(db)
            # Counting whole rows decodes every column, and no sink's cost dilutes the stream's.
            result["read time"], result["read memory"] = time_and_memory(
                db, "CREATE TABLE tally AS SELECT count(s.*) FROM source_stream AS s")
            expect("rows consumed", db.value("TABLE tally"), transactions * inserts)
            expect("rows left in the stream", db.value("SELECT count(*) FROM source_stream"), 0)
        return result

    return afresh(sample)


def changes(setup: Setup, one_transaction: bool) -> Measurement:
    few, many = setup.rows, 10 * setup.rows
    how = "one transaction" if one_transaction else f"transactions of {SMALL_TRANSACTION}"
    return Measurement(
        [Figure(f"{step} {cost}", f"{verb} {many:,} changes in {how}, {cost} against {few:,}",
                TARGET, unit)
         for step, verb in (("write", "Writing"), ("read", "Consuming min_delta of"))
         for cost, unit in (("time", "s"), ("memory", "B"))],
        baseline=lambda: _changes(setup, few, few if one_transaction else SMALL_TRANSACTION),
        ours=lambda: _changes(setup, many, many if one_transaction else SMALL_TRANSACTION),
        rounds=1)


def _bare_partitions(count: int) -> Contents:
    def build(db: Database) -> None:
        # No index and no TOAST table: a file a partition is enough to copy and sync.
        db.execute("SET synchronous_commit = off")
        db.execute("CREATE TABLE source (id bigint, quantity integer) PARTITION BY RANGE (id)")
        db.execute("CREATE TABLE sink (LIKE source)")
        create_partitions(db, count, ROWS_PER_PARTITION)

    return Contents(f"bare_partitions_{count}", build)


def _partitions(setup: Setup, count: int) -> Trial:
    rows = count * ROWS_PER_PARTITION

    def sample() -> Sample:
        with setup.servers.database(_bare_partitions(count)) as db:
            db.execute("CREATE EXTENSION table_stream")
            checkpoint(db)
            copy = "INSERT INTO sink SELECT id, quantity FROM "
            return {
                "create": seconds(lambda: create_stream(db, "source_stream")),
                "write": time_statement(
                    db, f"INSERT INTO source SELECT generate_series(1, {rows}), 0", rows),
                "consume": time_statement(db, copy + "source_stream", rows),
                "snapshot": time_statement(db, copy + "source_stream_snapshot()", rows),
                "drop": time_statement(db, "SELECT table_stream.drop_stream('source_stream')"),
            }

    return afresh(sample)


def partitions(setup: Setup) -> Measurement:
    many = setup.rows // 100
    few = many // 10
    steps = {"create": "create_stream() on", "write": "Writing to all of",
             "consume": "Consuming all of", "snapshot": "_snapshot() of",
             "drop": "drop_stream() on"}
    return Measurement(
        [Figure(key, f"{step} {many:,} partitions, time against {few:,}")
         for key, step in steps.items()],
        baseline=lambda: _partitions(setup, few),
        ours=lambda: _partitions(setup, many),
        rounds=1)


def _refresh(setup: Setup, partitions: int) -> Trial:
    """The rows go into one partition, as they do where a table is partitioned by time."""
    rows = partitions * ROWS_PER_PARTITION

    def sample() -> Sample:
        with setup.servers.database(_bare_partitions(partitions)) as db:
            db.execute(f"""
                CREATE EXTENSION table_stream;
                SET synchronous_commit = off;
                INSERT INTO source SELECT generate_series(1, {rows}), 1""")
            db.execute("""SELECT table_stream.create_dynamic_table('totals',
                              'SELECT id % 10 AS bucket, sum(quantity) FROM source GROUP BY 1')""")
            times = []
            for _ in range(REFRESHES):
                db.execute(f"INSERT INTO source VALUES ({rows}, 1)")
                times.append(
                    time_statement(db, "SELECT table_stream.refresh_dynamic_table('totals')"))
            expect("the total", db.value("SELECT sum(sum) FROM totals"), rows + REFRESHES)
            return {"refresh": statistics.median(times)}

    return afresh(sample)


def refresh(setup: Setup) -> Measurement:
    many = setup.rows // 1000
    few = many // 10
    return Measurement(
        [Figure("refresh", f"A refresh of one row over {many:,} partitions, time against {few:,}",
                NEARLY_FLAT)],
        baseline=lambda: _refresh(setup, few),
        ours=lambda: _refresh(setup, many),
        rounds=7)
