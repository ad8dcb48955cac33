"""Beside a real Citus, wherever that is installed."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import hidden_plans
from citus import citus_node, need_citus
from cluster import PORT
from decoding import set_method
from overlap import wait_until_blocked
from piping import call, csv_of, loaded, wait_for_rows

pytestmark = pytest.mark.may_skip

COLUMNS = "(n integer PRIMARY KEY CHECK (n <> 13))"

# Each makes the table "numbers".
KINDS = {
    "distributed": f"""
        CREATE TABLE numbers {COLUMNS}; SELECT create_distributed_table('numbers', 'n')""",
    "reference": f"CREATE TABLE numbers {COLUMNS}; SELECT create_reference_table('numbers')",
    "local": f"""
        CREATE TABLE numbers {COLUMNS}; SELECT citus_add_local_table_to_metadata('numbers')""",
    "schema": f"""
        CREATE SCHEMA tenant; SELECT citus_schema_distribute('tenant');
        CREATE TABLE tenant.numbers {COLUMNS}; SET search_path = public, tenant""",
    "partitioned": f"""
        CREATE TABLE numbers {COLUMNS} PARTITION BY RANGE (n);
        CREATE TABLE part PARTITION OF numbers DEFAULT;
        SELECT create_distributed_table('numbers', 'n')""",
    "partition": f"""
        CREATE TABLE parent {COLUMNS} PARTITION BY RANGE (n);
        CREATE TABLE numbers PARTITION OF parent DEFAULT;
        SELECT create_distributed_table('parent', 'n')""",
    "columnar": f"""
        CREATE EXTENSION IF NOT EXISTS citus_columnar; RESET search_path;
        CREATE TABLE public.numbers {COLUMNS} USING columnar""",
}

each_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture
def db(citus):
    database = citus.create_database()
    yield database
    citus.drop_database(database)


def test_a_shard_moves_beside_logical_capture(citus, db):
    db.execute(KINDS["distributed"])
    db.execute("INSERT INTO numbers SELECT generate_series(100, 199)")
    databases = [node.database(db.name) for node in citus.nodes]
    for database in databases:
        database.execute("SET statement_timeout = '60s'; SET citus.enable_ddl_propagation = off")
        database.execute("CREATE TABLE t (n integer); SELECT table_stream.create_stream('s', 't')")
        database.execute("RESET citus.enable_ddl_propagation")
        set_method(database, "t", "logical")

    origin, destination = (str(worker.directory) for worker in citus.workers)
    shard = db.value("SELECT min(shardid) FROM citus_shards WHERE nodename = %s", [origin])
    db.execute("SELECT citus_move_shard_placement(%s, %s, %s, %s, %s, 'force_logical')",
               [shard, origin, PORT, destination, PORT])

    assert db.value("SELECT nodename FROM citus_shards WHERE shardid = %s", [shard]) == destination
    assert loaded(db) == list(range(100, 200))
    for database in databases:
        database.execute("INSERT INTO t VALUES (1)")
        assert database.column("SELECT n FROM s") == [1]


@each_kind
def test_loads_store_their_rows(db, loader, kind):
    db.execute(KINDS[kind])

    def load(numbers, **arguments):
        loader.folder.put("a.csv", csv_of(numbers))
        (row,) = loader.copy_into("numbers", force=True, **arguments)
        return row[1:4]

    assert load(range(10), purge=True) == ("loaded", 10, 0)
    with pytest.raises(psycopg.errors.CheckViolation):
        load(range(10, 20))
    assert load(range(10, 20), on_error="skip_file") == ("failed", 0, 1)
    assert loaded(db) == list(range(10))

    assert load([*range(9, 20), "x", "NULL"], on_error="continue", options={"null": "NULL"}) == (
        "partially_loaded", 9, 4)
    if kind != "columnar":
        assert load([19, 20], on_conflict="ignore") == ("loaded", 1, 0)
        db.execute("DELETE FROM numbers WHERE n = 20")
    assert loaded(db) == [n for n in range(20) if n != 13]


def test_a_transform_looks_into_a_citus_table_through_a_function(db, loader):
    db.execute(KINDS["distributed"])
    db.execute("""
        CREATE TABLE codes (n integer, code integer);
        SELECT create_reference_table('codes');
        INSERT INTO codes VALUES (1, 100), (2, 200);
        CREATE FUNCTION code_of(integer) RETURNS integer STABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN (SELECT code FROM public.codes WHERE n = $1); END'""")
    loader.folder.put("a.csv", csv_of([1, 2]))
    loader.copy_into("numbers", transform="SELECT code_of((record ->> 'n')::int) AS n FROM source")
    assert loaded(db) == [100, 200]


