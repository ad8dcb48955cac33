"""What sinks to tables do that takes a scheduler, several sessions or a restore."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from decoding import logical_cluster, set_method
from jobs import WITH_WORKERS, deliver_one_piece, problems, wait_for, wait_without_survey
from memory import bounded_memory
from overlap import wait_until_blocked

RUN = "SELECT table_stream.run_sink('k')"


def create_sink(db, mode="min_delta", target="copy", settings="run_interval => NULL"):
    db.execute(f"SELECT table_stream.create_stream('s', 't', '{mode}', true,"
               " on_drop_partition => 'delete')")
    db.execute(f"SELECT table_stream.create_sink('k', 's', '{target}', {settings})")


def is_replica(db):
    return not db.rows("(TABLE t EXCEPT ALL TABLE copy) UNION (TABLE copy EXCEPT ALL TABLE t)")


def test_a_commit_wakes_the_sink_and_a_failure_is_retried(make_cluster):
    db = make_cluster(WITH_WORKERS).create_database()
    db.execute("CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 1)")
    create_sink(db, settings="run_interval => '100 ms'")
    wait_without_survey(db, "SELECT count(*) = 1 FROM copy")
    db.execute("ALTER TABLE copy ADD CONSTRAINT small CHECK (n < 5); INSERT INTO t VALUES (2, 7)")
    assert "(id)=(2)" in wait_for(db, "SELECT last_error FROM table_stream.sinks")
    assert any(problem.startswith("The sink is failing") for problem in problems(db))

    db.execute("ALTER TABLE copy DROP CONSTRAINT small")
    wait_without_survey(db, "SELECT count(*) = 2 FROM copy")
    assert problems(db) == []

    db.execute("DELETE FROM copy; SELECT table_stream.reset_sink('k', reload => true)")
    wait_without_survey(db, "SELECT count(*) = 2 FROM copy")
    assert db.column("""SELECT changes FROM table_stream.sink_history
                        WHERE state = 'SUCCEEDED' ORDER BY started_at""") == [1, 1, 2]


# Initial rows in pieces

def begin_loading(db, key="id", create="CREATE TABLE t"):
    """Leave an audit log with the first range of 10 initial rows, as a scheduled run does."""
    db.execute(f"""
        {create} (gone date, kind text COLLATE "POSIX", id integer, n integer, PRIMARY KEY ({key}));
        ALTER TABLE t DROP gone;
        INSERT INTO t SELECT 'a, "b" ' || n % 2, n, 0 FROM generate_series(40, 1, -1) n;
        ANALYZE t""")
    load_first_range(db)


def load_first_range(db):
    create_sink(db, "detail", "log",
                """envelope => 'changes', options => '{"max_changes": 10}',
                   run_interval => '100 ms'""")
    deliver_one_piece(db, "log")
    assert db.value("SELECT count(*) FROM log") == 10


def change_rows(db):
    db.execute("""UPDATE t SET n = n + 1 WHERE id % 3 = 0;
                  DELETE FROM t WHERE id IN (2, 39);
                  UPDATE t SET id = CASE id WHEN 4 THEN 100 ELSE -1 END WHERE id IN (4, 37);
                  INSERT INTO t VALUES ('a', 0, 0), ('z', 50, 0)""")


def check_log(db):
    """The initial rows are the table before change_rows(), and each of its changes follows."""
    assert db.rows("SELECT id, n FROM log WHERE __commit_version = (SELECT min(__commit_version)"
                   " FROM log) ORDER BY id") == [(number, 0) for number in range(1, 41)]
    assert db.value("SELECT count(DISTINCT (__commit_version, __sequence)) FROM log") == \
        db.value("SELECT count(*) FROM log") == 40 + 2 * 13 + 2 + 2 * 2 + 2
    assert db.rows("""
        SELECT id, n FROM log GROUP BY id, n
        HAVING sum(CASE WHEN __change_type IN ('INSERT', 'UPDATE_AFTER') THEN 1 ELSE -1 END) <> 0
        ORDER BY id""") == db.rows("SELECT id, n FROM t ORDER BY id")


@pytest.mark.parametrize("key, migration", [
    ("id", "ALTER TABLE t ALTER id TYPE numeric"),
    ("kind, id", "ALTER TABLE t RENAME kind TO sort; CLUSTER t USING t_pkey"),
    ("kind, id", "ALTER TABLE t DROP CONSTRAINT t_pkey")])
def test_initial_rows_resume_as_they_were_when_they_began(db, key, migration):
    begin_loading(db, key)
    change_rows(db)
    db.execute(migration)
    db.execute(RUN)
    check_log(db)


def test_initial_rows_resume_in_a_restored_database(db):
    begin_loading(db, "kind, id")
    change_rows(db)
    for _ in range(2):
        dump = db.pg_dump().stdout
        db = db.cluster.create_database(extension=False)
        db.psql(input=dump)
    assert db.value("SELECT state FROM table_stream.sinks") == "restored"
    db.execute(RUN)
    check_log(db)


def test_initial_rows_resume_whatever_the_settings_of_the_session(db):
    db.execute("""
        CREATE TABLE t (tags text[], id integer, PRIMARY KEY (tags, id));
        INSERT INTO t SELECT '{NULL}', generate_series(1, 40);
        ANALYZE t""")
    load_first_range(db)
    db.execute("SET array_nulls = off")
    db.execute(RUN)
    assert db.rows("SELECT id FROM log ORDER BY id") == db.rows("SELECT id FROM t ORDER BY id")


def test_a_key_that_now_sorts_differently_stops_the_sink(db):
    begin_loading(db)
    db.execute("ALTER TABLE t ALTER id TYPE text")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="middle of its initial"):
        db.execute(RUN)
    db.execute("TRUNCATE log; SELECT table_stream.reset_sink('k', reload => true)")
    assert db.value(RUN) == 40


@pytest.mark.usefixtures("plain_allocator")
def test_initial_rows_and_a_large_transaction_take_bounded_memory(db, long_run):
    rows = 600_000 if long_run else 80_000
    db.execute(f"""CREATE TABLE t (id integer PRIMARY KEY, note text);
                   INSERT INTO t SELECT generate_series(1, {rows}), repeat('x', 1000)""")
    create_sink(db)
    with bounded_memory(db, "initial rows") as connection:
        assert connection.value(RUN) == rows
    db.execute("UPDATE t SET note = 'y' || note")
    with bounded_memory(db, "one transaction", work_mems=2) as connection:
        assert connection.value(RUN) == rows
    assert db.value("SELECT count(*) FROM copy WHERE note ^@ 'y'") == rows


# Keys

@pytest.mark.parametrize("old_key, migration", [("", ""), (", PRIMARY KEY (id, n)", "DROP n,")])
def test_a_reset_does_not_hide_that_pending_changes_are_older_than_the_key(db, old_key, migration):
    db.execute(f"""CREATE TABLE t (id integer, n integer, note text{old_key});
                   INSERT INTO t VALUES (1, 1, 'goes'), (1, 2, 'stays')""")
    create_sink(db)
    db.execute(RUN)
    db.execute(f"DELETE FROM t WHERE n = 1; ALTER TABLE t {migration} ADD PRIMARY KEY (id)")
    db.execute("ALTER TABLE copy DROP CONSTRAINT IF EXISTS copy_pkey")
    db.execute("SELECT table_stream.reset_sink('k')")
    db.execute(RUN)
    assert db.column("SELECT note FROM copy") == ["stays"]


def test_a_foreign_key_within_a_replica_cascades_to_no_row_that_stays(db):
    for table in "t", "copy":
        db.execute(f"""CREATE TABLE {table} (
            id integer PRIMARY KEY, parent integer REFERENCES {table} ON DELETE CASCADE)""")
    db.execute("INSERT INTO t VALUES (1, NULL), (2, 1), (3, 2), (4, 1), (5, 4)")
    create_sink(db)
    db.execute(RUN)
    db.execute("""INSERT INTO t VALUES (6, NULL); UPDATE t SET parent = 6 WHERE id = 2;
                  DELETE FROM t WHERE id = 1""")
    db.execute(RUN)
    assert db.rows("TABLE copy ORDER BY id") == [(2, 6), (3, 2), (6, None)]

    db.execute("ALTER TABLE t DROP CONSTRAINT t_parent_fkey; DELETE FROM t WHERE id = 6")
    with pytest.raises(psycopg.errors.ForeignKeyViolation, match=r"(?s)cascade.*\(id\)=\(6\)"):
        db.execute(RUN)


def test_a_column_whose_not_null_is_not_valid_is_no_key(db, installation):
    """Before PostgreSQL 18, only a check can say that."""
    not_null = "NOT NULL id" if installation.major >= 18 else "CHECK (id IS NOT NULL)"
    db.execute(f"""CREATE TABLE t (id integer UNIQUE, n integer);
                   INSERT INTO t VALUES (NULL, 1), (NULL, 2), (1, 3);
                   ALTER TABLE t ADD {not_null} NOT VALID""")
    create_sink(db)
    db.execute(f"{RUN}; DELETE FROM t WHERE n = 1; {RUN}")
    assert is_replica(db)


def test_a_history_passes_over_a_unique_index_that_allows_nulls(db):
    db.execute("CREATE TABLE t (a integer UNIQUE NULLS NOT DISTINCT, b integer NOT NULL UNIQUE)")
    create_sink(db, "detail", settings="envelope => 'history', run_interval => NULL")
    assert db.value("SELECT pg_get_constraintdef(oid) FROM pg_constraint"
                    " WHERE conname = 'copy_pkey'") == "PRIMARY KEY (b, valid_from)"


# Settings of the session

def test_no_sink_runs_while_consumption_is_off(db):
    db.execute("CREATE TABLE t (id integer PRIMARY KEY)")
    create_sink(db, settings="run_interval => '1 day', envelope => 'changes'")
    db.execute(RUN)
    db.execute("INSERT INTO t VALUES (1); UPDATE t SET id = 2; SET table_stream.consume = off")
    pending = db.rows("TABLE s")
    db.execute("CALL table_stream.drain()")
    assert db.rows("TABLE copy") == []
    db.execute("SELECT table_stream.reset_sink('k', reload => true)")
    assert db.rows("TABLE s") == pending != []


def test_a_replica_gets_the_values_that_the_migrations_settings_gave_the_source(db, stranger):
    db.execute(f"""SET ROLE {stranger};
                   CREATE TABLE t (id integer PRIMARY KEY, i interval, b bytea, f float8);
                   INSERT INTO t VALUES (1, '1 day', 'x', 0.1::float8 + 0.2::float8)""")
    create_sink(db)
    db.execute(f"{RUN}; RESET ROLE")
    db.execute("""SET LOCAL IntervalStyle = iso_8601; SET LOCAL bytea_output = escape;
                  SET LOCAL extra_float_digits = 0;
                  ALTER TABLE t ALTER i TYPE text, ALTER b TYPE text, ALTER f TYPE text""")
    db.execute(f"""SET LOCAL ROLE {stranger}; SET LOCAL array_nulls = off;
                   ALTER TABLE t ADD a text[] DEFAULT ARRAY[NULL]""")
    assert db.rows("TABLE copy") == db.rows("TABLE t") == [(1, "P1D", "x", "0.3", [None])]


# What a target must not do

@pytest.fixture
def stranger(db):
    role = f"{db.name}_stranger"
    db.execute(f"CREATE ROLE {role}; GRANT CREATE ON SCHEMA public TO {role}")
    return role


def test_row_security_must_not_hide_a_replicas_rows(db, stranger):
    db.execute(f"SET ROLE {stranger}; CREATE TABLE t (id integer PRIMARY KEY)")
    create_sink(db)
    db.execute("""INSERT INTO t VALUES (1); ALTER TABLE copy ENABLE ROW LEVEL SECURITY;
                  CREATE POLICY blind ON copy USING (false) WITH CHECK (true)""")
    assert db.value(RUN) == 1
    db.execute("DELETE FROM t; ALTER TABLE copy FORCE ROW LEVEL SECURITY")
    with pytest.raises(psycopg.errors.WrongObjectType, match="Row-level security"):
        db.execute(RUN)


@pytest.mark.parametrize("command", ["reset_sink('k')", "drop_sink('k')"])
def test_a_trigger_cannot_change_its_own_sink(db, command):
    db.execute("CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1)")
    create_sink(db)
    db.execute(f"""CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS
                       $$BEGIN PERFORM table_stream.{command}; RETURN NULL; END$$;
                   CREATE TRIGGER meddle AFTER INSERT ON copy EXECUTE FUNCTION meddle()""")
    with pytest.raises(psycopg.errors.ObjectInUse):
        db.execute(RUN)
    assert db.value("SELECT count(*) FROM s") == 1


def test_a_reload_does_not_bring_in_another_roles_domain(db, stranger):
    db.execute(f"""SET LOCAL ROLE {stranger}; CREATE DOMAIN d AS integer CHECK (VALUE > 0);
                   CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1)""")
    create_sink(db)
    db.execute(f"SET LOCAL ROLE {stranger}; ALTER TABLE t ADD n d DEFAULT 2")
    reload = "SELECT table_stream.reset_sink('k', reload => true)"
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="another role"):
        db.execute(reload)
    db.execute(f"ALTER TABLE copy ADD n integer; {reload}; {RUN}")
    assert db.rows("TABLE copy") == [(1, 2)]


@pytest.mark.parametrize("ours, theirs", [("copy", "part"), ("part", "copy")])
def test_a_reload_keeps_what_another_sink_wrote_to_a_partition(db, ours, theirs):
    db.execute("""CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1);
                  CREATE TABLE u (id integer PRIMARY KEY); INSERT INTO u VALUES (2);
                  CREATE TABLE copy (id integer PRIMARY KEY) PARTITION BY RANGE (id);
                  CREATE TABLE part PARTITION OF copy DEFAULT;
                  SELECT table_stream.create_stream('su', 'u', show_initial_rows => true)""")
    create_sink(db, target=ours)
    db.execute(f"""SELECT table_stream.create_sink('other', 'su', '{theirs}');
                   SELECT table_stream.run_sink('other'); {RUN}""")
    db.execute(f"SELECT table_stream.reset_sink('k', reload => true); {RUN}")
    assert db.column("TABLE copy ORDER BY id") == [1, 2]


def test_a_kept_column_loses_its_domain(db):
    db.execute("""CREATE DOMAIN d AS varchar(3) NOT NULL;
                  CREATE TABLE t (id integer PRIMARY KEY, a d); INSERT INTO t VALUES (1, 'x')""")
    create_sink(db)
    db.execute(f"{RUN}; ALTER TABLE t DROP a; INSERT INTO t VALUES (2); {RUN}")
    assert db.rows("TABLE copy ORDER BY id") == [(1, "x"), (2, None)]


# Other sessions

def test_a_run_under_an_old_snapshot_neither_repeats_nor_misses(db):
    db.execute("CREATE TABLE t (n integer)")
    create_sink(db)
    with db.connect() as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.execute("INSERT INTO t VALUES (1)")
        db.execute(RUN)
        db.execute("DELETE FROM t")
        with pytest.raises(psycopg.errors.SerializationFailure):
            old.execute(RUN)
    db.execute(RUN)
    assert is_replica(db)


@pytest.mark.parametrize("partitioned", [False, True])
def test_a_snapshot_from_before_a_rewrite_of_the_table_loses_no_delete(db, partitioned):
    db.execute("CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 1)")
    if partitioned:
        db.execute("""CREATE TABLE copy (LIKE t) PARTITION BY RANGE (id);
                      CREATE TABLE part PARTITION OF copy DEFAULT""")
    create_sink(db)
    db.execute(RUN)
    db.execute("DELETE FROM t")
    with db.connect() as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.execute("ALTER TABLE copy ADD own float8 DEFAULT random()")
        with pytest.raises(psycopg.errors.SerializationFailure):
            old.execute(RUN)
    db.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ; ALTER TABLE t ALTER n TYPE numeric; {RUN};"
               "COMMIT")
    assert db.rows("TABLE copy") == []


def test_a_snapshot_from_before_a_migration_loses_no_delete(db):
    db.execute("""CREATE TABLE t (n integer); INSERT INTO t VALUES (1);
                  CREATE TABLE copy (n integer, m integer)""")
    create_sink(db)
    db.execute(RUN)
    db.execute("DELETE FROM t")
    with db.connect() as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.execute("ALTER TABLE t ADD m integer DEFAULT 5")
        with pytest.raises(psycopg.errors.SerializationFailure):
            old.execute(RUN)
    db.execute(RUN)
    assert db.rows("TABLE copy") == []


def test_a_migration_waits_for_a_run(db):
    db.execute("CREATE TABLE t (id integer PRIMARY KEY, n integer)")
    create_sink(db)
    db.execute(RUN)
    db.execute("INSERT INTO t VALUES (1, 1)")
    with db.connect() as runner, db.connect() as migrator, ThreadPoolExecutor() as pool:
        with runner.transaction():
            runner.execute(RUN)
            migration = pool.submit(migrator.execute, "ALTER TABLE t ADD m integer DEFAULT 5")
            wait_until_blocked(db, migration)
        migration.result()
    assert db.rows("TABLE copy") == [(1, 1, 5)]


def test_a_migration_keeps_its_lock_timeout_at_the_target(db):
    db.execute("CREATE TABLE t (id integer PRIMARY KEY)")
    create_sink(db)
    with db.connect() as reader, reader.transaction():
        reader.execute("TABLE copy")
        with pytest.raises(psycopg.errors.LockNotAvailable):
            db.execute("SET LOCAL lock_timeout = '10 ms'; ALTER TABLE t ADD n integer")
    assert problems(db) == []


def test_a_replica_follows_logical_capture(make_cluster):
    db = logical_cluster(make_cluster).create_database()
    db.execute("CREATE TABLE t (id integer PRIMARY KEY, n integer);"
               "INSERT INTO t SELECT generate_series(1, 50), 0; ANALYZE t")
    create_sink(db, settings="""options => '{"max_changes": 7}', run_interval => NULL""")
    set_method(db, "t", "logical")
    for step in range(3):
        for _ in range(4):
            db.execute(f"UPDATE t SET n = n + 1 WHERE id % 3 = {step}")
        db.execute(f"DELETE FROM t WHERE id = {step + 1}")
        db.execute(RUN)
        assert is_replica(db)


def test_a_restored_sink_goes_on_and_follows_columns(db):
    db.execute("CREATE TABLE t (gone integer, id integer PRIMARY KEY, a text);"
               "INSERT INTO t VALUES (0, 1, 'x'), (0, 2, 'y')")
    create_sink(db, settings="run_interval => '1 minute'")
    db.execute(RUN)
    db.execute("ALTER TABLE t DROP gone; UPDATE t SET a = 'z' WHERE id = 1")
    dump = db.cluster.directory / f"{db.name}.dump"
    db.pg_dump("--format=custom", "--file", dump)
    copy = db.cluster.create_database(extension=False)
    copy.pg_restore("--jobs=2", dump)

    definitions = "SELECT definition FROM table_stream.sinks"
    assert copy.rows(definitions) == db.rows(definitions)
    with pytest.raises(psycopg.errors.ObjectInUse):
        copy.execute("SELECT table_stream.skip_stream('s')")
    copy.execute("ALTER TABLE t RENAME a TO gone; SELECT table_stream.resume_restored()")
    copy.execute("CALL table_stream.run_due()")
    assert copy.rows("SELECT id, gone, gone_dropped FROM copy ORDER BY id") == [
        (1, "z", 0), (2, "y", 0)]
    copy.drop()


def test_a_restored_schema_follows_migrations_before_its_first_run(db):
    db.execute("CREATE TABLE t (id integer PRIMARY KEY, a text, b text)")
    create_sink(db)
    db.execute("ALTER TABLE copy ADD own integer NOT NULL DEFAULT 1")
    copy = db.cluster.create_database(extension=False)
    copy.psql(input=db.pg_dump("--schema-only").stdout)
    copy.execute("ALTER TABLE t DROP a, ADD a integer, ALTER id TYPE bigint")
    copy.execute("ALTER TABLE t RENAME b TO c; INSERT INTO t VALUES (5000000000, 'c', 2)")
    assert copy.value(RUN) == 1
    assert copy.rows("SELECT id, c, a, own FROM copy") == [(5000000000, "c", 2, 1)]
    copy.drop()


# The functions that came with sinks

def test_waiting_ends_at_a_commit_and_lets_ddl_pass(db):
    db.execute("CREATE TABLE t (n integer); SELECT table_stream.create_stream('s', 't')")
    with db.connect() as waiter, ThreadPoolExecutor() as pool:
        wait = pool.submit(waiter.value, "SELECT table_stream.wait_for_changes('{s}', '100 s')")
        wait_for(db, "SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = %s",
                 [waiter.info.backend_pid])
        with db.connect() as migrator, migrator.transaction():
            migrator.execute("ALTER TABLE t ADD m integer; INSERT INTO t VALUES (1, 1)")
            start = time.monotonic()
            assert not db.value("SELECT table_stream.wait_for_changes('{s}', '50 ms')")
            assert time.monotonic() - start >= 0.05
            assert not wait.done()
        assert wait.result()


def test_a_snapshot_from_before_a_seek_cannot_undo_it(db):
    db.execute("""CREATE TABLE t (n integer); CREATE TABLE got (n integer);
                  SELECT table_stream.set_capture('t', retention => '1 day')""")
    start = db.value("SELECT clock_timestamp()")
    db.execute("INSERT INTO t VALUES (1)")
    db.execute("SELECT table_stream.create_stream('s', 't')")
    db.execute("INSERT INTO t VALUES (2)")
    with db.connect() as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.execute("SELECT table_stream.seek_stream('s', %s)", [start])
        with pytest.raises(psycopg.errors.SerializationFailure):
            old.execute("INSERT INTO got SELECT n FROM s")
    assert db.column("SELECT n FROM s ORDER BY n") == [1, 2]


def test_batches_end_at_the_same_transaction_while_others_write(db):
    db.execute("""CREATE TABLE a (n bigint); CREATE TABLE b (n bigint);
                  SELECT table_stream.create_stream(t || '_s', t::regclass)
                  FROM unnest('{a, b}'::text[]) AS t""")

    def write():
        with db.connect() as writer:
            for _ in range(150):
                writer.execute("INSERT INTO a VALUES (txid_current()); SELECT pg_sleep(0.0005);"
                               "INSERT INTO b SELECT txid_current() FROM generate_series(1, 2)")

    seen = 0
    with ThreadPoolExecutor() as pool, db.connect() as reader:
        writers = [pool.submit(write) for _ in range(3)]
        for limit in (None, 1, 7, 20) * 10_000:
            with reader.transaction():
                reader.execute("SELECT table_stream.begin_batches('{a_s, b_s}', %s)", [limit])
                rows = reader.column("SELECT n FROM a_s ORDER BY n")
                assert reader.column("SELECT DISTINCT n FROM b_s ORDER BY n") == rows
                assert limit is None or 3 * len(rows) < limit + 3
                reader.execute("SELECT table_stream.advance_stream(s)"
                               " FROM unnest('{a_s, b_s}'::regclass[]) AS s")
            seen += len(rows)
            if seen >= 450 or any(writer.done() and writer.exception() for writer in writers):
                break
    assert seen == 450


@pytest.mark.parametrize("mode", ["min_delta", "detail"])
def test_a_replica_is_right_after_a_seek_back_with_changes_pending(db, mode):
    db.execute("CREATE TABLE t (id integer PRIMARY KEY, a integer) PARTITION BY RANGE (id);"
               "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);"
               "INSERT INTO t VALUES (1, 0);"
               "SELECT table_stream.set_capture('t', retention => '1 day')")
    create_sink(db, mode)
    start = db.value("SELECT clock_timestamp()")
    db.execute(f"UPDATE t SET a = 1; INSERT INTO t VALUES (2, 0); {RUN}")
    db.execute("UPDATE t SET a = 0; DELETE FROM t WHERE id = 2")
    db.execute("CREATE TABLE high PARTITION OF t DEFAULT")
    db.execute("INSERT INTO t VALUES (11, 0)")
    for _ in range(2):
        db.execute("SELECT table_stream.seek_stream('s', %s)", [start])
    db.execute(RUN)
    assert db.rows("TABLE copy ORDER BY id") == [(1, 0), (11, 0)]

    db.execute("SELECT table_stream.reset_sink('k', reload => true)")
    db.execute("SELECT table_stream.seek_stream('s', now())")
    db.execute(RUN)
    assert is_replica(db)


def test_a_duplicate_under_a_deferred_key_loses_no_row(db):
    db.execute("CREATE TABLE t (id integer PRIMARY KEY INITIALLY DEFERRED, a integer);"
               "INSERT INTO t VALUES (1, 0)")
    create_sink(db)
    db.execute(RUN)
    db.execute(f"BEGIN; INSERT INTO t VALUES (1, 1); {RUN}; DELETE FROM t WHERE a = 0; COMMIT")
    db.execute(RUN)
    assert db.rows("TABLE copy") == [(1, 1)]


@pytest.mark.parametrize("envelope, short", [("changes", "varchar(3)"), ("history", "short")])
def test_a_shorter_type_cuts_no_old_value(db, envelope, short):
    db.execute("CREATE TABLE t (id integer PRIMARY KEY, a text); CREATE DOMAIN short AS varchar(3);"
               "INSERT INTO t VALUES (1, 'abcdef')")
    create_sink(db, "detail", settings=f"envelope => '{envelope}', run_interval => NULL")
    db.execute(RUN)
    db.execute(f"UPDATE t SET a = 'x'; {RUN}")
    db.execute(f"ALTER TABLE t ALTER a TYPE {short}")
    assert set(db.column("SELECT a FROM copy")) == {"abcdef", "x"}
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="too long"):
        db.execute(RUN)


def test_a_migration_runs_no_code_as_the_sinks_owner(db):
    role = f"{db.name}_app"
    db.execute(f"CREATE ROLE {role}; GRANT CREATE ON SCHEMA public TO {role}")
    db.execute(f"""
        SET ROLE {role};
        CREATE TABLE t (id integer PRIMARY KEY, a integer);
        INSERT INTO t VALUES (1, 1);
        CREATE FUNCTION is_mine() RETURNS boolean LANGUAGE plpgsql
            AS $$BEGIN ASSERT current_user = '{role}', 'crossed'; RETURN true; END$$;
        CREATE DOMAIN mine AS integer CHECK (is_mine());
        CREATE TYPE holder AS (items mine[]);
        CREATE TYPE mood AS ENUM ('good');
        CREATE FUNCTION mood(integer) RETURNS mood
            RETURN CASE WHEN is_mine() THEN 'good'::mood END;
        CREATE CAST (integer AS mood) WITH FUNCTION mood(integer) AS ASSIGNMENT;
        RESET ROLE""")
    create_sink(db)
    db.execute(RUN)
    for action in ["ADD b mine DEFAULT 1", "ADD b holder DEFAULT '({1})'", "ALTER a TYPE mine",
                   "ALTER a TYPE mood"]:
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="of another role"):
            db.execute(f"SET LOCAL ROLE {role}; ALTER TABLE t {action}; RESET ROLE; {RUN}")
    db.execute(f"SET LOCAL ROLE {role};"
               "ALTER TABLE t ADD b mood DEFAULT 'good', ALTER a TYPE bigint")
    db.execute(RUN)
    assert is_replica(db)


def create_table_with_domain(db, stranger):
    db.execute(f"""SET LOCAL ROLE {stranger}; CREATE DOMAIN d AS integer;
                   CREATE FUNCTION is_mine() RETURNS boolean LANGUAGE plpgsql
                       AS $$BEGIN ASSERT current_user = '{stranger}', 'crossed'; RETURN true; END$$;
                   CREATE TABLE t (id integer PRIMARY KEY, kept d, dropped d);
                   INSERT INTO t VALUES (1, 1, 1), (2, 2, 2)""")


@pytest.mark.parametrize("envelope", ["upsert", "changes", "history"])
def test_a_check_that_a_domain_gains_later_does_not_run_as_the_sinks_owner(db, stranger, envelope):
    create_table_with_domain(db, stranger)
    create_sink(db, "detail", settings=f"envelope => '{envelope}', run_interval => NULL")
    db.execute(RUN)
    db.execute(f"""SET LOCAL ROLE {stranger}; ALTER TABLE t DROP dropped;
                   ALTER DOMAIN d ADD CHECK (is_mine()) NOT VALID;
                   ALTER DOMAIN d SET DEFAULT is_mine()::integer;
                   INSERT INTO t VALUES (3, 3); UPDATE t SET kept = 4 WHERE id = 1;
                   DELETE FROM t WHERE id = 2""")
    assert db.value(RUN) == 3
    assert db.rows("SELECT kept, dropped FROM copy WHERE id = 3") == [(3, None)]


@pytest.mark.parametrize("columns", ["id d, kept d, dropped d", "id int, kept d, dropped d, own d",
                                     "id int, kept d, dropped d, own d[] DEFAULT '{1}'"])
def test_a_table_that_would_make_values_of_another_roles_domain_is_refused(db, stranger, columns):
    create_table_with_domain(db, stranger)
    db.execute(f"ALTER DOMAIN d OWNER TO CURRENT_USER; CREATE TABLE copy ({columns})")
    create_sink(db)
    db.execute(f"ALTER DOMAIN d OWNER TO {stranger}")
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="of another role"):
        db.execute(RUN)
    db.execute(f"ALTER TABLE copy OWNER TO {stranger}")
    assert db.value(RUN) == 2


def test_a_cast_of_another_role_does_not_run_as_the_sinks_owner(db, stranger):
    db.execute(f"""SET LOCAL ROLE {stranger}; CREATE TYPE mood AS ENUM ('good');
                   CREATE TABLE t (id integer PRIMARY KEY, a mood)""")
    db.execute("CREATE TABLE copy (id integer PRIMARY KEY, a text)")
    create_sink(db)
    db.execute(f"""SET LOCAL ROLE {stranger}; INSERT INTO t VALUES (1, 'good');
                   CREATE FUNCTION spell(mood) RETURNS text RETURN current_user;
                   CREATE CAST (mood AS text) WITH FUNCTION spell(mood) AS ASSIGNMENT""")
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="of another role"):
        db.execute(RUN)


# A replica without triggers, whose rows are changed without statements

def test_a_simple_replica_keeps_its_own_columns_indexes_and_checks(db):
    db.execute("""
        CREATE TABLE t (kind varchar(9), id numeric, n integer, PRIMARY KEY (kind, id));
        INSERT INTO t SELECT 'k', n, n FROM generate_series(1, 500) n;
        CREATE TABLE copy (gone integer, own text DEFAULT 'new', n integer CHECK (n < 2000),
                           twice integer GENERATED ALWAYS AS (2 * n) STORED,
                           id numeric, kind varchar(9), PRIMARY KEY (id, kind));
        CREATE INDEX ON copy (twice);
        ALTER TABLE copy DROP gone""")
    create_sink(db)
    db.execute(f"""{RUN}; UPDATE copy SET own = 'old'; ALTER TABLE copy ADD late integer DEFAULT 7;
                   DELETE FROM copy WHERE id IN (2, 3)""")
    db.execute("""UPDATE t SET n = n + 1000, id = id * 1.0 WHERE id % 2 = 0;
                  DELETE FROM t WHERE id % 3 = 0; UPDATE t SET id = 501 WHERE id = 1""")
    db.execute(f"{RUN}; SET enable_seqscan = off")
    assert db.rows("SELECT id::text, n, twice, own, late FROM copy WHERE twice > 0"
                   " ORDER BY copy.id") == db.rows("""
        SELECT id::text, n, 2 * n, CASE WHEN id IN (2, 501) THEN 'new' ELSE 'old' END, 7
        FROM t ORDER BY t.id""")

    # Series of neighbours, each followed by a row that must stay as it is.
    db.execute(f"UPDATE t SET n = -n WHERE id % 20 < 16; DELETE FROM t WHERE id % 50 < 20; {RUN}")
    assert db.rows("SELECT id, n FROM copy ORDER BY 1") == db.rows("SELECT id, n FROM t ORDER BY 1")

    db.execute("UPDATE t SET n = CASE id WHEN 130 THEN 2000 ELSE 0 END")
    with pytest.raises(psycopg.errors.CheckViolation, match=r"\(k, 130.0\)"):
        db.execute(RUN)


@pytest.mark.parametrize("other, change", [
    ("UPDATE copy SET own = 1", "UPDATE t SET n = 2"), ("DELETE FROM copy", "UPDATE t SET n = 2"),
    ("UPDATE copy SET own = 1", "DELETE FROM t")])
def test_a_simple_replica_waits_for_another_writer_of_a_row(db, other, change):
    db.execute("""CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 1);
                  CREATE TABLE copy (LIKE t INCLUDING ALL, own integer)""")
    create_sink(db)
    db.execute(RUN)
    db.execute(change)
    with ThreadPoolExecutor() as pool, db.connect() as runner, db.connect() as writer:
        writer.execute(f"BEGIN; {other}")
        run = pool.submit(runner.execute, RUN)
        wait_until_blocked(db, run)
        writer.execute("COMMIT")
        run.result()
    own = 1 if "own" in other else None
    assert db.rows("TABLE copy") == [(*row, own) for row in db.rows("TABLE t")]
