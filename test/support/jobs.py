"""What the tests of scheduled objects share."""

from cluster import wait_until

WITH_WORKERS = {"shared_preload_libraries": "table_stream"}

WORKERS = """SELECT pid FROM pg_stat_activity
             WHERE backend_type = 'table_stream worker' AND datname = current_database()"""


def wait_for(database, query, params=None):
    """Wait until the query's first value is true, and return it."""
    return wait_until(lambda: next(iter(database.column(query, params)), None), query)


def wait_without_survey(database, query):
    """A survey each minute makes up for a missed wake-up, so this gives up before that."""
    wait_until(lambda: database.value(query), query, timeout=45)


def wait_for_sleeper(database):
    """Wait until a worker is in pg_sleep(), and return its process id."""
    return wait_for(database, f"{WORKERS} AND wait_event = 'PgSleep'")


def create_task(connection, name, command, **settings):
    arguments = "".join(f", {setting} => %s" for setting in settings)
    connection.execute(f"SELECT table_stream.create_task(%s, %s{arguments})",
                       [name, command, *settings.values()])


def runs(database, task, state="SUCCEEDED"):
    return database.value("""SELECT count(*) FROM table_stream.task_history
                             WHERE task = %s::regclass AND state = %s""", [task, state])


def wait_for_runs(database, task, count=1, state="SUCCEEDED"):
    wait_until(lambda: runs(database, task, state) >= count, f"{count} runs of {task} {state}")


def deliver_one_piece(database, target):
    """Run the sink to this table.  Its run ends with the first piece that takes over a second."""
    database.execute(f"""
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_sleep(1.01); RETURN NULL; END';
        CREATE TRIGGER dawdle AFTER INSERT ON {target} EXECUTE FUNCTION dawdle()""")
    database.execute("CALL table_stream.run_due()")
    database.execute(f"DROP TRIGGER dawdle ON {target}")


def problems(database):
    return database.column("SELECT problem FROM table_stream.health")