@pytest.mark.parametrize("function", ["create_distributed_table('t', 'n')",
                                      "create_reference_table('t')"])
def test_updates_and_tombstones(db, mock_kafka, function):
    db.execute(f"CREATE TABLE t (n integer PRIMARY KEY, v integer); SELECT {function}")
    topic = mock_kafka.create_topic()
    mock_kafka.create_server(db)
    rows = [f'{{"n": {v % 4}, "v": {v}}}' for v in range(40)]
    mock_kafka.produce(topic, [*rows, None, None], keys=[*(v % 4 for v in range(40)), 0, 2])
    call(db, "create_pipe", "p", "t", "kafka", topic=topic, on_conflict="update", paused=True)
    call(db, "run_pipe", "p")
    assert db.rows("SELECT * FROM t ORDER BY n") == [(1, 37), (3, 39)]


@pytest.mark.parametrize("command", [
    "SELECT create_distributed_table('numbers', 'n')",
    "SELECT create_reference_table('numbers')",
    "SELECT create_distributed_table_concurrently('numbers', 'n')",
    "SELECT citus_add_local_table_to_metadata('numbers'); SELECT create_reference_table('numbers')",
])
def test_a_pipe_goes_on_after_its_target_is_distributed(citus, db, loader, command):
    db.execute("CREATE TABLE numbers (n integer PRIMARY KEY)")
    loader.folder.put("a.csv", csv_of(range(10)))
    call(db, "create_pipe", "p", "numbers", "folder", run_interval="100 ms")
    wait_for_rows(db, 10)

    call(db, "alter_pipe", "p", paused=True)
    db.execute(command)
    call(db, "alter_pipe", "p", paused=False)
    loader.folder.put("b.csv", csv_of(range(10, 20)))
    wait_for_rows(db, 20)
    for node in citus.nodes:
        assert loaded(node.database(db.name)) == list(range(20))
    assert db.column("SELECT target::text FROM table_stream.load_history") == ["numbers"] * 2


def test_a_load_that_waits_for_its_target_to_become_a_shard_loads_nothing_twice(db, loader):
    db.execute("CREATE TABLE numbers (n integer)")
    loader.folder.put("a.csv", csv_of(range(10)))
    loader.copy_into("numbers")
    migration = db.connect(autocommit=False)
    migration.execute("SELECT citus_add_local_table_to_metadata('numbers')")
    with ThreadPoolExecutor() as pool:
        load = pool.submit(loader.copy_into, "numbers", db.connect())
        wait_until_blocked(db, load)
        migration.commit()
        assert isinstance(load.exception(), psycopg.errors.SerializationFailure)
    loader.copy_into("numbers")
    assert loaded(db) == list(range(10))


def test_what_we_capture_or_maintain_is_not_taken_over(db, loader):
    db.execute("""
        CREATE TABLE t (n integer PRIMARY KEY);
        CREATE TABLE other (n integer PRIMARY KEY);
        SELECT create_reference_table('other');
        SELECT table_stream.create_stream('s', 't');
        SELECT table_stream.create_dynamic_table('total', 'SELECT count(DISTINCT n) + 1 FROM t');
        SELECT table_stream.create_directory_table('files', 'folder');
        CREATE TABLE looked_up (n integer);
        SELECT table_stream.create_dynamic_table('copy', 'TABLE looked_up', refresh_mode => 'full');
        SET citus.enable_unsafe_triggers = on""")
    (state, *_) = db.column("""SELECT tgrelid::regclass::text FROM pg_trigger
                               WHERE tgname = 'notice_change'""")
    commands = ["ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES other",
                "SELECT create_distributed_table_concurrently('t', 'n')",
                "SELECT create_distributed_table_concurrently('looked_up', 'n')",
                "SELECT create_distributed_table('table_stream.offsets', NULL)"]
    for table in ("t", "total", "files", state):
        commands += [f"SELECT create_distributed_table('{table}', NULL)",
                     f"SELECT citus_add_local_table_to_metadata('{table}')"]
    for command in commands:
        with pytest.raises(psycopg.Error, match="Citus cannot take over"):
            db.execute(command)
            pytest.fail(command)

    db.execute("INSERT INTO t VALUES (1)")
    assert db.column("SELECT n FROM s") == [1]
    assert call(db, "refresh_dynamic_table", "total") == "INCREMENTAL"


