"""Reading many rows from a stream into a table, against copying as many from a plain table."""

from captures import Capture, Streams, create_stream
from measurement import Figure, Measurement, Sample, Setup, Trial, afresh, expect
from meters import measure_statement
from servers import Database, settle
from tables import Rows, copy_to_sink, generate

MIXED_TARGETS = {"detail": 1.2, "min_delta": 1.5}


def _change(db: Database, rows: Rows, images: int) -> None:
    """Make changes, spread over the table, that read as so many rows in detail and min_delta.

    A quarter of the rows are inserts, a quarter deletes, and half the two sides of updates.
    """
    each = images // 4
    step = rows.count // each
    chosen = f"id <= {each * step} AND id % {step}"
    db.execute(f"UPDATE source SET quantity = quantity + 1 WHERE {chosen} = 0")
    db.execute(f"DELETE FROM source WHERE {chosen} = 1")
    db.execute("INSERT INTO source"
               + generate(rows.count + 1, rows.count + images - 3 * each, rows.wide))


def _plain_copy(setup: Setup, rows: Rows) -> Trial:
    def sample() -> Sample:
        with setup.servers.database(rows.in_source()) as db:
            settle(db)
            return {"time": measure_statement(setup.meter, db, copy_to_sink("source"), rows.count)}

    return afresh(sample)


def _consume_inserts(setup: Setup, rows: Rows, capture: Capture) -> Trial:
    def sample() -> Sample:
        with setup.servers.database(rows.in_seed(), capture.logical) as db:
            capture.install(db, ["source"])
            db.execute("INSERT INTO source SELECT * FROM seed")
            capture.prepare_to_consume(db)
            settle(db)
            elapsed = setup.meter(db, lambda: capture.consume_inserts(db))
            expect(f"rows consumed from {capture.name}", db.value("SELECT count(*) FROM sink"),
                   rows.count)
            expect(f"changes left in {capture.name}", capture.pending(db, ["source"]), 0)
        return {"time": elapsed}

    return afresh(sample)


def _read_after_changes(setup: Setup, rows: Rows, mode: str, images: int, relation: str,
                        left: int) -> Trial:
    def sample() -> Sample:
        with setup.servers.database(rows.in_source()) as db:
            create_stream(db, "source_stream", mode=mode)
            _change(db, rows, images)
            settle(db)
            elapsed = measure_statement(setup.meter, db, copy_to_sink(relation), rows.count)
            expect("rows left in the stream", db.value("SELECT count(*) FROM source_stream"), left)
        return {"time": elapsed}

    return afresh(sample)


def append_only(setup: Setup, wide: bool = False) -> Measurement:
    rows = Rows(setup.rows).widened() if wide else Rows(setup.rows)
    return Measurement(
        [Figure("time", f"Consuming append_only{' of 10 kB rows' if wide else ''},"
                " time against a plain copy", 1.2, headline=not wide)],
        baseline=lambda: _plain_copy(setup, rows),
        ours=lambda: _consume_inserts(setup, rows, Streams("append_only")),
        peer=lambda peer: _consume_inserts(setup, rows, peer),
        rounds=7)


def mixed_changes(setup: Setup, mode: str) -> Measurement:
    rows = Rows(setup.rows)
    return Measurement(
        [Figure("time", f"Consuming {mode}, time against a plain copy", MIXED_TARGETS[mode])],
        baseline=lambda: _plain_copy(setup, rows),
        ours=lambda: _read_after_changes(setup, rows, mode, rows.count, "source_stream", left=0),
        rounds=7)


def snapshot(setup: Setup) -> Measurement:
    rows = Rows(setup.rows)
    pending = rows.count // 100
    return Measurement(
        [Figure("time", "_snapshot() with 1% pending, time against a plain copy", 1.5)],
        baseline=lambda: _plain_copy(setup, rows),
        ours=lambda: _read_after_changes(setup, rows, "min_delta", pending,
                                         "source_stream_snapshot()", left=pending),
        rounds=7)
