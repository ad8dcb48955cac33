"""What capture adds to small transactions, driven by pgbench.

Each contender keeps its database through all rounds.  No checkpoint comes between them: the
full-page writes after one would fill so short a run and hide the cost of capture.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from captures import Bystander, Capture, LogicalStreams, Streams
from measurement import Figure, Measurement, Sample, Sampler, Setup, expect
from meters import pgbench
from servers import Contents, settle
from tables import Rows, single_row_update

ACCOUNTS_PER_SCALE = 100_000
TPCB_CLIENTS = 4


@dataclass(frozen=True)
class Load:
    contents: Contents
    tables: Sequence[str]
    script: str | None
    changes_per_transaction: int
    clients: int
    synchronous_commit: str


def single_row_load(setup: Setup) -> Load:
    # Few enough keys that the warm-up takes all their pages' full-page writes.
    script = single_row_update(setup.rows // 100)
    return Load(Rows(setup.rows).in_source(), ["source"], script,
                changes_per_transaction=1, clients=2, synchronous_commit="off")


def tpcb_load(setup: Setup) -> Load:
    scale = max(setup.rows // ACCOUNTS_PER_SCALE, 1)
    contents = Contents("tpcb", lambda db: db.pgbench("--initialize", f"--scale={scale}"))
    tables = [f"pgbench_{name}" for name in ("accounts", "tellers", "branches", "history")]
    return Load(contents, tables, None,
                changes_per_transaction=4, clients=TPCB_CLIENTS, synchronous_commit="on")


@contextlib.contextmanager
def _trial(setup: Setup, load: Load, capture: Capture) -> Iterator[Sampler]:
    with setup.servers.database(load.contents, capture.logical, capture.workers) as db:
        capture.install(db, load.tables)
        db.execute(f"ALTER DATABASE {db.name} SET synchronous_commit = {load.synchronous_commit}")
        settle(db)
        transactions = []

        def sample() -> Sample:
            done, rate = pgbench(db, f"--time={setup.seconds}", f"--client={load.clients}",
                                 script=load.script)
            transactions.append(done)
            capture.catch_up(db)
            return {"rate": rate, "time": 1 / rate}

        yield sample
        if capture.records:
            expect(f"changes captured by {capture.name}", capture.pending(db, load.tables),
                   sum(transactions) * load.changes_per_transaction)


def _against_peers(setup: Setup, load: Load, figure: Figure) -> Measurement:
    return Measurement(
        [figure],
        baseline=lambda: _trial(setup, load, Capture()),
        ours=lambda: _trial(setup, load, Streams()),
        peer=lambda peer: _trial(setup, load, peer),
        rounds=11, slow_peer_rounds=2, warm_up=True)


def single_row(setup: Setup) -> Measurement:
    return _against_peers(setup, single_row_load(setup), Figure(
        "rate", "Single-row updates, rate against no capture", 0.88, "/s", headline=True))


def tpcb(setup: Setup) -> Measurement:
    return _against_peers(setup, tpcb_load(setup), Figure(
        "rate", "pgbench TPC-B, rate against no capture", 0.9, "/s", headline=True))


def _under_logical_capture(setup: Setup, load: Load, work: str) -> Measurement:
    """One client, so that the applier has a core to itself."""
    load = replace(load, clients=1)
    return Measurement(
        [Figure("rate", f"{work} under logical capture, rate against no capture", 0.95, "/s")],
        baseline=lambda: _trial(setup, load, Capture()),
        ours=lambda: _trial(setup, load, LogicalStreams()),
        rounds=9, warm_up=True)


def logical_single_row(setup: Setup) -> Measurement:
    return _under_logical_capture(setup, single_row_load(setup), "Single-row updates")


def logical_tpcb(setup: Setup) -> Measurement:
    return _under_logical_capture(setup, tpcb_load(setup), "pgbench TPC-B")


def ten_streams(setup: Setup) -> Measurement:
    load = single_row_load(setup)
    return Measurement(
        [Figure("time", "Single-row updates with ten streams, time against one", 1.05)],
        baseline=lambda: _trial(setup, load, Streams()),
        ours=lambda: _trial(setup, load, Streams(count=10)),
        rounds=5, warm_up=True)


def bystander(setup: Setup) -> Measurement:
    load = single_row_load(setup)
    return Measurement(
        [Figure("rate", "Single-row updates of a table with no stream, rate against no extension",
                0.99, "/s")],
        baseline=lambda: _trial(setup, load, Capture()),
        ours=lambda: _trial(setup, load, Bystander()),
        rounds=11, warm_up=True)
