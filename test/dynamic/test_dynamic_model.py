"""Random nested queries under random changes.  After every refresh a dynamic table must equal its
query, a stream on it must lead from its old rows to its new ones, and the refresh must have been
incremental, unless the query prints a reg* value or a name has changed.  Some refreshes happen
under other settings than the creation did.  One table of each seed has frozen rows, which must stay
as they were.

To play other seeds, or one again, set TABLE_STREAM_SEEDS to a number or a range such as 100-199.
"""

import os
from collections import Counter
from random import Random

import pytest

from random_queries import (OTHER_SETTINGS, SCHEMA, TABLES, Queries, change, prints_names, rename,
                            turn_dial, with_key)

SHARES = 2
TABLES_PER_SEED = 5
FROZEN_TABLE = "dynamic_2"
FROZEN_BOUND = "dial(now()) % 8 - 4"
ROUNDS = 8
MOST_ROWS = 2000
SESSION = "SET search_path = play; SET jit = off; SET default_text_search_config = english"


def rows_of(connection, relation, where="true"):
    """Which of several equal numerics stands for a group is not defined, so scales are left out."""
    return Counter(connection.column(
        f"SELECT ROW(k, x, g, trim_scale(n))::text FROM {relation} AS r WHERE {where}"))


class Play:
    def __init__(self, connection, seed, used):
        self.connection = connection
        self.random = Random(seed)
        self.used = used
        self.script = []
        self.view = None
        self.queries = {}
        self.contents = {}
        self.always_full = set()
        self.frozen_below = -1
        self.checked_at = None
        self.renamed = set()  # the tables that have not been refreshed since a name changed

    def execute(self, statement):
        self.script.append(f"{statement};")
        return self.connection.execute(statement)

    def new_query(self, relations, depth):
        """A few joins of joins have millions of rows, and those are passed over."""
        while True:
            query = Queries(self.random, relations, self.used).query(depth)
            if not self.connection.rows(f"SELECT 1 FROM ({query}) AS r OFFSET {MOST_ROWS} LIMIT 1"):
                return query

    def set_up(self):
        self.execute(SCHEMA)
        for _ in range(20):
            self.execute(change(self.random))
        self.execute("ANALYZE keyed, keyless, parted")
        self.view = self.new_query(TABLES, 1)
        self.execute(f"CREATE VIEW a_view AS {self.view}")
        for number in range(TABLES_PER_SEED):
            name = f"dynamic_{number}"
            relations = 2 * TABLES + ["a_view"] + list(self.queries)[:2]
            query = self.new_query(relations, 1 + (number + 1) // 2)
            frozen = None
            if name == FROZEN_TABLE:
                query, frozen = with_key(self.random, query), f"k < {FROZEN_BOUND}"
            if prints_names(query) or prints_names(self.view) and "a_view" in query:
                self.always_full.add(name)
            self.execute(f"SELECT table_stream.create_dynamic_table('{name}', $${query}$$,"
                         " refresh_mode => 'incremental'"
                         + (f", frozen => '{frozen}')" if frozen else ")"))
            self.execute(f"SELECT table_stream.create_stream('{name}_stream', '{name}')")
            self.queries[name] = query
            self.contents[name] = rows_of(self.connection, name)
            self.compare(name)

    def at_refresh(self, name, sql):
        """The SQL with the table's data_timestamp for the time."""
        time = self.connection.value("""SELECT data_timestamp FROM table_stream.dynamic_tables
                                        WHERE dynamic_table = %s::regclass""", [name])
        if "now()" in self.view:
            sql = sql.replace("a_view", f"({self.view})")
        return sql.replace("now()", f"timestamptz '{time}'")

    def compare(self, name):
        query = self.at_refresh(name, self.queries[name])
        expected = rows_of(self.connection, f"({query})")
        if name == FROZEN_TABLE:
            expected = self.with_frozen_rows(query, expected)
        assert rows_of(self.connection, name) == expected, f"{name} differs from its query: {query}"

    def with_frozen_rows(self, query, computed):
        """No other table reads this one, so each of its refreshes is followed by a comparison."""
        bound = self.connection.value(f"SELECT {self.at_refresh(FROZEN_TABLE, FROZEN_BOUND)}")
        self.frozen_below = max(self.frozen_below, bound)
        frozen = f"k < {self.frozen_below}"
        expected = computed
        if self.connection.value("SELECT to_regclass('last_seen')"):
            expected = (rows_of(self.connection, "last_seen", frozen)
                        + rows_of(self.connection, f"({query})", f"({frozen}) IS NOT TRUE"))
        self.connection.execute(f"""DROP TABLE IF EXISTS last_seen;
                                    CREATE TABLE last_seen AS TABLE {FROZEN_TABLE}""")
        self.used["frozen rows"] += expected != computed
        return expected

    def check_stream(self, name):
        removed = rows_of(self.connection, f"{name}_stream",
                          "__change_type IN ('DELETE', 'UPDATE_BEFORE')")
        added = rows_of(self.connection, f"{name}_stream",
                        "__change_type IN ('INSERT', 'UPDATE_AFTER')")
        now = rows_of(self.connection, name)
        assert self.contents[name] + added == now + removed, f"the stream on {name} misses changes"
        self.connection.execute(f"SELECT table_stream.skip_stream('{name}_stream')")
        self.contents[name] = now
        self.used["changed rows"] += sum(added.values()) + sum(removed.values())

    def refresh(self, name):
        if self.random.random() < 0.5:
            self.execute(turn_dial(self.random))
        settings = OTHER_SETTINGS if self.random.random() < 0.4 else {}
        for setting, value in settings.items():
            self.execute(f"SET {setting} = '{value}'")
        result = self.execute(f"SELECT table_stream.refresh_dynamic_table('play.{name}')")
        (mode,) = result.fetchone()
        if settings:
            self.execute(f"RESET ALL; {SESSION}")
        self.used[f"{mode} refreshes"] += 1
        self.compare(name)

    def check_modes(self):
        """Looks at the full refreshes since it was last called."""
        full = self.connection.rows("""
            SELECT dynamic_table::text, reason FROM table_stream.refresh_history
            WHERE refresh_mode = 'FULL' AND started_at > %s""", [self.checked_at])
        for name, reason in full:
            if name in self.always_full:
                assert reason.startswith("Printing a value of type"), reason
            else:
                assert name in self.renamed and reason.startswith("Its query or state"), \
                    f"{name} was not refreshed incrementally: {reason}"
                self.renamed.remove(name)
        self.checked_at = self.connection.value("SELECT clock_timestamp()")

    def play_round(self):
        if self.random.random() < 0.25:
            self.execute(rename(self.random))
            self.renamed = set(self.queries)
        own_writes = self.random.random() < 0.3
        if own_writes:
            level = self.random.choice(["READ COMMITTED", "REPEATABLE READ"])
            self.execute(f"BEGIN ISOLATION LEVEL {level}")
        for _ in range(self.random.choice([1, 2, 6])):
            self.execute(change(self.random))
        names = self.random.sample(list(self.queries), TABLES_PER_SEED - 1)
        for name in names:
            self.refresh(name)
        if own_writes:
            self.execute("COMMIT")
        for name in names:
            self.check_stream(name)
        self.check_modes()

    def play(self):
        self.set_up()
        self.checked_at = self.connection.value("SELECT clock_timestamp()")
        for _ in range(ROUNDS):
            self.play_round()


@pytest.mark.parametrize("share", range(SHARES))
def test_tables_equal_their_queries(db, share, seeds, tmp_path):
    used = Counter()
    for seed in seeds("0-29", "0-399")[share::SHARES]:
        with db.connect() as connection:
            connection.execute(f"CREATE SCHEMA play; {SESSION}")
            play = Play(connection, seed, used)
            try:
                play.play()
            except Exception as error:
                script = tmp_path / f"{seed}.sql"
                script.write_text("\n".join(play.script) + "\n")
                raise AssertionError(f"seed {seed}, whose script is {script}: {error}") from error
            connection.execute("DROP SCHEMA play CASCADE")

    print(dict(sorted(used.items())))
    assert db.value("SELECT count(*) FROM pg_class WHERE relname ~ '^dynamic_[0-9a-f]{16}'") == 0
    if "TABLE_STREAM_SEEDS" not in os.environ:
        methods = Queries.QUERIES + Queries.TESTS + Queries.SCALARS
        expected = [method.__name__ for method in methods]
        expected += ["LEFT", "RIGHT", "FULL", "settings", "changed rows", "INCREMENTAL refreshes",
                     "FULL refreshes", "time conditions", "frozen rows"]
        assert [name for name in expected if not used[name]] == []