def test_our_tables_are_not_columnar(db, loader):
    db.execute("CREATE EXTENSION IF NOT EXISTS citus_columnar; RESET search_path")
    db.execute("CREATE TABLE t (n integer); SET default_table_access_method = columnar")
    call(db, "create_directory_table", "files", "folder")
    call(db, "create_dynamic_table", "copy", "TABLE t")
    db.execute("INSERT INTO t VALUES (1)")
    call(db, "refresh_dynamic_table", "copy")
    assert loaded(db, "copy") == [1]
    with pytest.raises(psycopg.errors.FeatureNotSupported):
        db.execute("ALTER TABLE table_stream.offsets SET ACCESS METHOD columnar")


@each_kind
def test_only_a_distributed_table_has_streams_and_incremental_refreshes(db, kind):
    db.execute(KINDS[kind])
    has_shards = kind not in ("reference", "local", "columnar")
    with pytest.raises(psycopg.errors.WrongObjectType, match="is a (Citus|columnar) table"):
        call(db, "set_capture", "numbers")
    if has_shards:
        call(db, "create_stream", "s", "numbers")
    else:
        with pytest.raises(psycopg.Error, match=f"is a (Citus )?{kind} table") as refusal:
            call(db, "create_stream", "s", "numbers")
        assert refusal.value.sqlstate == ("42809" if kind == "columnar" else "0A000")

    call(db, "create_dynamic_table", "total", "SELECT sum(n) FROM numbers")
    db.execute("INSERT INTO numbers VALUES (1), (2)")
    assert call(db, "refresh_dynamic_table", "total") == ("INCREMENTAL" if has_shards else "FULL")
    assert db.value("SELECT * FROM total") == 3
    assert not has_shards or sorted(db.column("SELECT n FROM s")) == [1, 2]


@pytest.fixture(params=["create_distributed_table('sharded', 'n')",
                        "create_reference_table('sharded')",
                        "citus_add_local_table_to_metadata('sharded')"])
def sharded(request, db):
    db.execute("CREATE TABLE t (n integer PRIMARY KEY); CREATE TABLE sharded (n integer)")
    db.execute(f"SELECT {request.param}")
    db.execute(hidden_plans.SETUP)


def test_a_distributed_statement_consumes_what_it_reads(db, sharded):
    hidden_plans.check_refusals(db)
    for statement in hidden_plans.CONSUMING:
        assert hidden_plans.pending_after(db, statement) == 0, statement
        assert db.value("SELECT count(*) FROM (TABLE sharded UNION ALL TABLE plain) a") == 20
    for statement in hidden_plans.LOOKING:
        assert hidden_plans.pending_after(db, statement) == 20, statement


@pytest.mark.parametrize("write", ["INSERT INTO sharded SELECT n FROM s",
                                   """INSERT INTO sharded VALUES (1);
                                      SELECT FROM s; SELECT table_stream.advance_stream('s')"""],
                         ids=["two phases", "one phase"])
def test_a_consumer_that_loses_commits_nothing_on_the_workers(db, write):
    db.execute("CREATE TABLE t (n integer); CREATE TABLE sharded (n integer)")
    db.execute("SELECT create_distributed_table('sharded', 'n')")
    db.execute("SELECT table_stream.create_stream('s', 't'); INSERT INTO t VALUES (1)")
    winner, loser = db.connect(autocommit=False), db.connect(autocommit=False)
    for session in (winner, loser):
        session.execute(write)
    winner.commit()
    with pytest.raises(psycopg.errors.SerializationFailure):
        loser.commit()
    assert loaded(db, "sharded") == [1]


def test_one_node_that_does_not_preload_us(installation, make_cluster):
    need_citus(installation)
    db = citus_node(make_cluster, {"shared_preload_libraries": "citus"}).create_database()
    db.execute("CREATE EXTENSION citus")
    db.execute("CREATE TABLE t (n integer); CREATE TABLE sharded (n integer)")
    db.execute("SELECT create_reference_table('sharded')")
    db.execute(hidden_plans.SETUP)

    # Each statement is the first of its session, and loads the library while it is being planned.
    hidden_plans.check_refusals(db)

    join = "INSERT INTO plain SELECT n FROM s JOIN sharded USING (n)"
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="over a connection of Citus"):
        hidden_plans.pending_after(db, f"SET citus.enable_local_execution = off; {join}")
    assert hidden_plans.pending_after(db, join) == 0
