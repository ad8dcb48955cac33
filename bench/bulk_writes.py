"""What capture adds to one statement that writes every row of a table."""

from captures import Capture, Streams, StreamsWithoutPayload
from measurement import Figure, Measurement, Sample, Setup, Trial, afresh, expect
from meters import measure_statement, wal_position
from servers import Database, settle
from tables import BULK_WRITES, Rows

TIME_TARGETS = {"INSERT": 1.2, "COPY": 1.2, "UPDATE": 1.2, "DELETE": 1.9}
WAL_TARGET = 1.3


def _statement(db: Database, command: str, rows: Rows) -> str:
    if command == "COPY":
        path = db.cluster.directory / f"{rows.in_seed().name}.copy"
        if not path.exists():
            db.execute(f"COPY seed TO '{path}'")
        return f"COPY source FROM '{path}'"
    return BULK_WRITES[command]


def _trial(setup: Setup, command: str, rows: Rows, capture: Capture) -> Trial:
    def sample() -> Sample:
        contents = rows.in_seed() if command in ("INSERT", "COPY") else rows.in_source()
        with setup.servers.database(contents, capture.logical) as db:
            capture.install(db, ["source"])
            statement = _statement(db, command, rows)
            settle(db)
            start = wal_position(db)
            elapsed = measure_statement(setup.meter, db, statement, rows.count)
            wal = wal_position(db) - start
            if capture.records:
                expect(f"changes captured by {capture.name}", capture.pending(db, ["source"]),
                       rows.count)
        return {"time": elapsed, "wal": wal}

    return afresh(sample)


def bulk(setup: Setup, command: str, wide: bool = False) -> Measurement:
    rows = Rows(setup.rows).widened() if wide else Rows(setup.rows)
    title = f"Bulk {command}{' of 10 kB rows' if wide else ''}"
    return Measurement(
        [Figure("time", f"{title}, time against no capture", TIME_TARGETS[command],
                headline=not wide),
         Figure("wal", f"{title}, WAL against no capture", WAL_TARGET, "B",
                headline=not wide and command == "UPDATE")],
        baseline=lambda: _trial(setup, command, rows, Capture()),
        ours=lambda: _trial(setup, command, rows, Streams()),
        peer=lambda peer: _trial(setup, command, rows, peer),
        rounds=7)


def update_without_payload(setup: Setup) -> Measurement:
    rows = Rows(setup.rows).widened()
    title = "Bulk UPDATE of 10 kB rows whose large column is excluded"
    return Measurement(
        [Figure("time", f"{title}, time against no capture", 1.35, headline=True),
         Figure("wal", f"{title}, WAL against no capture", 1.35, "B")],
        baseline=lambda: _trial(setup, "UPDATE", rows, Capture()),
        ours=lambda: _trial(setup, "UPDATE", rows, StreamsWithoutPayload()),
        rounds=7)


def ten_streams(setup: Setup) -> Measurement:
    rows = Rows(setup.rows)
    return Measurement(
        [Figure("time", "Bulk INSERT with ten streams, time against one", 1.05)],
        baseline=lambda: _trial(setup, "INSERT", rows, Streams()),
        ours=lambda: _trial(setup, "INSERT", rows, Streams(count=10)),
        rounds=3)
